"""The built-in metrics of predicted classes. Averages run over the classes that have rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.stats.metrics.base import Task
from scoregain.stats.metrics.confusion import TermMetric

TINY = 1e-300


class Accuracy(TermMetric):
    """The share of the rows that are right."""

    name = "accuracy"
    linear = True

    def terms(self, earned: Any, predicted: Any, actual: Floats, at: int | Ints) -> list[Any]:
        return [earned]


class BalancedAccuracy(TermMetric):
    """The mean of the classes' recalls."""

    name = "balanced_accuracy"
    linear = True

    def terms(self, earned: Any, predicted: Any, actual: Floats, at: int | Ints) -> list[Any]:
        worth = (actual > 0) / np.maximum(actual * np.count_nonzero(actual), TINY)
        return [earned * worth[at]]


class MacroF1(TermMetric):
    """The mean of the classes' F1."""

    name = "macro_f1"

    def terms(self, earned: Any, predicted: Any, actual: Floats, at: int | Ints) -> list[Any]:
        counted = present = actual > 0
        if self.needs_event:
            counted = present & (np.arange(len(actual)) == self.task.event)
        worth = 2 * counted / max(int(counted.sum()), 1)
        return [worth[at] * earned / (predicted + np.where(present, actual, 1)[at])]


class F1(MacroF1):
    """The harmonic mean of the event's precision and recall."""

    name = "f1"
    needs_event = True


class Matthews(TermMetric):
    """Matthews' correlation of the true and the predicted classes."""

    name = "mcc"
    units = "correlation"

    def terms(self, earned: Any, predicted: Any, actual: Floats, at: int | Ints) -> list[Any]:
        return [earned - predicted * actual[at], predicted * (1 - predicted)]

    def combine(self, sums: Sequence[Any], actual: Floats) -> Any:
        # With one class predicted the spread is 0 but for rounding, and so is the metric.
        varied = (sums[1] > 1e-10) & (np.count_nonzero(actual) > 1)
        spread = sums[1] * (actual @ (1 - actual))
        return sums[0] / np.sqrt(np.where(varied & (spread > 0), spread, np.inf))


class QuadraticKappa(TermMetric):
    """Cohen's kappa, weighted by the squared distance between ordered classes."""

    name = "quadratic_kappa"
    units = "correlation"
    needs_order = True
    linear = True
    credit: Floats

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        ranks = np.arange(task.classes) if task.ranks is None else task.ranks
        self.credit = -(((ranks[:, None] - ranks) / (len(ranks) - 1)) ** 2)

    def terms(self, earned: Any, predicted: Any, actual: Floats, at: int | Ints) -> list[Any]:
        return [earned, predicted * (actual @ self.credit)[at]]

    def combine(self, sums: Sequence[Any], actual: Floats) -> Any:
        observed, by_chance = sums
        return (by_chance - observed) / np.where(by_chance < -1e-14, by_chance, np.inf)


class Costs(TermMetric):
    """The mean cost, from a matrix by true and predicted class."""

    name = "costs"
    by_name = False
    units = "cost a row"
    higher_is_better = False
    linear = True
    credit: Floats

    def __init__(self, costs: Floats) -> None:
        super().__init__(Task(len(costs)))
        self.credit = -costs

    def terms(self, earned: Any, predicted: Any, actual: Floats, at: int | Ints) -> list[Any]:
        return [earned]

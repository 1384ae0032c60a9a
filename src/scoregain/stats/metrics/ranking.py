"""Metrics of how scores order the rows: over all cut-offs, or at one that depends on the data."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.binning.table import Sample, sum_by
from scoregain.stats.inference.paired import Resampled
from scoregain.stats.inference.statistic import Statistic
from scoregain.stats.metrics.base import SHARE, Metric, Parameter, ResampledMetric
from scoregain.threads import side_by_side
from scoregain.values.ranking import distinct_and_places

SLACK = 1e-9
"""A rate that meets its limit exactly must not miss it by rounding."""


class RankMetric(Metric):
    """With no event, the mean over the classes that have rows of each one against the rest."""

    reads = "scores"
    bounds = SHARE

    @abstractmethod
    def of_ranks(self, sample: Sample, event: Bools, rank: Ints) -> Statistic:
        """The metric of one class. `rank` numbers the distinct scores from the lowest."""

    def ranks(self, event: Bools, score: Floats) -> Ints:
        return ranks_of(score)

    def statistic(self, sample: Sample, label: NDArray[Any], forecast: NDArray[Any]) -> Statistic:
        values, influence, lone = [], np.zeros(len(label)), []

        def against(pair: tuple[Bools, Floats]) -> tuple[Bools, Statistic]:
            return pair[0], self.of_ranks(sample, pair[0], self.ranks(*pair))

        pairs = self._against_the_rest(label, forecast)
        for event, of_class in side_by_side(against, pairs, forecast.size):
            if np.count_nonzero(event) == 1 == sample.rows[np.argmax(event)]:
                lone.append((int(np.argmax(event)), of_class.value))
            values.append(of_class.value)
            influence += of_class.influence
        mean = min(float(np.mean(values)), 1.0) if values else np.nan
        # A class's only row shows no spread within it, but the class stands or falls with that row.
        for row, value in lone:
            influence[row] += (value - mean) / sample.weight[row]
        return Statistic(sample, mean, influence / max(len(values), 1))

    def _against_the_rest(
        self, label: NDArray[Any], forecast: NDArray[Any]
    ) -> Iterator[tuple[Bools, Floats]]:
        pairs: Iterable[tuple[Bools, Floats]]
        if label.ndim > 1:
            pairs = zip(label.T, forecast.T, strict=True)
        else:
            event = self.task.event
            codes = np.flatnonzero(np.bincount(label)).tolist() if event is None else [event]
            pairs = ((label == code, score_of(forecast, code)) for code in codes)
        return (pair for pair in pairs if pair[0].any() and not pair[0].all())


class AveragePrecision(RankMetric):
    """The mean, over the events, of the precision at each one's score."""

    name = "average_precision"

    def of_ranks(self, sample: Sample, event: Bools, rank: Ints) -> Statistic:
        size = int(rank.max()) + 1
        events = sum_by(rank, sample.weight * event, size)
        flagged, caught = from_top(sum_by(rank, sample.weight)), from_top(events)
        precision, total = caught / flagged, caught[0]
        value = float(events @ precision / total)
        # As if each row were left out in turn. The derivative understates what the top rows do.
        typical = from_top(sum_by(rank, sample.weight_squared)) / flagged
        pull = events / np.maximum(flagged - typical, typical)
        self_pull = sample.weight / np.maximum(flagged - typical, typical)[rank]
        others = np.cumsum(pull)[rank] * event - np.cumsum(pull * precision)[rank]
        as_event = precision[rank] - value - self_pull * (1 - precision[rank])
        left = np.maximum(total - sample.weight * event, total / 2)
        return Statistic(sample, value, (others + event * as_event) / left)


def score_of(forecast: NDArray[Any], code: Any) -> Floats:
    """The scores of the class `code`. A single column is the event's."""
    return forecast if forecast.ndim == 1 else forecast[:, code]


def ranks_of(score: Floats) -> Ints:
    return distinct_and_places(np.ascontiguousarray(score))[1]


def from_top(weight: Floats) -> Floats:
    """The weight at each rank or above."""
    return np.cumsum(weight[::-1])[::-1]


class CutoffMetric(ResampledMetric):
    reads = "scores"
    bounds = SHARE
    needs_event = True

    @abstractmethod
    def of_curve(self, caught: Floats, false_alarms: Floats) -> float:
        """The metric, from the weights of true and false positives as the cut-off falls."""

    def resampled(self, sample: Sample, label: NDArray[Any], forecast: NDArray[Any]) -> Resampled:
        event, rank = label == self.task.event, ranks_of(-score_of(forecast, self.task.event))
        # The curve bends only at events, so the rows between two of them count together.
        bends = np.bincount(rank, event) > 0
        step = np.cumsum(bends | np.append(True, bends[:-1]))[rank]
        key, size = 2 * step + event, 2 * int(step.max()) + 2

        def value(times: Ints) -> float:
            weight = sum_by(key, sample.weight * times, size).reshape(-1, 2)
            false_alarms, caught = np.cumsum(weight, axis=0).T
            return self.of_curve(caught, false_alarms) if caught[-1] * false_alarms[-1] else np.nan

        return value

    def step(self, sample: Sample, label: NDArray[Any]) -> float:
        event = label == self.task.event
        return float(sample.weight_squared @ event / (sample.weight @ event) ** 2)


class KolmogorovSmirnov(CutoffMetric):
    """The largest difference between the true and false positive rates, at any cut-off."""

    name = "ks"

    def of_curve(self, caught: Floats, false_alarms: Floats) -> float:
        return float(np.max(caught / caught[-1] - false_alarms / false_alarms[-1]))


class RecallAtPrecision(CutoffMetric):
    """The highest recall of any cut-off whose precision is at least P."""

    name = "recall@precision"
    parameter = Parameter("P", 0, 1)

    def of_curve(self, caught: Floats, false_alarms: Floats) -> float:
        precise = caught >= (self.task.parameter - SLACK) * (caught + false_alarms)
        return float(caught[precise].max() / caught[-1])


class RecallAtFalseAlarms(CutoffMetric):
    """The highest recall of any cut-off whose false positive rate is at most P."""

    name = "recall@fpr"
    parameter = Parameter("P", 0, 1)

    def of_curve(self, caught: Floats, false_alarms: Floats) -> float:
        quiet = false_alarms <= (self.task.parameter + SLACK) * false_alarms[-1]
        return float(caught[quiet].max() / caught[-1])


class PrecisionAtTop(CutoffMetric):
    """The precision of the share K of the rows that score highest. Tied rows count in part."""

    name = "precision@top"
    parameter = Parameter("K", 0, 1, or_rows=True)

    def of_curve(self, caught: Floats, false_alarms: Floats) -> float:
        flagged = caught + false_alarms
        top = self.task.parameter * flagged[-1]
        return float(np.interp(top, flagged, caught) / top)

    def step(self, sample: Sample, label: NDArray[Any]) -> float:
        event = label == self.task.event
        return float(sample.weight_squared @ event / (sample.weight @ event) / self.task.parameter)

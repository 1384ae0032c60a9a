"""Cross-fitting: the folds, the effective sample size, and held-out predictions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.binning.table import CountTable, Sample, class_sizes, sum_by
from scoregain.stats.fit.deviance import Response
from scoregain.values.loss import LOG_LOSS

PLENTY = 10_000
UNEVEN_CLASSES = 1.5
"""A smaller ratio of the classes' mean weights costs a fit under 5% of its precision."""

Subset: TypeAlias = tuple[int, ...]
"""The indices of the scores that a model reads, in ascending order."""
Pilot: TypeAlias = tuple[Floats, Floats, Floats]
"""The classes' indicators, their fitted probabilities, and a feature; each by class and entry."""


def fallbacks(scores: Subset) -> list[Subset]:
    """The subsets to try for a row, in order: all the models, each alone, then none."""
    return list(dict.fromkeys([scores, *((model,) for model in scores), ()]))


def independent_stream(seed: int) -> np.random.Generator:
    """A generator independent of `default_rng(seed)`, which may have simulated the labels."""
    return np.random.default_rng([seed, *b"scoregain"])


def seeded_folds(label: Ints, group: Ints | None, folds: int, seed: int) -> Ints:
    """Assign folds: stratified, or simply at random, which is faster, if every class is large."""
    if group is None and class_sizes(label).min() >= PLENTY:
        return independent_stream(seed).integers(folds, size=len(label), dtype=np.intp)
    return stratified_folds(label, group, folds, seed)


def stratified_folds(label: Ints, group: Ints | None, folds: int, seed: int) -> Ints:
    """Assign folds at random within each class. A group is stratified by its rarest class."""
    if group is not None:
        rarity = np.argsort(np.argsort(np.bincount(label), kind="stable"))
        rarest = np.full(int(group.max()) + 1, len(rarity))
        np.minimum.at(rarest, group, rarity[label])
        return stratified_folds(rarest, None, folds, seed)[group]
    shuffled = np.random.default_rng(seed).permutation(len(label))
    # Classes take their turns in order of appearance, so renaming them changes nothing.
    classes = label.astype(np.min_scalar_type(int(label.max())))
    present, first = np.unique(classes, return_index=True)
    turn = np.zeros(int(present[-1]) + 1, dtype=classes.dtype)
    turn[present] = np.argsort(np.argsort(first))
    order = shuffled[np.argsort(turn[classes[shuffled]], kind="stable")]
    fold = np.empty(len(label), dtype=np.intp)
    fold[order] = np.arange(len(label)) % folds
    return fold


@dataclass(frozen=True)
class Timeline:
    known: Ints
    """For each period, how many of the earliest periods have their labels in when it starts."""
    first: int
    """The first period with enough earlier labels to be evaluated."""

    @property
    def assessed(self) -> range:
        return range(self.first, len(self.known))


def splits_of(fold: Ints, timeline: Timeline | None) -> list[tuple[Bools, Bools]]:
    """The rows to learn from, and the rows to forecast, for each fold or period."""
    if timeline is None:
        return [(fold != held, fold == held) for held in range(int(fold.max()) + 1)]
    return [(fold < timeline.known[period], fold == period) for period in timeline.assessed]


@dataclass(frozen=True, eq=False)
class Forecast:
    """One model's logit and loss for each entry of a sample.

    Those of many classes are large, and seldom needed, so a logit may be a function that gives it.
    """

    _held_out_logit: Floats | Callable[[], Floats]
    _fitted_logit: Floats | Callable[[], Floats]
    held_out: Floats
    """Loss under the fit that left the entry's fold out."""
    fitted: Floats
    """Loss under the fit to all rows."""
    degrees_of_freedom: float
    pooled_logit: Floats | None = None
    """The held-out logit before each fold's intercept was refitted; None if none was."""

    @property
    def held_out_logit(self) -> Floats:
        return self._held_out_logit() if callable(self._held_out_logit) else self._held_out_logit

    @property
    def fitted_logit(self) -> Floats:
        return self._fitted_logit() if callable(self._fitted_logit) else self._fitted_logit

    def at(self, entries: Ints) -> "Forecast":
        logits = (lambda: self.held_out_logit[entries]), (lambda: self.fitted_logit[entries])
        losses = self.held_out[entries], self.fitted[entries]
        return Forecast(*logits, *losses, self.degrees_of_freedom)


@dataclass(frozen=True)
class Training:
    """Training weights from which the imbalance between the classes' weights is removed.

    After downsampling, a few heavy rows would otherwise decide the whole fit. The ratio goes back
    in as an offset, so the coefficients are still those of the population.
    """

    label: Ints
    classes: int
    weight: Floats
    """Scaled so that they sum to the effective sample size."""
    offset: Floats
    """What is added to a population logit in the fit: one value for two classes, else one per
    class.
    """
    effective_rows: float
    """The effective sample size under the original weights, by which losses are scored."""
    response: Response | None = None
    """A numeric label. `label` then says which side of its median an entry lies on."""
    design_effect: float = 1.0
    """For a numeric label, the factor by which groups raise the variance of its residuals' mean."""

    @classmethod
    def of(
        cls, sample: Sample, label: Ints, classes: int, pilots: Callable[[Sample], Iterable[Pilot]]
    ) -> "Training":
        rows, offset = effective_rows(sample, pilots(sample)), np.zeros(classes)
        weight = sample.weight * rows
        if not sample.plain:
            sizes = np.bincount(label, sample.rows, classes)
            means = sum_by(label, sample.weight, classes)[sizes > 0] / sizes[sizes > 0]
            if means.max() > UNEVEN_CLASSES * means.min():
                offset[sizes > 0] = np.log(means.min() / means)
                even = sample.reweighted(np.exp(offset)[label])
                weight = even.weight * effective_rows(even, pilots(even))
        return cls(label, classes, weight, np.diff(offset) if classes == 2 else offset, rows)

    @property
    def loss_title(self) -> str:
        return self.response.loss.title if self.response else LOG_LOSS

    def at(self, entries: Ints) -> "Training":
        response = self.response and self.response.at(entries)
        label, weight = self.label[entries], self.weight[entries]
        return replace(self, label=label, weight=weight, response=response)


class Fitter(Protocol):
    """Fits the label to any subset of a table's scores."""

    table: CountTable
    training: Training

    def model(self, scores: Subset) -> Any:
        """The fit to all rows, which its family knows how to save."""

    def forecast(self, scores: Subset) -> Forecast:
        """Predictions for every entry or, with a timeline, for those of the evaluated periods."""


def effective_rows(sample: Sample, pilots: Iterable[Pilot]) -> float:
    """The effective sample size for estimating the features' slopes.

    Kish's formula is far too low when the weights follow the label, as after downsampling, and
    says nothing of groups. So this goes by the sandwich variance of pilot fits' slopes.
    """
    if sample.plain and not (sample.order and sample.order.labels_dependent):
        return float(sample.units)
    scores = []
    for target, probability, feature in pilots:
        leverage = probability * (1 - probability) * sample.weight + 1e-300
        centred = feature - np.average(feature, axis=1, weights=leverage)[:, None]
        scores.append(((target - probability) * centred).sum(axis=0))
    scores = [score for score in scores if np.ptp(score) > 1e-9] or [target[0] - probability[0]]
    # Groups may lower the count, but never raise it.
    both = sample, replace(sample, members=None)
    sizes = [min(one.plain_rows([score]) for one in both) for score in scores]
    return float(1 / np.mean(np.reciprocal(sizes)))

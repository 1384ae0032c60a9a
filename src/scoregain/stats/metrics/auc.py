"""AUCs and DeLong's paired test, with weights and groups."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from scoregain.arrays import Bools, Floats, Ints
from scoregain.results.estimate import Estimate
from scoregain.stats.binning.table import Sample, is_even, sum_by
from scoregain.stats.inference.shocks import variance_over_periods
from scoregain.stats.inference.statistic import Statistic, critical_value, wald_interval
from scoregain.stats.metrics.ranking import RankMetric

AUC_ROUNDING = 1e-10
"""The running sums over half a million equal weights can be off by a tenth of this."""
FEW_EVENTS = 200
MANY_GROUPS = 200
"""From here on the test is normal, as in DeLong's paper; with fewer groups it is Student's."""


class Auc(RankMetric):
    """The probability that an event outranks a non-event, ties counting half."""

    name = "auc"
    aliases = ("roc_auc", "roc_auc_ovr")

    def of_ranks(self, sample: Sample, event: Bools, rank: Ints) -> Statistic:
        return DeLong(sample, event).auc(rank)

    def ranks(self, event: Bools, score: Floats) -> Ints:
        """Ranks relative to the events alone, which with few events are faster to find."""
        if np.count_nonzero(event) > FEW_EVENTS:
            return super().ranks(event, score)
        edges = np.unique(score[event])
        rank, above = np.zeros(len(score), dtype=np.intp), np.flatnonzero(score >= edges[0])
        place = np.searchsorted(edges, high := score[above], "right")
        rank[above] = 2 * place - (edges[place - 1] == high)
        return rank


def auc_placements(mass: Floats | Ints) -> tuple[Floats, Floats]:
    """The AUC, and DeLong's placement value of each class and rank less that AUC.

    `mass` holds each class's weight at each rank, the events' second. Any axes between the class
    and the rank are separate samples.
    """
    doubled: NDArray[Any] = np.cumsum(mass, axis=-1)
    totals = doubled[..., -1:].astype(float)
    doubled *= 2
    doubled -= mass
    value = np.clip(np.vecdot(mass[1], doubled[0]) / (2 * totals.prod(axis=0)[..., 0]), 0, 1)
    placement = doubled[::-1].astype(float)
    placement *= np.array([-0.5 / totals[1], 0.5 / totals[0]])
    placement += np.array([1 - value, -value])[..., None]
    return value, placement


class DeLong:
    """DeLong, DeLong and Clarke-Pearson (1988); with groups, Obuchowski's (1997) extension.

    Given each entry's `period`, the intervals allow for the periods' random effects.
    """

    def __init__(
        self, sample: Sample, event: Bools, confidence: float = 0.95, period: Ints | None = None
    ) -> None:
        self.sample, self.side = sample, event.astype(np.intp)
        self.confidence, self.period = confidence, period
        sums = np.empty((2, 2))
        for at, side in enumerate((~event, event)):  # one at a time, to save memory
            chosen = side.astype(float)
            sums[:, at] = chosen @ sample.weight, chosen @ sample.weight_squared
        self.mass = sums[0]
        if not sample.grouped:
            units = self.mass**2 / sums[1].clip(1e-300)
        else:
            units = np.array([sample.effective_units(~event), sample.effective_units(event)])
        self.usable = units.min() > 1 + 1e-9
        # The correction n / (n - 1) applies to each class here, not to the whole sample.
        whole = sample.units / max(sample.units - 1, 1)
        self.scale = np.sqrt(units / np.maximum(units - 1, 1e-9) / whole) / self.mass
        few_groups = sample.grouped and sample.units < MANY_GROUPS
        self.degrees_of_freedom = max(units.min() - 1, 1) if few_groups else np.inf
        self.critical_value = critical_value(confidence, self.degrees_of_freedom)

    def auc(self, rank: Ints) -> Statistic:
        """The probability that an event outranks a non-event, ties counting half."""
        return self._auc_of(*self._masses(rank))

    def auc_and_ks(self, rank: Ints) -> tuple[Statistic, float]:
        """The AUC and the Kolmogorov-Smirnov statistic, from the same sums."""
        key, mass = self._masses(rank)
        others, events = mass.sum(axis=1)
        gap = np.cumsum(mass[0] * events - mass[1] * others)
        return self._auc_of(key, mass), float(max(gap.max(), -gap.min()) / (events * others))

    def _masses(self, rank: Ints) -> tuple[Ints, Floats | Ints]:
        """Each entry's flat index by class and rank, and each class's weight at each rank.

        Equal weights are counted instead, since running sums of integers are far faster.
        """
        size, weight = int(rank.max()) + 1, self.sample.weight
        key = self.side * size
        key += rank
        mass = np.bincount(key, None if is_even(weight) else weight, 2 * size)
        return key, mass.reshape(2, size)

    def _auc_of(self, key: Ints, mass: Floats | Ints) -> Statistic:
        value, placement = auc_placements(mass)
        placement *= self.scale[:, None]
        return Statistic(self.sample, float(value), placement.take(key))

    def tied_pairs(self, rank: Ints) -> float:
        """The probability that an event and a non-event have the same rank."""
        sums = sum_by(2 * rank + self.side, self.sample.weight, 2 * int(rank.max()) + 2)
        return float((sums.reshape(-1, 2) / self.mass).prod(axis=1).sum())

    def runs_down(self, auc: Statistic, *, is_probability: bool) -> bool:
        """Whether lower scores mean higher risk. For a probability, that must be significant."""
        return (self.estimate(auc).high if is_probability else auc.value) < 0.5 - AUC_ROUNDING

    def estimate(self, auc: Statistic, least: float = 0.0) -> Estimate:
        variance = 0.25  # the most that a share can have
        if self.usable:
            variance = variance_over_periods(auc, self.period, self.confidence)
        return wald_interval(auc.value, variance, self.critical_value, least, 1)

    def paired(self, old: Statistic, new: Statistic) -> tuple[Estimate, float]:
        """The gain in AUC and its two-sided p-value."""
        difference = new - old
        if abs(difference.value) <= AUC_ROUNDING:
            return self.estimate(replace(difference, value=0.0), least=-1.0), 1.0
        gain = self.estimate(difference, least=-1.0)
        z = abs(gain.value) / max(gain.standard_error, 1e-300)
        return gain, float(2 * stdtr(self.degrees_of_freedom, -z))

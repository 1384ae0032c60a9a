"""Metrics of risk scores for a right-censored time to an event. Their label is a `FollowUp`."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.binning.table import Sample, sum_by
from scoregain.stats.inference.censoring import (
    FollowUp,
    censoring_of,
    in_strata,
    is_followed,
    outcomes_at,
)
from scoregain.stats.inference.statistic import Statistic
from scoregain.stats.metrics.auc import auc_placements
from scoregain.stats.metrics.base import SHARE, Metric, Parameter, Reads
from scoregain.stats.metrics.ranking import from_top, ranks_of


class SurvivalMetric(Metric):
    reads: Reads = "scores"
    needs = "duration"
    bounds = SHARE

    def sides(self, label: FollowUp) -> dict[str, Bools]:
        """The kinds of rows of which the metric needs several, by their names in a message."""
        return {"the events": label["event"]}


class Concordance(SurvivalMetric):
    """Harrell's C: how often the row whose event comes first has the higher score.

    Tied scores count half. Two events at one time are no pair, but an event and a row that is
    censored at its time are.
    """

    name = "c_index"
    aliases = ("concordance", "concordance_index", "harrell_c")

    def statistic(self, sample: Sample, label: FollowUp, forecast: NDArray[Any]) -> Statistic:
        weight, event = sample.weight, label["event"]
        time = ranks_of(label["duration"])
        # Rows that no event separates are alike in every pair, so they share a stage.
        passed = np.cumsum(np.bincount(time, event) > 0)
        stage = 2 * passed[time] - event
        events = sum_by(stage, weight * event, int(stage.max()) + 2)
        later = from_top(sum_by(stage, weight, len(events)))
        pairs = event * later[stage + 1] + np.append(0, np.cumsum(events))[stage]
        if not (total := weight @ pairs / 2):
            return Statistic(sample, np.nan, np.zeros(len(weight)))
        concordant = _concordant(stage, ranks_of(forecast), weight, event, pairs)
        value = float(weight @ concordant / 2 / total)
        # As if each row were left out in turn.
        without = np.maximum(total - weight * pairs, total / 2)
        return Statistic(sample, value, (concordant - value * pairs) / without)


def _concordant(stage: Ints, rank: Ints, weight: Floats, event: Bools, pairs: Floats) -> Floats:
    """The weight of the rows with which each row forms a concordant pair. `pairs` counts all."""
    if not rank.any():
        return pairs / 2
    size = int(stage.max()) + 1
    # Sorting ties once in either direction counts each of their pairs as concordant once.
    directions = (stage,) if rank.max() == len(rank) - 1 else (stage, size - 1 - stage)
    orders = (np.argsort(rank * size + direction) for direction in directions)
    return np.asarray(np.mean([_inversions(o, stage, weight, event) for o in orders], axis=0))


def _inversions(order: Ints, stage: Ints, weight: Floats, event: Bools) -> Floats:
    """For each row, the weight of the pairs in which an event comes after a later stage in `order`.

    A radix sort from the highest bit meets each pair once, at the first bit in which its stages
    differ. That takes n log n steps in all.
    """
    stage, weight, event = stage[order].astype(np.int32), weight[order], event[order]
    found = np.zeros(len(order))
    for bit in reversed(range(int(stage.max()).bit_length())):
        late, block = (stage >> bit) & 1 == 1, stage >> (bit + 1)
        starts = np.flatnonzero(np.append(True, block[1:] != block[:-1]))
        sizes, early = np.diff(starts, append=len(stage)), event & ~late
        before, after = (np.append(0, np.cumsum(weight * side)) for side in (late, early))
        found += early * (before[1:] - np.repeat(before[starts], sizes))
        found += late * (np.repeat(after[starts + sizes], sizes) - after[1:])
        moved = np.append(np.flatnonzero(~late), np.flatnonzero(late))
        order, stage, event = order.take(moved), stage.take(moved), event.take(moved)
        weight, found = weight.take(moved), found.take(moved)
    found[order] = found.copy()
    return found


class HorizonMetric(SurvivalMetric):
    """A metric of the label "the event by the horizon H", in the units of the durations.

    Rows that are censored earlier pass their weight on to those that are still followed.
    """

    parameter = Parameter("H", 0, np.inf)

    @abstractmethod
    def of_outcomes(self, weight: Floats, event: Bools, forecast: Floats) -> tuple[float, Floats]:
        """The value and the influence values, for known outcomes whose weights sum to 1."""

    def sides(self, label: FollowUp) -> dict[str, Bools]:
        event, censored = outcomes_at(label, self.task.parameter)
        return {"the events by the horizon": event, "those followed to it": ~event & ~censored}

    def risk(self, sample: Sample, label: FollowUp) -> float:
        """The Kaplan-Meier probability of the event by the horizon."""
        factors = censoring_of(label, sample.weight, self.task.parameter)[0]
        return sample.mean(factors * outcomes_at(label, self.task.parameter)[0])

    def statistic(self, sample: Sample, label: FollowUp, forecast: NDArray[Any]) -> Statistic:
        horizon = self.task.parameter
        if not is_followed(label, horizon):  # as may happen in a segment
            label = in_strata(label, np.minimum(label["stratum"], 1))
        if not is_followed(label, horizon):
            return Statistic(sample, np.nan, 0 * sample.weight)
        factors, influence = censoring_of(label, sample.weight, horizon)
        event = outcomes_at(label, horizon)[0]
        value, known = self.of_outcomes(sample.weight * factors, event, forecast)
        return Statistic(sample, value, influence(known))


class HorizonAuc(HorizonMetric):
    """The cumulative/dynamic AUC (Uno et al. 2007)."""

    name = "auc@horizon"

    def of_outcomes(self, weight: Floats, event: Bools, forecast: Floats) -> tuple[float, Floats]:
        side, rank, mass = 1 * event, ranks_of(forecast), np.bincount(event, weight, 2)
        if not mass.all():
            return np.nan, 0 * weight
        size = int(rank.max()) + 1
        by_rank = sum_by(side * size + rank, weight, 2 * size).reshape(2, size)
        value, placement = auc_placements(by_rank)
        # As if each row were left out in turn.
        return float(value), placement[side, rank] / np.maximum(mass[side] - weight, mass[side] / 2)


class HorizonBrier(HorizonMetric):
    """The squared error of the probability of the event by the horizon (Graf et al. 1999)."""

    name = "brier@horizon"
    reads = "probabilities"
    higher_is_better = False

    def of_outcomes(self, weight: Floats, event: Bools, forecast: Floats) -> tuple[float, Floats]:
        errors = (forecast - event) ** 2
        return (value := float(weight @ errors)), errors - value

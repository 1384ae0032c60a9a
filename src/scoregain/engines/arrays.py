"""The count table from rows in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import expit

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.counted import SMALLEST_CHANCE, Counted, Ranks, Scale
from scoregain.inputs.scores import Score
from scoregain.stats.axis import Axis, Coordinate, cells_needed, cut_axis, find_coordinate
from scoregain.stats.duplicates import copied_rows
from scoregain.stats.table import CountTable, Sample, distinct_rows, sum_by


@dataclass(frozen=True)
class ArrayRows:
    scores: Sequence[Score]
    event: Bools
    weight: Floats
    group: Ints | None
    table: CountTable
    entry: Ints
    """Each row's entry in the table."""

    @cached_property
    def sample(self) -> Sample:
        return Sample.of_rows(self.weight, self.group)

    def equivalent(self) -> bool:
        return are_equivalent(*self.scores[:2])

    def ranks(self, chosen: Bools) -> Ranks:
        kept = chosen[self.entry]
        rows = slice(None) if chosen.all() else kept
        rank = [score.ranked[1][rows] for score in self.scores]
        exact: list[float | None] = [None] * len(rank)
        return Ranks(
            self.sample.where(kept), self.event[rows], rank, self.entry[rows], exact, False
        )

    def raw_losses(self, score: int, *, reverse: bool) -> Floats:
        chance = self._chance(score, reverse)
        logs = np.log(np.clip(chance, SMALLEST_CHANCE, 1 - SMALLEST_CHANCE, out=chance), out=chance)
        logs *= self.weight
        return sum_by(self.entry, logs) / (self.table.sample.weight * -float(self.weight.sum()))

    def certain_misses(self, score: int, *, reverse: bool) -> int:
        return int(np.count_nonzero(self._chance(score, reverse) <= 0))

    def copied_rows(self, logit: Floats) -> int:
        ranks = [score.ranked[1] for score in self.scores]
        return copied_rows(ranks, self.event, expit(logit)[self.entry])

    def _chance(self, score: int, reverse: bool) -> Floats:
        values = self.scores[score].values
        return np.where(self.event != reverse, values, 1 - values)


def count_rows(
    scores: Sequence[Score],
    event: Bools,
    weight: Floats,
    group: Ints | None,
    fold: Ints,
    strata: Mapping[str, Ints] = {},
    axes: Sequence[Axis] | None = None,
) -> Counted:
    axes = axes or find_axes(scores, weight, group)
    cells = [cells_of(score, axis) for score, axis in zip(scores, axes, strict=True)]
    columns = [fold, event.astype(np.intp), *cells, *strata.values()]
    keys, entry = distinct_rows(columns, len(event))
    table = CountTable(
        keys[:, 0],
        keys[:, 1] == 1,
        keys[:, 2 : 2 + len(cells)],
        Sample.of_rows(weight, group, entry),
        dict(zip(strata, keys[:, 2 + len(cells) :].T, strict=True)),
    )
    scales = [Scale.of(score, axis) for score, axis in zip(scores, axes, strict=True)]
    return Counted(table, scales, ArrayRows(scores, event, weight, group, table, entry))


def find_axes(scores: Sequence[Score], weight: Floats, group: Ints | None) -> list[Axis]:
    units = len(weight) if group is None else int(group.max()) + 1
    coordinates = [coordinate_of(score, weight, units) for score in scores]
    placed = [_placed(score, c) for score, c in zip(scores, coordinates, strict=True)]
    closest = max((_correlation(a, b, weight) for a, b in combinations(placed, 2)), default=0.0)
    cells = cells_needed(units, closest)
    return [cut_axis(c, cells, len(s.levels)) for s, c in zip(scores, coordinates, strict=True)]


def coordinate_of(score: Score, weight: Floats, units: int) -> Coordinate:
    distinct, codes = score.ranked
    mass = sum_by(codes, weight)[: len(distinct)]
    return find_coordinate(distinct, mass, units, probability=score.probability)


def cells_of(score: Score, axis: Axis) -> Ints:
    distinct, codes = score.ranked
    starts = np.zeros(len(distinct), dtype=np.intp)
    starts[np.searchsorted(distinct, axis.edges)] = 1
    return np.concatenate([np.cumsum(starts), axis.ordered + np.arange(axis.levels)])[codes]


def features_of(score: Score, weight: Floats, units: int) -> Floats:
    """What a learner sees of a score: its standardised coordinate, and a flag for each level."""
    placed = np.nan_to_num(_placed(score, coordinate_of(score, weight, units)))
    flags = [score.level == level for level in range(len(score.levels))]
    return np.column_stack([placed, *flags])


def _placed(score: Score, coordinate: Coordinate) -> Floats:
    padded = np.concatenate([coordinate.standardised(), np.full(len(score.levels), np.nan)])
    return padded[score.ranked[1]]


def _correlation(first: Floats, second: Floats, weight: Floats) -> float:
    both = ~np.isnan(first + second)
    if not both.all():
        first, second, weight = first[both], second[both], weight[both]
    if len(weight) < 2:
        return 0.0
    weight = weight / weight.sum()
    first, second = first - weight @ first, second - weight @ second
    spread = np.sqrt((weight @ first**2) * (weight @ second**2))
    return float(abs(weight @ (first * second)) / spread) if spread > 0 else 0.0


def are_equivalent(first: Score, second: Score) -> bool:
    """Whether each score is a monotone copy of the other, or a renaming of its categories."""
    (values, codes), (other_values, other_codes) = first.ranked, second.ranked
    if codes.max() != other_codes.max():
        return False
    partner = np.zeros(int(codes.max()) + 1, dtype=np.intp)
    partner[codes] = other_codes
    if not np.array_equal(partner[codes], other_codes):
        return False
    if first.categories or second.categories:
        return len(np.unique(partner)) == len(partner)
    steps = np.diff(partner[: len(values)])
    monotone = bool((steps == 1).all() or (steps == -1).all())
    return len(values) == len(other_values) and monotone and len(np.unique(partner)) == len(partner)

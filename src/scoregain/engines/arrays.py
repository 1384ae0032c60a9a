"""The count table from rows in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.inputs.scores import Score
from scoregain.stats.axis import Axis, Coordinate, cells_needed, cut_axis, find_coordinate
from scoregain.stats.table import CountTable, Sample, distinct_rows, sum_by


@dataclass(frozen=True)
class Counted:
    table: CountTable
    axes: list[Axis]
    entry: Ints
    """Each row's entry in the table."""


def count_rows(
    scores: Sequence[Score], event: Bools, weight: Floats, group: Ints | None, fold: Ints
) -> Counted:
    axes = find_axes(scores, weight, group)
    cells = [cells_of(score, axis) for score, axis in zip(scores, axes, strict=True)]
    keys, entry = distinct_rows([fold, event.astype(np.intp), *cells], len(event))
    sample = Sample.of_rows(weight, group, entry)
    return Counted(CountTable(keys[:, 0], keys[:, 1] == 1, keys[:, 2:], sample), axes, entry)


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

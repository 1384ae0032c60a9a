"""Cutting scores into the cells in which their rows are counted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.engines.lookup import Lookup
from scoregain.engines.rows import Rows
from scoregain.inputs.scores import Score
from scoregain.stats.binning.axis import (
    MOST_CELLS,
    Axis,
    Coordinate,
    cells_needed,
    cut_axis,
    find_coordinate,
    sketch,
    sketch_rows,
)
from scoregain.stats.binning.folds import average_fold
from scoregain.stats.binning.keyed import spread_rows
from scoregain.stats.binning.table import correlation, is_even
from scoregain.threads import side_by_side

MOST_RANKED_ROWS = 500_000
"""Up to here the rows in memory are ranked one by one. Beyond, sorts and cells stand in."""
CORRELATED_ROWS = 10_000
SCREENED_ROWS = 500
PerScore = TypeVar("PerScore")


def averaged_score(score: Score, weight: Floats, fold: Ints) -> Score:
    """Grades and categories mean the same in every fold, and stay."""
    if score.grades or score.categories:
        return score
    return replace(score, values=average_fold(score.values, weight, fold))


def find_axes(
    scores: Sequence[Score], rows: Rows, least: int = 0, fuller: Sequence[Score | None] = ()
) -> list[Axis]:
    """At least `least` cells for each score that has so many values.

    `fuller` has more of the values of any score that few of a survey's rows have.
    """
    weight, uneven = rows.weight, None if rows.even else rows.weight
    coordinates = for_each_score(partial(coordinate_of, weight=uneven, units=rows.units), scores)
    for at, score in enumerate(fuller):
        if score:
            coordinates[at] = coordinate_of(score, None, len(score.values))
    some = spread_rows(len(weight), CORRELATED_ROWS)
    pairs = zip(scores, coordinates, strict=True) if len(scores) > 1 else ()
    placed = [_placed(coordinate, score.values[some]) for score, coordinate in pairs]
    closest = max((correlation(*pair, weight[some]) for pair in combinations(placed, 2)), default=0)
    cells = cells_needed(rows.most_units, closest)
    while cells < min(least, MOST_CELLS):  # doubling keeps the usual edges among the finer ones
        cells = min(2 * cells, MOST_CELLS)
    return [cut_axis(c, cells, len(s.levels)) for s, c in zip(scores, coordinates, strict=True)]


def _placed(coordinate: Coordinate, values: Floats) -> Floats:
    """Values in order are so much quicker to look up that it pays to sort them."""
    order, placed = np.argsort(values), np.empty(len(values))
    placed[order] = coordinate.standardised(values[order])
    return placed


def coordinate_of(score: Score, weight: Floats | None, units: int) -> Coordinate:
    """`weight` is None if all rows have the same."""
    if len(score.values) > MOST_RANKED_ROWS and weight is None and not score.categories:
        sketched = sketch_rows(score.ascending)
    else:
        distinct, codes = score.ranked
        alike = weight is None and len(distinct) == len(codes)
        mass = np.ones(len(codes), np.intp) if alike else np.bincount(codes, weight)
        sketched = sketch(distinct, mass[: len(distinct)])
    return find_coordinate(*sketched, units, is_probability=score.is_probability)


def cells_of(score: Score, axis: Axis, *, narrow: bool = False) -> Ints:
    """If `narrow`, the type may be just wide enough to hold them: do no arithmetic in it."""
    kind: Any = np.int16 if narrow and axis.size < 2**15 else np.intp
    if not score.is_ranked:
        values = score.values if score.level is None else np.nan_to_num(score.values)
        proper = not (score.extremes[0] < 0 or score.extremes[1] > 1)
        cells = Lookup.of(axis.edges, is_probability=proper).cells(values, kind)
        return (
            cells
            if score.level is None
            else np.where(score.level < 0, cells, axis.ordered + score.level)
        )
    distinct, codes = score.ranked
    sizes = np.diff(np.searchsorted(distinct, axis.edges), prepend=0, append=len(distinct))
    ordered = np.repeat(np.arange(len(sizes)), sizes)
    return np.concatenate([ordered, axis.ordered + np.arange(axis.levels)], dtype=kind).take(codes)


def features_of(score: Score, weight: Floats, units: int) -> Floats:
    """What a learner sees of a score: its standardised coordinate, and a flag for each level."""
    coordinate = coordinate_of(score, None if is_even(weight) else weight, units)
    placed = np.nan_to_num(coordinate.standardised(score.values))
    levels = 0 if score.level is None else len(score.levels)
    flags = [score.level == level for level in range(levels)]
    return np.column_stack([placed, *flags])


def for_each_score(work: Callable[[Score], PerScore], scores: Sequence[Score]) -> list[PerScore]:
    """Sorts and large array operations release the interpreter, so each score gets a thread."""
    return [*side_by_side(work, scores, 2 * len(scores[0].values) * (len(scores) > 1))]


def follows(score: Score, leader: Score) -> bool:
    """Whether the score is a monotone function of the leader, or a renaming of its categories."""
    if len(score.values) > SCREENED_ROWS:
        some = spread_rows(len(score.values), SCREENED_ROWS)
        if not follows(score.take(some), leader.take(some)):
            return False
    (values, codes), (follower_values, follower_codes) = leader.ranked, score.ranked
    partner = np.full(int(codes.max()) + 1, -1)
    partner[codes] = follower_codes
    if not np.array_equal(partner[codes], follower_codes):
        return False
    if leader.categories or score.categories:
        return len(np.unique(follower_codes)) == np.count_nonzero(partner >= 0)
    ordered = partner[: len(values)]
    monotone = (np.diff(ordered) >= 0).all() or (np.diff(ordered) <= 0).all()
    return bool(monotone and (ordered < len(follower_values)).all())

"""Counting a log by period: exact ranks within each period, and the sums of a gain."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.engines import limits
from scoregain.engines.members import RowLines, by_group, whole_groups
from scoregain.engines.rows import Rows
from scoregain.stats.binning.keyed import KeyedSums, add_keyed, rows_by_key
from scoregain.stats.binning.table import is_even, sum_by
from scoregain.stats.inference.sequential.period_sums import PeriodSums, sum_terms
from scoregain.values.batches import Batch, Batches

Weighted: TypeAlias = tuple[Ints, Floats, Floats]
"""Each row's period, its value or NaN, and its weight."""
Run: TypeAlias = tuple[int, Floats, Floats]
"""A bucket's number, its distinct values in ascending order, and the weight of each."""
Terms: TypeAlias = Batches[tuple[Rows, Floats]]
"""Rows whose folds are the periods, with the terms that `sum_terms` takes. NaN leaves a row out."""


def sum_tables(
    batches: Batches[Batch], count: Callable[[Batch], Sequence[KeyedSums]]
) -> Sequence[KeyedSums]:
    """Add up several tables of sums in one pass."""
    totals = batches.reduce(count, lambda parts: [*map(add_keyed, zip(*parts, strict=True))])
    assert totals is not None
    return totals


def rank_cutoffs(
    batches: Batches[Weighted], sample: Weighted, rows: int, periods: int, ranks: Floats
) -> Floats:
    """For each period and each of the `ranks`, the lowest value that reaches it, or infinity.

    A value's rank is the weighted share of its period's values that lie lower, ties counting half.
    Each period is sorted in ranges of values that fit in memory. The `sample` of the `rows` sets
    those ranges, and has no effect on the result.
    """
    step = max(limits.BUCKET_ROWS * len(sample[0]) // rows, 1)
    edges = {
        period: np.sort(sample[1][chosen])[step::step]
        for period, chosen in rows_by_key(sample[0])
        if step < len(chosen) and len(sample[0]) < rows
    }
    width = 1 + max(map(len, edges.values()), default=0)

    def split(batch: Weighted) -> Iterator[tuple[int, Run]]:
        present = np.flatnonzero(~np.isnan(batch[1]))
        for period, chosen in rows_by_key(batch[0][present]):
            values, mass = _distinct(batch[1][present[chosen]], batch[2][present[chosen]])
            cuts = np.searchsorted(values, edges.get(period, []))
            runs = zip(np.split(values, cuts), np.split(mass, cuts), strict=True)
            for bucket, run in enumerate(runs, start=period * width):
                if len(run[0]):
                    yield bucket, (bucket, *run)

    runs, totals = batches.shuffle(split, _joined), np.zeros(periods * width)
    for bucket, total in runs.reduce(lambda run: [(run[0], run[2].sum())], _listed) or ():
        totals[bucket] = total
    upto = totals.reshape(periods, width).cumsum(axis=1)

    def reached(run: Run) -> list[tuple[int, Floats]]:
        (period, place), (_, values, mass) = divmod(run[0], width), run
        below = (upto[period, place - 1] if place else 0) + (mass.cumsum() - mass / 2)
        places = np.searchsorted(below / upto[period, -1], ranks)
        return [(period, np.append(values, np.inf)[places])]

    cutoffs = np.full((periods, len(ranks)), np.inf)
    for period, found in runs.reduce(reached, _listed) or ():
        cutoffs[period] = np.minimum(cutoffs[period], found)
    return cutoffs


def _distinct(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    if is_even(weight):  # then no row's place is needed, and the sort is far quicker
        distinct, rows = np.unique(values, return_counts=True)
        return distinct, rows * weight[0]
    distinct, place = np.unique(values, return_inverse=True)
    return distinct, sum_by(place, weight)


def _joined(pieces: list[Run]) -> Run:
    buckets, values, masses = zip(*pieces, strict=True)
    return (buckets[0], *_distinct(*map(np.hstack, (values, masses)))) if pieces[1:] else pieces[0]


def _listed(parts: Iterable[list[Batch]]) -> list[Batch]:
    return [item for part in parts for item in part]


def sum_periods(rows: Rows, terms: Terms, stratum: str | None = None) -> dict[int, PeriodSums]:
    """The sums of each segment of a stratum that has rows. Without one, all are in segment 0."""

    def lines(batch: tuple[Rows, Floats]) -> RowLines:
        (some, values), kept = batch, ~np.isnan(batch[1]).any(axis=0)
        segment = some.strata[stratum].key if stratum else np.zeros(len(some))
        group = None if some.group is None else some.group[kept]
        columns = np.vstack([segment, some.weight, values], dtype=np.float64)
        return some.fold[kept], group, columns[:, kept]

    def count(block: RowLines) -> KeyedSums:
        period, group, values = block
        return sum_terms(values[0].astype(np.intp), period, group, values[1], values[2:])

    blocks = terms.map(lines)
    if rows.survey and rows.group is not None:
        blocks = blocks.shuffle(
            partial(by_group, -(-rows.size // limits.BUCKET_ROWS)), whole_groups
        )
    found = blocks.reduce(count, add_keyed)
    return PeriodSums.by_segment(found) if found else {}

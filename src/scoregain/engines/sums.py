"""The one count: rows that share their keys become an entry, whose sums add up over batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Floats, Ints
from scoregain.engines import limits
from scoregain.engines.lookup import CHUNK
from scoregain.engines.members import BatchMembers, EntryMembers, MomentMembers, RowLines
from scoregain.engines.rows import Rows
from scoregain.inputs.loaded import PerRow, Value
from scoregain.stats.binning.table import (
    Members,
    RowMembers,
    Sample,
    distinct_rows,
    sum_by,
)
from scoregain.threads import side_by_side
from scoregain.values.batches import combined

MOST_KEYS_PER_ROW = 16
"""With more possible keys, sorting those that occur is quicker than a table of them all."""
MOST_TABLE_VALUES = 16_000_000
"""The largest dense table of sums that batches are added to."""
PIECE_ROWS = 16 * CHUNK
"""What one thread takes at a time, in chunks that stay in the processor's cache."""
Sums: TypeAlias = tuple[Ints, Floats, Floats]
"""The entries' keys, and a row for each of their sums and for each of their minima."""


class RowValues(NamedTuple):
    """What is counted of each row in a batch."""

    keys: Sequence[Ints]
    """Whole numbers from 0 on."""
    terms: Sequence[Floats] = ()
    """Each entry gets their weighted means."""
    amounts: Sequence[Floats] = ()
    """These vary within an entry, and the variances of their sums are needed too."""
    extents: Sequence[Floats] = ()
    """Each entry gets their least and greatest values, ignoring NaN."""


@dataclass(frozen=True)
class Lines:
    """Stand-ins for the rows in any mean or variance that is linear in the amounts.

    Rows in memory stand for themselves. In batches, each row is written as a mixture of standard
    rows: one with no amounts, and one with a unit of each. The shares sum to 1, though some may be
    negative. So an entry needs only one line more than there are amounts.
    """

    sample: Sample
    independent: Sample
    """The same without the groups."""
    entry: Ints
    amounts: Sequence[Floats]


@dataclass(frozen=True)
class Entries:
    keys: Ints
    """A row for each entry, in ascending order, and a column for each key."""
    sample: Sample
    total: float
    """The sum of the rows' weights, by which those of `sample` were divided."""
    terms: Floats
    lowest: Floats
    highest: Floats
    lines: Lines
    entry: Ints | None
    """Each row's entry, if all rows are in memory."""


def tabulate(
    rows: Rows, here: Value, read: PerRow[Value] | None, count: Callable[[Rows, Value], RowValues]
) -> Entries:
    """Count all rows in one pass. For `here` and `read`, see `Rows.batches`."""
    values = count(rows, here)
    if rows.survey is None:
        keys, entry = number_entries(values.keys)
        summed = _summed(keys, entry, _addends(rows.weight, even := _even(rows), values, ()))
        entries = _entries(_with_weights(summed, even), len(values.terms), entry)
        if rows.group is not None:
            entries = _grouped(entries, RowMembers(entry, rows.group, rows.weight / entries.total))
        step = -(-len(rows) // limits.MOST_SAMPLED_ROWS)
        of_rows = partial(np.take, indices=np.ascontiguousarray(entry[::step]))
        entries = _with_sample(entries, rows.in_order(entries.sample, of_rows, step))
        if not values.amounts:
            return entries
        independent = replace(rows.sample, members=None)
        return replace(entries, lines=Lines(rows.sample, independent, entry, values.amounts))

    # In units of their own size, the amounts lose no digits beside the 1 that the shares sum to.
    units = [float(np.abs(amount).mean()) or 1.0 for amount in values.amounts]
    batches = rows.batches(here, read).map(lambda batch: (batch[0], count(*batch)))
    counter = _Counter([int(key.max()) + 1 for key in values.keys], units, _even(rows))
    sums = batches.fold(counter.count, counter.accumulate, _combined)
    assert sums is not None
    entries = _entries(sums := _with_weights(sums, counter.even), len(values.terms), None)
    find = _entry_finder(entries.keys)
    of_rows = partial(np.take, indices=find(values.keys))
    entries = _with_sample(entries, rows.in_order(entries.sample, of_rows))
    members = BatchMembers.of(
        batches.map(partial(_row_lines, find, counter)),
        _in_first_line(entries.sample.rows, len(units) + 1),
        entries.total,
        grouped=rows.group is not None,
    )
    if rows.group is not None:
        entries = _grouped(entries, EntryMembers(members, len(units) + 1) if units else members)
    if units:
        mixed, shares = _mixed_lines(entries, sums[1], units, members), _shares(values, units)
        ordered = rows.in_order(mixed.sample, partial(_mixtures, of_rows, shares))
        return replace(entries, lines=replace(mixed, sample=ordered))
    if rows.group is None and not entries.sample.plain:  # power sums need each row's weight
        moments = MomentMembers(entries.sample.weight_squared[:, None, None], members)
        lines = replace(entries.sample, members=moments)
        return replace(entries, lines=replace(entries.lines, sample=lines, independent=lines))
    return entries


def number_entries(columns: Sequence[Ints]) -> tuple[Ints, Ints]:
    """`distinct_rows`, with each row's key built while its chunk is in the cache."""
    radices, rows = [int(column.max()) + 1 for column in columns], len(columns[0])
    if prod(radices) > min(MOST_KEYS_PER_ROW * rows, 2**31 - 1):
        return distinct_rows(columns, rows)
    key, seen = np.empty(rows, dtype=np.intp), np.zeros(prod(radices), dtype=bool)
    pieces = [
        [slice(at, at + CHUNK) for at in range(start, min(start + PIECE_ROWS, rows), CHUNK)]
        for start in range(0, rows, PIECE_ROWS)
    ]

    def build(chunks: list[slice]) -> None:
        for chunk in chunks:
            key[chunk] = packed = _packed([column[chunk] for column in columns], radices)
            seen[packed] = True

    def number(chunks: list[slice]) -> None:
        for chunk in chunks:
            key[chunk] = place.take(key[chunk])

    list(side_by_side(build, pieces, rows - 2 * PIECE_ROWS))
    distinct, place = np.flatnonzero(seen), np.empty(len(seen), dtype=np.int32)
    place[distinct] = np.arange(len(distinct))
    list(side_by_side(number, pieces, rows - 2 * PIECE_ROWS))
    return _unpacked(distinct, radices), key


@dataclass(frozen=True)
class _Counter:
    """Adds each batch to a dense table in place, or else to the sums of the keys that occur."""

    radices: Sequence[int]
    """The table holds the keys below these, which are those that the survey has."""
    units: Sequence[float]
    even: float | None

    def count(self, batch: tuple[Rows, RowValues]) -> tuple[Ints | None, Any]:
        """Each row's place in the table, and its addends; or None, and the batch's sums."""
        rows, values = batch
        addends = _addends(rows.weight, self.even, values, _shares(values, self.units))
        fits = all(key.max() < radix for key, radix in zip(values.keys, self.radices, strict=True))
        size = prod(self.radices) * (1 + len(addends.summed))
        if not fits or values.extents or size > MOST_TABLE_VALUES:
            return None, _summed(*number_entries(values.keys), addends)
        return _packed(values.keys, self.radices), addends.summed

    def accumulate(self, counts: Iterable[tuple[Ints | None, Any] | None]) -> Sums | None:
        table: list[Floats] = []

        def all_sums() -> Iterator[Sums]:
            for place, found in filter(None, counts):
                if place is None:
                    yield found
                    continue
                table[:] = table or [*np.zeros((1 + len(found), prod(self.radices)))]
                for total, addend in zip(table, [1.0, *found], strict=True):
                    np.add.at(total, place, addend)
            if table:
                seen = np.flatnonzero(table[0])
                sums = np.array([total[seen] for total in table])
                yield _unpacked(seen, self.radices), sums, np.empty((0, len(seen)))

        return combined(all_sums(), _combined)


class _Addends(NamedTuple):
    summed: Sequence[Floats]
    minimised: Sequence[Floats]


def _even(rows: Rows) -> float | None:
    """The weight of every row, if they all have the same."""
    return float(rows.weight[0]) if rows.even else None


def _addends(
    weight: Floats, even: float | None, values: RowValues, shares: Sequence[Floats]
) -> _Addends:
    """What a row adds to its entry's weight, squared weight, terms, and the moments of its shares.

    Even weights are left to `_with_weights`.
    """
    summed = [*values.terms]
    if even is None:
        summed = [weight, *(weight * factor for factor in (weight, *summed))]
    elif even != 1:
        summed = [even * term for term in summed]
    weighted = [weight * share for share in shares]
    summed += [*weighted, *(a * b for a, b in combinations_with_replacement(weighted, 2))]
    return _Addends(summed, [sign * extent for sign in (1, -1) for extent in values.extents])


def _summed(keys: Ints, entry: Ints, addends: _Addends) -> Sums:
    sums = [np.bincount(entry), *(sum_by(entry, addend) for addend in addends.summed)]
    return keys, np.array(sums, dtype=float), _least_by(entry, addends.minimised, len(keys))


def _with_weights(found: Sums, even: float | None) -> Sums:
    keys, sums, ends = found
    if even is None:
        return found
    return keys, np.vstack([sums[0], sums[0] * even, sums[0] * even**2, sums[1:]]), ends


def _packed(columns: Sequence[Ints], radices: Sequence[int]) -> Ints:
    """Each row's keys as the digits of one number."""
    numbers = columns[0].astype(np.intp)
    for column, radix in zip(columns[1:], radices[1:], strict=True):
        numbers *= radix
        numbers += column
    return numbers


def _unpacked(numbers: Ints, radices: Sequence[int]) -> Ints:
    return np.array(np.unravel_index(numbers, radices), dtype=np.intp).T


def _combined(parts: Sequence[Sums]) -> Sums:
    keys, sums, ends = zip(*parts, strict=True)
    distinct, entry = number_entries([*np.hstack([part.T for part in keys])])
    totals = np.array([sum_by(entry, row) for row in np.hstack(sums)])
    return distinct, totals, _least_by(entry, np.hstack(ends), len(distinct))


def _least_by(entry: Ints, variables: Any, size: int) -> Floats:
    least = np.full((len(variables), size), np.inf)
    for row, values in zip(least, variables, strict=True):
        np.fmin.at(row, entry, values)
    return least


def _entries(found: Sums, terms: int, entry: Ints | None) -> Entries:
    keys, (counts, weight, squared, *sums), ends = found
    total, (lowest, highest) = float(weight.sum()), np.split(ends, 2)
    sample = Sample(counts.astype(np.intp), weight / total, squared / total**2)
    means = np.reshape(sums[:terms], (terms, len(keys))) / weight
    lines = Lines(sample, sample, np.arange(len(keys)), ())
    return Entries(keys, sample, total, means, lowest, -highest, lines, entry)


def _grouped(entries: Entries, members: Members) -> Entries:
    return _with_sample(entries, replace(entries.sample, members=members))


def _with_sample(entries: Entries, sample: Sample) -> Entries:
    return replace(entries, sample=sample, lines=replace(entries.lines, sample=sample))


def _shares(values: RowValues, units: Sequence[float]) -> list[Floats]:
    """Each row's share of each of the standard rows."""
    shares = [amount / unit for amount, unit in zip(values.amounts, units, strict=False)]
    return [1 - np.sum(shares, axis=0), *shares] if shares else []


def _mixtures(
    of_rows: Callable[[Floats], Floats], shares: Sequence[Floats], lines: Floats
) -> Floats:
    """Each row's value, from those of its entry's lines."""
    pairs = zip(shares, lines.reshape(-1, len(shares)).T, strict=True)
    return np.asarray(sum(share * of_rows(line) for share, line in pairs))


def _entry_finder(keys: Ints) -> Callable[[Sequence[Ints]], NDArray[np.int32]]:
    """A function that gives the entry of each row of a batch, from the row's keys."""
    radices = (keys.max(axis=0) + 1).tolist()

    def by_search(columns: Sequence[Ints]) -> NDArray[np.int32]:
        present, entry = number_entries(columns)
        places = number_entries([*np.vstack([keys, present]).T])[1][len(keys) :]
        return places.astype(np.int32).take(entry)

    if prod(radices) > MOST_TABLE_VALUES:
        return by_search
    table = np.zeros(prod(radices), dtype=np.int32)
    table[_packed([*keys.T], radices)] = np.arange(len(keys))
    return lambda columns: table.take(_packed(columns, radices))


def _row_lines(
    find: Callable[[Sequence[Ints]], NDArray[np.int32]],
    counter: _Counter,
    batch: tuple[Rows, RowValues],
) -> RowLines:
    rows, values = batch
    weights = [rows.weight * share for share in _shares(values, counter.units)]
    if not weights and counter.even == 1:
        return find(values.keys), rows.group, np.empty((0, len(rows)))
    return find(values.keys), rows.group, np.array(weights or [rows.weight])


def _in_first_line(counts: Ints, lines: int) -> Ints:
    return np.outer(counts, np.arange(lines) == 0).ravel()


def _mixed_lines(
    entries: Entries, sums: Floats, units: Sequence[float], members: BatchMembers
) -> Lines:
    size, lines = len(entries.keys), len(units) + 1
    first, second = np.split(sums[3 + len(entries.terms) :] / entries.total, [lines])
    moments, (a, b) = np.empty((size, lines, lines)), np.triu_indices(lines)
    moments[:, a, b] = moments[:, b, a] = second.T / entries.total
    independent = Sample(
        members.rows,
        first.T.ravel(),
        np.einsum("ekk->ek", moments).ravel(),
        MomentMembers(moments, members),
    )
    sample = replace(independent, members=members) if members.grouped else independent
    amounts = [np.tile(unit * np.eye(lines)[at], size) for at, unit in enumerate(units, 1)]
    return Lines(sample, independent, np.arange(size).repeat(lines), amounts)

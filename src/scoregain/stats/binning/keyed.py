"""Sparse sums by key, which add up over batches and are never rescaled.

A sum thus depends on the rows with its own key alone, down to the last digit.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.stats.binning.table import distinct_rows, sum_by

KeyedSums: TypeAlias = tuple[Ints, Floats]
"""A row for each key and a row for each sum. Each column is a combination of keys that occurs, in
ascending order."""


def sums_by_key(keys: Iterable[Ints], values: Iterable[Floats]) -> KeyedSums:
    """Sum each of the `values` by the keys, which are whole numbers from 0 on."""
    columns = [*keys]
    distinct, entry = np.zeros((0, len(columns)), dtype=np.intp), columns[0]
    if len(entry):
        distinct, entry = distinct_rows(columns, len(entry))
    return distinct.T, np.array([sum_by(entry, value) for value in values])


def counts_by_key(keys: Sequence[Ints], weight: Floats) -> KeyedSums:
    """The rows, their weights and their squared weights."""
    return sums_by_key(keys, (np.ones(len(weight)), weight, weight**2))


def add_keyed(parts: Sequence[KeyedSums]) -> KeyedSums:
    return sums_by_key(*map(np.hstack, zip(*parts, strict=True)))


def dense(found: KeyedSums, *shape: int) -> Floats:
    """The sums with an axis for each key. Keys beyond the shape are left out."""
    keys, sums = found
    inside, table = (keys < np.array(shape)[:, None]).all(axis=0), np.zeros((len(sums), *shape))
    table[:, *keys[:, inside]] = sums[:, inside]
    return table


def rows_by_key(key: Ints) -> Iterator[tuple[int, Ints]]:
    """Each key that occurs, in ascending order, with the positions of its rows."""
    sizes = np.bincount(key)
    # NumPy sorts narrow integers in linear time.
    order = np.argsort(key.astype(np.min_scalar_type(len(sizes))), kind="stable")
    ends = sizes.cumsum()
    for value in np.flatnonzero(sizes).tolist():
        yield value, order[ends[value] - sizes[value] : ends[value]]


def spread_rows(rows: int, most: int) -> Ints:
    """Rows spread over a table by the golden ratio, so as to follow no pattern in its order."""
    if rows <= most:
        return np.arange(rows)
    turns = np.arange(most) * ((5**0.5 - 1) / 2)
    return np.asarray((turns - np.floor(turns)) * rows, dtype=np.intp)

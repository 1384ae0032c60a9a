"""The count table, and the sampling variance of a mean over it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoregain.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Sample:
    """Weighted entries that stand for the rows. Weights sum to 1.

    An entry is a set of rows that share every value to be averaged, or a single row.
    """

    rows: Ints
    weight: Floats
    weight_squared: Floats
    """The sum of the squared weights of the entry's rows."""
    members: "Members | None" = None

    @cached_property
    def units(self) -> int:
        """Independent units: groups if there are any, else rows."""
        return int(self.rows.sum()) if self.members is None else self.members.groups()

    def mean(self, values: Floats) -> float:
        return float(self.weight @ values)

    def variance(self, values: Floats) -> float:
        """The sandwich variance of `mean(values)`."""
        return self.squares(values - self.mean(values)) * self.units / max(self.units - 1, 1)

    def squares(self, values: Floats) -> float:
        """The sum over the units of the square of their weighted totals."""
        if self.members is None:
            return float(self.weight_squared @ values**2)
        return self.members.squares(values)

    def effective_units(self, among: Bools) -> float:
        """Kish's count of the units that hold the chosen entries."""
        return self.mean(among.astype(float)) ** 2 / self.squares(among.astype(float))

    def where(self, chosen: Bools) -> "Sample":
        total = self.weight[chosen].sum()
        return Sample(
            self.rows[chosen],
            self.weight[chosen] / total,
            self.weight_squared[chosen] / total**2,
            self.members and self.members.where(chosen, total),
        )

    @classmethod
    def of_rows(cls, weight: Floats, group: Ints | None, entry: Ints | None = None) -> "Sample":
        """Sum the rows into their entries; without `entry`, each row is one."""
        weight = weight / weight.sum()
        if entry is None:
            members = None if group is None else Members(np.arange(len(weight)), group, weight)
            return cls(np.ones(len(weight), dtype=np.intp), weight, weight**2, members)
        return cls(
            np.bincount(entry),
            sum_by(entry, weight),
            sum_by(entry, weight**2),
            None if group is None else Members(entry, group, weight),
        )


@dataclass(frozen=True)
class Members:
    """Each row's entry, group and weight: what joins fitted losses back to the groups."""

    entry: Ints
    group: Ints
    weight: Floats

    def groups(self) -> int:
        return int(np.count_nonzero(np.bincount(self.group)))

    def squares(self, values: Floats) -> float:
        totals = np.bincount(self.group, self.weight * values[self.entry])
        return float(totals @ totals)

    def where(self, chosen: Bools, total: float) -> "Members":
        kept = chosen[self.entry]
        entry = (np.cumsum(chosen) - 1)[self.entry[kept]]
        return Members(entry, self.group[kept], self.weight[kept] / total)


@dataclass(frozen=True)
class CountTable:
    """Rows counted by fold, label and the cell of each score. Only occupied entries are kept."""

    fold: Ints
    event: Bools
    cells: Ints
    """One row for each entry, one column for each score."""
    sample: Sample

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def where(self, chosen: Bools) -> "CountTable":
        return CountTable(
            self.fold[chosen], self.event[chosen], self.cells[chosen], self.sample.where(chosen)
        )


def sum_by(keys: Ints, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(keys, values, size), dtype=float)


def number_distinct(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """The sorted distinct keys, all below `size`, and each key's place among them."""
    if size > 16 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(size, dtype=bool)
    seen[keys] = True
    return np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]


def distinct_rows(columns: list[Ints], rows: int) -> tuple[Ints, Ints]:
    """The distinct rows of columns of small whole numbers, and each row's place among them."""
    key, size = np.zeros(rows, dtype=np.intp), 1
    for column in columns:
        radix = int(column.max()) + 1
        if size * radix >= 2**62:
            distinct, key = number_distinct(key, size)
            size = len(distinct)
        key, size = key * radix + column, size * radix
    distinct, place = number_distinct(key, size)
    example = np.empty(len(distinct), dtype=np.intp)
    example[place] = np.arange(rows)
    table = np.array([column[example] for column in columns], dtype=np.intp)
    return table.reshape(len(columns), len(distinct)).T, place

"""The count table, and the sampling variance of a mean over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Bools, Floats, Ints

EVEN_SIDES = 0.25
"""How far the share of a numeric label's rows above its median may be from a half."""


class Members(Protocol):
    """The rows behind the entries: what joins fitted losses back to the groups."""

    @property
    def grouped(self) -> bool:
        """Whether the units are groups. If not, they are rows that lie in several entries."""

    def groups(self) -> int: ...

    def products(self, values: Floats, part: Ints | None) -> Floats:
        """See `Sample.products`."""

    def where(self, chosen: Bools, total: float) -> "Members": ...

    def powers(self, values: Floats, part: Ints | None) -> Floats:
        """See `Sample.powers`."""


class Order(Protocol):
    """The order of the rows behind the entries, in which neighbours may be dependent."""

    @property
    def labels_dependent(self) -> bool:
        """Whether neighbours share their labels, so that a fit has fewer independent rows."""

    def design_effect(self, values: Floats, variance: float) -> float: ...


@dataclass(frozen=True)
class Sample:
    """Weighted entries that stand for the rows. Weights sum to 1.

    An entry is a set of rows that share every value to be averaged, or a single row.
    """

    rows: Ints
    weight: Floats
    weight_squared: Floats
    """The sum of the squared weights of the entry's rows."""
    members: Members | None = None
    order: Order | None = None
    """None with groups or periods, which model the dependence instead, and in a subset."""

    @cached_property
    def units(self) -> int:
        """Independent units: groups if there are any, else rows."""
        return int(self.rows.sum()) if self.members is None else self.members.groups()

    @property
    def grouped(self) -> bool:
        return self.members is not None and self.members.grouped

    def mean(self, values: Floats) -> float:
        return float(self.weight @ values)

    def variance(self, values: Floats) -> float:
        """The sandwich variance of `mean(values)`, with any dependence between neighbours."""
        variance, effect = self._variance(values)
        return variance * effect

    def design_effect(self, values: Floats) -> float:
        """The factor by which dependence between neighbours multiplies that variance."""
        return self._variance(values)[1] if self.order else 1.0

    def _variance(self, values: Floats) -> tuple[float, float]:
        centred = values - self.mean(values)
        variance = self.squares(centred) * self.units / max(self.units - 1, 1)
        return variance, self.order.design_effect(centred, variance) if self.order else 1.0

    def covariance(self, values: Floats) -> Floats:
        """The sandwich covariance of the means of several variables, one in each row."""
        centred = values - (values @ self.weight)[:, None]
        return np.asarray(self.products(centred)[0] * self.units / max(self.units - 1, 1))

    def squares(self, values: Floats) -> float:
        """The sum over the units of the square of their weighted totals."""
        return float(self.products(values[None])[0, 0, 0])

    def products(self, values: Floats, part: Ints | None = None) -> Floats:
        """Sums over the units of the products of their weighted totals: a matrix for each part."""
        if self.members is not None:
            return self.members.products(values, part)
        return products_by(values * self.weight_squared, values, part)

    @property
    def group(self) -> Ints | None:
        """Each entry's group, where the entries are rows in memory."""
        return self.members.group if isinstance(self.members, RowMembers) else None

    def powers(self, values: Floats, part: Ints | None = None) -> Floats:
        """The sums over the units of the second, third and fourth powers of their totals.

        With `part`, there is a column for each part. Without members, the rows of an entry must be
        of equal weight, as a single row is.
        """
        if self.members is not None:
            return self.members.powers(values, part)
        return power_sums(self.weight / self.rows * values, part, self.rows)

    def effective_units(self, among: Bools) -> float:
        """Kish's effective number of the units that hold the chosen entries."""
        chosen = among.astype(float)
        return self.mean(chosen) ** 2 / self.squares(chosen) if among.any() else 0.0

    def carriers(self, values: Floats) -> float:
        """How many units the variance of `mean(values)` rests on: few, if the tails are heavy."""
        centred = values - self.mean(values)
        if not (largest := np.abs(centred).max()):
            return float(self.units)
        squares = self.weight_squared * (centred / largest) ** 2
        alone = squares.sum()
        # Rows that move together in a group count as fewer, as they do in the variance.
        together = alone if self.members is None else max(self.squares(centred / largest), alone)
        return float(alone**3 / (together * (squares**2 @ (1 / self.rows))))

    @cached_property
    def plain(self) -> bool:
        """Whether the rows are independent and of equal weight."""
        even = np.allclose(self.weight_squared * self.units, self.weight, rtol=1e-9, atol=0)
        return self.members is None and even

    def plain_rows(self, scores: Sequence[Floats]) -> float:
        """How many plain rows would give the means of these score functions the same variance."""
        spread = sum(self.mean(score**2) for score in scores)
        variance = sum(self.squares(score) * self.fitting_effect(score) for score in scores)
        return spread / variance if variance else np.inf

    def fitting_effect(self, score: Floats) -> float:
        return self.design_effect(score) if self.order and self.order.labels_dependent else 1.0

    def reweighted(self, factor: Floats) -> "Sample":
        """The sample with each entry's weights multiplied by its factor."""
        factor = factor / self.mean(factor)
        members = self.members and ReweightedMembers(self.members, factor)
        return Sample(self.rows, self.weight * factor, self.weight_squared * factor**2, members)

    def where(self, chosen: Bools) -> "Sample":
        if chosen.all():
            return self
        total = self.weight[chosen].sum()
        return Sample(
            self.rows[chosen],
            self.weight[chosen] / total,
            self.weight_squared[chosen] / total**2,
            self.members and self.members.where(chosen, total),
        )

    @classmethod
    def of_sums(cls, rows: Floats, weight: Floats, squared: Floats) -> "Sample":
        """The sample of entries with these numbers of rows, weights and squared weights."""
        return cls(rows.astype(np.intp), weight / weight.sum(), squared / weight.sum() ** 2)

    @classmethod
    def of_rows(cls, weight: Floats, group: Ints | None, entry: Ints | None = None) -> "Sample":
        """Sum the rows into their entries; without `entry`, each row is one."""
        if entry is not None and group is None and is_even(weight):
            rows = np.bincount(entry)
            return cls(rows, rows / len(entry), rows / len(entry) ** 2)
        weight = weight / weight.sum()
        if entry is None:
            members = None if group is None else RowMembers(np.arange(len(weight)), group, weight)
            return cls(np.ones(len(weight), dtype=np.intp), weight, weight**2, members)
        members = None if group is None else RowMembers(entry, group, weight)
        return cls(np.bincount(entry), sum_by(entry, weight), sum_by(entry, weight**2), members)


@dataclass(frozen=True)
class RowMembers:
    """Each row's entry, group and weight."""

    entry: Ints
    group: Ints
    weight: Floats
    grouped = True

    def groups(self) -> int:
        return int(np.count_nonzero(np.bincount(self.group)))

    def products(self, values: Floats, part: Ints | None) -> Floats:
        unit, part = self._units(part)
        totals = np.array([sum_by(unit, self.weight * value[self.entry]) for value in values])
        return products_by(totals, totals, part)

    def powers(self, values: Floats, part: Ints | None) -> Floats:
        unit, part = self._units(part)
        return power_sums(sum_by(unit, self.weight * values[self.entry]), part)

    def _units(self, part: Ints | None) -> tuple[Ints, Ints | None]:
        """Each row's unit, and each unit's part. A group is a separate unit in each part."""
        if part is None:
            return self.group, None
        keys, unit = distinct_rows([part[self.entry], self.group], len(self.group))
        return unit, keys[:, 0]

    def where(self, chosen: Bools, total: float) -> "RowMembers":
        kept = chosen[self.entry]
        entry = (np.cumsum(chosen) - 1)[self.entry[kept]]
        return RowMembers(entry, self.group[kept], self.weight[kept] / total)


@dataclass(frozen=True)
class ReweightedMembers:
    members: Members
    factor: Floats

    @property
    def grouped(self) -> bool:
        return self.members.grouped

    def groups(self) -> int:
        return self.members.groups()

    def products(self, values: Floats, part: Ints | None) -> Floats:
        return self.members.products(values * self.factor, part)

    def powers(self, values: Floats, part: Ints | None) -> Floats:
        return self.members.powers(values * self.factor, part)

    def where(self, chosen: Bools, total: float) -> "ReweightedMembers":
        return ReweightedMembers(self.members.where(chosen, total), self.factor[chosen])


@dataclass(frozen=True)
class CountTable:
    """Rows counted by fold, label and the cell of each score. Only occupied entries are kept."""

    fold: Ints
    """With `time`, the period."""
    event: Bools
    cells: Ints
    """One row for each entry, one column for each score."""
    sample: Sample
    strata: Mapping[str, Ints] = field(default_factory=dict)
    """Further keys that the rows are counted by, such as the segment."""
    split: float | None = None
    """For a numeric label, about its median: the "event" is a value above it."""

    def __len__(self) -> int:
        return len(self.fold)

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def rarer_title(self) -> str:
        if self.split is None:
            return "rarer class"
        return "sample" if self.sides[0].all() else "rarer side of the label's median"

    @cached_property
    def sides(self) -> tuple[Bools, Bools]:
        """The entries of either class. Of a numeric label all count for both, unless most rows
        share one value, as claims of 0 do, and so leave only the others to learn from."""
        if self.split is not None and abs(self.sample.weight @ self.event - 0.5) < EVEN_SIDES:
            return (everyone := np.ones(len(self), dtype=bool)), everyone
        return self.event, ~self.event

    @cached_property
    def rarer_units(self) -> float:
        """The independent units of the rarer class, which are what a variance rests on."""
        sides = np.array(self.sides, dtype=float)
        squares = np.diag(self.sample.products(sides)[0])
        return float(((sides @ self.sample.weight) ** 2 / np.maximum(squares, 1e-300)).min())

    def where(self, chosen: Bools) -> "CountTable":
        return self if chosen.all() else self.at(np.flatnonzero(chosen), self.sample.where(chosen))

    def at(self, entries: Ints, sample: Sample) -> "CountTable":
        strata = {name: keys[entries] for name, keys in self.strata.items()}
        keys = self.fold[entries], self.event[entries], self.cells[entries]
        return CountTable(*keys, sample, strata, self.split)


def power_sums(totals: Floats, part: Ints | None, times: Ints | int = 1) -> Floats:
    squares = times * totals**2
    if part is not None:
        return np.array([sum_by(part, squares * factor) for factor in (1, totals, totals**2)])
    return np.array([squares.sum(), squares @ totals, squares @ totals**2])


def products_by(left: Floats, right: Floats, part: Ints | None) -> Floats:
    """`left @ right.T`, which is symmetric, within each part."""
    if part is None:
        return np.asarray(left @ right.T)[None]
    products = np.empty((int(part.max()) + 1, len(left), len(left)))
    for a, b in combinations_with_replacement(range(len(left)), 2):
        products[:, a, b] = products[:, b, a] = sum_by(part, left[a] * right[b])
    return products


def class_sizes(label: Ints) -> Ints:
    """`np.bincount(label)`, which is slow for two classes."""
    if label.max() != 1:
        return np.bincount(label)
    events = np.count_nonzero(label)
    return np.array([len(label) - events, events])


def is_even(weight: Floats) -> bool:
    return bool(weight.min() == weight.max())


def sum_by(keys: Ints, values: Floats | Ints, size: int = 0) -> Floats:
    return np.asarray(np.bincount(keys, values, size), dtype=float)


def number_distinct(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """The sorted distinct keys, all below `size`, and each key's place among them."""
    if size > 16 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(size, dtype=bool)
    seen[keys] = True
    distinct, place = np.flatnonzero(seen), np.empty(size, dtype=np.intp)
    place[distinct] = np.arange(len(distinct))
    return distinct, place[keys]


def distinct_rows(columns: Sequence[NDArray[np.integer[Any]]], rows: int) -> tuple[Ints, Ints]:
    """The distinct rows of columns of small whole numbers, and each row's place among them."""
    key, size, radices = np.zeros(rows, dtype=np.intp), 1, []
    for at, column in enumerate(columns):
        radices.append(int(column.max()) + 1)
        size *= radices[-1]
        if size >= 2**62:
            head, place = distinct_rows(columns[:at], rows)
            tail, place = distinct_rows([place, *columns[at:]], rows)
            return np.hstack([head[tail[:, 0]], tail[:, 1:]]), place
        key *= radices[-1]
        key += column
    distinct, place = number_distinct(key, size)
    table = np.array(np.unravel_index(distinct, radices) if columns else [], dtype=np.intp)
    return table.reshape(len(columns), len(distinct)).T, place


def correlation(first: Floats, second: Floats, weight: Floats) -> float:
    """The absolute weighted correlation, ignoring pairs with a NaN."""
    both = ~np.isnan(first + second)
    if not both.all():
        first, second, weight = first[both], second[both], weight[both]
    if len(weight) < 2:
        return 0.0
    weight = weight / weight.sum()
    first, second = first - weight @ first, second - weight @ second
    spread = np.sqrt((weight @ first**2) * (weight @ second**2))
    return float(abs(weight @ (first * second)) / spread) if spread > 0 else 0.0

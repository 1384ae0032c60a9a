"""The validated rows that every analysis works on: their weights, groups, folds and strata."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.engines import limits
from scoregain.inputs.loaded import Loaded, PerRow, Value
from scoregain.inputs.strata import Stratum
from scoregain.inputs.timing.periods import Periods
from scoregain.stats.binning.table import CountTable, Sample, is_even
from scoregain.stats.inference.row_order import RowOrder
from scoregain.values.batches import Batches, InMemory

FOLD = "folds"
"""The stratum that holds the scores' own folds, where gains are taken within them."""


@dataclass(frozen=True)
class Rows:
    """The arrays are of the rows in memory: all rows, a large table's survey, or one batch."""

    weight: Floats
    group: Ints | None
    """Codes from 0 on; in a batch, hashes."""
    fold: Ints
    """With `time`, the period."""
    periods: Periods | None = None
    strata: Mapping[str, Stratum] = field(default_factory=dict)
    survey: Loaded | None = None
    """The large table that these rows are a survey of, if they are."""
    read: "PerRow[Rows] | None" = None
    """Gives the rows of any batch of that table."""
    block: Ints | None = None
    """Each row's block of neighbours, if only the order of the rows can show their dependence."""
    labels_dependent: bool = False
    """Whether neighbours share their labels. Each block then lies in one fold."""
    largest_weight: float | None = None
    """The given weight that `weight` is a share of; None without weights."""
    stretch: Ints | None = None
    """With `time`, each row's stretch of its period. See `Periods.stretch`."""

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def size(self) -> int:
        """The number of rows in the whole table."""
        return self.survey.rows if self.survey else len(self)

    def stood_for(self) -> float:
        """The number of rows that the whole table stands for: the sum of any given weights."""
        if self.largest_weight is None:
            return float(self.size)
        batches = self.batches(None, lambda _: None)
        return self.largest_weight * float(batches.sum(lambda batch: batch[0].weight.sum()))

    @cached_property
    def even(self) -> bool:
        """Whether all rows have the same weight. A survey holds the least and the greatest."""
        return is_even(self.weight)

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def units(self) -> int:
        """The independent units among the rows in memory: the groups, or else the rows."""
        return len(self) if self.group is None else int(self.group.max()) + 1

    @property
    def most_units(self) -> int:
        """The same in the whole table, or an upper bound where its groups are too many to list."""
        unlisted = self.survey and (self.group is None or self.units > limits.MOST_LISTED)
        return self.size if unlisted else self.units

    @cached_property
    def sample(self) -> Sample:
        return self.in_order(Sample.of_rows(self.weight, self.group), np.asarray)

    def in_order(
        self, sample: Sample, row_values: Callable[[Floats], Floats], step: int = 1
    ) -> Sample:
        """The sample with the order of every `step`th of these rows. See `RowOrder`."""
        if self.block is None:
            return sample
        order = RowOrder(self.block[::step], self.weight[::step], row_values, self.labels_dependent)
        return replace(sample, order=order)

    def batches(self, here: Value, read: PerRow[Value] | None) -> Batches[tuple["Rows", Value]]:
        """Every batch's rows, with further values that are `here` for the rows in memory."""
        if self.survey is None:
            return InMemory([(self, here)])
        read_rows = self.read
        if read_rows is None or read is None:
            raise AssertionError("a survey's values are read again in each batch")
        return self.survey.batches.map(lambda batch: (read_rows(batch), read(batch)))

    def by_fold(self) -> "Rows":
        stratum = Stratum("`folds`", [str(fold) for fold in range(self.folds)], self.fold)
        return replace(self, strata={**self.strata, FOLD: stratum})

    def take(self, rows: Ints, fold: Ints) -> "Rows":
        """Some of them in new folds, with no stratum but the scores' own folds."""
        group = None if self.group is None else np.unique(self.group[rows], return_inverse=True)[1]
        strata = {n: replace(s, key=s.key[rows]) for n, s in self.strata.items() if n == FOLD}
        return Rows(
            self.weight[rows], group, fold, self.periods, strata, largest_weight=self.largest_weight
        )

    def table(self, label: Ints) -> CountTable:
        """One entry for each row, and no cells. The "event" is any class but the commonest."""
        other, cells = label != np.argmax(np.bincount(label)), np.zeros((len(label), 0), np.intp)
        keys = {name: stratum.key for name, stratum in self.strata.items()}
        return CountTable(self.fold, other, cells, self.sample, keys)

"""One column of values, whatever library or file it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Bools, Floats, Ints
from scoregain.errors import InputError
from scoregain.wording import count


class Role(Enum):
    """How the text of a file is to be read."""

    NUMBER = auto()
    """Numbers if they are; else categories."""
    FORECAST = auto()
    """Numbers if they are; else classes, of which "none" may be one."""
    LABEL = auto()
    """Classes, in which evident spellings of the same one, such as Yes and yes, are merged."""
    KEY = auto()
    """Ids and groups: 007 is not 7, and NA is a name."""
    ID = auto()
    """Keys that are only compared: they may come as whole numbers, where that loses nothing."""
    TIME = auto()
    """Dates, numbers or ordered categories that say which rows came first."""

    @property
    def numeric(self) -> bool:
        return self in (Role.NUMBER, Role.FORECAST)


def row_number(row: int) -> str:
    return f"row {row + 1:,}"


@dataclass(frozen=True)
class Column:
    argument: str
    name: str | None
    values: NDArray[Any]
    """Numbers, booleans, times or Python objects. Meaningless where `missing`."""
    missing: Bools
    order: tuple[Any, ...] | None = None
    """The categories of an ordered categorical, lowest first."""
    index: Any = None
    """A pandas index, kept to catch series whose rows are in different orders."""
    locate: Callable[[int], str] = row_number
    whole: str | None = None
    """The name of the list, the object or the CONFIDENCE@CLASS that this column is a part of."""
    file: str | None = None
    """The file that was named for it, if it is not `data`."""
    model: str | None = None
    """The name of its file's model, in a folder that has one file a model."""
    written: Mapping[float, str] | None = None
    """How a file writes the classes that were read as numbers, such as +1 or 1.0."""
    partial: bool = False
    """Whether these are only some of the table's rows: one batch, or the table's survey."""
    stands_for: Ints | None = None
    """In a survey, frequency weights that give the exact number of rows with each value or, if
    the values are too many to list, that are missing, zero, negative or infinite."""
    unlisted: bool = False
    """Whether the table has values that its survey lacks, since they are too many to list."""
    _coded: list[tuple["Column", Ints]] = field(default_factory=list, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def title(self) -> str:
        """How a message refers to the column."""
        return f"`{self.argument}`" + (f" (column {self.name!r})" if self.name else "")

    @property
    def is_batch(self) -> bool:
        return self.partial and self.stands_for is None

    @property
    def is_coded(self) -> bool:
        return bool(self._coded)

    def take(self, rows: Ints) -> "Column":
        taken = replace(
            self,
            values=self.values[rows],
            missing=self.missing[rows],
            index=None,
            locate=lambda row: self.locate(int(rows[row])),
            stands_for=None if self.stands_for is None else self.stands_for[rows],
        )
        taken._coded.extend((dictionary, codes[rows]) for dictionary, codes in self._coded)
        return taken

    def decoded(self, codes: Ints) -> "Column":
        """The rows that `codes` pick from this dictionary. They are quick to factorize."""
        column = replace(self, values=self.values.take(codes), missing=self.missing.take(codes))
        column._coded.append((self, codes))
        return column

    def factorize(self) -> tuple[list[Any], Ints]:
        """The distinct values in order of appearance, and each row's place among them, or -1."""
        for dictionary, codes in self._coded:
            used, codes = _factorize(codes, self.title)
            distinct, places = dictionary.take(np.array(used, dtype=np.intp)).factorize()
            return distinct, places.take(codes)
        whole = not self.missing.any()
        present = self.values if whole else self.values[~self.missing]
        distinct, codes = _factorize(present, self.title)
        if whole:
            return distinct, codes
        padded = np.full(len(self), -1, dtype=np.intp)
        padded[~self.missing] = codes
        return distinct, padded

    def numbers(self) -> Floats:
        """The values as floats, NaN where missing; anything else is refused."""
        if self.values.dtype.kind in "biuf":
            numbers = self.values.astype(float)
            numbers[self.missing] = np.nan
            return numbers
        distinct, codes = self.factorize()
        parsed = [as_number(value) for value in distinct]
        if None in parsed:
            place = parsed.index(None)
            raise InputError(
                f"{self.title} must hold numbers, but {self.first(codes == place)} holds "
                f"{distinct[place]!r}. Correct that value or leave it empty."
            )
        return np.array([*parsed, np.nan], dtype=float)[codes]

    def equals(self, other: "Column") -> bool:
        present, alike = ~self.missing, np.array_equal(self.missing, other.missing)
        return alike and np.array_equal(self.values[present], other.values[present])

    def first(self, where: Bools) -> str:
        """Where the first chosen row is, for a message."""
        return self.locate(int(np.argmax(where)))

    def count(self, chosen: Bools) -> int:
        """The table's number of the chosen rows. In a survey, choose by this column's values."""
        return int(
            np.count_nonzero(chosen) if self.stands_for is None else self.stands_for @ chosen
        )

    def count_by(self, codes: Ints, size: int = 0) -> Ints:
        """The same for each code from 0 on. Rows whose code is -1 are not counted."""
        return np.bincount(codes + 1, self.stands_for, size + 1)[1:].astype(np.intp)

    def describe(self, chosen: Bools) -> str:
        """Where the chosen rows are, for a message, with their number if all rows are at hand."""
        first = self.first(chosen)
        return first if self.partial else f"{count(self.count(chosen), 'row')}, first in {first}"

    def require_no_times(self, cure: str) -> None:
        if self.values.dtype.kind in "Mm":
            raise InputError(f"{self.title} holds dates or times. {cure}")

    def require_complete(self, cure: str) -> None:
        if self.missing.any():
            # A survey knows how many values are missing, and which of them is the first.
            where = replace(self, partial=self.is_batch).describe
            raise InputError(f"{self.title} is missing in {where(self.missing)}. {cure}")


def as_number(value: Any) -> float | None:
    try:
        return None if isinstance(value, str) and "_" in value else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _factorize(values: NDArray[Any], title: str) -> tuple[list[Any], Ints]:
    if values.dtype == object:
        listed = values.tolist()
        try:
            places = {value: at for at, value in enumerate(dict.fromkeys(listed))}
        except TypeError as error:
            raise InputError(f"{title} must hold one plain value in each row.") from error
        codes = np.fromiter(map(places.__getitem__, listed), np.intp, len(listed))
        return [v.item() if isinstance(v, np.generic) else v for v in places], codes
    if len(values):
        other = values != values[0]
        second = values[np.argmax(other)]
        if np.array_equal(other, values == second):  # two values need no sort
            return np.array([values[0], second]).tolist(), other.astype(np.intp)
        if values.dtype.kind in "iu" and int(values.max()) - int(values.min()) < len(values):
            return _factorize_dense(values)
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return distinct[order].tolist(), np.argsort(order)[codes]


def _factorize_dense(values: NDArray[Any]) -> tuple[list[Any], Ints]:
    """For whole numbers in a narrow range, which need no sort of the rows."""
    offsets = values.astype(np.intp) - values.min().astype(np.intp)
    first = np.full(int(offsets.max()) + 1, len(values))
    np.minimum.at(first, offsets, np.arange(len(values)))
    rows = np.sort(first[first < len(values)])
    first[offsets[rows]] = np.arange(len(rows))
    return values[rows].tolist(), first.take(offsets)

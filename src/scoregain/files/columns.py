"""The one reader: from names, FILE:NAME and arrays to columns whose rows match."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scoregain.arrays import Ints
from scoregain.errors import InputError
from scoregain.files.join import check_same_label, check_same_order, join_by_id
from scoregain.files.references import Reference, parse_reference
from scoregain.files.sources import Source, check_size, frame_source, read_npy
from scoregain.inputs.settings import check_choice
from scoregain.results.note import Note
from scoregain.values.column import Column, Role
from scoregain.values.convert import check_paired, to_columns
from scoregain.values.names import match_names
from scoregain.values.times import read_times

if TYPE_CHECKING:
    from scoregain.files.table import Workspace

Requests = Mapping[str, tuple[Any, Role]]
"""What was passed for each argument, and how to read it. The label, if any, comes first."""


@dataclass(frozen=True)
class Origin:
    """Where named columns come from, and how files are to be read."""

    data: Any = None
    id: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None

    @property
    def path(self) -> str | None:
        return os.fspath(self.data) if isinstance(self.data, str | os.PathLike) else None


@dataclass(frozen=True)
class Loaded:
    columns: dict[str, list[Column]]
    notes: list[Note]

    def one(self, argument: str) -> Column:
        columns = self.columns[argument]
        if len(columns) != 1:
            raise InputError(f"`{argument}` gives {len(columns)} columns. Give just one.")
        return columns[0]

    def optional(self, argument: str) -> Column | None:
        return self.one(argument) if argument in self.columns else None

    def take(self, rows: Ints, notes: list[Note]) -> "Loaded":
        taken = {name: [c.take(rows) for c in columns] for name, columns in self.columns.items()}
        return Loaded(taken, [*self.notes, *notes])


def load_columns(requests: Requests, origin: Origin) -> Loaded:
    with Reader(requests, origin) as reader:
        return reader.load()


class Reader(ExitStack):
    """Opens each file once, on first use."""

    def __init__(self, requests: Requests, origin: Origin) -> None:
        super().__init__()
        if origin.decimal is not None:
            check_choice("decimal", origin.decimal, (".", ","))
        self.origin = origin
        self.roles = {argument: role for argument, (_, role) in requests.items()}
        self.parts = {
            argument: self._parts(value)
            for argument, (value, _) in requests.items()
            if value is not None
        }
        self._sources: dict[str | None, Source] = {}

    def load(self) -> Loaded:
        found = {
            argument: [item for part in parts for item in self.find(argument, part)]
            for argument, parts in self.parts.items()
        }
        named = [item for items in found.values() for item in items if isinstance(item, tuple)]
        sources = list(dict.fromkeys(source for source, _ in named))
        if sources:
            check_size(sum(source.rows for source, _ in named), sources[0].title)
        rows, notes = self._join(sources, len(named) < sum(map(len, found.values())))
        columns = {
            argument: [self._read(argument, item, rows) for item in items]
            for argument, items in found.items()
        }
        check_paired([column for several in columns.values() for column in several])
        if len(sources) > 1:
            if not rows:
                check_same_order(sources, set(named))
            for argument, items in found.items():
                if self.roles[argument] is Role.LABEL and isinstance(items[0], tuple):
                    for source in sources:
                        if source is not items[0][0]:
                            check_same_label(columns[argument][0], source, rows.get(source))
        return Loaded(columns, [note for source in sources for note in source.notes] + notes)

    def find(self, argument: str, part: Any) -> list[Column | tuple[Source, int]]:
        """Columns that are at hand, or the source and place of those that are named."""
        if not isinstance(part, Reference):
            return [*to_columns(argument, part)]
        if part.is_array:
            return [*read_npy(argument, str(part.file))]
        if part.file is None and self.origin.data is None:
            raise InputError(
                f"`{argument}` is the name {part.names!r}, but there is no table to find it in. "
                "Give `data`, or write it as FILE:NAME."
            )
        source = self.source(part.file)
        return [(source, n) for n in match_names(argument, part.names, source.names, source.title)]

    def source(self, file: str | None) -> Source:
        file = self._file(file)
        if file not in self._sources:
            self._sources[file] = (
                frame_source(self.origin.data) if file is None else self._open(file)
            )
        return self._sources[file]

    def _file(self, file: str | None) -> str | None:
        return self.origin.path if file is None else file

    def _parts(self, value: Any) -> list[Any]:
        """A list of strings is a list of names only if it cannot be a column of text."""
        has_data = self.origin.data is not None
        if isinstance(value, os.PathLike):
            return [Reference(os.fspath(value), "*")]
        if isinstance(value, str):
            return [parse_reference(value, has_data=has_data)]
        if isinstance(value, Several):
            return [part for item in value.items for part in self._parts(item)]
        if isinstance(value, list | tuple) and _could_be_names(value):
            references = [parse_reference(name, has_data=has_data) for name in value]
            if has_data or all(reference.file for reference in references):
                return [*references]
        return [value]

    def _open(self, file: str) -> Source:
        from scoregain.files.fetch import file_source
        from scoregain.files.formats import open_table

        references = [p for parts in self.parts.values() for p in parts if isinstance(p, Reference)]
        wanted = [r.names for r in references if self._file(r.file) == file]
        wanted += [name for names in wanted if "," in names for name in names.split(",")]
        wanted += [str(self.origin.id)] if self.origin.id is not None else []
        table = open_table(file, self.workspace, wanted, self.origin.sheet)
        return file_source(table, self.origin.decimal)

    @cached_property
    def workspace(self) -> "Workspace":
        from scoregain.files.table import Workspace

        return self.enter_context(closing(Workspace()))

    def _join(self, sources: list[Source], arrays: bool) -> tuple[dict[Source, Ints], list[Note]]:
        if self.origin.id is None:
            return {}, []
        if not sources or (arrays and len(sources) > 1):
            raise InputError(
                "`id` joins named columns, but arrays and .npy files have no ids. Put them in a "
                "table beside their ids, or leave `id` out to pair the rows by position."
            )
        return join_by_id(sources, str(self.origin.id))

    def _read(
        self, argument: str, item: Column | tuple[Source, int], rows: dict[Source, Ints]
    ) -> Column:
        role = self.roles[argument]
        column = item if isinstance(item, Column) else item[0].read(item[1], argument, role)
        if role is Role.TIME:
            column = read_times(column, self.origin.date_format)
        return column.take(rows[item[0]]) if isinstance(item, tuple) and len(rows) > 1 else column


def _could_be_names(values: list[Any] | tuple[Any, ...]) -> bool:
    texts = 0 < len(values) <= 10_000 and all(isinstance(value, str) for value in values)
    return texts and len(set(values)) == len(values)


@dataclass(frozen=True)
class Several:
    """Columns given one by one, each as an array or a name."""

    items: tuple[Any, ...]

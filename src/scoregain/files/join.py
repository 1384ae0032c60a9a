"""Matching the rows of several sources, by id or by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scoregain.arrays import Ints
from scoregain.errors import InputError
from scoregain.files.sources import Source
from scoregain.results.note import Note
from scoregain.values.classes import spelling
from scoregain.values.column import Column, Role, count
from scoregain.values.names import loosely, match_name, places_of


def join_by_id(sources: Sequence[Source], name: str) -> tuple[dict[Source, Ints], list[Note]]:
    """Each source's rows for the ids that all of them have, in the first one's order."""
    first, *others = lookups = [_rows_by_id(source, name) for source in sources]
    shared = [key for key in first if all(key in lookup for lookup in others)]
    if not shared:
        examples = "; ".join(
            f"{source.title} starts with {next(iter(lookup))!r}"
            for source, lookup in zip(sources, lookups, strict=True)
        )
        raise InputError(f"No `id` is in all of the files: {examples}. Write the ids alike.")
    rows = {
        source: np.fromiter(map(lookup.__getitem__, shared), np.intp, len(shared))
        for source, lookup in zip(sources, lookups, strict=True)
    }
    lost = [
        f"{count(source.rows - len(shared), 'row')} of {source.title}"
        for source in sources
        if source.rows > len(shared)
    ]
    message = f"Left out because their id is not in every file: {', '.join(lost)}."
    return rows, [Note("unmatched_ids", message)] if lost else []


def check_same_order(sources: Sequence[Source], used: set[tuple[Source, int]]) -> None:
    """Refuse to pair by position files that share an id-like column in different orders."""
    seen: dict[str, list[tuple[Source, int]]] = {}
    for source in sources:
        for place, name in enumerate(source.names):
            if name and (source, place) not in used:
                seen.setdefault(loosely(name), []).append((source, place))
    for (first, place), *others in seen.values():
        ids = _keys(first.read(place, "id", Role.KEY)) if others else []
        if len(distinct := set(ids)) < max(len(ids), 3):
            continue
        for other, other_place in others:
            other_ids = _keys(other.read(other_place, "id", Role.KEY))
            if other_ids != ids and len(distinct.intersection(other_ids)) > 0.5 * len(ids):
                raise InputError(
                    f"{first.title} and {other.title} list their {first.names[place]!r} in "
                    f"different orders, so their rows do not match by position. Set `id` to "
                    f"{first.names[place]!r} to join them."
                )


def check_same_label(label: Column, source: Source, rows: Ints | None) -> None:
    """A file that carries the label's column too must agree with it, wherever both have one."""
    places = places_of(label.name or "", source.names) if label.name else []
    if len(places) != 1:
        return
    copy = source.read(places[0], label.argument, Role.LABEL)
    copy = copy if rows is None else copy.take(rows)
    differs = (_spellings(label) != _spellings(copy)) & ~label.missing & ~copy.missing
    if differs.any():
        cure = "Join them with `id`" if rows is None else "Correct the labels or the ids"
        raise InputError(
            f"The files disagree on {label.name!r} in {count(differs.sum(), 'row')}, first in "
            f"{label.first(differs)} and {copy.first(differs)}. {cure}; or, if that column means "
            "something else in one file, rename it."
        )


def _rows_by_id(source: Source, name: str) -> dict[str, int]:
    column = source.read(match_name("id", name, source.names, source.title), "id", Role.KEY)
    column.require_complete("Give every row an id.")
    keys = _keys(column)
    lookup = dict(zip(keys, range(len(keys)), strict=True))
    if len(lookup) < len(keys):
        row = next(row for row, key in enumerate(keys) if lookup[key] != row)
        raise InputError(
            f"{column.title} has duplicates: {keys[row]!r} is in {column.locate(row)} and "
            f"{column.locate(lookup[keys[row]])}. An id must name one row; for several rows of "
            "one customer, use `groups`."
        )
    return lookup


def _keys(column: Column) -> list[str]:
    """Ids as text. A whole number that passed through floats has gained a ".0"."""
    texts = map(str, column.values.tolist())
    return [t[:-2] if t.endswith(".0") and t[:-2].isdigit() else t for t in texts]


def _spellings(column: Column) -> Any:
    distinct, codes = column.factorize()
    return np.array([*map(spelling, distinct), ""], dtype=object)[codes]

"""Bringing a table's columns into memory, read as their role requires."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from scoregain.arrays import Ints
from scoregain.errors import InputError
from scoregain.files.cells import MISSING, SURELY_MISSING, is_missing, trimmed, unguarded
from scoregain.files.formats import reading
from scoregain.files.numbers import number_sql, plain_numbers
from scoregain.files.sources import Source
from scoregain.files.stored import StoredColumn, stored_columns
from scoregain.files.table import FileTable
from scoregain.inputs.classes.spellings import (
    TYPO_SHARE,
    class_number,
    is_code,
    merged_spellings,
    similar_spellings,
    texts_among,
)
from scoregain.inputs.features import EXPLORE
from scoregain.inputs.labels import EVIDENT_PAIRS
from scoregain.inputs.messages import not_plain
from scoregain.inputs.strata import MOST_UNBINNED_VALUES, SEGMENT
from scoregain.values.classes import spelling
from scoregain.values.column import Column, Role
from scoregain.values.names import loosely
from scoregain.wording import listing

FRACTIONAL = ("DOUBLE", "FLOAT", "DECIMAL", "HUGEINT", "UHUGEINT")
IS_FRACTION = r"regexp_full_match(cell, '-?\d*[.,]\d*[1-9].*')"
MOST_LABELS = 10_000
"""More different texts than this in a label are refused before any is brought into memory."""
FEWEST_COLUMNS = 8
"""From so many on, columns share a query, because planning one is slow in a wide table."""
QUERY_VALUES, MOST_QUERIES = 4_000_000, 8
"""Values are held twice while they are fetched, so a large table takes several queries."""


def file_source(table: FileTable, decimal: str | None) -> Source:
    with reading(table.title):
        rows = table.row("count(*)")[0] if table.rows is None else table.rows
    if not rows:
        raise InputError(f"{table.title} has no rows.")
    held: dict[int, FileTable] = {}
    fetched: dict[int, Any] = {}
    asked: set[int] = set()
    plain = tuple(at for at, kind in enumerate(table.types) if not is_nested(kind))

    def prepare(places: set[int]) -> None:
        if new := places - held.keys():
            with reading(table.title):
                held.update(dict.fromkeys(new, table.holding(new) if table.slow else table))

    def prefetch(roles: Mapping[int, Role]) -> None:
        with reading(table.title):
            fetched.update(_fetch_together(table, roles, rows))
        prepare(roles.keys() - fetched.keys())

    def read(place: int, argument: str, role: Role, known: Collection[str] = ()) -> Column:
        numeric = role.numeric and not _has_codes(role, known)
        with reading(table.title):
            if place in fetched and (numeric or is_stored_as(table.types[place], role)):
                column = _filled(table.blank(place, argument), fetched[place])
            else:
                prepare({place})
                column = fetch_column(held[place], place, argument, role, decimal, known=known)
            return _as_booleans(column, table, place) if argument == EXPLORE else column

    def copy(places: list[int], chosen: Ints) -> list[StoredColumn]:
        with reading(table.title):
            return stored_columns(table, places, chosen) if places else []

    @cache
    def fractional(places: tuple[int, ...]) -> set[int]:
        with reading(table.title):
            return table.columns_where(places, IS_FRACTION, 100)

    def could_be_id(place: int) -> bool:
        """Fractions are scores or features, and reading them all as text would be slow."""
        if is_nested(table.types[place]):
            return False
        asked.add(place)
        together = len(plain) <= FEWEST_COLUMNS or len(asked) >= FEWEST_COLUMNS
        return place not in fractional(plain if together else (place,))

    return Source(
        table.title,
        table.names,
        rows,
        read,
        copy,
        table.notes,
        could_be_id,
        prepare,
        prefetch,
        table,
        unpacked=table.unpacked,
    )


def _as_booleans(column: Column, table: FileTable, place: int) -> Column:
    """Undo the reading of true and false as 1 and 0, since a rule in SQL must keep their type."""
    values, text = column.values, f"lower({trimmed(f'c{place}::VARCHAR')})"
    if values.dtype.kind not in "iuf" or not ((values == 0) | (values == 1) | column.missing).all():
        return column
    (written,) = table.row(f"bool_or({text} IN ('true', 'false'))")
    return replace(column, values=values == 1) if written else column


def _fetch_together(
    table: FileTable, roles: Mapping[int, Role], rows: int
) -> Iterator[tuple[int, Any]]:
    """The values of those columns that need no query of their own, masked where null."""

    def in_groups(places: list[int], queries: int) -> list[list[int]]:
        size = max(QUERY_VALUES // rows, -(-len(places) // queries))
        groups = [places[at : at + size] for at in range(0, len(places), size)]
        return groups if len(places) >= FEWEST_COLUMNS else []

    typed = [at for at, role in roles.items() if is_stored_as(table.types[at], role)]
    for group in in_groups(typed, MOST_QUERIES):
        listed = ", ".join(f"{typed_sql(f'c{at}', table.types[at])} AS e{at}" for at in group)
        arrays = table.workspace.arrays(f"SELECT {listed} FROM {table.view}")
        yield from zip(group, arrays, strict=True)
    texts = [at for at, role in roles.items() if role.numeric and table.types[at] == "VARCHAR"]
    for group in in_groups(texts, 1 if table.slow else MOST_QUERIES):
        for at, numbers in plain_numbers(table, group).items():
            table.check_unchanged(len(numbers))
            if not np.isnan(numbers).all():  # a column of nothing but "none" may hold classes
                yield at, numbers


def fetch_column(
    table: FileTable,
    place: int,
    argument: str,
    role: Role,
    decimal: str | None,
    number: str | None = None,
    known: Collection[str] = (),
) -> Column:
    """Read one column.

    For a part of a table, `number` is the `number_sql` that was settled on the whole. The `known`
    classes or categories are never merged with others.
    """
    sql, kind, blank = f"c{place}", table.types[place], table.blank(place, argument)
    if is_nested(kind):
        raise not_plain(blank.title, kind)

    def column(expression: str) -> Column:
        return _filled(blank, table.fetch(expression))

    if is_stored_as(kind, role):
        return column(typed_sql(sql, kind))
    raw = f"{sql}::VARCHAR"
    text = cell_text(table, raw)
    all_whole = f"bool_and(coalesce(try_cast({raw} AS BIGINT)::VARCHAR = {raw}, false))"
    if role is Role.ID and table.row(all_whole)[0]:
        return column(f"{raw}::BIGINT")
    if role in (Role.KEY, Role.ID):
        return column(text)
    if role is Role.TIME:
        return column(time_text(table, raw))
    # The label's rare spellings may be rare classes, so `settle_label` decides on them.
    typo_share = 0 if argument == "y" else TYPO_SHARE
    categories = partial(_categories, table, blank, known=known, typo_share=typo_share)
    if argument == SEGMENT and (measured := number or _measurement_sql(table, place, decimal)):
        return column(measured)
    if role is Role.LABEL:
        # Columns that differ only in case show that case tells the classes apart.
        cased = len(set(map(loosely, table.names))) < len(set(table.names))
        return categories(raw, most=MOST_LABELS, keep_case=cased)
    present = f"CASE WHEN NOT {is_missing(raw)} THEN {raw} END"
    if _has_codes(role, known):
        return categories(present)
    number = number or number_sql(table, place, decimal)
    numbers = column(number)
    if not numbers.missing.any():
        return numbers
    if role is Role.NUMBER and not numbers.missing.all():
        typo_share = 1  # words among numbers are codes for no score, in any letter case
    words = categories(f"CASE WHEN {number} IS NULL THEN {present} END", typo_share=typo_share)
    if role is Role.FORECAST and (numbers.missing.all() or not words.missing.all()):
        words = categories(f"CASE WHEN {number} IS NULL THEN {raw} END")
    elif _are_categories(numbers, words):
        texts = categories(present)
        if any(map(is_code, texts_among(texts.factorize()[0]))):
            return texts
    if words.missing.all():
        return numbers
    mixed = np.where(words.missing, numbers.values.astype(object), words.values)
    return replace(words, values=mixed, missing=words.missing & numbers.missing)


def _measurement_sql(table: FileTable, place: int, decimal: str | None) -> str | None:
    """The `number_sql` of a text column that holds many numbers, and no word or code like 007."""
    raw = f"c{place}::VARCHAR"
    present = f"CASE WHEN NOT {is_missing(raw)} THEN {trimmed(raw)} END"
    word_or_code = r"'[a-df-zA-DF-Z]|^0\d|^\d{16,}$'"
    worded, distinct = table.row(
        f"bool_or(regexp_matches({present}, {word_or_code}))", f"count(DISTINCT {present})"
    )
    if worded or distinct <= MOST_UNBINNED_VALUES:
        return None
    number = number_sql(table, place, decimal)
    return number if table.row(f"count({number}) = count({present})")[0] else None


def _filled(blank: Column, fetched: Any) -> Column:
    missing, values = np.ma.getmaskarray(fetched), np.ma.getdata(fetched)
    if values.dtype.kind == "f":
        missing = missing | np.isnan(values)
    return replace(blank, values=values, missing=missing)


def _has_codes(role: Role, known: Collection[str]) -> bool:
    """Whether a score is known to have categories such as 01, which are no numbers."""
    return role is Role.NUMBER and any(map(is_code, known))


def _are_categories(numbers: Column, words: Column) -> bool:
    """Whether a score has more words than numbers, so that its numbers are categories too."""
    return not words.missing.all() and 0 < len(numbers.factorize()[0]) < len(words.factorize()[0])


def is_stored_as(kind: str, role: Role) -> bool:
    """Whether a column of this type is read in its own type, and not as text."""
    # A double would round a long id into its neighbour.
    if role is Role.LABEL and kind.endswith((",0)", "HUGEINT")):
        return False
    is_key = role in (Role.KEY, Role.ID)
    return is_typed(kind) and not (is_key and kind.startswith(("DECIMAL", "HUGE", "UHUGE")))


def cell_text(table: FileTable, raw: str) -> str:
    text = f"nullif({trimmed(raw)}, '')"
    return text if table.delimiter is None else unguarded(text)


def time_text(table: FileTable, raw: str) -> str:
    return f"CASE WHEN NOT {is_missing(raw)} AND {raw} <> 'NaT' THEN {cell_text(table, raw)} END"


def is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "UNION", "BLOB", "VARIANT"))


def is_typed(kind: str) -> bool:
    """Whether DuckDB's type is a number, a truth value or a time."""
    named = kind.startswith((*FRACTIONAL, "BOOL", "DATE", "TIMESTAMP"))
    return (named or kind.endswith(("INT", "INTEGER"))) and not is_nested(kind)


def typed_sql(sql: str, kind: str) -> str:
    if kind.startswith(FRACTIONAL):
        return f"{sql}::DOUBLE"
    return f"{sql}::TIMESTAMP" if kind.startswith(("DATE", "TIMESTAMP")) else sql


def _categories(
    table: FileTable,
    blank: Column,
    raw: str,
    *,
    known: Collection[str],
    typo_share: float,
    most: int | None = None,
    keep_case: bool = False,
) -> Column:
    """Fetch each different text once, and for each row only a code."""
    database, kind = table.workspace.database, table.workspace.name()
    different = f"SELECT DISTINCT {raw} FROM {table.view} WHERE {raw} IS NOT NULL"
    limit = "" if most is None else f" LIMIT {most + 1}"
    database.execute(f"CREATE TYPE {kind} AS ENUM ({different}{limit})")
    listed = (
        f"SELECT {cell_text(table, 'text')} FROM unnest(enum_range(NULL::{kind})) AS listed(text)"
    )
    texts = [text or "" for (text,) in database.execute(listed).fetchall()]
    if most is not None and len(texts) > most:
        raise InputError(
            f"{blank.title} has over {most:,} different values, such as {listing(texts[:3])}. It "
            "looks like a measurement or an id: name a column that holds classes. To check "
            "free-text answers against references, set `metric` to exact_match."
        )
    codes = table.fetch(f"coalesce(enum_code(({raw})::{kind})::INTEGER, {len(texts)})")
    counts = np.bincount(codes, table.stands_for, len(texts))[: len(texts)].astype(np.intp)
    values = standard_spellings(
        texts, counts.tolist(), keep_case=keep_case, known=known, typo_share=typo_share
    )
    values.append(None)
    numeric = all(isinstance(value, float | None) for value in values)
    commonest_last = np.argsort(counts, kind="stable")
    return replace(
        blank,
        written={values[at]: texts[at] for at in commonest_last} if numeric else None,
        values=np.array(values, float if numeric else object)[codes],
        missing=np.array([value is None for value in values])[codes],
    )


def standard_spellings(
    texts: list[str],
    counts: list[int],
    *,
    keep_case: bool,
    known: Collection[str] = (),
    typo_share: float,
) -> list[Any]:
    """What each of a column's distinct texts stands for: None, a number, or a class's name.

    Args:
        texts: The distinct texts.
        counts: The number of rows of each.
        keep_case: Whether letter case is known to tell the classes apart.
        known: Texts that are known to be classes, and so are neither merged nor missing.
        typo_share: The largest share of a word's rows that a typing error may have.
    """
    keep = set(known)
    words = [text for text in texts if text.lower() not in MISSING or text in keep]
    numeric = all(class_number(word) is not None for word in words)
    classes = set(map(spelling, words))
    evident = numeric or any(classes == set(pair) for pair in EVIDENT_PAIRS)
    absent = MISSING if evident and len(classes) > 1 else SURELY_MISSING
    rows = Counter[str]()
    for text, number in zip(texts, counts, strict=True):
        if text.lower() not in absent or text in keep:
            rows[text] += number
    if _are_numbers(rows, keep):
        return [class_number(text) if text in rows else None for text in texts]
    merged = merged_spellings(rows, rows if keep_case else keep, typo_share)
    return [merged.get(text) for text in texts]


def _are_numbers(texts: Collection[str], known: Collection[str]) -> bool:
    """Whether reading the texts as numbers loses no digit, and merges no known classes."""
    return (
        all(class_number(text) is not None for text in texts)
        and not any(map(is_code, (*texts, *known)))
        and len(similar_spellings(known)) == len(known)
    )

"""Bringing a table's columns into memory, read as their role requires."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from scoregain.errors import InputError
from scoregain.files.cells import MISSING, SURELY_MISSING, is_missing, trimmed, unguarded
from scoregain.files.formats import reading
from scoregain.files.numbers import number_sql
from scoregain.files.sources import Source
from scoregain.files.table import Table
from scoregain.inputs.labels import EVIDENT_PAIRS
from scoregain.values.classes import spelling
from scoregain.values.column import Column, Role, as_number
from scoregain.values.names import loosely

FRACTIONAL = ("DOUBLE", "FLOAT", "DECIMAL", "HUGEINT", "UHUGEINT")


def file_source(table: Table, decimal: str | None) -> Source:
    def read(place: int, argument: str, role: Role) -> Column:
        with reading(table.title):
            return fetch_column(table, place, argument, role, decimal)

    with reading(table.title):
        rows = table.row("count(*)")[0]
    if not rows:
        raise InputError(f"{table.title} has no rows.")
    return Source(table.title, table.names, rows, read, table.notes)


def fetch_column(
    table: Table, place: int, argument: str, role: Role, decimal: str | None
) -> Column:
    sql, kind, name = f"c{place}", table.types[place], table.names[place]
    if kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "UNION", "BLOB", "VARIANT")):
        raise InputError(
            f"`{argument}` (column {name!r}) holds {kind}, not one plain value in each row. "
            "Give each value a column of its own."
        )

    def column(expression: str) -> Column:
        (values,) = table.fetch(expression)
        missing, values = np.ma.getmaskarray(values), np.ma.getdata(values)
        if values.dtype.kind == "f":
            missing = missing | np.isnan(values)
        return Column(argument, name, values, missing, locate=table.locate)

    if is_typed(kind):
        return column(typed_sql(sql, kind))
    text = f"nullif({trimmed(f'{sql}::VARCHAR')}, '')"
    if table.delimiter is not None:
        text = unguarded(text)
    if role is Role.KEY:
        return column(text)
    if role is Role.TIME:
        return column(f"CASE WHEN NOT {is_missing(text)} AND {text} <> 'NaT' THEN {text} END")
    if role is Role.LABEL:
        # Columns that differ only in case show that case tells the classes apart.
        cased = len(set(map(loosely, table.names))) < len(set(table.names))
        return merge_spellings(column(text), keep_case=cased)
    if kind != "VARCHAR":
        return column(text)
    number = number_sql(table, place, decimal)
    numbers = column(number)
    if not numbers.missing.any():
        return numbers
    words = column(f"CASE WHEN {number} IS NULL AND NOT {is_missing(sql)} THEN {text} END")
    if words.missing.all():
        return numbers
    words = merge_spellings(words, keep_case=False)
    mixed = np.where(words.missing, numbers.values.astype(object), words.values)
    return replace(words, values=mixed, missing=words.missing & numbers.missing)


def is_typed(kind: str) -> bool:
    """Whether DuckDB's type is a number, a truth value or a time."""
    return kind.startswith((*FRACTIONAL, "BOOL", "DATE", "TIMESTAMP")) or kind.endswith(
        ("INT", "INTEGER")
    )


def typed_sql(sql: str, kind: str) -> str:
    if kind.startswith(FRACTIONAL):
        return f"{sql}::DOUBLE"
    return f"{sql}::TIMESTAMP" if kind.startswith(("DATE", "TIMESTAMP")) else sql


def merge_spellings(column: Column, *, keep_case: bool) -> Column:
    distinct, codes = column.factorize()
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    values = standard_spellings(distinct, counts.tolist(), keep_case=keep_case)
    missing = np.array([*(value is None for value in values), True])[codes]
    numeric = all(isinstance(value, float | None) for value in values)
    return replace(
        column,
        values=np.array([*values, None], float if numeric else object)[codes],
        missing=missing,
    )


def standard_spellings(texts: list[str], counts: list[int], *, keep_case: bool) -> list[Any]:
    """What each text stands for: None, a number, or the commonest spelling of the same word."""
    keys = [text if keep_case else spelling(loosely(text)) for text in texts]
    words = {spelling(text) for text in texts if text.lower() not in MISSING}
    numbers = [as_number(text.replace(",", ".")) for text in texts if text.lower() not in MISSING]
    numeric = None not in numbers
    evident = numeric or any(words == set(pair) for pair in EVIDENT_PAIRS)
    absent = MISSING if evident and len(words) > 1 else SURELY_MISSING
    if numeric and not any(t.lower() in MISSING and t.lower() not in absent for t in texts):
        return [None if t.lower() in absent else as_number(t.replace(",", ".")) for t in texts]
    variants = defaultdict(list)
    for key, text, rows in zip(keys, texts, counts, strict=True):
        variants[key].append((-rows, text))
    return [
        None if text.lower() in absent else min(variants[key])[1]
        for key, text in zip(keys, texts, strict=True)
    ]

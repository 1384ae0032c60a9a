"""Numbers as people write them: decimal commas, thousands, percentages, money, "NA"."""

import numpy as np

from scoregain.errors import InputError
from scoregain.files.cells import SPACES, is_missing
from scoregain.files.table import Table, literal

OTHER_MARK = {".": ",", ",": "."}


def number_sql(table: Table, place: int, decimal: str | None) -> str:
    """SQL for a text column as doubles: null where a value is missing or is not a number."""
    column = f"c{place}"
    plain = f"CASE WHEN NOT contains({column}, '_') THEN try_cast({column} AS DOUBLE) END"
    dotted_thousands = decimal == "," or (decimal is None and table.delimiter == ";")
    unusual = f"count_if(CASE WHEN {plain} IS NULL THEN NOT {is_missing(column)} END)"
    if not dotted_thousands and not table.row(unusual)[0]:
        return plain
    digits = _digits(column)
    if decimal is None:
        either = _settle_mark(table, place, ".," if dotted_thousands else ",")
        marks = [either, OTHER_MARK[either]]
    else:
        marks = [decimal]
    number = f"coalesce({', '.join(_standard(digits, mark) for mark in marks)})"
    percent = f"contains({column}, '%')"
    # Moving the exponent, unlike dividing, gives the very double that 0.1065 would.
    hundredth = f"coalesce(try_cast({number} || 'e-2' AS DOUBLE), {number}::DOUBLE / 100)"
    value = f"CASE WHEN {percent} THEN {hundredth} ELSE {number}::DOUBLE END"
    bare = f"CASE WHEN NOT {percent} THEN {value} > 1 AND {value} <= 100 END"
    if table.row(f"bool_or({percent})")[0] and table.row(f"bool_or({bare})")[0]:
        raise InputError(
            f"Column {table.names[place]!r} holds percentages, but {_first(table, place, bare)} "
            "has no % sign. Write all of its values alike."
        )
    return f"coalesce({value}, CASE WHEN isinf({plain}) THEN {plain} END)"


def _digits(column: str) -> str:
    """The text without spaces, units and Swiss apostrophes, and with a plain minus sign."""
    dropped = f"{SPACES}%$€£'\N{RIGHT SINGLE QUOTATION MARK}"
    text = f"translate({column}, {literal(chr(0x2212) + dropped)}, '-')"
    return rf"regexp_replace({text}, '^\((.*)\)$', '-\1')"


def _written_with(digits: str, mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{OTHER_MARK[mark]}]\d{{3}})+)"
    pattern = rf"[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    return f"regexp_full_match({digits}, {literal(pattern)})"


def _standard(digits: str, mark: str) -> str:
    text = f"replace(replace({digits}, '{OTHER_MARK[mark]}', ''), ',', '.')"
    return f"CASE WHEN {_written_with(digits, mark)} THEN {text} END"


def _settle_mark(table: Table, place: int, doubtful: str) -> str:
    """The decimal mark of values such as 1,234: that of the column's, else the file's, others."""
    pattern = literal(rf"[+-]?[1-9]\d{{0,2}}[{doubtful}]\d{{3}}")
    ambiguous = f"regexp_full_match({_digits(f'c{place}')}, {pattern})"
    if not table.row(f"bool_or({ambiguous})")[0]:
        return "."
    texts = [n for n, kind in enumerate(table.types) if kind == "VARCHAR"]
    for places in ([place], texts):
        evident = [mark for mark in ".," if any(_only_fits(table, n, mark) for n in places)]
        if len(evident) == 1:
            return evident[0]
        if evident:
            break
    raise InputError(
        f"In column {table.names[place]!r}, {_first(table, place, ambiguous)} could hold a decimal "
        "mark or a thousands separator. Set `decimal` to '.' or ','."
    )


def _only_fits(table: Table, place: int, mark: str) -> bool:
    digits = _digits(f"c{place}")
    fits, other = _written_with(digits, mark), _written_with(digits, OTHER_MARK[mark])
    return bool(table.row(f"bool_or({fits} AND NOT {other})")[0])


def _first(table: Table, place: int, condition: str) -> str:
    chosen, texts = table.fetch(f"coalesce({condition}, false)", f"c{place}")
    row = int(np.argmax(chosen))
    return f"{texts[row]!r} in {table.locate(row)}"

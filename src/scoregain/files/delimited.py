"""CSV and its relatives. Every field is read as text: guessed types misread silently."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from scoregain.errors import InputError
from scoregain.files.table import Scratch, Table, Workspace, literal, path_literal
from scoregain.results.note import Note
from scoregain.values.column import as_number, count

MOST_TITLE_LINES = 100
MOST_COLUMNS = 10_000
MOST_FOOTER_BYTES = 4096
TOTALS = re.compile(r"((grand )?totals?|sum|summe|gesamt|average|mean)\b:?", re.IGNORECASE)
DIALECT = "quote='\"', escape='\"', comment='', all_varchar=true"


@dataclass(frozen=True)
class Layout:
    path: Path
    title: str
    delimiter: str
    lines_above: int
    scratch: Scratch
    """Keeps a decoded copy on disk for as long as a column may need to name one of its lines."""

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The header and the rows that are not blank, each with the line that it ends on."""
        with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = islice(file, self.lines_above, None)
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
            try:
                for record in reader:
                    if any(field.strip() for field in record):
                        yield self.lines_above + reader.line_num, record
            except csv.Error as error:
                raise InputError(
                    f"{self.title} has a field that runs on past line "
                    f"{self.lines_above + reader.line_num:,}. Look for a quote that is not closed."
                ) from error

    def locate(self, row: int) -> str:
        line, _ = next(islice(self.records(), row + 1, None), (row + 2, []))
        return f"line {line:,} of {self.title}"


def open_delimited(
    path: Path, title: str, workspace: Workspace, wanted: Sequence[str], delimiter: str | None
) -> Table:
    """Read UTF-8 text. The names in `wanted` tell the header from any title above it."""
    above = _lines_above_header(path, title, wanted)
    source = path_literal(path)
    if delimiter is None:
        sniff = f"sniff_csv({source}, {DIALECT}, skip={above}, ignore_errors=true)"
        delimiter = workspace.row(f"SELECT Delimiter FROM {sniff}")[0]
    layout = Layout(path, title, str(delimiter), above, workspace.scratch)
    header_line, names = _header(layout)
    view = workspace.name()
    columns = [f"c{n}" for n in range(len(names))]
    types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
    filled = " OR ".join(f"trim({column}, e' \\t') <> ''" for column in columns)
    workspace.database.execute(
        f"CREATE TABLE {view} AS FROM read_csv({source}, {DIALECT}, auto_detect=false, "
        f"header=false, skip={header_line}, delim={literal(layout.delimiter)}, "
        f"columns={{{types}}}, store_rejects=true, rejects_table='{view}_rejects', "
        f"rejects_scan='{view}_scan') WHERE {filled}"
    )
    table = Table(workspace, title, view, names, ["VARCHAR"] * len(names), layout.locate, delimiter)
    if footer := _drop_totals(table) + _check_rejects(table, layout):
        message = f"The footer of {title} is not data, and is left out: {footer[0][:60]!r}."
        table.notes.append(Note("footer_skipped", message))
    return table


def _lines_above_header(path: Path, title: str, wanted: Sequence[str]) -> int:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(file, MOST_TITLE_LINES))
    filled = [number for number, line in enumerate(lines) if line.strip(' \t\n,;"')]
    if not filled:
        raise InputError(f"{title} is empty. It needs a header and rows.")
    patterns = [_as_field(name) for name in wanted]
    return max(filled, key=lambda n: (sum(bool(p.search(lines[n])) for p in patterns), -n))


def _as_field(name: str) -> re.Pattern[str]:
    text = re.escape(name.strip()).replace(r"\*", r"[^,;\t|]*")
    return re.compile(rf"(^|[,;\t|])[\s\"]*{text}[\s\"]*($|[,;\t|])", re.IGNORECASE)


def _header(layout: Layout) -> tuple[int, list[str]]:
    (line, names), *rows = islice(layout.records(), 200)
    if not rows:
        raise InputError(f"{layout.title} has a header but no rows.")
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{layout.title} has over {MOST_COLUMNS:,} columns. Keep those you need.")
    records = [record for _, record in rows]
    if not names[-1].strip() and all(len(record) == len(names) - 1 for record in records):
        names = names[:-1]
    # R leaves the column of row names out of the header.
    one_longer = all(len(record) == len(names) + 1 for record in records)
    if one_longer and len({r[0] for r in records}) == len(rows) and any(r[-1] for r in records):
        names = ["", *names]
    return line, [name.strip() for name in names]


def _check_rejects(table: Table, layout: Layout) -> list[str]:
    """Refuse lines that do not fit the header, but for blank ones and a footer of remarks."""
    rejects = table.workspace.database.execute(
        f"SELECT line, min(line_byte_position), any_value(csv_line), min(error_type::VARCHAR) "
        f"FROM {table.view}_rejects WHERE trim(csv_line, e' \\t\\r\\n,;') <> '' "
        "GROUP BY line ORDER BY line LIMIT 1"
    ).fetchall()
    if not rejects:
        return []
    line, position, text, kind = rejects[0]
    if kind == "MISSING COLUMNS" and layout.path.stat().st_size - position < MOST_FOOTER_BYTES:
        with layout.path.open("rb") as file:
            file.seek(max(position - 1, 0))
            rest = file.read().decode(errors="replace").splitlines()
        records = [r for r in csv.reader(rest, delimiter=layout.delimiter) if "".join(r).strip()]
        if all(_is_remark(record, len(table.names)) for record in records):
            return [text.strip()]
    fields = count(len(table.names), "field")
    cause = {
        "MISSING COLUMNS": f"has fewer than the header's {fields}. Complete or remove it",
        "TOO MANY COLUMNS": f"has more than the header's {fields}. Put any value that holds "
        f"{layout.delimiter!r} in double quotes",
        "UNQUOTED VALUE": "has a quote that is not closed. Close or remove it",
        "INVALID ENCODING": "is not UTF-8, which a file of this size must be. Save it as UTF-8",
    }.get(kind, f"cannot be read ({kind.lower()}). Correct or remove it")
    raise InputError(f"Line {line:,} of {layout.title} {cause}: {text.strip()[:80]!r}")


def _is_remark(record: list[str], width: int) -> bool:
    if TOTALS.fullmatch(record[0].strip()):
        return True
    return len(record) < width and all(as_number(field) is None for field in record)


def _drop_totals(table: Table) -> list[str]:
    """A last row that opens with "Total" sums the others, unless that word is a usual value."""
    database, view = table.workspace.database, table.view
    last = database.execute(f"SELECT rowid, * FROM {view} ORDER BY rowid DESC LIMIT 1").fetchall()
    for row, *fields in last:
        place, first = next((n, f) for n, f in enumerate(fields) if f and f.strip(" \t"))
        alike = f"count_if(c{place} = {literal(first)})"
        if TOTALS.fullmatch(first.strip()) and table.row(alike)[0] == 1:
            database.execute(f"DELETE FROM {view} WHERE rowid = {row}")
            return [first]
    return []

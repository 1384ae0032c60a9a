"""Weka's predictions, written out as ordinary CSV. Each row stays on its line."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from scoregain.errors import InputError
from scoregain.files.table import Workspace

HEADER = re.compile(r"^ *inst#[,\s]+actual[,\s]+predicted[,\s]+error[,\s]+(.*)", re.M)
HEAD_CHARACTERS = 2**20
"""The run's settings and the model may be printed above the header."""
CLASS = r"(?:\d+:.*?|\?)"
PROBABILITY = r"(?:\*?\d[\d.]*(?:[eE]-?\d+)?|\?)"
SPACED_ROW = re.compile(
    rf"\s*(\d+)\s+({CLASS})\s+({CLASS})\s+(\+?)\s*((?:{PROBABILITY}[,\s]*)+)(?:\(.*\))?\s*"
)


def weka_as_csv(path: Path, title: str, workspace: Workspace) -> Path | None:
    """None if this is not Weka's output. A distribution becomes one cell, keyed by the classes."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(HEAD_CHARACTERS)
        if "inst#" not in head or not (header := HEADER.search(head)):
            return None
        above = head.count("\n", 0, header.start())
        lines = (head[header.end() :] + file.read()).split("\n")[1:]
    spaced = not re.match(r" *inst#[,\t]actual", header[0])
    delimiter = "\t" if "\t" in header[0] else ","
    names = [header[1].partition("(")[0].strip()] if spaced else header[1].split(delimiter)
    rows = list(_rows(lines, None if spaced else delimiter, title, above + 2))
    classes = _classes(rows)
    whole = names[0].endswith("distribution")
    others = [name for name in names[1:] if name.strip()] if whole else names[1:]
    copy = workspace.scratch_file()
    with copy.open("w", encoding="utf-8", newline="") as file:
        file.write("\n" * above)
        writer = csv.writer(file, lineterminator="\n")
        first = "distribution" if whole else names[0]
        writer.writerow(["inst#", "actual", "predicted", "error", first, *others])
        for row in rows:
            cells = [re.sub(r"^\*(?=\d)", "", cell) for cell in row[4:]]
            if whole and row:
                size = len(cells) - len(others)
                shares = {classes.get(n + 1, f"{n + 1}:?"): cells[n] for n in range(size)}
                cells[:size] = ["" if "?" in cells[:size] else json.dumps(shares)]
            named = [classes[n] if (n := _number(cell)) else "" for cell in row[1:3]]
            writer.writerow([*row[:1], *named, *row[3:4], *cells])
    return copy


def _rows(lines: list[str], delimiter: str | None, title: str, start: int) -> Iterator[list[str]]:
    """The fields of each line down to the next section; none for a blank line or a new header."""
    for number, line in enumerate(lines, start):
        if line.startswith("==="):
            if any(HEADER.match(later) for later in lines[number - start :]):
                raise InputError(
                    f"{title} holds a second set of predictions, below line {number:,}. Keep only "
                    "those for rows that the model was not trained on."
                )
            return
        if not line.strip() or HEADER.match(line):
            yield []
            continue
        row: list[str] = []
        if delimiter is not None:
            # Weka opens a quote after the class's number, where no CSV reader looks for one.
            quoted = re.sub(r"(\d+:)'", r"'\1", line)
            row = next(csv.reader([quoted], delimiter=delimiter, quotechar="'", escapechar="\\"))
            row = [cell.strip('"') for cell in row]
        elif match := SPACED_ROW.fullmatch(line):
            row = [*match.groups()[:4], *re.findall(PROBABILITY, match[5])]
        if len(row) < 5 or not all(re.fullmatch(CLASS, cell) for cell in row[1:3]):
            raise InputError(
                f"Line {number:,} of {title} is not a prediction of a class as Weka writes it: "
                f"{line.strip()[:80]!r}. Correct or remove it."
            )
        yield row


def _number(cell: str) -> int | None:
    """Weka writes an unknown class as 1:?."""
    number, _, name = cell.partition(":")
    return None if "?" in (number, name) else int(number)


def _classes(rows: list[list[str]]) -> dict[int, str]:
    """Each class's name. Its number stays where Weka has cut several names to the same start."""
    cells = {cell for row in rows for cell in row[1:3]}
    names = {n: cell.partition(":")[2].strip() for cell in sorted(cells) if (n := _number(cell))}
    times = Counter(name.casefold() for name in names.values())
    return {n: name if times[name.casefold()] == 1 else f"{n}:{name}" for n, name in names.items()}

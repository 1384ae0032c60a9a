"""Opening a path as a table, by its file ending."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from scoregain.errors import InputError
from scoregain.files.delimited import open_delimited
from scoregain.files.references import PARQUET, files_of
from scoregain.files.table import Table, Workspace, first_line, path_literal
from scoregain.files.text import COMPRESSIONS, STANDARD_INPUT, plain_text

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".ndjson", ".json")
UNREAD = (".pkl", ".pickle", ".joblib", ".npz", ".npy", ".feather", ".arrow", ".zst", ".sas7bdat")


def open_table(name: str, workspace: Workspace, wanted: Sequence[str], sheet: str | None) -> Table:
    path = Path(name).expanduser()
    title = "standard input" if name == STANDARD_INPUT else repr(name)
    ending = file_ending(path)
    with reading(title):
        if name != STANDARD_INPUT and (ending in PARQUET or path.is_dir() or not path.exists()):
            return _open_parquet(parquet_files(path, title), title, workspace)
        if ending in UNREAD:
            raise InputError(
                f"{title} cannot be read as a table. Save it as CSV, Parquet, xlsx or JSON Lines."
                + (" A .npy file can be given in place of a column." if ending == ".npy" else "")
            )
        if ending in WORKBOOKS:
            from scoregain.files.workbook import sheet_as_csv

            copy = sheet_as_csv(path, title, sheet, workspace)
            return open_delimited(copy, title, workspace, wanted, ",")
        text = plain_text(path, title, workspace)
        if ending in JSON:
            return _open_json(text, title, workspace)
        return open_delimited(text, title, workspace, wanted, None)


def file_ending(path: Path) -> str:
    """The ending that tells the format, looking past that of a compression."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


@contextmanager
def reading(title: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {title}: {error.strerror or error}.") from error
    except duckdb.InterruptException as error:
        raise KeyboardInterrupt from error
    except duckdb.Error as error:
        raise InputError(
            f"Cannot read {title}: {first_line(error)}. Check that the file is whole, and of the "
            "format that its ending says."
        ) from error


def parquet_files(path: Path, title: str) -> list[Path]:
    files = files_of(str(path))
    if not files and path.is_dir():
        raise InputError(f"{title} is a folder with no Parquet files. Name a file in it.")
    if not files:
        raise InputError(f"There is no file {title}. Check the path.")
    if any(file.suffix.lower() not in PARQUET for file in files):
        raise InputError(f"{title} matches files that are not Parquet. Name one file.")
    return files


def _open_parquet(files: list[Path], title: str, workspace: Workspace) -> Table:
    paths = ", ".join(map(path_literal, files))
    source = f"read_parquet([{paths}], union_by_name=true)"
    return open_query(source, title, workspace)


def open_query(source: str, title: str, workspace: Workspace) -> Table:
    """A view on something that DuckDB can select from, whose types are already known."""
    described = _describe(source, workspace)
    view = workspace.name()
    columns = ", ".join(f"#{n + 1} AS c{n}" for n in range(len(described)))
    workspace.database.execute(f"CREATE TEMP VIEW {view} AS SELECT {columns} FROM {source}")
    names, types = [row[0] for row in described], [row[1] for row in described]
    return Table(workspace, title, view, names, types, lambda row: f"row {row + 1:,} of {title}")


def _open_json(path: Path, title: str, workspace: Workspace) -> Table:
    source = f"read_json({path_literal(path)}, records=true, sample_size=-1, maximum_depth=1)"
    names = [row[0] for row in _describe(source, workspace)]
    view = workspace.name()
    columns = ", ".join(f"#{n + 1} ->> '$' AS c{n}" for n in range(len(names)))
    workspace.database.execute(f"CREATE TABLE {view} AS SELECT {columns} FROM {source}")
    types = ["VARCHAR"] * len(names)
    return Table(workspace, title, view, names, types, lambda n: f"record {n + 1:,} of {title}")


def _describe(source: str, workspace: Workspace) -> list[Any]:
    return workspace.database.execute(f"DESCRIBE FROM {source}").fetchall()

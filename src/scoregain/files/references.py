"""What a string given for a column refers to: NAME, FILE:NAME or FILE."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from scoregain.errors import InputError

STANDARD_STREAM = "-"
PARQUET = (".parquet", ".parq", ".pq")
FILE_AND_NAME = re.compile(
    r"(.+?\.(?:csv|tsv|txt|parquet|xlsx|jsonl|ndjson|json|gz|zip|bz2|xz)):(.*)", re.I | re.S
)


@dataclass(frozen=True)
class Reference:
    file: str | None
    """None stands for `data`."""
    names: str
    """A name, a list or a pattern."""

    @property
    def is_array(self) -> bool:
        return self.file is not None and self.file.lower().endswith(".npy")


def parse_reference(text: str, *, has_data: bool) -> Reference:
    for colon in re.finditer(":", text):
        if _exists(text[: colon.start()]):
            return Reference(text[: colon.start()], text[colon.end() :])
    if match := FILE_AND_NAME.fullmatch(text):
        return Reference(match[1], match[2])  # the file is missing, and opening it will say so
    # Beside `data`, a bare word is a column even if some file happens to have that name.
    whole_file = ("." in text or not has_data) and os.path.isfile(text)
    if whole_file or text.lower().endswith(".npy"):
        return Reference(text, "*")
    return Reference(None, text)


def files_of(name: str) -> list[Path]:
    """The existing files that a path, a folder or a pattern covers."""
    path = os.path.expanduser(name)
    if os.path.isdir(path):
        # Writers keep their unfinished and bookkeeping files under names that open with _ or .
        return sorted(
            file
            for file in Path(path).rglob("*")
            if file.suffix.lower() in PARQUET
            and file.is_file()
            and not any(part[0] in "_." for part in file.relative_to(path).parts)
        )
    if os.path.exists(path):
        return [Path(path)]
    return sorted(map(Path, glob.glob(path, recursive=True)))


def check_table_ending(path: str | os.PathLike[str]) -> str:
    """The ending of a table that is to be written, which must name a format."""
    ending = ".csv" if os.fspath(path) == STANDARD_STREAM else Path(path).suffix.lower()
    if ending not in (".csv", ".tsv", *PARQUET):
        raise InputError(
            f"Cannot tell how to write {os.fspath(path)!r}. End its name in .csv, .tsv or "
            ".parquet, or give - for standard output."
        )
    return ending


def _exists(name: str) -> bool:
    return name == STANDARD_STREAM or (bool(name) and "\0" not in name and bool(files_of(name)))

"""A plain UTF-8 file from a compressed or otherwise encoded one, or from standard input."""

import bz2
import gzip
import lzma
import shutil
import sys
import zipfile
import zlib
from pathlib import Path
from typing import IO

import charset_normalizer

from scoregain.errors import InputError
from scoregain.files.table import Workspace

STANDARD_INPUT = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
MOST_BYTES_TO_DECODE = 256 * 2**20
"""A larger file is not held in memory, and must be UTF-8 already."""


def plain_text(path: Path, title: str, workspace: Workspace) -> Path:
    if str(path) == STANDARD_INPUT or path.suffix.lower() in COMPRESSIONS or not path.is_file():
        copy = workspace.scratch_file()
        try:
            with _open(path, title) as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
        except (EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{title} cannot be unpacked: {error}. Save it again.") from error
        path = copy
    if path.stat().st_size > MOST_BYTES_TO_DECODE:
        return path
    # With every encoding allowed, it guesses wrong on tables of numbers.
    match = charset_normalizer.from_bytes(
        path.read_bytes(),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=1.0,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{title} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV or, if "
            "it is Parquet, xlsx or compressed, give it the matching file ending."
        )
    decoded = workspace.scratch_file()
    decoded.write_bytes(text.replace("\r\n", "\n").replace("\r", "\n").encode())
    return decoded


def _open(path: Path, title: str) -> IO[bytes] | gzip.GzipFile:
    if str(path) == STANDARD_INPUT:
        return sys.stdin.buffer
    match path.suffix.lower():
        case ".gz":
            return gzip.open(path)
        case ".bz2":
            return bz2.open(path)
        case ".xz":
            return lzma.open(path)
        case ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
                if len(names) != 1:
                    raise InputError(f"{title} holds {len(names)} files. Unpack the one to read.")
                return archive.open(names[0])
    return path.open("rb")

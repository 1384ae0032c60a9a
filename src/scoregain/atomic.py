"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from scoregain.errors import InputError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    check_writable(target)
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".scoregain-") as folder:
            draft = Path(folder) / "draft"
            yield draft
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)!r}: {error.strerror}.") from error


def check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {str(path)!r}: it is a folder or a device. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: its folder does not exist. Create it first.")

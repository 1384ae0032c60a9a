"""Recognising a class, however it is spelled."""

import struct
from collections.abc import Sequence
from typing import Any, TypeAlias

from scoregain.values.column import as_number

Label: TypeAlias = str | int | float | bool


def spelling(value: Any) -> str:
    """A form in which 1, 1.0, "1" and True agree, and so do "Bad" and "bad "."""
    text = str(value).strip().casefold()
    number = as_number({"true": 1, "false": 0}.get(text, text))
    return text if number is None else f"{number + 0.0:.17g}"


def find_class(wanted: Any, classes: Sequence[Any]) -> int | None:
    """The place of the one class that `wanted` names, exactly or but for spelling."""
    for spell in (str, spelling):
        found = [place for place, name in enumerate(classes) if spell(name) == spell(wanted)]
        if len(found) == 1:
            return found[0]
    return None


def stored_forms(code: float | None) -> list[float]:
    """A code such as 999.9, and what it becomes in a column of single precision."""
    if code is None or not abs(code) < 1e38:
        return [] if code is None else [code]
    return sorted({code, struct.unpack("f", struct.pack("f", code))[0]})

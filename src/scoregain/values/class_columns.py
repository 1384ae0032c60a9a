"""Which class a column's name stands for: `VF`, `prob_0`, `.pred_Did not vote`, `P(cat)`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from os.path import commonprefix
from typing import Any

from scoregain.values.classes import spelling

LONGEST_AFFIX = 60


def match_classes(names: Sequence[str], classes: Sequence[Any]) -> list[tuple[str, int | None]]:
    """Each name without the prefix and suffix that all share, and the class that this is."""
    find = _finder(classes)
    best: list[tuple[str, int | None]] = [(name, None) for name in names]
    most = 0
    for cores in _cores(names):
        places = [find(core) for core in cores]
        found = [place for place in places if place is not None]
        if len(set(found)) == len(found) > most:
            best, most = list(zip(cores, places, strict=True)), len(found)
            if most == min(len(names), len(classes)):
                break
    return best


def class_in_name(name: str, classes: Sequence[Any]) -> int | None:
    """The class that a lone column's name ends with, or else starts with; the longest wins."""
    find = _finder(classes)
    breaks = list(re.finditer(r"[\W_]", name))
    tails = [name[mark.end() :] for mark in breaks]
    heads = [name[: mark.start()] for mark in reversed(breaks)]
    return next((at for part in (name, *tails, *heads) if (at := find(part)) is not None), None)


def numbering(names: Sequence[str]) -> list[int] | None:
    """Each column's place, if the names merely count the columns from 0 or from 1."""
    parts = [re.fullmatch(r"(.*?)(\d{1,4})(\D*)", name, re.S) for name in names]
    if not all(parts) or len({(part[1], part[3]) for part in parts if part}) > 1:
        return None
    numbers = [int(part[2]) for part in parts if part]
    first = min(numbers)
    counting = first <= 1 and sorted(numbers) == list(range(first, first + len(names)))
    return [number - first for number in numbers] if counting else None


def are_default_names(names: Sequence[str]) -> bool:
    """Whether pandas or Polars made the names up for a bare matrix."""
    return any(
        list(names) == [f"{prefix}{place}" for place in range(len(names))]
        for prefix in ("", "column_")
    )


def _cores(names: Sequence[str]) -> Iterator[list[str]]:
    """The names cut in every way that drops only shared text and splits no number."""
    backwards = [name[::-1] for name in names]
    for tail in _cuts(backwards):
        for head in _cuts(names):
            cores = [name[head : len(name) - tail] for name in names]
            if all(cores):
                yield cores


def _cuts(names: Sequence[str]) -> list[int]:
    shared = len(commonprefix([name.lower() for name in names]))  # noqa: RUF071  (no paths)
    cuts = range(max(shared - LONGEST_AFFIX, 1), shared + 1)
    return [0, *(at for at in cuts if not any(_in_number(name, at) for name in names))]


def _in_number(name: str, at: int) -> bool:
    return name[at - 1 : at].isdigit() and name[at : at + 1].isdigit()


def _finder(classes: Sequence[Any]) -> Callable[[str], int | None]:
    tables = []
    for spell in (str, spelling, _words):
        spelled = [spell(name) for name in classes]
        times = Counter(spelled)
        tables.append((spell, {s: at for at, s in enumerate(spelled) if s and times[s] == 1}))

    def find(text: str) -> int | None:
        return next((table[key] for spell, table in tables if (key := spell(text)) in table), None)

    return find


def _words(value: Any) -> str:
    """R and SQL turn the spaces and signs inside a name into dots or underscores."""
    return re.sub(r"(?<=\w)[\W_]+(?=\w)", " ", str(value).strip().casefold())

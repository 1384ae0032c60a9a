"""Finding a column or a sheet by the name that the user typed."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from scoregain.errors import InputError
from scoregain.values.column import listing


def loosely(name: str) -> str:
    return " ".join(name.casefold().split())


def places_of(wanted: str, names: Sequence[str]) -> list[int]:
    """Where the name is found exactly or, failing that, but for spaces and letter case."""
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [place for place, name in enumerate(names) if loosely(name) == loosely(wanted)]


def match_name(
    argument: str, wanted: str, names: Sequence[str], source: str, noun: str = "column"
) -> int:
    places = places_of(wanted, names)
    if len(places) == 1:
        return places[0]
    if places:
        raise InputError(
            f"`{argument}` names {wanted!r}, but {source} has {len(places)} {noun}s of that name "
            f"(numbers {listing([place + 1 for place in places])}). Rename all but one."
        )
    spelled = {loosely(name): name for name in names}
    nearest = get_close_matches(loosely(wanted), spelled, n=1)
    raise InputError(
        f"`{argument}` names {wanted!r}, but {source} has no such {noun}. "
        + (f"Did you mean {spelled[nearest[0]]!r}? " if nearest else "")
        + f"It has {listing(names, 12)}."
    )


def match_names(argument: str, wanted: str, names: Sequence[str], source: str) -> list[int]:
    """The columns that a name, a comma-separated list or a pattern with * stands for."""
    if places_of(wanted, names):
        return [match_name(argument, wanted, names, source)]
    if "," in wanted:
        parts = wanted.split(",")
        return [place for part in parts for place in match_names(argument, part, names, source)]
    if "*" in wanted:
        pattern = re.compile(".*".join(map(re.escape, loosely(wanted).split("*"))))
        if found := [
            n for n, name in enumerate(names) if name and pattern.fullmatch(loosely(name))
        ]:
            return found
    return [match_name(argument, wanted, names, source)]

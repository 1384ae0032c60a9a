"""Scores as they really come: probabilities, logits, points, grades, codes and gaps."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.errors import InputError
from scoregain.inputs import messages
from scoregain.inputs.loaded import Loaded, PerRow
from scoregain.threads import unlocked_cached_property
from scoregain.values.classes import spelling, stored_forms
from scoregain.values.column import Column, as_number
from scoregain.values.nested import SAMPLED_CELLS, are_nested
from scoregain.values.probabilities import probability_matrix, within_unit
from scoregain.values.ranking import distinct_and_places
from scoregain.wording import listing

MOST_SCORE_CATEGORIES = 100
GRADE = re.compile(r"([a-z]) ?(\d*)([+-]?)")
RATINGS = ["aaa", "aa", "a", "bbb", "bb", "b", "ccc", "cc", "c", "d"]
RATING = re.compile(rf"({'|'.join(RATINGS)})([+-]?)")
NOTCHES = {"+": 0, "": 1, "-": 2}


@dataclass(frozen=True)
class Score:
    """Each row has an ordered value, or else one of the levels that have no order."""

    title: str
    name: str
    values: Floats
    """NaN where the row has a level."""
    level: Ints | None = None
    """Each row's place among `levels`, or -1."""
    levels: tuple[Any, ...] = ()
    """Unordered categories, then no-score codes, then None for a missing value."""
    categories: int = 0
    """How many of the levels are categories, not ways to have no score."""
    grades: tuple[Any, ...] = ()
    """For a score of ordered categories: the category that each value 0, 1, ... stands for."""
    of_mean: bool = False
    """Whether it is for a numeric label, and so no probability even if it lies between 0 and 1."""

    @cached_property
    def absent(self) -> Bools:
        if self.level is None:
            return np.zeros(len(self.values), dtype=bool)
        return self.level >= self.categories

    @cached_property
    def is_probability(self) -> bool:
        if self.grades or self.categories or self.of_mean:
            return False
        return within_unit(*self.extremes)

    @unlocked_cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value; NaN if there is none."""
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    @unlocked_cached_property
    def ranked(self) -> tuple[Floats, Ints]:
        """The sorted distinct values, and each row's place among them; levels come after."""
        distinct, codes = distinct_and_places(self._ordered())
        if self.level is not None:
            place, codes = codes, self.level + len(distinct)
            codes[self.level < 0] = place
        return distinct, codes

    @property
    def is_ranked(self) -> bool:
        return "ranked" in vars(self)

    @unlocked_cached_property
    def ascending(self) -> Floats:
        return np.sort(self._ordered())

    @unlocked_cached_property
    def distinct_values(self) -> int:
        return int(np.count_nonzero(self.ascending[1:] != self.ascending[:-1])) + 1

    def _ordered(self) -> Floats:
        return self.values if self.level is None else self.values[self.level < 0]

    def take(self, rows: Ints) -> "Score":
        level = None if self.level is None else self.level[rows]
        return replace(self, values=self.values[rows], level=level)


def read_codes(no_score: Any) -> list[Any]:
    if no_score is None:
        return []
    several = isinstance(no_score, Iterable) and not isinstance(no_score, str)
    codes = no_score if several else [no_score]
    return [code.item() if isinstance(code, np.generic) else code for code in codes]


def read_score(column: Column, codes: list[Any]) -> Score:
    """Read a score, in which `codes` mean that the row has none."""
    column.require_no_times("Name a column of scores.")
    flagged = flag_codes(column, codes)
    absent = np.logical_or.reduce([column.missing, *flagged.values()])
    if absent.all():
        raise messages.no_score_at_all(column.title)
    score = _read_present(replace(column, missing=absent))
    # A code that no row has is a level too: a saved blend must not take it for a score.
    kinds = flagged | {None: column.missing} if column.missing.any() else flagged
    if not absent.any():
        return replace(score, levels=(*score.levels, *kinds))
    level = np.full(len(column), -1) if score.level is None else score.level
    for place, rows in enumerate(kinds.values(), start=score.categories):
        level[rows] = place
    return replace(score, level=level, levels=(*score.levels, *kinds))


def score_reader(loaded: Loaded, columns: Sequence[Column], score: Score) -> PerRow[Score]:
    """Reads the score in any batch as it was read from these columns, of which it may be one."""
    blank, find = replace(score, values=np.empty(0), level=None), [*map(loaded.finder, columns)]
    if columns[0].values.dtype == object and len(columns) == 1:
        levels = np.full(len(score.values), -1) if score.level is None else score.level
        values, level = (loaded.lookup(columns[0], part) for part in (score.values, levels))
        return lambda batch: replace(blank, values=values(batch), level=level(batch))
    place = next((at for at, column in enumerate(columns) if column.name == score.name), 0)

    def read(batch: Loaded) -> Score:
        found = [column_of(batch) for column_of in find]
        values = probability_matrix(found)[:, place] if found[1:] else found[0].numbers()
        level = np.full(len(values), -1, dtype=np.intp) if blank.levels else None
        for at, code in enumerate(blank.levels):
            assert level is not None
            flagged = np.isin(values, stored_forms(as_number(code)))
            level[np.isnan(values) if code is None else flagged] = at
        if level is not None:
            values[level >= 0] = np.nan
        return replace(blank, values=values, level=level)

    return read


def flag_codes(column: Column, codes: list[Any]) -> dict[Any, Bools]:
    """The rows that hold each of the `no_score` codes."""
    if not codes:
        return {}
    wanted = {spelling(code): code for code in codes}
    if column.values.dtype.kind in "biuf":
        values, numbers = column.numbers(), {key: as_number(key) for key in wanted}
        return {
            wanted[key] if number is None else number: np.isin(values, stored_forms(number))
            for key, number in numbers.items()
        }
    distinct, places = column.factorize()
    spelled = np.array([*map(spelling, distinct), None], dtype=object)
    return {code: (spelled == key)[places] for key, code in wanted.items()}


def _read_present(column: Column) -> Score:
    name = column.name or column.argument
    if column.order is None and column.values.dtype.kind in "biuf":
        return _numeric(column)
    distinct, places = column.factorize()
    if are_nested(distinct[:SAMPLED_CELLS]):
        raise messages.not_plain(column.title, f"lists such as {listing(distinct[:1])}")
    order = column.order or _grade_order(distinct)
    if order is not None:
        rank = {grade: place for place, grade in enumerate(order)}
        values = np.array([*(rank[grade] for grade in distinct), np.nan])[places]
        return Score(column.title, name, values, grades=tuple(order))
    if not (words := [value for value in distinct if as_number(value) is None]):
        return _numeric(column)
    if len(words) <= len(distinct) / 2:
        where = column.first(places == distinct.index(words[0]))
        raise InputError(
            f"{column.title} mixes numbers with text: {listing(words, 3)}, first in {where}. "
            "Correct it, or list it in `no_score` if it means that the row has no score."
        )
    if len(distinct) > MOST_SCORE_CATEGORIES:
        raise InputError(
            f"{column.title} holds {len(words):,} different texts ({listing(words, 3)}). "
            f"A score must be numbers, or at most {MOST_SCORE_CATEGORIES} categories."
        )
    values = np.full(len(column), np.nan)
    return Score(column.title, name, values, places, tuple(distinct), len(distinct))


def _numeric(column: Column) -> Score:
    values = column.numbers()
    if not (usable := np.isfinite(values) | column.missing).all():
        fault = "infinite" if np.isinf(values).any() else "not a number"
        raise messages.unusable_score(column.title, fault, column.first(~usable))
    return Score(column.title, column.name or column.argument, values)


def _grade_order(distinct: list[Any]) -> tuple[Any, ...] | None:
    """The order of grades such as A..G, A1..G5 or AAA..D; None if it is not evident."""
    spelled = {value: str(value).strip().casefold() for value in distinct}
    grades = {value: GRADE.fullmatch(text) for value, text in spelled.items()}
    ratings = {value: RATING.fullmatch(text) for value, text in spelled.items()}
    keys: dict[Any, tuple[Any, ...]]
    if len(distinct) > MOST_SCORE_CATEGORIES:
        return None  # ids such as n1, n2, ... are no grades
    if all(grades.values()):
        keys = {v: (m[1], int(m[2] or 0), NOTCHES[m[3]]) for v, m in grades.items() if m}
        # L, M and H are no alphabetical scale: real grades start at A or share their letter.
        letters = {key[0] for key in keys.values()}
        if len(letters) > 1 and min(letters) not in "abc":
            return None
    elif all(ratings.values()):
        keys = {v: (RATINGS.index(m[1]), NOTCHES[m[2]]) for v, m in ratings.items() if m}
    else:
        return None
    return tuple(sorted(distinct, key=keys.__getitem__))

"""Looking for repeated rows in a count table, and in the rows behind it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.axes import MOST_RANKED_ROWS
from scoregain.engines.counted import Counted, Scored, count_rows
from scoregain.engines.rows import Rows
from scoregain.engines.samples import revealing_samples
from scoregain.inputs.amounts import split_of
from scoregain.inputs.loaded import Loaded, PerRow
from scoregain.inputs.messages import FEWEST_ROWS
from scoregain.inputs.scores import MOST_SCORE_CATEGORIES, Score, read_score
from scoregain.stats.binning.table import Sample
from scoregain.stats.fit.crossfit import Training
from scoregain.stats.fit.levels import refit_by_part
from scoregain.stats.fit.newton import one_blas_thread
from scoregain.stats.fit.splines import SplineFitter, SplineModel
from scoregain.stats.inference.diagnostics.duplicates import (
    MOST_LIKELY_COPIES,
    SELDOM_TIED,
    Ties,
    copied_numbers,
    copied_rows,
    looks_stacked,
    neighbours_agree,
    repeated_sequence,
    shuffled_repeats,
)
from scoregain.values.column import Column
from scoregain.wording import count

Outputs: TypeAlias = tuple[NDArray[Any], Sequence[Score | Floats], Ints | None]
"""The label, each model's outputs and, if the scores may differ between folds, the fold."""
SEARCHED_ROWS = 100_000
NEAR_COPIES_MESSAGE = (
    "Rows with similar scores share their labels significantly more often than expected. They are "
    "dependent, as the rows of one customer or place are, or the repeats of a cross-validation."
)


def find_repeats(
    counted: Counted, model: SplineModel | None = None, *, by_fold: bool = False
) -> str | None:
    """The evidence, from a count table, that rows are repeated; or None.

    `model` is the fit to all scores, if there is one. With `by_fold`, the folds or
    periods may differ, and sharing one does not make rows copies.
    """
    table, rows = counted.table, counted.table.sample.rows
    label = table.event.astype(np.intp)
    if model is None or not table.sample.plain:  # the rows are counted, so they are fitted alike
        even = Sample(rows, rows / rows.sum(), rows / rows.sum() ** 2)
        with one_blas_thread():
            fitter = SplineFitter(replace(table, sample=even), counted.axes)
            model = fitter.model(tuple(range(len(counted.axes))))
    logit, spent = model.logit, model.fit.degrees_of_freedom
    if by_fold:
        training = Training(label, 2, rows.astype(float), np.zeros(1), rows.sum())
        logit = refit_by_part(logit[None], training, table.fold)[0][0]
    ties = _copied_rows(counted, logit)
    if copies := ties.copies:
        few_kinds = rows.sum() > MOST_LIKELY_COPIES * (rows.sum() - copies)
        return f"Up to {count(copies, 'row')} seem to be copies of others" + (
            ", unless a score leaks its own row's label, as a leave-one-out score does."
            if few_kinds
            else "."
        )
    if not neighbours_agree(table, expit(logit), spent, tied=ties.usual):
        return None
    # The rows of a tree's leaf share what an additive fit misses there, without being copies.
    if not ties.usual and any(map(_is_coarse, counted.scored[1])):
        agree = neighbours_agree(table, expit(logit), spent, tied=True)
        return NEAR_COPIES_MESSAGE if agree else None
    return NEAR_COPIES_MESSAGE


def find_repeats_in(
    label: NDArray[Any],
    outputs: Sequence[Score | Floats],
    fold: Ints | None = None,
    *,
    numeric: bool = False,
) -> str | None:
    """The evidence that rows are repeated, from any kind of label and the models' outputs."""
    if len(label) < FEWEST_ROWS or not outputs or (label == label[0]).all():
        return None
    event_of, order = _two_classes(label, numeric=numeric)
    event = event_of(label)
    if not (scores := _searched_scores(outputs, order)):
        return None
    if numeric and (copies := find_repeated_numbers(label, scores[0].values, scores[-1].values)):
        return copies
    rows = Rows(np.ones(len(label)), None, np.zeros(len(label), np.intp) if fold is None else fold)
    return find_repeats(count_rows(Scored(event, scores), rows), by_fold=fold is not None)


def find_repeats_in_table(
    survey: Loaded, surveyed: Outputs, read: PerRow[Outputs], *, numeric: bool = False
) -> str | None:
    """The same for a large table, from samples that keep a row's copies together."""
    (event_of, order), by_fold = _two_classes(surveyed[0], numeric=numeric), surveyed[2] is not None

    def arrays(found: Outputs) -> list[NDArray[Any]]:
        label, outputs, fold = found
        columns = [_as_numbers(column) for column in _searched_columns(outputs, order)]
        event = event_of(label)
        return [
            event,
            label if numeric else event,
            fold if by_fold and fold is not None else event,
            *columns,
        ]

    if not surveyed[1]:
        return None
    samples = revealing_samples(survey, arrays(surveyed), lambda b: arrays(read(b)), looks_stacked)
    for _, label, fold, *columns in samples:
        folds = np.unique_inverse(fold)[1] if by_fold else None
        if find_repeats_in(
            label if numeric else label.astype(np.intp), columns, folds, numeric=numeric
        ):
            return "In a sample of the table, many rows seem to be copies of others."
    return None


def _two_classes(
    label: NDArray[Any], *, numeric: bool
) -> tuple[Callable[[NDArray[Any]], Bools], Ints]:
    """A reduction of the label to two classes, and an order of the classes or labels to search.

    Copies agree on any such reduction: the two sides of the median, the most balanced of several
    labels, or the commonest class against the rest.
    """
    if numeric:
        split = split_of(label)
        return lambda values: values > split, np.zeros(1, np.intp)
    if label.ndim > 1:
        order = np.argsort(-label.var(axis=0), kind="stable")
        return lambda values: values[:, order[0]] > 0, order
    order = np.argsort(-np.bincount(label), kind="stable")
    # The last class's probability follows from the others, and so adds nothing.
    return lambda values: values != order[0], order[:-1]


def _searched_columns(outputs: Sequence[Score | Floats], order: Ints) -> list[Score | Floats]:
    """One column from each of two models, or two from a single model.

    `order` ranks the columns of a model that has one for each class or label.
    """
    columns: list[Score | Floats] = []
    for output in outputs[:2]:
        single = isinstance(output, Score) or output.ndim == 1
        columns += [output] if single else [*np.asarray(output).T[order[: 3 - len(outputs[:2])]]]
    return columns


def _as_numbers(column: Score | Floats) -> Floats:
    if not isinstance(column, Score):
        return column
    return np.asarray(column.level, dtype=float) if column.categories else column.values


def _searched_scores(outputs: Sequence[Score | Floats], order: Ints) -> list[Score]:
    """Those of the searched columns that vary."""
    scores = []
    for column in _searched_columns(outputs, order):
        if isinstance(column, Score):
            if column.categories or not column.absent.all():
                scores.append(column)
            continue
        values = np.asarray(column, dtype=float)
        if (known := np.isfinite(values)).any() and np.ptp(values[known]):
            scores.append(read_score(Column("score", None, values, ~known), []))
    return scores


def find_repeated_numbers(label: Floats, old: Floats, new: Floats) -> str | None:
    """The evidence that rows are repeated, from recurring values of a numeric label."""
    _, first, code, size = np.unique(
        label, return_index=True, return_inverse=True, return_counts=True
    )
    others = (old != old[first][code]) | (new != new[first][code])
    copies = copied_numbers(size, np.bincount(code, others) == 0)
    return f"Up to {count(copies, 'row')} seem to be copies of others." if copies else None


def _copied_rows(counted: Counted, logit: Floats) -> Ties:
    """How many rows seem to repeat another, given each entry's forecast."""
    event, scores, _ = counted.scored
    if (entry := counted.entry) is None:  # see `find_repeats_in_table`
        return Ties(usual=not any(map(_seldom_ties, scores)))
    values = [score.values for score in scores]
    for search in (repeated_sequence, shuffled_repeats):
        if (times := search(event, values)) > 1:
            return Ties(len(event) - len(event) // times)
    rows: Ints | slice = slice(None)
    if len(event) > MOST_RANKED_ROWS:
        if any(map(_seldom_ties, scores)):
            return Ties()
        # Copies share their cells, so a share of the cells holds a like share of the copies.
        step = 1 + len(event) // SEARCHED_ROWS
        rows = np.flatnonzero((counted.table.cells.sum(axis=1) % step == 0)[entry])
        if not len(rows):
            return Ties()
        scores = [score.take(rows) for score in scores]
    ranks, searched = [score.ranked[1] for score in scores], event[rows]
    ties = copied_rows(ranks, searched, expit(logit)[entry[rows]])
    return ties.scaled(len(event), len(searched))


def _is_coarse(score: Score) -> bool:
    """Whether the score has so few values that they act as categories, as a tree's leaves do."""
    return len(score.ranked[0]) <= MOST_SCORE_CATEGORIES


def _seldom_ties(score: Score) -> bool:
    return score.distinct_values - 1 > SELDOM_TIED * len(score.values)

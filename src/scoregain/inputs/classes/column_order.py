"""What the rows themselves say about which class a column of probabilities belongs to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Bools, Floats, Ints
from scoregain.results.note import Note
from scoregain.values.class_columns import class_in_name
from scoregain.values.classes import Label
from scoregain.values.column import Column

CLEAR_Z_SCORE = 3.5
"""The standard errors by which the rows must contradict a reading."""
MOST_SAMPLED_CELLS = 5_000_000
"""Rows times classes. A sample of this size shows a wrong order, and bounds the time."""
ENOUGH_ROWS = 30_000
RECODING_GAIN = 0.2
"""The accuracy, or correlation, that another matching must add to show other codes."""


def better_order(matrix: Floats, codes: Ints) -> Ints | None:
    """Each class's column, if another matching fits the label clearly better than the given one.

    A matching is found on one half of the rows and judged on the other, because the best of so
    many always fits the rows that chose it.
    """
    from scipy.optimize import linear_sum_assignment

    complete = np.flatnonzero(~np.isnan(matrix[:, 0]))
    most = min(MOST_SAMPLED_CELLS // matrix.shape[1], max(ENOUGH_ROWS, 20 * matrix.shape[1]))
    rows = np.random.default_rng(0).permutation(complete)[:most]
    scores, codes = _standardised(np.asfortranarray(matrix[rows])), codes[rows]

    def best(chosen: slice) -> Ints:
        fit = 1e-9 * np.eye(matrix.shape[1])  # a class without rows keeps its column
        fit += np.column_stack(
            [np.bincount(codes[chosen], values, len(fit)) for values in scores[chosen].T]
        )
        return np.asarray(linear_sum_assignment(fit, maximize=True)[1])

    column = np.empty(len(rows), dtype=np.intp)
    for half in (0, 1):
        column[half::2] = best(slice(1 - half, None, 2))[codes[half::2]]
    each = np.arange(len(rows))
    gains = scores[each, column] - scores[each, codes]
    # Both halves can follow the same chance pattern, which doubles the variance of their sum.
    if gains.sum() <= CLEAR_Z_SCORE * np.sqrt(2 * len(rows)) * gains.std() + 1e-9:
        return None
    better = best(slice(None))
    return None if (better == np.arange(len(better))).all() else better


def answers_out_of_order(answers: Ints, codes: Ints, classes: int) -> bool:
    """Whether predicted classes are right far more often when numbered otherwise."""
    rows = np.random.default_rng(0).permutation(len(codes))[: MOST_SAMPLED_CELLS // 10 // classes]
    answers, codes = answers[rows], codes[rows]
    if (right := np.mean(answers == codes)) > 1 - RECODING_GAIN:
        return False
    order = better_order(1.0 * (answers[:, None] == np.arange(classes)), codes)
    return order is not None and bool(np.mean(order[codes] == answers) > right + RECODING_GAIN)


def labels_out_of_order(outputs: NDArray[Any], labels: Bools) -> bool:
    """Whether a column for each of several labels goes far better with other labels."""
    from scipy.optimize import linear_sum_assignment

    step = 1 + labels.size // MOST_SAMPLED_CELLS
    actual, predicted = (_standardised(m[::step].astype(float)) for m in (labels, outputs))
    fit = actual.T @ predicted / len(actual)
    gains = fit[linear_sum_assignment(fit, maximize=True)] - np.diag(fit)
    chance = (CLEAR_Z_SCORE + np.sqrt(2 * np.log(len(fit)))) * np.sqrt(2 / len(actual))
    return bool(np.count_nonzero(gains > max(chance, RECODING_GAIN)) > 1)


def lone_column_class(
    column: Column,
    probability: Floats,
    codes: Ints,
    classes: Sequence[Label],
    event: int,
    sure: bool,
) -> tuple[int, list[Note]]:
    """Which of two classes a lone column is the probability of. `sure`: the event is no guess."""
    complete = ~np.isnan(probability)
    rows = slice(None) if complete.all() else complete
    given, seen = probability[rows] - probability[rows].mean(), codes[rows] == event
    share, spread = np.count_nonzero(seen) / len(seen), np.sqrt(given @ given / len(given))
    scale = spread * np.sqrt(share * (1 - share) * len(seen))
    z_score = given @ (seen - share) / scale if spread > 1e-12 and scale else 0.0
    named = class_in_name(column.name, classes) if column.name else None
    if abs(z_score) > CLEAR_Z_SCORE:
        place = event if z_score > 0 else 1 - event
    elif named == event or (sure and named is None):
        place = event
    elif named is not None and isinstance(classes[named], str):
        place = named
    else:  # the 0 of `model_0` need not be a class
        place = event if z_score >= 0 else 1 - event
    if place == named or (place == event and sure and named is None):
        return place, []
    message = (
        f"{column.title} rises with the class {classes[place]!r}, and is read as its probability. "
        "Give a column for each class to be sure."
    )
    return place, [Note("order_assumed" if place == event else "reversed_score", message)]


def _standardised(matrix: Floats) -> Floats:
    deviation = matrix.std(axis=0)
    return np.asarray(
        (matrix - matrix.mean(axis=0)) / np.where(deviation > 1e-12, deviation, np.inf)
    )

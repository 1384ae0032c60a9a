"""Whether one model fits the labels implausibly well beside another on the same rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.binning.keyed import spread_rows
from scoregain.stats.binning.table import number_distinct
from scoregain.values.magnitude import WIDEST_SCALE
from scoregain.values.ranking import count_below

NEAR_PERFECT_AUC = 0.99
"""Below this, a model is never called implausible, however poor the other is."""
MOST_SEPARATION_RATIO = 3.0
"""Of the distances d' = sqrt(2) probit(AUC). Honest models of one task seldom differ by more."""
FEWEST_ROWS_A_SIDE, MOST_ROWS_A_SIDE = 20, 5000
EASY_PRECISION = 0.9
MODERATE_AUCS = 0.6, 0.85
BANDS, MOST_ROWS = 20, 50_000
MOST_BIAS = 2.0
"""In standard errors. A model whose mean error is larger was not fitted to these rows."""
MOST_SLOPE_RATIO, SLOPE_ERRORS = 1.2, 3.0
"""The slope within bands must exceed this multiple of that between, by so many standard errors."""


def implausible_lead(
    events: Sequence[Bools], old: Sequence[Floats], new: Sequence[Floats], weight: Floats | None
) -> tuple[float, float] | None:
    """The old and new AUCs, if only the new one is near perfect, and by an implausible lead.

    Each event has a column of each model, and the AUCs are their means. A high AUC alone shows
    nothing, since some tasks are easy. The old model shows that this one is not.
    """
    compared = []
    for event, *scores in zip(events, old, new, strict=True):
        scored = np.isfinite(scores[0]) & np.isfinite(scores[1])
        sides = [_thinned(side & scored) for side in (event, ~event)]
        if min(map(len, sides)) >= FEWEST_ROWS_A_SIDE:
            compared.append((scores, sides))
    if not compared:
        return None
    after = np.mean([_auc(scores[1], sides, weight) for scores, sides in compared])
    # Half a misplaced row is assumed, so that a perfect score on few rows counts for less.
    credible = after - 0.5 / max(sum(map(len, sides)) for _, sides in compared)
    if credible < NEAR_PERFECT_AUC:
        return None
    before = np.mean([_auc(scores[0], sides, weight) for scores, sides in compared])
    if ndtri(credible) < MOST_SEPARATION_RATIO * ndtri(before):
        return None
    return float(before), float(after)


def is_easy(event: Bools, score: Floats) -> bool:
    """Whether one end of the score holds a quarter of the rarer side, and little else."""
    rarer = (event if event.mean() <= 0.5 else ~event)[np.argsort(score)]
    size = max(int(rarer.sum()) // 4, 1)
    return bool(max(rarer[:size].mean(), rarer[-size:].mean()) >= EASY_PRECISION)


def is_moderate(events: Sequence[Bools], scores: Sequence[Floats]) -> bool:
    """Whether a model clearly beats a constant, but finds none of the events easy to rank."""
    sides = ([_thinned(side) for side in (event, ~event)] for event in events)
    pairs = zip(scores, sides, strict=True)
    aucs = [
        _auc(score, rows, None)
        for score, rows in pairs
        if min(map(len, rows)) >= FEWEST_ROWS_A_SIDE
    ]
    return MODERATE_AUCS[0] < max(aucs, default=0) < MODERATE_AUCS[1]


def _thinned(chosen: Bools, most: int = MOST_ROWS_A_SIDE) -> Ints:
    """About `most` of the chosen rows, or all if they are fewer."""
    if (count := int(np.count_nonzero(chosen))) <= most:
        return np.flatnonzero(chosen)
    some = spread_rows(len(chosen), most * len(chosen) // count)
    return some[chosen[some]]


def _auc(score: Floats, sides: Sequence[Ints], weight: Floats | None) -> float:
    """The AUC between two sets of rows, in the direction that puts it at 0.5 or above."""
    distinct, rank = np.unique(score[np.concatenate(sides)], return_inverse=True)
    events, others = (
        np.bincount(ranks, None if weight is None else weight[rows], len(distinct))
        for ranks, rows in zip(np.split(rank, [len(sides[0])]), sides, strict=True)
    )
    auc = (events / events.sum()) @ (others.cumsum() - others / 2) / others.sum()
    return float(np.clip(max(auc, 1 - auc), 0.5, 1))


def rows_for_slopes(old: Floats, new: Floats) -> Ints:
    """Enough of the rows that have both scores for `in_sample_slope`."""
    return _thinned(np.isfinite(old) & np.isfinite(new), MOST_ROWS)


def in_sample_slope(
    labels: Sequence[NDArray[Any]],
    old: Sequence[Floats],
    new: Sequence[Floats],
    weight: Floats | None,
) -> float | None:
    """The label's slope on the new prediction among rows with like old scores, if it is suspect.

    On its training rows, a flexible model has the label's mean, and has moved each prediction part
    of the way to the row's label. So the slope is well above 1 within bands of the old score, but
    not between them. A model that is only underconfident has a steep slope in both. Each label has
    a column of each model, and their sums are pooled.
    """
    sums = np.zeros((2, 3))
    for label, band_by, predicted in zip(labels, old, new, strict=True):
        pair = np.array([label, predicted], dtype=float)
        if len(label) < FEWEST_ROWS_A_SIDE * BANDS or not np.abs(pair[1]).max() <= WIDEST_SCALE:
            return None
        share = np.full(len(label), 1 / len(label)) if weight is None else weight / weight.sum()
        centred = pair - (pair @ share)[:, None]
        if label.dtype == bool and share @ centred.prod(axis=0) < 0:  # it predicts the other class
            pair[0], centred[0] = 1 - pair[0], -centred[0]
        errors = share * (pair[0] - pair[1])
        if abs(errors.sum()) > MOST_BIAS * np.linalg.norm(errors):
            return None
        edges = np.sort(band_by)[np.arange(1, BANDS) * len(label) // BANDS]
        band = number_distinct(count_below(edges, band_by), BANDS)[1]
        means = np.array([np.bincount(band, share * values) for values in centred])
        between = (means / np.bincount(band, share)).take(band, axis=1)
        y, x = within = centred - between
        residual = y - x * (share @ (x * y)) / max(share @ x**2, 1e-300)
        for total, (y, x) in zip(sums, (within, between), strict=True):
            weighted = share * x
            total += weighted @ y, weighted @ x, (spread := weighted * residual) @ spread
    if not sums[:, 1].min() > 1e-12 * sums[:, 1].max():
        return None
    slopes, errors = sums[:, 0] / sums[:, 1], np.sqrt(sums[:, 2]) / sums[:, 1]
    if slopes[1] + SLOPE_ERRORS * errors[1] < 1:  # no fit overshoots its own rows' band means
        return None
    steepest = MOST_SLOPE_RATIO * max(slopes[1], 1)
    error = np.hypot(errors[0], MOST_SLOPE_RATIO * errors[1])
    return float(slopes[0]) if slopes[0] - steepest > SLOPE_ERRORS * error else None

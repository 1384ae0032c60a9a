"""Signs that a held-out row's label can be read off, rather than predicted."""

import numpy as np
from scipy.special import expit

from scoregain.arrays import Floats, Ints
from scoregain.stats.binning.axis import Axis
from scoregain.stats.binning.table import distinct_rows, sum_by
from scoregain.stats.fit.monotone import count_turns

CERTAIN = 0.98
FEWEST_ROWS_IN_A_BIN = 20
MOST_COPIES = 20
FEWEST_SWITCHES = 3
"""Of the label, along a score. A rule for both its ends makes two."""
FEWEST_FACING_ROWS = 20
ZIGZAG_TURNS = 3
"""An honest risk may be U-shaped, or have a hump beside that."""
MOST_CLAIMED = 1 / 8
"""Of the label's variance. A feature that is spread evenly from 0 to 1 has a third or more."""


def certain_share(values: Floats, label: Ints, wanted: int, *, ordered: bool) -> float:
    """The share of a class that lies in ranges, or at values, where next to no other class does."""
    chosen = label == wanted
    own = values[chosen & ~np.isnan(values)]
    if ordered and len(own):
        steps = int(np.clip(len(own) // (2 * FEWEST_ROWS_IN_A_BIN), 1, 16))
        edges = np.unique(np.quantile(own, np.linspace(0, 1, steps + 1), method="nearest"))
    else:
        edges = np.unique(own)
    # Each edge is a bin of its own, so that a common value such as 0 does not blur its neighbours.
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right") + 1
    bins[np.isnan(values)] = 0
    rows, hits = np.bincount(bins), np.bincount(bins, chosen)
    return float(
        hits[(rows >= FEWEST_ROWS_IN_A_BIN) & (hits >= CERTAIN * rows)].sum() / chosen.sum()
    )


def cells_give_away(key: Ints, rows: Ints, axis: Axis) -> bool:
    """Whether a score's cells, in order, hold events alone and non-events alone, by turns.

    Leaving a row out of its category's event rate does that. Where an honest score's neighbouring
    cells differ in their labels, the rows within a cell differ too. `key` is twice the cell, plus
    the label.
    """
    if _is_code(axis):
        return False
    others, events = sum_by(key, rows, 2 * axis.size).reshape(-1, 2)[: axis.ordered].T
    others, events = others[others + events > 0], events[others + events > 0]
    side = np.sign(events) - np.sign(others)
    switches, size = side[1:] * side[:-1] < 0, others + events
    facing = (np.minimum(size[1:], size[:-1]) - 1) @ switches
    mixed = np.minimum(others, events).sum()
    return bool(switches.sum() >= FEWEST_SWITCHES and facing >= max(FEWEST_FACING_ROWS, 2 * mixed))


def rate_zigzags(axis: Axis, mass: Floats, logit: Floats) -> bool:
    """The same where rounding or noise has blurred the cells: the score passes for an event rate
    that varies little, yet its fitted risk swings to and fro. Both arrays are by cell."""
    seen = np.flatnonzero(mass[: axis.ordered])
    if count_turns(logit[seen]) < ZIGZAG_TURNS or not 0 <= axis.centres[0] <= axis.centres[-1] <= 1:
        return False
    share, claimed = mass[seen] / mass[seen].sum(), axis.centres[seen]
    rate, mean = share @ expit(logit[seen]), share @ claimed
    narrow = share @ (claimed - mean) ** 2 < MOST_CLAIMED * rate * (1 - rate)
    return bool(narrow and abs(mean - rate) < min(rate, 1 - rate) / 4)


def _is_code(axis: Axis) -> bool:
    """Whole numbers and words may name categories, whose order means nothing."""
    return np.array_equal(axis.edges, np.floor(axis.edges))


def twins_across_folds(features: list[Floats], label: Ints, fold: Ints) -> int:
    """How many rows have a copy in another fold, or 0 if they seem to tie by chance."""
    ranks = [np.unique(values, return_inverse=True)[1] for values in features]
    kinds, kind = distinct_rows(ranks, len(label))
    if len(kinds) < len(label) / MOST_COPIES:
        return 0  # a few coarse features: ties are the rule
    size = np.bincount(kind)
    apart = np.count_nonzero(_alike(kind, fold) < size[kind])
    differing = np.sum(size[kind] - _alike(kind, label))
    shares = np.bincount(label) / len(label)
    expected = size @ (size - 1) * (1 - shares @ shares)
    copied = (
        expected >= 2 * FEWEST_ROWS_IN_A_BIN
        and differing < expected / 4
        and apart > len(label) / 50
    )
    return int(apart) if copied else 0


def _alike(kind: Ints, other: Ints) -> Ints:
    """For each row, the rows of its kind that share its value of `other`."""
    _, place = distinct_rows([kind, other], len(kind))
    return np.asarray(np.bincount(place)[place])

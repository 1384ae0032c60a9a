"""Ranks within a period, in cells that are fixed in advance, and bands of equal shares.

No later row can move a cell of ranks, and the cells do not depend on the score's level or scale.
"""

import numpy as np
from scipy.special import expit, logit, ndtr

from scoregain.arrays import Floats, Ints
from scoregain.stats.binning.keyed import rows_by_key
from scoregain.stats.binning.table import sum_by

RANK_CELLS = 145
"""Each is a sixteenth of a standard deviation of the normal score, which hides 0.03% of its
variance. The number is odd, so that the median lies on no edge."""
RANK_EDGES: Floats = ndtr(np.linspace(-4.5, 4.5, RANK_CELLS - 1))
TAIL = 0.005


def value_edges(values: Floats, mass: Floats) -> Floats:
    """As many even cells of a score itself, or of its logit, from rising values of one period.

    They reach half its range further to either side, for the drift to come.
    """
    if not len(values):
        return RANK_EDGES
    ends = values[np.searchsorted(mass.cumsum() / mass.sum(), [TAIL, 1 - TAIL])]
    ends = ends if ends[0] < ends[1] else values[[0, -1]]
    is_probability = 0 < ends[0] <= ends[1] < 1
    low, high = logit(ends) if is_probability else ends
    edges = low + ((high - low) or 1) * np.linspace(-0.5, 1.5, RANK_CELLS - 1)
    return np.asarray(expit(edges) if is_probability else edges)


def ranks_within(period: Ints, values: Floats, weight: Floats) -> Floats:
    """The weighted share of a period's values that lie lower, ties counting half. NaN stays."""
    ranks, present = np.full(len(values), np.nan), np.flatnonzero(~np.isnan(values))
    for _, chosen in rows_by_key(period[present]):
        rows = present[chosen]
        place = np.unique_inverse(values[rows])[1]
        mass = sum_by(place, weight[rows])
        ranks[rows] = (mass.cumsum() - mass / 2)[place] / mass.sum()
    return ranks


def equal_parts(mass: Floats, parts: int) -> Ints:
    # The slack keeps rounding from deciding where a bin goes whose middle is on a boundary.
    middle = (np.cumsum(mass) - mass / 2) / mass.sum() + 1e-12
    return np.asarray(np.minimum(middle * parts, parts - 1).astype(np.intp))


def stability_index(sums: Floats, rows: Floats) -> Floats:
    """Each period's population stability index against the first. `sums` are by period and band."""
    shares = sums[:, sums.any(axis=0)] / sums.sum(axis=1, keepdims=True)
    # A band that a period lacks counts as half a row, or the index would be infinite.
    shares = np.where(shares > 0, shares, 0.5 / rows[:, None])
    return np.asarray(((shares - shares[0]) * np.log(shares / shares[0])).sum(axis=1))

"""Telling copied rows from rows that merely tie."""

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.table import distinct_rows, sum_by


def copied_rows(ranks: list[Ints], event: Bools, chance: Floats) -> int:
    """How many rows repeat another, or 0 if the ties look like those of independent rows.

    Independent rows with the same scores often differ in their label; copies never do.
    """
    if any(rank.max() > 0.98 * len(event) for rank in ranks):
        return 0
    _, tie = distinct_rows(ranks, len(event))
    size, events = np.bincount(tie), sum_by(tie, event.astype(float))
    differing = events @ (size - events)
    expected = sum_by(tie, chance * (1 - chance)) @ (size - 1)
    counts = np.concatenate([events, size - events]).astype(np.intp)
    counts = counts[counts > 0]
    all_multiples = len(counts) >= 10 and np.gcd.reduce(counts) > 1
    copies = len(event) - len(counts)
    too_alike = expected >= 20 and differing < expected / 2 and copies > 0.02 * len(event)
    return copies if all_multiples or too_alike else 0

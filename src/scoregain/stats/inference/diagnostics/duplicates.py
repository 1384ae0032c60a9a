"""Tests that tell repeated rows from independent rows that tie or lie close."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, gammaincc

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.binning.table import CountTable, distinct_rows, sum_by

SELDOM_TIED = 0.98
"""A score with this share of distinct values leaves too few copies to sway an interval."""
FEWEST_EXPECTED_CLASHES = 20
"""Pairs of tied rows that should differ in label, before half as many is significant."""
FEWEST_MULTIPLES = 10
"""This many counts share a factor by chance about once in a thousand times."""
MOST_LIKELY_COPIES = 20
"""The most copies of one row. Larger ties with one label may come from a leak or a design."""
FEWEST_COPIED_NUMBERS, LEAST_COPIED_SHARE = 30, 0.1
FEWEST_CHANGES = 12
"""Changes of label within a block. With fewer, sorting or a design can make the block recur."""
LEAST_LIKENESS = 0.2
"""The correlation, within classes, of the scores of rows that the labels' order pairs."""
MOST_RUNS, FEWEST_ROWS_A_RUN, MOST_WAVES = 100, 30, 10
RUN_TEST_LEVEL = 3e-4
"""For each number of waves. Only blocks with the very same number of events are tested at all."""
MOST_RUN_VARIANCE = 0.4
"""The largest variance between runs, as a share of that between independent blocks."""
SAME_MEAN = 1e-6
"""Blocks whose means agree to this share of the largest score were standardised one by one."""
NEIGHBOUR_TEST_LEVEL = 1e-4
"""For each of about twenty sizes of block, whose tests largely overlap."""
BLOCK_WIDTHS = (0, 1, 2, 3, 4, 6, 11)
"""As powers of 2, in cells. The last spans a score, for copies that only the other one shows."""
MOST_NEIGHBOURS = 60
"""In larger blocks a slight misfit would show before copies do."""
LEAST_AGREEMENT, LEAST_TWINS = 0.03, 0.3
"""The correlation of neighbours' residuals, and the copies a row, that can sway an interval."""
LEAST_TIED_AGREEMENT = 0.2
"""Rows of one category share what the scores miss of it, without being copies."""
MOSTLY = 0.9
NEIGHBOUR_ENTRIES = 20_000


@dataclass(frozen=True)
class Ties:
    copies: int = 0
    """The rows that repeat another; 0 if the ties look like those of independent rows."""
    usual: bool = False
    """Whether most rows tie with another on all scores, as with grades or categories."""

    def scaled(self, rows: int, searched: int) -> "Ties":
        return Ties(self.copies * rows // searched, self.usual)


def copied_rows(ranks: list[Ints], event: Bools, probability: Floats) -> Ties:
    """Count the exact copies: independent rows that tie often differ in label, but copies never."""
    if any(rank.max() > SELDOM_TIED * len(event) for rank in ranks):
        return Ties()
    _, tie = distinct_rows(ranks, len(event))
    size, variance = np.bincount(tie), sum_by(tie, probability * (1 - probability))
    events = np.bincount(tie[event], minlength=len(size))
    # The pairs of a large tie are not so many pieces of evidence: one odd row is in all of them.
    worth = 2 / np.maximum(size, 2)
    differing = (events * 1.0 * (size - events)) @ worth
    expected = (variance * (size - 1)) @ worth
    counts = np.concatenate([events, size - events])
    distinct, rows = int(np.count_nonzero(counts)), len(event)
    all_multiples = distinct >= FEWEST_MULTIPLES and np.gcd.reduce(counts) > 1
    too_alike = expected >= FEWEST_EXPECTED_CLASHES and differing < expected / 2
    too_alike &= distinct < SELDOM_TIED * rows
    tied = size[size > 1].sum() > MOSTLY * rows
    return Ties(rows - distinct if all_multiples or too_alike else 0, bool(tied))


def copied_numbers(size: Ints, alike: Bools) -> int:
    """The copies, for a numeric label whose distinct values have `size` rows each.

    Either every value recurs as in repeats of a cross-validation, or many do with forecasts that
    are `alike` in all their rows.
    """
    rows = int(size.sum())
    many = len(size) >= max(FEWEST_COPIED_NUMBERS, rows / MOST_LIKELY_COPIES)
    if many and (repeats := int(np.gcd.reduce(size))) > 1:
        return rows - rows // repeats
    copies, recurring = int((size - 1) @ alike), np.count_nonzero((size > 1) & alike)
    common = recurring >= max(FEWEST_COPIED_NUMBERS, np.count_nonzero(size > 1) / 2)
    return copies if common and copies > LEAST_COPIED_SHARE * rows else 0


def repeated_sequence(event: Bools, scores: Sequence[Floats]) -> int:
    """How many times the label's sequence is repeated, as stacked runs or row by row."""
    rows, changes = len(event), np.flatnonzero(event[1:] != event[:-1]) + 1
    if len(changes) < FEWEST_CHANGES:
        return 1
    times = int(np.gcd.reduce(changes[:200], initial=rows))
    if times > 1 and not (changes % times).any():
        first = np.arange(0, rows, times)
        return times if _alike(event, scores, first, first + 1) else 1
    if (size := _cycle(event)) is None:
        return 1
    first, varied = np.arange(rows - size), np.searchsorted(changes, size) >= FEWEST_CHANGES
    return rows // size if varied and _alike(event, scores, first, first + size) else 1


def looks_stacked(event: Bools) -> bool:
    """Whether the labels alone leave it possible that runs stand one under another."""
    return _cycle(event) is not None or any(_even_runs(event))


def _cycle(event: Bools) -> int | None:
    """The length of the shortest sequence of labels that is repeated throughout."""
    rows = len(event)
    lower = np.flatnonzero(rows % np.arange(1, int(rows**0.5) + 1) == 0) + 1
    for size in np.union1d(lower, rows // lower)[:-1].tolist():
        start = min(64, rows - size)
        begins_alike = np.array_equal(event[:start], event[size : size + start])
        if begins_alike and np.array_equal(event[size:], event[:-size]):
            return int(size)
    return None


def _even_runs(event: Bools) -> Iterator[int]:
    """The numbers of equal parts that all have the same number of events."""
    rows, events = len(event), np.count_nonzero(event)
    for runs in range(min(MOST_RUNS, rows // FEWEST_ROWS_A_RUN), 1, -1):
        if rows % runs or events % runs:
            continue
        if all(np.count_nonzero(run) == events // runs for run in event.reshape(runs, -1)):
            yield runs


def shuffled_repeats(event: Bools, scores: Sequence[Floats]) -> int:
    """The number of stacked runs that hold the same rows, each in a different order.

    Such runs have the same number of events. So have stratified folds, but within each class their
    scores differ as chance would have it, and those of runs far less.
    """
    for runs in _even_runs(event):
        for values in scores:
            means = (values / max(np.abs(values).max(), 1e-300)).reshape(runs, -1).mean(axis=1)
            if np.ptp(means) < SAME_MEAN:
                continue
            sides = [_heterogeneity(values[side], runs) for side in (event, ~event)]
            chi_square = np.cumsum([sum(wave) for wave in zip(*sides, strict=False)])
            free = 2 * (runs - 1) * np.arange(1, len(chi_square) + 1)
            unlikely = chdtr(free, chi_square) < RUN_TEST_LEVEL
            if (unlikely & (chi_square < MOST_RUN_VARIANCE * free)).any():
                return runs
    return 1


def _heterogeneity(values: Floats, runs: int) -> Floats:
    """Chi-squares of equal runs' means of ever finer waves along the ranks, as in Neyman's test.

    A copy's slightly different score moves the broad waves little, so those show runs best.
    """
    _, place, sizes = np.unique(values, return_inverse=True, return_counts=True)
    rank = ((np.cumsum(sizes) - sizes / 2) / len(values))[place]
    waves = np.cos(np.pi * rank[:, None] * np.arange(min(MOST_WAVES + 1, len(sizes))))
    sums = np.linalg.qr(waves)[0][:, 1:].T.reshape(-1, runs, len(values) // runs).sum(axis=2)
    return np.asarray(runs * (sums**2).sum(axis=1))


def _alike(event: Bools, scores: Sequence[Floats], first: Ints, second: Ints) -> bool:
    """Whether paired rows have more in common than their label."""
    side, bar = event.astype(np.intp), max(LEAST_LIKENESS, 4 / np.sqrt(len(first)))
    for values in scores:
        rank = np.unique(values, return_inverse=True)[1].astype(float)
        rank -= (sum_by(side, rank) / np.bincount(side))[side]
        if rank[first] @ rank[second] > bar * rank[first] @ rank[first]:
            return True
    return False


def neighbours_agree(
    table: CountTable, probability: Floats, degrees_of_freedom: float, *, tied: bool
) -> bool:
    """Whether rows that lie close on the scores share their residuals, as near copies do.

    It sums the products of residuals within blocks of cells, of several shapes since copies may
    differ more in one score. A gamma distribution with the sum's skewness gives the test. The fit
    that gave `probability` has taken up some of the agreement, and the more so among copies.
    """
    cells = np.column_stack([table.cells[:, -2:], np.zeros(len(table), np.intp)])[:, :2]
    kept: Ints | slice = slice(None)
    if (step := len(table) // NEIGHBOUR_ENTRIES + 1) > 1:
        block = (cells[:, 0] >> 3) * 5 + (cells[:, 1] >> 3) * 7919
        kept = np.flatnonzero(block % (step | 1) == 0)
    cells, rows, p = cells[kept], table.sample.rows[kept].astype(float), probability[kept]
    if not len(rows):
        return False
    residual, variance = table.event[kept] - p, p * (1 - p)
    skew = variance * (1 - 2 * p)
    diagonal = [rows @ power for power in (residual**2, variance**2, skew**2, variance**3)]
    moments = rows * np.array([residual, variance, skew, variance**2])
    leverage = degrees_of_freedom / table.sample.rows.sum()
    least = LEAST_TIED_AGREEMENT if tied else LEAST_AGREEMENT
    widest = np.searchsorted(BLOCK_WIDTHS, np.log2(cells.max(axis=0) + 1))
    for a in BLOCK_WIDTHS[: widest[0] + 1]:
        for b in BLOCK_WIDTHS[: widest[1] + 1]:
            _, block = distinct_rows([cells[:, 0] >> a, cells[:, 1] >> b], len(rows))
            n = sum_by(block, rows)
            if n @ n > MOST_NEIGHBOURS * n.sum():
                break
            r, v = (sum_by(block, moment) for moment in moments[:2])
            neighbours, pairs = v @ (n - 1), v @ v - diagonal[1]
            excess = r @ r - diagonal[0] + neighbours * leverage * (max(a, b) < BLOCK_WIDTHS[-2])
            if excess < max(LEAST_TWINS * v.sum(), least * neighbours, 1e-9):
                continue
            s, squares = (sum_by(block, moment) for moment in moments[2:])
            third = 4 * (s @ s - diagonal[2]) + 8 * (v @ v**2 - 3 * v @ squares + 2 * diagonal[3])
            scale = max(third / (4 * pairs), 1e-6)
            shape = 2 * pairs / scale**2
            if gammaincc(shape, shape + excess / scale) < NEIGHBOUR_TEST_LEVEL:
                return True
    return False


def label_follows(key: Ints, label: Ints, *, named: bool, is_mark: bool = False) -> bool:
    """Whether the values of a column recur with one label, as those of an id do.

    Unless it is `named` like an id, they must also recur equally often: a feature that gives the
    label away does not. A mark varies between a row's repeats, so it need only agree significantly.
    """
    size, shares = np.bincount(key), np.bincount(label) / len(label)
    _, pair = distinct_rows([key, label], len(key))
    clashes = size @ size - np.sum(np.bincount(pair) ** 2)
    expected = size @ (size - 1) * (1 - shares @ shares)
    recurring = np.count_nonzero(size > 1) >= FEWEST_MULTIPLES and size.max() <= len(key) / 20
    if not recurring or expected < 2 * FEWEST_EXPECTED_CLASHES or len(size) > 0.9 * len(key):
        return False
    if is_mark:
        return bool(named and clashes < min(MOSTLY * expected, expected - 4 * np.sqrt(expected)))
    usual = np.bincount(size, size)[2:].max()
    return bool(clashes < expected / 4 if named else not clashes and usual >= 0.8 * len(key))

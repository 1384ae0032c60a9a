"""Dependence between neighbouring rows, for tables without `time` or `groups`.

The rows are cut into consecutive blocks, whose means follow the model of `dependence`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Floats, Ints
from scoregain.stats.binning.table import distinct_rows, is_even
from scoregain.stats.inference.dependence import BlockMeans, Laws, RandomEffects

FEWEST_BLOCKS, FEWEST_BLOCK_ROWS = 64, 4
"""Many blocks show weak dependence best. Their autocorrelation accounts for longer stretches."""
BETWEEN_BLOCKS = Laws.of({0: 1, 0.5: 1, 0.8: 1, 0.9: 1}, no_effect=0.5, smallest=0.25)
INDEPENDENT = 0.25
"""The posterior probability of no effect above which the rows count as independent. Their order
then has no influence at all on a result."""
NORMAL_QUANTILE = 1.96
SEARCHED_ROWS, MOST_RUNS_OF_A_VALUE, MOST_REVERSALS = 20_000, 3, 0.05
EVEN_RUNS = 0.1
"""The largest squared coefficient of variation of the lengths of a value's runs."""
FAR = 8
"""The distance, in rows, with which `_resembles_neighbours` compares that of neighbours."""
CLEAR_RESEMBLANCE, LEAST_RESEMBLANCE = 5.0, 0.2
"""In a sign test: the z-score, which overlapping rows inflate, and the mean sign."""


def block_bits(rows: int) -> int:
    """A block has 2 to this power of rows, so that a survey and the whole table agree on it."""
    return max(rows // FEWEST_BLOCKS, FEWEST_BLOCK_ROWS).bit_length() - 1


def effects_of(blocks: BlockMeans) -> RandomEffects | None:
    """The blocks' random effects, or None if the rows count as independent."""
    effects = blocks.fit(BETWEEN_BLOCKS)
    return effects if effects and effects.posterior[0] <= INDEPENDENT else None


def design_effect(blocks: BlockMeans, variance: float) -> float:
    """The factor by which dependence multiplies the variance of the mean of independent rows."""
    effects = effects_of(blocks) if variance > 0 else None
    return effects.widened(variance, NORMAL_QUANTILE) / variance if effects else 1.0


def block_means(position: Ints, rows: Ints | Floats, sums: Floats, squares: float) -> BlockMeans:
    """From each block's sum of the weighted, centred values, and the sum of all their squares.

    A row's weight counts as part of its value. The noise is pooled, since a few dependent rows say
    little about their block's.
    """
    share = rows / rows.sum()
    return BlockMeans(position, share, sums / share, squares / share)


@dataclass(frozen=True)
class RowOrder:
    """All rows in order, or an evenly spread sample of them."""

    block: Ints
    weight: Floats
    row_values: Callable[[Floats], Floats]
    """Gives each of these rows its value, from the values of the entries."""
    labels_dependent: bool = False

    def design_effect(self, values: Floats, variance: float) -> float:
        return design_effect(self.blocks(values), variance)

    def of_part(self, rows: Ints) -> "RowOrder":
        """The order of some of these rows, each of which is then an entry."""
        return RowOrder(self.block[rows], self.weight[rows], np.asarray)

    def blocks(self, values: Floats) -> BlockMeans:
        """The values must be roughly centred, because their mean is taken out after summing."""
        (starts, rows, weight), values = self._layout, self.row_values(values)
        if weight is None:
            sums = np.add.reduceat(values, starts)
            mean = sums.sum() / len(values)
            sums, squares = sums - mean * rows, max(values @ values - mean * sums.sum(), 0)
            sums, squares = sums / len(values), squares / len(values) ** 2
        else:
            weighted = weight * (values - weight @ values)
            sums, squares = np.add.reduceat(weighted, starts), weighted @ weighted
        return block_means(self.block[starts], rows, sums, float(squares))

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Floats | None]:
        """Each block's first row and number of rows, and each row's share of uneven weights."""
        starts = np.append(0, np.flatnonzero(self.block[1:] != self.block[:-1]) + 1)
        weight = None if is_even(self.weight) else self.weight / self.weight.sum()
        return starts, np.diff(starts, append=len(self.block)), weight


def is_sorted(columns: Iterable[NDArray[Any]]) -> bool:
    """Whether sorting by these columns, as a whole or within partitions, explains the order.

    Sorting by the label or by a score makes neighbours alike without making them dependent. A
    trend looks sorted too, but its neighbours are more alike than the sorted column explains.
    """
    columns = [*columns]
    searched = [column[:: 1 + len(column) // SEARCHED_ROWS] for column in columns]
    keys = [whole for whole, some in zip(columns, searched, strict=True) if _is_monotone(some)]
    if not keys:
        codes = [found for found in map(_codes_in_runs, searched) if found is not None]
        together = [distinct_rows(codes, len(codes[0]))[1]] if len(codes) > 1 else []
        if not any(map(_is_grouped, [*codes, *together])):
            return False
    numbers = [c[:SEARCHED_ROWS].astype(float) for c in columns if c.dtype.kind in "biuf"]
    axes = [np.arange(len(columns[0]))[:SEARCHED_ROWS], *(key[:SEARCHED_ROWS] for key in keys[-1:])]
    return not any(
        all(_resembles_neighbours(values, axis.astype(float)) for axis in axes)
        for values in numbers
    )


def _resembles_neighbours(values: Floats, key: Floats) -> bool:
    """Whether interpolating in the key between neighbours beats that between rows `FAR` away."""
    with np.errstate(all="ignore"):
        near, far = (_interpolation_errors(values, key, distance) for distance in (1, FAR))
        signs = np.nan_to_num(np.sign(np.abs(far) - np.abs(near)))
    sides = near[np.abs(near) > 0] > 0
    if np.count_nonzero(sides[1:] != sides[:-1]) <= len(near) / 8:  # smooth, or in a few steps
        return False
    untied = np.count_nonzero(signs)
    return bool(signs.sum() > max(CLEAR_RESEMBLANCE * untied**0.5, LEAST_RESEMBLANCE * untied))


def _interpolation_errors(values: Floats, key: Floats, distance: int) -> Floats:
    """The pseudo-residuals of Gasser, Sroka and Jennen-Steinmetz (1986), at a distance in rows."""
    at = np.arange(FAR, len(values) - FAR)
    before, after = at - distance, at + distance
    share = np.nan_to_num((key[at] - key[before]) / (key[after] - key[before]), nan=0.5)
    errors = values[at] - values[before] - share * (values[after] - values[before])
    errors[np.abs(errors) < 1e-6 * np.abs(values[at])] = 0  # rounding alone
    return np.asarray(errors / np.sqrt(1 + share**2 + (1 - share) ** 2))


def _is_monotone(values: NDArray[Any]) -> bool:
    if values.dtype.kind not in "iuf":
        return False
    steps = [np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])]
    return bool(min(steps) + 1 <= MOST_REVERSALS * max(steps))


def _codes_in_runs(values: NDArray[Any]) -> Ints | None:
    """Codes for a column of classes or whole numbers, if equal values mostly stand together."""
    changes = np.count_nonzero(values[1:] != values[:-1])
    if not 0 < changes < len(values) / FEWEST_BLOCK_ROWS:
        return None
    if values.dtype.kind == "f" and (np.nan_to_num(values, posinf=0, neginf=0) % 1).any():
        return None
    return np.unique_inverse(values.astype(str) if values.dtype == object else values)[1]


def _is_grouped(code: Ints) -> bool:
    """Whether each value has very few runs, or runs of nearly equal length, one per partition.

    The runs of dependent rows have very unequal lengths, as neighbouring clusters merge by chance.
    """
    starts, rows = np.flatnonzero(np.diff(code, prepend=-1)), np.bincount(code)
    if len(starts) > 1 + (len(code) - rows @ rows / len(code)) / 3:  # as many as chance gives
        return False
    usual = (rows / np.bincount(code[starts]))[code[starts]]
    spread = np.sum((np.diff(starts, append=len(code)) - usual) ** 2) / (usual @ usual)
    return bool(len(starts) <= MOST_RUNS_OF_A_VALUE * len(rows) or spread < EVEN_RUNS)

"""A score's coordinate on [0, 1] and its cells. No label is used here."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from scoregain.arrays import Bools, Floats, Ints

WINSOR_SHARE = 0.001
WINSOR_UNITS = 2
MOST_SPIKES = 8
FEWEST_CELLS, MOST_CELLS, CELL_STEP = 128, 1024, 64
ENOUGH_UNITS = 4_000_000
"""Here the cells hide under 0.1% of a gain, which no decision turns on."""
EVEN_STEPS = 1000
SKETCH_STEP = 0.005
"""On the logit of the rank: about a third of the finest cell."""
_PROBES = expit(
    np.concatenate([np.arange(-18, -4, 4 * SKETCH_STEP), np.arange(-4, 0, SKETCH_STEP)])
)
_PROBES = np.concatenate([_PROBES, [0.5], 1 - _PROBES[::-1]])


@dataclass(frozen=True)
class Coordinate:
    """Where each distinct value of a score lies on [0, 1]."""

    values: Floats
    mass: Floats
    position: Floats
    spike: Bools
    """Values so common that they may mean something of their own, such as an exact 0."""

    def standardised(self, values: Floats) -> Floats:
        """The position of any values, in standard deviations from the mean; NaN stays NaN."""
        if len(self.values) < 2:
            return values * 0
        centred = self.position - self.mass @ self.position
        return np.interp(values / 2, self.values / 2, centred / np.sqrt(self.mass @ centred**2))


@dataclass(frozen=True)
class Axis:
    """The cells of one score: first the ordered ones, then `levels` that have no order."""

    edges: Floats
    """The lowest value of each ordered cell but the first."""
    position: Floats
    centres: Floats
    """The score that lies at each ordered cell's position."""
    spikes: Ints
    levels: int

    @property
    def ordered(self) -> int:
        return len(self.position)

    @property
    def least_positive(self) -> float:
        return float(self.centres[self.centres > 0][0])

    @property
    def size(self) -> int:
        return self.ordered + self.levels


def sketch(values: Floats, mass: Floats | Ints) -> tuple[Floats, Floats]:
    """Merge runs of sorted values that are far finer than any cell. A common value stays alone."""
    if len(values) <= 2 * len(_PROBES):
        return values, mass.astype(float)
    reached = np.cumsum(mass)
    starts = _run_starts(values, np.searchsorted(reached, _PROBES * reached[-1]))
    return values[starts], np.add.reduceat(mass, starts).astype(float)


def sketch_rows(ascending: Floats) -> tuple[Floats, Floats]:
    """`sketch` from the sorted values of rows of equal weight, without reading them all."""
    starts = _run_starts(ascending, (_PROBES * len(ascending)).astype(np.intp))
    return ascending[starts], np.diff(starts, append=len(ascending)).astype(float)


def _run_starts(ascending: Floats, probed: Ints) -> Ints:
    """Cut round the probed values, and at even steps too, so that no run bridges a gap."""
    common = ascending[np.append(probed, [0, -1])]
    low, high = common[np.searchsorted(_PROBES, [WINSOR_SHARE, 1 - WINSOR_SHARE])]
    steps = [2 * np.linspace(low / 2, high / 2, EVEN_STEPS)]
    if low >= 0 and high <= 1:
        low, high = logit(np.clip([low, high], 1e-15, 1 - 1e-15))
        steps.append(expit(np.linspace(low, high, EVEN_STEPS)))
    before = np.searchsorted(ascending, np.concatenate([common, *steps]))
    starts = np.sort(np.append(before, np.searchsorted(ascending, common, "right")))
    return starts[(np.diff(starts, prepend=-1) > 0) & (starts < len(ascending))]


def find_coordinate(
    values: Floats, mass: Floats, units: int, *, is_probability: bool
) -> Coordinate:
    """Place sorted distinct values by the mean of their normal score and their own scale.

    Ranks alone blur the gap in a two-humped score; the own scale alone fails on heavy tails.
    """
    if len(values) < 2:
        return Coordinate(values, np.ones(len(values)), np.zeros(len(values)), values != values)
    mass = mass / mass.sum()
    spike = _spikes(mass, units)
    rank = np.clip(np.cumsum(mass) - mass / 2, 0.5 / units, 1 - 0.5 / units)
    normal = _to_unit_range(ndtri(rank))
    scale = _winsorised(values, np.where(spike, 0.0, mass), units, is_probability=is_probability)
    return Coordinate(values, mass, (normal + _to_unit_range(scale)) / 2, spike)


def cut_axis(coordinate: Coordinate, cells: int, levels: int) -> Axis:
    """Cut the coordinate into at most `cells` equal steps; a spike is a cell by itself."""
    starts_cell = np.ones(len(coordinate.values), dtype=bool)
    if len(starts_cell) > cells:
        step = np.minimum(coordinate.position * cells, cells - 1).astype(np.intp)
        starts_cell[1:] = (step[1:] != step[:-1]) | coordinate.spike[1:] | coordinate.spike[:-1]
    starts = np.flatnonzero(starts_cell)
    mass = np.add.reduceat(coordinate.mass, starts)
    position = np.add.reduceat(coordinate.mass * coordinate.position, starts) / mass
    spikes = np.flatnonzero(coordinate.spike[starts])
    lowest = coordinate.values[starts]
    highest = coordinate.values[np.append(starts[1:], len(starts_cell))[: len(starts)] - 1]
    halves = np.interp(position, coordinate.position, coordinate.values / 2) if len(mass) else mass
    return Axis(lowest[1:], position, np.clip(2 * halves, lowest, highest), spikes, levels)


def cells_needed(units: int, correlation: float) -> int:
    """Enough cells to keep what rounding hides well below the sampling error.

    Cells of width h (in standard deviations) hide a share h^2 / (6 (1 - r^2)) of what one score
    adds to another, and the relative error of that gain falls as 1 / sqrt(units).
    """
    units = min(units, ENOUGH_UNITS)
    unshared = np.clip(1 - correlation**2, 1e-9, 0.5)
    width = np.sqrt(6 * unshared * 1.5 / np.sqrt(units))
    span = -2 * ndtri(0.5 / units)
    return int(np.clip(CELL_STEP * np.ceil(span / width / CELL_STEP), FEWEST_CELLS, MOST_CELLS))


def _spikes(mass: Floats, units: int) -> Bools:
    spike = mass >= max(0.005, 10 / units)
    if spike.any():
        spike &= mass >= 5 * np.median(mass)
        candidates = np.flatnonzero(spike)
        spike[candidates[np.argsort(-mass[candidates])[MOST_SPIKES:]]] = False
    return spike


def _winsorised(values: Floats, mass: Floats, units: int, *, is_probability: bool) -> Floats:
    if is_probability:
        inside = values[(values > 0) & (values < 1)]
        if len(inside):
            # An exact 0 or 1 goes just beyond the most extreme proper probability.
            values = logit(np.clip(values, inside[0] / 2, 1 - max((1 - inside[-1]) / 2, 1e-16)))
            values = np.maximum(values, -750.0)
    share = min(max(WINSOR_SHARE, WINSOR_UNITS / units), 0.05)
    rank = np.cumsum(mass) / mass.sum()
    # The slack keeps the cut symmetric, and the same when every row is repeated.
    low, high = values[np.searchsorted(rank, [share + 1e-9, 1 - share - 1e-9])]
    return np.asarray(np.clip(values, low, high))


def _to_unit_range(ascending: Floats) -> Floats:
    halved = ascending / 2  # the span of huge values would overflow
    span = halved[-1] - halved[0]
    return np.asarray((halved - halved[0]) / span) if span > 0 else np.zeros(len(halved))


def class_axis(classes: int) -> Axis:
    """The axis of a known label. Two classes make a line, whose effect is not shrunk."""
    none = np.zeros(0)
    if classes == 2:
        return Axis(np.ones(1), np.arange(2.0), np.arange(2.0), none.astype(np.intp), 0)
    return Axis(none, none, none, none.astype(np.intp), classes)

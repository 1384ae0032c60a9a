"""Model matrices for one or more scores: spline bases, main effects and interactions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from itertools import combinations

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.stats.binning.axis import Axis
from scoregain.stats.binning.table import correlation
from scoregain.stats.fit.newton import FIXED, Penalty

DESIGN_CHUNK_VALUES = 4_000_000
MOST_GRID_CELLS = 2_000_000
NEAR_COPIES = 0.999
"""Above this correlation, only a few rows tell two scores' slopes apart."""
TIGHTER = 25.0
"""Takes the prior standard deviation of a slope from 10 logits to 2."""


class Effect(IntEnum):
    LINE = 0
    CURVE = 1
    OFFSET = 2
    JUMP = 3


@dataclass(frozen=True)
class Basis:
    """Columns over an axis's cells, each centred on the rows."""

    columns: Floats
    kind: Ints
    roughness: Floats
    """The curvature penalty of each column: 1 for the gentlest curve, 0 if it is no curve."""
    interacting: "Basis | None" = None
    """The basis to use in interactions, if not the leading columns of this one."""

    def with_line(self, values: Floats, mass: Floats) -> "Basis":
        """Add an unpenalised line through `values`, and penalise the former line as a curve.

        The new line can reach far, so it stays out of the interactions.
        """
        share = mass[: len(values)] / mass[: len(values)].sum()
        centred = values - share @ values
        line = np.pad(centred / (np.sqrt(share @ centred**2) or 1), (0, len(mass) - len(values)))
        kind, roughness = [Effect.LINE, Effect.CURVE, *self.kind[1:]], [0, 1, *self.roughness[1:]]
        columns = np.column_stack([line, self.columns])
        return Basis(columns, np.array(kind), np.array(roughness), self)

    def with_jump(self, start: int, stop: int, mass: Floats) -> "Basis":
        """Add an unpenalised step that raises the bins from `start` up to, but not including,
        `stop`.
        """
        lifted = (start <= np.arange(len(mass))) & (np.arange(len(mass)) < stop)
        column = lifted - mass @ lifted / mass.sum()
        columns = np.column_stack([self.columns, column])
        kind, roughness = np.append(self.kind, Effect.JUMP), np.append(self.roughness, 0.0)
        return replace(self, columns=columns, kind=kind, roughness=roughness)

    def leading(self, curves: int, offsets: int, lines: int = 1) -> "Basis":
        """The line, the gentlest curves and the most common offsets."""
        counts = {Effect.LINE: lines, Effect.CURVE: curves, Effect.OFFSET: offsets}
        keep = np.hstack([np.flatnonzero(self.kind == kind)[:n] for kind, n in counts.items()])
        return Basis(self.columns[:, keep], self.kind[keep], self.roughness[keep])


def make_basis(axis: Axis, mass: Floats, splines: int) -> Basis:
    """Penalised cubic splines on the ordered cells, and an offset for each level and spike."""
    mass = mass / mass.sum()
    smooth, roughness = _smooth_columns(axis.position, mass[: axis.ordered], splines)
    smooth = np.vstack([smooth, np.zeros((axis.levels, len(roughness)))])
    special = np.concatenate([axis.spikes, np.arange(axis.ordered, axis.size)])
    special = special[np.argsort(-mass[special], kind="stable")]
    special = special[mass[special] > 0]
    offsets = (np.arange(axis.size)[:, None] == special) - mass[special]
    kind = np.where(roughness > 0, Effect.CURVE, Effect.LINE)
    kind = np.pad(kind, (0, len(special)), constant_values=Effect.OFFSET)
    return Basis(np.hstack([smooth, offsets]), kind, np.pad(roughness, (0, len(special))))


def _smooth_columns(position: Floats, mass: Floats, splines: int) -> tuple[Floats, Floats]:
    """P-splines in Demmler-Reinsch form: orthonormal on the rows, with a diagonal penalty."""
    if np.count_nonzero(mass) < 2 or np.ptp(position[mass > 0]) == 0:
        return np.zeros((len(position), 0)), np.zeros(0)
    mass = mass / mass.sum()
    line = position - mass @ position
    line /= np.sqrt(mass @ line**2)
    curves = _cubic_splines(position, splines) @ _from_second_differences(splines)
    curves -= mass @ curves
    curves -= np.outer(line, (mass * line) @ curves)
    _, size, rotation = np.linalg.svd(np.sqrt(mass)[:, None] * curves, full_matrices=False)
    keep = np.flatnonzero(size > max(1e-5 * size[0], 1e-9))
    curves = curves @ rotation[keep].T / size[keep]
    return np.column_stack([line, curves]), np.concatenate([[0.0], (size[0] / size[keep]) ** 2])


@cache
def _from_second_differences(splines: int) -> Floats:
    return np.asarray(np.linalg.pinv(np.diff(np.eye(splines), 2, axis=0)))


def _cubic_splines(position: Floats, splines: int) -> Floats:
    """B-splines on even knots, where they have a closed form; scipy.interpolate is slow to load."""
    distance = np.abs(position[:, None] * (splines - 3) + 1 - np.arange(splines))
    outer, inner = np.maximum(2 - distance, 0), np.maximum(1 - distance, 0)
    return np.asarray((outer * outer**2 - 4 * inner * inner**2) / 6)


class Design:
    """The model matrix on occupied cells; `cells` has one column for each basis."""

    def __init__(self, bases: Sequence[Basis], cells: Ints) -> None:
        self.cells = cells
        self.mains = list(bases)
        size = _interaction_size(len(bases))
        self.factors = [(basis.interacting or basis).leading(*size) for basis in bases]
        self.pairs = list(combinations(range(len(bases)), 2))
        self.penalty = self._penalty()
        self.width = len(self.penalty.group)
        self._whole: Floats | None = None

    def predict(self, coefficients: Floats) -> Floats:
        """X b"""
        return np.concatenate([matrix @ coefficients for _, matrix in self._chunks()])

    def project(self, values: Floats) -> Floats:
        """X' v"""
        return np.asarray(sum(values[rows] @ matrix for rows, matrix in self._chunks()))

    def gram(self, weights: Floats) -> Floats:
        """X' diag(w) X"""
        scaled = (matrix * np.sqrt(weights[rows, None]) for rows, matrix in self._chunks())
        return np.asarray(sum(matrix.T @ matrix for matrix in scaled))

    def matrix(self) -> Floats:
        return self._matrix(self.cells)

    def lines(self) -> list[tuple[int, Floats]]:
        """Each score's line: its place among the coefficients, and its value in each cell."""
        starts = np.cumsum([1, *(basis.columns.shape[1] for basis in self.mains)])
        return [
            (int(starts[a]), basis.columns[self.cells[:, a], 0])
            for a, basis in enumerate(self.mains)
            if Effect.LINE in basis.kind
        ]

    def split(self, coefficients: Floats) -> tuple[float, list[Floats], list[Floats]]:
        """The intercept, each main effect on its cells, and each pair's matrix of coefficients."""
        widths = [factor.columns.shape[1] for factor in self.factors]
        shapes = [(widths[a], widths[b]) for a, b in self.pairs]
        sizes = [basis.columns.shape[1] for basis in self.mains] + [p * q for p, q in shapes]
        parts = iter(np.split(coefficients[1:], np.cumsum(sizes, dtype=np.intp)))
        mains = [basis.columns @ next(parts) for basis in self.mains]
        return float(coefficients[0]), mains, [next(parts).reshape(shape) for shape in shapes]

    def _chunks(self) -> Iterator[tuple[slice, Floats]]:
        step = DESIGN_CHUNK_VALUES // self.width
        if len(self.cells) <= 8 * step:
            if self._whole is None:
                self._whole = self._matrix(self.cells)
            yield slice(None), self._whole
            return
        for start in range(0, len(self.cells), step):
            yield slice(start, start + step), self._matrix(self.cells[start : start + step])

    def _matrix(self, cells: Ints) -> Floats:
        """Stored by column, which makes the products of a narrow matrix several times faster."""
        mains, factors = (
            [basis.columns.T.take(cells[:, a], axis=1) for a, basis in enumerate(bases)]
            for bases in (self.mains, self.factors)
        )
        products = [_row_products(factors[a].T, factors[b].T).T for a, b in self.pairs]
        return np.vstack([np.ones(len(cells)), *mains, *products]).T

    def _penalty(self) -> Penalty:
        """Give each kind of term a separate penalty, so that absent effects can shrink to zero."""
        groups, shapes = [np.array([FIXED])], [np.ones(1)]
        for a, basis in enumerate(self.mains):
            free = (basis.kind == Effect.LINE) | (basis.kind == Effect.JUMP)
            groups.append(np.where(free, FIXED, 4 * a + basis.kind))
            shapes.append(np.maximum(basis.roughness, 1.0))
        for block, (a, b) in enumerate(self.pairs, start=len(self.mains)):
            first, second = self.factors[a], self.factors[b]
            roughness = np.add.outer(first.roughness, second.roughness).ravel()
            offset = np.logical_or.outer(first.kind == Effect.OFFSET, second.kind == Effect.OFFSET)
            groups.append(4 * block + 2 * offset.ravel() + (roughness > 0))
            shapes.append(np.maximum(roughness, 1.0))
        return Penalty(np.concatenate(groups), np.concatenate(shapes))


class GridDesign(Design):
    """The same matrix for two scores, never formed: products go through the grid of cells.

    These are the row-tensor identities of generalised linear array models (Currie, Durban and
    Eilers 2006), which make the cost of a step all but independent of the occupied cells.
    """

    def __init__(self, bases: Sequence[Basis], cells: Ints) -> None:
        super().__init__(bases, cells)
        first, second = (basis.columns for basis in self.mains)
        self._main = np.hstack([np.ones((len(first), 1)), first]), second
        self._factor = self.factors[0].columns, self.factors[1].columns
        self._squares, places = zip(*map(_distinct_products, self._factor), strict=True)
        pairs = np.add.outer(places[0] * self._squares[1].shape[1], places[1])
        size = len(places[0]) * len(places[1])
        self._pair_places = pairs.transpose(0, 2, 1, 3).reshape(size, size)
        self._left = np.vstack([self._main[0].T, self._factor[0].T, self._squares[0].T])
        self._mixed = [_row_products(*pair) for pair in zip(self._main, self._factor, strict=True)]
        ends = np.cumsum([0, len(first.T) + 1, len(second.T), size]).tolist()
        self._blocks = [*map(slice, ends, ends[1:])]
        self._flat = cells[:, 0] * len(second) + cells[:, 1]
        self._grid = np.zeros((len(first), len(second)))

    def predict(self, coefficients: Floats) -> Floats:
        (a, b), (u, v) = self._main, self._factor
        on_a, on_b, on_pair = (coefficients[block] for block in self._blocks)
        left = np.column_stack([u @ on_pair.reshape(u.shape[1], v.shape[1]), a @ on_a, a[:, 0]])
        right = np.column_stack([v, np.ones(len(b)), b @ on_b])
        return np.asarray((left @ right.T).take(self._flat))

    def project(self, values: Floats) -> Floats:
        (a, b), (u, v), grid = self._main, self._factor, self._on_grid(values)
        return np.concatenate([grid.sum(1) @ a, grid.sum(0) @ b, (u.T @ grid @ v).ravel()])

    def gram(self, weights: Floats) -> Floats:
        (a, b), (u, v), grid = self._main, self._factor, self._on_grid(weights)
        p, q, (on_a, on_b, on_pair) = u.shape[1], v.shape[1], self._blocks
        # One pass over the grid serves every block that has a column of the first score.
        a_grid, u_grid, squares_grid = np.split(self._left @ grid, [a.shape[1], a.shape[1] + p])
        gram = np.empty((self.width, self.width))
        gram[on_a, on_a] = (a.T * grid.sum(1)) @ a
        gram[on_b, on_b] = (b.T * a_grid[0]) @ b  # the first column of `a` is the intercept's
        gram[on_a, on_b] = a_grid @ b
        gram[on_a, on_pair] = (self._mixed[0].T @ (grid @ v)).reshape(a.shape[1], p * q)
        swapped = (self._mixed[1].T @ u_grid.T).reshape(b.shape[1], q, p)
        gram[on_b, on_pair] = swapped.transpose(0, 2, 1).reshape(b.shape[1], p * q)
        gram[on_pair, on_pair] = (squares_grid @ self._squares[1]).take(self._pair_places)
        gram[on_b, on_a] = gram[on_a, on_b].T
        gram[on_pair, : on_b.stop] = gram[: on_b.stop, on_pair].T
        return gram

    def _on_grid(self, values: Floats) -> Floats:
        self._grid.ravel()[self._flat] = values
        return self._grid


def make_design(bases: Sequence[Basis], cells: Ints) -> Design:
    grid = len(bases) == 2 and len(bases[0].columns) * len(bases[1].columns) <= MOST_GRID_CELLS
    return GridDesign(bases, cells) if grid else Design(bases, cells)


def penalty_on(design: Design, totals: Floats) -> Penalty:
    """The design's penalty, tightened on the slopes of scores that are almost collinear."""
    shape = design.penalty.shape.copy()
    for (a, first), (b, second) in combinations(design.lines(), 2):
        if correlation(first, second, totals) > NEAR_COPIES:
            shape[[a, b]] = TIGHTER
    return Penalty(design.penalty.group, shape)


def _interaction_size(scores: int) -> tuple[int, int]:
    """How many curves and offsets each score contributes to an interaction."""
    return {2: (7, 20), 3: (4, 8), 4: (2, 4)}.get(scores, (1, 2))


def _distinct_products(columns: Floats) -> tuple[Floats, Ints]:
    """The products of each two columns, taken once, and the place of each pair among them."""
    first, second = np.triu_indices(columns.shape[1])
    places = np.empty((columns.shape[1],) * 2, dtype=np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return columns[:, first] * columns[:, second], places


def _row_products(first: Floats, second: Floats) -> Floats:
    products = first[:, :, None] * second[:, None, :]
    return products.reshape(len(first), first.shape[1] * second.shape[1])

"""Model matrices for one or more scores: main effects and pairwise interactions."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.stats.basis import Basis, Kind
from scoregain.stats.penalised import FIXED, Penalty

CHUNK_VALUES = 4_000_000


class Design:
    """The model matrix on occupied cells; `cells` has one column for each basis."""

    def __init__(self, bases: Sequence[Basis], cells: Ints) -> None:
        self.cells = cells
        self.mains = list(bases)
        self.factors = [basis.leading(*_interaction_size(len(bases))) for basis in bases]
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
            if Kind.LINE in basis.kind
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
        step = CHUNK_VALUES // self.width
        if len(self.cells) <= 8 * step:
            if self._whole is None:
                self._whole = self._matrix(self.cells)
            yield slice(None), self._whole
            return
        for start in range(0, len(self.cells), step):
            yield slice(start, start + step), self._matrix(self.cells[start : start + step])

    def _matrix(self, cells: Ints) -> Floats:
        mains = [basis.columns[cells[:, a]] for a, basis in enumerate(self.mains)]
        factors = [basis.columns[cells[:, a]] for a, basis in enumerate(self.factors)]
        products = [_row_products(factors[a], factors[b]) for a, b in self.pairs]
        return np.hstack([np.ones((len(cells), 1)), *mains, *products])

    def _penalty(self) -> Penalty:
        """Each kind of term has its own penalty, so that what is not there can shrink away."""
        groups, shapes = [np.array([FIXED])], [np.ones(1)]
        for a, basis in enumerate(self.mains):
            groups.append(
                np.where(np.isin(basis.kind, (Kind.LINE, Kind.STEP)), FIXED, 4 * a + basis.kind)
            )
            shapes.append(np.maximum(basis.roughness, 1.0))
        for block, (a, b) in enumerate(self.pairs, start=len(self.mains)):
            first, second = self.factors[a], self.factors[b]
            roughness = np.add.outer(first.roughness, second.roughness).ravel()
            offset = np.logical_or.outer(first.kind == Kind.OFFSET, second.kind == Kind.OFFSET)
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
        self._squares = [_row_products(factor, factor) for factor in self._factor]
        self._mixed = [_row_products(*pair) for pair in zip(self._main, self._factor, strict=True)]
        self._flat = cells[:, 0] * len(second) + cells[:, 1]
        self._grid = np.zeros((len(first), len(second)))

    def predict(self, coefficients: Floats) -> Floats:
        (a, b), (u, v) = self._main, self._factor
        on_a, on_b, on_pair = np.split(coefficients, np.cumsum([a.shape[1], b.shape[1]]))
        left = np.column_stack([u @ on_pair.reshape(u.shape[1], v.shape[1]), a @ on_a, a[:, 0]])
        right = np.column_stack([v, np.ones(len(b)), b @ on_b])
        return np.asarray((left @ right.T).ravel()[self._flat])

    def project(self, values: Floats) -> Floats:
        (a, b), (u, v), grid = self._main, self._factor, self._on_grid(values)
        return np.concatenate([grid.sum(1) @ a, grid.sum(0) @ b, (u.T @ grid @ v).ravel()])

    def gram(self, weights: Floats) -> Floats:
        (a, b), (u, v), grid = self._main, self._factor, self._on_grid(weights)
        p, q = u.shape[1], v.shape[1]
        a_b = a.T @ grid @ b
        a_pair = (self._mixed[0].T @ (grid @ v)).reshape(a.shape[1], p * q)
        swapped = (self._mixed[1].T @ (grid.T @ u)).reshape(b.shape[1], q, p)
        b_pair = swapped.transpose(0, 2, 1).reshape(b.shape[1], p * q)
        pair = (self._squares[0].T @ grid @ self._squares[1]).reshape(p, p, q, q)
        return np.block(
            [
                [(a.T * grid.sum(1)) @ a, a_b, a_pair],
                [a_b.T, (b.T * grid.sum(0)) @ b, b_pair],
                [a_pair.T, b_pair.T, pair.transpose(0, 2, 1, 3).reshape(p * q, p * q)],
            ]
        )

    def _on_grid(self, values: Floats) -> Floats:
        self._grid.ravel()[self._flat] = values
        return self._grid


def make_design(bases: Sequence[Basis], cells: Ints) -> Design:
    return GridDesign(bases, cells) if len(bases) == 2 else Design(bases, cells)


def _interaction_size(scores: int) -> tuple[int, int]:
    """Curves and offsets a score brings to each interaction: fewer as the pairs multiply."""
    return {2: (7, 20), 3: (4, 8), 4: (2, 4)}.get(scores, (1, 2))


def _row_products(first: Floats, second: Floats) -> Floats:
    products = first[:, :, None] * second[:, None, :]
    return products.reshape(len(first), first.shape[1] * second.shape[1])

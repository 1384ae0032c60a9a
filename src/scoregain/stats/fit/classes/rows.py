"""Models' log probabilities, laid out in blocks of one fold that fit a processor's cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from scoregain.arrays import Floats, Ints
from scoregain.deploy.softmax import floored_logs
from scoregain.threads import side_by_side

MOST_DEPARTING_CLASSES = 300
"""Beyond this, no class has slopes of its own, and the curve has few knots."""
BLOCK_VALUES, SAMPLED_VALUES = 200_000, 300_000


@dataclass(frozen=True)
class View:
    """One model's probabilities, NaN where it is missing, and the knots of its curve."""

    matrix: Floats
    floor: float
    knots: Floats

    @classmethod
    def of(cls, matrix: Floats, floor: float | None = None) -> "View":
        ascending = _sorted_sample(matrix)
        floor = _floor_below(ascending) if floor is None else floor
        np.maximum(ascending, floor, out=ascending)
        # Of many classes nearly all are unlikely, so the knots also follow the probability mass.
        reached, wide = np.cumsum(ascending), matrix.shape[1] > MOST_DEPARTING_CLASSES
        shares = [0.02, 0.1, 0.4, 0.97] if wide else [0.25, 0.5, 0.75, 0.97]
        by_mass = np.searchsorted(reached, np.array(shares) * reached[-1:].sum())
        by_count = (ndtr(np.linspace(-3, 1, 1 if wide else 8)) * len(ascending)).astype(np.intp)
        knots = ascending[np.concatenate([by_count, by_mass])] if len(ascending) else ascending
        return cls(matrix, floor, np.unique(np.round(np.log(knots), 6)))

    def centred(self, rows: Any = slice(None)) -> Floats:
        logs = floored_logs(self.matrix[rows], self.floor)
        return np.asarray(logs - logs.mean(axis=1, keepdims=True))

    @property
    def bends(self) -> int:
        return max(len(self.knots) - 1, 0)

    @cached_property
    def position(self) -> Floats:
        """The intercepts and slopes, by segment, that map a log probability to its knot index.

        On that scale, the curve is equally flexible where the knots are dense and where they are
        sparse.
        """
        slopes = 1 / np.diff(self.knots)
        intercepts = np.arange(self.bends) - slopes * self.knots[:-1]
        return np.array([[0, *intercepts, self.bends], [0, *slopes, 0]])

    @cached_property
    def hinges(self) -> Floats:
        """The intercepts and slopes of the hinge functions, by segment and hinge."""
        hinge = np.arange(self.bends)
        active = np.arange(self.bends + 2)[:, None] > hinge
        return (self.position[:, :, None] - np.array([hinge, 0 * hinge])[:, None]) * active

    def take(self, rows: Any) -> "View":
        return replace(self, matrix=self.matrix[rows])


@dataclass(frozen=True)
class Block:
    """Some rows of one fold, as class-by-row arrays for each model. Missing logs are 0."""

    rows: Ints
    fold: int
    label: Ints
    true_class: Ints
    """The index of each row's class in a flattened class-by-row array."""
    logs: list[Floats]
    segments: list[NDArray[np.uint8]]

    def of(self, models: Sequence[int]) -> "Block":
        logs, segments = [self.logs[at] for at in models], [self.segments[at] for at in models]
        return replace(self, logs=logs, segments=segments)


def precision_for(classes: int) -> Any:
    """The type of the blocks. With very many classes, single precision more than halves the time.

    Its rounding errors are then far below the tolerance of the fits.
    """
    return np.float32 if classes > MOST_DEPARTING_CLASSES else np.float64


def block_of(views: Sequence[View], label: Ints, rows: Ints, fold: int = 0) -> Block:
    logs, segments = [], []
    for view in views:
        by_class = view.matrix.T  # `take` is quicker, but would first copy any other layout whole
        chosen = by_class.take(rows, axis=1) if by_class.flags.c_contiguous else by_class[:, rows]
        model_logs = np.ascontiguousarray(chosen, dtype=float)
        np.log(np.maximum(model_logs, view.floor, out=model_logs), out=model_logs)
        model_logs = model_logs.astype(precision_for(len(model_logs)), copy=False)
        model_logs[:, np.isnan(model_logs[0])] = 0
        segment = np.zeros(model_logs.shape, dtype=np.uint8)
        for knot in view.knots.tolist():  # for so few knots, far quicker than a search
            segment += (model_logs >= knot).view(np.uint8)
        logs.append(model_logs)
        segments.append(segment)
    label = label.take(rows)
    return Block(rows, fold, label, label * len(rows) + np.arange(len(rows)), logs, segments)


def blocks_of(views: Sequence[View], label: Ints, fold: Ints, classes: int) -> list[Block]:
    pieces = []
    for number in np.flatnonzero(np.bincount(fold)).tolist():
        rows = np.flatnonzero(fold == number)
        parts = -(-len(rows) * classes // BLOCK_VALUES)
        pieces += [(part, number) for part in np.array_split(rows, min(parts, len(rows)))]
    values = len(fold) * classes
    return list(side_by_side(lambda piece: block_of(views, label, *piece), pieces, values))


def floor_of(probabilities: Floats) -> float:
    """The probability that replaces an exact 0: just below the smallest positive ones."""
    return _floor_below(_sorted_sample(probabilities))


def _sorted_sample(probabilities: Floats) -> Floats:
    some = probabilities[:: max(probabilities.size // SAMPLED_VALUES, 1)].ravel("K")
    ascending = np.sort(some)
    return ascending[: np.searchsorted(ascending, np.nan)]


def _floor_below(ascending: Floats) -> float:
    positive = ascending[np.searchsorted(ascending, 0, "right") :]
    return (
        float(np.clip(np.quantile(positive, 0.0005) / 2, 1e-300, 0.01)) if len(positive) else 0.01
    )

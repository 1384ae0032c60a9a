"""The columns that describe one score in a model: a line, curves around it, and offsets."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.stats.axis import Axis


class Kind(IntEnum):
    LINE = 0
    CURVE = 1
    OFFSET = 2
    STEP = 3


@dataclass(frozen=True)
class Basis:
    """Columns over an axis's cells, each centred on the rows."""

    columns: Floats
    kind: Ints
    roughness: Floats
    """The curvature penalty of each column: 1 for the gentlest curve, 0 if it is no curve."""

    def with_step(self, start: int, stop: int, mass: Floats) -> "Basis":
        """With a free jump that lifts the cells from `start` to before `stop`."""
        lifted = (start <= np.arange(len(mass))) & (np.arange(len(mass)) < stop)
        column = lifted - mass @ lifted / mass.sum()
        columns = np.column_stack([self.columns, column])
        return Basis(columns, np.append(self.kind, Kind.STEP), np.append(self.roughness, 0.0))

    def leading(self, curves: int, offsets: int) -> "Basis":
        """The line, the gentlest curves and the most common offsets."""
        keep = np.concatenate(
            [
                np.flatnonzero(self.kind == kind)[:count]
                for kind, count in ((Kind.LINE, 1), (Kind.CURVE, curves), (Kind.OFFSET, offsets))
            ]
        )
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
    kind = np.concatenate(
        [np.where(roughness > 0, Kind.CURVE, Kind.LINE), np.full(len(special), Kind.OFFSET)]
    )
    return Basis(np.hstack([smooth, offsets]), kind, np.pad(roughness, (0, len(special))))


def _smooth_columns(position: Floats, mass: Floats, splines: int) -> tuple[Floats, Floats]:
    """P-splines in Demmler-Reinsch form: orthonormal on the rows, with a diagonal penalty."""
    if np.count_nonzero(mass) < 2 or np.ptp(position[mass > 0]) == 0:
        return np.zeros((len(position), 0)), np.zeros(0)
    mass = mass / mass.sum()
    line = position - mass @ position
    line /= np.sqrt(mass @ line**2)
    second_differences = np.diff(np.eye(splines), 2, axis=0)
    curves = _cubic_splines(position, splines) @ np.linalg.pinv(second_differences)
    curves -= mass @ curves
    curves -= np.outer(line, (mass * line) @ curves)
    _, size, rotation = np.linalg.svd(np.sqrt(mass)[:, None] * curves, full_matrices=False)
    keep = np.flatnonzero(size > max(1e-5 * size[0], 1e-9))
    curves = curves @ rotation[keep].T / size[keep]
    return np.column_stack([line, curves]), np.concatenate([[0.0], (size[0] / size[keep]) ** 2])


def _cubic_splines(position: Floats, splines: int) -> Floats:
    """B-splines on even knots, where they have a closed form; scipy.interpolate is slow to load."""
    distance = np.abs(position[:, None] * (splines - 3) + 1 - np.arange(splines))
    return np.asarray((np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6)

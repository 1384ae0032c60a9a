"""Ridge multinomial regression on the log probabilities of one or more models."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np
from scipy.linalg import block_diag

from scoregain.arrays import Floats, Ints
from scoregain.deploy.softmax import Layer, Term, log_softmax
from scoregain.stats.penalised import FIXED, Penalty

MOST_MIXED_CLASSES = 12
"""Beyond this, a class's logit reads only that class's own column of each model."""
CHUNK_VALUES = 500_000


class Multinomial:
    """Each model has a free slope, and penalised departures from it: by class, and across classes.

    `logs` are centred log probabilities. Each value of `level` has its own intercepts.
    """

    def __init__(
        self, logs: Sequence[Floats], label: Ints, classes: int, weight: Floats, level: Ints
    ) -> None:
        self.label, self.classes, self.weight = label, classes, weight
        self.levels, self.models = int(level.max()) + 1, len(logs)
        self.mixed = classes <= MOST_MIXED_CLASSES or not logs
        flags = np.eye(self.levels)[level]
        if self.mixed:
            self.features = np.hstack([flags, *logs])[:, None, :]
        else:
            spread = np.broadcast_to(flags[:, None, :], (len(label), classes, self.levels))
            self.features = np.dstack([spread, *logs])
        self.expand, self.penalty = self._layout()

    def weighted(self, weight: Floats) -> "Multinomial":
        other = copy(self)
        other.weight = weight
        return other

    def null_model(self) -> tuple[Floats, float]:
        totals = np.bincount(self.label, self.weight, self.classes) + 0.1
        start = np.zeros(len(self.penalty.group))
        logs = np.log(totals) - np.log(totals).mean()
        start[: self.classes * self.levels] = np.repeat(logs, self.levels)
        return start, float(totals @ (1 - totals / totals.sum()) / self.classes)

    def evaluate(self, coefficients: Floats) -> tuple[Floats, float]:
        """The logits are log probabilities."""
        matrix = self._matrix(coefficients)
        if self.mixed:
            logs = log_softmax((matrix @ self.features[:, 0].T).T)
        else:
            logs = log_softmax(np.einsum("nkf,kf->nk", self.features, matrix))
        return logs, float(-self.weight @ logs[np.arange(len(logs)), self.label])

    def derivatives(self, logit: Floats) -> tuple[Floats, Floats]:
        width = self.features.shape[2]
        gradient, blocks = np.zeros((self.classes, width)), np.zeros((self.classes, width, width))
        outer = np.zeros((self.classes * width,) * 2)
        for rows in self._chunks():
            chance, root = np.exp(logit[rows]), np.sqrt(self.weight[rows])
            features = self.features[rows] * root[:, None, None]
            scaled = chance[:, :, None] * features
            flat = scaled.reshape(len(rows), -1)
            outer += flat.T @ flat
            residual = (np.eye(self.classes)[self.label[rows]] - chance) * root[:, None]
            if self.mixed:
                gradient += residual.T @ features[:, 0]
                blocks += (flat.T @ features[:, 0]).reshape(blocks.shape)
            else:
                gradient += np.einsum("nk,nkf->kf", residual, features)
                blocks += scaled.transpose(1, 2, 0) @ features.transpose(1, 0, 2)
        gram = self.expand.T @ (block_diag(*blocks) - outer) @ self.expand
        return gradient.ravel() @ self.expand, gram

    def layer(self, coefficients: Floats, places: Sequence[int]) -> Layer:
        """The fit as it ships; `places` says where the blend lists each model."""
        matrix, terms = self._matrix(coefficients), []
        for model, place in enumerate(places):
            if self.mixed:
                block = matrix[:, 1 + model * self.classes :][:, : self.classes]
                own = np.diag(block)
                terms.append(Term(place, own.tolist(), (block - np.diag(own)).tolist()))
            else:
                terms.append(Term(place, matrix[:, 1 + model].tolist()))
        return Layer(matrix[:, 0].tolist(), terms)

    def _matrix(self, coefficients: Floats) -> Floats:
        return (self.expand @ coefficients).reshape(self.classes, -1)

    def _chunks(self) -> Iterator[Ints]:
        rows = np.flatnonzero(self.weight)
        step = max(CHUNK_VALUES // len(self.expand), 500)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def _layout(self) -> tuple[Floats, Penalty]:
        """The map from the coefficients to a matrix of classes by features."""
        size, width = self.classes, self.features.shape[2]
        place = np.arange(size * width).reshape(size, width)
        columns: list[tuple[Ints, int]] = [(at, FIXED) for at in place[:, : self.levels].ravel()]
        for model in range(self.models):
            if self.mixed:
                block = place[:, self.levels + model * size :][:, :size]
                own, across = np.diag(block), block[~np.eye(size, dtype=bool)]
            else:
                own, across = place[:, self.levels + model], place[:0, 0]
            columns += [(own, FIXED), *((at, 2 * model) for at in own)]
            columns += [(at, 2 * model + 1) for at in across]
        expand = np.zeros((size * width, len(columns)))
        for column, (rows, _) in enumerate(columns):
            expand[rows, column] = 1
        return expand, Penalty(np.array([group for _, group in columns]), np.ones(len(columns)))


def floor_of(probabilities: Floats) -> float:
    """Where an exact 0 goes: just below the smallest probabilities, since its log has no end."""
    some = probabilities[:: max(probabilities.size // 300_000, 1)]
    positive = some[some > 0]
    return (
        float(np.clip(np.quantile(positive, 0.0005) / 2, 1e-300, 0.01)) if len(positive) else 0.01
    )

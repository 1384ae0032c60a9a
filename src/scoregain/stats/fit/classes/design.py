"""The logits of many classes, as a function of one or more models' log probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace as with_fields
from scipy.linalg import block_diag

from scoregain.arrays import Floats, Ints
from scoregain.deploy.softmax import Layer, Term
from scoregain.stats.fit.classes.rows import MOST_DEPARTING_CLASSES, Block, View, precision_for
from scoregain.stats.fit.newton import FIXED, Penalty

MOST_MIXED_CLASSES = 12
"""Beyond this, a class's logit reads only that class's own column of each model."""
FLAT = 1e-3
"""A curve that rises less than this, in logits, is not shipped."""


@dataclass(frozen=True)
class Weights:
    """Coefficients in the form that is quickest to apply."""

    matrix: Floats
    """Indexed by class and feature."""
    lines: list[Floats]
    """For each model, the intercept and slope of the shared curve in each segment."""


class ClassDesign:
    """The model matrix: a free slope per model and, unless `plain`, penalised departures from it.

    These are a slope for each class, on its centred and on its bare log probability, the second
    of which undoes a temperature for each class; slopes across classes; and a curve that all
    classes share. Each value of `level` has its own intercepts.

    The coefficients are those that `expand` maps to a matrix of classes by features, and then those
    that all classes share.
    """

    def __init__(self, views: Sequence[View], classes: int, level: Ints, *, plain: bool) -> None:
        self.views, self.classes, self.level, self.plain = views, classes, level, plain
        self.levels, self.models = int(level.max()) + 1, len(views)
        self.wide = classes > MOST_DEPARTING_CLASSES
        self.dtype = precision_for(classes if views else 0)
        self.departs = not (plain or self.wide)
        self.mixed = self.departs and classes <= MOST_MIXED_CLASSES
        self.bends = [0 if plain else view.bends for view in views]
        model_features = self.models * (classes + 1 if self.mixed else 2 * self.departs)
        self.width = self.levels + model_features
        self.shared = sum(self.bends) + self.models * (not self.departs)
        self.expand, self.slopes, self.penalty = self._layout()

    def weights(self, coefficients: Floats) -> Weights:
        per_class, shared = np.split(coefficients, [self.expand.shape[1]])
        slopes = np.zeros(self.models) if self.departs else shared[: self.models]
        lines = []
        for view, curve, slope in zip(self.views, self._curves(coefficients), slopes, strict=True):
            hinges = view.hinges @ curve if len(curve) else np.zeros((2, 1))
            lines.append((hinges + np.array([[0], [slope]])).astype(self.dtype))
        return Weights((self.expand @ per_class).reshape(self.classes, -1), lines)

    def logits(self, weights: Weights, block: Block) -> Floats:
        """The logits of a block, indexed by class and row."""
        matrix, level = weights.matrix, self.level[block.rows] if self.levels > 1 else [0]
        logits = np.empty((self.classes, len(block.rows)), self.dtype)
        logits[:] = matrix[:, level]
        for model, logs in enumerate(block.logs):
            intercepts, slopes = weights.lines[model]
            if not (self.bends[model] or self.departs):
                logits += slopes * logs
                continue
            if self.bends[model]:
                segment = block.segments[model].astype(np.intp)
                logits += intercepts.take(segment, mode="wrap")
                line = slopes.take(segment, mode="wrap")
            else:
                line = np.broadcast_to(slopes, logs.shape).copy()
            if self.departs:
                column_weights = matrix[:, self._columns(model)]
                on_mean = matrix[:, model - self.models, None]
                if self.mixed:
                    shift = (on_mean - column_weights.sum(axis=1, keepdims=True)) / self.classes
                    logits += (column_weights + shift) @ logs
                else:
                    line += column_weights
                    logits += (on_mean - column_weights) * logs.mean(axis=0)
            line *= logs
            logits += line
        return logits

    def project(self, residual: Floats, block: Block) -> Floats:
        """X'r, before `expand`: see `expanded`."""
        matrix, slopes, curves = np.empty((self.classes, self.width)), [], []
        spare = np.empty_like(residual)
        matrix[:, : self.levels] = residual.dot(self._flags(block).T)
        for model, (view, logs) in enumerate(zip(self.views, block.logs, strict=True)):
            if self.mixed:
                products = residual.dot(logs.T)
                matrix[:, model - self.models] = on_mean = products.mean(axis=1)
                matrix[:, self._columns(model)] = products - on_mean[:, None]
            elif self.departs:
                matrix[:, model - self.models] = on_mean = residual.dot(logs.mean(axis=0))
                matrix[:, self.levels + model] = np.einsum("km,km->k", residual, logs) - on_mean
            else:
                slopes.append(np.vdot(residual, logs))
            if self.bends[model]:
                # A row's residuals sum to 0, so a hinge counts only up to a constant.
                hinges = (np.maximum(logs, knot, out=spare) for knot in view.knots.tolist())
                sums = [float(np.vdot(residual, hinge)) for hinge in hinges]
                curves.append((np.diff(sums) / -np.diff(view.knots))[::-1].cumsum()[::-1])
        return np.concatenate([matrix.ravel(), slopes, *curves])

    def gram(self, probability: Floats, weight: Floats, block: Block) -> Floats:
        """The Fisher information, before `expand`."""
        root, size = np.sqrt(weight := weight.astype(self.dtype)), self.classes * self.width
        features = self._features(block) * root
        scaled = probability[:, None] * features
        flat, gram = scaled.reshape(size, -1), np.zeros((size + self.shared,) * 2)
        if self.width == 1:
            np.fill_diagonal(gram[:size, :size], flat @ root)
        else:
            gram[:size, :size] = block_diag(*(scaled @ features.swapaxes(-1, -2)))
        gram[:size, :size] -= flat @ flat.T
        if self.shared:
            shared = self._shared_features(block)
            shared -= np.einsum("jkm,km->jm", shared, probability)[:, None]
            across = (scaled * root) @ shared.transpose(1, 2, 0)
            shared *= np.sqrt(probability * weight)
            gram[:size, size:] = across.reshape(size, -1)
            gram[size:, :size] = gram[:size, size:].T
            # The features of near copies are collinear, which single precision cannot resolve.
            flat = shared.reshape(self.shared, -1).astype(float, copy=False)
            gram[size:, size:] = flat @ flat.T
        return gram

    def expanded(self, sums: Floats) -> Floats:
        """Map sums over the features to sums over the coefficients, along the last axis."""
        if not self.departs:
            return sums
        per_class, shared = np.split(sums, [len(self.expand)], axis=-1)
        return np.concatenate([per_class @ self.expand, shared], axis=-1)

    def layer(self, coefficients: Floats, places: Sequence[int]) -> Layer:
        """The fit in its saved form. `places` gives each model's index in the blend."""
        matrix, terms = self.weights(coefficients).matrix, []
        for model, curve in enumerate(self._curves(coefficients)):
            diagonal, across = np.full(self.classes, coefficients[self.slopes[model]]), None
            if self.mixed:
                block = matrix[:, self._columns(model)]
                diagonal = np.diag(block)
                across = np.round(block - np.diag(diagonal), 6).tolist()
            elif self.departs:
                diagonal = matrix[:, self.levels + model]
            term = Term(places[model], np.round(diagonal, 6).tolist(), across)
            if self.departs:
                term = with_fields(term, level=np.round(matrix[:, model - self.models], 6).tolist())
            if np.ptp(heights := np.append(0, curve.cumsum().cumsum())) > FLAT:
                knots = self.views[model].knots.tolist()
                term = with_fields(term, knots=knots, values=np.round(heights, 6).tolist())
            terms.append(term)
        return Layer(matrix[:, 0].tolist(), terms)

    def _columns(self, model: int) -> slice:
        """The columns of the weight matrix that multiply a model's centred log probabilities."""
        width = self.classes if self.mixed else 1
        return slice(self.levels + model * width, self.levels + (model + 1) * width)

    def _curves(self, coefficients: Floats) -> Iterator[Floats]:
        start = len(coefficients) - sum(self.bends)
        for bends in self.bends:
            yield coefficients[start : (start := start + bends)]

    def _flags(self, block: Block) -> Floats:
        if self.levels == 1:
            return np.ones((1, len(block.rows)), self.dtype)
        return np.asarray(self.level[block.rows] == np.arange(self.levels)[:, None], self.dtype)

    def _features(self, block: Block) -> Floats:
        """The features, indexed by feature and row, and first by class if they differ between
        classes.
        """
        flags = self._flags(block)
        if not (self.departs and self.models):
            return flags
        means = [logs.mean(axis=0, keepdims=True) for logs in block.logs]
        centred = [logs - mean for logs, mean in zip(block.logs, means, strict=True)]
        if self.mixed:
            return np.vstack([flags, *centred, *means])
        return np.stack(np.broadcast_arrays(*flags, *centred, *means), axis=1)

    def _shared_features(self, block: Block) -> Floats:
        shared, at = np.empty((self.shared, self.classes, len(block.rows)), self.dtype), 0
        for logs in () if self.departs else block.logs:
            shared[at], at = logs, at + 1
        models = zip(self.views, block.logs, block.segments, self.bends, strict=True)
        for view, logs, segment, bends in models:
            if bends:
                intercepts, slopes = view.position.astype(self.dtype)
                position = intercepts.take(segment) + slopes.take(segment) * logs
                hinges = shared[at : at + bends]
                np.subtract(position, np.arange(bends, dtype=self.dtype)[:, None, None], out=hinges)
                np.maximum(hinges, 0, out=hinges)
                at += bends
        return shared

    def _layout(self) -> tuple[Floats, Ints, Penalty]:
        """The map from the coefficients to the matrix, the slopes' places, and the penalty."""
        size, slopes = self.classes, []
        place = np.arange(size * self.width).reshape(size, self.width)
        # With very many classes each has few rows, so its intercept is shrunk towards the models'.
        intercepts = 4 * self.models if self.wide and self.models else FIXED
        columns: list[tuple[Any, int]] = [
            (at, intercepts) for at in place[:, : self.levels].ravel()
        ]
        for model in range(self.models * self.departs):
            block = place[:, self._columns(model)]
            diagonal, across = block[:, 0], place[:0, 0]
            if self.mixed:
                diagonal, across = np.diag(block), block[~np.eye(size, dtype=bool)]
            slopes.append(len(columns))
            columns.append((diagonal, FIXED))
            bare = np.column_stack([diagonal, place[:, model - self.models]])
            for kind, departures in enumerate((diagonal, bare, across)):
                columns += [(at, 3 * model + kind) for at in departures]
        expand = np.zeros((size * self.width, len(columns)))
        for column, (rows, _) in enumerate(columns):
            expand[rows, column] = 1
        groups = [group for _, group in columns]
        if not self.departs:
            slopes = [*range(len(groups), len(groups) + self.models)]
            groups = groups + [FIXED] * self.models
        for model, bends in enumerate(self.bends):
            groups += [3 * self.models + model] * bends
        penalty = Penalty(np.array(groups), np.ones(len(groups)))
        return expand, np.array(slopes, dtype=np.intp), penalty

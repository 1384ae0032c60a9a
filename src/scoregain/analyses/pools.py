"""Candidates as features to stack, and stacks as blends to ship."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from msgspec.structs import replace as with_fields

from scoregain.analyses.blending import Tracer, blend_of
from scoregain.analyses.rows import Rows
from scoregain.arrays import Bools, Floats, Ints
from scoregain.deploy.blend import Blend
from scoregain.deploy.curves import Curve, CurveBlend, Formula, read_input
from scoregain.engines.arrays import cells_of, find_axes, follows
from scoregain.engines.counted import Scale
from scoregain.inputs.scores import Score
from scoregain.stats.basis import make_basis
from scoregain.stats.design import Design
from scoregain.stats.logistic import Binomial, log_losses
from scoregain.stats.penalised import fit_smooth
from scoregain.stats.shape import pool_violators
from scoregain.stats.stacking import Local, Stack
from scoregain.stats.steps import MOST_STEPS, find_step
from scoregain.stats.subset import Term, Terms, members
from scoregain.stats.table import sum_by
from scoregain.values.classes import Label
from scoregain.values.column import Column

SPLINES = 16
MOST_FOR_ALL_PAIRS = 200
SCREENING_ROWS, PAIRS_TRIED = 20_000, 5


class Trained(Protocol):
    """The candidates' features, given the rows to learn from."""

    def feature(self, term: Term, *, rich: bool) -> Floats: ...

    def freedom(self, term: Term, *, rich: bool) -> float:
        """Degrees of freedom that went into the feature."""

    def guess(self, term: Term) -> Floats | None:
        """About the coefficients that the term would have alone."""

    def products(self, terms: Terms, local: Local) -> Iterator[Term]:
        """The pairs whose product looks most promising."""

    def ship(self, stacks: Sequence[tuple[Terms, Stack]], *, rich: bool) -> Blend:
        """The first is the blend; the others stand in where a score is missing."""


class Pool(Protocol):
    barred: set[int]
    """Monotone functions of the incumbent, which can know nothing that it does not."""

    def train(self, weight: Floats, margin: float) -> Trained: ...

    def forecast(self, blend: Blend, candidates: Sequence[int], rows: Bools) -> Floats:
        """What the blend that ships says of some rows: logits, one row for each class."""


class CurvePool:
    """Candidates for a binary label. Each enters through its own calibration curve."""

    def __init__(
        self,
        scores: Sequence[Score],
        columns: Sequence[Column],
        event: Bools,
        classes: tuple[Label, Label],
        rows: Rows,
        incumbent: int | None,
    ) -> None:
        self.event, self.classes = event, classes
        self.candidates = [
            _Candidate(score, column, place, event, rows)
            for place, (score, column) in enumerate(zip(scores, columns, strict=True))
        ]
        self.barred = {
            at
            for at, score in enumerate(scores)
            if incumbent is not None and at != incumbent and follows(score, scores[incumbent])
        }
        self.screened = np.s_[:: 1 + len(event) // SCREENING_ROWS]
        self.lines = np.vstack([c.line.feature[:, self.screened] for c in self.candidates])

    def train(self, weight: Floats, margin: float) -> "_TrainedCurves":
        return _TrainedCurves(self, [c.calibrate(weight, margin) for c in self.candidates])

    def forecast(self, blend: Blend, candidates: Sequence[int], rows: Bools) -> Floats:
        assert isinstance(blend._spec, CurveBlend)
        read = [self.candidates[at].read for at in candidates]
        return blend._spec.logit([(numbers[rows], special[rows]) for numbers, special in read])[
            None
        ]


@dataclass(frozen=True)
class _Shape:
    curve: Curve
    feature: Floats
    intercept: float
    freedom: float


class _Candidate:
    def __init__(self, score: Score, column: Column, place: int, event: Bools, rows: Rows) -> None:
        (self.axis,) = find_axes([score], rows.weight, rows.group)
        cells = cells_of(score, self.axis)
        mass = sum_by(cells, rows.sample.weight, self.axis.size)
        self.key: Ints = (2 * cells + event).astype(np.int16)
        self.tracer = Tracer(Scale.of(score, self.axis), mass, place)
        numbers, special = read_input(self.tracer.input, column)
        self.read: tuple[Floats, Any] = numbers, special.astype(np.int16)
        self.place, self.fraction = self.tracer.locate(numbers, special)
        self.basis = make_basis(self.axis, mass, SPLINES)
        self.line = self._shape(self.basis.leading(0, 0).columns.sum(axis=1), 0, 0)

    def calibrate(self, weight: Floats, margin: float) -> tuple[_Shape, _Shape]:
        """The monotone curve, and the free one where that is materially better."""
        others, events = sum_by(self.key, weight, 2 * self.axis.size).reshape(-1, 2).T
        totals, ordered = events + others, self.axis.ordered
        basis, cells = self.basis, np.arange(self.axis.size)[:, None]
        for _ in range(MOST_STEPS + 1):
            fit = fit_smooth(likelihood := Binomial(Design([basis], cells), events, totals))
            if (start := find_step(likelihood, fit, ordered)) is None:
                break
            basis = basis.with_step(start, ordered, self.tracer.mass)
        choices = []
        for sign in (1, -1):
            logit = fit.logit.copy()
            logit[:ordered] = sign * pool_violators(sign * logit[:ordered], totals[:ordered] + 1e-9)
            choices.append((log_losses(events, totals, logit).sum(), logit))
        loss, logit = min(choices, key=lambda choice: choice[0])
        freedom = max(fit.degrees_of_freedom - 2, 0)
        monotone = self._shape(logit, fit.coefficients[0], freedom)
        if loss - log_losses(events, totals, fit.logit).sum() < max(margin, 1):
            return monotone, monotone
        return monotone, self._shape(fit.logit, fit.coefficients[0], freedom)

    def _shape(self, values: Floats, intercept: float, freedom: float) -> _Shape:
        curve = self.tracer.curve(values - intercept)
        heights = self.tracer.heights(curve)
        feature = heights.take(self.place) + self.fraction * np.diff(heights).take(self.place)
        return _Shape(curve, feature[None], intercept, freedom)


@dataclass(frozen=True)
class _TrainedCurves:
    pool: CurvePool
    shapes: Sequence[tuple[_Shape, _Shape]]

    def feature(self, term: Term, *, rich: bool) -> Floats:
        first, *second = self._factors(term, rich)
        return first.feature * second[0].feature if second else first.feature

    def freedom(self, term: Term, *, rich: bool) -> float:
        return sum(shape.freedom for shape in self._factors(term, rich))

    def guess(self, term: Term) -> Floats | None:
        return np.array([self.shapes[term[0]][0].intercept, 1]) if len(term) == 1 else None

    def products(self, terms: Terms, local: Local) -> Iterator[Term]:
        lines, screened = self.pool.lines, self.pool.screened
        firsts = range(len(lines)) if len(lines) <= MOST_FOR_ALL_PAIRS else members(terms)
        residual, own = local.residual[0, screened], lines[list(firsts)]
        doubt = local.weighted[0, screened] * (1 - local.stack.chance[0, screened])
        promise = ((own * residual) @ lines.T) ** 2 / ((own**2 * doubt) @ lines.T**2 + 1)
        promise[range(len(own)), list(firsts)] = 0
        for place in np.argsort(-promise, axis=None)[: 2 * PAIRS_TRIED].tolist():
            a, b = firsts[place // len(lines)], place % len(lines)
            if a != b:
                yield min(a, b), max(a, b)

    def ship(self, stacks: Sequence[tuple[Terms, Stack]], *, rich: bool) -> Blend:
        formulas = []
        for terms, stack in stacks:
            curves = [[shape.curve for shape in self._factors(term, rich)] for term in terms]
            scaled = [
                [_times(first, slope), *rest]
                for (first, *rest), slope in zip(curves, stack.slopes.tolist(), strict=True)
            ]
            formulas.append(Formula(round(float(stack.intercepts[0]), 6), scaled))
        tracers = [self.pool.candidates[at].tracer for at in members(stacks[0][0])]
        return blend_of(self.pool.classes, tracers, *formulas)

    def _factors(self, term: Term, rich: bool) -> list[_Shape]:
        if len(term) == 1:
            return [self.shapes[term[0]][rich]]
        return [self.pool.candidates[at].line for at in term]


def _times(curve: Curve, slope: float) -> Curve:
    values = [round(slope * value, 6) + 0.0 for value in curve.values]
    special = [None if value is None else round(slope * value, 6) + 0.0 for value in curve.special]
    return with_fields(curve, values=values, special=special)

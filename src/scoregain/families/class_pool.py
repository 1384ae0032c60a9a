"""Candidates for three or more classes: each enters through its log probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace as with_fields

from scoregain.arrays import Bools, Floats, Ints
from scoregain.deploy import softmax
from scoregain.deploy.blend import Blend
from scoregain.engines.rows import Rows
from scoregain.errors import InputError
from scoregain.families.family import Checked, require_few_classes, training_from_pilots
from scoregain.inputs.classes.probabilities import Probabilities
from scoregain.results.note import Note
from scoregain.stats.fit.classes.design import ClassDesign
from scoregain.stats.fit.classes.fitter import fit_classes
from scoregain.stats.fit.classes.multinomial import Multinomial
from scoregain.stats.fit.classes.rows import View, blocks_of, floor_of
from scoregain.stats.fit.crossfit import Training
from scoregain.stats.fit.stacking import QuadraticLoss, Stack, Stacker
from scoregain.stats.fit.subset import StackTerm, StackTerms, members
from scoregain.values.classes import Label
from scoregain.wording import count

MOST_CALIBRATED = 6
"""The full calibrator is slow, so only the incumbent and the strongest candidates get one."""
RANKING_ROWS, CALIBRATING_ROWS = 5000, 30_000


class ClassPool:
    def __init__(
        self, checked: Checked, names: Sequence[str], rows: Rows, incumbent: int | None
    ) -> None:
        require_few_classes(checked.classes, select=True)
        self.classes, self.label, self.incumbent = checked.classes, checked.label, incumbent
        self.matrices = matrices = [model.matrix for model in checked.scores]
        _require_complete(names, matrices)
        self.notes: Sequence[Note] = [*{note.code: note for note in checked.notes[::-1]}.values()]
        pairs = zip(column_names(names, checked.scores, self.classes), matrices, strict=True)
        self.models = [softmax.Model(named, floor_of(matrix)) for named, matrix in pairs]
        self.logs = [
            softmax.floored_logs(matrix, model.floor)
            for matrix, model in zip(matrices, self.models, strict=True)
        ]
        self.features = [np.ascontiguousarray(log.T - log.mean(axis=1)) for log in self.logs]
        self.barred: set[int] = set()

    def training(self, rows: Rows) -> Training:
        return training_from_pilots(self, self.label, len(self.classes), len(self.models), rows)

    def train(self, training: Training, margin: float) -> "_TrainedClasses":
        if np.isinf(margin):
            return _TrainedClasses(self, {})
        size, weight = len(self.classes), training.weight
        some, scaled = _thinned(weight, RANKING_ROWS)
        stacker = Stacker(self.label[some], size, scaled, training.offset[:, None])
        losses = [scaled @ stacker.fit([feature[:, some]]).losses for feature in self.features]
        strongest: set[int] = set(np.argsort(losses)[:MOST_CALIBRATED].tolist())
        if self.incumbent is not None:
            strongest.add(self.incumbent)
        some, _ = _thinned(weight, CALIBRATING_ROWS)
        calibrated = {}
        for at in strongest:
            views, zeros = [View.of(self.matrices[at][some], self.models[at].floor)], 0 * some
            design = ClassDesign(views, size, zeros, plain=False)
            blocks = blocks_of(views, training.label[some], zeros, size)
            fit = fit_classes(Multinomial(design, blocks, training.at(some)))
            (term,) = design.layer(fit.coefficients, [0]).terms
            logits = softmax.Layer([0.0] * size, [term]).logits([self.logs[at]])
            spent = max(fit.degrees_of_freedom - size, 0) * weight.sum() / weight[some].sum()
            calibrated[at] = _Calibrated(term, np.ascontiguousarray(logits.T), spent)
        return _TrainedClasses(self, calibrated)

    def values(self, candidate: int) -> Floats:
        return self.features[candidate]

    def forecast(self, blend: Blend, candidates: Sequence[int], rows: Bools) -> Floats:
        assert isinstance(blend._spec, softmax.SoftmaxBlend)
        return blend._spec.formulas[0].logits([self.logs[at][rows] for at in candidates]).T


@dataclass(frozen=True)
class _Calibrated:
    term: softmax.Term
    feature: Floats
    degrees_of_freedom: float


@dataclass(frozen=True)
class _TrainedClasses:
    pool: ClassPool
    calibrated: dict[int, _Calibrated]

    def feature(self, term: StackTerm, *, rich: bool) -> Floats:
        curve = self.calibrated.get(term[0]) if rich else None
        return curve.feature if curve else self.pool.features[term[0]]

    def degrees_of_freedom(self, term: StackTerm, *, rich: bool) -> float:
        curve = self.calibrated.get(term[0]) if rich else None
        return curve.degrees_of_freedom if curve else 0.0

    def guess(self, term: StackTerm) -> None:
        return None

    def products(self, terms: StackTerms, quadratic: QuadraticLoss) -> Iterator[StackTerm]:
        return iter(())

    def ship(self, stacks: Sequence[tuple[StackTerms, Stack]], *, rich: bool) -> Blend:
        listed, pool, layers = members(stacks[0][0]), self.pool, []
        for terms, stack in stacks:
            scaled = []
            for (at,), slope in zip(terms, stack.slopes.tolist(), strict=True):
                curve = self.calibrated.get(at) if rich else None
                term = curve.term if curve else softmax.Term(0, [1.0] * len(pool.classes))
                scaled.append(with_fields(term.times(slope), model=listed.index(at)))
            layers.append(softmax.Layer(stack.intercepts.tolist(), scaled))
        models = [pool.models[at] for at in listed]
        return Blend(softmax.SoftmaxBlend(pool.classes, models, layers, not rich))


def _thinned(weight: Floats, most: int) -> tuple[Ints, Floats]:
    rows = np.flatnonzero(weight)
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    return rows, weight[rows]


def _require_complete(names: Sequence[str], matrices: Sequence[Floats]) -> None:
    for name, matrix in zip(names, matrices, strict=True):
        if missing := np.count_nonzero(np.isnan(matrix[:, 0])):
            raise InputError(
                f"The candidate {name!r} has no probabilities in {count(missing, 'row')}. With "
                "three or more classes every candidate must cover every row: leave out those rows, "
                "or that candidate."
            )


def column_names(
    models: Sequence[str], probabilities: Sequence[Probabilities], classes: Sequence[Label]
) -> list[list[str]]:
    """The columns' given names, unless some are unnamed or two models share one."""
    given = [list(model.inputs or ()) for model in probabilities]
    if len({name for names in given for name in names}) == len(models) * len(classes):
        return given
    return [[f"{model}_{name}" for name in classes] for model in models]

"""Candidates for three or more classes: each enters through its log probabilities."""

from collections.abc import Iterator, Sequence

import numpy as np

from scoregain.analyses.multiclass import column_names
from scoregain.arrays import Bools, Floats
from scoregain.deploy import softmax
from scoregain.deploy.blend import Blend
from scoregain.inputs.probabilities import ClassForecasts
from scoregain.stats.multinomial import floor_of
from scoregain.stats.stacking import Stack
from scoregain.stats.subset import Term, Terms, members


class ClassPool:
    """The features need no label, so the pool is its own trained form."""

    def __init__(self, names: Sequence[str], read: ClassForecasts) -> None:
        self.classes = read.classes
        columns = column_names(names, read.models, read.classes)
        self.models = [
            softmax.Model(named, floor_of(model.matrix))
            for named, model in zip(columns, read.models, strict=True)
        ]
        self.logs = [
            np.ascontiguousarray(softmax.centred_logs(given.matrix, model.floor).T)
            for given, model in zip(read.models, self.models, strict=True)
        ]

    def train(self, weight: Floats, margin: float) -> "ClassPool":
        return self

    def forecast(self, blend: Blend, candidates: Sequence[int], rows: Bools) -> Floats:
        assert isinstance(blend._spec, softmax.SoftmaxBlend)
        return blend._spec.formulas[0].logits([self.logs[at][:, rows].T for at in candidates]).T

    def feature(self, term: Term, *, rich: bool) -> Floats:
        return self.logs[term[0]]

    def freedom(self, term: Term, *, rich: bool) -> float:
        return 0.0

    def products(self, terms: Terms) -> Iterator[Term]:
        return iter(())

    def ship(self, stacks: Sequence[tuple[Terms, Stack]], *, rich: bool) -> Blend:
        listed = members(stacks[0][0])
        layers = [
            softmax.Layer(
                stack.intercepts.tolist(),
                [
                    softmax.Term(listed.index(at), [slope] * len(self.classes))
                    for (at,), slope in zip(terms, stack.slopes.tolist(), strict=True)
                ],
            )
            for terms, stack in stacks
        ]
        return Blend(softmax.SoftmaxBlend(self.classes, [self.models[at] for at in listed], layers))

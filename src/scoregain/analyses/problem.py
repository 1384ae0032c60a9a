"""A binary label with its scores, checked and counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scoregain.analyses.fitting import Models, is_spline, learner_models, spline_models
from scoregain.analyses.rows import Plan, Rows, arrange_rows
from scoregain.engines.arrays import Counted, count_rows
from scoregain.errors import InputError
from scoregain.files.columns import Loaded
from scoregain.inputs.labels import BinaryLabel, read_binary
from scoregain.inputs.scores import Score, read_codes, read_score
from scoregain.results.note import Note


@dataclass(frozen=True)
class BinaryProblem:
    label: BinaryLabel
    scores: list[Score]
    rows: Rows
    plan: Plan
    notes: list[Note]

    @classmethod
    def read(
        cls, loaded: Loaded, arguments: Sequence[str], plan: Plan, positive: Any, no_score: Any
    ) -> "BinaryProblem":
        label = read_binary(loaded.one("y"), positive)
        scores = [read_score(loaded.one(name), read_codes(no_score)) for name in arguments]
        return cls.arrange(loaded, label, scores, plan)

    @classmethod
    def arrange(
        cls, loaded: Loaded, label: BinaryLabel, scores: list[Score], plan: Plan
    ) -> "BinaryProblem":
        rows = arrange_rows(loaded, plan, label.event.astype(np.intp))
        if "folds" in loaded.columns or plan.splitter is not None:
            _check_folds_mixed(label, rows)
        return cls(label, scores, rows, plan, [*loaded.notes, *label.notes])

    @cached_property
    def counted(self) -> Counted:
        rows = self.rows
        return count_rows(self.scores, self.label.event, rows.weight, rows.group, rows.fold)

    @cached_property
    def splines(self) -> Models:
        return spline_models(self.counted.table, self.counted.axes, self.plan.confidence)

    def models(self, learner: Any) -> Models:
        if is_spline(learner):
            return self.splines
        like = self.splines.inference
        return learner_models(
            learner, self.scores, self.label.event, self.rows, like, self.plan.seed
        )


def _check_folds_mixed(label: BinaryLabel, rows: Rows) -> None:
    for name, chosen in ((label.positive, label.event), (label.negative, ~label.event)):
        if np.ptp(rows.fold[chosen]) == 0:
            raise InputError(
                f"`folds` puts every {name!r} in one fold, so the other folds cannot learn that "
                "class. Use folds that mix the classes, or give `folds` as a number."
            )


def are_equivalent(first: Score, second: Score) -> bool:
    """Whether each score is a monotone copy of the other, or a renaming of its categories."""
    (values, codes), (other_values, other_codes) = first.ranked, second.ranked
    if codes.max() != other_codes.max():
        return False
    partner = np.zeros(int(codes.max()) + 1, dtype=np.intp)
    partner[codes] = other_codes
    if not np.array_equal(partner[codes], other_codes):
        return False
    if first.categories or second.categories:
        return len(np.unique(partner)) == len(partner)
    steps = np.diff(partner[: len(values)])
    monotone = bool((steps == 1).all() or (steps == -1).all())
    return len(values) == len(other_values) and monotone and len(np.unique(partner)) == len(partner)

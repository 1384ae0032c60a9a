"""From the arguments that name a label and two scores to a problem that is ready to fit."""

from dataclasses import dataclass, replace
from typing import Any

from scoregain.analyses.class_problem import ClassProblem, Problem
from scoregain.analyses.fitting import ROLES
from scoregain.analyses.problem import BinaryProblem
from scoregain.analyses.rows import Plan, split_usable
from scoregain.analyses.selective_labels import selection_notes
from scoregain.arrays import Bools
from scoregain.errors import InputError
from scoregain.files.columns import Loaded, Origin, Requests, load_columns
from scoregain.inputs.binary_scores import event_columns
from scoregain.inputs.probabilities import read_probabilities
from scoregain.inputs.scores import read_codes, read_score
from scoregain.inputs.settings import is_whole
from scoregain.inputs.strata import OLD_LABEL, SEGMENT
from scoregain.values.column import Role


@dataclass(frozen=True)
class Question:
    y: Any
    old: Any
    new: Any
    plan: Plan
    origin: Origin
    positive: Any = None
    classes: Any = None
    no_score: Any = None
    time: Any = None
    gap: Any = None
    segments: Any = None
    old_label: Any = None

    def __post_init__(self) -> None:
        if self.old is None or self.new is None:
            raise InputError(
                "`old` and `new` are both needed. To assess one score, use information()."
            )
        if self.time is None and self.gap is not None:
            raise InputError("`gap` needs `time`. Name the column of times, or leave `gap` out.")
        if self.time is not None and not is_whole(self.plan.folds):
            raise InputError("With `time`, the periods are the folds. Leave `folds` out.")

    def requests(self) -> Requests:
        return {
            "y": (self.y, Role.LABEL),
            "old": (self.old, Role.NUMBER),
            "new": (self.new, Role.NUMBER),
            "time": (self.time, Role.TIME),
            SEGMENT: (self.segments, Role.LABEL),
            OLD_LABEL: (self.old_label, Role.LABEL),
            **self.plan.requests(),
        }

    def pose(self) -> tuple[Problem, Bools | None]:
        """The problem, and which of the rows given it holds."""
        given = load_columns(self.requests(), self.origin)
        loaded, used = split_usable(given)
        problem = self._arrange(loaded)
        notes = [*problem.notes, *problem.layers.notes(problem.table, problem.timeline)]
        notes += selection_notes(given.one("y"), given.columns["old"], self.no_score)
        return replace(problem, notes=notes), used

    def _arrange(self, loaded: Loaded) -> Problem:
        label, models = loaded.one("y"), [loaded.columns[role] for role in ROLES]
        if max(map(len, models)) > 2:
            read = read_probabilities(label, models, self.classes, self.positive)
            return ClassProblem.arrange(loaded, read, self.plan, self.gap)
        binary, columns = event_columns(label, models, self.positive, self.classes)
        scores = [read_score(column, read_codes(self.no_score)) for column in columns]
        return BinaryProblem.arrange(loaded, binary, scores, self.plan, self.gap)

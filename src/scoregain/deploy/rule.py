"""A decision rule, ready to ship."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoregain.deploy.decision import Decision, ExpectedGain, Factors
from scoregain.deploy.document import read_spec, write_document
from scoregain.deploy.rule_input import RuleInput
from scoregain.deploy.rule_spec import RuleSpec
from scoregain.values.classes import Label
from scoregain.values.column import as_number

KIND = "rule"


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """Turns class probabilities into classes. Made by `tune_rule`, or loaded from a file.

    The rule predicts argmax p / `factors`. For costs and quadratic kappa it recalibrates p and
    predicts the class with the highest expected gain under `gain_matrix`.
    """

    _input: RuleInput
    _decision: Decision
    _event: int | None

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes, in the order that the columns of a bare matrix must have."""
        return self._input.classes

    @property
    def inputs(self) -> tuple[str, ...] | None:
        """The names of the columns that it was tuned on; None if they had none."""
        return self._input.names

    @property
    def positive(self) -> Label | None:
        return None if self._event is None else self.classes[self._event]

    @property
    def factors(self) -> dict[Label, float] | None:
        """Each class's divisor, the first being 1; None if the rule has a `gain_matrix`."""
        if not isinstance(self._decision, Factors):
            return None
        return dict(zip(self.classes, self._decision.factors.tolist(), strict=True))

    @property
    def gain_matrix(self) -> dict[Label, dict[Label, float]] | None:
        """Gains by true class, then predicted class; None if the rule has `factors`."""
        if not isinstance(self._decision, ExpectedGain):
            return None
        rows = (dict(zip(self.classes, row, strict=True)) for row in self._decision.gains.tolist())
        return dict(zip(self.classes, rows, strict=True))

    @property
    def threshold(self) -> float | None:
        """With two classes: the probability of `positive` above which that is predicted."""
        if self._event is None or len(self.classes) != 2:
            return None
        return self._decision.threshold(self._event)

    def predict(self, proba: Any) -> NDArray[Any]:
        """Each row's class, or None where a probability is missing.

        Args:
            proba: A frame that holds the columns `inputs`, or a matrix in the order of `classes`.
                With two classes, a vector: the column that it was tuned on, or else `positive`'s.

        Raises:
            InputError: Columns are lacking, or their values are not probabilities.
        """
        # Two numbers that sum to 1 could as well be one row of both classes.
        listed = isinstance(proba, list | tuple) and all(map(np.isscalar, proba))
        vector = (listed or len(getattr(proba, "shape", ())) == 1) and not (
            len(proba) == 2 and _sums_to_one(proba)
        )
        matrix = (self._on_one_column() if vector else self)._input.matrix(proba)
        missing = np.isnan(matrix[:, 0])
        matrix[missing] = 1
        plain = len(set(map(type, self.classes))) == 1 and not missing.any()
        predicted = np.array(self.classes, None if plain else object)[self._decision.decide(matrix)]
        if missing.any():
            predicted[missing] = None
        return predicted

    def to_sql(self, dialect: str = "duckdb", *, inputs: Sequence[str] | None = None) -> str:
        """One expression that equals `predict`; NULL where that gives None or would refuse.

        Args:
            dialect: A sqlglot dialect, such as "sqlite", "postgres", "snowflake" or "spark".
            inputs: The table's columns, in the order of `classes`, if they are not `inputs`.
        """
        from scoregain.deploy.rule_sql import rule_sql

        one = inputs is not None and (isinstance(inputs, str) or len(inputs) == 1)
        return rule_sql(
            (self._on_one_column() if one else self)._input, self._decision, inputs, dialect
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule as a small, versioned JSON file."""
        write_document(path, KIND, self._spec())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rule":
        """Read a file that `save` wrote. A damaged or newer one raises InputError."""
        return cls(*read_spec(path, KIND, RuleSpec).parts())

    def to_dict(self) -> dict[str, Any]:
        """The attributes by name, for reading. To load the rule again, use `save`."""
        factors, gains = self.factors, self.gain_matrix
        return {
            "classes": list(self.classes),
            "inputs": None if self.inputs is None else list(self.inputs),
            "positive": self.positive,
            "factors": factors and _by_text(factors),
            "gain_matrix": gains and {str(true): _by_text(row) for true, row in gains.items()},
            "threshold": self.threshold,
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._spec() == other._spec()

    def __hash__(self) -> int:
        return hash(self._input)

    def __repr__(self) -> str:
        if self.factors is None:
            return f"Rule(gain matrix on {list(self.classes)})"
        return f"Rule(factors={{{', '.join(f'{c!r}: {f:.4g}' for c, f in self.factors.items())}}})"

    def _on_one_column(self) -> "Rule":
        """Of two unnamed columns, that of the event is enough."""
        source = self._input
        if len(source.classes) != 2 or source.names is not None or source.lone is not None:
            return self
        return replace(self, _input=replace(source, lone=self._event))

    def _in_order(self, classes: Sequence[Label]) -> "Rule":
        """The same rule, for unnamed columns in another order."""
        order, decision = [self.classes.index(name) for name in classes], self._decision
        if isinstance(decision, Factors):
            decision = Factors(decision.factors[order] / decision.factors[order[0]])
        else:
            gains = decision.gains[np.ix_(order, order)]
            decision = replace(decision, intercepts=decision.intercepts[order], gains=gains)
        event = None if self._event is None else order.index(self._event)
        return Rule(RuleInput(tuple(classes), None, None), decision, event)

    def _spec(self) -> RuleSpec:
        return RuleSpec.of(self._input, self._decision, self._event)


def _sums_to_one(values: Any) -> bool:
    return abs(sum(as_number(value) or 0 for value in values) - 1) < 0.02


def _by_text(values: dict[Label, float]) -> dict[str, float]:
    return {str(name): value for name, value in values.items()}

"""Keep the old score, replace it, or ensemble the two?"""

from typing import Any

from scoregain.analyses.binary import compare_binary
from scoregain.analyses.fitting import check_learner
from scoregain.analyses.problem import BinaryProblem
from scoregain.analyses.rows import Plan, keep_usable
from scoregain.errors import InputError
from scoregain.files.columns import Origin, load_columns
from scoregain.inputs.settings import check_min_gain
from scoregain.results.comparison import Comparison
from scoregain.values.column import Role


def compare(
    y: Any,
    old: Any,
    new: Any,
    *,
    data: Any = None,
    positive: Any = None,
    weights: Any = None,
    groups: Any = None,
    folds: Any = 5,
    no_score: Any = None,
    min_gain: float = 0.0025,
    learner: Any = "spline",
    confidence: float = 0.95,
    seed: int = 0,
    id: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Comparison:
    """Say whether to keep the `old` score, replace it with the `new` one, or ensemble them.

    Both scores must be out of sample: made by models that did not see these rows' labels.

    Args:
        y: The label. Rows without one are left out and counted in a note.
        old: The score in production: probabilities, logits, points or grades, running either way.
        new: The candidate, in any of those forms.
        data: A frame or a path. With it, columns are given by name.
        positive: The class that counts as the event.
        weights: Sampling weights. Their scale does not matter.
        groups: What rows have in common when they are not independent, such as the customer.
        folds: A number of folds, a column of fold ids, or a scikit-learn splitter.
        no_score: Codes that mean a row has no score.
        min_gain: The smallest gain that counts, as a share of the old score's log loss.
        learner: "spline", "boosting", or a scikit-learn classifier.
        confidence: The coverage of the intervals.
        seed: Fixes the folds.
        id: The column that joins several files.
        sheet: The sheet to read from a workbook.
        decimal: The decimal mark, "." or ",", for files that leave it in doubt.

    Raises:
        InputError: The input cannot be used; the message says why and what to do.
    """
    plan = Plan(weights, groups, folds, confidence, seed)
    check_min_gain(min_gain)
    check_learner(learner, weighted=weights is not None)
    if old is None or new is None:
        raise InputError("`old` and `new` are both needed. To assess one score, use information().")
    requests = {"y": (y, Role.LABEL), "old": (old, Role.NUMBER), "new": (new, Role.NUMBER)}
    loaded = load_columns({**requests, **plan.requests()}, Origin(data, id, sheet, decimal))
    problem = BinaryProblem.read(keep_usable(loaded), ("old", "new"), plan, positive, no_score)
    return compare_binary(problem, min_gain, learner)

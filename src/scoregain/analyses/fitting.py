"""Forecasts of a binary label from subsets of some scores, by splines or by a learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from scoregain.analyses.rows import Rows
from scoregain.arrays import Bools
from scoregain.engines.arrays import features_of
from scoregain.errors import InputError
from scoregain.inputs.scores import Score
from scoregain.inputs.settings import check_choice
from scoregain.results.estimate import Estimate
from scoregain.stats.axis import Axis
from scoregain.stats.crossfit import Forecast, SplineFitter
from scoregain.stats.intervals import Inference, critical_value, fitted_share
from scoregain.stats.learners import LearnerFitter, boosting, seeded_copy, weight_keyword
from scoregain.stats.table import CountTable, sum_by
from scoregain.stats.threads import one_blas_thread

OLD, NEW = 0, 1


@dataclass
class Models:
    """Fits each subset of the scores once, when it is first asked for."""

    fit: Callable[[Sequence[int]], Forecast]
    inference: Inference
    event: Bools
    fitted: dict[tuple[int, ...], Forecast] = field(default_factory=dict)

    def of(self, *scores: int) -> Forecast:
        key = tuple(sorted(scores))
        if key not in self.fitted:
            with one_blas_thread():
                self.fitted[key] = self.fit(key)
        return self.fitted[key]

    def loss(self, *scores: int) -> float:
        return self.inference.loss(self.of(*scores))

    def information(self, *scores: int, given: Sequence[int] = ()) -> Estimate:
        return self.inference.gain(self.of(*given), self.of(*given, *scores))

    def switch_gain(self) -> Estimate:
        return self.inference.difference(self.of(OLD), self.of(NEW))

    def treat_as_equivalent(self) -> None:
        """The new score says just what the old one does, so one forecast serves for all."""
        self.fitted[NEW,] = self.fitted[OLD, NEW] = self.of(OLD)


def spline_models(table: CountTable, axes: Sequence[Axis], confidence: float) -> Models:
    with one_blas_thread():
        fitter = SplineFitter(table, axes)
    inference = Inference(
        table.sample,
        fitter.effective_rows,
        critical_value(table.sample, table.event, confidence),
        fitted_share(sum_by(table.fold, table.sample.weight)),
    )
    return Models(fitter.forecast, inference, table.event)


def learner_models(
    learner: Any, scores: Sequence[Score], event: Bools, rows: Rows, like: Inference, seed: int
) -> Models:
    """A learner's in-sample loss can be anything, so its estimates are purely held out."""
    if isinstance(learner, str):
        rarer = min(rows.sample.effective_units(event), rows.sample.effective_units(~event))
        learner = boosting(rarer, len(rows), seed)
    features = [features_of(score, rows.weight, rows.units) for score in scores]
    weight = rows.weight if rows.weighted else None
    fitter = LearnerFitter(seeded_copy(learner, seed), features, event, weight, rows.fold)
    inference = Inference(rows.sample, like.effective_rows, like.critical_value, 0.0)
    return Models(fitter.forecast, inference, event)


def is_spline(learner: Any) -> bool:
    return isinstance(learner, str) and learner == "spline"


def check_learner(learner: Any, *, weighted: bool) -> None:
    if isinstance(learner, str):
        check_choice("learner", learner, ("spline", "boosting"), ", or a scikit-learn classifier")
    else:
        check_classifier("learner", learner, weighted=weighted)


def check_classifier(argument: str, estimator: Any, *, weighted: bool) -> None:
    if isinstance(estimator, type):
        raise InputError(f"`{argument}` is a class. Pass an instance: {estimator.__name__}().")
    name = type(estimator).__name__
    if not all(hasattr(estimator, method) for method in ("fit", "predict_proba", "get_params")):
        raise InputError(
            f"`{argument}` is a {name}, which is not a scikit-learn classifier with predict_proba. "
            "Use one that gives probabilities, or wrap it in CalibratedClassifierCV."
        )
    if weighted and weight_keyword(estimator) is None:
        raise InputError(
            f"`{argument}` is a {name}, whose fit takes no sample_weight. Use another classifier, "
            "or leave `weights` out."
        )

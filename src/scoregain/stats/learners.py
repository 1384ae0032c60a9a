"""Cross-fitted forecasts from a scikit-learn classifier, in place of the splines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.crossfit import Forecast


def boosting(rarer_class: float, rows: int, seed: int) -> Any:
    """The published recipe's learner, held back so that it does not overfit small samples."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=int(np.clip(2 * np.sqrt(rarer_class), 20, 200)),
        max_depth=3,
        min_samples_leaf=int(np.clip(rows / 40, 10, 500)),
        l2_regularization=10.0,
        early_stopping=False,
        random_state=seed,
    )


def weight_keyword(estimator: Any) -> str | None:
    """The argument of `fit` that takes weights, if any; it looks inside a pipeline."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy, in which every random state that the user left open is fixed."""
    from sklearn.base import clone

    copy = clone(estimator)
    settings = copy.get_params()
    unset = [key for key in settings if key.endswith("random_state") and settings[key] is None]
    return copy.set_params(**dict.fromkeys(unset, seed))


class LearnerFitter:
    """Fits a classifier to the rows. `features` has one matrix for each score."""

    def __init__(
        self,
        learner: Any,
        features: Sequence[Floats],
        event: Bools,
        weight: Floats | None,
        fold: Ints,
    ) -> None:
        self.learner, self.features, self.event, self.fold = learner, features, event, fold
        self.weight = None if weight is None else weight / weight.mean()

    def forecast(self, scores: Sequence[int]) -> Forecast:
        chance = np.empty(len(self.event))
        for fold in range(int(self.fold.max()) + 1):
            held = self.fold == fold
            chance[held] = self._predict(scores, ~held, held)
        # Trees and isotonic fits predict exact 0s and 1s, whose log loss would be infinite.
        rate = np.average(self.event, weights=self.weight)
        rarest = min(0.5 / len(chance), min(rate, 1 - rate) / 100)
        held_out = logit(np.clip(chance, rarest, 1 - rarest))
        return Forecast.from_logits(self.event.astype(float), held_out, held_out, 0.0)

    def _predict(self, scores: Sequence[int], train: Bools, held: Bools) -> Floats | float:
        from sklearn.base import clone

        event = self.event[train]
        weight = None if self.weight is None else self.weight[train]
        if not scores or event.all() or not event.any():
            return float(np.average(event, weights=weight))
        features = np.hstack([self.features[score] for score in scores])
        weighting = {} if weight is None else {str(weight_keyword(self.learner)): weight}
        model = clone(self.learner).fit(features[train], event.astype(int), **weighting)
        return np.asarray(model.predict_proba(features[held])[:, 1], dtype=float)

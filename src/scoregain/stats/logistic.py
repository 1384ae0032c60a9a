"""The likelihood of logistic regression on counts."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from scoregain.arrays import Floats
from scoregain.stats.design import Design
from scoregain.stats.penalised import Penalty

NEAR_COPIES = 0.999
TIGHTER = 25.0
"""Takes the prior standard deviation of a slope from 10 logits to 2."""


def log_losses(events: Floats, totals: Floats | float, logit: Floats) -> Floats:
    """Log loss in nats of each count, or of each row when `totals` is 1."""
    # On the logit scale a confident miss stays finite without clipping.
    softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
    return np.asarray(totals * softplus - events * logit)


@dataclass(frozen=True)
class Binomial:
    design: Design
    events: Floats
    totals: Floats

    @property
    def penalty(self) -> Penalty:
        """Near copies have slopes that only a few rows tell apart, so those are held tighter."""
        penalty, share = self.design.penalty, self.totals / self.totals.sum()
        shape = penalty.shape.copy()
        for (a, first), (b, second) in combinations(self.design.lines(), 2):
            first, second = first - share @ first, second - share @ second
            spread = np.sqrt((share @ first**2) * (share @ second**2))
            if abs(share @ (first * second)) > NEAR_COPIES * spread:
                shape[[a, b]] = TIGHTER
        return Penalty(penalty.group, shape)

    def null_model(self) -> tuple[Floats, float]:
        rate = float(np.clip(self.events.sum() / self.totals.sum(), 1e-12, 1 - 1e-12))
        start = np.zeros(self.design.width)
        start[0] = np.log(rate / (1 - rate))
        return start, float(self.totals.sum() * rate * (1 - rate))

    def evaluate(self, coefficients: Floats) -> tuple[Floats, float]:
        logit = self.design.predict(coefficients)
        return logit, float(log_losses(self.events, self.totals, logit).sum())

    def derivatives(self, logit: Floats) -> tuple[Floats, Floats]:
        chance = 1 / (1 + np.exp(np.minimum(-logit, 700)))  # five times faster than expit
        expected = self.totals * chance
        return self.design.project(self.events - expected), self.design.gram(
            expected * (1 - chance)
        )

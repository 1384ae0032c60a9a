"""Penalised logistic regression on counts, with penalties set by Fellner-Schall updates."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri
from scipy.special import expit

from scoregain.arrays import Floats
from scoregain.stats.design import FIXED, Design

LINE_PRECISION = 0.01
"""A prior standard deviation of 10 logits: it matters only when the classes separate."""
WEAKEST, STRONGEST = 1e-6, 1e9
MOST_STEPS = 80
NEAR_OPTIMUM = 1.0


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    logit: Floats
    ridge: Floats
    """The penalty on each coefficient."""
    degrees_of_freedom: float


def log_losses(events: Floats, totals: Floats | float, logit: Floats) -> Floats:
    """Log loss in nats of each count, or of each row when `totals` is 1."""
    # On the logit scale a confident miss stays finite without clipping.
    softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
    return np.asarray(totals * softplus - events * logit)


def fit_smooth(design: Design, events: Floats, totals: Floats) -> Fit:
    """Fit the coefficients and the penalties (Wood and Fasiolo 2017) by turns."""
    rate = events.sum() / totals.sum()
    information = totals.sum() * rate * (1 - rate)
    free = design.penalty.group == FIXED
    ridge = np.where(free, LINE_PRECISION, design.penalty.shape * min(0.01 * information, 10.0))
    start = np.zeros(design.width)
    start[0] = np.log(rate / (1 - rate))
    newton = _Newton(design, events, totals, start)
    freedom = np.zeros(design.width)
    progress = np.inf
    for _ in range(MOST_STEPS):
        gradient, gram = newton.derivatives()
        settled = False
        # Far from the optimum the quadratic approximation misleads the update, often for good.
        if progress < NEAR_OPTIMUM:
            before = freedom
            ridge, freedom = _update_ridge(design, gram, gradient + gram @ newton.at, ridge)
            settled = np.abs(freedom - before).sum() < 0.05
        progress = newton.step(gradient, gram, ridge)
        if settled and progress < 0.01:
            break
    return Fit(newton.at, newton.logit, ridge, float(freedom.sum()))


def fit_fixed(
    design: Design, events: Floats, totals: Floats, ridge: Floats, start: Floats
) -> Floats:
    """The logit of each cell under given penalties. The optimum is unique, whatever the start."""
    newton = _Newton(design, events, totals, start)
    for _ in range(MOST_STEPS):
        if newton.step(*newton.derivatives(), ridge) < 1e-3:
            break
    return newton.logit


class _Newton:
    def __init__(self, design: Design, events: Floats, totals: Floats, start: Floats) -> None:
        self.design, self.events, self.totals = design, events, totals
        self.at = start
        self.logit, self.loss = self._evaluate(start)

    def derivatives(self) -> tuple[Floats, Floats]:
        chance = expit(self.logit)
        expected = self.totals * chance
        return self.design.project(self.events - expected), self.design.gram(
            expected * (1 - chance)
        )

    def step(self, gradient: Floats, gram: Floats, ridge: Floats) -> float:
        """Move downhill, and return the fall in the penalised loss that a full step promised."""
        gradient = gradient - ridge * self.at
        direction = dpotrs(_cholesky(gram, ridge), gradient, lower=True)[0]
        current = self.loss + ridge @ self.at**2 / 2
        for halvings in range(30):
            trial = self.at + direction / 2**halvings
            logit, loss = self._evaluate(trial)
            if loss + ridge @ trial**2 / 2 <= current + 1e-12 * abs(current):
                self.at, self.logit, self.loss = trial, logit, loss
                break
        return float(gradient @ direction / 2)

    def _evaluate(self, coefficients: Floats) -> tuple[Floats, float]:
        logit = self.design.predict(coefficients)
        return logit, float(log_losses(self.events, self.totals, logit).sum())


def _update_ridge(
    design: Design, gram: Floats, target: Floats, ridge: Floats
) -> tuple[Floats, Floats]:
    """A few updates on one quadratic approximation; also each column's degrees of freedom."""
    group, shape = design.penalty.group - FIXED, design.penalty.shape
    for _ in range(4):
        root = dtrtri(_cholesky(gram, ridge), lower=True)[0]
        coefficients = root.T @ (root @ target)
        freedom = np.maximum(1 - ridge * np.einsum("ij,ij->j", root, root), 0)
        size = np.bincount(group, shape * coefficients**2)
        strength = (np.bincount(group, freedom) + 1e-12) / (size + 1e-12 / STRONGEST)
        ridge = np.where(group == 0, ridge, shape * np.clip(strength, WEAKEST, STRONGEST)[group])
    return ridge, freedom


def _cholesky(gram: Floats, ridge: Floats) -> Floats:
    # The relative jitter outweighs rounding in the Gram matrix when columns are collinear.
    hessian = gram + np.diag(ridge + 1e-11 * np.diag(gram))
    factor, failed = dpotrf(hessian, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The penalised Hessian is not positive definite.")
    return np.asarray(factor)

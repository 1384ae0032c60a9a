"""Penalised likelihood by Newton's method, with penalties set by Fellner-Schall updates."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri
from threadpoolctl import ThreadpoolController

from scoregain.arrays import Floats, Ints

FIXED = -1
"""The penalty group of the intercept and the lines, which are all but free."""
LINE_PRECISION = 0.01
"""A prior standard deviation of 10 logits: it matters only when the classes separate."""
WEAKEST, STRONGEST = 1e-6, 1e9
MOST_NEWTON_STEPS, MOST_UPDATES = 80, 10
LARGE_LOSS = 50_000
"""Past this summed log loss a fit is `ROUGH`. A spare degree of freedom then costs 0.001% of the
loss, and the estimates allow for it."""
LARGE_GROUP = 300
"""More coefficients than this share a penalty only as the intercepts of so many classes."""
SCORING_DAMPING = 1.25
"""The step takes them as uncorrelated, and would overshoot for classes that are often confused."""

Point = TypeVar("Point")


class Tolerance(NamedTuple):
    near: float
    """In summed log loss: nearer than this, the quadratic approximation can set the penalties."""
    fall: float
    """The fit ends once a step promises less than this, and the penalties have settled."""
    degrees_of_freedom: float
    """The penalties have settled once an update moves less than this."""


FINE, ROUGH = Tolerance(1.0, 0.01, 0.05), Tolerance(100.0, 1.0, 1.0)


@dataclass(frozen=True)
class Penalty:
    """Column j is penalised by `shape[j]` times the strength of its `group[j]`."""

    group: Ints
    shape: Floats


@dataclass(frozen=True)
class Limits:
    """Bounds on the coefficients, and on the steps that are taken."""

    low: Floats
    high: Floats
    longest_step: float
    least_fall: float


class Likelihood(Protocol):
    @property
    def penalty(self) -> Penalty: ...

    def null_model(self) -> tuple[Floats, float]:
        """The coefficients of the base rate, and the Fisher information of its logit."""

    def evaluate(self, coefficients: Floats) -> tuple[Floats, float]:
        """The logits and the summed log loss."""

    def derivatives(self, logit: Floats) -> tuple[Floats, Floats]:
        """The gradient of the log likelihood, and the Fisher information."""


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    logit: Floats
    ridge: Floats
    """The penalty on each coefficient."""
    degrees_of_freedom: float


def fit_smooth(likelihood: Likelihood) -> Fit:
    """Fit the coefficients and the penalties (Wood and Fasiolo 2017) by turns."""
    penalty, (start, information) = likelihood.penalty, likelihood.null_model()
    ridge = _first_ridge(penalty, information)
    newton = _Newton(likelihood.evaluate, start)
    degrees_of_freedom = np.zeros(len(start))
    progress, updated = np.inf, False
    for _ in range(MOST_NEWTON_STEPS):
        gradient, gram = likelihood.derivatives(newton.point)
        tolerance = ROUGH if newton.loss > LARGE_LOSS else FINE
        settled = False
        if updated and progress >= tolerance.near:  # new penalties promise much for a short step
            progress = newton.promise(gradient, gram, ridge)
        # Far from the optimum the quadratic approximation misleads the update, often for good.
        if updated := progress < tolerance.near:
            before, target = degrees_of_freedom, gradient + gram @ newton.at
            ridge, degrees_of_freedom = _update_ridge(penalty, gram, target, ridge)
            settled = np.abs(degrees_of_freedom - before).sum() < tolerance.degrees_of_freedom
        progress = newton.step(gradient, gram, ridge)
        if settled and progress < tolerance.fall:
            break
    return Fit(newton.at, newton.point, ridge, float(degrees_of_freedom.sum()))


def fit_smooth_from(likelihood: Likelihood, start: Floats, limits: Limits) -> Fit:
    """`fit_smooth` from a start near the optimum, for likelihoods whose steps are expensive.

    It stops before a step that promises less than the `least_fall` of the limits.
    """
    penalty, newton = likelihood.penalty, _Newton(likelihood.evaluate, start, limits)
    ridge = _first_ridge(penalty, likelihood.null_model()[1])
    if newton.loss > LARGE_LOSS:
        newton.limits = limits = replace(limits, least_fall=ROUGH.fall)
    degrees_of_freedom = np.ones(len(start))
    for _ in range(MOST_NEWTON_STEPS):
        gradient, gram = likelihood.derivatives(newton.point)
        for _ in range(MOST_UPDATES * (penalty.group != FIXED).any()):
            before, target = degrees_of_freedom, gradient + gram @ newton.at
            ridge, degrees_of_freedom = _update_ridge(penalty, gram, target, ridge, 2)
            if np.abs(degrees_of_freedom - before).sum() < 0.1 + 0.004 * len(start):
                break
        if newton.step(gradient, gram, ridge) < limits.least_fall:
            break
    return Fit(newton.at, newton.point, ridge, float(degrees_of_freedom.sum()))


def _first_ridge(penalty: Penalty, information: float) -> Floats:
    strength = min(0.01 * information, 10.0)
    return penalty.shape * np.where(penalty.group == FIXED, LINE_PRECISION, strength)


def minimise(
    evaluate: Callable[[Floats], tuple[Point, float]],
    derivatives: Callable[[Point], tuple[Floats, Floats]],
    ridge: Floats,
    start: Floats,
    tolerance: float = 1e-3,
    limits: Limits | None = None,
) -> Point:
    """The optimum under given penalties; the two functions are as in `Likelihood`.

    It stops after a step that promised a fall in the loss of less than `tolerance`.
    """
    newton = _Newton(evaluate, start, limits)
    for _ in range(MOST_NEWTON_STEPS):
        if newton.step(*derivatives(newton.point), ridge) < tolerance:
            break
    return newton.point


def fit_non_negative(likelihood: Likelihood, free: int, start: Floats, tolerance: float) -> Fit:
    """A fit without smoothing, in which all coefficients but the first `free` are 0 or more."""
    ridge = np.full(len(start), LINE_PRECISION)
    low = np.where(np.arange(len(start)) < free, -np.inf, 0)

    def evaluate(at: Floats) -> tuple[Fit, float]:
        logit, loss = likelihood.evaluate(at)
        return Fit(at, logit, ridge, len(at)), loss

    limits = Limits(low, np.full(len(start), np.inf), np.inf, 0)
    return minimise(
        evaluate, lambda fit: likelihood.derivatives(fit.logit), ridge, start, tolerance, limits
    )


class _Newton(Generic[Point]):
    def __init__(
        self,
        evaluate: Callable[[Floats], tuple[Point, float]],
        start: Floats,
        limits: Limits | None = None,
    ) -> None:
        self.evaluate, self.at, self.limits = evaluate, start, limits
        self.point, self.loss = evaluate(start)

    def promise(self, gradient: Floats, gram: Floats, ridge: Floats) -> float:
        """The fall in the penalised loss that a full step would give, if it were quadratic."""
        gradient = gradient - ridge * self.at
        return float(gradient @ newton_direction(gradient, gram, ridge, self.at, self.limits) / 2)

    def step(self, gradient: Floats, gram: Floats, ridge: Floats) -> float:
        """Move downhill, and return the `promise` from before the step."""
        gradient, limits = gradient - ridge * self.at, self.limits
        direction = newton_direction(gradient, gram, ridge, self.at, limits)
        promised, length = float(gradient @ direction / 2), 1.0
        if limits:
            if promised < limits.least_fall:
                return promised
            length = 1 / max(np.abs(direction).max() / limits.longest_step, 1)
        current = self.loss + ridge @ self.at**2 / 2
        for halvings in range(30):
            trial = self.at + direction * (length / 2**halvings)
            trial = trial.clip(limits.low, limits.high) if limits else trial
            point, loss = self.evaluate(trial)
            if loss + ridge @ trial**2 / 2 <= current + 1e-12 * abs(current):
                self.at, self.point, self.loss = trial, point, loss
                break
        return promised


def newton_direction(
    gradient: Floats, gram: Floats, ridge: Floats, at: Floats, limits: Limits | None
) -> Floats:
    """The step from `at`, in which each coefficient that would cross a bound stops there.

    Clipping alone fails for near copies, where one coefficient's move makes up for another's.
    """
    if limits is None or not np.isfinite([limits.low, limits.high]).any():
        return np.asarray(dpotrs(_cholesky(gram, ridge), gradient, lower=True)[0])
    free = np.where(gradient < 0, at > limits.low, at < limits.high)
    direction = np.zeros(len(free))
    while True:
        pull = (gradient - gram @ (direction * ~free)) * free
        solved = dpotrs(_cholesky(gram * np.outer(free, free), ridge), pull, lower=True)[0]
        direction = np.where(free, solved, direction)
        allowed = direction.clip(limits.low - at, limits.high - at)
        if not (crossing := free & (allowed != direction)).any():
            return direction
        first = np.argmin(np.where(crossing, allowed / np.where(crossing, direction, 1), np.inf))
        direction[first], free[first] = allowed[first], False


def _update_ridge(
    penalty: Penalty, gram: Floats, target: Floats, ridge: Floats, updates: int = 4
) -> tuple[Floats, Floats]:
    """Update the penalties on one quadratic approximation. Also returns the degrees of freedom."""
    group, shape = penalty.group - FIXED, penalty.shape
    for _ in range(updates):
        root = dtrtri(_cholesky(gram, ridge), lower=True)[0]
        coefficients = root.T @ (root @ target)
        degrees_of_freedom = np.maximum(1 - ridge * np.vecdot(root.T, root.T), 0)
        size = np.bincount(group, shape * coefficients**2)
        used = np.bincount(group, degrees_of_freedom)
        strength = (used + 1e-12) / (size + 1e-12 / STRONGEST)
        if len(group) > LARGE_GROUP:
            for large in np.flatnonzero(np.bincount(group)[1:] > LARGE_GROUP) + 1:
                members = group == large
                now = float(np.mean(ridge[members] / shape[members]))
                strength[large] = _by_scoring(now, strength[large], degrees_of_freedom[members])
        strength = np.minimum(np.maximum(strength, WEAKEST), STRONGEST)  # np.clip is slow to start
        ridge = np.where(group, shape * strength[group], ridge)
    return ridge, degrees_of_freedom


def _by_scoring(now: float, updated: float, degrees_of_freedom: Floats) -> float:
    """Lengthen a Fellner-Schall update to a step of Fisher scoring on the coefficients' variance.

    Where many coefficients are all but 0, the plain update would take dozens of steps to find that.
    """
    used, squares = degrees_of_freedom.sum(), degrees_of_freedom @ degrees_of_freedom
    longer = max(used / max(SCORING_DAMPING * squares, 1e-300), 1)
    variance = 1 / now + longer * (1 / updated - 1 / now)
    return float(1 / max(variance, min(0.01 / now, 1 / updated)))


def _cholesky(gram: Floats, ridge: Floats) -> Floats:
    # The relative jitter outweighs rounding in the Gram matrix when columns are collinear.
    hessian = np.array(gram.T, order="F")
    hessian.T.ravel()[:: len(gram) + 1] += ridge + 1e-11 * gram.diagonal()
    factor, failed = dpotrf(hessian, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The penalised Hessian is not positive definite.")
    return np.asarray(factor)


def one_blas_thread() -> AbstractContextManager[Any]:
    return cast(AbstractContextManager[Any], _controller().limit(limits=1, user_api="blas"))


@cache
def _controller() -> Any:
    return ThreadpoolController()

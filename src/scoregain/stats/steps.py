"""Jumps in a calibration curve, such as a policy's cut-off leaves, which no spline can follow."""

import numpy as np
from scipy.special import expit

from scoregain.arrays import Floats
from scoregain.stats.logistic import Binomial
from scoregain.stats.penalised import Fit

MOST_STEPS = 6
STRICTNESS = 9.0
"""Added to the chi-square that the best of the cuts reaches by luck. Under 1% of fits pass it."""
LEAST_INFORMATION = 2.0
"""With less, the score test is too skewed to trust."""


def find_step(likelihood: Binomial, fit: Fit, ordered: int) -> int | None:
    """The cell at which one score's curve clearly jumps, by a score test of every cut."""
    cells, chance = likelihood.design.cells[:, 0], expit(fit.logit)
    inside = np.flatnonzero(cells < ordered)
    if len(inside) < 3:
        return None
    matrix, doubt = likelihood.design.matrix(), likelihood.totals * chance * (1 - chance)

    def from_each_cut_on(values: Floats) -> Floats:
        return np.cumsum(values[inside][::-1], axis=0)[::-1][1:]

    gram = (matrix.T * doubt) @ matrix
    shared = from_each_cut_on(matrix * doubt[:, None])
    hessian = gram + np.diag(fit.ridge + 1e-11 * np.diag(gram))
    explained = (shared * np.linalg.solve(hessian, shared.T).T).sum(axis=1)
    information = from_each_cut_on(doubt) - explained
    score = from_each_cut_on(likelihood.events - likelihood.totals * chance)
    statistic = score**2 / np.maximum(information, LEAST_INFORMATION)
    best = int(np.argmax(statistic))
    clear = statistic[best] > 2 * np.log(len(statistic)) + STRICTNESS
    return int(cells[inside[best + 1]]) if clear else None

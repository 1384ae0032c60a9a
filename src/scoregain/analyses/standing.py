"""How a score does as it stands: its direction, its AUC and, for a probability, its log loss."""

from dataclasses import dataclass

import numpy as np

from scoregain.analyses.rows import Rows
from scoregain.arrays import Bools, Floats, Ints
from scoregain.errors import InputError
from scoregain.inputs.scores import Score
from scoregain.results.comparison import Direction
from scoregain.results.estimate import Estimate
from scoregain.stats.auc import Auc, AucInference
from scoregain.stats.crossfit import Forecast
from scoregain.stats.intervals import Inference

SMALLEST_CHANCE = float(np.finfo(float).eps)
"""Where scikit-learn's log loss clips, so that the two agree."""


@dataclass(frozen=True)
class Ranking:
    aucs: tuple[Estimate, Estimate]
    directions: tuple[Direction, Direction]
    gain: Estimate
    p_value: float


@dataclass(frozen=True)
class Calibration:
    log_loss: Estimate
    recalibration_gain: Estimate
    certain_misses: int


def rank_scores(
    scores: list[Score], event: Bools, rows: Rows, forecasts: list[Floats], confidence: float
) -> Ranking:
    """AUCs on the rows that both scores cover. Unordered categories go by their `forecasts`."""
    covered = ~(scores[0].absent | scores[1].absent)
    if event[covered].all() or not event[covered].any():
        raise InputError(
            f"{scores[0].title} and {scores[1].title} are both present in {covered.sum():,} rows, "
            "which do not include both classes. Score the same rows with both; and if a score is "
            "missing for just one class, its absence gives the label away."
        )
    sample = rows.sample if covered.all() else rows.sample.where(covered)
    inference = AucInference(sample, event[covered], confidence)
    ranks = [
        np.unique(forecast, return_inverse=True)[1] if score.categories else score.ranked[1]
        for score, forecast in zip(scores, forecasts, strict=True)
    ]
    (old, old_direction), (new, new_direction) = (
        orient(inference, rank[covered], score) for rank, score in zip(ranks, scores, strict=True)
    )
    aucs = inference.estimate(old), inference.estimate(new)
    return Ranking(aucs, (old_direction, new_direction), *inference.paired(old, new))


def orient(inference: AucInference, rank: Ints, score: Score) -> tuple[Auc, Direction]:
    auc = inference.auc(rank)
    if score.categories:
        return auc, "unordered"
    # A probability has a natural direction, so it takes clear evidence to turn it round.
    evidence = inference.estimate(auc).high if score.probability else auc.value
    return (auc.reversed(), "lower") if evidence < 0.5 - 1e-12 else (auc, "higher")


def assess_calibration(
    score: Score,
    direction: Direction,
    event: Bools,
    rows: Rows,
    calibrated: Forecast,
    like: Inference,
) -> Calibration | None:
    """`calibrated` has one entry for each row; those without a score do not count."""
    if not score.probability:
        return None
    present = ~score.absent
    sample, effective_rows = rows.sample, like.effective_rows
    if not present.all():
        effective_rows *= sample.mean(present.astype(float))
        sample, calibrated = sample.where(present), calibrated.at(np.flatnonzero(present))
    inference = Inference(sample, effective_rows, like.critical_value, like.fitted_share)
    values = score.values[present]
    chance = np.where(event[present] == (direction == "higher"), values, 1 - values)
    losses = -np.log(np.clip(chance, SMALLEST_CHANCE, 1 - SMALLEST_CHANCE))
    as_it_stands = Forecast(values, values, losses, losses, 0.0)
    return Calibration(
        inference.mean(losses, least=0.0),
        inference.gain(as_it_stands, calibrated, most=np.inf),
        int(np.count_nonzero(chance <= 0)),
    )

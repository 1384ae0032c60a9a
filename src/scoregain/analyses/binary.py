"""The comparison of two scores for a binary label."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from scoregain.analyses import doubts
from scoregain.analyses.fitting import NEW, OLD, Models, spline_models
from scoregain.analyses.problem import BinaryProblem, are_equivalent
from scoregain.analyses.standing import Calibration, Ranking, assess_calibration, rank_scores
from scoregain.analyses.verdict import Gains, decide, explain, open_blend_notes, rows_to_settle
from scoregain.results.comparison import Comparison, Verdict
from scoregain.results.note import Note
from scoregain.stats.duplicates import copied_rows
from scoregain.stats.shape import calibration_curve, loss_if_monotone
from scoregain.values.column import count

ROLES = ("old", "new")
FEWEST_EVENTS_FOR_A_VERDICT = 5


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    rows_to_settle: int | None = None
    notes: tuple[Note, ...] = ()


def gains_of(models: Models, min_gain: float) -> Gains:
    return Gains(
        models.switch_gain(),
        models.information(NEW, given=[OLD]),
        models.information(OLD, given=[NEW]),
        models.loss(OLD),
        min_gain,
    )


def compare_binary(problem: BinaryProblem, min_gain: float, learner: Any) -> Comparison:
    event, rows, scores = problem.label.event, problem.rows, problem.scores
    splines, models = problem.splines, problem.models(learner)
    equivalent = are_equivalent(*scores)
    if equivalent:
        splines.treat_as_equivalent()
        models.treat_as_equivalent()
    calibrated = [splines.of(score).at(problem.counted.entry) for score in (OLD, NEW)]
    held_out = [forecast.held_out_logit for forecast in calibrated]
    ranking = rank_scores(scores, event, rows, held_out, problem.plan.confidence)
    old, new = calibrations = [
        assess_calibration(score, direction, event, rows, forecast, splines.inference)
        for score, direction, forecast in zip(scores, ranking.directions, calibrated, strict=True)
    ]
    gains = gains_of(models, min_gain)
    ruling = _rule(problem, models, gains, ranking, equivalent)
    return Comparison(
        verdict=ruling.verdict,
        reason=ruling.reason,
        rows_to_settle=ruling.rows_to_settle,
        rows=len(rows),
        events=int(event.sum()),
        positive=problem.label.positive,
        old_name=scores[OLD].name,
        new_name=scores[NEW].name,
        entropy=models.inference.mean(models.inference.losses(models.of()), 1, least=0.0),
        old_information=models.information(OLD),
        new_information=models.information(NEW),
        joint_information=models.information(OLD, NEW),
        old_given_new=gains.old_given_new,
        new_given_old=gains.new_given_old,
        switch_gain=gains.switch,
        margin=gains.margin,
        old_log_loss=old.log_loss if old else None,
        new_log_loss=new.log_loss if new else None,
        old_recalibration_gain=old.recalibration_gain if old else None,
        new_recalibration_gain=new.recalibration_gain if new else None,
        old_auc=ranking.aucs[OLD],
        new_auc=ranking.aucs[NEW],
        auc_gain=ranking.gain,
        auc_p_value=ranking.p_value,
        old_direction=ranking.directions[OLD],
        new_direction=ranking.directions[NEW],
        confidence=problem.plan.confidence,
        notes=(*problem.notes, *_notes(problem, gains, ranking, calibrations), *ruling.notes),
    )


def _rule(
    problem: BinaryProblem, models: Models, gains: Gains, ranking: Ranking, equivalent: bool
) -> Ruling:
    if equivalent:
        return Ruling(
            "keep",
            "The two scores put the rows in the same order, so they hold the same information.",
        )
    rows, table = len(problem.rows), problem.counted.table
    critical_value = models.inference.critical_value
    rarer = doubts.rarer_units(table.sample, table.event)
    if rarer < FEWEST_EVENTS_FOR_A_VERDICT - 0.5:
        needed = max(rows_to_settle(gains, rows, 2.0), int(rows * doubts.FEW_EVENTS / rarer))
        reason = f"The rarer class amounts to {count(round(rarer), 'independent row')}: too few."
        return _inconclusive(reason, needed)
    if ranking.aucs[OLD].value > 1 - 1e-12 and not problem.scores[OLD].absent.any():
        return Ruling("keep", "The old score separates the classes perfectly: nothing can beat it.")
    verdict = decide(gains)
    reason = explain(verdict, gains)
    if verdict == "inconclusive":
        return _inconclusive(reason, rows_to_settle(gains, rows, critical_value))
    if models is not problem.splines and _learner_flatters(problem, models, gains, verdict):
        reason = (
            f"The learner's figures say {verdict!r}, but only because it forecasts poorly from a "
            "single score: the default learner does better with that score alone. Use the "
            "default, or regularise this one."
        )
        return Ruling("inconclusive", reason, notes=(Note("learner_misfits", reason),))
    reason += "".join(_conditions(problem, gains, ranking, verdict))
    return Ruling(verdict, reason, notes=tuple(open_blend_notes(verdict, gains)))


def _inconclusive(reason: str, needed: int) -> Ruling:
    return Ruling("inconclusive", f"{reason} About {needed:,} rows in all would settle it.", needed)


def _learner_flatters(
    problem: BinaryProblem, models: Models, gains: Gains, verdict: Verdict
) -> bool:
    """Whether the winner won only because the learner wasted the loser."""
    winner, loser = {
        "ensemble": ((OLD, NEW), NEW if gains.shown(gains.switch) else OLD),
        "replace": ((NEW,), OLD),
        "keep": ((OLD,), NEW),
    }[verdict]
    spline = problem.splines.of(loser).held_out[problem.counted.entry]
    wasted = models.inference.mean(models.of(loser).held_out - spline)
    lead = models.inference.mean(spline - models.of(*winner).held_out)
    agreed = decide(gains_of(problem.splines, gains.min_gain)) == verdict
    return wasted.low > 0 and lead.low <= 0 and not agreed


def _conditions(
    problem: BinaryProblem, gains: Gains, ranking: Ranking, verdict: Verdict
) -> Iterator[str]:
    """What must be done to a winning score before it delivers the gain."""
    winners = {"keep": [OLD], "replace": [NEW], "ensemble": [OLD, NEW]}[verdict]
    splines, counted = problem.splines, problem.counted
    for score in winners:
        forecast, information = splines.of(score), splines.information(score)
        curve = calibration_curve(
            counted.table, score, counted.axes[score].ordered, forecast.fitted_logit
        )
        noise = 2 * forecast.degrees_of_freedom / splines.inference.effective_rows
        material = max(gains.margin, 0.05 * information.value, noise)
        if information.low > 0 and loss_if_monotone(*curve) > material:
            yield (
                f" The {ROLES[score]} score is not monotone in the risk: it wins only through its "
                "calibrator, and a plain cut-off on it will not deliver this."
            )
    opposed = set(ranking.directions) == {"higher", "lower"}
    if verdict == "replace" and opposed and all(auc.low > 0.5 for auc in ranking.aucs):
        yield " The two scores run in opposite directions, so cut-offs must be turned round."


def _notes(
    problem: BinaryProblem, gains: Gains, ranking: Ranking, calibrations: list[Calibration | None]
) -> Iterator[Note]:
    counted, splines, label = problem.counted, problem.splines, problem.label
    sample = counted.table.sample
    yield from doubts.sample_notes(sample, doubts.rarer_units(sample, counted.table.event))
    if problem.rows.group is None:
        chance = expit(splines.of(OLD, NEW).fitted_logit)[counted.entry]
        ranks = [score.ranked[1] for score in problem.scores]
        yield from doubts.duplicate_notes(copied_rows(ranks, label.event, chance))
    yield from _coverage_notes(problem, gains)
    for at, (role, score) in enumerate(zip(ROLES, problem.scores, strict=True)):
        yield from doubts.leakage_notes(
            role, ranking.aucs[at].value, splines.loss(at) / splines.loss()
        )
        yield from doubts.direction_notes(role, score, ranking.directions[at], label)
        yield from doubts.code_notes(role, score, counted.axes[at])
        yield from doubts.calibration_notes(role, calibrations[at], gains)


def _coverage_notes(problem: BinaryProblem, gains: Gains) -> Iterator[Note]:
    """Having no score can itself be informative, so also compare where both scores exist."""
    gaps = [
        f"the {role} score is absent in {count(score.absent.sum(), 'row')}"
        for role, score in zip(ROLES, problem.scores, strict=True)
        if score.absent.any()
    ]
    if not gaps:
        return
    counted = problem.counted
    covered = np.ones(len(counted.table.fold), dtype=bool)
    covered[counted.entry[problem.scores[OLD].absent | problem.scores[NEW].absent]] = False
    table = counted.table.where(covered)
    message = (
        f'{" and ".join(gaps).capitalize()}. Those rows stay in, with "no score" as a level of its '
        f"own. The AUCs are from the {count(table.sample.rows.sum(), 'row')} that both scores cover"
    )
    if doubts.rarer_units(table.sample, table.event) >= FEWEST_EVENTS_FOR_A_VERDICT:
        there = gains_of(
            spline_models(table, counted.axes, problem.plan.confidence), gains.min_gain
        )
        message += (
            f"; there, the gain from switching is {there.switch} and the verdict would be "
            f"{decide(there)!r}"
        )
    yield Note("missing_scores", f"{message}.")

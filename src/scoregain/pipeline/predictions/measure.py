"""One metric's value for both models, and the sampling variability of its gain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoregain.arrays import Bools, Ints
from scoregain.pipeline.margin import FEWEST_EVENTS_FOR_A_VERDICT
from scoregain.pipeline.predictions.evidence import Evidence, differ_in
from scoregain.results.estimate import Estimate, unbounded, within
from scoregain.stats.binning.table import sum_by
from scoregain.stats.inference.dependence import BlockMeans
from scoregain.stats.inference.paired import (
    PowerSums,
    Spread,
    bootstrap,
    is_picked,
    mean_of,
    shared_error_step,
    unseen_step,
)
from scoregain.stats.inference.row_order import RowOrder, design_effect
from scoregain.stats.inference.statistic import Statistic
from scoregain.stats.metrics.auc import Auc
from scoregain.stats.metrics.base import Metric, ResampledMetric
from scoregain.stats.metrics.confusion import Jackknifed, class_leverage
from scoregain.stats.metrics.losses import Mean, MeanMetric
from scoregain.stats.metrics.multilabel import LabelSetMetric
from scoregain.stats.metrics.ranking import AveragePrecision, CutoffMetric
from scoregain.stats.metrics.survival import SurvivalMetric
from scoregain.wording import count

FEWEST_UNITS = FEWEST_EVENTS_FOR_A_VERDICT - 0.5
SAME_FIGURE = 1e-4
"""The largest relative change in a metric that the rounding of outputs can cause."""

REDRAWN_RANK = 0.4
"""How far, as a share of the rows, a row moves in the ranking when its score is drawn afresh."""
TOP_OF_RANKING = 0.1
QUERY_CHANGE = 0.5
"""How far a query's metric moves when its first relevant document drops by one place."""
JACKKNIFED_BLOCK_BITS = 1
"""Joining blocks in pairs halves the number of times that the metric is computed."""


@dataclass(frozen=True)
class Measured:
    old: float
    new: float
    gain: float
    spread: Spread | None
    same: bool
    """Whether what the metric reads of the models is the same in every row."""
    lack: str | None = None
    """Why there is no interval."""
    widest: float = np.inf
    """The largest gain or loss that the metric allows."""
    miss_steps: tuple[float, float] = (0.0, 0.0)
    """What an unseen miss of a certain prediction would do to the gain: downwards, and upwards."""
    redrawn_step: float = 0.0
    """If the models are the `same`: the effect of one row on which they differed."""
    periods: BlockMeans | None = None
    """The gain in each period, if the rows have a time."""
    design_effect: float = 1.0
    """The factor by which dependence between neighbouring rows has multiplied the variance."""
    audited: bool = False
    """Whether the interval rests on the rows of an audit."""
    sides: Sequence[Sequence[Statistic]] = ()
    """The metric of each run of either model, if the rows give it an interval."""

    def interval(self, confidence: float, tests: int = 1) -> Estimate:
        if (spread := self.spread) is None:
            return unbounded(self.gain)
        found = spread.interval(confidence, tests)
        if max(self.miss_steps) > spread.step:
            widened = (replace(spread, step=max(spread.step, step)) for step in self.miss_steps)
            down, up = (one.interval(confidence, tests) for one in widened)
            found = replace(found, low=min(found.low, down.low), high=max(found.high, up.high))
        return within(found, self.widest)

    def by_chance(self) -> "Measured":
        """The figures if identical outputs may differ on new rows, so that the interval decides."""
        if not (self.same and self.spread) or self.spread.step:
            return replace(self, same=False)
        if not self.redrawn_step:
            lack = "every row has the same result, so nothing shows how far the models could differ"
            return replace(self, same=False, spread=None, lack=lack)
        return replace(self, same=False, spread=replace(self.spread, step=self.redrawn_step))


def measure(
    metric: Metric, evidence: Evidence, seed: int = 0, sides: Sequence[Sequence[Statistic]] = ()
) -> Measured:
    """The metric of each model, averaged over its training runs, and the paired gain.

    `sides` has the metric of each run of either model, if the caller has computed them already.
    """
    view, lack = evidence.views[metric.reads], metric.no_interval or too_few(metric, evidence)
    same = view.same
    sample = evidence.sample
    units = evidence.units if view.audit is None else sample.effective_units(view.audit > 0)
    powers: PowerSums = Statistic.powers if isinstance(metric, ResampledMetric) else evidence.powers
    if isinstance(metric, ResampledMetric) and not sides:
        models = evidence.resampled(metric)
        if lack or (found := bootstrap(models, sample, seed)) is None:
            values = [model(np.ones(len(view.label), dtype=np.intp)) for model in models]
            old, new = (float(np.mean(side)) for side in np.split(values, [len(view.old)]))
            gain = new - old if metric.higher_is_better else old - new
            same = same and not abs(gain) > SAME_FIGURE * abs(old)
            lack = lack or "it fails on many resamples of them"
            return Measured(old, new, gain, None, same, lack)
        sides = [found[: len(view.old)], found[len(view.old) :]]
    sides = sides or evidence.statistics(metric)
    means = [mean_of(side) for side in sides]
    gain_of = metric.gain(*means)
    same = same and not abs(gain_of.value) > SAME_FIGURE * abs(means[0].value)
    if not lack and not np.isfinite(gain_of.value):
        lack = "it is not defined for their labels"
    spread, periods, inflation = None, None, 1.0
    if not lack:
        spread = Spread.of(gain_of.value, powers(gain_of), units, step_of(metric, evidence, same))
        if folds := evidence.folds_for(metric):
            spread = replace(spread, degrees_of_freedom=_freedom_within(folds, evidence))
        inflation = _design_effect(metric, evidence, gain_of)
        spread = replace(spread, variance=spread.variance * inflation)
        spread = evidence.with_training(spread, metric, sides, powers)
        periods = _by_period(metric, evidence, gain_of, seed)
        spread = replace(spread, effects=periods.fit() if periods else None)
        if isinstance(metric, ResampledMetric) and not (spread.variance or spread.step or same):
            spread, lack = None, "the models differ, but no resample of the rows shows by how much"
    old, new = (mean.value for mean in means)
    misses = _miss_steps(metric, evidence)
    redrawn = _redrawn_step(metric, means[0], units) if same and spread and not spread.step else 0
    widest = metric.widest_gain
    return Measured(
        old,
        new,
        gain_of.value,
        spread,
        same,
        lack,
        widest,
        misses,
        redrawn,
        periods,
        inflation,
        view.audit is not None,
        sides if spread else (),
    )


def _freedom_within(folds: list[Bools], evidence: Evidence) -> float:
    """The degrees of freedom of a mean over folds, whose variance comes from the rarer classes."""
    assert evidence.label is not None
    rarer = evidence.label != np.argmax(np.bincount(evidence.label))
    return sum(evidence.sample.effective_units(fold & rarer) - 1 for fold in folds)


def smooth_counterparts(metric: CutoffMetric, evidence: Evidence) -> list[list[Statistic]]:
    """Each model's AUC, and its average precision, which show the rows' dependence in its place.

    A metric at a cut-off jumps, so its jackknife would find dependence in most independent samples.
    """
    counterparts = (kind(metric.task) for kind in (Auc, AveragePrecision))
    return [[*map(mean_of, evidence.statistics(smooth))] for smooth in counterparts]


def _design_effect(metric: Metric, evidence: Evidence, gain: Statistic) -> float:
    """A user's function has no influence values, and takes its blocks' means from a jackknife."""
    order = evidence.sample.order
    if not isinstance(metric, ResampledMetric):
        return evidence.design_effect(gain)
    if not isinstance(order, RowOrder):
        return 1.0
    if isinstance(metric, CutoffMetric):
        pairs = smooth_counterparts(metric, evidence)
        return max(evidence.design_effect(new - old) for old, new in pairs)
    models, old_runs = evidence.resampled(metric), len(evidence.views[metric.reads].old)

    def gain_of(kept: Bools) -> float:
        values = [model(kept.astype(np.intp)) for model in models]
        return float(np.mean(values[old_runs:]) - np.mean(values[:old_runs]))

    block = order.block >> JACKKNIFED_BLOCK_BITS
    blocks = BlockMeans.by_jackknife(block, order.weight, gain_of, gain.variance)
    return design_effect(blocks, gain.variance)


def _miss_steps(metric: Metric, evidence: Evidence) -> tuple[float, float]:
    """The cost of one miss of a certain prediction, for the new model and for the old one.

    A sample may have no such miss, and then shows none of its variance. The step is limited by what
    all misses would cost if the other model's probabilities were right.
    """
    if (means := evidence.miss_means(metric)) is None:
        return 0.0, 0.0
    down, up = (
        float(min(cost / risk / evidence.units, cost / 2)) if risk > 0 and cost > 0 else 0.0
        for risk, cost in means.reshape(2, 2)
    )
    return down, up


def _redrawn_step(metric: Metric, old: Statistic, units: float) -> float:
    """The effect of drawing one unit's result afresh, or of moving it across the metric's range."""
    across = metric.widest_gain / units if np.isfinite(metric.widest_gain) else 0.0
    return float(max(np.sqrt(2 * old.variance / units), across))


def measure_parts(
    metric: Metric, evidence: Evidence, key: Ints, seed: int
) -> Iterator[tuple[int, int, Measured]]:
    """Each key that the entries have, with its number of rows and its figures."""
    for code, part in evidence.split(key, metric):
        yield code, part.rows, measure(metric, part, seed)


def _by_period(metric: Metric, evidence: Evidence, gain: Statistic, seed: int) -> BlockMeans | None:
    """The gain in each period, if there are periods."""
    if evidence.period is None:
        return None
    if not isinstance(metric, ResampledMetric):
        return evidence.by_period(gain)
    parts = measure_parts(metric, evidence, evidence.period, seed)
    spreads = {code: measured.spread for code, _, measured in parts if measured.spread}
    present = np.array([*spreads], dtype=np.intp)
    mass = sum_by(evidence.period, evidence.sample.weight)[present]
    gains, noise = np.reshape([(s.value, s.variance) for s in spreads.values()], (-1, 2)).T
    if not spreads:
        return None
    return BlockMeans(present, mass, gains + gain.value - np.average(gains, weights=mass), noise)


def too_few(metric: Metric, evidence: Evidence) -> str | None:
    """Why the rows are too few for an interval of this metric, if they are."""
    sample, label = evidence.sample, evidence.label

    def short_of(chosen: Bools, what: str) -> str | None:
        units = sample.effective_units(chosen)
        plural = count(round(units), "independent row")
        return (
            None if units >= FEWEST_UNITS else f"{what} an effective sample size of only {plural}"
        )

    if evidence.units < FEWEST_UNITS:
        return (
            f"their effective sample size is only {count(round(evidence.units), 'independent row')}"
        )
    if (audit := evidence.views[metric.reads].audit) is not None:
        return short_of(audit > 0, "the audited rows have")
    for fold in evidence.folds_for(metric):
        assert label is not None
        if np.count_nonzero(fold) - np.bincount(label[fold]).max() < 2:
            return "a fold has fewer than two rows outside its commonest class"
    if isinstance(metric, SurvivalMetric):
        sides = metric.sides(evidence.views[metric.reads].label).items()
        return next(filter(None, (short_of(rows, f"{what} have") for what, rows in sides)), None)
    if label is None or metric.reads in ("numbers", "marks", "given") or metric.weighs_rows_equally:
        return None
    event, commonest = metric.task.event, np.argmax(sum_by(label, sample.rows))
    if metric.needs_predicted_events:
        runs = (run for side in evidence.views["classes"].sides for run in side)
        lacks = (short_of(run == event, "a model's predicted events have") for run in runs)
        return next(filter(None, lacks), None)
    if event is not None and (lack := short_of(label == event, "the events have")):
        return lack if metric.needs_event or metric.reads == "scores" or label.max() < 2 else None
    if metric.needs_event and metric.reads == "classes":
        return None
    return short_of(label != commonest, "the rows outside the most common class have")


def step_of(metric: Metric, evidence: Evidence, same: bool) -> float:
    """The effect on the gain of one more row on which the models differ, as none may be seen."""
    sample, view = evidence.sample, evidence.views[metric.reads]
    alike = np.zeros(len(sample.rows), dtype=np.intp)
    if isinstance(metric, Jackknifed):
        old, new = (metric.slopes(sample, view.label, side[0]) for side in view.sides)
        leverage = (class_leverage(*old) + class_leverage(*new)) / 2
        step = unseen_step(sample, view.label, view.differ, leverage)
        if not is_picked(sample, view.differ):
            return step
        slopes = new[1] - old[1]
        return max(step, shared_error_step(sample, view.label, view.old[0], view.differ, slopes))
    if isinstance(metric, LabelSetMetric):
        return unseen_step(sample, alike, view.differ, metric.leverage(sample, view.label))
    if view.audit is not None:  # one more audited row, on which the judge errs
        return float(view.audit.max() / sample.effective_units(view.audit > 0))
    if isinstance(metric, Mean):
        return unseen_step(sample, alike, view.differ, np.ones(1)) if view.binary else 0.0
    if metric.needs == "query":  # the fewer queries differ, the less they show by how much
        before, after = evidence.mean_terms(metric)
        differ = differ_in(before, after)
        leverage = np.array([QUERY_CHANGE * 0.5 ** min(np.count_nonzero(differ) / 4, 50)])
        return unseen_step(sample, alike, differ, leverage)
    if same or (metric.needs and evidence.label is not None and evidence.label.all()):
        return 0.0
    if isinstance(metric, ResampledMetric):
        return metric.step(sample, view.label)
    if metric.pass_fail:
        return unseen_step(sample, alike, np.not_equal(*evidence.mean_terms(metric)), np.ones(1))
    if evidence.label is None or metric.reads == "numbers":
        return 0.0
    return _step_of_scores(metric, evidence, evidence.label)


def _step_of_scores(metric: Metric, evidence: Evidence, label: Ints) -> float:
    """The step of a metric of scores.

    Where only some rows were scored anew, a class may have none of them among the rows at hand.

    Where all were, the least that can change is the order of one pair.
    """
    sample = evidence.sample
    shares = np.maximum(sum_by(label, sample.weight), 1e-300)
    differing = sum_by(label, sample.rows * evidence.views[metric.reads].differ)
    is_mean, size = isinstance(metric, MeanMetric), np.count_nonzero(shares > 1e-300)
    if 2 * differing.sum() > evidence.rows:
        second, largest = np.sort(sum_by(label, sample.rows))[-2:]
        return 0.0 if is_mean else float(2 / (second * largest * size))
    if isinstance(metric, MeanMetric):
        leverage = sum_by(label, sample.weight * evidence.mean_terms(metric)[0]) / shares
    else:
        leverage = REDRAWN_RANK / shares / (1 if metric.task.event is not None else size)
    leverage = np.where(shares > 1e-300, leverage, 0) * 0.5 ** np.minimum(differing, 50)
    if isinstance(metric, AveragePrecision) and (event := metric.task.event) is not None:
        # A non-event that lands in the top share s lowers the precision of nearly every event, by
        # 1 - log(s) events' worth in all. Many rows can be scored anew before one does.
        unmet = (1 - TOP_OF_RANKING) ** (differing.sum() - differing[event])
        others = (np.arange(len(shares)) != event) & (shares > 1e-300)
        at_the_top = (1 - np.log(TOP_OF_RANKING)) / shares[event] * unmet * others
        leverage = np.maximum(leverage, at_the_top)
    return unseen_step(sample, label, np.zeros(len(label), dtype=bool), leverage)

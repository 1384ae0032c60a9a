"""The confidence interval of each model's own metric, as opposed to that of the gain."""

from dataclasses import replace

import numpy as np

from scoregain.arrays import Bools, Ints
from scoregain.pipeline.predictions.evidence import Evidence
from scoregain.pipeline.predictions.measure import (
    JACKKNIFED_BLOCK_BITS,
    Measured,
    smooth_counterparts,
)
from scoregain.results.estimate import Estimate, unbounded
from scoregain.stats.binning.table import sum_by
from scoregain.stats.inference.dependence import BlockMeans
from scoregain.stats.inference.paired import PowerSums, Spread, mean_of
from scoregain.stats.inference.row_order import RowOrder, design_effect
from scoregain.stats.inference.statistic import Statistic, critical_value, wilson_interval
from scoregain.stats.metrics.base import Metric, ResampledMetric
from scoregain.stats.metrics.ranking import CutoffMetric


def levels_of(
    metric: Metric, evidence: Evidence, measured: Measured, confidence: float
) -> tuple[Estimate, Estimate]:
    """The old model's metric and the new one's. Like the gain, they allow for any dependence."""
    old, new = (level_of(metric, evidence, measured, side, confidence) for side in (0, 1))
    return old, new


def level_of(
    metric: Metric, evidence: Evidence, measured: Measured, side: int, confidence: float
) -> Estimate:
    """The same for one side: 0 for the old model, and 1 for the new one."""
    if not measured.sides:
        return unbounded((measured.old, measured.new)[side])
    found = _interval(metric, evidence, _spread(metric, evidence, measured, side)[0], confidence)
    if not isinstance(metric, ResampledMetric):
        return found
    # The best of many cut-offs is biased, as the mean of the bootstrap's draws shows.
    draws = mean_of(measured.sides[side]).influence
    bias = draws.mean() / np.sqrt(len(draws)) - found.value
    low, high = np.clip([found.low - max(bias, 0), found.high - min(bias, 0)], *metric.bounds)
    return replace(found, low=low, high=high)


def level_by_period(
    metric: Metric, evidence: Evidence, measured: Measured, side: int
) -> BlockMeans | None:
    """One side's metric in each period, if there are periods."""
    dated = measured.sides and evidence.period is not None
    return _spread(metric, evidence, measured, side)[1] if dated else None


def _spread(
    metric: Metric, evidence: Evidence, measured: Measured, side: int
) -> tuple[Spread, BlockMeans | None]:
    level, order = mean_of(runs := measured.sides[side]), evidence.sample.order
    inflation, periods = 1.0, None
    powers: PowerSums
    if isinstance(metric, ResampledMetric):
        models = evidence.resampled(metric)[side * len(measured.sides[0]) :][: len(runs)]

        def value_of(kept: Bools) -> float:
            return float(np.mean([model(kept.astype(np.intp)) for model in models]))

        def by(block: Ints) -> BlockMeans:
            return BlockMeans.by_jackknife(block, evidence.sample.weight, value_of, level.variance)

        powers = Statistic.powers
        if evidence.period is not None:
            periods = by(evidence.period)
        elif isinstance(order, RowOrder) and isinstance(metric, CutoffMetric):
            pairs = smooth_counterparts(metric, evidence)
            inflation = max(evidence.design_effect(pair[side]) for pair in pairs)
        elif isinstance(order, RowOrder):
            inflation = design_effect(by(order.block >> JACKKNIFED_BLOCK_BITS), level.variance)
    else:
        powers, inflation = evidence.powers, evidence.design_effect(level)
        periods = None if evidence.period is None else evidence.by_period(level)
    of_gain = measured.spread
    assert of_gain is not None
    # An audit may have seen none of a judge's errors, which bears on each model as on the gain.
    step = 0.0 if evidence.views[metric.reads].audit is None else of_gain.step
    spread = Spread.of(level.value, powers(level), of_gain.degrees_of_freedom + 1, step)
    spread = replace(spread, variance=spread.variance * inflation)
    spread = evidence.with_training(spread, metric, [runs], powers)
    return replace(spread, effects=periods.fit() if periods else None), periods


def _interval(metric: Metric, evidence: Evidence, spread: Spread, confidence: float) -> Estimate:
    """Student's interval with a correction for skew; in a bounded range, at least Wilson's.

    Wilson's interval takes the effective sample size of Korn and Graubard (1998).
    """
    (least, most), found = metric.bounds, spread.interval(confidence)
    if np.isfinite(width := most - least):
        plain = replace(spread, skew=0.0, step=0.0).interval(confidence)
        share, error = min(max((spread.value - least) / width, 0), 1), plain.standard_error / width
        size, critical = _fewest_units(metric, evidence), critical_value(confidence, np.inf)
        if 0 < share < 1 and error:
            size, critical = (
                share * (1 - share) / error**2,
                (plain.high - plain.value) / error / width,
            )
        wilson = wilson_interval(share, size, critical)
        low, high = least + width * wilson.low, least + width * wilson.high
        if not metric.pass_fail:
            low, high = min(low, found.low), max(high, found.high)
        found = replace(plain, low=low, high=high)
    elif np.isfinite(least) and (size := found.value - least) > 0:  # a loss, on the log scale
        found = replace(
            found, high=least + size * np.exp(min((found.high - found.value) / size, 5))
        )
    low, high = max(found.low, least), min(found.high, most)
    return replace(found, low=min(low, found.value), high=max(high, found.value))


def _fewest_units(metric: Metric, evidence: Evidence) -> float:
    """The sample size behind a metric that shows no spread, such as a perfect one."""
    if evidence.label is None or metric.is_mean:
        return evidence.units
    rows = sum_by(evidence.label, evidence.sample.rows)
    rarest = np.argmin(np.where(rows, rows, np.inf))
    return evidence.sample.effective_units(evidence.label == rarest)

"""Gains in loss, their confidence intervals and required sample sizes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from scoregain.arrays import Bools, Floats, Ints
from scoregain.results.estimate import ZERO, Estimate
from scoregain.stats.binning.table import CountTable, Sample, sum_by
from scoregain.stats.fit.crossfit import Forecast, Subset, Timeline, Training
from scoregain.stats.fit.levels import refitted_by_part
from scoregain.stats.inference.dependence import BlockMeans
from scoregain.stats.inference.shocks import interval_over_periods
from scoregain.stats.inference.statistic import Statistic, critical_value

OLD, NEW = 0, 1
ROLES = ("old", "new")
ONE_BIT = float(np.log(2))
SELECTION_DEGREES = 8.0
"""Degrees of freedom allowed for the terms that choosing the penalties could have let in."""

SETTLING_POWER = 0.8


@dataclass(frozen=True)
class Inference:
    """Estimates from the forecasts of one sample."""

    sample: Sample
    effective_rows: float
    critical_value: float
    fitted_share: float
    """The weight of the in-sample loss. At 0 the estimates are purely held out."""
    confidence: float = 0.95
    period: Ints | None = None
    """Each entry's period, if periods may have random effects."""
    unbounded: bool = False
    """Whether one row's loss can be of any size, as a numeric label's can."""
    _known: dict[tuple[Any, ...], Estimate] = field(default_factory=dict, init=False, repr=False)
    _losses: dict[Forecast, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        table: CountTable,
        effective_rows: float,
        confidence: float,
        timeline: Timeline | None,
        *,
        corrected: bool,
    ) -> tuple["Inference", CountTable, Bools]:
        """The inference on a table, with its evaluated entries and their mask.

        Unless `corrected`, the losses are purely held out.
        """
        assessed = table.fold >= (timeline.first if timeline else 0)
        part = table.where(assessed)
        critical = critical_value(confidence, part.rarer_units - 1)
        numeric = table.split is not None
        inference = cls(part.sample, effective_rows, critical, 0.0, confidence, unbounded=numeric)
        if timeline:
            rows = effective_rows * table.sample.weight[assessed].sum()
            return replace(inference, effective_rows=rows, period=part.fold), part, assessed
        # Trained on a share t of the rows, held-out loss is off by 1/t times the in-sample bias.
        share = 1 / (2 - np.sum(sum_by(table.fold, table.sample.weight) ** 2)) if corrected else 0
        return replace(inference, fitted_share=share), part, assessed

    def once(self, method: Callable[..., Estimate], *arguments: Forecast | float) -> Estimate:
        """Call one of these methods, unless its result is known. With groups, it takes a pass."""
        if (key := (method, *arguments)) not in self._known:
            self._known[key] = method(self, *arguments)
        return self._known[key]

    def critical_for(self, values: Floats) -> float:
        """The critical value, with Satterthwaite's degrees of freedom if the loss is unbounded."""
        if not self.unbounded:
            return self.critical_value
        satterthwaite = critical_value(self.confidence, 2 * self.sample.carriers(values) + 2)
        return max(satterthwaite, self.critical_value)

    def by_period(self, values: Floats) -> BlockMeans | None:
        """The mean of the entries' values in each period, if there are periods."""
        if self.period is None:
            return None
        return BlockMeans.of_values(self.sample, self.period, values, self.sample.mean(values))

    def losses(self, forecast: Forecast) -> Floats:
        """Bias-corrected losses: a mix of the pessimistic held-out and optimistic fitted ones."""
        if forecast.fitted is forecast.held_out:
            return forecast.held_out
        if forecast not in self._losses:
            optimism = forecast.fitted - forecast.held_out
            self._losses[forecast] = forecast.held_out + self.fitted_share * optimism
        return self._losses[forecast]

    def mean(
        self,
        values: Floats,
        degrees_of_freedom: float = 0,
        least: float = -np.inf,
        unseen: float = 0,
    ) -> Estimate:
        """A Wald interval for the mean, widened for the fitted parameters and by `unseen`."""
        mean = Statistic(self.sample, self.sample.mean(values), values)
        extra, critical = self.fitting_variance(degrees_of_freedom), self.critical_for(values)
        found = interval_over_periods(mean, self.period, extra + unseen, critical, self.confidence)
        return replace(found, low=max(found.low, least))

    def fitting_variance(self, degrees_of_freedom: float) -> float:
        """The variance of a gain that only overfitting produces: a scaled chi-square."""
        return degrees_of_freedom / (2 * self.effective_rows**2)

    def difference(self, before: Forecast, after: Forecast) -> Estimate:
        """The signed gain between two models, neither of which contains the other."""
        if before is after:
            return ZERO
        degrees_of_freedom = max(before.degrees_of_freedom + after.degrees_of_freedom - 2, 1)
        gain = self.mean(self.losses(before) - self.losses(after), degrees_of_freedom)
        # Smoothing costs the more flexible model more, so the bound in its favour is extended.
        lean = (after.degrees_of_freedom - before.degrees_of_freedom) / (2 * self.effective_rows)
        return replace(gain, low=gain.low + min(lean, 0), high=gain.high + max(lean, 0))

    def gain(self, smaller: Forecast, larger: Forecast, most: float = ONE_BIT) -> Estimate:
        """The gain of a model over one that it contains, which cannot truly be negative.

        The variance of such a gain g is about `slope` g + `floor`: the paired error collapses as
        g nears 0, where a chi-square term takes over. Each limit is the g that lies the critical
        number of its own standard errors from what was seen, as in Wilson's interval.
        """
        if smaller is larger:
            return ZERO
        differences = self.losses(smaller) - self.losses(larger)
        if self.fitted_share == 0:
            return self.mean(differences, 1 + SELECTION_DEGREES)
        value, unit = self.sample.mean(differences), 1 / self.effective_rows
        fitted = max(self.sample.mean(smaller.fitted - larger.fitted), 0)
        slope = (self.sample.variance(differences) + 2 * unit**2) / (fitted + unit)
        # A model can overfit only the loss that it leaves.
        left = self.sample.mean(larger.fitted) / max(self.sample.mean(smaller.fitted), 1e-300)
        degrees_of_freedom = max(larger.degrees_of_freedom - smaller.degrees_of_freedom, 1)
        allowed = degrees_of_freedom + SELECTION_DEGREES * min(left, 1)
        floor = allowed * max(unit, slope / 2) ** 2 / 2
        held_out = self.sample.mean(smaller.held_out - larger.held_out)
        critical, most = self.critical_for(differences), np.inf if self.unbounded else most
        low = _limit(min(held_out, value), -critical, slope, floor)
        high = _limit(max(value, 0), critical, slope, floor)
        error = np.sqrt(slope * max(value, 0) + degrees_of_freedom * unit**2 / 2)
        return Estimate(value, low, max(value, min(high, most)), error)


def _limit(seen: float, z: float, slope: float, floor: float) -> float:
    """Solve (seen - g)^2 = z^2 (slope max(g, 0) + floor) for g on the side of `seen` that z is."""
    below_zero = seen + z * np.sqrt(floor)
    if below_zero <= 0:
        return float(below_zero)
    skew = z**2 * slope / 2
    return float(seen + skew + np.sign(z) * np.sqrt(skew**2 + 2 * skew * seen + z**2 * floor))


@dataclass(frozen=True)
class Fits:
    """Forecasts of the label from subsets of the scores, and the gains between them."""

    forecasts: Mapping[Subset, Forecast]
    models: Mapping[Subset, Any]
    """The fits to all rows, in their family's own form. Another learner leaves none."""
    inference: Inference
    table: CountTable
    """The entries, or rows, that the forecasts are for."""
    source: Ints
    """The index of each of those entries in the table of all rows."""
    training: Training
    """The training weights of the entries that the forecasts are for."""
    monotone: "Fits | None" = None
    """The corresponding fits that are monotone in each score."""

    def refitted_by_part(self, part: Ints) -> "Fits":
        """The fits with the intercept and slope refitted within each part.

        No prediction is then credited with a part's base rate, or penalised for a slope that
        pooling the parts has flattened.
        """
        distinct = {id(forecast): forecast for forecast in self.forecasts.values()}
        refitted = {
            key: refitted_by_part(forecast, self.training, self.table.sample, part)
            for key, forecast in distinct.items()
        }
        return replace(self, forecasts={s: refitted[id(f)] for s, f in self.forecasts.items()})

    def periods(self, chosen: Bools) -> Ints | None:
        """The period of each chosen entry, if there are periods."""
        return None if (period := self.inference.period) is None else period[chosen]

    def of(self, *scores: int) -> Forecast:
        return self.forecasts[tuple(sorted(scores))]

    def losses(self, *scores: int) -> Floats:
        return self.inference.losses(self.of(*scores))

    def loss(self, *scores: int) -> float:
        return self.inference.sample.mean(self.losses(*scores))

    def information(self, *scores: int, given: Sequence[int] = ()) -> Estimate:
        most, inference = float(np.log(self.training.classes)), self.inference
        return inference.once(Inference.gain, self.of(*given), self.of(*given, *scores), most)

    def switch_gain(self) -> Estimate:
        return self.inference.once(Inference.difference, self.of(OLD), self.of(NEW))


def rows_to_settle(
    switch: Estimate, blend: Estimate, other: Estimate, margin: float, rows: int, critical: float
) -> int:
    """The total sample size that would give a verdict with 80% power.

    `blend` is what new adds to old, and `other` the reverse. The true gains are uncertain, so the
    power is averaged over what these rows say of them.
    """
    growth = 1.1 ** np.arange(2, 200)

    def above(gain: Estimate, bar: Floats) -> Floats:
        drift = max(gain.standard_error, 1e-100) * np.sqrt(1 - 1 / growth)
        return np.asarray(ndtr((gain.value - bar) / drift))

    def half_width(gain: Estimate) -> Floats:
        return np.asarray(critical * gain.standard_error / np.sqrt(growth))

    replace = above(switch, np.maximum(margin, half_width(switch)))
    keep = 1 - above(switch, margin - half_width(switch))
    ensemble = above(blend, np.maximum(margin, half_width(blend))) * above(other, half_width(other))
    settled = np.maximum(replace + keep, ensemble) >= SETTLING_POWER
    needed = rows * growth[np.argmax(settled) if settled.any() else -1]
    step = 10 ** (int(np.log10(needed)) - 1)
    return int(np.ceil(needed / step) * step)

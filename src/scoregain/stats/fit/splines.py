"""Cross-fitted forecasts, unconstrained or monotone, from any subset of a count table's scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import expit

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.binning.axis import Axis
from scoregain.stats.binning.table import CountTable, Sample, distinct_rows, sum_by
from scoregain.stats.fit.binomial import Binomial, CellLikelihood, Counts, fit_curve, softplus
from scoregain.stats.fit.crossfit import Forecast, Pilot, Subset, Timeline, Training
from scoregain.stats.fit.design import Basis, Design, Effect, make_basis, make_design
from scoregain.stats.fit.monotone import monotone_logits
from scoregain.stats.fit.newton import LINE_PRECISION, Fit, fit_non_negative, fit_smooth, minimise

FEWEST_SPLINES, MOST_SPLINES = 12, 40

REFIT_TOLERANCE = 3.0
"""A fold moves three coefficients by about this much loss, and one step takes nearly all."""
TOLERANCE_PER_UNIT, LEAST_TOLERANCE = 1e-4, 1e-3
"""For the splines of a fold. With many rows the loss is nearly quadratic, so one step suffices."""
COLD_START = np.array([0, 0.5, 0.5]), 0.01
"""The mean of two curves, and the tolerance of a fit that starts there."""


def splines_for(units: float) -> int:
    """The number of splines, which grows with the rows to keep bias below sampling error."""
    return int(np.clip(4 * units**0.2, FEWEST_SPLINES, MOST_SPLINES))


@dataclass(frozen=True)
class SplineModel:
    design: Design
    fit: Fit
    cell: Ints
    """Each entry's row in the design."""
    monotone: bool = False

    @property
    def logit(self) -> Floats:
        return self.fit.logit[self.cell]

    def by_cell(self, size: int) -> Floats:
        """For a model of one score: the logit of each of its cells, and 0 for an empty one."""
        return sum_by(self.design.cells[:, 0], self.fit.logit, size)


class CellFitter(ABC):
    """Forecasts from one fit for each fold or period, at a cost independent of the rows."""

    def __init__(
        self, table: CountTable, axes: Sequence[Axis], timeline: Timeline | None, training: Training
    ) -> None:
        self.table, self.axes, self.timeline, self.training = table, axes, timeline, training
        self.offset = float(training.offset[0])
        self._forecasts: dict[Subset, Forecast] = {}

    @abstractmethod
    def model(self, scores: Subset) -> SplineModel: ...

    @abstractmethod
    def refits(self, scores: Subset) -> list[Floats]:
        """For each fold or evaluated period, the bins' logits from a fit to its training rows."""

    @abstractmethod
    def losses(self, logit: Floats, place: Ints, among: Bools | None = None) -> Floats:
        """The losses of all entries, or of those in `among`. `place` indexes each one's logit."""

    def bounded(self, scores: Subset, logit: Floats, split: int | None = None) -> Floats:
        """The bins' logits, within the range that a split's training rows, or all rows, support."""
        return logit

    def forecast(self, scores: Subset) -> Forecast:
        if scores not in self._forecasts:
            model, table = self.model(scores), self.table
            if self.timeline:
                assessed = table.fold >= self.timeline.first
                ahead = self._logit_ahead(scores, self.timeline)
                logit = ahead[assessed]
                losses = self.losses(ahead, np.flatnonzero(assessed), assessed)
                forecast = Forecast(logit, logit, losses, losses, 0.0)
            else:
                place = table.fold * len(model.fit.logit) + model.cell
                refits = np.concatenate(self._bounded_refits(scores))
                whole = self.bounded(scores, model.fit.logit)
                both = self.losses(refits, place), self.losses(whole, model.cell)
                logits = cache(lambda: refits[place]), cache(lambda: whole[model.cell])
                forecast = Forecast(*logits, *both, model.fit.degrees_of_freedom)
            self._forecasts[scores] = forecast
        return self._forecasts[scores]

    def _bounded_refits(self, scores: Subset) -> list[Floats]:
        return [self.bounded(scores, logit, at) for at, logit in enumerate(self.refits(scores))]

    def _logit_ahead(self, scores: Subset, timeline: Timeline) -> Floats:
        """Out-of-time logits. As in the blend, an unseen category is predicted from the other
        scores.
        """
        table, cell, logit = self.table, self.model(scores).cell, np.zeros(len(self.table))
        for period, refit in zip(timeline.assessed, self._bounded_refits(scores), strict=True):
            held = table.fold == period
            logit[held] = refit[cell[held]]
        for score in (score for score in scores if self.axes[score].levels):
            axis, cells = self.axes[score], table.cells[:, score]
            first_seen = np.full(axis.size, len(timeline.known))
            np.minimum.at(first_seen, cells, table.fold)
            unseen = (cells >= axis.ordered) & (first_seen[cells] >= timeline.known[table.fold])
            if (unseen := unseen & (table.fold >= timeline.first)).any():
                others = tuple(other for other in scores if other != score)
                logit[unseen] = self._logit_ahead(others, timeline)[unseen]
        return logit


class SplineFitter(CellFitter):
    """Penalised splines, with interactions.

    The penalties and any jumps are chosen once, on all folds; the intervals allow for that. With
    a timeline, they come from earlier periods alone. Every model also reads the scores `given`.
    """

    def __init__(
        self,
        table: CountTable,
        axes: Sequence[Axis],
        timeline: Timeline | None = None,
        given: Subset = (),
    ) -> None:
        self.table, self.axes, self.given = table, axes, given
        pairs = zip(axes, table.cells.T, strict=True)
        self.masses = [sum_by(cells, table.sample.weight, axis.size) for axis, cells in pairs]
        splines = splines_for(table.sample.units)
        self.bases = [make_basis(*pair, splines) for pair in zip(axes, self.masses, strict=True)]
        super().__init__(table, axes, timeline, self._train())
        self._models: dict[Subset, SplineModel] = {}
        self._refits: dict[Subset, list[Floats]] = {}
        self._counts: dict[Subset, list[Counts]] = {}
        for score in range(len(axes)):
            self._add_jumps(score)

    @property
    def target(self) -> Floats | Bools:
        return self.table.event

    def likelihood(self, design: Design, counts: Counts) -> CellLikelihood:
        return Binomial(design, *counts)

    def losses(self, logit: Floats, place: Ints, among: Bools | None = None) -> Floats:
        event = self.table.event if among is None else self.table.event[among]
        entry_logit = logit[place]
        if len(logit) < len(place):  # the softplus is slow, so it is taken where there are fewer
            return np.asarray(softplus(logit).take(place) - event * entry_logit)
        return np.asarray(softplus(entry_logit) - event * entry_logit)

    def one_way(self, logit: Floats, mass: Floats) -> Floats:
        """The nearest curve that only rises or only falls."""
        return monotone_logits(logit, mass, self.offset)

    def weight(self, scores: Subset) -> Floats:
        """Each entry's weight in the fit to these scores."""
        return self.training.weight

    def noise(self, cell: Ints, weight: Floats, logit: Floats) -> Floats | None:
        """See `find_jump`."""
        return None

    def counts(self, cell: Ints, weight: Floats) -> Counts:
        return sum_by(cell, weight * self.target), sum_by(cell, weight), self.offset

    def model(self, scores: Subset) -> SplineModel:
        if (key := (*scores, *self.given)) not in self._models:
            cells, cell = distinct_rows([self.table.cells[:, a] for a in key], len(self.table))
            design = make_design([self.bases[a] for a in key], cells)
            fit = fit_smooth(self.likelihood(design, self.counts(cell, self.weight(scores))))
            self._models[key] = SplineModel(design, fit, cell, monotone=not key)
        return self._models[key]

    def refits(self, scores: Subset) -> list[Floats]:
        if scores not in self._refits:
            design, fit = self.model(scores).design, self.model(scores).fit
            tolerance = max(TOLERANCE_PER_UNIT * self.table.rarer_units, LEAST_TOLERANCE)
            near = fit.ridge, fit.coefficients, min(tolerance, REFIT_TOLERANCE)
            self._refits[scores] = [
                fit_smooth(rest).logit
                if self.timeline
                else minimise(rest.evaluate, rest.derivatives, *near)
                for rest in (
                    self.likelihood(design, counts) for counts in self.training_counts(scores)
                )
            ]
        return self._refits[scores]

    def training_counts(self, scores: Subset) -> list[Counts]:
        """For each fold or evaluated period, the counts of its training rows."""
        if scores not in self._counts:
            model, table, weight = self.model(scores), self.table, self.weight(scores)
            shape = table.folds, len(model.fit.logit)
            place, sides = table.fold * shape[1] + model.cell, []
            for side in (weight * self.target, weight):
                by_fold = sum_by(place, side, shape[0] * shape[1]).reshape(shape)
                if self.timeline:
                    sides.append(by_fold.cumsum(0)[self.timeline.known[self.timeline.first :] - 1])
                else:  # rounding can leave a hair below zero in a cell that one fold holds alone
                    least = 0 if side.min() >= 0 else -np.inf
                    sides.append(np.maximum(by_fold.sum(0) - by_fold, least))
            self._counts[scores] = [(e, t, self.offset) for e, t in zip(*sides, strict=True)]
        return self._counts[scores]

    def _train(self) -> Training:
        return Training.of(self.table.sample, self.table.event.astype(np.intp), 2, self._pilots)

    def _add_jumps(self, score: int) -> None:
        table, timeline, weight = self.table, self.timeline, self.weight((score,))
        if timeline:
            weight = weight * (table.fold < timeline.known[timeline.first])
        cells, cell = distinct_rows([table.cells[:, score]], len(table))
        counts, ordered = self.counts(cell, weight), self.axes[score].ordered
        options = self.masses[score], self.likelihood, partial(self.noise, cell, weight)
        design, fit = fit_curve(self.bases[score], cells, counts, ordered, *options)
        self.bases[score] = design.mains[0]
        if not timeline:
            self._models[score,] = SplineModel(design, fit, cell)

    def _pilots(self, sample: Sample) -> Iterator[Pilot]:
        table, lines = self.table, [basis.leading(0, 0) for basis in self.bases]
        design, weight = Design(lines, table.cells), sample.weight * sample.units
        pilot, zeros = Binomial(design, weight * table.event, weight), np.zeros(design.width)
        logit = minimise(pilot.evaluate, pilot.derivatives, zeros + LINE_PRECISION, zeros)
        for basis, cells in zip(self.bases, table.cells.T, strict=True):
            slope = basis.columns[cells, :1].sum(axis=1)
            yield table.event[None].astype(float), expit(logit)[None], slope[None]


class MonotoneFitter(CellFitter):
    """Makes each score's curve monotone, and sums two curves with non-negative weights."""

    def __init__(self, free: SplineFitter) -> None:
        super().__init__(free.table, free.axes, free.timeline, free.training)
        self.free = free
        self._models: dict[Subset, SplineModel] = {}
        self._curves: dict[int, list[Floats]] = {}

    def losses(self, logit: Floats, place: Ints, among: Bools | None = None) -> Floats:
        return self.free.losses(logit, place, among)

    def bounded(self, scores: Subset, logit: Floats, split: int | None = None) -> Floats:
        return self.free.bounded(scores, logit, split)

    def forecast(self, scores: Subset) -> Forecast:
        free = self.free
        if len(scores) < 2 and all(map(np.array_equal, self.refits(scores), free.refits(scores))):
            return free.forecast(scores)
        return super().forecast(scores)

    def model(self, scores: Subset) -> SplineModel:
        if not scores:
            return self.free.model(scores)
        if scores not in self._models:
            free = self.free.model(scores)
            design = self._design(scores, [self._curves_of(score)[-1] for score in scores])
            coefficients = np.array([0.0, 1.0])
            if len(scores) > 1:
                both = self.free.likelihood(design, self._all_counts(scores))
                coefficients = fit_non_negative(both, 1, *COLD_START).coefficients
            curves = sum(self.free.model((a,)).fit.degrees_of_freedom - 1 for a in scores)
            fit = Fit(coefficients, design.predict(coefficients), 0 * coefficients, curves + 1)
            self._models[scores] = SplineModel(design, fit, free.cell, monotone=True)
        return self._models[scores]

    def refits(self, scores: Subset) -> list[Floats]:
        if not scores:
            return self.free.refits(scores)
        if len(scores) == 1:
            cells = self.free.model(scores).design.cells[:, 0]
            return [curve[cells] for curve in self._curves_of(scores[0])[:-1]]
        # Out of time, not even the starting point may come from later rows.
        refits, near = [], (self.model(scores).fit.coefficients, REFIT_TOLERANCE)
        for split, counts in enumerate(self.free.training_counts(scores)):
            design = self._design(scores, [self._curves_of(score)[split] for score in scores])
            start = COLD_START if self.timeline else near
            refits.append(fit_non_negative(self.free.likelihood(design, counts), 1, *start).logit)
        return refits

    def _curves_of(self, score: int) -> list[Floats]:
        """A score's monotone curves: one per fold or period, then one for all rows."""
        if score not in self._curves:
            model, axis = self.free.model((score,)), self.axes[score]
            cells, logits = model.design.cells[:, 0], [*self.free.refits((score,)), model.fit.logit]
            counts = [*self.free.training_counts((score,)), self._all_counts((score,))]
            inside, self._curves[score] = cells < axis.ordered, []
            for logit, (_, totals, _) in zip(logits, counts, strict=True):
                curve = np.full(axis.size, np.average(logit, weights=totals))
                curve[cells] = logit
                if inside.any():
                    one_way = self.free.one_way(logit[inside], totals[inside])
                    curve[: axis.ordered] = np.interp(range(axis.ordered), cells[inside], one_way)
                self._curves[score].append(curve)
        return self._curves[score]

    def _all_counts(self, scores: Subset) -> Counts:
        return self.free.counts(self.free.model(scores).cell, self.free.weight(scores))

    def _design(self, scores: Subset, curves: Sequence[Floats]) -> Design:
        bases = [Basis(curve[:, None], np.array([Effect.JUMP]), np.zeros(1)) for curve in curves]
        return Design(bases, self.free.model(scores).design.cells)

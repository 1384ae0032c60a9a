"""Cross-fitted multiclass forecasts from any subset of some models, in few passes over the rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.stats.binning.table import CountTable, Sample, distinct_rows, sum_by
from scoregain.stats.fit.classes.design import ClassDesign
from scoregain.stats.fit.classes.multinomial import Multinomial
from scoregain.stats.fit.classes.rows import Block, View, blocks_of
from scoregain.stats.fit.crossfit import Forecast, Pilot, Subset, Timeline, Training, fallbacks
from scoregain.stats.fit.newton import (
    FIXED,
    Fit,
    Limits,
    fit_non_negative,
    fit_smooth,
    fit_smooth_from,
    minimise,
    newton_direction,
)
from scoregain.stats.fit.stacking import pilot_fits

MOST_PILOT_VALUES = 10_000_000
"""With more values than this, the pilot fit predicts only whether the top class is right."""

STARTING_ROWS, STARTING_VALUES = 3000, 1_500_000
ROUGH_TOLERANCE = 0.1
"""In summed log loss. Each degree of freedom moves it by five times as much."""
LONGEST_STEP = 0.7
"""In a row's log loss. If one step to a fold's fit changes any by more, the loss is too far from
quadratic for that step to have left the row out, as when it is one of few of its class."""


@dataclass(frozen=True)
class ClassModel:
    likelihood: Multinomial
    fit: Fit
    present: Bools
    monotone: bool
    entry: Ints | slice
    """Each row's entry in the likelihood. The base rate's model merges identical rows."""


class ClassFitter:
    """Fits multiclass blends to a table that has one entry per row.

    A row that lacks one model is forecast from the other, as the blend will do.
    """

    def __init__(
        self,
        table: CountTable,
        views: Sequence[View],
        label: Ints,
        timeline: Timeline | None,
        level: Ints | None = None,
        free: "ClassFitter | None" = None,
    ) -> None:
        """Given the unconstrained fitter `free`, fit only intercepts and non-negative weights."""
        self.table, self.views, self.label, self.timeline = table, views, label, timeline
        self.level = np.zeros(len(label), dtype=np.intp) if level is None else level
        self.plain, self.classes = free is not None, views[0].matrix.shape[1]
        self.blocks: list[Block] = (
            free.blocks if free else blocks_of(views, label, table.fold, self.classes)
        )
        self.training: Training = (
            free.training if free else Training.of(table.sample, label, self.classes, self._pilots)
        )
        self._models: dict[Subset, ClassModel] = {}
        self._refits: dict[Subset, tuple[dict[int, Floats], Floats]] = {}
        self._free = free

    def forecast(self, scores: Subset) -> Forecast:
        if self._free and not scores:
            return self._free.forecast(scores)
        losses, open_rows = self._cross_fit(scores)[1], ~self.model(scores).present
        parts = [(scores, ~open_rows)]
        for subset in fallbacks(scores)[1:]:
            if open_rows.any():
                rows = open_rows & self.model(subset).present
                losses = np.where(rows, self._cross_fit(subset)[1], losses)
                open_rows, parts = open_rows & ~rows, [*parts, (subset, rows)]
        held_out, fitted = losses
        logs = cache(partial(self._log_probabilities, parts))
        if self.timeline:
            losses = held_out[self.table.fold >= self.timeline.first]
            return Forecast(partial(logs, True), partial(logs, True), losses, losses, 0.0)
        degrees_of_freedom = self.model(scores).fit.degrees_of_freedom
        logits = partial(logs, True), partial(logs, False)
        return Forecast(*logits, held_out, fitted, degrees_of_freedom)

    def model(self, scores: Subset) -> ClassModel:
        if self._free and not scores:
            return self._free.model(scores)
        if scores not in self._models:
            present = np.ones(len(self.label), dtype=bool)
            for model in scores:
                present &= ~np.isnan(self.views[model].matrix[:, 0])
            likelihood, entry = self._likelihood(scores, present)
            fit = fit_classes(likelihood, self._free.model(scores) if self._free else None)
            monotone = self.plain or not scores
            self._models[scores] = ClassModel(likelihood, fit, present, monotone, entry)
        return self._models[scores]

    def _likelihood(self, scores: Subset, present: Bools) -> tuple[Multinomial, Ints | slice]:
        if scores:
            views = [self.views[at] for at in scores]
            design = ClassDesign(views, self.classes, self.level, plain=self.plain)
            training = replace(self.training, weight=self.training.weight * present)
            blocks = [block.of(scores) for block in self.blocks]
            return Multinomial(design, blocks, training), slice(None)
        kinds, entry = distinct_rows([self.table.fold, self.level, self.label], len(self.label))
        fold, level, label = kinds.T
        training = replace(self.training, label=label, weight=sum_by(entry, self.training.weight))
        design = ClassDesign([], self.classes, level, plain=False)
        return Multinomial(design, blocks_of([], label, fold, self.classes), training), entry

    def _cross_fit(self, scores: Subset) -> tuple[dict[int, Floats], Floats]:
        """The coefficients that forecast each fold, and the held-out and the fitted losses."""
        if scores not in self._refits:
            model, timeline = self.model(scores), self.timeline
            whole, fit = model.likelihood, model.fit
            held_out, fitted = losses = np.full((2, len(whole.training.label)), np.nan)
            whole.fitted_losses(fit.coefficients, fitted)
            if timeline is None:
                refits = refit_by_fold(whole, fit, fitted, held_out)
            else:  # not even the starting point may come from later rows
                refits = {
                    period: fit_classes(whole.among(range(timeline.known[period]))).coefficients
                    for period in whole.weights_by_fold
                    if period >= timeline.first
                }
                whole.losses(refits, held_out)
            self._refits[scores] = refits, losses[:, model.entry]
        return self._refits[scores]

    def _log_probabilities(self, parts: Sequence[tuple[Subset, Bools]], held_out: bool) -> Floats:
        """Log probabilities by row and class. Each part is a model and its rows."""
        whole = None
        for subset, chosen in parts:
            model, refits = self.model(subset), self._cross_fit(subset)[0]
            shape = self.classes, len(model.likelihood.training.label)
            logs = np.full(shape, np.nan) if self.timeline else np.empty(shape)
            by_fold = refits if held_out else dict.fromkeys(refits, model.fit.coefficients)
            model.likelihood.log_probabilities(by_fold, logs)
            logs = logs[:, model.entry]
            whole = logs if whole is None else np.where(chosen, logs, whole)
        assert whole is not None
        return whole.T[self.table.fold >= self.timeline.first] if self.timeline else whole.T

    def _pilots(self, sample: Sample) -> Iterator[Pilot]:
        label = self.label
        if len(label) * self.classes <= MOST_PILOT_VALUES:
            features = (np.nan_to_num(view.centred()).T for view in self.views)
            return pilot_fits(sample, label, self.classes, features)
        return (self._plain_pilot(sample, view) for view in self.views)

    def _plain_pilot(self, sample: Sample, view: View) -> Pilot:
        """A binary pilot fit, whose label is whether the model's top class is right."""
        top = np.nan_to_num(view.matrix.max(axis=1), nan=0.5).clip(1e-6, 1 - 1e-6)
        right = view.matrix[np.arange(len(top)), self.label] >= top
        feature = np.log(top / (1 - top))[None]
        return next(pilot_fits(sample, right.astype(np.intp), 2, [feature]))


def loss_function(
    models: Mapping[Subset, ClassModel], subsets: Sequence[Subset]
) -> Callable[[Sequence[Floats], Ints], Floats]:
    """Gives the losses of other rows under the fit to each subset, or to what a row has of it.

    It takes the models' probabilities and the label, and holds none of the fitted rows.
    """
    fitted = [models[at,].likelihood.design.views[0] for at in (0, 1)]
    views, scorers = [replace(view, matrix=view.matrix[:0].copy()) for view in fitted], {}
    for scores in sorted({some for subset in subsets for some in fallbacks(subset)}, key=len):
        design = copy(models[scores].likelihood.design)
        weights = design.weights(models[scores].fit.coefficients)
        vars(design).update(views=(), level=None, expand=None, penalty=None)
        scorers[scores] = partial(design.logits, weights)

    def losses(matrices: Sequence[Floats], label: Ints) -> Floats:
        given = [replace(view, matrix=matrix) for view, matrix in zip(views, matrices, strict=True)]
        found = {scores: np.empty(len(label)) for scores in scorers}
        for block in blocks_of(given, label, 0 * label, matrices[0].shape[1]):
            for scores, logits_of in scorers.items():
                logits = logits_of(block.of(scores))
                logits -= logits.max(axis=0)
                actual = logits.take(block.true_class)
                found[scores][block.rows] = np.log(np.exp(logits).sum(axis=0)) - actual
        for scores in scorers:
            for at in scores:
                others = tuple(other for other in scores if other != at)
                np.copyto(found[scores], found[others], where=np.isnan(matrices[at][:, 0]))
        return np.array([found[scores] for scores in subsets])

    return losses


def fit_classes(likelihood: Multinomial, free: ClassModel | None = None) -> Fit:
    """A plain fit starts from the `free` model of the same rows, if there is one."""
    design = likelihood.design
    if likelihood.exact and not design.plain:
        return fit_smooth(likelihood)
    if likelihood.exact and not design.wide:
        start = likelihood.null_model()[0]
        return fit_non_negative(likelihood, len(start) - design.models, start, 1e-3)
    start, intercepts = likelihood.null_model()[0], design.classes * design.levels
    if free:
        start = _projected(free, design)
    elif design.models:
        found = _rough_lines(likelihood)
        start[:intercepts], start[design.slopes] = found[:intercepts], found[intercepts:]
    return fit_smooth_from(likelihood, start, _limits(design, ROUGH_TOLERANCE))


def refit_by_fold(
    whole: Multinomial, fit: Fit, fitted: Floats, held_out: Floats
) -> dict[int, Floats]:
    """The coefficients without each fold, whose losses are written into `held_out`."""
    design, folds, refits = whole.design, whole.weights_by_fold.keys(), {}
    stepped = {} if whole.exact else dict(_steps_without_folds(whole, fit))
    whole.losses(stepped, held_out)
    far = (np.abs(held_out - fitted) > LONGEST_STEP) & (whole.training.weight > 0)
    missed = {block.fold for block in whole.blocks if far.any() and far[block.rows].any()}
    limits = _limits(design, 0) if design.plain else None
    near = fit.ridge, fit.coefficients, 1e-3 if whole.exact else ROUGH_TOLERANCE, limits
    for fold in folds - (stepped.keys() - missed):
        rest = whole.among(folds - {fold})
        refits[fold] = minimise(rest.evaluate, rest.derivatives, *near)
    whole.losses(refits, held_out)
    return stepped | refits


def _steps_without_folds(whole: Multinomial, fit: Fit) -> Iterator[tuple[int, Floats]]:
    """Gradients add up over the folds, so on many rows one step leaves a fold out.

    It cannot refit the intercept of a class that lies mostly in the fold, which is then skipped.
    """
    start, limits = fit.coefficients, _limits(whole.design, 0)
    gradient, gram = whole.derivatives(start)
    for fold, weights in whole.weights_by_fold.items():
        if whole.design.wide or not (weights > whole.class_weights / 2).any():
            rest = gradient - whole.sums(start).gradients[fold] - fit.ridge * start
            share = 1 - weights.sum() / whole.total
            yield fold, start + newton_direction(rest, share * gram, fit.ridge, start, limits)


def _limits(design: ClassDesign, least_fall: float) -> Limits:
    low = np.full(len(design.penalty.group), -np.inf)
    low[design.slopes] = 0 if design.plain else -np.inf
    return Limits(low, np.full(len(low), np.inf), np.inf, least_fall)


def _rough_lines(likelihood: Multinomial) -> Floats:
    """Starting coefficients: the intercepts and slopes, fitted to a sample of the rows."""
    design = likelihood.design
    plain = ClassDesign(design.views, design.classes, design.level, plain=True)
    rows = min(STARTING_ROWS, STARTING_VALUES // design.classes)
    few = likelihood.thinned(rows, plain)
    few.exact, intercepts = True, design.classes * design.levels
    # Each row stands for many; a rare class may have none, and a good model no error.
    ridge = np.where(plain.penalty.group == FIXED, 1, 1000) * few.total / max(few.rows, 1)
    at = np.append(np.zeros(intercepts), np.full(design.models, 0.5 / design.models))
    return minimise(few.evaluate, few.derivatives, ridge, at, few.total / rows, _limits(plain, 0))


def _projected(free: ClassModel, plain: ClassDesign) -> Floats:
    """The best plain coefficients under the quadratic approximation at a free fit."""
    design, fitted, limits = free.likelihood.design, free.fit.coefficients, _limits(plain, 0)
    kept = np.append(np.arange(design.classes * design.levels), design.slopes)
    gradient, gram = (part[kept] for part in free.likelihood.derivatives(fitted))
    at, ridge = np.maximum(fitted[kept], limits.low), free.fit.ridge[kept]
    gradient += gram @ fitted - gram[:, kept] @ at - ridge * at
    return at + newton_direction(gradient, gram[:, kept], ridge, at, limits)

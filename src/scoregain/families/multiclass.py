"""A label of three or more classes: multinomial regression on the rows, saved as a softmax."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from scoregain.arrays import Bools, Floats, Ints
from scoregain.deploy.blend import Blend
from scoregain.deploy.softmax import Model, SoftmaxBlend, floored_logs
from scoregain.engines.fingerprint import rows_record
from scoregain.engines.repeats import find_repeats_in
from scoregain.engines.rows import Rows
from scoregain.engines.sums import RowValues, tabulate
from scoregain.errors import InputError, NeedsRowsError
from scoregain.families.charts import class_charts
from scoregain.families.class_pool import ClassPool, column_names
from scoregain.families.family import Checked, Exhibits, Family, Ranking, Reading, ScoreColumns
from scoregain.inputs.classes.probabilities import Probabilities, read_probabilities
from scoregain.inputs.loaded import Loaded, PerRow
from scoregain.results.chart_data import ChartData
from scoregain.results.comparison import Direction
from scoregain.results.note import Note
from scoregain.results.record import Record
from scoregain.stats.binning.folds import average_fold_logs, likeness
from scoregain.stats.binning.table import CountTable
from scoregain.stats.fit.classes.fitter import ClassFitter, ClassModel, loss_function
from scoregain.stats.fit.classes.rows import View, floor_of
from scoregain.stats.fit.crossfit import Fitter, Forecast, Subset, Timeline, fallbacks
from scoregain.stats.inference.gains import NEW, OLD, ROLES, Fits
from scoregain.stats.metrics.auc import Auc, DeLong
from scoregain.stats.metrics.base import Task
from scoregain.stats.metrics.losses import surprisal
from scoregain.threads import side_by_side
from scoregain.values.classes import Label
from scoregain.values.column import Column
from scoregain.values.probabilities import probability_matrix
from scoregain.wording import count, listing

SCREENED_VALUES, LIKENED_CLASSES = 30_000, 20
SAME_MODEL = 1 - 1e-9
"""The correlation of centred log probabilities at which two models differ only by rounding."""
SAME_PROBABILITY = 0.001
LEAST_ABOVE_FLOOR = 0.9
"""With a smaller share of rows free of exact zeros, that correlation says too little."""
FEWEST_EFFECTIVE_ROWS = 500
"""The effective sample size that a survey needs, to stand for a large table in the fits."""
LINEAR_FAMILY = Note(
    "linear_family",
    "For a multiclass label, the gains are those of a blend that is additive in each model's log "
    "probabilities.",
)


@dataclass(frozen=True)
class Multiclass(Family):
    checked: Checked
    rows: Rows
    classes: tuple[Label, ...]
    caveats = (LINEAR_FAMILY,)
    missing_is_level = False
    pool = ClassPool

    @classmethod
    def check(cls, label: Column, scores: ScoreColumns, reading: Reading) -> Checked:
        read = read_probabilities(label, scores, reading.classes, reading.positive)
        if len(read.classes) < 3:
            raise InputError(
                f"The label has the two classes {listing(read.classes)}, but a score has more "
                "columns than that. Give one column, or one for each class."
            )
        return Checked(cls, read.classes, read.codes, read.models, read.notes)

    @classmethod
    def batch_reader(cls, checked: Checked, survey: Loaded) -> PerRow[tuple[Ints, list[Floats]]]:
        label, models = survey.lookup(survey.one("y"), checked.label), []
        for role, model in zip(ROLES, checked.scores, strict=True):
            named = {column.name: column for column in survey.columns[role]}
            if model.inputs is None:
                raise NeedsRowsError(f"the columns of `{role}` have no names")
            models.append([survey.finder(named[name]) for name in model.inputs])
        return lambda batch: (
            label(batch),
            [probability_matrix([find(batch) for find in model]) for model in models],
        )

    @classmethod
    def score_of(cls, names: Sequence[str], probabilities: Floats) -> Probabilities:
        return Probabilities(probabilities, tuple(names))

    @classmethod
    def average_fold(cls, checked: Checked, rows: Rows) -> Checked:
        scores = []
        for model in checked.scores:
            logs = floored_logs(model.matrix, floor_of(model.matrix))
            averaged = average_fold_logs(logs, rows.weight, rows.fold)
            scores.append(replace(model, matrix=np.exp(averaged)))
        return replace(checked, scores=scores)

    @classmethod
    def count(cls, checked: Checked, rows: Rows) -> Self:
        if rows.survey and 1 / rows.sample.weight_squared.sum() < FEWEST_EFFECTIVE_ROWS:
            raise NeedsRowsError("the weights are too uneven for a sample to stand for the rows")
        return cls(checked, rows, checked.classes)

    def on_average_fold(self) -> Family:
        raise NeedsRowsError("three or more classes are rescaled in each fold row by row")

    @cached_property
    def table(self) -> CountTable:
        return self.rows.table(self.label)

    @property
    def label(self) -> Ints:
        return self.checked.label

    @property
    def entry(self) -> Ints | None:
        return None if self.rows.survey else np.arange(len(self.label))

    @property
    def names(self) -> Sequence[str]:
        return ROLES

    @cached_property
    def followers(self) -> tuple[int, ...]:
        """Both models, if one is the other at another temperature or with other priors."""
        some = np.s_[:: 1 + self._matrices[OLD].size // SCREENED_VALUES]
        rows = (some, np.s_[:]) if some.step > 1 else (some,)
        return (OLD, NEW) if all(map(self._are_same, rows)) else ()

    def _are_same(self, rows: slice) -> bool:
        old, new = (matrix[rows] for matrix in self._matrices)
        if np.array_equal(old, new, equal_nan=True):
            return True
        proper = ((old > self._views[OLD].floor) & (new > self._views[NEW].floor)).all(axis=1)
        alike = np.array_equal(np.isnan(old[:, 0]), np.isnan(new[:, 0]))
        if not alike or proper.mean() < LEAST_ABOVE_FLOOR:
            return False
        places, with_zeros = np.arange(len(self.label))[rows], ~proper & ~np.isnan(old[:, 0])
        logs = [view.centred(places[proper]) for view in self._views]
        priors = [log.mean(axis=0) for log in logs]
        old, new = (np.subtract(log, p, out=log) for log, p in zip(logs, priors, strict=True))
        shared, *sizes = (
            np.einsum("ij,ij->", *two) for two in ((old, new), (old, old), (new, new))
        )
        if not shared > SAME_MODEL * np.sqrt(sizes[OLD] * sizes[NEW]):
            return False
        # The other rows must agree too. Softening cannot undo a 0, so the softer one is sharpened.
        soft, sharp = np.argsort(sizes)
        given, wanted = (self._views[at].centred(places[with_zeros]) for at in (soft, sharp))
        implied = (given - priors[soft]) * shared / sizes[soft] + priors[sharp]
        gaps = np.abs(softmax(implied, axis=1) - softmax(wanted, axis=1))
        return bool(gaps.max(initial=0) < SAME_PROBABILITY)

    def absent(self, score: int) -> Bools:
        return np.isnan(self._matrices[score][:, 0])

    def record(self) -> Record:
        return rows_record(self.label, self.rows.weight, *self._matrices)

    def fitter(self, timeline: Timeline | None, among: Bools, given: str | None) -> Fitter:
        table, views = self.table.where(among), self._views
        views = views if among.all() else [view.take(among) for view in views]
        level = None if given is None else table.strata[given]
        return ClassFitter(table, views, self.label[among], timeline, level)

    def monotone(self, free: ClassFitter) -> Fitter:
        return ClassFitter(free.table, free.views, free.label, free.timeline, free=free)

    def on_all_rows(self, fits: Fits) -> Fits:
        if self.rows.survey is None:
            return fits
        distinct = {id(forecast): scores for scores, forecast in [*fits.forecasts.items()][::-1]}
        losses = loss_function(fits.models, [*distinct.values()])
        commonest = np.argmax(np.bincount(self.label))

        def count(_: Rows, batch: tuple[Ints, list[Floats]]) -> RowValues:
            return RowValues([1 * (batch[0] != commonest)], amounts=[*losses(batch[1], batch[0])])

        entries = tabulate(self.rows, (self.label, self._matrices), self.checked.read, count)
        lines, forecasts = entries.lines, {}
        # A fit loses more on new rows than its true counterpart would, and as much less on its own.
        excess = (1 - 2 * len(self.rows) / self.rows.size) / (2 * fits.inference.effective_rows)
        for (key, scores), amounts in zip(distinct.items(), lines.amounts, strict=True):
            loss = amounts - excess * fits.forecasts[scores].degrees_of_freedom
            forecasts[key] = Forecast(loss, loss, loss, loss, 0.0)
        event = entries.keys[lines.entry, 0] == 1
        return replace(
            fits,
            forecasts={scores: forecasts[id(old)] for scores, old in fits.forecasts.items()},
            inference=replace(fits.inference, sample=lines.sample, fitted_share=0.0),
            table=CountTable(0 * lines.entry, event, np.zeros((len(event), 0), int), lines.sample),
            source=np.arange(len(event)),
        )

    def features(self, checked: Checked, rows: Rows) -> list[Floats]:
        return [np.nan_to_num(view.centred()) for view in self._views]

    def ranking(self, fits: Fits) -> Ranking:
        covered = self.covered[fits.source]
        rows = fits.source[covered]
        if np.count_nonzero(np.bincount(label := self.label[rows])) < 2:
            raise InputError(
                f"`old` and `new` are both present in {count(len(rows), 'row')}, of one class at "
                "most. Score the same rows with both."
            )
        sample, auc = fits.table.sample.where(covered), Auc(Task(len(self.classes)))
        chosen = rows if len(rows) < len(self.label) else np.s_[:]
        old, new = (auc.statistic(sample, label, matrix[chosen]) for matrix in self._matrices)
        commonest = label == np.argmax(np.bincount(label))
        delong = DeLong(sample, commonest, fits.inference.confidence, fits.periods(covered))
        aucs = delong.estimate(old), delong.estimate(new)
        return Ranking(aucs, ("higher", "higher"), *delong.paired(old, new))

    def raw_losses(self, score: int, direction: Direction) -> Floats:
        return surprisal(self._given_to_label(score) / self._matrices[score].sum(axis=1))

    def certain_misses(self, score: int, direction: Direction) -> int:
        return int(np.count_nonzero(self._given_to_label(score) <= 0))

    def chart_data(self, exhibits: Exhibits) -> ChartData:
        return class_charts(self.checked, exhibits)

    def blend(self, scores: Subset, models: Mapping[Subset, ClassModel]) -> Blend:
        names = column_names(ROLES, self.checked.scores, self.classes)
        used = {subset: models[subset] for subset in fallbacks(scores) if subset in models}
        layers = [
            model.likelihood.design.layer(model.fit.coefficients, [*map(scores.index, subset)])
            for subset, model in used.items()
        ]
        listed = [Model(names[at], self._views[at].floor) for at in scores]
        monotone = all(model.monotone for model in used.values())
        return Blend(SoftmaxBlend(self.classes, listed, layers, monotone))

    def repeats(self, fits: Fits | None, *, by_fold: bool) -> str | None:
        if self.rows.survey:
            return None
        columns = [matrix[:, np.argmax(np.bincount(self.label))] for matrix in self._matrices]
        return find_repeats_in(self.label, columns, self.rows.fold if by_fold else None)

    def signals(self) -> Floats:
        return np.vstack([np.nan_to_num(view.centred()).T for view in self._views])

    def similarity(self) -> float:
        rows = np.s_[:: 1 + len(self.label) // 20_000]
        step = 1 + len(self.classes) // LIKENED_CLASSES
        old, new = (view.centred(rows).T[::step] for view in self._views)
        pairs = zip(old, new, strict=True)
        return float(np.mean([likeness(*pair, self.rows.weight[rows]) for pair in pairs]))

    def score_notes(self, score: int, direction: Direction) -> Iterator[Note]:
        if self.absent(score).any():
            batches = self.rows.batches((self.label, self._matrices), self.checked.read)
            absent = batches.sum(lambda batch: int(np.isnan(batch[1][1][score][:, 0]).sum()))
            yield Note(
                "missing_scores",
                f"The {ROLES[score]} model is absent in {count(absent, 'row')}. There it counts "
                "as the base rate, and the blend as the other model alone.",
            )

    def notes(self) -> Iterator[Note]:
        if self.rows.survey:
            yield Note(
                "fitted_on_sample",
                f"The table is large, so the models are fitted to {len(self.rows):,} random rows, "
                "and scored on all. The three gains and the information estimates use all rows. "
                "The AUCs, the uncalibrated losses and the blend's gain use that sample.",
            )

    def _given_to_label(self, score: int) -> Floats:
        return np.asarray(self._matrices[score][np.arange(len(self.label)), self.label])

    @property
    def _matrices(self) -> list[Floats]:
        return [model.matrix for model in self.checked.scores]

    @cached_property
    def _views(self) -> list[View]:
        return [*side_by_side(View.of, self._matrices, self._matrices[OLD].size)]

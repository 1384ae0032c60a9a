"""A label of two classes: logistic splines on a count table, saved as broken lines."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scoregain.arrays import Bools, Floats
from scoregain.engines.axes import averaged_score
from scoregain.engines.counted import Counted, Scale, Scored, count_rows
from scoregain.engines.fingerprint import counts_record
from scoregain.engines.repeats import find_repeats
from scoregain.engines.rows import Rows
from scoregain.errors import InputError
from scoregain.families.charts import binary_charts
from scoregain.families.curve_pool import CurvePool
from scoregain.families.family import Checked, Exhibits, Ranking, Reading, ScoreColumns
from scoregain.families.forecast_bins import BinnedForecast
from scoregain.families.on_cells import (
    OnCells,
    absence_notes,
    predicted_class_notes,
    reading_notes,
    spike_notes,
)
from scoregain.families.validation import validate
from scoregain.inputs.classes.probabilities import read_probabilities
from scoregain.inputs.labels import read_binary
from scoregain.inputs.scores import read_codes, read_score
from scoregain.results.chart_data import ChartData
from scoregain.results.comparison import Direction
from scoregain.results.note import Note
from scoregain.results.record import Record
from scoregain.stats.binning.axis import class_axis
from scoregain.stats.fit.crossfit import Fitter, Timeline
from scoregain.stats.fit.splines import SplineFitter
from scoregain.stats.inference.gains import NEW, OLD, ROLES, Fits
from scoregain.stats.inference.statistic import Statistic
from scoregain.stats.metrics.auc import DeLong
from scoregain.threads import side_by_side
from scoregain.values.classes import Label
from scoregain.values.column import Column


@dataclass(frozen=True)
class Binary(OnCells):
    events: Counted
    classes: tuple[Label, ...]

    pool = CurvePool

    @property
    def counted(self) -> Counted:
        return self.events

    @classmethod
    def check(cls, label: Column, scores: ScoreColumns, reading: Reading) -> Checked:
        binary, codes = read_binary(label, reading.positive), read_codes(reading.no_score)
        read, notes = [], list(binary.notes)
        for column, *others in scores:
            if others:  # a column for each class
                columns = [[column, *others]]
                both = read_probabilities(label, columns, reading.classes, binary.positive)
                (model,), event = both.models, int(both.event or 0)
                values, name = model.matrix[:, event], model.inputs and model.inputs[event]
                column = replace(column, name=name or None, values=values, missing=np.isnan(values))
                notes += both.notes
            read.append(read_score(column, codes))
        ordered = binary.negative, binary.positive
        return Checked(cls, ordered, binary.event.astype(np.intp), read, notes)

    @classmethod
    def average_fold(cls, checked: Checked, rows: Rows) -> Checked:
        scores = [averaged_score(score, rows.weight, rows.fold) for score in checked.scores]
        return replace(checked, scores=scores)

    @classmethod
    def count(cls, checked: Checked, rows: Rows) -> Self:
        scored = Scored(checked.label == 1, checked.scores)
        return cls(count_rows(scored, rows, checked.read), checked.classes)

    def on_average_fold(self) -> "Binary":
        return Binary(self.counted.finest().on_average_fold(), self.classes)

    def record(self) -> Record:
        return counts_record(self.counted)

    def fitter(self, timeline: Timeline | None, among: Bools, given: str | None) -> Fitter:
        table, axes = self.table.where(among), self.counted.axes
        if given is None:
            return SplineFitter(table, axes, timeline)
        key = table.strata[given]
        table = replace(table, cells=np.column_stack([table.cells, key]))
        return SplineFitter(table, [*axes, class_axis(int(key.max()) + 1)], timeline, (len(axes),))

    def ranking(self, fits: Fits) -> Ranking:
        """AUCs on the rows that both scores cover. Unordered categories go by their forecasts."""
        table, (first, second) = self.table, self.counted.scales
        covered = np.zeros(len(table), dtype=bool)
        covered[fits.source] = True
        covered &= self.covered
        if table.event[covered].all() or not table.event[covered].any():
            raise InputError(
                f"{first.title} and {second.title} are both present in "
                f"{table.sample.rows[covered].sum():,} rows, which do not include both classes. "
                "Score the same rows with both; and if a score is missing for just one class, its "
                "absence leaks the label."
            )
        ranks = self.counted.ranks(covered)
        period = None if fits.inference.period is None else table.fold[ranks.entry]
        delong = DeLong(ranks.sample, ranks.event, fits.inference.confidence, period)
        bound, places, exacts = 0.0, [*ranks.rank], [*ranks.exact]
        for score, scale in enumerate(self.counted.scales):
            if scale.categories:
                rank = np.zeros(len(table), dtype=np.intp)
                rank[fits.source] = np.unique(fits.of(score).held_out_logit, return_inverse=True)[1]
                places[score], exacts[score] = rank[ranks.entry], None
            elif ranks.by_cell and exacts[score] is None:
                bound = max(bound, delong.tied_pairs(places[score]) / 2)
        found = side_by_side(delong.auc_and_ks, places, len(places) * len(ranks.event))
        aucs, ks = zip(*found, strict=True)
        (old, old_direction), (new, new_direction) = (
            _oriented(delong, *score)
            for score in zip(self.counted.scales, aucs, exacts, strict=True)
        )
        aucs = delong.estimate(old), delong.estimate(new)
        return Ranking(aucs, (old_direction, new_direction), *delong.paired(old, new), bound, ks)

    def raw_losses(self, score: int, direction: Direction) -> Floats | None:
        if not self.counted.scales[score].is_probability:
            return None
        return self.counted.raw_losses(score, reverse=direction == "lower")

    def certain_misses(self, score: int, direction: Direction) -> int:
        return self.counted.certain_misses(score, reverse=direction == "lower")

    def chart_data(self, exhibits: Exhibits) -> ChartData:
        fits, scales = exhibits.fits, self.counted.scales
        covered, directions = self.covered[fits.source], exhibits.ranking.directions
        forecasts = [
            BinnedForecast.of_score(fits, score, scales[score], directions[score], covered)
            for score in (OLD, NEW)
        ]
        if exhibits.blend:
            forecasts.append(BinnedForecast.of_blend(exhibits.blend))
        charts = binary_charts(scales, exhibits, forecasts)
        return replace(charts, validation=validate(self.counted, exhibits, forecasts))

    def repeats(self, fits: Fits | None, *, by_fold: bool) -> str | None:
        model = fits.models[max(fits.models, key=len)] if fits else None
        return find_repeats(self.counted, model, by_fold=by_fold)

    def score_notes(self, score: int, direction: Direction) -> Iterator[Note]:
        yield from reading_notes(self.counted, score, direction, self.classes)
        yield from absence_notes(ROLES[score], self.counted, score)
        yield from spike_notes(self.counted, score, "the AUC now treats it as an ordinary value")

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        yield from predicted_class_notes(self.counted)


def _oriented(
    delong: DeLong, scale: Scale, auc: Statistic, exact: float | None
) -> tuple[Statistic, Direction]:
    """A score's AUC in its direction, and that direction."""
    auc = auc if exact is None else replace(auc, value=exact)
    if scale.categories:
        return auc, "unordered"
    if delong.runs_down(auc, is_probability=scale.is_probability):
        return Statistic(auc.sample, 1 - auc.value, -auc.influence), "lower"
    return auc, "higher"

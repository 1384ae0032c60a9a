"""What the families of single-column scores share, and the notes on how such a score was read."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.deploy.blend import Blend
from scoregain.engines.axes import features_of
from scoregain.engines.counted import Counted, Scored
from scoregain.engines.rows import Rows
from scoregain.families.curves import CurveEncoder, blend_of, formula_of
from scoregain.families.family import Checked, Family
from scoregain.inputs.loaded import Loaded, PerRow
from scoregain.inputs.scores import Score, read_score, score_reader
from scoregain.results.comparison import Direction
from scoregain.results.estimate import percent
from scoregain.results.note import Note
from scoregain.stats.binning.folds import likeness, normal_scores
from scoregain.stats.binning.table import CountTable, sum_by
from scoregain.stats.fit.crossfit import Fitter, Subset, fallbacks
from scoregain.stats.fit.deviance import Response
from scoregain.stats.fit.mean_range import entry_range
from scoregain.stats.fit.mean_splines import MeanFitter
from scoregain.stats.fit.splines import MonotoneFitter, SplineFitter, SplineModel
from scoregain.stats.inference.diagnostics.giveaway import LeakSigns, leak_signs
from scoregain.stats.inference.gains import NEW, OLD, ROLES, Fits
from scoregain.values.classes import Label, spelling
from scoregain.values.column import Column
from scoregain.wording import count, listing

MOST_FOR_ONE_ROW = 0.5
"""Of the dispersion. A code for a missing label, or a slip of the decimal point, holds more."""


class OnCells(Family):
    missing_is_level = True

    @property
    @abstractmethod
    def counted(self) -> Counted: ...

    @classmethod
    def batch_reader(cls, checked: Checked, survey: Loaded) -> PerRow[Scored]:
        pairs = zip(ROLES, checked.scores, strict=True)
        scores = [score_reader(survey, survey.columns[role], score) for role, score in pairs]
        if checked.amounts is None:
            event = survey.lookup(survey.one("y"), checked.label == 1)
            return lambda batch: Scored(event(batch), [score(batch) for score in scores])
        split = checked.amounts.split

        def read(batch: Loaded) -> Scored:
            amount = batch.one("y").numbers()
            return Scored(amount > split, [score(batch) for score in scores], amount)

        return read

    @classmethod
    def score_of(cls, names: Sequence[str], probabilities: Floats) -> Score:
        values = np.ascontiguousarray(probabilities[:, -1])
        return read_score(Column(names[-1], None, values, np.isnan(values)), [])

    @property
    def table(self) -> CountTable:
        return self.counted.table

    @property
    def label(self) -> Ints:
        return self.table.event.astype(np.intp)

    @property
    def entry(self) -> Ints | None:
        return self.counted.entry

    @property
    def names(self) -> list[str]:
        return [scale.name for scale in self.counted.scales]

    @cached_property
    def followers(self) -> tuple[int, ...]:
        return tuple(score for score in (OLD, NEW) if self.counted.follows(score))

    def absent(self, score: int) -> Bools:
        return self.counted.absent(score)

    def monotone(self, free: SplineFitter) -> Fitter:
        return MonotoneFitter(free)

    def features(self, checked: Checked, rows: Rows) -> list[Floats]:
        return [features_of(score, rows.weight, rows.sample.units) for score in checked.scores]

    def signals(self) -> Floats:
        pairs = zip(self.table.cells.T, self.counted.axes, strict=True)
        return np.array([normal_scores(c, self.table.sample.weight, a.ordered) for c, a in pairs])

    def similarity(self) -> float:
        old, new = (
            np.append(axis.centres / 2, np.full(axis.levels, np.nan))[cells]
            for cells, axis in zip(self.table.cells.T, self.counted.axes, strict=True)
        )
        return likeness(old, new, self.table.sample.weight)

    @property
    def response(self) -> Response | None:
        """The label, if it is numeric."""
        return None

    def encoders(self) -> list[CurveEncoder]:
        """An encoder for each score. Scores that share a name are named by their roles."""
        encoders, clash = [], len(set(self.names)) < len(self.names)
        for at, scale in enumerate(self.counted.scales):
            named = replace(scale, name=ROLES[at]) if clash else scale
            encoders.append(CurveEncoder(named, self.counted.masses[at], at))
        return encoders

    def blend(self, scores: Subset, models: Mapping[Subset, SplineModel]) -> Blend:
        pair, used = self.encoders(), [subset for subset in fallbacks(scores) if subset in models]
        formulas = [formula_of(models[subset], [pair[at] for at in subset]) for subset in used]
        monotone = all(models[subset].monotone for subset in used)
        label: Response | Sequence[Label] = self.classes
        if response := self.response:
            sample, logit = self.table.sample, models[used[0]].logit
            label = response.limited(*entry_range(response, logit, sample.weight, sample.rows))
        return blend_of(label, [pair[at] for at in scores], formulas, monotone=monotone)

    def notes(self) -> Iterator[Note]:
        return unused_code_notes(self.counted)

    @property
    def logit_scale(self) -> float:
        """The factor that puts the linear predictor on the scale of a logit."""
        return 1.0

    def leak_signs(self, fits: Fits, score: int) -> LeakSigns:
        table, axis, cells = self.table, self.counted.axes[score], self.table.cells[:, score]
        logit, counts = self.logit_scale * fits.models[score,].by_cell(axis.size), None
        if self.loss is None:
            key = 2 * cells + table.event
            counts = sum_by(key, table.sample.rows, 2 * axis.size).reshape(-1, 2)
        return leak_signs(axis, self.counted.masses[score], logit, counts)


def reading_notes(
    counted: Counted, score: int, direction: Direction, classes: Sequence[Label]
) -> Iterator[Note]:
    """A note if the score is unordered, graded or reversed. A numeric label has no `classes`."""
    role, scale = ROLES[score], counted.scales[score]
    if direction == "unordered":
        auc = ", and its AUC ranks them by their event rate in the other folds" if classes else ""
        yield Note(
            "unordered_score",
            f"The {role} score's categories ({listing(scale.levels[: scale.categories], 5)}) have "
            f"no evident order. They are used as they are{auc}.",
        )
    elif scale.grades:
        ends = scale.grades[:: 1 if direction == "higher" else -1]
        yield Note(
            "graded_score",
            f"The {role} score is read as grades, from {ends[0]!r} (the lowest "
            f"{'risk' if classes else 'mean'}) to {ends[-1]!r} (the highest).",
        )
    elif direction == "lower" and not classes:
        yield Note("reversed_score", f"Lower values of the {role} score mean a higher label.")
    elif direction == "lower":
        reading = "Its AUC is given in that direction."
        if scale.is_probability:
            reading = f"It is read as the probability of {classes[0]!r}, for its AUC and log loss."
        message = (
            f"Lower values of the {role} score mean a higher risk of the event {classes[1]!r}. "
            f"{reading}"
        )
        yield Note("reversed_score", message)


def lone_row_notes(fitter: MeanFitter, *, per_exposure: bool) -> Iterator[Note]:
    share, entry = fitter.largest_share()
    if share > MOST_FOR_ONE_ROW:
        label, value = "rate" if per_exposure else "label", fitter.response.label[entry]
        yield Note(
            "heavy_tails",
            f"One row, whose {label} is {value:.6g}, holds {percent(share)} of the residual "
            "variance, so it dominates every fit and every relative gain. Check it; then cap the "
            "label, or collect more rows.",
        )


def spike_notes(counted: Counted, score: int, effect: str) -> Iterator[Note]:
    scale, table = counted.scales[score], counted.table
    if not scale.is_probability and len(spikes := scale.axis.spikes):
        rows = np.zeros(scale.axis.ordered)
        rows[spikes] = np.bincount(table.cells[:, score], table.sample.rows, len(rows))[spikes]
        yield from code_notes(ROLES[score], scale.axis.centres, rows, effect)


def code_notes(role: str, values: Floats, rows: Floats, effect: str) -> Iterator[Note]:
    """A note on a common value far from all others, which is probably a code for "no score".

    `values` rise, and `rows` counts those that are common.
    """
    halves = values / 2  # the span of huge values would overflow
    if len(values) < 20:
        return
    for end, rest in ((0, halves[1:]), (-1, halves[:-1])):
        if rows[end] and np.abs(rest[[0, -1]] - halves[end]).min() > (rest[-1] - rest[0]) / 2:
            yield Note(
                "suspected_code",
                f"The {role} score is {values[end]:g} in {count(int(rows[end]), 'row')}, far from "
                f'its other values. If that means "no score", list it in `no_score`: {effect}.',
            )


def absence_notes(role: str, counted: Counted, score: int) -> Iterator[Note]:
    """A note if the score is missing for one class alone, as if removed after the outcome."""
    table, absent = counted.table, counted.absent(score)
    rows, events = (int(table.sample.rows @ side) for side in (absent, absent & table.event))
    rate = table.sample.rows @ table.event / table.sample.rows.sum()
    for seen, usual in ((events, rate), (rows - events, 1 - rate)):
        expected = rows * (1 - usual)
        if expected >= 20 and rows - seen < 0.02 * expected:
            yield Note(
                "leakage",
                f"The {count(rows, 'row')} that lack the {role} score are nearly all of one class, "
                "so its absence leaks the label. Check that it was not removed after the outcome "
                "was known.",
            )


def unused_code_notes(counted: Counted) -> Iterator[Note]:
    declared, used = {}, set()
    for scale, cells in zip(counted.scales, counted.table.cells.T, strict=True):
        rows = np.bincount(cells, minlength=scale.axis.size)[scale.axis.ordered :]
        for code, seen in list(zip(scale.levels, rows, strict=True))[scale.categories :]:
            if code is not None:
                declared[spelling(code)] = f"{code:g}" if isinstance(code, float) else str(code)
                used |= {spelling(code)} if seen else set()
    if unused := [code for key, code in declared.items() if key not in used]:
        yield Note("unused_code", f"No row has the `no_score` code {listing(unused)}. Check it.")


def predicted_class_notes(counted: Counted) -> Iterator[Note]:
    scored = (cells[~counted.absent(at)] for at, cells in enumerate(counted.table.cells.T))
    if all(np.count_nonzero(np.bincount(cells)) == 2 for cells in scored):
        yield Note(
            "predicted_classes",
            "Each score has only two values, as predicted classes do. The verdict is about their "
            "information on the label, even if one is inverted. To judge the predictions "
            "themselves, use check.",
        )

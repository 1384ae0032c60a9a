"""Rows counted by fold, label and the cell of each score, with what only the rows can tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.axes import (
    MOST_RANKED_ROWS,
    averaged_score,
    cells_of,
    find_axes,
    follows,
    for_each_score,
)
from scoregain.engines.rows import FOLD, Rows
from scoregain.engines.sums import Entries, RowValues, tabulate
from scoregain.inputs.loaded import PerRow
from scoregain.inputs.scores import Score
from scoregain.stats.binning.axis import MOST_CELLS, Axis
from scoregain.stats.binning.table import CountTable, Sample, sum_by
from scoregain.stats.metrics.losses import surprisal
from scoregain.threads import side_by_side
from scoregain.values.batches import Batches

FEWEST_SURVEYED_VALUES = 2000
"""A survey with fewer values of a score is too thin to set that score's cells."""
SEARCHED_RUN = 8192


class Scored(NamedTuple):
    """The label and the scores of the rows in memory."""

    event: Bools
    scores: Sequence[Score]
    amount: Floats | None = None
    """A numeric label, whose "event" is a value above its median."""


@dataclass(frozen=True)
class Scale:
    """What a score's cells stand for; the fields are those of `Score`."""

    title: str
    name: str
    axis: Axis
    is_probability: bool
    levels: tuple[object, ...]
    categories: int
    grades: tuple[object, ...]

    @classmethod
    def of(cls, score: Score, axis: Axis) -> "Scale":
        facts = score.is_probability, score.levels, score.categories, score.grades
        return cls(score.title, score.name, axis, *facts)

    def absent(self, cells: Ints) -> Bools:
        return cells >= self.axis.ordered + self.categories


@dataclass(frozen=True)
class Ranks:
    """Rows, or else entries, with their rank on each score."""

    sample: Sample
    event: Bools
    rank: list[Ints]
    entry: Ints
    exact: list[float | None]
    """Where the ranks are only cells: each score's exact AUC, if the engine can give it."""
    by_cell: bool


@dataclass(frozen=True)
class Counted:
    table: CountTable
    scales: list[Scale]
    rows: Rows
    scored: Scored
    read: PerRow[Scored] | None
    """Gives `scored` for any batch, if the rows are a survey."""
    entry: Ints | None = None
    """Each row's entry in the table, if all rows are in memory."""
    losses: Sequence[Floats] = ()
    """If they are not: `raw_losses` of each score, which were summed in the same pass."""

    @property
    def axes(self) -> list[Axis]:
        return [scale.axis for scale in self.scales]

    @property
    def batches(self) -> Batches[tuple[Rows, Scored]]:
        return self.rows.batches(self.scored, self.read)

    @cached_property
    def masses(self) -> list[Floats]:
        """For each score, the weight in each of its cells."""
        pairs = zip(self.table.cells.T, self.axes, strict=True)
        return [sum_by(cells, self.table.sample.weight, axis.size) for cells, axis in pairs]

    def absent(self, score: int) -> Bools:
        """The entries that have no score."""
        return self.scales[score].absent(self.table.cells[:, score])

    def follows(self, score: int) -> bool:
        """Whether this one of two scores is a monotone function of the other."""

        def differs(batch: tuple[Rows, Scored]) -> int:
            return not follows(batch[1].scores[score], batch[1].scores[1 - score])

        if differs((self.rows, self.scored)):
            return False
        return self.rows.survey is None or not self.batches.sum(differs)

    def ranks(self, chosen: Bools) -> Ranks:
        """Of the chosen entries, which are those with both scores from some fold on."""
        event, scores, _ = self.scored
        exact: list[float | None] = [None] * len(scores)
        if self.entry is not None:
            kept = None if chosen.all() else chosen[self.entry]
            if len(event) <= MOST_RANKED_ROWS or not self.rows.even:
                rows = slice(None) if kept is None else kept
                sample = self.rows.sample if kept is None else self.rows.sample.where(kept)
                rank = [score.ranked[1][rows] for score in scores]
                return Ranks(sample, event[rows], rank, self.entry[rows], exact, False)
        part = self.table.where(chosen)
        if self.entry is not None:
            exact = for_each_score(partial(_exact_auc, event=event, rows=kept), scores)
        return Ranks(part.sample, part.event, [*part.cells.T], np.flatnonzero(chosen), exact, True)

    def raw_losses(self, score: int, *, reverse: bool) -> Floats:
        """Each entry's mean uncalibrated log loss, if the score is a probability."""
        if self.entry is not None:
            return self._mean_losses(score, reverse=True) if reverse else self._stated_losses[score]
        if not reverse:
            return self.losses[score]
        count = partial(_row_values, self.axes, lambda scored: [_log_losses(scored, score, True)])
        return np.asarray(tabulate(self.rows, self.scored, self.read, count).terms[0])

    @cached_property
    def _stated_losses(self) -> dict[int, Floats]:
        """Those of all probabilities at once, so that each can have a thread."""
        rated = [at for at, scale in enumerate(self.scales) if scale.is_probability]
        found = side_by_side(self._mean_losses, rated, len(rated) * len(self.rows))
        return dict(zip(rated, found, strict=True))

    def _mean_losses(self, score: int, *, reverse: bool = False) -> Floats:
        assert self.entry is not None
        losses, weight = _log_losses(self.scored, score, reverse), self.rows.weight
        if self.rows.even:
            return sum_by(self.entry, losses) / self.table.sample.rows
        losses *= weight
        return np.asarray(sum_by(self.entry, losses) / weight.sum() / self.table.sample.weight)

    def certain_misses(self, score: int, *, reverse: bool) -> int:
        """The rows in which the score gave a probability of 0 to what happened."""
        least, greatest = self.scored.scores[score].extremes
        if least > 0 and greatest < 1:
            return 0
        return self.batches.sum(
            lambda batch: int(np.count_nonzero(_given_to_label(batch[1], score, reverse) <= 0))
        )

    def finest(self) -> "Counted":
        """The same rows in as many cells as a score may have."""
        return count_rows(self.scored, self.rows, self.read, MOST_CELLS)

    def on_average_fold(self, least: int = 0) -> "Counted":
        """`averaged_score` for a large table, whose rows are stood in for by fine cells."""
        table, scores = self.table, []
        for scale, cells in zip(self.scales, table.cells.T, strict=True):
            values = np.append(scale.axis.centres, np.full(scale.axis.levels, np.nan))[cells]
            level = np.maximum(cells - scale.axis.ordered, -1) if np.isnan(values).any() else None
            facts = scale.levels, scale.categories, scale.grades
            score = Score(scale.title, scale.name, values, level, *facts)
            scores.append(averaged_score(score, table.sample.weight, table.fold))
        axes = find_axes(scores, Rows(table.sample.weight, None, table.fold), least)
        cells = np.column_stack([*map(cells_of, scores, axes)])
        table = replace(table, cells=cells, strata={**table.strata, FOLD: table.fold})
        scales = [replace(scale, axis=axis) for scale, axis in zip(self.scales, axes, strict=True)]
        return replace(self, table=table, scales=scales)


def count_rows(
    scored: Scored, rows: Rows, read: PerRow[Scored] | None = None, least: int = 0
) -> Counted:
    """With at least `least` cells for each score that has so many values."""
    axes, rated = axes_for(scored, rows, read, least), [s.is_probability for s in scored.scores]

    def losses(batch: Scored) -> list[Floats]:
        return [_log_losses(batch, at, False) for at in np.flatnonzero(rated).tolist()]

    count = partial(_row_values, axes, losses if rows.survey else lambda _: [])
    entries = tabulate(rows, scored, read, count)
    terms = iter(entries.terms)
    found = [next(terms, np.empty(0)) if is_rated else np.empty(0) for is_rated in rated]
    return replace(counted_from(entries, axes, scored, rows, read), losses=found)


def axes_for(scored: Scored, rows: Rows, read: PerRow[Scored] | None, least: int) -> list[Axis]:
    """`find_axes`, after a pass for more values of any score that a survey seldom shows."""

    def more_values(at: int, score: Score) -> Score | None:
        shown = np.count_nonzero(~np.isnan(score.values))
        if shown >= min(FEWEST_SURVEYED_VALUES, len(rows) / 10) or not shown:
            return None
        step = 1 + shown * rows.size // len(rows) ** 2
        values = rows.batches(scored, read).sum(
            lambda batch: [(values := batch[1].scores[at].values)[~np.isnan(values)][::step]]
        )
        return replace(score, values=np.concatenate(values), level=None)

    fuller = [more_values(*pair) for pair in enumerate(scored.scores)] if rows.survey else []
    return find_axes(scored.scores, rows, least, fuller)


def keys_of(axes: Sequence[Axis], rows: Rows, scored: Scored) -> list[Ints]:
    """The keys of a count table: the fold, the label, each score's cell, and the strata."""
    pairs, values = zip(scored.scores, axes, strict=True), 0 if rows.survey else 2 * len(rows)
    cells = side_by_side(lambda pair: cells_of(*pair, narrow=True), pairs, values)
    strata = (stratum.key for stratum in rows.strata.values())
    return [rows.fold, scored.event.view(np.int8), *cells, *strata]


def counted_from(
    entries: Entries, axes: Sequence[Axis], scored: Scored, rows: Rows, read: PerRow[Scored] | None
) -> Counted:
    """The entries' keys start with those of `keys_of`."""
    fold, event, *others = entries.keys.T
    cells, strata = entries.keys[:, 2 : 2 + len(axes)], zip(rows.strata, others[len(axes) :])  # noqa: B905
    table = CountTable(fold, event == 1, cells, entries.sample, dict(strata))
    return Counted(table, [*map(Scale.of, scored.scores, axes)], rows, scored, read, entries.entry)


def _row_values(
    axes: Sequence[Axis], terms: Callable[[Scored], list[Floats]], rows: Rows, scored: Scored
) -> RowValues:
    return RowValues(keys_of(axes, rows, scored), terms(scored))


def _log_losses(scored: Scored, score: int, reverse: bool) -> Floats:
    probability = _given_to_label(scored, score, reverse)
    return surprisal(probability, out=probability)


def _given_to_label(scored: Scored, score: int, reverse: bool) -> Floats:
    """The probability that the score gave to what happened."""
    happened = scored.event != reverse
    probability: Floats = scored.scores[score].values - ~happened
    probability *= 2 * happened.view(np.int8) - 1
    return probability


def _exact_auc(score: Score, event: Bools, rows: Bools | None) -> float | None:
    """The Mann-Whitney count, from sorts alone: finding each row's rank would take far longer."""
    if score.categories:
        return None
    if rows is not None:
        score, event = score.take(np.flatnonzero(rows)), event[rows]
    events = np.sort(score.values.compress(event))
    ascending, below = score.ascending, np.empty(len(events), dtype=np.intp)
    # Each run of events lies within a short stretch of the rows, which is far quicker to search.
    starts = np.append(np.searchsorted(ascending, events[::SEARCHED_RUN]), len(ascending))
    for at, (start, stop) in enumerate(pairwise(starts.tolist())):
        run = slice(at * SEARCHED_RUN, (at + 1) * SEARCHED_RUN)
        below[run] = start + ascending[start:stop].searchsorted(events[run])
    through = below + 1
    if score.distinct_values < len(ascending):
        tied = ascending.take(through, mode="clip") == events
        through[tied] = np.searchsorted(ascending, events[tied], "right")
    doubled = below.sum(dtype=float) + through.sum(dtype=float) - len(events) ** 2
    return float(doubled / (2 * len(events) * (len(event) - len(events))))

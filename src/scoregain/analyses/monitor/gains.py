"""Each matured row's term of the gain: in the calibrated log loss, the AUC, or a mean metric."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from scoregain.analyses.monitor.drift import in_words
from scoregain.analyses.monitor.log import LoggedRows
from scoregain.analyses.monitor.reading import Shadow
from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.periods import Terms, sum_periods, sum_tables
from scoregain.engines.rows import Rows
from scoregain.errors import InputError
from scoregain.inputs.classes.predictions import runs_against
from scoregain.inputs.messages import FEWEST_ROWS
from scoregain.inputs.timing.outcomes import UNKNOWN
from scoregain.inputs.timing.schedule import MOST_PERIODS
from scoregain.pipeline.guards import Guard, GuardRows, row_guards
from scoregain.pipeline.notes import leakage_notes
from scoregain.pipeline.predictions.constants import constant_guards
from scoregain.pipeline.predictions.evidence import Views
from scoregain.pipeline.predictions.guards import direction_notes, missing_notes
from scoregain.pipeline.predictions.missing import WorstCase, worst_loss
from scoregain.pipeline.predictions.reading import read_predictions
from scoregain.pipeline.predictions.settings import MetricChoice
from scoregain.pipeline.request import Request
from scoregain.pipeline.timeline import FEWEST_TO_LEARN_FROM
from scoregain.results.note import Note
from scoregain.stats.binning.keyed import KeyedSums, counts_by_key, rows_by_key
from scoregain.stats.binning.ranks import RANK_CELLS, value_edges
from scoregain.stats.binning.table import sum_by
from scoregain.stats.fit.newton import one_blas_thread
from scoregain.stats.fit.prequential import prequential_losses
from scoregain.stats.inference.gains import NEW, OLD, ROLES
from scoregain.stats.inference.sequential.period_sums import PeriodSums
from scoregain.stats.inference.sequential.sequence import ConfidenceSequence, confidence_sequence
from scoregain.stats.metrics.auc import auc_placements
from scoregain.stats.metrics.base import Metric
from scoregain.stats.metrics.confusion import Jackknifed
from scoregain.stats.metrics.decisions import Costs
from scoregain.values.batches import Batches
from scoregain.wording import count, listing

RankedRows = Batches[tuple[Rows, LoggedRows]]


@dataclass(frozen=True)
class PeriodGains:
    """The sums of a gain by period, and what a confidence sequence must know of its metric."""

    sums: PeriodSums | None = None
    """None until a period can be assessed."""
    rows: Rows | None = None
    terms: Callable[[str], Terms] | None = None
    """Gives the rows' terms for the segments of a stratum."""
    higher_is_better: bool = False
    step: float = 0.0
    """The most that one row can gain, where that is known."""
    misses: Floats | None = None
    """Up to each period, the means of `Metric.miss_terms`, if a model makes certain predictions."""
    worst: WorstCase | None = None
    """The effect of the rows for which only the new model has no output."""
    root: bool = False
    """Whether the metric is the root of the mean."""
    widest: float = np.inf
    """The largest gain or loss that the metric allows."""
    notes: Sequence[Note] = field(default_factory=list)
    guards: Sequence[Guard] = field(default_factory=list)

    def values(self, sums: PeriodSums) -> tuple[Floats, Floats, Floats]:
        """At each look: the old metric, the new one, and what turns a mean term into their gain."""
        sign = 1 if self.higher_is_better else -1
        old, new = (sign * total.cumsum() / sums.mass.cumsum() for total in (sums.old, sums.new))
        if not self.root:
            return old, new, np.ones(len(sums))
        # Two roots differ by the difference of their squares over their sum.
        return np.sqrt(old), np.sqrt(new), 1 / np.maximum(np.sqrt(old) + np.sqrt(new), 1e-300)

    def sequence(
        self, sums: PeriodSums, confidence: float, horizon: int, first: int = 0
    ) -> ConfidenceSequence:
        """The confidence sequence. As in `check`, it allows for a certain prediction's miss."""
        with_step = partial(confidence_sequence, sums, confidence, horizon, first=first)
        if self.misses is None:
            return with_step(self.step)
        risk, cost = self.misses[0::2, sums.period], self.misses[1::2, sums.period]
        units = sums.weight.cumsum() ** 2 / sums.weight_squared.cumsum()
        down, up = map(with_step, cost / np.maximum(risk, 2 / units))
        looks = [
            replace(low, gain=replace(low.gain, high=high.gain.high))
            for low, high in zip(down.looks, up.looks, strict=True)
        ]
        return replace(down, looks=looks)

    @classmethod
    def of(cls, rows: Rows, terms: Terms) -> "PeriodGains":
        return cls(sum_periods(rows, terms).get(0), rows, lambda _: terms)


def rank_gains(shadow: Shadow) -> PeriodGains:
    """The gain in the calibrated log loss, or in the AUC, for a label of two classes."""
    labelled, read = shadow.labelled, shadow.log.read
    if not (shadow.binary and labelled.rows):
        return PeriodGains(guards=row_guards(GuardRows(notes=shadow.notes)))
    rows, here = shadow.rows_of(labelled), read(labelled)
    with one_blas_thread():
        gains_of = _auc if shadow.request.metric else _calibrated
        gains = gains_of(shadow, rows, rows.batches(here, read))
    guarded = GuardRows.of_outputs(
        rows,
        (here.outcome, here.scores),
        lambda batch: ((found := read(batch)).outcome, found.scores),
        shadow.notes,
    )
    guarded = replace(guarded, fold=np.unique_inverse(rows.fold)[1])
    return replace(gains, guards=[*row_guards(guarded), *gains.guards])


def _calibrated(shadow: Shadow, rows: Rows, batches: RankedRows) -> PeriodGains:
    log, (used, _, notes) = shadow.log, scored_periods(shadow)
    classes = log.outcomes[:, used, :UNKNOWN]
    behind = classes[0].cumsum(axis=0).min(axis=1)
    if (first := int(np.searchsorted(behind, FEWEST_TO_LEARN_FROM)) + 1) >= len(used):
        return PeriodGains(notes=notes)
    # A few large groups would count as a few rows, whose cost of learning exceeds the whole loss.
    least = FEWEST_TO_LEARN_FROM / np.maximum(behind, FEWEST_TO_LEARN_FROM)
    independence = np.maximum(_independence(rows, batches, used), least)
    edges = [value_edges(*log.lowest(role, used[0])) for role in (OLD, NEW)]
    losses, by_value, cells = [], np.zeros((2, rows.folds), dtype=bool), log.cells
    for role, both in enumerate(zip(log.by_cell, log.count_bands(edges), strict=True)):
        sums = np.array(both)[:, :, used, :UNKNOWN]
        losses.append(np.full((rows.folds, *sums.shape[3:]), np.nan))
        losses[role][used], by_value[role, used] = prequential_losses(sums, first, independence)

    def term(logged: LoggedRows, role: int) -> Floats:
        cell = cells.place(logged, role)[0]
        if by_value[role].any():
            cell = np.where(by_value[role, logged.period], logged.bands(role, edges[role]), cell)
        return np.asarray(-losses[role][logged.period, logged.outcome, cell])

    def terms(batch: tuple[Rows, LoggedRows]) -> tuple[Rows, Floats]:
        some, logged = batch
        old, new = term(logged, OLD), term(logged, NEW)
        return some, np.array([old, new, np.ones(len(some)), logged.outcome])

    gains = PeriodGains.of(rows, batches.map(terms))
    assert gains.sums is not None
    sides = np.maximum(classes[1, first:].sum(axis=0), 1e-300)
    entropy = -sides @ np.log(sides / sides.sum()) * gains.sums.weight.sum() / sides.sum()
    for name, total in zip(ROLES, (gains.sums.old, gains.sums.new), strict=True):
        notes += leakage_notes(name, 0, -total.sum() / entropy if entropy > 1e-200 else 1)
    notes.append(learning_note(shadow, used[first], int(classes[0, :first].sum())))
    return replace(gains, notes=notes)


def scored_periods(shadow: Shadow) -> tuple[Ints, Floats, list[Note]]:
    """The matured periods whose labelled rows have each score, their rows, and a note on others."""
    log, matured, notes = shadow.log, shadow.schedule.matured, []
    rows = log.outcomes[0, :matured, :UNKNOWN].sum(axis=1)
    old, new = (
        log.by_cell[role][0, :matured, :UNKNOWN, : log.scored_cells(role)].any(axis=(1, 2))
        for role in (OLD, NEW)
    )
    if len(unscored := np.flatnonzero((rows > 0) & ~(old & new))):
        names = listing([in_words(shadow.schedule.calendar.name(at)) for at in unscored], 4)
        message = f"Left out: {names}, where no labelled row has one of the scores."
        notes.append(Note("missing_scores", message))
    return np.flatnonzero(old & new), rows[old & new], notes


def learning_note(shadow: Shadow, first: int, rows: int) -> Note:
    name = in_words(shadow.schedule.calendar.name(first))
    message = (
        f"Each score is calibrated on the earlier periods, so the results are from {name} on; the "
        f"{count(rows, 'row')} before that are used only for fitting (warm-up)."
    )
    return Note("out_of_time", message)


def _independence(rows: Rows, batches: RankedRows, used: Ints) -> Floats:
    """Kish's count of the groups so far, over that of the rows. It sets how smooth a curve is."""
    if rows.group is None:
        return np.ones(len(used))

    def masses(batch: tuple[Rows, LoggedRows]) -> tuple[Rows, Floats]:
        return batch[0], np.outer([0, 0, 1, 0], np.where(np.isin(batch[0].fold, used), 1, np.nan))

    sums = sum_periods(rows, batches.map(masses))[0]
    return np.asarray(sums.weight_squared.cumsum() / sums.added[:, 0].cumsum())


def _auc(shadow: Shadow, rows: Rows, batches: RankedRows) -> PeriodGains:
    log, matured = shadow.log, shadow.schedule.matured
    for name, score in zip(ROLES, log.scores, strict=True):
        if score.categories:
            raise InputError(
                f"The categories of `{name}` have no evident order, so it has no AUC. Leave "
                "`metric` out."
            )
    cells = log.cells

    def paired_cells(batch: tuple[Rows, LoggedRows]) -> tuple[Rows, Ints]:
        some, logged = batch
        return some, np.array([logged.outcome, *(cells.place(logged, r)[0] for r in (OLD, NEW))])

    placed = batches.map(paired_cells)
    gains, misread = PeriodGains.of(rows, _auc_terms(placed, None)), []
    if sums := gains.sums:
        # Under the null hypothesis, the AUC's variance is a twelfth over this count.
        units = sums.mass.sum() ** 2 / sums.within[:, 0].sum()
        aucs = (total.sum() / sums.mass.sum() for total in (sums.old, sums.new))
        misread = [runs_against((auc - 0.5) * np.sqrt(12), units) for auc in aucs]
    notes, guards = direction_notes(misread, [shadow.positive or 0] * 2, 1)

    def lacking(batch: tuple[Rows, Ints]) -> Floats:
        """By outcome: the rows that lack the old score, the new, and either; then the weights of
        those that lack only the new score, and of those that lack none.
        """
        weight, outcome, (old, new) = batch[0].weight, batch[1][0], batch[1][1:] >= RANK_CELLS
        amounts = old, new, old | new, weight * (new & ~old), weight * ~(old | new)
        return np.array([sum_by(outcome, 1.0 * amount, 2) for amount in amounts])

    if sum(log.by_cell[role][0, :matured, :UNKNOWN, RANK_CELLS:].sum() for role in (OLD, NEW)):
        *counts, unserved, paired = placed.sum(lacking)
        old, new, either = (int(rows.sum()) for rows in counts)
        remarks, absent = missing_notes(either, old, new) if either else ([], [])
        notes, guards = notes + remarks, guards + absent
        if absent and sums:
            # At worst, the old score orders every pair with such a row rightly, and the new none.
            pairs = 1 - np.prod(paired / (paired + unserved))
            gain = (sums.new - sums.old).sum() / sums.mass.sum()
            gains = replace(gains, worst=WorstCase(either - old, pairs * (1 + gain)))
    terms = partial(_auc_terms, placed)
    return replace(gains, terms=terms, higher_is_better=True, widest=1, notes=notes, guards=guards)


def _auc_terms(placed: Batches[tuple[Rows, Ints]], stratum: str | None) -> Terms:
    """Terms whose ratio to the masses is the AUC within periods, and within any segments.

    A period counts by its events times its share of non-events, as in van Elteren's test.
    `placed` has each row's outcome and its cell of each score.
    """

    def keys_of(batch: tuple[Rows, Ints]) -> tuple[Bools, list[list[Ints]]]:
        some, (outcome, *cells) = batch
        paired = np.maximum(*cells) < RANK_CELLS
        segment = some.strata[stratum].key if stratum else np.zeros(len(some), dtype=np.intp)
        shared = segment[paired], outcome[paired], some.fold[paired]
        return paired, [[*shared, cell[paired]] for cell in cells]

    def count_cells(batch: tuple[Rows, Ints]) -> list[KeyedSums]:
        paired, keys = keys_of(batch)
        return [counts_by_key(key, batch[0].weight[paired]) for key in keys]

    tables = [
        (_flat(keys), _placements(keys, sums[1])) for keys, sums in sum_tables(placed, count_cells)
    ]

    def terms(batch: tuple[Rows, Ints]) -> tuple[Rows, Floats]:
        (paired, keys), found = keys_of(batch), np.full((4, len(batch[0])), np.nan)
        for role, (entries, values) in enumerate(tables):
            term, mass = values[:, np.searchsorted(entries, _flat(keys[role]))]
            found[role, paired], found[2, paired] = term, mass
        found[3] = batch[1][0]
        return batch[0], found

    return placed.map(terms)


def _flat(keys: Iterable[Ints]) -> Ints:
    """One number for each combination of a segment, an outcome, a period and a cell."""
    segment, outcome, period, cell = keys
    return ((2 * segment + outcome) * MOST_PERIODS + period) * RANK_CELLS + cell


def _placements(keys: Ints, weight: Floats) -> Floats:
    """The term and the mass of each entry; NaN where its period and segment lack a class."""
    found = np.empty((2, len(weight)))
    for _, at in rows_by_key(keys[0]):
        outcome, period, cell = keys[1:, at]
        period = np.unique_inverse(period)[1]
        share = np.zeros((2, period.max() + 1, RANK_CELLS))
        share[outcome, period, cell] = weight[at]
        sides = share.sum(axis=2)
        with np.errstate(divide="ignore", invalid="ignore"):
            auc, placement = auc_placements(share)
        other_class = (sides[::-1] / sides.sum(axis=0))[outcome, period]
        # An event's term is the share of non-events below it. A non-event's has a mean of 0.
        term = placement[outcome, period, cell] + outcome * auc[period]
        found[:, at] = term * other_class, outcome * other_class
    return found


def metric_gains(shadow: Shadow) -> PeriodGains:
    """The gain in a metric that is a mean over the rows, on the outputs as `check` reads them."""
    request = shadow.request
    if shadow.labelled.rows < FEWEST_ROWS or (shadow.binary and not shadow.has_both_classes):
        return PeriodGains()
    assert request.wanted is not None
    choice = MetricChoice([request.wanted], request.thresholds, costs=request.costs)
    # The rows have matured already, so only the options that name the classes still apply.
    naming = Request(classes=request.classes, positive=request.positive, no_score=request.no_score)
    found = read_predictions(shadow.labelled, naming, choice, shadow.rows_of)
    (metric,) = found.metrics
    if not metric.is_mean:
        raise InputError(
            f"Of several labels, `metric` {metric.name!r} is not a mean over the rows."
        )
    sign = 1 if metric.higher_is_better else -1
    classes = shadow.binary and found.outputs is not None

    def terms(batch: tuple[Rows, Views]) -> tuple[Rows, Floats]:
        rows, view = batch[0], batch[1][metric.reads]
        old, new = (sign * metric.row_terms(view.label, side[0]) for side in view.sides)
        second_class = view.label == 1 if classes else np.zeros(len(rows))
        return rows, np.array([old, new, np.ones(len(rows)), second_class])

    inner = metric.of if isinstance(metric, Jackknifed) else metric
    step = np.ptp(inner.credit, axis=1).max() if isinstance(inner, Costs) else metric.pass_fail
    batches = found.rows.batches(found.views, found.read_views)
    gains = PeriodGains.of(found.rows, batches.map(terms))
    gains = replace(
        gains,
        higher_is_better=metric.higher_is_better,
        step=float(step),
        root=metric.is_root,
        widest=metric.widest_gain,
        notes=found.notes,
        guards=found.guards,
    )
    if (sums := gains.sums) is None:
        return gains
    view = found.views[metric.reads]
    if found.unserved:
        loss = worst_loss(metric, view, found.rows, found.outputs, found.unserved)
        gains = replace(gains, worst=WorstCase(sum(some.rows for some in found.unserved), loss))
    if metric.can_miss(view.old[0], view.new[0]):
        gains = replace(gains, misses=_miss_means(metric, batches, shadow.schedule.matured))
    old = float(gains.values(sums)[0][-1])
    blind = constant_guards(found, [old], [request.tolerance], request.confidence, request.seed)
    return replace(gains, guards=[*gains.guards, *blind])


def _miss_means(metric: Metric, batches: Batches[tuple[Rows, Views]], periods: int) -> Floats:
    def sums(batch: tuple[Rows, Views]) -> Floats:
        rows, view = batch[0], batch[1][metric.reads]
        terms = np.vstack([np.ones(len(rows)), metric.miss_terms(view.old[0], view.new[0])])
        return np.array([sum_by(rows.fold, rows.weight * term, periods) for term in terms])

    totals = batches.sum(sums).cumsum(axis=1)
    return np.asarray(totals[1:] / np.maximum(totals[0], 1e-300))

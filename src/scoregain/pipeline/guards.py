"""The table of guards, the guards that need only the rows, and the enforcer."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.repeats import Outputs, find_repeats_in, find_repeats_in_table
from scoregain.engines.rows import Rows
from scoregain.families.family import Checked
from scoregain.inputs.amounts import split_of
from scoregain.inputs.classes.probabilities import Probabilities
from scoregain.inputs.loaded import Loaded, PerRow
from scoregain.inputs.scores import Score
from scoregain.inputs.timing.periods import Periods
from scoregain.pipeline.margin import REJECTIONS, AnyVerdict, Judgement
from scoregain.pipeline.notes import duplicate_note
from scoregain.results.estimate import percent
from scoregain.results.note import Note
from scoregain.stats.binning.table import CountTable
from scoregain.stats.inference.diagnostics.homogeneity import collapse_of_events
from scoregain.stats.inference.diagnostics.too_good import (
    implausible_lead,
    in_sample_slope,
    is_easy,
    is_moderate,
    rows_for_slopes,
)
from scoregain.stats.inference.gains import NEW, OLD, ROLES

MOST_CLASSES_SEARCHED = 10
"""The commonest classes, or labels, whose columns are searched for leakage."""
LabelAndScores: TypeAlias = tuple[Any, Sequence[Score | Floats]]
GuardEffect = Literal["stops", "stops_pass", "stops_keep", "stops_blend", "notes"]
"""What a guard does to a verdict.

"stops" makes any verdict inconclusive. "stops_pass" spares a verdict against the new model.
"stops_keep" stops only a verdict that keeps the old model, alone or in a blend. "stops_blend" turns
`ensemble` into `replace`. "notes" leaves the verdict as it is.
"""


@dataclass(frozen=True)
class GuardRows:
    """The validated, labelled rows, in their given order, as the row-level guards see them."""

    label: NDArray[Any] | None = None
    """Class codes, numbers, or a 0/1 column for each of several labels. None if there is none."""
    scores: Sequence[Score | Floats] = ()
    """Each model's outputs, the incumbent's first: one column, or one for each class or label."""
    numeric: bool = False
    """Whether the label is a regression target."""
    weight: Floats | None = None
    group: Ints | None = None
    fold: Ints | None = None
    """The fold that produced each row's scores, or its period. None for randomly assigned folds."""
    periods: Periods | None = None
    """The periods that `fold` numbers, if the rows have a time."""
    notes: Sequence[Note] = ()
    """The notes from reading, which sees columns that are not kept, such as ids and exposures."""
    counted: CountTable | None = None
    """The count table of these rows, if the caller has one, to save counting them again."""
    search_copies: Callable[[], str | None] | None = None
    """The search for copies on that table, to save fitting the scores again."""
    survey: Loaded | None = None
    """The large table that these rows are a survey of, if they are."""
    read: PerRow[Outputs] | None = None
    """Gives `label`, `scores` and `fold` for any batch of that table."""
    answers: Sequence[Ints | None] = ()
    """For each model that gives only predicted classes, their codes."""
    held_out: bool = False
    """Whether the models are known not to have been trained on the rows that they predict."""
    names: Sequence[str] = ()
    """The models' names, if they are not simply the old and the new one."""

    @classmethod
    def of_outputs(
        cls,
        rows: Rows,
        here: LabelAndScores,
        read: PerRow[LabelAndScores],
        notes: Sequence[Note],
        *,
        by_fold: bool = True,
        numeric: bool = False,
    ) -> "GuardRows":
        """Describe rows whose label and scores are `here`, and are `read` from any batch.

        `by_fold` says whether the scores may differ between folds.
        """
        fold, read_rows = rows.fold if by_fold else None, rows.read
        guarded = cls(*here, numeric, rows.weight, rows.group, fold, rows.periods, notes)
        if read_rows is None:
            return guarded
        return replace(guarded, survey=rows.survey, read=lambda b: (*read(b), read_rows(b).fold))

    @classmethod
    def of(
        cls, checked: Checked, rows: Rows, notes: Sequence[Note], *, by_fold: bool
    ) -> "GuardRows":
        """Describe the rows of checked scores."""
        read_scores, numeric = checked.read, checked.amounts is not None

        def read(batch: Loaded) -> LabelAndScores:
            assert read_scores is not None
            found = read_scores(batch)
            return found.amount if numeric else found[0], found[1]

        label = checked.amounts.values if checked.amounts else checked.label
        scores = [s.matrix if isinstance(s, Probabilities) else s for s in checked.scores]
        return cls.of_outputs(rows, (label, scores), read, notes, by_fold=by_fold, numeric=numeric)

    def noted(self, code: str) -> str | None:
        """The message of the first note from reading that has this code."""
        return next((note.message for note in self.notes if note.code == code), None)


@dataclass(frozen=True)
class GuardSpec:
    """One row of the guard table."""

    needs: str
    """The inputs without which the guard cannot fire."""
    effect: GuardEffect = "stops"
    find: Callable[[GuardRows], "str | Guard | None"] | None = None
    """For a row-level guard: returns the problem and its fix, or None if the rows are sound.

    It returns a whole `Guard` to give it another effect.
    """
    applies_untested: bool = False
    """Whether it also overrules a verdict that needed no test, as on two identical models."""


def _duplicate_rows(rows: GuardRows) -> str | None:
    if (from_ids := rows.noted("duplicate_rows")) or rows.group is not None:
        return from_ids
    if rows.label is None:
        return None
    here, evidence = (rows.label, rows.scores, rows.fold), None
    if rows.search_copies:
        evidence = rows.search_copies()
    elif rows.survey is None:
        evidence = find_repeats_in(*here, numeric=rows.numeric)
    if rows.survey and rows.read and not evidence:
        evidence = find_repeats_in_table(rows.survey, here, rows.read, numeric=rows.numeric)
    return duplicate_note(evidence).message if evidence else None


def leakage(rows: GuardRows) -> "str | Guard | None":
    """Text if the second score is implausibly good, and a `Guard` if either looks in-sample."""
    if (label := rows.label) is None or len(rows.scores) < 2 or not len(label):
        return None
    old, new = (s.values if isinstance(s, Score) else s for s in rows.scores[:2])
    if rows.numeric:
        if label.min() == label.max():
            return None
        events, columns = [label > split_of(label)], [[old], [new]]
    elif label.ndim == 1 and label.max() < 2 and old.ndim == new.ndim == 1:
        events, columns = [label > 0], [[old], [new]]
    else:
        sizes = np.bincount(label) if label.ndim == 1 else label.sum(axis=0)
        searched = np.argsort(-sizes, kind="stable")[:MOST_CLASSES_SEARCHED]
        events = [label == at if label.ndim == 1 else label[:, at] > 0 for at in searched]
        columns = []
        for scores, answers in zip((old, new), rows.answers or (None, None), strict=True):
            if answers is not None:
                columns.append([1.0 * (answers == at) for at in searched])
            elif scores.ndim == 2:
                columns.append([scores[:, at] for at in searched])
            else:
                return None
    if rows.held_out:
        # One estimator may well fail where another is perfect, and a baseline finds no label easy.
        hard = is_moderate(events, columns[0])
        return _leaking_feature(rows, events, columns[0]) if hard else None
    if not (aucs := implausible_lead(events, columns[0], columns[1], rows.weight)):
        labels = [label] if rows.numeric else events
        return _leaking_feature(rows, events, columns[0]) or _in_sample(rows, labels, *columns)
    what = "high labels from low ones" if rows.numeric else "the classes"
    other, suspect = map(repr, rows.names) if rows.names else ("the old one", "The new model")
    return (
        f"{suspect} separates {what} almost perfectly, with an AUC of {aucs[1]:.3f} where {other} "
        f"has {aucs[0]:.3f}. That usually means leakage: check that it was not trained on these "
        "rows, and that none of its features was recorded after the outcome."
    )


def _leaking_feature(rows: GuardRows, events: Sequence[Bools], old: Sequence[Floats]) -> str | None:
    """A feature that gives labels away is suspect unless the old score shows that they are easy."""
    if not rows.noted("leaking_feature") or any(map(is_easy, events, old)):
        return None
    return (
        "A feature alone reveals many of the labels, which the old score is far from doing. That "
        "usually means that it was recorded after the outcome: leave it out of the features."
    )


def _in_sample(
    rows: GuardRows, labels: Sequence[Any], *columns: Sequence[Floats]
) -> "Guard | None":
    out_of_fold = rows.fold is not None and rows.periods is None
    roles = (OLD,) if out_of_fold else (NEW, OLD)  # `retrain` makes only the new score's folds
    some = rows_for_slopes(columns[OLD][0], columns[NEW][0])
    labels, *models = ([values[some] for values in part] for part in (labels, *columns))
    weight = None if rows.weight is None else rows.weight[some]
    for role in (NEW,) if rows.names else roles:  # a leaderboard tests each model in its turn
        if slope := in_sample_slope(labels, models[1 - role], models[role], weight):
            suspect, scores = f"The {ROLES[role]} model", f"{ROLES[1 - role]} scores"
            if rows.names:
                suspect, scores = repr(rows.names[NEW]), f"scores from {rows.names[OLD]!r}"
            message = (
                f"{suspect} seems to have been trained on these rows. Among rows with similar "
                f"{scores}, the label moves {slope:.1f} times as far as its prediction does, which "
                "is typical of in-sample predictions. Score rows that neither model has seen."
            )
            return Guard(Note("leakage", message), "stops_keep" if role == OLD else None)
    return None


def find_collapse(rows: GuardRows) -> tuple[int, float, float] | None:
    """If events collapse in the last periods: the first such period, the usual and last rates."""
    if rows.periods is None or (table := _period_table(rows)) is None:
        return None
    return collapse_of_events(table)


def _labels_immature(rows: GuardRows) -> str | None:
    if rows.periods is None or not (collapse := find_collapse(rows)):
        return None
    start, usual, last = collapse
    return (
        f"The rarer outcome falls from {percent(usual)} of the earlier rows to {percent(last)} in "
        f"{rows.periods.names[-1]}. If its labels take time to arrive, leave out the rows from "
        f"{rows.periods.names[start]} on: outcomes that are yet to come count here as none."
    )


def _period_table(rows: GuardRows) -> CountTable | None:
    if rows.counted is not None or rows.label is None or rows.label.ndim > 1 or rows.fold is None:
        return rows.counted
    weight = np.ones(len(rows.label)) if rows.weight is None else rows.weight
    arranged = Rows(weight, rows.group, rows.fold)
    if not rows.numeric:
        return arranged.table(rows.label)
    # Of numeric labels, only those that are mostly 0 can show outcomes that are yet to come.
    return arranged.table((rows.label > 0).astype(np.intp)) if np.median(rows.label) == 0 else None


GUARDS = {
    "audit_not_random": GuardSpec("`audit`"),
    "constant_passes": GuardSpec("a label and a `metric`", "stops_pass", applies_untested=True),
    "duplicate_rows": GuardSpec("a label or an id column, and no `groups`", find=_duplicate_rows),
    # The gains are taken within folds instead, so the verdict is already the corrected one.
    "folds_differ": GuardSpec("`folds`, and calibrated scores", "notes"),
    "gain_between_folds": GuardSpec("`folds`, and calibrated scores", applies_untested=True),
    "gain_from_folds": GuardSpec("calibrated scores"),
    "gain_from_level": GuardSpec("`time`, and calibrated scores"),
    "gain_may_not_last": GuardSpec("`time`, with three periods or more", "stops_pass"),
    "heavy_tails": GuardSpec("`loss`"),
    "incomplete_judgments": GuardSpec("`query`", find=lambda r: r.noted("incomplete_judgments")),
    "incomplete_runs": GuardSpec("`query`", find=lambda rows: rows.noted("incomplete_runs")),
    # Whether the verdict rests on those periods is for gain_from_level, or `stopping`, to say.
    "labels_immature": GuardSpec("`time`", "notes", find=_labels_immature),
    "leakage": GuardSpec("a label and two models", "stops_pass", find=leakage),
    # Rows on which the new model gives no output can only make it worse.
    "missing_scores": GuardSpec("outputs that are missing", "stops_pass", applies_untested=True),
    "money_disagrees": GuardSpec("amounts, and `rate` or a cut-off"),
    "pooled_queries": GuardSpec("a `metric` that ranks all rows together"),
    "reversed_score": GuardSpec("uncalibrated scores of two classes"),
    "score_drift": GuardSpec("periods whose labels are not yet in", "stops_pass"),
    "score_not_a_rate": GuardSpec("`exposure`", find=lambda rows: rows.noted("score_not_a_rate")),
    "selective_labels": GuardSpec(
        "rows without a label", "stops_pass", find=lambda rows: rows.noted("selective_labels")
    ),
    "suspected_order": GuardSpec("uncalibrated scores of several classes or labels"),
    "target_on_subset": GuardSpec("`target`, and outputs that are missing", "stops_pass"),
    "test_disagrees": GuardSpec("`test`", "stops_pass"),
}
"""Every guard, by the code of its note. `accept` takes these codes in every command."""


@dataclass(frozen=True)
class Guard:
    """A guard that has fired."""

    note: Note
    effect_here: GuardEffect | None = None
    """Replaces the effect in the table, where the evidence shows how far the fault reaches."""

    @property
    def code(self) -> str:
        return self.note.code

    @property
    def effect(self) -> GuardEffect:
        return self.effect_here or GUARDS[self.code].effect


def row_guards(rows: GuardRows) -> list[Guard]:
    """Run every row-level guard of the table, and return those that fire."""
    return [
        found if isinstance(found, Guard) else Guard(Note(guard_code, found))
        for guard_code, spec in GUARDS.items()
        if spec.find and (found := spec.find(rows))
    ]


def stopping(guards: Iterable[Guard], guard_code: str) -> list[Guard]:
    """The same guards, once the verdict is known to rest on the fault that this one found."""
    return [replace(g, effect_here="stops") if g.code == guard_code else g for g in guards]


def guard_notes(guards: Iterable[Guard], given: Collection[Note] = ()) -> list[Note]:
    """The guards' notes that are not among those `given`, with those that affect verdicts first."""
    ordered = sorted(guards, key=lambda guard: guard.effect == "notes")
    return [guard.note for guard in ordered if guard.note not in given]


def unless_guarded(notes: Iterable[Note], guarded: Iterable[Note]) -> list[Note]:
    """The notes, less those that repeat in milder form what a guard's note says."""
    said = {note.code for note in guarded}
    return [note for note in notes if note.code not in said]


def enforce(
    judgement: Judgement[AnyVerdict],
    guards: Iterable[Guard],
    accepted: Collection[str],
    *,
    explain_inconclusive: bool = True,
) -> Judgement[AnyVerdict]:
    """The judgement that survives the guards, apart from those whose codes are `accepted`.

    With `explain_inconclusive`, a guard also supplies the reason of a verdict that was
    inconclusive already.
    """
    verdict: str = judgement.verdict
    applicable = [guard for guard in guards if _applies(guard, judgement)]
    standing = [guard for guard in applicable if guard.code not in accepted]
    if stop := next((guard for guard in standing if guard.effect != "stops_blend"), None):
        reason = stop.note.message
        if verdict != "inconclusive":
            reason += f" To get the verdict {verdict!r} anyway, set `accept` to {stop.code}."
        elif not explain_inconclusive:
            return judgement
        return Judgement(cast(AnyVerdict, "inconclusive"), reason, stopped_by=stop.note)
    if standing and verdict == "ensemble":
        note = standing[0].note
        reason = f"{judgement.switch_reason} A blend's further gain does not hold. {note.message}"
        winners = judgement.winners[-1:]
        return Judgement(cast(AnyVerdict, "replace"), reason, winners=winners, stopped_by=note)
    if lifted := ", ".join(dict.fromkeys(g.code for g in applicable if g.code in accepted)):
        reason = f"{judgement.reason} This is in spite of {lifted}, which was accepted."
        return replace(judgement, reason=reason)
    return judgement


def _applies(guard: Guard, judgement: Judgement[Any]) -> bool:
    spared = guard.effect == "stops_pass" and judgement.verdict in REJECTIONS
    spared |= guard.effect == "stops_keep" and judgement.verdict not in (*REJECTIONS, "ensemble")
    if spared or guard.effect == "notes":
        return False
    return judgement.tested or GUARDS[guard.code].applies_untested

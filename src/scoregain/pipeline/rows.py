"""The rows that an analysis uses, with their weights, exposures, groups, folds and strata."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines import limits
from scoregain.engines.hashing import hashed
from scoregain.engines.rows import Rows
from scoregain.errors import InputError
from scoregain.families.family import Checked
from scoregain.inputs import messages
from scoregain.inputs.amounts import exposure_notes, rates_of
from scoregain.inputs.loaded import Loaded, PerRow
from scoregain.inputs.sampling import (
    check_fold_count,
    check_folds_mixed,
    check_groups_whole,
    checked_weights,
    read_folds,
    read_groups,
    read_weights,
    split_folds,
)
from scoregain.inputs.strata import (
    OLD_LABEL,
    is_stratum,
    read_stratum,
    stratum_names,
    stratum_reader,
)
from scoregain.inputs.timing.periods import STRETCHES, Periods
from scoregain.pipeline.estimators import seeded_splitter
from scoregain.pipeline.request import Request
from scoregain.pipeline.timeline import cut_periods, matured_rows
from scoregain.results.note import Note
from scoregain.stats.binning.table import class_sizes
from scoregain.stats.fit.crossfit import seeded_folds
from scoregain.stats.inference.row_order import RowOrder, block_bits, is_sorted
from scoregain.values.classes import Label
from scoregain.values.column import Column

AnyRequest = TypeVar("AnyRequest", bound=Request)
LABELS_AND_OUTPUTS = (
    *("y", "duration", "old", "new", "proba", "score", "scores", "incumbent", "model"),
)
MOST_SEARCHED_COLUMNS = 20
DEPENDENT_LABELS = 2.0
"""The design effect of the label from which the folds keep neighbours together."""


@dataclass(frozen=True)
class Usable:
    """The rows that count, and how they came from those that were read."""

    request: Request
    """With `event_time`, its `positive` is the event of the new label."""
    given: Loaded
    """The matured rows, with or without a label."""
    loaded: Loaded
    used: Bools | None
    """Which of the `given` rows are `loaded`; None for a large table."""


def select_rows(
    request: Request, read: Loaded, *, labelled: bool = True, any_label: bool = False
) -> Usable:
    """Apply label maturity and exposure, and leave out the rows that cannot be used."""
    read, request = keep_matured(read, request)
    rates = per_exposure(read) if request.per_exposure else read
    loaded, used = usable_rows(rates, labelled=labelled, any_label=any_label)
    return Usable(request, read, loaded, used if read.complete else None)


def keep_matured(read: Loaded, request: AnyRequest) -> tuple[Loaded, AnyRequest]:
    """The rows whose labels have matured, and the request for them.

    With `event_time`, their label is the event within `gap`, and the request names that event.
    """
    if not request.matures:
        return read, request
    matured, event = matured_rows(read, request.gap, request.as_of, request.positive)
    return matured, request.replace(positive=event)


def usable_rows(
    loaded: Loaded, *, labelled: bool = True, any_label: bool = False
) -> tuple[Loaded, Bools]:
    """Leave out, with a note, the rows that have no label or a weight of 0; and say which stay.

    With `any_label`, the label may have several columns, or none.
    """
    if "y" not in loaded.columns and not any_label:
        raise InputError("`y` is None. Give the label: an array, or a column's name with `data`.")

    first, given = next(iter(loaded.columns.values()))[0], loaded
    label = loaded.columns.get("y", [first])[0] if any_label else loaded.one("y")
    if labelled and (missing := any_missing(loaded.columns.get("y", ()))).any():
        if missing.all():
            raise messages.no_label(label.title)
        note = messages.unlabelled_note(label.title, label.count(missing))
        loaded = loaded.where(lambda batch: ~any_missing(batch.columns["y"]), [note])
    loaded = without_zero_weights(loaded)
    if loaded.rows < messages.FEWEST_ROWS:
        raise messages.too_few_rows(label.title, loaded.rows)
    if loaded is given:
        return loaded, np.ones(len(label), dtype=bool)
    return loaded, np.isin(given.row_numbers(), loaded.row_numbers(), assume_unique=True)


def any_missing(columns: Iterable[Column]) -> Bools:
    """The rows in which any of these columns lacks a value."""
    return np.asarray(np.logical_or.reduce([column.missing for column in columns]))


def without_zero_weights(loaded: Loaded) -> Loaded:
    if (column := loaded.optional("weights")) is None or (weights := read_weights(column)).all():
        return loaded
    note, largest = messages.weightless_note(column.count(weights == 0)), column.numbers().max()
    return loaded.where(lambda batch: batch.one("weights").numbers() / largest > 0, [note])


def weights_and_groups(loaded: Loaded) -> tuple[Floats, Ints | None]:
    weights, groups = loaded.optional("weights"), loaded.optional("groups")
    weight = np.ones(len(loaded)) if weights is None else read_weights(weights)
    return weight, None if groups is None else read_groups(groups)


def plain_rows(
    loaded: Loaded,
    fold: PerRow[Ints] | None = None,
    periods: Periods | None = None,
    stretch: PerRow[Ints] | None = None,
) -> Rows:
    """The weights, groups and strata. Without `fold`, all rows are in one fold."""
    named = [
        (name, column, read_stratum(column))
        for argument, columns in loaded.columns.items()
        if is_stratum(argument)
        for name, column in zip(stratum_names(argument, len(columns)), columns, strict=True)
    ]
    fold_of = fold or (lambda batch: np.zeros(len(batch), dtype=np.intp))
    strata = {name: stratum for name, _, stratum in named}
    block_of: PerRow[Ints | None] = _block_reader(loaded) or (lambda _: None)
    rows = Rows(
        *weights_and_groups(loaded), fold_of(loaded), periods, strata, block=block_of(loaded)
    )
    weights, none = loaded.optional("weights"), np.zeros(0, dtype=np.intp)
    largest = None if weights is None else float(weights.numbers().max())
    rows = replace(rows, largest_weight=largest, stretch=stretch(loaded) if stretch else None)
    if loaded.complete:
        return rows
    keys = {
        name: (replace(stratum, key=none), stratum_reader(loaded, column, stratum))
        for name, column, stratum in named
    }

    def read(batch: Loaded) -> Rows:
        groups, weight = batch.optional("groups"), np.broadcast_to(1.0, len(batch))
        return Rows(
            weight if largest is None else batch.one("weights").numbers() / largest,
            None if groups is None else groups.values,
            fold_of(batch),
            strata={name: replace(blank, key=key(batch)) for name, (blank, key) in keys.items()},
            block=block_of(batch),
            stretch=stretch(batch) if stretch else None,
        )

    return replace(rows, survey=loaded, read=read)


def _block_reader(loaded: Loaded) -> PerRow[Ints] | None:
    """Each row's block of neighbours, unless the rows have a time or groups, or were sorted."""
    searched = (
        column.values
        for argument, columns in loaded.columns.items()
        if argument.partition("[")[0] in LABELS_AND_OUTPUTS
        for column in columns[:MOST_SEARCHED_COLUMNS]
    )
    numbers = loaded.numbers
    reordered = numbers is not None and (numbers[1:] < numbers[:-1]).any()
    # Without its censored rows, a block of recent ones holds only events, and stands for no others.
    if (
        reordered
        or loaded.columns.keys() & {"time", "groups", "horizon_weights"}
        or is_sorted(searched)
    ):
        return None
    shift = block_bits(len(loaded) if numbers is None else int(numbers[-1]) + 1)

    def read(batch: Loaded) -> Ints:
        if batch.numbers is not None:
            return batch.numbers >> shift
        return np.arange(((len(batch) - 1) >> shift) + 1).repeat(1 << shift)[: len(batch)]

    return read


def arrange_rows(
    loaded: Loaded, request: Request, label: Ints, classes: Sequence[Label] = ()
) -> Rows:
    """`plain_rows` in their folds or, with `time`, periods. The user's folds must mix `classes`."""
    if "time" in loaded.columns:
        periods, stretch = cut_periods(loaded, request.gap, matured=request.matures)
        return plain_rows(loaded, lambda batch: stretch(batch) // STRETCHES, periods, stretch)
    groups = loaded.optional("groups")
    group = None if groups is None else read_groups(groups)
    units = (loaded.rows, "rows") if group is None else (int(group.max()) + 1, "groups")
    if not request.knows_folds:
        check_fold_count(request.folds, *units)
        if (block_of := _dependent_blocks(loaded, label, request.folds)) is None:
            return plain_rows(loaded, _random_folds(loaded, label, group, request))
        blocks, block = np.unique_inverse(block_of(loaded))
        fold = np.arange(2 * blocks[-1] + 2) % request.folds  # a survey may lack a few blocks
        fold[blocks[block]] = seeded_folds(label, block, request.folds, request.seed)
        rows = plain_rows(loaded, lambda batch: fold.take(block_of(batch), mode="clip"))
        return replace(rows, labels_dependent=True)
    if request.splitter is None:
        fold = read_folds(column := loaded.one("folds"))
    else:
        loaded.require_rows("a scikit-learn splitter needs the rows")
        fold = split_folds(seeded_splitter(request.splitter, request.seed), label, group)
        column = next(iter(loaded.columns.values()))[0]
    check_fold_count(int(fold.max()) + 1, *units)
    if groups is not None and group is not None:
        check_groups_whole(fold, group, groups)
    if loaded.complete:  # a survey may show a rare class in one fold alone
        check_folds_mixed(label, classes, fold)
    return plain_rows(loaded, loaded.lookup(column, fold))


def _dependent_blocks(loaded: Loaded, label: Ints, folds: int) -> PerRow[Ints] | None:
    """The blocks, if neighbours share their labels. A fit could otherwise learn held-out ones."""
    if (block_of := _block_reader(loaded)) is None:
        return None
    step = -(-len(label) // limits.MOST_SAMPLED_ROWS)
    block, label = block_of(loaded)[::step], label[::step]
    shares = class_sizes(label) / len(label)
    commonest = (label == np.argmax(shares)).astype(float)
    order = RowOrder(block, np.ones(len(label)), np.asarray)
    inflation = order.design_effect(commonest, shares.max() * (1 - shares.max()) / len(label))
    return (
        block_of if inflation >= DEPENDENT_LABELS and len(np.unique(block)) >= 2 * folds else None
    )


def _random_folds(
    loaded: Loaded, label: Ints, group: Ints | None, request: Request
) -> PerRow[Ints]:
    """Each row's fold: stratified if every unit is in memory, and otherwise by a hash."""
    folds, seed, groups = int(request.folds), int(request.seed), loaded.optional("groups")
    if loaded.complete or (groups is not None and not groups.unlisted):
        column = loaded.one("y") if groups is None else groups
        return loaded.lookup(column, seeded_folds(label, group, folds, seed))
    if groups is None:
        return lambda batch: hashed(batch.row_numbers(), seed + 1, folds)
    return lambda batch: hashed(batch.one("groups").values, seed + 1, folds)


def per_exposure(loaded: Loaded) -> Loaded:
    return loaded.map(_as_rates)


def _as_rates(batch: Loaded) -> Loaded:
    exposure, weights = batch.one("exposure"), batch.optional("weights")
    rate, weight = rates_of(batch.one("y"), exposure)
    if weights is not None:
        labelled = np.flatnonzero(~rate.missing)
        weight[labelled] *= checked_weights(replace(weights, stands_for=None).take(labelled))
    weights = replace(exposure, values=weight, missing=np.zeros(len(weight), dtype=bool))
    earlier = batch.optional(OLD_LABEL)
    others = {} if earlier is None else {OLD_LABEL: rates_of(earlier, exposure)[0]}
    return batch.with_columns(y=rate, weights=weights, **others)


def rate_notes(checked: Checked, loaded: Loaded) -> list[Note]:
    """A note on the first score that seems to forecast totals and not rates."""
    if not (checked.amounts and checked.amounts.per_exposure):
        return []
    exposure, rate = loaded.one("exposure").numbers(), checked.amounts.values
    numeric = (score for score in checked.scores if not score.grades)
    notes = (exposure_notes(score.title, score.values, rate, exposure) for score in numeric)
    return next(filter(None, notes), [])

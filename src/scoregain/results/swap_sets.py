"""The result of `swap_sets`."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from scoregain.results.base import Result
from scoregain.results.estimate import Estimate
from scoregain.results.layout import Summary
from scoregain.results.note import Note
from scoregain.values.classes import Label

End: TypeAlias = Literal["higher", "lower"]
SwapSet: TypeAlias = Literal["swapped_in", "swapped_out"]


@dataclass(frozen=True)
class Cell:
    """Counts ignore the weights, and are fractional where a cut-off splits tied rows."""

    flagged_by: tuple[str, ...]
    """Which of "old" and "new" flag these rows."""
    rows: float
    events: float
    unlabelled: float
    share: float
    """The cell's weighted share of all rows."""
    unobserved_share: float
    """The weighted share of the cell that has no label."""
    event_rate: Estimate | None
    """Among the cell's labelled rows; None if it has none."""


@dataclass(frozen=True)
class Bounds:
    """A gain that depends on rows with no label. It lies from `worst.low` to `best.high`."""

    worst: Estimate
    """The gain if every missing label goes against the new score."""
    best: Estimate
    break_even: Estimate | None
    """The event rate among the unlabelled rows of `cell` at which the gain is 0, kept to [0, 1].

    Unlabelled rows of the other swap set count against the new score.
    """
    cell: SwapSet
    """The swap set with more unlabelled rows."""


@dataclass(frozen=True, repr=False)
class SwapSets(Result):
    """The rows that two scores flag alike and differently, and what the difference is worth.

    Gains are new minus old, for each row of the whole sample: times `rows`, they are totals.
    """

    favours: Literal["old", "new"] | None
    """The score shown to do better: in money if given, else in events at equal volume."""
    rows: int
    events: int
    positive: Label
    old_name: str
    new_name: str
    old_direction: End
    """The end of the score that is flagged."""
    new_direction: End
    old_cutoff: Label
    """The cut-off as given, or else the last value or grade that is flagged."""
    new_cutoff: Label
    old_rate: float
    """The weighted share of the rows that is flagged."""
    new_rate: float
    both: Cell
    """Flagged by both scores."""
    neither: Cell
    swapped_in: Cell
    """Flagged by the old score and passed by the new one: the newly approved."""
    swapped_out: Cell
    """Passed by the old score and flagged by the new one."""
    old_caught: Estimate | None
    """The share of all events that the score flags; None if any label is missing."""
    new_caught: Estimate | None
    event_gain: Estimate | None
    """The extra events flagged; None if a swapped row has no label."""
    event_bounds: Bounds | None
    """Takes the place of `event_gain` when that is None."""
    value_gain: Estimate | None
    """The extra money; None without `good_value` and `bad_cost`, or if a swapped row has no label.
    """
    value_bounds: Bounds | None
    weighted: bool
    confidence: float
    notes: tuple[Note, ...]

    def _summary(self) -> Summary:
        from scoregain.results.swap_text import summarise

        return summarise(self)

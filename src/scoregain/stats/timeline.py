"""Which periods a forecast may learn from."""

from dataclasses import dataclass

from scoregain.arrays import Bools, Ints


@dataclass(frozen=True)
class Timeline:
    known: Ints
    """For each period, how many of the earliest periods have their labels in when it starts."""
    first: int
    """The first period that has enough behind it to be assessed."""

    @property
    def assessed(self) -> range:
        return range(self.first, len(self.known))


def splits_of(fold: Ints, timeline: Timeline | None) -> list[tuple[Bools, Bools]]:
    """The rows to learn from, and the rows to forecast, for each fold or period."""
    if timeline is None:
        return [(fold != held, fold == held) for held in range(int(fold.max()) + 1)]
    return [(fold < timeline.known[period], fold == period) for period in timeline.assessed]

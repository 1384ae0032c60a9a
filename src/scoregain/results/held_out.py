"""A blend's forecasts of the rows, each from a fit that left the row out."""

from dataclasses import dataclass

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.errors import InputError


@dataclass(frozen=True, eq=False)
class HeldOut:
    logit: Floats
    """For each entry: the event's logit, or each class's log probability."""
    entry: Ints
    used: Bools | None = None
    """Which of the rows that were given are in `entry`."""

    def probabilities(self) -> Floats:
        logs = self.logit
        if logs.ndim == 1:
            with np.errstate(invalid="ignore"):  # rows that only served to learn from are NaN
                logs = -np.logaddexp(0, np.column_stack([logs, -logs]))
        used = np.ones(len(self.entry), dtype=bool) if self.used is None else self.used
        probabilities = np.full((len(used), logs.shape[1]), np.nan)
        probabilities[used] = np.exp(logs)[self.entry]
        return probabilities


def probabilities_of(held_out: HeldOut | None) -> Floats:
    if held_out is None:
        raise InputError(
            "There are no held-out probabilities: they need the default learner, and rows that "
            "were read into memory. Pass arrays or a frame."
        )
    return held_out.probabilities()

"""Gains by period and by segment, and the notes that they call for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scoregain.analyses.fitting import NEW, OLD, Models
from scoregain.analyses.verdict import Gains
from scoregain.arrays import Floats, Ints
from scoregain.results.estimate import Estimate, percent
from scoregain.results.note import Note
from scoregain.results.slice import Slice, Status
from scoregain.stats.intervals import student_value
from scoregain.stats.table import sum_by
from scoregain.values.column import listing

FEWEST_EVENTS = 10
"""Below this many of the rarer class, the losses are too skewed for an interval to decide."""


@dataclass(frozen=True)
class Slicer:
    models: Models
    gains: Gains
    blended: bool
    """Whether the change in question is the blend, rather than the switch."""
    binary: bool

    def slices(self, key: Ints, names: Sequence[str | None], confidence: float) -> list[Slice]:
        table, sample = self.models.table, self.models.table.sample
        present, part = np.unique(key, return_inverse=True)
        mass = sum_by(part, sample.weight)
        values = np.array([*self._differences(), table.event, ~table.event], dtype=float)
        means = np.array([sum_by(part, sample.weight * value) for value in values]) / mass
        values[:2] -= means[:2, part]
        variances = np.einsum("pii->ip", sample.products(values, part)) / mass**2
        rarer = (means[2:] ** 2 / np.maximum(variances[2:], 1e-300)).min(axis=0)
        margins = self.gains.min_gain * sum_by(part, sample.weight * self.models.losses(OLD)) / mass
        rows, events = (
            sum_by(part, sample.rows.astype(float)),
            sum_by(part, sample.rows * values[2]),
        )
        slices = []
        for at, place in enumerate(present):
            reach = student_value(rarer[at], confidence)
            # A slice too small to show its own spread borrows that of all rows.
            least = 0 if rarer[at] >= FEWEST_EVENTS else 1 / np.sqrt(mass[at])
            overall = self.gains.switch, self.gains.new_given_old
            errors = np.maximum(
                np.sqrt(variances[:2, at]), [least * gain.standard_error for gain in overall]
            )
            switch, blend = (
                Estimate(value, value - reach * error, value + reach * error, error)
                for value, error in zip(means[:2, at], errors, strict=True)
            )
            status = _status(blend if self.blended else switch, margins[at], rarer[at])
            counts = round(rows[at]), round(events[at]) if self.binary else None
            slices.append(Slice(names[place], *counts, switch, blend, status))
        return slices

    def segments(self, key: Ints, names: Sequence[str | None], confidence: float) -> list[Slice]:
        """Largest first, with intervals that hold for all segments at once (Bonferroni)."""
        each = 1 - (1 - confidence) / np.count_nonzero(np.bincount(key))
        return sorted(self.slices(key, names, each), key=lambda part: -part.rows)

    def harm_notes(self, segments: Sequence[Slice]) -> Iterator[Note]:
        if harmed := [part._title for part in segments if part.status == "harmed"]:
            yield Note(
                "segment_harmed",
                f"{'The blend' if self.blended else 'Switching'} does harm in {len(harmed)} of "
                f"{len(segments)} segments: {listing(harmed)}. Keep the old score there, or find "
                "out why before shipping.",
            )

    def fading_notes(self, periods: Sequence[Slice]) -> Iterator[Note]:
        """Test the slope of the gain over the periods."""
        if len(periods) < 2:
            return
        table, inference = self.models.table, self.models.inference
        sample, gain = table.sample, self._differences()[self.blended]
        time = table.fold - sample.mean(table.fold.astype(float))
        spread, level = sample.mean(time**2), sample.mean(gain)
        slope = sample.mean(time * gain) / spread
        error = np.sqrt(sample.variance(time * (gain - level - slope * time))) / spread
        if slope < -inference.critical_value * error and -slope * np.ptp(time) > self.gains.margin:
            first, last = (
                f"{percent(part._gain(blended=self.blended).value / self.gains.old_loss)} in "
                f"{part._title}"
                for part in (periods[0], periods[-1])
            )
            yield Note(
                "gain_fades",
                f"The gain falls with time: from {first} to {last}, as a share of the loss. The "
                "verdict averages the periods, so expect less from the next one.",
            )

    def _differences(self) -> tuple[Floats, Floats]:
        old = self.models.losses(OLD)
        return old - self.models.losses(NEW), old - self.models.losses(OLD, NEW)


def _status(gain: Estimate, margin: float, rarer: float) -> Status:
    if rarer < FEWEST_EVENTS - 0.5:
        return "unknown"
    if gain.high < 0 and gain.value <= -margin:
        return "harmed"
    if gain.low > 0:
        return "helped"
    return "unharmed" if gain.low >= -margin else "unknown"

"""A binary label's forecasts summed by bin, from which its charts and validation tables follow."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.counted import Scale
from scoregain.families.family import BlendForecasts
from scoregain.results.comparison import Direction
from scoregain.stats.binning.table import CountTable, sum_by
from scoregain.stats.inference.gains import Fits

LOGIT_CELLS = 2048


@dataclass(frozen=True)
class BinSums:
    """Sums over the rows of each bin."""

    rows: Floats
    """A column for the non-events, and one for the events."""
    weight: Floats
    """The same for their weights."""
    forecast: Floats
    """The weighted sum of the predicted probabilities."""

    @classmethod
    def of(
        cls, table: CountTable, cell: Ints, size: int, logit: Floats | None, among: Bools | None
    ) -> "BinSums":
        """The sums over all entries, or those in `among`. Without `logit`, forecasts are 0."""
        key, rows, weight = 2 * cell + table.event, table.sample.rows, table.sample.weight
        if among is not None:
            rows, weight = rows * among, weight * among
        forecast = np.zeros(size) if logit is None else sum_by(cell, weight * expit(logit), size)
        counts, mass = (sum_by(key, values, 2 * size).reshape(-1, 2) for values in (rows, weight))
        return cls(counts, mass, forecast)

    @property
    def mass(self) -> Floats:
        return self.weight[:, 0] + self.weight[:, 1]

    def merged(self, band: Ints) -> "BinSums":
        """The sums by band, given each bin's band."""
        rows, weight = (
            np.column_stack([sum_by(band, side) for side in sides.T])
            for sides in (self.rows, self.weight)
        )
        return BinSums(rows, weight, sum_by(band, self.forecast))


@dataclass(frozen=True)
class BinnedForecast:
    """A score, or the blend, on the entries of some fits."""

    fits: Fits
    cell: Ints
    """Each entry's bin."""
    sums: BinSums
    covered: BinSums
    """The sums over the rows that have both scores."""

    @classmethod
    def of_score(
        cls, fits: Fits, score: int, scale: Scale, direction: Direction, covered: Bools
    ) -> "BinnedForecast":
        """A probability is its own forecast. Other scores and "no score" are calibrated."""
        axis, stated = scale.axis, scale.is_probability
        logit = None if stated and not axis.levels else fits.of(score).held_out_logit
        binned = cls._of(fits, fits.table.cells[:, score], axis.size, logit, covered)
        if not stated:
            return binned
        ordered, forecast = np.s_[: axis.ordered], binned.sums.forecast.copy()
        forecast[ordered] = 1 - axis.centres if direction == "lower" else axis.centres
        forecast[ordered] *= binned.sums.mass[ordered]
        return replace(binned, sums=replace(binned.sums, forecast=forecast))

    @classmethod
    def of_blend(cls, blend: BlendForecasts) -> "BinnedForecast":
        cell, covered = logit_cells(blend.logit), blend.family.covered[blend.fits.source]
        return cls._of(blend.fits, cell, int(cell.max()) + 1, blend.logit, covered)

    @classmethod
    def _of(
        cls, fits: Fits, cell: Ints, size: int, logit: Floats | None, covered: Bools
    ) -> "BinnedForecast":
        sums = BinSums.of(fits.table, cell, size, logit, None)
        some = sums if covered.all() else BinSums.of(fits.table, cell, size, logit, covered)
        return cls(fits, cell, sums, some)


def logit_cells(logit: Floats) -> Ints:
    low, width = logit_grid(logit)
    return ((logit - low) / width).astype(np.intp)


def logit_grid(logit: Floats) -> tuple[float, float]:
    """The start of the first of `LOGIT_CELLS` even bins, and their width."""
    return float(logit.min()), max(float(np.ptp(logit)), 1e-9) / (LOGIT_CELLS - 1)

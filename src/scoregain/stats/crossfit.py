"""Cross-fitted forecasts of the label from any subset of a count table's scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from scoregain.arrays import Floats, Ints
from scoregain.stats.axis import Axis
from scoregain.stats.basis import make_basis
from scoregain.stats.design import Design, make_design
from scoregain.stats.logistic import LINE_PRECISION, fit_fixed, fit_smooth, log_losses
from scoregain.stats.table import CountTable, distinct_rows, sum_by


@dataclass(frozen=True)
class Forecast:
    """One model's logit and log loss for each entry of a sample."""

    held_out_logit: Floats
    fitted_logit: Floats
    held_out: Floats
    """Loss under the fit that left the entry's fold out."""
    fitted: Floats
    """Loss under the fit to all rows."""
    degrees_of_freedom: float

    @classmethod
    def from_logits(
        cls, event: Floats, held_out: Floats, fitted: Floats, freedom: float
    ) -> "Forecast":
        losses = log_losses(event, 1.0, held_out), log_losses(event, 1.0, fitted)
        return cls(held_out, fitted, *losses, freedom)

    def at(self, entries: Ints) -> "Forecast":
        arrays = self.held_out_logit, self.fitted_logit, self.held_out, self.fitted
        first, second, third, fourth = (array[entries] for array in arrays)
        return Forecast(first, second, third, fourth, self.degrees_of_freedom)


class SplineFitter:
    """Fits penalised splines to a count table, at a cost that does not grow with the rows.

    The penalties are chosen once, on all folds; the intervals allow for that.
    """

    def __init__(self, table: CountTable, axes: Sequence[Axis]) -> None:
        self.table = table
        splines = _splines(table)
        self.bases = [
            make_basis(axis, sum_by(cells, table.sample.weight, axis.size), splines)
            for axis, cells in zip(axes, table.cells.T, strict=True)
        ]
        self.effective_rows = self._effective_rows()

    def forecast(self, scores: Sequence[int]) -> Forecast:
        table = self.table
        cells, cell = distinct_rows([table.cells[:, a] for a in scores], len(table.fold))
        design = make_design([self.bases[a] for a in scores], cells)
        weight = table.sample.weight * self.effective_rows
        fit = fit_smooth(design, *self._counts(cell, weight))
        held_out = np.empty(len(cell))
        for fold in range(table.folds):
            held = table.fold == fold
            counts = self._counts(cell, np.where(held, 0.0, weight))
            held_out[held] = fit_fixed(design, *counts, fit.ridge, fit.coefficients)[cell[held]]
        event = table.event.astype(float)
        return Forecast.from_logits(event, held_out, fit.logit[cell], fit.degrees_of_freedom)

    def _counts(self, cell: Ints, weight: Floats) -> tuple[Floats, Floats]:
        return sum_by(cell, weight * self.table.event), sum_by(cell, weight)

    def _effective_rows(self) -> float:
        """How many plain rows would pin down the scores' slopes as well as this sample does.

        Kish's formula is far too low when the weights follow the label, as after downsampling,
        and says nothing of groups. So compare the sandwich variance of a pilot fit's slopes with
        what it would be for independent rows of equal weight.
        """
        table, sample = self.table, self.table.sample
        if sample.members is None and np.allclose(
            sample.weight_squared * sample.units, sample.weight, rtol=1e-9, atol=0
        ):
            return float(sample.units)
        lines = [basis.leading(0, 0) for basis in self.bases]
        design = Design(lines, table.cells)
        weight, ridge = sample.weight * sample.units, np.full(design.width, LINE_PRECISION)
        logit = fit_fixed(design, weight * table.event, weight, ridge, np.zeros(design.width))
        chance = expit(logit)
        residual, leverage = table.event - chance, weight * chance * (1 - chance)
        slopes = [
            basis.columns[cells, 0]
            for basis, cells in zip(self.bases, table.cells.T, strict=True)
            if basis.columns.shape[1]
        ]
        directions = [slope - np.average(slope, weights=leverage) for slope in slopes]
        scores = [residual * direction for direction in directions if direction.any()] or [residual]
        variances = [
            max(sample.squares(score), sample.weight_squared @ score**2) / sample.mean(score**2)
            for score in scores
        ]
        return 1 / float(np.mean(variances))


def _splines(table: CountTable) -> int:
    """Splines for each main effect: a misfit must stay below the shrinking sampling error."""
    return int(np.clip(4 * table.sample.units**0.2, 12, 40))

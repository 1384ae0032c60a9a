"""The data behind a comparison's charts. For two classes it comes from the count table alone."""

from collections.abc import Sequence

import numpy as np

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.counted import Scale
from scoregain.families.family import Checked, Exhibits
from scoregain.families.forecast_bins import BinnedForecast
from scoregain.results.chart_data import ChartData, Line, Square
from scoregain.stats.binning.ranks import equal_parts
from scoregain.stats.binning.table import sum_by
from scoregain.stats.inference.gains import NEW, OLD, Fits

ROC_STEPS = 120
RISK_BANDS = ("Lowest", "Low", "Middle", "High", "Highest")
MOST_CLASSES_MAPPED = 6
MOST_DRAWN_ROWS, MOST_DRAWN_CLASSES = 20_000, 100
"""A mean ROC curve from more rows on either side, or from more classes, would look the same."""
FEWEST_ROWS_SHOWN = 10
"""A smaller group's rate is noise, and comes close to telling single rows' labels."""


def binary_charts(
    scales: Sequence[Scale], exhibits: Exhibits, forecasts: Sequence[BinnedForecast]
) -> ChartData:
    """`forecasts` are those of the two scores, and then of any blend."""
    fits, rocs, calibrations = exhibits.fits, [], []
    orders = [np.arange(len(binned.sums.mass)) for binned in forecasts]
    for score, direction in enumerate(exhibits.ranking.directions):
        axis = scales[score].axis
        orders[score] = np.arange(axis.ordered)[:: -1 if direction == "lower" else 1]
        if direction == "unordered":
            orders[score] = _by_risk(fits, score, axis.size)
    for binned, order in zip(forecasts, orders, strict=True):
        rocs.append(thinned(*_roc(binned.covered.weight[order])))
        sums = binned.sums.forecast, binned.sums.weight[:, 1], binned.sums.mass
        calibrations.append(_calibration(fits, *(values[order] for values in sums)))
    squares = _risk_squares(scales, exhibits, fits.table.event)
    return ChartData(tuple(rocs), tuple(calibrations), RISK_BANDS, squares)


def mean_charts(scales: Sequence[Scale], exhibits: Exhibits, stated: Sequence[bool]) -> ChartData:
    """`stated` says which scores are predictions of the label as they were given."""
    fits, response, calibrations = exhibits.fits, exhibits.fits.training.response, []
    assert response is not None

    def calibration(of: Fits, forecast: Floats, present: Bools | bool = True) -> Line:
        assert of.training.response is not None
        weight, cell = of.table.sample.weight * present, _quantile_cells(forecast)
        return _calibration(fits, *_sums(cell, weight, forecast, of.training.response.label))

    for score, (scale, cells) in enumerate(zip(scales, fits.table.cells.T, strict=True)):
        if not stated[score]:
            forecast = response.mean(fits.of(score).held_out_logit)
        else:
            forecast = scale.axis.centres[np.minimum(cells, scale.axis.ordered - 1)]
        calibrations.append(calibration(fits, forecast, ~scale.absent(cells)))
    if blend := exhibits.blend:
        calibrations.append(calibration(blend.fits, response.mean(blend.logit)))
    squares = _risk_squares(scales, exhibits, response.label)
    return ChartData((), tuple(calibrations), RISK_BANDS, squares)


def _by_risk(fits: Fits, score: int, size: int) -> Ints:
    """A score's cells, from the lowest fitted risk to the highest."""
    return np.argsort(fits.models[score,].by_cell(size), kind="stable")


def _risk_squares(
    scales: Sequence[Scale], exhibits: Exhibits, label: Floats | Bools
) -> tuple[Square, ...]:
    """The mean label and the gain in each pair of the two scores' bands of risk."""
    table, size = exhibits.fits.table, len(RISK_BANDS)
    place = np.zeros(len(table), dtype=np.intp)
    for score, (scale, cells) in enumerate(zip(scales, table.cells.T, strict=True)):
        order = _by_risk(exhibits.fits, score, scale.axis.size)
        band = np.empty_like(order)
        band[order] = equal_parts(sum_by(cells, table.sample.weight, len(order))[order], size)
        place = place * size + band[cells]
    return _squares(exhibits, place, size, [table.sample.weight * label])


def _sums(cell: Ints, weight: Floats, forecast: Floats, label: Floats | Bools) -> list[Floats]:
    return [sum_by(cell, values) for values in (weight * forecast, weight * label, weight)]


def class_charts(checked: Checked, exhibits: Exhibits) -> ChartData:
    fits, blend = exhibits.fits, exhibits.blend
    label, weight = checked.label[fits.source], fits.table.sample.weight
    assessed = fits.source if len(fits.source) < len(checked.label) else np.s_[:]
    matrices = [model.matrix[assessed] for model in checked.scores]
    covered = ~np.isnan(matrices[OLD][:, 0] + matrices[NEW][:, 0])
    picks, rocs, calibrations = [], [], []
    for at, matrix in enumerate([*matrices, *([blend.logit] if blend else [])]):
        pick, top = _likeliest(matrix)
        picks.append(pick)
        rocs.append(_mean_roc(matrix, label, weight * covered))
        present = ~np.isnan(top)
        # The blend's are the logs of probabilities.
        probability, mass = (np.exp(top) if at > NEW else top)[present], weight[present]
        cell, right = _quantile_cells(probability), (pick == label)[present]
        calibrations.append(_calibration(fits, *_sums(cell, mass, probability, right)))
    commonest = np.argsort(-sum_by(label, weight, len(checked.classes)), kind="stable")
    shown = np.sort(commonest[:MOST_CLASSES_MAPPED])
    size, band = len(shown), np.full(len(checked.classes), -1)
    band[shown] = np.arange(size)
    old, new = band[picks[OLD]], band[picks[NEW]]
    place = np.where(covered & (old >= 0) & (new >= 0), old * size + new, size**2)
    squares = _squares(exhibits, place, size, [weight * (pick == label) for pick in picks])
    names = tuple(str(checked.classes[at]) for at in shown)
    return ChartData(tuple(rocs), tuple(calibrations), names, squares)


def _roc(sides: Floats) -> tuple[Floats, Floats]:
    """The ROC curve, from the weights of the non-events and events in cells of rising risk."""
    passed = np.vstack([[0.0, 0.0], np.cumsum(sides[::-1], axis=0)])
    return passed[:, 0] / passed[-1, 0], passed[:, 1] / passed[-1, 1]


def _mean_roc(matrix: Floats, label: Ints, weight: Floats) -> Line:
    """Each class against the rest, averaged upwards, so that the area is the mean AUC."""
    alarms, curves = np.linspace(0, 1, ROC_STEPS + 1) ** 2, []
    present, step = np.flatnonzero(sum_by(label, weight)), 1 + len(label) // MOST_DRAWN_ROWS
    spaced = step * np.flatnonzero(weight[::step])
    for code in present[:: 1 + (len(present) - 1) // MOST_DRAWN_CLASSES]:
        event = label == code
        events, others = np.flatnonzero(event & (weight > 0)), spaced[~event[spaced]]
        rows = np.append(events[:: 1 + len(events) // MOST_DRAWN_ROWS], others)
        rows = rows if len(others) else np.flatnonzero(weight)
        cell = _quantile_cells(matrix[rows, code])
        sides = sum_by(2 * cell + event[rows], weight[rows], 2 * int(cell.max()) + 2)
        curves.append(np.interp(alarms, *_roc(sides.reshape(-1, 2))))
    return _line(np.append(0, alarms), np.append(0, np.mean(curves, axis=0)))


def _likeliest(matrix: Floats) -> tuple[Ints, Floats]:
    """Each row's first highest column, and its value. NumPy's argmax would copy the matrix."""
    top, pick = matrix.max(axis=1), np.zeros(len(matrix), dtype=np.intp)
    for code in reversed(range(matrix.shape[1])):
        np.putmask(pick, matrix[:, code] == top, code)
    return pick, top


def _quantile_cells(values: Floats) -> Ints:
    """Each value's quantile cell. Cells narrow towards the top, where a rare class's rows are."""
    sample = np.sort(values[:: 1 + len(values) // 20_000])
    places = (len(sample) - 1) * (1 - np.linspace(1, 0, 256) ** 2)
    edges, cell = np.append(sample[places.astype(np.intp)], np.inf), np.zeros(len(values), np.intp)
    for step in 2 ** np.arange(7, -1, -1):  # a search without branches, which is far quicker
        cell += step * (edges.take(cell + (step - 1)) < values)
    return cell + (edges.take(cell) < values)


def thinned(x: Floats, y: Floats) -> Line:
    """Both ends of each stretch that crosses an even step along the curve, so corners stay."""
    after = np.searchsorted(x + y, np.linspace(0, 2, ROC_STEPS + 1)).clip(1, len(x) - 1)
    kept = np.unique([0, *after - 1, *after, len(x) - 1])
    return _line(x[kept], y[kept])


def _calibration(fits: Fits, forecast: Floats, observed: Floats, mass: Floats) -> Line:
    """A calibration curve of up to ten equal groups, from sums in cells of rising forecasts."""
    part = equal_parts(mass, int(np.clip(fits.table.rarer_units // 25, 2, 10)))
    total = sum_by(part, mass)
    kept = total * fits.table.sample.units >= FEWEST_ROWS_SHOWN - 1e-6
    return _line(*(sum_by(part, sums)[kept] / total[kept] for sums in (forecast, observed)))


def _squares(exhibits: Exhibits, place: Ints, size: int, hits: list[Floats]) -> tuple[Square, ...]:
    fits, sample, blended = exhibits.fits, exhibits.fits.table.sample, None
    if (blend := exhibits.blend) and blend.fits.table is fits.table:
        lead = fits.of(OLD).held_out - blend.fits.of(OLD, NEW).held_out
        blended = sum_by(place, sample.weight * lead, size**2)
    gain = fits.of(OLD).held_out - fits.of(NEW).held_out
    gain *= sample.weight
    shares, gains, *sums = (sum_by(place, v, size**2) for v in (sample.weight, gain, *hits))
    rows = np.bincount(place, sample.rows, size**2)
    return tuple(
        Square(
            *divmod(at, size),
            float(shares[at]),
            float(gains[at]),
            tuple(float(total[at] / shares[at]) for total in sums),
            None if blended is None else float(blended[at]),
        )
        for at in range(size**2)
        if rows[at] >= FEWEST_ROWS_SHOWN
    )


def _line(x: Floats, y: Floats) -> Line:
    return Line(tuple(x.tolist()), tuple(y.tolist()))

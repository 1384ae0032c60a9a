"""The validation pack of two classes: bands with Jeffreys' test, migration, PSI, flagged shares."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.special import betainc, betaincinv, expit

from scoregain.arrays import Bools, Floats, Ints
from scoregain.engines.counted import Counted, Scale
from scoregain.families.charts import FEWEST_ROWS_SHOWN
from scoregain.families.family import BlendForecasts, Exhibits
from scoregain.families.forecast_bins import (
    LOGIT_CELLS,
    BinnedForecast,
    BinSums,
    logit_cells,
    logit_grid,
)
from scoregain.inputs.strata import Stratum, column_titles, segments_of
from scoregain.results.chart_data import Band, Migration, SegmentFlags, Validation
from scoregain.results.comparison import Direction
from scoregain.results.estimate import Estimate, percent
from scoregain.stats.binning.ranks import equal_parts, stability_index
from scoregain.stats.binning.table import CountTable, sum_by
from scoregain.stats.inference.gains import NEW, OLD, Fits
from scoregain.stats.inference.swaps import FlagOrder

BANDS, MOST_GRADES = 10, 15


@dataclass(frozen=True)
class Banded:
    """A binned forecast, with its bins grouped into bands."""

    binned: BinnedForecast
    rank: Ints
    """The place of each bin, from the safest."""
    band: Ints
    """Each bin's band; one past the last where there is no score."""
    names: Sequence[str]
    present: Bools
    """The entries that have the score or, for the blend, both scores."""

    @property
    def fits(self) -> Fits:
        return self.binned.fits

    @cached_property
    def entry_band(self) -> Ints:
        return self.band.take(self.binned.cell)


def validate(
    counted: Counted, exhibits: Exhibits, forecasts: Sequence[BinnedForecast]
) -> Validation:
    """`forecasts` are those of the two scores, and then of any blend."""
    fits, directions, blend = exhibits.fits, exhibits.ranking.directions, exhibits.blend
    scores = [*map(_banded, counted.scales, forecasts, directions)]
    wholes = [score.binned.sums.merged(1 * (score.band == len(score.names))) for score in scores]
    ks, migrations = [*exhibits.ranking.ks], [_migration(*scores)]
    if blend:
        scores.append(blended := _banded_blend(blend, forecasts[-1]))
        old, covered = scores[OLD], blended.binned.covered
        if blend.fits.table is not fits.table:
            scale, direction = blend.family.counted.scales[OLD], directions[OLD]
            binned = BinnedForecast.of_score(blend.fits, OLD, scale, direction, blended.present)
            old = _banded(scale, binned, direction)
        migrations.append(_migration(old, blended))
        wholes.append(covered.merged(0 * blended.band))
        others, events = (covered.weight / covered.weight.sum(axis=0)).T
        ks.append(float(np.abs(np.cumsum(events - others)).max()))
    psi = stability(counted, fits, blend)
    flagged = _flagged(scores, exhibits) if segments_of(exhibits.strata) else ()
    bands = tuple(
        tuple(_backtest(s.fits, s.binned.sums.merged(s.band), s.entry_band, [*s.names, "no score"]))
        for s in scores
    )
    overall = tuple(
        band
        for score, sums in zip(scores, wholes, strict=True)
        for band in islice(_backtest(score.fits, sums, 1 * ~score.present, ["All", "no score"]), 1)
    )
    share = exhibits.flagged_share
    return Validation(tuple(ks), bands, tuple(migrations), psi, flagged, share, overall)


def stability(
    counted: Counted, fits: Fits, blend: BlendForecasts | None = None
) -> tuple[tuple[float, ...], ...]:
    """Each score's population stability index in each assessed period; empty without `time`."""
    if counted.rows.periods is None:
        return ()
    table, first = counted.table, int(fits.table.fold.min())
    cells = [(table.cells[:, score], counted.axes[score].ordered) for score in (OLD, NEW)]
    cells += [(logit_cells(blend.model.logit), LOGIT_CELLS)] if blend else []
    return tuple(_stability(table, first, *score) for score in cells)


def flagged_by_segment(
    table: CountTable, strata: Mapping[str, Stratum], flags: Floats, among: Bools | bool = True
) -> tuple[SegmentFlags, ...]:
    """The share of each segment that each score flags. `flags` are by score and entry."""
    columns, weight, found = segments_of(strata), table.sample.weight * among, []
    for name, title in column_titles(columns).items():
        key = table.strata[name]
        rows, mass = np.bincount(key, table.sample.rows * among), sum_by(key, weight)
        shares = np.array([sum_by(key, weight * flagged) for flagged in flags]) / mass.clip(1e-300)
        for at in np.argsort(-rows, kind="stable"):
            if rows[at] >= FEWEST_ROWS_SHOWN:
                flagged = tuple(shares[:, at].tolist())
                found.append(SegmentFlags(title, columns[name].names[at], int(rows[at]), flagged))
    return tuple(found)


def _flagged(scores: Sequence[Banded], exhibits: Exhibits) -> tuple[SegmentFlags, ...]:
    """The flagged shares by segment, among the rows that have both scores."""
    by_score = []
    for score in scores:
        table, among = score.fits.table, score.present
        if score.fits is exhibits.fits:
            among = scores[OLD].present & scores[NEW].present
        rank = score.rank.take(score.binned.cell)
        order = FlagOrder(rank.max() - rank, table.sample.weight * among)
        flags = order.flags(exhibits.flagged_share * order.total)
        by_score.append(flagged_by_segment(table, exhibits.strata, flags[None], among))
    return tuple(
        replace(segment[0], flagged=tuple(score.flagged[0] for score in segment))
        for segment in zip(*by_score, strict=True)
    )


def _banded(scale: Scale, binned: BinnedForecast, direction: Direction) -> Banded:
    axis = scale.axis
    size = axis.ordered + scale.categories
    mass, order = binned.sums.mass[:size], np.arange(size)
    if direction == "unordered":
        order = np.argsort(binned.sums.forecast[:size] / mass.clip(1e-300))
    order = order[::-1] if direction == "lower" else order
    values = [*scale.levels[: scale.categories]] or [f"{value:.4g}" for value in axis.centres]
    if scale.grades:
        values = [scale.grades[round(value)] for value in axis.centres]
    band = np.arange(size) if size <= MOST_GRADES else _deciles(mass[order])
    names, edges = [], [None, *(f"{edge:.4g}" for edge in axis.edges), None]
    for run in np.split(order, np.flatnonzero(np.diff(band)) + 1):
        if size <= MOST_GRADES or scale.grades or scale.categories:
            names.append(" to ".join(map(str, dict.fromkeys([values[run[0]], values[run[-1]]]))))
        else:
            names.append(_range(edges[run.min()], edges[run.max() + 1]))
    rank = np.append(np.argsort(order), np.full(axis.size - size, size))
    present = ~scale.absent(binned.cell)
    return Banded(binned, rank, np.append(band, len(names))[rank], names, present)


def _banded_blend(blend: BlendForecasts, binned: BinnedForecast) -> Banded:
    band, (low, width) = _deciles(binned.sums.mass), logit_grid(blend.logit)
    edges = [None, *map(percent, expit(low + width * (np.flatnonzero(np.diff(band)) + 1))), None]
    names, covered = [*map(_range, edges, edges[1:])], blend.family.covered[blend.fits.source]
    return Banded(binned, np.arange(len(band)), band, names, covered)


def _deciles(mass: Floats) -> Ints:
    return np.unique_inverse(equal_parts(mass, BANDS))[1]


def _range(start: str | None, end: str | None) -> str:
    if start and end:
        return f"{start} to {end}"
    return f"{start} or more" if start else f"under {end}" if end else "all"


def _backtest(fits: Fits, sums: BinSums, band: Ints, names: Sequence[str]) -> Iterator[Band]:
    """Jeffreys' test, as the ECB asks for it. Weights and groups enter by the effective rows.

    `band` is each entry's band. One past those of the `sums` holds entries that are left out.
    """
    table, sample = fits.table, fits.table.sample
    rows, events, mass = sums.rows.sum(axis=1), sums.rows[:, 1], sums.mass.clip(1e-300)
    rate, forecast, size = sums.weight[:, 1] / mass, sums.forecast / mass, rows
    if not sample.plain:
        values = np.array([table.event - rate.take(band, mode="clip"), np.ones(len(band))])
        found = np.einsum("pii->ip", sample.products(values, band))
        variance, squares = np.pad(found, ((0, 0), (0, len(rows))))[:, : len(rows)].clip(1e-300)
        mixed = (events > 0) & (events < rows)
        size = mass**2 * np.where(mixed, rate * (1 - rate) / variance, 1 / squares)
    shape = size * rate + 0.5, size * (1 - rate).clip(0) + 0.5
    tail = (1 - fits.inference.confidence) / 2
    low, high = (betaincinv(*shape, level) for level in (tail, 1 - tail))
    p_values = betainc(*shape, forecast.clip(0, 1))
    for at in np.flatnonzero(rows >= FEWEST_ROWS_SHOWN).tolist():
        limits = min(low[at], rate[at]), max(high[at], rate[at])
        error = np.sqrt(max(rate[at] * (1 - rate[at]), 0) / size[at])
        observed = Estimate(rate[at], *limits, error)
        seen = int(rows[at]), int(events[at])
        yield Band(names[at], *seen, float(forecast[at]), observed, float(p_values[at]))


def _migration(old: Banded, other: Banded) -> Migration:
    both, shape = old.present & other.present, (len(old.names), len(other.names))
    place, weight = old.entry_band * shape[1] + other.entry_band, old.fits.table.sample.weight
    if not both.all():
        place, weight = place[both], weight[both]
    shares = sum_by(place, weight / weight.sum(), shape[0] * shape[1]).reshape(shape)
    return Migration(tuple(old.names), tuple(other.names), tuple(map(tuple, shares.tolist())))


def _stability(table: CountTable, first: int, cells: Ints, ordered: int) -> tuple[float, ...]:
    """Each assessed period's population stability index, on the deciles of the periods before."""
    weight, size = table.sample.weight, int(cells.max()) + 1
    ordered = min(ordered, size)
    mass = sum_by(cells, weight * (table.fold < first), size)[:ordered]
    band = np.arange(ordered) if ordered <= MOST_GRADES or not mass.any() else _deciles(mass)
    band = np.append(band, band.max(initial=-1) + 1 + np.arange(size - ordered))
    period, bands = np.maximum(table.fold - first + 1, 0), int(band.max()) + 1
    sums = sum_by(period * bands + band[cells], weight, (period.max() + 1) * bands)
    psi = stability_index(sums.reshape(-1, bands), sum_by(period, table.sample.rows))
    return tuple(psi[1:].tolist())

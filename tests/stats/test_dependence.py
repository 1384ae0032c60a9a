"""The model of dependent blocks against dense linear algebra, and against known truths."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import softmax
from scipy.stats import norm

from scoregain.stats.binning.table import Sample
from scoregain.stats.inference.dependence import LONG_MEMORY, BlockMeans
from scoregain.stats.inference.row_order import RowOrder


def blocks(means):
    ones = np.ones(len(means))
    return BlockMeans(np.arange(len(means)), ones, np.asarray(means, dtype=float), ones)


def uneven_effects():
    """Blocks of unequal sizes, with gaps between them."""
    rng, position = np.random.default_rng(0), np.array([0, 1, 2, 5, 6, 8, 9])
    mass = rng.uniform(1, 3, 7)
    return BlockMeans(position, mass, rng.normal(3, 2, 7), 1 / mass).fit(LONG_MEMORY)


def many_effects(size):
    """So many blocks that most laws are ruled out."""
    rng, position = np.random.default_rng(0), np.delete(np.arange(63), [3, 4, 40])
    mass, drift = rng.uniform(1, 3, 60), size * rng.standard_normal(60).cumsum()
    effects = BlockMeans(position, mass, rng.normal(drift, mass**-0.5), 1 / mass).fit(LONG_MEMORY)
    assert np.count_nonzero(effects.posterior) < 0.6 * len(effects.sizes)
    return effects


@pytest.mark.parametrize("drift", [None, 0, 2])
def test_the_posterior_and_the_outlook_are_those_of_the_dense_formulas(drift):
    effects, expected = uneven_effects() if drift is None else many_effects(drift), []
    n = len(effects.means)
    time, ones = np.append(effects.position, effects.position[-1] + np.arange(1, 13)), np.ones(n)
    for size, memory in zip(effects.sizes, effects.laws.memory, strict=True):
        joint = size * memory ** np.abs(time[:, None] - time)
        seen, cross = joint[:n, :n] + np.diag(effects.noise), joint[:n, n:].mean(axis=1)
        inverse = np.linalg.inv(seen)
        precision = ones @ inverse @ ones
        level = ones @ inverse @ effects.means / precision
        residual = effects.means - level
        deviance = np.linalg.slogdet(seen)[1] + np.log(precision) + residual @ inverse @ residual
        variance = joint[n:, n:].mean() - cross @ inverse @ cross
        variance += (1 - cross @ inverse @ ones) ** 2 / precision
        expected.append((deviance, level + cross @ inverse @ residual, variance))
    deviances, means, variances = np.transpose(expected)
    outlook, fitted = effects.outlook(), effects.posterior > 0
    weighed = outlook.weight > 0
    posterior = softmax(np.log(LONG_MEMORY.prior) - deviances / 2)
    assert effects.posterior == pytest.approx(posterior, rel=1e-6, abs=1e-20)
    assert outlook.weight[weighed] == pytest.approx(posterior[fitted])
    assert outlook.means[weighed] == pytest.approx(means[fitted])
    assert outlook.deviations[weighed] ** 2 == pytest.approx(variances[fitted])


def test_the_widened_interval_has_the_mixtures_tail_probability():
    effects = uneven_effects()
    lags, share = np.abs(effects.position[:, None] - effects.position), effects.share
    added = effects.sizes * [share @ memory**lags @ share for memory in effects.laws.memory]
    half_width = 2 * np.sqrt(effects.widened(0.1, 2))
    tail = effects.posterior @ norm.sf(half_width / np.sqrt(0.1 + added))
    assert tail == pytest.approx(norm.sf(2))


def test_the_order_of_the_periods_decides_whether_a_gain_lasts():
    ended = [8] * 9 + [-4] * 3
    assert blocks(ended).outlook().above(0) < 0.6 < 0.85 < blocks(ended[::-1]).outlook().above(0)


def test_two_blocks_or_rows_that_do_not_vary_give_no_fit():
    assert blocks([1, 2]).fit() is None
    assert BlockMeans(np.arange(4), np.ones(4), np.zeros(4), np.zeros(4)).fit() is None


def panel(rng, *, series=100, dates=24, of_series=0.0, shocks=0.0, crossed=True):
    """The blocks of a gain whose mean is 0, with AR(0.5) shocks, and its clustered variance."""
    group, date = np.divmod(np.arange(series * dates), dates)
    shock = lfilter([0.75**0.5], [1, -0.5], rng.standard_normal(dates + 20))[20:]
    values = rng.standard_normal(len(date)) + shocks * shock[date]
    values += of_series * rng.standard_normal(series)[group]
    sample = Sample.of_rows(np.ones(len(date)), group if crossed else group // 2 * dates + date)
    return BlockMeans.of_values(sample, date, values, values.mean()), sample.variance(values)


def test_a_panel_needs_groups_that_recur_in_many_periods():
    rng = np.random.default_rng(0)
    assert panel(rng, dates=6)[0].panel
    assert not panel(rng, dates=5)[0].panel
    assert not panel(rng, crossed=False)[0].panel


@pytest.mark.slow
@pytest.mark.parametrize("of_series", [0, 0.3])
def test_a_panel_covers_under_shocks_that_are_too_weak_to_see(of_series):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(600):
        periods, variance = panel(rng, of_series=of_series, shocks=0.1)
        hits += periods.mean**2 < 1.98**2 * periods.fit().widened(variance, 1.96)
    assert hits > 0.9 * 600


def test_the_jackknife_of_a_mean_gives_each_blocks_mean():
    values, block = np.arange(9.0) ** 2, np.array([0, 0, 1, 1, 1, 3, 3, 3, 3])
    found = BlockMeans.by_jackknife(block, np.ones(9), lambda kept: values[kept].mean(), 1.0)
    assert found.means == pytest.approx([values[block == at].mean() for at in (0, 1, 3)])


def test_equal_weights_give_the_blocks_of_nearly_equal_ones():
    rng, block = np.random.default_rng(0), np.arange(1000) // 64
    values, weights = rng.normal(0.3, 1, 1000), (np.full(1000, 3.0), 1 + 1e-12 * rng.random(1000))
    even, uneven = (RowOrder(block, weight, np.asarray).blocks(values) for weight in weights)
    np.testing.assert_allclose([even.means, even.noise], [uneven.means, uneven.noise], rtol=1e-8)

"""The shortcuts that fits take on many rows, against the fits without them."""

import numpy as np
import pytest

from scoregain import compare
from scoregain.stats.fit import newton
from scoregain.stats.fit.classes import fitter

from conftest import draw
from simulations.scenarios.multiclass import CLASSES

GAINS = ("new_given_old", "old_given_new", "switch_gain", "blend_gain")


def three_classes(name, rows):
    return CLASSES[name].draw(rows, np.random.default_rng(0))


def summed_gains(columns):
    result = compare(*columns)
    return result.rows * np.array([getattr(result, name).value for name in GAINS])


@pytest.mark.parametrize(
    "columns",
    [
        lambda: draw("noisy_copy", 150_000),
        lambda: draw("crossing_roc", 150_000),
        lambda: three_classes("complementary", 100_000),
    ],
)
def test_a_rough_fit_is_within_one_nat_in_total_of_a_fine_one(monkeypatch, columns):
    rough = summed_gains(columns())
    monkeypatch.setattr(newton, "LARGE_LOSS", np.inf)
    assert 0 < np.abs(summed_gains(columns()) - rough).max() < 1


@pytest.mark.parametrize("name", CLASSES)
def test_a_monotone_fit_does_not_depend_on_starting_from_the_free_one(monkeypatch, name):
    def loss():
        return 6000 * compare(*three_classes(name, 6000), monotone=True).blend_gain.value

    projected, fit_classes = loss(), fitter.fit_classes
    monkeypatch.setattr(fitter, "fit_classes", lambda likelihood, free: fit_classes(likelihood))
    assert loss() == pytest.approx(projected, abs=0.3)

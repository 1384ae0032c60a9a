import numpy as np
import pytest

from scoregain.values.ranking import FEWEST_PACKED, count_below, distinct_and_places

FORMS = {
    "distinct": lambda z: z,
    "tied": lambda z: z.round(1),
    "apart in the last bits": lambda z: np.sign(z) + 1e-14 * z,
    "extreme": lambda z: np.where(z > 0, z * 1e307, z * 1e-320),
    "strided": lambda z: z[::2],
}


@pytest.mark.parametrize("form", FORMS)
def test_ranks_are_numpys(form):
    values = FORMS[form](np.random.default_rng(0).standard_normal(2 * FEWEST_PACKED))
    expected = np.unique(values, return_inverse=True)
    for found, own in zip(distinct_and_places(values), expected, strict=True):
        np.testing.assert_array_equal(found, own)


def test_counting_edges_is_a_search():
    edges, values = np.array([-1, 0, 0, 2.5]), np.array([-np.inf, -1, 0, 1, 2.5, 3])
    np.testing.assert_array_equal(count_below(edges, values), np.searchsorted(edges, values))

"""Each value's rank. A plain sort is several times quicker than one that returns the order."""

import numpy as np

from scoregain.arrays import Floats, Ints

FEWEST_PACKED = 20_000


def distinct_and_places(values: Floats) -> tuple[Floats, Ints]:
    """`np.unique(values, return_inverse=True)`."""
    if len(values) < FEWEST_PACKED or values.dtype != np.float64 or np.isnan(values.max()):
        return np.unique(values, return_inverse=True)
    # Whole numbers that sort as the values do, with each row's number for their last bits.
    bits, last = values.view(np.int64), (1 << len(values).bit_length()) - 1
    order = bits >> 63
    order &= np.iinfo(np.int64).max
    order ^= bits
    order &= ~last
    order |= np.arange(len(values))
    order.sort()
    order &= last
    ascending = values.take(order)
    if (ascending[1:] < ascending[:-1]).any():  # some differ in those last bits alone
        mended = np.argsort(ascending, kind="stable")
        order, ascending = order.take(mended), ascending.take(mended)
    first = np.append(True, ascending[1:] != ascending[:-1])
    places = np.empty(len(values), dtype=np.intp)
    if first.all():
        places[order] = np.arange(len(values))
        return ascending, places
    places[order] = np.cumsum(first) - 1
    return ascending.compress(first), places


def count_below(edges: Floats, values: Floats) -> Ints:
    """`np.searchsorted(edges, values)` for up to 255 edges. For a few, comparing is far quicker."""
    count = np.zeros(len(values), dtype=np.uint8)
    for edge in edges.tolist():
        count += (values > edge).view(np.uint8)
    return count.astype(np.intp)

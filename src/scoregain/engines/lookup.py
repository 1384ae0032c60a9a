"""Finding each row's cell without a search: a cheap key, a table, and a comparison or two."""

from dataclasses import dataclass

import numpy as np

from scoregain.arrays import Floats, Ints

STEPS = 2**14
CHUNK = 2**15
MOST_COMPARISONS = 4


@dataclass(frozen=True)
class Lookup:
    """A monotone key from 0 to 2 `STEPS`, and the edges that each of its values can straddle.

    The key uses only operations that IEEE 754 rounds exactly, so every engine agrees on it.
    """

    edges: Floats
    probability: bool
    """Whether every value lies in [0, 1], where the key can stretch both ends."""
    centre: float
    spread: float

    @classmethod
    def of(cls, edges: Floats, *, probability: bool) -> "Lookup":
        low, centre, high = np.quantile(edges / 2, [0.25, 0.5, 0.75]) if len(edges) else (0, 0, 1)
        return cls(edges, probability, 2 * float(centre), max(float(high - low), 1e-300))

    def key(self, values: Floats) -> Ints:
        if self.probability:
            unit = np.sqrt(np.sqrt(values)) - np.sqrt(np.sqrt(1 - values))
        else:
            offset = values / 2 - self.centre / 2
            unit = offset / (self.spread / 2 + np.abs(offset))
        return np.asarray((unit + 1) * STEPS, dtype=np.intp)

    def table(self) -> tuple[Ints, Floats] | None:
        """For each key, the edges surely below it and those to compare with; None if too many."""
        edges = self.edges
        keys = self.key(np.clip(edges, 0, 1) if self.probability else edges)
        # Rounding can shift a key by one, so each key also looks at its neighbours' edges.
        below = np.cumsum(np.bincount(keys + 2, minlength=2 * STEPS + 4))
        first, last = below[: 2 * STEPS + 1], below[3:]
        depth = int((last - first).max())
        if depth > MOST_COMPARISONS:
            return None
        padded = np.append(edges, np.full(depth, np.inf))
        return first, padded[first + np.arange(depth)[:, None]]

    def cells(self, values: Floats) -> Ints:
        """`np.searchsorted(edges, values, "right")`, several times faster."""
        if (table := self.table()) is None:
            return np.searchsorted(self.edges, values, "right")
        cells = np.empty(len(values), dtype=np.intp)
        for start in range(0, len(values), CHUNK):
            part, found = values[start : start + CHUNK], cells[start : start + CHUNK]
            key = self.key(part)
            table[0].take(key, out=found, mode="clip")
            for edges in table[1]:
                found += part >= edges.take(key, mode="clip")
        return cells

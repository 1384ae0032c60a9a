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
    stretched: int
    """How many ends of [0, 1] the key stretches: 1 or 2, or 0 if the values may lie anywhere."""
    centre: float
    spread: float

    @classmethod
    def of(cls, edges: Floats, *, probability: bool) -> "Lookup":
        low, centre, high = np.quantile(edges / 2, [0.25, 0.5, 0.75]) if len(edges) else (0, 0, 1)
        # Stretching only the end at 0 saves three square roots, and mostly parts the edges too.
        apart = (np.diff(np.sqrt(np.clip(edges, 0, 1))) * 2 * STEPS > 3).all()
        stretched = 0 if not probability else 1 if apart else 2
        return cls(edges, stretched, 2 * float(centre), max(float(high - low), 1e-300))

    def key(self, values: Floats) -> Ints:
        if self.stretched == 1:
            return np.asarray(np.sqrt(values) * (2 * STEPS), dtype=np.intp)
        if self.stretched:
            unit = np.sqrt(np.sqrt(values)) - np.sqrt(np.sqrt(1 - values))
        else:
            offset = values / 2 - self.centre / 2
            unit = offset / (self.spread / 2 + np.abs(offset))
        return np.asarray((unit + 1) * STEPS, dtype=np.intp)

    def table(self) -> tuple[Ints, Floats] | None:
        """For each key, the edges surely below it and those to compare with; None if too many."""
        edges = self.edges
        keys = self.key(np.clip(edges, 0, 1) if self.stretched else edges)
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

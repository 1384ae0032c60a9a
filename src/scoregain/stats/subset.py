"""Searching for the set of candidates whose loss, plus a price for each, is lowest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from scoregain.arrays import Floats, Ints
from scoregain.stats.stacking import Local, Stack, Stacker, logit_of, losses_and_chances

Term = tuple[int, ...]
"""One candidate, or two for their product."""
Terms = tuple[Term, ...]
MOST_STEPS = 40
PATIENCE = 0.3
"""A term is tried if it promises this share of its price: it may let another go."""


def members(terms: Iterable[Term]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(candidate for term in terms for candidate in term))


@dataclass
class Search:
    """Losses and prices are summed over the effective rows."""

    stacker: Stacker
    feature: Callable[[Term], Floats]
    options: Callable[[Terms, Local], Iterable[Term]]
    guess: Callable[[Term], Floats | None]
    """Where to start fitting a term alone."""
    price: Callable[[Terms], float]
    signed: bool
    """Whether a slope may be negative."""
    _fits: dict[frozenset[Term], tuple[dict[Term, float], Floats, float]] = field(
        default_factory=dict
    )

    def stack(self, terms: Terms) -> Stack:
        return self.stacker.at([self.feature(term) for term in terms], self._coefficients(terms))

    def losses(self, terms: Terms, rows: Ints) -> Floats:
        features = [self.feature(term).take(rows, axis=1) for term in terms]
        target = self.stacker.target.take(rows, axis=1)
        logit = logit_of(features, self._coefficients(terms), target.shape)
        return losses_and_chances(logit, target)[0]

    def total(self, terms: Terms) -> float:
        slopes, _, loss = self._fit(terms)
        allowed = self.signed or len(terms) == 1 or min(slopes.values()) >= 0
        return loss + self.price(terms) if allowed else np.inf

    def best_from(self, start: Terms) -> Terms:
        """Add terms while they promise enough, then take them away again; keep the best seen."""
        seen, terms, tried = [start], start, set(start)
        for _ in range(MOST_STEPS):
            term = self._next(terms, tried)
            if term is None:
                break
            tried.add(term)
            terms = (*terms, term)
            while np.isinf(self.total(terms)):
                slopes = self._fit(terms)[0]
                terms = _without(terms, min(terms, key=slopes.__getitem__))
            seen.append(terms)
        while len(terms) > 1:
            terms = min((_without(terms, term) for term in terms), key=self.total)
            seen.append(terms)
        return min(seen, key=self.total)

    def _coefficients(self, terms: Terms) -> Floats:
        slopes, intercepts, _ = self._fit(terms)
        return np.concatenate([intercepts, [slopes[term] for term in terms]])

    def _next(self, terms: Terms, tried: set[Term]) -> Term | None:
        local, paid = Local(self.stacker, self.stack(terms)), self.price(terms)
        worth = {}
        for term in dict.fromkeys(self.options(terms, local)):
            if term not in tried:
                offer, price = local.offer(self.feature(term)), self.price((*terms, term)) - paid
                if (self.signed or offer.slope > 0) and offer.gain > PATIENCE * price:
                    worth[term] = offer.gain - price
        return max(worth, key=worth.__getitem__, default=None)

    def _fit(self, terms: Terms) -> tuple[dict[Term, float], Floats, float]:
        key = frozenset(terms)
        if key not in self._fits:
            start = self.guess(terms[0]) if len(terms) == 1 else None
            if len(terms) > 1 and (near := self._fits.get(frozenset(terms[:-1]))):
                start = np.concatenate([near[1], [near[0].get(term, 0.0) for term in terms]])
            stack = self.stacker.fit([self.feature(term) for term in terms], start)
            slopes = dict(zip(terms, stack.slopes.tolist(), strict=True))
            self._fits[key] = slopes, stack.intercepts, float(self.stacker.weight @ stack.losses)
        return self._fits[key]


def _without(terms: Terms, unwanted: Term) -> Terms:
    return tuple(term for term in terms if term != unwanted)

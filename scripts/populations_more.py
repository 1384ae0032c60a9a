"""Simulated populations with an old label, several classes, many candidates, segments or time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr, expit, logsumexp, softmax

from scoregain.arrays import Floats, Ints


def _normal_nodes(points: int, dimensions: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    grid = np.stack(np.meshgrid(*[nodes] * dimensions, indexing="ij"))
    return grid, np.prod(
        np.meshgrid(*[weights / weights.sum()] * dimensions, indexing="ij"), axis=0
    )


@dataclass(frozen=True)
class TwoLabels:
    """The old label follows trait a, which the old score sees. The new label follows a and b."""

    on_a: float
    on_b: float

    def draw(self, rows: int, rng: np.random.Generator) -> dict[str, Any]:
        a, b = rng.standard_normal((2, rows))
        old_label = rng.random(rows) < self._old_chance(a)
        new = self.on_a * a + self.on_b * b
        y = rng.random(rows) < self._chance(new, old_label)
        return {"y": y, "old": self._old_chance(a), "new": new, "old_label": old_label}

    @cached_property
    def ratio(self) -> float:
        (a, b), weight = _normal_nodes(80, 2)
        losses = np.zeros(3)
        for old_label in (0, 1):
            mass = weight * (self._old_chance(a) if old_label else 1 - self._old_chance(a))
            events = mass * self._chance(self.on_a * a + self.on_b * b, old_label)
            for at, unseen in enumerate(((0, 1), (1,), ())):
                total, hits = mass.sum(axis=unseen), events.sum(axis=unseen)
                losses[at] += np.sum(entr(hits) + entr(total - hits) - entr(total))
        return float((losses[0] - losses[1]) / (losses[0] - losses[2]))

    def _old_chance(self, a: Floats) -> Floats:
        return np.asarray(expit(1.2 * a - 2))

    def _chance(self, new: Floats, old_label: Any) -> Floats:
        return np.asarray(expit(new + 0.8 * old_label - 1.6))


TWO_LABELS = {
    "half_portable": TwoLabels(0.6, 0.6),
    "nearly_portable": TwoLabels(0.8, 0.2),
    "not_portable": TwoLabels(0.0, 0.8),
    "faint_new_score": TwoLabels(0.12, 0.12),
}


@dataclass(frozen=True)
class GaussianClasses:
    """Each model sees the true class's axis, shifted by its strength, in correlated noise."""

    old: float
    new: float
    correlation: float
    priors: tuple[float, ...] = (0.5, 0.3, 0.2)
    overconfidence: float = 2.5
    """What the new model's logits are multiplied by."""

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
        size, rho = len(self.priors), self.correlation
        y = rng.choice(size, rows, p=self.priors)
        shared, own = rng.standard_normal((2, rows, size))
        old, new = (
            strength * (strength * np.eye(size)[y] + noise) + np.log(self.priors)
            for strength, noise in (
                (self.old, shared),
                (self.new, rho * shared + np.sqrt(1 - rho**2) * own),
            )
        )
        return y, softmax(old, axis=1), softmax(self.overconfidence * new, axis=1)

    @cached_property
    def truth(self) -> dict[str, float]:
        a, b, rho = self.old, self.new, self.correlation
        both = np.sqrt((a**2 + b**2 - 2 * rho * a * b) / (1 - rho**2))
        old, new, joint = map(self._loss, (a, b, both))
        gains = {
            "old_given_new": new - joint,
            "new_given_old": old - joint,
            "switch_gain": old - new,
        }
        return {name: round(gain, 10) for name, gain in gains.items()}

    def _loss(self, strength: float) -> float:
        noise, weight = _normal_nodes(40, len(self.priors))
        loss = 0.0
        for true, prior in enumerate(self.priors):
            logits = (strength * noise.T + np.log(self.priors)).T
            logits[true] += strength**2
            loss += prior * np.sum(weight * (logsumexp(logits, axis=0) - logits[true]))
        return float(loss)


CLASSES = {
    "complementary": GaussianClasses(0.9, 1.0, 0.4),
    "subsumed": GaussianClasses(0.8, 1.0, 0.8),
    "new_is_worse": GaussianClasses(1.2, 1.2 * 0.9, 0.9),
    "near_twins": GaussianClasses(1.2, 1.24, 0.98),
    "rare_class": GaussianClasses(1.0, 1.2, 0.6, (0.75, 0.22, 0.03)),
}


def challengers(
    rows: int, rng: np.random.Generator, noise: float, real: float = 0.0, copies: int = 50
) -> tuple[Ints, dict[str, Floats]]:
    """Copies of the incumbent with noise added; with `real`, one sees a trait that it does not."""
    known, unknown = rng.standard_normal((2, rows))
    y = (rng.random(rows) < expit(1.1 * known + 0.5 * unknown - 1.2)).astype(np.intp)
    logits = {f"copy {n}": 1.1 * known + noise * rng.standard_normal(rows) for n in range(copies)}
    if real:
        logits["copy 0"] += real * unknown
        logits["real"] = logits.pop("copy 0")
    return y, {
        name: expit(logit - 1.2) for name, logit in {"incumbent": 1.1 * known, **logits}.items()
    }


def decaying(rows: int, rng: np.random.Generator, periods: int = 10) -> dict[str, Any]:
    """The new score starts far ahead, and has lost its meaning by the last third of the periods."""
    time, (trait, blur, other) = rng.integers(periods, size=rows), rng.standard_normal((3, rows))
    kept = np.clip(1.6 - 2.4 * time / periods, 0, 1)
    y = rng.random(rows) < expit(1.6 * trait - 1.2)
    new = kept * trait + np.sqrt(1 - kept**2) * other
    return {"y": y, "old": 0.45 * trait + 0.893 * blur, "new": new, "time": time}

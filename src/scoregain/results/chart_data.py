"""What a comparison's charts show, summed over many rows. Pairs are old, then new."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Square:
    """The rows that the old score puts in one band, or class, and the new score in another."""

    old: int
    new: int
    share: float
    gain: float
    """Their part of the held-out gain from switching, in nats a row of the whole sample."""
    rates: tuple[float, ...]
    """Their event rate; with three or more classes, how often each model's class is right."""


@dataclass(frozen=True)
class ChartData:
    roc: tuple[Line, ...]
    calibration: tuple[Line, ...]
    """Mean forecast against observed rate: as it stands for a probability, else calibrated."""
    bands: tuple[str, ...]
    squares: tuple[Square, ...]

"""Is a change to a classifier worth shipping? Held-out gains, with intervals that hold."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scoregain.errors import InputError
from scoregain.version import __version__

if TYPE_CHECKING:
    from scoregain.analyses.compare import compare
    from scoregain.analyses.information import information
    from scoregain.analyses.swap_sets import swap_sets
    from scoregain.results.comparison import Comparison
    from scoregain.results.estimate import Estimate
    from scoregain.results.note import Note
    from scoregain.results.swap_sets import SwapSets

# Loaded on first use, so that `scoregain --help` and saved models start quickly.
_HOMES = {
    "Comparison": "results.comparison",
    "Estimate": "results.estimate",
    "Note": "results.note",
    "SwapSets": "results.swap_sets",
    "compare": "analyses.compare",
    "information": "analyses.information",
    "swap_sets": "analyses.swap_sets",
}

__all__ = [
    "Comparison",
    "Estimate",
    "InputError",
    "Note",
    "SwapSets",
    "__version__",
    "compare",
    "information",
    "swap_sets",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'scoregain' has no attribute {name!r}")
    return getattr(import_module(f"scoregain.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Wall-clock time of a call or a command."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib.metadata import packages_distributions, version
from itertools import product
from statistics import median
from typing import Any

SCOREGAIN = [sys.executable, "-m", "scoregain"]
PEERS = (
    *("dit", "duckdb", "ennemi", "hidimstat", "lifelines", "pyspark", "pytrec_eval", "scipy"),
    *("sklearn", "stambo", "threshold_opt"),
)


def print_versions() -> None:
    """Name the libraries that the benchmark imported, since the timings depend on them."""
    distributions = packages_distributions()
    names = [distributions[module][0] for module in PEERS if module in sys.modules]
    print(f"Libraries: {', '.join(f'{name} {version(name)}' for name in names)}.\n")


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds, and the last result."""
    return timed_in_turn([work], repeats)[0]


def timed_in_turn(works: Sequence[Callable[[], Any]], repeats: int) -> list[tuple[float, Any]]:
    """The same for each of several. Taking turns keeps a machine's drift out of their ratios."""
    seconds, results = [[] for _ in works], [None] * len(works)
    for _, (at, work) in product(range(repeats), enumerate(works)):
        start = time.perf_counter()
        results[at] = work()
        seconds[at].append(time.perf_counter() - start)
    return list(zip(map(median, seconds), results, strict=True))


def run_command(*command: object) -> tuple[bytes, float]:
    """What it printed, and its peak memory in megabytes."""
    # Compiling the libraries in every run would distort the ratios of commands' times.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} ended with {process.returncode}")
    return printed, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

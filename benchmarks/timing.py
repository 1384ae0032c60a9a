"""Wall-clock time of a call or a command."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

SCOREGAIN = [sys.executable, "-m", "scoregain"]


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return median(seconds), result


def run_command(*command: object) -> tuple[bytes, float]:
    """What it printed, and its peak memory in megabytes."""
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} ended with {process.returncode}")
    return printed, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

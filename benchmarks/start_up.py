"""Small commands, beside importing the libraries that they cannot do without."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from scoregain.cli.commands.demo import simulated_loans

from simulations.runner import print_table
from timing import SCOREGAIN, run_command, timed_in_turn


def main():
    with TemporaryDirectory() as folder:
        (loans := Path(folder) / "loans.csv").write_bytes(simulated_loans())
        flags = ["--label", "defaulted", "--old", "scorecard", "--new", "retrained"]
        commands = {
            "`import numpy, scipy.linalg, duckdb`": [
                sys.executable,
                "-c",
                "import numpy, scipy.linalg, duckdb",
            ],
            "`scoregain --help`": [*SCOREGAIN, "--help"],
            "`compare`, the demo's 20,000 loans": [*SCOREGAIN, "compare", loans, *flags],
        }
        timings = timed_in_turn([partial(run_command, *c) for c in commands.values()], 15)
    seconds = {name: taken for name, (taken, _) in zip(commands, timings, strict=True)}
    floor = next(iter(seconds.values()))
    print_table(
        ["Command", "Seconds", "Times the import"],
        ([name, f"{taken:.2f}", f"{taken / floor:.1f}"] for name, taken in seconds.items()),
    )

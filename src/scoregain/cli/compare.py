"""scoregain compare"""

from typing import Any

import click

import scoregain
from scoregain.cli import options
from scoregain.cli.output import show


@click.command(short_help="Keep the old score, replace it, or ensemble the two?")
@options.labelled_file
@options.column("--old", required=True, help="The score in production.")
@options.column("--new", required=True, help="The candidate.")
@options.positive
@options.no_score
@options.min_gain
@click.option("--learner", type=click.Choice(["spline", "boosting"]), default="spline")
@options.sampling
@options.reading
@options.as_json
def compare(as_json: bool, **keywords: Any) -> None:
    """Keep the old score, replace it, or ensemble the two?

    FILE is CSV, Parquet, xlsx or JSON Lines, or - for standard input. A COLUMN is NAME,
    FILE:NAME or a .npy file. Both scores must be out of sample.

    \b
    scoregain compare scores.csv --label bad --old v1 --new v2
    """
    show(scoregain.compare(**keywords), as_json=as_json)

"""scoregain compare"""

from pathlib import Path
from typing import Any

import click

import scoregain
from scoregain.cli import options
from scoregain.cli.output import check_outputs, show
from scoregain.errors import InputError


@click.command(short_help="Keep the old score, replace it, or ensemble the two?")
@options.labelled_file
@options.column("--old", required=True, help="The score in production.")
@options.column("--new", required=True, help="The candidate.")
@options.positive
@options.classes
@options.no_score
@options.min_gain
@options.column("--time", help="When each row was scored: judge on later periods only.")
@click.option("--gap", metavar="LENGTH", help="How long a label takes to arrive, as '6 months'.")
@options.column("--segments", help="Parts of the population to check for harm.")
@options.column("--old-label", help="The old score's own label: adds portability.")
@click.option("--decompose", is_flag=True, help="Split the information into its four parts.")
@click.option("--robustness", is_flag=True, help="Rerun with other folds, rows and learners.")
@click.option("--learner", type=click.Choice(["spline", "boosting"]), default="spline")
@options.sampling
@options.reading
@options.date_format
@options.output("--save", help="Save the blend of both scores.")
@options.output("--save-old", help="Save the old score's calibrator.")
@options.output("--save-new", help="Save the new score's calibrator.")
@options.as_json
def compare(
    as_json: bool, save: Path | None, save_old: Path | None, save_new: Path | None, **keywords: Any
) -> None:
    """Keep the old score, replace it, or ensemble the two?

    FILE is CSV, Parquet, xlsx or JSON Lines, or - for standard input. A COLUMN is NAME,
    FILE:NAME or a .npy file; with three or more classes, a list A,B,C or a pattern 'v1_*'. Both
    scores must be out of sample.

    \b
    scoregain compare scores.csv --label bad --old v1 --new v2
    """
    paths = save, save_old, save_new
    check_outputs(keywords, *paths)
    if any(paths) and keywords["learner"] != "spline":
        raise InputError("Only the default learner's fits can be saved. Leave `learner` out.")
    result = scoregain.compare(**keywords)
    fits = result.blend, result.old_calibrator, result.new_calibrator
    for path, fit in zip(paths, fits, strict=True):
        if path and fit:
            fit.save(path)
    show(result, as_json=as_json)

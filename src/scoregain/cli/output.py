"""Printing results and messages in the command line's own words."""

import json
import re

import click

from scoregain.results.base import Result
from scoregain.results.layout import printable

RENAMED = {"y": "--label", "data": "FILE"}
FLAGS = (
    "old", "new", "positive", "weights", "groups", "folds", "no_score", "min_gain", "learner",
    "confidence", "seed", "id", "sheet", "decimal",
)  # fmt: skip
KEYWORD = re.compile(f"`({'|'.join([*RENAMED, *FLAGS])})`")


def in_flags(message: str) -> str:
    """The library's messages name keywords; here they are flags."""
    return KEYWORD.sub(lambda m: RENAMED.get(m[1], f"--{m[1].replace('_', '-')}"), message)


def show(result: Result, *, as_json: bool) -> None:
    if not as_json:
        click.echo(in_flags(str(result)))
        return
    fields = result.to_dict()
    click.echo(json.dumps(fields, indent=2, allow_nan=False))
    for note in fields["notes"]:
        click.echo(f"Note: {printable(in_flags(note['message']))}", err=True)

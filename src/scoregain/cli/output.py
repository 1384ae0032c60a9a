"""Printing results and messages in the command line's own words."""

import json
import re
from pathlib import Path
from typing import Any

import click

from scoregain.atomic import check_writable
from scoregain.errors import InputError
from scoregain.files.references import STANDARD_STREAM, files_of, parse_reference
from scoregain.results.base import Result
from scoregain.results.layout import printable


def in_flags(message: str, command: click.Command) -> str:
    """The library's messages name keywords; here they are the command's flags."""
    flags = {
        p.name: p.opts[0] if isinstance(p, click.Option) else p.make_metavar(_context()).strip("[]")
        for p in command.params
    }
    return re.sub(r"`(\w+)`", lambda match: flags.get(match[1], match[0]), message)


def show(result: Result, *, as_json: bool) -> None:
    command = _context().command
    if not as_json:
        click.echo(in_flags(str(result), command))
        return
    fields = result.to_dict()
    click.echo(json.dumps(fields, indent=2, allow_nan=False))
    for note in fields["notes"]:
        click.echo(f"Note: {printable(in_flags(note['message'], command))}", err=True)


def check_outputs(inputs: dict[str, Any], *outputs: Path | None) -> None:
    """Before any work starts: each output can be written, and is no input or other output."""
    given = [
        v
        for value in inputs.values()
        for v in (value if isinstance(value, list | tuple) else [value])
    ]
    texts = [str(value) for value in given if isinstance(value, str | Path)]
    names = {*texts, *(parse_reference(text, has_data=True).file for text in texts)}
    read = [file for name in names if name for file in files_of(name)]
    targets = [output for output in outputs if output and str(output) != STANDARD_STREAM]
    for target in targets:
        check_writable(target)
        if target.exists() and any(target.samefile(file) for file in read):
            raise InputError(
                f"{str(target)!r} is an input, and is never overwritten. Name another."
            )
    if len({target.resolve() for target in targets}) < len(targets):
        raise InputError("Two outputs have the same path. Give each its own.")


def _context() -> click.Context:
    return click.get_current_context()

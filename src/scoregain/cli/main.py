"""The entry point. It imports no numerical library, so that help is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Any

import click

from scoregain.cli.commands.choosing import select, tune
from scoregain.cli.commands.demo import demo
from scoregain.cli.commands.gate import check, pick
from scoregain.cli.commands.ranking import leaderboard
from scoregain.cli.commands.scores import compare, retrain, strategy, swap
from scoregain.cli.commands.shadow import monitor, plan
from scoregain.cli.commands.shipping import apply, sql
from scoregain.cli.config import CONFIG, defaults_of
from scoregain.cli.exit_codes import BAD_INPUT, PIPE_CLOSED
from scoregain.cli.options import check_given_once, split_commas
from scoregain.cli.output import in_flags
from scoregain.cli.signals import ending_cleanly
from scoregain.errors import NO_ROOM, InputError
from scoregain.results.note_codes import NOTE_CODES, check_note_code
from scoregain.results.text.layout import Summary, printable
from scoregain.version import __version__

SECTIONS: dict[str, list[click.Command]] = {
    "For a model's owner": [compare, retrain, swap, strategy, plan, monitor],
    "For an engineer with a CI gate": [check, leaderboard, pick],
    "For a competition participant": [select, tune],
    "To ship the answer": [apply, sql],
    "To try it": [demo],
}
COMMANDS = [command for section in SECTIONS.values() for command in section]
for entry in COMMANDS:
    entry.params.append(CONFIG)
COLLECTED_OBJECTS = 100_000
NO_MEMORY = (
    "There is not enough memory. Give the process more, or use fewer columns or a sample of the "
    "rows."
)


class Program(click.Group):
    """Lists commands by their user, and gives exit codes to errors that are not our failures."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (str(entry.name).ljust(width), entry.get_short_help_str())
                        for entry in commands
                    ]
                )

    def main(self, *args: Any, **kwargs: Any) -> Any:
        _write_utf8()
        # Garbage collections during the imports and at exit would add a tenth of a second.
        gc.set_threshold(COLLECTED_OBJECTS)
        atexit.register(gc.freeze)
        # Patterns such as '*' name columns, and click would match them to files on Windows.
        kwargs["windows_expand_args"] = False
        try:
            return super().main(*args, **kwargs)
        except MemoryError:
            message = NO_MEMORY
        except OSError as error:
            # Whatever writes to a file has named that file by now.
            if error.errno not in NO_ROOM:
                raise
            _discard_output()
            message = f"Cannot write to standard output: {error.strerror}. Free some room."
        click.echo(f"Error: {message}", err=True)
        sys.exit(BAD_INPUT)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[1:] and args[0] == "--explain":  # a click option cannot take any number of values
            args = [args[0], ",".join(args[1:])]
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            check_given_once(command, rest, ctx)
            ctx.default_map = {str(name): defaults_of(command, rest, ctx, self.commands)}
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with ending_cleanly():
                return super().invoke(ctx)
        except InputError as error:
            command = self.commands.get(str(ctx.invoked_subcommand), self)
            click.echo(f"Error: {printable(in_flags(str(error), command))}", err=True)
            ctx.exit(BAD_INPUT)
        except click.UsageError as error:
            if "extra argument" not in error.message:
                raise
            cure = "If the shell has expanded a pattern, put it in quotes."
            raise click.UsageError(f"{error.message}. {cure}", error.ctx) from error
        except BrokenPipeError:
            _discard_output()
            ctx.exit(PIPE_CLOSED)


def _write_utf8() -> None:
    """Redirected output would use the locale's encoding, which on Windows lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _discard_output() -> None:
    """Python would fail again, loudly, when it flushes standard output on the way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explain(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> None:
    codes = [code.lower() for code in split_commas(context, parameter, texts) or ()]
    if not codes:
        return
    from scoregain.report.explanations import explanation

    pages = []
    for code in NOTE_CODES if codes == ["all"] else codes:
        try:
            check_note_code("--explain", code)
        except InputError as error:
            raise click.UsageError(str(error)) from None
        paragraphs = [f"{title}: {text}" for title, text in explanation(code).items()]
        pages.append(Summary(f"[{code}]", paragraphs).text())
    click.echo("\n\n".join(pages))
    context.exit()


@click.group(
    cls=Program, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(
    "--explain",
    metavar="CODE ...",
    multiple=True,
    callback=_explain,
    expose_value=False,
    help="Explain these note codes, or all, and exit.",
)
@click.version_option(__version__, prog_name="scoregain")
def main() -> None:
    """Is a change to a model worth shipping? Start with: scoregain demo

    For a command's options and an example: scoregain COMMAND --help
    """

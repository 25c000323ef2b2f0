"""The `etg` command."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from etgtools.cli import analyses, mapping, maps, models, recordings, review, stitching, study
from etgtools.cli.options import running_flags, with_flags

log = logging.getLogger("etgtools")
app = typer.Typer(
    help="Map mobile eye tracking onto pictures of a place, analyse it, and compare people with "
    "models. Start a study with init, and then use run.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help pages double the time that --help takes.
)
for commands in (study, recordings, stitching, mapping, review, models, analyses, maps):
    for command in commands.app.registered_commands:  # Click would cut the summary off at the line's end.
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]
    app.add_typer(commands.app)


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        typer.echo(record.getMessage(), err=record.levelno != logging.INFO)


@app.callback()
def _start(
    context: typer.Context,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Print the whole traceback of each error.")
    ] = False,
) -> None:
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    command = context.command.commands[context.invoked_subcommand]  # type: ignore[attr-defined]
    running_flags.clear()
    running_flags.update(flag for parameter in command.params for flag in parameter.opts)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error ends in one message and status 1."""
    # Our matrices are small: BLAS threads would only spin, and studies share out cores by process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    atexit.register(gc.freeze)  # Nor is it worth collecting on the way out.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the encoding lacks must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    log.addHandler(echo := _Echo())
    try:
        app(args=arguments, prog_name="etg")
    except Exception as error:
        from etgtools.engine.jobs import explained

        failure = explained(error, getattr(error, "filename", None) or "the output")
        log.debug(failure.traceback)
        sys.exit(f"Error: {with_flags(failure.message)}")
    finally:
        log.removeHandler(echo)

"""The `etg` command."""

import atexit
import gc
import io
import os
import sys

import typer

from etgtools.cli import analyses, mapping, maps, models, recordings, review, study
from gazemodel.errors import InputError

app = typer.Typer(
    help="Put mobile eye tracking on a panorama, learn how gaze moves there, and score people and models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help pages double the time that --help takes.
)
for commands in (study, recordings, mapping, review, models, analyses, maps):
    for command in commands.app.registered_commands:  # Click would cut the summary off at the line's end.
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]
    app.add_typer(commands.app)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one message and status 1."""
    # Our matrices are small: BLAS threads would only spin, and studies share out cores by process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    atexit.register(gc.freeze)  # Nor is it worth collecting on the way out.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the encoding lacks must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args=arguments, prog_name="etg")
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")

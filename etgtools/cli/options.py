"""Options and feedback that several commands share."""

import functools
import inspect
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

OutputOption = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file even if this command did not write it.")
]
ProjectionOption = Annotated[
    Literal["equirectangular", "cylindrical", "flat"] | None,
    typer.Option("--projection", help="How the picture was projected."),
]
WidthDegOption = Annotated[float | None, typer.Option("--width-deg", help="The picture's width in degrees.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
LocationOption = Annotated[str | None, typer.Option(help="The location to use, if the table holds several.")]
FixationsSizeOption = Annotated[
    str | None,
    typer.Option(
        metavar="WxH",
        help="If the fixations were mapped on a larger or smaller copy of the picture, that copy's "
        "size in pixels.",
    ),
]
Command = Callable[..., None]

running_flags: set[str] = set()  # Those of the command that is running.


class Stated(NamedTuple):
    """What the user says of a picture and its tables."""

    location: LocationOption = None
    projection: ProjectionOption = None
    width_deg: WidthDegOption = None
    fixations_size: FixationsSizeOption = None


def size_px(text: str, flag: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"\s*([1-9]\d*)\s*[xX\N{MULTIPLICATION SIGN},]\s*([1-9]\d*)\s*", text)):
        raise typer.BadParameter("write it as 1280x960", param_hint=flag)
    return int(size[1]), int(size[2])


def geometry(projection: ProjectionOption = None, width_deg: WidthDegOption = None) -> Stated:
    return Stated(None, projection, width_deg)


def option_groups(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Offer a function's parameters as options in place of one of a command's, which gets its result.

    With `@option_groups(reading=read_options)`, a command's `reading` parameter is a `ReadOptions`.
    """
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def expand(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(**values: Any) -> None:
            for name, group in groups.items():
                values[name] = group(**{member: values.pop(member) for member in members[name]})
            command(**values)

        own = [
            parameter
            for name, parameter in inspect.signature(command).parameters.items()
            if name not in groups
        ]
        shared = [parameter for group in members.values() for parameter in group.values()]
        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own + shared]
        expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return expanded

    return expand


def with_flags(message: str) -> str:
    """The library names a parameter in backticks; a command's user needs to hear its flag instead."""

    def flag(name: re.Match[str]) -> str:
        spellings = (f"--{word.replace('_', '-')}" for word in (name[1], name[1].removesuffix("_px")))
        return next(filter(running_flags.__contains__, spellings), name[0])

    return re.sub(r"`(\w+)`", flag, message)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done, from 0 to 1, and shows the time left on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # The time left follows from the pace so far, since steps of the work can lie minutes apart.
    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=math.inf) as bar:
        task = bar.add_task(escape(description), total=1)
        yield lambda share: bar.update(task, completed=share)

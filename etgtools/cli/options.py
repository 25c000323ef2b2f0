"""Options and feedback that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

OutputOption = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
ProjectionOption = Annotated[
    Literal["equirectangular", "cylindrical", "flat"] | None,
    typer.Option("--projection", help="How the picture was projected."),
]
WidthDegOption = Annotated[float | None, typer.Option("--width-deg", help="The picture's width in degrees.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done, from 0 to 1, and shows it on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(description), total=1)
        yield lambda share: bar.update(task, completed=share)

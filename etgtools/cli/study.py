"""Commands that set up, check and run a study."""

import typer

app = typer.Typer()

"""Commands that learn a gaze model and simulate observers."""

import typer

app = typer.Typer()

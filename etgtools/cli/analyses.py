"""Commands that score fixations against masks, regions and tasks."""

import typer

app = typer.Typer()

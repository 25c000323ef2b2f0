"""Commands that read gaze and detect its events."""

import typer

app = typer.Typer()

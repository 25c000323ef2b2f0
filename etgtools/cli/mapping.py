"""Commands that put video and gaze on a panorama."""

import typer

app = typer.Typer()

"""Commands that compute and score maps of a picture."""

import typer

app = typer.Typer()

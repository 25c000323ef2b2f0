"""Commands that check and correct mappings."""

import typer

app = typer.Typer()

"""Commands that check and correct mappings."""

import threading
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def review(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR_OR_STUDY", help="A folder that `etg map` wrote, or a study.")
    ],
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    table: Annotated[
        Path | None, typer.Option("--import", help="Store the corrections in this CSV, and open no page.")
    ] = None,
    same_panorama: Annotated[
        bool,
        typer.Option(
            "--same-panorama",
            help="Keep using the corrections after a panorama was retouched without moving anything in it.",
        ),
    ] = False,
    results: Annotated[
        Path | None, typer.Option(help="The study's results, if `etg run -o` put them elsewhere.")
    ] = None,
) -> None:
    """Check and correct mapped fixations, and draw regions and text masks, in the browser."""
    from etgtools.review.importing import carry_over, import_corrections
    from etgtools.review.server import ReviewServer
    from etgtools.review.session import Session
    from etgtools.review.sources import open_sources

    session = Session(open_sources(folder, results))
    for problem in session.sources.problems:
        typer.echo(f"Warning: {problem}", err=True)
    if table:
        typer.echo(f"Stored {import_corrections(session, table)} corrections in {session.store.folder}")
    elif same_panorama:
        typer.echo(f"Carried {carry_over(session)} corrections over to the present panoramas")
    else:
        server = ReviewServer(session, port)
        typer.echo(f"Review at {server.address}")
        typer.echo(f"Each step is saved at once in {session.store.folder}. Press Ctrl-C when you are done.")
        if browser:
            import webbrowser

            threading.Thread(target=webbrowser.open, args=[server.single_use_address], daemon=True).start()
        server.run()
    typer.echo(f"To bring corrections into the tables, run `{session.sources.command}` again.")

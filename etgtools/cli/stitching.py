"""The command that makes a panorama."""

from pathlib import Path
from typing import Annotated

import typer

from etgtools.cli.options import OutputOption, progress_bar, with_flags
from etgtools.files.writing import refuse_overwriting
from gazemodel.errors import InputError

app = typer.Typer()


@app.command()
def stitch(
    files: Annotated[
        list[Path], typer.Argument(metavar="VIDEO...", help="Scene videos or photographs from one spot.")
    ],
    output: OutputOption,
    start_ms: Annotated[float | None, typer.Option(min=0, help="Use each video from this time on.")] = None,
    end_ms: Annotated[float | None, typer.Option(min=0, help="Use each video up to this time.")] = None,
    field_deg: Annotated[
        float | None,
        typer.Option(
            help="The camera's horizontal field of view. It is needed only if the camera turned very little."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a picture that exists.")] = False,
) -> None:
    """Make a panorama from the videos of wearers who stood and looked around, or from photographs."""
    from etgtools.files.scenes import check_panorama_name
    from etgtools.stitching import stitch_panorama

    check_panorama_name(output)
    refuse_overwriting(output, *files)
    if output.exists() and not overwrite:
        raise InputError(
            f"{output}: it exists, and masks, regions and corrections may refer to its pixels; choose "
            "another name, or use `overwrite`"
        )
    with progress_bar(f"Stitching {output.name}") as progress:
        panorama = stitch_panorama(files, start_ms, end_ms, field_deg, progress)
    panorama.save(output)
    for note in panorama.notes:
        typer.echo(with_flags(f"Note: {note}"), err=True)
    typer.echo(
        f"{output}: {panorama.scene}, from {panorama.views} views. Look it over, and keep it with the study."
    )

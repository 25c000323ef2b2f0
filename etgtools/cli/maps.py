"""Commands that compute and score maps of a picture."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from etgtools.cli.options import OutputOption, ProjectionOption, WidthDegOption

if TYPE_CHECKING:
    import pandas as pd

    from gazemodel.arrays import Array
    from gazemodel.scene import Scene

app = typer.Typer()

ImageArgument = Annotated[Path, typer.Argument(help="A panorama or a flat picture.")]
FixationsArgument = Annotated[Path, typer.Argument(help="A table of the fixations on it.")]
ControlsOption = Annotated[
    Path | None,
    typer.Option(help="Fixations on other pictures of the same size, to serve as control points."),
]
TextModelOption = Annotated[
    Path | None,
    typer.Option(help="A PP-OCR detection model (.onnx), in place of the built-in text detector."),
]


@app.command()
def saliency(
    image: ImageArgument,
    fixations: FixationsArgument,
    output: OutputOption,
    own_maps: Annotated[
        list[Path] | None,
        typer.Option(
            "--map", help="Score this grey picture or .npy file, not the built-in maps. Repeatable."
        ),
    ] = None,
    radius_deg: Annotated[
        float, typer.Option(help="The patch read at each fixation; 0 reads one pixel.")
    ] = 1,
    patch: Annotated[Literal["mean", "max"], typer.Option(help="What is read from the patch.")] = "mean",
    by_duration: Annotated[bool, typer.Option("--by-duration", help="Weight fixations by duration.")] = False,
    controls: ControlsOption = None,
    target_picture: Annotated[
        Path | None, typer.Option(help="The search target, cut from the picture.")
    ] = None,
    target_icon: Annotated[Path | None, typer.Option(help="An icon of the search target.")] = None,
    text_model: TextModelOption = None,
    figure: Annotated[Path | None, typer.Option(help="Also draw the maps here (.png, .pdf or .svg).")] = None,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Score the built-in feature maps, or any model's map, against fixations."""
    from etgtools.files.images import read_image
    from etgtools.files.maps import read_map, read_preview
    from etgtools.files.scenes import resolve_scene
    from etgtools.files.writing import refuse_overwriting, write_table
    from gazemodel.errors import InputError
    from gazemodel.maps import DEFAULT_DETECTOR, Target, builtin_maps
    from gazemodel.scene.rasters import resampled
    from gazemodel.scoring.map_metrics import MetricSettings, score_maps, scoring_scene

    paths = list(dict.fromkeys(own_maps or []))
    for written in filter(None, (output, figure)):
        refuse_overwriting(
            written, image, fixations, controls, target_picture, target_icon, text_model, *paths
        )
    _check_figure_name(figure)
    settings = MetricSettings(radius_deg, patch, by_duration)
    scene = resolve_scene(image, projection, width_deg, beside=fixations)
    if radius_deg > 0 and scene.width_deg is None:
        raise InputError(f"{image}: its width in degrees is unknown; give --width-deg, or --radius-deg 0")
    table, controls_px = _read_fixations(fixations, controls, image, scene)
    if paths:
        names = (
            [path.stem for path in paths] if len({p.stem for p in paths}) == len(paths) else map(str, paths)
        )
        maps = {
            name: resampled(read_map(path, scene), scene) for name, path in zip(names, paths, strict=True)
        }
    else:
        target = Target(*(read_preview(path) if path else None for path in (target_picture, target_icon)))
        grid, detector = scoring_scene(scene, settings), text_model or DEFAULT_DETECTOR
        maps = builtin_maps(read_image(image), scene, grid, target=target, detector=detector)
    try:
        scores = score_maps(maps, scene, table, settings, controls_px)
    except InputError as error:
        raise InputError(f"{fixations}: {error}") from error
    write_table(output, scores)
    if figure:
        from etgtools.report.map_figures import feature_maps_figure
        from etgtools.report.style import save_figure

        save_figure(feature_maps_figure(maps, read_image(image, max_width_px=1000)), figure)
    first = scores.iloc[0]
    typer.echo(
        f"{output}: {len(maps)} {'map' if len(maps) == 1 else 'maps'} scored on {first['fixations']} fixations "
        f"({first['off_picture']} off the picture and {first['unmapped']} unmapped left out)"
    )


@app.command()
def discrimination(
    image: ImageArgument,
    fixations: FixationsArgument,
    output: OutputOption,
    patch_width_deg: Annotated[float, typer.Option(help="The width of the patch.")] = 6,
    controls: ControlsOption = None,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Draw the mean patch at each task's fixations, beside that at control points."""
    from etgtools.files.images import read_image
    from etgtools.files.scenes import resolve_scene
    from etgtools.files.writing import refuse_overwriting
    from etgtools.report.map_figures import discrimination_figure
    from etgtools.report.style import save_figure
    from gazemodel.errors import InputError
    from gazemodel.scoring.discrimination import discrimination_images

    refuse_overwriting(output, image, fixations, controls)
    _check_figure_name(output)
    scene = resolve_scene(image, projection, width_deg, beside=fixations)
    if scene.width_deg is None:
        raise InputError(f"{image}: its width in degrees is unknown; give --width-deg")
    table, controls_px = _read_fixations(fixations, controls, image, scene)
    images = discrimination_images(read_image(image), scene, table, controls_px, patch_width_deg)
    save_figure(discrimination_figure(images, patch_width_deg), output)
    typer.echo(f"{output}: the mean patches at {'; '.join(images)}")


@app.command()
def detect_text(
    image: ImageArgument,
    output: OutputOption,
    text_model: TextModelOption = None,
    threshold: Annotated[float, typer.Option(min=0.01, max=1, help="The least likelihood to mark.")] = 0.5,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a mask that exists.")] = False,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Draft a text mask, white on black, to be checked and corrected by eye."""
    from etgtools.files.images import read_image, write_image
    from etgtools.files.scenes import resolve_scene
    from etgtools.files.writing import refuse_overwriting
    from gazemodel import maps
    from gazemodel.errors import InputError

    refuse_overwriting(output, image, text_model)
    if output.exists() and not overwrite:
        raise InputError(f"{output}: it exists and may hold corrections; choose another name, or --overwrite")
    scene = resolve_scene(image, projection, width_deg)
    mask = maps.detect_text(read_image(image), scene, text_model or maps.DEFAULT_DETECTOR) >= threshold
    write_image(output, mask)
    share = mask.sum(axis=1) @ scene.row_areas()
    found = f"text over {share:.2%} of the scene" if mask.any() else "no text found"
    typer.echo(f"{output}: {found}. It is a draft: check it before you score against it.")


def _check_figure_name(path: Path | None) -> None:
    from gazemodel.errors import InputError

    if path and path.suffix.lower() not in (".png", ".jpg", ".pdf", ".svg"):
        raise InputError(f"{path}: not a figure's name; end it in .png, .jpg, .pdf or .svg")


def _read_fixations(
    path: Path, controls: Path | None, image: Path, scene: "Scene"
) -> tuple["pd.DataFrame", "Array | None"]:
    """The fixations, and the control points without any that belong to this same location."""
    from etgtools.files.fixations import read_fixations
    from gazemodel.errors import InputError
    from gazemodel.scoring.trials import on_picture, positions_px, refuse_several_locations

    table = read_fixations(path)
    try:
        refuse_several_locations(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not on_picture(table, scene).any():
        raise InputError(f"{path}: no fixation lies on {image}; check that they are in its pixels")
    if controls is None:
        return table, None
    others = read_fixations(controls)
    if "location" in others:
        others = others[~others["location"].isin([image.stem, *table.get("location", [])])]
    if not on_picture(others, scene).any():
        raise InputError(
            f"{controls}: none of its fixations from other locations fits on {image}; use others"
        )
    return table, positions_px(others)

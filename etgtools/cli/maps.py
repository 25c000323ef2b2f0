"""Commands that compute and score maps of a picture."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from etgtools.cli.options import (
    OutputOption,
    OverwriteOption,
    ProjectionOption,
    Stated,
    WidthDegOption,
    option_groups,
)
from etgtools.cli.outputs import check_figure_name
from etgtools.files.kinds import DRAFT_NOTE, SIGNATURE, is_drawing, refuse_replacing, table_with
from etgtools.files.writing import refuse_overwriting, write_table
from gazemodel.errors import InputError

app = typer.Typer()

ImageArgument = Annotated[Path, typer.Argument(metavar="IMAGE", help="A panorama or a flat picture.")]
FixationsArgument = Annotated[
    Path, typer.Argument(metavar="FIXATIONS", help="A table of the fixations on that picture.")
]
ControlsOption = Annotated[
    Path | None,
    typer.Option(
        help="Fixations on other pictures of the same size, to use as control points in place of random ones."
    ),
]
TextModelOption = Annotated[
    Path | None,
    typer.Option(help="A PP-OCR detection model (.onnx), in place of the built-in text detector."),
]


@app.command()
@option_groups(stated=Stated)
def saliency(
    image: ImageArgument,
    fixations: FixationsArgument,
    output: OutputOption,
    stated: Stated,
    own_maps: Annotated[
        list[Path] | None,
        typer.Option(
            "--map",
            metavar="MAP",
            help="Score this map (a grey picture or a .npy file) in place of the built-in maps. Repeat "
            "the option for more maps.",
        ),
    ] = None,
    radius_deg: Annotated[
        float, typer.Option(help="The radius of the patch that is read at each fixation. 0 reads one pixel.")
    ] = 1,
    patch: Annotated[
        Literal["mean", "max"], typer.Option(help="Take the patch's mean or its maximum.")
    ] = "mean",
    by_duration: Annotated[bool, typer.Option("--by-duration", help="Weight fixations by duration.")] = False,
    controls: ControlsOption = None,
    target_picture: Annotated[
        Path | None, typer.Option(help="The search target, cut out of the picture.")
    ] = None,
    target_icon: Annotated[Path | None, typer.Option(help="An icon of the search target.")] = None,
    text_model: TextModelOption = None,
    figure: Annotated[Path | None, typer.Option(help="Also draw the maps here (.png, .pdf or .svg).")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure how well the built-in feature maps, or your own saliency map, predict fixations."""
    from etgtools.cli.inputs import controls_px, naming, open_location
    from etgtools.files.maps import read_maps, read_preview
    from gazemodel.maps import DEFAULT_DETECTOR, Target, builtin_maps
    from gazemodel.scoring.map_metrics import MetricSettings, score_maps, scoring_scene

    previews = target_picture, target_icon
    inputs = [image, fixations, controls, text_model, *previews, *(own_maps or [])]
    for written, kind in ((output, table_with("map", "metric", "value")), (figure, is_drawing)):
        refuse_replacing(written, kind, overwrite, inputs)
    check_figure_name(figure)
    if own_maps and (unused := text_model or target_picture or target_icon):
        raise InputError(f"{unused}: only the built-in maps use it; leave out either it or --map")
    settings = MetricSettings(radius_deg, patch, by_duration)
    place = open_location(image, [fixations], stated)
    scene, points_px = place.scene, controls_px(place, controls)
    if radius_deg > 0 and scene.width_deg is None:
        raise InputError(f"{image}: its width in degrees is unknown; give --width-deg, or --radius-deg 0")
    if own_maps:
        maps = read_maps(own_maps, scene)
    else:
        target = Target(*(read_preview(path) if path else None for path in previews))
        grid, detector = scoring_scene(scene, settings), text_model or DEFAULT_DETECTOR
        maps = builtin_maps(place.image(), scene, grid, target=target, detector=detector)
    with naming(fixations):
        scores = score_maps(maps, scene, place.fixations, settings, points_px)
    write_table(output, scores)
    if figure:
        from etgtools.plots.maps import feature_maps_figure
        from etgtools.plots.style import save_figure

        save_figure(feature_maps_figure(maps, place.image(1000)), figure)
    best = scores.loc[scores.loc[scores["metric"] == "auc", "value"].idxmax()]
    among = f", the highest of {len(maps)} maps" if len(maps) > 1 else ""
    typer.echo(f"{output}: {best['map']} has an AUC of {best['value']:.3f}{among}")
    by_map = scores.pivot_table("value", "map", "metric", sort=False)
    if tied := by_map.index[(by_map["cpa"] - by_map["cpa_ties"]).abs() > 0.1].tolist():
        typer.echo(f"Read cpa_ties, not cpa, for {', '.join(tied)}: too many pixels share one value.")


@app.command()
@option_groups(stated=Stated)
def discrimination(
    image: ImageArgument,
    fixations: FixationsArgument,
    output: OutputOption,
    stated: Stated,
    patch_width_deg: Annotated[float, typer.Option(help="The width of the patch in degrees.")] = 6,
    controls: ControlsOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Draw the average image patch at each task's fixations and at control points."""
    from etgtools.cli.inputs import controls_px, open_location
    from etgtools.plots.maps import discrimination_figure
    from etgtools.plots.style import save_figure
    from gazemodel.scoring.discrimination import discrimination_images

    refuse_replacing(output, is_drawing, overwrite, [image, fixations, controls])
    check_figure_name(output)
    place = open_location(image, [fixations], stated, needs_degrees=True)
    points_px = controls_px(place, controls)
    images = discrimination_images(place.image(), place.scene, place.fixations, points_px, patch_width_deg)
    save_figure(discrimination_figure(images, patch_width_deg), output)
    typer.echo(f"{output}: the mean patches at {'; '.join(images)}")


@app.command()
def detect_text(
    image: ImageArgument,
    output: OutputOption,
    detector: Annotated[
        str,
        typer.Option("--detector", "--text-model", help="opencv, swt, or a PP-OCR detection model (.onnx)."),
    ] = "opencv",
    threshold: Annotated[
        float, typer.Option(min=0.01, max=1, help="Mark pixels whose likelihood of text is at least this.")
    ] = 0.5,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a mask that exists.")] = False,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Detect text in a picture, and write a draft mask with an overlay for checking it."""
    from etgtools.files.images import read_image, write_image
    from etgtools.files.scenes import resolve_scene
    from etgtools.plots.overlays import mask_overlay
    from gazemodel import maps

    refuse_overwriting(output, image, Path(detector))
    if output.exists() and not overwrite:
        raise InputError(
            f"{output}: it exists and may hold corrections; choose another name, or add --overwrite"
        )
    overlay = output.with_name(f"{output.stem}_overlay.jpg")
    refuse_replacing(overlay, is_drawing, overwrite, [image])
    scene = resolve_scene(image, projection, width_deg)
    typer.echo(f"{image}: taken as {scene}")
    pixels = read_image(image)
    mask = maps.detect_text(pixels, scene, detector) >= threshold
    write_image(output, mask, DRAFT_NOTE)
    write_image(overlay, mask_overlay(pixels, mask), SIGNATURE)
    share = scene.area_share(mask)
    found = f"text over {share:.2%} of the scene" if mask.any() else "no text found"
    typer.echo(f"{output}: {found}. It is a draft: check it on {overlay} before you score against it.")

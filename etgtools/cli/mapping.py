"""Commands that put video and gaze on a panorama."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from etgtools.cli.options import (
    OutputOption,
    OverwriteOption,
    ProjectionOption,
    WidthDegOption,
    option_groups,
    progress_bar,
    with_flags,
)
from etgtools.cli.recordings import event_settings, read_options
from etgtools.files.kinds import SIGNATURE, is_drawing, refuse_replacing

if TYPE_CHECKING:
    from etgtools.events import EventSettings
    from etgtools.recordings import ReadOptions

app = typer.Typer()


@app.command("map")
@option_groups(reading=read_options, events=event_settings)
def map_command(
    video: Annotated[
        Path,
        typer.Argument(metavar="VIDEO", help="The scene video, a still picture, or a recording's folder."),
    ],
    panorama: Annotated[
        list[Path],
        typer.Option(
            metavar="PICTURE",
            help="A panorama of the place, or a flat photograph. For a walk, repeat this option for "
            "each picture.",
        ),
    ],
    output: OutputOption,
    reading: "ReadOptions",
    events: "EventSettings",
    gaze: Annotated[
        Path | None, typer.Argument(metavar="GAZE", help="The gaze export, or the recording's folder.")
    ] = None,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
    matcher: Annotated[
        Literal["tracking", "keypoints"],
        typer.Option(
            help="tracking follows the camera from frame to frame. keypoints matches every frame "
            "separately, and is much slower."
        ),
    ] = "tracking",
    sync_offset_ms: Annotated[
        float | None, typer.Option(help="How far the gaze lags behind the video. By default it is measured.")
    ] = None,
    max_error_deg: Annotated[
        float, typer.Option(help="Leave gaze unmapped if its estimated error is larger than this.")
    ] = 1.0,
) -> None:
    """Map one recording's gaze and fixations onto a panorama or photograph."""
    from etgtools.mapping import MappingSettings
    from etgtools.processing import map_recording

    if video.is_dir():
        from etgtools.recordings import scene_video

        video, gaze = scene_video(video, reading), gaze or video
        print(f"Video: {video}")
    settings = MappingSettings(projection, width_deg, matcher, sync_offset_ms, max_error_deg)
    with progress_bar(f"Mapping {video.name}") as progress:
        mapping = map_recording(video, gaze, panorama, settings, events, reading, progress, output=output)
    print(with_flags(f"{output}: {mapping}"))
    for warning in mapping.findings.warnings:
        print(with_flags(f"Warning: {warning}"), file=sys.stderr)


@app.command()
def render(
    mapped: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `etg map` wrote.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="NAME.mp4 for a video; NAME.png for one frame's matches.")
    ],
    time_ms: Annotated[float | None, typer.Option(help="For a .png: the time of the frame to draw.")] = None,
    rectified: Annotated[
        bool, typer.Option("--rectified", help="Warp the video onto its flat picture.")
    ] = False,
    location: Annotated[
        str | None, typer.Option(help="For a walk: show only the picture with this name.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Make a video of the gaze on the scene video and on the picture, side by side."""
    from etgtools.files.images import write_image
    from etgtools.processing import load_mapping, render_matches, render_video

    mapping = load_mapping(mapped)
    refuse_replacing(output, is_drawing, overwrite, mapping.plan.inputs)
    mapping = mapping.on(location) if location else mapping
    if output.suffix.lower() in (".png", ".jpg", ".jpeg") and not rectified:
        write_image(output, render_matches(mapping, time_ms), SIGNATURE)
    else:
        with progress_bar(f"Rendering {output.name}") as progress:
            render_video(mapping, output, progress, rectified)
    print(output)

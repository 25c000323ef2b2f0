"""Commands that read gaze and detect its events, and the options that other commands share with them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from etgtools.cli.options import OutputOption, OverwriteOption, option_groups, size_px, with_flags
from etgtools.events.settings import EventSettings, Method
from etgtools.files.kinds import is_drawing, refuse_replacing, table_with
from etgtools.files.writing import write_table
from etgtools.recordings.options import Coordinates, Eye, Origin, ReadOptions, TimeUnit, Units

if TYPE_CHECKING:
    import pandas as pd

    from etgtools.recordings import Recording

app = typer.Typer()
EVENT_NAMES = {
    "fixation": "fixations",
    "saccade": "saccades",
    "pursuit": "pursuits",
    "blink": "blinks",
    "loss": "losses",
}
GazeArgument = Annotated[Path, typer.Argument(metavar="GAZE", help="A gaze export, or a recording's folder.")]


def _help(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def read_options(
    frame_size: Annotated[
        str | None,
        _help("The size in pixels of the video or screen that the gaze coordinates refer to.", "WxH"),
    ] = None,
    field_deg: Annotated[float | None, _help("The horizontal field of view of that video or screen.")] = None,
    coordinates: Annotated[
        Coordinates | None, _help("What the gaze coordinates refer to, if the file does not say.")
    ] = None,
    participant: Annotated[str | None, _help("The participant to read, if the file holds several.")] = None,
    trial: Annotated[str | None, _help("The trial or stimulus to read, if the file holds several.")] = None,
    eye: Annotated[Eye | None, _help("The eye to read, for SMI gaze and for pupil size.")] = None,
    min_confidence: Annotated[
        float | None, _help("Treat samples with a lower confidence as lost. The default is 0.6.")
    ] = None,
    time_column: Annotated[str | None, _help("Plain table: the column of times.")] = None,
    x_column: Annotated[str | None, _help("Plain table: the column of horizontal positions.")] = None,
    y_column: Annotated[str | None, _help("Plain table: the column of vertical positions.")] = None,
    frame_column: Annotated[str | None, _help("Plain table: the column of video frames, from 0.")] = None,
    time_unit: Annotated[TimeUnit | None, _help("Plain table: unit of time.")] = None,
    units: Annotated[Units | None, _help("Plain table: unit of position.")] = None,
    origin: Annotated[Origin | None, _help("Plain table: where 0, 0 is. The default is top-left.")] = None,
    missing: Annotated[float | None, _help("Plain table: the number that marks lost gaze.")] = None,
) -> ReadOptions:
    given = {name: value for name, value in locals().items() if value is not None}
    if frame_size is not None:
        given["frame_size_px"] = size_px(given.pop("frame_size"), "--frame-size")
    return ReadOptions(**given)


def event_settings(
    method: Annotated[
        Method | None,
        _help("How to detect fixations. The default is dispersion; vendor takes them from the export."),
    ] = None,
    min_fixation_ms: Annotated[float | None, _help("The minimum duration of a fixation.")] = None,
    dispersion_deg: Annotated[
        float | None, _help("The maximum dispersion of a fixation: its x range plus its y range.")
    ] = None,
    dispersion_px: Annotated[float | None, _help("The same in pixels, for --method begaze.")] = None,
    velocity_deg_s: Annotated[float | None, _help("A fixed threshold for --method velocity.")] = None,
    merge_deg: Annotated[float | None, _help("Join neighbouring fixations that are this close.")] = None,
    no_pursuit: Annotated[
        bool,
        typer.Option(
            "--no-pursuit",
            "--head-fixed",
            help="Do not detect pursuit. Use this for gaze in degrees that is relative to the head.",
        ),
    ] = False,
) -> EventSettings:
    given = {name: value for name, value in locals().items() if value is not None}
    return EventSettings(pursuit=not given.pop("no_pursuit"), **given)


@app.command()
@option_groups(reading=read_options)
def convert(
    gaze: GazeArgument,
    reading: ReadOptions,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Where to write the table.")] = None,
    markers: Annotated[
        bool, typer.Option("--markers", help="List the markers in place of the gaze.")
    ] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Convert a gaze export into a plain table of time_ms, x_px and y_px."""
    from etgtools.recordings import read_recording, source_files

    if not (output or markers):
        raise typer.BadParameter("name the table to write, or ask for --markers", param_hint="--output")
    kind = table_with("time_ms", "marker" if markers else "blink")
    refuse_replacing(output, kind, overwrite, source_files(gaze))
    recording = read_recording(gaze, reading)
    if markers or output is None:
        return _list_markers(recording, output)
    table = recording.to_table()
    write_table(output, table)
    show_notes(recording)
    valid = table.iloc[:, 1].count()
    seconds = (table["time_ms"].iloc[-1] - table["time_ms"].iloc[0]) / 1000
    print(f"{output}: {len(table)} samples, {valid} valid, {seconds:.1f} s ({recording.device})")
    if recording.markers is not None:
        print(f"The export also has {len(recording.markers)} markers; --markers lists them.")


def _list_markers(recording: "Recording", output: Path | None) -> None:
    if recording.markers is None:
        print(f"{recording.path}: it has no markers")
        return
    for time_ms, name in recording.markers.itertuples(index=False):
        print(f"{time_ms:12.1f} ms  {name}")
    if output:
        write_table(output, recording.markers.rename(columns={"name": "marker"}))


@app.command()
@option_groups(reading=read_options, settings=event_settings)
def events(
    gaze: GazeArgument,
    output: OutputOption,
    reading: ReadOptions,
    settings: EventSettings,
    video: Annotated[
        Path | None, _help("The scene video, which is used to remove head rotation from the gaze.")
    ] = None,
    plot: Annotated[Path | None, _help("Also draw the gaze with its events, as PNG, PDF or SVG.")] = None,
    targets: Annotated[
        Path | None,
        _help("A table of calibration targets (start_ms, end_ms and position), to measure accuracy."),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Detect fixations, saccades, pursuit, blinks and loss, and report the data's quality."""
    from etgtools.events import data_quality, recording_events
    from etgtools.events.recordings import has_only_vendor_events, read_targets
    from etgtools.recordings import read_recording, source_files, with_frame_size

    for written, kind in ((output, table_with("kind", "start_ms", "end_ms")), (plot, is_drawing)):
        refuse_replacing(written, kind, overwrite, [*source_files(gaze), video, targets])
    if plot and (plot.suffix.lower() not in (".png", ".pdf", ".svg") or plot == output):
        raise typer.BadParameter(
            "give it a name of its own that ends in .png, .pdf or .svg", param_hint="--plot"
        )
    if video and targets:
        raise typer.BadParameter(
            "targets are positions in the camera's frame, so they cannot be used with --video",
            param_hint="--targets",
        )
    recording, stabilised = (
        _stabilised(gaze, reading, video) if video else (read_recording(gaze, reading), None)
    )
    takes_own_events = settings.method == "vendor" or has_only_vendor_events(recording)
    if plot or targets or not takes_own_events:
        recording = with_frame_size(recording)
    found = recording_events(recording, settings, stabilised)
    counts = found["kind"].value_counts()
    lines = [f"{output}: " + ", ".join(f"{counts.get(kind, 0)} {name}" for kind, name in EVENT_NAMES.items())]
    if "x_deg" in found or plot or targets:
        gaze_deg = recording.gaze_deg() if stabilised is None else stabilised
        known = targets and read_targets(targets, recording)
        lines.append(str(data_quality(gaze_deg, found if "x_deg" in found else None, known)))
    write_table(output, found)
    if plot:
        from etgtools.plots.style import save_figure
        from etgtools.plots.trace import trace_figure

        save_figure(trace_figure(gaze_deg, found), plot)
    show_notes(recording)
    if takes_own_events:
        typer.echo("Note: These events are the export's own.", err=True)
    elif recording.coordinates == "degrees" and settings.pursuit:
        typer.echo(
            "Note: If this gaze is relative to the head, pass --head-fixed.",
            err=True,
        )
    elif not video and recording.coordinates == "scene":
        typer.echo("Note: Without --video, a turn of the head cannot be removed from the gaze.", err=True)
    print(*lines, sep="\n")


def _stabilised(gaze: Path, reading: ReadOptions, video: Path) -> tuple["Recording", "pd.DataFrame"]:
    from etgtools.mapping import stabilise_gaze
    from etgtools.recordings import read_recording
    from etgtools.recordings.video import Video

    opened = Video(video)
    recording = read_recording(gaze, reading, (opened.width_px, opened.height_px), video)
    return recording, stabilise_gaze(opened, recording)


def show_notes(recording: "Recording") -> None:
    for note in recording.notes:
        typer.echo(with_flags(f"Note: {note}"), err=True)

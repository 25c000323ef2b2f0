"""Pupil Labs Neon and Invisible: the Timeseries export of Pupil Cloud, and the like one of Neon Player."""

from pathlib import Path

import pandas as pd

from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.files.text import read_head
from etgtools.recordings.clocks import FilmedSpan, FrameStamps, MissingTie, VideoClock
from etgtools.recordings.formats import pupil_labs
from etgtools.recordings.formats.pupil_labs import POSITION, RECORDING, SECTION, SPAN, TIME
from etgtools.recordings.formats.sidecars import read_json, table_beside
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, in_time_order
from etgtools.recordings.streams import Timeline, marker_table, pupil_table
from etgtools.recordings.video_parts import stamped_parts, videos_in
from gazemodel.errors import InputError

IN_FOLDER = ("gaze.csv",)
FRAMES, EVENTS, EYES, BLINKS = "world_timestamps.csv", "events.csv", "3d_eye_states.csv", "blinks.csv"
OWN_NAMES = ("gaze", "gaze_positions")
DIAMETERS = ["pupil diameter left [mm]", "pupil diameter right [mm]"]
DEEPEST_EXPORT = 4  # As in RECORDING/neon_player/exports/000/gaze.csv.


def recognises(head: list[str]) -> bool:
    return find_header(head, [TIME, *POSITION]) is not None


def _native_parts(path: Path) -> list[Path]:
    """The scene video of the native recording that an export lies in."""
    return next(filter(None, map(pupil_labs.scene_parts, path.resolve().parents[:DEEPEST_EXPORT])), [])


def companions(path: Path) -> list[Path]:
    parts = _native_parts(path)
    folders = [path.parent, *(part.parent for part in parts[:1])]
    return [
        *(
            folder / name
            for folder in folders
            for name in ("info.json", "wearer.json", *pupil_labs.LENS_FILES)
        ),
        *(path.with_name(name) for name in (FRAMES, EVENTS, EYES, BLINKS)),
        *(part.with_suffix(".time") for part in parts),
    ]


def videos(path: Path) -> list[Path]:
    """Neon Player draws the gaze into the video that it exports, so the native one is better."""
    beside = videos_in(path.parent) if path.stem in OWN_NAMES else []
    return _native_parts(path) + (beside if len(beside) == 1 else [])


def read(export: Export) -> list[Recording]:
    path, options = export.path, export.options
    numbers = [TIME, *POSITION, "worn", "blink id", "fixation id"]
    table = TableFile.open(path, [TIME, *POSITION]).read(numbers, text=[RECORDING, SECTION])
    given = [export.video] if export.video and stamped_parts(export.video) else []
    native = (given or _native_parts(path))[:1]
    folders = [path.parent, *(video.parent for video in native)]
    size_px = options.frame_size_px or export.video_size_px
    device, camera = pupil_labs.device_and_lens(folders, size_px)
    marks = table_beside(path, EVENTS, [TIME], ["name"], optional_text=[RECORDING])
    eyes = table_beside(path, EYES, [TIME, *DIAMETERS], optional_text=[RECORDING, SECTION])
    blinks = table_beside(path, BLINKS, SPAN) if "blink id" not in table else None

    recordings = []
    for (identity, section), rows in blocks(table, [RECORDING, SECTION]):
        rows = in_time_order(path, rows, TIME, "ns")
        if blinks is not None and len(blinks):
            rows["blink id"] = pupil_labs.span_numbers(rows[TIME].to_numpy(), blinks[SPAN].to_numpy())
        timeline, markers, pupil = Timeline(rows, TIME, "ns"), None, None
        if marks is not None:
            own = _part(marks, RECORDING, identity)
            markers = marker_table(timeline.time_ms(own[TIME]), own["name"])
        if eyes is not None:
            own = _part(_part(eyes, RECORDING, identity), SECTION, section)
            pupil = pupil_table(timeline.time_ms(own[TIME]), own[DIAMETERS].to_numpy(), "mm", options.eye)
        clock = _exported_clock(
            path, section, timeline, read_json(pupil_labs.first_file(folders, "info.json"))
        )
        if given:
            clock = pupil_labs.native_clock(given[0], timeline)
        elif native and (export.video is None or isinstance(clock, MissingTie)):
            clock = pupil_labs.native_clock(native[0], timeline, otherwise=clock)
        samples, events = pupil_labs.samples_and_events(rows)
        recordings.append(
            Recording(
                name=path.resolve().parent.name if path.stem in OWN_NAMES else path.stem,
                samples=samples,
                path=path,
                device=device,
                participant=pupil_labs.wearer(folders),
                trial=section,
                frame_size_px=(camera.width_px, camera.height_px) if camera else size_px,
                camera=camera,
                clock=clock,
                events=events,
                markers=markers,
                pupil=pupil,
            )
        )
    return recordings


def _part(table: pd.DataFrame, column: str, value: str | None) -> pd.DataFrame:
    return table[table[column] == value] if value and column in table else table


def _exported_clock(path: Path, section: str | None, timeline: Timeline, info: dict) -> VideoClock:
    """The tie to the video that was exported with the gaze, or to Pupil Cloud's of the whole recording."""
    file = path.with_name(FRAMES)
    if not (file.is_file() and find_header(read_head(file), [TIME])):
        return MissingTie(
            f"{file}: no such table of {TIME!r}, and gaze starts seconds after the video; put it beside the "
            "gaze, or use the native video in its own folder"
        )
    frames = _part(TableFile.open(file, [TIME]).read([TIME], text=[SECTION]), SECTION, section)
    gaze_ns = timeline.rows[TIME]
    if frames.empty or frames[TIME].min() > gaze_ns.max() or frames[TIME].max() < gaze_ns.min():
        raise InputError(
            f"{file}: its frames are not from this recording; put the one exported with the gaze here"
        )
    clock: VideoClock = pupil_labs.other_video(file)
    if isinstance(start_ns := info.get("start_time"), int) and isinstance(info.get("duration"), int):
        start_ms, end_ms = timeline.time_ms([start_ns, start_ns + info["duration"]])
        clock = FilmedSpan(start_ms, end_ms, otherwise=clock)
    return FrameStamps(timeline.time_ms(in_time_order(file, frames, TIME, "ns")[TIME]), clock)

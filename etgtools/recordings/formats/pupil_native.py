"""Pupil Labs Neon and Invisible: a recording as it lies on the phone, read by the maker's own library."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etgtools.recordings.formats import pupil_labs
from etgtools.recordings.formats.pupil_labs import POSITION, TIME
from etgtools.recordings.formats.sidecars import understanding
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import in_time_order
from etgtools.recordings.streams import Timeline, marker_table, pupil_table
from etgtools.recordings.video_parts import stamped_parts
from gazemodel.arrays import Array
from gazemodel.errors import InputError

IN_FOLDER = ("gaze_200hz.raw", "gaze ps1.raw", "gaze ps*.raw")
UNWRITTEN_BYTES = 1600  # A second of gaze, which a phone that dies may not have written to both files.
FILE_NAME = re.compile(r"gaze(_200hz| ps\d+)\.raw")
STREAM_FILE = re.compile(
    r"(gaze|worn|blinks|fixations|eye_state|event)(_200hz| ps\d+)?\.(raw|time|txt|dtype)"
)


def recognises(head: list[str]) -> bool:
    return False  # Its files have no header, so they go by `FILE_NAME`.


def companions(path: Path) -> list[Path]:
    named = [path.with_name(name) for name in ("info.json", "wearer.json", *pupil_labs.LENS_FILES)]
    streams = sorted(file for file in path.parent.iterdir() if STREAM_FILE.fullmatch(file.name))
    return [*named, *streams, *pupil_labs.scene_parts(path.parent, ".time")]


def videos(path: Path) -> list[Path]:
    return pupil_labs.scene_parts(path.parent)


def read(export: Export) -> list[Recording]:
    path, folder = export.path, export.path.parent
    _check_parts(folder)
    with understanding(folder):
        rows = in_time_order(path, _gaze_rows(folder), TIME, "ns")
        timeline, markers, pupil = Timeline(rows, TIME, "ns"), None, None
        if (events := _stream(folder, "events", "event.txt")) is not None:
            markers = marker_table(timeline.time_ms(events.time), events.event)
        if (eyes := _stream(folder, "pupil", "eye_state ps*.raw")) is not None:
            diameters_mm = np.column_stack([eyes.diameter_left, eyes.diameter_right])
            pupil = pupil_table(timeline.time_ms(eyes.time), diameters_mm, "mm", export.options.eye)
    samples, vendor_events = pupil_labs.samples_and_events(rows)
    device, camera = pupil_labs.device_and_lens([folder], export.video_size_px)
    if export.video and stamped_parts(export.video):
        clock = pupil_labs.native_clock(export.video, timeline)
    else:
        clock = pupil_labs.native_clock([*videos(path), path][0], timeline, pupil_labs.other_video(folder))
    return [
        Recording(
            name=folder.resolve().name,
            samples=samples,
            path=path,
            device=device,
            participant=pupil_labs.wearer([folder]),
            frame_size_px=(camera.width_px, camera.height_px) if camera else export.options.frame_size_px,
            camera=camera,
            clock=clock,
            events=vendor_events,
            markers=markers,
            pupil=pupil,
        )
    ]


def _check_parts(folder: Path) -> None:
    """The library joins the parts end to end, so a short one would shift all later gaze in time."""
    parts = (file for file in folder.iterdir() if FILE_NAME.fullmatch(file.name))
    *earlier, last = sorted(parts, key=lambda part: ("ps" in part.name, len(part.name), part.name))
    for raw in (*earlier, last):
        if not (stamps := raw.with_suffix(".time")).is_file():
            raise InputError(f"{stamps}: no such file; copy the whole recording again")
        if abs(raw.stat().st_size - stamps.stat().st_size) > UNWRITTEN_BYTES * (raw == last):
            raise InputError(f"{raw}: truncated, as it is not as long as {stamps.name}; copy both again")


def _stream(folder: Path, name: str, files: str) -> Any:
    """One of the library's streams, or None if the phone did not record it."""
    from pupil_labs.neon_recording import NeonRecording

    if not any(file.stat().st_size for file in folder.glob(files)):
        return None
    try:
        return getattr(NeonRecording(folder), name)
    except NeonRecording.SensorError as error:
        raise InputError(
            f"{folder}: {files} is truncated or damaged ({error.__cause__}); copy the recording again"
        ) from error


def _gaze_rows(folder: Path) -> pd.DataFrame:
    """The gaze in the columns of an export."""
    if (gaze := _stream(folder, "gaze", "gaze*.raw")) is None:
        return pd.DataFrame()
    stamps_ns = np.asarray(gaze.time)
    rows = pd.DataFrame(np.asarray(gaze.point, float), columns=POSITION).assign(**{TIME: stamps_ns})
    if (worn := _stream(folder, "worn", "worn*.raw")) is not None:
        # It may have the phone's own rate, while the gaze was computed again at 200 Hz.
        rows["worn"] = np.asarray(worn.worn)[(np.searchsorted(worn.time, stamps_ns, "right") - 1).clip(min=0)]
    for name, column in (("blinks", "blink id"), ("fixations", "fixation id")):
        if (events := _stream(folder, name, f"{name} ps*.raw")) is not None:
            spans_ns: Array = np.column_stack([events.start_time, events.stop_time])
            rows[column] = pupil_labs.span_numbers(stamps_ns, spans_ns)
    return rows

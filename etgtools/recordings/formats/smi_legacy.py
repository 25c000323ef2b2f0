"""The samples export of the IDF Converter, and of BeGaze before version 3.7."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.recordings.clocks import FrameNumbers
from etgtools.recordings.formats import smi
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, clock_fields, in_time_order
from etgtools.recordings.streams import Timeline, marker_table, pupil_table
from gazemodel.arrays import Array

POSITIONS = {eye: [f"{eye} POR {axis} [px]" for axis in "XY"] for eye in "BLR"}
# Messages have four cells of their own, whatever the header says.
NOT_SAMPLES = r"#|(?:\w*\W){0,2} *MSG\b"
# A pattern that starts with a line's end is found ten times as fast as one that starts with "^".
MESSAGE = re.compile(rb'\n"?(\d++)[^\w\n]+MSG[^\w\n]+(\d+)"?[\t,; ]+([^\n]*)', re.IGNORECASE)
DIAMETERS = {
    "mm": [[f"{eye} {kind} Diameter [mm]" for eye in "LR"] for kind in ("Pupil", "Mapped")],
    "px": [["L Dia X [px]", "R Dia X [px]"]],
}
companions = smi.companions


def recognises(head: list[str]) -> bool:
    return any(find_header(head, ["Time", x]) for x, _ in POSITIONS.values()) or (
        find_header(head, ["Time", "Type", "Trial"]) is not None and head[0].startswith("##")
    )


def read(export: Export) -> list[Recording]:
    path, options = export.path, export.options
    file = TableFile.open(path, ["Time", "Type"])
    eyes = smi.chosen_eyes(path, file.header, POSITIONS, options)
    positions = [POSITIONS[eye] for eye in eyes]
    labels = [f"{eye if file.header.has(f'{eye} Event Info') else 'B'} Event Info" for eye in eyes]
    unit, diameters = smi.pupil_columns(file.header, DIAMETERS)
    table = file.read(
        numbers=["Time", *diameters, *(name for pair in positions for name in pair)],
        text=["Type", "Trial", "Stimulus", "Frame", *labels],
        skip_rows=NOT_SAMPLES,
    )
    table = table[~table["Type"].isin(["MSG", "msg"])]
    above, binocular = file.head[: file.header.line], file.header.has(*POSITIONS["B"])
    size_px = smi.size_in(smi.stated(above, "Calibration Area"))
    recordings, messages = [], MESSAGE.findall(file.content.replace(b"\r", b"\n"))
    for (trial, stimulus), rows in blocks(table, ["Trial", "Stimulus"]):
        rows = rows.assign(**_frames(path, rows))
        rows = in_time_order(
            path, rows, "Time", "us", frames=(30 * rows["second"] + rows["frame"]).to_numpy()
        )
        samples, events = smi.gaze_and_events(rows, positions, labels)
        clock = _clock(rows)
        coordinates = smi.legacy_coordinates(above, trial, stimulus, binocular, filmed=clock is not None)
        names = smi.stated(above, "Subject") or None, trial, stimulus
        recording = smi.smi_recording(
            path, options, names, coordinates, samples, events, clock, size_px, _screen_deg(above)
        )
        own = [(int(time), text.decode()) for time, of, text in messages if trial in (None, of.decode())]
        marked_ms = Timeline(rows, "Time", "us").time_ms([time for time, _ in own])
        markers = marker_table(marked_ms, [smi.message_text(text) for _, text in own])
        sizes = rows.reindex(columns=diameters).to_numpy(float)
        pupil = pupil_table(rows["time_ms"], sizes, unit, options.eye)
        recordings.append(replace(recording, markers=markers, pupil=pupil))
    return smi.noting_blinks(recordings, labelled=labels[0] in table)


def _frames(path: Path, rows: pd.DataFrame) -> dict[str, Array | float]:
    """`Frame` is a number, or a time whose last field counts frames. Screen trackers leave it empty or -1."""
    if "Frame" not in rows:
        return {"second": 0.0, "frame": np.nan}
    pattern = r"(?:(\d+):(\d\d):(\d\d):)?(-?\d+)(?:[.,]0+)?"
    *clock, frame = clock_fields(path, rows["Frame"], pattern, "00:01:02:23").T
    return {"second": np.dot([3600, 60, 1], clock), "frame": np.where(frame < 0, np.nan, frame)}


def _clock(rows: pd.DataFrame) -> FrameNumbers | None:
    if rows["frame"].nunique() < 2:
        return None
    return FrameNumbers(*rows[["time_ms", "frame", "second"]].to_numpy(float).T)


def _screen_deg(above: list[str]) -> float | None:
    size_mm = smi.size_in(smi.stated(above, "Stimulus Dimension [mm]"))
    distance_mm = smi.stated(above, "Head Distance [mm]")
    if size_mm is None or not distance_mm.isdecimal():
        return None
    return math.degrees(2 * math.atan2(size_mm[0] / 2, int(distance_mm))) % 180 or None

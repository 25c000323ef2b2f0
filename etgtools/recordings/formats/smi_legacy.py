"""The samples export of the IDF Converter, and of BeGaze before version 3.7."""

import math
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

POSITIONS = {eye: [f"{eye} POR {axis} [px]" for axis in "XY"] for eye in "BLR"}
# Messages have four cells of their own, whatever the header says.
NOT_SAMPLES = r"#|(?:\w*\W){0,2} *MSG\b"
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
    table = file.read(
        numbers=["Time", *(name for pair in positions for name in pair)],
        text=["Type", "Trial", "Stimulus", "Frame", *labels],
        skip_rows=NOT_SAMPLES,
    )
    table = table[~table["Type"].isin(["MSG", "msg"])]
    above, binocular = file.head[: file.header.line], file.header.has(*POSITIONS["B"])
    size_px = smi.size_in(smi.stated(above, "Calibration Area"))
    recordings = []
    for (trial, stimulus), rows in blocks(table, ["Trial", "Stimulus"]):
        rows = in_time_order(path, rows, "Time", "us")
        samples, events = smi.gaze_and_events(rows, positions, labels)
        clock = _clock(path, rows) if "Frame" in rows else None
        coordinates = smi.legacy_coordinates(above, trial, stimulus, binocular, filmed=clock is not None)
        names = smi.stated(above, "Subject") or None, trial, stimulus
        recordings.append(
            smi.smi_recording(
                path, options, names, coordinates, samples, events, clock, size_px, _screen_deg(above)
            )
        )
    return smi.noting_blinks(recordings, labelled=labels[0] in table)


def _clock(path: Path, rows: pd.DataFrame) -> FrameNumbers | None:
    """`Frame` is a number, or a time whose last field counts frames. Screen trackers leave it empty or -1."""
    pattern = r"(?:(\d+):(\d\d):(\d\d):)?(-?\d+)(?:[.,]0+)?"
    *clock, frame = clock_fields(path, rows["Frame"], pattern, "00:01:02:23").T
    second, frame = np.dot([3600, 60, 1], clock), np.where(frame < 0, np.nan, frame)
    if len(np.unique(frame[np.isfinite(frame)])) < 2:
        return None
    return FrameNumbers(rows["time_ms"].to_numpy(float), frame, second)


def _screen_deg(above: list[str]) -> float | None:
    size_mm = smi.size_in(smi.stated(above, "Stimulus Dimension [mm]"))
    distance_mm = smi.stated(above, "Head Distance [mm]")
    if size_mm is None or not distance_mm.isdecimal():
        return None
    return math.degrees(2 * math.atan2(size_mm[0] / 2, int(distance_mm))) % 180 or None

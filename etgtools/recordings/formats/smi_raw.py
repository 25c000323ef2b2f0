"""BeGaze's raw data export, from version 3.7."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from etgtools.files.headers import find_header, name_key, split_cells
from etgtools.files.tables import TableFile
from etgtools.recordings.clocks import FrameTimes
from etgtools.recordings.formats import smi
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, clock_fields, in_time_order
from etgtools.recordings.streams import Timeline, marker_table, pupil_table

TIME, VIDEO_TIME, GROUP = "RecordingTime [ms]", "Video Time [h:m:s:ms]", "Category Group"
BLOCK = ["Participant", "Trial", "Stimulus"]
POSITIONS = {
    eye: [f"Point of Regard {eye} {axis} [px]" for axis in "XY"] for eye in ("Binocular", "Left", "Right")
}
DIAMETERS = {
    "mm": [["Pupil Diameter Left [mm]", "Pupil Diameter Right [mm]"]],
    "px": [["Pupil Size Left X [px]", "Pupil Size Right X [px]"]],
}
MESSAGE = re.compile("user event|separator|annotation|left click|right click|scroll", re.IGNORECASE)
MESSAGE_TEXT = ["Annotation Name", "Content"]
companions = smi.companions


def recognises(head: list[str]) -> bool:
    return find_header(head, [TIME]) is not None


def read(export: Export) -> list[Recording]:
    path, options = export.path, export.options
    file = TableFile.open(path, [TIME])
    eyes = smi.chosen_eyes(path, file.header, POSITIONS, options)
    positions = [POSITIONS[eye] for eye in eyes]
    labels = [f"Category {eye if file.header.has(f'Category {eye}') else 'Binocular'}" for eye in eyes]
    number = labels[0].replace("Category", "Index")
    unit, diameters = smi.pupil_columns(file.header, DIAMETERS)
    table = file.read(
        numbers=[TIME, number, *diameters, *(name for pair in positions for name in pair)],
        text=[*BLOCK, GROUP, VIDEO_TIME, *labels, *MESSAGE_TEXT],
    )
    table["is_message"] = False
    if (sorter := GROUP if GROUP in table else labels[0]) in table:
        values = table[sorter].dropna().unique()
        messages = [v for v in values if (v.casefold() != "eye" if sorter == GROUP else MESSAGE.match(v))]
        table["is_message"] = table[sorter].isin(messages)
    table["frame_ms"] = np.nan
    if VIDEO_TIME in table:
        cells = table[VIDEO_TIME].mask(table["is_message"])
        fields = clock_fields(path, cells, r"(\d+):(\d\d):(\d\d)[:.,](\d{3})", "00:01:02:033")
        table["frame_ms"] = fields @ [3_600_000, 60_000, 1000, 1]

    recordings = []
    for (participant, trial, stimulus), block in blocks(table, BLOCK):
        rows, said = block[~block["is_message"]], block[block["is_message"]]
        if rows.empty and not table["is_message"].all():
            continue
        rows = in_time_order(path, rows, TIME, "ms", frames=rows["frame_ms"].to_numpy())
        samples, events = smi.gaze_and_events(rows, positions, labels, number)
        time_ms, frame_ms = samples["time_ms"].to_numpy(), rows["frame_ms"].to_numpy()
        clock = FrameTimes(time_ms, frame_ms) if np.isfinite(frame_ms).any() else None
        binocular = file.header.has(*POSITIONS["Binocular"])
        coordinates = smi.coordinates_of(trial, stimulus, binocular, filmed=clock is not None)
        names, size_px = (participant, trial, stimulus), _stated_size(file, participant)
        recording = smi.smi_recording(path, options, names, coordinates, samples, events, clock, size_px)
        marker_names = [_marker_name(row, labels[0], number) for _, row in said.iterrows()]
        markers = marker_table(Timeline(rows, TIME, "ms").time_ms(said[TIME]), marker_names)
        pupil = pupil_table(time_ms, rows.reindex(columns=diameters).to_numpy(float), unit, options.eye)
        recordings.append(replace(recording, markers=markers, pupil=pupil))
    return smi.noting_blinks(recordings, labelled=labels[0] in table)


def _marker_name(row: pd.Series, label: str, number: str) -> str | None:
    """A user event's text or an annotation's name. The two ends of an interval share one name."""
    row = row[row != "-"].dropna()
    category, text = row.get(label, ""), next((row[name] for name in MESSAGE_TEXT if name in row), None)
    if text is None:
        return f"{category} {row.get(number, 0):.0f}" if category.casefold() == "user event" else None
    edge = re.search(r" (start|end)$", category.casefold())
    return smi.message_text(text) + (edge[0] if edge else "")


def _stated_size(file: TableFile, participant: str | None) -> tuple[int, int] | None:
    """The frame size in the optional table above the data: this participant's, or else everybody's."""
    above = file.head[: file.header.line]
    if (header := find_header(above, ["Calibration Area [px]"])) is None:
        return None
    place = [name_key(name) for name in header.names].index(name_key("Calibration Area [px]"))
    rows = [
        row for line in above[header.line + 1 :] if len(row := split_cells(line, header.separator)) > place
    ]
    sizes = {smi.size_in(row[place]) for row in [row for row in rows if participant in row] or rows} - {None}
    return sizes.pop() if len(sizes) == 1 else None

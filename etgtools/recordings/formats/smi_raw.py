"""BeGaze's raw data export, from version 3.7."""

import numpy as np

from etgtools.files.headers import find_header, name_key, split_cells
from etgtools.files.tables import TableFile
from etgtools.recordings.clocks import FrameTimes
from etgtools.recordings.formats import smi
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, clock_fields, in_time_order

TIME, VIDEO_TIME, GROUP = "RecordingTime [ms]", "Video Time [h:m:s:ms]", "Category Group"
BLOCK = ["Participant", "Trial", "Stimulus"]
POSITIONS = {
    eye: [f"Point of Regard {eye} {axis} [px]" for axis in "XY"] for eye in ("Binocular", "Left", "Right")
}
MESSAGES = ("user event", "separator", "annotation", "left click", "right click", "scroll")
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
    table = file.read(
        numbers=[TIME, number, *(name for pair in positions for name in pair)],
        text=[*BLOCK, GROUP, VIDEO_TIME, *labels],
    )
    if (sorter := GROUP if GROUP in table else labels[0]) in table:
        values = table[sorter].dropna().unique()
        messages = [
            v for v in values if (v.casefold() != "eye" if sorter == GROUP else v.casefold() in MESSAGES)
        ]
        table = table[~table[sorter].isin(messages)]

    recordings = []
    for (participant, trial, stimulus), rows in blocks(table, BLOCK):
        rows = in_time_order(path, rows, TIME, "ms")
        samples, events = smi.gaze_and_events(rows, positions, labels, number)
        clock = None
        if VIDEO_TIME in rows:
            fields = clock_fields(path, rows[VIDEO_TIME], r"(\d+):(\d\d):(\d\d)[:.,](\d{3})", "00:01:02:033")
            frame_ms = fields @ [3_600_000, 60_000, 1000, 1]
            clock = (
                FrameTimes(samples["time_ms"].to_numpy(), frame_ms) if np.isfinite(frame_ms).any() else None
            )
        binocular = file.header.has(*POSITIONS["Binocular"])
        coordinates = smi.coordinates_of(trial, stimulus, binocular, filmed=clock is not None)
        names, size_px = (participant, trial, stimulus), _stated_size(file, participant)
        recordings.append(
            smi.smi_recording(path, options, names, coordinates, samples, events, clock, size_px)
        )
    return smi.noting_blinks(recordings, labelled=labels[0] in table)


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

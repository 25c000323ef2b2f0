"""BeGaze's tables with one row per event: Event Statistics, and the older Fixation Details."""

from etgtools.files.cells import refuse_cells
from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.files.text import read_head
from etgtools.recordings.formats import smi
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, event_table
from gazemodel.errors import InputError

TIMES = (
    ["Event Start Trial Time [ms]", "Event End Trial Time [ms]", "Event Duration [ms]"],
    ["Fixation Start [ms]", "Fixation End [ms]", "Fixation Duration [ms]"],
)
POSITIONS = (
    ["Visual Intake Position X [px]", "Visual Intake Position Y [px]"],
    ["Fixation Position X [px]", "Fixation Position Y [px]"],
    ["Position X", "Position Y"],
)
NAMES = ["Participant", "Subject", "Trial", "Stimulus"]


def recognises(head: list[str]) -> bool:
    return _time_columns(head) is not None


def _time_columns(head: list[str]) -> list[str] | None:
    return next((times for times in TIMES if find_header(head, times[:1])), None)


def read(export: Export) -> list[Recording]:
    path, options = export.path, export.options
    start, end, duration = _time_columns(read_head(path)) or TIMES[0]
    file = TableFile.open(path, [start])
    position = next((names for names in POSITIONS if file.header.has(*names)), None)
    if position is None or not (file.header.has(end) or file.header.has(duration)):
        raise InputError(f"{path}: the events lack their end or position; export them with both")
    text = [*NAMES, "Category", "Eye", "Eye L/R"]
    table = file.read([start, end, duration, *position], text)
    table["kind"] = smi.event_kinds(table["Category"]) if "Category" in table else "fixation"
    table = table[table["kind"] != ""]
    table[end] = table[end] if end in table else table[start] + table[duration]
    table[duration] = table[duration] if duration in table else table[end] - table[start]
    refuse_cells(
        path, table[end], ~(table[end] >= table[start]), "but must follow the start; export it again"
    )

    binocular = position == POSITIONS[0]
    if (column := "Eye" if "Eye" in table else "Eye L/R") in table:
        initials = table[column].str[0].str.upper()
        wanted = options.eye[0].upper() if options.eye in ("left", "right") else "BLR"
        eye = next((eye for eye in wanted if (initials == eye).any()), None)
        table, binocular = table[initials == eye], binocular or eye == "B"
    if table.empty:
        raise InputError(f"{path}: it has no events, or none for that eye; check the export and `eye`")

    recordings = []
    for (participant, subject, trial, stimulus), rows in blocks(table, NAMES):
        times = rows[[start, end, duration]].to_numpy(float).T
        xy = rows[position].to_numpy(float)
        events = event_table(rows["kind"].to_numpy(), times[0], times[1], times[2], xy)
        coordinates = smi.coordinates_of(trial, stimulus, binocular, filmed=False)
        names = participant or subject, trial, stimulus
        recordings.append(smi.smi_recording(path, options, names, coordinates, None, events))
    return recordings

"""The events export of the IDF Event Detector, and of BeGaze before version 3.7: several tables, mixed."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.cells import refuse_cells, to_numbers
from etgtools.files.headers import find_header, name_key, split_cells
from etgtools.files.text import read_utf8
from etgtools.recordings.formats import smi
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, event_table
from etgtools.recordings.streams import marker_table
from gazemodel.errors import InputError

TIMES, POSITION = ["Start", "End", "Duration"], ["Location X", "Location Y"]
EVENT_ROW = re.compile(r'"?(fixation|saccade|blink) ([BLR])"? *([\t,;])', re.IGNORECASE)
USER_EVENT = re.compile(r'"?UserEvent\W+(\d+)\W+\d+\W+(\d+)"?[\t,;](.*)', re.IGNORECASE)
EYES = {"left": "L", "right": "R"}


def recognises(head: list[str]) -> bool:
    return any(name_key("Table Header for Fixations") in name_key(line) for line in head)


def read(export: Export) -> list[Recording]:
    path, options = export.path, export.options
    text = read_utf8(path).decode()
    # Editors turn tabs into runs of spaces.
    lines = re.sub(" {2,}", "\t", text).splitlines()
    table = _event_rows(path, lines)
    eyes = [EYES[options.eye]] if options.eye in EYES else ["B", "L", "R"]
    if not (eye := next((eye for eye in eyes if (table["eye"] == eye).any()), None)):
        raise InputError(f"{path}: there are no events for that eye; choose another with `eye`")
    above = lines[:100]
    stimulus, recordings = smi.stated(above, "Stimulus") or None, []
    for (trial,), rows in blocks(table[table["eye"] == eye], ["Trial"]):
        start_ms, end_ms, duration_ms = ((rows[TIMES].to_numpy() - [*[rows["Start"].min()] * 2, 0]) / 1000).T
        events = event_table(
            rows["kind"].to_numpy(), start_ms, end_ms, duration_ms, rows[POSITION].to_numpy()
        )
        coordinates = smi.legacy_coordinates(above, trial, stimulus, binocular=eye == "B", filmed=False)
        names = smi.stated(above, "Subject") or None, trial, stimulus
        said = [found for found in map(USER_EVENT.match, lines) if found and found[1] == trial]
        marked_ms = (np.array([int(found[2]) for found in said]) - rows["Start"].min()) / 1000
        markers = marker_table(marked_ms, [smi.message_text(found[3]) for found in said])
        recording = smi.smi_recording(path, options, names, coordinates, None, events)
        recordings.append(replace(recording, markers=markers))
    return recordings


def _event_rows(path: Path, lines: list[str]) -> pd.DataFrame:
    """All tables begin with the same columns, so that of the fixations serves for them all."""
    header = find_header(lines[:200], ["Event Type", "Trial", *TIMES, *POSITION])
    if header is None:
        raise InputError(f"{path}: the fixation table lacks its start, end or location; export it with them")
    keys = [name_key(name) for name in header.names if name]
    places = [keys.index(name_key(name)) for name in ("Trial", *TIMES, *POSITION)]
    rows, separator = {}, header.separator
    widths: dict[str, int] = {}
    for number, line in enumerate(lines, start=1):
        if not (found := EVENT_ROW.match(line)):
            continue
        kind, separator = found[1].lower(), found[3]
        cells = split_cells(line.rstrip(separator), separator)
        wanted = places if kind == "fixation" else places[: -len(POSITION)]
        if len(cells) <= max(wanted) or (number == len(lines) and len(cells) < widths.get(kind, 0)):
            raise InputError(f"{path}: line {number} is truncated; copy or export the file again")
        if kind == "fixation" and len(cells) > len(keys):
            raise InputError(
                f"{path}: line {number} has more cells than the header; export it with decimal points"
            )
        widths[kind] = len(cells)
        rows[number] = [kind, found[2].upper(), *(cells[place] for place in wanted), "", ""][
            : len(places) + 2
        ]
    if not rows:
        raise InputError(f"{path}: there are no events in it; copy or export the file again")
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["kind", "eye", "Trial", *TIMES, *POSITION])
    table[TIMES + POSITION] = to_numbers(path, table[TIMES + POSITION], separator)
    # This also finds a last line that was cut off within its duration.
    unsound = ~((table["End"] - table["Start"] - table["Duration"]).abs() <= 2000)
    refuse_cells(
        path,
        table["Duration"],
        unsound,
        "which is not the event's end minus its start; the file is truncated or was changed",
    )
    return table

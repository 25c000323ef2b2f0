"""Pupil Cloud's Reference Image Mapper: fixations, and gaze, that lie on a picture already."""

from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.cells import refuse_cells, refuse_summary
from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.recordings.formats.pupil_labs import RECORDING, SECTION, SPAN, TIME
from etgtools.recordings.formats.sidecars import table_beside
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, event_table, in_time_order, labelled_events, sample_table
from gazemodel.errors import InputError

FIXATION_FOUND, GAZE_FOUND = (f"{what} detected in reference image" for what in ("fixation", "gaze"))
FIXATION = ["fixation x [px]", "fixation y [px]"]
GAZE = [f"gaze position in reference image {axis} [px]" for axis in "xy"]
START, NAME, WEARER = "section start time [ns]", "recording name", "wearer name"


def recognises(head: list[str]) -> bool:
    return any(find_header(head, [name]) for name in (FIXATION_FOUND, GAZE_FOUND))


def companions(path: Path) -> list[Path]:
    return [path.with_name(name) for name in ("sections.csv", "fixations.csv")]


def read(export: Export) -> list[Recording]:
    """Given the gaze, the fixations are still those of `fixations.csv` if that lies beside it."""
    path, (_, beside) = export.path, companions(export.path)
    file, gaze = TableFile.open(path), None
    if find_header(file.head, [GAZE_FOUND]):
        gaze = _rows(path, [TIME, *GAZE], GAZE_FOUND, ["fixation id", "blink id"])
    listed = path if gaze is None else beside
    fixations = (
        _rows(listed, [*SPAN, *FIXATION], FIXATION_FOUND, ["duration [ms]"]) if listed.is_file() else None
    )
    sections = table_beside(
        path, "sections.csv", [START], [SECTION], optional_text=[NAME, WEARER, "wearer id"]
    )
    about = {} if sections is None else {row[SECTION]: row for _, row in sections.iterrows()}

    recordings = []
    for (section, identity), rows in blocks(fixations if gaze is None else gaze, [SECTION, RECORDING]):
        if rows.empty:
            raise InputError(f"{path}: there is nothing under the header; export it again")
        known = about[section].dropna() if section in about else {}
        zero_ns = known.get(START, rows[SPAN[0] if gaze is None else TIME].min())
        samples, events = sample_table(np.empty(0), np.empty((0, 2))), None
        if gaze is not None:
            rows = in_time_order(path, rows, TIME, "ns", zero=zero_ns)
            ids = rows.reindex(columns=["fixation id", "blink id"]).to_numpy(float).T
            samples = sample_table(rows["time_ms"], rows[GAZE].to_numpy(float), blink=np.isfinite(ids[1]))
            events = labelled_events(samples, np.where(np.isfinite(ids[0]), "fixation", ""), ids[0])
        if fixations is not None:
            events = _events(listed, fixations[fixations[SECTION] == section], zero_ns)
        recordings.append(
            Recording(
                name=known.get(NAME) or identity or path.stem,
                samples=samples,
                path=path,
                device="Pupil Cloud's Reference Image Mapper",
                coordinates="reference",
                participant=known.get(WEARER) or known.get("wearer id") or identity,
                trial=section,
                events=events,
            )
        )
    return recordings


def _rows(path: Path, numbers: list[str], found: str, optional: list[str]) -> pd.DataFrame:
    """`numbers` ends with the position, which counts only where the picture was `found`."""
    file = TableFile.open(path, [SECTION, *numbers, found])
    rows = file.read([*numbers, *optional], text=[SECTION, RECORDING], flags=[found])
    refuse_summary(path, rows)
    refuse_cells(path, rows[SECTION], rows[SECTION].isna(), "but every row needs one; export it again")
    rows[numbers[-2:]] = rows[numbers[-2:]].astype(float).where(rows[found], axis=0)
    return rows


def _events(path: Path, rows: pd.DataFrame, zero_ns: int) -> pd.DataFrame:
    start_ms, end_ms = ((rows[SPAN].to_numpy() - zero_ns) / 1e6).T
    refuse_cells(path, rows[SPAN[0]], rows[SPAN[0]].isna(), "but every fixation needs one; export it again")
    advice = "not after the start, as when a spreadsheet has rounded it; use the file as it was exported"
    refuse_cells(path, rows[SPAN[1]], pd.Series(~(end_ms > start_ms), rows.index), advice)
    duration_ms = rows["duration [ms]"].to_numpy(float) if "duration [ms]" in rows else end_ms - start_ms
    return event_table(
        np.full(len(rows), "fixation"), start_ms, end_ms, duration_ms, rows[FIXATION].to_numpy()
    )

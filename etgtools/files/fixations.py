"""Fixation tables."""

from pathlib import Path

import pandas as pd

from etgtools.files.cells import one_spelling, refuse_cells, refuse_summary, unmerged
from etgtools.files.tables import IDENTIFIERS, TableFile
from gazemodel.errors import InputError
from gazemodel.fixations import NOT_LOCATED, SIZE_COLUMNS

POSITION = ["pano_x", "pano_y"]
TIMES = ("start_ms", "end_ms", "duration_ms", "video_time_ms")
NUMBERS = (*POSITION, *TIMES, *SIZE_COLUMNS, "error_deg", "x_px", "y_px", "guess_x", "guess_y")
LABELS = ["recording", "participant", "location", "task", "condition", "trial", "stimulus"]


def read_fixations(path: Path | str) -> pd.DataFrame:
    """Read a table with `pano_x` and `pano_y`, in the file's order and with all its columns.

    A fixation with no position keeps its row, and 0, 0 counts as none. Of a table of events, only the
    fixations are returned, with `after_gap` set on those that follow a pursuit or a gap. Positions are in the
    picture's pixels, and times in milliseconds.

    Example:
        >>> read_fixations("results/fixations.csv").groupby("participant")["duration_ms"].mean()
    """
    path = Path(path)
    text = (*IDENTIFIERS, "condition", "status", "kind")
    table = TableFile.open(path, POSITION).read(NUMBERS, text, flags=["after_gap"], others=True)
    table = table.astype({name: float for name in NUMBERS if name in table})
    for name, other in (POSITION, POSITION[::-1]):
        half = table[name].isna() & table[other].notna()
        refuse_cells(path, table[name], half, f"but {other!r} is not; fill in both or neither")
    refuse_summary(path, table)
    at_zero = (table[POSITION] == 0).all(axis=1)  # What trackers and scripts write for no position.
    table.loc[at_zero, POSITION] = float("nan")
    if "status" in table:
        table["status"] = table["status"].str.lower().mask(at_zero, NOT_LOCATED)
    for name in table.columns.intersection(["participant", "task", "condition", "location"]):
        table[name] = one_spelling(table[name])
    _fill_labels(path, table)
    if "kind" in table and (kinds := table["kind"].str.lower()).eq("fixation").any():
        table = fixations_of(table.assign(kind=kinds))
    if table.empty:
        raise InputError(
            f"{path}: there are no fixations under the header; check that this is the right file"
        )
    return table.reset_index(drop=True)


def fixations_of(events: pd.DataFrame) -> pd.DataFrame:
    """The fixations among events, with `after_gap` set on those that follow a pursuit or a gap."""
    is_fixation = events["kind"] == "fixation"
    gaps_so_far = events["kind"].isin(["pursuit", "blink", "loss"]).cumsum()[is_fixation]
    table = events[is_fixation].drop(columns="kind")
    return table.assign(
        after_gap=table.get("after_gap", False) | (gaps_so_far > gaps_so_far.shift(fill_value=0))
    )


def _fill_labels(path: Path, table: pd.DataFrame) -> None:
    """Undo merged cells. A label that whole recordings lack, or rows with no position, is truly absent."""
    for name in table.columns.intersection(LABELS):
        lacking = table[name].isna()
        if lacking.all() or not lacking.any():
            continue
        recordings = table["recording"] if "recording" in table and name != "recording" else None
        if recordings is not None and recordings.notna().all() and recordings.duplicated().any():
            by_recording = lacking.groupby(recordings)
            if (by_recording.any() == by_recording.all()).all():
                continue
        table[name] = unmerged(table[name], needed=table["pano_x"].notna())
        if name == "participant":
            nameless = table[name].isna() & table["pano_x"].notna()
            refuse_cells(path, table[name], nameless, "but other rows name one; fill it in")

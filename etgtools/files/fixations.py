"""Fixation tables."""

from pathlib import Path

import pandas as pd

from etgtools.files.cells import refuse_cells
from etgtools.files.tables import IDENTIFIERS, TableFile
from gazemodel.errors import InputError

POSITION = ["pano_x", "pano_y"]
TIMES = ("start_ms", "end_ms", "duration_ms", "video_time_ms")
NUMBERS = (*POSITION, *TIMES, "error_deg", "x_px", "y_px", "guess_x", "guess_y")
SUMMARY_ROW = r"(grand )?(total|sum|mean|average):?"


def read_fixations(path: Path | str) -> pd.DataFrame:
    """Read a table with `pano_x` and `pano_y`, in the file's order and with all its columns.

    A fixation with no position keeps its row. Of a table of events, only the fixations are returned,
    with `after_gap` set on those that follow a blink or a loss. Positions are in the picture's pixels,
    and times in milliseconds.

    Example:
        >>> read_fixations("results/fixations.csv").groupby("participant")["duration_ms"].mean()
    """
    path = Path(path)
    text = (*IDENTIFIERS, "status", "kind")
    table = TableFile.open(path, POSITION).read(NUMBERS, text, flags=["after_gap"], others=True)
    table = table.astype({name: float for name in NUMBERS if name in table})
    for name, other in (POSITION, POSITION[::-1]):
        half = table[name].isna() & table[other].notna()
        refuse_cells(path, table[name], half, f"but {other!r} is not; fill in both or neither")
    for name in table.select_dtypes("str").columns[:1]:
        summing = table[name][-3:].str.fullmatch(SUMMARY_ROW, case=False)
        refuse_cells(path, table[name], summing, "so this row is a summary, not a fixation; delete it")
    if "status" in table:
        table["status"] = table["status"].str.lower()
    if "kind" in table and (kinds := table["kind"].str.lower()).eq("fixation").any():
        gaps_so_far = kinds.isin(["blink", "loss"]).cumsum()[kinds == "fixation"]
        table = table[kinds == "fixation"].drop(columns="kind")
        table["after_gap"] = table.get("after_gap", False) | (gaps_so_far > gaps_so_far.shift(fill_value=0))
    if table.empty:
        raise InputError(
            f"{path}: there are no fixations under the header; check that this is the right file"
        )
    return table.reset_index(drop=True)

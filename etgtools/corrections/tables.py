"""Corrections as a table, for those who make them in a spreadsheet or another tool."""

from pathlib import Path
from typing import Any, get_args

import pandas as pd

from etgtools.corrections.current import Corrections
from etgtools.corrections.entries import PLACED, Answer, Verdict
from etgtools.files.tables import read_table
from gazemodel.errors import InputError

NUMBERS = ("start_ms", "end_ms", "pano_x", "pano_y")


def read_corrections(path: Path | str, recording: str | None = None) -> Corrections:
    """Read a table as `corrections_from_table` describes it."""
    table = read_table(
        path, required=("start_ms",), numbers=NUMBERS, text=("recording", "verdict", "label", "location")
    )
    try:
        return corrections_from_table(table, recording)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def corrections_from_table(table: pd.DataFrame, recording: str | None = None) -> Corrections:
    """One correction for each row of `recording, start_ms, end_ms, pano_x, pano_y, verdict, label, location`.

    Without `end_ms`, `start_ms` is any moment in the fixation. A row with a position needs no verdict;
    one without says `outside`, `occluded` or `unknown`, or has a label.
    `recording` names the rows that do not name their own.
    """
    if table.empty:
        raise InputError("the table has no rows; add one for each correction")
    if "status" in table and "verdict" not in table:
        raise InputError(
            "this is a table of results, all of which would count as corrected; "
            "keep only the rows that you changed, and delete its status column"
        )
    answers = []
    for number, cells in enumerate(table.to_dict("records"), start=1):
        try:
            answers.append(_answer({key: cell for key, cell in cells.items() if pd.notna(cell)}, recording))
        except ValueError as error:
            raise InputError(f"correction {number}: {error}") from error
    return Corrections(tuple(answers))


def _answer(cells: dict[Any, Any], recording: str | None) -> Answer:
    usual = "occluded" if cells.get("label") else "moved"
    name, verdict = cells.get("recording", recording), str(cells.get("verdict") or usual).strip().lower()
    if name is None or "start_ms" not in cells:
        raise ValueError(f"it has no {'recording' if name is None else 'start_ms'}; fill that in")
    if verdict not in get_args(Verdict):
        raise ValueError(f"the verdict is {verdict!r}; use moved, outside, occluded or unknown")
    if verdict in PLACED and not {"pano_x", "pano_y"} <= set(cells):
        raise ValueError("it has no position; give pano_x and pano_y, or the verdict outside or unknown")
    wanted = NUMBERS if verdict in PLACED else NUMBERS[:2]
    fields: dict[str, Any] = {key: float(cells[key]) for key in wanted if key in cells}
    fields |= {key: str(cells[key]) for key in ("label", "location") if cells.get(key)}
    return Answer(recording=str(name), **{"verdict": verdict, "end_ms": fields["start_ms"]} | fields)

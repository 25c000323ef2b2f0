"""Tables of search trials."""

from pathlib import Path

import pandas as pd

from etgtools.files.tables import IDENTIFIERS, read_table
from gazemodel.errors import InputError
from gazemodel.scoring.table_checks import at_location


def read_trials(path: Path, location: str | None, target: str | None) -> pd.DataFrame:
    """Search trials. A blank among filled cells, as merged cells leave, is refused and not guessed."""
    text = [name for name in (*IDENTIFIERS, "target", "condition") if name != "trial"]
    trials = read_table(path, [] if target else ["target"], ["trial", "trial_start_ms", "response_ms"], text)
    trials = at_location(path, trials.assign(target=target) if target else trials, location)
    for name, cells in trials.filter(["target", "condition", "trial_start_ms"]).items():
        if cells.isna().any() and cells.notna().any():
            raise InputError(
                f"{path}: trial {cells.isna().idxmax() + 1} has no {name}; fill it in, or delete the row"
            )
    return trials

"""What every score needs from a fixation table: its trials, and which rows can be scored.

A fixation without a position is unmapped. One whose status is `outside`, or whose position lies past
the picture's edge, is off the picture. Both kinds are left out of scores and counted beside them.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene

PEOPLE = "people"
OVERALL = "all locations"
TRIAL_COLUMNS = ["location", "participant", "task", "recording"]
COUNT_COLUMNS = ["fixations", "unmapped", "off_picture"]
Tables = dict[str, pd.DataFrame]


def numbers(table: pd.DataFrame, column: str) -> Array:
    """A column as floats; NaN throughout if the table lacks it."""
    if column not in table:
        return np.full(len(table), np.nan)
    return table[column].to_numpy(dtype=float, na_value=np.nan)


def positions_px(fixations: pd.DataFrame) -> Array:
    return np.column_stack([numbers(fixations, "pano_x"), numbers(fixations, "pano_y")])


def durations_ms(fixations: pd.DataFrame) -> Array:
    """Each fixation's duration, from its times where none is given."""
    given = numbers(fixations, "duration_ms")
    return np.where(np.isnan(given), numbers(fixations, "end_ms") - numbers(fixations, "start_ms"), given)


def on_picture(fixations: pd.DataFrame, scene: Scene) -> Array:
    """Which rows can be scored."""
    return scene.contains(positions_px(fixations))


def count_fixations(fixations: pd.DataFrame, scene: Scene) -> pd.DataFrame:
    """For each row, a 1 under `fixations` (those scored), `unmapped` or `off_picture`."""
    scored = on_picture(fixations, scene)
    unmapped = np.isnan(positions_px(fixations)).any(axis=1)
    if "status" in fixations:
        unmapped &= ~fixations["status"].isin(["outside"]).to_numpy()
    kinds = np.column_stack([scored, unmapped, ~scored & ~unmapped]).astype(int)
    return pd.DataFrame(kinds, columns=COUNT_COLUMNS, index=fixations.index)


def labels(table: pd.DataFrame, columns: Sequence[str] = TRIAL_COLUMNS) -> pd.DataFrame:
    """The columns that name trials, as text; empty where the table does not say."""
    return table.reindex(columns=columns).astype("string").fillna("").astype(str).reset_index(drop=True)


def refuse_several_locations(fixations: pd.DataFrame) -> None:
    if "location" in fixations and fixations["location"].nunique() > 1:
        raise InputError(
            f"the fixations come from {fixations['location'].nunique()} locations but there is one picture; "
            "score each location by itself"
        )


def first_reason(reasons: dict[str, Array | pd.Series]) -> Array:
    """For each row the first reason that applies, or nothing."""
    return np.select([np.asarray(applies, dtype=bool) for applies in reasons.values()], list(reasons), "")

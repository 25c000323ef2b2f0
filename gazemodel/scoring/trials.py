"""What every score needs from a fixation table: its trials, and which rows can be scored.

A fixation without a position is unmapped. One whose status is `outside` or `occluded`, or whose position
lies past the picture's edge, is off the picture. Both kinds are left out of scores and counted beside them.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.fixations import OCCLUDED, OUTSIDE
from gazemodel.fixations import OVERALL as OVERALL
from gazemodel.learning.shifts import SCANPATH_COLUMNS, mapped_points_px, numbers, scanpath_numbers
from gazemodel.scene import Scene

PEOPLE = "people"
TRIAL_COLUMNS = list(SCANPATH_COLUMNS)
TRIAL_MARKS = ("condition", "trial", "trial_start_ms")
TRIAL_KEYS = [*TRIAL_COLUMNS, "condition", "trial"]
COUNT_COLUMNS = ["fixations", "unmapped", "off_picture"]
AT_START_MS = 50  # Over a sample at 30 Hz, and under the quickest saccade's latency.
Tables = dict[str, pd.DataFrame]


def durations_ms(fixations: pd.DataFrame) -> Array:
    """Each fixation's duration, from its times where none is given."""
    given = numbers(fixations, "duration_ms")
    return np.where(np.isnan(given), numbers(fixations, "end_ms") - numbers(fixations, "start_ms"), given)


def on_picture(fixations: pd.DataFrame, scene: Scene) -> Array:
    """Which rows can be scored."""
    return scene.contains(mapped_points_px(fixations))


def first_scored(scored: Array, scanpaths: Array, count: int) -> Array:
    """Which rows are among the first `count` scored ones of their scanpath."""
    return scored & (pd.Series(scored).groupby(scanpaths).cumsum().to_numpy() <= count)


def count_fixations(fixations: pd.DataFrame, scene: Scene) -> pd.DataFrame:
    """For each row, a 1 under `fixations` (those scored), `unmapped` or `off_picture`."""
    scored = on_picture(fixations, scene)
    unmapped = np.isnan(mapped_points_px(fixations)).any(axis=1)
    if "status" in fixations:
        unmapped &= ~fixations["status"].isin([OUTSIDE, OCCLUDED]).to_numpy()
    kinds = np.column_stack([scored, unmapped, ~scored & ~unmapped]).astype(int)
    return pd.DataFrame(kinds, columns=COUNT_COLUMNS, index=fixations.index)


def labels(table: pd.DataFrame, columns: Sequence[str] = TRIAL_COLUMNS) -> pd.DataFrame:
    """The columns that name trials, as text; empty where the table does not say."""
    text = {name: table[name].astype(str).array.fillna("") if name in table else "" for name in columns}
    return pd.DataFrame(text, index=pd.RangeIndex(len(table)))


def first_rows(numbered: Array) -> Array:
    """Where each group number first appears."""
    return np.unique(numbered, return_index=True)[1]


def trial_numbers(fixations: pd.DataFrame) -> Array:
    """Number each row by its trial. One recording may hold several, told apart by `TRIAL_MARKS`."""
    return scanpath_numbers(fixations, (*TRIAL_COLUMNS, *TRIAL_MARKS))


def trial_keys(fixations: pd.DataFrame) -> pd.DataFrame:
    """Each row's `TRIAL_KEYS`. Where the table does not name it, `trial` counts within the recording."""
    keys = labels(fixations, TRIAL_KEYS)
    nth = pd.Series(trial_numbers(fixations)).groupby(scanpath_numbers(fixations)).rank(method="dense")
    return keys.assign(trial=keys["trial"].mask(keys["trial"] == "", nth.astype(int).astype(str)))


def last_moments_ms(fixations: pd.DataFrame, trials: Array) -> Array:
    """For each trial, its `trial_end_ms` or else the end of its last fixation."""
    ends_ms = numbers(fixations, "start_ms") + np.nan_to_num(durations_ms(fixations))
    given_ms = numbers(fixations, "trial_end_ms")
    return pd.Series(np.where(np.isnan(given_ms), ends_ms, given_ms)).groupby(trials).max().to_numpy()


def check_mask(mask: Array, scene: Scene) -> None:
    if mask.shape != scene.shape:
        raise InputError(
            f"the mask is {mask.shape[1]}x{mask.shape[0]} px but its picture is "
            f"{scene.width_px}x{scene.height_px} px; draw or export the mask at the picture's size"
        )


def refuse_several_locations(fixations: pd.DataFrame) -> None:
    if "location" in fixations and fixations["location"].nunique() > 1:
        raise InputError(
            f"the fixations come from {fixations['location'].nunique()} locations but there is one picture; "
            "score each location by itself"
        )


def refuse_unordered(fixations: pd.DataFrame, trials: Array) -> None:
    """A clock that runs backwards means shuffled rows, or two trials under the same labels."""
    start_ms = numbers(fixations, "start_ms")
    steps_ms = pd.Series(start_ms).groupby(trials).diff().to_numpy()
    for row in np.flatnonzero(steps_ms < 0)[:1]:
        raise InputError(
            f"start_ms goes back from {start_ms[row] - steps_ms[row]:.0f} to {start_ms[row]:.0f} in a trial; "
            'put the rows in viewing order, or give each trial its own "recording"'
        )


def ended_before(time_ms: Array, duration_ms: Array) -> Array:
    """Which fixations, timed from the start of their trial, were over by then."""
    return (time_ms < 0) & (time_ms + np.nan_to_num(duration_ms) <= 0)


def there_at_start(time_ms: pd.Series, order: pd.Series) -> pd.Series:
    """Which fixations were under way when their trial began, and so are no response to it."""
    return (order == 1) & (time_ms <= AT_START_MS)


def first_reason(reasons: dict[str, Array | pd.Series]) -> Array:
    """For each row the first reason that applies, or nothing."""
    return np.select([np.asarray(applies, dtype=bool) for applies in reasons.values()], list(reasons), "")


def joined_notes(first: Array | pd.Series, second: Array) -> Array:
    return np.strings.strip(np.strings.add(np.strings.add(np.asarray(first, dtype=str), "; "), second), "; ")

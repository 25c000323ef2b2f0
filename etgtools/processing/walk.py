"""A recording with several pictures: what each of them shows of it, and which one each frame is shown on."""

import numpy as np
import pandas as pd

from etgtools.mapping.gaze import MappedGaze
from gazemodel.arrays import Array
from gazemodel.fixations import OUTSIDE

IN_VIEW_MS = 1000


def only_on(table: pd.DataFrame, location: str) -> pd.DataFrame:
    """Samples or fixations, without the positions that are on other pictures."""
    if "location" not in table:
        return table
    elsewhere, table = table["location"] != location, table.drop(columns="location")
    table.loc[elsewhere & table["pano_x"].notna(), ["status", "reason"]] = OUTSIDE, "on another picture"
    table.loc[elsewhere, table.columns.intersection(["pano_x", "pano_y", "guess_x", "guess_y"])] = np.nan
    return table


def frame_locations(mapped: MappedGaze) -> Array:
    """For each frame, the latest fixation's picture while that is in view, and else the nearest in time."""
    times_ms, fixations = mapped.track.head.times_ms, mapped.fixations
    looked_at = np.full(len(times_ms), "", object)
    if "location" in fixations and len(fixations):
        starts_ms = np.interp(fixations["start_ms"], mapped.gaze["time_ms"], mapped.gaze["video_time_ms"])
        looked_at = fixations["location"].to_numpy(object)[starts_ms[1:].searchsorted(times_ms, "right")]
    chosen, least_ms = np.empty(len(times_ms), object), np.full(len(times_ms), np.inf)
    for name, track in mapped.tracks.items():
        gap_ms = track.gap_ms(times_ms)
        gap_ms[(looked_at == name) & (gap_ms < IN_VIEW_MS)] = -1
        chosen[gap_ms < least_ms], least_ms = name, np.minimum(least_ms, gap_ms)
    return chosen

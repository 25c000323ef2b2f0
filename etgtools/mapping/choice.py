"""Of several pictures, choose the one that shows a sample or a fixation best."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from etgtools.mapping import tuned
from etgtools.mapping.status import UNKNOWN_DEG
from etgtools.mapping.track import Placed, Track
from gazemodel.arrays import Array
from gazemodel.fixations import MAPPED_STATUSES, NOT_LOCATED, OCCLUDED

REACH_MS = 3000  # A walker is elsewhere by then.
RANK = 1000.0  # More than any cost within one status.


def reached_rows(tracks: Sequence[Track], video_time_ms: Array) -> list[Array]:
    """For each track, which of these times it may place: those near its frames, or nearest to them."""
    nearest, least_ms, near = np.zeros(len(video_time_ms), int), np.full(len(video_time_ms), np.inf), []
    for number, track in enumerate(tracks):
        gap_ms = track.gap_ms(video_time_ms)
        nearest[gap_ms < least_ms], least_ms = number, np.minimum(least_ms, gap_ms)
        near.append(gap_ms < REACH_MS)
    return [np.flatnonzero(own | (nearest == number)) for number, own in enumerate(near)]


def costs(track: Track, verdicts: pd.DataFrame, placed: Placed) -> Array:
    """How poorly a picture shows each ray.

    A place that looks right comes first. Next is the word that something else is there, which outweighs a
    place that could not be checked. A picture from far away yields to the doubt of a nearer one.
    Gaze is outside only if no picture in view may hold it.
    """
    status, error_deg = verdicts["status"], np.minimum(placed.error_deg, UNKNOWN_DEG)
    is_placed, inside = status.isin(MAPPED_STATUSES).to_numpy(), track.scene.contains(placed.pano_px)
    is_occluded, is_lost = (status == OCCLUDED).to_numpy(), (status == NOT_LOCATED).to_numpy()
    is_fair = is_placed & (placed.agreement >= tuned.FAR_AGREEMENT)
    order = [
        is_fair & (placed.likeness > 0),
        is_occluded & placed.matched,
        is_fair,
        is_lost & placed.matched & inside & (placed.agreement >= tuned.FAR_AGREEMENT),
        is_placed,
        is_occluded,
        is_lost & placed.matched,
        ~is_lost & placed.matched,
        ~is_lost,
    ]
    ranks = np.select(order, range(len(order)), len(order))
    likeness = np.where(is_placed, np.minimum(placed.likeness, tuned.AMPLE_LIKENESS), 0)
    return RANK * ranks + error_deg - tuned.LIKENESS_DEG * likeness - tuned.AGREEMENT_DEG * placed.agreement


def cheapest(rows: Sequence[Array], each_cost: Sequence[Array]) -> Array:
    """From each picture's rows and their costs, each row's best entry, counted through all pictures."""
    every_row = np.concatenate(rows)
    order = np.lexsort((np.concatenate(each_cost), every_row))
    return order[np.unique(every_row[order], return_index=True)[1]]

"""Which pairs of fixations make a saccade, and how large it is and where it points."""

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.fixations import UNMAPPED_STATUSES
from gazemodel.learning.directions import direction_bins
from gazemodel.scene import Scene

SCANPATH_COLUMNS = ("location", "participant", "task", "recording")
# A pause longer than a slow shift of eye and head, sampled at 30 Hz, hides a blink or a fixation.
LONGEST_SACCADE_MS = 150
LONGEST_SACCADE_MS_PER_DEG = 4
LONGEST_UNTIMED_FIXATION_MS = 2000


def saccades(fixations: pd.DataFrame, scene: Scene | None) -> pd.DataFrame:
    """One row per saccade between consecutive fixations of a scanpath.

    None is counted across a gap, an unmapped fixation, or two recordings, participants or tasks. Where the
    table has `saccade_deg`, as a mapping's has, amplitude and bearing are those by which the gaze really
    turned. Otherwise they are measured on the picture, which is right only from where that was taken.

    Nor is one counted across a pause of over 150 ms plus 4 ms a degree. A fixation without an end or a
    duration is taken to last at most 2 s.

    Args:
        fixations: A table in viewing order, with `pano_x` and `pano_y` in pixels.
        scene: The picture that they lie on. It must know its width in degrees. With None, only measured
            turns count, and those from one location to another count too.

    Returns:
        Those labels, `from_row` and `to_row` (positions in `fixations`), `amplitude_deg`, `bearing_rad`,
        `direction_bin`, and `previous_bin`: the direction of the saccade just before, or -1 if none.

    Example:
        >>> saccades(people, scene)["amplitude_deg"].median()
    """
    points_px = mapped_points_px(fixations)
    starts, ends = _consecutive_rows(fixations, SCANPATH_COLUMNS if scene else SCANPATH_COLUMNS[1:])
    placed = np.isfinite(points_px[starts, 0] + points_px[ends, 0])
    starts, ends = starts[placed], ends[placed]
    amplitude_deg, bearing_rad = (
        numbers(fixations, f"saccade_{name}")[ends] for name in ("deg", "bearing_rad")
    )
    if scene:
        unmeasured = np.isnan(amplitude_deg)
        pairs_px = points_px[starts[unmeasured]], points_px[ends[unmeasured]]
        amplitude_deg[unmeasured], bearing_rad[unmeasured] = (
            scene.distance_deg(*pairs_px),
            scene.bearing_rad(*pairs_px),
        )
    joined = np.isfinite(amplitude_deg) & ~_gap_between(fixations, starts, ends, amplitude_deg)
    starts, ends, bearing_rad = starts[joined], ends[joined], bearing_rad[joined]
    bins = direction_bins(bearing_rad)
    arrived_by = np.full(len(fixations), -1)
    arrived_by[ends] = bins
    labels = {name: fixations[name].array.take(ends) for name in SCANPATH_COLUMNS if name in fixations}
    return pd.DataFrame(
        labels
        | {
            "from_row": starts,
            "to_row": ends,
            "amplitude_deg": amplitude_deg[joined],
            "bearing_rad": bearing_rad,
            "direction_bin": bins,
            "previous_bin": arrived_by[starts],
        }
    )


def saccades_between_locations(fixations: pd.DataFrame) -> pd.DataFrame:
    """The saccades of a walk that lead from one picture to another."""
    table, locations = saccades(fixations, None), fixations["location"].to_numpy()
    return table[locations[table["from_row"]] != locations[table["to_row"]]]


def mapped_points_px(fixations: pd.DataFrame) -> Array:
    """Each fixation's position, of shape (n, 2); NaN where it is unmapped."""
    points_px = np.stack([numbers(fixations, "pano_x"), numbers(fixations, "pano_y")], axis=-1)
    points_px[~np.isfinite(points_px).all(axis=1)] = np.nan
    if "status" in fixations:
        points_px[fixations["status"].isin(UNMAPPED_STATUSES).to_numpy()] = np.nan
    return points_px


def scanpath_numbers(fixations: pd.DataFrame, columns: tuple[str, ...] = SCANPATH_COLUMNS) -> Array:
    """Number each row by its scanpath, in order of appearance."""
    numbered = np.zeros(len(fixations), np.intp)
    for name in columns:
        if name in fixations:
            codes, labels = fixations[name].array.factorize()
            numbered = pd.factorize(numbered * (len(labels) + 1) + codes)[0]
    return numbered


def numbers(fixations: pd.DataFrame, column: str) -> Array:
    """A column as floats; all NaN if the table lacks it."""
    if column not in fixations:
        return np.full(len(fixations), np.nan)
    return fixations[column].to_numpy(float, na_value=np.nan)


def _consecutive_rows(fixations: pd.DataFrame, columns: tuple[str, ...]) -> tuple[Array, Array]:
    scanpaths = scanpath_numbers(fixations, columns)
    # Without times, only the order of a person's rows shows that they turned to something else in between.
    timed = np.isfinite(numbers(fixations, "start_ms")).any()
    streams = scanpaths if timed else scanpath_numbers(fixations, ("participant", "recording"))
    order = np.argsort(streams, kind="stable")
    same = scanpaths[order[:-1]] == scanpaths[order[1:]]
    return order[:-1][same], order[1:][same]


def _gap_between(fixations: pd.DataFrame, starts: Array, ends: Array, amplitude_deg: Array) -> Array:
    start_ms, end_ms, duration_ms = (
        numbers(fixations, f"{name}_ms") for name in ("start", "end", "duration")
    )
    start_ms = np.where(np.isnan(start_ms), end_ms - duration_ms, start_ms)
    for stand_in_ms in (start_ms + duration_ms, start_ms + LONGEST_UNTIMED_FIXATION_MS):
        end_ms = np.where(np.isnan(end_ms), stand_in_ms, end_ms)
    paused = start_ms[ends] - end_ms[starts] > LONGEST_SACCADE_MS + LONGEST_SACCADE_MS_PER_DEG * amplitude_deg
    # A fixation in between may have gone to another picture's table.
    paused |= np.diff(numbers(fixations, "fixation_number")[[starts, ends]], axis=0)[0] > 1
    return paused | (start_ms[ends] < start_ms[starts]) | (numbers(fixations, "after_gap")[ends] > 0)

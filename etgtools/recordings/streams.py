"""Markers and pupil size, put on the clock of the gaze."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from etgtools.recordings.options import Eye
from etgtools.recordings.samples import MS_PER_UNIT
from gazemodel.arrays import Array

EYES = ("left", "right")
SAME_MOMENT_MS = 25  # The eyes' cameras run freely, at 30 Hz or more.


@dataclass(frozen=True, eq=False)
class Timeline:
    """Turns a tracker's own `stamps` into `time_ms`, as they were turned for the gaze in `rows`."""

    rows: pd.DataFrame
    column: str
    unit: str

    def time_ms(self, stamps: Iterable[float]) -> Array:
        """Each goes by the nearest gaze sample, and so follows a clock that was set anew."""
        wanted, own = np.asarray(stamps), self.rows[self.column].to_numpy()
        order = np.argsort(own, kind="stable")
        own = own[order]
        nearest = np.searchsorted(own[:-1] + np.diff(own) / 2, wanted)
        time_ms = self.rows["time_ms"].to_numpy()[order][nearest]
        return (time_ms + (wanted - own[nearest]) * MS_PER_UNIT[self.unit]).round(6)


def marker_table(time_ms: Array, names: Iterable[object]) -> pd.DataFrame | None:
    """The named moments in time order, or None if there are none."""
    table = pd.DataFrame({"time_ms": np.asarray(time_ms, float), "name": pd.array(list(names), dtype="str")})
    table = table.assign(name=table["name"].str.strip().replace("", None)).dropna().drop_duplicates()
    return table.sort_values("time_ms", kind="stable", ignore_index=True) if len(table) else None


def pupil_table(time_ms: Array, diameters: Array, unit: str, eye: Eye | None) -> pd.DataFrame | None:
    """Pupil size from the left and right eyes' `diameters`, shape (n, 2), in which 0 or less is unknown.

    The two pupils differ in size, so where one is lost their mean would jump. The usual difference between
    them is therefore made up for.
    """
    left, right = np.where(diameters > 0, diameters, np.nan).astype(float).T
    both = (left - right)[np.isfinite(left - right)]
    half = np.median(both) / 2 if len(both) else 0.0
    mean = np.where(np.isnan(left), right + half, np.where(np.isnan(right), left - half, (left + right) / 2))
    chosen = {"left": left, "right": right}.get(eye or "", mean)
    if np.isnan(chosen).all():
        return None
    columns = {"time_ms": time_ms, f"pupil_{unit}": chosen, f"left_{unit}": left, f"right_{unit}": right}
    table = pd.DataFrame({name: np.asarray(values, float) for name, values in columns.items()})
    return table.sort_values("time_ms", kind="stable", ignore_index=True)


def pupil_of_each_eye(
    time_ms: Array, is_left: Array, diameters: Array, unit: str, eye: Eye | None
) -> pd.DataFrame | None:
    """`pupil_table` for one row per eye. The times are those of the eye with more rows."""
    rows = pd.DataFrame({"time_ms": time_ms, "size": diameters}, dtype=float).assign(is_left=is_left)
    left, right = (rows[rows["is_left"] == side].sort_values("time_ms") for side in (True, False))
    times = max(left, right, key=len)[["time_ms"]]
    sizes = [
        pd.merge_asof(times, one, on="time_ms", direction="nearest", tolerance=SAME_MOMENT_MS)["size"]
        for one in (left, right)
    ]
    return pupil_table(times["time_ms"].to_numpy(), np.column_stack(sizes), unit, eye)

"""What an observer remembers of its scanpath, kept alike for people and for simulated observers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning import saccades
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scene import Scene

REMEMBERED_FIXATIONS = 20
HEADING_MEMORY = 0.85  # The share of the recent heading that outlasts each fixation.


@dataclass(frozen=True, eq=False)
class History:
    """One row for each observer, just before a shift of gaze.

    `earlier_px` holds the fixations before the present one, the latest first, and NaN where there was none.
    `headings_deg` holds the leftmost, the rightmost and the recent mean yaw, measured from the gaze.
    `previous_bins` is the direction of the saccade that led here, or -1.
    """

    gaze_px: Array
    earlier_px: Array
    fixation_counts: Array
    headings_deg: Array
    previous_bins: Array

    @classmethod
    def at_start(cls, starts_px: Array) -> "History":
        """Gaze rests at the start, which is not a fixation."""
        count = len(starts_px)
        return cls(
            starts_px.astype(np.float32),
            np.full((count, REMEMBERED_FIXATIONS, 2), np.nan, np.float32),
            np.zeros(count, np.float32),
            np.zeros((count, 3), np.float32),
            np.full(count, -1),
        )

    @classmethod
    def joined(cls, parts: Iterable["History"]) -> "History":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.gaze_px)

    def __getitem__(self, rows: Array | slice) -> "History":
        return History(*(part[rows] for part in vars(self).values()))

    def after(self, scene: Scene, landing_px: Array, direction_bins: Array) -> "History":
        """One fixation later."""
        if not self.fixation_counts.any():
            started = History.at_start(landing_px)
            started.fixation_counts[:] = 1
            return started
        headings_deg = self.headings_deg - turns_deg(scene, self.gaze_px, landing_px)[:, None]
        headings_deg *= np.array([1, 1, HEADING_MEMORY], np.float32)
        return History(
            landing_px,
            np.concatenate([self.gaze_px[:, None], self.earlier_px[:, :-1]], axis=1),
            self.fixation_counts + 1,
            headings_deg.clip(np.array([-360, 0, -360], np.float32), np.array([0, 360, 360], np.float32)),
            direction_bins,
        )


def turns_deg(scene: Scene, from_px: Array, to_px: Array) -> Array:
    """The change of yaw, by the shorter way round."""
    turns = (to_px[..., 0] - from_px[..., 0]) / scene.px_per_deg
    return turns - 360 * np.round(turns / 360)


@dataclass(frozen=True, eq=False)
class Landings:
    """Each fixation on the picture that has one before it in its scanpath, with the history at that time.

    `rows` are positions in the table. `is_saccade` is false where a gap lies between the two.
    """

    rows: Array
    points_px: Array
    history: History
    is_saccade: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Array | slice) -> "Landings":
        return Landings(*(part[chosen] for part in vars(self).values()))


def landings(fixations: pd.DataFrame, scene: Scene) -> Landings:
    """Replay all the scanpaths of a table, side by side."""
    points_px, shifts = mapped_points_px(fixations).astype(np.float32), saccades(fixations, scene)
    on_picture = scene.contains(points_px)
    shifts = shifts[on_picture[shifts["from_row"].to_numpy()]]
    arrived_by = np.full(len(fixations), -1)
    arrived_by[shifts["to_row"].to_numpy()] = shifts["direction_bin"].to_numpy()

    scanpaths = scanpath_numbers(fixations)[on_picture]
    order = np.flatnonzero(on_picture)[np.argsort(scanpaths, kind="stable")]
    lengths = np.unique(scanpaths, return_counts=True)[1]
    longest_first = np.argsort(-lengths, kind="stable")  # Those that go on are then always the first rows.
    firsts, lengths = (np.cumsum(lengths) - lengths)[longest_first], lengths[longest_first]
    history = History.at_start(points_px[order[firsts]])
    histories, visited = [history[:0]], [order[:0]]
    for step in range(lengths.max(initial=0)):
        going = np.count_nonzero(lengths > step)
        history, rows = history[:going], order[firsts[:going] + step]
        if step:
            histories.append(history)
            visited.append(rows)
        history = history.after(scene, points_px[rows], arrived_by[rows])
    rows = np.concatenate(visited)
    return Landings(rows, points_px[rows], History.joined(histories), arrived_by[rows] >= 0)

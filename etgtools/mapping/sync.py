"""How late the gaze is against the video, from the eye's counter-rotation.

During a fixation the eye turns against the head, so the right timing makes the stabilised gaze stillest.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from etgtools.mapping.head import HeadMotion
from etgtools.mapping.rotations import cross_matrix, rotated
from gazemodel.arrays import Array

SPAN_MS = 100  # Long enough to lift the eye's turn above the tracker's noise, short enough to fit a fixation.
SEARCH_MS, SEARCH_STEP_MS = 2000, 25
SEGMENT_MS = 60_000
SEGMENT_PAIRS = 400
MAX_PAIRS = 6000
STILL_RAD = np.radians(0.6)
SMALLEST_SHIFT_MS = 6.0  # The reflex itself lags by about this much.
UNKNOWN_SD_MS = 20.0  # Half a frame: how well an export ties its samples to frames.


@dataclass(frozen=True)
class Sync:
    """The gaze is `offset_ms` late at the video's start, and later by `drift_ppm` from there on.

    `verdict`: `applied` as measured; `in_step`, measured and too small to apply; `unclear`, when the head
    moved too little to tell; or `given` by the user.
    """

    verdict: Literal["applied", "in_step", "unclear", "given"]
    offset_ms: float = 0.0
    drift_ppm: float = 0.0
    sd_ms: float = 0.0

    def __str__(self) -> str:
        if self.verdict == "unclear":
            return "not measured, as the head turned too little during fixations; the export's timing is used"
        if self.verdict == "in_step":
            return "gaze and video are in step"
        drift = f", drifting {self.drift_ppm * 0.06:+.0f} ms a minute" if self.drift_ppm else ""
        how = "as given" if self.verdict == "given" else f"measured to {self.sd_ms:.0f} ms"
        return f"gaze {abs(self.offset_ms):.0f} ms {'late' if self.offset_ms > 0 else 'early'}{drift} ({how}); corrected"

    def corrected(self, video_time_ms: Array) -> Array:
        return video_time_ms - self.offset_ms - self.drift_ppm * 1e-6 * video_time_ms


class _Pairs:
    """Samples `SPAN_MS` apart, and how far the stabilised gaze moves between them at a given lateness."""

    def __init__(self, head: HeadMotion, times_ms: Array, rays: Array) -> None:
        later = np.searchsorted(times_ms, times_ms + 0.9 * SPAN_MS).clip(max=len(times_ms) - 1)
        spans_ms = times_ms[later] - times_ms
        first = np.flatnonzero((spans_ms > 0.5 * SPAN_MS) & (spans_ms < 1.5 * SPAN_MS))
        first = first[:: len(first) // MAX_PAIRS + 1]
        self.times_ms = np.stack([times_ms[first], times_ms[later[first]]])
        self.eye = rays[later[first]] - rays[first]
        self.middles = cross_matrix((rays[later[first]] + rays[first]) / 2)
        self._clock_ms = np.arange(head.times_ms[0], head.times_ms[-1] + 5, 5.0)
        self._turned = head.turned_at(self._clock_ms).T.copy()

    def head(self, late_ms: Array | float, rows: Array | slice = slice(None)) -> Array:
        """What the head's turn adds to the gaze, for lateness of any shape that ends in the pairs' axis."""
        start, end = (times_ms - late_ms for times_ms in self.times_ms[:, rows])
        turns = [
            np.interp(end, self._clock_ms, t) - np.interp(start, self._clock_ms, t) for t in self._turned
        ]
        return -rotated(self.middles[rows], np.stack(turns, axis=-1))


def _stillness(moves: Array) -> Array:
    return 1 / (1 + np.einsum("...i,...i->...", moves, moves) / STILL_RAD**2)


def estimate_sync(head: HeadMotion, video_time_ms: Array, rays: Array) -> Sync:
    """From valid samples in order: their times on the video's clock, and their camera rays."""
    unclear = Sync("unclear", sd_ms=UNKNOWN_SD_MS)
    pairs = _Pairs(head, video_time_ms, rays) if len(rays) > 50 and len(head.times_ms) > 10 else None
    line = _rough_line(pairs) if pairs and len(pairs.eye) > 40 else None
    if pairs is None or line is None:
        return unclear
    times_ms = pairs.times_ms.mean(axis=0)
    middle_ms, length_ms = times_ms.mean(), max(np.ptp(times_ms), 1)
    values = np.array([line[0] + line[1] * middle_ms, line[1] * length_ms, 1.0])
    values, sds = _refined(pairs, (times_ms - middle_ms) / length_ms, values)
    late_ms, gained_ms, _ = values.tolist()
    if not sds[0] < UNKNOWN_SD_MS:
        return unclear
    drift = gained_ms / length_ms if abs(gained_ms) > max(4 * sds[1], 3 * SMALLEST_SHIFT_MS) else 0.0
    if not drift and abs(late_ms) < max(3 * sds[0], SMALLEST_SHIFT_MS):
        return Sync("in_step", sd_ms=float(np.hypot(sds[0], late_ms)))
    return Sync("applied", late_ms - drift * float(middle_ms), drift * 1e6, float(sds[0]))


def _rough_line(pairs: _Pairs) -> tuple[float, float] | None:
    """Offset and drift to a frame or so, from each minute's best lateness; None if none stands out."""
    lates_ms = np.arange(-SEARCH_MS, SEARCH_MS + 1, SEARCH_STEP_MS)
    # A still eye says nothing, and one that jumps is in a saccade.
    speeds = np.linalg.norm(pairs.eye, axis=1)
    telling = np.flatnonzero((speeds > STILL_RAD) & (speeds < np.radians(15)))
    found = []
    for rows in np.array_split(telling, int(np.ptp(pairs.times_ms) // SEGMENT_MS) + 1):
        rows = rows[:: len(rows) // SEGMENT_PAIRS + 1]
        gains = _stillness(pairs.eye[rows] + pairs.head(lates_ms[:, None], rows)).sum(axis=1)
        best, usual = int(gains.argmax()), np.median(gains)
        rival = gains[np.abs(lates_ms - lates_ms[best]) > 400].max()
        if gains[best] - usual > max(8, 2 * (rival - usual)):
            found.append((pairs.times_ms[0, rows].mean(), lates_ms[best]))
    if not found:
        return None
    times_ms, best_ms = np.array(found).T
    first, second = np.triu_indices(len(found), 1)
    slopes = (best_ms[second] - best_ms[first]) / (times_ms[second] - times_ms[first])
    drift = float(np.median(slopes)) if len(slopes) else 0.0
    return float(np.median(best_ms - drift * times_ms)), drift


def _refined(pairs: _Pairs, progress: Array, values: Array) -> tuple[Array, Array]:
    """Robust least squares on mean lateness, lateness gained, and the reflex's gain; with their errors."""
    for _ in range(8):
        late_ms = values[0] + values[1] * progress
        turn, nudged = pairs.head(late_ms), pairs.head(late_ms + 4)
        moves, by_lateness = pairs.eye + values[2] * turn, (nudged - turn) / 4
        jacobian = np.stack([by_lateness, by_lateness * progress[:, None], turn], axis=-1)
        weighted = jacobian * _stillness(moves)[:, None, None] ** 2
        inverse = np.linalg.inv(
            weighted.reshape(-1, 3).T @ jacobian.reshape(-1, 3) + np.diag([1e-12, 1e-10, 1e-6])
        )
        pulls = np.einsum("nij,ni->nj", weighted, moves)
        values = values - inverse @ pulls.sum(axis=0)
    # Pairs overlap, so the spread is taken between whole seconds.
    _, firsts = np.unique(pairs.times_ms[0] // 1000, return_index=True)
    influence = np.add.reduceat(pulls, firsts) @ inverse
    return values, 1.5 * np.sqrt((influence**2).sum(axis=0)) + (np.inf if len(firsts) < 3 else 0)

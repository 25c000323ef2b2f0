"""Choose the frames that are worth matching."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from etgtools.mapping.motion.flow import DRIFT_DEG2_PER_DEG, LOST_VARIANCE_DEG2, fit_turns
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import Batch
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array

CHOSEN_EVERY_MS = 200
STILL_CHOSEN_EVERY_MS = 400
STILL_DEG = 3.0


@dataclass(frozen=True)
class TrackedFrame:
    """A small grey frame, with what head tracking knows of it (see `HeadMotion`)."""

    frame: int
    time_ms: float
    grey: Array
    orientation: Array
    drift_deg2: float
    spin: Array

    @classmethod
    def alone(cls, grey: Array, frame: int = 0) -> "TrackedFrame":
        """A picture with no head tracking."""
        return cls(frame, 0, grey, np.eye(3), 0, np.zeros(3))


class FrameChooser:
    """Picks up to five frames a second, each the sharpest of its neighbours."""

    def __init__(self) -> None:
        self._frames = 0
        self._last_ms, self._orientation, self._drift_deg2 = -1.0, np.eye(3), 0.0
        self._chosen: TrackedFrame | None = None

    def choose(self, batch: Batch, camera: Camera) -> Iterator[TrackedFrame]:
        turns, variances_deg2 = fit_turns(batch.pairs_px, camera)
        head = HeadMotion(
            np.append(self._last_ms, batch.times_ms),
            np.vstack([np.zeros(3), turns]),
            np.append(0, variances_deg2),
        )
        orientations, drifts_deg2 = (
            self._orientation @ head.orientations[1:],
            self._drift_deg2 + head.drifts_deg2[1:],
        )
        blur = np.where(batch.damaged, np.inf, np.linalg.norm(head.spins[1:], axis=1))
        # Each stretch between two losses of tracking needs a frame of its own.
        windows = np.floor((batch.times_ms - batch.times_ms[0]) / CHOSEN_EVERY_MS + 1e-6)
        windows += np.cumsum(variances_deg2 >= LOST_VARIANCE_DEG2)
        for window in np.unique(windows):
            members = np.flatnonzero(windows == window)
            best = int(members[blur[members].argmin()])
            tracked = TrackedFrame(
                self._frames + best,
                float(batch.times_ms[best]),
                batch.greys[best],
                orientations[best],
                float(drifts_deg2[best]),
                head.spins[best + 1],
            )
            if not batch.damaged[best] and self._is_news(tracked):
                self._chosen = tracked
                yield tracked
        self._frames += len(turns)
        self._last_ms, self._orientation, self._drift_deg2 = (
            batch.times_ms[-1],
            orientations[-1],
            drifts_deg2[-1],
        )

    def _is_news(self, tracked: TrackedFrame) -> bool:
        if self._chosen is None or tracked.time_ms - self._chosen.time_ms >= STILL_CHOSEN_EVERY_MS:
            return True
        return tracked.drift_deg2 - self._chosen.drift_deg2 > STILL_DEG * DRIFT_DEG2_PER_DEG

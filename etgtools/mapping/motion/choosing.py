"""Choose the frames that are worth matching."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from etgtools.mapping.motion.flow import DRIFT_DEG2_PER_DEG, LOST_VARIANCE_DEG2, fit_turns
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import Batch
from etgtools.mapping.motion.slip import slips_deg
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array

CHOSEN_EVERY_MS = 200
STILL_CHOSEN_EVERY_MS = 400
STILL_DEG = 3.0
STILL_PARALLAX_DEG = 0.6  # Of the median corner. Near things move several times as far.


@dataclass(frozen=True)
class TrackedFrame:
    """A small frame, with what head tracking knows of it (see `HeadMotion`), and the frame `beside` it."""

    frame: int
    time_ms: float
    grey: Array
    chroma: Array
    orientation: Array
    drift_deg2: float
    spin: Array
    beside: "TrackedFrame | None" = None

    @classmethod
    def alone(cls, grey: Array, chroma: Array, frame: int = 0) -> "TrackedFrame":
        """A picture with no head tracking."""
        return cls(frame, 0, grey, chroma, np.eye(3), 0, np.zeros(3))


class FrameChooser:
    """Picks up to five frames a second, each the sharpest of its neighbours."""

    def __init__(self) -> None:
        self._frames, self._moved_deg = 0, 0.0
        self._last_ms, self._orientation, self._drift_deg2 = -1.0, np.eye(3), 0.0
        self._chosen: TrackedFrame | None = None

    def choose(self, batch: Batch, camera: Camera) -> Iterator[TrackedFrame]:
        turns, variances_deg2 = fit_turns(batch.pairs_px, camera)
        parallaxes_deg = slips_deg(batch.pairs_px, turns, camera) * (variances_deg2 < LOST_VARIANCE_DEG2)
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

        def at(index: int) -> TrackedFrame:
            pixels, time_ms = (batch.greys[index], batch.chromas[index]), float(batch.times_ms[index])
            return TrackedFrame(
                self._frames + index,
                time_ms,
                *pixels,
                orientations[index],
                float(drifts_deg2[index]),
                head.spins[index + 1],
            )

        for window in np.unique(windows):
            members = np.flatnonzero(windows == window)
            best = int(members[blur[members].argmin()])
            other = best - 1 if best and not batch.damaged[best - 1] else best + 1
            tracked = at(best)
            if other < len(turns) and variances_deg2[max(best, other)] < LOST_VARIANCE_DEG2:
                tracked = replace(tracked, beside=at(other))
            self._moved_deg += float(parallaxes_deg[members].sum())
            if not batch.damaged[best] and self._is_news(tracked):
                self._chosen, self._moved_deg = tracked, 0.0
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
        return (
            self._moved_deg > STILL_PARALLAX_DEG
            or tracked.drift_deg2 - self._chosen.drift_deg2 > STILL_DEG * DRIFT_DEG2_PER_DEG
        )

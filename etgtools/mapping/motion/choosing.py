"""Choose the frames that are worth matching."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import to_turns
from etgtools.mapping.motion.change import changed_share
from etgtools.mapping.motion.flow import DRIFT_DEG2_PER_DEG, LOST_VARIANCE_DEG2, fit_turns
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import STILL_EVERY_MS, Batch
from etgtools.mapping.motion.slip import slips_deg
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array

SPARE_EVERY_MS = 110


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    """A small frame, with what head tracking knows of it (see `HeadMotion`), and the frame `beside` it.

    `spares` are frames since the one chosen before, for when the picture itself moves fast.
    `grey` is the `luma` at the working size, if that is another.
    """

    frame: int
    time_ms: float
    luma: Array
    chroma: Array
    orientation: Array
    drift_deg2: float
    spin: Array
    beside: "TrackedFrame | None" = None
    spares: tuple["TrackedFrame", ...] = ()
    is_alone: bool = False
    size_px: tuple[int, int] | None = None
    described: dict[int, Any] = field(default_factory=dict, init=False)  # Its keypoints, for every picture.

    @cached_property
    def grey(self) -> Array:
        return shrunk(self.luma, self.size_px) if self.size_px else self.luma

    @classmethod
    def alone(cls, grey: Array, chroma: Array, frame: int = 0) -> "TrackedFrame":
        """A picture with no head tracking."""
        return cls(frame, 0, grey, chroma, np.eye(3), 0, np.zeros(3), is_alone=True)


class FrameChooser:
    """Picks up to five frames a second, each the sharpest of its neighbours."""

    def __init__(self, size_px: tuple[int, int]) -> None:
        self._size_px, self._frames, self._moved_deg = size_px, 0, 0.0
        self._last_ms, self._orientation, self._drift_deg2 = -1.0, np.eye(3), 0.0
        self._chosen: TrackedFrame | None = None
        self._spares: list[TrackedFrame] = []

    def choose(self, batch: Batch, camera: Camera, is_smooth: Callable[[], bool]) -> Iterator[TrackedFrame]:
        """Fewer are needed while the place `is_smooth`."""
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
        blur = np.where(batch.damaged, np.inf, np.linalg.norm(head.spins[1:], axis=1) - batch.sharpest)
        # Each stretch between two losses of tracking needs a frame of its own.
        windows = batch.times_ms // STILL_EVERY_MS
        windows += np.cumsum(variances_deg2 >= LOST_VARIANCE_DEG2)

        def at(index: int, beside: TrackedFrame | None = None) -> TrackedFrame:
            grey, chroma, time_ms = batch.greys[index], batch.chromas[index], float(batch.times_ms[index])
            motion: tuple[Array, float, Array]
            motion = orientations[index], float(drifts_deg2[index]), head.spins[index + 1]
            return TrackedFrame(
                self._frames + index, time_ms, grey, chroma, *motion, beside, size_px=self._size_px
            )

        def paired(index: int) -> TrackedFrame:
            other = index - 1 if index and not batch.damaged[index - 1] else index + 1
            is_linked = other < len(turns) and variances_deg2[max(index, other)] < LOST_VARIANCE_DEG2
            return at(index, at(other) if is_linked else None)

        for window in np.unique(windows):
            members = np.flatnonzero(windows == window)
            best = members[blur[members].argmin()]
            self._moved_deg += float(parallaxes_deg[members].sum())
            for index in members[~batch.damaged[members]].tolist():
                if index == best and self._is_news(tracked := paired(index), camera, is_smooth()):
                    spares = tuple(
                        spare
                        for spare in self._spares
                        if tracked.time_ms - spare.time_ms > SPARE_EVERY_MS / 2
                    )
                    self._chosen, self._moved_deg, self._spares = tracked, 0.0, []
                    yield replace(tracked, spares=spares)
                elif (
                    self._chosen
                    and batch.times_ms[index] - (self._spares or [self._chosen])[-1].time_ms > SPARE_EVERY_MS
                ):
                    self._spares.append(paired(index))
        self._frames += len(turns)
        self._last_ms, self._orientation, self._drift_deg2 = (
            batch.times_ms[-1],
            orientations[-1],
            drifts_deg2[-1],
        )

    def _is_news(self, tracked: TrackedFrame, camera: Camera, is_smooth: bool) -> bool:
        if (chosen := self._chosen) is None:
            return True
        waited_ms, turn = tracked.time_ms - chosen.time_ms, chosen.orientation.T @ tracked.orientation
        turned_deg = (tracked.drift_deg2 - chosen.drift_deg2) / DRIFT_DEG2_PER_DEG  # Back and forth.
        most_deg = tuned.CHOSEN_TURN_DEG[is_smooth]
        if self._moved_deg > tuned.CHOSEN_PARALLAX_DEG[is_smooth]:
            return True
        if waited_ms < tuned.CHOSEN_EVERY_MS[is_smooth] and turned_deg <= most_deg:
            return False
        return (
            waited_ms >= tuned.UNCHANGED_EVERY_MS
            or max(turned_deg / 2, float(np.degrees(np.linalg.norm(to_turns(turn)))))
            > tuned.CHOSEN_TURN_DEG[0]
            or changed_share(chosen.luma, tracked.luma, turn, camera) > tuned.CHANGED_SHARE
        )

"""One pass over a video: decode and track on a thread of its own, and hand over small frames in batches."""

import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from etgtools.mapping.motion.flow import FlowTracker, fit_turns
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.slip import slips_deg
from etgtools.mapping.motion.stills import coded_still
from etgtools.mapping.surfaces.detail import CELL_PX, NODE_PX
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Frame, Video
from gazemodel.arrays import Array

BATCH_FRAMES = 24
STILL_EVERY_MS = 200
QUEUED_BYTES = 40e6
LONGEST_STEP_MS = 400  # Past this, flow may well lock on to the wrong thing.
HANDOVER_S = 0.0002


def working_size(width_px: int, height_px: int, flat: bool) -> tuple[int, int]:
    """The size at which frames are matched. A flat picture may fill little of a frame, so it needs more."""
    short_px = min(width_px, height_px)
    scale = min(480, max(240, short_px)) / short_px if flat else np.clip(short_px / 4, 240, 300) / short_px
    scale = min(scale, 1280 / max(width_px, height_px))
    return NODE_PX * max(2, round(width_px * scale / NODE_PX)), NODE_PX * max(
        2, round(height_px * scale / NODE_PX)
    )


class Span(NamedTuple):
    """The frames after one time, up to and with another."""

    start_ms: float
    end_ms: float


WHOLE = Span(-np.inf, np.inf)


@contextmanager
def lean_threads() -> Iterator[None]:
    """Our arrays are too small to share out, so OpenCV's and BLAS's own threads would only spin; and the
    decoder, which wants Python for microseconds at a time, must not wait milliseconds for it."""
    threads, interval_s = cv2.getNumThreads(), sys.getswitchinterval()
    cv2.setNumThreads(1)
    sys.setswitchinterval(HANDOVER_S)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(threads)
        sys.setswitchinterval(interval_s)


@dataclass(frozen=True)
class Batch:
    """Consecutive frames. `pairs_px` is the flow from each one's predecessor. The `sharpest` of each
    `STILL_EVERY_MS` is marked. The `greys` are near the working size."""

    times_ms: Array
    damaged: Array
    sharpest: Array
    pairs_px: Array
    greys: list[Array]
    chromas: list[Array]


def head_motion(batches: list[Batch], camera: Camera) -> HeadMotion:
    turns, variances_deg2 = zip(*(fit_turns(batch.pairs_px, camera) for batch in batches), strict=True)
    times_ms = np.concatenate([batch.times_ms for batch in batches])
    slips = [slips_deg(batch.pairs_px, part, camera) for batch, part in zip(batches, turns, strict=True)]
    return HeadMotion(times_ms, np.concatenate(turns), np.concatenate(variances_deg2), np.concatenate(slips))


class Scan:
    """Decodes for as long as its `with` block lasts; iterate for the batches, and then read the `stills`."""

    def __init__(
        self,
        video: Video,
        size_px: tuple[int, int],
        span: Span = WHOLE,
        threads: int = 0,
        keeps_stills: bool = False,
    ) -> None:
        self.video, self.stills = video, dict[int, bytes]()
        self.size_px, self._span, self._threads, self._keeps_stills = size_px, span, threads, keeps_stills
        self._kept_px = _kept_size(video.size_px, size_px)
        batches = max(2, int(QUEUED_BYTES / (BATCH_FRAMES * self._kept_px[0] * self._kept_px[1])))
        self._queue: queue.Queue[Batch | Exception | None] = queue.Queue(batches)
        self._stopped, self._restore = threading.Event(), ExitStack()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Scan":
        self._restore.enter_context(lean_threads())
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        with self._restore:
            while self._thread.is_alive():
                with suppress(queue.Empty):
                    self._queue.get_nowait()
                self._thread.join(0.002)

    def __iter__(self) -> Iterator[Batch]:
        while (item := self._queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def _run(self) -> None:
        try:
            rows, count = list[tuple[float, bool, bool, Array, Array, Array]](), 0
            for _, window in groupby(self._tracked_frames(), lambda row: row[0].time_ms // STILL_EVERY_MS):
                frames, pairs_px, greys = zip(*window, strict=True)
                best = _sharpest(frames, np.array(pairs_px))
                if self._keeps_stills and not frames[best].damaged:
                    self.stills[count + best] = coded_still(frames[best], self.video.size_px)
                size_px = self.size_px[0] // CELL_PX, self.size_px[1] // CELL_PX
                rows += [
                    (frame.time_ms, frame.damaged, n == best, pairs_px[n], greys[n], frame.chroma(size_px))
                    for n, frame in enumerate(frames)
                ]
                count += len(frames)
                if len(rows) >= BATCH_FRAMES:
                    self._hand_over(rows)
            self._hand_over(rows)
            self._queue.put(None)
        except Exception as error:  # Raised again in the thread that reads the batches.
            self._queue.put(error)

    def _hand_over(self, rows: list[tuple[float, bool, bool, Array, Array, Array]]) -> None:
        if rows:
            times_ms, damaged, sharpest, pairs_px, greys, chromas = zip(*rows, strict=True)
            arrays = np.array(times_ms), np.array(damaged), np.array(sharpest), np.array(pairs_px)
            self._queue.put(Batch(*arrays, list(greys), list(chromas)))
            rows.clear()

    def _tracked_frames(self) -> Iterator[tuple[Frame, Array, Array]]:
        tracker = FlowTracker(self.video.size_px)
        previous_ms, was_damaged = 0.0, False
        for frame in self.video.frames(max(self._span.start_ms, 0), self._threads, draft=True):
            if self._stopped.is_set() or frame.time_ms > self._span.end_ms:
                return
            grey = frame.grey(self._kept_px)
            pairs_px = tracker.advance(grey)
            # Damage freezes or smears the picture, so what moves in it is not the head.
            if frame.damaged or was_damaged or frame.time_ms - previous_ms > LONGEST_STEP_MS:
                pairs_px[:] = np.nan
            previous_ms, was_damaged = frame.time_ms, frame.damaged
            if frame.time_ms > self._span.start_ms:
                yield frame, pairs_px, grey


def _kept_size(full_px: tuple[int, int], working_px: tuple[int, int]) -> tuple[int, int]:
    """Few frames are matched, so the rest are only halved, if that brings them near the working size."""
    halvings = max(0, int(np.log2(full_px[0] / working_px[0] / 0.98)))
    width_px, height_px = (side >> halvings for side in full_px)
    return (width_px, height_px) if width_px < 1.4 * working_px[0] else working_px


def _sharpest(frames: Sequence[Frame], pairs_px: Array) -> int:
    """The frame into and out of which the picture moves least."""
    moves_px = np.sort(np.abs(pairs_px[:, :, 1] - pairs_px[:, :, 0]).sum(axis=2), axis=1)
    usual_px = moves_px[np.arange(len(frames)), np.isfinite(moves_px).sum(axis=1) // 2]
    blur_px = np.nan_to_num(usual_px + np.append(usual_px[1:], usual_px[-1]), nan=1e4)
    return int((blur_px + 1e6 * np.array([frame.damaged for frame in frames])).argmin())

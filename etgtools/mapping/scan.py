"""One pass over a video: decode and track on a thread of its own, and hand over small frames in batches."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from etgtools.mapping.flow import DRIFT_DEG2_PER_DEG, LOST_VARIANCE_DEG2, FlowTracker, fit_turns
from etgtools.mapping.head import HeadMotion
from etgtools.mapping.matcher import Glimpse
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Video
from gazemodel.arrays import Array

BATCH_FRAMES = 24
QUEUED_BYTES = 24e6
GLIMPSE_EVERY_MS = 200
STILL_GLIMPSE_EVERY_MS = 400
STILL_DEG = 3.0
LONGEST_STEP_MS = 400  # Past this, flow may well lock on to the wrong thing.


@dataclass(frozen=True)
class Batch:
    """Consecutive frames. `pairs_px` is the flow from each one's predecessor."""

    times_ms: Array
    damaged: Array
    pairs_px: Array
    greys: list[Array]

    def turns(self, camera: Camera) -> tuple[Array, Array]:
        turns, variances_deg2 = fit_turns(self.pairs_px, camera)
        return turns, np.minimum(variances_deg2 * np.where(self.damaged, 4, 1), LOST_VARIANCE_DEG2)


class Scan:
    """Starts decoding at once; iterate for the batches. Use it in a `with` block, which stops the thread."""

    def __init__(
        self, video: Video, size_px: tuple[int, int], threads: int, span_ms: tuple[float, float] = (0, np.inf)
    ) -> None:
        batches = max(2, int(QUEUED_BYTES / (BATCH_FRAMES * size_px[0] * size_px[1])))
        self._queue: queue.Queue[Batch | Exception | None] = queue.Queue(batches)
        self._stopped = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(video, size_px, threads, span_ms), daemon=True
        )
        self._thread.start()

    def __enter__(self) -> "Scan":
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        while self._thread.is_alive():
            with suppress(queue.Empty):
                self._queue.get_nowait()
            self._thread.join(0.002)

    def __iter__(self) -> Iterator[Batch]:
        while (item := self._queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def _run(
        self, video: Video, size_px: tuple[int, int], threads: int, span_ms: tuple[float, float]
    ) -> None:
        try:
            rows = self._tracked_frames(video, size_px, threads, span_ms)
            while batch := list(islice(rows, BATCH_FRAMES)):
                times_ms, damaged, pairs_px, greys = zip(*batch, strict=True)
                self._queue.put(Batch(np.array(times_ms), np.array(damaged), np.array(pairs_px), list(greys)))
            self._queue.put(None)
        except Exception as error:  # Raised again in the thread that reads the batches.
            self._queue.put(error)

    def _tracked_frames(
        self, video: Video, size_px: tuple[int, int], threads: int, span_ms: tuple[float, float]
    ) -> Iterator[tuple[float, bool, Array, Array]]:
        tracker = FlowTracker((video.width_px, video.height_px))
        previous_ms, was_damaged = 0.0, False
        for frame in video.frames(span_ms[0], threads, draft=True):
            if self._stopped.is_set() or frame.time_ms > span_ms[1]:
                return
            grey = frame.grey(size_px)
            pairs_px = tracker.advance(grey)
            # Damage freezes or smears the picture, so the jump into it and out of it is not the head's.
            if (
                frame.damaged != was_damaged
                or frame.decoded.is_corrupt
                or frame.time_ms - previous_ms > LONGEST_STEP_MS
            ):
                pairs_px[:] = np.nan
            previous_ms, was_damaged = frame.time_ms, frame.damaged
            yield frame.time_ms, frame.damaged, pairs_px, grey


class GlimpseChooser:
    """Picks the frames worth matching: about five a second, each the sharpest of its neighbours."""

    def __init__(self) -> None:
        self._frames = 0
        self._last_ms, self._orientation, self._drift_deg2 = -1.0, np.eye(3), 0.0
        self._chosen: Glimpse | None = None

    def choose(self, batch: Batch, camera: Camera) -> Iterator[Glimpse]:
        turns, variances_deg2 = batch.turns(camera)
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
        # Each stretch between two losses of tracking needs a glimpse of its own.
        windows = np.floor((batch.times_ms - batch.times_ms[0]) / GLIMPSE_EVERY_MS + 1e-6)
        windows += np.cumsum(variances_deg2 >= LOST_VARIANCE_DEG2)
        for window in np.unique(windows):
            members = np.flatnonzero(windows == window)
            best = int(members[blur[members].argmin()])
            glimpse = Glimpse(
                self._frames + best,
                float(batch.times_ms[best]),
                batch.greys[best],
                orientations[best],
                float(drifts_deg2[best]),
                head.spins[best + 1],
            )
            if not batch.damaged[best] and self._is_news(glimpse):
                self._chosen = glimpse
                yield glimpse
        self._frames += len(turns)
        self._last_ms, self._orientation, self._drift_deg2 = (
            batch.times_ms[-1],
            orientations[-1],
            drifts_deg2[-1],
        )

    def _is_news(self, glimpse: Glimpse) -> bool:
        if self._chosen is None or glimpse.time_ms - self._chosen.time_ms >= STILL_GLIMPSE_EVERY_MS:
            return True
        return glimpse.drift_deg2 - self._chosen.drift_deg2 > STILL_DEG * DRIFT_DEG2_PER_DEG

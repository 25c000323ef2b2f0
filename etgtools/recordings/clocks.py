"""The ways in which exports tie the gaze clock to the scene video's."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError

DRIFT_SPREAD = 1e-3  # How far two clocks' rates may be expected to differ; it steadies short fits.
STUCK_MS = 300  # A frame label that lasts longer means that the video had not begun, or had ended.
WINDOW_MS = 4000
SAME_LENGTH_MS = 300  # Encoding a video again may lose or add a few frames.


class VideoClock(Protocol):
    def video_time_ms(self, time_ms: Array, frame_times_ms: Array) -> Array:
        """Gaze times on the clock of a video with these frame times."""

    def columns(self, time_ms: Array) -> dict[str, Array]:
        """The `video_time_ms` or `frame` column that keeps this tie in a plain table."""


@dataclass(frozen=True)
class FixedStart:
    """Both clocks run at one rate, and the first sample comes `start_ms` into the video."""

    start_ms: float = 0.0

    def video_time_ms(self, time_ms: Array, frame_times_ms: Array) -> Array:
        return time_ms + self.start_ms

    def columns(self, time_ms: Array) -> dict[str, Array]:
        return {"video_time_ms": time_ms + self.start_ms}


@dataclass(frozen=True)
class MissingTie:
    """The gaze is known not to start with its video, but what would tie them is missing."""

    message: str

    def video_time_ms(self, time_ms: Array, frame_times_ms: Array) -> Array:
        raise InputError(self.message)

    def columns(self, time_ms: Array) -> dict[str, Array]:
        return {"video_time_ms": np.full(len(time_ms), np.nan)}


@dataclass(frozen=True, eq=False)
class FrameTimes:
    """Each sample bears the time of its nearest frame, or NaN."""

    time_ms: Array
    frame_ms: Array

    def video_time_ms(self, time_ms: Array, frame_times_ms: Array) -> Array:
        return self.columns(time_ms)["video_time_ms"]

    def columns(self, time_ms: Array) -> dict[str, Array]:
        return {"video_time_ms": time_ms + np.interp(time_ms, *_steady_lead(self.time_ms, self.frame_ms))}


@dataclass(frozen=True, eq=False)
class FrameNumbers:
    """Each sample bears the number of its nearest frame, counted from 0 or from a whole `second`."""

    time_ms: Array
    frame: Array
    second: Array | float = 0.0

    def video_time_ms(self, time_ms: Array, frame_times_ms: Array) -> Array:
        period_ms = max(np.ptp(frame_times_ms) / max(len(frame_times_ms) - 1, 1), 1)
        frame = self.second * round(1000 / period_ms) + self.frame
        first, last, count = np.nanmin(frame), np.nanmax(frame), len(frame_times_ms)
        if last > count + 1 and abs(last - first + 1 - count) <= 2:
            frame = frame - first  # The video was cut to the stretch that was exported.
        elif first >= count:
            raise InputError(
                f"the gaze is on frames {first:.0f} to {last:.0f}, but the video has only {count}; "
                "use the whole video, or the one that was exported with the gaze"
            )
        frame_ms = _carried(frame, np.arange(len(frame_times_ms)), frame_times_ms, period_ms)
        return FrameTimes(self.time_ms, frame_ms).video_time_ms(time_ms, frame_times_ms)

    def columns(self, time_ms: Array) -> dict[str, Array]:
        frame = self.second * (np.nanmax(self.frame) + 1) + self.frame
        return {"frame": frame[np.searchsorted(self.time_ms, time_ms).clip(max=len(frame) - 1)]}


@dataclass(frozen=True)
class FilmedSpan:
    """A video was filmed between these gaze times. One of another length goes by `otherwise`, if given."""

    start_ms: float
    end_ms: float
    otherwise: VideoClock | None

    def video_time_ms(self, time_ms: Array, frame_times_ms: Array) -> Array:
        span_ms = self.end_ms - self.start_ms
        if self.otherwise and abs(np.ptp(frame_times_ms) - span_ms) > SAME_LENGTH_MS:
            return self.otherwise.video_time_ms(time_ms, frame_times_ms)
        return time_ms - self.start_ms + frame_times_ms[0]

    def columns(self, time_ms: Array) -> dict[str, Array]:
        return {"video_time_ms": time_ms - self.start_ms}


@dataclass(frozen=True, eq=False)
class FrameStamps:
    """Each frame bears a time on the gaze clock. A video of another count and length goes by `otherwise`."""

    stamps_ms: Array
    otherwise: VideoClock

    def video_time_ms(self, time_ms: Array, frame_times_ms: Array) -> Array:
        if len(frame_times_ms) == len(self.stamps_ms):
            return _carried(time_ms, self.stamps_ms, frame_times_ms, 1.0)
        span = FilmedSpan(self.stamps_ms[0], self.stamps_ms[-1], self.otherwise)
        return span.video_time_ms(time_ms, frame_times_ms)

    def columns(self, time_ms: Array) -> dict[str, Array]:
        if isinstance(self.otherwise, FrameNumbers):
            return self.otherwise.columns(time_ms)
        return {"video_time_ms": time_ms - self.stamps_ms[0]}


def _carried(values: Array, known: Array, known_ms: Array, slope: float) -> Array:
    """Interpolate, and go on at `slope` past either end."""
    return np.interp(values, known, known_ms) + slope * (values - np.clip(values, known[0], known[-1]))


def _steady_lead(time_ms: Array, frame_ms: Array) -> tuple[Array, Array]:
    """How far the video's clock is ahead at some gaze times, without the steps from frame to frame."""
    labelled = np.isfinite(frame_ms)
    ends_ms, time_ms, frame_ms = time_ms[[0, -1]], time_ms[labelled], frame_ms[labelled]
    runs = pd.Series(time_ms).groupby(np.cumsum(np.diff(frame_ms, prepend=np.nan) != 0))
    moving = (runs.transform("last") - runs.transform("first")).to_numpy() <= STUCK_MS
    if moving.sum() < 2:
        return time_ms[:1], frame_ms[:1] - time_ms[:1]
    time_ms, lead_ms = time_ms[moving], (frame_ms - time_ms)[moving]
    steps_ms = np.diff(frame_ms)
    period_ms = np.median(steps_ms[steps_ms > 0]) if (steps_ms > 0).any() else STUCK_MS

    span = max(3, int(WINDOW_MS / max(np.median(np.diff(time_ms)), 0.1)))
    local_ms = pd.Series(lead_ms).rolling(span, center=True, min_periods=1).median().to_numpy()
    usual = np.abs(lead_ms - local_ms) <= max(2 * period_ms, np.median(np.abs(lead_ms - local_ms)))
    middle_ms, mean_ms = time_ms[usual].mean(), lead_ms[usual].mean()
    centred_ms = time_ms[usual] - middle_ms
    drift = (
        centred_ms @ (lead_ms[usual] - mean_ms) / (centred_ms @ centred_ms + (period_ms / DRIFT_SPREAD) ** 2)
    )
    if np.abs(local_ms - mean_ms - drift * (time_ms - middle_ms)).max() > period_ms:
        return time_ms, local_ms  # One clock paused or jumped, so no line holds throughout.
    return ends_ms, mean_ms + drift * (ends_ms - middle_ms)

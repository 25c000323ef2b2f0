"""A scene video in short clips, each frame with its gaze and its outline on the picture.

The frames are JPEG and are made when they are asked for. Any video that FFmpeg decodes therefore plays in
any browser at once, and a frame can never be shown with another frame's gaze.
"""

import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.processing import Mapping
from etgtools.processing.moments import frame_outlines, samples_at
from etgtools.recordings.video import Frame, Video, shrunk
from etgtools.review.pictures import jpeg
from gazemodel.arrays import Array

WIDTH_PX = 960
MOST_FRAMES = 24
READ_ON_MS = 1500  # Up to this far ahead, decoding on is quicker than seeking.
SAMPLE_COLUMNS = ["x_px", "y_px", "pano_x", "pano_y", "status", "reason"]


class Player:
    """Keeps its place in the video that was last played. Safe to call from several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._video: Video | None = None
        self._frames: Iterator[Frame] = iter(())
        self._position_ms = np.inf

    def clip(self, mapping: Mapping, first: int, count: int, step: int) -> bytes:
        """`count` frames, every `step`-th from the number `first`.

        Four bytes give the length of a JSON list that describes the frames, and their pictures follow it.
        """
        if first < 0 or step < 1:
            raise ValueError("frames are counted from 0, in steps of 1 or more")
        all_ms = mapping.track.head.times_ms
        numbers = np.arange(first, len(all_ms), step)[: min(count, MOST_FRAMES)]
        if not len(numbers):
            raise ValueError("the video has no such frames")
        with self._lock:
            pictures = [self._picture(mapping.plan.video, time_ms) for time_ms in all_ms[numbers]]
        samples, locations = samples_at(mapping.gaze, all_ms[numbers]), mapping.frame_locations[numbers]
        samples.loc[samples.get("location", locations) != locations, ["pano_x", "pano_y"]] = np.nan
        rows = samples[SAMPLE_COLUMNS].assign(
            location=locations,
            number=numbers,
            video_ms=all_ms[numbers],
            time_ms=gaze_time_ms(mapping, all_ms[numbers]),
            outline=[outline.round(1).tolist() for outline in frame_outlines(mapping, numbers)],
            size=[len(picture) for picture in pictures],
        )
        header = rows.to_json(orient="records").encode()
        return b"".join([len(header).to_bytes(4), header, *pictures])

    def _picture(self, path: Path, time_ms: float) -> bytes:
        if self._video is None or self._video.path != path:
            self._video, self._position_ms = Video(path), np.inf
        if not 0 < time_ms - self._position_ms < READ_ON_MS:
            self._frames = self._video.frames(time_ms)
        frame = next((frame for frame in self._frames if frame.time_ms > time_ms - 0.5), None)
        self._position_ms = frame.time_ms if frame else np.inf
        size_px = self._video.width_px, self._video.height_px
        scale = min(1, WIDTH_PX / size_px[0])
        return (
            jpeg(shrunk(frame.rgb(), (round(size_px[0] * scale), round(size_px[1] * scale))))
            if frame
            else b""
        )


def gaze_time_ms(mapping: Mapping, video_time_ms: Array) -> Array:
    """From the video's clock to the gaze's, also before and after the gaze."""
    video_ms, gaze_ms = _clocks(mapping.gaze)
    return video_time_ms + np.interp(video_time_ms, video_ms, gaze_ms - video_ms)


def frame_number(mapping: Mapping, time_ms: float) -> int:
    """The frame nearest to a time on the gaze clock."""
    video_ms, gaze_ms = _clocks(mapping.gaze)
    return int(mapping.track.head.nearest_frame(time_ms + np.interp(time_ms, gaze_ms, video_ms - gaze_ms)))


def _clocks(gaze: pd.DataFrame) -> tuple[Array, Array]:
    return np.maximum.accumulate(gaze["video_time_ms"].to_numpy()), gaze["time_ms"].to_numpy()

"""Scene video, which Pupil Labs' phones may have saved in several parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from etgtools.recordings.video_file import Frame, VideoFile, shrunk
from etgtools.recordings.video_parts import stamped_parts
from gazemodel.arrays import Array
from gazemodel.errors import InputError

__all__ = ["Frame", "Video", "shrunk"]


class Video:
    """A video file. Times (ms) and sizes are as a player shows them: where the sound starts before the
    picture, the first frame comes `start_ms` into the file.

    Any part of a native Neon or Invisible video opens all the parts as one, with the pauses between them.

    Example:
        >>> video = Video("scene.avi")
        >>> rgb = video.frame_at(video.frame_times_ms[100])
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        stamps_ns = stamped_parts(self.path)
        self._files = [VideoFile(part) for part in stamps_ns or [self.path]]
        first, last = self._files[0], self._files[-1]
        self.width_px, self.height_px, self.start_ms = first.width_px, first.height_px, first.start_ms
        starts_ns = [int(stamps[0]) for stamps in stamps_ns.values()] or [0]
        self._delays_ms = [
            (start_ns - starts_ns[0]) / 1e6 + first.start_ms - file.start_ms
            for file, start_ns in zip(self._files, starts_ns, strict=True)
        ]
        self.stated_duration_ms = self._delays_ms[-1] + last.stated_duration_ms

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px

    @cached_property
    def frame_times_ms(self) -> Array:
        """The time of every stored frame, found without decoding."""
        return self._stored_times_ms(0)

    @cached_property
    def key_frame_times_ms(self) -> Array:
        """The times of the frames at which decoding can start."""
        return self._stored_times_ms(1)

    def _stored_times_ms(self, kind: int) -> Array:
        parts = zip(self._files, self._delays_ms, strict=True)
        return np.concatenate([file.stored_times_ms[kind] + delay_ms for file, delay_ms in parts])

    def frames(self, start_ms: float = 0, threads: int = 0, draft: bool = False) -> Iterator[Frame]:
        """Decode in order from a key frame at or before `start_ms`, carrying on past damage.

        `threads=0` uses every core. A `draft` skips deblocking, which does not show once scaled down.
        """
        parts = list(zip(self._files, self._delays_ms, strict=True))
        begun = sum(delay_ms + file.start_ms <= start_ms for file, delay_ms in parts[1:])
        for file, delay_ms in parts[begun:]:
            for frame in file.frames(start_ms - delay_ms, threads, draft):
                yield replace(frame, time_ms=frame.time_ms + delay_ms) if delay_ms else frame

    def frame_at(self, time_ms: float) -> Array:
        """The RGB frame nearest to a time."""
        return self.nearest_frame(time_ms).rgb()

    def nearest_frame(self, time_ms: float) -> Frame:
        nearest = None
        for frame in self.frames(time_ms):
            if nearest is None or abs(frame.time_ms - time_ms) < abs(nearest.time_ms - time_ms):
                nearest = frame
            if frame.time_ms >= time_ms - 1:
                break
        if nearest is None:
            raise InputError(f"{self.path}: no frame can be decoded near {time_ms / 1000:.1f} s")
        return nearest

"""Scene video through PyAV, by its own timestamps."""

import heapq
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError

MAX_FRAME_SIDE_PX = 8192
MAX_DURATION_H = 6
REORDER_FRAMES = 8
AVI_CHUNK_HEADER_BYTES = 8
LUMA_FIRST = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray")


@dataclass(frozen=True)
class Frame:
    """`damaged` frames were patched up by the decoder, or build on one that was: they may show the past."""

    time_ms: float
    decoded: av.VideoFrame
    damaged: bool

    def rgb(self) -> Array:
        return self._upright(self.decoded.to_ndarray(format="rgb24"))

    def grey(self, size_px: tuple[int, int]) -> Array:
        return shrunk(self.luma(), size_px)

    def luma(self) -> Array:
        """Brightness, read straight from the decoder's own plane where it has one."""
        if self.decoded.format.name in LUMA_FIRST:
            plane = self.decoded.planes[0]
            rows = np.frombuffer(memoryview(plane), np.uint8)[: plane.height * plane.line_size]
            pixels: Array = rows.reshape(plane.height, plane.line_size)[:, : plane.width]
        else:
            pixels = self.decoded.to_ndarray(format="gray")
        return self._upright(pixels)

    def _upright(self, pixels: Array) -> Array:
        quarter_turns = round(self.decoded.rotation / 90) % 4
        return np.ascontiguousarray(np.rot90(pixels, quarter_turns)) if quarter_turns else pixels


def shrunk(pixels: Array, size_px: tuple[int, int]) -> Array:
    """Resize by halving, which OpenCV does seven times faster than any other area average."""
    while pixels.shape[1] >= 2 * size_px[0]:
        pixels = cv2.resize(
            pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_AREA
        )
    return cv2.resize(pixels, size_px, interpolation=cv2.INTER_LINEAR)


class Video:
    """A video file. Times (ms) and sizes are as a player shows them: where the sound starts before the
    picture, the first frame comes `start_ms` into the file.

    Example:
        >>> video = Video("scene.avi")
        >>> rgb = video.frame_at(video.frame_times_ms[100])
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such file; check the path")
        with self._opened() as (container, stream):
            if max(stream.width, stream.height) > MAX_FRAME_SIDE_PX:
                raise InputError(f"{self.path}: frames are past the limit of {MAX_FRAME_SIDE_PX} px a side")
            self._tick_ms = float(stream.time_base or 0) * 1000
            self.stated_duration_ms = (stream.duration or 0) * self._tick_ms
            if container.format.name == "avi":  # Its header outlives a cut; the duration is re-estimated.
                self.stated_duration_ms = stream.frames * self._tick_ms
            if self.stated_duration_ms > MAX_DURATION_H * 3.6e6:
                raise InputError(f"{self.path}: longer than the limit of {MAX_DURATION_H} hours; split it")
            late_ms = (stream.start_time or 0) * self._tick_ms - (container.start_time or 0) / 1000
            self.start_ms = max(0.0, round(late_ms, 2))
            self.stated_duration_ms += self.start_ms
            first = next(_decoded(container, stream), None)
        if first is None:
            raise InputError(f"{self.path}: no frame can be decoded; the file is cut off or damaged")
        self._first_tick = first[0]
        self.height_px, self.width_px = Frame(0, first[1], False).luma().shape

    @contextmanager
    def _opened(self) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
        try:
            # An absolute path cannot be taken for one of FFmpeg's network protocols.
            container = av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            cause = "the file is empty" if self.path.stat().st_size == 0 else "it is cut off, or not a video"
            raise InputError(f"{self.path}: cannot be read as a video ({cause}); copy it again") from error
        with container:
            streams = () if container.format.name == "tty" else container.streams.video  # FFmpeg plays text.
            if not streams or streams[0].codec_context is None:
                raise InputError(f"{self.path}: holds no video that can be decoded; give the scene video")
            yield container, container.streams.video[0]

    @cached_property
    def frame_times_ms(self) -> Array:
        """The time of every stored frame, found without decoding."""
        with self._opened() as (container, stream):
            ticks = [packet.pts for packet in _packets(container, stream) if packet.pts is not None]
        times_ms = (np.unique(ticks) - self._first_tick) * self._tick_ms
        return times_ms[times_ms >= 0] + self.start_ms

    def frames(self, start_ms: float = 0, threads: int = 0, draft: bool = False) -> Iterator[Frame]:
        """Decode in order from the key frame at or before `start_ms`, carrying on past damage.

        `threads=0` uses every core. A `draft` skips deblocking, which does not show once scaled down.
        """
        with self._opened() as (container, stream):
            stream.thread_type, stream.codec_context.thread_count = "AUTO", threads
            if draft:
                stream.codec_context.options = {"skip_loop_filter": "all"}
            if start_ms > 0 and not _lacks_index(container, stream):
                # After a seek, the first frames of an AVI that reorders them have the wrong times.
                early_ticks = 3 * _is_reordered_avi(container, stream)
                tick = self._first_tick + max(
                    0, int((start_ms - self.start_ms) / self._tick_ms) - early_ticks
                )
                container.seek(tick, stream=stream)
            previous_tick = self._first_tick - 1
            for tick, decoded, damaged in _decoded(container, stream):
                if tick > previous_tick:
                    previous_tick = tick
                    yield Frame((tick - self._first_tick) * self._tick_ms + self.start_ms, decoded, damaged)

    def frame_at(self, time_ms: float) -> Array:
        """The RGB frame nearest to a time."""
        nearest = None
        for frame in self.frames(time_ms):
            if nearest is None or abs(frame.time_ms - time_ms) < abs(nearest.time_ms - time_ms):
                nearest = frame
            if frame.time_ms >= time_ms - 1:
                break
        if nearest is None:
            raise InputError(f"{self.path}: no frame can be decoded near {time_ms / 1000:.1f} s")
        return nearest.rgb()


def _packets(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Every packet that can be read, with its time as `pts`; a cut-off file just ends."""
    # An AVI's times are a count of its chunks, which slips wherever damage hides one. Its index does not.
    is_avi = container.format.name == "avi"
    indexed = (
        {entry.pos + AVI_CHUNK_HEADER_BYTES: entry.timestamp for entry in stream.index_entries}
        if is_avi
        else {}
    )
    try:
        for packet in container.demux(stream):
            if packet.size:
                if is_avi or packet.pts is None:
                    packet.pts = indexed.get(packet.pos or 0, packet.dts)
                yield packet
    except av.FFmpegError:
        return


def _lacks_index(container: av.container.InputContainer, stream: av.VideoStream) -> bool:
    """Whether this is an AVI that has lost the index at its end."""
    entries = stream.index_entries
    return container.format.name == "avi" and not (
        entries and 0 < stream.frames < 1.1 * entries[-1].timestamp + 5
    )


def _is_reordered_avi(container: av.container.InputContainer, stream: av.VideoStream) -> bool:
    """AVI stores no display times, so frames that are stored out of order come out with each other's."""
    return container.format.name == "avi" and bool(stream.codec_context.has_b_frames)


def _decoded(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[tuple[int, av.VideoFrame, bool]]:
    """Each frame's tick, picture and whether it is damaged."""
    lookahead = REORDER_FRAMES * _is_reordered_avi(container, stream)
    ticks: list[int] = []
    waiting: deque[tuple[av.VideoFrame, bool]] = deque()
    for frame, damaged in _pictures(container, stream):
        if frame.pts is not None:
            heapq.heappush(ticks, frame.pts)
            waiting.append((frame, damaged))
        if len(waiting) > lookahead:
            yield heapq.heappop(ticks), *waiting.popleft()
    while waiting:
        yield heapq.heappop(ticks), *waiting.popleft()


def _pictures(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[tuple[av.VideoFrame, bool]]:
    damaged, untimed = False, _lacks_index(container, stream)
    for packet in chain(_packets(container, stream), [None]):
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            damaged = True
            continue
        for frame in frames:
            damaged = frame.is_corrupt or (damaged and (untimed or not frame.key_frame))
            if damaged and untimed:  # Nothing says how many frames the damage hides.
                return
            yield frame, damaged

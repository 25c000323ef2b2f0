"""Decode one video file through PyAV, by its own timestamps."""

import heapq
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from gazemodel.arrays import Array
from gazemodel.errors import InputError

MAX_FRAME_SIDE_PX = 8192
MAX_DURATION_H = 6
REORDER_FRAMES = 8
FIRST_STEP_BACK_MS = 500
AVI_CHUNK_HEADER_BYTES = 8
PLANAR = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")
LUMA_FIRST = (*PLANAR, "nv12", "gray")


@dataclass(frozen=True)
class Display:
    """How a player shows stored pixels: made square, then turned and mirrored by the file's matrix."""

    pixel_aspect: float
    matrix: bytes | None

    def shown(self, pixels: Array) -> Array:
        if self.pixel_aspect != 1:
            pixels = cv2.resize(pixels, (round(pixels.shape[1] * self.pixel_aspect), pixels.shape[0]))
        if self.matrix is None:
            return pixels
        a, b, _, c, d, *_ = np.frombuffer(self.matrix, np.int32).tolist()
        if abs(b) > abs(a):  # The stored x, y is shown at ax + cy, bx + dy.
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


@dataclass(frozen=True)
class Frame:
    """`damaged` frames were patched up by the decoder, or build on one that was: they may show the past."""

    time_ms: float
    decoded: av.VideoFrame
    damaged: bool
    display: Display

    def rgb(self) -> Array:
        return self.display.shown(self.decoded.to_ndarray(format="rgb24"))

    def grey(self, size_px: tuple[int, int]) -> Array:
        return shrunk(self.luma(), size_px)

    def luma(self) -> Array:
        """Brightness, read straight from the decoder's own plane where it has one."""
        planar = self.decoded.format.name in LUMA_FIRST
        return self.display.shown(self._plane(0) if planar else self.decoded.to_ndarray(format="gray"))

    def chroma(self, size_px: tuple[int, int]) -> Array:
        """The two channels of colour, Cr and Cb, for a size well under the frame's."""
        if self.decoded.format.name in PLANAR:
            return cv2.merge(
                [cv2.resize(self.display.shown(self._plane(index)), size_px) for index in (2, 1)]
            )
        return cv2.cvtColor(shrunk(self.rgb(), size_px), cv2.COLOR_RGB2YCrCb)[..., 1:].copy()

    def planes(self) -> list[Array]:
        """Y, Cb and Cr in video's usual range, the last two at half size. Most videos hold just these."""
        usual = self
        if self.decoded.format.name != "yuv420p" or self.decoded.color_range == ColorRange.JPEG:
            converted = VideoReformatter().reformat(self.decoded, format="yuv420p", dst_color_range="MPEG")
            usual = replace(self, decoded=converted)
        return [self.display.shown(usual._plane(index)) for index in range(3)]

    def _plane(self, index: int) -> Array:
        plane = self.decoded.planes[index]
        rows = np.frombuffer(memoryview(plane), np.uint8)[: plane.height * plane.line_size]
        return rows.reshape(plane.height, plane.line_size)[:, : plane.width]


def shrunk(pixels: Array, size_px: tuple[int, int]) -> Array:
    """Resize by halving, which OpenCV does seven times faster than any other area average."""
    while pixels.shape[1] >= 2 * size_px[0]:
        pixels = cv2.resize(
            pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_AREA
        )
    return cv2.resize(pixels, size_px, interpolation=cv2.INTER_LINEAR)


class VideoFile:
    """One file of a `Video`, on that file's own clock."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such file; check the path")
        with self._opened() as (container, stream):
            if max(stream.codec_context.width, stream.codec_context.height) > MAX_FRAME_SIDE_PX:
                raise InputError(
                    f"{self.path}: its frames are over the limit of {MAX_FRAME_SIDE_PX} px a side"
                )
            self._tick_ms = float(stream.time_base or 0) * 1000
            self.stated_duration_ms = (stream.duration or 0) * self._tick_ms
            if container.format.name == "avi":  # Its header outlives a cut; the duration is re-estimated.
                self.stated_duration_ms = stream.frames * self._tick_ms
            # Matroska states a duration only for the file as a whole.
            if (self.stated_duration_ms or (container.duration or 0) / 1000) > MAX_DURATION_H * 3.6e6:
                raise InputError(f"{self.path}: longer than the limit of {MAX_DURATION_H} hours; split it")
            late_ms = (stream.start_time or 0) * self._tick_ms - (container.start_time or 0) / 1000
            self.start_ms = max(0.0, round(late_ms, 2))
            self.stated_duration_ms += self.start_ms
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            if not 1 / 4 <= pixel_aspect <= 4:
                raise InputError(f"{self.path}: the shape that it states for its pixels is impossible")
            first = next(_decoded(container, stream), None)
        if first is None:
            raise InputError(f"{self.path}: no frame can be decoded; the file is cut off or damaged")
        self._first_tick, matrix = first[0], first[1].side_data.get("DISPLAYMATRIX")
        self._display = Display(pixel_aspect, None if matrix is None else bytes(matrix))
        self.height_px, self.width_px = Frame(0, first[1], False, self._display).luma().shape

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
    def stored_times_ms(self) -> tuple[Array, Array]:
        """The times of all stored frames, and of the key frames that a seek can reach; without decoding."""
        with self._opened() as (container, stream):
            can_seek = not _lacks_index(container, stream)
            stored = [
                (one.pts, one.is_keyframe) for one in _packets(container, stream) if one.pts is not None
            ]
        ticks, are_keys = np.reshape(stored, (-1, 2)).T
        every, keys = (
            np.unique(own[own >= self._first_tick]) for own in (ticks, ticks[are_keys * can_seek > 0])
        )
        return self._time_ms(every), self._time_ms(keys)

    def _time_ms(self, tick: Any) -> Any:
        return (tick - self._first_tick) * self._tick_ms + self.start_ms

    def frames(self, start_ms: float, threads: int, draft: bool) -> Iterator[Frame]:
        # A seek can overshoot: in an open group of pictures, or where a file has no index. Then go back more.
        early_ms = 0.0
        while True:
            frames = self._frames_after_seek(start_ms - early_ms, threads, draft)
            first = next(frames, None)
            if start_ms - early_ms <= self.start_ms or (first and first.time_ms <= start_ms + 1):
                yield from chain([first] if first else [], frames)
                return
            frames.close()
            early_ms = max(FIRST_STEP_BACK_MS, 2 * early_ms)

    def _frames_after_seek(self, time_ms: float, threads: int, draft: bool) -> Generator[Frame, None, None]:
        with self._opened() as (container, stream):
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
            if draft:
                stream.codec_context.options = {"skip_loop_filter": "all"}
            sought = time_ms > self.start_ms and not _lacks_index(container, stream)
            if sought:
                # After a seek, the first frames of an AVI that reorders them have the wrong times.
                ticks = int((time_ms - self.start_ms) / self._tick_ms)
                ticks -= 3 * _is_reordered_avi(container, stream)
                container.seek(self._first_tick + max(0, ticks), stream=stream)
            previous_tick = self._first_tick - 1
            # Frames ahead of the first key frame build on pictures that the seek has skipped.
            decoded = dropwhile(lambda one: sought and not one[1].key_frame, _decoded(container, stream))
            for tick, picture, damaged in decoded:
                if tick > previous_tick:
                    previous_tick = tick
                    yield Frame(self._time_ms(tick), picture, damaged, self._display)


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

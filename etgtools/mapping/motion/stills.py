"""Keep the sharpest frames of a video in more detail, until it is known where in them the wearer looked."""

import tempfile
import weakref
from typing import Any, NamedTuple

import cv2
import numpy as np

from etgtools.recordings.video import Frame
from gazemodel.arrays import Array

LEAST_SIDE_PX = 450  # About 8 px a degree with most glasses.
QUALITY = cv2.IMWRITE_JPEG_QUALITY, 88
DECODED_PIXELS = 22e6  # About ten seconds' stills, as a trail runs back and forth through them.


class Still(NamedTuple):
    """`chroma` has two channels at half the size of `grey`."""

    grey: Array
    chroma: Array


class Stills:
    """Frames by number, in a temporary file so that memory stays level.

    They show people, so they are never saved or pickled with a result.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[int, tuple[int, int]] = {}
        self._decoded: dict[int, Still] = {}
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> Any:
        return Stills, ()

    @property
    def frames(self) -> Array:
        return np.fromiter(self._places, int)

    def add(self, number: int, frame: Frame, size_px: tuple[int, int]) -> None:
        """`size_px` is the frame's full size."""
        halvings = max(0, int(np.log2(min(size_px) / LEAST_SIDE_PX)))
        width_px, height_px = (max(1, side >> (halvings + 1)) for side in size_px)
        chroma = np.hstack(cv2.split(frame.chroma((width_px, height_px))))
        coded = cv2.imencode(".jpg", np.vstack([frame.grey((2 * width_px, 2 * height_px)), chroma]), QUALITY)
        self._places[number] = self._file.seek(0, 2), self._file.write(coded[1].data)

    def __contains__(self, number: int) -> bool:
        return number in self._places

    def __getitem__(self, number: int) -> Still:
        if (still := self._decoded.pop(number, None)) is None:
            start, length = self._places[number]
            self._file.seek(start)
            planes = cv2.imdecode(np.frombuffer(self._file.read(length), np.uint8), cv2.IMREAD_GRAYSCALE)
            grey, chroma = np.split(planes, [len(planes) * 2 // 3])
            still = Still(grey, cv2.merge(np.hsplit(chroma, 2)))
        if self._decoded and len(self._decoded) * still.grey.size > DECODED_PIXELS:
            del self._decoded[next(iter(self._decoded))]
        self._decoded[number] = still
        return still

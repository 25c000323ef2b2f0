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


class Still(NamedTuple):
    """`chroma` has two channels at half the size of `grey`."""

    grey: Array
    chroma: Array


def coded_still(frame: Frame, size_px: tuple[int, int]) -> bytes:
    """`size_px` is the frame's full size."""
    halvings = max(0, int(np.log2(min(size_px) / LEAST_SIDE_PX)))
    width_px, height_px = (max(1, side >> (halvings + 1)) for side in size_px)
    chroma = np.hstack(cv2.split(frame.chroma((width_px, height_px))))
    planes = np.vstack([frame.grey((2 * width_px, 2 * height_px)), chroma])
    return cv2.imencode(".jpg", planes, QUALITY)[1].tobytes()


class Stills:
    """A few seconds of coded stills by frame number, each decoded when it is first needed."""

    def __init__(self, coded: dict[int, bytes]) -> None:
        self._coded, self._decoded = coded, dict[int, Still]()

    def __contains__(self, number: int) -> bool:
        return number in self._coded

    def __getitem__(self, number: int) -> Still:
        if number not in self._decoded:
            planes = cv2.imdecode(np.frombuffer(self._coded[number], np.uint8), cv2.IMREAD_GRAYSCALE)
            grey, chroma = np.split(planes, [len(planes) * 2 // 3])
            self._decoded[number] = Still(grey, cv2.merge(np.hsplit(chroma, 2)))
        return self._decoded[number]


class StillFile:
    """A whole video's coded stills, in a temporary file so that memory stays level.

    They show people, so they are never saved or pickled with a result.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.places: dict[int, tuple[int, int]] = {}  # By frame number: where each starts, and its length.
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> Any:
        return StillFile, ()

    def written(self, coded: bytes) -> tuple[int, int]:
        """Store a still, and give its place."""
        return self._file.seek(0, 2), self._file.write(coded)

    def between(self, first: int, stop: int) -> Stills:
        return Stills({n: self._read(*self.places[n]) for n in range(first, stop) if n in self.places})

    def _read(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._file.read(length)

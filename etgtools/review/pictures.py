"""Video frames and panorama tiles, as JPEG."""

import math
import threading
from functools import cache, lru_cache
from pathlib import Path

import cv2

from etgtools.files.images import read_image
from etgtools.recordings.video import Video
from gazemodel.arrays import Array
from gazemodel.scene import Scene

TILE_PX = 512
JPEG_QUALITY = 88
OPEN_PANORAMAS = 32

Tiles = dict[tuple[int, int, int], bytes]


def level_count(scene: Scene) -> int:
    """Each level halves the one before, until two tiles span the picture."""
    return max(1, math.ceil(math.log2(max(scene.shape) / TILE_PX)))


class Pictures:
    """Safe to call from several threads. Panoramas are kept only as tiles, a tenth of their pixels' size."""

    def __init__(self) -> None:
        self._video = cache(Video)
        self._tiles = lru_cache(OPEN_PANORAMAS)(_cut_into_tiles)
        self._locks: dict[Path, threading.Lock] = {}

    def frame(self, video: Path, time_ms: float) -> bytes:
        return jpeg(self._video(video).frame_at(time_ms))

    def tiles(self, panorama: Path, scene: Scene) -> Tiles:
        """By level, column and row."""
        with self._locks.setdefault(panorama, threading.Lock()):
            return self._tiles(panorama, level_count(scene))


def _cut_into_tiles(panorama: Path, levels: int) -> Tiles:
    pixels, tiles = read_image(panorama), {}
    for level in range(levels):
        height, width = pixels.shape[:2]
        for y in range(0, height, TILE_PX):
            for x in range(0, width, TILE_PX):
                tiles[level, x // TILE_PX, y // TILE_PX] = jpeg(pixels[y : y + TILE_PX, x : x + TILE_PX])
        # Padding, not stretching, keeps every level in register with the first.
        even = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        pixels = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return tiles


def jpeg(rgb: Array) -> bytes:
    _, encoded = cv2.imencode(
        ".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    )
    return encoded.tobytes()

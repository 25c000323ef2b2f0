"""The panorama as the matchers see it."""

import math
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from etgtools.files.images import image_size, read_image
from etgtools.files.scenes import ends_join, is_two_to_one
from etgtools.mapping.matching.keypoints import Keypoints, find_keypoints, tilted_keypoints
from gazemodel.arrays import Array
from gazemodel.errors import InputError

LOADED_WIDTH_PX = 1920
MAX_TEXTURE_PIXELS = 16e6
INDEX_PIXELS = (0.25e6, 1.0e6)  # The coarse index is four times cheaper, and usually enough.
COLOUR_WIDTH_PX = 1280
TILT_AXES_DEG = range(0, 180, 30)
MIN_SIDE_PX = 64


def looks_flat(width_px: int, height_px: int) -> bool:
    """A first guess from a picture's shape, which the video may overturn."""
    return width_px < 1.9 * height_px


class Reference:
    """A panorama or flat picture, read once. It can serve any number of videos and pictures.

    It `is_walked` if it is one of several that a wearer passes.
    """

    def __init__(self, path: Path | str, is_walked: bool = False) -> None:
        self.path = Path(path)
        self.width_px, self.height_px = image_size(self.path)
        if min(self.width_px, self.height_px) < MIN_SIDE_PX:
            raise InputError(
                f"{self.path}: it is under {MIN_SIDE_PX} px a side, which is too small to match; "
                "use the full-size picture"
            )
        self.looks_flat = looks_flat(self.width_px, self.height_px)
        # A panorama's coarse index is enough near its own spot, but a walker is seldom there.
        self.needs_fine_index = is_walked and not self.looks_flat
        self._levels: dict[int, Array] = {}
        self._greys: dict[int, Array] = {}
        self._colours: list[Array] = []
        self._indexes: dict[bool, Keypoints] = {}

    def _loaded(self, width_px: int = 0) -> Array:
        """The grey picture at about this width or more. A JPEG is read fastest in halves."""
        halvings = max(0, int(math.log2(self.width_px / max(LOADED_WIDTH_PX, width_px / 1.2))))
        if halvings not in self._greys:
            self._greys[halvings] = read_image(self.path, round(self.width_px / 2**halvings), grey=True)
        return self._greys[halvings]

    def __getstate__(self) -> dict[str, Any]:
        """Without its pixels, which are read again when they are needed."""
        return vars(self) | {"_levels": {}, "_greys": {}, "_colours": []}

    def release(self) -> None:
        """Free the pixels of a picture that is out of view."""
        vars(self).update(self.__getstate__())

    @cached_property
    def ends_join(self) -> bool:
        """Whether the right edge carries on into the left one."""
        return ends_join(self._loaded())

    def _resized(self, scale: float) -> Array:
        scale = min(scale, np.sqrt(MAX_TEXTURE_PIXELS / self.width_px / self.height_px))
        size = max(8, round(self.width_px * scale)), max(8, round(self.height_px * scale))
        grey = self._loaded(size[0])
        return cv2.resize(
            grey, size, interpolation=cv2.INTER_AREA if size[0] < grey.shape[1] else cv2.INTER_CUBIC
        )

    def level(self, halvings: int) -> Array:
        """The grey picture at its size halved this often."""
        if halvings not in self._levels:
            self._levels[halvings] = self._resized(0.5**halvings)
        return self._levels[halvings]

    def sampled(self, lookup_px: Array, spacing: int, step_px: float, wraps: bool) -> Array:
        """The grey picture through a grid of its pixels that are `spacing` apart in the result, and reach
        one step past it on every side. `step_px` is how many of the picture's pixels make one of those."""
        return self._through(self.grey_for(step_px), lookup_px, spacing, wraps)

    def grey_for(self, step_px: float) -> Array:
        """The grey picture at the size that suits samples this many of its pixels apart."""
        return self.level(min(int(math.log2(max(step_px, 1)) + 0.45), 7))

    def colours(self, lookup_px: Array, spacing: int, step_px: float, wraps: bool) -> Array:
        """The same in brightness and two chroma channels."""
        return self._through(self.colours_for(step_px), lookup_px, spacing, wraps)

    def colours_for(self, step_px: float) -> Array:
        if not self._colours:
            rgb = read_image(self.path, COLOUR_WIDTH_PX // (2 if self.looks_flat else 1))
            self._colours.append(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
        wanted = min(int(math.log2(max(step_px * self._colours[0].shape[1] / self.width_px, 1))), 5)
        while len(self._colours) <= wanted:
            self._colours.append(cv2.pyrDown(self._colours[-1]))
        return self._colours[wanted]

    def _through(self, pixels: Array, lookup_px: Array, spacing: int, wraps: bool) -> Array:
        scale = np.divide(pixels.shape[1::-1], (self.width_px, self.height_px), dtype=np.float32)
        dense = cv2.resize((lookup_px + 0.5) * scale - 0.5, None, fx=spacing, fy=spacing)
        border = cv2.BORDER_WRAP if wraps else cv2.BORDER_REPLICATE
        return cv2.remap(
            pixels, dense[spacing:-spacing, spacing:-spacing], None, cv2.INTER_LINEAR, borderMode=border
        )

    @cached_property
    def tilted_indexes(self) -> list[Keypoints]:
        size_px = self.width_px, self.height_px
        grey = self._resized(min(1, np.sqrt(INDEX_PIXELS[0] / np.prod(size_px))))
        return [tilted_keypoints(grey, size_px, angle_deg) for angle_deg in TILT_AXES_DEG]

    @property
    def usual_index(self) -> Keypoints:
        return self.index(self.needs_fine_index)

    def index(self, fine: bool) -> Keypoints:
        """Keypoints of the whole picture, in its own pixels."""
        if fine not in self._indexes:
            # A sphere's poles are too stretched to match, and would be a third of the work.
            pole_share = 0.17 if is_two_to_one(self.width_px, self.height_px) and self.ends_join else 0
            pixels = self.width_px * self.height_px * (1 - 2 * pole_share)
            grey = self._resized(min(1, np.sqrt(INDEX_PIXELS[fine] / pixels)))
            self._indexes[fine] = _indexed(
                grey.tobytes(), len(grey), (self.width_px, self.height_px), pole_share
            )
        return self._indexes[fine]


@lru_cache(maxsize=4)  # A study's recordings mostly share their pictures.
def _indexed(pixels: bytes, rows: int, size_px: tuple[int, int], pole_share: float) -> Keypoints:
    return find_keypoints(np.frombuffer(pixels, np.uint8).reshape(rows, -1), size_px, pole_share)

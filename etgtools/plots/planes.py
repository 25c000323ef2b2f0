"""Draw on a video frame as it is stored. Going to RGB and back would cost more than decoding does."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from etgtools.plots.canvas import DARK_RGB, RING, Colour, draw_lines, draw_ring
from gazemodel.arrays import Array

STEPS = (1, 2, 2)  # Of Y, Cb and Cr, in pixels.
BLACK = (16, 128, 128)
WHITE_Y = 235
FONT = cv2.FONT_HERSHEY_SIMPLEX, 0.55


@dataclass(frozen=True)
class Planes:
    """A picture of even size as Y, Cb and Cr, or a part of one. Points are in the pixels of Y."""

    planes: list[Array]

    @classmethod
    def within(cls, packed: Array) -> "Planes":
        """Views of a picture in the layout I420, which has half as many rows again."""
        height, width = len(packed) // 3 * 2, packed.shape[1]
        return cls([packed[:height], *packed[height:].reshape(2, height // 2, width // 2)])

    @classmethod
    def of(cls, rgb: Array) -> "Planes":
        return cls.within(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420))

    def part(self, left: int, top: int, width: int, height: int) -> "Planes":
        return Planes(
            [
                plane[top // step : (top + height) // step, left // step : (left + width) // step]
                for plane, step in zip(self.planes, STEPS, strict=True)
            ]
        )

    def clear(self) -> None:
        for plane, black in zip(self.planes, BLACK, strict=True):
            plane[:] = black

    def lines(self, segments_px: Array, rgb: Colour, width_px: int) -> None:
        for plane, step, level in zip(self.planes, STEPS, _levels(rgb), strict=True):
            draw_lines(plane, (segments_px + 0.5) / step - 0.5, (level,), width_px // step)

    def ring(self, point_px: Array, radius_px: float) -> None:
        for number, (plane, step) in enumerate(zip(self.planes, STEPS, strict=True)):
            layers = [((_levels(rgb)[number],), width_px // step) for rgb, width_px in RING]
            draw_ring(plane, (point_px + 0.5) / step - 0.5, radius_px / step, layers)

    def caption(self, text: str) -> None:
        ground = self.part(0, 0, cv2.getTextSize(text, *FONT, 1)[0][0] // 2 * 2 + 16, 28)
        for plane, level in zip(ground.planes, _levels(DARK_RGB), strict=True):
            plane[:] = level
        cv2.putText(self.planes[0], text, (8, 20), *FONT, WHITE_Y, 1, cv2.LINE_AA)


@cache
def _levels(rgb: Colour) -> list[int]:
    return [int(plane[0, 0]) for plane in Planes.of(np.full((2, 2, 3), rgb, np.uint8)).planes]

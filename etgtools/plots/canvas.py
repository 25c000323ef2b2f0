"""Draw on a panorama with OpenCV: Matplotlib would take longer to start than a recording takes to map."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from etgtools.files.images import read_image
from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scene.paths import split_at_seam

GAZE_RGB, OUTLINE_RGB, DARK_RGB = (230, 159, 0), (86, 180, 233), (20, 20, 20)
SUBPIXEL_BITS = 3
Colour = tuple[int, ...]
RING = ((DARK_RGB, 4), (GAZE_RGB, 2))  # Colours and widths, from the bottom up.


@dataclass(frozen=True)
class Canvas:
    """A scaled copy of a scene's picture, on which to draw in the scene's own pixels."""

    pixels: Array
    scene: Scene

    @classmethod
    def of(cls, image: Path | str, scene: Scene, max_width_px: int) -> "Canvas":
        return cls(read_image(Path(image), max_width_px), scene)

    def scaled(self, points_px: Array) -> Array:
        return (points_px + 0.5) * (np.divide(self.pixels.shape[:2], self.scene.shape)[::-1]) - 0.5

    def segments(self, from_px: Array, to_px: Array) -> Array:
        """The lines between these points of the scene, in the canvas's pixels."""
        segments = split_at_seam(self.scene, from_px, to_px)
        if not (self.scene.wraps or self.scene.is_flat):  # The two ends of a sweep are not neighbours.
            segments = segments[np.ptp(segments[..., 0], axis=1) < 180 * self.scene.px_per_deg]
        return self.scaled(segments)

    def places(self, point_px: Array) -> Array:
        """Where to draw a marker, so that on the seam it shows at both edges."""
        turns = np.array([-1, 0, 1] if self.scene.wraps else [0])
        return self.scaled(point_px + turns[:, None] * [self.scene.width_px, 0])


def _fixed_point(points_px: Array) -> Array:
    return np.round(np.clip(points_px, -1e5, 1e5) * 2**SUBPIXEL_BITS).astype(np.int32)


def draw_lines(pixels: Array, segments_px: Array, colour: Colour, width_px: int) -> None:
    cv2.polylines(
        pixels, list(_fixed_point(segments_px)), False, colour, width_px, cv2.LINE_AA, SUBPIXEL_BITS
    )


def draw_ring(
    pixels: Array, point_px: Array, radius_px: float, layers: Iterable[tuple[Colour, int]] = RING
) -> None:
    """A gaze marker that shows on any background, and leaves its middle open."""
    if np.isfinite(point_px).all():
        centre, radius = _fixed_point(point_px).tolist(), round(radius_px * 2**SUBPIXEL_BITS)
        for colour, width_px in layers:
            cv2.circle(pixels, centre, radius, colour, width_px, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_scanpath(canvas: Canvas, fixations: pd.DataFrame) -> Array:
    """Draw a ring for each fixation, its area the duration, and a line for each saccade."""
    points_px = fixations[["pano_x", "pano_y"]].to_numpy(float)
    joined = ~fixations["after_gap"].to_numpy(bool)[1:]
    for rgb, width_px in ((DARK_RGB, 3), (OUTLINE_RGB, 1)):
        draw_lines(
            canvas.pixels, canvas.segments(points_px[:-1][joined], points_px[1:][joined]), rgb, width_px
        )
    for point_px, duration_ms in zip(points_px, fixations["duration_ms"], strict=True):
        for place_px in canvas.places(point_px):
            draw_ring(canvas.pixels, place_px, min(25, 0.45 * np.sqrt(duration_ms)))
    return canvas.pixels

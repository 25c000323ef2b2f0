"""Draw on a panorama with OpenCV: Matplotlib would take longer to start than a recording takes to map."""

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


@dataclass(frozen=True)
class Canvas:
    """A scaled copy of a scene's picture, on which to draw in the scene's own pixels."""

    pixels: Array
    scene: Scene

    @classmethod
    def of(cls, image: Path | str, scene: Scene, max_width_px: int) -> "Canvas":
        return cls(read_image(Path(image), max_width_px), scene)

    def copy(self) -> "Canvas":
        return Canvas(self.pixels.copy(), self.scene)

    def scaled(self, points_px: Array) -> Array:
        return (points_px + 0.5) * (np.divide(self.pixels.shape[:2], self.scene.shape)[::-1]) - 0.5

    def lines(self, from_px: Array, to_px: Array, rgb: tuple[int, int, int], width_px: int = 2) -> None:
        segments = split_at_seam(self.scene, from_px, to_px)
        if not (self.scene.wraps or self.scene.is_flat):  # The two ends of a sweep are not neighbours.
            segments = segments[np.ptp(segments[..., 0], axis=1) < 180 * self.scene.px_per_deg]
        draw_lines(self.pixels, self.scaled(segments), rgb, width_px)

    def ring(self, point_px: Array, radius_px: float) -> None:
        for turns in (-1, 0, 1) if self.scene.wraps else (0,):
            draw_ring(
                self.pixels, self.scaled(point_px + np.array([turns * self.scene.width_px, 0])), radius_px
            )


def _fixed_point(points_px: Array) -> Array:
    return np.round(np.clip(points_px, -1e5, 1e5) * 2**SUBPIXEL_BITS).astype(np.int32)


def draw_lines(pixels: Array, segments_px: Array, rgb: tuple[int, int, int], width_px: int) -> None:
    cv2.polylines(pixels, list(_fixed_point(segments_px)), False, rgb, width_px, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_ring(pixels: Array, point_px: Array, radius_px: float) -> None:
    """A gaze marker that shows on any background, and leaves its middle open."""
    if np.isfinite(point_px).all():
        centre, radius = _fixed_point(point_px).tolist(), round(radius_px * 2**SUBPIXEL_BITS)
        for rgb, width_px in ((DARK_RGB, 4), (GAZE_RGB, 2)):
            cv2.circle(pixels, centre, radius, rgb, width_px, cv2.LINE_AA, SUBPIXEL_BITS)


def draw_scanpath(canvas: Canvas, fixations: pd.DataFrame) -> Array:
    """Draw a ring for each fixation, its area the duration, and a line for each saccade."""
    points_px = fixations[["pano_x", "pano_y"]].to_numpy(float)
    joined = ~fixations["after_gap"].to_numpy(bool)[1:]
    for rgb, width_px in ((DARK_RGB, 3), (OUTLINE_RGB, 1)):
        canvas.lines(points_px[:-1][joined], points_px[1:][joined], rgb, width_px)
    for point_px, duration_ms in zip(points_px, fixations["duration_ms"], strict=True):
        canvas.ring(point_px, min(25, 0.45 * np.sqrt(duration_ms)))
    return canvas.pixels

"""The scene camera's lens: pixels to rays and back."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene import normalised

UNDISTORT_ITERATIONS = 20
GUESSED_FIELD_DEG = 65


@dataclass(frozen=True)
class Camera:
    """OpenCV's lens model. `distortion` is k1, k2, p1, p2, k3, k4, k5, k6, or the first few of them.

    `source` says how far to trust it: this unit's `calibration`, the device's `nominal` lens, or a `guess`.
    """

    width_px: int
    height_px: int
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()
    source: Literal["calibration", "nominal", "guess"] = "calibration"

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px

    @classmethod
    def pinhole(
        cls,
        width_px: int,
        height_px: int,
        width_deg: float,
        source: Literal["calibration", "nominal", "guess"] = "nominal",
    ) -> "Camera":
        focal_px = float(width_px / 2 / np.tan(np.radians(width_deg / 2)))
        centre_px = (width_px - 1) / 2, (height_px - 1) / 2
        return cls(width_px, height_px, (focal_px, focal_px), centre_px, source=source)

    @classmethod
    def guessed(cls, width_px: int, height_px: int) -> "Camera":
        """A start for a lens about which nothing is known."""
        side_px = max(width_px, height_px)
        focal_px = cls.pinhole(side_px, side_px, GUESSED_FIELD_DEG).focal_px
        return replace(cls.pinhole(width_px, height_px, GUESSED_FIELD_DEG, "guess"), focal_px=focal_px)

    def resized(self, width_px: int, height_px: int) -> "Camera":
        """The same lens for frames scaled to another size."""
        scale_x, scale_y = width_px / self.width_px, height_px / self.height_px
        (focal_x, focal_y), (centre_x, centre_y) = self.focal_px, self.centre_px
        return replace(
            self,
            width_px=width_px,
            height_px=height_px,
            focal_px=(focal_x * scale_x, focal_y * scale_y),
            centre_px=((centre_x + 0.5) * scale_x - 0.5, (centre_y + 0.5) * scale_y - 0.5),
        )

    def to_rays(self, points_px: Array) -> Array:
        """Unit vectors (x right, y down, z ahead) for points of shape (..., 2)."""
        distorted = (np.asarray(points_px, float) - self.centre_px) / self.focal_px
        plane = distorted
        for _ in range(UNDISTORT_ITERATIONS if any(self.distortion) else 0):
            gain, shift = self._distortion_at(plane)
            previous, plane = plane, (distorted - shift) / gain
            if not (np.abs(plane - previous) > 1e-6).any():
                break
        return normalised(np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1))

    def to_pixels(self, rays: Array) -> Array:
        """The inverse of `to_rays`; NaN behind the camera."""
        plane = rays[..., :2] / np.where(rays[..., 2:] > 1e-6, rays[..., 2:], np.nan)
        gain, shift = self._distortion_at(plane)
        return (plane * gain + shift) * self.focal_px + self.centre_px

    def _distortion_at(self, plane: Array) -> tuple[Array, Array | float]:
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, *[0.0] * 8)[:8]
        x, y = plane[..., :1], plane[..., 1:]
        # A calibration says nothing past the frame's corners, where its polynomial soon folds over.
        corner = (self.width_px / self.focal_px[0]) ** 2 + (self.height_px / self.focal_px[1]) ** 2
        r2 = np.minimum(x * x + y * y, corner / (1 if k4 else 3.5))
        if len(self.distortion) == 1:
            return 1 + k1 * r2, 0.0
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        if not (p1 or p2):
            return gain, 0.0
        shift = [2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
        return gain, np.concatenate(shift, axis=-1)

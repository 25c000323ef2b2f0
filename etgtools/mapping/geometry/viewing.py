"""Everything between a pixel of the video and a pixel of the panorama that stays the same all along."""

from dataclasses import dataclass, field

import numpy as np

from etgtools.mapping.geometry.rotations import cross_matrix, rotated
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import Scene, normalised

EYE_HEIGHT_M = 1.6
WALL_SECTORS = 30
USUAL_INVERSE_DEPTH = 1 / 14


@dataclass(frozen=True)
class Parallax:
    """The wearer stands `offset_m` from the panorama's spot, with the camera `neck_m` ahead of the axis.

    The place is level ground ringed by walls, whose `walls_per_m` (1 / metres) varies with yaw.
    What this leaves unexplained is taken up frame by frame.
    """

    offset_m: tuple[float, ...] = (0.0, 0.0, 0.0)
    neck_m: float = 0.0
    walls_per_m: tuple[float, ...] = (USUAL_INVERSE_DEPTH,) * WALL_SECTORS

    @staticmethod
    def sector_of(directions: Array) -> Array:
        return (np.arctan2(directions[..., 0], directions[..., 2]) / (2 * np.pi) + 0.5) * WALL_SECTORS

    def inverse_depths(self, directions: Array) -> tuple[Array, Array]:
        """Of the walls, and of the ground."""
        ring = (*self.walls_per_m, self.walls_per_m[0])
        walls = np.interp(self.sector_of(directions), np.arange(WALL_SECTORS + 1), ring)
        return walls, directions[..., 1] / EYE_HEIGHT_M

    def viewpoint_m(self, ahead: Array) -> Array:
        return self.offset_m + self.neck_m * ahead

    def from_spot(self, directions: Array, ahead: Array) -> Array:
        """Where the panorama shows what the wearer, facing `ahead`, sees in these directions."""
        per_m = np.maximum(*self.inverse_depths(directions))
        return normalised(directions + per_m[..., None] * self.viewpoint_m(ahead))


@dataclass(frozen=True)
class ViewGeometry:
    """The lens, the time its shutter takes from top to bottom, the projection and the parallax.

    `roughness_deg` is how far matches stray from all that: things at other depths, and faults in stitching.
    """

    camera: Camera
    scene: Scene
    readout_ms: float = 0.0
    parallax: Parallax = field(default_factory=Parallax)
    roughness_deg: float = 0.0

    def rays(self, frame_px: Array, spin: Array) -> Array:
        """Rays at the middle of the exposure, for pixels of a frame taken while turning at `spin`."""
        rays = self.camera.to_rays(frame_px)
        delay_ms = self.readout_ms * (frame_px[..., 1:] / self.camera.height_px - 0.5)
        return rays + delay_ms * rotated(cross_matrix(spin), rays)

    def near_px(self, directions: Array, near_x_px: Array | float) -> Array:
        """Panorama pixels, taken round the seam as need be to lie near a column."""
        pixels = self.scene.to_pixels(directions)
        if not self.scene.is_flat:
            turn_px = 360 * self.scene.px_per_deg
            pixels[..., 0] += np.round((near_x_px - pixels[..., 0]) / turn_px) * turn_px
        return pixels

    def shown_px(self, directions: Array, near_x_px: Array | float) -> Array:
        """Panorama pixels. A sweep that runs past its start shows some things twice: take the nearer."""
        if self.scene.wraps:
            return self.scene.to_pixels(directions)
        near_px = self.near_px(directions, near_x_px)
        return np.where(self.scene.contains(near_px)[..., None], near_px, self.scene.to_pixels(directions))

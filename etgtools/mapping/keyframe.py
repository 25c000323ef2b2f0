"""A frame that is tied to the panorama by matches, and the smooth local map that they imply.

The map is a pose (a rotation on a panorama, a homography on a flat picture), the recording's parallax,
and a Gaussian process for what is left. The process follows the matches near a point, and its variance
says how far the point is from any.
"""

from dataclasses import dataclass

import numpy as np

from etgtools.mapping.optics import Optics
from etgtools.mapping.rotations import nearest_rotation
from gazemodel.arrays import Array
from gazemodel.scene import normalised

DEG2 = np.degrees(1) ** 2
LINEAR_SD = 0.03  # Of the zoom, shear and tilt that the pose leaves.
FLAT_LINEAR_SD = 0.3
RIPPLE_SD_RAD = np.radians(0.35)
FLAT_RIPPLE_SD_RAD = np.radians(0.1)
RIPPLE_LENGTH_RAD = np.radians(9)
GROUND_SD = 0.08  # Of the wearer's unexplained offset, in eye heights.
OUTLIER_SDS = 3.5


@dataclass(frozen=True)
class Matches:
    """Points of one frame, the same points on the panorama, and each pair's error in frame pixels."""

    frame_px: Array
    pano_px: Array
    noise_px: Array

    def __len__(self) -> int:
        return len(self.frame_px)

    @property
    def x_px(self) -> float:
        """The panorama's column in the middle of the matches."""
        return float(self.pano_px[:, 0].mean())

    def __getitem__(self, kept: Array | slice) -> "Matches":
        return Matches(self.frame_px[kept], self.pano_px[kept], self.noise_px[kept])


def fit_pose(rays: Array, directions: Array, variances: Array, flexible: bool) -> Array:
    """The matrix that takes rays to directions: a rotation or, if `flexible`, a homography near one."""
    pose = nearest_rotation((directions / variances[:, None]).T @ rays)
    if not flexible:
        return pose
    across = np.eye(3) - directions[:, :, None] * directions[:, None]
    outer = rays[:, :, None] * rays[:, None] / variances[:, None, None]
    normal = (across.reshape(-1, 9).T @ outer.reshape(-1, 9)).reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)
    prior = 1 / FLAT_LINEAR_SD**2
    pose = np.linalg.solve(normal + prior * np.eye(9), prior * pose.ravel()).reshape(3, 3)
    return pose / np.linalg.norm(pose @ rays.mean(axis=0))


class Keyframe:
    """`kept` marks the matches that agree with the others. A `pose` is given where too few fix one."""

    def __init__(self, optics: Optics, matches: Matches, spin: Array, pose: Array | None = None) -> None:
        self.optics, self.matches = optics, matches
        rays, directions = optics.rays(matches.frame_px, spin), optics.scene.to_directions(matches.pano_px)
        variances = (matches.noise_px / optics.camera.focal_px[0]) ** 2
        self.pose = self._fitted_pose(rays, directions, variances) if pose is None else pose
        self._rays = rays
        residuals = directions - self._expected(rays)
        covariance = self._covariance(rays)
        inflation = np.ones(len(rays))
        for _ in range(6):
            self._precision = np.linalg.inv(covariance + np.diag(variances * inflation))
            self._weights = self._precision @ residuals
            # How far each match lies from what all the others predict for it, in standard deviations.
            own_precision = self._precision.diagonal()
            misses = self._weights / own_precision[:, None]
            surprise = (misses**2).sum(axis=1) / (1 / own_precision - variances * (inflation - 1))
            suspects = np.where(inflation == 1, surprise, 0)
            worst = suspects > max(OUTLIER_SDS**2, 0.4 * suspects.max())
            if not worst.any():
                break
            inflation[worst] = 1e5
        self.kept = inflation == 1
        self._roughness = max(0.5, np.minimum(surprise, OUTLIER_SDS**2).mean() / 2)

    def _fitted_pose(self, rays: Array, directions: Array, variances: Array) -> Array:
        flat = self.optics.scene.is_flat
        self.pose = fit_pose(rays, directions, variances, flat)
        errors = directions - self._expected(rays)
        squared = (errors**2).sum(axis=1)
        if not flat:
            errors -= errors.mean(axis=0)
            squared = (errors**2).sum(axis=1)
            directions = directions - self._expected(rays) + rays @ self.pose.T
        return fit_pose(rays, directions, variances + squared * flat + RIPPLE_SD_RAD**2 * (not flat), flat)

    def _expected(self, rays: Array) -> Array:
        if self.optics.scene.is_flat:
            return normalised(rays @ self.pose.T)
        return self.optics.parallax.from_spot(rays @ self.pose.T, self.pose[:, 2])

    def _ground(self, rays: Array) -> Array:
        return GROUND_SD * np.maximum(rays @ self.pose[1] - 0.1, 0) * (not self.optics.scene.is_flat)

    @property
    def _spreads(self) -> tuple[float, float]:
        flat = self.optics.scene.is_flat
        return (FLAT_LINEAR_SD, FLAT_RIPPLE_SD_RAD) if flat else (LINEAR_SD, RIPPLE_SD_RAD)

    def _covariance(self, rays: Array) -> Array:
        linear_sd, ripple_sd = self._spreads
        unit, own_unit = normalised(rays), normalised(self._rays)
        cosines = unit @ own_unit.T
        apart = np.sqrt(np.maximum(6 - 6 * cosines, 0)) / (2 * RIPPLE_LENGTH_RAD)
        ripple = ripple_sd**2 * (1 + apart) * np.exp(-apart)  # Matérn 3/2: depth changes abruptly.
        return linear_sd**2 * cosines + ripple + self._ground(rays)[:, None] * self._ground(self._rays)

    def directions(self, rays: Array) -> Array:
        """Where the panorama shows this frame's rays."""
        return normalised(self._expected(rays) + self._covariance(rays) @ self._weights)

    def directions_and_variance(self, rays: Array) -> tuple[Array, Array]:
        """The same, with the expected squared error in square degrees."""
        covariance = self._covariance(rays)
        prior = sum(spread**2 for spread in self._spreads) + self._ground(rays) ** 2
        variance = np.maximum(prior - ((covariance @ self._precision) * covariance).sum(axis=1), 0)
        directions = normalised(self._expected(rays) + covariance @ self._weights)
        return directions, 2 * DEG2 * self._roughness * variance

"""A frame that is tied to the panorama by matches, and the smooth local map that they imply.

The map is a pose (a rotation on a panorama, a homography on a flat picture), the recording's parallax,
and a Gaussian process for what is left. The process follows the matches near a point, and its variance
says how far the point is from any.
"""

from dataclasses import dataclass

import numpy as np

from etgtools.mapping.geometry.rotations import nearest_rotation
from etgtools.mapping.geometry.viewing import ViewGeometry
from gazemodel.arrays import Array
from gazemodel.scene import normalised

DEG2 = np.degrees(1) ** 2
LINEAR_SD = 0.03  # Of the zoom, shear and tilt that the pose leaves.
FLAT_LINEAR_SD = 0.3
# How far things at other depths shift what the pose predicts; each frame's matches choose among these.
RIPPLE_SDS_RAD = np.radians([0.1, 0.45, 1.0, 2.0])
RIPPLE_LENGTH_RAD = np.radians(9)
NEARBY_RAD = np.radians(4)
GROUND_SD = 0.08  # Of the wearer's unexplained offset, in eye heights.
OUTLIER_SDS = 3.5
ENOUGH_TO_JUDGE = 15


@dataclass(frozen=True)
class PointPairs:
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

    def __getitem__(self, kept: Array | slice) -> "PointPairs":
        return PointPairs(self.frame_px[kept], self.pano_px[kept], self.noise_px[kept])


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
    """`kept` leaves out the `doubtful` matches that disagree with the others. A `pose` is given where the
    matches are too few to fix one."""

    def __init__(
        self,
        viewing: ViewGeometry,
        matches: PointPairs,
        spin: Array,
        doubtful: Array | None = None,
        pose: Array | None = None,
    ) -> None:
        self.viewing, self.matches, self._flat = viewing, matches, viewing.scene.is_flat
        self._linear_sd = FLAT_LINEAR_SD if self._flat else LINEAR_SD
        self._rays = rays = normalised(viewing.rays(matches.frame_px, spin))
        directions = viewing.scene.to_directions(matches.pano_px)
        noise = (matches.noise_px / viewing.camera.focal_px[0]) ** 2
        self.pose = self._fitted_pose(directions, noise) if pose is None else pose
        residuals, (broad, ripple) = directions - self._expected(rays), self._kernels(rays)

        ripple_sds = np.maximum(RIPPLE_SDS_RAD, np.radians(min(viewing.roughness_deg, 2)))
        covariances = broad + ripple_sds[:, None, None] ** 2 * ripple
        self.kept = _agreeing(covariances[1] + np.diag(noise), residuals, doubtful)
        covariances += np.diag(np.where(self.kept, noise, 1))
        squares = (residuals * np.linalg.solve(covariances, residuals)).sum(axis=(1, 2))
        costs = squares + 2 * np.linalg.slogdet(covariances)[1]
        level = int(costs.argmin()) if self.kept.sum() >= ENOUGH_TO_JUDGE else 1
        self._ripple_sd, self._precision = ripple_sds[level], np.linalg.inv(covariances[level])
        self._weights = self._precision @ residuals
        # How far each match lies from what the others predict for it: large beside a jump in depth.
        self._misses = self.kept * (self._weights**2).sum(axis=1) / self._precision.diagonal() ** 2
        self._misses = np.maximum(self._misses - 2 * noise, 0)

    def _fitted_pose(self, directions: Array, noise: Array) -> Array:
        """Fit once to see the parallax and the misfit of each match, and again allowing for both."""
        self.pose = fit_pose(self._rays, directions, noise, self._flat)
        errors = directions - self._expected(self._rays)
        seen = normalised(self._rays @ self.pose.T) + errors
        misfits = ((errors - errors.mean(axis=0)) ** 2).sum(axis=1)
        return fit_pose(self._rays, normalised(seen), noise + misfits, self._flat)

    def _expected(self, rays: Array) -> Array:
        return self.viewing.parallax.from_spot(normalised(rays @ self.pose.T), self.pose[:, 2])

    def _ground(self, rays: Array) -> Array:
        return GROUND_SD * np.maximum(rays @ self.pose[1] - 0.1, 0)

    def _kernels(self, rays: Array) -> tuple[Array, Array]:
        """Covariance with the matches: of the broad terms, and of a ripple of size 1 (Matérn 3/2)."""
        cosines = rays @ self._rays.T
        apart = np.sqrt(np.maximum(1 - cosines, 0).astype(np.float32)) * np.float32(
            1.5**0.5 / RIPPLE_LENGTH_RAD
        )
        broad = self._linear_sd**2 * cosines + self._ground(rays)[:, None] * self._ground(self._rays)
        return broad, (1 + apart) * np.exp(-apart)

    def _predict(self, rays: Array) -> tuple[Array, Array]:
        broad, ripple = self._kernels(rays)
        covariance = broad + self._ripple_sd**2 * ripple
        return normalised(self._expected(rays) + covariance @ self._weights), covariance

    def directions(self, rays: Array) -> Array:
        """Where the panorama shows this frame's rays."""
        return self._predict(normalised(rays))[0]

    def directions_and_variance(self, rays: Array) -> tuple[Array, Array]:
        """The same, with the expected squared error in square degrees."""
        directions, covariance = self._predict(rays := normalised(rays))
        prior = self._linear_sd**2 + self._ripple_sd**2 + self._ground(rays) ** 2
        variance = np.maximum(prior - ((covariance @ self._precision) * covariance).sum(axis=1), 0)
        closeness = np.exp((rays @ self._rays.T - 1) / NEARBY_RAD**2)
        return directions, DEG2 * (variance + closeness @ self._misses / (closeness.sum(axis=1) + 0.1))


def _agreeing(covariance: Array, residuals: Array, doubtful: Array | None) -> Array:
    """Drop, worst first, the matches that lie far from what all the others predict for them."""
    kept = np.ones(len(residuals), bool)
    while doubtful is not None and doubtful.any():
        precision = np.linalg.inv(covariance + np.diag(~kept))
        surprise = (kept & doubtful) * ((precision @ residuals) ** 2).sum(axis=1) / precision.diagonal()
        worst = surprise > max(OUTLIER_SDS**2, 0.4 * surprise.max())
        if not worst.any() or worst.sum() == kept.sum():
            break
        kept &= ~worst
    return kept

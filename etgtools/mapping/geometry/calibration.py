"""Refine the lens, the shutter, the parallax and the projection from the matches of many frames.

One robust Gauss-Newton fit, in which each frame keeps a rotation of its own. Priors hold whatever the
matches cannot tell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.rotations import cross_matrix, from_turns, nearest_rotation, rotated
from etgtools.mapping.geometry.viewing import USUAL_INVERSE_DEPTH, WALL_SECTORS, Parallax, ViewGeometry
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import from_yaw_pitch, normalised

LENS = ("log_focal", "k1", "centre_x", "centre_y")
LENS_SDS = {
    "calibration": (0.01, 0.01, 0.003, 0.003),
    "nominal": (0.04, 0.08, 0.008, 0.008),
    "guess": (0.4, 0.1, 0.008, 0.008),
}
STANCE = ("offset_x_m", "offset_y_m", "offset_z_m", "neck_m")
PROJECTION = ("log_scale", "horizon_rad", "cylinder", "stretch")
NAMES = (*LENS, "readout_ms", *STANCE, *PROJECTION)
MISFIT_PERCENTILES = (70, 95)  # The usual misfit, and that of the strays.
REPEATS = 6  # Frames see the same things with the same errors, so matches count for less than their number.


@dataclass(frozen=True)
class Calibration:
    """`viewing` keeps the scene that was given; what the matches say of the projection is beside it."""

    viewing: ViewGeometry
    width_deg: float  # For a flat picture, at the scale of its middle.
    width_sd_deg: float
    horizon_offset_px: float
    cylinder: float  # 0 is equirectangular, 1 cylindrical.
    misfit_px: float  # In the frame.


def calibrate(
    viewing: ViewGeometry,
    nominal: Camera,
    views: Sequence[tuple[PointPairs, Array]],
    free: Sequence[str],
    iterations: int = 4,
    hopeless_px: float = math.inf,
) -> Calibration:
    """Fit a panorama's `views` (matches and spin). `free` names what of `PROJECTION` may change.

    It gives up if a first step leaves a misfit above `hopeless_px`.
    """
    fit = _Fit(viewing, nominal, views, free)
    for done in range(iterations):
        fit.step()
        if done >= 1 and fit.misfit_px > hopeless_px:
            break
    return fit.result()


class _Fit:
    def __init__(
        self,
        viewing: ViewGeometry,
        nominal: Camera,
        views: Sequence[tuple[PointPairs, Array]],
        free: Sequence[str],
    ) -> None:
        self.start, self.nominal = viewing, nominal
        counts = [len(matches) for matches, _ in views]
        self.firsts, self.view_of = np.cumsum([0, *counts[:-1]]), np.repeat(np.arange(len(views)), counts)
        self.frame_px = np.concatenate([matches.frame_px for matches, _ in views])
        self.noise_px = np.concatenate([matches.noise_px for matches, _ in views])
        self.spins = np.array([spin for _, spin in views])[self.view_of]
        scene, camera, parallax = viewing.scene, viewing.camera, viewing.parallax
        pano_px = np.concatenate([matches.pano_px for matches, _ in views])
        self.px_per_rad = scene.focal_px
        self.pano_rad = (pano_px - scene.centre_px) / self.px_per_rad

        horizon_rad, height_rad = scene.horizon_offset_px / self.px_per_rad, scene.height_px / self.px_per_rad
        centre = np.subtract(camera.centre_px, nominal.centre_px) / nominal.focal_px
        k1 = (*camera.distortion, 0)[0] - (*nominal.distortion, 0)[0]
        lens = np.log(camera.focal_px[0] / nominal.focal_px[0]), k1, *centre
        stance = viewing.readout_ms, *parallax.offset_m, parallax.neck_m
        cylinder = float(scene.projection == "cylindrical")
        self.values = np.array([*lens, *stance, 0, 0, cylinder, 0, *parallax.walls_per_m])
        usual = (0, 0, 0, 0, 10, 0, 0, 0, 0.08, 0, -horizon_rad, 0.5, 0)
        self.means = np.array([*usual, *[USUAL_INVERSE_DEPTH] * WALL_SECTORS])
        sds = (*LENS_SDS[nominal.source], 12, 0.4, 0.1, 0.4, 0.08, 0.5, 0.2 * height_rad, 0.7, 0.01)
        covariance = np.diag([*np.square(sds), *[0.01**2] * WALL_SECTORS])
        yaws = np.arange(WALL_SECTORS) * 2 * np.pi / WALL_SECTORS
        covariance[len(NAMES) :, len(NAMES) :] += 0.04**2 * np.exp((np.cos(yaws[:, None] - yaws) - 1) * 6)
        self.moving = [i for i, name in enumerate(NAMES) if name not in PROJECTION or name in free]
        self.active = np.array([*self.moving, *range(len(NAMES), len(self.values))])
        self.prior = np.linalg.inv(covariance[np.ix_(self.active, self.active)])
        outer = self._directions(self.values)[:, :, None] * viewing.rays(self.frame_px, self.spins)[:, None]
        self.poses = nearest_rotation(np.add.reduceat(outer, self.firsts))

    def _viewing(self, values: Array) -> ViewGeometry:
        log_focal, k1, centre_x, centre_y, readout_ms, *offset_m, neck_m = values[:9].tolist()
        (focal_x, focal_y), (x_px, y_px) = self.nominal.focal_px, self.nominal.centre_px
        camera = replace(
            self.nominal,
            focal_px=(focal_x * math.exp(log_focal), focal_y * math.exp(log_focal)),
            centre_px=(x_px + centre_x * focal_x, y_px + centre_y * focal_y),
            distortion=((*self.nominal.distortion, 0)[0] + k1, *self.nominal.distortion[1:]),
        )
        walls = tuple(values[len(NAMES) :].clip(0).tolist())
        return ViewGeometry(camera, self.start.scene, readout_ms, Parallax(tuple(offset_m), neck_m, walls))

    def _directions(self, values: Array) -> Array:
        log_scale, horizon_rad, cylinder, stretch = values[9:13]
        yaw, down = self.pano_rad.T * np.exp(log_scale)
        up = (horizon_rad * np.exp(log_scale) - down) * (1 + stretch)
        if self.start.scene.is_flat:
            return normalised(np.column_stack([yaw, -up, np.ones_like(up)]))
        return from_yaw_pitch(yaw, up + cylinder * (np.arctan(up) - up))

    def step(self) -> None:
        viewing, poses = self._viewing(self.values), self.poses[self.view_of]
        ahead, directions = poses[..., 2], self._directions(self.values)
        seen = rotated(poses, viewing.rays(self.frame_px, self.spins))
        expected = viewing.parallax.from_spot(seen, ahead)
        # In frame pixels: in angles, a longer lens would always seem to fit better.
        focal_px = viewing.camera.focal_px[0]
        errors_px = (directions - expected) * focal_px

        jacobian = np.zeros((len(seen), 3, 3 + len(self.active)), np.float32)
        jacobian[..., :3] = cross_matrix(expected) * focal_px
        for column, index in enumerate(self.moving, start=3):
            nudged = self.values.copy()
            nudged[index] += 1e-4
            other = self._viewing(nudged)
            if NAMES[index] in PROJECTION:
                change = self._directions(nudged) - expected
            elif NAMES[index] in STANCE:
                change = directions - other.parallax.from_spot(seen, ahead)
            else:
                change = directions - expected + seen - rotated(poses, other.rays(self.frame_px, self.spins))
            jacobian[..., column] = (change * other.camera.focal_px[0] - errors_px) / 1e-4
        walls, ground = viewing.parallax.inverse_depths(seen)
        viewpoint_m = viewing.parallax.viewpoint_m(ahead)
        across = viewpoint_m - expected * (viewpoint_m * expected).sum(axis=1, keepdims=True)
        by_depth = -focal_px * across * (walls > ground)[:, None]
        sector, part = np.divmod(viewing.parallax.sector_of(seen), 1)
        for side, share in enumerate((1 - part, part)):
            columns = 3 + len(self.moving) + (sector.astype(int) + side) % WALL_SECTORS
            jacobian[np.arange(len(seen)), :, columns] = by_depth * share[:, None]

        squared = (errors_px**2).sum(axis=1)
        self.misfit_px, stray_px = np.sqrt(np.percentile(squared, MISFIT_PERCENTILES)).tolist()
        self.roughness_deg = math.degrees(stray_px / focal_px)
        roots = 1 / np.sqrt(REPEATS * (self.noise_px**2 + np.median(squared) + squared / 2))
        rows = (jacobian * roots[:, None, None]).reshape(-1, jacobian.shape[2])
        rows = np.column_stack([rows, (errors_px * roots[:, None]).ravel()])
        self._solve(np.array([block.T @ block for block in np.split(rows, 3 * self.firsts[1:])]))

    def _solve(self, normals: Array) -> None:
        """Eliminate each view's rotation (the first three rows), solve for the rest, and substitute back."""
        follows = np.linalg.solve(normals[:, :3, :3] + 1e-6 * np.eye(3), normals[:, :3, 3:])
        reduced = (normals[:, 3:, 3:] - normals[:, 3:, :3] @ follows).sum(axis=0)
        self.covariance = np.linalg.inv(reduced[:-1, :-1] + self.prior)
        change = -self.covariance @ (reduced[:-1, -1] + self.prior @ (self.values - self.means)[self.active])
        change *= min(1, 0.25 / max(abs(change[0]), 1e-9))  # The focal length is far from linear.
        self.values[self.active] += change
        self.values[1] = np.clip(self.values[1], -0.35, 0.35)
        self.poses = from_turns(-follows @ np.append(change, 1)) @ self.poses

    def result(self) -> Calibration:
        scene = self.start.scene
        log_scale, horizon_rad, cylinder, _ = self.values[9:13].tolist()
        width_deg = math.degrees(scene.width_px / self.px_per_rad * math.exp(log_scale))
        scale_index = NAMES.index("log_scale")
        variances = dict(zip(self.active.tolist(), self.covariance.diagonal().tolist(), strict=True))
        return Calibration(
            replace(self._viewing(self.values), roughness_deg=self.roughness_deg),
            width_deg,
            width_deg * math.sqrt(variances.get(scale_index, 0)),
            scene.horizon_offset_px + horizon_rad * self.px_per_rad,
            cylinder,
            self.misfit_px,
        )

"""Where the glasses are and which way they point, and what that does to the view of the panorama."""

import cv2
import numpy as np
import pandas as pd

from benchmarks.synthetic.observers import gaze_angles_deg
from benchmarks.synthetic.raycast import EYE_HEIGHT_M
from gazemodel.arrays import Array
from gazemodel.scene import normalised, to_yaw_pitch

STEP_MS = 10.0
MARGIN_MS = 2000.0
NECK_TO_CAMERA_M = 0.1


def _smoothed(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (1, 0), 0, sigmaY=sigma, borderType=cv2.BORDER_REPLICATE)


class Wearer:
    """A head that follows the gaze and sways, `parallax_m` away from the panorama's spot.

    A panorama has no depth, so one is made up: level ground, and walls 5 to 25 m away.
    """

    def __init__(self, fixations: pd.DataFrame, parallax_m: float, rng: np.random.Generator):
        self._time_ms = np.arange(-MARGIN_MS, fixations["end_ms"].iloc[-1] + MARGIN_MS, STEP_MS)
        followed = _smoothed(gaze_angles_deg(fixations, self._time_ms - 60), 260 / STEP_MS) * (1, 0.6)
        self._angles_deg = np.column_stack([followed, np.zeros(len(followed))])
        for sigma_ms, spread_deg in ((600, (0.8, 0.8, 1.5)), (70, (0.08, 0.08, 0.06))):
            sway = _smoothed(rng.standard_normal((len(followed) + 600, 3)), sigma_ms / STEP_MS)[300:-300]
            self._angles_deg += sway * np.sqrt(2 * np.sqrt(np.pi) * sigma_ms / STEP_MS) * spread_deg
        bearing = rng.uniform(0, 2 * np.pi)
        self._stand_m = parallax_m * np.array([np.sin(bearing), 0, np.cos(bearing)])
        self._neck_m = min(NECK_TO_CAMERA_M, parallax_m)
        nearness = np.repeat(1 / rng.uniform(5, 25, 12), 30)
        self._wall_nearness = _smoothed(np.tile(nearness, 3)[:, None], 5)[360:721, 0]

    def rotations(self, time_ms: Array) -> Array:
        """Matrices that turn the camera's rays into the panorama's axes."""
        angles = [np.radians(np.interp(time_ms, self._time_ms, angle)) for angle in self._angles_deg.T]
        turns = np.tile(np.eye(3), (3, len(time_ms), 1, 1))
        for turn, angle, (a, b) in zip(turns, angles, ((2, 0), (1, 2), (0, 1)), strict=True):
            turn[:, a, a] = turn[:, b, b] = np.cos(angle)
            turn[:, b, a], turn[:, a, b] = np.sin(angle), -np.sin(angle)
        return turns[0] @ turns[1] @ turns[2]

    def to_panorama(self, rays: Array, rotations: Array) -> Array:
        """The directions in which the panorama shows what the camera sees along its rays."""
        sight = np.einsum("...ij,...j->...i", rotations, rays, optimize=rotations.ndim == 2)
        return normalised(sight + self._displacement(sight, rotations))

    def to_camera(self, directions: Array, rotations: Array) -> Array:
        """The inverse of `to_panorama`."""
        sight = directions
        for _ in range(20):
            shift = self._displacement(sight, rotations)
            length = np.linalg.norm(sight + shift, axis=-1, keepdims=True)
            sight = normalised(directions * length - shift)
        return np.einsum("...ji,...j->...i", rotations, sight)

    def _displacement(self, sight: Array, rotations: Array) -> Array:
        yaw, pitch = to_yaw_pitch(sight)
        wall = np.interp(np.degrees(yaw), np.arange(-180, 181), self._wall_nearness) * np.cos(pitch)
        nearness = np.maximum(wall, sight[..., 1] / EYE_HEIGHT_M)
        return (self._stand_m + self._neck_m * rotations[..., 2]) * nearness[..., None]

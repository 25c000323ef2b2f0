"""How far things that stand still seem to move once the head's turn is removed, so that gaze which rests on
them is not taken for pursuit."""

import numpy as np

from etgtools.mapping.motion.flow import LOST_VARIANCE_DEG2
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.smoothing import running_median
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array

# As the wearer walks, the nearest things slip several times as fast as the median corner of the frame.
NEAR_TIMES = 5.0
# The tracker's gain and timing are never exact, so a part of the head's turn stays in the gaze.
TURN_SHARE = 0.3
UNKNOWN_DEG_S = 1000.0
SMOOTHING_FRAMES = 7


def slips_deg(pairs_px: Array, turns: Array, camera: Camera) -> Array:
    """For each frame, the median of the corners' movement that its turn leaves unexplained."""
    rays = camera.to_rays(np.nan_to_num(pairs_px))
    left = np.linalg.norm(
        rays[:, :, 0] - rays[:, :, 1] - np.cross(turns[:, None], rays.mean(axis=2)), axis=-1
    )
    tracked = np.isfinite(pairs_px[..., 0, 0])
    ordered = np.sort(np.where(tracked, left, np.pi), axis=1)
    return np.degrees(ordered[np.arange(len(left)), tracked.sum(axis=1) // 2])


def drift_deg_s(head: HeadMotion, times_ms: Array) -> Array:
    """How fast stabilised gaze may move at these times of the video while it rests on a thing."""
    if head.slips_deg is None or len(head.times_ms) < 2:
        return np.full(len(times_ms), UNKNOWN_DEG_S)
    moved_deg = NEAR_TIMES * head.slips_deg + TURN_SHARE * np.degrees(np.linalg.norm(head.turns, axis=1))
    speeds = np.where(
        head.variances_deg2 < LOST_VARIANCE_DEG2, 1000 * moved_deg / np.gradient(head.times_ms), UNKNOWN_DEG_S
    )
    return np.interp(times_ms, head.times_ms, running_median(speeds, SMOOTHING_FRAMES // 2))

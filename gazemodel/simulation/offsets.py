"""Places as an observer sees them: degrees to the right of and above the point of gaze."""

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene import Scene


def from_polar(amplitude_deg: Array, bearing_rad: Array) -> Array:
    return np.stack([amplitude_deg * np.cos(bearing_rad), amplitude_deg * np.sin(bearing_rad)], axis=-1)


def to_polar(offsets_deg: Array) -> tuple[Array, Array]:
    right, up = offsets_deg[..., 0], offsets_deg[..., 1]
    return np.sqrt(right * right + up * up), np.arctan2(up, right)


def offsets_between(scene: Scene, gaze_px: Array, points_px: Array) -> Array:
    """Offsets of shape (..., 2) that keep each point's true distance and bearing."""
    if scene.is_flat:
        return (points_px - gaze_px) * (np.array([1, -1], np.float32) / scene.px_per_deg)
    # Sines are taken before the two sets of points are paired, which is what makes this quick.
    gaze_rad, points_rad = (
        np.radians(scene.to_angles_deg(gaze_px)),
        np.radians(scene.to_angles_deg(points_px)),
    )
    (sin_yaw, sin_pitch), (cos_yaw, cos_pitch) = np.sin(gaze_rad), np.cos(gaze_rad)
    (x, height), (z, level) = np.sin(points_rad), np.cos(points_rad)
    x, z = x * level, z * level
    right, ahead = x * cos_yaw - z * sin_yaw, x * sin_yaw + z * cos_yaw
    up, along = height * cos_pitch - ahead * sin_pitch, height * sin_pitch + ahead * cos_pitch
    aside = np.sqrt(right * right + up * up)
    scale = np.degrees(np.arctan2(aside, along)) / (aside + 1e-12)
    return np.stack([right * scale, up * scale], axis=-1)


def squared_distances(a_deg: Array, b_deg: Array) -> Array:
    """Between all pairs, for each observer: (n, a, 2) and (n, b, 2) give (n, a, b), by one product."""
    (ax, ay), (bx, by) = (offsets.transpose(2, 0, 1) for offsets in (a_deg, b_deg))
    left = np.stack([ax, ay, ax * ax + ay * ay, np.ones_like(ax)], axis=2)
    return left @ np.stack([-2 * bx, -2 * by, np.ones_like(bx), bx * bx + by * by], axis=1)


def bell(squared_sigmas: Array) -> Array:
    """A Gaussian of height 1. Its floor keeps clear of subnormal numbers, which are very slow."""
    heights = np.minimum(squared_sigmas, 120)
    heights *= -0.5
    return np.exp(heights, out=heights)

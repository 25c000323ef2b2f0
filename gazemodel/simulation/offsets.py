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
    return from_polar(scene.distance_deg(gaze_px, points_px), scene.bearing_rad(gaze_px, points_px))


def squared_distances(a_deg: Array, b_deg: Array) -> Array:
    """Between all pairs, for each observer: (n, a, 2) and (n, b, 2) give (n, a, b), by one product."""
    (ax, ay), (bx, by) = (np.moveaxis(offsets, -1, 0) for offsets in (a_deg, b_deg))
    left = np.stack([ax, ay, ax * ax + ay * ay, np.ones_like(ax)], axis=2)
    return left @ np.stack([-2 * bx, -2 * by, np.ones_like(bx), bx * bx + by * by], axis=1)


def bell(squared_sigmas: Array) -> Array:
    """A Gaussian of height 1. Its floor keeps clear of subnormal numbers, which are very slow."""
    heights = np.minimum(squared_sigmas, 120)
    heights *= -0.5
    return np.exp(heights, out=heights)

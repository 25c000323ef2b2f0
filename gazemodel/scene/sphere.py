"""Directions as unit vectors of shape (..., 3): x right, y down, z at the scene's centre."""

import numpy as np

from gazemodel.arrays import Array


def normalised(vectors: Array) -> Array:
    """Scale vectors to unit length."""
    return vectors / np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]


def from_yaw_pitch(yaw_rad: Array, pitch_rad: Array) -> Array:
    """Unit vectors for yaw (positive right) and pitch (positive up)."""
    level = np.cos(pitch_rad)
    parts = np.broadcast_arrays(level * np.sin(yaw_rad), -np.sin(pitch_rad), level * np.cos(yaw_rad))
    return np.stack(parts, axis=-1)


def to_yaw_pitch(directions: Array) -> tuple[Array, Array]:
    """Yaw in [-pi, pi] and pitch, in radians, of vectors of any length."""
    x, y, z = directions[..., 0], directions[..., 1], directions[..., 2]
    return np.arctan2(x, z), np.arctan2(-y, np.sqrt(x * x + z * z))


def angle_between_deg(a: Array, b: Array) -> Array:
    """The great-circle angle between unit vectors; from the chord, so small angles stay exact."""
    chord = a - b
    half_chord = np.sqrt(np.einsum("...i,...i->...", chord, chord)) / 2
    return np.degrees(2 * np.arcsin(np.minimum(half_chord, 1)))

"""Rotations as stacks of 3x3 matrices. Importing SciPy's takes 0.3 s, a seventh of mapping a short video."""

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene import to_yaw_pitch

# Row i, reshaped, is the matrix of the cross product with the i-th axis.
_CROSS_BASIS = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2).reshape(3, 9)


def cross_matrix(vectors: Array) -> Array:
    """The matrices M for which M @ b is `vectors` x b."""
    return (vectors @ _CROSS_BASIS).reshape(*vectors.shape, 3)


def from_turns(turns: Array) -> Array:
    """Rotations from turn vectors: the axis times 2 tan(angle / 2), which for small turns is the angle.

    In this form, a rotation takes a to b exactly when b - a = turn x (a + b) / 2, which is linear.
    """
    cross = cross_matrix(turns)
    return np.eye(3) + (cross + cross @ cross / 2) / (1 + (turns**2).sum(axis=-1) / 4)[..., None, None]


def to_turns(rotations: Array) -> Array:
    skew = rotations - rotations.swapaxes(-1, -2)
    trace = np.trace(rotations, axis1=-2, axis2=-1)
    return 2 * skew[..., [2, 0, 1], [1, 2, 0]] / np.maximum(1 + trace, 1e-9)[..., None]


def nearest_rotation(matrices: Array) -> Array:
    """Given the sum of outer products b a', this is the rotation that best takes each a to its b."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def rotated(matrices: Array, vectors: Array) -> Array:
    """Apply each matrix to its own vector."""
    return np.einsum("...ij,...j->...i", matrices, vectors)


def level_axes(directions: Array) -> Array:
    """The pose of an upright camera that looks in each direction: its columns are right, down and ahead."""
    yaw, _ = to_yaw_pitch(directions)
    right = np.stack([np.cos(yaw), np.zeros_like(yaw), -np.sin(yaw)], axis=-1)
    return np.stack([right, np.cross(directions, right), directions], axis=-1)

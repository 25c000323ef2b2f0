"""Fit a plane's homography to point pairs, however few they are."""

import cv2
import numpy as np

from etgtools.mapping.geometry.rotations import level_axes
from etgtools.mapping.surfaces.detail import middle, projected
from gazemodel.arrays import Array
from gazemodel.scene import normalised

# How far one fit may change the shift, the four linear terms and the two of perspective.
_PRIOR = np.diag(np.array([1, 1, 0.1, 0.1, 0.1, 0.1, 0.15, 0.15]) ** -2.0)


def inverted(matrix: Array) -> Array:
    """Zeros if there is no inverse. On small matrices it takes a fifth of NumPy's time."""
    return cv2.invert(matrix)[1]


def design(offsets: Array) -> Array:
    """How points at these offsets from a centre move with the eight terms of a small homography."""
    rows = np.zeros((len(offsets), 2, 8))
    rows[:, 0, 0] = rows[:, 1, 1] = 1
    rows[:, 0, 2:4] = rows[:, 1, 4:6] = offsets
    rows[..., 6:] = offsets[:, :, None] * offsets[:, None]
    return rows


def changed(terms: Array, centre: tuple[float, float] = (0, 0)) -> Array:
    """The homography that `design` stands for."""
    (x, y, a, b, c, d, g, h), (u, v) = terms.tolist(), centre
    there, change, back = np.array(
        [[1, 0, u, 0, 1, v, 0, 0, 1], [1 + a, b, x, c, 1 + d, y, -g, -h, 1], [1, 0, -u, 0, 1, -v, 0, 0, 1]]
    ).reshape(3, 3, 3)
    return there @ change @ back


def misses(matrix: Array, plane: Array, targets: Array) -> Array:
    """How far from each point of the plane the matrix needs it to be, to take it to its target."""
    return projected(targets @ inverted(matrix).T) - plane


def refitted(
    matrix: Array, plane: Array, targets: Array, weights: Array, tolerance: float, freedom: float = 1
) -> tuple[Array, Array]:
    """The nearby matrix that takes points of the plane to target vectors, and the covariance of its terms.

    `weights` are 2x2 for each point. Points that miss by much more than `tolerance` count for little.
    """
    centre, wanted = plane.sum(axis=0) / len(plane), misses(matrix, plane, targets)
    rows = design(plane - centre)
    weighted, rows = weights @ rows, rows.reshape(-1, 8)
    left, prior = wanted - middle(wanted), _PRIOR * (tolerance / freedom) ** 2
    for loosening in (9, 2, 1):
        trust = 1 / (1 + np.einsum("ni,nij,nj->n", left, weights, left) / (loosening * tolerance**2))
        trusted = (weighted * trust[:, None, None]).reshape(-1, 8).T
        inverse = inverted(trusted @ rows + prior)
        terms = inverse @ (trusted @ wanted.ravel())
        left = wanted - (rows @ terms).reshape(-1, 2)
    matrix = matrix @ changed(terms, centre.tolist())
    ahead = matrix[:, :2] @ centre + matrix[:, 2]
    return matrix / ((ahead @ ahead) ** 0.5 + 1e-12), inverse * tolerance**2


def matrix_through(plane: Array, targets: Array, tolerance: float) -> Array:
    """A first matrix for two or more points: a similarity or an affine map, then as much more as they call
    for."""
    axes = level_axes(normalised(targets.mean(axis=0)))
    ours, theirs = plane @ (1, 1j), projected(targets @ axes) @ (1, 1j)
    turn = np.vdot(ours - ours.mean(), theirs - theirs.mean()) / (np.var(ours) * len(ours) + 1e-12) + 1e-9
    shift = theirs.mean() - turn * ours.mean()
    matrix = axes @ np.array(
        [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
    )
    if len(plane) >= 6:
        local = projected(targets @ axes).astype(np.float32)
        affine, _ = cv2.estimateAffine2D(plane.astype(np.float32), local, method=cv2.LMEDS)
        if affine is not None and np.linalg.det(affine[:, :2]) > abs(turn) ** 2 / 4:
            matrix = axes @ np.vstack([affine, (0, 0, 1)])
    for loosening in (8, 2, 1):
        matrix, _ = refitted(
            matrix, plane, targets, np.tile(np.eye(2), (len(plane), 1, 1)), loosening * tolerance, freedom=4
        )
    return matrix

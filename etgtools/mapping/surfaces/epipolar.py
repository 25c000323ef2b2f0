"""Find what the known surfaces leave unexplained, along the lines on which depth can move it.

Seen through one plane's homography, everything off that plane is shifted towards or away from one point,
the epipole (Irani and Anandan 1996). That holds whatever lens took the picture.
"""

from dataclasses import dataclass

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import level_axes
from etgtools.mapping.surfaces.detail import homogeneous
from etgtools.mapping.surfaces.surface import MIN_NODES
from etgtools.mapping.surfaces.warp import changed, design, inverted, misses
from gazemodel.arrays import Array
from gazemodel.scene import normalised

_AROUND = np.array([(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)])
_TURNS, _HEIGHTS = np.arange(300) * 2.399963, (np.arange(300) + 0.5) / 300
HEMISPHERE = np.column_stack(
    [np.cos(_TURNS) * np.sqrt(1 - _HEIGHTS**2), np.sin(_TURNS) * np.sqrt(1 - _HEIGHTS**2), _HEIGHTS]
)


@dataclass(frozen=True)
class Epipolar:
    """A plane's homography, and the epipole on the frame's plane as a unit vector."""

    matrix: Array
    epipole: Array

    def lines(self, plane: Array) -> Array:
        """How each point moves with depth."""
        return self.epipole[:2] - plane * self.epipole[2]

    def unslanted(self, point: Array) -> "Epipolar":
        """The same lines, from the plane through this point of the old one that looks alike in both views.

        Seen through the plane of a table, all that stands on it is sheared past recognition.
        """
        ray = homogeneous(point)
        local = level_axes(normalised(self.matrix @ ray)).T @ self.matrix
        slope, shift = local[:2, :2] / (local[2] @ ray), local[:2] @ self.epipole / (local[2] @ ray)
        across = shift[::-1] * (-1, 1) + 1e-9
        turn = np.conj((across @ slope @ (1, 1j)) / (across @ (1, 1j)))
        change = (
            shift
            @ (np.array([[turn.real, -turn.imag], [turn.imag, turn.real]]) - slope)
            / (shift @ shift + 0.01)
        )
        return Epipolar(
            self.matrix @ (np.eye(3) + np.outer(self.epipole, [*change, -change @ point])), self.epipole
        )

    def off_line(self, plane: Array, targets: Array) -> Array:
        return _crossed(normalised(self.lines(plane)), misses(self.matrix, plane, targets))

    def constraints(self, matrix: Array, plane: Array) -> tuple[Array, Array, Array]:
        """Made-up point pairs, around these points, that hold a plane's matrix to the lines but not to a
        depth."""
        around = plane.mean(axis=0) + _AROUND * ((plane.max(axis=0) - plane.min(axis=0)) / 2 + 0.08)
        along = normalised(self.lines(around) + 1e-9)
        across = along[:, ::-1] * (-1, 1)
        shifts = misses(self.matrix, around, homogeneous(around) @ matrix.T)
        on_line = around + along * (along * shifts).sum(axis=1, keepdims=True)
        return around, homogeneous(on_line) @ self.matrix.T, 0.15 * across[:, :, None] * across[:, None]


def _crossed(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _implied_epipole(matrix: Array, plane: Array) -> Array:
    """The epipole that one plane implies, if both lenses are as they are taken to be.

    There are two answers (Faugeras and Lustman 1988). In the likelier, the plane faces the camera, and both
    views are from one height.
    """
    left, stretches, right = np.linalg.svd(matrix)
    halves = np.sqrt(np.abs(stretches**2 - stretches[1] ** 2)) * (1, 0, 1) + 1e-9
    normals, shifts = (
        normalised(halves * [(1, 0, 1), (1, 0, -1)]),
        normalised(halves * [(1, 0, -1), (1, 0, 1)]),
    )
    facing = np.abs(normals @ right @ normalised(homogeneous(plane)).T).min(axis=1)
    best = (facing - np.abs(shifts @ left[1])).argmax()
    return normalised(shifts[best] / (stretches + 1e-9) @ right)


def fit_epipolar(matrix: Array, plane: Array, targets: Array, weights: Array, pixel: float) -> Epipolar:
    """From points on the plane of `matrix` and off it. `pixel` is one pixel's size on the plane."""
    shifts = misses(matrix, plane, targets)
    is_one_plane = np.count_nonzero(np.hypot(*shifts.T) > (tuned.MAX_RELIEF_PX + 1) * pixel) < MIN_NODES
    epipoles = _implied_epipole(matrix, plane)[None] if is_one_plane else HEMISPHERE
    (x, y), (u, v), (a, b, c) = (
        each.astype(np.float32) for each in (plane.T, shifts.T, epipoles.T[..., None])
    )
    along_x, along_y = a - x * c, b - y * c
    squared = (along_x * v - along_y * u) ** 2 / (along_x**2 + along_y**2 + 1e-9)
    tolerances = float(pixel) ** 2 + 0.01 * (u**2 + v**2)
    found = Epipolar(matrix, epipoles[(np.log1p(squared / tolerances) @ weights).argmin()])
    rows = design(plane)
    for loosening in (16, 6, 2, 1):
        shifts, lines = misses(found.matrix, plane, targets), found.lines(plane)
        lengths = np.hypot(*lines.T) + 1e-6
        across = np.column_stack([-lines[:, 1], lines[:, 0]]) / lengths[:, None]
        off = (across * shifts).sum(axis=1)
        by_epipole = (
            np.column_stack([shifts[:, 1], -shifts[:, 0], -_crossed(plane, shifts)]) / lengths[:, None]
        )
        jacobian = np.column_stack([np.einsum("ni,nij->nj", across, rows), -by_epipole])
        weighted = jacobian.T * (weights / (1 + off**2 / (loosening * pixel**2 / 2)) ** 2)
        prior = np.diag([*[(pixel / 0.05) ** 2] * 8, *[(pixel / 0.3) ** 2] * 3])
        prior[8:, 8:] += np.outer(found.epipole, found.epipole)
        terms = inverted(weighted @ jacobian + prior) @ (weighted @ off)
        found = Epipolar(found.matrix @ changed(terms[:8]), normalised(found.epipole + terms[8:]))
    return found


def baseline(matrix: Array, is_flat: bool) -> float:
    """About how far apart the two cameras are, over their distance from a plane: how far its matrix is from a
    rotation. A flat picture's focal length is unknown, so the one that makes that least is taken."""
    zooms = 1.2 ** np.arange(-5, 6) if is_flat else np.ones(1)
    stretches = np.linalg.svd(np.column_stack([zooms, zooms, zooms**0])[..., None] * matrix, compute_uv=False)
    return float(((stretches[:, 0] - stretches[:, 2]) / (stretches[:, 1] + 1e-9)).min())

"""The few degrees of a frame around one ray, and how well they fit elsewhere.

A patch's own pixels count from its centre. A "fit" is a 3x3 matrix from those to another image's pixels.
"""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.motion.stills import Still
from etgtools.mapping.surfaces.account import tones
from etgtools.mapping.surfaces.detail import detail_of
from etgtools.mapping.surfaces.warp import inverted
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import normalised

REACH_PX, RADIUS_PX, COLOUR_REACH_PX, COLOUR_STEP_PX = 20, 13, 3, 2.5
SIDE_PX = 2 * REACH_PX + 1
ITERATIONS = 4
# How far one step may move a fit, in pixels, and how much it may change its shape.
_PRIOR = np.diag(np.array([0.15, 0.15, 2.5] * 2) ** -2.0)
Cutter = Callable[[Array, int], Array]  # Takes a fit and a reach, and gives the square of pixels around it.


def disc(radius_px: int) -> Array:
    """Every other pixel of a disc, as columns of x, y, 1. They say as much as all of them."""
    y, x = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1].reshape(2, -1)
    kept = (x * x + y * y <= radius_px**2) & ((x + y) % 2 == 0)
    return np.array([x[kept], y[kept], np.ones(kept.sum())], np.float32)


CROSS = np.array([(-3, 0, 1), (3, 0, 1), (0, -3, 1), (0, 3, 1), (0, 0, 1.0)])
_SLOPES = np.array([(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, 6)]) / 6
_DISC = disc(RADIUS_PX)
_AT = tuple(_DISC[1::-1].astype(int) + REACH_PX)
_SQUARES_PX2 = ((np.indices((SIDE_PX, SIDE_PX)) - REACH_PX) ** 2).sum(axis=0)
_BELL = np.exp(-_SQUARES_PX2 / (2 * tuned.PATCH_SD_PX**2)).astype(np.float32)
_COLOUR_BELL = np.outer(*[cv2.getGaussianKernel(2 * COLOUR_REACH_PX + 1, 1.5)] * 2)


def zoom(scale: float) -> Array:
    return np.array([[scale, 0, 0], [0, scale, 0], [0, 0, 1.0]])


def axes_along(ray: Array, towards: Array) -> Array:
    """Those of a patch on this ray, whose x runs towards another."""
    along = normalised(towards - ray * (ray @ towards) + 1e-9)
    return np.column_stack([along, np.cross(ray, along), ray]) @ zoom(1 / tuned.CLOSE_FOCAL_PX)


def cut(pixels: Array, fit: Array, reach_px: int, wraps: bool = False) -> Array:
    """The square of pixels that a fit shows."""
    matrix = fit[:2] @ np.array([[1, 0, -reach_px], [0, 1, -reach_px], [0, 0, 1.0]])
    border = cv2.BORDER_WRAP if wraps else cv2.BORDER_REPLICATE
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (2 * reach_px + 1,) * 2, None, flags, border)


def rescaled(fit: Array, scale_x: float, scale_y: float) -> Array:
    """The fit to the same image at another size."""
    return np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2], [0, 0, 1]]) @ fit


def still_cutter(still: Still) -> Cutter:
    def cutter(fit: Array, reach_px: int) -> Array:
        if abs(fit[0, 0] * fit[1, 1] - fit[0, 1] * fit[1, 0]) < 2:
            return cut(still.grey, fit, reach_px)
        return cv2.blur(cut(still.grey, fit @ zoom(0.5), 2 * reach_px), (3, 3))[::2, ::2]

    return cutter


def colours_in(still: Still, fit: Array, reach_px: int = COLOUR_REACH_PX) -> Array:
    """A small square of brightness and chroma."""
    fit = fit @ zoom(COLOUR_STEP_PX)
    grey = still_cutter(still)(fit, reach_px)
    return np.dstack([grey, cut(still.chroma, rescaled(fit, 0.5, 0.5), reach_px)])


def soft_detail(grey: Array) -> Array:
    """Without the finest detail, which a picture has and a video has not."""
    return detail_of(cv2.GaussianBlur(grey, (3, 3), 0.7))[0]


def _slopes(values: Array) -> Array:
    """From a function's values at `CROSS`, the columns of the linear map that it is close to."""
    return values.T @ _SLOPES


def fit_through(points_px: Array) -> Array:
    """The fit that takes `CROSS` to these points."""
    return np.concatenate([_slopes(points_px), [(0, 0, 1)]])


def tangent_fit(to_pixels: Callable[[Array], Array], axes: Array) -> Array:
    """The fit of a patch whose pixels `axes` take to vectors, given what takes those to an image."""
    return fit_through(to_pixels(CROSS @ axes.T))


def axes_of(fit: Array, to_vectors: Callable[[Array], Array]) -> Array:
    """The inverse of `tangent_fit`."""
    return _slopes(to_vectors(CROSS @ fit[:2].T))


class Template:
    """A patch at one `scale`, in its own pixels to each of the window's."""

    def __init__(self, cutter: Cutter, fit: Array, scale: float) -> None:
        self.scale, grey = scale, cutter(fit @ zoom(scale), REACH_PX)
        self.detail = soft_detail(grey)
        # What differs much from the centre is more likely to be another thing.
        soft = cv2.blur(grey, (5, 5)).astype(np.float32)
        self.weights = _BELL / (1 + ((soft - soft[REACH_PX, REACH_PX]) / tuned.PATCH_LEVELS) ** 2)
        self._weights, self._template = self.weights[_AT] / self.weights[_AT].sum(), self.detail[_AT]
        self._norm = float(self._weights @ self._template**2 + tuned.PLAIN_ENERGY) ** 0.5
        slopes = np.array(
            [cv2.Sobel(self.detail, cv2.CV_32F, *o, ksize=1)[_AT] / 2 for o in ((1, 0), (0, 1))]
        )
        rows = (slopes[:, None] * _DISC).reshape(6, -1)
        weighted = rows * (self._weights * tuned.PATCH_SAMPLES)
        normal = weighted @ rows.T
        self._solver = (inverted(normal + _PRIOR) @ weighted).T.astype(np.float32)
        # How well a shift shows: in the direction in which it shows least, and in each one beyond noise.
        firmnesses, directions = np.linalg.eigh(normal[2::3, 2::3] / tuned.PATCH_SAMPLES)
        self.least_firmness = float(firmnesses[0])
        self.firmness = (
            directions * np.clip(firmnesses / tuned.PLAIN_FIRMNESS / 2 - 1, 0, 1) ** 2 @ directions.T
        )

    def aligned(self, cutter: Cutter, fits: Array, iterations: int = ITERATIONS) -> tuple[Array, Array]:
        """The nearby fits that correlate best (as in Baker and Matthews 2004), and how well."""
        scaled = fits @ zoom(self.scale)
        mosaic = soft_detail(np.vstack([cutter(fit, REACH_PX) for fit in scaled]))
        centres = np.zeros((len(fits), 2, 1), np.float32) + REACH_PX
        centres[:, 1, 0] += SIDE_PX * np.arange(len(fits))
        warps = np.tile(np.eye(3, dtype=np.float32), (len(fits), 1, 1))
        for left in reversed(range(iterations + 1)):
            x, y = ((warps[:, :2] @ _DISC).clip(-REACH_PX, REACH_PX) + centres).swapaxes(0, 1)
            rows = cv2.remap(mosaic, x, y, cv2.INTER_LINEAR)
            rows *= (self._norm / np.sqrt(rows**2 @ self._weights + tuned.PLAIN_ENERGY))[:, None]
            if left:
                warps[:, :2] -= (
                    1.4 * warps[:, :2, :2] @ ((rows - self._template) @ self._solver).reshape(-1, 2, 3)
                )
        return scaled @ warps @ zoom(1 / self.scale), rows @ (self._weights * self._template) / self._norm**2


class Patch:
    """`axes` take its pixels to the camera's rays, and `fit` to the pixels of its still."""

    def __init__(self, still: Still, camera: Camera, axes: Array) -> None:
        self.axes, self.still = axes, still
        self.fit = tangent_fit(camera.resized(*still.grey.shape[::-1]).to_pixels, axes)
        self.fine = Template(still_cutter(still), self.fit, 1)

    @cached_property
    def coarse(self) -> Template:
        return Template(still_cutter(self.still), self.fit, 2)

    @cached_property
    def tones(self) -> Array:
        return tones(colours_in(self.still, self.fit))

    def colour_gaps(self, colours: Array, cast: Array) -> Array:
        """How unlike the patch each of some squares of colour is in brightness and in hue, from 0 to 1."""
        squares = ((self.tones - tones(colours) - cast) / (2 * tuned.SHADE_SD, *[2 * tuned.HUE_SD] * 2)) ** 2
        squares = np.stack([squares[..., 0], squares[..., 1] + squares[..., 2]], axis=1)
        return (squares / (squares + 4) * _COLOUR_BELL).sum(axis=(2, 3))

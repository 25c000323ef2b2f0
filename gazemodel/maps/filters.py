"""Filters and scaling that several maps share."""

from dataclasses import replace

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.rasters import across_seam, check_covers, gaussian_kernel

NOMINAL_WIDTH_DEG = 33.0
NOISE = 1e-4  # In maps of values near 1, a range below this is rounding error.


def check_picture(image: Array, scene: Scene) -> None:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise InputError(f"the picture is {image.dtype} of shape {image.shape}; pass 8-bit RGB")
    check_covers(image, scene)


def with_filter_scale(scene: Scene) -> Scene:
    """The scene to size filters by: a flat picture of unknown width is filtered as if on a desktop screen."""
    return replace(scene, width_deg=NOMINAL_WIDTH_DEG) if scene.width_deg is None else scene


def unit_range(values: Array) -> Array:
    """Scale to run from 0 to 1, as float32. A map without variation becomes all zero."""
    values = np.asarray(values, np.float32)
    lowest, highest = values.min(), values.max()
    if highest - lowest <= NOISE * max(1, highest):
        return np.zeros_like(values)
    scaled = values - lowest
    scaled /= highest - lowest
    return scaled


def magnitude(x: Array, y: Array) -> Array:
    """`cv2.magnitude` rounds by where its arrays lie in memory, so that two runs would differ."""
    squares = x * x
    squares += y * y
    return np.sqrt(squares, out=squares)


def gabor_energies(grey: Array, scene: Scene, wavelength_px: float) -> list[Array]:
    """The magnitudes of complex Gabor filters at 0, 45, 90 and 135 degrees, about 1.3 octaves wide."""
    envelope = gaussian_kernel(0.45 * wavelength_px)
    margin_px = len(envelope) // 2
    phase = 2 * np.pi * np.arange(-margin_px, margin_px + 1) / wavelength_px

    def filtered(source: Array, across: Array, down: Array) -> Array:
        def apply(part: Array) -> Array:
            return cv2.sepFilter2D(part, -1, across, down, borderType=cv2.BORDER_REFLECT)

        return across_seam(apply, source, scene, margin_px)

    detail = grey - filtered(grey, envelope, envelope)  # So that plain areas give no response.
    even, odd = envelope * np.cos(phase), envelope * np.sin(phase)
    # A round envelope makes every orientation separable, and the two diagonals share their four passes.
    slant_even, slant_odd = envelope * np.cos(phase / np.sqrt(2)), envelope * np.sin(phase / np.sqrt(2))
    ee, eo, oe, oo = (
        filtered(detail, a, b) for a in (slant_even, slant_odd) for b in (slant_even, slant_odd)
    )
    first_diagonal, second_diagonal = magnitude(ee - oo, oe + eo), magnitude(ee + oo, oe - eo)
    del ee, eo, oe, oo  # Each is as large as the picture.
    return [
        magnitude(filtered(detail, envelope, even), filtered(detail, envelope, odd)),
        first_diagonal,
        magnitude(filtered(detail, even, envelope), filtered(detail, odd, envelope)),
        second_diagonal,
    ]

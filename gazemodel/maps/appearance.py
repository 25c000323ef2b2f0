"""Intensity, colourfulness, edges and proto-objects (Lipps 2004, 5.4.1, maps 3 to 10).

The thesis gives formulas for the RGB and CIELAB maps. It only describes the others (2.6.1.2), which are
built from that description; their constants are ours.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps.filters import gabor_energies, magnitude
from gazemodel.scene import Scene
from gazemodel.scene.rasters import across_seam, blur, patch_max, reduced_scene, resampled

RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
XYZ_TO_LMS = np.array(
    [[0.3897, 0.6890, -0.0787], [-0.2298, 1.1834, 0.0464], [0, 0, 1]]
)  # Hunt-Pointer-Estevez
XYZ_TO_ROD = np.array([[-0.702, 1.039, 0.433]])  # A linear approximation of scotopic luminance.
LMS_TO_OPPONENT = np.array([[2, 1, 0.05], [1, -1.09, 0.09], [0.11, 0.11, -0.22]])
ROD_WEIGHT = 1 / 7

EDGE_CYCLES_PER_DEG = (4.0, 2.0, 1.0, 0.5)
EDGE_WAVELENGTH_PX = 4
LEAST_WAVELENGTH_PX = 2.5  # Scales too fine for the picture's pixels are left out.

OBJECT_PX_PER_DEG = 12
GROUND_SIGMA_DEG = 1.0
FIGURE_CONTRAST = 0.08  # Of the range from black to white.
CLOSING_RADIUS_DEG = 0.35
OPENING_RADIUS_DEG = 0.25
LARGEST_HOLE_DEG = 6.0


def to_lab(image: Array) -> Array:
    """CIELAB of 8-bit sRGB, with L* from 0 to 100."""
    return cv2.cvtColor(image * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


@dataclass
class Picture:
    """A picture with its colour spaces, each converted once when first needed."""

    rgb: Array
    scene: Scene

    @cached_property
    def lab(self) -> Array:
        return to_lab(self.rgb)

    @cached_property
    def opponent(self) -> tuple[Array, ...]:
        """Achromatic (cones and rods; 1 for white), red-green and yellow-blue responses."""
        levels = np.arange(256) / 255
        linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        receptors = np.vstack([XYZ_TO_LMS, XYZ_TO_ROD]) @ RGB_TO_XYZ
        receptors /= receptors.sum(axis=1, keepdims=True)  # Adapted to white, so that greys have no colour.
        matrix = LMS_TO_OPPONENT @ receptors[:3]
        matrix[0] += ROD_WEIGHT * receptors[3]
        matrix[0] /= matrix[0].sum()
        return cv2.split(cv2.transform(cv2.LUT(self.rgb, linear.astype(np.float32)), matrix))


def intensity_rgb(picture: Picture) -> Array:
    return cv2.transform(picture.rgb.astype(np.float32), np.full((1, 3), 1 / 3))


def colourfulness_rgb(picture: Picture) -> Array:
    """|R - G| + |B - (R + G)|, as the thesis prints it; white therefore counts as colourful."""
    red, green, blue = cv2.split(picture.rgb.astype(np.int16))
    return np.abs(red - green) + np.abs(blue - red - green)


def colourfulness_lab(picture: Picture) -> Array:
    red, green, blue = cv2.split(picture.rgb)
    # OpenCV interpolates a table, which leaves greys a trace of colour.
    return (np.abs(picture.lab[..., 1]) + np.abs(picture.lab[..., 2])) * ((red != green) | (green != blue))


def colourfulness_cone(picture: Picture) -> Array:
    return magnitude(*picture.opponent[1:])


def contrast_sensitivity(cycles_per_deg: float) -> float:
    """Mannos and Sakrison 1974."""
    return float(2.6 * (0.0192 + 0.114 * cycles_per_deg) * np.exp(-((0.114 * cycles_per_deg) ** 1.1)))


def oriented_edges(picture: Picture) -> Array:
    """Gabor energy at four orientations and four scales, weighted by contrast sensitivity."""
    grey, responses = picture.opponent[0], []
    for cycles_per_deg in EDGE_CYCLES_PER_DEG:
        level = reduced_scene(picture.scene, EDGE_WAVELENGTH_PX * cycles_per_deg)
        wavelength_px = level.px_per_deg / cycles_per_deg
        if wavelength_px < LEAST_WAVELENGTH_PX and cycles_per_deg != EDGE_CYCLES_PER_DEG[-1]:
            continue
        grey = resampled(grey, level)
        energy = reduce(np.add, gabor_energies(grey, level, max(wavelength_px, LEAST_WAVELENGTH_PX)))
        responses.append((energy * contrast_sensitivity(cycles_per_deg), level))
    total, _ = responses.pop()
    for energy, level in reversed(responses):
        total = resampled(total, level) + energy
    return resampled(total, picture.scene)


def proto_objects(picture: Picture) -> Array:
    """1 where the outlines of whatever stands out from its ground are dense or closed, else 0."""
    scene = reduced_scene(picture.scene, OBJECT_PX_PER_DEG)
    lightness = cv2.sqrt(resampled(picture.opponent[0], scene).clip(0))
    figure = np.abs(lightness - blur(lightness, scene, GROUND_SIGMA_DEG)) > FIGURE_CONTRAST
    outlines = across_seam(lambda part: cv2.Canny(part, 100, 200), figure * np.uint8(255), scene, 4) > 0
    solid = _holes_filled(patch_max(outlines, scene, CLOSING_RADIUS_DEG) > 0, scene)
    cores = patch_max(~solid, scene, CLOSING_RADIUS_DEG + OPENING_RADIUS_DEG) == 0
    return resampled(patch_max(cores, scene, OPENING_RADIUS_DEG), picture.scene) > 0.5


def _holes_filled(solid: Array, scene: Scene) -> Array:
    largest_px = round(LARGEST_HOLE_DEG * scene.px_per_deg)

    def filled(gaps: Array) -> Array:
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(gaps, connectivity=4)
        left, top, width, height = boxes[:, :4].T
        enclosed = (left > 0) & (top > 0) & (left + width < gaps.shape[1]) & (top + height < gaps.shape[0])
        fill = enclosed & (np.maximum(width, height) <= largest_px)
        fill[0] = True
        return fill[labels]

    return across_seam(filled, (~solid).astype(np.uint8), scene, largest_px + 1)

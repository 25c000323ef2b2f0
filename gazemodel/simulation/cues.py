"""The registry of the cues that the fitted variant weighs. Each spans a range of about 1."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps import feature_maps, itti_koch_saliency
from gazemodel.maps.appearance import to_lab
from gazemodel.scene import Scene
from gazemodel.scene.rasters import across_seam, blur, patch_max, resampled, row_pitches_deg
from gazemodel.simulation.offsets import bell
from gazemodel.simulation.settings import CAMERA_VIEW_DEG

COLOUR_BINS = np.array([6, 10, 10])  # Along L*, a* and b*.
COLOUR_LOWEST, COLOUR_SPAN = np.array([0, -64, -64]), np.array([100, 128, 128])
SKIN_LAB, SKIN_SPREAD = np.array([[58, 18, 18], [22, 8, 8]], np.float32)
FAINTEST_CORNER = 30.0  # In squared Sobel responses to L*; noise stays below it.


@dataclass(frozen=True)
class CueInput:
    """A picture in RGB and CIELAB with its scene, and the coarser `grid` on which cues are kept."""

    rgb: Array
    lab: Array
    scene: Scene
    grid: Scene

    def smoothed(self, raster: Array, sigma_deg: float) -> Array:
        return blur(resampled(raster, self.grid), self.grid, sigma_deg)


def _corners(picture: CueInput) -> Array:
    """The structure tensor's smaller eigenvalue: high on detail, low on plain areas and straight edges."""
    lightness = np.ascontiguousarray(picture.lab[..., 0])
    across, down = (
        across_seam(lambda part, dx=dx: cv2.Sobel(part, -1, dx, 1 - dx), lightness, picture.scene, 1)  # type: ignore[misc]
        for dx in (1, 0)
    )
    xx, yy, xy = (picture.smoothed(product, 0.4) for product in (across**2, down**2, across * down))
    return np.log1p(np.maximum(xx + yy - np.hypot(xx - yy, 2 * xy), 0) / FAINTEST_CORNER) / 5


def _rare_colour(picture: CueInput) -> Array:
    """The self-information of each place's colour, as in Torralba's saliency."""
    steps = (resampled(picture.lab, picture.grid) - COLOUR_LOWEST) / COLOUR_SPAN * COLOUR_BINS
    colours = np.ravel_multi_index(tuple(np.moveaxis(steps.astype(np.intp), -1, 0)), COLOUR_BINS, mode="clip")
    shares = np.bincount(colours.ravel(), np.repeat(picture.grid.row_areas(), picture.grid.width_px))
    return picture.smoothed(-np.log(np.maximum(shares, 1e-4)).astype(np.float32)[colours] / 6, 0.5)


def _skin(picture: CueInput) -> Array:
    """Skin-like colour stands in for the people whose faces the frontal detector misses."""
    distance = cv2.transform(np.square((picture.lab - SKIN_LAB) / SKIN_SPREAD), np.ones((1, 3)))
    return np.sqrt(picture.smoothed(np.exp(-np.minimum(distance, 60) / 2), 0.5))


def _figure(picture: CueInput) -> Array:
    return picture.smoothed(feature_maps(picture.rgb, picture.scene, ["p_object"])["p_object"], 0.7)


def _text_middle(text: Array, grid: Scene) -> Array:
    """Peaks in the middle of each piece of text, however small: people aim there."""
    spread = blur(text, grid, 1.0)
    return np.sqrt(blur(text * (spread / (patch_max(spread, grid, 2.0) + 1e-4)) ** 2, grid, 0.6))


def _border(way_out: Array) -> Array:
    """Rises steeply at a picture's edge, and steadily past it, where a panorama goes on."""
    return np.minimum(way_out**8, way_out)


APPEARANCE_CUES: dict[str, Callable[[CueInput], Array]] = {
    "saliency": lambda picture: resampled(itti_koch_saliency(picture.rgb, picture.scene), picture.grid),
    "corners": _corners,
    "rare_colour": _rare_colour,
    "skin": _skin,
    "figure": _figure,
}
TEXT_CUES: dict[str, Callable[[Array, Scene], Array]] = {
    "text": lambda text, grid: blur(text, grid, 0.3),
    "near_text": lambda text, grid: np.sqrt(blur(text, grid, 0.7)),
    "text_middle": _text_middle,
    "large_text": lambda text, grid: blur(text, grid, 1.0),
}
# Products of two cues: text draws the eye whatever it looks like, and skin only where it has detail.
JOINT_CUES = {
    "text_corners": ("near_text", "corners"),
    "text_rare_colour": ("near_text", "rare_colour"),
    "text_skin": ("near_text", "skin"),
    "skin_corners": ("skin", "corners"),
}
FACE_CUE = "faces"
# Of the way across and the way up, each 1 at a flat picture's edge.
LAYOUT_CUES: dict[str, Callable[[Array, Array], Array]] = {
    "off_centre": lambda across, up: across**2,
    "off_horizon": lambda across, up: up**2,
    "border": lambda across, up: _border(np.maximum(np.abs(across), np.abs(up))),
}
MAP_CUES = (*APPEARANCE_CUES, *TEXT_CUES, FACE_CUE, *LAYOUT_CUES, *JOINT_CUES)
# The fitted inhibition of return, from squared degrees of shape (observers, earlier fixations, candidates).
MEMORY_CUES: dict[str, Callable[[Array], Array]] = {
    "revisit": lambda squared: bell(squared.min(axis=1) / 1.0**2),
    "explored": lambda squared: bell(squared.min(axis=1) / 4.0**2),
    "dwelt": lambda squared: bell(squared / 2.0**2).sum(axis=1) / 4,
}
CUES = (*MAP_CUES, *MEMORY_CUES)


def appearance_cues(image: Array, scene: Scene, grid: Scene) -> dict[str, Array]:
    picture = CueInput(image, to_lab(image), scene, grid)
    return {name: cue(picture) for name, cue in APPEARANCE_CUES.items()}


def layout_cues(grid: Scene) -> dict[str, Array]:
    """A full turn has no centre, and a panorama's heights count in half views from its horizon."""
    across = np.zeros(1) if grid.wraps else (np.arange(grid.width_px) + 0.5) / grid.width_px * 2 - 1
    half_view_deg = grid.height_px / grid.px_per_deg / 2 if grid.is_flat else CAMERA_VIEW_DEG[1] / 2
    up = row_pitches_deg(grid)[:, None] / half_view_deg
    return {
        name: np.broadcast_to(cue(across, up).astype(np.float32), grid.shape)
        for name, cue in LAYOUT_CUES.items()
    }

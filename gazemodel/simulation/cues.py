"""The maps that the fitted variant weighs. Each lies between 0 and 2, and spans a range of about 1."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps import feature_maps
from gazemodel.maps.appearance import to_lab
from gazemodel.scene import Scene
from gazemodel.scene.rasters import across_seam, blur, patch_max, reduced_scene, resampled
from gazemodel.simulation.settings import CAMERA_VIEW_DEG

COLOUR_BINS = np.array([6, 10, 10])  # Along L*, a* and b*.
COLOUR_LOWEST, COLOUR_SPAN = np.array([0, -64, -64]), np.array([100, 128, 128])
SKIN_LAB, SKIN_SPREAD = np.array([[58, 18, 18], [22, 8, 8]], np.float32)
FAINTEST_CORNER = 30.0  # In squared Sobel responses to L*; noise stays below it.
SHAPE_PX_PER_DEG = 2.0
SHAPE_LEVELS = 8
WIDEST_SHAPE_DEG = 30


@dataclass(frozen=True)
class CueInput:
    """A picture in RGB and CIELAB with its scene, and the coarser `grid` on which cues are kept."""

    rgb: Array
    lab: Array
    scene: Scene
    grid: Scene
    saliency: Array

    def smoothed(self, raster: Array, sigma_deg: float) -> Array:
        return blur(resampled(raster, self.grid), self.grid, sigma_deg)

    def filtered(self, apply: Callable[[Array], Array], margin_px: int = 1) -> Array:
        """A filter of the lightness."""
        return across_seam(apply, np.ascontiguousarray(self.lab[..., 0]), self.scene, margin_px)

    @cached_property
    def enclosed(self) -> Array:
        return _enclosed(self)

    @cached_property
    def slopes(self) -> tuple[Array, Array]:
        """Of the lightness, across and down."""
        return (
            self.filtered(lambda part: cv2.Sobel(part, -1, 1, 0)),
            self.filtered(lambda part: cv2.Sobel(part, -1, 0, 1)),
        )

    @cached_property
    def structure(self) -> tuple[Array, ...]:
        """The structure tensor's xx, yy and xy."""
        across, down = self.slopes
        return tuple(self.smoothed(product, 0.4) for product in (across**2, down**2, across * down))


def _corners(picture: CueInput) -> Array:
    """The structure tensor's smaller eigenvalue: high on detail, low on plain areas and straight edges."""
    xx, yy, xy = picture.structure
    return np.log1p(np.maximum(xx + yy - np.hypot(xx - yy, 2 * xy), 0) / FAINTEST_CORNER) / 5


def _edges(picture: CueInput) -> Array:
    xx, yy, _ = picture.structure
    return np.log1p((xx + yy) / FAINTEST_CORNER) / 5


def _upright_edges(picture: CueInput) -> Array:
    xx, yy, _ = picture.structure
    return 1 + (xx - yy) / (xx + yy + 3 * FAINTEST_CORNER)


def _straight_edges(picture: CueInput) -> Array:
    """High where edges run level or upright, as on walls and furniture, and low where they slant."""
    across, down = (slope * slope for slope in picture.slopes)
    strength = np.sqrt(across + down)
    fourfold = strength * (1 - 8 * across * down / (strength**2 + 1e-3) ** 2)  # Times the cosine of 4 angles.
    return 1 + picture.smoothed(fourfold, 1.5) / (picture.smoothed(strength, 1.5) + 5)


def _sharpness(picture: CueInput) -> Array:
    """What is in focus."""
    peaks = picture.filtered(lambda part: cv2.dilate(np.abs(cv2.Laplacian(part, -1)), np.ones((5, 5))), 3)
    return np.log1p(picture.smoothed(peaks, 1.5)) / 4


def _enclosed(picture: CueInput) -> Array:
    """How often a place lies in a small closed shape, over thresholds of each colour channel.

    After the Boolean maps of Zhang and Sclaroff (2013).
    """
    coarse = reduced_scene(picture.scene, SHAPE_PX_PER_DEG)

    def shapes(region: Array) -> Array:
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(region)
        weights = 1 / np.sqrt(
            1 + boxes[:, cv2.CC_STAT_AREA].astype(np.float32) / (2 * coarse.px_per_deg) ** 2
        )
        weights[np.concatenate([[0], labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = 0
        weights[boxes[:, cv2.CC_STAT_WIDTH] > margin_px] = 0
        return weights.take(labels)

    total, margin_px = np.zeros(coarse.shape, np.float32), round(WIDEST_SHAPE_DEG * coarse.px_per_deg) + 1
    for channel in cv2.split(resampled(picture.lab, coarse)):
        lowest, highest = np.percentile(channel, [0.2, 99.8])
        if highest - lowest > 1:  # Less cannot be seen.
            for level in np.linspace(lowest, highest, SHAPE_LEVELS + 2)[1:-1].tolist():
                for region in (channel > level, channel <= level):
                    total += across_seam(shapes, region.view(np.uint8), coarse, margin_px)
    return np.sqrt(picture.smoothed(total / SHAPE_LEVELS, 0.6))


def _scaled(lab: Array, origin: Array, unit: Array) -> Array:
    """`(lab - origin) / unit`, which NumPy is slow at over three channels."""
    return cv2.transform(lab, np.column_stack([np.diag(1 / unit), -origin / unit]))


def _rare_colour(picture: CueInput) -> Array:
    """The self-information of each place's colour, as in Torralba's saliency."""
    steps = _scaled(resampled(picture.lab, picture.grid), COLOUR_LOWEST, COLOUR_SPAN / COLOUR_BINS)
    colours = np.ravel_multi_index(tuple(np.moveaxis(steps.astype(np.intp), -1, 0)), COLOUR_BINS, mode="clip")
    shares = np.bincount(colours.ravel(), np.repeat(picture.grid.row_areas(), picture.grid.width_px))
    return picture.smoothed(-np.log(np.maximum(shares, 1e-4)).astype(np.float32)[colours] / 6, 0.5)


def _skin(picture: CueInput) -> Array:
    """Skin-like colour stands in for the people whose faces the frontal detector misses."""
    distance = cv2.transform(np.square(_scaled(picture.lab, SKIN_LAB, SKIN_SPREAD)), np.ones((1, 3)))
    return np.sqrt(picture.smoothed(np.exp(-np.minimum(distance, 60) / 2), 0.5))


def _figure(picture: CueInput) -> Array:
    return picture.smoothed(feature_maps(picture.rgb, picture.scene, ["p_object"])["p_object"], 0.7)


def _middle(objects: Array, grid: Scene) -> Array:
    """Peaks in the middle of each text, face or shape, however small: people aim there."""
    spread = blur(objects, grid, 1.0)
    return np.sqrt(blur(objects * (spread / (patch_max(spread, grid, 2.0) + 1e-4)) ** 2, grid, 0.6))


def _border(way_out: Array) -> Array:
    """Rises steeply at a picture's edge, and steadily past it, where a panorama goes on."""
    return np.minimum(np.square(np.square(np.square(way_out))), way_out)


APPEARANCE_CUES: dict[str, Callable[[CueInput], Array]] = {
    "saliency": lambda picture: resampled(picture.saliency, picture.grid),
    "corners": _corners,
    "rare_colour": _rare_colour,
    "skin": _skin,
    "figure": _figure,
    "edges": _edges,
    "upright_edges": _upright_edges,
    "straight_edges": _straight_edges,
    "sharpness": _sharpness,
    "enclosed": lambda picture: picture.enclosed,
    "enclosed_middle": lambda picture: _middle(picture.enclosed**2, picture.grid),
}
TEXT_CUES: dict[str, Callable[[Array, Scene], Array]] = {
    "text": lambda text, grid: blur(text, grid, 0.3),
    "near_text": lambda text, grid: np.sqrt(blur(text, grid, 0.7)),
    "text_middle": _middle,
    "large_text": lambda text, grid: blur(text, grid, 1.0),
}
# Products of two cues: text draws the eye whatever it looks like, and skin only where it has detail.
JOINT_CUES = {
    "text_corners": ("near_text", "corners"),
    "text_rare_colour": ("near_text", "rare_colour"),
    "text_skin": ("near_text", "skin"),
    "skin_corners": ("skin", "corners"),
    "text_enclosed": ("near_text", "enclosed"),
}
FACE_CUES: dict[str, Callable[[Array, Scene], Array]] = {
    "faces": lambda faces, grid: blur(faces, grid, 0.5),
    "near_face": lambda faces, grid: np.sqrt(blur(faces, grid, 0.8)),
    "face_middle": _middle,
}
MAP_CUES = (*APPEARANCE_CUES, *TEXT_CUES, *FACE_CUES, *JOINT_CUES)


def appearance_cues(image: Array, scene: Scene, grid: Scene, saliency: Array) -> dict[str, Array]:
    picture = CueInput(image, to_lab(image), scene, grid, saliency)
    return {name: cue(picture) for name, cue in APPEARANCE_CUES.items()}


def layout_cues(grid: Scene, rows: Array, columns: Array) -> dict[str, Array]:
    """From the way across and the way up to these cells, each 1 at a flat picture's edge.

    A full turn has no centre, and a panorama's heights count in half views from its horizon.
    """
    (off_centre, side), (off_horizon, end, height) = _layout_tables(grid)
    return {
        "off_centre": off_centre.take(columns),
        "off_horizon": off_horizon.take(rows),
        "border": np.maximum(side.take(columns), end.take(rows)),
        "height": height.take(rows),
    }


@lru_cache(maxsize=64)
def _layout_tables(grid: Scene) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """What the layout's cues need of each column, and of each row."""
    across = (np.arange(grid.width_px, dtype=np.float32) + 0.5) * (2 / grid.width_px) - 1
    across *= not grid.wraps
    half_view_deg = grid.height_px / grid.px_per_deg / 2 if grid.is_flat else CAMERA_VIEW_DEG[1] / 2
    up = (
        grid.to_angles_deg(np.arange(grid.height_px, dtype=np.float32)[:, None].repeat(2, 1))[1]
        / half_view_deg
    )
    return (across * across, _border(np.abs(across))), (up * up, _border(np.abs(up)), up)

"""The parts of a panorama that no camera saw: the black borders and holes that stitching leaves.

`with_unseen` finds them once and puts them in the `Scene`, whose `contains`, `seen_mask` and `pixel_areas`
then leave them out for every score and model.
"""

from dataclasses import replace

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene.geometry import Scene
from gazemodel.scene.packing import packed
from gazemodel.scene.rasters import across_seam, blur, resampled

GRID_WIDTH_PX = 1440
BLACK_LEVEL = 4  # Of 255. JPEG leaves a black area this uneven.
RIM_LEVEL = 16  # A border ends abruptly, where a night sky or a shadow fades.
RIM_PX = 2  # Pixels this near to a border are mixed with it.
RIPPLE_PX = 5  # Beside an edge, JPEG leaves ripples in the black.
LEAST_BORDER_DEG2 = 4
LEAST_HOLE_DEG2 = 200  # Inside the picture, a smaller black patch may be a sign or a doorway.
MOST_SHARE = 0.7  # Blacker than this, it is a drawing on a black ground.
FILL_SIGMA_DEG = 1.0


def with_unseen(scene: Scene, image: Array) -> Scene:
    """The scene, knowing which parts of its picture are empty. A flat picture has none: a slide may be black.

    Args:
        scene: The picture's size and projection.
        image: The picture as 8-bit RGB, at any size.

    Example:
        share_seen = with_unseen(scene, read_image("street.jpg")).seen_mask().mean()
    """
    if scene.is_flat:
        return scene
    grid = replace(scene, unseen="").resized(min(GRID_WIDTH_PX, image.shape[1]))
    brightest = np.maximum.reduce(cv2.split(resampled(image, grid)))
    black = cv2.morphologyEx((brightest <= BLACK_LEVEL).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2)))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(black, connectivity=4)
    left, top, width, height, area_px = boxes.T
    at_edge = (top == 0) | (top + height == grid.height_px)
    if not grid.wraps:
        at_edge |= (left == 0) | (left + width == grid.width_px)
    empty = area_px / grid.px_per_deg**2 >= np.where(at_edge, LEAST_BORDER_DEG2, LEAST_HOLE_DEG2)
    empty[0] = False
    if not empty.any():
        return replace(scene, unseen="")

    def grown(parts: Array, reach_px: int) -> Array:
        square = np.ones((2 * reach_px + 1,) * 2, np.uint8)
        return across_seam(
            lambda part: cv2.dilate(part, square), parts.astype(np.float32), grid, reach_px
        ).astype(int)

    def shares(parts: Array, marked: Array) -> Array:
        return np.bincount(parts.ravel(), marked.ravel(), count) / np.bincount(
            parts.ravel(), None, count
        ).clip(1)

    rims = grown(labels, RIM_PX + 1) * (grown(labels, RIM_PX) == 0)
    empty &= (shares(rims, brightest >= RIM_LEVEL) > 0.5) & (shares(labels, brightest <= 1) > 0.8)
    if not 0 < empty[labels].mean() < MOST_SHARE:
        return replace(scene, unseen="")
    rippled = grown(empty[labels], RIPPLE_PX) & (brightest < 2 * RIM_LEVEL)
    return replace(scene, unseen=packed(grown(rippled, RIM_PX) > 0))


def filled(image: Array, scene: Scene) -> Array:
    """The picture with nearby colours spread over its unseen parts, so that filters find no edge there."""
    if not scene.unseen:
        return image
    grid = scene.resized(min(GRID_WIDTH_PX // 2, scene.width_px))
    small, seen = (
        resampled(image, grid),
        resampled(scene.seen_mask().view(np.uint8) * np.uint8(255), grid) == 255,
    )
    if not seen.any():
        return image
    _, nearest = cv2.distanceTransformWithLabels(
        (~seen).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    spread = blur(small[seen][nearest - 1], grid, FILL_SIGMA_DEG).round().astype(np.uint8)
    return cv2.copyTo(image, scene.seen_mask().view(np.uint8), resampled(spread, scene))


def emptied(values: Array, scene: Scene) -> Array:
    """A map that is 0 in the unseen parts of the scene."""
    return values * scene.seen_mask() if scene.unseen else values

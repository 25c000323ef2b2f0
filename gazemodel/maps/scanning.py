"""Run a detector made for photographs over a whole scene."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps.filters import check_picture
from gazemodel.scene import Scene
from gazemodel.scene.rasters import reduced_scene, resampled, row_pitches_deg
from gazemodel.scene.unseen import emptied

LEAST_LIKELIHOOD = 0.05
STRIP_ROWS = 256
TILE_PX = 1792
MARGIN_PX = 160  # Tiles overlap by this on each side, so that what one cuts, its neighbour sees whole.


@dataclass(frozen=True)
class Detector:
    """`find` turns an RGB picture into a float32 likelihood of the same size, from 0 to 1.

    It gets flat pictures at `flat_pixels` at most, and panoramas at `px_per_deg` at most and only
    within `max_pitch_deg` of the horizon.
    """

    find: Callable[[Array], Array]
    flat_pixels: int
    px_per_deg: float
    max_pitch_deg: float


def paint_outlines(shape: tuple[int, ...], outlines: Iterable[Array], likelihoods: Iterable[float]) -> Array:
    """A map that holds, inside each convex outline, the highest likelihood given for it."""
    canvas = np.zeros(shape[:2], np.float32)
    likely = (pair for pair in zip(likelihoods, outlines, strict=True) if pair[0] >= LEAST_LIKELIHOOD)
    for likelihood, outline in sorted(likely, key=lambda pair: pair[0]):
        cv2.fillConvexPoly(canvas, np.round(outline).astype(np.int32), float(likelihood))
    return canvas


def scan(detector: Detector, image: Array, scene: Scene, onto: Scene | None = None) -> Array:
    """The detector's likelihood at the picture's size, or at that of `onto`, a resized copy of the scene."""
    check_picture(image, scene)
    onto = onto or scene
    if scene.is_flat:
        scale = min(1, np.sqrt(detector.flat_pixels / (scene.width_px * scene.height_px)))
        small = scene.resized(max(1, round(scene.width_px * scale)))
        return resampled(_by_tiles(detector, resampled(image, small)), onto)
    # A detector's answer depends on how pixels and tiles fall. Starting from a column that the content
    # chooses makes it the same wherever the seam lies.
    start = _plainest_column(image) if scene.wraps else 0
    likelihood = resampled(_scan_panorama(detector, image, scene, start), onto)
    return emptied(np.roll(likelihood, round(start * onto.width_px / scene.width_px), axis=1), onto)


def _plainest_column(image: Array) -> int:
    rows = image[:: max(1, len(image) // 500), :, 1].astype(np.int16)
    detail = np.abs(rows - np.roll(rows, 1, axis=1)).sum(axis=0)
    busiest, reach = detail.argmax(), len(detail) // 100  # Counting from there settles ties.
    around = np.pad(np.roll(detail, -busiest), reach, "wrap")
    return int(busiest + np.convolve(around, np.ones(2 * reach + 1, int), "valid").argmin())


def _scan_panorama(detector: Detector, image: Array, scene: Scene, start: int) -> Array:
    """The likelihood at the detector's resolution, from the picture's column `start` on."""
    # Mercator's projection keeps shapes true away from the horizon, and only moves whole rows.
    small = reduced_scene(scene, detector.px_per_deg)
    pitches_deg = row_pitches_deg(small)
    seen = np.flatnonzero(np.abs(pitches_deg) <= detector.max_pitch_deg)
    likelihood = np.zeros(small.shape, np.float32)
    if len(seen):
        heights_px = -np.degrees(np.arcsinh(np.tan(np.radians(pitches_deg[seen])))) * small.px_per_deg
        heights_px -= heights_px[0]
        rows = np.interp(np.arange(round(heights_px[-1]) + 1), heights_px, seen)
        margin_px = MARGIN_PX * scene.wraps
        columns = np.arange(-margin_px, small.width_px + margin_px) % small.width_px
        found = _by_tiles(detector, _picked(resampled(np.roll(image, -start, axis=1), small), rows, columns))
        for row, height_px in zip(seen, heights_px, strict=True):
            likelihood[row] = found[round(height_px), margin_px : margin_px + small.width_px]
    return likelihood


def _picked(image: Array, rows: Array, columns: Array) -> Array:
    """In strips, since the coordinates of a whole panorama take more memory than it does."""
    strips = []
    for first in range(0, len(rows), STRIP_ROWS):
        x, y = np.meshgrid(columns.astype(np.float32), rows[first : first + STRIP_ROWS].astype(np.float32))
        strips.append(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    return np.concatenate(strips)


def _by_tiles(detector: Detector, image: Array) -> Array:
    likelihood = np.empty(image.shape[:2], np.float32)

    def fill(tile: tuple[tuple[int, int], ...]) -> None:
        (top, bottom), (left, right) = tile
        y, x = max(0, top - MARGIN_PX), max(0, left - MARGIN_PX)
        found = detector.find(np.ascontiguousarray(image[y : bottom + MARGIN_PX, x : right + MARGIN_PX]))
        likelihood[top:bottom, left:right] = found[top - y : bottom - y, left - x : right - x]

    cuts = (np.linspace(0, side, -(-side // TILE_PX) + 1).astype(int).tolist() for side in image.shape[:2])
    with ThreadPoolExecutor(min(4, max(1, cv2.getNumThreads()))) as pool:
        list(pool.map(fill, product(*map(pairwise, cuts))))
    return likelihood

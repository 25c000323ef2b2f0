"""Arrays that cover a scene: resizing, blur and patches in degrees, views and fixation density.

A raster has the scene's rows and columns, and perhaps channels. Everything here crosses the seam of a
full turn, and widens its filters away from a panorama's horizon so that they stay round on the sphere.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene.geometry import Scene

if TYPE_CHECKING:
    import pandas as pd

MAX_PITCH_DEG = 84  # Filters stop widening here; 0.5% of the sphere lies beyond.
BAND_RATIO = 1.06  # Rows whose stretch differs by less share one filter.
# Wider filters run on a smaller copy, so that their cost does not grow.
MAX_SIGMA_PX = 6
MAX_RADIUS_PX = 12
MAX_FLAT_MEAN_RADIUS_PX = 64  # A flat picture has few degrees, so its means can stay exact for longer.
MEAN_STEP = 1e-9  # Of a raster's range.
CACHED_PIXELS = 2**14  # So many are worked on at once, which keeps them in the processor's cache.


def check_covers(raster: Array, scene: Scene) -> None:
    if raster.shape[:2] != scene.shape:
        raise InputError(
            f"the array has shape {raster.shape} but its scene is {scene.width_px}x{scene.height_px} px; "
            "pass the scene of this very picture (see Scene.resized)"
        )


def reduced_scene(scene: Scene, px_per_deg: float, max_width_px: float = np.inf) -> Scene:
    """The scene at this resolution and width at most; never enlarged."""
    return scene.resized(
        max(1, round(min(scene.width_px, max_width_px, scene.width_px * px_per_deg / scene.px_per_deg)))
    )


def resampled(raster: Array, onto: Scene) -> Array:
    """The raster at the size of `onto`: area means going down, linear going up. Masks become shares."""
    if raster.dtype == bool:
        raster = raster.astype(np.float32)
    if raster.shape[:2] == onto.shape:
        return raster
    height, width = raster.shape[:2]
    size = onto.width_px, onto.height_px
    if onto.width_px <= width:
        return cv2.resize(raster, size, interpolation=cv2.INTER_AREA)
    enlarged = cv2.resize(raster, size, interpolation=cv2.INTER_LINEAR)
    if onto.wraps:  # The outermost columns lie between the last column and the first.
        columns = (np.arange(onto.width_px) + 0.5) * width / onto.width_px - 0.5
        outer = (columns < 0) | (columns > width - 1)
        x, y = np.meshgrid(columns[outer] % 1, (np.arange(onto.height_px) + 0.5) * height / size[1] - 0.5)
        if outer.any():
            enlarged[:, outer] = _sampled(np.ascontiguousarray(raster[:, [-1, 0]]), x, y)
    return enlarged


def _sampled(raster: Array, x: Array, y: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
    return cv2.remap(raster, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, borderMode=border)


def across_seam(apply: Callable[[Array], Array], raster: Array, scene: Scene, margin_px: int) -> Array:
    """Run a size-keeping filter that reaches `margin_px` sideways, so that it sees past the seam."""
    if not scene.wraps:
        return apply(raster)
    padded = cv2.copyMakeBorder(raster, 0, 0, margin_px, margin_px, cv2.BORDER_WRAP)
    return apply(padded)[:, margin_px : margin_px + raster.shape[1]]


def row_pitches_deg(scene: Scene) -> Array:
    rows = np.arange(scene.height_px, dtype=float)
    return scene.to_angles_deg(np.stack([np.zeros_like(rows), rows], axis=-1))[1]


@lru_cache(maxsize=64)
def _bands(scene: Scene) -> list[tuple[int, int, float, float]]:
    """Runs of rows (first, past the last) and how much they are stretched sideways and upwards."""
    if scene.is_flat:
        return [(0, scene.height_px, 1.0, 1.0)]
    sideways = 1 / np.cos(np.radians(np.minimum(np.abs(row_pitches_deg(scene)), MAX_PITCH_DEG)))
    upwards = sideways**2 if scene.projection == "cylindrical" else np.ones_like(sideways)
    steps = np.round(np.log(np.maximum(sideways, upwards)) / np.log(BAND_RATIO))
    edges = [0, *(np.flatnonzero(np.diff(steps)) + 1).tolist(), scene.height_px]
    return [(a, b, float(sideways[a:b].mean()), float(upwards[a:b].mean())) for a, b in pairwise(edges)]


@lru_cache(maxsize=256)
def gaussian_kernel(sigma_px: float) -> Array:
    """Do not write to it."""
    reach_px = int(np.ceil(3.5 * sigma_px))
    heights = np.exp(-0.5 * (np.arange(-reach_px, reach_px + 1) / sigma_px) ** 2)
    return heights / heights.sum()


def blur(raster: Array, scene: Scene, sigma_deg: float) -> Array:
    """A Gaussian blur, as float32. Edges that are not a seam are mirrors."""
    check_covers(raster, scene)
    raster = np.asarray(raster, np.float32)
    if sigma_deg <= 0:
        return raster
    small = reduced_scene(scene, MAX_SIGMA_PX / sigma_deg)
    sigma_px, source = sigma_deg * small.px_per_deg, resampled(raster, small)
    blurred, keep = np.empty_like(source), np.ones(1)

    def convolved(rows: Array, across: Array, down: Array) -> Array:
        return cv2.sepFilter2D(rows, -1, across, down, borderType=cv2.BORDER_REFLECT)

    def convolve_across(rows: Array, kernel: Array) -> Array:
        return across_seam(lambda part: convolved(part, kernel, keep), rows, small, len(kernel) // 2)

    whole = [(0, small.height_px, 1.0, 1.0)]
    for first, last, _, upwards in _bands(small) if small.projection == "cylindrical" else whole:
        kernel = gaussian_kernel(sigma_px * upwards)
        top = max(0, first - len(kernel) // 2)
        part = convolved(source[top : last + len(kernel) // 2], keep, kernel)
        blurred[first:last] = part[first - top : last - top]
    for first, last, sideways, _ in _bands(small):
        blurred[first:last] = convolve_across(blurred[first:last], gaussian_kernel(sigma_px * sideways))
    return resampled(blurred, scene)


@lru_cache(maxsize=8)
def _discs(scene: Scene, radius_deg: float) -> list[tuple[int, int, list[tuple[int, int]]]]:
    """For each band, the rows of a disc, widest first: how far each reaches sideways and lies down."""
    discs = []
    radius_px = radius_deg * scene.px_per_deg
    for first, last, sideways, upwards in _bands(scene):
        widest_px = (scene.width_px - 1) // (2 if scene.wraps else 1)
        across = int(min(widest_px, 2 * radius_px * sideways + 1))
        down = int(min(scene.height_px - 1, 2 * radius_px * upwards + 1))
        ends = scene.from_angles_deg(np.zeros(2), np.array([MAX_PITCH_DEG, -MAX_PITCH_DEG]))[:, 1]
        centre = np.array([0, 0 if scene.is_flat else np.clip((first + last - 1) / 2, *ends)])
        offsets = np.stack(np.meshgrid(np.arange(-across, across + 1), np.arange(-down, down + 1)), axis=-1)
        inside = scene.distance_deg(centre, centre + offsets) <= radius_deg * (1 + 1e-9)
        runs = [(count // 2, row - down) for row, count in enumerate(inside.sum(axis=1).tolist()) if count]
        discs.append((first, last, sorted(runs, reverse=True)))
    return discs


def _disc_maxima(raster: Array, scene: Scene, radius_deg: float) -> Array:
    """The widest row of a disc is taken first, so that it shares its widening with each narrower one."""
    maxima, (height, width), lowest = np.empty_like(raster), scene.shape, raster.min()
    border = cv2.BORDER_WRAP if scene.wraps else cv2.BORDER_REPLICATE
    for first, last, runs in _discs(scene, radius_deg):
        margin, downs = runs[0][0], [down for _, down in runs]
        start = max(0, first + min(downs))
        rows = cv2.copyMakeBorder(raster[start : last + max(downs)], 0, 0, margin, margin, border)
        highest = np.full((last - first, rows.shape[1]), lowest)
        for (reach, down), (next_reach, _) in pairwise([*runs, (0, 0)]):
            top, bottom = max(first, -down), min(last, height - down)
            if top < bottom:
                part = highest[top - first : bottom - first]
                np.maximum(part, rows[top + down - start : bottom + down - start], out=part)
            if reach > next_reach:
                highest = cv2.dilate(highest, np.ones((1, 2 * (reach - next_reach) + 1), np.uint8))
        maxima[first:last] = highest[:, margin : margin + width]
    return maxima


def _disc_integrals(raster: Array, scene: Scene, radius_deg: float) -> Array:
    """Each row of a disc is one run of pixels, whose sum is the difference of two running sums."""
    discs, (height, width) = _discs(scene, radius_deg), scene.shape
    margin = max(runs[0][0] for *_, runs in discs) + 1
    border = cv2.BORDER_WRAP if scene.wraps else cv2.BORDER_CONSTANT
    running = cv2.copyMakeBorder(raster * scene.pixel_areas(), 0, 0, margin, margin, border)
    np.cumsum(running, axis=1, out=running)
    total, step = np.zeros(scene.shape), max(1, CACHED_PIXELS // width)
    for first, last, runs in discs:
        for start in range(first, last, step):
            for reach, down in runs:
                top, bottom = max(start, -down), min(start + step, last, height - down)
                if top < bottom:
                    rows, sums = running[top + down : bottom + down], total[top:bottom]
                    sums += rows[:, margin + reach :][:, :width]
                    sums -= rows[:, margin - reach - 1 :][:, :width]
    return total


@lru_cache(maxsize=1)
def _disc_areas(scene: Scene, unseen: str, radius_deg: float) -> Array:
    """`unseen` is for the cache, since scenes that differ only in it are equal."""
    areas = _disc_integrals(np.ones(scene.shape), scene, radius_deg)
    return np.where(areas > 1e-6 * scene.row_areas().max(), areas, np.inf) if unseen else areas


def patch_mean(raster: Array, scene: Scene, radius_deg: float) -> Array:
    """At each pixel, the mean over the part of a disc that lies on the picture. Radius 0 changes nothing."""
    check_covers(raster, scene)
    if radius_deg == 0:
        return raster
    small = reduced_scene(scene, (MAX_FLAT_MEAN_RADIUS_PX if scene.is_flat else MAX_RADIUS_PX) / radius_deg)
    lowest = float(raster.min())
    span = float(raster.max()) - lowest or 1.0
    means = _disc_integrals(resampled(np.subtract(raster, lowest, dtype=float), small), small, radius_deg)
    means /= _disc_areas(small, small.unseen, radius_deg)
    # Rounding removes the running sums' noise, which would put an order on equal patches.
    means /= span * MEAN_STEP
    np.rint(means, out=means)
    means *= span * MEAN_STEP
    means += lowest
    return resampled(means, scene)


def patch_max(raster: Array, scene: Scene, radius_deg: float) -> Array:
    """At each pixel, the maximum over a disc. Past 12 px its rim is true to an eighth of its radius."""
    check_covers(raster, scene)
    if radius_deg == 0:
        return raster
    small = reduced_scene(scene, MAX_RADIUS_PX / radius_deg)
    kind = np.result_type(raster, np.float32)
    raster = raster.view(np.uint8) if raster.dtype == bool else raster.astype(kind, copy=False)
    if small.shape == scene.shape:
        return _disc_maxima(raster, scene, radius_deg).astype(kind, copy=False)
    cells = [
        ((np.arange(n) + 0.5) * m / n).astype(int) for n, m in zip(scene.shape, small.shape, strict=True)
    ]
    for axis in (1, 0):
        raster = np.maximum.reduceat(raster, np.flatnonzero(np.diff(cells[axis], prepend=-1)), axis=axis)
    return _disc_maxima(raster, small, radius_deg).astype(kind, copy=False)[cells[0]][:, cells[1]]


def view_points_px(scene: Scene, centres_px: Array, width_deg: float, size_px: tuple[int, int]) -> Array:
    """Where each pixel of an upright view lies in the scene: shape (..., height, width, 2).

    A view of a panorama is a pinhole camera's; a view of a flat picture is a crop.
    """
    width, height = size_px
    centres_px = np.asarray(centres_px, np.float32)[..., None, None, :]
    right = ((np.arange(width, dtype=np.float32) - (width - 1) / 2) / width)[None, :]
    down = ((np.arange(height, dtype=np.float32) - (height - 1) / 2) / width)[:, None]
    if scene.is_flat:
        return centres_px + np.stack(np.broadcast_arrays(right, down), -1) * (width_deg * scene.px_per_deg)
    off_axis = np.arctan(np.hypot(right, down) * float(2 * np.tan(np.radians(width_deg / 2))))
    return scene.shifted(centres_px, np.degrees(off_axis), np.arctan2(-down, right))


def values_at(raster: Array, scene: Scene, points_px: Array) -> Array:
    """Interpolate the raster at a grid of points, of shape (rows, columns, 2); 0 off the picture."""
    points_px = scene.wrapped(points_px)
    y = np.clip(points_px[..., 1], 0, scene.height_px - 1)
    values = _sampled(raster, points_px[..., 0], y, cv2.BORDER_WRAP if scene.wraps else cv2.BORDER_REPLICATE)
    values[~scene.within_edges(points_px)] = 0
    return values


def perspective_view(
    raster: Array, scene: Scene, centre_px: Array, width_deg: float, size_px: tuple[int, int]
) -> Array:
    """What an upright camera aimed at `centre_px` sees; black off the picture."""
    check_covers(raster, scene)
    return values_at(raster, scene, view_points_px(scene, centre_px, width_deg, size_px))


def point_density(points_px: Array, weights: Array, scene: Scene, sigma_deg: float) -> Array:
    """Blurred weight per area, scaled so that uniform is 1; zeros if there is no weight."""
    rows, columns = scene.pixel_index(points_px)
    areas = scene.row_areas()
    counts = np.zeros(scene.shape, np.float32)
    np.add.at(counts, (rows, columns), weights / np.maximum(areas[rows], 1e-3 * areas.max()))
    density = blur(counts, scene, sigma_deg)
    if scene.unseen:
        density *= scene.seen_mask()
        areas = areas / (scene.seen_mask().sum(axis=1) @ areas)
    return density / (float(density.sum(axis=1, dtype=float) @ areas) or 1.0)


def fixation_density(
    fixations: "pd.DataFrame",
    scene: Scene,
    sigma_deg: float = 1.0,
    by_duration: bool = False,
    onto: Scene | None = None,
) -> Array:
    """Fixations per area, with every participant weighted equally; uniform is 1.

    Fixations without a place on the picture are left out. `onto` is a resized copy of the scene to draw on.
    """
    placed = fixations[scene.contains(fixations[["pano_x", "pano_y"]].to_numpy(float))]
    weights = np.nan_to_num(placed["duration_ms"].to_numpy(float)) if by_duration else np.ones(len(placed))
    if "participant" in placed:
        person = placed["participant"].factorize(use_na_sentinel=False)[0]
        weights = weights / np.maximum(np.bincount(person, weights), 1e-12)[person]
    onto = onto or scene
    points_px = scene.rescaled(placed[["pano_x", "pano_y"]].to_numpy(float), onto)
    return point_density(points_px, weights, onto, sigma_deg)

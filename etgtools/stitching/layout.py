"""Which view shows each part of the panorama, and how bright: worked out on a coarse grid."""

from dataclasses import dataclass

import cv2
import numpy as np

from etgtools.stitching.alignment import Alignment
from etgtools.stitching.overlaps import Overlaps, Sketch
from gazemodel.arrays import Array
from gazemodel.scene import Scene

CELLS_ACROSS_VIEW = 110
MARGIN_CELLS = 1.5
DARK_LEVEL = 10  # Added before logarithms, in which the noise of black would loom large.
OWN_EXPOSURE_WEIGHT = (
    0.2  # Sun and shade do not fit into 8 bits at one exposure, so each view keeps some of its own.
)
LIGHT_SIGMA_CELLS = 9
# A view shows a passer-by where its log colour is this far from the median of all views.
MOVING = 0.12, 0.3
MOVING_REACH_CELLS = 3
# The view of least cost wins a cell. Lying in the corner of its frame costs 1.
MOVING_COST, OTHER_WEARER_COST, BLUR_COST_PER_DEG_S = 6.0, 1.5, 0.02
SEAM_REACH_CELLS = 7


@dataclass(frozen=True, eq=False)
class Piece:
    """A box of grid cells, the `cover` that a view fills in it, and the `gain` for that view's colours."""

    view: int
    box: tuple[slice, slice]
    cover: Array
    gain: Array


@dataclass(frozen=True, eq=False)
class _Warp:
    """A view on the rows and columns of the grid that it may reach. `colours` are logarithms."""

    cells: tuple[Array, ...]
    shown: Array
    off_centre: Array
    colours: Array


def lay_out(found: Alignment, sketches: list[Sketch], overlaps: Overlaps, grid: Scene) -> list[Piece]:
    used = np.unique(overlaps.views).tolist()
    directions, exposures = cell_directions(grid), _exposures(found, sketches, overlaps)
    warps = {index: _warp(found, index, sketches[index].rgb, exposures[index], directions) for index in used}
    usual = _median(list(warps.values()), grid)
    main_source = _widest_lens(found, warps, grid)

    least, labels = np.full(grid.shape, np.inf, np.float32), np.full(grid.shape, -1)
    still, lights = {}, {}
    for index, warp in warps.items():
        view, difference = found.views[index], usual[warp.cells] - warp.colours
        # Vignetting and the camera's own tone curve leave differences that change slowly across a view.
        lights[index] = _smoothed(difference.clip(-MOVING[1], MOVING[1]), warp.shown, LIGHT_SIGMA_CELLS)
        odd = np.linalg.norm(_smoothed(difference - lights[index], warp.shown, 1), axis=-1) / np.sqrt(3)
        moving = cv2.dilate(np.interp(odd * warp.shown, MOVING, (0, 1)), _square(MOVING_REACH_CELLS))
        # Where only two views disagree, the one that has a passer-by close by is the one at fault.
        moving_near = (cv2.blur(moving, (5, 5)) + cv2.blur(moving, (35, 35))) / 2
        cost = warp.off_centre + MOVING_COST * moving_near + BLUR_COST_PER_DEG_S * view.speed_deg_s
        cost = np.where(warp.shown, cost + OTHER_WEARER_COST * (view.lens != main_source), np.inf)
        labels[warp.cells] = np.where(cost < least[warp.cells], index, labels[warp.cells])
        least[warp.cells] = np.minimum(cost, least[warp.cells])
        still[index] = warp.shown & (moving < 0.3)

    pieces, pictures = [], []
    for index in np.unique(labels[labels >= 0]).tolist():
        warp, own = warps[index], labels == index
        free, colours, light = np.zeros(grid.shape, bool), *np.zeros((2, *grid.shape, 3), np.float32)
        free[warp.cells], colours[warp.cells], light[warp.cells] = still[index], warp.colours, lights[index]
        cover = cv2.dilate(own.view(np.uint8), _square(SEAM_REACH_CELLS)) & (free | own)
        count, parts, boxes, _ = cv2.connectedComponentsWithStats(cover)
        for part in range(1, count):
            left, top, width, height, _ = boxes[part].tolist()
            box = np.s_[max(0, top - 2) : top + height + 2, max(0, left - 2) : left + width + 2]
            pieces.append(Piece(index, box, parts[box] == part, np.exp(light[box] + exposures[index])))
            pictures.append(np.exp(colours[box] + light[box]))
    return _cut_at_seams(pieces, pictures)


def cell_directions(grid: Scene) -> Array:
    return grid.to_directions(np.indices(grid.shape, np.float32)[::-1].transpose(1, 2, 0))


def _square(reach: int) -> Array:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def _smoothed(values: Array, known: Array, sigma: float) -> Array:
    weights = known[..., None].astype(np.float32)
    sums = cv2.stackBlur(np.dstack([values * weights, weights]), (2 * round(2.2 * sigma) + 1,) * 2)
    return sums[..., :3] / (sums[..., 3:] + 1e-3)


def _exposures(found: Alignment, sketches: list[Sketch], overlaps: Overlaps) -> Array:
    """The log gain of each view's channels that makes the colours round matched points agree."""
    colours = np.zeros((*overlaps.points_px.shape[:3], 3))
    for index in np.unique(overlaps.views).tolist():
        rgb, own = cv2.blur(sketches[index].rgb, (7, 7)), overlaps.views == index
        points_px = overlaps.points_px[own] * rgb.shape[1] / found.views[index].size_px[0]
        colours[own] = cv2.remap(
            rgb, points_px.astype(np.float32), None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE
        )
    ratios = np.median(np.diff(np.log(colours + DARK_LEVEL), axis=1)[:, 0], axis=1)
    each = np.eye(len(found.views))
    design = each[overlaps.views[:, 0]] - each[overlaps.views[:, 1]]
    return np.linalg.solve(design.T @ design + OWN_EXPOSURE_WEIGHT * each, design.T @ ratios).astype(
        np.float32
    )


def _warp(found: Alignment, index: int, rgb: Array, exposure: Array, directions: Array) -> _Warp:
    view = found.views[index]
    size_px = np.array(view.size_px)
    corner = found.camera(view.lens).to_rays(np.zeros(2))[2]
    near = directions @ found.rotations[index][:, 2].astype(np.float32) > corner - 0.02
    columns = np.flatnonzero(near.any(axis=0))
    # A view that crosses the seam starts after the gap in its columns.
    cells = np.ix_(
        np.flatnonzero(near.any(axis=1)), np.roll(columns, -np.argmax(np.diff(columns, prepend=-1) > 1))
    )
    shares = np.nan_to_num((found.to_pixels(index, directions[cells]) + 0.5) / size_px, nan=-1).clip(-1, 2)
    margin = MARGIN_CELLS / CELLS_ACROSS_VIEW * size_px[0] / size_px
    small = cv2.resize(
        rgb,
        (CELLS_ACROSS_VIEW, CELLS_ACROSS_VIEW * size_px[1] // size_px[0] + 1),
        interpolation=cv2.INTER_AREA,
    )
    points_px = (shares * small.shape[1::-1] - 0.5).astype(np.float32)
    colours = cv2.remap(small, points_px, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    across, down = np.abs(shares - 0.5).transpose(2, 0, 1)
    shown = (across < 0.5 - margin[0]) & (down < 0.5 - margin[1])
    return _Warp(cells, shown, 2 * (across**2 + down**2), np.log(colours + np.float32(DARK_LEVEL)) + exposure)


def _median(warps: list[_Warp], grid: Scene) -> Array:
    """At each cell, the median colour of the views that show it."""
    counts, places = np.zeros(grid.shape, int), []
    for warp in warps:
        cells = np.ravel_multi_index(warp.cells, grid.shape)[warp.shown]
        places.append((cells, counts.flat[cells]))
        counts.flat[cells] += 1
    seen = np.flatnonzero(counts)
    rank = np.cumsum(counts > 0) - 1
    usual = np.zeros((counts.size, 3), np.float32)
    for channel in range(3):
        stack = np.full((len(seen), counts.max()), np.inf, np.float32)
        for warp, (cells, depth) in zip(warps, places, strict=True):
            stack[rank[cells], depth] = warp.colours[..., channel][warp.shown]
        stack.sort()
        middles = (stack[np.arange(len(seen)), (counts.flat[seen] - lower) // 2] for lower in (0, 1))
        usual[seen, channel] = sum(middles) / 2
    return usual.reshape(*grid.shape, 3)


def _widest_lens(found: Alignment, warps: dict[int, _Warp], grid: Scene) -> int:
    """The video that shows most. Others were filmed from a little elsewhere, so they only fill its gaps."""
    seen = np.zeros((len(found.lenses), *grid.shape), bool)
    for index, warp in warps.items():
        seen[found.views[index].lens][warp.cells] |= warp.shown
    return int(seen.sum(axis=(1, 2)).argmax())


def _cut_at_seams(pieces: list[Piece], pictures: list[Array]) -> list[Piece]:
    """Where pieces overlap, part them along the line on which they differ least, and so round signs."""
    corners = [(piece.box[1].start, piece.box[0].start) for piece in pieces]
    covers = [piece.cover * np.uint8(255) for piece in pieces]
    covers = [
        cover.get() > 0
        for cover in cv2.detail_GraphCutSeamFinder("COST_COLOR").find(pictures, corners, covers)
    ]
    return [
        Piece(one.view, one.box, cover, one.gain)
        for one, cover in zip(pieces, covers, strict=True)
        if cover.any()
    ]

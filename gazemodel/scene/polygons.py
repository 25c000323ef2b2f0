"""Named regions of a scene, and the pixels that they cover."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene.geometry import Scene
from gazemodel.scene.runs import area, area_before, paint, ranges, row_runs, union

WIDEST_JUMP_DEG = 90
SLIVER_ASPECT = 20


@dataclass(frozen=True, eq=False)
class Region:
    """All that lies inside any of `polygons`, each an (n, 2) array of x and y in pixels, or in `runs`.

    A pixel belongs to a polygon when its centre does. Regions of one name count as one.
    """

    name: str
    polygons: tuple[Array, ...] = field(default=(), repr=False)
    runs: Array | None = field(default=None, repr=False)


def unwrapped(polygon: Array, scene: Scene) -> Array:
    """A polygon whose corners jump over the seam, with x made to run on past the edge instead.

    No file format marks such a jump, so long edges stay as drawn where the short way round would be
    over 90 degrees, would not close, or would leave a sliver: a sky drawn from edge to edge stays a sky.
    """
    polygon = np.asarray(polygon, dtype=float).reshape(-1, 2)
    x, y = polygon.T
    if not scene.wraps or not len(polygon) or np.ptp(x) > scene.width_px:
        return polygon
    steps = np.roll(x, -1) - x
    jumps = np.sign(steps) * (np.abs(steps) > scene.width_px - WIDEST_JUMP_DEG * scene.px_per_deg)
    joined_x = x - (np.cumsum(jumps) - jumps) * scene.width_px
    if jumps.sum() != 0 or np.ptp(joined_x) < max(2, np.ptp(y) / SLIVER_ASPECT):
        return polygon
    return np.column_stack([joined_x, y])


def polygon_runs(polygon: Array, scene: Scene) -> Array:
    """The pixels inside a polygon by the even-odd rule. Its edges are straight on the picture."""
    corners = unwrapped(polygon, scene)
    (x0, y0), (x1, y1) = corners.T, np.roll(corners, -1, axis=0).T
    top, bottom = np.ceil(np.sort([y0, y1], axis=0)).clip(0, scene.height_px).astype(np.intp)
    rows, edge = ranges(top, bottom - top)
    crossings = np.ceil(x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge])
    order = np.lexsort((crossings, rows))
    return row_runs(rows[order][::2], crossings[order][::2], crossings[order][1::2], scene)[0]


def region_runs(regions: Iterable[Region], scene: Scene) -> dict[str, Array]:
    """The pixels under each name, in order of appearance."""
    parts: dict[str, list[Array]] = {}
    for region in regions:
        found = parts.setdefault(region.name, [])
        found += [polygon_runs(polygon, scene) for polygon in region.polygons]
        found += [] if region.runs is None else [region.runs]
    return {name: union(*runs) for name, runs in parts.items()}


def region_names(regions: Iterable[Region]) -> list[str]:
    return list(dict.fromkeys(region.name for region in regions))


def region_labels(regions: Sequence[Region], scene: Scene) -> Array:
    """A picture of each pixel's place in `region_names`, counted from 1; 0 where there is no region.

    Where regions overlap the smallest wins, and among equals the first.
    """
    runs = list(region_runs(regions, scene).values())
    image = np.zeros(scene.shape, np.min_scalar_type(len(runs)))
    for index in np.argsort([round(area(one, scene), 11) for one in runs], kind="stable")[::-1].tolist():
        paint(image, runs[index], index + 1)
    return image


def label_areas(labels: Array, scene: Scene, count: int) -> Array:
    """The share of the scene under each label from 0 to `count` - 1."""
    pixels = labels.ravel()
    edges = np.concatenate([[0], np.flatnonzero(pixels[1:] != pixels[:-1]) + 1, [pixels.size]])
    return np.bincount(pixels[edges[:-1]], np.diff(area_before(edges, scene)), count)


def rasterise(regions: Iterable[Region], scene: Scene) -> Array:
    """The mask of all regions together."""
    mask = np.zeros(scene.shape, bool)
    paint(mask, union(*region_runs(regions, scene).values()), True)
    return mask


def polygon_mask(polygons: Iterable[Array], scene: Scene) -> Array:
    """The mask of all polygons together."""
    return rasterise([Region("", tuple(polygons))], scene)

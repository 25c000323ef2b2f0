"""Sets of pixels as runs, whose cost follows a shape's outline and not the picture's size.

Runs are an (n, 2) array of starts and stops among the picture's pixels, counted row by row.
"""

from functools import lru_cache

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene.geometry import Scene


def mask_runs(mask: Array) -> Array:
    return np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False)).reshape(-1, 2)


def row_runs(rows: Array, starts: Array, stops: Array, scene: Scene) -> tuple[Array, Array]:
    """Runs for spans of columns, cut at the picture's edge or carried over the seam, and the span of each."""
    spans, count = np.column_stack([starts, stops]).astype(np.int64), len(rows)
    if scene.wraps:
        spans -= spans[:, :1] // scene.width_px * scene.width_px
        spans, rows = np.concatenate([spans, spans - scene.width_px]), np.tile(rows, 2)
    spans = spans.clip(0, scene.width_px)
    kept = (spans[:, 1] > spans[:, 0]) & (rows >= 0) & (rows < scene.height_px)
    return spans[kept] + rows[kept, None].astype(np.int64) * scene.width_px, np.flatnonzero(kept) % max(
        count, 1
    )


def disc_runs(centres_px: Array, radius_deg: float, scene: Scene) -> tuple[Array, Array]:
    """The pixels whose centres lie within the radius of each point, and the point that each run is for."""
    _, pitch_deg = scene.to_angles_deg(centres_px)
    ends_deg = pitch_deg + np.array([[radius_deg], [-radius_deg]])
    ends_y = scene.from_angles_deg(np.zeros(1), ends_deg if scene.is_flat else ends_deg.clip(-90, 90))[..., 1]
    top, bottom = (
        (np.floor(ends_y + np.array([[1 - 1e-9], [1 + 1e-9]]))).clip(0, scene.height_px).astype(np.intp)
    )
    rows, owners = ranges(top, bottom - top)
    x, y = centres_px[owners].T
    if scene.is_flat:
        half_px = np.sqrt(np.maximum((radius_deg * scene.px_per_deg) ** 2 - (rows - y) ** 2, 0))
    else:
        own, row = np.radians([pitch_deg[owners], scene.to_angles_deg(np.column_stack([x, rows]))[1]])
        cosine = (np.cos(np.radians(radius_deg)) - np.sin(own) * np.sin(row)) / (np.cos(own) * np.cos(row))
        half_px = np.degrees(np.arccos(cosine.clip(-1, 1))) * scene.px_per_deg
    runs, spans = row_runs(rows, np.ceil(x - half_px - 1e-9), np.floor(x + half_px + 1e-9) + 1, scene)
    return runs, owners[spans]


def union(*runs: Array) -> Array:
    """The same pixels as runs that are in order and do not overlap."""
    starts, stops = np.sort(np.concatenate([np.empty((0, 2), np.int64), *runs]).T, axis=1)
    apart = starts[1:] > stops[:-1]
    return np.column_stack(
        [np.append(starts[:1], starts[1:][apart]), np.append(stops[:-1][apart], stops[-1:])]
    )


def area_before(positions: Array, scene: Scene) -> Array:
    """The share of the scene's seen area that the pixels before each position cover."""
    return np.interp(positions, *_running_areas(scene, scene.unseen))


@lru_cache(maxsize=8)
def _running_areas(scene: Scene, unseen: str) -> tuple[Array, Array]:
    """The positions at which a pixel's area changes, and the area before each."""
    edges = np.arange(scene.height_px + 1) * scene.width_px
    if not unseen:
        return edges, np.append(0, np.cumsum(scene.row_areas() * scene.width_px))
    seen = scene.seen_mask().ravel()
    edges = np.union1d(edges, mask_runs(seen))
    areas = np.cumsum(np.diff(edges) * seen[edges[:-1]] * scene.row_areas()[edges[:-1] // scene.width_px])
    return edges, np.append(0, areas / areas[-1])


def area(runs: Array, scene: Scene) -> float:
    """The share of the scene that runs cover, if they do not overlap."""
    return float(np.diff(area_before(runs, scene), axis=1).sum())


def paint(image: Array, runs: Array, value: int) -> None:
    pixels = image.reshape(-1)
    for start, stop in runs.tolist():
        pixels[start:stop] = value


def ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """All of `range(start, start + count)` in one array, and which range each value came from."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(owners)) - (np.cumsum(counts) - counts - starts)[owners], owners

"""Many distances at once: along great circles on a panorama, straight on a flat picture."""

from collections.abc import Iterator

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene.geometry import Scene

MOST_SINGLE_PRECISION_PIXELS = 40_000_000
BLOCK_COLUMNS = 32


def distance_map_px(mask: Array, scene: Scene) -> Array:
    """Each pixel's distance to the nearest marked one, in pixels of the horizon; infinite without any.

    Every pixel is measured against the full mask. A panorama of over 40 megapixels is stored in
    half precision, which keeps three digits.
    """
    mask = np.ascontiguousarray(mask, dtype=bool)
    if not mask.any():
        return np.broadcast_to(np.float32(np.inf), mask.shape)
    if scene.is_flat:
        import cv2

        return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    precision = np.float32 if mask.size <= MOST_SINGLE_PRECISION_PIXELS else np.float16
    by_column, px_per_rad = np.empty(mask.shape[::-1], precision), np.degrees(scene.px_per_deg)
    for number, angles_rad in enumerate(_angles_by_column(mask, scene)):
        by_column[number * BLOCK_COLUMNS :][:BLOCK_COLUMNS] = angles_rad * px_per_rad
    np.copyto(by_column.T, 0, where=mask)
    return by_column.T


def cross_distances_deg(a_px: Array, b_px: Array, scene: Scene) -> Array:
    """`Scene.distance_deg` from each step of `a_px` to each of `b_px`, pair by pair, by one product.

    The points have the shape (steps, pairs, 2), and the result has (steps, steps, pairs).
    """
    if scene.is_flat:
        return np.abs((a_px @ [1, 1j])[:, None] - b_px @ [1, 1j]) / scene.px_per_deg
    a, b = (np.moveaxis(scene.to_directions(points), -1, 0).copy() for points in (a_px, b_px))
    cosines = np.einsum("kip,kjp->ijp", a, b)
    cosines += 1e-15  # So that rounding leaves a point no distance from itself.
    angles = np.arccos(cosines.clip(-1, 1, out=cosines), out=cosines)
    return np.multiply(angles, 180 / np.pi, out=angles)


def nearest_labels(labels: Array, scene: Scene, points_px: Array, reach_deg: float) -> Array:
    """The label under each point, or else that of the nearest labelled pixel within reach, or else 0."""
    found = labels[scene.pixel_index(points_px)]
    if reach_deg == 0 or not len(rows := np.flatnonzero(labels.any(axis=1))):
        return found
    from scipy.spatial import KDTree

    # A pixel with labels on all four sides is never the nearest to a point outside.
    marked = labels[rows[0] : rows[-1] + 1] > 0
    marked[1:-1, 1:-1] &= ~(marked[:-2, 1:-1] & marked[2:, 1:-1] & marked[1:-1, :-2] & marked[1:-1, 2:])
    y, x = np.divmod(np.flatnonzero(marked) + rows[0] * scene.width_px, scene.width_px)
    outside = np.flatnonzero(found == 0)
    outline, points = np.column_stack([x, y]), points_px[outside]
    reach = reach_deg * scene.px_per_deg
    if not scene.is_flat:
        outline, points = scene.to_directions(outline), scene.to_directions(points)
        reach = 2 * np.sin(np.radians(min(reach_deg, 180)) / 2)
    _, nearest = KDTree(outline, balanced_tree=False).query(points, distance_upper_bound=reach * (1 + 1e-9))
    found[outside] = np.append(labels[y, x], 0)[nearest]
    return found


def _angles_by_column(mask: Array, scene: Scene) -> Iterator[Array]:
    """The great-circle distance transform, in blocks of (columns, rows).

    Only the nearest mark of each row can be nearest to a column's pixels. Seen from that column the
    mark lies at (ahead, down), and a pixel's cosine to it is a dot product with the pixel's own
    (level, down). So the nearest marks are the corners of a convex hull, met in order down the
    column, and isotonic regression of the slopes between marks finds that hull in linear time.
    """
    from scipy.optimize import isotonic_regression

    all_rows = np.arange(scene.height_px)
    pitch_rad = np.radians(scene.to_angles_deg(np.column_stack([np.zeros(scene.height_px), all_rows]))[1])
    pitch_rad = pitch_rad.clip(-np.pi / 2, np.pi / 2) * (1 - 1e-9) - 1e-12 * all_rows  # No two rows alike.
    level, down, steepness = np.cos(pitch_rad), -np.sin(pitch_rad), -np.tan(pitch_rad)
    rows = np.flatnonzero(mask.any(axis=1))
    mark_down = down[rows]
    drops = np.maximum(np.diff(mark_down), 1e-18)
    for gaps_px in _gaps_along_rows(mask, rows, 360 * scene.px_per_deg):
        ahead_by_column = level[rows] * np.cos(np.radians(gaps_px / scene.px_per_deg))
        slopes = (ahead_by_column[:, :-1] - ahead_by_column[:, 1:]) / drops
        cosines = np.empty((len(slopes), scene.height_px))
        for ahead, slope, cosine in zip(ahead_by_column, slopes, cosines, strict=True):
            corners, shares = [0], [scene.height_px]
            if len(rows) > 1:
                hull = isotonic_regression(slope, weights=drops)
                corners = hull.blocks
                handovers = np.concatenate([[0], steepness.searchsorted(hull.x[corners[:-1]]), [len(level)]])
                shares = handovers[1:] - handovers[:-1]
            cosine[:] = level * ahead[corners].repeat(shares) + down * mark_down[corners].repeat(shares)
        yield np.arccos(cosines.clip(-1, 1, out=cosines), out=cosines)


def _gaps_along_rows(mask: Array, rows: Array, turn_px: float) -> Iterator[Array]:
    """Blocks of (columns, rows): how far it is to the row's nearest mark, either way round the turn."""
    width_px = mask.shape[1]
    turn_px = round(turn_px, 6)
    stride = 2.0 ** np.ceil(np.log2(width_px + 3 * turn_px))
    spans = []
    for number, row in enumerate(rows.tolist()):
        edges = np.flatnonzero(np.diff(mask[row], prepend=False, append=False)).reshape(-1, 2) - [0, 1]
        spans += [edges + (number * stride + turns * turn_px) for turns in (-1, 0, 1)]
    firsts, lasts = np.concatenate(spans).T
    firsts, lasts = np.append(np.sort(firsts), np.inf), np.append(-np.inf, np.sort(lasts))
    for start in range(0, width_px, BLOCK_COLUMNS):
        columns = np.arange(start, min(start + BLOCK_COLUMNS, width_px))
        places = np.arange(len(rows))[:, None] * stride + columns
        following = np.searchsorted(firsts, places)
        yield np.minimum(firsts[following] - places, places - lasts[following]).clip(0).T

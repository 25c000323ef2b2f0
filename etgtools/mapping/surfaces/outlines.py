"""Find the four-sided outlines that both the frame and the picture show."""

import cv2
import numpy as np

from etgtools.mapping import tuned
from gazemodel.arrays import Array

MIN_SIDE_PX = 20
GAP_PX = 7  # Content as dark as its frame hides the edge for a little way.
CORNER_PX = 5
NONE = np.zeros((0, 4, 2))


def _long_edges(across: list[Array], along: list[Array]) -> Array:
    """Both ends, as x + iy, of the roughly level edges that all the images share. A lens may have bent
    them."""
    shared = np.ones(across[0].shape, np.uint8)
    for steep, slight in zip(across, along, strict=True):
        edge = (
            (steep > tuned.EDGE_LEVELS)
            & (steep // 2 > slight)
            & (steep >= cv2.dilate(steep, np.ones((3, 1), np.uint8)))
        )
        shared &= cv2.dilate(edge.view(np.uint8), np.ones((2, 1), np.uint8))
    shared = cv2.morphologyEx(shared, cv2.MORPH_OPEN, np.ones((1, 3), np.uint8))
    count, parts = cv2.connectedComponents(cv2.dilate(shared, np.ones((1, GAP_PX), np.uint8)))
    y, x = np.divmod(pixels := np.flatnonzero(shared.view(bool)), shared.shape[1])
    parts, lefts, rights = parts.ravel()[pixels], np.full(count, shared.shape[1]), np.zeros(count, int)
    np.minimum.at(lefts, parts, x)
    np.maximum.at(rights, parts, x)
    is_long = rights - lefts >= MIN_SIDE_PX
    y, x, parts = y[kept := is_long[parts]], x[kept], np.cumsum(is_long)[parts[kept]] - 1
    count, weights, across_px = is_long.sum(), np.ones(len(x)), x / shared.shape[1] - 0.5
    powers = np.array([weights, across_px, squares := across_px**2, squares * across_px, squares**2])
    terms = np.concatenate([powers, powers[:3] * y])
    for _ in range(3):  # A curve through each part, less and less swayed by the clutter that touches it.
        sums = np.column_stack([np.bincount(parts, term, count) for term in terms * weights])
        normals = sums[:, [[0, 1, 2], [1, 2, 3], [2, 3, 4]]] + np.diag([1e-6, 1e-6, 1e-3])
        rows = np.vecdot(np.linalg.solve(normals, sums[:, 5:, None])[parts, :, 0], powers[:3].T)
        weights = 1 / (1 + (y - rows) ** 2 / 2) ** 2
    curves, on = np.zeros((count, shared.shape[1])), weights > 0.1
    curves[parts[on], x[on]] = rows[on] + 1
    filled = curves > 0
    columns = np.column_stack([filled.argmax(axis=1), filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1)])
    ends = columns + 1j * (np.take_along_axis(curves, columns, 1) - 1)
    return ends[filled.sum(axis=1) >= np.maximum(MIN_SIDE_PX, 0.6 * np.diff(columns)[:, 0])]


def _mended(edges: Array) -> Array:
    """The edges, and as one more each pair of them that lies on one line with a gap shorter than either."""
    (left, right), lengths = edges.T, np.abs(edges[:, 1] - edges[:, 0])
    wholes = right - left[:, None]
    off_px = np.maximum(
        *(
            np.abs(((inner - left[:, None]) / (wholes + 1e-9)).imag * wholes)
            for inner in (right[:, None], left)
        )
    )
    gaps_px = (left - right[:, None]).real
    shorter_px = np.minimum(lengths, lengths[:, None])
    bend_px = 1.5 + np.where(shorter_px > 3 * MIN_SIDE_PX, 0.06, 0.02) * np.abs(
        wholes
    )  # A wide lens bends long ones.
    firsts, seconds = np.nonzero((gaps_px > -GAP_PX) & (gaps_px < shorter_px) & (off_px < bend_px))
    return np.concatenate([edges, np.column_stack([left[firsts], right[seconds]])])


def outlines(frame: Array, picture: Array) -> Array:
    """The corners of each outline, in order round it. The two grey images are aligned."""
    by_x, by_y = (
        [cv2.convertScaleAbs(cv2.Sobel(image, cv2.CV_16S, *order), None, 0.25) for image in (frame, picture)]
        for order in ((1, 0), (0, 1))
    )
    level = _mended(_long_edges(by_y, by_x))
    if len(level) < 2:
        return NONE
    upright = 1j * np.conj(
        _mended(_long_edges(*([cv2.transpose(image) for image in images] for images in (by_x, by_y))))
    )
    along, down, between = np.diff(level), np.diff(upright).T, upright[:, 0] - level[:, :1]
    shares = [(between * np.conj(other)).imag / (along * np.conj(down)).imag for other in (down, along)]
    meet = np.all(
        [
            np.abs(share - 0.5) < 0.55 + CORNER_PX / np.abs(edge)
            for share, edge in zip(shares, (along, down), strict=True)
        ],
        axis=0,
    )
    crossings = level[:, :1] + shares[0] * along
    ones, others = np.nonzero(np.triu(meet.astype(np.float32) @ meet.T, 1) >= 2)
    if not len(ones):
        return NONE
    sides = np.where(meet[ones] & meet[others], shares[0][ones], np.nan)
    firsts, lasts = np.nanargmin(sides, axis=1), np.nanargmax(sides, axis=1)
    corners = crossings[np.array([ones, ones, others, others]).T, np.array([firsts, lasts, lasts, firsts]).T]
    corners = corners[np.abs(corners - np.roll(corners, 1, axis=1)).min(axis=1) >= MIN_SIDE_PX]
    return np.stack([corners.real, corners.imag], axis=-1)

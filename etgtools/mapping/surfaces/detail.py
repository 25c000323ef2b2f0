"""A frame as it is compared with a picture: its fine detail, on a grid of nodes and a finer one of cells.

Nodes are matched, and cells are labelled. Both are given as (column, row). The "plane" is the frame with its
distortion taken out, in focal lengths.
"""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array

NODE_PX, CELL_PX, WINDOW_PX = 12, 4, 17
CELLS_PER_NODE = NODE_PX // CELL_PX
# Every other pixel of a window says as much as all of them.
_PATCH = np.array([x - 7.5 + 1j * (y - 7.5) for y in range(16) for x in range(y % 2, 16, 2)], np.complex64)


def detail_of(grey: Array) -> tuple[Array, Array]:
    """Fine detail at unit contrast, which stays the same under other light, and each cell's contrast."""
    levels = grey.astype(np.float32)
    detail = levels - cv2.blur(levels, (7, 7))
    contrast = cv2.blur(detail * detail, (7, 7))
    contrast += tuned.NOISE_LEVELS**2
    detail /= np.sqrt(contrast, out=contrast)
    return detail, contrast[2::CELL_PX, 2::CELL_PX]


def as_bytes(detail: Array) -> Array:
    return cv2.convertScaleAbs(detail, None, 32, 128)


def halved(pixels: Array) -> Array:
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def cell_means(pixels: Array) -> Array:
    return halved(halved(pixels))


def node_means(cells: Array) -> Array:
    """Over about a matching window."""
    return cv2.blur(cells, (5, 5))[1::CELLS_PER_NODE, 1::CELLS_PER_NODE]


def at_cells(padded_nodes: Array) -> Array:
    """Interpolate values at the nodes, of which there is one more on every side."""
    inner = np.s_[CELLS_PER_NODE:-CELLS_PER_NODE]
    return cv2.resize(padded_nodes, None, fx=CELLS_PER_NODE, fy=CELLS_PER_NODE)[inner, inner]


def node_pixels(nodes: Array) -> Array:
    return nodes.astype(np.float32, order="C") * NODE_PX + (NODE_PX - 1) / 2


def patches_at(detail: Array, centres_px: Array) -> Array:
    """A row of about unit length for each centre, so that the product of two rows is their correlation."""
    places = (centres_px.view(np.complex64) + _PATCH).view(np.float32)
    rows = cv2.remap(detail, places.reshape(len(places), -1, 2), None, cv2.INTER_LINEAR)
    return rows / np.sqrt(np.vecdot(rows, rows) + 0.02 * len(_PATCH))[:, None]


def between(grid: Array, places: Array) -> Array:
    """Bilinear interpolation at (column, row)."""
    places = places.astype(np.float32)[None]
    return cv2.remap(grid, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]


def middle(values: Array) -> Array:
    """The median along the first axis, without the cost of NumPy's on a few values."""
    return np.sort(values, axis=0)[len(values) // 2]


def homogeneous(points: Array) -> Array:
    vectors = np.ones((*points.shape[:-1], 3), points.dtype)
    vectors[..., :2] = points
    return vectors


def projected(vectors: Array) -> Array:
    return vectors[..., :2] / np.maximum(vectors[..., 2:], 1e-3)


@lru_cache(maxsize=8)
def _node_plane(camera: Camera) -> Array:
    columns, rows = (np.arange(-1, side // NODE_PX + 1) for side in camera.size_px)
    return projected(camera.to_rays(node_pixels(np.stack(np.meshgrid(columns, rows), axis=-1))))


class FrameDetail:
    """`camera` is the lens at this size. `plane` has every node's place, with one more node on every side."""

    def __init__(self, grey: Array, chroma: Array, camera: Camera) -> None:
        self.grey, self._chroma = grey, chroma
        self.camera = camera.resized(*grey.shape[::-1])
        self.focal_px, self.plane = self.camera.focal_px[0], _node_plane(self.camera)
        self.shape = grey.shape[0] // NODE_PX, grey.shape[1] // NODE_PX
        self.detail, self.contrast = detail_of(grey)
        self.bytes, self.energy = as_bytes(self.detail), cell_means(self.detail * self.detail)
        self.node_energy = node_means(self.energy)
        self.textured = self.node_energy > tuned.MIN_DETAIL

    @cached_property
    def firmness(self) -> Array:
        """For each node, a 2x2 weight: near the identity on a corner, and only across a lone edge."""
        half = cv2.pyrDown(self.detail)
        along_x, along_y = (cv2.Sobel(half, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
        xx, xy, yy = (
            node_means(halved(product))
            for product in (along_x * along_x, along_x * along_y, along_y * along_y)
        )
        return (
            np.stack([xx, xy, xy, yy], axis=-1).reshape(*self.shape, 2, 2)
            / ((xx + yy) / 2 + 0.02)[..., None, None]
        )

    @cached_property
    def cornerness(self) -> Array:
        """1 where detail runs every way, 0 on a lone edge."""
        return self.firmness[..., 0, 0] * self.firmness[..., 1, 1] - self.firmness[..., 0, 1] ** 2

    @cached_property
    def slack_px(self) -> Array:
        """For each node, a step past the size of fine detail, in the direction in which it is least firm."""
        (xx, xy), (_, yy) = np.moveaxis(self.firmness, (2, 3), (0, 1))
        angles = np.arctan2(2 * xy, xx - yy) / 2
        return 3 * np.stack([-np.sin(angles), np.cos(angles)], axis=-1)

    @cached_property
    def patches(self) -> Array:
        return patches_at(self.detail, node_pixels(np.indices(self.shape).reshape(2, -1)[::-1].T)).reshape(
            *self.shape, -1
        )

    @cached_property
    def bands(self) -> Array:
        """Coarser detail at even contrast, which can be followed further and through a change of exposure."""
        detail = cv2.subtract(self.grey, cv2.blur(self.grey, (21, 21)), dtype=cv2.CV_16S)
        contrast = cv2.add(cv2.blur(cv2.convertScaleAbs(detail), (21, 21)), 3)
        return cv2.divide(detail, contrast, scale=32, dtype=cv2.CV_8S).view(np.uint8) ^ 128

    @cached_property
    def colour(self) -> Array:
        """Brightness and two channels of chroma, by cell."""
        return np.dstack(
            [
                cell_means(self.grey),
                cv2.resize(self._chroma, self.energy.shape[::-1], interpolation=cv2.INTER_AREA),
            ]
        )

    def plane_at(self, nodes: Array) -> Array:
        return self.plane[1:, 1:][nodes[:, 1], nodes[:, 0]]

    def nearest_nodes(self, rays: Array) -> Array:
        pixels = self.camera.to_pixels(rays)
        return np.floor(np.fmin(np.fmax(pixels + 0.5, -NODE_PX), 1e5) / NODE_PX).astype(int)

    def holds(self, nodes: Array) -> Array:
        return np.asarray(((nodes >= 0) & (nodes < self.shape[::-1])).all(axis=1))

"""What is kept of a frame's surfaces: enough to place any point of it, and no pixels."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.surfaces.detail import CELL_PX, NODE_PX, between
from gazemodel.arrays import Array

# A cell's six bytes, what one step of each stands for, and the byte that stands for 0.
LABEL, LIKENESS, ERROR_DEG, EXPOSURE, MOVER, SCREEN = range(6)
STEPS, ZEROS = np.array([1, 1 / 200, 1 / 50, 1 / 200, 1, 1]), np.array([0, 128, 0, 0, 0, 0])
UNJUDGED = -127.5 * STEPS[LIKENESS]


@dataclass(frozen=True, eq=False)
class SurfaceMap:
    """Each of the `cells` has the number of its surface; its likeness to the picture, which is below
    `UNJUDGED` where no surface reaches; its error; its exposure, the share of a step in depth that adds to
    that error; the number from 1 of any moving thing that it is on; and 1 if it is on a changed screen.

    For each surface, `windows` has its left, top, right and bottom node and the numbers of an earlier and a
    later frame; `motions` has the matrices from its rays to its rays in those frames; and its lookup has
    its nodes' places on the picture, row by row, with one more on every side. `speeds_px_ms` are those of the
    moving things. `epipolar` has the rows of `Epipolar.matrix` and then the epipole, and `cast` is as in
    `Lighting`. `step_deg` is how far apart neighbouring surfaces lie on the picture, and `correlation` is
    the usual one of their nodes. `baseline` is as in `epipolar.baseline`, for the main surface. `focal_px` is
    the picture's, as far as it was known then.

    A long video has thousands of maps, so the cells, of this `shape`, and the lookups are kept `deflated`.
    """

    deflated: Array
    shape: Array
    windows: Array
    motions: Array
    speeds_px_ms: Array
    epipolar: Array
    cast: Array
    step_deg: float
    correlation: float
    baseline: float
    focal_px: float

    @staticmethod
    def packed(channels: list[Array], lookups_px: list[Array]) -> Array:
        """Values by cell as bytes, and then the lookups. NaN is the least byte, which no likeness takes."""
        steps = np.clip(np.round(np.dstack(channels) / STEPS) + ZEROS, ZEROS > 0, 255)
        planes = np.moveaxis(np.fmax(steps, 0).astype(np.uint8), 2, 0)
        content = b"".join(part.tobytes() for part in (planes, *(each.astype("<f4") for each in lookups_px)))
        return np.frombuffer(zlib.compress(content, 1), np.uint8)

    @property
    def cells(self) -> Array:
        return _inflated(self)[0]

    @property
    def size_px(self) -> Array:
        return self.shape[::-1] * CELL_PX

    @cached_property
    def agreement(self) -> float:
        """Of the cells that clearly do or clearly do not look like the picture, the share that do."""
        likeness = (self.cells[..., LIKENESS] - ZEROS[LIKENESS]) * STEPS[LIKENESS]
        like = np.count_nonzero(likeness > tuned.CLEAR_LIKENESS)
        return float(
            like / (like + np.count_nonzero((likeness < -tuned.CLEAR_LIKENESS) & (likeness > UNJUDGED)) + 1)
        )

    def renumbered(self, first_frame: int) -> "SurfaceMap":
        """For frames that count on from another number than 0."""
        return replace(self, windows=self.windows + np.array([0, 0, 0, 0, first_frame, first_frame]))

    def at(self, points_px: Array) -> Array:
        """The values of the cell that holds each point, given at this map's size."""
        places = np.minimum(np.maximum(points_px + 0.5, 0), self.size_px - 1).astype(int) // CELL_PX
        return (self.cells[places[..., 1], places[..., 0]] - ZEROS) * STEPS

    def on_picture(self, labels: Array, points_px: Array) -> Array:
        """Where the points lie on the picture, each by its own surface."""
        pano_px = np.empty(points_px.shape)
        for label in np.unique(labels).tolist():
            pano_px[labels == label] = self.on_surface(label, points_px[labels == label])
        return pano_px

    def on_surface(self, label: int, points_px: Array) -> Array:
        """The same by one surface."""
        return between(_inflated(self)[1][label], (points_px + 0.5) / NODE_PX + 0.5 - self.windows[label, :2])


@lru_cache(maxsize=64)
def _inflated(surfaces: SurfaceMap) -> tuple[Array, list[Array]]:
    """The cells, and each surface's lookup."""
    content, count = zlib.decompress(surfaces.deflated.data), len(STEPS) * int(surfaces.shape.prod())
    planes = np.frombuffer(content, np.uint8, count).reshape(len(STEPS), *surfaces.shape)
    shapes = surfaces.windows[:, 3:1:-1] - surfaces.windows[:, 1::-1] + 2
    grids = np.split(np.frombuffer(content[count:], "<f4"), 2 * shapes.prod(axis=1).cumsum()[:-1])
    lookups_px = [grid.reshape(*shape, 2) for grid, shape in zip(grids, shapes.tolist(), strict=True)]
    return np.moveaxis(planes, 0, 2), lookups_px


ARRAYS = ("deflated", "shape", "windows", "motions", "speeds_px_ms", "epipolar", "cast")


def stacked(maps: dict[int, SurfaceMap]) -> dict[str, Array]:
    """Many maps as a few arrays, for a file."""
    parts = {name: [getattr(each, name) for each in maps.values()] for name in ARRAYS}
    index = [
        (
            frame,
            each.step_deg,
            each.correlation,
            each.baseline,
            each.focal_px,
            *(len(parts[name][row]) for name in ARRAYS),
        )
        for row, (frame, each) in enumerate(maps.items())
    ]
    return {"maps": np.reshape(index, (-1, 5 + len(ARRAYS)))} | {
        name: np.concatenate(parts[name] or [[]]) for name in ARRAYS
    }


def unstacked(stored: Mapping[str, Array]) -> dict[int, SurfaceMap]:
    """The inverse of `stacked`."""
    index = stored["maps"]
    parts = (
        np.split(stored[name], ends)
        for name, ends in zip(ARRAYS, index[:, 5:].cumsum(axis=0).astype(int).T, strict=True)
    )
    return {
        int(frame): SurfaceMap(*arrays, *facts)
        for (frame, *facts), *arrays in zip(index[:, :5].tolist(), *parts, strict=False)
    }

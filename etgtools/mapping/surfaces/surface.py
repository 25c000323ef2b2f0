"""One surface: a plane's homography, a little relief on top, and the nodes at which the picture agrees."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.surfaces.detail import CELLS_PER_NODE, homogeneous
from gazemodel.arrays import Array

MIN_NODES = 4


class Window(NamedTuple):
    """A rectangle of nodes."""

    left: int
    top: int
    right: int
    bottom: int

    def at(self, scale: int = 1, padding: int = 0) -> tuple[slice, slice]:
        return np.s_[
            self.top * scale : self.bottom * scale + padding, self.left * scale : self.right * scale + padding
        ]

    @property
    def cells(self) -> tuple[slice, slice]:
        return self.at(CELLS_PER_NODE)


class Motion(NamedTuple):
    """The matrix from a surface's rays in its own frame to its rays in another frame, and that one's
    number."""

    matrix: Array
    frame: int


@dataclass(frozen=True, eq=False)
class Surface:
    """`matrix` takes the frame's plane to directions on the picture, with the `covariance` of its terms.

    Each of the `nodes` has a row of `facts`: its relief (the shift on the plane that the matrix leaves), its
    place on the picture, its correlation and its cornerness. `motions` gains one for each frame that it is
    followed from or into.

    `unseen` counts the frames since it last matched, and is None in the frame in which it was found.
    """

    matrix: Array
    nodes: Array
    facts: Array
    covariance: Array | None = None
    motions: list[Motion] = field(default_factory=list)
    unseen: int | None = None

    @classmethod
    def guessed(cls, matrix: Array, nodes: Array) -> "Surface":
        return cls(matrix, nodes, np.zeros((len(nodes), 6)))

    @classmethod
    def joined(cls, surfaces: list["Surface"]) -> "Surface":
        """The nodes of them all, with the first one's matrix."""
        return cls(
            surfaces[0].matrix,
            np.concatenate([s.nodes for s in surfaces]),
            np.concatenate([s.facts for s in surfaces]),
        )

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, kept: Array | slice) -> "Surface":
        return Surface(
            self.matrix, self.nodes[kept], self.facts[kept], self.covariance, self.motions, self.unseen
        )

    @property
    def pano_px(self) -> Array:
        return self.facts[:, 2:4]

    @property
    def correlations(self) -> Array:
        return self.facts[:, 4]

    @property
    def cornerness(self) -> Array:
        return self.facts[:, 5]

    @property
    def at(self) -> tuple[Array, Array]:
        """An index into values by node."""
        return self.nodes[:, 1], self.nodes[:, 0]

    @cached_property
    def evidence(self) -> float:
        """A lone edge matches any other edge, so only detail that runs every way counts."""
        return float((self.correlations - tuned.CHANCE_CORRELATION) @ self.cornerness) / tuned.NODES_PER_PATCH

    def window(self, shape: tuple[int, int], reach: float) -> Window:
        """Its nodes, and more around them the larger it is."""
        left, top, width, height = cv2.boundingRect(self.nodes.astype(np.int32))
        margin = 2 + int(reach * len(self) ** 0.5)
        return Window(
            max(left - margin, 0),
            max(top - margin, 0),
            min(left + width + margin, shape[1]),
            min(top + height + margin, shape[0]),
        )

    def relief_field(self, shape: tuple[int, int]) -> Array:
        """Relief at every node, padded by one: that of the nodes nearby, fading to none away from them."""
        sums = np.zeros((shape[0] + 2, shape[1] + 2, 3), np.float32)
        sums[1:, 1:][self.at] = homogeneous(self.facts[:, :2])
        sums = cv2.sepFilter2D(sums, -1, _BELL, _BELL, borderType=cv2.BORDER_CONSTANT)
        return sums[..., :2] / (sums[..., 2:] + 0.05)


_BELL = cv2.getGaussianKernel(7, 1.3)

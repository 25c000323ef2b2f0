"""Tell quickly which of many pictures a frame may show."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from etgtools.mapping.matching.keypoints import Keypoints, candidate_places
from etgtools.mapping.matching.reference import Reference
from gazemodel.arrays import Array

CHECKED_PICTURES = 4
NEIGHBOURS = 8
DISTINCT_RATIO = 0.8  # Lowe's (2004) ratio, here to the last of the neighbours.


class Shortlist:
    """Keypoints vote for pictures through one index of them all, so more pictures cost little more time."""

    def __init__(self, references: Sequence[Reference]) -> None:
        self._references, self._indexes = references, []
        for reference in references if len(references) > CHECKED_PICTURES else ():  # Else all are checked.
            self._indexes.append(reference.index(False))
            reference.release()

    def likely(self, keypoints: Keypoints, frame_width_px: int, among: Sequence[int]) -> dict[int, int]:
        """The likeliest pictures by number, best first, with how many keypoints agree on a place in each."""
        votes = self._votes(keypoints)
        sizes = {}
        for number in sorted(among, key=lambda number: -votes[number])[:CHECKED_PICTURES]:
            place = next(
                candidate_places(keypoints, self._references[number].usual_index, frame_width_px), None
            )
            sizes[number] = len(place[0]) if place else 0
        return dict(sorted(sizes.items(), key=lambda item: -item[1]))

    def _votes(self, keypoints: Keypoints) -> Array:
        if not self._indexes or len(self._owners) < NEIGHBOURS or not len(keypoints.positions):
            return np.zeros(len(self._references))
        rows, squares = self._tree.knnSearch(keypoints.descriptors, NEIGHBOURS, params={"checks": 64})
        distinct = squares < DISTINCT_RATIO**2 * squares[:, -1:]
        return np.bincount(self._owners[rows[distinct]], minlength=len(self._indexes))

    @cached_property
    def _owners(self) -> Array:
        return np.repeat(np.arange(len(self._indexes)), [len(index.positions) for index in self._indexes])

    @cached_property
    def _tree(self) -> Any:
        cv2.setRNGSeed(0)  # The trees are split at random.
        descriptors = np.concatenate([index.descriptors for index in self._indexes])
        return cv2.flann.Index(descriptors, {"algorithm": 1, "trees": 2})

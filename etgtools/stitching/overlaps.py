"""Which views overlap, and the points that they share."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import cv2
import numpy as np

from etgtools.recordings.video import shrunk
from etgtools.stitching.views import View
from gazemodel.arrays import Array

SMALL_PIXELS = 90_000
FEATURES, VOTING_FEATURES = 500, 80
NEIGHBOURS, FURTHER_PARTNERS = 2, 3
FEW_VIEWS = 30  # All their pairs are tried.
VOTE_LIKENESS = 0.9
RATIO = 0.8
TOLERANCE_PX = 3.0  # In the small picture; wide lenses bend what a homography keeps straight.
LEAST_LIKENESS = 0.35  # Where only a passer-by matched, the rest of the overlap is unlike.
LEAST_MATCHES, KEPT_MATCHES = 12, 24


@dataclass(frozen=True, eq=False)
class Sketch:
    """A small RGB copy of a view, with its features, largest first, in the small copy's pixels."""

    rgb: Array
    points_px: Array
    descriptors: Array

    @cached_property
    def detail(self) -> Array:
        """A coarse copy without its large shapes, in which strong and faint edges count nearly alike."""
        grey = cv2.pyrDown(cv2.pyrDown(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))).astype(np.float32)
        return np.tanh((grey - cv2.blur(grey, (7, 7))) / 8)


@dataclass(frozen=True, eq=False)
class Overlaps:
    """For each pair of `views`, shape (n, 2): its `points_px` in both, (n, 2, KEPT_MATCHES, 2), and a
    `strength` that grows with the number of matches and the area that they cover."""

    views: Array
    points_px: Array
    strength: Array

    def __getitem__(self, chosen: Array) -> "Overlaps":
        return Overlaps(self.views[chosen], self.points_px[chosen], self.strength[chosen])


def sketch(view: View) -> Sketch:
    scale = min(1, np.sqrt(SMALL_PIXELS / np.prod(view.size_px)))
    rgb = shrunk(view.rgb(), (round(view.size_px[0] * scale), round(view.size_px[1] * scale)))
    finder = cv2.SIFT.create(FEATURES, contrastThreshold=0.015, enable_precise_upscale=True)
    keypoints, descriptors = finder.detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)
    if len(keypoints) < LEAST_MATCHES:
        return Sketch(rgb, np.empty((0, 2)), np.empty((0, 128), np.float32))
    order = np.argsort([-keypoint.size for keypoint in keypoints], kind="stable")
    rooted = np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(1))
    return Sketch(rgb, cv2.KeyPoint.convert(keypoints)[order], rooted[order])


def find_overlaps(views: list[View], sketches: list[Sketch], pool: ThreadPoolExecutor) -> Overlaps:
    pairs = _likely_pairs(views, sketches)
    matched = pool.map(lambda pair: _shared_points(sketches[pair[0]], sketches[pair[1]]), pairs)
    found = [(pair, *shared) for pair, shared in zip(pairs, matched, strict=True) if shared]
    numbers = np.array([pair for pair, _, _ in found], int).reshape(-1, 2)
    small_px = np.array([points_px for _, points_px, _ in found]).reshape(-1, 2, KEPT_MATCHES, 2)
    scales = np.array(
        [np.divide(view.size_px, one.rgb.shape[1::-1]) for view, one in zip(views, sketches, strict=True)]
    )
    return Overlaps(
        numbers, (small_px + 0.5) * scales[numbers][:, :, None] - 0.5, np.array([one[2] for one in found])
    )


def _likely_pairs(views: list[View], sketches: list[Sketch]) -> list[tuple[int, int]]:
    """Each view with those next in order, and with those whose largest features are most like its own."""
    if len(views) <= FEW_VIEWS:
        return list(combinations(range(len(views)), 2))
    voters = np.zeros((len(views), VOTING_FEATURES, 128), np.float32)
    for row, one in zip(voters, sketches, strict=True):
        row[: len(one.descriptors)] = one.descriptors[:VOTING_FEATURES]
    votes = np.zeros((len(views), len(views)))
    for index in range(1, len(views)):
        likeness = (voters[:index].reshape(-1, 128) @ voters[index].T).reshape(index, VOTING_FEATURES, -1)
        votes[index, :index] = votes[:index, index] = (
            (likeness.max(axis=1) - VOTE_LIKENESS).clip(0).sum(axis=1)
        )
    order, lenses = np.arange(len(views)), np.array([view.lens for view in views])
    pairs = {(0, len(views) - 1)}  # The ends of a ring may overlap too little to draw votes.
    for index, own in enumerate(votes):
        apart, same = np.abs(order - index), lenses == lenses[index]
        partners = order[(apart > 0) & (apart <= NEIGHBOURS)].tolist()
        # The views just beyond its neighbours would outvote those that close the loop or join another video.
        for among, count in (
            (same & (apart > NEIGHBOURS), 1),
            (same & (apart > 8), 2),
            (~same, FURTHER_PARTNERS),
        ):
            partners += order[among][np.argsort(-own[among])[:count]].tolist()
        pairs |= {(min(index, other), max(index, other)) for other in partners}
    return sorted(pairs)


def _shared_points(one: Sketch, other: Sketch) -> tuple[Array, float] | None:
    if not (len(one.points_px) and len(other.points_px)):
        return None
    likeness, rows = one.descriptors @ other.descriptors.T, np.arange(len(one.points_px))
    nearest = likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    likeness[rows, nearest] = 0
    clear = np.flatnonzero(1 - best < RATIO**2 * (1 - likeness.max(axis=1)))
    clear = clear[np.unique(nearest[clear], return_index=True)[1]]
    if len(clear) < LEAST_MATCHES:
        return None
    points_px = np.stack([one.points_px[clear], other.points_px[nearest[clear]]])
    homography, agree = cv2.findHomography(*points_px, cv2.USAC_FAST, TOLERANCE_PX, maxIters=300)
    # Brown and Lowe's (2007) test for a true overlap.
    if agree is None or (count := int(agree.sum())) < max(LEAST_MATCHES, 6 + 0.3 * len(clear)):
        return None
    if _likeness(one, other, homography) < LEAST_LIKENESS:
        return None
    points_px = points_px[:, agree.ravel() > 0]
    spread = np.argsort(points_px[0].sum(axis=1))[np.linspace(0, count - 1, KEPT_MATCHES).round().astype(int)]
    return points_px[:, spread], count * cv2.contourArea(
        cv2.convexHull(points_px[0].astype(np.float32, order="C"))
    ) / SMALL_PIXELS


def _likeness(one: Sketch, other: Sketch, homography: Array) -> float:
    """The correlation of detail over the whole overlap."""
    coarse = homography * np.outer([1 / 4, 1 / 4, 1], [4, 4, 1])
    moved = cv2.warpPerspective(one.detail, coarse, other.detail.shape[::-1], borderValue=np.nan)
    a, b = moved[np.isfinite(moved)], other.detail[np.isfinite(moved)]
    return float(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-9))

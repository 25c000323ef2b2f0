"""Search a whole panorama for a frame, with RootSIFT keypoints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from etgtools.mapping.geometry.keyframe import PointPairs
from gazemodel.arrays import Array

TILE_PIXELS = 300_000  # SIFT needs about 250 bytes a pixel.
TILE_MARGIN_PX = 32
MAX_PAIRS = 260
MIN_GROUP = 4
BLOCK_ROWS = 256  # Their products stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Positions as x + iy, and `shapes` as size times exp(i angle), so that a similarity is a product.

    Those of a tilted picture have the `untilt` that takes their positions back to the picture's own.
    """

    positions: Array
    shapes: Array
    descriptors: Array
    untilt: Array | None = None

    @property
    def pixels(self) -> Array:
        return np.column_stack([self.positions.real, self.positions.imag])


def find_keypoints(grey: Array, full_size_px: tuple[int, int], skipped_share: float = 0) -> Keypoints:
    """Keypoints in the pixels of the full-size picture, leaving out a share of rows at top and bottom."""
    sift = cv2.SIFT_create(contrastThreshold=0.02, enable_precise_upscale=True)
    top = round(grey.shape[0] * skipped_share)
    # Lifting the shadows finds detail at night and under trees.
    lifted = cv2.LUT(grey, (255 * np.sqrt(np.arange(256) / 255)).astype(np.uint8))[top : grey.shape[0] - top]
    edges = np.linspace(0, grey.shape[1], -(-lifted.size // TILE_PIXELS) + 1).astype(int)
    rows, descriptors = [np.empty((0, 4))], [np.empty((0, 128), np.float32)]
    for left, right in pairwise(edges):
        start = max(0, left - TILE_MARGIN_PX)
        found, described = sift.detectAndCompute(lifted[:, start : right + TILE_MARGIN_PX], None)
        if found:
            tile = np.array([(k.pt[0] + start, k.pt[1] + top, k.size, k.angle) for k in found])
            own = (tile[:, 0] >= left) & (tile[:, 0] < right)
            rows.append(tile[own])
            descriptors.append(described[own])
    x, y, size, angle_deg = np.concatenate(rows).T
    scale_x, scale_y = np.divide(full_size_px, grey.shape[::-1])
    histograms = np.concatenate(descriptors)
    return Keypoints(
        (x + 0.5) * scale_x - 0.5 + 1j * ((y + 0.5) * scale_y - 0.5),
        size * scale_x * np.exp(1j * np.radians(angle_deg)),
        np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1)),
    )


def tilted_keypoints(grey: Array, full_size_px: tuple[int, int], angle_deg: float) -> Keypoints:
    """Keypoints of a flat picture as it looks when tilted by 60 degrees about an axis (Morel and Yu 2009)."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * grey.shape[::-1]
    turn = cv2.getRotationMatrix2D((0, 0), angle_deg, 1)
    turn[:, 2] = -(corners @ turn[:, :2].T).min(axis=0)
    width, height = np.ceil(np.ptp(corners @ turn[:, :2].T, axis=0) / 2).astype(int).tolist()
    turned = cv2.warpAffine(grey, turn, (2 * width, 2 * height), borderValue=float(grey.mean()))
    found = find_keypoints(
        cv2.resize(turned, (width, 2 * height), interpolation=cv2.INTER_AREA), (width, 2 * height)
    )
    untilt = (
        cv2.invertAffineTransform(turn * [[0.5], [1]]) * np.divide(full_size_px, grey.shape[::-1])[:, None]
    )
    return replace(found, untilt=untilt)


def candidate_places(
    frame: Keypoints,
    index: Keypoints,
    frame_width_px: int,
    least: int = MIN_GROUP,
    among: Array | None = None,
) -> Iterator[tuple[PointPairs, float]]:
    """Groups of matches that agree on one place, largest first, each with panorama pixels per frame pixel.

    This is RANSAC without the dice: every match proposes a similarity from its own size and angle.
    `among` marks the frame's keypoints that may take part.
    """
    if len(frame.positions) < MIN_GROUP or len(index.positions) < MIN_GROUP:
        return
    own, theirs = _likely_pairs(frame, index)
    kept = np.arange(len(own)) if among is None else np.flatnonzero(among[own])
    own, theirs = own[kept[:MAX_PAIRS]], theirs[kept[:MAX_PAIRS]]
    source, target = frame.positions[own], index.positions[theirs]
    proposed = index.shapes[theirs] / frame.shapes[own]
    across, onto = source[:, None] - source, target[:, None] - target
    distinct = (np.abs(across) > 0.005 * least * frame_width_px) & (np.abs(onto) > 0)
    implied = np.where(distinct, onto, 0) / np.where(distinct, across, 1)
    agree = np.abs(implied - proposed) < 0.35 * np.abs(proposed)
    agree &= agree.T
    while agree.sum(axis=1).max(initial=0) >= least - 1:
        seed = agree.sum(axis=1).argmax()
        group = np.flatnonzero(agree[seed])
        similarity = np.median(implied[seed, group].real) + 1j * np.median(implied[seed, group].imag)
        misses_px = np.abs(onto[seed] / similarity - across[seed])
        members = misses_px < 0.015 * frame_width_px + 0.12 * np.abs(across[seed])
        members &= np.abs(proposed / similarity - 1) < 0.5
        spent = members | agree[seed]
        spent[seed] = True
        agree[spent], agree[:, spent] = False, False
        _, first = np.unique(np.round(source[members]), return_index=True)
        if len(first) >= least:
            frame_px, pano_px = (np.column_stack([z.real, z.imag])[members][first] for z in (source, target))
            scale = abs(similarity)
            if index.untilt is not None:
                pano_px = pano_px @ index.untilt[:, :2].T + index.untilt[:, 2]
                scale *= np.sqrt(np.linalg.det(index.untilt[:, :2]))
            yield PointPairs(frame_px, pano_px, np.full(len(first), 0.005 * frame_width_px)), scale


@lru_cache(maxsize=8)  # A frame is shortlisted, then searched for, and then its open parts are.
def _likely_pairs(frame: Keypoints, index: Keypoints) -> tuple[Array, Array]:
    """Each keypoint's two best partners, so that two like windows both get a hearing; clearest first."""
    partners, distances = np.empty((3, len(frame.positions)), int), np.empty((3, len(frame.positions)))
    for first in range(0, len(frame.positions), BLOCK_ROWS):
        likeness = frame.descriptors[block := np.s_[first : first + BLOCK_ROWS]] @ index.descriptors.T
        for rank in range(3):
            best = np.arange(len(likeness)), likeness.argmax(axis=1)
            partners[rank, block], distances[rank, block], likeness[best] = (
                best[1],
                1.0001 - likeness[best],
                -1,
            )
    clearest = np.argsort((distances[:2] / distances[2]).ravel(), kind="stable")
    return clearest % len(frame.positions), partners[:2].ravel()[clearest]

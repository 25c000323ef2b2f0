"""Find a small flat picture, such as a page in the hand, near where it has just been and about as tilted."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.matching.keypoints import candidate_places, find_keypoints
from etgtools.mapping.matching.located import LocatedFrame
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.choosing import TrackedFrame

MARGIN = 0.4  # Of the picture's size, on every side.
LARGEST = 1.0  # Of the frame's width. A larger picture is a place, which does not move by itself.
MOST_SIDE_PX = 300


def places_nearby(
    reference: Reference, tracked: TrackedFrame, start: LocatedFrame
) -> Iterator[tuple[PointPairs, float]]:
    """As `candidate_places`, from the frame with the tilt of `start` taken out."""
    size_px, known = np.array([reference.width_px, reference.height_px]), start.matches
    to_frame = np.linalg.lstsq(np.insert(known.pano_px, 2, 1, axis=1), known.frame_px)[0].T
    zoom = tracked.grey.shape[1] / start.viewing.camera.width_px
    stretch = np.linalg.norm(to_frame[:, :2], 2)
    if not 0 < stretch * size_px.max() < LARGEST * start.viewing.camera.width_px:
        return
    step_px = max(1 / (stretch * zoom), size_px.max() / MOST_SIDE_PX)
    to_frame = to_frame @ np.vstack([np.column_stack([step_px * np.eye(2), -MARGIN * size_px]), (0, 0, 1)])
    width_px, height_px = np.ceil((1 + 2 * MARGIN) * size_px / step_px).astype(int).tolist()
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    upright = cv2.warpAffine(tracked.grey, zoom * to_frame, (width_px, height_px), flags=flags)
    keypoints = find_keypoints(upright, (width_px, height_px))
    for pairs, _ in candidate_places(keypoints, reference.index(False), width_px):
        yield replace(pairs, frame_px=pairs.frame_px @ to_frame[:, :2].T + to_frame[:, 2]), 1 / stretch

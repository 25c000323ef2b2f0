"""Find a small flat picture, such as a page in the hand, near where it has just been and about as tilted."""

from dataclasses import replace

import cv2
import numpy as np

from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.matching.keypoints import candidate_places, find_keypoints
from etgtools.mapping.matching.located import LocatedFrame
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.surfaces.detail import homogeneous
from gazemodel.arrays import Array

MARGIN = 0.4  # Of the picture's size, on every side.
LARGEST = 0.9  # Of the frame's width. A larger picture is of a place, which does not move by itself.
MOST_SIDE_PX = 300


def may_be_held(hit: LocatedFrame) -> bool:
    """Whether the picture is flat, and small enough in this frame to be a thing in the hand."""
    scene, camera = hit.viewing.scene, hit.viewing.camera
    return scene.is_flat and 0 < _to_frame(hit)[1] * max(scene.shape) < LARGEST * camera.width_px


def _to_frame(hit: LocatedFrame) -> tuple[Array, float]:
    """The affine map from the picture to the frame, and the most that it stretches any direction."""
    affine = np.linalg.lstsq(homogeneous(hit.matches.pano_px), hit.matches.frame_px)[0].T
    return affine, float(np.linalg.norm(affine[:, :2], 2))


def place_nearby(reference: Reference, tracked: TrackedFrame, start: LocatedFrame) -> PointPairs | None:
    """The best of the `candidate_places`, from the frame with the tilt of `start` taken out."""
    size_px, (to_frame, stretch) = np.array([reference.width_px, reference.height_px]), _to_frame(start)
    zoom = tracked.grey.shape[1] / start.viewing.camera.width_px
    step_px = max(1 / (stretch * zoom), size_px.max() / MOST_SIDE_PX)
    to_frame = to_frame @ np.vstack([np.column_stack([step_px * np.eye(2), -MARGIN * size_px]), (0, 0, 1)])
    width_px, height_px = np.ceil((1 + 2 * MARGIN) * size_px / step_px).astype(int).tolist()
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    upright = cv2.warpAffine(tracked.grey, zoom * to_frame, (width_px, height_px), flags=flags)
    keypoints = find_keypoints(upright, (width_px, height_px))
    pairs, _ = next(candidate_places(keypoints, reference.index(False), width_px), (None, 0))
    return pairs and replace(pairs, frame_px=pairs.frame_px @ to_frame[:, :2].T + to_frame[:, 2])

"""Tell which side of a step in depth a plain spot is on.

An outline moves with the nearer thing, and so matches for a degree or two on both of its sides. A plain spot
beside it is on whatever the inside of its own patch of colour is on.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.patch import Patch, colours_in, zoom
from etgtools.mapping.surfaces.surface_map import LABEL, SurfaceMap
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array

REACH_PX, STEP_PX = 28, 2.5  # About nine degrees to either side.
DEG_PER_PX = float(np.degrees(STEP_PX / tuned.CLOSE_FOCAL_PX))
_OFFSETS = np.dstack([*(np.indices((2 * REACH_PX + 1,) * 2) - REACH_PX)[::-1], np.ones((2 * REACH_PX + 1,) * 2)])


@dataclass(frozen=True)
class Inside:
    """Of the patch of colour around a spot: the `label` that most of its inside has, that label's `share`,
    and the mean values of those cells. The spot is `edge_deg` from its edge, and its inside `depth_deg`."""

    label: int
    share: float
    cell: Array
    edge_deg: float
    depth_deg: float


def inside_of(patch: Patch, surfaces: SurfaceMap, camera: Camera) -> Inside | None:
    """None if the patch of colour is too small or thin to have an inside."""
    colours = cv2.blur(colours_in(patch.still, patch.fit, REACH_PX), (2, 2))
    mask, levels = np.zeros((2 * REACH_PX + 3,) * 2, np.uint8), tuned.SAME_COLOUR_LEVELS
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    cv2.floodFill(colours, mask, (REACH_PX, REACH_PX), 0, levels, levels, flags)
    depths_deg = cv2.distanceTransform(mask, cv2.DIST_L2, 3)[1:-1, 1:-1].clip(0, 99) * DEG_PER_PX
    depth_deg = min(float(depths_deg.max()), tuned.HALO_DEG[1])
    if depth_deg < tuned.HALO_DEG[0]:
        return None
    offsets = _OFFSETS[depths_deg >= 0.8 * depth_deg]
    points_px = camera.resized(*surfaces.size_px.tolist()).to_pixels(offsets @ (patch.axes @ zoom(STEP_PX)).T)
    cells, weights = surfaces.at(np.nan_to_num(points_px)), 1 / (np.vecdot(offsets, offsets) + 25) ** 2
    votes = np.bincount(cells[:, LABEL].astype(int), weights / weights.sum())
    own = cells[:, LABEL] == (label := int(votes.argmax()))
    cell = np.average(cells[own], 0, weights[own])
    return Inside(label, float(votes[label]), cell, float(depths_deg[REACH_PX, REACH_PX]), depth_deg)

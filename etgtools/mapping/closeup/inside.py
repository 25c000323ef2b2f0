"""Tell which side of a step in depth a plain spot is on.

An outline moves with the nearer thing, and so matches for a degree or two on both of its sides. A plain spot
beside it is on whatever the inside of its own patch of colour is on.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.patch import CROSS, Patch, axes_of, colours_in, fit_through, zoom
from etgtools.mapping.surfaces.surface_map import ERROR_DEG, LABEL, LIKENESS
from etgtools.mapping.track import Track
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised

REACH_PX, STEP_PX = 28, 2.5  # About nine degrees to either side.
NEAR_PX = 5  # Cells count less the further they are beyond this.
DEG_PER_PX = float(np.degrees(STEP_PX / tuned.CLOSE_FOCAL_PX))
_OFFSETS = np.dstack(
    [*(np.indices((2 * REACH_PX + 1,) * 2) - REACH_PX)[::-1], np.ones((2 * REACH_PX + 1,) * 2)]
)


@dataclass(frozen=True)
class Inside:
    """What a frame's map says of the inside of a patch of colour: its `likeness` and its `error_deg`; and the
    `matrix` by which its surface takes the rays near the spot to the picture, with the spot's `direction`."""

    likeness: float
    error_deg: float
    matrix: Array
    direction: Array

    @property
    def is_clear(self) -> bool:
        return self.likeness > tuned.CLEAR_LIKENESS and self.error_deg < tuned.SAME_PLACE_DEG / 2

    def is_apart(self, direction: Array) -> bool:
        return bool(angle_between_deg(self.direction, direction) > tuned.SAME_PLACE_DEG)


def inside_of(patch: Patch, track: Track, frame: int) -> Inside | None:
    """None if the colour at the patch's centre covers too little to have an inside."""
    colours = cv2.blur(colours_in(patch.still, patch.fit, REACH_PX), (2, 2))
    mask, levels = np.zeros((2 * REACH_PX + 3,) * 2, np.uint8), tuned.SAME_COLOUR_LEVELS
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    cv2.floodFill(colours, mask, (REACH_PX, REACH_PX), 0, levels, levels, flags)
    depths_deg = cv2.distanceTransform(mask, cv2.DIST_L2, 3)[1:-1, 1:-1] * DEG_PER_PX
    if (depth_deg := min(float(depths_deg.max()), tuned.HALO_DEG[1])) < tuned.HALO_DEG[0]:
        return None
    surfaces, offsets = track.maps[frame], _OFFSETS[depths_deg >= 0.8 * depth_deg]
    to_pixels = track.camera.resized(*surfaces.size_px.tolist()).to_pixels
    cells = surfaces.at(np.nan_to_num(to_pixels(offsets @ (patch.axes @ zoom(STEP_PX)).T)))
    weights = 1 / (np.vecdot(offsets, offsets) + NEAR_PX**2) ** 2
    own = cells[:, LABEL] == (label := int(np.bincount(cells[:, LABEL].astype(int), weights).argmax()))
    cell = np.average(cells[own], 0, weights[own])
    axes = axes_of(
        fit_through(surfaces.on_surface(label, to_pixels(CROSS @ patch.axes.T))), track.scene.to_directions
    )
    return Inside(cell[LIKENESS], cell[ERROR_DEG], axes @ np.linalg.inv(patch.axes), normalised(axes[:, 2]))

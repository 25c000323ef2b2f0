"""What moves against the scene, from the flow between a frame and the one next to it."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.surfaces.detail import FrameDetail, at_cells, homogeneous
from etgtools.mapping.surfaces.warp import inverted
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array

FLOW_WIDTH_PX = 160
MAX_MOVERS = 8
MIN_MOVER_CELLS = 16
SHORTEST_STEP_MS = 30  # Over less than this, flow is mostly noise, and a thing must move faster to show.


@lru_cache(maxsize=12)  # Several pictures take turns with one frame, and label it some frames later.
def _flow(tracked: TrackedFrame, other: TrackedFrame) -> Array:
    size_px = FLOW_WIDTH_PX, max(16, round(FLOW_WIDTH_PX * tracked.luma.shape[0] / tracked.luma.shape[1]))
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    finder.setPatchStride(5)
    finder.setGradientDescentIterations(6)
    return finder.calc(shrunk(tracked.luma, size_px), shrunk(other.luma, size_px), None)


@dataclass(frozen=True)
class CellFlow:
    """How far each cell moves in `step_ms` beyond the head's turn, and how far is more than noise; in
    pixels."""

    shifts_px: Array
    step_ms: float
    noticed_px: float

    @classmethod
    def of(cls, tracked: TrackedFrame, frame: FrameDetail) -> "CellFlow":
        if (other := tracked.beside) is None:
            return cls(np.zeros((*frame.energy.shape, 2), np.float32), 1, 1)
        flow = _flow(tracked, other)
        flow_px = cv2.resize(flow, frame.energy.shape[::-1]) * np.divide(
            frame.camera.size_px, flow.shape[1::-1], dtype=np.float32
        )
        rays, step_ms = homogeneous(frame.plane), other.time_ms - tracked.time_ms
        turned_px = frame.camera.to_pixels(
            rays @ tracked.orientation.T @ other.orientation
        ) - frame.camera.to_pixels(rays)
        noticed_px = (
            np.radians(tuned.MOVING_DEG_S) * max(abs(step_ms), SHORTEST_STEP_MS) / 1000 * frame.focal_px
        )
        return cls(
            flow_px - at_cells(np.nan_to_num(turned_px).astype(np.float32)), step_ms, float(noticed_px)
        )

    def against(self, cells: tuple[slice, slice], own: tuple[Array, Array], weights: Array) -> Array:
        """How far these cells move beyond what a surface's `own` cells among them do; 1 is just
        noticeable."""
        shifts_px, centre = self.shifts_px[cells], np.array([own[1].mean(), own[0].mean()])
        places, own_px = homogeneous(np.column_stack(own[::-1]) - centre), shifts_px[own]
        for _ in range(2):
            weighted = places.T * weights
            affine = inverted(weighted @ places + np.diag([20, 20, 0])) @ (weighted @ own_px)
            weights = weights / (1 + ((own_px - places @ affine) ** 2).sum(axis=1) / 0.1)
        by_x, by_y, shift = affine @ (1, 1j)
        columns, rows = (
            np.arange(shifts_px.shape[1]) - centre[0],
            np.arange(len(shifts_px))[:, None] - centre[1],
        )
        left = (
            shifts_px.view(np.complex64)[..., 0]
            - (columns * by_x + shift).astype(np.complex64)
            - (rows * by_y).astype(np.complex64)
        )
        return np.abs(left) / self.noticed_px

    def movers(self, moving: Array) -> tuple[Array, Array]:
        """Numbers from 1 for the largest things among the `moving` cells, and the speed of each in px per
        ms."""
        solid = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        _, parts, stats, _ = cv2.connectedComponentsWithStats(solid)
        numbers, shifts_px, areas = np.zeros(parts.shape), [], stats[1:, cv2.CC_STAT_AREA]
        for part in np.argsort(-areas)[: min(MAX_MOVERS, np.count_nonzero(areas >= MIN_MOVER_CELLS))] + 1:
            shifts_px.append(np.median(self.shifts_px[parts == part], axis=0))
            numbers[parts == part] = len(shifts_px)
        return numbers, np.reshape(shifts_px, (-1, 2)) / self.step_ms

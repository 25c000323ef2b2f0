"""How the picture moved from one frame to the next, and the turn of the head that explains it."""

import cv2
import numpy as np

from etgtools.mapping.geometry.rotations import cross_matrix
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array

FLOW_WIDTH_PX = 320  # Most frames reach it by halving, which is the quickest way to scale.
POINTS = 56
MIN_AGREEING = 7
TRIAL_PAIRS = np.array([(first, (first + 17) % 40) for first in range(0, 40, 3)])
LOST_VARIANCE_DEG2 = 400.0
# Drift grows like a random walk, with time and with the angle turned.
DRIFT_DEG2_PER_FRAME = 0.02**2
DRIFT_DEG2_PER_DEG = 0.008


class FlowTracker:
    """Follows corners through grey frames that are given in order."""

    def __init__(self, frame_size_px: tuple[int, int]) -> None:
        self._size_px = FLOW_WIDTH_PX, max(16, round(FLOW_WIDTH_PX * frame_size_px[1] / frame_size_px[0]))
        self._to_frame = np.divide(frame_size_px, self._size_px).astype(np.float32)
        self._previous: Array | None = None
        self._shift_px = np.zeros(2, np.float32)

    def advance(self, grey: Array) -> Array:
        """Corners in the previous frame and in this one, shape (POINTS, 2, 2), in full-size pixels or NaN."""
        pairs = np.full((POINTS, 2, 2), np.nan, np.float32)
        current = shrunk(grey, self._size_px)
        previous, self._previous = self._previous, current
        if previous is None:
            return pairs
        half = cv2.resize(previous, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        corners = cv2.goodFeaturesToTrack(half[4:-4, 4:-4], POINTS, 0.002, 11)
        if corners is None:
            return pairs
        before = corners.reshape(-1, 2).astype(np.float32) * 2 + 8.5
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            previous,
            current,
            before,
            before + self._shift_px,
            winSize=(16, 16),
            maxLevel=3,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        kept = found.ravel() == 1
        count = np.count_nonzero(kept)
        pairs[:count, 0], pairs[:count, 1] = before[kept], after[kept]
        shifts_px = np.sort(pairs[:count, 1] - pairs[:count, 0], axis=0)
        self._shift_px = 0.8 * shifts_px[count // 2] if count >= MIN_AGREEING else 0 * self._shift_px
        return (pairs + 0.5) * self._to_frame - 0.5


def fit_turns(pairs_px: Array, camera: Camera) -> tuple[Array, Array]:
    """For each frame, the turn that takes its rays to the previous frame's, and the variance it adds.

    Passers-by are outvoted. Where no motion has enough votes the turn is 0 and the variance is
    `LOST_VARIANCE_DEG2`.
    """
    tracked = np.isfinite(pairs_px[..., 0, 0])
    rays = camera.to_rays(np.nan_to_num(pairs_px))
    moves, middles = rays[:, :, 0] - rays[:, :, 1], (rays[:, :, 0] + rays[:, :, 1]) / 2
    design = -cross_matrix(middles)
    pixel_rad = camera.width_px / FLOW_WIDTH_PX / camera.focal_px[0]
    stacked, stacked_moves = design.reshape(len(design), -1, 3), moves.reshape(len(design), -1, 1)

    def solve(rows: Array, targets: Array, weights: Array | float = 1.0) -> Array:
        weighted = (rows * weights).swapaxes(-1, -2)
        return np.linalg.solve(weighted @ rows + 1e-9 * np.eye(3), weighted @ targets)[..., 0]

    def misfit(turns: Array) -> Array:
        """Squared, in tolerances: blur, parallax and the shutter all grow with the turn."""
        errors = (turns @ stacked.swapaxes(1, 2) - stacked_moves.swapaxes(1, 2)).reshape(
            *turns.shape[:2], -1, 3
        )
        tolerance = 0.4 * pixel_rad + 0.03 * np.minimum(np.linalg.norm(turns, axis=-1), 0.15)
        return np.einsum("...i,...i->...", errors, errors) / tolerance[..., None] ** 2

    counts = tracked.sum(axis=1)
    picks = np.arange(len(design))[:, None, None], TRIAL_PAIRS % np.maximum(counts, 1)[:, None, None]
    trial_shape = len(design), len(TRIAL_PAIRS), 6, -1
    trials = solve(design[picks].reshape(trial_shape), moves[picks].reshape(trial_shape))
    votes = (tracked[:, None] / (1 + misfit(trials))).sum(axis=2)
    turns = trials[np.arange(len(trials)), votes.argmax(axis=1)]
    for _ in range(3):
        weights = tracked / (1 + misfit(turns[:, None])[:, 0]) ** 2
        turns = solve(stacked, stacked_moves, weights.repeat(3, axis=1)[..., None])

    agreeing = (tracked & (misfit(turns[:, None])[:, 0] < 6)).sum(axis=1)
    share = agreeing / np.maximum(counts, 1)
    turn_deg = np.degrees(np.linalg.norm(turns, axis=1))
    doubt = np.maximum(1, 0.6 / np.maximum(share, 0.1)) ** 4 * np.maximum(1, 15 / np.maximum(agreeing, 1))
    variance_deg2 = (DRIFT_DEG2_PER_FRAME + DRIFT_DEG2_PER_DEG * turn_deg) * doubt
    lost = (agreeing < MIN_AGREEING) | (share < 0.22)
    return np.where(lost[:, None], 0, turns), np.where(lost, LOST_VARIANCE_DEG2, variance_deg2)

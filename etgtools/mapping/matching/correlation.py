"""Find where each patch of a frame lies in a view that is nearly aligned with it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazemodel.arrays import Array

PATCH_PX = 32
PEAK_PX = 3  # Within this of a peak is the same peak.
FAR_HANDICAP = 0.1  # What a peak at the edge of the window must beat one in its middle by, in correlation.


@dataclass(frozen=True)
class Peaks:
    """Per patch: its shift, the correlation there, its `lead` over the next best peak, and how fast it
    falls off in its worst direction. A patch of sky, bricks or one straight edge has little lead."""

    shifts_px: Array
    correlations: Array
    leads: Array
    sharpness: Array


def find_peaks(texture: Array, windows: Array, corners: Array, reach_px: int) -> Peaks:
    """`windows` is the view, with `reach_px` more on each side. `corners` are the patches' top left."""
    side, span, count = 2 * reach_px + 1, PATCH_PX + 2 * reach_px, len(corners)
    surfaces = np.empty((count, side, side), np.float32)
    for surface, (x, y) in zip(surfaces, corners.tolist(), strict=True):
        patch = texture[y : y + PATCH_PX, x : x + PATCH_PX]
        cv2.matchTemplate(windows[y : y + span, x : x + span], patch, cv2.TM_CCORR, surface)
    x, y = corners.T
    own_energy = _energy(texture, x, y)
    offsets = np.arange(side, dtype=np.float32) - reach_px
    handicap = FAR_HANDICAP / reach_px * np.sqrt(offsets[:, None] ** 2 + offsets**2)
    favoured = surfaces - handicap * own_energy[:, None, None]
    peak_y, peak_x = np.divmod(favoured.reshape(count, -1).argmax(axis=1), side)
    inside = (np.minimum(peak_x, peak_y) > 0) & (np.maximum(peak_x, peak_y) < side - 1)
    peak_y, peak_x, rows = peak_y.clip(1, side - 2), peak_x.clip(1, side - 2), np.arange(count)

    norms = np.sqrt(own_energy * _energy(windows, x + peak_x, y + peak_y))
    around = (
        sliding_window_view(surfaces, (3, 3), axis=(1, 2))[rows, peak_y - 1, peak_x - 1]
        / norms[:, None, None]
    )
    near = np.arange(-PEAK_PX, PEAK_PX + 1)
    near_y, near_x = ((peak[:, None] + near).clip(0, side - 1) for peak in (peak_y, peak_x))
    surfaces[rows[:, None, None], near_y[:, :, None], near_x[:, None]] = 0
    peak = around[:, 1, 1]
    leads = peak - surfaces.reshape(count, -1).max(axis=1) / norms

    bend_x = np.maximum(2 * peak - around[:, 1, 0] - around[:, 1, 2], 1e-4)
    bend_y = np.maximum(2 * peak - around[:, 0, 1] - around[:, 2, 1], 1e-4)
    twist = (around[:, 0, 0] + around[:, 2, 2] - around[:, 0, 2] - around[:, 2, 0]) / 4
    sharpness = (bend_x + bend_y) / 2 - np.hypot((bend_x - bend_y) / 2, twist)
    fine_x = (around[:, 1, 2] - around[:, 1, 0]) / (2 * bend_x)
    fine_y = (around[:, 2, 1] - around[:, 0, 1]) / (2 * bend_y)
    shifts_px = np.column_stack([peak_x + fine_x.clip(-1, 1), peak_y + fine_y.clip(-1, 1)]) - reach_px
    return Peaks(shifts_px, peak * inside, leads * inside, np.maximum(sharpness, 0.005))


def _energy(texture: Array, x: Array, y: Array) -> Array:
    patches = sliding_window_view(texture, (PATCH_PX, PATCH_PX))[y, x]
    return np.einsum("nij,nij->n", patches, patches) + 0.02 * PATCH_PX**2

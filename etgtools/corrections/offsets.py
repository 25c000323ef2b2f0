"""Constant gaze offsets, for glasses that slipped (Lipps 2004, 3.8)."""

from collections.abc import Sequence

import numpy as np

from etgtools.corrections.entries import Offset
from gazemodel.arrays import Array


def offset_px_at(offsets: Sequence[Offset], time_ms: Array) -> Array:
    """The offset in force at each time, shape (n, 2), in video pixels."""
    return _latest_at(offsets, time_ms, [(o.x_px, o.y_px) for o in offsets])


def offset_deg_at(offsets: Sequence[Offset], time_ms: Array) -> Array:
    """The same in degrees, right and up."""
    return _latest_at(offsets, time_ms, [(o.x_px / o.px_per_deg, -o.y_px / o.px_per_deg) for o in offsets])


def _latest_at(offsets: Sequence[Offset], time_ms: Array, shifts: list[tuple[float, float]]) -> Array:
    time_ms = np.asarray(time_ms)
    result = np.zeros((len(time_ms), 2))
    for offset, shift in zip(offsets, shifts, strict=True):
        start_ms = -np.inf if offset.start_ms is None else offset.start_ms
        end_ms = np.inf if offset.end_ms is None else offset.end_ms
        result[(time_ms >= start_ms) & (time_ms <= end_ms)] = shift
    return result

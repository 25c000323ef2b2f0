"""Constant gaze offsets, for glasses that slipped (Lipps 2004, 3.8)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from etgtools.corrections.entries import Offset
from gazemodel.arrays import Array


def offsets_in_force(offsets: Sequence[Offset]) -> list[Offset]:
    """What is left of each offset under the later ones, in time order, without the spans that have none."""
    edges = sorted(
        {-np.inf, np.inf} | {ms for o in offsets for ms in (o.start_ms, o.end_ms) if ms is not None}
    )
    spans: list[tuple[Offset, float, float]] = []
    for start_ms, end_ms in pairwise(edges):
        covering = (o for o in reversed(offsets) if _bounds(o)[0] <= start_ms and end_ms <= _bounds(o)[1])
        if (latest := next(covering, None)) and latest.size_deg:
            continues = spans and spans[-1][0] is latest and spans[-1][2] == start_ms
            spans.append((latest, spans.pop()[1] if continues else start_ms, end_ms))
    return [
        replace(offset, start_ms=start if start > -np.inf else None, end_ms=end if end < np.inf else None)
        for offset, start, end in spans
    ]


def _bounds(offset: Offset) -> tuple[float, float]:
    start_ms, end_ms = offset.start_ms, offset.end_ms
    return -np.inf if start_ms is None else start_ms, np.inf if end_ms is None else end_ms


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
        start_ms, end_ms = _bounds(offset)
        result[(time_ms >= start_ms) & (time_ms <= end_ms)] = shift
    return result

"""The classic dispersion rule (Salvucci and Goldberg's I-DT), as in BeGaze's low-speed detection."""

import numpy as np

from etgtools.events.settings import EventSettings
from etgtools.events.trace import ROUNDING_MS, Trace, samples_within
from gazemodel.arrays import Array

MIN_FIXATION_MS = 80.0
DISPERSION_DEG = 2.0


def described(settings: EventSettings) -> str:
    limit_deg = settings.dispersion_deg or DISPERSION_DEG
    limit = f"{settings.dispersion_px:g} px" if settings.dispersion_px else f"{limit_deg:g}°"
    return f"a fixed limit of {limit} on the sum of the horizontal and vertical ranges"


def find_fixations(trace: Trace, settings: EventSettings, least_ms: float) -> Array:
    limit = settings.dispersion_px or settings.dispersion_deg or DISPERSION_DEG
    return within_limit(trace, trace.stretches(), limit, least_ms)


def dispersion(trace: Trace, spans: Array) -> Array:
    """The x range plus the y range of each span."""
    edges = (spans + np.array([0, 1])).ravel()
    axes = (np.append(trace.path.real, 0), np.append(trace.path.imag, 0))
    return np.sum(
        [(np.maximum.reduceat(a, edges) - np.minimum.reduceat(a, edges))[::2] for a in axes], axis=0
    )


def within_limit(trace: Trace, stretches: Array, limit: float, least_ms: float) -> Array:
    """In each stretch, slide a window of `least_ms` until it is within the limit, then let it grow."""
    first, stop = samples_within(stretches)
    last = np.searchsorted(trace.time_ms, trace.time_ms[first] + least_ms - trace.period_ms - ROUNDING_MS)
    windows = np.column_stack([first, np.maximum(first, last)])[last <= stop]
    limit *= 1 + 1e-9
    fitting = dispersion(trace, windows) <= limit
    starts, stops = windows[fitting, 0], stop[last <= stop][fitting]
    xs, ys = trace.path.real.tolist(), trace.path.imag.tolist()
    spans, place = [], 0
    while place < len(starts):
        start, end = int(starts[place]), int(stops[place])
        left = right = xs[start]
        low = high = ys[start]
        for sample in range(start + 1, end + 1):
            x, y = xs[sample], ys[sample]
            if not (left <= x <= right and low <= y <= high):
                left, right, low, high = min(left, x), max(right, x), min(low, y), max(high, y)
                if right - left + high - low > limit:
                    end = sample - 1
                    break
        spans.append((start, end))
        place = int(starts.searchsorted(end + 1))
    return np.array(spans, int).reshape(-1, 2)

"""A velocity threshold that follows the noise in the signal (after Lipps 2004, 3.7)."""

import numpy as np

from etgtools.events.settings import EventSettings
from etgtools.events.spans import at_working_rate, local_median, merged
from etgtools.events.trace import Trace, runs
from gazemodel.arrays import Array

MIN_FIXATION_MS = 70.0
WINDOW_MS = 1000
LEAST_DEG_S = 10.0
MOST_DEG_S = 150.0
NOISE_TIMES = 3.0
MERGE_DEG = 0.5


def described(settings: EventSettings) -> str:
    if settings.velocity_deg_s:
        return f"a fixed velocity threshold of {settings.velocity_deg_s:g}°/s"
    return "an adaptive velocity threshold (Lipps, 2004)"


def find_fixations(trace: Trace, settings: EventSettings, least_ms: float) -> Array:
    return at_working_rate(trace, lambda coarse: _slow_runs(coarse, settings.velocity_deg_s))


def _slow_runs(trace: Trace, limit_deg_s: float | None) -> Array:
    # Two samples stamped almost alike were not taken that close together.
    speed_deg_s = 1000 * np.abs(np.diff(trace.path)) / np.maximum(np.diff(trace.time_ms), trace.period_ms / 2)
    if limit_deg_s is not None:
        return runs(trace.seen, trace.joined & (speed_deg_s <= limit_deg_s))
    noise_deg_s = local_median(trace, speed_deg_s, WINDOW_MS)[:-1]
    slow = speed_deg_s <= np.minimum(np.hypot(LEAST_DEG_S, NOISE_TIMES * noise_deg_s), MOST_DEG_S)
    spans = runs(trace.seen, trace.joined & slow)
    return merged(trace, spans[spans[:, 1] > spans[:, 0]], lambda shift, _: np.abs(shift) < MERGE_DEG)

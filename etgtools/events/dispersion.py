"""Dispersion under a limit that follows the recording's noise, with edges where human coders put them."""

import numpy as np

from etgtools.events import begaze
from etgtools.events.settings import EventSettings
from etgtools.events.spans import WORKING_PERIOD_MS, at_working_rate, local_median, long_enough, merged
from etgtools.events.trace import Trace, runs
from gazemodel.arrays import Array

MIN_FIXATION_MS = 70.0
NOISE_WINDOW_MS = 350
# Each limit is an ellipse: so many median steps along each axis, added in quadrature to a floor.
PART_NOISE_TIMES, PART_LEAST_DEG = 4.8, 0.25
JOIN_NOISE_TIMES, JOIN_LEAST_DEG = 5.5, 0.15
# Round a blink the gaze is restless, so a step must also be usual for a much longer time, or slow.
USUAL_WINDOW_MS = 10_000
SLOW_DEG_S = 45.0
# The eye settles after a saccade, so a first sample is given up more readily than a last one.
ONSET_DEG, OFFSET_DEG = 0.4, 1.2
EDGE_SLIP_DEG = 0.1
# In a head-fixed camera a fixation slides as far as the head turns.
WIDEST_DEG = 20.0
WIDEST_STABILISED_DEG = 6.0


def find_fixations(trace: Trace, settings: EventSettings, least_ms: float) -> Array:
    spans = at_working_rate(trace, lambda coarse: _trimmed(coarse, _steady_runs(coarse), least_ms))
    # Gaze that glides never breaks the limit between samples, so its whole extent has a limit too.
    widest_deg = settings.dispersion_deg or WIDEST_DEG
    wide = begaze.dispersion(trace, spans) > widest_deg
    if not wide.any():
        return spans
    return np.sort(
        np.vstack([spans[~wide], begaze.within_limit(trace, spans[wide], widest_deg, least_ms)]), axis=0
    )


def _steady_runs(trace: Trace) -> Array:
    """Part the gaze wherever two samples are too far apart, then join the parts whose means are not."""
    steps = np.diff(trace.path)
    noise_x, noise_y = (
        local_median(trace, np.abs(axis), NOISE_WINDOW_MS) for axis in (steps.real, steps.imag)
    )

    def within(shift: Array, at: Array | slice, noise_times: float, least_deg: float) -> Array:
        x_limit2, y_limit2 = (least_deg**2 + (noise_times * noise[at]) ** 2 for noise in (noise_x, noise_y))
        return shift.real**2 / x_limit2 + shift.imag**2 / y_limit2 <= 1

    usual_deg = local_median(trace, np.abs(steps), USUAL_WINDOW_MS)[:-1]
    slow = np.abs(steps) <= np.maximum(SLOW_DEG_S * trace.period_ms / 1000, PART_NOISE_TIMES * usual_deg)
    spans = runs(trace.seen, trace.joined & slow & within(steps, slice(-1), PART_NOISE_TIMES, PART_LEAST_DEG))
    spans = spans[spans[:, 1] > spans[:, 0]]
    return merged(trace, spans, lambda shift, at: within(shift, at, JOIN_NOISE_TIMES, JOIN_LEAST_DEG))


def _trimmed(trace: Trace, spans: Array, least_ms: float) -> Array:
    """Give an edge sample to the saccade if it lies next to a long step and has itself not come to rest."""
    (first, last), path = long_enough(trace, spans, least_ms).T, np.pad(trace.path, 2, mode="edge")
    joined, scale = np.pad(trace.joined, 1), (trace.period_ms / WORKING_PERIOD_MS) ** 2

    def is_moving(flight_deg: Array, slip_deg: Array, limit_deg: float) -> Array:
        return flight_deg * np.sqrt(slip_deg / EDGE_SLIP_DEG) > limit_deg * scale

    landing, settling = (np.abs(path[first + 2 + ahead] - path[first + 1 + ahead]) for ahead in (0, 1))
    spare = (last - first > 1) & trace.last_at_least(np.minimum(first + 1, last), last, least_ms)
    first = first + (spare & joined[first] & is_moving(landing, settling, ONSET_DEG))

    creep, launch, flight = (path[last + 2 + ahead] - path[last + 1 + ahead] for ahead in (0, 1, 2))
    # A first step that is most of the saccade began early, and creep in its direction is its beginning.
    early_deg = np.abs(launch) ** 2 / np.maximum(np.abs(launch) + np.abs(flight), 1e-9)
    forward_deg = np.abs(creep) * (1 + np.cos(np.angle(creep) - np.angle(launch)))
    spare = (last - first > 1) & trace.last_at_least(first, np.maximum(last - 1, first), least_ms)
    last = last - (spare & joined[last + 1] & is_moving(early_deg, forward_deg, OFFSET_DEG))
    return np.column_stack([first, last])

"""Dispersion under a limit that follows the recording's noise, with edges where human coders put them."""

from dataclasses import dataclass

import numpy as np

from etgtools.events import begaze
from etgtools.events.settings import EventSettings
from etgtools.events.spans import WORKING_PERIOD_MS, at_working_rate, local_median, long_enough, merged
from etgtools.events.trace import Trace, runs
from gazemodel.arrays import Array

MIN_FIXATION_MS = 70.0
NOISE_WINDOW_MS = 350
USUAL_WINDOW_MS = 10_000
STILL_DEG = 0.03
# A fixation slides as far as the head turns in a head-fixed camera, and by parallax as the wearer walks.
WIDEST_DEG = 20.0


@dataclass(frozen=True)
class DispersionLimits:
    """The defaults are those that `benchmarks/fit_event_detector.py` chooses."""

    # Each limit is an ellipse: so many median steps along each axis, added in quadrature to a floor.
    part_noise_times: float = 5.0
    part_least_deg: float = 0.2
    join_noise_times: float = 5.8
    join_least_deg: float = 0.2
    # Round a blink the gaze is restless, so a step must also be usual for a much longer time, or slow.
    slow_deg_s: float = 53.0
    # Logistic regressions on `edge_features`, for a fixation's first sample and its last.
    onset_weights: tuple[float, ...] = (1.36, 0.47, -0.06, -0.94, 1.06, -1.91, -0.81)
    offset_weights: tuple[float, ...] = (0.53, 0.47, 0.21, 0.05, 2.58, -2.2, -0.32)


def find_fixations(
    trace: Trace, settings: EventSettings, least_ms: float, limits: DispersionLimits = DispersionLimits()
) -> Array:
    return at_working_rate(
        trace, lambda coarse: _trimmed(coarse, *steady_runs(coarse, limits), least_ms, limits)
    )


def described(settings: EventSettings) -> str:
    widest_deg = settings.dispersion_deg or WIDEST_DEG
    return f"a dispersion limit that adapts to each recording's noise, with none wider than {widest_deg:g}°"


def cut_to_width(trace: Trace, spans: Array, settings: EventSettings, least_ms: float) -> Array:
    """Gaze that slides never breaks the limit between samples, so its whole extent has a limit too."""
    widest_deg = settings.dispersion_deg or WIDEST_DEG
    wide = begaze.dispersion(trace, spans) > widest_deg
    if not wide.any():
        return spans
    return np.sort(
        np.vstack([spans[~wide], begaze.within_limit(trace, spans[wide], widest_deg, least_ms)]), axis=0
    )


def steady_runs(trace: Trace, limits: DispersionLimits) -> tuple[Array, Array]:
    """Part the gaze wherever two samples are too far apart, then join the parts whose means are not.

    Returns the spans, and the noise at each sample in degrees.
    """
    steps = np.diff(trace.path)
    noise_x, noise_y = (
        local_median(trace, np.abs(axis), NOISE_WINDOW_MS) for axis in (steps.real, steps.imag)
    )

    def within(shift: Array, at: Array | slice, noise_times: float, least_deg: float) -> Array:
        x_limit2, y_limit2 = (least_deg**2 + (noise_times * noise[at]) ** 2 for noise in (noise_x, noise_y))
        return shift.real**2 / x_limit2 + shift.imag**2 / y_limit2 <= 1

    usual_deg = local_median(trace, np.abs(steps), USUAL_WINDOW_MS)[:-1]
    slow = np.abs(steps) <= np.maximum(
        limits.slow_deg_s * trace.period_ms / 1000, limits.part_noise_times * usual_deg
    )
    spans = runs(
        trace.seen,
        trace.joined & slow & within(steps, slice(-1), limits.part_noise_times, limits.part_least_deg),
    )
    spans = spans[spans[:, 1] > spans[:, 0]]
    spans = merged(
        trace, spans, lambda shift, at: within(shift, at, limits.join_noise_times, limits.join_least_deg)
    )
    return spans, np.hypot(noise_x, noise_y)


def edge_features(trace: Trace, edges: Array, inward: int, noise_deg: Array) -> tuple[Array, Array]:
    """What tells whether a span's first (`inward` 1) or last (-1) sample is part of the saccade beside it;
    and whether it can be: not beside a gap, nor if the gaze stands dead still there."""
    path = np.pad(trace.path, 2, mode="edge")
    earlier, flight, slip = (
        path[edges + 2 + inward * (k + 1)] - path[edges + 2 + inward * k] for k in (-2, -1, 0)
    )
    flight_deg = np.abs(flight) + 1e-9
    forward_deg = np.maximum((slip * flight.conj()).real / flight_deg, 0)
    sizes = np.log(np.column_stack([flight_deg, np.abs(slip), forward_deg, noise_deg[edges]]) + STILL_DEG)
    # A saccade that is nearly all in one step lasted longer than that step.
    share = flight_deg / (flight_deg + np.abs(earlier))
    rate = np.full(len(edges), np.log(trace.period_ms / WORKING_PERIOD_MS))
    possible = np.pad(trace.joined, 1)[edges + (inward < 0)] & (np.abs(slip) > STILL_DEG / 3)
    return np.column_stack([sizes, share, rate, np.ones(len(edges))]), possible


def _trimmed(
    trace: Trace, spans: Array, noise_deg: Array, least_ms: float, limits: DispersionLimits
) -> Array:
    """Give an edge sample to the saccade where human coders mostly would."""
    spans = long_enough(trace, spans, least_ms)
    for column, inward, weights in ((0, 1, limits.onset_weights), (1, -1, limits.offset_weights)):
        features, possible = edge_features(trace, spans[:, column], inward, noise_deg)
        shorter = spans.copy()
        shorter[:, column] += inward * (possible & (features @ weights > 0) & (spans[:, 1] - spans[:, 0] > 1))
        spans = np.where(trace.last_at_least(shorter[:, 0], shorter[:, 1], least_ms)[:, None], shorter, spans)
    return spans

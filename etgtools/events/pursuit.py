"""Smooth pursuit: the parts of gaze between saccades that glide, where the gaze is fixed to the world."""

from dataclasses import dataclass

import numpy as np

from etgtools.events.spans import WORKING_PERIOD_MS, local_median
from etgtools.events.trace import Trace, means, samples_within
from gazemodel.arrays import Array

NOISE_WINDOW_MS = 1000
PIECE_MS = 150, 4000  # The shortest and the longest.
SETTLING_MS = 35  # The eye drifts for this long after any saccade.
BRISK_DEG_S = 1.0  # Above this speed, a neighbour's direction counts nearly in full.
TURNING_MS = 600  # A target that turns round stands nearly still for a moment.
# Glasses slip, and their calibration errs by a degree or two that changes as the eye moves in the head.
GLASSES_LEAST_DEG = 3.0
# Where gaze gets far, a slighter bend is cut if it is one clear corner: the start or end of a pursuit.
CORNER_LEAST_DEG, CORNER_SHARE = 1.0, 0.4


@dataclass(frozen=True)
class PursuitLimits:
    """The defaults are those that `benchmarks/fit_event_detector.py` chooses.

    A piece of gaze glides if it gets further than `noise_times` the noise, added in quadrature to
    `least_deg`, and is faster than `least_deg_s`. Where the gaze in the surrounding `context_ms` glides the
    same way, the first limit is lower, by up to a factor of exp(`agreement`). A piece is cut in two if it
    strays from a steady glide by `bend_deg`.
    """

    noise_times: float = 11.0
    least_deg: float = 0.98
    least_deg_s: float = 1.2
    agreement: float = 1.9
    context_ms: float = 2800.0
    bend_deg: float = 0.45


def split_pursuit(
    trace: Trace, spans: Array, drift_deg_s: Array | None = None, limits: PursuitLimits = PursuitLimits()
) -> tuple[Array, Array]:
    """Part spans without a saccade into those in which the gaze rests and those in which it glides.

    `drift_deg_s` is given for glasses: at each sample, how fast gaze on a thing that stands still may move.
    """
    if not len(spans) or not trace.period_ms:
        return spans, spans[:0]
    noise_deg = _noise_deg(trace)
    pieces = _straight_pieces(trace, spans, np.hypot(limits.bend_deg, noise_deg))
    first, last = pieces.T
    settled = np.clip(last - 2, first, first + trace.count(SETTLING_MS))
    velocity = _LineFits(trace, np.column_stack([settled, last])).whole()[0]
    duration_ms = (last - first + 1) * trace.period_ms

    least_deg, least_deg_s = limits.least_deg, np.full(len(pieces), limits.least_deg_s)
    if drift_deg_s is not None:
        least_deg, least_deg_s = (
            GLASSES_LEAST_DEG,
            np.maximum(least_deg_s, means(np.nan_to_num(drift_deg_s), pieces)),
        )
    speed_deg_s = np.abs(velocity)
    heading = velocity / (speed_deg_s + BRISK_DEG_S)
    limit_deg = np.hypot(least_deg, limits.noise_times * means(noise_deg, pieces))
    limit_deg *= np.exp(-limits.agreement * _agreement(trace, pieces, heading, limits.context_ms))
    glides = (speed_deg_s * duration_ms / 1000 > limit_deg) & (speed_deg_s > least_deg_s)

    pieces, glides = _joined(pieces, glides, spans)
    inner = ~np.isin(pieces, spans).any(axis=1)
    turning = inner & ~trace.last_at_least(pieces[:, 0], pieces[:, 1], TURNING_MS)
    pieces, glides = _joined(pieces, glides | turning, spans)
    return pieces[~glides], pieces[glides]


def _joined(pieces: Array, glides: Array, spans: Array) -> tuple[Array, Array]:
    """Make one of neighbouring pieces of the same span and kind."""
    begins = np.isin(pieces[:, 0], spans[:, 0]) | (glides != np.roll(glides, 1))
    return np.column_stack([pieces[begins, 0], pieces[np.roll(begins, -1), 1]]), glides[begins]


def _noise_deg(trace: Trace) -> Array:
    """The usual change from one step to the next at about 60 Hz, which a steady glide does not raise."""
    lag = trace.count(WORKING_PERIOD_MS)
    path = np.pad(trace.path, lag, mode="edge")
    changes = np.abs(path[2 * lag :] - 2 * trace.path + path[: -2 * lag]) / np.sqrt(3)
    return local_median(trace, changes[:-1], NOISE_WINDOW_MS)


def _agreement(trace: Trace, pieces: Array, heading: Array, context_ms: float) -> Array:
    """From -1 to 1: how far the gaze before and after each piece glides its way. Saccades do not count."""
    first, last = pieces.T
    samples, _ = samples_within(pieces)
    headings = np.zeros(len(trace.path), complex)
    headings[samples] = heading.repeat(last - first + 1)
    sums = np.append(0, np.cumsum(headings))
    start = np.searchsorted(trace.time_ms, trace.time_ms[first] - context_ms / 2)
    stop = np.searchsorted(trace.time_ms, trace.time_ms[last] + context_ms / 2, "right")
    around = sums[stop] - sums[last + 1] + sums[first] - sums[start]
    return (around * heading.conj()).real / np.maximum(stop - last - 1 + first - start, 1)


def _straight_pieces(trace: Trace, spans: Array, bend_deg: Array) -> Array:
    """Cut spans where two lines fit best, until the gaze in each piece moves at a steady velocity."""
    shortest, longest = max(3, trace.count(PIECE_MS[0])), trace.count(PIECE_MS[1])
    done = []
    while len(spans):
        counts = spans[:, 1] - spans[:, 0] + 1
        velocity, squares = _LineFits(trace, spans).whole()
        far = np.abs(velocity) * counts * trace.period_ms / 1000 > CORNER_LEAST_DEG
        bend = np.where(counts > longest, np.inf, np.sqrt(squares.clip(0) / counts) / means(bend_deg, spans))
        tried = (counts >= 2 * shortest) & (bend > np.where(far, CORNER_SHARE, 1))
        before, left = _LineFits(trace, spans[tried]).best_cuts(shortest)
        cut = (bend[tried] > 1) | (left < CORNER_SHARE**2 * squares[tried])
        bent = np.flatnonzero(tried)[cut]
        done.append(np.delete(spans, bent, axis=0))
        spans = spans[bent]
        cuts = spans[:, 0] + np.where(counts[bent] > longest, counts[bent] // 2, before[cut])
        spans = np.column_stack([spans[:, 0], cuts - 1, cuts, spans[:, 1]]).reshape(-1, 2)
    return np.sort(np.concatenate(done), axis=0)


class _LineFits:
    """Least-squares lines through any part of many spans, from running sums."""

    def __init__(self, trace: Trace, spans: Array) -> None:
        self._counts = spans[:, 1] - spans[:, 0] + 1
        self._stops = np.cumsum(self._counts)
        samples, last = samples_within(spans)
        # Counting from each span's end keeps the sums small, and so exact enough in a long recording.
        t, z = (trace.time_ms[samples] - trace.time_ms[last]) / 1000, trace.path[samples] - trace.path[last]
        self._sums = [np.append(0, np.cumsum(term)) for term in (t, t * t, z, t * z, np.abs(z) ** 2)]

    def whole(self) -> tuple[Array, Array]:
        """Each span's velocity in degrees a second, and its sum of squared residuals."""
        return self._between(self._stops - self._counts, self._stops)

    def best_cuts(self, shortest: int) -> tuple[Array, Array]:
        """How many samples of each span lie before the cut that leaves the least residuals, and those."""
        starts = self._stops - self._counts
        cuts, _ = samples_within(np.column_stack([starts + shortest, self._stops - shortest]))
        span = np.searchsorted(self._stops, cuts, "right")
        squares = self._between(starts[span], cuts)[1] + self._between(cuts, self._stops[span])[1]
        best = np.lexsort((squares, span))[np.searchsorted(span, np.arange(len(starts)))]
        return cuts[best] - starts, squares[best]

    def _between(self, starts: Array, stops: Array) -> tuple[Array, Array]:
        t, tt, z, tz, zz = (sums[stops] - sums[starts] for sums in self._sums)
        count = stops - starts
        spread, covariance = np.maximum(tt - t * t / count, 1e-7), tz - t * z / count
        return covariance / spread, zz - np.abs(z) ** 2 / count - np.abs(covariance) ** 2 / spread

"""How still the gaze is once the head's turn is taken out, as a function of their relative timing.

During a fixation the eye turns against the head, so the right timing makes the stabilised gaze stillest.
"""

from dataclasses import dataclass

import numpy as np

from etgtools.mapping.geometry.rotations import cross_matrix, rotated
from etgtools.mapping.motion.head import HeadMotion
from gazemodel.arrays import Array

SPAN_MS = 100  # Long enough to lift the eye's turn above the tracker's noise, short enough to fit a fixation.
STRIDE_MS = 33
CLOCK_STEP_MS = 5.0
BLOCK = 20_000  # Of pairs times latenesses, so that the work stays in the processor's cache.
STILL_RAD = np.radians(0.6)
SACCADE_RAD = np.radians(15)


@dataclass(frozen=True)
class LagLine:
    """The gaze is `late_ms` late at `middle_ms`, and `drift` ms later each ms; with standard errors."""

    middle_ms: float
    late_ms: float
    drift: float
    late_sd_ms: float
    drift_sd: float


class SamplePairs:
    """Pairs of samples `SPAN_MS` apart between which the eye turned, though not by a large saccade."""

    def __init__(self, head: HeadMotion, times_ms: Array, rays: Array) -> None:
        # Noise that rivals what counts as still blurs the evidence, and lets saccades bias it.
        self.noisiness = float(np.median(np.linalg.norm(np.diff(rays, 2, axis=0), axis=1)) / (2 * STILL_RAD))
        _, first = np.unique(times_ms // STRIDE_MS, return_index=True)
        second = np.searchsorted(times_ms, times_ms[first] + 0.9 * SPAN_MS).clip(max=len(times_ms) - 1)
        turned = np.linalg.norm(rays[second] - rays[first], axis=1)
        kept = np.abs(times_ms[second] - times_ms[first] - SPAN_MS) < SPAN_MS / 2
        kept &= (turned > STILL_RAD) & (turned < SACCADE_RAD)
        first, second = first[kept], second[kept]
        self.starts_ms, self._ends_ms = times_ms[first], times_ms[second]
        self._eye, self._middles = rays[second] - rays[first], cross_matrix((rays[second] + rays[first]) / 2)
        self._clock_ms = np.arange(head.times_ms[0], head.times_ms[-1] + CLOCK_STEP_MS, CLOCK_STEP_MS)
        self._turned = head.turned_at(self._clock_ms)

    def _turned_at(self, times_ms: Array) -> Array:
        steps = np.clip((times_ms - self._clock_ms[0]) / CLOCK_STEP_MS, 0, len(self._clock_ms) - 1.001)
        before = self._turned[steps.astype(int)]
        return before + (self._turned[steps.astype(int) + 1] - before) * (steps % 1)[..., None]

    def _by_head(self, late_ms: Array, rows: Array) -> Array:
        turns = self._turned_at(self._ends_ms[rows] - late_ms) - self._turned_at(
            self.starts_ms[rows] - late_ms
        )
        return -rotated(self._middles[rows], turns)

    def still_counts(self, lates_ms: Array, rows: Array, gain: float = 1.0) -> Array:
        """For each lateness, about how many of these pairs it makes still, if the reflex has this `gain`."""
        blocks = np.array_split(lates_ms[:, None], min(len(lates_ms), len(lates_ms) * len(rows) // BLOCK + 1))
        return np.concatenate(
            [_stillness(self._eye[rows] + gain * self._by_head(block, rows)).sum(axis=1) for block in blocks]
        )

    def fitted_line(self, rows: Array, rough_ms: Array) -> LagLine:
        """Robust least squares from each pair's rough lateness. The reflex's gain is fitted too."""
        times_ms = self.starts_ms[rows]
        middle_ms, length_ms = float(times_ms.mean()), max(float(np.ptp(times_ms)), 1)
        progress = (times_ms - middle_ms) / length_ms
        values = np.array([rough_ms.mean(), rough_ms @ progress / (progress @ progress + 1e-9), 1.0])
        for _ in range(8):
            late_ms = values[0] + values[1] * progress
            turn, nudged = self._by_head(late_ms, rows), self._by_head(late_ms + 4, rows)
            moves, by_lateness = self._eye[rows] + values[2] * turn, (nudged - turn) / 4
            jacobian = np.stack([by_lateness, by_lateness * progress[:, None], turn], axis=-1)
            weighted = jacobian * _stillness(moves)[:, None, None] ** 2
            normal = weighted.reshape(-1, 3).T @ jacobian.reshape(-1, 3)
            inverse, pulls = (
                np.linalg.inv(normal + np.diag([1e-12, 1e-10, 1e-6])),
                np.einsum("nij,ni->nj", weighted, moves),
            )
            values = values - inverse @ pulls.sum(axis=0)
        # Pairs overlap, so the spread is taken between whole seconds.
        _, firsts = np.unique(times_ms // 1000, return_index=True)
        influence = np.add.reduceat(pulls, firsts) @ inverse
        sds = (1.5 + self.noisiness) * np.sqrt((influence**2).sum(axis=0)) + (
            np.inf if len(firsts) < 3 else 0
        )
        return LagLine(
            middle_ms,
            float(values[0]),
            float(values[1] / length_ms),
            float(sds[0]),
            float(sds[1] / length_ms),
        )


def _stillness(moves: Array) -> Array:
    return 1 / (1 + np.einsum("...i,...i->...", moves, moves) / STILL_RAD**2)

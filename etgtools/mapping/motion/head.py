"""The head's orientation through a video, from frame-to-frame turns alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from etgtools.mapping.geometry.rotations import from_turns, rotated
from etgtools.mapping.motion.flow import LOST_VARIANCE_DEG2
from gazemodel.arrays import Array

HEAD_ACCELERATION_DEG_S2 = 400.0  # What an ordinary turn reaches; it bounds what is known between frames.


@dataclass(frozen=True)
class HeadMotion:
    """Per frame: its time, the turn since the previous frame, and the variance that this turn adds.

    Orientations drift, so only the rotation between two nearby times means anything; the difference
    of `drift_at` between them is its variance. `slips_deg` is how far the picture moved beyond the turn.
    """

    times_ms: Array
    turns: Array
    variances_deg2: Array
    slips_deg: Array | None = None

    @cached_property
    def orientations(self) -> Array:
        products = from_turns(self.turns)
        reach = 1
        while reach < len(products):  # A running product by doubling, to avoid a loop over frames.
            products[reach:] = products[:-reach] @ products[reach:]
            reach *= 2
        return products

    @cached_property
    def drifts_deg2(self) -> Array:
        return np.cumsum(self.variances_deg2)

    @cached_property
    def spins(self) -> Array:
        """Angular velocity at each frame, in rad/ms about the camera's own axes."""
        steps_ms = np.diff(self.times_ms)[:, None]
        known = self.variances_deg2[1:, None] < LOST_VARIANCE_DEG2
        # Weighting each side by the inverse of its length is exact under a steady acceleration.
        rates, weights = (np.pad(v, ((1, 1), (0, 0))) for v in (self.turns[1:] / steps_ms, known / steps_ms))
        total = rates[:-1] * weights[:-1] + rates[1:] * weights[1:]
        return total / np.maximum(weights[:-1] + weights[1:], 1e-12)

    @cached_property
    def _midpoints_ms(self) -> Array:
        return (self.times_ms[1:] + self.times_ms[:-1]) / 2

    def nearest_frame(self, time_ms: Array | float) -> Any:
        """The number of the frame nearest to a time, or to each of several."""
        return np.searchsorted(self._midpoints_ms, time_ms)

    def nearest_of(self, frames: Array, times_ms: Array) -> Array:
        """Which of these frames, in order, is nearest to each time."""
        own_ms = self.times_ms[frames]
        return frames[np.searchsorted((own_ms[1:] + own_ms[:-1]) / 2, times_ms)]

    def _since_frame(self, times_ms: Array) -> tuple[Array, Array]:
        """The frame before each time, and the turn since then along a cubic through its neighbours."""
        before = np.clip(np.searchsorted(self.times_ms, times_ms, "right") - 1, 0, None)
        after = np.minimum(before + 1, len(self.times_ms) - 1)
        step_ms = np.maximum(self.times_ms[after] - self.times_ms[before], 1e-9)[:, None]
        inside_ms = np.clip(times_ms, self.times_ms[0], self.times_ms[-1])
        part = (inside_ms - self.times_ms[before])[:, None] / step_ms
        turn = part**2 * (3 - 2 * part) * self.turns[after]
        turn += step_ms * part * (1 - part) * ((1 - part) * self.spins[before] - part * self.spins[after])
        return before, turn + np.clip(times_ms - inside_ms, -200, 200)[:, None] * self.spins[before]

    def orientation_at(self, times_ms: Array) -> Array:
        before, turn = self._since_frame(times_ms)
        return self.orientations[before] @ from_turns(turn)

    def turned_at(self, times_ms: Array) -> Array:
        """The running sum of turns: its change over a short time is the turn in that time."""
        before, turn = self._since_frame(times_ms)
        return np.cumsum(self.turns, axis=0)[before] + turn

    def drift_at(self, times_ms: Array) -> Array:
        return np.interp(times_ms, self.times_ms, self.drifts_deg2)

    def unseen_deg2(self, times_ms: Array) -> Array:
        """The variance from what the head may have done while no frame was taken."""
        padded_ms = np.concatenate([[self.times_ms[0] - 1e9], self.times_ms, [self.times_ms[-1] + 1e9]])
        after = np.clip(np.searchsorted(padded_ms, times_ms), 1, len(padded_ms) - 1)
        sides_s = np.sort([times_ms - padded_ms[after - 1], padded_ms[after] - times_ms], axis=0) / 1000
        return (HEAD_ACCELERATION_DEG_S2 / 2 * sides_s[0] * np.minimum(sides_s[1], 2 * sides_s[0]) / 2) ** 2

    def stabilised(self, times_ms: Array, rays: Array) -> Array:
        """Camera rays in the frame of the first orientation."""
        return rotated(self.orientation_at(times_ms), rays)

"""Gaze as the detectors see it: arrays in which distances are degrees, and gaps are marked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from etgtools.recordings.samples import sample_period_ms
from gazemodel.arrays import Array
from gazemodel.errors import InputError

# Rows can be missing without a lost sample to show it. Uneven clocks skip a sample or two, so only a step
# longer than both of these is a gap.
GAP_MS = 25
GAP_PERIODS = 2.5
ROUNDING_MS = 0.01


@dataclass(frozen=True, eq=False)
class Trace:
    """`path` holds the samples as complex numbers, x + iy, on a plane that is true to scale nearby.

    `joined[i]` says that samples i and i + 1 were both seen, with no gap between them. `skips[i]`
    says that rows are missing between them.
    """

    time_ms: Array
    path: Array
    seen: Array
    joined: Array
    skips: Array
    period_ms: float

    @classmethod
    def of(cls, gaze: pd.DataFrame) -> "Trace":
        if absent := [name for name in ("time_ms", "x_deg", "y_deg") if name not in gaze]:
            raise InputError(f"the gaze has no {' or '.join(absent)}; it needs time_ms, x_deg and y_deg")
        time_ms, x_deg, y_deg = (gaze[name].to_numpy(float) for name in ("time_ms", "x_deg", "y_deg"))
        steps_ms = np.diff(time_ms)
        if not np.isfinite(time_ms).all() or (steps_ms < 0).any():
            raise InputError(
                "time_ms is empty or runs backwards in places; pass one recording, in time order"
            )
        seen = np.isfinite(x_deg) & np.isfinite(y_deg) & ~blinks_of(gaze)
        period_ms = sample_period_ms(time_ms)
        skips = steps_ms > max(GAP_MS, GAP_PERIODS * period_ms)
        path = np.zeros(len(time_ms), complex)
        path[seen] = _flattened(x_deg[seen], y_deg[seen])
        return cls(time_ms, path, seen, seen[:-1] & seen[1:] & ~skips, skips, period_ms)

    def count(self, duration_ms: float) -> int:
        """How many samples, at least one, last about this long."""
        return max(1, round(duration_ms / self.period_ms)) if self.period_ms else 1

    def last_at_least(self, first: Array, last: Array, duration_ms: float) -> Array:
        """Whether these spans are that long. A sample stands for one period."""
        return self.time_ms[last] - self.time_ms[first] + self.period_ms >= duration_ms - ROUNDING_MS

    def unbroken(self, one: Array, other: Array) -> Array:
        """Whether no gap lies between these samples."""
        return self.gaps_before[one] == self.gaps_before[other]

    @cached_property
    def gaps_before(self) -> Array:
        return np.concatenate([[0], np.cumsum(~self.joined)])

    def binned(self, size: int) -> tuple["Trace", Array]:
        """The means of `size` samples at a time, never across a gap, and each one's first and last sample."""
        stretches = self.stretches()
        first, stop = samples_within(stretches, size)
        bins = np.column_stack([first, np.minimum(first + size - 1, stop)])
        joined, seen = stop[:-1] == stop[1:], np.ones(len(bins), bool)
        return Trace(
            self.time_ms[first], means(self.path, bins), seen, joined, ~joined, self.period_ms * size
        ), bins

    def stretches(self) -> Array:
        """The first and last sample of each stretch without a gap, shape (n, 2)."""
        return runs(self.seen, self.joined)


def blinks_of(gaze: pd.DataFrame) -> Array:
    return gaze["blink"].to_numpy(bool, na_value=False) if "blink" in gaze else np.zeros(len(gaze), bool)


def runs(members: Array, linked: Array) -> Array:
    """The first and last sample of each run of `members` in which each is `linked` to the next."""
    linked = linked & members[:-1] & members[1:]
    first, last = members.copy(), members.copy()
    first[1:] &= ~linked
    last[:-1] &= ~linked
    return np.column_stack([np.flatnonzero(first), np.flatnonzero(last)])


def spans_of(events: pd.DataFrame, time_ms: Array) -> Array:
    """The first and last sample within each event, shape (n, 2). Saved times may have been rounded."""
    first = np.searchsorted(time_ms, events["start_ms"].to_numpy() - 1e-4)
    return np.column_stack([first, np.searchsorted(time_ms, events["end_ms"].to_numpy() + 1e-4) - 1])


def samples_within(spans: Array, step: int = 1) -> tuple[Array, Array]:
    """Every `step`th sample of each span, and with each the last sample of its span."""
    counts = (spans[:, 1] - spans[:, 0]) // step + 1
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(spans[:, 0], counts) + step * within, np.repeat(spans[:, 1], counts)


def means(values: Array, spans: Array) -> Array:
    """The mean of finite `values` from the first to the last sample of each span."""
    sums = np.concatenate([[0], np.cumsum(values)])
    return (sums[spans[:, 1] + 1] - sums[spans[:, 0]]) / (spans[:, 1] - spans[:, 0] + 1)


def _flattened(x_deg: Array, y_deg: Array) -> Array:
    """Yaw goes round at 360 degrees, and counts for less away from the horizon."""
    across = np.diff(x_deg, prepend=x_deg[:1])
    across -= 360 * np.round(across / 360)
    if len(y_deg) and np.abs(y_deg).max() <= 90:
        across *= np.cos(np.radians(y_deg))
    return np.cumsum(across) + 1j * y_deg

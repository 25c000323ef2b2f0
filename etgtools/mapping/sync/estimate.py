"""How late the gaze is against the video: its offset, its drift, and jumps where frames went missing."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.sync.counter_rotation import STRIDE_MS, LagLine, SamplePairs
from gazemodel.arrays import Array

NEAR_LATES_MS = np.arange(-1500, 1501, 25.0)
FAR_LATES_MS = np.arange(-60_000, 60_001, 50.0)
SLIGHT_LATES_MS = np.arange(-300, 301, 5.0)  # A walker's next step, which looks the same, is further off.
SLIGHT_PAIRS, SLIGHT_SD_MS = 5, 30
SHORTEST_LINE_MS = 4000  # In less time, a drift is the fit making up for something else.
FAR_PAIRS = 300
BLOCK_PAIRS = 15
SAME_PEAK_MS = 200
CLEAR_SHARE = 0.08
JUMP_COST = 16  # In pairs made still.
JUMP_DOUBT_MS = 1000
SMALLEST_JUMP_MS = 25
SMALLEST_SHIFT_MS = 6.0  # The reflex itself lags by about this much.
UNKNOWN_SD_MS = 20.0  # Half a frame: how well an export ties its samples to frames.
# Head and eye that both turn for this long, yet never against each other, were not recorded together.
UNRELATED_MS, TURNING_DEG_S, RELATED_SHARE = 2500, 15, 0.16


@dataclass(frozen=True)
class Sync:
    """The gaze is `offset_ms` late at the video's start, and later by `drift_ppm` from there on. Each of
    the `jumps` is a time, and the offset and drift that hold from then.

    `verdict`: `applied` as measured; `in_step`, measured and too small to apply; `unclear`, when the head
    moved too little or the gaze is too noisy; `unrelated`, when no timing fits; or `given` by the user.
    """

    verdict: Literal["applied", "in_step", "unclear", "unrelated", "given"]
    offset_ms: float = 0.0
    drift_ppm: float = 0.0
    sd_ms: float = 0.0
    jumps: tuple[tuple[float, float, float], ...] = ()

    def __str__(self) -> str:
        if self.verdict == "unclear":
            return (
                "not measured, because the head turned too little or the gaze is too noisy; "
                "the export's timing is used"
            )
        if self.verdict == "in_step":
            return "gaze and video are in step"
        parts = [f"gaze {abs(self.offset_ms):.0f} ms {'late' if self.offset_ms > 0 else 'early'}"]
        parts += [f"drifting {self.drift_ppm * 0.06:+.0f} ms a minute"] * bool(self.drift_ppm)
        parts += [f"{late_ms:+.0f} ms from {time_ms / 1000:.0f} s on" for time_ms, late_ms, _ in self.jumps]
        return f"{', '.join(parts)} ({'as given' if self.verdict == 'given' else 'measured'}); corrected"

    def late_ms(self, times_ms: Array) -> Array:
        """At times on the video's clock as the export has it."""
        starts_ms, offsets_ms, drifts_ppm = np.array([(0, self.offset_ms, self.drift_ppm), *self.jumps]).T
        piece = np.searchsorted(starts_ms[1:], times_ms)
        return offsets_ms[piece] + drifts_ppm[piece] * 1e-6 * (times_ms - starts_ms[piece])

    def doubt_ms(self, times_ms: Array) -> Array:
        """The standard error of `late_ms`. Around a jump, either side's lateness may hold."""
        before_ms, after_ms = (self.late_ms(times_ms + side * JUMP_DOUBT_MS) for side in (-1, 1))
        return np.hypot(self.sd_ms, after_ms - before_ms)


def estimate_sync(head: HeadMotion, video_time_ms: Array, rays: Array) -> Sync:
    """From valid samples in order: their times on the video's clock, and their camera rays."""
    unclear = Sync("unclear", sd_ms=UNKNOWN_SD_MS)
    if len(rays) < 3 or len(head.times_ms) < 10:
        return unclear
    pairs = SamplePairs(head, video_time_ms, rays)
    rows = np.arange(len(pairs.starts_ms))
    if len(rows) < 2 * BLOCK_PAIRS:
        return unclear
    rough_ms = _rough_lateness(pairs, NEAR_LATES_MS)
    if rough_ms is None:
        far_ms = FAR_LATES_MS[pairs.still_counts(FAR_LATES_MS, rows[:: len(rows) // FAR_PAIRS + 1]).argmax()]
        rough_ms = _rough_lateness(pairs, far_ms + NEAR_LATES_MS, clarity=3)
    if rough_ms is None:
        # Real eyes may cancel little of a slow turn, so even a faint peak shows that the two belong together.
        return _slight_lateness(pairs) or (Sync("unrelated") if _are_unrelated(pairs, head) else unclear)

    # One line first: a slow drift looks like a staircase of small jumps.
    line = pairs.fitted_line(rows, rough_ms)
    stairs = np.split(rows, np.flatnonzero(np.diff(rough_ms)) + 1)
    lines = [pairs.fitted_line(stair, rough_ms[stair]) for stair in stairs] if len(stairs) > 1 else [line]
    if all(abs(own.late_ms - _at(line, own.middle_ms)) < SMALLEST_JUMP_MS / 2 for own in lines):
        stairs, lines = [rows], [line]
    sd_ms = float(np.median([own.late_sd_ms for own in lines]))
    if not sd_ms < UNKNOWN_SD_MS:
        return _slight_lateness(pairs) or unclear
    if np.ptp(pairs.starts_ms) < SHORTEST_LINE_MS and (slight := _slight_lateness(pairs)):
        return slight
    lines = [
        _without_slight_drift(own, np.ptp(pairs.starts_ms[stair]))
        for own, stair in zip(lines, stairs, strict=True)
    ]
    if len(lines) == 1 and not lines[0].drift and abs(line.late_ms) < max(3 * sd_ms, SMALLEST_SHIFT_MS):
        return Sync("in_step", sd_ms=float(np.hypot(sd_ms, line.late_ms)))
    starts_ms = [float(pairs.starts_ms[[a[-1], b[0]]].mean()) for a, b in pairwise(stairs)]
    jumps = tuple((ms, _at(own, ms), own.drift * 1e6) for ms, own in zip(starts_ms, lines[1:], strict=True))
    return Sync("applied", _at(lines[0], 0), lines[0].drift * 1e6, sd_ms, jumps)


def _slight_lateness(pairs: SamplePairs) -> Sync | None:
    """One offset from a few seconds of gaze. That is too little to search widely, but most are small.

    The best lateness must stand out on both sides, and hold up when the half-seconds are drawn again at
    random.
    """
    rows = np.arange(len(pairs.starts_ms))
    blocks = np.split(
        rows, np.flatnonzero(np.diff(pairs.starts_ms // (500 + np.ptp(pairs.starts_ms) // 50))) + 1
    )
    counts = np.array([pairs.still_counts(SLIGHT_LATES_MS, block) for block in blocks])
    totals = counts.sum(axis=0)
    best = int(totals.argmax())
    standing = totals[best] - (totals[: best + 1].min() + totals[best:].min()) / 2
    is_peak = totals[best] - max(totals[0], totals[-1]) > standing / 2
    rival = pairs.still_counts(NEAR_LATES_MS, rows[:: len(rows) // 2000 + 1]).max() * (len(rows) // 2000 + 1)
    if not is_peak or standing < max(SLIGHT_PAIRS, CLEAR_SHARE * len(rows)) or totals[best] < 0.85 * rival:
        return None
    drawn = np.random.default_rng(0).multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks)), 200)
    late_ms = float(SLIGHT_LATES_MS[best])
    sd_ms = max(
        SMALLEST_SHIFT_MS,
        float(np.percentile(np.abs(SLIGHT_LATES_MS[(drawn @ counts).argmax(axis=1)] - late_ms), 68)),
    )
    if sd_ms > SLIGHT_SD_MS:
        return None
    return (
        Sync("applied", late_ms, sd_ms=sd_ms)
        if abs(late_ms) > 2 * sd_ms
        else Sync("in_step", sd_ms=float(np.hypot(sd_ms, late_ms)))
    )


def _at(line: LagLine, time_ms: float) -> float:
    return line.late_ms + line.drift * (time_ms - line.middle_ms)


def _without_slight_drift(line: LagLine, length_ms: float) -> LagLine:
    clear = abs(line.drift) > 4 * line.drift_sd and abs(line.drift) * length_ms > 3 * SMALLEST_SHIFT_MS
    return line if clear and length_ms >= SHORTEST_LINE_MS else replace(line, drift=0.0)


def _rough_lateness(pairs: SamplePairs, lates_ms: Array, clarity: float = 2) -> Array | None:
    """Each pair's lateness on a grid; None unless that does `clarity` times better than any rival."""
    blocks = np.array_split(np.arange(len(pairs.starts_ms)), len(pairs.starts_ms) // BLOCK_PAIRS)
    counts = np.array([pairs.still_counts(lates_ms, rows) for rows in blocks])
    gains = counts - np.median(counts, axis=1, keepdims=True)
    path, gain = _best_path(gains)
    _, rival_gain = _best_path(np.where(np.abs(lates_ms - lates_ms[path, None]) > SAME_PEAK_MS, gains, 0))
    if gain < max(clarity * rival_gain, CLEAR_SHARE * len(pairs.starts_ms), 10):
        return None
    return lates_ms[path].repeat([len(rows) for rows in blocks])


def _best_path(gains: Array) -> tuple[Array, float]:
    """The column to take in each row for the greatest total, when a change costs `JUMP_COST` (Viterbi)."""
    totals = gains.copy()
    for before, now in pairwise(totals):
        now += np.maximum(before, before.max() - JUMP_COST)
    path = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        path.append(path[-1] if total[path[-1]] >= total.max() - JUMP_COST else int(total.argmax()))
    return np.array(path[::-1]), float(totals[-1].max())


def _are_unrelated(pairs: SamplePairs, head: HeadMotion) -> bool:
    turning = np.degrees(np.linalg.norm(head.spins, axis=1)) * 1000 > TURNING_DEG_S
    filmed = (pairs.starts_ms >= head.times_ms[0]) & (pairs.starts_ms <= head.times_ms[-1])
    rows = np.flatnonzero(filmed & turning[head.nearest_frame(pairs.starts_ms)])
    if len(rows) * STRIDE_MS < UNRELATED_MS or pairs.noisiness > 1:
        return False
    rows = rows[:: len(rows) // 2000 + 1]
    counts = pairs.still_counts(NEAR_LATES_MS, rows)
    return bool(counts.max() - np.median(counts) < RELATED_SHARE * len(rows) / (1 + 2 * pairs.noisiness**2))

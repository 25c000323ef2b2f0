"""How good a recording's gaze is, and whether to keep it (Lipps 2004, 3.6)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from etgtools.events.detection import detect_events
from etgtools.events.trace import Trace, blinks_of, spans_of
from gazemodel.errors import InputError
from gazemodel.scene.sphere import angle_between_deg, from_yaw_pitch


@dataclass(frozen=True)
class Quality:
    """Figures for one recording; None where there is nothing to measure them on.

    `lost_share` is the time without gaze, blinks included. `precision_deg` is the root mean square step
    from sample to sample in the median fixation. `accuracy_deg` is the mean error in a calibration check.
    `pursuit_share` is the share of the time in which the gaze followed something that moved.
    """

    samples: int
    duration_ms: float
    rate_hz: float | None
    lost_share: float
    blink_share: float
    precision_deg: float | None
    accuracy_deg: float | None
    pursuit_share: float = 0.0

    def __str__(self) -> str:
        parts = [f"{self.duration_ms / 1000:.1f} s" + (f" at {self.rate_hz:.0f} Hz" if self.rate_hz else "")]
        parts.append(f"{self.lost_share:.1%} lost ({self.blink_share:.1%} in blinks)")
        parts += [f"{self.pursuit_share:.1%} in pursuit"] if self.pursuit_share else []
        figures_deg = {"precision": self.precision_deg, "accuracy": self.accuracy_deg}
        parts += [f"{name} {value:.2f} degrees" for name, value in figures_deg.items() if value is not None]
        return ", ".join(parts)


@dataclass(frozen=True)
class ExclusionRule:
    """Lipps's rule by default: over 10% lost, or over 1 degree off."""

    max_lost_share: float = 0.1
    max_error_deg: float = 1.0

    def reason(self, quality: Quality) -> str | None:
        """Why the recording is to be left out, or None to keep it."""
        faults = []
        if quality.lost_share > self.max_lost_share + 1e-9:
            faults.append(f"{quality.lost_share:.1%} of the gaze is lost (limit {self.max_lost_share:.1%})")
        if quality.accuracy_deg is not None and quality.accuracy_deg > self.max_error_deg:
            faults.append(f"gaze is {quality.accuracy_deg:.2f} degrees off (limit {self.max_error_deg:g})")
        return " and ".join(faults) or None


def data_quality(
    gaze: pd.DataFrame, events: pd.DataFrame | None = None, targets: pd.DataFrame | None = None
) -> Quality:
    """Measure the loss, precision and accuracy of one recording.

    Args:
        gaze: Samples as `detect_events` takes them: `time_ms, x_deg, y_deg` and, optionally, `blink`.
        events: Their events; detected with the default settings if left out.
        targets: A calibration check: from `start_ms` to `end_ms` the participant was asked to look at
            `x_deg, y_deg`. The longest fixation in each period counts, be it near its target or not.

    Example:
        print(data_quality(read_recording("gaze.txt").gaze_deg()))
    """
    trace = Trace.of(gaze)
    events = detect_events(gaze) if events is None else events
    fixations = events[events["kind"] == "fixation"]
    skipped_ms = np.diff(trace.time_ms)[trace.skips] - trace.period_ms
    expected = len(gaze) + (skipped_ms.sum() / trace.period_ms if len(skipped_ms) else 0)
    first, last = spans_of(fixations, trace.time_ms).T
    squares = np.concatenate([[0], np.cumsum(np.where(trace.joined, np.abs(np.diff(trace.path)) ** 2, 0))])
    first, last = first[last > first], last[last > first]
    steps_deg = np.sqrt((squares[last] - squares[first]) / (last - first))
    pursuits = spans_of(events[events["kind"] == "pursuit"], trace.time_ms)
    return Quality(
        samples=len(gaze),
        duration_ms=float(np.ptp(trace.time_ms) + trace.period_ms) if len(gaze) else 0.0,
        rate_hz=1000 / trace.period_ms if trace.period_ms else None,
        lost_share=float(1 - trace.seen.sum() / max(expected, 1)),
        blink_share=float(blinks_of(gaze).sum() / max(expected, 1)),
        precision_deg=float(np.median(steps_deg)) if len(steps_deg) else None,
        accuracy_deg=None if targets is None or targets.empty else _accuracy_deg(fixations, targets),
        pursuit_share=float((np.diff(pursuits) + 1).sum() / max(expected, 1)),
    )


def _accuracy_deg(fixations: pd.DataFrame, targets: pd.DataFrame) -> float:
    start_ms, end_ms = fixations["start_ms"].to_numpy(), fixations["end_ms"].to_numpy()
    overlap_ms = np.minimum(end_ms, targets[["end_ms"]].to_numpy()) - np.maximum(
        start_ms, targets[["start_ms"]].to_numpy()
    )
    looked = (overlap_ms > 0).any(axis=1)
    if not looked.any():
        raise InputError("no fixation falls within the calibration check; check its start_ms and end_ms")
    aimed, fixated = targets[looked], fixations.iloc[overlap_ms[looked].argmax(axis=1)]
    directions = [
        from_yaw_pitch(*np.radians(table[["x_deg", "y_deg"]].to_numpy(float)).T) for table in (aimed, fixated)
    ]
    return float(angle_between_deg(*directions).mean())

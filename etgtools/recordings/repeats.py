"""Undo the repetition of samples by software that logs faster than its tracker measures."""

from dataclasses import replace

import numpy as np

from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import sample_period_ms

FEWEST_HOLDS = 20
LEAST_MEAN_REPEATS = 1.4
LONGEST_HOLD_MS = 70  # No tracker is slower. A longer stay is a fixation, free of noise or filtered.
LEAST_REGULAR_SHARE = 0.95  # Where still gaze repeats by chance, as whole pixels do, under 0.9 are regular.


def without_repeats(recording: Recording) -> Recording:
    """Keep one row of each measurement. With the repeats the gaze looks free of noise, and jerky."""
    if recording.coordinates == "reference" or len(recording.samples) < FEWEST_HOLDS:
        return recording
    time_ms, xy = recording.samples["time_ms"].to_numpy(), recording.samples.iloc[:, 1:3].to_numpy()
    lost = np.isnan(xy[:, 0])
    first = np.flatnonzero(np.r_[True, (xy[1:] != xy[:-1]).any(axis=1) & ~(lost[1:] & lost[:-1])])
    lengths = np.diff(first, append=len(xy))
    holds = lengths[~lost[first]]
    if len(holds) < FEWEST_HOLDS:
        return recording
    mean, period_ms = holds.mean(), sample_period_ms(time_ms)
    is_regular = np.mean(np.abs(holds - mean) < 1.2) >= LEAST_REGULAR_SHARE
    if mean < LEAST_MEAN_REPEATS or mean * period_ms > LONGEST_HOLD_MS or not is_regular:
        return recording
    # A longer run, such as a loss, stands for several measurements.
    steps = np.where(lengths < mean + 1.2, lengths, mean).repeat(lengths)
    kept = (np.arange(len(xy)) - first.repeat(lengths)) % steps < 1
    note = (
        f"Each position is repeated in the file, so the gaze is read at {1000 / (mean * period_ms):.0f} Hz."
    )
    samples = recording.samples[kept].reset_index(drop=True)
    return replace(recording, samples=samples, notes=(*recording.notes, note))

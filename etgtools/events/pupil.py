"""Pupil size without the false values that a closing or opening lid gives."""

import numpy as np
import pandas as pd

from gazemodel.arrays import Array

MARGIN_MS = 100
SHORTEST_LOSS_MS = 75  # A shorter one is a dropped sample, and no sign of the lid.
POSSIBLE_MM = (1.0, 10.0)
SPIKE_DEVIATIONS = 16
SPIKE_SHARE = 0.1  # No pupil changes by a tenth from one sample to the next and back.


def clean_pupil(pupil: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """Take out the sizes near blinks and losses, impossible sizes, and spikes. Nothing is filled in.

    Parameters
    ----------
    pupil
        A recording's `pupil`: `time_ms`, then the diameter as `pupil_mm` or `pupil_px`.
    events
        Its events, of which the blinks and losses count. Sizes within 100 ms of one are taken out.

    Returns
    -------
    Those two columns, with NaN for what was taken out.

    Examples
    --------
    >>> cleaned = clean_pupil(recording.pupil, recording_events(recording))
    """
    name = pupil.columns[1]
    time_ms, size = pupil["time_ms"].to_numpy(float), pupil[name].to_numpy(float)
    lowest, highest = POSSIBLE_MM if name == "pupil_mm" else (0, np.inf)
    lost = (events["kind"] == "loss") & (events["duration_ms"] >= SHORTEST_LOSS_MS)
    gaps = events[(events["kind"] == "blink") | lost]
    begun = np.sort(gaps["start_ms"] - MARGIN_MS).searchsorted(time_ms, "right")
    over = np.sort(gaps["end_ms"] + MARGIN_MS).searchsorted(time_ms)
    kept = (size > lowest) & (size < highest) & (begun == over)
    kept[kept] = ~_spikes(size[kept])
    return pd.DataFrame({"time_ms": time_ms, name: np.where(kept, size, np.nan)})


def _spikes(size: Array) -> Array:
    if not len(size):
        return np.zeros(0, bool)
    usual = pd.Series(size).rolling(5, center=True, min_periods=1).median().to_numpy()
    stray = np.abs(size - usual)
    return stray > np.maximum(SPIKE_DEVIATIONS * np.median(stray), SPIKE_SHARE * usual)


def mean_sizes(cleaned: pd.DataFrame, start_ms: Array, end_ms: Array) -> Array:
    """The mean of a cleaned pupil size from each start to its end; NaN where none is left."""
    time_ms, size = cleaned.dropna().to_numpy().T
    first, stop = time_ms.searchsorted(start_ms), time_ms.searchsorted(end_ms, "right")
    sums = np.append(0, size.cumsum())
    return (sums[stop] - sums[first]) / np.where(stop > first, stop - first, np.nan)

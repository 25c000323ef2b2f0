"""Times to an event that some trials never reach: Kaplan-Meier curves and restricted means.

A trial that ends first is censored: its time is known only to be longer. Dropping such trials would
make the hardest search look the quickest. Each trial gets a pseudo-value instead, whose mean is the
Kaplan-Meier estimate, so that times can be averaged and tested over participants like any measure.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gazemodel.arrays import Array


class SurvivalCurve(NamedTuple):
    """At each distinct time: the trials still running, those that got there, and the share yet to."""

    time_ms: Array
    at_risk: Array
    events: Array
    remaining: Array

    @classmethod
    def of(cls, time_ms: Array, happened: Array) -> "SurvivalCurve":
        times_ms, place, ending = np.unique(time_ms, return_inverse=True, return_counts=True)
        at_risk, events = ending[::-1].cumsum()[::-1], np.bincount(place, happened, len(times_ms))
        return cls(times_ms, at_risk, events, np.cumprod(1 - events / at_risk))

    @property
    def median_ms(self) -> float:
        """NaN if fewer than half got there."""
        ends = [self.time_ms[self.remaining <= 0.5 + slack][:1] for slack in (1e-9, -1e-9)]
        return float(np.concatenate(ends).mean()) if len(ends[0]) else np.nan


def restricted_times(time_ms: Array, happened: Array, groups: Array) -> pd.DataFrame:
    """Each trial's pseudo-values: `restricted_ms`, its time up to `limit_ms`, and `reached` by then.

    `time_ms` is when the event `happened`, or else when the trial ended; NaN leaves a trial out. Every
    group has its own curve. The limit is the longest time for which all the curves are known. Where no
    trial is cut short before it, the values are simply the time, capped at the limit, and 0 or 1.
    """
    time_ms, happened = np.asarray(time_ms, float), np.asarray(happened, bool)
    known = np.flatnonzero(~np.isnan(time_ms))
    members = [known[rows] for rows in pd.Series(known).groupby(np.asarray(groups)[known]).indices.values()]
    curves = [SurvivalCurve.of(time_ms[rows], happened[rows]) for rows in members]
    unfinished = [curve.time_ms[-1] for curve in curves if curve.remaining[-1] > 0]
    limit_ms = min(unfinished, default=max(time_ms[known], default=np.nan))
    values = np.full((2, len(time_ms)), np.nan)
    for rows, curve in zip(members, curves, strict=True):
        values[:, rows] = _pseudo_values(curve, time_ms[rows], happened[rows], limit_ms)
    return pd.DataFrame({"restricted_ms": values[0], "reached": values[1], "limit_ms": limit_ms})


def _pseudo_values(curve: SurvivalCurve, time_ms: Array, happened: Array, limit_ms: float) -> Array:
    """By the infinitesimal jackknife: the estimate, plus each trial's influence on it."""
    counted = curve.time_ms <= limit_ms
    edges_ms = np.append(np.minimum(curve.time_ms, limit_ms), limit_ms)
    area_after_ms = (curve.remaining * np.diff(edges_ms))[::-1].cumsum()[::-1]
    left = curve.remaining[counted][-1] if counted.any() else 1
    # What one more event at each time would take from the mean, and add to the share reached.
    effects = np.array([-area_after_ms, left * counted]) / np.maximum(curve.at_risk - curve.events, 1)
    expected = (effects * curve.events / curve.at_risk).cumsum(axis=1)
    place = np.searchsorted(curve.time_ms, time_ms)
    influence = effects[:, place] * happened - expected[:, place]
    return (np.array([[edges_ms[0] + area_after_ms[0]], [1 - left]]) + len(time_ms) * influence).round(9)

"""The table of events that follows from a trace and its fixations."""

import numpy as np
import pandas as pd

from etgtools.events.trace import Trace, blinks_of, means, runs
from gazemodel.arrays import Array
from gazemodel.scene.sphere import angle_between_deg, from_yaw_pitch


def event_table(gaze: pd.DataFrame, trace: Trace, fixations: Array, pursuits: Array) -> pd.DataFrame:
    """`fixations` and `pursuits` hold the first and the last sample of each, shape (n, 2)."""
    time_ms, (first, last) = trace.time_ms, fixations.T
    after_gap = np.diff(trace.gaps_before[first] + np.searchsorted(pursuits[:, 0], first), prepend=0) > 0
    linked = ~after_gap[1:]
    x_deg, y_deg = _centres(gaze, trace, fixations)
    directions = from_yaw_pitch(np.radians(x_deg), np.radians(y_deg))
    amplitude_deg = angle_between_deg(directions[:-1], directions[1:])[linked]

    blink = blinks_of(gaze)
    unseen = runs(~trace.seen, blink[:-1] == blink[1:])
    # Where rows are missing, the loss covers the samples that should have been there.
    skipped = np.flatnonzero(trace.skips & (trace.seen[:-1] | trace.seen[1:]))
    parts = [
        ("fixation", time_ms[first], time_ms[last], {"x_deg": x_deg, "y_deg": y_deg, "after_gap": after_gap}),
        ("saccade", time_ms[last[:-1][linked]], time_ms[first[1:][linked]], {"amplitude_deg": amplitude_deg}),
        ("pursuit", time_ms[pursuits[:, 0]], time_ms[pursuits[:, 1]], {}),
        (np.where(blink[unseen[:, 0]], "blink", "loss"), time_ms[unseen[:, 0]], time_ms[unseen[:, 1]], {}),
        ("loss", time_ms[skipped] + trace.period_ms, time_ms[skipped + 1] - trace.period_ms, {}),
    ]
    blank = {"x_deg": np.nan, "y_deg": np.nan, "amplitude_deg": np.nan, "after_gap": False}
    each = [
        {"kind": np.array(kind, object), "start_ms": start, "end_ms": end, **blank, **known}
        for kind, start, end, known in parts
    ]
    columns = {
        name: np.concatenate([np.broadcast_to(one[name], len(one["start_ms"])) for one in each])
        for name in each[0]
    }
    order = np.lexsort((columns["end_ms"], columns["start_ms"]))
    events = pd.DataFrame({name: values[order] for name, values in columns.items()}).astype({"kind": "str"})
    events.insert(3, "duration_ms", events["end_ms"] - events["start_ms"] + trace.period_ms)
    return events


def _centres(gaze: pd.DataFrame, trace: Trace, fixations: Array) -> tuple[Array, Array]:
    """Mean positions, in the same turn of 360 degrees as each fixation's first sample."""
    x_deg, y_deg = (np.where(trace.seen, gaze[name].to_numpy(float), 0) for name in ("x_deg", "y_deg"))
    turns_deg = 360 * np.cumsum(np.round(np.diff(x_deg, prepend=0) / 360))
    centres = means(x_deg - turns_deg, fixations) + turns_deg[fixations[:, 0]], means(y_deg, fixations)
    return centres[0].round(8), centres[1].round(8)

"""From gaze in degrees to a table of events. The methods only propose fixations; the rest is shared."""

import numpy as np
import pandas as pd

from etgtools.events.settings import EventSettings
from etgtools.events.table import event_table
from etgtools.events.trace import Trace, runs


def detect_events(
    gaze: pd.DataFrame, settings: EventSettings = EventSettings(), vendor_events: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Find the events in `time_ms, x_deg, y_deg` and, optionally, `blink`. Lost samples have no position.

    Returns `kind, start_ms, end_ms, duration_ms, x_deg, y_deg, amplitude_deg, after_gap` in time order.
    """
    trace = Trace.of(gaze)
    speed = np.abs(np.diff(trace.path)) / max(trace.period_ms, 1e-9) * 1000
    spans = runs(trace.seen, trace.joined & (speed < 40))
    t = trace.time_ms
    spans = spans[t[spans[:, 1]] - t[spans[:, 0]] + trace.period_ms >= 60]
    return event_table(gaze, trace, spans)

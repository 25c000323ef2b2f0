"""From gaze in degrees to a table of events. The methods only propose fixations; the rest is shared."""

from dataclasses import replace
from importlib import import_module
from typing import get_args

import numpy as np
import pandas as pd

from etgtools.events import dispersion
from etgtools.events.settings import EventSettings, Method
from etgtools.events.spans import long_enough, merged, split_at_gaps
from etgtools.events.table import event_table
from etgtools.events.trace import Trace, spans_of
from gazemodel.arrays import Array
from gazemodel.errors import InputError

METHODS = {name: import_module(f"etgtools.events.{name}") for name in get_args(Method) if name != "vendor"}


def detect_events(
    gaze: pd.DataFrame,
    settings: EventSettings = EventSettings(),
    vendor_events: pd.DataFrame | None = None,
    stabilised: bool = False,
) -> pd.DataFrame:
    """Find the fixations, saccades, blinks and losses in one recording's gaze.

    A blink or a loss ends a fixation, and no saccade crosses it.

    Args:
        gaze: Samples in time order: `time_ms, x_deg, y_deg` and, optionally, `blink`. Lost samples
            have no position.
        settings: The method and its limits.
        vendor_events: A recording's `events`, from which the `vendor` method takes its fixations.
        stabilised: Whether the head's turn has been removed, so that a fixation may not slide as far.

    Returns:
        `kind, start_ms, end_ms, duration_ms, x_deg, y_deg, amplitude_deg, after_gap`, in time order.

    Example:
        events = detect_events(read_recording("gaze.txt").gaze_deg(), EventSettings(min_fixation_ms=100))
    """
    if stabilised and settings.method == "dispersion" and settings.dispersion_deg is None:
        settings = replace(settings, dispersion_deg=dispersion.WIDEST_STABILISED_DEG)
    trace = Trace.of(gaze)
    if settings.method == "vendor":
        least_ms, spans = settings.min_fixation_ms or 0.0, _vendor_spans(trace, vendor_events)
    else:
        method = METHODS[settings.method]
        least_ms, spans = settings.min_fixation_ms or method.MIN_FIXATION_MS, np.empty((0, 2), int)
        if trace.period_ms and trace.joined.any():
            spans = method.find_fixations(
                _in_pixels(trace, gaze) if settings.dispersion_px else trace, settings, least_ms
            )
    spans = split_at_gaps(trace, spans)
    if merge_deg := settings.merge_deg:
        spans = merged(trace, spans, lambda shift, _: np.abs(shift) < merge_deg)
    return event_table(gaze, trace, long_enough(trace, spans, least_ms))


def _vendor_spans(trace: Trace, events: pd.DataFrame | None) -> Array:
    if events is None:
        raise InputError("this export has no events of its own; choose another `method` than vendor")
    spans = spans_of(events[events["kind"] == "fixation"], trace.time_ms)
    return spans[spans[:, 1] >= spans[:, 0]]


def _in_pixels(trace: Trace, gaze: pd.DataFrame) -> Trace:
    if "x_px" not in gaze or "y_px" not in gaze:
        raise InputError("this gaze has no pixels, so `dispersion_px` cannot apply; use `dispersion_deg`")
    return replace(
        trace, path=np.nan_to_num(gaze["x_px"].to_numpy(float) + 1j * gaze["y_px"].to_numpy(float))
    )

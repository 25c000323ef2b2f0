"""From gaze in degrees to a table of events. The methods only propose fixations; the rest is shared."""

from dataclasses import replace
from importlib import import_module
from typing import get_args

import numpy as np
import pandas as pd

from etgtools.events import dispersion
from etgtools.events.pursuit import split_pursuit
from etgtools.events.settings import EventSettings, Method
from etgtools.events.spans import long_enough, merged, split_at_gaps
from etgtools.events.table import event_table
from etgtools.events.trace import Trace, spans_of
from gazemodel.arrays import Array
from gazemodel.errors import InputError

METHODS = {name: import_module(f"etgtools.events.{name}") for name in get_args(Method) if name != "vendor"}
FIND_PURSUIT = ("dispersion", "velocity")  # The others are there to give what another program gave.


def detect_events(
    gaze: pd.DataFrame,
    settings: EventSettings = EventSettings(),
    vendor_events: pd.DataFrame | None = None,
    stabilised: bool | None = None,
) -> pd.DataFrame:
    """Find the fixations, saccades, pursuits, blinks and losses in one recording's gaze.

    No saccade leads into, out of or across a pursuit, a blink or a loss.

    Missing rows are a loss if the step is over 2.5 sampling intervals and over 25 ms.

    The `dispersion` method has five steps:

    1. The noise on each axis is the median step in the surrounding 350 ms.
    2. The gaze is split where two samples lie over 5 such steps apart (with a floor of 0.2 degrees), or where
    a step is both faster than 53 degrees/s and 5 times the median of the surrounding 10 s.
    3. Parts are joined again if their facing 50 ms are within 5.8 steps, as they are after a spike of noise.
    4. A first or last sample goes to the saccade if a logistic regression says that coders would put it
    there.
    5. A fixation whose x and y ranges add up to over `dispersion_deg` (20) is cut into pieces that do not.

    The threshold of `velocity` is three times the median speed in the surrounding second, added in quadrature
    to 10 degrees/s, and at most 150. Lipps (2004, 3.7) gives no formula, so these numbers are ours. From 90
    Hz, both methods work on means over about 17 ms, and then move each edge to the exact sample.

    For pursuit, the gaze between saccades is cut into pieces of steady velocity. A piece is pursuit if it is
    faster than 1.2 degrees/s and travels further than 1 degree and 11 times the noise, added in quadrature.
    That distance shrinks if the gaze in the surrounding 3 s glides the same way, and grows if it glides the
    other way. With glasses the 1 degree becomes 3, and the speed must also exceed 0.3 of the head's rotation
    plus 5 times the parallax in the video.

    Args:
        gaze: Samples in time order: `time_ms, x_deg, y_deg` and, optionally, `blink`. Lost samples
            have no position. Gaze from glasses also has `drift_deg_s`: how fast it may seem to move while
            it rests on a thing that stands still.
        settings: The method and its limits.
        vendor_events: A recording's `events`, from which the `vendor` method takes its fixations.
        stabilised: Whether the gaze is fixed to the world, and not to the head. Only then is pursuit told
            from fixation. By default it is, unless the table has a camera's `x_px` too.

    Returns:
        `kind, start_ms, end_ms, duration_ms, x_deg, y_deg, amplitude_deg, after_gap`, in time order.

    Example:
        events = detect_events(read_recording("gaze.txt").gaze_deg(), EventSettings(min_fixation_ms=100))
    """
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
    spans, pursuits = long_enough(trace, spans, least_ms), spans[:0]
    stabilised = "x_px" not in gaze if stabilised is None else stabilised
    if stabilised and settings.pursuit and settings.method in FIND_PURSUIT:
        drift_deg_s = gaze["drift_deg_s"].to_numpy(float) if "drift_deg_s" in gaze else None
        spans, pursuits = split_pursuit(trace, spans, drift_deg_s)
    if settings.method == "dispersion":
        spans = dispersion.cut_to_width(trace, spans, settings, least_ms)
    return event_table(gaze, trace, long_enough(trace, spans, least_ms), pursuits)


def detection_method(settings: EventSettings) -> str:
    """What `detect_events` does with these settings to gaze that is fixed to the world, for a paper."""
    if settings.method == "vendor":
        text, least_ms = "Fixations were those of the eye tracker's own software", settings.min_fixation_ms
    else:
        method = METHODS[settings.method]
        text = f"Fixations were detected in world-fixed gaze by {method.described(settings)}"
        least_ms = settings.min_fixation_ms or method.MIN_FIXATION_MS
    merging = f"; neighbours within {settings.merge_deg:g}° were merged" if settings.merge_deg else ""
    return text + merging + (f"; the shortest was {least_ms:g} ms." if least_ms else ".")


def _vendor_spans(trace: Trace, events: pd.DataFrame | None) -> Array:
    if events is None:
        raise InputError("this export has no events of its own; choose a `method` other than vendor")
    spans = spans_of(events[events["kind"] == "fixation"], trace.time_ms)
    return spans[spans[:, 1] >= spans[:, 0]]


def _in_pixels(trace: Trace, gaze: pd.DataFrame) -> Trace:
    if "x_px" not in gaze or "y_px" not in gaze:
        raise InputError("this gaze has no pixels, so `dispersion_px` cannot apply; use `dispersion_deg`")
    return replace(
        trace, path=np.nan_to_num(gaze["x_px"].to_numpy(float) + 1j * gaze["y_px"].to_numpy(float))
    )

"""A recording's events, detected by us or taken from its export."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.events.detection import detect_events
from etgtools.events.settings import EventSettings
from etgtools.events.trace import means, spans_of
from etgtools.files.tables import read_table
from etgtools.recordings.recording import Recording
from gazemodel.errors import InputError

MAPPED_DRIFT_DEG_S = 3.0  # Allowed for gaze that another program mapped, whose head movement we cannot see.


def has_only_vendor_events(recording: Recording) -> bool:
    """There is nothing to detect in an export of events, or in gaze that was mapped fixation by fixation."""
    return recording.events is not None and (recording.samples.empty or recording.coordinates == "reference")


def recording_events(
    recording: Recording, settings: EventSettings = EventSettings(), gaze: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The events of a recording, as `etg events` writes them.

    Args:
        recording: An export, from `read_recording`.
        settings: The method and its limits.
        gaze: The recording's samples as `x_deg, y_deg` with the head's turn removed, if they are at hand.

    Returns:
        The table of `detect_events`. Fixations also have their mean position in the recording's
        pixels: `x_px, y_px`, or `pano_x, pano_y` on a reference image.

    Example:
        events = recording_events(read_recording("gaze.txt"), EventSettings("begaze"))
    """
    if settings.method == "vendor" and recording.events is None:
        raise InputError(f"{recording.path}: this export has no events of its own; choose another `method`")
    if (
        recording.events is not None
        and gaze is None
        and (settings.method == "vendor" or has_only_vendor_events(recording))
    ):
        if settings not in (EventSettings(), EventSettings("vendor")):
            raise InputError(
                f"{recording.path}: its own events are used unchanged, so detection options have no effect; "
                "leave them out, or export the raw gaze"
            )
        events = recording.events
    else:
        angles = (
            recording.gaze_deg() if gaze is None else recording.samples.assign(**gaze.filter(like="_deg"))
        )
        if recording.coordinates == "reference":
            angles = angles.assign(drift_deg_s=MAPPED_DRIFT_DEG_S)
        stabilised = gaze is not None or recording.coordinates != "scene"
        events = detect_events(angles, settings, recording.events, stabilised)
        is_fixation = events["kind"] == "fixation"
        spans = spans_of(events[is_fixation], recording.samples["time_ms"].to_numpy())
        for name in recording.samples.columns.intersection(["x_px", "y_px"]):
            events[name] = np.nan
            events.loc[is_fixation, name] = means(np.nan_to_num(recording.samples[name].to_numpy()), spans)
    if recording.coordinates != "reference":
        return events
    names = {
        "participant": recording.participant,
        "location": recording.stimulus and Path(recording.stimulus).name,
    }
    events = events.rename(columns={"x_px": "pano_x", "y_px": "pano_y"})
    return events.assign(**{column: name for column, name in names.items() if name})


def read_targets(path: Path, recording: Recording) -> pd.DataFrame:
    """A calibration check for `data_quality`, with its targets in the recording's own pixels or degrees."""
    position = ["x_deg", "y_deg"] if recording.coordinates == "degrees" else ["x_px", "y_px"]
    columns = ["start_ms", "end_ms", *position]
    targets = read_table(path, required=columns, numbers=columns)
    if targets.empty or targets[columns].isna().any(axis=None):
        raise InputError(f"{path}: every target needs its {', '.join(columns)}; fill them in")
    return replace(recording, samples=targets).gaze_deg()

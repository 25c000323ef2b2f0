"""The tables of Pupil Cloud's Reference Image Mapper, for scripts that were written for those."""

import numpy as np
import pandas as pd

NS_PER_MS = 10**6


def reference_mapper_tables(
    gaze: pd.DataFrame, events: pd.DataFrame, fixations: pd.DataFrame, recording: str, participant: str
) -> dict[str, pd.DataFrame]:
    """One recording's rows of `gaze`, `fixations` and `sections`, from the tables of its `Mapping`.

    Timestamps count from the recording's first sample, not from 1970. Like Pupil's, the gaze table lists
    only the samples for which the panorama was found.
    """
    ids = {"section id": recording, "recording id": recording}
    found = gaze[gaze["pano_x"].notna() | (gaze["status"] == "outside")]
    gaze_columns = {
        "timestamp [ns]": _ns(found["time_ms"]),
        "gaze detected in reference image": found["pano_x"].notna(),
        "gaze position in reference image x [px]": found["pano_x"],
        "gaze position in reference image y [px]": found["pano_y"],
        "fixation id": _event_ids(found["time_ms"], fixations),
        "blink id": _event_ids(found["time_ms"], events[events["kind"] == "blink"]),
    }
    fixation_columns = {
        "fixation id": np.arange(1, len(fixations) + 1),
        "start timestamp [ns]": _ns(fixations["start_ms"]),
        "end timestamp [ns]": _ns(fixations["end_ms"]),
        "duration [ms]": fixations["duration_ms"],
        "fixation detected in reference image": fixations["pano_x"].notna(),
        "fixation x [px]": fixations["pano_x"],
        "fixation y [px]": fixations["pano_y"],
    }
    section_columns = {
        "recording name": recording,
        "wearer id": participant,
        "wearer name": participant,
        "section start time [ns]": _ns(gaze["time_ms"]).min(),
        "section end time [ns]": _ns(gaze["time_ms"]).max(),
        "start event name": "recording.begin",
        "end event name": "recording.end",
    }
    return {
        "gaze": pd.DataFrame(ids | gaze_columns),
        "fixations": pd.DataFrame(ids | fixation_columns),
        "sections": pd.DataFrame([ids | section_columns]),
    }


def _ns(time_ms: pd.Series) -> pd.Series:
    return (time_ms * NS_PER_MS).round().astype("int64")


def _event_ids(time_ms: pd.Series, events: pd.DataFrame) -> pd.Series:
    """The number, from 1, of the event that each time falls in."""
    started = events["start_ms"].searchsorted(time_ms, "right")
    ends_ms = np.concatenate([[-np.inf], events["end_ms"].to_numpy(float)])
    return pd.Series(started, time_ms.index, "Int64").where(time_ms <= ends_ms[started])

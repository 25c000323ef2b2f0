"""What a recording holds beside position: pupil size, blinks, and the head's part in each shift of gaze."""

from dataclasses import replace

import numpy as np
import pandas as pd

from etgtools.events.pupil import clean_pupil, mean_sizes
from etgtools.mapping.gaze import MappedGaze
from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.motion.flow import LOST_VARIANCE_DEG2
from etgtools.mapping.track import Track
from etgtools.recordings import Recording
from gazemodel.arrays import Array
from gazemodel.scene import normalised
from gazemodel.scene.sphere import angle_between_deg

MOST_HEAD_DOUBT_DEG = 1.0


def with_eye_and_head(mapped: MappedGaze, recording: Recording) -> MappedGaze:
    """Add the cleaned pupil size to the samples, and the measures of eye and head to the fixations.

    `blinks` and `head_turn_deg` run from the end of the previous fixation to the end of this one, so they
    add up over any stretch. `saccade_head_deg` and `saccade_eye_deg` are of the saccade that led here.
    """
    gaze, fixations, events = mapped.gaze, mapped.fixations, mapped.events
    start_ms, end_ms = fixations[["start_ms", "end_ms"]].to_numpy(float).T
    measures: dict[str, Array] = {}
    if recording.pupil is not None and len(recording.pupil):
        cleaned = clean_pupil(recording.pupil, events)
        measures[cleaned.columns[1]] = mean_sizes(cleaned, start_ms, end_ms)
        step_ms = float(np.nan_to_num(cleaned["time_ms"].diff().median()))
        nearest = pd.merge_asof(
            gaze[["time_ms"]].astype(float), cleaned, on="time_ms", direction="nearest", tolerance=step_ms
        )
        gaze = gaze.assign(**{cleaned.columns[1]: nearest.iloc[:, 1].to_numpy()})
    if len(fixations):
        blinks_ms = events.loc[events["kind"] == "blink", "start_ms"]
        measures["blinks"] = np.bincount(end_ms[:-1].searchsorted(blinks_ms), minlength=len(fixations))
        clocks = gaze[["time_ms", "video_time_ms"]].dropna().to_numpy().T
        measures |= _head_measures(mapped.track, fixations, *np.interp([start_ms, end_ms], *clocks))
    return replace(mapped, gaze=gaze, fixations=fixations.assign(**measures))


def _head_measures(track: Track, fixations: pd.DataFrame, start_ms: Array, end_ms: Array) -> dict[str, Array]:
    """The times are on the video's clock."""
    head = track.head
    steps_deg = np.degrees(np.linalg.norm(head.turns, axis=1)) * (head.variances_deg2 < LOST_VARIANCE_DEG2)
    path_deg = np.interp(np.append(start_ms[0], end_ms), head.times_ms, steps_deg.cumsum())

    rays = track.camera.to_rays(fixations[["x_px", "y_px"]].to_numpy(float))
    directions = head.stabilised(fixations["video_time_ms"].to_numpy(float), rays)
    before, after, left_ms, landed_ms = directions[:-1], directions[1:], end_ms[:-1], start_ms[1:]
    turns = rotated(head.orientation_at(left_ms), head.turned_at(landed_ms) - head.turned_at(left_ms))
    # The head's part is its turn about the saccade's own axis, so it is negative if it goes the other way.
    with np.errstate(invalid="ignore", divide="ignore"):
        head_deg = np.degrees((turns * normalised(np.cross(before, after))).sum(axis=1))
    unsure = head.drift_at(landed_ms) - head.drift_at(left_ms) > MOST_HEAD_DOUBT_DEG**2
    head_deg[unsure | fixations["after_gap"].to_numpy(bool)[1:]] = np.nan
    return {
        "head_turn_deg": np.diff(path_deg),
        "saccade_head_deg": np.append(np.nan, head_deg),
        "saccade_eye_deg": np.append(np.nan, angle_between_deg(before, after) - head_deg),
    }

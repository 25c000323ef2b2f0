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
from gazemodel.scene import Scene, normalised

MOST_HEAD_DOUBT_DEG, MOST_TURN_DOUBT_DEG = 1.0, 3.0


def with_eye_and_head(mapped: MappedGaze, recording: Recording) -> MappedGaze:
    """Add the cleaned pupil size to the samples, and the measures of eye and head to the fixations.

    `blinks` and `head_turn_deg` run from the end of the previous fixation to the end of this one, so they
    add up over any stretch. The columns `saccade_...` are of the saccade that led here.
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
        video_ms = np.interp([start_ms, end_ms], *clocks)
        measures |= _turns_of_gaze(mapped.track, gaze, fixations, *video_ms)
        measures |= _head_measures(mapped.track, fixations, measures["saccade_deg"], *video_ms)
    return replace(mapped, gaze=gaze, fixations=fixations.assign(**measures))


def _head_measures(
    track: Track, fixations: pd.DataFrame, saccade_deg: Array, start_ms: Array, end_ms: Array
) -> dict[str, Array]:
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
        "saccade_eye_deg": saccade_deg - np.append(np.nan, head_deg),
    }


def _turns_of_gaze(
    track: Track, gaze: pd.DataFrame, fixations: pd.DataFrame, start_ms: Array, end_ms: Array
) -> dict[str, Array]:
    """How far the line of sight turned to each fixation, and which way. No picture's standpoint enters."""
    seen = gaze[["time_ms", "x_deg", "y_deg"]].dropna().to_numpy()
    firsts = seen[:, 0].searchsorted(fixations["start_ms"])
    stops = seen[:, 0].searchsorted(fixations["end_ms"], "right")
    sums = np.vstack([np.zeros(2), seen[:, 1:].cumsum(axis=0)])
    sphere = Scene(360, 180, "equirectangular", 360)
    points = sphere.from_angles_deg(*((sums[stops] - sums[firsts]) / (stops - firsts)[:, None]).T)
    turns = np.array(
        [measure(points[:-1], points[1:]) for measure in (sphere.distance_deg, sphere.bearing_rad)]
    )
    turns[
        :, track.head.drift_at(start_ms[1:]) - track.head.drift_at(end_ms[:-1]) > MOST_TURN_DOUBT_DEG**2
    ] = np.nan
    if track.scene.is_flat and track.camera.source == "guess":
        turns[:] = np.nan
    return {
        "fixation_number": np.arange(1, len(fixations) + 1),
        "saccade_deg": np.append(np.nan, turns[0]),
        "saccade_bearing_rad": np.append(np.nan, turns[1]),
    }

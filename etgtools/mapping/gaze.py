"""Carry gaze onto the panorama, and find its fixations there."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from etgtools.events import EventSettings, detect_events
from etgtools.mapping import tuned
from etgtools.mapping.cursor import has_cursor, past_cursor
from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.stabilise import TimedRays, trace_of, tracked_steps_deg
from etgtools.mapping.status import UNKNOWN_DEG, judged
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import GazePlacer, Placed, Track
from etgtools.recordings.recording import Recording
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised


@dataclass(frozen=True, eq=False, repr=False)
class MappedGaze:
    """A located video and the gaze on it. Without gaze there is no `sync`, and the tables are empty."""

    track: Track
    sync: Sync | None = None
    gaze: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)


def gaze_on_track(
    track: Track, recording: Recording, sync: Sync, settings: MappingSettings, events: EventSettings
) -> MappedGaze:
    """Map every sample of a recording through its located video, and detect events on the stabilised gaze."""
    timed = TimedRays.of(recording, track.head, track.camera, sync)
    placed = place_gaze(track, track.head, timed)
    steps, rough = tracked_steps_deg(timed, track.head, placed.slides), timed.rays
    if not track.scene.is_flat:
        rough = np.where((placed.error_deg < UNKNOWN_DEG)[:, None], placed.directions, rough)
    trace = trace_of(recording, timed, track.head, steps, rough)
    found = detect_events(trace, events, recording.events, stabilised=True)

    samples = recording.samples.reset_index(drop=True)
    gaze = judged(track, timed.video_time_ms[timed.seen], placed, settings.max_error_deg)
    gaze = gaze.set_axis(np.flatnonzero(timed.seen)).reindex(samples.index).fillna({"status": "not_located"})
    unseen_reason = np.select(
        [samples["blink"], samples["x_px"].isna()], ["blink", "gaze lost"], "gaze far off the frame"
    )
    gaze["reason"] = gaze["reason"].where(timed.seen, unseen_reason)
    gaze.insert(0, "time_ms", samples["time_ms"])
    gaze = gaze.assign(
        video_time_ms=timed.video_time_ms,
        **{name: samples[name] for name in ("x_px", "y_px")},
        **{name: trace[name].to_numpy() for name in ("x_deg", "y_deg")},
    )
    fixations = place_fixations(track, gaze, timed, placed, found[found["kind"] == "fixation"], settings)
    fixations.insert(0, "recording", recording.name)
    return MappedGaze(track, timed.sync, gaze, found, fixations)


def place_gaze(placer: GazePlacer, head: HeadMotion, timed: TimedRays) -> Placed:
    """Place the seen samples. Doubt about their timing costs more, the faster the head turns."""
    times_ms = timed.video_time_ms[timed.seen]
    placed = placer.place(times_ms, timed.rays)
    if has_cursor(placer, times_ms, timed.rays, placed):
        placed = past_cursor(placer, times_ms, timed.rays, placed)
    speed_deg_ms = np.interp(times_ms, head.times_ms, np.degrees(np.linalg.norm(head.spins, axis=1)))
    return replace(placed, error_deg=np.hypot(placed.error_deg, speed_deg_ms * timed.doubt_ms))


def place_fixations(
    track: Track,
    gaze: pd.DataFrame,
    timed: TimedRays,
    placed: Placed,
    spans: pd.DataFrame,
    settings: MappingSettings,
) -> pd.DataFrame:
    """Each fixation lies at the mean of its samples, of which the well-placed ones count most."""
    times_ms = gaze["time_ms"].to_numpy()[timed.seen]
    firsts, stops = (
        np.searchsorted(times_ms, spans["start_ms"]),
        np.searchsorted(times_ms, spans["end_ms"], "right"),
    )
    spans, firsts, stops = spans[firsts < stops], firsts[firsts < stops], stops[firsts < stops]

    def sums(values: Array) -> Array:
        return np.add.reduceat(
            np.concatenate([values, values[:1]]), np.column_stack([firsts, stops]).ravel()
        )[::2]

    # A fixation beside a step in depth has samples on both sides of it, and their mean would be on neither.
    weights = (
        np.where(placed.likeness < tuned.OCCLUDED_LIKENESS, 0.01, 1)
        / np.clip(placed.error_deg, 0.3, 100) ** 2
    )
    rows = np.concatenate([np.arange(0), *(np.arange(*span) for span in zip(firsts, stops, strict=True))])
    owners, starts = (
        np.repeat(np.arange(len(firsts)), stops - firsts),
        np.cumsum(stops - firsts) - (stops - firsts),
    )
    apart_deg = angle_between_deg(
        placed.directions[rows], normalised(sums(placed.directions * weights[:, None]))[owners]
    )
    leaders, kept = (
        rows[np.lexsort((apart_deg - weights[rows] / 20, owners))[starts]],
        np.ones(len(weights), bool),
    )
    kept[rows] = (
        angle_between_deg(placed.directions[rows], placed.directions[leaders][owners]) < tuned.GROSS_DEG
    )
    directions, middles = (
        normalised(sums(placed.directions * (weights * kept)[:, None])),
        (firsts + stops - 1) // 2,
    )
    variances_deg2 = np.where(kept, np.minimum(placed.error_deg, 100) ** 2, tuned.SAME_PLACE_DEG**2)
    centres = Placed(
        directions,
        track.viewing.shown_px(directions, placed.pano_px[leaders, 0]),
        np.sqrt(sums(variances_deg2 * weights) / sums(weights)),
        sums(placed.matched.astype(int)) > 0,
        sums(placed.likeness) / (stops - firsts),
        placed.agreement[middles],
        placed.slides[middles],
    )
    # A reviewer is shown the middle frame, with the whole fixation's gaze carried onto it.
    head, video_time_ms = track.head, timed.video_time_ms[timed.seen]
    frames = head.nearest_frame(video_time_ms[middles])
    stable = sums(head.stabilised(video_time_ms, timed.rays))
    x_px, y_px = track.camera.to_pixels(rotated(head.orientations[frames].swapaxes(1, 2), stable)).T
    guess_x, guess_y = np.where((centres.error_deg < UNKNOWN_DEG)[:, None], centres.pano_px, np.nan).T
    spans = spans.reset_index(drop=True)
    verdicts = judged(track, video_time_ms[middles], centres, settings.max_error_deg)
    table = pd.concat([spans[["start_ms", "end_ms", "duration_ms"]], verdicts, spans[["after_gap"]]], axis=1)
    return table.assign(
        video_time_ms=head.times_ms[frames], x_px=x_px, y_px=y_px, guess_x=guess_x, guess_y=guess_y
    )

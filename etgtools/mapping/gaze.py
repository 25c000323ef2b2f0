"""Carry gaze onto the panorama, and find its fixations there."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from etgtools.events import EventSettings, detect_events
from etgtools.mapping import tuned
from etgtools.mapping.choice import RANK, cheapest, costs, reached_rows
from etgtools.mapping.cursor import has_cursor, past_cursor
from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.stabilise import TimedRays, trace_of, tracked_steps_deg
from etgtools.mapping.status import UNKNOWN_DEG, judged
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import GazePlacer, Placed, Track, main_track
from etgtools.recordings.recording import Recording
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised


@dataclass(frozen=True, eq=False, repr=False)
class MappedGaze:
    """A located video and the gaze on it. Without gaze there is no `sync`, and the tables are empty.

    `tracks` has the video's track on each picture that it meets, by the location's name.
    """

    tracks: dict[str, Track]
    sync: Sync | None = None
    gaze: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def track(self) -> Track:
        """The only track, or the one that best knows the lens and the head's motion."""
        return main_track(self.tracks)


@dataclass(frozen=True)
class _OnPicture:
    """The seen samples that one picture may show. `rows` are their numbers among the seen ones."""

    track: Track
    rows: Array
    video_time_ms: Array
    rays: Array
    placed: Placed
    verdicts: pd.DataFrame


def gaze_on_tracks(
    tracks: dict[str, Track],
    recording: Recording,
    sync: Sync,
    settings: MappingSettings,
    events: EventSettings,
) -> MappedGaze:
    """Map every sample of a recording through its located video, and detect events on the stabilised gaze.

    Each fixation goes with all its samples to the picture that shows it best, which `location` names.
    """
    main, samples = main_track(tracks), recording.samples.reset_index(drop=True)
    timed = TimedRays.of(recording, main.head, main.camera, sync)
    reached = reached_rows(list(tracks.values()), timed.video_time_ms[timed.seen])
    parts = [
        _on_picture(track, samples, timed, rows, name, settings)
        for (name, track), rows in zip(tracks.items(), reached, strict=True)
    ]
    owners = np.repeat(np.arange(len(parts)), [len(rows) for rows in reached])
    each_cost = [costs(part.track, part.verdicts, part.placed) for part in parts]
    best = cheapest(reached, each_cost)
    placed = Placed.joined(part.placed for part in parts)[best]
    on_panorama = ~np.array([track.scene.is_flat for track in tracks.values()])[owners[best]]
    rough = np.where((on_panorama & (placed.error_deg < UNKNOWN_DEG))[:, None], placed.directions, timed.rays)
    trace = trace_of(recording, timed, main.head, tracked_steps_deg(timed, main.head, placed.slides), rough)
    found = detect_events(trace, events, recording.events, stabilised=True)

    times_ms = samples["time_ms"].to_numpy()[timed.seen]
    fixations, chosen = _fixations(parts, times_ms, found[found["kind"] == "fixation"], settings)
    fixations.insert(0, "recording", recording.name)
    fixations.insert(1, "location", pd.array(list(tracks), dtype="str")[chosen])
    latest = fixations["start_ms"].searchsorted(times_ms, "right")
    within = times_ms <= np.append(-np.inf, fixations["end_ms"])[latest]
    wanted = np.where(within, np.append(0, chosen)[latest], owners[best])
    best = cheapest(reached, [wanted[rows] != number for number, rows in enumerate(reached)])

    gaze = pd.concat([part.verdicts for part in parts]).iloc[best].set_axis(np.flatnonzero(timed.seen))
    gaze = gaze.reindex(samples.index).fillna({"status": "not_located"})
    unseen_reason = np.select(
        [samples["blink"], samples["x_px"].isna()], ["blink", "gaze lost"], "gaze far off the frame"
    )
    gaze["reason"] = gaze["reason"].where(timed.seen, unseen_reason)
    gaze.insert(0, "time_ms", samples["time_ms"])
    gaze.insert(1, "location", gaze.pop("location").ffill().bfill().fillna(next(iter(tracks))))
    gaze = gaze.assign(
        video_time_ms=timed.video_time_ms,
        **{name: samples[name] for name in ("x_px", "y_px")},
        **{name: trace[name].to_numpy() for name in ("x_deg", "y_deg")},
    )
    return MappedGaze(tracks, timed.sync, gaze, found, fixations)


def _on_picture(
    track: Track, samples: pd.DataFrame, timed: TimedRays, rows: Array, name: str, settings: MappingSettings
) -> _OnPicture:
    times_ms = timed.video_time_ms[timed.seen][rows]
    rays = track.camera.to_rays(samples[["x_px", "y_px"]].to_numpy(float)[timed.seen][rows])
    placed = place_gaze(track, track.head, times_ms, rays, timed.doubt_ms[rows])
    verdicts = judged(track, times_ms, placed, settings.max_error_deg).assign(location=name)
    return _OnPicture(track, rows, times_ms, rays, placed, verdicts)


def _fixations(
    parts: list[_OnPicture], times_ms: Array, spans: pd.DataFrame, settings: MappingSettings
) -> tuple[pd.DataFrame, Array]:
    """Each fixation on its best picture, and that picture's number. `times_ms` are the seen samples'."""
    edges = np.array(
        [times_ms.searchsorted(spans["start_ms"]), times_ms.searchsorted(spans["end_ms"], "right")]
    )
    numbers, tables, each_cost = [], [], []
    for part in parts:
        firsts, stops = part.rows.searchsorted(edges)
        numbers.append(own := np.flatnonzero(firsts < stops))
        table, centres = place_fixations(part, spans.iloc[own], firsts[own], stops[own], settings)
        tables.append(table)
        is_partial = (stops - firsts < edges[1] - edges[0])[own]
        each_cost.append(costs(part.track, table, centres) + 10 * RANK * is_partial)
    best = cheapest(numbers, each_cost)
    owners = np.repeat(np.arange(len(parts)), [len(own) for own in numbers])
    return pd.concat(tables).iloc[best].reset_index(drop=True), owners[best]


def place_gaze(placer: GazePlacer, head: HeadMotion, times_ms: Array, rays: Array, doubt_ms: Array) -> Placed:
    """Place the seen samples. Doubt about their timing costs more, the faster the head turns."""
    placed = placer.place(times_ms, rays)
    if has_cursor(placer, times_ms, rays, placed):
        placed = past_cursor(placer, times_ms, rays, placed)
    speed_deg_ms = np.interp(times_ms, head.times_ms, np.degrees(np.linalg.norm(head.spins, axis=1)))
    return replace(placed, error_deg=np.hypot(placed.error_deg, speed_deg_ms * doubt_ms))


def place_fixations(
    part: _OnPicture, spans: pd.DataFrame, firsts: Array, stops: Array, settings: MappingSettings
) -> tuple[pd.DataFrame, Placed]:
    """Each fixation lies at the mean of its samples, of which the well-placed ones count most."""
    track, placed = part.track, part.placed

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
    head, video_time_ms = track.head, part.video_time_ms
    frames = head.nearest_frame(video_time_ms[middles])
    stable = sums(head.stabilised(video_time_ms, part.rays))
    x_px, y_px = track.camera.to_pixels(rotated(head.orientations[frames].swapaxes(1, 2), stable)).T
    guess_x, guess_y = np.where((centres.error_deg < UNKNOWN_DEG)[:, None], centres.pano_px, np.nan).T
    spans = spans.reset_index(drop=True)
    verdicts = judged(track, video_time_ms[middles], centres, settings.max_error_deg)
    table = pd.concat([spans[["start_ms", "end_ms", "duration_ms"]], verdicts, spans[["after_gap"]]], axis=1)
    return table.assign(
        video_time_ms=head.times_ms[frames], x_px=x_px, y_px=y_px, guess_x=guess_x, guess_y=guess_y
    ), centres

"""Check each place where the gaze rests in the full detail of a still, and search for it if the check fails.

A frame's map has about five pixels a degree, and so misses small things, mistakes one ornament for the next,
and loses what is seen from another side. Only the few degrees around the gaze are worth more.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from etgtools.engine.crew import Crew
from etgtools.mapping import tuned
from etgtools.mapping.closeup.rests import Rests
from etgtools.mapping.closeup.rounds import Round, spots_of
from etgtools.mapping.closeup.spots import NO_SPOTS
from etgtools.mapping.cursor import has_cursor
from etgtools.mapping.motion.scan import lean_threads
from etgtools.mapping.motion.stills import StillFile
from etgtools.mapping.stabilise import TimedRays
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import Track, main_track
from etgtools.recordings.recording import Recording

SEARCHED_PICTURES = 2
ROUND_RESTS = 12  # About four seconds, so that the crew finishes together.
CURSOR_SAMPLES = 4000  # Enough to tell whether a gaze cursor is drawn into the video.
Name = TypeVar("Name")


def looked_closer(
    tracks: dict[Name, Track], recording: Recording, sync: Sync, crew: Crew = Crew()
) -> dict[Name, Track]:
    """Tracks that have just been located, with the `spots` at which this recording's gaze rests in place of
    the `pixels` that these are found in."""
    main = main_track(tracks)
    if main.pixels is None or not main.pixels.stills.places:
        return tracks
    gallery, _, stills = main.pixels
    by_number = {track.pixels.number: track for track in tracks.values() if track.pixels}
    timed, spots = TimedRays.of(recording, main.head, main.camera, sync), {n: [NO_SPOTS] for n in by_number}
    times_ms, some = timed.video_time_ms[timed.seen], np.s_[:CURSOR_SAMPLES]
    # A cursor is all that a close look would see.
    if not has_cursor(main, times_ms[some], timed.rays[some], main.place(times_ms[some], timed.rays[some])):
        bare = {number: replace(track, maps={}, pixels=None) for number, track in by_number.items()}
        with lean_threads():
            rounds = _rounds(by_number, Rests.of(main, times_ms, timed.rays), stills)
            for _, found in crew.each(spots_of, rounds, bare, gallery):
                for number, spot in found:
                    spots[number].append(spot[None])
    return {
        name: replace(
            track, spots=np.sort(np.concatenate(spots[track.pixels.number]), order="start_ms"), pixels=None
        )
        for name, track in tracks.items()
        if track.pixels
    }


def _rounds(tracks: dict[int, Track], rests: Rests, stills: StillFile) -> Iterator[Round]:
    still_frames, times_ms = np.array(sorted(stills.places)), main_track(tracks).head.times_ms
    each = {number: rests.looks(track, still_frames) for number, track in tracks.items()}
    reach_ms = np.array([-1, 1]) * (tuned.TRAIL_MS + tuned.MATCHED_WITHIN_MS)
    for spans in np.array_split(np.arange(len(rests.spans_ms)), len(rests.spans_ms) // ROUND_RESTS + 1):
        looks = [
            [(number, own[rest]) for number, own in each.items() if rest in own] for rest in spans.tolist()
        ]
        looks = [sorted(own, key=lambda pair: pair[1].doubt_deg)[:SEARCHED_PICTURES] for own in looks if own]
        if looks:
            first, stop = np.searchsorted(
                times_ms, rests.spans_ms[spans[[0, -1]], [0, 1]] + reach_ms
            ).tolist()
            maps = {
                number: {
                    frame: tracks[number].maps[frame]
                    for frame in range(first, stop)
                    if frame in tracks[number].maps
                }
                for number in {number for own in looks for number, _ in own}
            }
            yield Round(looks, maps, stills.between(first, stop))

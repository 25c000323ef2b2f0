"""Check each place where the gaze rests in the full detail of a still, and search for it if the check fails.

A frame's map has about five pixels a degree, and so misses small things, mistakes one ornament for the next,
and loses what is seen from another side. Only the few degrees around the gaze are worth more.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from etgtools.mapping.closeup.close_look import CloseLook
from etgtools.mapping.closeup.rests import Rests
from etgtools.mapping.closeup.spots import NO_SPOTS
from etgtools.mapping.cursor import has_cursor
from etgtools.mapping.motion.scan import lean_threads
from etgtools.mapping.stabilise import TimedRays
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import Track, main_track
from etgtools.recordings.recording import Recording

SEARCHED_PICTURES = 2
CURSOR_SAMPLES = 4000  # Enough to tell whether a gaze cursor is drawn into the video.
Name = TypeVar("Name")


def looked_closer(tracks: dict[Name, Track], recording: Recording, sync: Sync) -> dict[Name, Track]:
    """Tracks that have just been located, made surer where this recording's gaze rests."""
    main = main_track(tracks)
    if main.pixels is None or not len(main.pixels.stills.frames):
        return tracks
    timed = TimedRays.of(recording, main.head, main.camera, sync)
    times_ms = timed.video_time_ms[timed.seen]
    some = np.s_[:CURSOR_SAMPLES]
    if has_cursor(main, times_ms[some], timed.rays[some], main.place(times_ms[some], timed.rays[some])):
        # The cursor is all that a close look would see.
        return {name: replace(track, pixels=None) for name, track in tracks.items()}
    return _with_spots(tracks, Rests.of(main, times_ms, timed.rays))


def _with_spots(tracks: dict[Name, Track], rests: Rests) -> dict[Name, Track]:
    """The tracks with their `spots`, in place of the `pixels` that these are found in."""
    pixels = {name: track.pixels for name, track in tracks.items() if track.pixels}
    each = {name: rests.looks(tracks[name], own.stills.frames) for name, own in pixels.items()}
    lasts = {name: max(own, default=0) for name, own in each.items()}
    spots = {name: [NO_SPOTS] for name in tracks}
    with lean_threads():
        for rest in range(len(rests.spans_ms)):
            looks = {name: own[rest] for name, own in each.items() if rest in own}
            likeliest = sorted(looks, key=lambda name: looks[name].doubt_deg)[:SEARCHED_PICTURES]
            for name in likeliest:
                close = CloseLook(looks[name], tracks[name], *pixels[name])
                is_found, is_contradicted = close.matrix is not None, close.is_contradicted
                # On the likeliest picture, a confirmed place would be chosen anyway.
                if (is_found or is_contradicted) and not (close.is_confirmed and name == likeliest[0]):
                    spots[name].append(close.spot()[None])
                if is_found or close.is_confirmed or (looks[name].is_placed and not is_contradicted):
                    break
            for name in looks:
                if lasts[name] == rest:
                    pixels[name].reference.release()
    return {
        name: replace(track, spots=np.sort(np.concatenate(spots[name]), order="start_ms"), pixels=None)
        for name, track in tracks.items()
    }

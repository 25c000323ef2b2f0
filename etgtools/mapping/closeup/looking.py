"""Check each place where the gaze rests in the full detail of a still, and search for it if the check fails.

A frame's map has about five pixels a degree, and so misses small things, mistakes one ornament for the next,
and loses what is seen from another side. Only the few degrees around the gaze are worth more.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from etgtools.mapping.closeup.inspection import Inspection
from etgtools.mapping.closeup.rests import Rests
from etgtools.mapping.closeup.spots import SPOT
from etgtools.mapping.motion.scan import lean_threads
from etgtools.mapping.track import Track
from gazemodel.arrays import Array

SEARCHED_PICTURES = 2
Name = TypeVar("Name")


def with_close_looks(tracks: dict[Name, Track], rests: Rests) -> dict[Name, Track]:
    """The tracks with their `spots`. One that was loaded has no `pixels`, and keeps the spots that it has."""
    kept = {
        name: track.pixels
        for name, track in tracks.items()
        if track.pixels and len(track.pixels.stills.frames)
    }
    each = {name: rests.looks(tracks[name], pixels.stills.frames) for name, pixels in kept.items()}
    spots, lasts = (
        {name: list[Array]() for name in each},
        {name: max(own, default=0) for name, own in each.items()},
    )
    with lean_threads():
        for rest in range(len(rests.spans_ms)):
            looks = {name: own[rest] for name, own in each.items() if rest in own}
            for rank, name in enumerate(
                sorted(looks, key=lambda name: looks[name].doubt_deg)[:SEARCHED_PICTURES]
            ):
                inspection = Inspection(looks[name], tracks[name], *kept[name])
                is_found = inspection.matrix is not None
                # On the likeliest picture, a confirmed place would be chosen anyway.
                if (is_found or inspection.is_contradicted) and (rank or not inspection.is_confirmed):
                    spots[name].append(inspection.spot())
                if (
                    is_found
                    or inspection.is_confirmed
                    or (looks[name].is_placed and not inspection.is_contradicted)
                ):
                    break
            for name in looks:
                if lasts[name] == rest:
                    kept[name].reference.release()
    return tracks | {
        name: replace(tracks[name], spots=np.array(sorted(own, key=_start_ms), SPOT))
        for name, own in spots.items()
    }


def _start_ms(spot: Array) -> float:
    return float(spot["start_ms"])

"""A few seconds' close looks, as one piece of work."""

from dataclasses import dataclass, replace

from etgtools.mapping import tuned
from etgtools.mapping.closeup.close_look import CloseLook
from etgtools.mapping.closeup.rests import Look
from etgtools.mapping.matching.gallery import Gallery
from etgtools.mapping.motion.stills import Stills
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from etgtools.mapping.track import Track
from gazemodel.arrays import Array


@dataclass(frozen=True)
class Round:
    """Each rest's `looks`, with the likeliest picture first; and the `maps` and `stills` within their reach.
    Pictures go by their number in the gallery."""

    looks: list[list[tuple[int, Look]]]
    maps: dict[int, dict[int, SurfaceMap]]
    stills: Stills


def spots_of(work: Round, tracks: dict[int, Track], gallery: Gallery) -> list[tuple[int, Array]]:
    """Each spot with its picture's number. The `tracks` need no maps."""
    gallery.keep_only(work.maps)
    tracks, spots = {number: replace(tracks[number], maps=maps) for number, maps in work.maps.items()}, []
    for looks in work.looks:
        for rank, (number, look) in enumerate(looks):
            close = CloseLook(look, tracks[number], gallery.references[number], work.stills)
            is_found, is_contradicted = close.matrix is not None, close.is_contradicted
            # On the likeliest picture, in a view that fits, a confirmed place would be chosen anyway.
            is_safe = close.is_confirmed and rank == 0 and look.placed.agreement[0] > tuned.BEST_AGREEMENT
            if (is_found or is_contradicted) and not is_safe:
                spots.append((number, close.spot()))
            if is_found or close.is_confirmed or (look.is_placed and not is_contradicted):
                break
    return spots

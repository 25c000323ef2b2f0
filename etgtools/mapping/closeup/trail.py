"""Follow a patch through the stills before and after its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.patch import (
    REACH_PX,
    Patch,
    axes_along,
    axes_of,
    colours_in,
    soft_detail,
    still_cutter,
    tangent_fit,
    zoom,
)
from etgtools.mapping.closeup.rests import Look
from etgtools.mapping.motion.stills import Still, Stills
from etgtools.mapping.track import Track
from gazemodel.arrays import Array

TEMPLATE_PX = 10  # To either side.
SEARCH_PX = 32  # Four degrees, as a near thing swings as the wearer takes a step.
MISSED_STILLS = 2


@dataclass(frozen=True)
class Sighting:
    """The patch in another still. `axes` take its pixels to that frame's rays. It has been cut afresh
    `renewals` times on the way, and may have slipped a little each time."""

    frame: int
    axes: Array
    renewals: int


def frames_around(track: Track, frame: int, reach_ms: float) -> range:
    times_ms = track.head.times_ms
    return range(*np.searchsorted(times_ms, times_ms[frame] + np.array([-reach_ms, reach_ms])).tolist())


def sightings(patch: Patch, look: Look, track: Track, stills: Stills, frames: range) -> Iterator[Sighting]:
    """Before and after in turn, nearest first. The side on which most of the rest lies starts."""
    times_ms = track.head.times_ms
    sides = [range(look.frame + 1, frames.stop), range(look.frame - 1, frames.start - 1, -1)]
    trails = (
        _followed(patch, look, [frame for frame in side if frame in stills], track, stills)
        for side in (sides[::-1] if times_ms[look.frame] > look.span_ms.mean() else sides)
    )
    return (sighting for pair in zip_longest(*trails) for sighting in pair if sighting)


def _followed(
    patch: Patch, look: Look, frames: list[int], track: Track, stills: Stills
) -> Iterator[Sighting]:
    head, slide, misses, renewals = track.head, look.placed.slides[0], 0, 0
    stable, seen_ms = head.orientations[look.frame] @ patch.axes, head.times_ms[look.frame]
    first = patch
    shape: Array = np.eye(3)  # From the first patch's pixels to the present one's.
    for frame in frames:
        since_ms, still = head.times_ms[frame] - seen_ms, stills[frame]
        camera = track.camera.resized(*still.grey.shape[::-1])
        expected = head.orientations[frame].T @ (stable + np.outer(slide * since_ms, (0, 0, 1)))
        fit, correlation = _found(patch, still, tangent_fit(camera.to_pixels, expected))
        if correlation < tuned.FOLLOWED_CORRELATION or not _is_like(first, still, fit @ shape, renewals > 0):
            if (misses := misses + 1) > MISSED_STILLS:
                return
            continue
        axes = axes_of(fit, camera.to_rays)
        moved = head.orientations[frame] @ axes
        stable, slide, seen_ms, misses = moved, (moved - stable)[:, 2] / since_ms, head.times_ms[frame], 0
        yield Sighting(frame, axes @ shape, renewals)
        if correlation <= tuned.RENEWED_CORRELATION:  # The thing shows another side by now.
            if renewals == tuned.MOST_RENEWALS:
                return
            patch, renewals = Patch(still, track.camera, axes_along(axes[:, 2], axes[:, 0])), renewals + 1
            stable, shape = head.orientations[frame] @ patch.axes, np.linalg.solve(patch.axes, axes @ shape)


def _is_like(first: Patch, still: Still, fit: Array, is_renewed: bool) -> bool:
    """Whether a trail is still on the thing that it started on. It may slip off a passer-by's edge."""
    gap = first.colour_gaps(colours_in(still, fit)[None], np.zeros(3))[0] @ tuned.CLOSE_COLOUR
    return bool(gap < tuned.FOLLOWED_COLOUR) and (
        not is_renewed
        or first.coarse.aligned(still_cutter(still), fit[None], 1)[1][0] > tuned.MIN_CORRELATION
    )


def _found(patch: Patch, still: Still, fit: Array) -> tuple[Array, float]:
    """The best fit near this one, and its correlation."""
    if not ((fit[:2, 2] > 0) & (fit[:2, 2] < still.grey.shape[::-1])).all():
        return fit, 0
    cutter, inner = still_cutter(still), np.s_[REACH_PX - TEMPLATE_PX : REACH_PX + TEMPLATE_PX + 1]
    for window in (patch.coarse, patch.fine):  # The coarse one is quicker, but may slide along an outline.
        search_px = round(SEARCH_PX / window.scale)
        around = soft_detail(cutter(fit @ zoom(window.scale), TEMPLATE_PX + search_px))
        scores = cv2.matchTemplate(around, (window.detail * window.weights)[inner, inner], cv2.TM_CCORR)
        peak_px = window.scale * (np.array(cv2.minMaxLoc(scores)[3]) - search_px)
        (found,), (correlation,) = patch.fine.aligned(
            cutter, np.column_stack([fit[:, :2], fit @ (*peak_px, 1)])[None]
        )
        if correlation > tuned.FOLLOWED_CORRELATION:
            break
    return found, correlation

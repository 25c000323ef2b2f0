"""Look past a gaze cursor that is drawn into the video.

A cursor hides the very spot that is looked at, after every shift of gaze. No real thing does that.
"""

from dataclasses import replace

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import level_axes
from etgtools.mapping.track import GazePlacer, Placed
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised

RING_DEG = 4.5
SPOKES = 6
REST_MS = 100
FEWEST_RESTS, MOST_RESTS = 8, 100


def _around(placer: GazePlacer, times_ms: Array, rays: Array) -> Placed:
    """A ring around each ray, placed: all the first spokes, then all the second, and so on."""
    angles, radius = np.arange(SPOKES) * 2 * np.pi / SPOKES, np.radians(RING_DEG)
    spokes = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.ones(SPOKES)])
    return placer.place(
        np.tile(times_ms, SPOKES),
        np.einsum("nij,sj->sni", level_axes(rays), normalised(spokes)).reshape(-1, 3),
    )


def has_cursor(placer: GazePlacer, times_ms: Array, rays: Array, placed: Placed) -> bool:
    """Whether the picture agrees less at the gaze than around it, at nearly every place where the gaze
    rests."""
    later = np.searchsorted(times_ms, times_ms + REST_MS).clip(max=len(times_ms) - 1)
    rests = np.flatnonzero(angle_between_deg(placed.directions, placed.directions[later]) < 1)
    rests = rests[1:][angle_between_deg(placed.directions[rests[1:]], placed.directions[rests[:-1]]) > 2]
    rests = later[rests[:: len(rests) // MOST_RESTS + 1]]
    if len(rests) < FEWEST_RESTS or np.median(placed.likeness[rests]) > tuned.CLEAR_LIKENESS:
        return False
    ring = np.median(_around(placer, times_ms[rests], rays[rests]).likeness.reshape(SPOKES, -1), axis=0)
    return bool(np.mean(ring - placed.likeness[rests] > tuned.CLEAR_LIKENESS) > tuned.CURSOR_SHARE)


def past_cursor(placer: GazePlacer, times_ms: Array, rays: Array, placed: Placed) -> Placed:
    """Judge each ray by the ring around it: opposite spokes put it midway between them."""
    ring = _around(placer, times_ms, rays)
    middles = normalised(ring.directions.reshape(2, SPOKES // 2, -1, 3).sum(axis=0))
    errors_deg = np.hypot(
        ring.error_deg.reshape(2, SPOKES // 2, -1).max(axis=0), angle_between_deg(middles, placed.directions)
    )
    likeness = np.median(ring.likeness.reshape(SPOKES, -1), axis=0)
    return replace(
        placed,
        error_deg=np.minimum(placed.error_deg, errors_deg.min(axis=0)),
        likeness=np.maximum(placed.likeness, likeness),
    )

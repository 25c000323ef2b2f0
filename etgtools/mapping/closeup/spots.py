"""What the close looks found, and how that changes the places of the rays around them."""

from dataclasses import replace

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.placing import OnSurfaces
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised

# A spot holds from `start_ms` to `end_ms`. At `time_ms` it lies on the stabilised `ray`, which changes by
# `slide` each ms. `matrix` takes the rays around it to the picture. It is 0 for a spot that was not found,
# but that showed the frame's map to put it at the wrong depth.
SPOT = np.dtype(
    [
        *((name, float) for name in ("start_ms", "end_ms", "time_ms", "error_deg")),
        *(("ray", float, 3), ("slide", float, 3), ("matrix", float, (3, 3))),
    ]
)
NO_SPOTS = np.zeros(0, SPOT)


def with_spots(
    near: OnSurfaces, spots: Array, viewing: ViewGeometry, head: HeadMotion, times_ms: Array, stable: Array
) -> OnSurfaces:
    """`spots` are in order of time, and `stable` are the rays with the head's turn taken out."""
    if not len(spots):
        return near
    spots = spots[np.maximum(np.searchsorted(spots["start_ms"], times_ms, "right") - 1, 0)]
    slid = spots["slide"] * (times_ms - spots["time_ms"])[:, None]
    rays = normalised(stable - slid)
    apart_deg = angle_between_deg(rays, spots["ray"])
    held = (spots["start_ms"] <= times_ms) & (times_ms <= spots["end_ms"]) & (apart_deg < tuned.SPOT_DEG)
    drift_deg2 = np.abs(head.drift_at(times_ms) - head.drift_at(spots["time_ms"]))
    held &= drift_deg2 < 1  # Tracking may have been lost in between.
    found = held & spots["matrix"].any(axis=(1, 2))
    variance_deg2 = spots["error_deg"] ** 2 + tuned.SLIDE_DOUBT**2 * (
        apart_deg**2 + np.degrees(1) ** 2 * np.vecdot(slid, slid)
    )
    doubted_deg2 = near.variance_deg2 + held * (tuned.STRAY_EXPOSURE * near.steps_deg) ** 2
    directions, pano_px = near.directions.copy(), near.pano_px.copy()
    directions[found] = normalised(rotated(spots["matrix"][found], rays[found]))
    pano_px[found] = viewing.shown_px(directions[found], pano_px[found, 0])
    # Someone may have walked past the spot before or after its still.
    passed = (near.likeness < tuned.OCCLUDED_LIKENESS - tuned.MOVER_PENALTY) & (
        (np.abs(times_ms - spots["time_ms"]) > tuned.PASSING_MS)
        & (angle_between_deg(directions, near.directions) < tuned.SAME_SPOT_DEG)
    )
    return replace(
        near,
        directions=directions,
        pano_px=pano_px,
        variance_deg2=np.where(found, variance_deg2, doubted_deg2),
        likeness=np.where(found & ~passed, tuned.AMPLE_LIKENESS, near.likeness),
        agreement=np.where(found, np.maximum(near.agreement, tuned.BEST_AGREEMENT), near.agreement),
        slides=np.where(found[:, None], spots["slide"], near.slides),
        steps_deg=np.where(found, np.inf, near.steps_deg),
    )

"""Drop runs of matches that lock on to a place's double: the head's tracked turn gives them away."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.rotations import nearest_rotation, rotated
from etgtools.mapping.track import Track
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised

SLIP_DEG = 4.0  # Tracking can slip this much behind a passer-by, so only a far weaker run loses to it.
LEAP_DEG = 30.0
FLAT_LEAP_DEG = 65.0  # Walking round a flat picture can hide this much of a turn before it is lost.
FAR_WEAKER = 0.2


def without_conflicts(track: Track, evidences: Mapping[int, float]) -> Track:
    """Where the tracked head cannot have got from one run of located frames to the next, keep the stronger.

    `evidences` are by frame. A look-alike may last longer than the true run, but matches far less of a frame.

    A flat picture may be carried along or hang in two places, so there the weaker run must also fit worse.
    """
    head, frames, is_flat = track.head, track.located_frames, track.scene.is_flat
    fits = [_rough_pose(track, track.matches[frame]) for frame in frames.tolist()]
    poses, parallaxes_deg = map(np.array, zip(*fits, strict=True))
    while len(frames) > 1:
        turned = rotated(head.orientations[frames[:-1]].swapaxes(1, 2), head.orientations[frames[1:], :, 2])
        apart_deg = angle_between_deg(normalised(rotated(poses[:-1], turned)), poses[1:, :, 2])
        drifts_deg2 = np.diff(head.drifts_deg2[frames])
        connected = drifts_deg2 < tuned.MAX_FOLLOWED_DRIFT_DEG2
        # Far from the picture's spot, a frame's pose depends on which things were matched in it.
        allowed_deg = 3 * np.sqrt(drifts_deg2) + 2 * (parallaxes_deg[:-1] + parallaxes_deg[1:])
        excess_deg = np.where(connected, apart_deg - allowed_deg, 0)
        breaks = np.flatnonzero(~connected | (excess_deg > (FLAT_LEAP_DEG if is_flat else SLIP_DEG)))
        runs = np.split(frames, breaks + 1)
        strengths = [sum(evidences[frame] ** 2 for frame in run.tolist()) for run in runs]
        losers = []
        for index, excess in enumerate(excess_deg[breaks]):
            weaker, stronger = sorted((index, index + 1), key=strengths.__getitem__)
            is_far_weaker = strengths[weaker] < FAR_WEAKER * strengths[stronger]
            if is_flat:
                lead = _correlation(track, runs[stronger]) - _correlation(track, runs[weaker])
                loses = excess > FLAT_LEAP_DEG and lead > tuned.TAKEOVER_LEAD / (2 if is_far_weaker else 1)
            else:
                loses = excess > (SLIP_DEG if is_far_weaker else LEAP_DEG)
            if loses:
                losers.append(weaker)
        if not losers:
            break
        kept = ~np.isin(frames, runs[min(losers, key=strengths.__getitem__)])
        frames, poses, parallaxes_deg = frames[kept], poses[kept], parallaxes_deg[kept]
    matches = {frame: track.matches[frame] for frame in frames.tolist()}
    return replace(track, matches=matches, maps={f: found for f, found in track.maps.items() if f in matches})


def _correlation(track: Track, run: Array) -> float:
    return float(np.median([track.maps[f].correlation for f in run.tolist() if f in track.maps] or [0]))


def _rough_pose(track: Track, matches: PointPairs) -> tuple[Array, float]:
    """The nearest rotation, at a tenth of the cost of a keyframe; and how far the matches lie from it."""
    rays, directions = track.camera.to_rays(matches.frame_px), track.scene.to_directions(matches.pano_px)
    pose = nearest_rotation(directions.T @ rays)
    return pose, float(angle_between_deg(rays @ pose.T, directions).mean())

"""Tell a picture that the wearer meets from one that only looks like it, such as another branch of a shop."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.surfaces.surface_map import LIKENESS, UNJUDGED, SurfaceMap
from etgtools.mapping.track import Track
from gazemodel.arrays import Array
from gazemodel.scene import Scene, angle_between_deg, normalised

SPOTS = (np.mgrid[:32, :24].reshape(2, -1).T + 0.5) / (32, 24)  # In frame widths and heights.
SAME_MOMENT_MS, SAME_STRETCH_MS, LEAP_DEG = 300, 1000, 20


def is_same_place(scene: Scene, maps: dict[int, SurfaceMap]) -> bool:
    """Paving and shop fronts look alike in many places, but then the rest of the view does not.

    A flat picture of a thing may have been taken against another background, so less of it need agree.
    """
    usual, best = np.percentile([each.agreement for each in maps.values()] or [1], (50, 90)) * (
        2 if scene.is_flat else 1
    )
    return bool(usual >= tuned.USUAL_AGREEMENT or best >= tuned.BEST_AGREEMENT)


def without_lookalikes(tracks: dict[int, Track]) -> dict[int, Track]:
    """Drop each picture that another one outshines all along, by showing the same things better.

    One that leads somewhere is on the route. Its neighbour outshines it now and then, so it loses only the
    stretches in which most of the view is unlike it too.
    """
    if len(tracks) < 2:
        return tracks
    kept = {}
    for number, track in tracks.items():
        others, stretches = (
            [other for other in tracks.values() if other is not track],
            list(_stretches(track)),
        )
        outshone = [_is_outshone(track, stretch, others) for stretch in stretches]
        if not all(outshone):
            frames = [
                frame
                for stretch, is_outshone in zip(stretches, outshone, strict=True)
                if not is_outshone or _agreement(track, stretch) >= tuned.USUAL_AGREEMENT
                for frame in stretch
            ]
            maps = {frame: track.maps[frame] for frame in frames if frame in track.maps}
            kept[number] = replace(
                track, matches={frame: track.matches[frame] for frame in frames}, maps=maps
            )
    return kept or tracks


def _stretches(track: Track) -> Iterator[list[int]]:
    """Runs of located frames with no pause in time and no leap on the picture."""
    head, frames = track.head, track.located_frames
    poses = np.array([track.keyframe(frame).pose for frame in frames.tolist()])
    turns = head.orientations[frames[:-1]].swapaxes(1, 2) @ head.orientations[frames[1:]]
    apart_deg = angle_between_deg(normalised((poses[:-1] @ turns)[..., 2]), normalised(poses[1:, :, 2]))
    breaks = np.flatnonzero((np.diff(head.times_ms[frames]) > SAME_STRETCH_MS) | (apart_deg > LEAP_DEG))
    return (stretch.tolist() for stretch in np.split(frames, breaks + 1))


def _agreement(track: Track, stretch: list[int]) -> float:
    return float(np.median([track.maps[frame].agreement for frame in stretch if frame in track.maps] or [1]))


def _is_outshone(track: Track, stretch: list[int], others: Sequence[Track]) -> bool:
    """Whether others do better in nearly all frames; or in most, and between them show all of the rest."""
    mapped = [frame for frame in stretch if frame in track.maps]
    allowed, unbeaten, needed = tuned.LEADING_SHARE * len(mapped), 0, 0
    for frame in mapped:
        is_beaten, is_covered = _standing(track, frame, others)
        unbeaten, needed = unbeaten + (not is_beaten), needed + (not is_beaten and not is_covered)
        if needed > allowed or unbeaten > len(mapped) / 2:
            return False
    return True


def _standing(track: Track, frame: int, others: Sequence[Track]) -> tuple[bool, bool]:
    """Whether another picture explains much of what this one does in a frame, and explains it better; and
    whether those that do no worse explain most of it between them."""
    times_ms = track.head.times_ms
    rays = track.camera.to_rays(SPOTS * track.camera.size_px) @ track.head.orientations[frame].T
    like, unlike = _verdicts(track, frame, rays)
    covered = np.zeros_like(like)
    for other in others:
        nearest = int(other.head.nearest_of(other.located_frames, times_ms[frame]))
        if abs(times_ms[nearest] - times_ms[frame]) > SAME_MOMENT_MS or nearest not in other.maps:
            continue
        their_like, their_unlike = _verdicts(other, nearest, rays)
        shared = np.count_nonzero(like & their_like)
        lead = np.count_nonzero(unlike & their_like) - np.count_nonzero(like & their_unlike)
        # With nothing shared, the other picture is of a thing in front, such as a page held in the hand.
        area = min(shared + lead, 4 * shared)
        if area > tuned.RIVAL_AREA * like.sum() and lead > tuned.RIVAL_LEAD * shared:
            return True, True
        covered |= their_like & (lead >= 0)
    return False, bool((like & covered).sum() > tuned.COVERED_SHARE * like.sum())


def _verdicts(track: Track, frame: int, stable_rays: Array) -> tuple[Array, Array]:
    """Where a frame clearly does look like the picture, and where it clearly does not."""
    found = track.maps[frame]
    points_px = track.camera.resized(*found.size_px.tolist()).to_pixels(
        stable_rays @ track.head.orientations[frame]
    )
    in_view = ((points_px >= 0) & (points_px < found.size_px)).all(axis=1)
    likeness = found.at(np.nan_to_num(points_px))[:, LIKENESS] * in_view
    return likeness > tuned.CLEAR_LIKENESS, (likeness < -tuned.CLEAR_LIKENESS) & (likeness > UNJUDGED)

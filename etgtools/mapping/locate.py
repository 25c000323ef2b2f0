"""Locate a video on a panorama."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import nearest_rotation, to_turns
from etgtools.mapping.matching.conflicts import without_conflicts
from etgtools.mapping.matching.locator import Locator
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.choosing import FrameChooser, TrackedFrame
from etgtools.mapping.motion.flow import DRIFT_DEG2_PER_FRAME, LOST_VARIANCE_DEG2
from etgtools.mapping.motion.scan import Batch, Scan, head_motion
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from etgtools.mapping.track import Track, TrackNotes
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Video
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene

Progress = Callable[[float], None]


def locate_video(
    video: Video | Path | str,
    panorama: Path | str,
    camera: Camera | None = None,
    settings: MappingSettings = MappingSettings(),
    progress: Progress | None = None,
) -> Track:
    """Find where the camera points throughout a video. This is the slow part of mapping, and needs no gaze.

    `camera` is the lens as far as it is known. `progress` is called with the share done.
    Raises `InputError` if no part of the video is found on the panorama.
    """
    with Scan(video, panorama, settings) as scan:
        return locate_scan(scan, Reference(panorama), camera, settings, progress)


def locate_scan(
    scan: Scan,
    reference: Reference,
    camera: Camera | None,
    settings: MappingSettings,
    progress: Progress | None,
) -> Track:
    """`locate_video`, for a video that is already being decoded."""
    video = scan.video
    size_px = video.width_px, video.height_px
    camera = camera.resized(*size_px) if camera else Camera.guessed(*size_px)
    locator, chooser, frames = Locator(reference, camera, settings), FrameChooser(), 0
    batches: list[Batch] = []
    for batch in scan:
        if settings.matcher == "keypoints":
            for index in np.flatnonzero(~batch.damaged).tolist():
                locator.add_alone(
                    TrackedFrame.alone(batch.greys[index], batch.chromas[index], frames + index)
                )
        else:
            for tracked in chooser.choose(batch, locator.viewing.camera if locator.viewing else camera):
                locator.add(tracked)
        frames += len(batch.greys)
        batches.append(replace(batch, greys=[], chromas=[]))
        if progress:
            progress(min(1, batch.times_ms[-1] / max(video.stated_duration_ms, 1)))
    viewing = locator.finish()
    if viewing is None:
        raise InputError(
            f"{video.path}: none of its {frames} frames was found on {reference.path}; check that the video "
            "was recorded at this place, in similar light"
        )
    if not _is_same_place(viewing.scene, list(locator.maps.values())):
        raise InputError(
            f"{video.path}: parts of it match {reference.path}, but most of every view does not, so the "
            "picture seems to be of another place; check the pairing"
        )
    notes = TrackNotes(
        video=str(video.path.absolute()),
        panorama=str(reference.path.absolute()),
        damaged_frames=sum(int(batch.damaged.sum()) for batch in batches),
        stated_duration_ms=video.stated_duration_ms,
        lens_zoom=1.0 if camera.source == "guess" else viewing.camera.focal_px[0] / camera.focal_px[0],
        width_sd_deg=locator.finder.width_sd_deg,
    )
    matches = {frame: matches for frame, (matches, _) in locator.located.items()}
    track = Track(viewing, head_motion(batches, viewing.camera), matches, notes, maps=locator.maps)
    if settings.matcher == "keypoints":
        return _without_tracking(track)
    return without_conflicts(track)


def _is_same_place(scene: Scene, maps: list[SurfaceMap]) -> bool:
    """Paving and shop fronts look alike in many places, but then the rest of the view does not.

    A flat picture of a thing may have been taken against another background, so less of it need agree.
    """
    usual, best = np.percentile([each.agreement for each in maps] or [1], (50, 90)) * (
        2 if scene.is_flat else 1
    )
    return bool(usual >= tuned.USUAL_AGREEMENT or best >= tuned.BEST_AGREEMENT)


def _turns_between(track: Track, frames: Array) -> Array:
    """The turn from each of these located frames to the next, by their matches."""
    poses = np.array([track.keyframe(frame).pose for frame in frames.tolist()])
    return to_turns(nearest_rotation(np.linalg.solve(poses[:-1], poses[1:])))


def _without_tracking(track: Track) -> Track:
    """Take the head's turn from consecutive located frames, to map the gaze between two of them."""
    frames, head = track.located_frames, track.head
    turns, variances_deg2 = np.zeros_like(head.turns), np.full(len(head.turns), LOST_VARIANCE_DEG2)
    adjacent = np.diff(frames) == 1
    turns[frames[1:][adjacent]] = _turns_between(track, frames)[adjacent]
    variances_deg2[frames[1:][adjacent]] = 25 * DRIFT_DEG2_PER_FRAME
    return replace(track, head=replace(head, turns=turns, variances_deg2=variances_deg2))

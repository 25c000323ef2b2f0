"""Locate a video on a panorama, or on each of the pictures that it meets."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from etgtools.mapping.geometry.rotations import nearest_rotation, to_turns
from etgtools.mapping.matching.conflicts import without_conflicts
from etgtools.mapping.matching.locator import Locator
from etgtools.mapping.matching.lookalikes import is_same_place, without_lookalikes
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.matching.scout import Scout
from etgtools.mapping.matching.shortlist import CHECKED_PICTURES, needs_fine_index
from etgtools.mapping.motion.choosing import FrameChooser, TrackedFrame
from etgtools.mapping.motion.flow import DRIFT_DEG2_PER_FRAME, LOST_VARIANCE_DEG2
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import Batch, Scan, head_motion, needs_large_frames
from etgtools.mapping.settings import MOST_PICTURES, MappingSettings
from etgtools.mapping.track import Pixels, Track, TrackNotes
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Video
from gazemodel.arrays import Array
from gazemodel.errors import InputError

SAME_LENS_SHARE = 0.02
Progress = Callable[[float], None]
Pictures = Sequence[tuple[Path, MappingSettings]]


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
    return locate_pictures(video, [(Path(panorama), settings)], camera, progress)[0]


def locate_pictures(
    video: Video | Path | str, pictures: Pictures, camera: Camera | None, progress: Progress | None = None
) -> dict[int, Track]:
    """`locate_video` for any number of pictures. Each that the video meets has a track, under its number."""
    with scan_for(video, pictures) as scan:
        return locate_scan(scan, pictures, camera, progress)


def scan_for(video: Video | Path | str, pictures: Pictures) -> Scan:
    """A scan whose frames are large enough for every picture."""
    if not 0 < len(pictures) <= MOST_PICTURES:
        raise InputError(
            f"a recording takes from 1 to {MOST_PICTURES} pictures, not {len(pictures)}; "
            "cut a longer walk into trials"
        )
    return Scan(video, *max(pictures, key=lambda picture: needs_large_frames(*picture)))


def locate_scan(
    scan: Scan, pictures: Pictures, camera: Camera | None, progress: Progress | None
) -> dict[int, Track]:
    """`locate_pictures`, for a video that is already being decoded."""
    video = scan.video
    size_px = video.width_px, video.height_px
    camera = camera.resized(*size_px) if camera else Camera.guessed(*size_px)
    references, is_tracked = [Reference(path) for path, _ in pictures], pictures[0][1].matcher == "tracking"
    fine = [len(pictures) > 1 and needs_fine_index(reference) for reference in references]
    with ThreadPoolExecutor(1) as ahead:
        if len(pictures) <= CHECKED_PICTURES:  # Of more, the video may never meet most.
            ahead.map(Reference.index, references, fine)
        locators = [
            Locator(reference, camera, settings, is_fine)
            for reference, (_, settings), is_fine in zip(references, pictures, fine, strict=True)
        ]
        batches = list(_fed(scan, locators, camera, is_tracked, progress))
    tracks, heads, is_alike = {}, list[tuple[Camera, HeadMotion]](), False
    for number, locator in enumerate(locators):
        viewing = locator.finish(insist=len(locators) == 1)
        if viewing is None or not is_same_place(viewing.scene, locator.maps):
            is_alike |= viewing is not None
            continue
        notes = TrackNotes(
            video=str(video.path.absolute()),
            panorama=str(locator.reference.path.absolute()),
            damaged_frames=sum(int(batch.damaged.sum()) for batch in batches),
            stated_duration_ms=video.stated_duration_ms,
            lens_zoom=1.0 if camera.source == "guess" else viewing.camera.focal_px[0] / camera.focal_px[0],
            width_sd_deg=locator.finder.width_sd_deg,
        )
        matches = {frame: matches for frame, (matches, _) in locator.located.items()}
        track = Track(viewing, _head(batches, viewing.camera, heads), matches, notes, maps=locator.maps)
        track = replace(track, pixels=Pixels(locator.reference, scan.stills))
        tracks[number] = (
            without_conflicts(track, locator.evidences) if is_tracked else _without_tracking(track)
        )
    if tracks:
        return without_lookalikes(tracks)
    shown = pictures[0][0] if len(pictures) == 1 else f"any of the {len(pictures)} pictures"
    if is_alike:
        raise InputError(
            f"{video.path}: parts of it match {shown}, but most of every view does not, so the "
            "picture seems to be of another place; check that this picture belongs to this video"
        )
    raise InputError(
        f"{video.path}: none of its {sum(len(batch.times_ms) for batch in batches)} frames was found on "
        f"{shown}; check that the video was recorded at this place, in similar light"
    )


def _fed(
    scan: Scan, locators: list[Locator], camera: Camera, is_tracked: bool, progress: Progress | None
) -> Iterator[Batch]:
    """Give the locators their frames. What is left of each batch is the head's motion."""
    chooser, frames = FrameChooser(), 0
    taker = Scout(locators, camera) if len(locators) > 1 and is_tracked else locators[0]

    def is_smooth() -> bool:
        return len(locators) == 1 and locators[0].is_smooth

    for batch in scan:
        if is_tracked:
            surest = max(locators, key=lambda locator: len(locator.located))
            for tracked in chooser.choose(
                batch, surest.viewing.camera if surest.viewing else camera, is_smooth
            ):
                taker.add(tracked)
        else:
            for index in np.flatnonzero(~batch.damaged).tolist():
                alone = TrackedFrame.alone(batch.greys[index], batch.chromas[index], frames + index)
                for locator in locators:
                    locator.add_alone(alone)
        frames += len(batch.greys)
        yield replace(batch, greys=[], chromas=[])
        if progress:
            progress(min(1, batch.times_ms[-1] / max(scan.video.stated_duration_ms, 1)))


def _head(batches: list[Batch], camera: Camera, known: list[tuple[Camera, HeadMotion]]) -> HeadMotion:
    """Pictures that measure about the same lens share one head motion."""
    for other, head in known:
        if abs(other.focal_px[0] / camera.focal_px[0] - 1) < SAME_LENS_SHARE:
            return head
    known.append((camera, head_motion(batches, camera)))
    return known[-1][1]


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

"""Locate a video on a panorama."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from etgtools.files.images import image_size
from etgtools.mapping.flow import DRIFT_DEG2_PER_FRAME, LOST_VARIANCE_DEG2
from etgtools.mapping.head import HeadMotion
from etgtools.mapping.locator import Locator
from etgtools.mapping.matcher import Glimpse
from etgtools.mapping.reference import Reference, looks_flat
from etgtools.mapping.rotations import nearest_rotation, to_turns
from etgtools.mapping.scan import Batch, GlimpseChooser, Scan
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.track import Track
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Video
from gazemodel.arrays import Array
from gazemodel.errors import InputError

WORKING_FOCAL_PX = 277  # 320 px across a 60 degree lens.
GUESSED_WIDTH_DEG = 65


def guessed_camera(width_px: int, height_px: int) -> Camera:
    """A start for a lens about which nothing is known."""
    side_px = max(width_px, height_px)
    focal_px = Camera.pinhole(side_px, side_px, GUESSED_WIDTH_DEG).focal_px
    return replace(Camera.pinhole(width_px, height_px, GUESSED_WIDTH_DEG, "guess"), focal_px=focal_px)


def working_size(camera: Camera, detailed: bool) -> tuple[int, int]:
    """The size at which frames are matched. A flat picture may fill little of a frame, so it gets `detailed`."""
    scale = WORKING_FOCAL_PX / camera.focal_px[0] * (1.5 if camera.source == "guess" else 1)
    scale = max(scale, 240 / min(camera.width_px, camera.height_px))
    scale = min(scale * (2 if detailed else 1), 720 / max(camera.width_px, camera.height_px))
    halved = 2.0 ** round(np.log2(scale))
    scale = halved if abs(np.log(scale / halved)) < 0.12 else scale
    return round(camera.width_px * scale), round(camera.height_px * scale)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Our arrays are too small to share out: OpenCV's and BLAS's own threads would only spin."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(threads)


def locate_video(
    video: Video | Path | str,
    panorama: Path | str,
    camera: Camera | None = None,
    settings: MappingSettings | None = None,
    progress: Callable[[float], None] | None = None,
) -> Track:
    """Find where the camera points throughout a video. This is the slow part of mapping, and needs no gaze.

    `camera` is the lens as far as it is known. `progress` is called with the share done.
    Raises `InputError` if no part of the video is found on the panorama.
    """
    video, settings = video if isinstance(video, Video) else Video(video), settings or MappingSettings()
    camera = (camera or guessed_camera(video.width_px, video.height_px)).resized(
        video.width_px, video.height_px
    )
    width_px, height_px = image_size(Path(panorama))
    size_px = working_size(camera, detailed=looks_flat(width_px, height_px) or settings.projection == "flat")
    batches: list[Batch] = []
    with one_thread_each(), Scan(video, size_px, settings.threads) as scan:
        locator, chooser, frames = Locator(Reference(panorama), camera, settings), GlimpseChooser(), 0
        for batch in scan:
            if settings.matcher == "keypoints":
                for index in np.flatnonzero(~batch.damaged).tolist():
                    locator.add_alone(Glimpse.alone(batch.greys[index], frames + index))
            else:
                for glimpse in chooser.choose(batch, locator.optics.camera if locator.optics else camera):
                    locator.add(glimpse)
            frames += len(batch.greys)
            batches.append(replace(batch, greys=[]))
            if progress:
                progress(min(1, batch.times_ms[-1] / max(video.stated_duration_ms, 1)))
        optics = locator.finish()
        if optics is None:
            raise InputError(
                f"{video.path}: none of its {frames} frames was found on {panorama}; check that the video was "
                "recorded at this place, in similar light"
            )
        matches = {frame: matches for frame, (matches, _) in locator.located.items()}
        notes = _notes(video, Path(panorama), batches) | {"width_sd_deg": locator.finder.width_sd_deg}
        track = Track(optics, head_motion(batches, optics.camera), matches, notes)
        return _without_tracking(track) if settings.matcher == "keypoints" else _with_true_gain(track)


def head_motion(batches: list[Batch], camera: Camera) -> HeadMotion:
    turns, variances_deg2 = zip(*(batch.turns(camera) for batch in batches), strict=True)
    times_ms = np.concatenate([batch.times_ms for batch in batches])
    return HeadMotion(times_ms, np.concatenate(turns), np.concatenate(variances_deg2))


def _notes(video: Video, panorama: Path, batches: list[Batch]) -> dict[str, object]:
    return {
        "video": str(video.path.absolute()),
        "panorama": str(panorama.absolute()),
        "damaged_frames": sum(int(batch.damaged.sum()) for batch in batches),
        "stated_duration_ms": video.stated_duration_ms,
    }


def _turns_between(track: Track, frames: Array) -> Array:
    """The turn from each of these located frames to the next, by their matches."""
    poses = np.array([track.keyframe(frame).pose for frame in frames.tolist()])
    return to_turns(nearest_rotation(np.linalg.solve(poses[:-1], poses[1:])))


def _with_true_gain(track: Track) -> Track:
    """Flow overstates turns by a percent or two, as the camera swings round the neck. The matches tell how much."""
    frames, head = track.located_frames[:300], track.head
    if len(frames) < 10 or track.scene.is_flat:
        return track
    matched = _turns_between(track, frames)
    tracked = to_turns(head.orientations[frames[:-1]].swapaxes(1, 2) @ head.orientations[frames[1:]])
    sound = np.linalg.norm(matched - tracked, axis=1) < 0.005 + 0.08 * np.linalg.norm(tracked, axis=1)
    matched, tracked = matched[sound, :2], tracked[sound, :2]
    gain = ((matched * tracked).sum() + 0.01) / ((tracked**2).sum() + 0.01)
    return replace(track, head=replace(head, turns=head.turns * (gain, gain, 1)))


def _without_tracking(track: Track) -> Track:
    """Take the head's turn from consecutive located frames, so that gaze between two of them can be mapped."""
    frames, head = track.located_frames, track.head
    turns, variances_deg2 = np.zeros_like(head.turns), np.full(len(head.turns), LOST_VARIANCE_DEG2)
    adjacent = np.diff(frames) == 1
    turns[frames[1:][adjacent]] = _turns_between(track, frames)[adjacent]
    variances_deg2[frames[1:][adjacent]] = 25 * DRIFT_DEG2_PER_FRAME
    return replace(track, head=HeadMotion(head.times_ms, turns, variances_deg2))

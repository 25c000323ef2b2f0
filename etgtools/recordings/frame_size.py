"""The size of the frame that gaze pixels refer to, which most SMI exports do not state."""

from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from etgtools.recordings.clocks import FrameTimes
from etgtools.recordings.recording import Recording, same_shape
from gazemodel.arrays import Array
from gazemodel.errors import InputError

LEAST_SHARE_IN_FRAME = 0.4
FEWEST_TO_JUDGE = 600
USUAL_WIDTHS_PX = (320, 640, 800, 960, 1280, 1600, 1920)
ETG_SIZES_PX = {24: (1280, 960), 30: (960, 720)}  # By frames a second.
# The middle of a frame of the other size lies at 0.375 or 0.67 of this one's width.
CENTRAL_SHARES = 0.4, 0.6


def scaled(recording: Recording, size_px: tuple[int, int] | None) -> Recording:
    """The recording in the pixels of a video that may have been scaled since it was filmed."""
    own_px, samples = recording.frame_size_px, recording.samples
    if size_px is None or recording.coordinates == "degrees" or own_px == tuple(size_px):
        return recording
    xy = samples[["x_px", "y_px"]].to_numpy()
    if own_px is None:
        seen = samples[["x_px", "y_px"]].dropna().to_numpy()
        if len(seen) > 100 and (seen < size_px).all(axis=1).mean() < LEAST_SHARE_IN_FRAME:
            raise InputError(
                f"{recording.path}: most gaze lies outside the video's {size_px[0]}x{size_px[1]} px; if the "
                "video was scaled down, set `frame_size_px` to the size at which it was filmed"
            )
        # Gaze that sits in the middle of the glasses' own frame, but not of the video's, tells even more.
        usual = _size_at_frame_rate(recording) if recording.device == "SMI ETG" else None
        recording = replace(recording, frame_size_px=size_px, is_size_assumed=True)
        if usual and len(seen) > FEWEST_TO_JUDGE and not _is_central(recording, size_px):
            raise scaled_video(recording, usual[0][0] / size_px[0])
        return recording
    if not same_shape(own_px, size_px):
        raise InputError(
            f"{recording.path}: the gaze refers to frames of {own_px[0]}x{own_px[1]} px, a different shape "
            f"from {size_px[0]}x{size_px[1]}; use its own video, uncropped, or correct `frame_size_px`"
        )
    x_px, y_px = ((xy + 0.5) * size_px / own_px - 0.5).T
    return replace(recording, samples=samples.assign(x_px=x_px, y_px=y_px), frame_size_px=size_px)


def may_be_scaled(recording: Recording, frame_times_ms: Array) -> bool:
    """Whether nothing vouches for the video's size: not the export, nor that the glasses film just so."""
    rate = round(1000 / np.median(np.diff(frame_times_ms))) if len(frame_times_ms) > 1 else 0
    is_native = recording.device == "SMI ETG" and ETG_SIZES_PX.get(rate) == recording.frame_size_px
    return recording.is_size_assumed and not is_native


def scaled_video(recording: Recording, scale: float) -> InputError:
    """The error for gaze whose frames seem `scale` times as large as the video's."""
    width_px, height_px = recording.frame_size_px or (1, 1)
    likely_px = min(USUAL_WIDTHS_PX, key=lambda usual_px: abs(np.log(usual_px / width_px / scale)))
    return InputError(
        f"{recording.path}: its gaze fits frames {scale:.1f} times as large as the video's {width_px}x"
        f"{height_px} px, so the video seems to have been scaled; set `frame_size_px` to the size at which "
        f"it was filmed, perhaps {likely_px}x{round(likely_px * height_px / width_px)}"
    )


def _is_central(recording: Recording, size_px: tuple[int, int]) -> bool:
    return bool(CENTRAL_SHARES[0] < recording.samples["x_px"].median() / size_px[0] < CENTRAL_SHARES[1])


def with_frame_size(recording: Recording) -> Recording:
    """Fill in the frame size of SMI glasses gaze that has none, with a note that says where it is from.

    It is that of the video which the export names, if that lies beside it, or else the one at which the
    glasses film at this frame rate. Where neither tells, the recording is returned as it is.

    The glasses film 1280x960 px at 24 frames a second, and 960x720 at 30. The rate counts only if the median
    gaze lies in the middle fifth of that width.
    """
    if recording.frame_size_px or recording.device != "SMI ETG" or recording.coordinates != "scene":
        return recording
    if not (found := _size_of_video(recording) or _size_at_frame_rate(recording)):
        return recording
    (width_px, height_px), source = found
    note = f"Frames are taken as {width_px}x{height_px} px, {source}; `frame_size_px` overrides this."
    return replace(scaled(recording, (width_px, height_px)), notes=(*recording.notes, note))


def _size_of_video(recording: Recording) -> tuple[tuple[int, int], str] | None:
    path = recording.path.parent / PureWindowsPath(recording.stimulus or "").name
    if not path.is_file():
        return None
    from etgtools.recordings.video import Video

    try:
        video = Video(path)
    except InputError:
        return None
    return (video.width_px, video.height_px), f"the size of {path.name}"


def _size_at_frame_rate(recording: Recording) -> tuple[tuple[int, int], str] | None:
    """The rate alone could mislead, so the gaze must also gather round the middle of such a frame."""
    if not isinstance(recording.clock, FrameTimes):
        return None
    steps_ms = np.diff(recording.clock.frame_ms)
    if recording.samples["x_px"].isna().all() or not (steps_ms > 0).any():
        return None
    rate = round(1000 / np.median(steps_ms[steps_ms > 0]))
    size_px = ETG_SIZES_PX.get(rate)
    if size_px is None or not _is_central(recording, size_px):
        return None
    return size_px, f"as the glasses film at {rate} frames a second"

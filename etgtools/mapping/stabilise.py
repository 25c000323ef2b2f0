"""Take the head's turn out of gaze, so that a fixation holds still."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import Scan, head_motion, working_size
from etgtools.mapping.motion.slip import drift_deg_s
from etgtools.mapping.sync.estimate import Sync, estimate_sync
from etgtools.mapping.sync.scale import gaze_scale
from etgtools.recordings.camera import Camera
from etgtools.recordings.frame_size import may_be_scaled, scaled_video
from etgtools.recordings.recording import Recording
from etgtools.recordings.video import Video
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import to_yaw_pitch

# In frame widths. Trackers report gaze a little past the frame; beyond that it is noise.
MAX_PAST_FRAME = 0.4
LONGEST_SLIDE_MS = 500
LEVELLING = "60s"


@dataclass(frozen=True)
class TimedRays:
    """Every sample's time on the video's clock, which samples are `seen`, and the camera rays of
    those, with the doubt about their timing."""

    video_time_ms: Array
    seen: Array
    rays: Array
    sync: Sync
    doubt_ms: Array

    @classmethod
    def of(cls, recording: Recording, head: HeadMotion, camera: Camera, sync: Sync) -> "TimedRays":
        video_time_ms, (frame_px, seen) = (
            recording.video_time_ms(head.times_ms),
            _seen_gaze(recording, camera),
        )
        rays, doubt_ms = camera.to_rays(frame_px[seen]), sync.doubt_ms(video_time_ms[seen])
        return cls(video_time_ms - sync.late_ms(video_time_ms), seen, rays, sync, doubt_ms)

    def spread(self, values: Array, missing: object = np.nan) -> Array:
        """Values for the seen samples, laid out for all of them."""
        everyone = np.full((len(self.seen), *values.shape[1:]), missing, values.dtype)
        everyone[self.seen] = values
        return everyone


def _seen_gaze(recording: Recording, camera: Camera) -> tuple[Array, Array]:
    if recording.frame_size_px not in (None, camera.size_px):
        raise InputError(
            f"{recording.path}: was read for frames of another size than the video's, {camera.size_px}; "
            "read it with the video's size as frame_size_px"
        )
    frame_px, half_px = recording.samples[["x_px", "y_px"]].to_numpy(float), np.divide(camera.size_px, 2)
    return frame_px, (np.abs(frame_px - half_px) - half_px < MAX_PAST_FRAME * camera.width_px).all(axis=1)


def measure_sync(
    recording: Recording, head: HeadMotion, camera: Camera, offset_ms: float | None = None
) -> Sync:
    """How late the gaze is, unless `offset_ms` says so. Gaze that cannot belong to this video is refused."""
    frame_px, seen = _seen_gaze(recording, camera)
    times_ms, frame_px = recording.video_time_ms(head.times_ms)[seen], frame_px[seen]
    if may_be_scaled(recording, head.times_ms) and (scale := gaze_scale(head, camera, times_ms, frame_px)):
        raise scaled_video(recording, scale)
    if offset_ms is not None:
        return Sync("given", offset_ms)
    sync = estimate_sync(head, times_ms, camera.to_rays(frame_px))
    if sync.verdict == "unrelated":
        raise InputError(
            f"{recording.path}: the eye does not counter-rotate when the head turns in the video, so the two "
            "do not seem to be from one recording; check that they belong together and check "
            "`frame_size_px`, or set `sync_offset_ms` to 0 to map them anyway"
        )
    return sync


def steps_deg(before: Array, after: Array) -> Array:
    """How far right and up it is from each direction to the next."""
    (yaw, pitch), (next_yaw, next_pitch) = to_yaw_pitch(before), to_yaw_pitch(after)
    right = ((next_yaw - yaw + np.pi) % (2 * np.pi) - np.pi) * np.cos((pitch + next_pitch) / 2)
    return np.degrees(np.column_stack([right, next_pitch - pitch]))


def tracked_steps_deg(timed: TimedRays, head: HeadMotion, slides: Array | None = None) -> Array:
    """The steps between seen samples, with the head's turn removed, along the camera's own axes.

    `slides` (see `Placed`) also remove the wearer's movement, so that gaze which rests on a thing holds
    still.
    """
    times_ms = timed.video_time_ms[timed.seen]
    orientations = head.orientation_at(times_ms)
    stable = rotated(orientations[1:], timed.rays[1:])
    if slides is not None:
        stable = stable - slides[1:] * np.diff(times_ms).clip(0, LONGEST_SLIDE_MS)[:, None]
    return steps_deg(timed.rays[:-1], rotated(orientations[:-1].swapaxes(1, 2), stable))


def trace_of(
    recording: Recording, timed: TimedRays, head: HeadMotion, steps: Array, directions: Array
) -> pd.DataFrame:
    """Lay the steps end to end, as yaw and pitch. `directions` give the start, and keep pitch level."""
    yaw_deg, pitch_deg = np.degrees(to_yaw_pitch(directions))
    steps = np.vstack([np.zeros((min(1, len(directions)), 2)), steps])
    up_deg = np.cumsum(steps[:, 1])
    index = pd.to_timedelta(timed.video_time_ms[timed.seen], "ms")
    up_deg -= (
        pd.Series(up_deg - pitch_deg, index.sort_values()).rolling(LEVELLING, center=True).mean().to_numpy()
    )
    right_deg = yaw_deg[:1] + np.cumsum(steps[:, 0] / np.cos(np.radians(up_deg.clip(-80, 80))))
    x_deg, y_deg = timed.spread(np.column_stack([right_deg, up_deg])).T
    return recording.samples.assign(
        x_deg=x_deg, y_deg=y_deg, drift_deg_s=drift_deg_s(head, timed.video_time_ms)
    )


def stabilise_gaze(video: Video | Path | str, recording: Recording) -> pd.DataFrame:
    """The samples with `x_deg, y_deg`, from which the head's turn in the video is removed.

    This needs no panorama. Gaze from before or after the video is left empty.
    """
    video = video if isinstance(video, Video) else Video(video)
    camera = recording.camera_for(video.width_px, video.height_px)
    if camera is None:
        raise InputError(
            f"{recording.path}: the camera's lens is unknown; give its width in degrees as `field_deg`"
        )
    with Scan(video, working_size(*video.size_px, flat=False)) as scan:
        head = head_motion([replace(batch, greys=[], chromas=[]) for batch in scan], camera)
    timed = TimedRays.of(recording, head, camera, measure_sync(recording, head, camera))
    trace = trace_of(recording, timed, head, tracked_steps_deg(timed, head), timed.rays)
    trace.loc[head.unseen_deg2(timed.video_time_ms) > 1, ["x_deg", "y_deg"]] = np.nan
    return trace

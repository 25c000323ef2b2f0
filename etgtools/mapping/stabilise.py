"""Take the head's turn out of gaze, so that a fixation holds still."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import Scan, head_motion
from etgtools.mapping.motion.slip import drift_deg_s
from etgtools.mapping.settings import MappingSettings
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
    def of(
        cls, recording: Recording, head: HeadMotion, camera: Camera, sync_offset_ms: float | None = None
    ) -> "TimedRays":
        video_time_ms = recording.video_time_ms(head.times_ms)
        frame_px, size_px = (
            recording.samples[["x_px", "y_px"]].to_numpy(float),
            (camera.width_px, camera.height_px),
        )
        if recording.frame_size_px not in (None, size_px):
            raise InputError(
                f"{recording.path}: was read for frames of another size than the video's, {size_px}; "
                "read it with the video's size as frame_size_px"
            )
        past_px = np.abs(frame_px - np.divide(size_px, 2)) - np.divide(size_px, 2)
        seen = (past_px < MAX_PAST_FRAME * camera.width_px).all(axis=1)
        doubtful = may_be_scaled(recording, head.times_ms)
        if doubtful and (scale := gaze_scale(head, camera, video_time_ms[seen], frame_px[seen])):
            raise scaled_video(recording, scale)
        rays = camera.to_rays(frame_px[seen])
        sync = (
            estimate_sync(head, video_time_ms[seen], rays)
            if sync_offset_ms is None
            else Sync("given", sync_offset_ms)
        )
        if sync.verdict == "unrelated":
            raise InputError(
                f"{recording.path}: the eye never turns against the head's movement in the video, so "
                "they do not seem to be from one recording; check the pairing and `frame_size_px`, or insist "
                "with `sync_offset_ms` 0"
            )
        return cls(
            video_time_ms - sync.late_ms(video_time_ms), seen, rays, sync, sync.doubt_ms(video_time_ms[seen])
        )

    def spread(self, values: Array, missing: object = np.nan) -> Array:
        """Values for the seen samples, laid out for all of them."""
        everyone = np.full((len(self.seen), *values.shape[1:]), missing, values.dtype)
        everyone[self.seen] = values
        return everyone


def steps_deg(before: Array, after: Array) -> Array:
    """How far right and up it is from each direction to the next."""
    (yaw, pitch), (next_yaw, next_pitch) = to_yaw_pitch(before), to_yaw_pitch(after)
    right = ((next_yaw - yaw + np.pi) % (2 * np.pi) - np.pi) * np.cos((pitch + next_pitch) / 2)
    return np.degrees(np.column_stack([right, next_pitch - pitch]))


def tracked_steps_deg(timed: TimedRays, head: HeadMotion) -> Array:
    """The steps between seen samples, with the head's turn removed, along the camera's own axes."""
    orientations = head.orientation_at(timed.video_time_ms[timed.seen])
    carried = rotated(orientations[:-1].swapaxes(1, 2), rotated(orientations[1:], timed.rays[1:]))
    return steps_deg(timed.rays[:-1], carried)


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
    with Scan(video, None, MappingSettings()) as scan:
        head = head_motion([replace(batch, greys=[]) for batch in scan], camera)
    timed = TimedRays.of(recording, head, camera)
    trace = trace_of(recording, timed, head, tracked_steps_deg(timed, head), timed.rays)
    trace.loc[head.unseen_deg2(timed.video_time_ms) > 1, ["x_deg", "y_deg"]] = np.nan
    return trace

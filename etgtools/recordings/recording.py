"""The one form that every export is read into."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FixedStart, VideoClock
from etgtools.recordings.options import Coordinates
from etgtools.recordings.samples import sample_period_ms
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene.sphere import to_yaw_pitch

STREAMS = ("samples", "markers", "pupil")
NOT_ON_VIDEO = {
    "reference": "was already mapped onto a reference image; `etg events` gives its fixations there",
    "screen": "is from a screen tracker; if it is scene-video gaze after all, set `coordinates` to scene",
    "degrees": "is in degrees; export it in the video's pixels",
}


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """One participant's gaze in one trial.

    `samples` has `time_ms, x_px, y_px, blink`, with no position in blinks and loss; where the
    `coordinates` are `degrees` it has `x_deg, y_deg` for the pixels. `events` are the vendor's own, if the
    export has them. `field_deg` is the device's nominal width of view, and `camera` a full lens model.
    `clock` is None if the export does not say when its video began. `notes` are for the user to read.

    Further streams share the samples' `time_ms`, at rates of their own, and are None where the export has
    none. `markers` has a `name` for each moment. `pupil` has the diameter as `pupil_mm` or `pupil_px`,
    then each eye's as `left_mm` and `right_mm`, say. It is as the tracker measured it, in blinks too.
    """

    name: str
    samples: pd.DataFrame
    path: Path = Path()
    device: str = ""
    coordinates: Coordinates | Literal["degrees"] | None = "scene"
    participant: str | None = None
    trial: str | None = None
    stimulus: str | None = None
    frame_size_px: tuple[int, int] | None = None
    field_deg: float | None = None
    camera: Camera | None = None
    clock: VideoClock | None = None
    events: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    markers: pd.DataFrame | None = None
    pupil: pd.DataFrame | None = None
    is_size_assumed: bool = False  # Nothing states `frame_size_px`, so it is taken to be the video's.

    def __repr__(self) -> str:
        seconds = np.ptp(self.samples["time_ms"].to_numpy()) / 1000 if len(self.samples) else 0
        return f"<Recording {self.name!r}: {len(self.samples)} samples, {seconds:.1f} s, {self.device}>"

    def camera_for(self, width_px: int, height_px: int) -> Camera | None:
        """The recording's own calibration, else the device's nominal lens, for frames of this size."""
        if self.camera and same_shape((self.camera.width_px, self.camera.height_px), (width_px, height_px)):
            return self.camera.resized(width_px, height_px)
        return Camera.pinhole(width_px, height_px, self.field_deg) if self.field_deg else None

    def video_time_ms(self, frame_times_ms: Array) -> Array:
        """Each sample's time on the video's clock. Without a `clock` both are taken to start together."""
        self.require_scene_gaze()
        time_ms = self.samples["time_ms"].to_numpy(float)
        return (self.clock or FixedStart()).video_time_ms(time_ms, np.asarray(frame_times_ms, float))

    def trimmed(self, start_ms: float | None = None, end_ms: float | None = None) -> "Recording":
        """Every stream from `start_ms` to `end_ms`, and the events wholly within. Times do not change."""
        first, last = -np.inf if start_ms is None else start_ms, np.inf if end_ms is None else end_ms
        streams = {name: table for name in STREAMS if (table := getattr(self, name)) is not None}
        kept = {name: table[table["time_ms"].between(first, last)] for name, table in streams.items()}
        if kept["samples"].empty and not self.samples.empty:
            raise InputError(
                f"{self.path}: no gaze from {first:g} to {last:g} ms, as the recording ends at "
                f"{self.samples['time_ms'].iloc[-1]:.0f} ms; check the start and the end"
            )
        if self.events is not None:
            kept["events"] = self.events[(self.events["start_ms"] >= first) & (self.events["end_ms"] <= last)]
        return replace(self, **{name: table.reset_index(drop=True) for name, table in kept.items()})

    def gaze_deg(self) -> pd.DataFrame:
        """The samples with `x_deg` (right) and `y_deg` (up) from the camera's axis. Head turns remain."""
        self.require_samples()
        if self.coordinates == "degrees":
            return self.samples
        lacking = [] if self.frame_size_px else ["`frame_size_px` (its size in pixels)"]
        camera = self.camera_for(*self.frame_size_px) if self.frame_size_px else self.camera
        lacking += [] if camera or self.field_deg else ["`field_deg` (its width in degrees)"]
        if lacking or camera is None:
            raise InputError(
                f"{self.path}: the file does not describe the camera or screen, so the gaze cannot be "
                f"converted to degrees; give {' and '.join(lacking)}"
            )
        yaw_rad, pitch_rad = to_yaw_pitch(camera.to_rays(self.samples[["x_px", "y_px"]].to_numpy(float)))
        return self.samples.assign(x_deg=np.degrees(yaw_rad), y_deg=np.degrees(pitch_rad))

    def to_table(self) -> pd.DataFrame:
        """The samples as a plain table that `read_recording` reads back, with their tie to the video."""
        self.require_samples()
        table = self.samples.astype({"time_ms": float, "blink": int})
        if self.pupil is not None:
            # The eyes may have times of their own; further off than a sample, a size is not this sample's.
            within_ms = sample_period_ms(self.pupil["time_ms"].to_numpy())
            sizes = self.pupil.iloc[:, :2]
            table = pd.merge_asof(table, sizes, on="time_ms", direction="nearest", tolerance=within_ms)
        if self.coordinates in ("reference", "screen"):
            return table.assign(coordinates=self.coordinates)
        return table.assign(**self.clock.columns(table["time_ms"].to_numpy())) if self.clock else table

    def require_samples(self) -> None:
        if self.samples.empty:
            raise InputError(
                f"{self.path}: this export holds events, not gaze samples; "
                "read it with `etg events`, or export the raw data"
            )

    def require_scene_gaze(self) -> None:
        self.require_samples()
        if self.coordinates in NOT_ON_VIDEO:
            raise InputError(
                f"{self.path}: not gaze on a scene video, as it {NOT_ON_VIDEO[self.coordinates]}"
            )


def same_shape(a_px: tuple[int, int], b_px: tuple[int, int]) -> bool:
    """Whether one frame size is the other one scaled, not cropped."""
    return abs(a_px[0] * b_px[1] / (a_px[1] * b_px[0]) - 1) < 0.005

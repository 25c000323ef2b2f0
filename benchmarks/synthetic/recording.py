"""Render an SMI ETG recording, with known truth, from any equirectangular panorama."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import pandas as pd

from benchmarks.synthetic.begaze import write_legacy_export, write_raw_export
from benchmarks.synthetic.filming import PasserBy, View, relit, smeared, write_video
from benchmarks.synthetic.observers import Habits, Sights, gaze_angles_deg, look_around
from benchmarks.synthetic.wearer import Wearer
from etgtools.files.writing import write_table
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import Scene, from_yaw_pitch, normalised, to_yaw_pitch


@dataclass(frozen=True)
class RenderSettings:
    """The defaults give a short, small and easy recording."""

    seconds: float = 4.0
    seed: int = 0
    frame_size_px: tuple[int, int] = (320, 240)
    fps: float = 24.0
    gaze_hz: float = 60.0
    dialect: Literal["raw", "legacy"] = "raw"
    habits: Habits = Habits()
    gaze_noise_deg: float = 0.06
    gaze_offset_deg: tuple[float, float] = (0.0, 0.0)  # Slipped glasses: right and down.
    gaze_lag_ms: float = 0.0  # A sample shows where the eye was this long before its time stamp.
    gaze_drift_ms_per_min: float = 0.0  # How fast that lag grows.
    parallax_m: float = 0.0  # How far the wearer stands from the panorama's spot.
    relighting: float = 0.0  # From 0 to about 1.
    exposure_ms: float = 0.0  # Blurs the picture while the head turns.
    sensor_noise: float = 0.0  # In grey levels.
    passers_by_per_min: float = 0.0
    lens_width_deg: float = 60.0
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2...
    crf: int = 23
    preset: str = "ultrafast"


@dataclass(frozen=True)
class Rendered:
    """The two files that a user would have, and the truth about them in the panorama's pixels.

    `true_gaze` has `time_ms, pano_x, pano_y` for each exported sample, with its noise but without
    `gaze_offset_deg`, and empty in blinks. `true_fixations` has `start_ms, end_ms, duration_ms, pano_x,
    pano_y, after_gap`, on the gaze clock. `true_frames` has `video_time_ms`, and the `pano_x, pano_y` of
    each frame's centre. `true_rotations` gives the camera's orientation at any times on the gaze clock.
    """

    video: Path
    gaze: Path
    scene: Scene
    camera: Camera
    true_gaze: pd.DataFrame
    true_fixations: pd.DataFrame
    true_frames: pd.DataFrame
    true_rotations: Callable[[Array], Array] | None = None

    def save_truth(self, folder: Path) -> None:
        for name in ("gaze", "fixations", "frames"):
            write_table(Path(folder, f"{name}.csv"), getattr(self, f"true_{name}"), decimals=2)


def render_recording(
    panorama: Array,
    folder: Path,
    settings: RenderSettings | None = None,
    name: str = "synthetic",
    fixations: pd.DataFrame | None = None,
    participant: str | None = None,
) -> Rendered:
    """Write `NAME-recording.avi` and `NAME.txt` into the folder.

    `panorama` is RGB and 360 degrees wide, with the horizon in the middle; a band must reach 50 degrees
    above and below it. Without `fixations` (see `look_around`) the wearer looks at the picture's corners.
    """
    settings = settings or RenderSettings()
    look_rng, head_rng, gaze_rng, film_rng = np.random.default_rng(settings.seed).spawn(4)
    scene = Scene(panorama.shape[1], panorama.shape[0], "equirectangular", 360)
    camera = Camera.pinhole(*settings.frame_size_px, settings.lens_width_deg, "calibration")
    camera = replace(camera, distortion=settings.distortion)
    if fixations is None:
        fixations = look_around(Sights.corners_of(panorama), settings.seconds, settings.habits, look_rng)
    wearer = Wearer(fixations, settings.parallax_m, head_rng)

    video, export = Path(folder, f"{name}-recording.avi"), Path(folder, f"{name}.txt")
    frame_times_ms = np.arange(round(settings.seconds * settings.fps)) * 1000 / settings.fps
    frames = _film(panorama, frame_times_ms, camera, wearer, settings, film_rng)
    write_video(video, frames, settings.frame_size_px, settings.fps, settings.crf, settings.preset)
    samples = _track_eye(fixations, frame_times_ms[-1], scene, camera, wearer, settings, gaze_rng)
    if settings.dialect == "legacy":
        rates = settings.fps, settings.gaze_hz
        write_legacy_export(export, samples, participant or name, *rates, settings.frame_size_px)
    else:
        write_raw_export(export, samples, participant or name, video.name, settings.fps)

    x, y = scene.to_pixels(wearer.to_panorama(np.array([0, 0, 1.0]), wearer.rotations(frame_times_ms))).T
    true_frames = pd.DataFrame({"video_time_ms": frame_times_ms, "pano_x": x, "pano_y": y})
    true_fixations = _sampled_fixations(fixations, samples, scene, settings.gaze_hz)

    def rotations(time_ms: Array) -> Array:
        lag_ms = settings.gaze_lag_ms + settings.gaze_drift_ms_per_min * time_ms / 60_000
        return wearer.rotations(time_ms - lag_ms)

    true_gaze = samples[["time_ms", "pano_x", "pano_y"]]
    return Rendered(video, export, scene, camera, true_gaze, true_fixations, true_frames, rotations)


def true_head_shares_deg(rendered: Rendered, fixations: pd.DataFrame) -> Array:
    """For each of these fixations, how far the head alone carried the gaze towards it during the saccade."""
    assert rendered.true_rotations
    directions = rendered.scene.to_directions(fixations[["pano_x", "pano_y"]].to_numpy(float))
    before, after = directions[:-1], directions[1:]
    left = rendered.true_rotations(fixations["end_ms"].to_numpy()[:-1])
    landed = rendered.true_rotations(fixations["start_ms"].to_numpy()[1:])
    carried = np.einsum("nij,nkj,nk->ni", landed, left, before)
    towards = normalised(after - before * (before * after).sum(axis=1, keepdims=True))
    return np.append(
        np.nan, np.degrees(np.arctan2(*((carried * way).sum(axis=1) for way in (towards, before))))
    )


def _film(
    panorama: Array,
    times_ms: Array,
    camera: Camera,
    wearer: Wearer,
    settings: RenderSettings,
    rng: np.random.Generator,
) -> Iterator[Array]:
    view = View(relit(panorama, settings.relighting, rng), camera, wearer)
    rotations = wearer.rotations(times_ms)
    opening, closing = (wearer.rotations(times_ms + side * settings.exposure_ms) for side in (-0.5, 0.5))
    travels_px = np.einsum("nji,nj->ni", opening, closing[..., 2])[:, :2] * camera.focal_px
    crossings = rng.integers(len(times_ms), size=round(settings.passers_by_per_min * settings.seconds / 60))
    passers_by = [PasserBy(times_ms[index], rotations[index, :, 2], rng) for index in crossings]
    grain = rng.normal(0, settings.sensor_noise, (camera.height_px + 64, camera.width_px, 3)).astype(np.int8)
    for time_ms, rotation, travel_px in zip(times_ms, rotations, travels_px, strict=True):
        frame = view.frame(rotation)
        for passer_by in passers_by:
            passer_by.draw(frame, time_ms, rotation, camera)
        frame = smeared(frame, travel_px)
        if settings.sensor_noise:
            frame = cv2.add(frame, grain[rng.integers(64) :][: camera.height_px], dtype=cv2.CV_8U)
        yield frame


def _track_eye(
    fixations: pd.DataFrame,
    end_ms: float,
    scene: Scene,
    camera: Camera,
    wearer: Wearer,
    settings: RenderSettings,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The tracker's samples, with the fixation that each belongs to and its true place."""
    time_ms = np.arange(0, end_ms, 1000 / settings.gaze_hz)
    time_ms[1:] = (time_ms[1:] + rng.normal(0, 0.1, len(time_ms) - 1)).round(1)
    moment_ms = time_ms - settings.gaze_lag_ms - settings.gaze_drift_ms_per_min * time_ms / 60_000
    angles_deg = gaze_angles_deg(fixations, moment_ms)
    angles_deg += rng.normal(0, settings.gaze_noise_deg, angles_deg.shape)
    directions = from_yaw_pitch(*np.radians(angles_deg).T)
    yaw, pitch = to_yaw_pitch(wearer.to_camera(directions, wearer.rotations(moment_ms)))
    right, down = np.radians(settings.gaze_offset_deg)
    frame_px, pano_px = (
        camera.to_pixels(from_yaw_pitch(yaw + right, pitch - down)),
        scene.to_pixels(directions),
    )

    index = np.searchsorted(fixations["end_ms"], moment_ms).clip(max=len(fixations) - 1)
    moving = (moment_ms < fixations["start_ms"].to_numpy()[index]) & (index > 0)
    blink = moving & fixations["after_blink"].to_numpy()[index]
    frame_px[blink, 1] += rng.uniform(0.1, 0.8, blink.sum()) * camera.height_px  # The lid drags the pupil.
    pano_px[blink] = np.nan
    columns = {
        "time_ms": time_ms,
        "frame": np.rint(time_ms * settings.fps / 1000).astype(int),
        "kind": np.select([blink, moving], ["blink", "saccade"], "fixation"),
        "fixation": index,
    }
    places = dict(zip(("x_px", "y_px", "pano_x", "pano_y"), (*frame_px.T, *pano_px.T), strict=True))
    return pd.DataFrame(columns | places)


def _sampled_fixations(
    fixations: pd.DataFrame, samples: pd.DataFrame, scene: Scene, rate_hz: float
) -> pd.DataFrame:
    times = samples[samples["kind"] == "fixation"].groupby("fixation")["time_ms"]
    table = times.agg(start_ms="min", end_ms="max")
    seen = fixations.iloc[table.index]
    x, y = scene.from_angles_deg(seen["yaw_deg"].to_numpy(), seen["pitch_deg"].to_numpy()).T
    duration_ms = table["end_ms"] - table["start_ms"] + 1000 / rate_hz
    table = table.assign(
        duration_ms=duration_ms, pano_x=x, pano_y=y, after_gap=seen["after_blink"].to_numpy()
    )
    return table.reset_index(drop=True)

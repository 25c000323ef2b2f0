"""Pupil Labs Core: the export of Pupil Player."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FrameNumbers, FrameStamps, MissingTie, VideoClock
from etgtools.recordings.formats.sidecars import matrix_camera, understanding
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import in_time_order, sample_table

IN_FOLDER = ("gaze_positions.csv", "exports/*/gaze_positions.csv")
TIME, FRAME, POSITION = "gaze_timestamp", "world_index", ["norm_pos_x", "norm_pos_y"]
WIDE_LENS_720P = Camera(
    1280, 720, (794, 794), (633, 397), (-0.376, 0.164, 0, 0, 0.033, 0.082, -0.082, 0.144), "nominal"
)


def recognises(head: list[str]) -> bool:
    return find_header(head, [TIME, *POSITION]) is not None


def _recording_folder(path: Path) -> Path:
    folder = path.resolve().parent
    return folder.parents[1] if folder.parent.name == "exports" else folder


def companions(path: Path) -> list[Path]:
    """The lens, the frame times of the whole video, and those of the stretch that was exported."""
    folder = _recording_folder(path)
    return [
        folder / "world.intrinsics",
        folder / "world_timestamps.npy",
        path.with_name("world_timestamps.npy"),
    ]


def read(export: Export) -> list[Recording]:
    path, options = export.path, export.options
    lens_file, *frames_files = companions(path)
    table = TableFile.open(path, [TIME, *POSITION, "confidence"]).read([TIME, FRAME, "confidence", *POSITION])
    rows = in_time_order(path, table, TIME, "s")
    lenses = _lenses(lens_file) if lens_file.is_file() else {}
    size_px = export.frame_size_px(next(iter(lenses)) if len(lenses) == 1 else None)
    xy_px = (rows[POSITION].to_numpy(float) * [1, -1] + [0, 1]) * size_px
    time_ms = rows["time_ms"].to_numpy(float)

    clock: VideoClock = MissingTie(f"{path}: no {FRAME} ties the gaze to the video; export it again")
    if FRAME in rows and rows[FRAME].notna().any():
        clock = FrameNumbers(time_ms, rows[FRAME].to_numpy(float))
    for file in filter(Path.is_file, dict.fromkeys(frames_files)):
        with understanding(file):
            clock = FrameStamps(1000 * (np.load(file) - rows[TIME].iloc[0]), otherwise=clock)
    return [
        Recording(
            name=_recording_folder(path).name if path.stem == "gaze_positions" else path.stem,
            samples=sample_table(time_ms, xy_px, ~(rows["confidence"].to_numpy() >= options.min_confidence)),
            path=path,
            device="Pupil Labs Core",
            trial=path.resolve().parent.name,
            frame_size_px=size_px,
            camera=lenses.get(size_px) or next(iter(lenses.values()), WIDE_LENS_720P),
            clock=clock,
        )
    ]


def _lenses(path: Path) -> dict[tuple[int, int], Camera]:
    """The lens for each frame size. It may be the software's default, so it counts as nominal."""
    import msgpack

    lenses: dict[tuple[int, int], Camera] = {}
    with understanding(path):
        for lens in msgpack.unpackb(path.read_bytes()).values():
            if isinstance(lens, dict):
                width_px, height_px = lens["resolution"]
                camera = matrix_camera((width_px, height_px), lens["camera_matrix"], lens["dist_coefs"])
                if lens.get("cam_type") == "fisheye":
                    camera = replace(camera, distortion=_as_rational(camera))
                lenses[width_px, height_px] = replace(camera, source="nominal")
    return lenses


def _as_rational(fisheye: Camera) -> tuple[float, ...]:
    """Fit our lens model to OpenCV's fisheye, whose terms bend the angle from the axis."""
    angle = np.radians(np.linspace(0.5, 70, 140))
    gain = angle * np.polynomial.polynomial.polyval(angle**2, [1, *fisheye.distortion[:4]]) / np.tan(angle)
    powers = np.tan(angle)[:, None] ** [2, 4, 6]
    weight = np.cos(angle)[:, None] ** 4
    terms = np.linalg.lstsq(np.hstack([powers, -gain[:, None] * powers]) * weight, (gain - 1) * weight[:, 0])[
        0
    ]
    return (*terms[:2].tolist(), 0.0, 0.0, *terms[2:].tolist())

"""Pupil Labs Core: the export of Pupil Player."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FrameNumbers, FrameStamps, MissingTie, VideoClock
from etgtools.recordings.formats import pupil_labs
from etgtools.recordings.formats.sidecars import matrix_camera, table_beside, understanding
from etgtools.recordings.options import Export, ReadOptions
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import in_time_order, sample_table
from etgtools.recordings.streams import Timeline, marker_table, pupil_of_each_eye
from gazemodel.arrays import Array

IN_FOLDER = ("gaze_positions.csv", "exports/*/gaze_positions.csv")
TIME, FRAME, POSITION = "gaze_timestamp", "world_index", ["norm_pos_x", "norm_pos_y"]
# What the maker's software assumes for its wide-angle lens, rounded. At 1080p the terms are a fisheye's.
WIDE_720P = Camera(
    1280, 720, (794, 794), (633, 397), (-0.376, 0.164, 0, 0, 0.033, 0.082, -0.082, 0.144), "nominal"
)
WIDE_480P = Camera(
    640, 480, (396, 396), (317, 259), (-0.243, 0.162, 0, 0, 0.018, 0.197, 0.006, 0.099), "nominal"
)
WIDE_1080P = Camera(1920, 1080, (794, 792), (953, 573), (-0.1365, -0.0034, -0.0023, 0.0019), "nominal")
LONGEST_PAUSE_MS = 2000  # Player counts frames on through any real pause.
ANNOTATIONS, PUPILS = "annotations.csv", "pupil_positions.csv"


def recognises(head: list[str]) -> bool:
    return find_header(head, [TIME, *POSITION]) is not None


def _recording_folder(path: Path) -> Path:
    folder = path.resolve().parent
    return folder.parents[1] if folder.parent.name == "exports" else folder


def _frame_files(path: Path) -> list[Path]:
    """The frame times of the whole video, and those of the stretch that was exported."""
    files = [_recording_folder(path) / "world_timestamps.npy", path.with_name("world_timestamps.npy")]
    return [*files, path.with_name("world_timestamps.csv")]


def companions(path: Path) -> list[Path]:
    beside = [path.with_name(name) for name in (ANNOTATIONS, PUPILS)]
    return [_recording_folder(path) / "world.intrinsics", *_frame_files(path), *beside]


def videos(path: Path) -> list[Path]:
    """Player draws the gaze into the video that it exports, so the recording's own is better."""
    return [_recording_folder(path) / "world.mp4", path.with_name("world.mp4")]


def read(export: Export) -> list[Recording]:
    path, options, lens_file = export.path, export.options, companions(export.path)[0]
    table = TableFile.open(path, [TIME, *POSITION, "confidence"]).read([TIME, FRAME, "confidence", *POSITION])
    frames = table[FRAME].to_numpy(float) if FRAME in table else None
    rows = in_time_order(path, table, TIME, "s", frames=frames, longest_pause_ms=LONGEST_PAUSE_MS)
    lenses = _lenses(lens_file) if lens_file.is_file() else {}
    size_px = export.frame_size_px(next(iter(lenses)) if len(lenses) == 1 else None)
    xy_px = (rows[POSITION].to_numpy(float) * [1, -1] + [0, 1]) * size_px
    time_ms, timeline = rows["time_ms"].to_numpy(float), Timeline(rows, TIME, "s")
    notes = table_beside(path, ANNOTATIONS, ["timestamp"], ["label"])
    return [
        Recording(
            name=_recording_folder(path).name if path.stem == "gaze_positions" else path.stem,
            samples=sample_table(time_ms, xy_px, ~(rows["confidence"].to_numpy() >= options.min_confidence)),
            path=path,
            device="Pupil Labs Core",
            trial=path.resolve().parent.name,
            frame_size_px=size_px,
            camera=lenses.get(size_px) or next(iter(lenses.values()), None) or _usual_lens(size_px),
            clock=_clock(path, timeline),
            markers=None
            if notes is None
            else marker_table(timeline.time_ms(notes["timestamp"]), notes["label"]),
            pupil=_pupil(path, timeline, options),
        )
    ]


def _clock(path: Path, timeline: Timeline) -> VideoClock:
    rows = timeline.rows
    clock: VideoClock = MissingTie(
        f"{path}: it has no {FRAME}, so the gaze cannot be synchronised with the video; export it again"
    )
    if FRAME in rows and rows[FRAME].notna().any():
        clock = FrameNumbers(rows["time_ms"].to_numpy(float), rows[FRAME].to_numpy(float))
    for file in filter(Path.is_file, dict.fromkeys(_frame_files(path))):
        with understanding(file):
            stamps_s = np.load(file) if file.suffix == ".npy" else _listed_stamps_s(file)
        stamps_ms = timeline.time_ms(stamps_s)
        if len(stamps_ms) and (np.diff(stamps_ms) > 0).all():  # A clock that was set back may repeat itself.
            clock = FrameStamps(stamps_ms, otherwise=clock)
    return clock


def _listed_stamps_s(file: Path) -> Array:
    name = "# timestamps [seconds]"
    table = table_beside(file, file.name, [name])
    return np.empty(0) if table is None else table[name].to_numpy(float)


def _pupil(path: Path, timeline: Timeline, options: ReadOptions) -> pd.DataFrame | None:
    """In millimetres from the eye model if that ran, else in the eye camera's pixels. Eye 1 is the left."""
    for column, unit in (("diameter_3d", "mm"), ("diameter", "px")):
        rows = table_beside(path, PUPILS, ["pupil_timestamp", "eye_id", "confidence", column])
        if rows is not None and len(rows := rows.dropna()):
            sizes = rows[column].where(rows["confidence"] >= options.min_confidence).to_numpy()
            time_ms = timeline.time_ms(rows["pupil_timestamp"])
            return pupil_of_each_eye(time_ms, rows["eye_id"].to_numpy() == 1, sizes, unit, options.eye)
    return None


def _usual_lens(size_px: tuple[int, int]) -> Camera:
    if size_px == (WIDE_1080P.width_px, WIDE_1080P.height_px):
        return replace(WIDE_1080P, distortion=_as_rational(WIDE_1080P))
    others = [WIDE_480P, *pupil_labs.NOMINAL.values()]  # Player also opens the maker's later glasses.
    return next((lens for lens in others if size_px == (lens.width_px, lens.height_px)), WIDE_720P)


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

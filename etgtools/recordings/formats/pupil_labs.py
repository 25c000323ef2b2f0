"""What Neon's and Invisible's recordings share, exported or native: lenses, labels and frame times."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FilmedSpan, FrameStamps, MissingTie, VideoClock
from etgtools.recordings.formats.sidecars import matrix_camera, read_json, understanding
from etgtools.recordings.samples import labelled_events, sample_table
from etgtools.recordings.streams import Timeline
from etgtools.recordings.video_parts import stamped_parts
from gazemodel.arrays import Array
from gazemodel.errors import InputError

TIME, POSITION = "timestamp [ns]", ["gaze x [px]", "gaze y [px]"]
SECTION, RECORDING = "section id", "recording id"
SPAN = ["start timestamp [ns]", "end timestamp [ns]"]
SCENE_PARTS = ("Neon Scene Camera v1 ps*", "PI world v1 ps*")
LENS_FILES = ("scene_camera.json", "calibration.json", "calibration.bin")
# One unit's lens of each kind, rounded: the usual pinhole would be degrees off at the edges.
NOMINAL = {
    "Neon": Camera(
        1600, 1200, (885, 885), (799.5, 599.5), (-0.13, 0.11, 0, 0, 0, 0.17, 0.05, 0.027), "nominal"
    ),
    "Invisible": Camera(
        1088, 1080, (758, 758), (543.5, 539.5), (-0.125, 0.1, 0, 0, 0.017, 0.2, 0.01, 0.06), "nominal"
    ),
}


def scene_parts(folder: Path, suffix: str = ".mp4") -> list[Path]:
    """The files of a native scene video, first part first."""
    parts = (part for pattern in SCENE_PARTS for part in folder.glob(pattern + suffix))
    return sorted(parts, key=lambda part: (len(part.name), part.name))


def first_file(folders: Iterable[Path], *names: str) -> Path | None:
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def wearer(folders: list[Path]) -> str | None:
    info, named = (read_json(first_file(folders, name)) for name in ("info.json", "wearer.json"))
    return info.get("wearer_name") or named.get("name") or None


def device_and_lens(folders: list[Path], size_px: tuple[int, int] | None) -> tuple[str, Camera | None]:
    """The model, by its files or else by the size of its video, and the best lens that the folders hold."""
    info, file = read_json(first_file(folders, "info.json")), first_file(folders, *LENS_FILES)
    lens = read_json(file) if file and file.suffix == ".json" else {}
    signs = {"module_serial_number": "Neon", "glasses_serial_number": "Invisible"}
    models = [model for key, model in signs.items() if key in info]
    models += [model for model, usual in NOMINAL.items() if size_px == (usual.width_px, usual.height_px)]
    models += ["Invisible" if "dist_coefs" in lens else "Neon"] if lens else []
    if not models:
        return "Pupil Labs", None
    camera = NOMINAL[models[0]]
    # Invisible's calibration.bin has another layout, which its maker does not publish.
    if file and (lens or models[0] == "Neon"):
        with understanding(file):
            camera = matrix_camera((camera.width_px, camera.height_px), *_matrix_and_distortion(file, lens))
    return f"Pupil Labs {models[0]}", camera


def _matrix_and_distortion(file: Path, lens: dict) -> tuple[list, list]:
    if file.suffix == ".bin":
        from pupil_labs.neon_recording.calib import Calibration

        unit = Calibration.from_buffer(file.read_bytes())
        return unit.scene_camera_matrix.tolist(), unit.scene_distortion_coefficients.tolist()
    lens = {key.removeprefix("scene_"): value for key, value in lens.items()}
    return lens["camera_matrix"], lens.get("distortion_coefficients") or lens["dist_coefs"]


def span_numbers(stamps_ns: Array, spans_ns: Array) -> Array:
    """The number of the span, that each time falls in, else NaN. As in Neon Player, the end is outside."""
    starts_ns, ends_ns = spans_ns[np.argsort(spans_ns[:, 0])].T
    begun = np.searchsorted(starts_ns, stamps_ns, "right")
    return np.where(stamps_ns < np.r_[0, ends_ns][begun], begun, np.nan)


def samples_and_events(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """From rows with the columns of Pupil Cloud's `gaze.csv`."""
    lost = rows["worn"].to_numpy() == 0 if "worn" in rows else False
    blink = rows["blink id"].notna().to_numpy() if "blink id" in rows else False
    samples = sample_table(rows["time_ms"], rows[POSITION].to_numpy(float), lost, blink)
    if "fixation id" not in rows:
        return samples, None
    fixation = rows["fixation id"].to_numpy(float)
    return samples, labelled_events(samples, np.where(np.isfinite(fixation), "fixation", "saccade"), fixation)


def native_clock(video: Path, timeline: Timeline, otherwise: VideoClock | None = None) -> VideoClock:
    """The tie to a native video.

    With `otherwise` it is not known that this video is the one used. A copy of it, or of one part, is then
    told by its length.
    """
    parts_ms = [timeline.time_ms(stamps_ns) for stamps_ns in stamped_parts(video).values()]
    if not parts_ms:
        return otherwise or other_video(video)
    stamps_ms = np.concatenate(parts_ms)
    if otherwise is None:
        if stamps_ms[0] > timeline.rows["time_ms"].iloc[-1] or stamps_ms[-1] < 0:
            raise InputError(f"{video}: it was filmed at another time than the gaze; check the pair")
        return FrameStamps(stamps_ms, FilmedSpan(stamps_ms[0], stamps_ms[-1], None))
    for part_ms in parts_ms:
        otherwise = FrameStamps(part_ms, otherwise)
    return FrameStamps(stamps_ms, otherwise)


def other_video(path: Path) -> MissingTie:
    return MissingTie(
        f"{path}: its frame times are not those of this video, which is longer or shorter; use the video "
        "that came with the gaze, or the native one in its own folder"
    )

"""Pupil Labs Neon and Invisible: the Timeseries export of Pupil Cloud."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.files.text import read_bytes
from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FixedStart, FrameStamps, MissingTie, VideoClock
from etgtools.recordings.formats.sidecars import matrix_camera, understanding
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, in_time_order, labelled_events, sample_table
from gazemodel.errors import InputError

IN_FOLDER = ("gaze.csv",)
TIME, POSITION = "timestamp [ns]", ["gaze x [px]", "gaze y [px]"]
SECTION, RECORDING = "section id", "recording id"
# One unit's lens of each kind, rounded: the usual pinhole would be degrees off at the edges.
NOMINAL = {
    "Neon": Camera(
        1600, 1200, (885, 885), (799.5, 599.5), (-0.13, 0.11, 0, 0, 0, 0.17, 0.05, 0.027), "nominal"
    ),
    "Invisible": Camera(
        1088, 1080, (758, 758), (543.5, 539.5), (-0.125, 0.1, 0, 0, 0.017, 0.2, 0.01, 0.06), "nominal"
    ),
}


def recognises(head: list[str]) -> bool:
    return find_header(head, [TIME, *POSITION]) is not None


def companions(path: Path) -> list[Path]:
    return [path.with_name(name) for name in ("info.json", "scene_camera.json", "world_timestamps.csv")]


def read(export: Export) -> list[Recording]:
    path = export.path
    info_file, camera_file, frames_file = companions(path)
    numbers = [TIME, *POSITION, "worn", "blink id", "fixation id"]
    table = TableFile.open(path, [TIME, *POSITION]).read(numbers, text=[RECORDING, SECTION])
    info, lens = _json(info_file), _json(camera_file)
    size_px = export.options.frame_size_px or export.video_size_px
    model = _model(info, lens, size_px)
    camera = NOMINAL.get(model)
    if camera:
        size_px = camera.width_px, camera.height_px
    if lens and size_px:
        with understanding(camera_file):
            distortion = lens.get("distortion_coefficients") or lens["dist_coefs"]
            camera = matrix_camera(size_px, lens["camera_matrix"], distortion)

    recordings = []
    for (_, section), rows in blocks(table, [RECORDING, SECTION]):
        rows = in_time_order(path, rows, TIME, "ns")
        lost = rows["worn"].to_numpy() == 0 if "worn" in rows else False
        blink = rows["blink id"].notna().to_numpy() if "blink id" in rows else False
        samples, events = sample_table(rows["time_ms"], rows[POSITION].to_numpy(float), lost, blink), None
        if "fixation id" in rows:
            fixation = rows["fixation id"].to_numpy(float)
            events = labelled_events(
                samples, np.where(np.isfinite(fixation), "fixation", "saccade"), fixation
            )
        recordings.append(
            Recording(
                name=path.resolve().parent.name if path.stem == "gaze" else path.stem,
                samples=samples,
                path=path,
                device=f"Pupil Labs {model}".strip(),
                participant=info.get("wearer_name"),
                trial=section,
                frame_size_px=size_px,
                camera=camera,
                clock=_clock(frames_file, section, rows[TIME]),
                events=events,
            )
        )
    return recordings


def _json(path: Path) -> dict:
    with understanding(path):
        return dict(json.loads(read_bytes(path))) if path.is_file() else {}


def _model(info: dict, lens: dict, size_px: tuple[int, int] | None) -> str:
    if "module_serial_number" in info or "glasses_serial_number" in info:
        return "Neon" if "module_serial_number" in info else "Invisible"
    sizes = {(camera.width_px, camera.height_px): model for model, camera in NOMINAL.items()}
    if size_px in sizes:
        return sizes[size_px]
    return "Neon" if "distortion_coefficients" in lens else "Invisible" if "dist_coefs" in lens else ""


def _clock(path: Path, section: str | None, gaze_ns: pd.Series) -> VideoClock:
    if not path.is_file():
        return MissingTie(
            f"{path}: no such file, and gaze starts seconds after the video; put it beside the gaze"
        )
    frames = TableFile.open(path, [TIME]).read([TIME], text=[SECTION])
    frames = frames[frames[SECTION] == section] if section and SECTION in frames else frames
    if frames.empty or frames[TIME].min() > gaze_ns.max() or frames[TIME].max() < gaze_ns.min():
        raise InputError(
            f"{path}: its frames are not from this recording; put the one exported with the gaze here"
        )
    stamps_ms = in_time_order(path, frames, TIME, "ns", zero=gaze_ns.min())["time_ms"].to_numpy()
    return FrameStamps(stamps_ms, otherwise=FixedStart(-stamps_ms[0]))

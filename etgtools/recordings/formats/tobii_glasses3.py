"""Tobii Pro Glasses 3: a recording as it lies on the memory card."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.text import read_bytes
from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FixedStart
from etgtools.recordings.formats.sidecars import calibrated_camera, json_lines, understanding
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import in_time_order, sample_table

IN_FOLDER = ("gazedata*",)
NOMINAL = Camera(1920, 1080, (918, 918), (959.5, 539.5), source="nominal")


def recognises(head: list[str]) -> bool:
    return head[0].startswith("{") and re.search(r'"type" *: *"gaze"', head[0]) is not None


def companions(path: Path) -> list[Path]:
    return [path.with_name("recording.g3")]


def read(export: Export) -> list[Recording]:
    path, (description_file,) = export.path, companions(export.path)
    camera = (_calibration(description_file) if description_file.is_file() else None) or NOMINAL
    with understanding(path):
        objects = json_lines(path, holding=rb'"gaze"')
        gaze = [(item["timestamp"], *item["data"].get("gaze2d", (np.nan, np.nan))) for item in objects]
        table = pd.DataFrame(gaze, columns=["timestamp", "x", "y"], dtype=float)
    rows = in_time_order(path, table, "timestamp", "s")
    size_px = camera.width_px, camera.height_px
    return [
        Recording(
            name=path.resolve().parent.name,
            samples=sample_table(rows["time_ms"], rows[["x", "y"]].to_numpy() * size_px),
            path=path,
            device="Tobii Pro Glasses 3",
            stimulus="scenevideo.mp4",
            frame_size_px=size_px,
            camera=camera,
            clock=FixedStart(1000 * rows["timestamp"].iloc[0]),
        )
    ]


def _calibration(path: Path) -> Camera | None:
    with understanding(path):
        if not (lens := (json.loads(read_bytes(path)).get("scenecamera") or {}).get("camera-calibration")):
            return None
        (k1, k2, k3), (p1, p2, *_) = lens["radial-distortion"], lens["tangential-distortion"]
        return calibrated_camera(
            lens["resolution"], lens["focal-length"], lens["principal-point"], (k1, k2, p1, p2, k3)
        )

"""Tobii Pro Glasses 3: a recording as it lies on the memory card."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FixedStart
from etgtools.recordings.formats.sidecars import calibrated_camera, json_lines, read_json, understanding
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import in_time_order, sample_table
from etgtools.recordings.streams import EYES, Timeline, marker_table, pupil_table

IN_FOLDER = ("gazedata*",)
EMPTY_GZIP_BYTES = 40
NOMINAL = Camera(1920, 1080, (918, 918), (959.5, 539.5), source="nominal")


def recognises(head: list[str]) -> bool:
    return head[0].startswith("{") and re.search(r'"type" *: *"gaze"', head[0]) is not None


def companions(path: Path) -> list[Path]:
    return [path.parent / name for name in ("recording.g3", "eventdata.gz", "meta/participant")]


def videos(path: Path) -> list[Path]:
    return [path.with_name("scenevideo.mp4")]


def read(export: Export) -> list[Recording]:
    path, (description_file, events_file, person_file) = export.path, companions(export.path)
    camera = _calibration(description_file) or NOMINAL
    with understanding(path):
        gaze = list(map(_numbers, json_lines(path, holding=rb'"gaze"')))
        table = pd.DataFrame(gaze, columns=["timestamp", "x", "y", *EYES], dtype=float)
    rows = in_time_order(path, table, "timestamp", "s")
    size_px = camera.width_px, camera.height_px
    return [
        Recording(
            name=path.resolve().parent.name,
            samples=sample_table(rows["time_ms"], rows[["x", "y"]].to_numpy() * size_px),
            path=path,
            device="Tobii Pro Glasses 3",
            participant=read_json(person_file).get("name"),
            stimulus="scenevideo.mp4",
            frame_size_px=size_px,
            camera=camera,
            clock=FixedStart(1000 * rows["timestamp"].iloc[0]),
            markers=_markers(events_file, Timeline(rows, "timestamp", "s")),
            pupil=pupil_table(rows["time_ms"], rows[list(EYES)].to_numpy(), "mm", export.options.eye),
        )
    ]


def _numbers(item: dict) -> tuple[float, ...]:
    data = item["data"]
    left_mm, right_mm = (data.get(eye, {}).get("pupildiameter", np.nan) for eye in ("eyeleft", "eyeright"))
    return item["timestamp"], *data.get("gaze2d", (np.nan, np.nan)), left_mm, right_mm


def _markers(path: Path, timeline: Timeline) -> pd.DataFrame | None:
    """Events sent to the glasses, and signals on the sync port. The file is empty if there were none."""
    if not path.is_file() or path.stat().st_size <= EMPTY_GZIP_BYTES:
        return None
    with understanding(path):
        items = list(json_lines(path, holding=rb'"(?:event|syncport)"'))
        names = [
            data["tag"] if "tag" in data else f"sync {data['direction']} {data['value']}"
            for data in (item["data"] for item in items)
        ]
        return marker_table(timeline.time_ms([item["timestamp"] for item in items]), names)


def _calibration(path: Path) -> Camera | None:
    with understanding(path):
        if not (lens := (read_json(path).get("scenecamera") or {}).get("camera-calibration")):
            return None
        (k1, k2, k3), (p1, p2, *_) = lens["radial-distortion"], lens["tangential-distortion"]
        return calibrated_camera(
            lens["resolution"], lens["focal-length"], lens["principal-point"], (k1, k2, p1, p2, k3)
        )

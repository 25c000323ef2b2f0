"""Tobii Pro Glasses 2: a recording as it lies on the memory card. Each segment is a trial."""

import re
import struct
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.text import read_bytes
from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FixedStart, MissingTie, VideoClock
from etgtools.recordings.formats.sidecars import calibrated_camera, json_lines, read_json, understanding
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import in_time_order, sample_table
from etgtools.recordings.streams import Timeline, marker_table, pupil_of_each_eye

IN_FOLDER = ("livedata.json*", "segments/*/livedata.json*")
NOMINAL = Camera(1920, 1080, (1135, 1135), (959.5, 539.5), source="nominal")
RECORD_HEAD = struct.Struct("<hhi")
CAMERA_TYPE = 300
# After an id, a position and a rotation: focal lengths, skew, centre, radial and tangential terms, size.
CAMERA = struct.Struct("<52x2f4x2f3f2f4x2h")


def recognises(head: list[str]) -> bool:
    return head[0].startswith("{") and all(re.search(f'"{key}" *:', head[0]) for key in ("ts", "s"))


def _recording_folder(path: Path) -> Path:
    folder = path.resolve().parent
    return folder.parents[1] if folder.parent.name == "segments" else folder


def companions(path: Path) -> list[Path]:
    return [path.with_name("et.tslv.gz"), _recording_folder(path) / "participant.json"]


def videos(path: Path) -> list[Path]:
    return [path.with_name("fullstream.mp4")]


def read(export: Export) -> list[Recording]:
    path, (lens_file, person_file) = export.path, companions(export.path)
    with understanding(person_file):
        participant = read_json(person_file).get("pa_info", {}).get("Name")
    camera = (_calibration(lens_file) if lens_file.is_file() else None) or NOMINAL
    with understanding(path):
        objects = list(json_lines(path, holding=rb'"(?:gp|vts|pd|sig|type)"'))
        gaze = [(item["ts"], item["s"], *item["gp"]) for item in objects if "gp" in item]
        video_starts_us = [item["ts"] - item["vts"] for item in objects if "vts" in item and item["s"] == 0]
        table = pd.DataFrame(gaze, columns=["ts", "s", "x", "y"], dtype=float)
        rows = in_time_order(path, table.sort_values("ts"), "ts", "us")
        timeline = Timeline(rows, "ts", "us")
        eyes = [
            (one["ts"], one["eye"] == "left", one["pd"] * (one["s"] == 0)) for one in objects if "pd" in one
        ]
        stamps_us, is_left, sizes_mm = np.array(eyes, float).reshape(-1, 3).T
        pupil = pupil_of_each_eye(
            timeline.time_ms(stamps_us), is_left > 0, sizes_mm, "mm", export.options.eye
        )
        marks = [item for item in objects if "sig" in item or "type" in item]
        markers = marker_table(timeline.time_ms([item["ts"] for item in marks]), map(_marker_name, marks))
    clock: VideoClock = MissingTie(
        f"{path}: it has no `vts` entries, so the gaze cannot be synchronised with the video; copy the "
        "whole recording again"
    )
    if video_starts_us:
        clock = FixedStart((rows["ts"].iloc[0] - np.median(video_starts_us)) / 1000)
    size_px, folder = (camera.width_px, camera.height_px), path.resolve().parent
    return [
        Recording(
            name=_recording_folder(path).name,
            samples=sample_table(
                rows["time_ms"], rows[["x", "y"]].to_numpy() * size_px, rows["s"].to_numpy() != 0
            ),
            path=path,
            device="Tobii Pro Glasses 2",
            participant=participant,
            trial=folder.name if folder.parent.name == "segments" else None,
            stimulus="fullstream.mp4",
            frame_size_px=size_px,
            camera=camera,
            clock=clock,
            markers=markers,
            pupil=pupil,
        )
    ]


def _marker_name(item: dict) -> str:
    """A signal on the sync port, or an event sent through the glasses' API."""
    return f"sync {item['dir']} {item['sig']}" if "sig" in item else f"{item['type']} {item.get('tag', '')}"


def _calibration(path: Path) -> Camera | None:
    records, place = read_bytes(path), 0
    while place + RECORD_HEAD.size + CAMERA.size <= len(records):
        kind, status, length = RECORD_HEAD.unpack_from(records, place)
        place += RECORD_HEAD.size
        if kind == CAMERA_TYPE and status == 0:
            fx, fy, cx, cy, k1, k2, k3, p1, p2, *size_px = CAMERA.unpack_from(records, place)
            with understanding(path):
                return calibrated_camera(size_px, (fx, fy), (cx, cy), (k1, k2, p1, p2, k3))
        place += (max(length, 0) + 3) // 4 * 4
    return None

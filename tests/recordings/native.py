"""A synthetic native Neon or Invisible recording in two parts, written from the formats' descriptions."""

import json
import struct

import numpy as np

from tests.recordings.videos import write_video

START_NS = 1_700_000_000_000_000_001
MS = 10**6
# The video's parts start 1 s and 5 s into the recording, and each one's gaze 100 ms later.
FRAMES_NS = [START_NS + (start_ms + np.arange(25) * 40) * MS for start_ms in (1000, 5000)]
GAZE_NS = [frames_ns[0] + (100 + np.arange(100) * 5) * MS for frames_ns in FRAMES_NS]


def write_native(folder, model="Neon"):
    camera = "Neon Scene Camera v1" if model == "Neon" else "PI world v1"
    for part, frames_ns, gaze_ns in zip((1, 2), FRAMES_NS, GAZE_NS, strict=True):
        frames_ns.tofile(write_video(folder / f"{camera} ps{part}.mp4", 25).with_suffix(".time"))
        np.column_stack([100 * part + np.arange(100), np.full(100, 600)]).astype("<f4").tofile(
            folder / f"gaze ps{part}.raw"
        )
        gaze_ns.tofile(folder / f"gaze ps{part}.time")
        (np.uint8(255) * (np.arange(100) != 7)).tofile(folder / f"worn ps{part}.raw")
    serial = "module_serial_number" if model == "Neon" else "glasses_serial_number"
    info = {serial: "1", "start_time": START_NS, "duration": 6000 * MS, "app_version": "2.9.1"}
    (folder / "info.json").write_text(json.dumps(info | {"gaze_offset": [0, 0]}), encoding="utf-8")
    (folder / "wearer.json").write_text('{"name": "Ann"}', encoding="utf-8")
    (folder / "event.txt").write_text("recording.begin\ngo\n", encoding="utf-8")
    np.array([START_NS, START_NS + 1200 * MS]).tofile(folder / "event.time")
    if model == "Neon":
        lens = struct.pack("<17d", 880, 0, 810, 0, 881, 590, 0, 0, 1, *[0.01] * 8)
        (folder / "calibration.bin").write_bytes((bytes(7) + lens).ljust(803, b"\0"))
        eyes = np.zeros((100, 14), "<f4")
        eyes[:, [0, 7]] = 3, 4
        eyes.tofile(folder / "eye_state ps1.raw")
        GAZE_NS[0].tofile(folder / "eye_state ps1.time")
        GAZE_NS[0][[50, 52]].tofile(folder / "blinks ps1.raw")
        GAZE_NS[0][[50]].tofile(folder / "blinks ps1.time")
    return folder

"""Recordings in a vendor's own layout, where the folder tells which video belongs to which gaze."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from etgtools.recordings import ReadOptions, read_recording
from etgtools.recordings.clocks import SAME_LENGTH_MS
from etgtools.recordings.video import Video
from gazemodel.errors import InputError

# Snapshots, eye videos, and what the vendors' players and `etg detect-text` draw.
CLUTTER = re.compile(
    r"(.*/)?(snap\d+\.jpg|PI (left|right) v1 ps\d+\.\w+|(exports/\d+/surfaces|neon_player)/.*\.(png|jpg|mp4))"
    r"|.*_overlay\.jpg"
)
VENDORS_NAME = re.compile(r"world|fullstream|scenevideo|.* v1 ps\d+|[\da-f]{8}_[\d.]+-[\d.]+")
INNER_FOLDER = re.compile(r"/?(segments/\d+|(neon_player/)?exports/\d+)$")
LEAST_SHARED = 0.2  # Of the shorter one. Exports that share less are trials whose ends touch.


def users_words(video: Path) -> Path:
    """A video's path without what the vendor named: its segment, its export and its file."""
    if not VENDORS_NAME.fullmatch(video.stem):
        return video
    return Path(INNER_FOLDER.sub("", video.parent.as_posix()), "video.mp4")


def without_overlaps(video: Path, exports: Sequence[Path]) -> list[Path]:
    """Of exports that cover one stretch of a video the longest counts, and of equals the latest."""
    if len(exports) < 2:
        return list(exports)
    spans_ms = {}
    for export in exports:
        with suppress(InputError):
            opened = Video(video)
            recording = read_recording(export, ReadOptions(), (opened.width_px, opened.height_px), video)
            spans_ms[export] = recording.video_time_ms(opened.frame_times_ms)[[0, -1]]
    kept: list[Path] = []
    for export in sorted(spans_ms, key=lambda one: round(np.ptp(spans_ms[one]) / SAME_LENGTH_MS))[::-1]:
        start_ms, end_ms = spans_ms[export]
        shared_ms = [min(end_ms, spans_ms[one][1]) - max(start_ms, spans_ms[one][0]) for one in kept]
        if max(shared_ms, default=0) <= LEAST_SHARED * (end_ms - start_ms):
            kept.append(export)
    return sorted(kept) or [exports[-1]]  # If none can be read, `etg check` says why.

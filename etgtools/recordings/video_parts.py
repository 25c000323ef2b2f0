"""Find video files without opening them."""

import re
from pathlib import Path

import numpy as np

from gazemodel.arrays import Array

VIDEO_SUFFIXES = (".avi", ".mp4", ".mkv", ".mov", ".m4v", ".wmv", ".mpg", ".mpeg", ".webm", ".ts", ".mts")
PART = re.compile(r"(.+ ps)(\d+)\.mp4")


def stamped_parts(video: Path) -> dict[Path, Array]:
    """The parts of a native Neon or Invisible video in order, with their frames' times in ns since 1970.

    Each part has a `.time` file of its own name. For any other video the result is empty.
    """
    if not ((own := PART.fullmatch(video.name)) and video.is_file() and video.with_suffix(".time").is_file()):
        return {}
    matches = (PART.fullmatch(file.name) for file in video.parent.iterdir())
    numbered = sorted(
        (int(part[2]), video.with_name(part[0])) for part in matches if part and part[1] == own[1]
    )
    return {
        part: np.fromfile(stamps, "<i8")
        for _, part in numbered
        # A camera that reconnects for a moment leaves a part without frames.
        if (stamps := part.with_suffix(".time")).is_file() and stamps.stat().st_size >= 8
    }


def video_files(video: Path) -> list[Path]:
    """Every file that opening a native video reads."""
    return [file for part in stamped_parts(video) for file in (part, part.with_suffix(".time"))]


def videos_in(folder: Path) -> list[Path]:
    return sorted(
        file for file in folder.iterdir() if file.suffix.lower() in VIDEO_SUFFIXES and file.name[0] != "."
    )

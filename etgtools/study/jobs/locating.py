"""Locate a video: the slow job, which therefore depends on as little as it can."""

from pathlib import Path

from etgtools.mapping.locate import Pictures, Progress, locate_pictures
from etgtools.mapping.track_file import TRACK_FILE, save_tracks
from etgtools.recordings.camera import Camera


def locate(folder: Path, video: Path, pictures: Pictures, camera: Camera | None, progress: Progress) -> None:
    save_tracks(folder / TRACK_FILE, locate_pictures(video, pictures, camera, progress))

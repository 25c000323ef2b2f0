"""Locate a video: the slow job, which therefore depends on as little as it can."""

from pathlib import Path

from etgtools.mapping import MappingSettings, locate_video
from etgtools.mapping.track import TRACK_FILE
from etgtools.recordings.camera import Camera


def locate(
    folder: Path, video: Path, picture: Path, camera: Camera | None, settings: MappingSettings
) -> None:
    locate_video(video, picture, camera, settings).save(folder / TRACK_FILE)

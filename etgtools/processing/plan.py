"""All that says how one recording is to be mapped."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etgtools import recordings
from etgtools.events.settings import EventSettings
from etgtools.mapping.settings import MappingSettings
from etgtools.recordings.options import ReadOptions
from etgtools.recordings.video_parts import video_files
from gazemodel.errors import InputError

SINGLE_LOCATION = "panorama"  # Outside a study a location has no name.


@dataclass(frozen=True)
class RecordingPlan:
    """A recording's files and settings. `pictures` has that of each location that it meets, by name.

    `name` is the one that its corrections are stored under; by default, the export's own. `start_ms` and
    `end_ms` are the trial, on the gaze clock.
    """

    video: Path
    gaze: Path | None
    pictures: dict[str, Path]
    settings: MappingSettings = MappingSettings()
    events: EventSettings = EventSettings()
    reading: ReadOptions = ReadOptions()
    name: str = ""
    start_ms: float | None = None
    end_ms: float | None = None
    in_study: bool = False

    @property
    def location(self) -> str:
        """The location on which the video is located."""
        return next(iter(self.pictures))

    @property
    def picture(self) -> Path:
        return self.pictures[self.location]

    @property
    def locating(self) -> MappingSettings:
        """The settings that locating the video depends on. The others only matter once there is gaze."""
        asked = self.settings
        return MappingSettings(asked.projection, asked.width_deg, asked.matcher, threads=asked.threads)

    @property
    def inputs(self) -> list[Path]:
        videos = dict.fromkeys([self.video, *video_files(self.video)])
        return [*videos, *self.pictures.values(), *(gaze_files(self.gaze) if self.gaze else ())]

    def cache_key(self) -> Any:
        """An export stands for the files that reading it opens, not for all that lies in its folder."""
        return vars(self) | {"gaze": str(self.gaze), "inputs": self.inputs}

    def read_export(self, frame_size_px: tuple[int, int] | None) -> "recordings.Recording":
        """The whole export as it is now, with no trimming and no gaze offsets."""
        if self.gaze is None:
            raise InputError(
                f"{self.video}: this video was mapped without gaze; map it again with its export"
            )
        export = recordings.read_recording(self.gaze, self.reading, frame_size_px, self.video)
        return replace(export, name=self.name or export.name)


def gaze_files(export: Path) -> list[Path]:
    with suppress(InputError, OSError):  # Reading it will say why.
        return list(recordings.source_files(export))
    return [] if export.is_dir() else [export]

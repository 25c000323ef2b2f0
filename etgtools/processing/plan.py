"""All that says how one recording is to be mapped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etgtools import recordings
from etgtools.events.settings import EventSettings
from etgtools.mapping.settings import MappingSettings
from etgtools.recordings.options import ReadOptions
from etgtools.recordings.video_parts import video_files
from gazemodel.errors import InputError
from gazemodel.scene import Projection

SINGLE_LOCATION = "panorama"  # Outside a study a location has no name.


@dataclass(frozen=True)
class RecordingPlan:
    """A recording's files and settings. `pictures` has that of each location that it meets, by name.

    `name` is the one that its corrections are stored under; by default, the export's own. `start_ms` and
    `end_ms` are the trial, on the gaze clock. `geometries` has the projection and width in degrees of each
    location that does not take those of `settings`.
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
    geometries: dict[str, tuple[Projection | None, float | None]] = field(default_factory=dict)

    @property
    def has_several(self) -> bool:
        return len(self.pictures) > 1

    @property
    def locating(self) -> list[tuple[Path, MappingSettings]]:
        """Each picture with the settings that locating depends on. The others only matter to the gaze."""
        asked = self.settings
        usual = asked.projection, asked.width_deg
        return [
            (
                picture,
                MappingSettings(*self.geometries.get(name, usual), asked.matcher, threads=asked.threads),
            )
            for name, picture in self.pictures.items()
        ]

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


def named_pictures(pictures: Path | str | Sequence[Path | str]) -> dict[str, Path]:
    """Outside a study, each of several pictures is named by its file's stem."""
    paths = [Path(one).absolute() for one in ([pictures] if isinstance(pictures, Path | str) else pictures)]
    if len(paths) == 1:
        return {SINGLE_LOCATION: paths[0]}
    seen: dict[str, Path] = {}
    for path in paths:
        if (other := seen.setdefault(path.stem.casefold(), path)) is not path:
            raise InputError(f"{path}: it has the same name as {other}; give each picture a name of its own")
    return {path.stem: path for path in paths}


def gaze_files(export: Path) -> list[Path]:
    with suppress(InputError, OSError):  # Reading it will say why.
        return list(recordings.source_files(export))
    return [] if export.is_dir() else [export]

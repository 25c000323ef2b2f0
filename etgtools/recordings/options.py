"""What a user can tell the readers, where a file does not say it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from gazemodel.errors import InputError

Coordinates = Literal["scene", "reference", "screen"]
Eye = Literal["both", "left", "right"]
TimeUnit = Literal["s", "ms", "us", "ns"]
Units = Literal["px", "fraction", "deg"]
Origin = Literal["top-left", "bottom-left", "centre"]


@dataclass(frozen=True)
class ReadOptions:
    """Each field is also an option of the commands that read gaze.

    `frame_size_px` is the size of the picture that the gaze refers to, and `field_deg` its width as an
    angle. `coordinates` says what that picture is: the `scene` video, a `reference` image or a `screen`.
    `participant` and `trial` (or its stimulus) choose one recording in a file of several. The fields
    from `time_column` on describe a plain table from any tracker.
    """

    frame_size_px: tuple[int, int] | None = None
    field_deg: float | None = None
    coordinates: Coordinates | None = None
    participant: str | None = None
    trial: str | None = None
    eye: Eye | None = None
    min_confidence: float = 0.6
    time_column: str | None = None
    x_column: str | None = None
    y_column: str | None = None
    frame_column: str | None = None
    time_unit: TimeUnit | None = None
    units: Units | None = None
    origin: Origin | None = None
    missing: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            kind, value = (*get_args(field.type), None)[0], getattr(self, field.name)
            if get_origin(kind) is Literal and value not in (*get_args(kind), None):
                raise InputError(f"`{field.name}` is {value!r}; choose from {', '.join(get_args(kind))}")
        if self.frame_size_px is not None and min(self.frame_size_px) < 1:
            raise InputError(f"`frame_size_px` is {self.frame_size_px}; give a width and a height in pixels")
        if self.field_deg is not None and not 0 < self.field_deg < 180:
            raise InputError(f"`field_deg` is {self.field_deg}; give an angle between 0 and 180 degrees")
        if not 0 <= self.min_confidence <= 1:
            raise InputError(f"`min_confidence` is {self.min_confidence}; give a number from 0 to 1")


@dataclass(frozen=True)
class Export:
    """A file to read, what the user says of it, and its video with that one's size if they are at hand."""

    path: Path
    options: ReadOptions
    video_size_px: tuple[int, int] | None = None
    video: Path | None = None

    def frame_size_px(self, stated_px: tuple[int, int] | None = None) -> tuple[int, int]:
        """The frame's size, for gaze that cannot be turned into pixels without it."""
        if size_px := self.options.frame_size_px or stated_px or self.video_size_px:
            return size_px
        raise InputError(
            f"{self.path}: pixels need the size of the frame, which the file does not give; "
            "set `frame_size_px` to the scene video's size"
        )

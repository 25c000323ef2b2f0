"""What a user can set about mapping."""

import math
from dataclasses import dataclass
from typing import Literal

from gazemodel.errors import InputError
from gazemodel.scene import Projection

MOST_PICTURES = 300  # For one recording.


@dataclass(frozen=True)
class MappingSettings:
    """Whatever is left at None is worked out from the video.

    `matcher="keypoints"` locates every frame on its own, with no tracking. `sync_offset_ms` is how late
    the gaze is against the video. A position whose estimated error is above `max_error_deg` is withheld.
    `threads` is how many cores share the work (0 is all), which does not change the result.
    """

    projection: Projection | None = None
    width_deg: float | None = None
    matcher: Literal["tracking", "keypoints"] = "tracking"
    sync_offset_ms: float | None = None
    max_error_deg: float = 1.0
    threads: int = 0

    def __post_init__(self) -> None:
        if self.matcher not in ("tracking", "keypoints"):
            raise InputError(f"`matcher` is {self.matcher!r}; use tracking or keypoints")
        if not 0 < self.max_error_deg <= 10:
            raise InputError(f"`max_error_deg` is {self.max_error_deg}; give a value above 0 and at most 10")
        if self.threads < 0:
            raise InputError(f"`threads` is {self.threads}; give a number of cores, or 0 for all")
        if not math.isfinite(self.sync_offset_ms or 0):
            raise InputError(f"`sync_offset_ms` is {self.sync_offset_ms}; give a number of milliseconds")

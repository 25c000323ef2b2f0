"""What a reviewer can say. These fields are the stored format: add to them, but never change one."""

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

Verdict = Literal["accepted", "moved", "proposal", "outside", "occluded", "unknown", "withdrawn"]
Layer = Literal["region", "text", "not_text", "blur"]
MASK_LAYERS: tuple[Layer, ...] = ("text", "not_text")
GazeSignature = tuple[tuple[float, float, float], ...]  # Exported samples: time_ms, x_px, y_px.
PLACED: tuple[Verdict, ...] = ("accepted", "moved", "proposal")
CHECKS: Any = {"allow_inf_nan": False, "extra": "forbid"}


@dataclass(frozen=True, kw_only=True)
class Answer:
    """Where a person looked between two times, on the gaze clock.

    A `fixation` answer changes the fixation; an `audit` answer only measures the mapping's error.
    The verdict `withdrawn` returns it to the automatic mapping. `label` names what was looked at in place
    of the picture. A proposal holds only while its `anchor` does: the time, x and y of the click behind it.
    `panorama` is the picture's `fingerprint` and `location` its name; without both, the answer is about
    the picture that the fixation was mapped onto.
    `offset_deg` is the gaze offset (right, up) that was in force when the answer was given.
    `gaze` has a few samples of the export; without them the answer holds for any gaze.
    """

    __pydantic_config__: ClassVar[Any] = CHECKS
    kind: Literal["fixation", "audit"] = "fixation"
    recording: str
    start_ms: float
    end_ms: float
    verdict: Verdict = "moved"
    pano_x: float | None = None
    pano_y: float | None = None
    error_deg: float | None = None
    location: str | None = None
    label: str | None = None
    anchor: tuple[float, float, float] | None = None
    panorama: str | None = None
    offset_deg: tuple[float, float] | None = None
    gaze: GazeSignature | None = None

    def __post_init__(self) -> None:
        if self.end_ms < self.start_ms:
            raise ValueError("end_ms lies before start_ms")
        if self.verdict in PLACED and (self.pano_x is None or self.pano_y is None):
            raise ValueError(f"the verdict {self.verdict!r} needs pano_x and pano_y")
        if self.label is not None and (self.verdict not in ("outside", "occluded") or not self.label.strip()):
            raise ValueError("a label needs some text, and the verdict outside or occluded")


@dataclass(frozen=True, kw_only=True)
class Offset:
    """Video pixels to add to the exported gaze. It replaces earlier offsets within its span."""

    __pydantic_config__: ClassVar[Any] = CHECKS
    kind: Literal["offset"] = "offset"
    recording: str
    start_ms: float | None = None
    end_ms: float | None = None
    x_px: float
    y_px: float
    px_per_deg: float
    gaze: GazeSignature | None = None

    def __post_init__(self) -> None:
        if self.start_ms is not None and self.end_ms is not None and self.end_ms <= self.start_ms:
            raise ValueError("the span must end after it starts")
        if self.px_per_deg <= 0:
            raise ValueError("px_per_deg must be above 0")

    @property
    def size_deg(self) -> float:
        return math.hypot(self.x_px, self.y_px) / self.px_per_deg


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A polygon, whose x runs on past the seam. It replaces the shape of the same `id`; no points delete.

    A `drafted` shape began as the text detector's.
    """

    __pydantic_config__: ClassVar[Any] = CHECKS
    kind: Literal["shape"] = "shape"
    location: str
    id: str
    layer: Layer = "region"
    name: str = ""
    points_px: tuple[tuple[float, float], ...]
    drafted: bool | None = None
    panorama: str | None = None

    def __post_init__(self) -> None:
        if 0 < len(self.points_px) < 3:
            raise ValueError("a shape needs at least three corners")
        if self.layer == "region" and not self.name.strip():
            raise ValueError("a region needs a name")


Entry = Answer | Offset | Shape


def fingerprint(panorama: Path | str) -> str:
    """Names a picture by its content, so that it may be moved or renamed but not changed unnoticed."""
    facts = Path(panorama).stat()
    return _digest(Path(panorama).resolve(), facts.st_size, facts.st_mtime_ns)


@lru_cache(maxsize=256)
def _digest(path: Path, size: int, modified_ns: int) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]

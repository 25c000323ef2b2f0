"""The views that a panorama is made of: photographs, and the sharp frames of videos."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from etgtools.files.images import image_size, read_image
from etgtools.mapping.geometry.rotations import from_turns
from etgtools.mapping.motion.flow import LOST_VARIANCE_DEG2, FlowTracker, fit_turns
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Frame, Video
from gazemodel.arrays import Array
from gazemodel.errors import InputError

LONGEST_SIDE_PX = 2400  # Of a photograph.
BATCH_FRAMES = 24
# The slowest frame is kept of each stretch in which the head turns this far, or of this length.
STRETCH_DEG, STRETCH_MS = 9.0, 700
LOST_DEG = 3.0  # What a frame counts as whose turn is unknown.


@dataclass(frozen=True, eq=False)
class View:
    """`lens` numbers the video, or the size of photograph. `spin` is the camera's turn in rad/ms."""

    source: Path
    lens: int
    size_px: tuple[int, int]
    rgb: Callable[[], Array]
    spin: Array = field(default_factory=lambda: np.zeros(3))

    @property
    def speed_deg_s(self) -> float:
        return float(1000 * np.degrees(np.linalg.norm(self.spin)))


@dataclass(frozen=True, eq=False)
class _Candidate:
    """`heading` drifts, and means nothing across a frame that was lost; `losses` counts those."""

    frame: Frame
    spin: Array
    blur: float
    heading: Array
    losses: int
    turned_deg: float


def photograph_view(path: Path, lenses: dict[object, int]) -> View:
    width_px, height_px = image_size(path)
    scale = min(1, LONGEST_SIDE_PX / max(width_px, height_px))
    size_px = round(width_px * scale), round(height_px * (round(width_px * scale) / width_px))
    return View(path, lenses.setdefault(size_px, len(lenses)), size_px, partial(read_image, path, size_px[0]))


def video_views(
    path: Path, lens: int, most: int, start_ms: float, end_ms: float, watched: Callable[[float], None]
) -> list[View]:
    """At most so many frames, in time order, spread over all the directions that the wearer faced.

    `watched` is called with the time that has been reached.
    """
    video, kept = Video(path), list[_Candidate]()
    best, began = None, None
    for one in _candidates(video, start_ms, end_ms):
        watched(one.frame.time_ms)
        began = began or one
        if best and (
            one.turned_deg - began.turned_deg > STRETCH_DEG
            or one.frame.time_ms - began.frame.time_ms > STRETCH_MS
        ):
            kept, best, began = _thinned([*kept, best], most), None, one
        if best is None or one.blur < best.blur:
            best = one
    if best is None:
        raise InputError(f"{path}: there is no frame from `start_ms` to `end_ms`; check both")
    size_px = video.width_px, video.height_px
    return [View(path, lens, size_px, one.frame.rgb, one.spin) for one in [*kept, best]]


def _candidates(video: Video, start_ms: float, end_ms: float) -> Iterator[_Candidate]:
    size_px = video.width_px, video.height_px
    tracker, camera = FlowTracker(size_px), Camera.guessed(*size_px)
    frames = takewhile(lambda frame: frame.time_ms <= end_ms, video.frames(start_ms))
    orientation, losses, turned_deg, previous_ms = np.eye(3), 0, 0.0, -np.inf
    while batch := list(islice(frames, BATCH_FRAMES)):
        pairs_px = np.array([tracker.advance(frame.luma()) for frame in batch])
        turns, variances_deg2 = fit_turns(pairs_px, camera)
        for frame, turn, rotation, variance_deg2 in zip(
            batch, turns, from_turns(turns), variances_deg2, strict=True
        ):
            step_ms, previous_ms = frame.time_ms - previous_ms, frame.time_ms
            is_lost = variance_deg2 >= LOST_VARIANCE_DEG2
            turn_deg = LOST_DEG if is_lost else float(np.degrees(np.linalg.norm(turn)))
            orientation, losses, turned_deg = orientation @ rotation, losses + is_lost, turned_deg + turn_deg
            if frame.time_ms >= start_ms and not frame.damaged:
                yield _Candidate(frame, turn / step_ms, turn_deg, orientation[:, 2], losses, turned_deg)


def _thinned(kept: list[_Candidate], most: int) -> list[_Candidate]:
    """Make room by dropping the more blurred of the two frames that are most alike."""
    if len(kept) < most:
        return kept
    headings, losses = np.array([one.heading for one in kept]), np.array([one.losses for one in kept])
    apart_deg = np.degrees(np.arccos((headings @ headings.T).clip(-1, 1))) + STRETCH_DEG * (
        losses != losses[:, None]
    )
    np.fill_diagonal(apart_deg, np.inf)
    dropped = max(divmod(int(apart_deg.argmin()), len(kept)), key=lambda index: kept[index].blur)
    return kept[:dropped] + kept[dropped + 1 :]

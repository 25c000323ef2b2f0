"""Locate a video in sections, each on its own, so that several cores can share it.

Where it is cut depends on the video alone, and so the result is the same on any number of cores.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from etgtools.mapping.matching.gallery import Gallery
from etgtools.mapping.matching.locator import Locator
from etgtools.mapping.matching.picture_matches import PictureMatches
from etgtools.mapping.matching.scout import Scout
from etgtools.mapping.motion.choosing import FrameChooser, TrackedFrame
from etgtools.mapping.motion.scan import WHOLE, Batch, Scan, Span, working_size
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Video, shrunk

# Finding and measuring the pictures afresh costs about as much as following them for two seconds.
SHORTEST_MS, LONGEST_MS = 8000, 30_000


@dataclass(frozen=True)
class VideoSection:
    """Its frames count from 0. `batches` have the head's motion and no pixels, `stills` are coded, and
    `found` is by the number of the picture."""

    batches: list[Batch]
    stills: dict[int, bytes]
    found: dict[int, PictureMatches]


@dataclass(frozen=True)
class Survey:
    """What all the sections of a video share. `threads` decode each.

    `advance` is told the milliseconds that this process has just done. Other processes tell nobody.
    """

    video: Video
    camera: Camera
    threads: int
    advance: Callable[[float], None] | None = None

    def __reduce__(self) -> Any:
        return Survey, (self.video, self.camera, self.threads)


def spans_of(video: Video) -> list[Span]:
    """An even number of about equal spans, which start at key frames; or one, if the video is short."""
    duration_ms = video.stated_duration_ms or video.frame_times_ms[-1]
    if duration_ms < 2 * SHORTEST_MS or not len(keys_ms := video.key_frame_times_ms):
        return [WHOLE]
    count, (first_ms, last_ms) = 2 * int(np.ceil(duration_ms / LONGEST_MS / 2)), video.frame_times_ms[[0, -1]]
    wanted_ms = np.linspace(first_ms, last_ms, count + 1)[1:-1]
    cuts_ms = np.unique(keys_ms[np.searchsorted((keys_ms[1:] + keys_ms[:-1]) / 2, wanted_ms)])
    cuts_ms = cuts_ms[np.minimum(cuts_ms - first_ms, last_ms - cuts_ms) > SHORTEST_MS / 2]
    # Half a millisecond on, so that rounding cannot put a key frame on the other side.
    return [Span(*ends) for ends in pairwise([WHOLE.start_ms, *(cuts_ms + 0.5).tolist(), WHOLE.end_ms])]


def locate_section(span: Span, survey: Survey, gallery: Gallery) -> VideoSection:
    size_px = working_size(*survey.camera.size_px, gallery.has_flat)
    with Scan(survey.video, size_px, span, survey.threads, gallery.is_tracked) as scan:
        locators = [
            Locator(reference, survey.camera, settings)
            for reference, settings in zip(gallery.references, gallery.settings, strict=True)
        ]
        batches = []
        for batch in _fed(scan, locators, gallery, survey.camera):
            batches.append(replace(batch, greys=[], chromas=[]))
            if survey.advance:
                survey.advance(float(np.ptp(batch.times_ms)) * (1 + 1 / len(batch.times_ms)))
        found = {n: one for n, locator in enumerate(locators) if (one := locator.finish(len(gallery) == 1))}
    return VideoSection(batches, scan.stills, found)


def _fed(scan: Scan, locators: list[Locator], gallery: Gallery, camera: Camera) -> Iterator[Batch]:
    """Each batch, once the locators have had its frames."""
    chooser, frames = FrameChooser(scan.size_px), 0
    taker = Scout(locators, gallery, camera) if len(locators) > 1 and gallery.is_tracked else locators[0]

    def is_smooth() -> bool:
        return len(locators) == 1 and locators[0].is_smooth

    for batch in scan:
        if gallery.is_tracked:
            surest = max(locators, key=lambda locator: len(locator.located))
            for tracked in chooser.choose(
                batch, surest.viewing.camera if surest.viewing else camera, is_smooth
            ):
                taker.add(tracked)
        else:
            for index in np.flatnonzero(~batch.damaged).tolist():
                alone = TrackedFrame.alone(
                    shrunk(batch.greys[index], scan.size_px), batch.chromas[index], frames + index
                )
                for locator in locators:
                    locator.add_alone(alone)
        frames += len(batch.greys)
        yield batch

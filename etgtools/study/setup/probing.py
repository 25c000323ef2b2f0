"""Find out from a few of its frames which pictures a video shows."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from etgtools.mapping import Reference, locate_picture
from etgtools.mapping.matching.keypoints import find_keypoints
from etgtools.mapping.matching.lookalikes import is_same_place, without_lookalikes
from etgtools.mapping.matching.shortlist import Shortlist
from etgtools.mapping.motion.scan import working_size
from etgtools.recordings.video import Video, shrunk
from gazemodel.errors import InputError

FIRST_PROBES, MOST_PROBES = 8, 400
PROBE_EVERY_MS = 1500
LEAST_GROUP, SURE_GROUP = 5, 25


class Prober:
    def __init__(self, pictures: Sequence[Path]) -> None:
        self._pictures = pictures

    @cached_property
    def _references(self) -> dict[int, Reference]:
        references = {}
        for number, picture in enumerate(self._pictures):
            with suppress(InputError):
                (reference := Reference(picture, is_walked=True)).index(False)
                references[number] = reference
        return references

    @cached_property
    def _shortlist(self) -> Shortlist:
        return Shortlist(list(self._references.values()))

    def shown_in(self, path: Path) -> list[int]:
        """The numbers of the pictures, in the order in which they come into view.

        A video whose first probes all show one picture is taken to stay there.
        """
        first_ms: dict[int, float] = {}
        with suppress(InputError):
            video = Video(path)
            start_ms, end_ms = video.frame_times_ms[[0, -1]]
            for count in (FIRST_PROBES, min(int((end_ms - start_ms) / PROBE_EVERY_MS), MOST_PROBES)):
                times_ms = start_ms + (np.arange(count) + 0.5) / count * (end_ms - start_ms)
                hits = [self._probe(video, time_ms, first_ms) for time_ms in times_ms]
                if len(first_ms) == 1 and np.mean(hits) > 0.7:
                    break
        return sorted(first_ms, key=first_ms.__getitem__)

    def _probe(self, video: Video, time_ms: float, first_ms: dict[int, float]) -> bool:
        """Note the pictures that this frame shows, and say whether there are any."""
        numbers, size_px = list(self._references), (video.width_px, video.height_px)
        rgb = shrunk(video.frame_at(time_ms), working_size(*size_px, flat=True))
        keypoints = find_keypoints(np.ascontiguousarray(rgb[..., 1]), size_px)
        sizes = self._shortlist.likely(keypoints, video.width_px, range(len(numbers)))
        least = max(LEAST_GROUP, min(SURE_GROUP, max(sizes.values(), default=0) / 2))
        likely = [numbers[rank] for rank, size in sizes.items() if size >= least]
        if not set(likely) <= first_ms.keys():
            found = {number: locate_picture(rgb, self._references[number]) for number in likely}
            tracks = without_lookalikes({number: one.track for number, one in found.items() if one})
            likely = [number for number, track in tracks.items() if is_same_place(track.scene, track.maps)]
        for number in likely:
            first_ms[number] = min(time_ms, first_ms.get(number, np.inf))
        return bool(likely)

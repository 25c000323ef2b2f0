"""Share a video's frames among many pictures: follow those in view, and look out for the others."""

from collections.abc import Sequence

import numpy as np

from etgtools.mapping.matching.gallery import Gallery
from etgtools.mapping.matching.locator import Locator
from etgtools.mapping.matching.matcher import frame_keypoints
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.recordings.camera import Camera
from gazemodel.scene import angle_between_deg

FOLLOWED_FOR_MS = 900  # After a picture was last found.
MINOR_SHARE, MINOR_EVERY_MS = 0.5, 450  # A picture that shows much less than another gets fewer frames.
LOOK_EVERY_MS, LOOK_EVERY_DEG = 1000, 30
MOST_SEARCHES = 2
KEPT_FOR_MS = 5000
LONGEST_WAIT_MS = 8000
LEAST_GROUP, BETTER_GROUP = 6, 1.5


class Scout:
    """A picture that is found late is followed backwards, so looking out for it now and then is enough."""

    def __init__(self, locators: Sequence[Locator], gallery: Gallery, camera: Camera) -> None:
        self._locators, self._gallery, self._camera = locators, gallery, camera
        self._looked: TrackedFrame | None = None
        # By picture: when a search last failed, how long to wait since, and how many keypoints agreed then.
        self._failed: dict[int, tuple[float, float, int]] = {}

    def add(self, tracked: TrackedFrame) -> None:
        if is_due := self._is_due(tracked):
            frame_keypoints(tracked, self._camera.size_px, False)  # The followed pictures use them too.
        found = self._followed(tracked)
        if is_due:
            self._look_out(tracked, found)
            self._gallery.keep_only(
                {n for n, one in enumerate(self._locators) if tracked.time_ms - one.used_ms < KEPT_FOR_MS}
            )

    def _followed(self, tracked: TrackedFrame) -> set[int]:
        """Follow the pictures in view, and give the numbers of those that need no search."""
        followed = [one for one in self._locators if tracked.time_ms - one.found_ms < FOLLOWED_FOR_MS]
        strongest, found = max((one.evidence for one in followed), default=0), set()
        for number, locator in enumerate(self._locators):
            if locator not in followed:
                locator.skip(tracked)
                continue
            # Only a panorama shows what the others do.
            is_minor = locator.evidence < MINOR_SHARE * strongest and not locator.reference.looks_flat
            is_resting = is_minor and tracked.time_ms - locator.found_ms < MINOR_EVERY_MS
            if is_resting or locator.add(tracked, may_search=False):
                found.add(number)
        return found

    def _is_due(self, tracked: TrackedFrame) -> bool:
        looked = self._looked
        return (
            looked is None
            or tracked.time_ms - looked.time_ms >= LOOK_EVERY_MS
            or bool(angle_between_deg(looked.orientation[:, 2], tracked.orientation[:, 2]) > LOOK_EVERY_DEG)
        )

    def _look_out(self, tracked: TrackedFrame, found: set[int]) -> None:
        self._looked, is_lost = tracked, not found
        others = [number for number in range(len(self._locators)) if number not in found]
        for fine in (False, True)[: 1 + is_lost] if others else ():
            keypoints = frame_keypoints(tracked, self._camera.size_px, fine)
            sizes = self._gallery.shortlist.likely(keypoints, self._camera.width_px, others)
            least = 0 if fine else LEAST_GROUP
            wanted = [
                n for n, size in sizes.items() if size >= least and self._is_worth_trying(tracked, n, size)
            ]
            hits = [self._searched(tracked, number, sizes[number], fine) for number in wanted[:MOST_SEARCHES]]
            if any(hits):
                return

    def _searched(self, tracked: TrackedFrame, number: int, size: int, is_lost: bool) -> bool:
        """A fine search of a flat picture is slow, so coarse ones must have failed first."""
        _, wait_ms, _ = self._failed.pop(number, (0, LOOK_EVERY_MS / 2, 0))
        locator = self._locators[number]
        fine = locator.reference.needs_fine_index or wait_ms >= (1 if is_lost else 2) * LOOK_EVERY_MS
        if not (is_found := locator.search_latest(fine)):
            self._failed[number] = tracked.time_ms, min(2 * wait_ms, LONGEST_WAIT_MS), size
        return is_found

    def _is_worth_trying(self, tracked: TrackedFrame, number: int, size: int) -> bool:
        """A look-alike would otherwise be searched again and again."""
        failed_ms, wait_ms, failed_size = self._failed.get(number, (-np.inf, 0, 0))
        return tracked.time_ms - failed_ms > wait_ms or size > BETTER_GROUP * failed_size

"""Tie chosen frames to the panorama: follow on from the last one, and search afresh when that fails."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.projection import ProjectionFinder
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.located import LocatedFrame
from etgtools.mapping.matching.matcher import Matcher
from etgtools.mapping.matching.picture_matches import PictureMatches, spread_views
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.matching.regaining import may_be_held
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, to_yaw_pitch

MISSES_BEFORE_FINE_INDEX = 6
KNOWN_DEG2 = 4.0
REMEMBERED_BYTES = 90e6
CALIBRATION_VIEWS = 16
UNLABELLED_FRAMES = 8
FLAT_LOST_MS = 2000  # After this long unseen, the head's turn no longer says where a flat picture is.


class Locator:
    """Takes frames in order, and keeps the matches of those that it locates in `located`, by frame."""

    def __init__(self, reference: Reference, camera: Camera, settings: MappingSettings) -> None:
        self.finder, self._matcher = ProjectionFinder(reference, camera, settings), Matcher(reference)
        self.reference, self.found_ms, self.evidence = reference, -np.inf, 0.0  # Of the last frame found.
        self.viewing: ViewGeometry | None = None
        self.located: dict[int, tuple[PointPairs, Array]] = {}
        self.evidences: dict[int, float] = {}
        self.maps: dict[int, SurfaceMap] = {}
        self._recent: deque[tuple[TrackedFrame, float]] = deque()
        self._unlabelled: deque[LocatedFrame] = deque()
        self._last: LocatedFrame | None = None
        self._last_search: TrackedFrame | None = None
        self._misses, self._last_chance = 0, False
        self._next_calibration, self._hurried_ms = 1, -np.inf

    @property
    def is_smooth(self) -> bool:
        """Whether the wearer stands where one smooth map explains the whole view, so that frames differ
        by little but the head's turn."""
        viewing, last = self.viewing, self._last
        return bool(
            viewing
            and last
            and not viewing.scene.is_flat
            and 0 < viewing.roughness_deg < tuned.SMOOTH_DEG
            and last.tracked.frame == self._recent[-1][0].frame
            and last.is_explained
        )

    @property
    def used_ms(self) -> float:
        """The time of the last frame that was found or searched for."""
        return max(self.found_ms, self._last_search.time_ms if self._last_search else -np.inf)

    def add_alone(self, tracked: TrackedFrame) -> None:
        """Locate a frame with no help from other frames."""
        hit = self._matcher.search(tracked, self.viewing, self.finder, fine=True)
        if hit:
            self._accept(hit)

    def add(self, tracked: TrackedFrame, may_search: bool = True) -> bool:
        """Whether the frame was found beyond doubt."""
        hit = None
        if self._last:
            is_next = self._recent and self._last.tracked.frame == self._recent[-1][0].frame
            self._last, hit = self._followed(tracked, self._last, tracked.spares if is_next else ())
        is_weak = hit is None or hit.evidence < tuned.FRESH_EVIDENCE
        if is_weak and may_search and self._worth_searching(tracked):
            hit = self._search(tracked, hit.evidence if hit else 0, self._is_fine_due(tracked)) or hit
        self._take(tracked, hit)
        return not is_weak

    def skip(self, tracked: TrackedFrame) -> None:
        """Only remember the frame, in case the picture is found soon after it."""
        self._label(0)
        self._take(tracked, None)

    def search_latest(self, fine: bool) -> bool:
        """Search the whole picture for the frame that was given last."""
        tracked, evidence = self._recent[-1]
        if hit := self._search(tracked, evidence, fine):
            self._recent.pop()
            self._take(tracked, hit)
        return hit is not None

    def _take(self, tracked: TrackedFrame, hit: LocatedFrame | None) -> None:
        if hit:
            previous, self.found_ms, self.evidence = self._last, tracked.time_ms, hit.evidence
            earliest = self._run_backwards(self._accept(hit))
            if previous:
                self._measure_circle(previous, earliest)
        self._recent.append((tracked, hit.evidence if hit else 0))
        if len(self._recent) > UNLABELLED_FRAMES:
            older, evidence = self._recent[-UNLABELLED_FRAMES - 1]
            self._recent[-UNLABELLED_FRAMES - 1] = replace(older, spares=()), evidence
        if len(self._recent) * 3 * tracked.luma.size > REMEMBERED_BYTES:
            self._recent.popleft()

    def _followed(
        self,
        tracked: TrackedFrame,
        start: LocatedFrame,
        spares: Sequence[TrackedFrame],
    ) -> tuple[LocatedFrame, LocatedFrame | None]:
        """The last hit on the way to a frame, and that frame's own.

        A flat picture may move or tilt too fast for one leap, and is then followed through the `spares`.
        """
        passed: list[TrackedFrame] = []
        for spare in spares if start.viewing.scene.is_flat else ():
            passed.append(spare)
            if self._is_restless(start) and (found := self._matcher.follow(spare, start)):
                self._keep(start := found)
                passed = []
        hit, leapt_from = self._matcher.follow(tracked, start), start
        if hit is None or hit.evidence < tuned.FRESH_EVIDENCE < start.evidence:
            for spare in passed:
                if not (found := self._matcher.follow(spare, start)):
                    break
                self._keep(start := found)
        return start, hit if start is leapt_from else self._matcher.follow(tracked, start) or hit

    def _is_restless(self, hit: LocatedFrame) -> bool:
        """Whether a picture is hurried, or has just been: a page that stops may only be turning back."""
        if hit.is_hurried and hit.guide:
            self._hurried_ms = hit.tracked.time_ms
        return hit.is_hurried or abs(hit.tracked.time_ms - self._hurried_ms) < tuned.RESTLESS_MS

    def _measure_circle(self, before: LocatedFrame, after: LocatedFrame) -> None:
        """When the wearer turns off one end of a sweep and onto the other, the gap gives its true width."""
        scene, drift_deg2 = after.viewing.scene, before.drift_to(after.tracked)
        crossed_px = before.matches.x_px - after.matches.x_px
        if abs(crossed_px) < 280 * scene.px_per_deg or scene != before.viewing.scene:
            return
        if min(before.evidence, after.evidence) > tuned.FRESH_EVIDENCE and drift_deg2 < KNOWN_DEG2:
            turned = before.keyframe.pose @ before.tracked.orientation.T @ after.tracked.orientation[:, 2]
            (expected, found), _ = to_yaw_pitch(np.stack([turned, after.keyframe.pose[:, 2]]))
            gap_deg = np.sign(crossed_px) * ((np.degrees(expected - found) + 180) % 360 - 180)
            width_deg = scene.width_px / scene.px_per_deg * 360 / (360 + gap_deg)
            self.finder.close_circle(float(width_deg), float(np.sqrt(drift_deg2 + 1)))

    def _worth_searching(self, tracked: TrackedFrame) -> bool:
        """Not while the camera is known to point off the picture, or at the view that has just failed."""
        last, previous = self._last, self._last_search
        if self._has_just_slipped(tracked):
            return True
        if last and last.drift_to(tracked) < KNOWN_DEG2 and not last.expects_picture(tracked):
            # A flat picture may be held in the hand, and come back by itself.
            waited_ms = tracked.time_ms - max(last.tracked.time_ms, previous.time_ms if previous else 0)
            return last.viewing.scene.is_flat and waited_ms > 1000
        if previous is None:
            return True
        turned_deg = angle_between_deg(previous.orientation[:, 2], tracked.orientation[:, 2])
        waited_ms = tracked.time_ms - previous.time_ms
        lost_track = tracked.drift_deg2 - previous.drift_deg2 > tuned.MAX_FOLLOWED_DRIFT_DEG2
        return bool(turned_deg > 15 or waited_ms > 1000 or lost_track)

    def _has_just_slipped(self, tracked: TrackedFrame) -> bool:
        """Whether a flat picture that moves, such as a page in the hand, is probably still in view."""
        last = self._last
        return bool(
            last
            and may_be_held(last)
            and tracked.time_ms - last.tracked.time_ms < FLAT_LOST_MS * 2
            and self._is_restless(last)
        )

    def _is_fine_due(self, tracked: TrackedFrame) -> bool:
        if self.reference.looks_flat:  # A fine search costs four coarse ones there, so they take turns.
            is_early = not self.located and 0 < self._misses < MISSES_BEFORE_FINE_INDEX
            return self._last_chance or self._misses % 3 == 2 or is_early or self._has_just_slipped(tracked)
        return self._last_chance or self._misses >= MISSES_BEFORE_FINE_INDEX

    def _search(self, tracked: TrackedFrame, followed_evidence: float, fine: bool) -> LocatedFrame | None:
        self._last_search = tracked
        hit = self._matcher.search(tracked, self.viewing, self.finder, fine)
        self._misses += hit is None
        return hit if hit and hit.evidence > 2 * followed_evidence else None

    def finish(self, insist: bool = True) -> PictureMatches | None:
        """To `insist` tries the fine index, if the coarse one found nothing."""
        if insist and not self.located and self._misses <= MISSES_BEFORE_FINE_INDEX:
            unlocated = [tracked for tracked, _ in self._recent]
            self._recent.clear()
            self._last_chance, self._last_search = True, None
            for tracked in unlocated:
                self.add(tracked)
        self._label(0)
        if self.viewing is None:
            return None
        return PictureMatches(self.viewing, self.finder.circle_deg, self.located, self.evidences, self.maps)

    def _accept(self, hit: LocatedFrame) -> LocatedFrame:
        self._keep(hit)
        self.viewing = self.viewing or hit.viewing
        if len(self.located) >= self._next_calibration:
            self._next_calibration = self.finder.next_calibration(len(self.located))
            self.viewing = self.finder.refined(self.viewing, spread_views(self.located, CALIBRATION_VIEWS))
            hit = replace(hit, viewing=self.viewing)
        self._last = hit
        return hit

    def _keep(self, hit: LocatedFrame) -> None:
        self.located[hit.tracked.frame] = hit.matches, hit.tracked.spin
        self.evidences[hit.tracked.frame] = hit.evidence
        self._unlabelled.append(hit)
        self._label(UNLABELLED_FRAMES)

    def _label(self, left: int) -> None:
        """Frames wait a little to be labelled, for the surfaces that later frames pass back."""
        while len(self._unlabelled) > left:
            hit = self._unlabelled.popleft()
            self.maps.pop(hit.tracked.frame, None)
            if found := hit.surface_map():
                self.maps[hit.tracked.frame] = found
            hit.guide = None

    def _run_backwards(self, hit: LocatedFrame) -> LocatedFrame:
        """Fill in missed frames, and return the earliest hit. Earlier hits elsewhere are overruled unless
        they fit clearly better: their trail has just run cold."""
        for position in reversed(range(len(self._recent))):
            tracked, evidence = self._recent[position]
            is_lost = hit.viewing.scene.is_flat and hit.tracked.time_ms - tracked.time_ms > FLAT_LOST_MS
            if is_lost or hit.drift_to(tracked) > tuned.MAX_FOLLOWED_DRIFT_DEG2:
                break
            if evidence:
                if position == len(self._recent) - 1 and hit.tracked is not self._last_search:
                    break
                earlier = LocatedFrame(tracked, hit.viewing, self.located[tracked.frame][0], evidence)
                if hit.apart_deg(earlier) < tuned.SAME_PLACE_DEG:
                    break
            hit, found = self._followed(tracked, hit, () if evidence else hit.tracked.spares[::-1])
            if found and found.evidence > tuned.RIVAL_SHARE * evidence:
                self._keep(hit := found)
                self._recent[position] = tracked, found.evidence
            elif evidence:
                break
        return hit

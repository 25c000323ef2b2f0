"""Tie chosen frames to the panorama: follow on from the last one, and search afresh when that fails."""

from collections import deque

import numpy as np

from etgtools.mapping.glimpses import Glimpse
from etgtools.mapping.keyframe import Keyframe, Matches
from etgtools.mapping.matcher import (
    FRESH_EVIDENCE,
    MAX_FOLLOWED_DRIFT_DEG2,
    RIVAL_SHARE,
    SAME_PLACE_DEG,
    Fix,
    Matcher,
)
from etgtools.mapping.optics import Optics
from etgtools.mapping.projection import ProjectionFinder
from etgtools.mapping.reference import Reference
from etgtools.mapping.settings import MappingSettings
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, to_yaw_pitch

MISSES_BEFORE_FINE_INDEX = 6
KNOWN_DEG2 = 4.0
REMEMBERED_BYTES = 40e6
CALIBRATION_VIEWS = 60


class Locator:
    """Takes glimpses in order, and keeps the matches of those that it locates in `located`, by frame."""

    def __init__(self, reference: Reference, camera: Camera, settings: MappingSettings) -> None:
        self.finder, self._matcher = ProjectionFinder(reference, camera, settings), Matcher(reference)
        self.optics: Optics | None = None
        self.located: dict[int, tuple[Matches, Array]] = {}
        self._recent: deque[tuple[Glimpse, float]] = deque()
        self._last: Fix | None = None
        self._last_search: Glimpse | None = None
        self._misses = 0
        self._next_calibration = 1

    def add_alone(self, glimpse: Glimpse) -> None:
        """Locate a glimpse with no help from other frames."""
        fix = self._matcher.search(glimpse, self.optics, self.finder, fine=True)
        if fix:
            self._accept(fix)

    def add(self, glimpse: Glimpse) -> None:
        fix = self._matcher.follow(glimpse, self._last) if self._last else None
        if (fix is None or fix.evidence < FRESH_EVIDENCE) and self._worth_searching(glimpse):
            fresh = self._search(glimpse)
            if fresh and (fix is None or fresh.evidence > 2 * fix.evidence):
                fix = fresh
        if fix:
            previous = self._last
            earliest = self._run_backwards(self._accept(fix))
            if previous:
                self._measure_circle(previous, earliest)
        self._recent.append((glimpse, fix.evidence if fix else 0))
        if len(self._recent) * glimpse.grey.size > REMEMBERED_BYTES:
            self._recent.popleft()

    def _measure_circle(self, before: Fix, after: Fix) -> None:
        """When the wearer turns off one end of a sweep and onto the other, the gap gives its true width."""
        scene, drift_deg2 = after.keyframe.optics.scene, before.drift_to(after.glimpse)
        crossed_px = before.keyframe.matches.x_px - after.keyframe.matches.x_px
        if abs(crossed_px) < 280 * scene.px_per_deg or scene != before.keyframe.optics.scene:
            return
        if min(before.evidence, after.evidence) > FRESH_EVIDENCE and drift_deg2 < KNOWN_DEG2:
            turned = before.keyframe.pose @ before.glimpse.orientation.T @ after.glimpse.orientation[:, 2]
            (expected, found), _ = to_yaw_pitch(np.stack([turned, after.keyframe.pose[:, 2]]))
            gap_deg = np.sign(crossed_px) * ((np.degrees(expected - found) + 180) % 360 - 180)
            width_deg = scene.width_px / scene.px_per_deg * 360 / (360 + gap_deg)
            self.finder.close_circle(float(width_deg), float(np.sqrt(drift_deg2 + 1)))

    def _worth_searching(self, glimpse: Glimpse) -> bool:
        """Not while the camera is known to point off the picture, or at the view that has just failed."""
        if (
            self._last
            and self._last.drift_to(glimpse) < KNOWN_DEG2
            and not self._last.expects_picture(glimpse)
        ):
            return False
        previous = self._last_search
        if previous is None:
            return True
        turned_deg = angle_between_deg(previous.orientation[:, 2], glimpse.orientation[:, 2])
        waited_ms = glimpse.time_ms - previous.time_ms
        lost_track = glimpse.drift_deg2 - previous.drift_deg2 > MAX_FOLLOWED_DRIFT_DEG2
        return bool(turned_deg > 15 or waited_ms > 1000 or lost_track)

    def _search(self, glimpse: Glimpse) -> Fix | None:
        self._last_search = glimpse
        fix = self._matcher.search(
            glimpse, self.optics, self.finder, self._misses >= MISSES_BEFORE_FINE_INDEX
        )
        self._misses += fix is None
        return fix

    def finish(self) -> Optics | None:
        """Settle the optics. If the coarse index found nothing at all, try the fine one first."""
        if not self.located and self._misses <= MISSES_BEFORE_FINE_INDEX:
            unlocated = [glimpse for glimpse, _ in self._recent]
            self._recent.clear()
            self._misses, self._last_search = MISSES_BEFORE_FINE_INDEX, None
            for glimpse in unlocated:
                self.add(glimpse)
        if self.optics:
            self.optics = self.finder.refined(self.optics, self._views(), final=True)
        return self.optics

    def _accept(self, fix: Fix) -> Fix:
        self._keep(fix)
        self.optics = self.optics or fix.keyframe.optics
        if len(self.located) >= self._next_calibration:
            self._next_calibration = self.finder.next_calibration(len(self.located))
            self.optics = self.finder.refined(self.optics, self._views())
            fix = Fix(fix.glimpse, Keyframe(self.optics, *self.located[fix.glimpse.frame]), fix.evidence)
        self._last = fix
        return fix

    def _keep(self, fix: Fix) -> None:
        self.located[fix.glimpse.frame] = fix.keyframe.matches[fix.keyframe.kept], fix.glimpse.spin

    def _views(self) -> list[tuple[Matches, Array]]:
        frames = sorted(self.located)
        picks = np.unique(np.linspace(0, len(frames) - 1, CALIBRATION_VIEWS).round().astype(int))
        return [self.located[frames[pick]] for pick in picks]

    def _run_backwards(self, fix: Fix) -> Fix:
        """Fill in missed glimpses, and return the earliest fix. Earlier fixes elsewhere are overruled unless
        they fit clearly better: their trail has just run cold."""
        for position in reversed(range(len(self._recent))):
            glimpse, evidence = self._recent[position]
            if fix.drift_to(glimpse) > MAX_FOLLOWED_DRIFT_DEG2:
                break
            if evidence:
                if position == len(self._recent) - 1 and fix.glimpse is not self._last_search:
                    break
                earlier = Fix(glimpse, Keyframe(fix.keyframe.optics, *self.located[glimpse.frame]), evidence)
                if fix.apart_deg(earlier) < SAME_PLACE_DEG:
                    break
            found = self._matcher.follow(glimpse, fix)
            if found and found.evidence > RIVAL_SHARE * evidence:
                self._keep(fix := found)
                self._recent[position] = glimpse, found.evidence
            elif evidence:
                break
        return fix

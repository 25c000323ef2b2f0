"""Locate one frame on the picture: from a located frame near it, or from nothing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import Keyframe, PointPairs
from etgtools.mapping.geometry.projection import ProjectionFinder
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching import rough
from etgtools.mapping.matching.keypoints import Keypoints, candidate_places, find_keypoints
from etgtools.mapping.matching.located import LocatedFrame
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.matching.regaining import may_be_held, place_nearby
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.surfaces.finding import Surfaces
from etgtools.mapping.surfaces.ground import seek_ground
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import shrunk
from gazemodel.scene import angle_between_deg

RIVALS = 3
SMALL_GROUP, SMALL_GROUPS = 3, 6
TILTED_GROUP = 7  # Each tilt is one more chance for a few keypoints to agree by accident.


class Matcher:
    """Locates the frames of one video on one picture."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self._described_ms = self._swept_ms = self._grounded_ms = -np.inf
        self._keypoints_wait_ms = self._ground_wait_ms = tuned.KEYPOINTS_EVERY_MS

    def follow(self, tracked: TrackedFrame, start: LocatedFrame) -> LocatedFrame | None:
        """Carry over the surfaces of a frame nearby. Where little of them is left, match patches too."""
        if start.drift_to(tracked) > tuned.MAX_FOLLOWED_DRIFT_DEG2:
            return None
        surfaces = Surfaces(tracked, self.reference, start.viewing, start.matches)
        if start.surfaces:
            surfaces.take_over(start.surfaces)
        if regained := self._regained(tracked, start, surfaces.evidence):
            return self._completed(regained, None, start)
        hit = None
        if surfaces.evidence < tuned.AMPLE_EVIDENCE or _lacks_detail(surfaces):
            hit = rough.followed(self.reference, tracked, start)
        if hit:
            surfaces.add_pairs(hit.matches)
        return self._completed(surfaces, hit, start)

    def _regained(self, tracked: TrackedFrame, start: LocatedFrame, followed: float) -> Surfaces | None:
        """A page that moves fast may be lost, or be followed to the wrong line of its print. Keypoints start
        afresh, and count if they find clearly more evidence than was `followed`."""
        is_recent = abs(tracked.time_ms - start.tracked.time_ms) < tuned.REGAINED_WITHIN_MS
        is_weak = followed < max(tuned.FRESH_EVIDENCE, start.evidence / 2)
        if not (is_recent and may_be_held(start) and (is_weak or start.is_hurried)):
            return None
        if (pairs := place_nearby(self.reference, tracked, start)) is None:
            return None
        fresh = Surfaces(tracked, self.reference, start.viewing, pairs)
        fresh.add_pairs(pairs)
        return fresh if fresh.evidence > max(tuned.FRESH_EVIDENCE, tuned.REGAINED_GAIN * followed) else None

    def search(
        self, tracked: TrackedFrame, viewing: ViewGeometry | None, finder: ProjectionFinder, fine: bool
    ) -> LocatedFrame | None:
        """Look over the whole picture. Two places that fit about equally give no answer.

        A `fine` search takes longer, and also tries a flat picture as it looks when tilted.
        """
        camera = viewing.camera if viewing else finder.nominal
        keypoints = self._keypoints(tracked, camera, fine)
        hits = list(
            self._tried(
                tracked,
                viewing,
                finder,
                candidate_places(keypoints, self.reference.index(fine), camera.width_px),
            )
        )
        is_weak = all(hit.evidence < tuned.AMPLE_EVIDENCE for hit in hits)
        if fine and is_weak and (viewing.scene.is_flat if viewing else self.reference.looks_flat):
            firsts = (
                next(candidate_places(keypoints, index, camera.width_px, TILTED_GROUP), None)
                for index in self.reference.tilted_indexes
            )
            hits += list(
                self._tried(
                    tracked,
                    viewing,
                    finder,
                    iter(sorted(filter(None, firsts), key=lambda place: -len(place[0]))[:2]),
                )
            )
        best = max(hits, key=lambda hit: hit.evidence, default=None)
        if not (best and best.surfaces) or any(are_rivals(best, hit) for hit in hits if hit is not best):
            return None
        return self._completed(best.surfaces, best if best.by_patches else None, None)

    def _tried(
        self,
        tracked: TrackedFrame,
        viewing: ViewGeometry | None,
        finder: ProjectionFinder,
        places: Iterator[tuple[PointPairs, float]],
    ) -> Iterator[LocatedFrame]:
        """The places that keypoints propose, if patches or surfaces bear them out."""
        largest = 0
        for pairs, scale in islice(places, RIVALS):
            largest, trial = max(largest, len(pairs)), viewing or finder.first_viewing(scale)
            if trial is None or len(pairs) < largest / 4:
                continue
            if not (trial.scene.is_flat or 0.5 < scale * trial.camera.focal_px[0] / trial.scene.focal_px < 2):
                continue
            kept = Keyframe(trial, pairs, tracked.spin, np.ones(len(pairs), bool)).kept
            start = LocatedFrame(tracked, trial, pairs[kept], 0)
            hit, surfaces = (
                rough.refined(self.reference, tracked, start),
                Surfaces(tracked, self.reference, trial, pairs),
            )
            for seed in (pairs, hit.matches) if hit else (pairs,):
                surfaces.add_pairs(seed)
            if (evidence := max(surfaces.evidence, (hit or start).evidence)) >= tuned.FRESH_EVIDENCE:
                yield replace(hit or start, evidence=evidence, surfaces=surfaces)

    def _keypoints(self, tracked: TrackedFrame, camera: Camera, fine: bool) -> Keypoints:
        self._described_ms = tracked.time_ms
        return frame_keypoints(tracked, camera.size_px, fine)

    def _completed(
        self, surfaces: Surfaces, rough_hit: LocatedFrame | None, guide: LocatedFrame | None
    ) -> LocatedFrame | None:
        """Look for more surfaces in what is still unexplained, and pass any new ones back to earlier
        frames."""
        tracked, viewing = surfaces.tracked, surfaces.viewing
        if surfaces.evidence < tuned.FOLLOW_EVIDENCE:
            return rough_hit and replace(rough_hit, surfaces=None)
        # Keypoints that were found for another picture cost little, and so are taken sooner.
        waited_ms = abs(tracked.time_ms - self._described_ms) * (2 if tracked.described else 1)
        # On a panorama the ground and the walls soon fix the epipole, and then sweeps do the same for less.
        is_needed = viewing.scene.is_flat or len(surfaces.found) < 3
        if (
            guide is None or (waited_ms > self._keypoints_wait_ms and is_needed)
        ) and surfaces.open_share() > tuned.OPEN_SHARE:
            self._seed_from_keypoints(surfaces)
        surfaces.settle()
        is_due = guide is None or abs(tracked.time_ms - self._swept_ms) >= tuned.SWEEP_EVERY_MS
        if surfaces.sweep(tuned.SWEPT_NODES * is_due):
            surfaces.settle()
        self._swept_ms = tracked.time_ms if is_due else self._swept_ms
        if not viewing.scene.is_flat and abs(tracked.time_ms - self._grounded_ms) > self._ground_wait_ms:
            self._seed_ground(surfaces)
        trusts_patches = rough_hit is not None and (
            rough_hit.evidence > surfaces.evidence or _lacks_detail(surfaces)
        )
        hit = (
            rough_hit
            if rough_hit and trusts_patches
            else LocatedFrame(tracked, viewing, surfaces.pairs(), surfaces.evidence)
        )
        hit.surfaces, hit.guide = surfaces, guide
        pass_back(hit)
        return hit

    def _seed_ground(self, surfaces: Surfaces) -> None:
        """Plain or shaded ground cannot be found, so wait longer after a failure."""
        if (is_found := seek_ground(surfaces)) is not None:
            self._grounded_ms = surfaces.tracked.time_ms
            self._ground_wait_ms = tuned.KEYPOINTS_EVERY_MS * (1 if is_found else 2)
        if is_found:
            surfaces.settle()

    def _seed_from_keypoints(self, surfaces: Surfaces) -> None:
        """Keypoints need no epipole, but are slow: wait longer after each time that they find nothing."""
        camera = surfaces.viewing.camera
        keypoints = self._keypoints(surfaces.tracked, camera, False)
        is_open = surfaces.is_open(keypoints.pixels)
        groups = candidate_places(
            keypoints, self.reference.usual_index, camera.width_px, SMALL_GROUP, is_open
        )
        found = [surfaces.add_pairs(pairs) for pairs, _ in islice(groups, SMALL_GROUPS)]
        self._keypoints_wait_ms = (
            tuned.KEYPOINTS_EVERY_MS
            if any(found)
            else min(
                2 * self._keypoints_wait_ms,
                (2 if surfaces.viewing.scene.is_flat else 8) * tuned.KEYPOINTS_EVERY_MS,
            )
        )


def frame_keypoints(tracked: TrackedFrame, full_size_px: tuple[int, int], fine: bool) -> Keypoints:
    """A frame's keypoints, found once. Unless they are to be `fine`, a large frame is halved first."""
    grey = tracked.grey
    if not fine and min(grey.shape) >= rough.DETAILED_PX:
        grey = shrunk(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    if max(tracked.described, default=0) < grey.size:
        tracked.described[grey.size] = find_keypoints(grey, full_size_px)
    return tracked.described[max(tracked.described)]


def _lacks_detail(surfaces: Surfaces) -> bool:
    """Whether a panorama seems to have no steps in depth here, and yet much is unexplained, as under
    shadows."""
    return (
        not surfaces.viewing.scene.is_flat
        and len(surfaces.found) <= 2
        and surfaces.open_share() > 2 * tuned.OPEN_SHARE
    )


def pass_back(hit: LocatedFrame) -> None:
    """A surface is often in view for a while before it is found: offer it to the frames that led here."""
    later, earlier = hit.surfaces, hit.guide
    new = (
        [
            surface
            for surface in later.found
            if surface.unseen is None and surface.evidence > tuned.PASSED_EVIDENCE
        ]
        if later
        else []
    )
    while new and later and earlier and earlier.surfaces:
        new, later, earlier = earlier.surfaces.take_over(later, new), earlier.surfaces, earlier.guide


def are_rivals(best: LocatedFrame, other: LocatedFrame) -> bool:
    """Whether another hit explains the same part of a frame nearly as well, by another place.

    Two things at different depths are no rivals, and nor are the two ends of a sweep.
    """
    if other.evidence < tuned.RIVAL_SHARE * best.evidence:
        return False
    if best.surfaces and other.surfaces and best.surfaces.found and other.surfaces.found:
        ours = best.surfaces.explained  # Each may have been matched at a size of its own.
        theirs = cv2.resize(other.surfaces.explained.view(np.uint8), ours.shape[::-1]) > 0
        if (ours & theirs).sum() < 0.4 * theirs.sum():
            return False
    scene, matches = best.viewing.scene, other.matches
    expected = best.keyframe.directions(best.viewing.rays(matches.frame_px, best.tracked.spin))
    apart_deg = float(np.median(angle_between_deg(expected, scene.to_directions(matches.pano_px))))
    return apart_deg > tuned.SAME_PLACE_DEG and (
        scene.is_flat or abs(best.matches.x_px - matches.x_px) < 0.8 * scene.width_px
    )

"""Locate one frame on the panorama: from a located frame near it, or from nothing."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from etgtools.mapping.geometry.keyframe import Keyframe
from etgtools.mapping.geometry.projection import ProjectionFinder
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.keypoints import candidate_places, find_keypoints
from etgtools.mapping.matching.patches import match_patches
from etgtools.mapping.matching.reference import Reference, texture_of
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg

NEAR_REACH_PX, FAR_REACH_PX = 16, 32
REMATCH_SHIFT_PX = 5
MIN_MATCHES = 5
# Half the detail stands blur better, where the picture fills enough of the frame to afford it.
DETAILED_PX, AMPLE_SHARE = 400, 0.3
ROUGH_DEG = 1.0  # In a rougher place, parts of a frame lie beyond the near reach.
MAX_FOLLOWED_DRIFT_DEG2 = 25.0
# Evidence is the sum, over agreeing patches, of how far their best correlation leads their next best.
FOLLOW_EVIDENCE, FAR_EVIDENCE, FRESH_EVIDENCE = 0.4, 0.6, 1.0
RIVAL_SHARE = 0.7  # A second place with this share of the best one's evidence leaves the frame in doubt.
SAME_PLACE_DEG = 2.0


@dataclass(frozen=True)
class LocatedFrame:
    """A frame that has been located."""

    tracked: TrackedFrame
    keyframe: Keyframe
    evidence: float

    def carried(self, tracked: TrackedFrame, rays: Array) -> Array:
        """Where another frame's rays should lie on the panorama, going by the head's turn since."""
        return self.keyframe.directions(rays @ (tracked.orientation.T @ self.tracked.orientation))

    def drift_to(self, tracked: TrackedFrame) -> float:
        return abs(tracked.drift_deg2 - self.tracked.drift_deg2)

    def expects_picture(self, tracked: TrackedFrame) -> bool:
        """Whether the middle of another frame should lie on the picture."""
        scene = self.keyframe.viewing.scene
        return bool(scene.contains(scene.to_pixels(self.carried(tracked, np.array([[0.0, 0, 1]]))))[0])

    def apart_deg(self, other: "LocatedFrame") -> float:
        """How far another hit lies from where this one would put it."""
        centre = other.keyframe.viewing.camera.to_rays(other.keyframe.matches.frame_px.mean(axis=0)[None])
        return float(
            angle_between_deg(self.carried(other.tracked, centre), other.keyframe.directions(centre))[0]
        )


class Matcher:
    """Locates one frame, from a hit near it or from nothing."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference

    def refine(self, tracked: TrackedFrame, start: LocatedFrame, reach_px: int) -> LocatedFrame | None:
        """Match patches from where `start` expects them; again, if that was some way off."""
        viewing, grey, hit = start.keyframe.viewing, tracked.grey, None
        filled = np.prod(
            np.ptp(start.keyframe.matches.frame_px, axis=0)
            / (viewing.camera.width_px, viewing.camera.height_px)
        )
        if min(grey.shape) >= DETAILED_PX and filled > AMPLE_SHARE:
            grey = shrunk(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
        texture = texture_of(grey)
        for _ in range(3):
            guide = hit or start

            def expected(frame_px: Array, guide: LocatedFrame = guide) -> Array:
                return guide.carried(tracked, viewing.rays(frame_px, tracked.spin))

            found = match_patches(
                texture, self.reference, viewing, expected, guide.keyframe.matches.x_px, reach_px
            )
            if found is None:
                break
            keyframe = Keyframe(viewing, found.matches, tracked.spin, doubtful=~found.clear)
            evidence = float(found.evidence[keyframe.kept].sum())
            if keyframe.kept.sum() < MIN_MATCHES or evidence < (hit.evidence if hit else FOLLOW_EVIDENCE / 2):
                break
            hit = LocatedFrame(tracked, keyframe, evidence)
            if found.shift_px < REMATCH_SHIFT_PX:
                break
            reach_px = NEAR_REACH_PX if viewing.roughness_deg < ROUGH_DEG else FAR_REACH_PX
        return hit

    def follow(self, tracked: TrackedFrame, start: LocatedFrame) -> LocatedFrame | None:
        drift_deg2, hit = start.drift_to(tracked), None
        if drift_deg2 < 1 and start.keyframe.viewing.roughness_deg < ROUGH_DEG:
            hit = self.refine(tracked, start, NEAR_REACH_PX)
            if hit and hit.evidence >= max(FOLLOW_EVIDENCE, 0.3 * start.evidence):
                return hit
        wider = self.refine(tracked, start, FAR_REACH_PX) if drift_deg2 < MAX_FOLLOWED_DRIFT_DEG2 else None
        if wider and wider.evidence >= max(FAR_EVIDENCE, 1.2 * hit.evidence if hit else 0):
            return wider
        return hit if hit and hit.evidence >= FOLLOW_EVIDENCE else None

    def search(
        self, tracked: TrackedFrame, viewing: ViewGeometry | None, finder: ProjectionFinder, fine: bool
    ) -> LocatedFrame | None:
        """Look over the whole panorama. Two places that fit about equally give no hit."""
        camera = viewing.camera if viewing else finder.nominal
        keypoints = find_keypoints(tracked.grey, (camera.width_px, camera.height_px))
        hits, largest = [], 0
        for matches, scale in islice(
            candidate_places(keypoints, self.reference.index(fine), camera.width_px), 3
        ):
            largest = max(largest, len(matches))
            trial = viewing or finder.first_viewing(scale)
            if trial is None or len(matches) < largest / 4:
                continue
            expected_scale = trial.scene.focal_px / trial.camera.focal_px[0]
            if trial.scene.is_flat or 0.65 < scale / expected_scale < 1.7:
                start = LocatedFrame(
                    tracked, Keyframe(trial, matches, tracked.spin, np.ones(len(matches), bool)), 0
                )
                hits.append(self.refine(tracked, start, FAR_REACH_PX))
        ranked = sorted(filter(None, hits), key=lambda hit: -hit.evidence)
        if not ranked or ranked[0].evidence < FRESH_EVIDENCE:
            return None
        rivals = [hit for hit in ranked[1:] if hit.evidence > RIVAL_SHARE * ranked[0].evidence]
        return None if any(_are_distinct(ranked[0], rival) for rival in rivals) else ranked[0]


def _are_distinct(a: LocatedFrame, b: LocatedFrame) -> bool:
    """Whether two hits of one frame show different places, and not one place or its two ends of a sweep."""
    viewing, matches = a.keyframe.viewing, b.keyframe.matches
    expected = a.keyframe.directions(viewing.rays(matches.frame_px, a.tracked.spin))
    apart_deg = float(np.median(angle_between_deg(expected, viewing.scene.to_directions(matches.pano_px))))
    apart_px = abs(a.keyframe.matches.x_px - matches.x_px)
    return apart_deg > SAME_PLACE_DEG and (viewing.scene.is_flat or apart_px < 0.8 * viewing.scene.width_px)

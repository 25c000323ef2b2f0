"""Locate one frame on the panorama: from a located frame near it, or from nothing."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from etgtools.mapping.glimpses import Glimpse
from etgtools.mapping.keyframe import Keyframe
from etgtools.mapping.keypoints import candidate_places, find_keypoints
from etgtools.mapping.optics import Optics
from etgtools.mapping.patches import match_patches
from etgtools.mapping.projection import ProjectionFinder
from etgtools.mapping.reference import Reference, texture_of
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
class Fix:
    """A glimpse that has been located."""

    glimpse: Glimpse
    keyframe: Keyframe
    evidence: float

    def carried(self, glimpse: Glimpse, rays: Array) -> Array:
        """Where another frame's rays should lie on the panorama, going by the head's turn since."""
        return self.keyframe.directions(rays @ (glimpse.orientation.T @ self.glimpse.orientation))

    def drift_to(self, glimpse: Glimpse) -> float:
        return abs(glimpse.drift_deg2 - self.glimpse.drift_deg2)

    def expects_picture(self, glimpse: Glimpse) -> bool:
        """Whether the middle of another frame should lie on the picture."""
        scene = self.keyframe.optics.scene
        return bool(scene.contains(scene.to_pixels(self.carried(glimpse, np.array([[0.0, 0, 1]]))))[0])

    def apart_deg(self, other: "Fix") -> float:
        """How far another fix lies from where this one would put it."""
        centre = other.keyframe.optics.camera.to_rays(other.keyframe.matches.frame_px.mean(axis=0)[None])
        return float(
            angle_between_deg(self.carried(other.glimpse, centre), other.keyframe.directions(centre))[0]
        )


class Matcher:
    """Locates one glimpse, from a fix near it or from nothing."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference

    def refine(self, glimpse: Glimpse, start: Fix, reach_px: int) -> Fix | None:
        """Match patches from where `start` expects them; again, if that was some way off."""
        optics, grey, fix = start.keyframe.optics, glimpse.grey, None
        filled = np.prod(
            np.ptp(start.keyframe.matches.frame_px, axis=0)
            / (optics.camera.width_px, optics.camera.height_px)
        )
        if min(grey.shape) >= DETAILED_PX and filled > AMPLE_SHARE:
            grey = shrunk(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
        texture = texture_of(grey)
        for _ in range(3):
            guide = fix or start

            def expected(frame_px: Array, guide: Fix = guide) -> Array:
                return guide.carried(glimpse, optics.rays(frame_px, glimpse.spin))

            found = match_patches(
                texture, self.reference, optics, expected, guide.keyframe.matches.x_px, reach_px
            )
            if found is None:
                break
            keyframe = Keyframe(optics, found.matches, glimpse.spin, doubtful=~found.clear)
            evidence = float(found.evidence[keyframe.kept].sum())
            if keyframe.kept.sum() < MIN_MATCHES or evidence < (fix.evidence if fix else FOLLOW_EVIDENCE / 2):
                break
            fix = Fix(glimpse, keyframe, evidence)
            if found.shift_px < REMATCH_SHIFT_PX:
                break
            reach_px = NEAR_REACH_PX if optics.roughness_deg < ROUGH_DEG else FAR_REACH_PX
        return fix

    def follow(self, glimpse: Glimpse, start: Fix) -> Fix | None:
        drift_deg2, fix = start.drift_to(glimpse), None
        if drift_deg2 < 1 and start.keyframe.optics.roughness_deg < ROUGH_DEG:
            fix = self.refine(glimpse, start, NEAR_REACH_PX)
            if fix and fix.evidence >= max(FOLLOW_EVIDENCE, 0.3 * start.evidence):
                return fix
        wider = self.refine(glimpse, start, FAR_REACH_PX) if drift_deg2 < MAX_FOLLOWED_DRIFT_DEG2 else None
        if wider and wider.evidence >= max(FAR_EVIDENCE, 1.2 * fix.evidence if fix else 0):
            return wider
        return fix if fix and fix.evidence >= FOLLOW_EVIDENCE else None

    def search(
        self, glimpse: Glimpse, optics: Optics | None, finder: ProjectionFinder, fine: bool
    ) -> Fix | None:
        """Look over the whole panorama. Two places that fit about equally give no fix."""
        camera = optics.camera if optics else finder.nominal
        keypoints = find_keypoints(glimpse.grey, (camera.width_px, camera.height_px))
        fixes, largest = [], 0
        for matches, scale in islice(
            candidate_places(keypoints, self.reference.index(fine), camera.width_px), 3
        ):
            largest = max(largest, len(matches))
            trial = optics or finder.first_optics(scale)
            if trial is None or len(matches) < largest / 4:
                continue
            expected_scale = trial.scene.focal_px / trial.camera.focal_px[0]
            if trial.scene.is_flat or 0.65 < scale / expected_scale < 1.7:
                start = Fix(glimpse, Keyframe(trial, matches, glimpse.spin, np.ones(len(matches), bool)), 0)
                fixes.append(self.refine(glimpse, start, FAR_REACH_PX))
        ranked = sorted(filter(None, fixes), key=lambda fix: -fix.evidence)
        if not ranked or ranked[0].evidence < FRESH_EVIDENCE:
            return None
        rivals = [fix for fix in ranked[1:] if fix.evidence > RIVAL_SHARE * ranked[0].evidence]
        return None if any(_are_distinct(ranked[0], rival) for rival in rivals) else ranked[0]


def _are_distinct(a: Fix, b: Fix) -> bool:
    """Whether two fixes of one frame show different places, and not one place or its two ends of a sweep."""
    optics, matches = a.keyframe.optics, b.keyframe.matches
    expected = a.keyframe.directions(optics.rays(matches.frame_px, a.glimpse.spin))
    apart_deg = float(np.median(angle_between_deg(expected, optics.scene.to_directions(matches.pano_px))))
    apart_px = abs(a.keyframe.matches.x_px - matches.x_px)
    return apart_deg > SAME_PLACE_DEG and (optics.scene.is_flat or apart_px < 0.8 * optics.scene.width_px)

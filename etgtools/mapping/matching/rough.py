"""Find a frame's rough place from large patches, which stand shadows, blur and drift better than surfaces
do."""

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import Keyframe
from etgtools.mapping.matching.located import LocatedFrame
from etgtools.mapping.matching.patches import match_patches, texture_of
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array

NEAR_REACH_PX, FAR_REACH_PX = 16, 32
REMATCH_SHIFT_PX = 5
MIN_MATCHES = 5
# Half the detail stands blur better, where the picture fills enough of the frame to afford it.
DETAILED_PX, AMPLE_SHARE = 400, 0.3
ROUGH_DEG = 1.0  # In a rougher place, parts of a frame lie beyond the near reach.


def refined(
    reference: Reference, tracked: TrackedFrame, start: LocatedFrame, reach_px: int = FAR_REACH_PX
) -> LocatedFrame | None:
    """Match patches from where `start` expects them; again, if that was some way off."""
    viewing, grey, hit = start.viewing, tracked.grey, None
    filled = np.prod(np.ptp(start.matches.frame_px, axis=0) / viewing.camera.size_px)
    if min(grey.shape) >= DETAILED_PX and filled > AMPLE_SHARE:
        grey = shrunk(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    texture = texture_of(grey)
    for _ in range(3):
        guide = hit or start

        def expected(frame_px: Array, guide: LocatedFrame = guide) -> Array:
            return guide.carried(tracked, viewing.rays(frame_px, tracked.spin))

        found = match_patches(texture, reference, viewing, expected, guide.matches.x_px, reach_px)
        if found is None:
            break
        kept = Keyframe(viewing, found.matches, tracked.spin, doubtful=~found.clear).kept
        evidence = float(found.evidence[kept].sum())
        if kept.sum() < MIN_MATCHES or evidence < (hit.evidence if hit else tuned.FOLLOW_EVIDENCE / 2):
            break
        hit = LocatedFrame(tracked, viewing, found.matches[kept], evidence, by_patches=True)
        if found.shift_px < REMATCH_SHIFT_PX:
            break
        reach_px = NEAR_REACH_PX if viewing.roughness_deg < ROUGH_DEG else FAR_REACH_PX
    return hit


def followed(reference: Reference, tracked: TrackedFrame, start: LocatedFrame) -> LocatedFrame | None:
    """Near where the head's turn puts the frame, and failing that further off."""
    drift_deg2, hit = start.drift_to(tracked), None
    if drift_deg2 < 1 and start.viewing.roughness_deg < ROUGH_DEG:
        hit = refined(reference, tracked, start, NEAR_REACH_PX)
        if hit and hit.evidence >= max(tuned.FOLLOW_EVIDENCE, 0.3 * start.evidence):
            return hit
    wider = refined(reference, tracked, start)
    if wider and wider.evidence >= max(tuned.FAR_EVIDENCE, 1.2 * hit.evidence if hit else 0):
        return wider
    return hit if hit and hit.evidence >= tuned.FOLLOW_EVIDENCE else None

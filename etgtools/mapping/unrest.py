"""How far a flat picture may have moved since the nearest frame that shows it.

The head's turn carries gaze from that frame. It knows nothing of a page in the hand, or of a walk.
"""

from dataclasses import dataclass

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.placing import slides_in, usual
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array


@dataclass(frozen=True)
class Unrest:
    """Around each of these times, the picture's usual speed and acceleration against the head's turn."""

    times_ms: Array
    speeds_deg_s: Array
    accelerations_deg_s2: Array

    @classmethod
    def of(
        cls, head: HeadMotion, camera: Camera, matches: dict[int, PointPairs], maps: dict[int, SurfaceMap]
    ) -> "Unrest":
        rows = []
        for frame in sorted(maps.keys() & matches.keys()):
            rays = camera.to_rays(matches[frame].frame_px[::4])
            slides, spans_ms = slides_in(
                head, frame, maps[frame], np.tile(rays, (2, 1)), np.repeat([-1, 1], len(rays))
            )
            (before, after), apart_s = np.split(np.degrees(slides[0]) * 1000, 2), np.ptp(spans_ms[0]) / 2000
            if apart_s and np.isfinite(after - before).all():  # It was followed in and out.
                rows.append((head.times_ms[frame], _rms(after), _rms(after - before) / apart_s))
        times_ms, speeds, accelerations = np.transpose(rows or [(0, 0, 0)])
        return cls(times_ms, usual(speeds), usual(accelerations))

    def doubt_deg(self, times_ms: Array, gaps_ms: Array) -> Array:
        """For rays that are this far in time from a located frame."""
        speeds, accelerations = (
            np.interp(times_ms, self.times_ms, own) for own in (self.speeds_deg_s, self.accelerations_deg_s2)
        )
        # A steady slide is carried on for a while. A wearer who only sways does not get ever further.
        gaps_s = np.minimum(gaps_ms, tuned.SWAY_MS) / 1000
        swerved_deg = np.minimum(accelerations * gaps_s / 2, speeds) * gaps_s
        return np.maximum(swerved_deg, speeds * (gaps_s - tuned.MATCHED_WITHIN_MS / 1000))


def _rms(vectors: Array) -> float:
    return float(np.sqrt(np.vecdot(vectors, vectors).mean()))

"""A frame that has been found on the picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import Keyframe, PointPairs
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.surfaces.detail import homogeneous
from etgtools.mapping.surfaces.finding import Surfaces
from etgtools.mapping.surfaces.labelling import labelled
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised


@dataclass(eq=False)
class LocatedFrame:
    """`matches`, which are `by_patches` or else nodes, give its rough place; `surfaces`, if any were found,
    the place of each thing in it.

    `pose` is given where the matches are too few to fix one. `guide` is the frame that it was followed from.
    """

    tracked: TrackedFrame
    viewing: ViewGeometry
    matches: PointPairs
    evidence: float
    surfaces: Surfaces | None = None
    pose: Array | None = None
    guide: "LocatedFrame | None" = None
    by_patches: bool = False

    @cached_property
    def keyframe(self) -> Keyframe:
        return Keyframe(self.viewing, self.matches, self.tracked.spin, pose=self.pose)

    @cached_property
    def is_hurried(self) -> bool:
        """Whether the main surface moves or turns too fast for the usual pace of frames, or may do so."""
        surface = self.surfaces.found[0] if self.surfaces else None
        if not (self.surfaces and surface and surface.motions and self.guide):
            return self.guide is None
        rays = normalised(homogeneous(self.surfaces.frame.plane_at(surface.nodes)))
        slid = normalised(rays @ (self.turn_from(self.guide.tracked) @ surface.motions[0].matrix).T) - rays
        seconds = abs(self.tracked.time_ms - self.guide.tracked.time_ms) / 1000
        warp = np.sqrt(slid.var(axis=0).sum() / rays.var(axis=0).sum())
        return bool(
            max(
                np.degrees(np.linalg.norm(slid.mean(axis=0))) / tuned.HURRIED_DEG_S,
                warp / tuned.HURRIED_WARP_PER_S,
            )
            > seconds
        )

    @cached_property
    def is_explained(self) -> bool:
        """Whether little is left that could be a passer-by."""
        return self.surfaces is not None and self.surfaces.open_share() < tuned.PASSER_BY_SHARE

    def surface_map(self) -> SurfaceMap | None:
        return labelled(self.surfaces, self.keyframe if self.by_patches else None) if self.surfaces else None

    def turn_from(self, tracked: TrackedFrame) -> Array:
        """The rotation from another frame's rays to this one's."""
        return self.tracked.orientation.T @ tracked.orientation

    def carried(self, tracked: TrackedFrame, rays: Array) -> Array:
        """Where another frame's rays should lie on the picture, going by the head's turn since."""
        return self.keyframe.directions(rays @ self.turn_from(tracked).T)

    def drift_to(self, tracked: TrackedFrame) -> float:
        return abs(tracked.drift_deg2 - self.tracked.drift_deg2)

    def expects_picture(self, tracked: TrackedFrame) -> bool:
        """Whether the middle of another frame should lie on the picture."""
        scene = self.viewing.scene
        return bool(scene.contains(scene.to_pixels(self.carried(tracked, np.array([[0.0, 0, 1]]))))[0])

    def apart_deg(self, other: "LocatedFrame") -> float:
        """How far another frame lies from where this one would put it."""
        centre = other.viewing.camera.to_rays(other.matches.frame_px.mean(axis=0)[None])
        return float(
            angle_between_deg(self.carried(other.tracked, centre), other.keyframe.directions(centre))[0]
        )

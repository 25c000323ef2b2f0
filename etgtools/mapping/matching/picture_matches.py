"""All that was found of one picture in a run of frames."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.projection import ProjectionFinder, Views
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from gazemodel.arrays import Array

FINAL_VIEWS = 40


@dataclass(frozen=True)
class PictureMatches:
    """The viewing geometry so far, and the width with its deviation if a turn round a sweep has measured it.
    The rest is by frame; `located` has the matches and the head's spin."""

    viewing: ViewGeometry
    circle_deg: tuple[float, float] | None
    located: dict[int, tuple[PointPairs, Array]]
    evidences: dict[int, float]
    maps: dict[int, SurfaceMap]

    def renumbered(self, first_frame: int) -> "PictureMatches":
        """For frames that count on from another number than 0."""
        return replace(
            self,
            located={first_frame + frame: view for frame, view in self.located.items()},
            evidences={first_frame + frame: evidence for frame, evidence in self.evidences.items()},
            maps={first_frame + frame: one.renumbered(first_frame) for frame, one in self.maps.items()},
        )

    def only(self, frames: Collection[int]) -> "PictureMatches":
        return replace(
            self,
            located={frame: self.located[frame] for frame in frames},
            maps={frame: self.maps[frame] for frame in frames if frame in self.maps},
        )

    @classmethod
    def joined(cls, parts: Sequence["PictureMatches"]) -> "PictureMatches":
        """With the geometry of the part that has seen most."""
        return cls(
            max(parts, key=lambda part: sum(part.evidences.values())).viewing,
            min(filter(None, (part.circle_deg for part in parts)), key=lambda pair: pair[1], default=None),
            {frame: view for part in parts for frame, view in part.located.items()},
            {frame: evidence for part in parts for frame, evidence in part.evidences.items()},
            {frame: one for part in parts for frame, one in part.maps.items()},
        )

    def settled(self, finder: ProjectionFinder) -> tuple[ViewGeometry, float]:
        """The geometry that explains all the frames best, and the deviation of its width in degrees."""
        finder.circle_deg = self.circle_deg
        viewing = finder.refined(self.viewing, spread_views(self.located, FINAL_VIEWS), final=True)
        return viewing, finder.width_sd_deg


def spread_views(located: dict[int, tuple[PointPairs, Array]], count: int) -> Views:
    frames = sorted(located)
    picks = np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int))
    return [located[frames[pick]] for pick in picks]

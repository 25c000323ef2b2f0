"""A place with the people who viewed it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scene import Scene
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.walk import default_starts


@dataclass(frozen=True, eq=False)
class ViewedScene:
    """A location's prepared picture and its `fixations`, in viewing order with the unmapped ones kept.

    Each of the `saliency_maps`, of any resolution, joins a comparison as a source under its name.
    """

    name: str
    prepared: PreparedScene
    fixations: pd.DataFrame
    saliency_maps: dict[str, Array] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<ViewedScene {self.name!r}: {len(self.fixations):,} fixations>"


def starts_like(fixations: pd.DataFrame, scene: Scene, count: int, rng: np.random.Generator) -> Array:
    """Where observers set out: a flat picture's centre, or where these people first looked on a panorama."""
    if scene.is_flat:
        return default_starts(scene, count, rng)
    points_px = mapped_points_px(fixations)
    placed = scene.contains(points_px)
    _, firsts = np.unique(scanpath_numbers(fixations)[placed], return_index=True)
    return rng.choice(points_px[placed][firsts], count) if firsts.size else default_starts(scene, count, rng)

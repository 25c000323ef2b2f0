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
    return starts_among(first_places(fixations, scene), scene, count, rng)


def first_places(fixations: pd.DataFrame, scene: Scene) -> Array:
    """Each scanpath's first fixation on the picture."""
    points_px = mapped_points_px(fixations)
    placed = scene.contains(points_px)
    return points_px[placed][np.unique(scanpath_numbers(fixations)[placed], return_index=True)[1]]


def starts_among(firsts_px: Array, scene: Scene, count: int, rng: np.random.Generator) -> Array:
    if scene.is_flat or not len(firsts_px):
        return default_starts(scene, count, rng)
    return rng.choice(firsts_px, count)

"""Projections, distances and areas: the geometry that every other part uses."""

from gazemodel.scene.geometry import PROJECTIONS, Projection, Scene
from gazemodel.scene.sphere import angle_between_deg, from_yaw_pitch, normalised, to_yaw_pitch

__all__ = [
    "PROJECTIONS",
    "Projection",
    "Scene",
    "angle_between_deg",
    "from_yaw_pitch",
    "normalised",
    "to_yaw_pitch",
]

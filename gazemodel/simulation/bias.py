"""The baseline that knows nothing of the picture: a centre bias, or a panorama's horizon bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene.rasters import row_pitches_deg
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.viewed import ViewedScene

UNIFORM_SHARE = 0.02  # So that one stray fixation cannot sink the baseline, and flatter the models.
STEPS = (np.arange(256) + 0.5) / 256


@dataclass(frozen=True)
class PositionBias:
    """A Gaussian cut off at the picture's edges, as the linear and square terms of its logarithm.

    A flat picture has one across and one down, each from -1 to 1. A panorama has one in pitch alone.
    """

    across: tuple[float, float]
    down: tuple[float, float]

    def bits(self, prepared: PreparedScene, points_px: Array) -> Array:
        """Log2 of the density over the uniform one."""
        ratios = np.ones(len(points_px))
        for terms, (places, steps, areas) in zip(
            (self.across, self.down), _axes(prepared, points_px), strict=True
        ):
            ratios *= np.exp(_powers(places) @ terms - _log_total(terms, steps, areas))
        return np.log2((1 - UNIFORM_SHARE) * ratios + UNIFORM_SHARE)


def learn_biases(locations: Sequence[ViewedScene]) -> dict[bool, PositionBias]:
    """The most likely bias of the flat pictures (under True) and of the panoramas, where there are any."""
    axes: dict[bool, list[list[tuple[Array, Array, Array]]]] = {}
    for location in locations:
        scene, points_px = location.prepared.scene, mapped_points_px(location.fixations)
        if (placed := scene.contains(points_px)).any():
            axes.setdefault(scene.is_flat, []).append(_axes(location.prepared, points_px[placed]))
    return {
        is_flat: PositionBias(*(_most_likely(parts) for parts in zip(*own, strict=True)))
        for is_flat, own in axes.items()
    }


def _axes(prepared: PreparedScene, points_px: Array) -> list[tuple[Array, Array, Array]]:
    """Across and down: the points' places, and steps along the axis with their shares of the area."""
    scene, grid = prepared.scene, prepared.grid
    even = 2 * STEPS - 1, np.full(len(STEPS), 1 / len(STEPS))
    if scene.is_flat:
        return [(places, *even) for places in (2 * (points_px + 0.5) / scene.shape[::-1] - 1).T]
    heights = scene.to_angles_deg(points_px)[1] / 90, row_pitches_deg(grid) / 90
    return [(np.zeros(len(points_px)), 0 * even[0], even[1]), (*heights, grid.pixel_areas().sum(axis=1))]


def _most_likely(parts: Sequence[tuple[Array, Array, Array]]) -> tuple[float, float]:
    from scipy.optimize import minimize

    sums = _powers(np.concatenate([places for places, _, _ in parts])).sum(axis=0)

    def cost(terms: Array) -> tuple[float, Array]:
        value, gradient = float(-terms @ sums), -sums
        for places, steps, areas in parts:
            log_total = _log_total(terms, steps, areas)
            value += len(places) * log_total
            gradient = gradient + len(places) * (
                areas * np.exp(_powers(steps) @ terms - log_total)
            ) @ _powers(steps)
        return value, gradient

    linear, square = minimize(cost, np.zeros(2), jac=True, bounds=[(-300, 300), (-2000, 0)]).x
    return float(linear), float(square)


def _powers(places: Array) -> Array:
    return np.stack([places, places * places], axis=-1)


def _log_total(terms: Array | tuple[float, float], steps: Array, areas: Array) -> float:
    logs = _powers(steps) @ terms
    return float(logs.max() + np.log(areas @ np.exp(logs - logs.max())))

"""What the map metrics read: a map, the fixations on it, and the control values to compare them with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene import Scene
from gazemodel.scene.rasters import check_covers, patch_max, patch_mean, point_density
from gazemodel.scoring.trials import durations_ms, on_picture, refuse_several_locations

PATCHES = {"mean": patch_mean, "max": patch_max}
MAX_RADIUS_DEG = 45
PRIOR_SIGMA_DEG = 3.0
PRIOR_UNIFORM_SHARE = 0.05  # So that a place where no control point fell is not held to be impossible.
EPSILON = 2.2204e-16  # The MIT saliency benchmark's guard against the logarithm of zero.
CHUNK_VALUES = 1_000_000
LONG_ROW_VALUES = 256
ROUNDING_ERROR = 1e-6  # Relative; what resizing and averaging leave on a plateau in single precision.


@dataclass(frozen=True)
class MetricSettings:
    """How a map is read: the `patch` mean or maximum within `radius_deg` (0 reads one pixel).

    `sigma_deg` blurs the fixations for CC, SIM and KL.
    """

    radius_deg: float = 1.0
    patch: Literal["mean", "max"] = "mean"
    by_duration: bool = False
    sigma_deg: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.radius_deg <= MAX_RADIUS_DEG:
            raise InputError(f"`radius_deg` is {self.radius_deg:g} degrees; give 0 to {MAX_RADIUS_DEG}")
        if not 0 < self.sigma_deg <= MAX_RADIUS_DEG:
            raise InputError(
                f"`sigma_deg` is {self.sigma_deg:g} degrees; give above 0, up to {MAX_RADIUS_DEG}"
            )
        if self.patch not in PATCHES:
            raise InputError(f"`patch` is {self.patch!r}; use {' or '.join(PATCHES)}")


def area_shares(scene: Scene) -> Array:
    """The `shares` of a map's pixels. One for each row is much quicker, where all of the scene was seen."""
    return scene.pixel_areas() if scene.unseen else scene.row_areas()


@dataclass(frozen=True)
class WeightedValues:
    """Rows of map values, and the share of the whole that each value of a row, or each one, stands for."""

    rows: Array
    shares: Array

    @cached_property
    def mean(self) -> float:
        if self.shares.ndim == 2:
            return float(np.vdot(self.rows, self.shares))
        return float(self.rows.sum(axis=1, dtype=float) @ self.shares)

    @cached_property
    def deviation(self) -> float:
        return np.sqrt(WeightedValues(np.square(self.rows - self.mean), self.shares).mean)

    def shares_below(self, values: Array) -> tuple[Array, Array]:
        """For each value, the share of the population that is lower, and that is not higher."""
        shares = self.shares_up_to(np.concatenate([np.nextafter(values, -np.inf), values]))
        return shares[: len(values)], shares[len(values) :]

    def shares_up_to(self, values: Array) -> Array:
        """For each value, the share of the population that is not higher."""
        if self.shares.ndim == 2:
            return WeightedValues(self.rows.reshape(-1, 1), self.shares.ravel()).shares_up_to(values)
        levels = values.astype(self.rows.dtype)  # Rounded down, they compare with the rows as they did.
        levels = np.where(levels > values, np.nextafter(levels, -np.inf), levels)
        levels, which = np.unique(levels, return_inverse=True)
        if len(levels) < self.rows.shape[1] >= LONG_ROW_VALUES:
            # Looking a few levels up in each long row is quicker than looking each value up among them.
            sums, levels = np.zeros(len(levels) + 1), np.append(levels, levels.dtype.type(np.inf))
            for row, share in zip(np.sort(self.rows), self.shares, strict=True):
                sums += share * row.searchsorted(levels, "right")  # Equal counts give exactly equal shares.
            return sums[which] / sums[-1]
        between, step = np.zeros(len(levels) + 1), max(1, CHUNK_VALUES // self.rows.shape[1])
        for first in range(0, len(self.rows), step):
            ordered = np.sort(self.rows[first : first + step]).ravel()  # Searching in order is much faster.
            shares = np.repeat(self.shares[first : first + step], self.rows.shape[1])
            between += np.bincount(np.searchsorted(levels, ordered), shares, len(between))
        sums = np.cumsum(between)
        return sums[which] / sums[-1]


class Density(WeightedValues):
    """Values whose mean is 1. What a metric needs of one density alone is kept for the next comparison."""

    def mean_product(self, first: Array, second: Array) -> float:
        if self.shares.ndim == 2:
            return WeightedValues(first * second, self.shares).mean
        return float(np.vecdot(first, second) @ self.shares)

    @cached_property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.centred) == 0)

    @cached_property
    def centred(self) -> Array:
        return self.rows - 1

    @cached_property
    def deviation(self) -> float:
        return np.sqrt(self.mean_product(self.centred, self.centred))

    @cached_property
    def logs(self) -> Array:
        return np.log(self.rows + EPSILON * self.rows.size)

    @cached_property
    def mean_own_log(self) -> float:
        return self.mean_product(self.rows, np.log(self.rows + EPSILON))


@dataclass(frozen=True)
class PlacedFixations:
    """Fixations on the picture with their weights, and control points, to score any number of maps by."""

    scene: Scene
    points_px: Array
    weights: Array
    controls_px: Array
    settings: MetricSettings

    @cached_property
    def pixels(self) -> tuple[Array, Array]:
        return self.scene.pixel_index(self.points_px)

    @cached_property
    def areas(self) -> Array:
        return area_shares(self.scene)

    @cached_property
    def density(self) -> Density:
        rows = point_density(self.points_px, self.weights, self.scene, self.settings.sigma_deg)
        return Density(rows, self.areas)

    def at_controls(self, values: Array) -> WeightedValues:
        """On a full turn, where yaw 0 is arbitrary, a control point stands for its whole row."""
        rows, columns = self.scene.pixel_index(self.controls_px)
        if not self.scene.wraps:
            return WeightedValues(values[rows, columns][None], np.array([1 / len(rows)]))
        rows, counts = np.unique(rows, return_counts=True)
        if self.scene.unseen:
            seen = self.scene.seen_mask()[rows]
            shares = seen * (counts / np.maximum(seen.sum(axis=1), 1))[:, None]
            return WeightedValues(values[rows], shares / shares.sum())
        return WeightedValues(values[rows], counts / (counts.sum() * self.scene.width_px))

    @cached_property
    def prior(self) -> Array:
        """The control points' density at each fixation."""
        density = point_density(self.controls_px, np.ones(len(self.controls_px)), self.scene, PRIOR_SIGMA_DEG)
        at_fixations = density[self.pixels]
        if self.scene.wraps:
            seen = self.scene.seen_mask()
            at_fixations = (density.sum(axis=1, where=seen) / np.maximum(seen.sum(axis=1), 1))[self.pixels[0]]
        return PRIOR_UNIFORM_SHARE + (1 - PRIOR_UNIFORM_SHARE) * at_fixations


def place_fixations(
    fixations: pd.DataFrame, controls_px: Array | None, scene: Scene, grid: Scene, settings: MetricSettings
) -> PlacedFixations:
    """The fixations and control points that lie on the scene, carried onto `grid`, a resized copy of it."""
    refuse_several_locations(fixations)
    placed = fixations[on_picture(fixations, scene)]
    weights = durations_ms(placed) if settings.by_duration else np.ones(len(placed))
    if missing := np.count_nonzero(~(weights > 0)):
        raise InputError(
            f"{missing} fixations have no duration; give duration_ms, or leave `by_duration` off"
        )
    controls_px = np.empty((0, 2)) if controls_px is None else controls_px[scene.contains(controls_px)]
    points_px = scene.rescaled(mapped_points_px(placed), grid)
    return PlacedFixations(grid, points_px, weights, scene.rescaled(controls_px, grid), settings)


class MapReading:
    """One map, read at the fixations. A constant map, even of zeros, is read as the uniform map of ones."""

    def __init__(self, values: Array, placed: PlacedFixations) -> None:
        check_covers(values, placed.scene)
        values = np.asarray(values, np.result_type(values, np.float32))
        counted = values[placed.areas > 0] if placed.scene.unseen else values
        self.lowest, self.highest = float(counted.min()), float(counted.max())
        if values.ndim != 2 or not np.isfinite([self.lowest, self.highest]).all():
            raise InputError("a map needs one finite number at each pixel; remove its channels, NaN or inf")
        self.is_constant = self.lowest == self.highest
        if self.is_constant:
            values, self.lowest, self.highest = np.ones_like(values), 1.0, 1.0
        self.placed, self.map = placed, WeightedValues(values, placed.areas)

    @cached_property
    def patches(self) -> WeightedValues:
        """The map as the patch reads it everywhere, so that controls are read just as fixations are."""
        settings, scene = self.placed.settings, self.placed.scene
        read = PATCHES[settings.patch](self.map.rows, scene, settings.radius_deg)
        return WeightedValues(read, self.placed.areas)

    @cached_property
    def fixated(self) -> Array:
        return self.patches.rows[self.placed.pixels].astype(float)

    @cached_property
    def controls(self) -> WeightedValues:
        return self.placed.at_controls(self.patches.rows)

    @cached_property
    def map_shares(self) -> tuple[Array, Array]:
        """`shares_below` in the map itself, for each fixated value and lastly for the map's mean."""
        values = np.append(self.fixated, self.map.mean)
        slack = np.minimum(np.abs(values), 100 * (self.highest - self.lowest)) * ROUNDING_ERROR
        shares = self.map.shares_up_to(
            np.concatenate([np.nextafter(values - slack, -np.inf), values + slack])
        )
        return shares[: len(values)], shares[len(values) :]

    @cached_property
    def density(self) -> Density:
        """The map as a density on which uniform is 1. Negative values are raised to 0, for CC's sake."""
        floor = min(self.lowest, 0)
        return Density((self.map.rows - floor) / (self.map.mean - floor), self.placed.areas)

"""Score the built-in maps at one location of a study. `map_study_pooling` joins the locations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.maps import DEFAULT_DETECTOR, Target, builtin_maps
from gazemodel.maps.filters import unit_range
from gazemodel.scene import Scene
from gazemodel.scene.rasters import point_density, reduced_scene, resampled
from gazemodel.scoring.discrimination import PatchSum, condition_labels, patch_sums
from gazemodel.scoring.map_metrics import DEFAULT_SETTINGS, METRICS, Metric, scoring_scene, why_unknown
from gazemodel.scoring.map_metrics_inputs import (
    Density,
    MapReading,
    MetricSettings,
    PlacedFixations,
    area_shares,
    place_fixations,
)
from gazemodel.scoring.matching import matched_fixations
from gazemodel.scoring.trials import labels, on_picture, trial_numbers

JACKKNIFE_PX_PER_SIGMA = 1.5
PREVIEW_WIDTH_PX = 480
MAX_CONTROLS = 20_000


@dataclass(frozen=True)
class LocationMaps:
    """What one location adds to a study.

    `scores` has a row for each `condition`, `participant` and `map`, and a column for each metric.
    `matched` is the same, for comparing conditions: CC, SIM and KL are each participant's own, from equally
    many fixations, and the shuffled metrics leave out the doubt about the control points, which cancels.
    `reasons` says, by map and metric, why a column is empty. `previews` are the maps, small and 8-bit.
    """

    scores: pd.DataFrame
    matched: pd.DataFrame
    reasons: dict[tuple[str, str], str]
    patches: dict[str, PatchSum]
    previews: dict[str, Array]

    def __repr__(self) -> str:
        maps, people = (self.scores[name].nunique() for name in ("map", "participant"))
        return f"LocationMaps({maps} maps, {people} participants)"


def control_points(fixations: Mapping[str, pd.DataFrame], scenes: Mapping[str, Scene]) -> dict[str, Array]:
    """For each location, the fixations of the others carried onto it: where people look whatever is shown.

    Flat pictures lend to flat ones, by share of width and height. Panoramas lend to panoramas, by share
    of width and by pitch. Past `MAX_CONTROLS` an even selection is taken.

    Parameters
    ----------
    fixations, scenes
        Each location's fixation table and scene, by its name.

    Returns
    -------
    Points in pixels, of shape (n, 2), by location.

    Examples
    --------
    >>> controls = control_points({"a": fixations, "b": simulated}, {"a": scene, "b": scene})
    """
    lent = [np.empty((0, 4))]
    for number, (name, table) in enumerate(fixations.items()):
        scene = scenes[name]
        points_px = scene.wrapped(mapped_points_px(table)[on_picture(table, scene)])
        across, down = ((points_px + 0.5) / (scene.width_px, scene.height_px)).T
        height = down if scene.is_flat else scene.to_angles_deg(points_px)[1]
        lent.append(np.column_stack(np.broadcast_arrays(number, scene.is_flat, across, height)))
    owner, is_flat, across, height = np.concatenate(lent).T
    controls = {}
    for number, name in enumerate(fixations):
        scene = scenes[name]
        chosen = np.flatnonzero((owner != number) & (is_flat == scene.is_flat))
        if len(chosen) > MAX_CONTROLS:
            chosen = chosen[np.linspace(0, len(chosen) - 1, MAX_CONTROLS).astype(int)]
        points_px = (
            np.column_stack([across[chosen], height[chosen]]) * (scene.width_px, scene.height_px) - 0.5
        )
        if not scene.is_flat:
            points_px[:, 1] = scene.from_angles_deg(np.zeros(1), height[chosen])[:, 1]
        controls[name] = points_px[scene.contains(points_px)]
    return controls


def score_location(
    image: Array,
    scene: Scene,
    fixations: pd.DataFrame,
    controls_px: Array | None = None,
    target: Target | None = None,
    names: Iterable[str] | None = None,
    settings: MetricSettings = DEFAULT_SETTINGS,
    detector: str | Path = DEFAULT_DETECTOR,
    own_maps: Mapping[str, Array] | None = None,
) -> LocationMaps:
    """Compute and score the maps of one picture, and sum its patches for the discrimination images.

    Parameters
    ----------
    image
        The picture, as RGB `uint8`.
    scene
        The picture's size and projection.
    fixations
        A fixation table of one location, in viewing order.
    controls_px
        Where people look whatever is shown, of shape (n, 2); see `map_study.control_points`.
    target
        Pictures of what was searched for, which the target maps need.
    names
        The built-in maps to compute; by default all.
    settings
        How a map is read round a fixation.
    detector
        The text detector's name, or its model file.
    own_maps
        Further maps by name, at any resolution. One with a built-in map's name replaces it.

    Examples
    --------
    >>> maps = score_location(image, scene, fixations, names=["edge"])
    """
    grid = scoring_scene(scene, settings)
    placed = place_fixations(fixations, controls_px, scene, grid, settings)
    own = {name: resampled(np.asarray(values, np.float32), grid) for name, values in (own_maps or {}).items()}
    maps = builtin_maps(image, scene, grid, names, target, detector, known=own) | own
    on_scene = fixations[on_picture(fixations, scene)]
    scores, matched, reasons = score_participants(maps, placed, on_scene)
    preview = grid.resized(min(grid.width_px, PREVIEW_WIDTH_PX))
    return LocationMaps(
        scores,
        matched,
        reasons,
        {} if scene.width_deg is None else patch_sums(image, scene, on_scene, controls_px),
        {
            name: np.round(255 * unit_range(resampled(v, preview))).astype(np.uint8)
            for name, v in maps.items()
        },
    )


def score_participants(
    maps: Mapping[str, Array], placed: PlacedFixations, fixations: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, dict[tuple[str, str], str]]:
    """The `scores`, `matched` and `reasons` of `LocationMaps`. `fixations` are the rows that were placed."""
    names = labels(fixations, ["participant"]).assign(condition=condition_labels(fixations))
    person = names.groupby(["condition", "participant"], sort=False).ngroup().to_numpy()
    people = names.drop_duplicates()
    condition = people["condition"].factorize()[0]
    shares = placed.weights / np.bincount(person, placed.weights)[person]
    conditions = people.groupby("condition", sort=False).indices if placed.scene.width_deg else {}
    groups = [_GroupDensity(placed, person, shares, members) for members in conditions.values()]
    own_densities = {}
    if groups:
        coarse, coarse_areas = groups[0].coarse, groups[0].coarse_areas
        kept = matched_fixations(
            trial_numbers(fixations), person, names["condition"].factorize()[0], within_people=False
        )
        points_px, sigma_deg = placed.scene.rescaled(placed.points_px, coarse), placed.settings.sigma_deg
        for member in np.unique(person[kept]) if len(groups) > 1 else []:
            rows = kept & (person == member)
            own = point_density(points_px[rows], shares[rows], coarse, sigma_deg)
            own_densities[member] = Density(own, coarse_areas)
    values, reasons = np.full((len(maps), len(METRICS), 2, len(people)), np.nan), {}
    for (map_name, raster), table in zip(maps.items(), values, strict=True):
        reading = MapReading(raster, placed)
        small = Density(resampled(reading.density.rows, coarse), coarse_areas) if groups else reading.density
        for (name, metric), (whole, matched) in zip(METRICS.items(), table, strict=True):
            if reason := why_unknown(metric, reading):
                reasons[map_name, name] = reason
            elif metric.of_fixations:
                whole[:] = matched[:] = np.bincount(person, shares * metric.of_fixations(reading))
                if metric.needs_controls:
                    # The control points are a sample too, and shift everybody's score alike. They are taken
                    # to vary as the fixations do, and the scores are spread out to carry that doubt.
                    mean = (np.bincount(condition, matched) / np.bincount(condition))[condition]
                    whole[:] = mean + (matched - mean) * np.sqrt(1 + len(person) / len(placed.controls_px))
            elif metric.of_densities:
                for group in groups:
                    whole[group.members] = group.pseudo_values(metric, reading.density, small)
                for member, density in own_densities.items():
                    matched[member] = metric.of_densities(small, density)
    keys = pd.DataFrame({"map": list(maps)}, dtype=str).merge(people, how="cross")
    whole, matched = (
        keys.join(pd.DataFrame(part.reshape(-1, len(METRICS)), columns=list(METRICS)))
        for part in values.transpose(2, 0, 3, 1)
    )
    return whole, matched, reasons


class _GroupDensity:
    """The fixation density of one condition's participants, and of all but each one of them."""

    def __init__(self, placed: PlacedFixations, person: Array, shares: Array, members: Array) -> None:
        scene, sigma_deg = placed.scene, placed.settings.sigma_deg
        self.members = members
        self.coarse = reduced_scene(scene, JACKKNIFE_PX_PER_SIGMA / sigma_deg)
        self.coarse_areas = area_shares(self.coarse)
        density, each = (
            np.zeros(scene.shape, np.float32),
            np.empty((len(members), *self.coarse.shape), np.float32),
        )
        for number, member in enumerate(members):
            own = point_density(
                placed.points_px[person == member], shares[person == member], scene, sigma_deg
            )
            density += own / len(members)
            each[number] = resampled(own, self.coarse)
        self.density = Density(density, placed.areas)
        without_each = (each.sum(axis=0) - each).clip(0) / max(1, len(members) - 1)
        self.without_each = [Density(rows, self.coarse_areas) for rows in without_each]

    def pseudo_values(self, metric: Metric, predicted: Density, coarse: Density) -> Array:
        """One value per participant: their mean is the group's score, and their spread the jackknife's."""
        assert metric.of_densities
        left_out = np.array([metric.of_densities(coarse, others) for others in self.without_each])
        score = metric.of_densities(predicted, self.density)
        return score + (len(self.members) - 1) * (left_out.mean() - left_out)

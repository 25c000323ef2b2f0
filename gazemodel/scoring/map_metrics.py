"""How well a map predicts fixations: the metrics of Lipps 2004 (2.6.2) and of Bylinskii et al. 2019."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.maps.catalogue import feature_scene
from gazemodel.scene import Scene
from gazemodel.scene.rasters import reduced_scene
from gazemodel.scoring.map_metrics_inputs import (
    EPSILON,
    Density,
    MapReading,
    MetricSettings,
    WeightedValues,
    place_fixations,
)
from gazemodel.scoring.trials import count_fixations

DEFAULT_SETTINGS = MetricSettings()
SCORING_PX_PER_RADIUS = 8
SCORING_MAX_WIDTH_PX = 1440


@dataclass(frozen=True)
class Metric:
    """Scores each fixation (`of_fixations`), or compares the map with their density (`of_densities`).

    `chance` is a constant map's score, where that is the same for all fixations.
    """

    label: str
    chance: float | None
    of_fixations: Callable[[MapReading], Array] | None = None
    of_densities: Callable[[Density, Density], float] | None = None
    needs_controls: bool = False
    needs_degrees: bool = False
    needs_true_zero: bool = False
    lower_is_better: bool = False
    bounds: tuple[float, float] = (-np.inf, np.inf)


def _roc_area(reading: MapReading, shuffled: bool = False) -> Array:
    controls = reading.controls if shuffled else reading.patches
    return np.mean(controls.shares_below(reading.fixated), axis=0)


def _nss(reading: MapReading) -> Array:
    if reading.patches.rows.min() == reading.patches.rows.max():
        return np.zeros_like(reading.fixated)
    return (reading.fixated - reading.patches.mean) / reading.patches.deviation


def _fm_ratio(reading: MapReading) -> Array:
    return reading.fixated / reading.map.mean


def _cpa(reading: MapReading, with_ties: bool = False) -> Array:
    shares = reading.map_shares[with_ties]
    observed, chance = shares[:-1], shares[-1]
    if reading.is_constant or chance == 1:
        return np.zeros_like(observed)
    return (observed - chance) / (1 - chance)


def _casa(reading: MapReading, shuffled: bool = False) -> Array:
    """The thesis's weighted difference of histograms, in the limit of fine bins: a difference of means."""
    controls = reading.controls if shuffled else reading.patches
    return (reading.fixated - controls.mean) / (reading.highest - reading.lowest or np.inf)


def _information_gain(reading: MapReading, shuffled: bool = False) -> Array:
    placed = reading.placed
    baseline = placed.prior if shuffled else 1
    density = reading.density.rows
    return np.log2((density[placed.pixels].astype(float) + EPSILON * density.size) / baseline)


def _correlation(predicted: Density, observed: Density) -> float:
    spread = predicted.deviation * observed.deviation
    if spread <= 1e-12 or predicted.is_constant:
        return 0.0
    return predicted.mean_product(predicted.centred, observed.centred) / spread


def _similarity(predicted: Density, observed: Density) -> float:
    return WeightedValues(np.minimum(predicted.rows, observed.rows), predicted.shares).mean


def _divergence(predicted: Density, observed: Density) -> float:
    return max(0.0, observed.mean_own_log - observed.mean_product(observed.rows, predicted.logs))


METRICS = {
    "auc": Metric("AUC", 0.5, _roc_area, bounds=(0, 1)),
    "sauc": Metric(
        "Shuffled AUC", 0.5, partial(_roc_area, shuffled=True), needs_controls=True, bounds=(0, 1)
    ),
    "nss": Metric("NSS", 0, _nss),
    "fm_ratio": Metric("F/M ratio", 1, _fm_ratio, needs_true_zero=True, bounds=(0, np.inf)),
    "cpa": Metric("CPa", 0, _cpa, bounds=(-np.inf, 1)),
    "cpa_ties": Metric("CPa with ties", 0, partial(_cpa, with_ties=True), bounds=(-np.inf, 1)),
    "casa": Metric("CASA", 0, _casa),
    "scasa": Metric("Shuffled CASA", 0, partial(_casa, shuffled=True), needs_controls=True),
    "cc": Metric("CC", 0, of_densities=_correlation, needs_degrees=True, bounds=(-1, 1)),
    "sim": Metric(
        "SIM", None, of_densities=_similarity, bounds=(0, 1), needs_degrees=True, needs_true_zero=True
    ),
    "kl": Metric(
        "KL (nats)",
        None,
        of_densities=_divergence,
        bounds=(0, np.inf),
        needs_degrees=True,
        needs_true_zero=True,
        lower_is_better=True,
    ),
    "ig": Metric("IG (bits)", 0, _information_gain, needs_true_zero=True),
    "sig": Metric(
        "Shuffled IG (bits)",
        None,
        partial(_information_gain, shuffled=True),
        needs_controls=True,
        needs_degrees=True,
        needs_true_zero=True,
    ),
}


def why_unknown(metric: Metric, reading: MapReading) -> str:
    """Why the metric has no value here; empty if it has one."""
    placed = reading.placed
    if not len(placed.points_px):
        return "no fixation lies on the picture"
    if metric.needs_controls and not len(placed.controls_px):
        return "no fixations from other pictures to serve as controls"
    if metric.needs_degrees and placed.scene.width_deg is None:
        return "the picture's width in degrees is unknown"
    if metric.needs_true_zero and reading.lowest < 0:
        return "the map has negative values"  # Perhaps a log density: no shift would make it a density.
    return ""


def scoring_scene(scene: Scene, settings: MetricSettings = DEFAULT_SETTINGS) -> Scene:
    """The resolution at which built-in maps are scored: reading patches needs less than reading pixels."""
    finest = feature_scene(scene)
    if settings.radius_deg == 0:
        return finest
    px_per_deg = SCORING_PX_PER_RADIUS / min(settings.radius_deg, 1)
    widest_px = SCORING_MAX_WIDTH_PX / min(settings.radius_deg, 1)
    return scene.resized(reduced_scene(finest, px_per_deg, widest_px).width_px)


def score_maps(
    maps: Mapping[str, Array],
    scene: Scene,
    fixations: pd.DataFrame,
    settings: MetricSettings = DEFAULT_SETTINGS,
    controls_px: Array | None = None,
    metrics: Iterable[str] = METRICS,
) -> pd.DataFrame:
    """Score maps of one picture by all its fixations together.

    - `auc`, `nss` and `casa` read their controls through the same patch as the fixations, so random fixations
      score chance. `cpa` and `fm_ratio` compare with the map itself, as in the thesis. The rest use no patch.
    - `auc` counts ties half. `casa` is the thesis's weighted difference of histograms, without its bins.
    - `sig` is the gain over the control points' density, blurred by 3 degrees and mixed with 5% uniform. On a
      360 degree panorama, where yaw 0 is arbitrary, each control point stands for its whole row.
    - A map of zeros scores as a constant one, so a detector that finds nothing is at chance.
    - Negative values leave `fm_ratio`, `sim`, `kl`, `ig` and `sig` empty. 2.2e-16 guards the logarithms.
    - A map of only zeros and ones, such as `p_object`, cannot score above 0 in `cpa`.

    With a patch of 1 degree, the command and a study score built-in maps at 8 px a degree and 1,440 px across
    at most.

    Parameters
    ----------
    maps
        Arrays by name. They share one size: the picture's, or that of a resized copy.
    scene
        The picture's size and projection.
    fixations
        A fixation table. Rows without a place on the picture are left out and counted.
    settings
        How a map is read round a fixation.
    controls_px
        Where people look whatever is shown, of shape (n, 2); see `map_study.control_points`.
    metrics
        Names in `METRICS`.

    Returns
    -------
    `map`, `metric`, `value` and the counts. `reason` says why a value is empty.

    Examples
    --------
    >>> scores = score_maps({"text": mask * 1.0}, scene, fixations, metrics=["auc", "nss"])
    """
    metrics = list(metrics)
    if unknown := [name for name in metrics if name not in METRICS]:
        raise InputError(f"there is no metric {unknown[0]!r}; use one of {', '.join(METRICS)}")
    grid = scene.resized(next((values.shape[1] for values in maps.values()), scene.width_px))
    placed = place_fixations(fixations, controls_px, scene, grid, settings)
    rows = []
    for map_name, values in maps.items():
        reading = MapReading(values, placed)
        for name in metrics:
            reason = why_unknown(METRICS[name], reading)
            rows.append((map_name, name, np.nan if reason else _pooled(METRICS[name], reading), reason))
    table = pd.DataFrame(rows, columns=["map", "metric", "value", "reason"])
    return table.assign(**count_fixations(fixations, scene).sum())


def _pooled(metric: Metric, reading: MapReading) -> float:
    placed = reading.placed
    if metric.of_densities:
        return metric.of_densities(reading.density, placed.density)
    assert metric.of_fixations
    return float(np.average(metric.of_fixations(reading), weights=placed.weights))

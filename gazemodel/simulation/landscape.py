"""The scene under one task: priority, value, payoff and proto-objects (Clavelli 2014, 3.2)."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning import TextSource
from gazemodel.maps import TEXT_THRESHOLD
from gazemodel.scene import Scene
from gazemodel.scene.rasters import patch_max
from gazemodel.simulation.offsets import offsets_between
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.settings import SimulationSettings, Task

SIGNIFICANCE = 0.95
MOST_PATCHES = 512
MOST_SPLITS = 10


@dataclass(frozen=True, eq=False)
class Patches:
    """Proto-objects as ellipses. Covariances are in degrees right and up; the rest are means over each."""

    centres_px: Array
    covariances_deg2: Array
    priorities: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Landscape:
    """Maps on the prepared scene's grid. `payoff` is R / R_max of equation 3.2, for gaze at each cell."""

    prepared: PreparedScene
    task: Task
    priority: Array
    value: Array
    payoff: Array
    patches: Patches


def build_landscape(
    prepared: PreparedScene, task: Task, sight: TextSource | None, settings: SimulationSettings
) -> Landscape:
    """What every observer starts from, with no reward yet. `sight` is the text that shows from afar."""
    grid = prepared.grid
    text, faces, worth, priority = _known(
        prepared, task, sight if settings.has("objects") else None, settings
    )
    value = reward_probability(worth) if settings.has("value") else np.ones_like(worth)
    # Objects are patches of their own, or a sign would melt into the salient wall round it.
    is_text, is_face = text >= TEXT_THRESHOLD, faces >= 0.5
    is_salient = priority > significance_threshold(priority, grid)
    seen = grid.seen_mask()
    layers = [is_text & seen, is_face & ~is_text & seen, is_salient & ~is_text & ~is_face & seen]
    patches = proto_objects(layers, priority, value, prepared, settings.focus_deg(prepared.scene))
    return Landscape(prepared, task, priority, value, np.zeros_like(value), patches)


def rewarded(
    landscape: Landscape, task: Task, reward: TextSource | None, settings: SimulationSettings
) -> Landscape:
    """Pay for this text once the gaze is on it, whether or not it showed from afar."""
    if not (reward and settings.has("value") and settings.has("reward")):
        return replace(landscape, task=task)
    _, _, worth, priority = _known(landscape.prepared, task, reward, settings)
    return replace(
        landscape, task=task, payoff=_payoff_map(worth, priority, task, landscape.prepared.grid, settings)
    )


def _known(
    prepared: PreparedScene, task: Task, source: TextSource | None, settings: SimulationSettings
) -> tuple[Array, Array, Array, Array]:
    """Text, faces, their worth and the priority. Without a source of text, no objects are known."""
    text = faces = nothing = np.zeros(prepared.grid.shape, np.float32)
    saliency = prepared.saliency.astype(np.float32) if settings.has("saliency") else nothing
    if source:
        text, faces = prepared.text[source].astype(np.float32), prepared.faces.astype(np.float32)
    worth = np.clip((task.text_payoff * text + task.face_payoff * faces) / task.largest_payoff, -1, 1)
    priors = (task.saliency_prior, task.text_prior, task.face_prior) if settings.has("value") else (1, 1, 1)
    return text, faces, worth, priority_map(saliency, text, faces, *priors)


def priority_map(saliency: Array, text: Array, faces: Array, *priors: float) -> Array:
    """L before foveation and inhibition, from 0 to 1. As in the thesis, saliency grades the text."""
    priority = priors[0] * saliency + priors[1] * text * (1 + saliency) / 2 + priors[2] * faces
    return priority / (priority.max() or 1)


def reward_probability(payoff: Array) -> Array:
    """Equation 3.2, for payoffs in units of the largest."""
    return (payoff + 1) / 2


def _payoff_map(
    worth: Array, priority: Array, task: Task, grid: Scene, settings: SimulationSettings
) -> Array:
    """Equation 3.3 for a search, and 3.4 for free viewing."""
    radius_deg = settings.payoff_radius_deg
    if not task.is_search:
        return patch_max(priority, grid, radius_deg)
    return patch_max(worth.clip(0), grid, radius_deg) - patch_max((-worth).clip(0), grid, radius_deg)


def significance_threshold(priority: Array, grid: Scene) -> float:
    """T_M: the priority that only the top 5% of the scene's area exceeds."""
    shares, edges = np.histogram(priority, 1024, (0, 1), weights=grid.pixel_areas())
    return float(edges[1:][np.cumsum(shares) >= SIGNIFICANCE][0])


def proto_objects(
    layers: list[Array], priority: Array, value: Array, prepared: PreparedScene, largest_sd_deg: float
) -> Patches:
    """Fit an ellipse to each connected region. One too long to take in at once is halved, again and again."""
    grid, labels = prepared.grid, np.zeros(prepared.grid.shape, np.intp)
    for layer in layers:
        labels[layer] = _regions(layer, grid.wraps)[layer] + labels.max()
    rows, columns = np.nonzero(labels)
    points_px, areas = np.stack([columns, rows], axis=-1).astype(float), grid.row_areas()[rows] + 1e-30
    directions, members = grid.to_directions(points_px), labels[rows, columns]

    def means(*quantities: Array) -> Array:
        return np.stack(
            [np.bincount(members, areas * one) / np.bincount(members, areas) for one in quantities], -1
        )

    for _ in range(MOST_SPLITS):
        members = np.unique(members, return_inverse=True)[1]
        centres_px = grid.to_pixels(means(*directions.T))
        offsets_deg = offsets_between(grid, centres_px[members], points_px)
        right, up = offsets_deg.T
        covariances = means(right * right, right * up, right * up, up * up).reshape(-1, 2, 2)
        priorities, values = means(priority[rows, columns], value[rows, columns]).T
        variances, axes = np.linalg.eigh(covariances)
        too_long = variances[:, 1] > largest_sd_deg**2
        if not too_long.any():
            break
        members = 2 * members + (too_long[members] & ((offsets_deg * axes[members, :, 1]).sum(axis=1) > 0))
    covariances += np.eye(2) / (12 * grid.px_per_deg**2)  # A cell's own extent.
    kept = np.argsort(-priorities, kind="stable")[:MOST_PATCHES]
    parts = grid.rescaled(centres_px, prepared.scene), covariances, priorities, values
    return Patches(*(part[kept].astype(np.float32) for part in parts))


def _regions(layer: Array, wraps: bool) -> Array:
    """Label connected regions from 1, joining those that meet at the seam."""
    count, labels = cv2.connectedComponents(layer.astype(np.uint8))
    names = np.arange(count)
    meeting = labels[layer[:, 0] & layer[:, -1] & wraps][:, [0, -1]]
    for left, right in np.unique(meeting, axis=0):
        names[names == names[right]] = names[left]
    return names[labels]

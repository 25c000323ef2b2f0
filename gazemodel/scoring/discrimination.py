"""Discrimination images: the mean patch of lightness at fixations and at control points (Lipps 2004, 5.6)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.maps.appearance import to_lab
from gazemodel.maps.filters import check_picture
from gazemodel.scene import Scene
from gazemodel.scene.rasters import reduced_scene, resampled, values_at, view_points_px
from gazemodel.scoring.trials import durations_ms, labels, on_picture, refuse_several_locations

PATCH_WIDTH_DEG = 6.0
MAX_PATCH_WIDTH_DEG = 90
PATCH_PX = 49
CONTROL_COUNT = 500
CHUNK_PATCHES = 200
FIXATIONS = "fixations"
CONTROLS = "control points"
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class PatchSum:
    """Weighted sums of L* and of the weights, for each pixel of a patch. Add them to pool pictures."""

    lightness: Array
    weight: Array

    @property
    def mean(self) -> Array:
        """NaN where every patch lay off the picture."""
        return self.lightness / np.where(self.weight > 0, self.weight, np.nan)


def condition_labels(fixations: pd.DataFrame) -> Array:
    """Each fixation's task and condition, as far as the table gives them."""
    named = labels(fixations, ["task", "condition"])
    return (named["task"] + ", " + named["condition"]).str.strip(", ").to_numpy(dtype=object)


def patch_sums(
    image: Array,
    scene: Scene,
    fixations: pd.DataFrame,
    controls_px: Array | None = None,
    width_deg: float = PATCH_WIDTH_DEG,
) -> dict[str, PatchSum]:
    """Sums for the fixations of each condition, weighted by duration, and for the control points.

    A fixation without a duration weighs as much as the median one. Without control points from other
    pictures, they are spread evenly over the scene's area.
    """
    check_picture(image, scene)
    refuse_several_locations(fixations)
    if not 0 < width_deg <= MAX_PATCH_WIDTH_DEG:
        raise InputError(
            f"the patch is {width_deg:g} degrees wide; give above 0, up to {MAX_PATCH_WIDTH_DEG}"
        )
    placed = fixations[on_picture(fixations, scene)]
    if placed.empty:
        return {}
    small = reduced_scene(scene, PATCH_PX / width_deg)
    lightness = np.ascontiguousarray(to_lab(resampled(image, small))[..., 0])
    weights = durations_ms(placed)
    weights = np.where(weights > 0, weights, np.median(weights[weights > 0]) if (weights > 0).any() else 1)
    points_px, conditions = scene.rescaled(mapped_points_px(placed), small), condition_labels(placed)
    sums = {}
    for condition in dict.fromkeys(conditions):
        chosen = conditions == condition
        name = f"{FIXATIONS}: {condition}" if condition else FIXATIONS
        sums[name] = _summed(lightness, small, points_px[chosen], weights[chosen], width_deg)
    controls_px = scene.rescaled(_spread_controls(scene, controls_px), small)
    # The controls weigh as much as the fixations, so that pooled pictures count alike on both sides.
    control_weights = np.full(len(controls_px), weights.sum() / len(controls_px))
    return sums | {CONTROLS: _summed(lightness, small, controls_px, control_weights, width_deg)}


def _spread_controls(scene: Scene, controls_px: Array | None) -> Array:
    """An even selection of the control points, so that no random numbers are needed."""
    shares = (np.arange(CONTROL_COUNT) + 0.5) / CONTROL_COUNT
    x = (np.arange(CONTROL_COUNT) * GOLDEN_RATIO % 1) * scene.width_px - 0.5
    if controls_px is None or not len(controls_px):
        return np.column_stack([x, np.searchsorted(np.cumsum(scene.row_areas()) * scene.width_px, shares)])
    chosen = controls_px[
        np.argsort(controls_px[:, 1], kind="stable")[(shares * len(controls_px)).astype(int)]
    ]
    return np.column_stack([x, chosen[:, 1]]) if scene.wraps else chosen


def _summed(lightness: Array, scene: Scene, points_px: Array, weights: Array, width_deg: float) -> PatchSum:
    total, weight = np.zeros((2, PATCH_PX, PATCH_PX))
    order = np.argsort(points_px[:, 1])
    for first in range(0, len(order), CHUNK_PATCHES):
        chunk = order[first : first + CHUNK_PATCHES]
        # A view's shape depends only on its row, so it is worked out once for each and slid into place.
        rows, which = np.unique(np.round(points_px[chunk, 1]), return_inverse=True)
        anchors_px = np.column_stack([np.full(len(rows), scene.centre_px[0]), rows])
        shapes = view_points_px(scene, anchors_px, width_deg, (PATCH_PX, PATCH_PX)).reshape(len(rows), -1, 2)
        slides_px = (points_px[chunk] - anchors_px[which]).astype(np.float32)
        x, y = (
            np.ascontiguousarray(shapes[..., n], np.float32)[which] + slides_px[:, n, None] for n in (0, 1)
        )
        if not scene.unseen and _all_inside(x, y, scene):  # As most are; then no point needs a check.
            values = cv2.remap(lightness, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            weight += weights[chunk].sum()
        else:
            views = np.stack([x, y], axis=-1)
            seen = scene.contains(views)
            values = values_at(lightness, scene, views) * seen
            weight += (weights[chunk] @ seen).reshape(total.shape)
        total += (weights[chunk] @ values).reshape(total.shape)
    return PatchSum(total, weight)


def _all_inside(x: Array, y: Array, scene: Scene) -> bool:
    fits_across = scene.wraps or (x.min() >= 0 and x.max() <= scene.width_px - 1)
    return bool(fits_across and y.min() >= 0 and y.max() <= scene.height_px - 1)


def pooled_images(sums: Iterable[Mapping[str, PatchSum]]) -> dict[str, Array]:
    """The mean L* patches over one or several pictures' `patch_sums`, with the control points last."""
    grouped: dict[str, list[Array]] = {}
    for picture in sums:
        for name, one in picture.items():
            grouped.setdefault(name, []).append(np.array([one.lightness, one.weight]))
    names = sorted(grouped, key=lambda name: name == CONTROLS)
    return {name: PatchSum(*np.sum(grouped[name], axis=0)).mean for name in names}


def discrimination_images(
    image: Array,
    scene: Scene,
    fixations: pd.DataFrame,
    controls_px: Array | None = None,
    width_deg: float = PATCH_WIDTH_DEG,
) -> dict[str, Array]:
    """The mean patch of lightness at each condition's fixations, and at control points.

    On a panorama each patch is an upright perspective view. A fixation without a duration weighs as much as
    the median one. Without `controls_px`, the control points are spread evenly over the scene's area.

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
    width_deg
        The patch's width in degrees.

    Returns
    -------
    Square arrays of L*, from 0 to 100, by condition.

    Examples
    --------
    >>> patches = discrimination_images(image, scene, fixations, width_deg=4)
    """
    return pooled_images([patch_sums(image, scene, fixations, controls_px, width_deg)])

"""Match a frame to the view of the panorama that is expected of it, patch by patch."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.correlation import PATCH_PX, Peaks, find_peaks
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.surfaces.detail import between
from gazemodel.arrays import Array

GRID_PX = 16  # Rays are traced this far apart, and interpolated between.
MAX_PATCHES = 80
MIN_ENERGY = 0.04
CHANCE_CORRELATION = 0.17  # About the best that an unrelated patch reaches somewhere in its window.
CHANCE_LEAD, CLEAR_LEAD, LONE_LEAD = 0.02, 0.13, 0.25


@dataclass(frozen=True)
class PatchEvidence:
    """Each match's `evidence` that the view is the right one, and whether it is too `clear` to doubt."""

    matches: PointPairs
    evidence: Array
    clear: Array
    shift_px: float


def texture_of(grey: Array) -> Array:
    """Fine detail at unit contrast: what stays the same under other light."""
    levels = grey.astype(np.float32)
    detail = levels - cv2.blur(levels, (5, 5))
    energy = cv2.blur(detail * detail, (7, 7))
    energy += 1.0  # Keeps sensor noise in sky and shadow from counting as detail.
    return detail / np.sqrt(energy, out=energy)


def match_patches(
    texture: Array,
    reference: Reference,
    viewing: ViewGeometry,
    expected: Callable[[Array], Array],
    near_x_px: float,
    reach_px: int,
) -> PatchEvidence | None:
    """`texture` is the frame's; `expected` takes full-size frame pixels to directions on the panorama."""
    to_frame = np.array([viewing.camera.width_px, viewing.camera.height_px]) / texture.shape[::-1]
    margin = reach_px + GRID_PX // 2
    columns, rows = (
        np.arange(-GRID_PX, side + 2 * margin + GRID_PX, GRID_PX) for side in texture.shape[::-1]
    )
    grid_px = np.stack(np.meshgrid(columns, rows), axis=-1) + (GRID_PX / 2 - margin)
    directions = expected((grid_px * to_frame - 0.5).reshape(-1, 2)).reshape(len(rows), len(columns), 3)
    middle_x_px = viewing.shown_px(directions[len(rows) // 2, len(columns) // 2], near_x_px)[0]
    lookup_px = np.nan_to_num(viewing.near_px(directions, middle_x_px), nan=-1e6)
    rendered = _render(reference, viewing, lookup_px, viewing.camera.focal_px[0] / to_frame[0])
    if rendered is None:
        return None
    view, view_to_pano = rendered

    corners = _detailed_corners(texture, view[margin:, margin:])
    if len(corners) < 4:
        return None
    peaks = find_peaks(texture, view[margin - reach_px :, margin - reach_px :], corners, reach_px)
    support = _support(corners, peaks)
    # A clear match needs no neighbour: it may be all that shows of a pole, or of a tower behind trees.
    clear = peaks.leads > np.where(support > 0, CLEAR_LEAD, LONE_LEAD)
    kept = clear | (support >= 2)
    if kept.sum() < 4:
        return None
    centres_px, shifts_px = corners[kept] + (PATCH_PX - 1) / 2, peaks.shifts_px[kept]
    noise_px = 0.12 + 0.025 / peaks.sharpness[kept] * np.sqrt(1 - peaks.correlations[kept].clip(0, 0.95) ** 2)
    pano_px = view_to_pano(centres_px + shifts_px + margin)
    matches = PointPairs((centres_px + 0.5) * to_frame - 0.5, pano_px, noise_px * to_frame[0])
    evidence = np.maximum(peaks.leads[kept] - CHANCE_LEAD, 0) * (support[kept] > 0)
    return PatchEvidence(matches, evidence, clear[kept], float(np.median(np.abs(shifts_px).sum(axis=1))))


def _render(
    reference: Reference, viewing: ViewGeometry, lookup_px: Array, focal_px: float
) -> tuple[Array, Callable[[Array], Array]] | None:
    """The panorama's texture through a coarse lookup grid, and a function from view to panorama pixels."""
    shown = viewing.scene.contains(lookup_px)[:-1]
    if shown.sum() < 16:
        return None
    if viewing.scene.is_flat:  # The wearer may walk up to a flat picture.
        scale = GRID_PX / max(np.median(np.hypot(*np.diff(lookup_px, axis=0)[shown].T)), 1e-3)
    else:
        scale = focal_px / viewing.scene.focal_px
    lookup_px, scene = lookup_px.astype(np.float32), viewing.scene
    # A seam that is only claimed is not matched across: the claim may yet fall.
    wraps = scene.wraps and reference.ends_join
    view = texture_of(reference.sampled(lookup_px, GRID_PX, 1 / scale, wraps))
    inside_px = np.minimum(lookup_px, np.array(scene.shape[::-1], np.float32) - lookup_px)
    inside_px = inside_px[..., 1] if wraps else inside_px.min(axis=2)
    if inside_px.min() < 0:
        view *= cv2.resize(inside_px, None, fx=GRID_PX, fy=GRID_PX)[GRID_PX:-GRID_PX, GRID_PX:-GRID_PX] > 0
    return view, lambda view_px: between(lookup_px, (view_px + 0.5) / GRID_PX + 0.5)


def _detailed_corners(texture: Array, view: Array) -> Array:
    """The top left corners of patches, on a grid, that have detail in the frame and in the view."""
    counts = np.array(texture.shape) // PATCH_PX
    top, left = np.array(texture.shape) % PATCH_PX // 2
    window = np.s_[top : top + counts[0] * PATCH_PX, left : left + counts[1] * PATCH_PX]
    blocks = (image[window].reshape(counts[0], PATCH_PX, counts[1], PATCH_PX) for image in (texture, view))
    energy = np.minimum(*(np.einsum("aibj,aibj->ab", block, block) for block in blocks)) / PATCH_PX**2
    rows, columns = np.nonzero(energy > MIN_ENERGY)
    if len(rows) > 1.5 * MAX_PATCHES:
        chequered = (rows + columns) % 2 == 0
        rows, columns = rows[chequered], columns[chequered]
    return np.column_stack([left + columns * PATCH_PX, top + rows * PATCH_PX])


def _support(corners: Array, peaks: Peaks) -> Array:
    """For each patch that beats chance, how many of its neighbours do too and moved as it did."""
    places, shifts = corners @ (1, 1j) / PATCH_PX, peaks.shifts_px @ (1, 1j)
    apart = np.abs(places[:, None] - places)
    likely = peaks.correlations > CHANCE_CORRELATION
    agree = (np.abs(shifts[:, None] - shifts) < 1.0 + 0.6 * apart) & (apart > 0) & (apart < 3.2) & likely
    return likely * agree.sum(axis=1)

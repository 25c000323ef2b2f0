"""Match a frame to the view of the panorama that is expected of it, patch by patch."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from etgtools.mapping.keyframe import Matches
from etgtools.mapping.optics import Optics
from etgtools.mapping.reference import Reference
from gazemodel.arrays import Array

PATCH_PX = 32
GRID_PX = 16  # Rays are traced this far apart, and interpolated between.
MAX_PATCHES = 80
MIN_ENERGY = 0.04
CHANCE_CORRELATION = 0.17  # About the best that an unrelated patch reaches somewhere in its window.


@dataclass(frozen=True)
class PatchMatches:
    """`strengths` are correlations above chance; `tried` counts the patches that had detail on both sides."""

    matches: Matches
    strengths: Array
    tried: int
    shift_px: float


def match_patches(
    texture: Array,
    reference: Reference,
    optics: Optics,
    expected: Callable[[Array], Array],
    near_x_px: float,
    reach_px: int,
) -> PatchMatches | None:
    """`texture` is the frame's; `expected` takes full-size frame pixels to directions on the panorama."""
    to_frame = np.array([optics.camera.width_px, optics.camera.height_px]) / texture.shape[::-1]
    margin = -(-reach_px // GRID_PX) * GRID_PX + GRID_PX // 2
    columns, rows = (np.arange(0, side + 2 * margin, GRID_PX) for side in texture.shape[::-1])
    grid_px = np.stack(np.meshgrid(columns, rows), axis=-1) + (GRID_PX / 2 - margin)
    directions = expected((grid_px * to_frame - 0.5).reshape(-1, 2)).reshape(len(rows), len(columns), 3)
    middle_x_px = optics.shown_px(directions[len(rows) // 2, len(columns) // 2], near_x_px)[0]
    lookup_px = np.nan_to_num(optics.near_px(directions, middle_x_px), nan=-1e6)
    rendered = _render(reference, optics, lookup_px, optics.camera.focal_px[0] / to_frame[0])
    if rendered is None:
        return None
    view, view_to_pano = rendered

    corners = _detailed_corners(texture, view[margin:, margin:])
    if len(corners) < 4:
        return None
    shifts_px, correlations, sharpness = _best_shifts(texture, view, corners, margin, reach_px)
    kept = _supported(corners, shifts_px, correlations)
    if kept.sum() < 4:
        return None
    centres_px = corners[kept] + (PATCH_PX - 1) / 2
    noise_px = 0.12 + 0.025 / sharpness[kept] * np.sqrt(1 - correlations[kept].clip(0, 0.95) ** 2)
    pano_px = view_to_pano(centres_px + shifts_px[kept] + margin)
    matches = Matches((centres_px + 0.5) * to_frame - 0.5, pano_px, noise_px * to_frame[0])
    shift_px = float(np.abs(shifts_px[kept]).sum(axis=1).mean())
    return PatchMatches(matches, correlations[kept] - CHANCE_CORRELATION, len(corners), shift_px)


def _render(
    reference: Reference, optics: Optics, lookup_px: Array, focal_px: float
) -> tuple[Array, Callable[[Array], Array]] | None:
    """The panorama's texture through a coarse lookup grid, and a function from view to panorama pixels."""
    shown = optics.scene.contains(lookup_px)[:-1]
    if shown.sum() < 16:
        return None
    if optics.scene.is_flat:  # The wearer may walk up to a flat picture.
        scale = GRID_PX / max(np.median(np.hypot(*np.diff(lookup_px, axis=0)[shown].T)), 1e-3)
    else:
        scale = focal_px / np.degrees(optics.scene.px_per_deg)
    texture = reference.texture(float(np.clip(scale, 0.01, 4)))
    scale = np.array(texture.shape[::-1]) / (reference.width_px, reference.height_px)
    coarse = ((lookup_px + 0.5) * scale - 0.5).astype(np.float32)
    dense = cv2.resize(coarse, None, fx=GRID_PX, fy=GRID_PX, interpolation=cv2.INTER_LINEAR)
    if optics.scene.wraps:
        view = cv2.remap(texture, dense, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        if not shown.all():
            view[(dense[..., 1] < 0) | (dense[..., 1] > len(texture) - 1)] = 0
    else:
        view = cv2.remap(texture, dense, None, cv2.INTER_LINEAR)

    def to_pano(view_px: Array) -> Array:
        found = cv2.remap(dense, view_px[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
        return (found + 0.5) / scale - 0.5

    return view, to_pano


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


def _best_shifts(
    texture: Array, view: Array, corners: Array, margin: int, reach_px: int
) -> tuple[Array, Array, Array]:
    """Each patch's shift into the view, its correlation there, and how fast that falls in its worst direction."""
    side, span = 2 * reach_px + 1, PATCH_PX + 2 * reach_px
    windows = view[margin - reach_px :, margin - reach_px :]
    surfaces = np.empty((len(corners), side, side), np.float32)
    for surface, (x, y) in zip(surfaces, corners.tolist(), strict=True):
        patch = texture[y : y + PATCH_PX, x : x + PATCH_PX]
        cv2.matchTemplate(windows[y : y + span, x : x + span], patch, cv2.TM_CCORR, surface)
    peak_y, peak_x = np.divmod(surfaces.reshape(len(corners), -1).argmax(axis=1), side)
    inside = (peak_x > 0) & (peak_x < side - 1) & (peak_y > 0) & (peak_y < side - 1)
    peak_y, peak_x = peak_y.clip(1, side - 2), peak_x.clip(1, side - 2)

    def energy(image: Array, x: Array, y: Array) -> Array:
        patches = sliding_window_view(image, (PATCH_PX, PATCH_PX))[y, x]
        return np.einsum("nij,nij->n", patches, patches) + 0.02 * PATCH_PX**2

    x, y = corners.T
    norms = np.sqrt(energy(texture, x, y) * energy(windows, x + peak_x, y + peak_y))
    around = sliding_window_view(surfaces, (3, 3), axis=(1, 2))[np.arange(len(x)), peak_y - 1, peak_x - 1]
    around = around / norms[:, None, None]
    peak = around[:, 1, 1]
    bend_x = np.maximum(2 * peak - around[:, 1, 0] - around[:, 1, 2], 1e-4)
    bend_y = np.maximum(2 * peak - around[:, 0, 1] - around[:, 2, 1], 1e-4)
    twist = (around[:, 0, 0] + around[:, 2, 2] - around[:, 0, 2] - around[:, 2, 0]) / 4
    sharpness = (bend_x + bend_y) / 2 - np.hypot((bend_x - bend_y) / 2, twist)
    fine_x = (around[:, 1, 2] - around[:, 1, 0]) / (2 * bend_x)
    fine_y = (around[:, 2, 1] - around[:, 0, 1]) / (2 * bend_y)
    shifts_px = np.column_stack([peak_x + fine_x.clip(-1, 1), peak_y + fine_y.clip(-1, 1)]) - reach_px
    return shifts_px, peak * inside, np.maximum(sharpness, 0.005)


def _supported(corners: Array, shifts_px: Array, correlations: Array) -> Array:
    """Which patches beat chance and moved as some of their neighbours did."""
    places, shifts = corners @ (1, 1j) / PATCH_PX, shifts_px @ (1, 1j)
    apart = np.abs(places[:, None] - places)
    likely = correlations > CHANCE_CORRELATION
    agree = (np.abs(shifts[:, None] - shifts) < 1.0 + 0.6 * apart) & (apart > 0) & (apart < 3.2) & likely
    return likely & (agree.sum(axis=1) >= np.where(correlations > 0.4, 1, 2))

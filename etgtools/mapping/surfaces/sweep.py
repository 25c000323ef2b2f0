"""Search for nodes along the lines on which depth can move them."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from etgtools.mapping import tuned
from etgtools.mapping.surfaces.detail import NODE_PX, FrameDetail, detail_of, halved, middle, node_pixels
from etgtools.mapping.surfaces.epipolar import Epipolar
from etgtools.mapping.surfaces.growing import Grower
from gazemodel.arrays import Array

# Patches are taken at half size. All three are in those pixels.
PATCH, REACH, CANVAS_SPACING = 12, 80, 16
MAX_LOG_ZOOM = 0.9
FURTHEST = 1.6  # On the plane: 58 degrees off the axis.
OFFSETS = np.arange(PATCH, dtype=np.float32) - (PATCH - 1) / 2
# A slanted surface is stretched along the line and sheared across it.
SLANTS = np.array(
    [(stretch, shear) for stretch in (0.5, 0.7, 1, 1.4, 2) for shear in (-0.7, -0.35, 0, 0.35, 0.7)],
    np.float32,
)
SLANT_COSTS = 0.06 * np.hypot(np.log(SLANTS[:, 0]), SLANTS[:, 1])


def swept(grower: Grower, epipolar: Epipolar, nodes: Array) -> Iterator[tuple[Array, Array]]:
    """Each node that matches clearly somewhere on its line, best first, with the matrix of its plane."""
    step, plane = 2 / grower.frame.focal_px, grower.frame.plane_at(nodes)
    lines = epipolar.lines(plane)
    lengths = np.maximum(np.hypot(*lines.T), 0.02)
    along, nearing = lines / lengths[:, None], epipolar.epipole[2] + 1e-6
    # What is nearer is also larger or smaller. Steps change to match, so that a patch keeps its size.
    log_zooms = nearing / lengths * step
    scores = _scores(
        _strips(grower, epipolar, plane @ (1, 1j), along @ (1, 1j) * step, log_zooms),
        _patches(grower.frame, nodes, along),
    )
    best, shifts = scores.max(axis=1), np.arange(scores.shape[2]) - REACH
    best[np.abs(shifts * log_zooms[:, None]) > MAX_LOG_ZOOM] = 0
    peaks, heights = best.argmax(axis=1), best.max(axis=1)
    best[np.abs(shifts - shifts[peaks, None]) < 4] = 0
    clarity = heights + (heights - best.max(axis=1))
    for row in np.argsort(-clarity)[: np.count_nonzero(clarity > tuned.SWEEP_CLARITY)]:
        (stretch, shear), scale = (
            SLANTS[scores[row, :, peaks[row]].argmax()],
            np.exp(-shifts[peaks[row]] * log_zooms[row]),
        )
        slope = ((1 / stretch - 1) * along[row] - shear / stretch * along[row, ::-1] * (-1, 1)) / (
            lengths[row] * scale
        )
        parallax = [*slope, (1 / scale - 1) / nearing - slope @ plane[row]]
        yield nodes[row], epipolar.matrix @ (np.eye(3) + np.outer(epipolar.epipole, parallax))


def _strips(grower: Grower, epipolar: Epipolar, starts: Array, steps: Array, log_zooms: Array) -> Array:
    """The picture's detail along each line, `PATCH` wide. Points of the plane are given as x + iy."""
    scales = np.exp(-((np.arange(-REACH, REACH + PATCH) - (PATCH - 1) / 2) * log_zooms[:, None]).clip(-1, 1))
    centres, step = starts[:, None] + (steps / log_zooms)[:, None] * (1 - scales), 2 / grower.frame.focal_px
    low, high = (
        np.clip([pick(centres.real), pick(centres.imag)], -FURTHEST, FURTHEST) for pick in (np.min, np.max)
    )
    low, spacing = low - PATCH * step, CANVAS_SPACING * step
    axes = (np.arange(-1, (last - first) / spacing + 2) for first, last in zip(low, high, strict=True))
    canvas = _rendered(
        grower,
        grower.lookup_px(epipolar.matrix, low + (np.stack(np.meshgrid(*axes), axis=-1) + 0.5) * spacing),
    )
    centres, across = (centres - low @ (1, 1j)) / step - (0.5 + 0.5j), 1j * scales * (steps / step)[:, None]
    places = centres.astype(np.complex64)[..., None] + across.astype(np.complex64)[..., None] * OFFSETS
    return cv2.remap(canvas, places.view(np.float32).reshape(len(starts), -1, 2), None, cv2.INTER_LINEAR)


def _rendered(grower: Grower, lookup_px: Array) -> Array:
    """The picture's detail through a grid; none where there is no picture."""
    scene = grower.viewing.scene
    shown = scene.contains(lookup_px)
    step_px = middle(np.append(np.hypot(*np.diff(lookup_px, axis=0)[shown[1:]].T), 1)) / CANVAS_SPACING
    grey = grower.reference.sampled(lookup_px, CANVAS_SPACING, float(step_px), scene.wraps)
    return detail_of(grey)[0] * cv2.resize(shown[1:-1, 1:-1].astype(np.float32), grey.shape[::-1])


def _patches(frame: FrameDetail, nodes: Array, along: Array) -> Array:
    """The frame's detail around each node, turned to its line, at every slant."""
    padded = frame.plane[nodes[:, 1:] + np.array([1, 2, 1, 0]), nodes[:, :1] + np.array([2, 1, 0, 1])]
    to_pixels = np.linalg.inv((padded[:, :2] - padded[:, 2:]).swapaxes(1, 2) / (2 * NODE_PX)) / frame.focal_px
    along_px, across_px = (
        (np.einsum("nij,nj->ni", to_pixels, way) @ (1, 1j)).astype(np.complex64)[:, None]
        for way in (along, along[:, ::-1] * (-1, 1))
    )
    slanted = SLANTS[:, :1, None] * OFFSETS[:, None] + SLANTS[:, 1:, None] * OFFSETS
    places = (
        (node_pixels(nodes) / 2 - 0.25).view(np.complex64)
        + slanted.ravel() * along_px
        + np.broadcast_to(OFFSETS, slanted.shape).ravel() * across_px
    )
    patches = cv2.remap(
        detail_of(halved(frame.grey))[0],
        places.view(np.float32).reshape(len(nodes), -1, 2),
        None,
        cv2.INTER_LINEAR,
    )
    return patches.reshape(len(nodes), len(SLANTS), -1)


def _scores(strips: Array, patches: Array) -> Array:
    """Correlations by node, slant and shift. A little is added to each energy, so that plain things score
    low."""
    windows = np.ascontiguousarray(sliding_window_view(strips, PATCH**2, axis=1)[:, ::PATCH])
    products = patches / np.sqrt(np.vecdot(patches, patches) + 3)[..., None] @ windows.swapaxes(1, 2)
    return products / np.sqrt(np.vecdot(windows, windows) + 3)[:, None] - SLANT_COSTS[:, None]

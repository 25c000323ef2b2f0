"""The text detector that needs no download: candidate lines from OpenCV, judged by a small network.

`benchmarks/fit_text_detector.py` fits the network's weights.
"""

import json
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps.scanning import Detector, paint_outlines
from gazemodel.maps.text_lines import TextLines, find_letters, find_lines

WEIGHTS_FILE = "text_weights.json"
SCALES = (1, 2, 5)  # Large letters are sought in smaller copies.
TEXT_ROWS = 12
MARGIN_ROWS = 4
ROWS_PER_BAND = 2
DIRECTIONS = 8
CHUNK_COLUMNS = 30_000  # OpenCV's remap stops at 32,767.


def candidates(image: Array) -> tuple[Array, Array]:
    """The outline of each candidate line, and the numbers that it is judged by."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    outlines, features = [], []
    for scale in SCALES:
        if min(grey.shape) < 8 * scale:
            break
        small = cv2.resize(grey, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
        for dark_text in (small, 255 - small):
            letters = find_letters(dark_text)
            if letters and len((lines := find_lines(letters, merged_words=scale == 1)).slope):
                outlines.append((lines.outlines_px() + 0.5) * scale - 0.5)
                height = np.log(scale * lines.size_px[:, 1])
                features.append(np.column_stack([height, lines.features, _texture(dark_text, lines)]))
    if not outlines:
        return np.empty((0, 4, 2)), np.empty((0, 0))
    return np.concatenate(outlines), np.concatenate(features)


def _strips(grey: Array, lines: TextLines) -> tuple[Array, Array]:
    """All lines at one height, end to end with a row for each column of text; and their lengths."""
    step_px = lines.size_px[:, 1] / TEXT_ROWS
    lengths = np.ceil(lines.size_px[:, 0] / step_px).astype(int) + 2
    line = np.repeat(np.arange(len(lengths)), lengths)
    along = (np.arange(len(line)) - (np.cumsum(lengths) - (lengths + 1) / 2)[line]) * step_px[line]
    rows = TEXT_ROWS + 2 * MARGIN_ROWS
    down = np.outer(step_px[line].astype(np.float32), np.arange(rows, dtype=np.float32) - (rows - 1) / 2)
    x = np.repeat((lines.centre_px[line, 0] + along).astype(np.float32)[:, None], rows, axis=1)
    y = (lines.centre_px[line, 1] + along * lines.slope[line]).astype(np.float32)[:, None] + down
    strips = np.empty(x.shape, np.float32)
    for source, chosen in ((grey, step_px <= 1.7), (cv2.GaussianBlur(grey, (0, 0), 1.2), step_px > 1.7)):
        columns = np.flatnonzero(chosen[line])
        for first in range(0, len(columns), CHUNK_COLUMNS):
            part = columns[first : first + CHUNK_COLUMNS]
            strips[part] = cv2.remap(
                source, x[part], y[part], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
    return strips, lengths


def _texture(grey: Array, lines: TextLines) -> Array:
    """By band from above a line to below it: brightness, its variation, and the directions of edges."""
    strips, lengths = _strips(grey, lines)
    starts, line = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(lengths)), lengths)
    bands = strips.shape[1] // ROWS_PER_BAND

    def along(values: Array) -> Array:
        return np.add.reduceat(values, starts) / lengths[:, None]

    def banded(values: Array) -> Array:
        return values.reshape(len(values), bands, -1).mean(axis=2)

    text = np.s_[:, MARGIN_ROWS:-MARGIN_ROWS]
    means = along(strips)
    strips -= means.astype(np.float32)[line]
    variances = along(strips**2)
    contrast = np.sqrt(variances[text].mean(axis=1, keepdims=True)) + 2
    brightness = (means - means[text].mean(axis=1, keepdims=True)) / contrast
    strips += means.astype(np.float32)[line]
    size, angle = cv2.cartToPolar(*(cv2.Sobel(strips, -1, *axis, ksize=1) for axis in ((0, 1), (1, 0))))
    size[starts] = size[starts + lengths - 1] = 0
    direction = (angle * (DIRECTIONS / 2 / np.pi) + 0.5).astype(np.int32) % DIRECTIONS
    cell = (line[:, None] * bands + np.arange(strips.shape[1]) // ROWS_PER_BAND) * DIRECTIONS + direction
    edges = np.bincount(cell.ravel(), size.ravel(), len(lengths) * bands * DIRECTIONS).reshape(
        len(lengths), -1
    )
    total = edges.sum(axis=1, keepdims=True) + 1
    # Fences and rows of windows vary along the line in the same way at every height; letters do not.
    profile = (strips[text] - means[text].astype(np.float32)[line]).mean(axis=1, keepdims=True)
    return np.hstack(
        [
            np.tanh(banded(brightness) / 2),
            np.log(0.1 + np.sqrt(banded(variances)) / contrast),
            np.sqrt(edges / total),
            np.log(total / lengths[:, None] / contrast),
            np.sqrt(along(profile**2)) / contrast,
            np.log(contrast),
        ]
    )


@cache
def shipped_weights() -> list[Array]:
    layers = json.loads(files(__package__).joinpath(WEIGHTS_FILE).read_text(encoding="utf-8"))["layers"]
    return [np.array(layer) for layer in layers]


def text_likelihoods(features: Array, weights: list[Array]) -> Array:
    """The likelihood that each candidate is text. The last row of each layer's weights is its bias."""
    hidden, output = weights
    log_odds = np.maximum(features @ hidden[:-1] + hidden[-1], 0) @ output[:-1] + output[-1]
    return (1 + np.tanh(log_odds / 2)) / 2


def opencv_detector(weights: list[Array] | None = None) -> Detector:
    def find(image: Array) -> Array:
        outlines, features = candidates(image)
        likelihoods = (
            text_likelihoods(features, weights or shipped_weights()) if len(outlines) else np.empty(0)
        )
        return paint_outlines(image.shape, outlines, likelihoods)

    return Detector(find, flat_pixels=2_400_000, px_per_deg=20, max_pitch_deg=55)

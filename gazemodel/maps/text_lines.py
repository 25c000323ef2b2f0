"""Candidate lines of text: rows of like regions, after Neumann and Matas (2012)."""

from dataclasses import dataclass

import cv2
import numpy as np

from gazemodel.arrays import Array

LETTER_AREA_PX = (8, 2500)
LEAST_HEIGHT_PX = 5
LEAST_CONTRAST = 12  # Grey levels between a letter and its rim.
SAME_LETTER_OVERLAP = 0.5
NEIGHBOURS = 12
WORD_ASPECT = 1.8  # A region this wide may be a word whose letters have run together.


@dataclass(frozen=True)
class Letters:
    """Dark regions: one row or element for each."""

    centre_px: Array
    size_px: Array
    area_px: Array
    stroke_px: Array
    contrast: Array
    grey: Array


@dataclass(frozen=True)
class TextLines:
    """Slanted boxes with upright sides, and `features` that say how regular their letters are."""

    centre_px: Array
    size_px: Array
    slope: Array
    features: Array

    def outlines_px(self) -> Array:
        """Corners, of shape (lines, 4, 2), with the margin that people leave when they box a word."""
        half = self.size_px / 2 + 0.15 * self.size_px[:, 1:] + 1
        corners = half[:, None] * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        corners[..., 1] += corners[..., 0] * self.slope[:, None]
        return corners + self.centre_px[:, None]


def find_letters(grey: Array) -> Letters | None:
    """The maximally stable extremal regions that are darker than their ground and could be letters."""
    if min(grey.shape) < 8:
        return None
    finder = cv2.MSER.create(3, *LETTER_AREA_PX, max_variation=0.6, min_diversity=0.3)
    finder.setPass2Only(True)
    regions, boxes = finder.detectRegions(255 - grey)
    if not len(regions):
        return None
    area = np.fromiter(map(len, regions), int, len(regions))
    starts, points = np.cumsum(area) - area, np.concatenate(regions)
    pixels = points[:, 1] * grey.shape[1] + points[:, 0]
    inside, beside = grey.take(pixels), cv2.dilate(grey, np.ones((3, 3), np.uint8)).take(pixels)
    on_rim = beside > np.repeat(np.maximum.reduceat(inside, starts), area)
    rim, rim_sum, inside_sum = (
        np.add.reduceat(v, starts, dtype=int) for v in (on_rim, beside * on_rim, inside)
    )
    rim = np.maximum(rim, 1)
    contrast = rim_sum / rim - inside_sum / area
    stroke, (width, height) = 2 * area / rim, boxes[:, 2:].T
    possible = np.flatnonzero(
        (contrast >= LEAST_CONTRAST)
        & (height >= LEAST_HEIGHT_PX)
        & (width < 12 * height)
        & (stroke < 0.8 * height)
    )
    kept = possible[_distinct(boxes[possible], contrast[possible])]
    if not len(kept):
        return None
    size = boxes[kept, 2:].astype(float)
    centre = boxes[kept, :2] + (size - 1) / 2
    return Letters(centre, size, area[kept], stroke[kept], contrast[kept], (inside_sum / area)[kept])


def _near_pairs(centre_px: Array, height_px: Array) -> tuple[Array, Array]:
    """Each region with those nearest to it in place and size, as two flat lists of indices."""
    from scipy.spatial import KDTree  # Slow to import, and most commands detect no text.

    octave = np.log2(height_px)
    pairs = [np.empty((2, 0), int)]
    for level in np.unique(np.floor(octave)):
        own, like = (np.flatnonzero(np.abs(octave - level - 0.5) <= reach) for reach in (0.5, 1.4))
        count = min(NEIGHBOURS, len(like))
        found = KDTree(centre_px[like] * (1, 2)).query(centre_px[own] * (1, 2), count)[1]
        pairs.append(np.array([np.repeat(own, count), like[found.ravel()]]))
    first, second = np.concatenate(pairs, axis=1)
    return first, second


def _distinct(boxes: Array, contrast: Array) -> Array:
    """Which regions have more contrast than any other version of the same letter."""
    corner, size = boxes[:, :2], boxes[:, 2:]
    a, b = _near_pairs(corner + size / 2, size[:, 1])
    shared = (np.minimum((corner + size)[a], (corner + size)[b]) - np.maximum(corner[a], corner[b])).clip(0)
    shared, area = shared[:, 0] * shared[:, 1], size[:, 0] * size[:, 1]
    same = shared > SAME_LETTER_OVERLAP * (area[a] + area[b] - shared)
    rank = np.argsort(np.argsort(contrast, kind="stable"))
    return np.bincount(a[same & (rank[b] > rank[a])], minlength=len(boxes)) == 0


def _chain_numbers(letters: Letters) -> Array:
    """Link letters that are each other's best neighbour, left to right, and number the chains."""
    (x, y), (width, height) = letters.centre_px.T, letters.size_px.T
    a, b = _near_pairs(letters.centre_px, height)
    a, b = np.where(x[a] < x[b], [a, b], [b, a])
    taller = np.maximum(height[a], height[b])
    gap = (x[b] - x[a] - (width[a] + width[b]) / 2) / taller
    misfits = np.array(
        [
            np.abs(np.log(height[a] / height[b])) / np.log(1.9),
            np.abs(np.log(letters.stroke_px[a] / letters.stroke_px[b])) / np.log(1.7),
            np.abs(y[a] - y[b]) / (0.3 * taller + 0.3 * (x[b] - x[a])),
            np.abs(letters.grey[a] - letters.grey[b])
            / (10 + 0.4 * (letters.contrast[a] + letters.contrast[b])),
            np.maximum(gap / 1.3, -gap * taller / (0.45 * np.minimum(width[a], width[b]))),
        ]
    )
    links = np.flatnonzero(misfits.max(axis=0) < 1)
    links = links[np.argsort((misfits.sum(axis=0) + 2 * misfits[-1])[links], kind="stable")]
    before, has_next = np.arange(len(x)), np.zeros(len(x), bool)
    for left, right in zip(a[links].tolist(), b[links].tolist(), strict=True):
        if before[right] == right and not has_next[left]:
            before[right], has_next[left] = left, True
    while (before[before] != before).any():
        before = before[before]
    return np.unique(before, return_inverse=True)[1]


def find_lines(letters: Letters, merged_words: bool) -> TextLines:
    """Chains of two or more letters; with `merged_words` also single regions as wide as a word."""
    chain = _chain_numbers(letters)
    count = np.bincount(chain)

    def mean(values: Array) -> Array:
        return np.bincount(chain, values) / count

    def spread(values: Array) -> Array:
        return np.sqrt(mean((values - mean(values)[chain]) ** 2))

    def highest(values: Array) -> Array:
        result = np.full(len(count), -np.inf)
        np.maximum.at(result, chain, values)
        return result

    (x, y), (width, height) = letters.centre_px.T, letters.size_px.T
    left, right = -highest(width / 2 - x), highest(x + width / 2)
    along, down = x - mean(x)[chain], y - mean(y)[chain]
    slope = mean(along * down) / (mean(along**2) + mean(height) ** 2 / count)  # Short lines are held level.
    off_line = down - slope[chain] * along
    size = np.column_stack([right - left, (mean(height) + highest(height)) / 2])
    centre = np.column_stack([(left + right) / 2, mean(y) + slope * ((left + right) / 2 - mean(x))])
    shapes = np.log([height, width / height, letters.stroke_px / height, letters.contrast])
    shapes = np.vstack([shapes, letters.area_px / (width * height)])
    features = [
        np.log(count),
        1 / count,
        np.log(size[:, 0] / size[:, 1]),
        np.abs(slope),
        mean(width) * count / size[:, 0],
        *(np.log(0.03 + spread(off_line + side * height) / size[:, 1]) for side in (-0.5, 0.5)),
        *map(mean, shapes),
        *map(spread, shapes),
    ]
    kept = size[:, 0] >= np.where(count > 1, 1, WORD_ASPECT if merged_words else np.inf) * size[:, 1]
    return TextLines(centre[kept], size[kept], slope[kept], np.column_stack(features)[kept])

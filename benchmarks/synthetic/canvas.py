"""A flat surface to paint on in metres, which remembers what each pixel shows."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gazemodel.arrays import Array

Colour = Sequence[float] | Array
Box = tuple[float, float, float, float]  # Left, bottom, right, top.

REGIONS = ("sky", "ground", "buildings", "shop windows", "signs", "trees", "people", "pharmacy sign")
OTHER = len(REGIONS)
TEXT_BIT = 128
# Matplotlib ships these, so every system draws the same letters.
FONTS = ("DejaVuSans-Bold", "DejaVuSerif-Bold", "STIXGeneralBol", "DejaVuSans-BoldOblique")


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), 64)


@cache
def _lettering(words: str, font: str) -> Image.Image:
    left, top, right, bottom = _font(font).getbbox(words)
    letters = Image.new("L", (int(right - left), int(bottom - top)))
    ImageDraw.Draw(letters).text((-left, -top), words, 255, _font(font))
    return letters


def shade(colour: Colour, gain: float) -> tuple[int, ...]:
    return tuple(min(255, int(level * gain)) for level in colour)


def pick(rng: np.random.Generator, choices: Sequence):
    return choices[rng.integers(len(choices))]


def blotches(rng: np.random.Generator, shape: tuple[int, ...], cells: Sequence[float]) -> Array:
    """Smooth noise of about unit spread, summed over grids with these numbers of cells across."""
    height, width = shape[:2]
    total = np.zeros((height, width), np.float32)
    for across in cells:
        grid = rng.standard_normal((int(across * height / width) + 2, int(across) + 2), np.float32)
        total += cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC)
    return total / np.float32(np.sqrt(len(cells)))


class Canvas:
    """The origin is bottom left. What is painted belongs to the current `region`."""

    def __init__(self, width_m: float, height_m: float, px_per_m: float, region: str | None = None):
        self.width_m, self.height_m, self.region = width_m, height_m, region
        size = max(4, round(width_m * px_per_m)), max(4, round(height_m * px_per_m))
        self.paint, self.labels = Image.new("RGBA", size), Image.new("L", size, OTHER)
        self._brush, self._labeller = ImageDraw.Draw(self.paint), ImageDraw.Draw(self.labels)

    @property
    def _label(self) -> int:
        return OTHER if self.region is None else REGIONS.index(self.region)

    def _point(self, x_m: float, y_m: float) -> tuple[int, int]:
        width, height = self.paint.size
        return round(x_m / self.width_m * width), round((1 - y_m / self.height_m) * height)

    def _box(self, box: Box) -> tuple[int, int, int, int]:
        (left, top), (right, bottom) = self._point(box[0], box[3]), self._point(box[2], box[1])
        return left, top, max(left, right - 1), max(top, bottom - 1)

    def rectangle(self, box: Box, colour: Colour) -> None:
        corners = self._box(box)
        self._brush.rectangle(corners, shade(colour, 1))
        self._labeller.rectangle(corners, self._label)

    def disc(self, x_m: float, y_m: float, radius_m: float, colour: Colour, tallness: float = 1) -> None:
        rise_m = radius_m * tallness
        corners = self._box((x_m - radius_m, y_m - rise_m, x_m + radius_m, y_m + rise_m))
        self._brush.ellipse(corners, shade(colour, 1))
        self._labeller.ellipse(corners, self._label)

    def polygon(self, corners_m: Sequence[tuple[float, float]], colour: Colour) -> None:
        corners = [self._point(*corner) for corner in corners_m]
        self._brush.polygon(corners, shade(colour, 1))
        self._labeller.polygon(corners, self._label)

    def darken(self, box: Box, gain: float) -> None:
        """Cast a shadow, or with a gain above 1 a reflection, on what is already there."""
        corners = self._box(box)
        levels = np.minimum(np.arange(256) * gain, 255).astype(int).tolist()
        self.paint.paste(self.paint.crop(corners).point([*levels * 3, *range(256)]), corners)

    def write(self, box: Box, words: str, colour: Colour, font: str = FONTS[0]) -> None:
        """Centre the words in the box, as large as they fit, and mark them as text."""
        left, top, right, bottom = self._box(box)
        letters = _lettering(words, font)
        scale = min((right - left) / letters.width, (bottom - top) / letters.height)
        width, height = max(1, round(letters.width * scale)), max(1, round(letters.height * scale))
        x, y = (left + right - width) // 2, (top + bottom - height) // 2
        self.paint.paste((*shade(colour, 1), 255), (x, y), letters.resize((width, height)))
        margin = height // 6
        marked = x - margin, y - margin, x + width + margin, y + height + margin
        self._labeller.rectangle(marked, self._label | TEXT_BIT)

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFont


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def table():
    """A fixation table from (x, y) points and any other columns."""

    def build(points, **columns):
        return pd.DataFrame(np.reshape(points, (-1, 2)).astype(float), columns=["pano_x", "pano_y"]).assign(
            **columns
        )

    return build


@pytest.fixture
def clutter():
    """A synthetic RGB picture of soft coloured discs."""

    def draw(width, height, seed=0):
        random = np.random.default_rng(seed)
        picture = np.full((height, width, 3), 120, np.uint8)
        for _ in range(40):
            centre = int(random.integers(width)), int(random.integers(height))
            radius = int(random.integers(2, max(3, height // 10)))
            cv2.circle(picture, centre, radius, random.integers(0, 256, 3).tolist(), -1)
        return cv2.GaussianBlur(picture, (0, 0), 1)

    return draw


@pytest.fixture
def lettered():
    """Write a sign on a picture; return the new picture and the mask of the words' box."""

    def write(picture, words, corner, size, ink="black", ground="white"):
        canvas, font = Image.fromarray(picture), ImageFont.load_default(size)
        pen = ImageDraw.Draw(canvas)
        left, top, right, bottom = pen.textbbox(corner, words, font)
        pen.rectangle((left - size // 2, top - size // 2, right + size // 2, bottom + size // 2), ground)
        pen.text(corner, words, ink, font)
        mask = np.zeros(picture.shape[:2], bool)
        mask[top:bottom, left:right] = True
        return np.array(canvas), mask

    return write

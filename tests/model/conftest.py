import cv2
import numpy as np
import pytest

from gazemodel.scene import Scene
from gazemodel.simulation import prepare_scene

SIGNS = [(40, 30), (300, 60), (90, 230), (290, 240)]
BALLS = [(200, 40), (60, 130), (340, 150), (190, 250), (140, 90)]


@pytest.fixture(scope="session")
def poster():
    """A flat picture, 32 degrees wide, with dull signs (the mask) and bright balls."""
    image, mask = np.full((300, 400, 3), 110, np.uint8), np.zeros((300, 400), bool)
    for x, y in SIGNS:
        mask[y : y + 20, x : x + 50] = True
        cv2.putText(image, "SHOP", (x + 2, y + 16), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (135, 135, 135), 1)
    for centre in BALLS:
        cv2.circle(image, centre, 11, (255, 30, 30), -1)
    return image, Scene(400, 300, "flat", 32), mask


@pytest.fixture(scope="session")
def flat(poster):
    return prepare_scene(*poster, detector=None)


@pytest.fixture(scope="session")
def balls_px():
    return np.array(BALLS, float)


@pytest.fixture(scope="session")
def street():
    """A band round the horizon, with one sign across the seam."""
    rng = np.random.default_rng(0)
    image, mask = np.full((160, 720, 3), 110, np.uint8), np.zeros((160, 720), bool)
    for x in (-8, 70, 170, 300, 420, 520, 640):
        mask[62:70, np.arange(x, x + 16) % 720] = True
    image[mask] = 150
    for x, y in rng.integers((10, 20), (710, 140), (25, 2)).tolist():
        cv2.circle(image, (x, y), 4, (250, 40, 40), -1)
    return image, Scene(720, 160, "equirectangular", 360), mask


@pytest.fixture(scope="session")
def turn(street):
    return prepare_scene(*street, detector=None)

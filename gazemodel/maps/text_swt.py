"""Text detection by the stroke width transform of OpenCV contrib (Epshtein et al. 2010)."""

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps.contrib import require_contrib
from gazemodel.maps.scanning import Detector


def _find_chains(image: Array) -> Array:
    require_contrib()
    likelihood = np.zeros(image.shape[:2], np.float32)
    for dark_on_light in (True, False):
        chains = cv2.text.detectTextSWT(image, dark_on_light)[2]
        for x, y, width, height in [] if chains is None else chains.reshape(-1, 4):
            if width > 1.5 * height > 0:
                likelihood[y : y + height, x : x + width] = 1
    return likelihood


SWT = Detector(_find_chains, flat_pixels=1_000_000, px_per_deg=12, max_pitch_deg=55)

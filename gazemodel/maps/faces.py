"""Frontal faces, by the cascade of Viola and Jones (2001) that comes with OpenCV."""

from pathlib import Path

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps.scanning import Detector, painted, scan
from gazemodel.scene import Scene

CASCADE = "haarcascade_frontalface_alt2.xml"
SCALE_STEP = 1.2
EVEN_ODDS_WINDOWS = 3  # A face is found by many overlapping windows, a false alarm by few.


def detect_faces(image: Array, scene: Scene) -> Array:
    """The likelihood of a face at each pixel of an RGB picture: float32, from 0 to 1."""
    return scan(Detector(_find_faces, flat_pixels=640_000, px_per_deg=14, max_pitch_deg=35), image, scene)


def _find_faces(image: Array) -> Array:
    # Python reads the file: on Windows, OpenCV cannot open a path with accents.
    text = (Path(cv2.data.haarcascades) / CASCADE).read_text(encoding="utf-8")
    stored = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(stored.getFirstTopLevelNode())
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    boxes, windows = cascade.detectMultiScale2(grey, scaleFactor=SCALE_STEP, minNeighbors=1)
    ovals = [
        cv2.ellipse2Poly((x + w // 2, y + h // 2), (round(0.45 * w), round(0.55 * h)), 0, 0, 360, 15)
        for x, y, w, h in np.reshape(boxes, (-1, 4)).tolist()
    ]
    odds = (np.ravel(windows) / EVEN_ODDS_WINDOWS) ** 3
    return painted(image.shape, ovals, odds / (1 + odds))

"""Frontal faces, by the cascades of Viola and Jones (2001) that come with OpenCV.

One cascade proposes faces in coarse steps, and two others vote on each in fine steps.
"""

from pathlib import Path

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps.contrib import require_contrib
from gazemodel.maps.scanning import Detector, paint_outlines, scan
from gazemodel.scene import Scene

PROPOSER, VOTERS = "alt2", ("default", "alt")
CLOSE_UP_PX = 64
CLOSE_UP_FACES = 1.6  # The close-up's width, in faces.
EVEN_ODDS_VOTES = 10  # A face is found by many overlapping windows, a false alarm by few.


def detect_faces(image: Array, scene: Scene, onto: Scene | None = None) -> Array:
    """The likelihood of a face at each pixel of a picture: float32, from 0 to 1.

    Ten agreeing windows give a likelihood of 0.5. A face must be at least 20 px wide after the picture is
    reduced to 1 megapixel, or a panorama to 14 px a degree.

    Args:
        image: The picture, as 8-bit RGB.
        scene: Its size and projection.
        onto: A resized copy of the scene, which sets the size of the result.

    Example:
        faces = detect_faces(read_image("street.jpg"), resolve_scene("street.jpg")) >= 0.5
    """
    require_contrib()
    detector = Detector(_find_faces, flat_pixels=1_000_000, px_per_deg=14, max_pitch_deg=35)
    return scan(detector, image, scene, onto)


def _cascade(name: str) -> "cv2.CascadeClassifier":
    # Python reads the file: on Windows, OpenCV cannot open a path with accents.
    text = (Path(cv2.data.haarcascades) / f"haarcascade_frontalface_{name}.xml").read_text(encoding="utf-8")
    stored = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(stored.getFirstTopLevelNode())
    return cascade


def _find_faces(image: Array) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    boxes = np.reshape(_cascade(PROPOSER).detectMultiScale(grey, scaleFactor=1.3, minNeighbors=1), (-1, 4))
    voters = [_cascade(name) for name in VOTERS if len(boxes)]
    ovals, likelihoods = [], []
    for left, top, side, _ in boxes.tolist():
        centre = left + side // 2, top + side // 2
        around = cv2.getRectSubPix(grey, (round(CLOSE_UP_FACES * side),) * 2, centre)
        smoothing = cv2.INTER_AREA if len(around) > CLOSE_UP_PX else cv2.INTER_LINEAR
        close_up = cv2.resize(around, (CLOSE_UP_PX, CLOSE_UP_PX), interpolation=smoothing)
        votes = sum(
            len(voter.detectMultiScale(close_up, scaleFactor=1.08, minNeighbors=0, minSize=(28, 28)))
            for voter in voters
        )
        ovals.append(cv2.ellipse2Poly(centre, (round(0.45 * side), round(0.55 * side)), 0, 0, 360, 15))
        likelihoods.append(votes**4 / (votes**4 + EVEN_ODDS_VOTES**4))
    return paint_outlines(image.shape, ovals, likelihoods)

"""Text detection by a PP-OCR model in ONNX form (differentiable binarisation; Liao et al. 2020)."""

import threading
from pathlib import Path

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.maps.scanning import Detector, paint_outlines

STRIDE_PX = 32
CORE_THRESHOLD = 0.3
UNCLIP_RATIO = 1.5
# The scaling that the networks were trained with, in BGR order. With any other they take windows for letters.
MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]
ADVICE = "give a PP-OCR detection model in ONNX form, whose name usually holds 'det'"


def ppocr_detector(model: Path) -> Detector:
    if not model.is_file():
        raise InputError(f"{model}: no such file; {ADVICE}")
    try:
        network = cv2.dnn.readNetFromONNX(np.fromfile(model, np.uint8))
    except cv2.error as error:
        raise InputError(f"{model}: OpenCV cannot load it as a network; {ADVICE}") from error
    in_use = threading.Lock()  # A network holds its input, and spreads over the cores by itself.

    def find(image: Array) -> Array:
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(
            image, 0, -height % STRIDE_PX, 0, -width % STRIDE_PX, cv2.BORDER_REPLICATE
        )
        with in_use:
            network.setInput((cv2.dnn.blobFromImage(padded, swapRB=True) - MEAN) / DEVIATION)
            try:
                cores = network.forward()
            except cv2.error as error:
                raise InputError(f"{model}: the network does not run on a picture; {ADVICE}") from error
        if cores.shape != (1, 1, *padded.shape[:2]):
            raise InputError(f"{model}: the network does not return a map of text; {ADVICE}")
        return _grown(cores[0, 0, :height, :width])

    return Detector(find, flat_pixels=2_400_000, px_per_deg=20, max_pitch_deg=55)


def _grown(cores: Array) -> Array:
    """The network marks a shrunken core of each line of text; grow each back to the line's box."""
    marked = (cores > CORE_THRESHOLD).astype(np.uint8)
    boxes, likelihoods = [], []
    for contour in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, sides, angle = cv2.minAreaRect(contour)
        width, height = np.add(sides, 1)
        if min(width, height) < 3:
            continue
        growth = UNCLIP_RATIO * width * height / (width + height)
        boxes.append(cv2.boxPoints((centre, (width + growth, height + growth), angle)))
        # The core of a line fills its box. A ragged one is marked down for all that it leaves empty.
        corners = np.round(cv2.boxPoints((centre, sides, angle))).astype(np.int32)
        left, top = corners.min(axis=0).clip(0)
        window = cores[top : corners[:, 1].max() + 1, left : corners[:, 0].max() + 1]
        inside = cv2.fillConvexPoly(np.zeros(window.shape, np.uint8), corners - (left, top), 1)
        likelihoods.append(window[inside > 0].mean())
    return paint_outlines(cores.shape, boxes, likelihoods)

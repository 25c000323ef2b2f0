"""The registry of text detectors."""

from pathlib import Path

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.maps.scanning import scan
from gazemodel.maps.text_opencv import opencv_detector
from gazemodel.maps.text_ppocr import ppocr_detector
from gazemodel.maps.text_swt import SWT
from gazemodel.scene import Scene

TEXT_DETECTORS = {"opencv": opencv_detector(), "swt": SWT}
DEFAULT_DETECTOR = "opencv"
TEXT_THRESHOLD = 0.5


def detect_text(
    image: Array, scene: Scene, detector: str | Path = DEFAULT_DETECTOR, onto: Scene | None = None
) -> Array:
    """The likelihood of text at each pixel of an RGB picture: float32, from 0 to 1.

    `opencv` chains maximally stable extremal regions at three scales into lines, which a network of 64 hidden
    units judges. It and PP-OCR see at most 2.4 megapixels of a flat picture, or 20 px a degree of a panorama;
    `swt` sees 1 megapixel or 12 px a degree. A panorama is searched in overlapping tiles of Mercator's
    projection, which keeps shapes true. A full turn is cut at its plainest column, so rolling it only rolls
    the result.

    Args:
        image: The picture, as 8-bit RGB.
        scene: Its size and projection.
        detector: A name in `TEXT_DETECTORS`, or the path of a PP-OCR detection model in ONNX form.
        onto: A resized copy of the scene, which sets the size of the result.

    Example:
        mask = detect_text(read_image("street.jpg"), resolve_scene("street.jpg")) >= TEXT_THRESHOLD
    """
    if Path(detector).suffix.lower() == ".onnx":
        return scan(ppocr_detector(Path(detector)), image, scene, onto)
    if str(detector).lower() not in TEXT_DETECTORS:
        raise InputError(
            f"there is no text detector {str(detector)!r}; use {', '.join(TEXT_DETECTORS)} "
            "or the path of a PP-OCR model that ends in .onnx"
        )
    return scan(TEXT_DETECTORS[str(detector).lower()], image, scene, onto)

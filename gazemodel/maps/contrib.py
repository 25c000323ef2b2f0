"""OpenCV's contrib modules, which any other OpenCV package overwrites when it is installed."""

from importlib.metadata import packages_distributions

import cv2

from gazemodel.errors import InputError

OURS = "opencv-contrib-python-headless"


def require_contrib() -> None:
    if hasattr(cv2, "CascadeClassifier") and hasattr(getattr(cv2, "text", None), "detectTextSWT"):
        return
    others = sorted({name.replace("_", "-") for name in packages_distributions().get("cv2", [])} - {OURS})
    cause = f"{' and '.join(others)} has replaced" if others else "this OpenCV lacks"
    raise InputError(
        f"{cause} the contrib modules of OpenCV, which detect faces and strokes. Run "
        f'"pip uninstall {" ".join([*others, OURS])}", and then install etgtools again'
    )

"""A location's text, faces and saliency, which the simulator and the map scores share and no mask changes."""

from pathlib import Path

import numpy as np

from etgtools.files.images import read_image
from gazemodel.arrays import Array
from gazemodel.maps import DEFAULT_DETECTOR, detect_faces, detect_text, itti_koch_saliency
from gazemodel.maps.catalogue import feature_scene
from gazemodel.maps.itti_koch import saliency_scene
from gazemodel.scene import Scene

DETECTIONS_FILE = "detections.npz"


def detect(folder: Path, picture: Path, scene: Scene, text_model: Path | None) -> None:
    image, finest_needed = read_image(picture), feature_scene(scene)
    text = detect_text(image, scene, text_model or DEFAULT_DETECTOR, finest_needed).astype(np.float16)
    faces = detect_faces(image, scene, finest_needed).astype(np.float16)
    saliency = itti_koch_saliency(image, scene, saliency_scene(scene))
    np.savez(folder / DETECTIONS_FILE, text=text, faces=faces, itti_koch=saliency)


def read_detections(path: Path) -> dict[str, Array]:
    with np.load(path) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}

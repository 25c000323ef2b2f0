"""CPU time of the maps, the detectors and the metrics, on one thread.

python benchmarks/map_speed.py PANORAMA [PP-OCR.onnx]     (a full sphere; the flat picture is a view of it)
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from etgtools.files.images import read_image
from gazemodel.maps import Target, detect_faces, detect_text, feature_maps, itti_koch_saliency
from gazemodel.scene import Scene
from gazemodel.scene.rasters import perspective_view, resampled
from gazemodel.scoring.map_metrics import MetricSettings, score_maps
from gazemodel.scoring.map_study import score_location

SPHERE = Scene(8000, 4000, "equirectangular", 360)
FLAT = Scene(1280, 768, "flat", 51)


def timed(label: str, function: Callable[..., object], *arguments: object) -> None:
    start = time.process_time()
    function(*arguments)
    print(f"{time.process_time() - start:7.2f} s  {label}")


def scattered(scene: Scene, count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x, y = random.uniform(0, scene.width_px - 1, count), random.normal(0.5, 0.07, count) * scene.height_px
    return pd.DataFrame({"pano_x": x, "pano_y": y, "participant": np.arange(count) % 15})


def main(panorama: Path, model: Path | None = None) -> None:
    cv2.setNumThreads(1)
    sphere = resampled(read_image(panorama), SPHERE)
    flat = perspective_view(sphere, SPHERE, SPHERE.centre_px, 51, (1280, 768))
    timed("18 maps, 1280x768", feature_maps, flat, FLAT, None, Target(flat[:100, :100], flat[-150:, -150:]))
    for image, scene in ((flat, FLAT), (sphere, SPHERE)):
        size = f"{scene.width_px}x{scene.height_px}"
        timed(f"Itti-Koch, {size}", itti_koch_saliency, image, scene)
        timed(f"faces, {size}", detect_faces, image, scene)
        for detector in filter(None, ("opencv", model)):
            timed(f"text by {Path(detector).name}, {size}", detect_text, image, scene, detector)
        for patch, radius_deg in [("mean", 0), *((p, r) for p in ("mean", "max") for r in (0.5, 1, 2, 10))]:
            arguments = (
                {"map": image[..., 1]},
                scene,
                scattered(scene, 1000),
                MetricSettings(radius_deg, patch),
            )
            timed(
                f"all metrics of one map, {size}, {patch} within {radius_deg} degrees", score_maps, *arguments
            )
        for count in (1000, 100_000):
            timed(
                f"a study's location, {size}, {count} fixations",
                score_location,
                image,
                scene,
                scattered(scene, count),
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

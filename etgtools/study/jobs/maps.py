"""Score a location's feature maps."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from etgtools.files.images import read_image
from etgtools.files.maps import read_map, read_preview
from etgtools.study.jobs.detecting import read_detections
from gazemodel.arrays import Array
from gazemodel.maps import DEFAULT_DETECTOR, Target
from gazemodel.scene import Scene
from gazemodel.scoring.map_metrics import MetricSettings
from gazemodel.scoring.map_study import LocationMaps, score_location


def score_maps(
    viewed: tuple[Path, Scene, pd.DataFrame, Array],
    previews: tuple[Path | None, Path | None],
    detections: Path | None,
    names: tuple[str, ...] | None,
    settings: MetricSettings,
    text_model: Path | None,
    own_files: dict[str, Path],
    keep_previews: bool,
) -> LocationMaps:
    """`viewed` is the picture, its scene, its fixations and their control points."""
    target = Target(*(read_preview(path) if path else None for path in previews)) if any(previews) else None
    detected = read_detections(detections) if detections else {}
    own = {name: values for name, values in detected.items() if names is None or name in names}
    own |= {name: read_map(file, viewed[1]) for name, file in own_files.items()}
    detector = text_model or DEFAULT_DETECTOR
    maps = score_location(read_image(viewed[0]), *viewed[1:], target, names, settings, detector, own)
    return maps if keep_previews else replace(maps, previews={})

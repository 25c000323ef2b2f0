"""Polygons for the page: of a study's own mask and regions, and of the text detector's draft."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from etgtools.location import Location
from gazemodel.arrays import Array
from gazemodel.scene.polygons import Region, rasterise, unwrapped

DRAFT_TOLERANCE = 0.15  # Of a patch's shorter side: few enough corners to drag.


def mask_outlines(location: Location) -> list[dict[str, Any]]:
    mask = location.mask()
    return [] if mask is None else [{"layer": "text", "points_px": p.tolist()} for p in _traced(mask)]


def region_outlines(location: Location) -> list[dict[str, Any]]:
    scene, outlines = location.scene, []
    for region in location.regions:
        polygons = [unwrapped(polygon, scene) for polygon in region.polygons]
        if region.runs is not None:
            polygons += _traced(rasterise([Region(region.name, runs=region.runs)], scene))
        outlines += [{"layer": "region", "name": region.name, "points_px": p.tolist()} for p in polygons]
    return outlines


def text_draft(location: Location, detector: str | Path | None) -> list[Array]:
    from gazemodel.maps.text import DEFAULT_DETECTOR, TEXT_THRESHOLD, detect_text

    likelihood = detect_text(location.image(), location.scene, detector or DEFAULT_DETECTOR)
    return _traced(likelihood >= TEXT_THRESHOLD, DRAFT_TOLERANCE, cv2.RETR_EXTERNAL)


def _traced(mask: Array, tolerance: float = 0.0, which: int = cv2.RETR_LIST) -> list[Array]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), which, cv2.CHAIN_APPROX_SIMPLE)
    simple = (cv2.approxPolyDP(c, max(1, tolerance * min(cv2.boundingRect(c)[2:])), True) for c in contours)
    return [points.reshape(-1, 2) for points in simple if len(points) >= 3]

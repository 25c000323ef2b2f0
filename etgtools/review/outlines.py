"""Polygons for the page: of a study's own mask and regions, and of the text detector's draft."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from etgtools.files.images import read_image, read_mask
from etgtools.files.regions import read_regions
from etgtools.review.sources import LocationSource
from gazemodel.arrays import Array
from gazemodel.scene.polygons import Region, rasterise, unwrapped

DRAFT_TOLERANCE = 0.15  # Of a patch's shorter side: few enough corners to drag.


def mask_outlines(location: LocationSource) -> list[dict[str, Any]]:
    if location.mask is None:
        return []
    mask = read_mask(location.mask, (location.scene.width_px, location.scene.height_px))
    return [{"layer": "text", "points_px": points.tolist()} for points in _traced(mask)]


def region_outlines(location: LocationSource) -> list[dict[str, Any]]:
    scene, outlines = location.scene, []
    if location.regions is None:
        return []
    for region in read_regions(location.regions, (scene.width_px, scene.height_px), location.panorama.name):
        polygons = [unwrapped(polygon, scene) for polygon in region.polygons]
        if region.runs is not None:
            polygons += _traced(rasterise([Region(region.name, runs=region.runs)], scene))
        outlines += [{"layer": "region", "name": region.name, "points_px": p.tolist()} for p in polygons]
    return outlines


def text_draft(location: LocationSource, detector: str | Path | None) -> list[Array]:
    from gazemodel.maps.text import DEFAULT_DETECTOR, TEXT_THRESHOLD, detect_text

    likelihood = detect_text(read_image(location.panorama), location.scene, detector or DEFAULT_DETECTOR)
    return _traced(likelihood >= TEXT_THRESHOLD, DRAFT_TOLERANCE, cv2.RETR_EXTERNAL)


def _traced(mask: Array, tolerance: float = 0.0, which: int = cv2.RETR_LIST) -> list[Array]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), which, cv2.CHAIN_APPROX_SIMPLE)
    simple = (cv2.approxPolyDP(c, max(1, tolerance * min(cv2.boundingRect(c)[2:])), True) for c in contours)
    return [points.reshape(-1, 2) for points in simple if len(points) >= 3]

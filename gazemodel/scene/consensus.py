"""One scene from several recordings' estimates of it."""

from dataclasses import replace
from statistics import median_low, mode

from gazemodel.scene.geometry import Scene


def consensus_scene(scenes: list[Scene]) -> Scene:
    """The commonest projection, with the median width and horizon of the recordings that found it."""
    projection = mode(scene.projection for scene in scenes)
    agreeing = [scene for scene in scenes if scene.projection == projection]
    widths_deg = [scene.width_deg for scene in agreeing if scene.width_deg]
    return replace(
        agreeing[0],
        width_deg=median_low(widths_deg) if widths_deg else None,
        horizon_offset_px=median_low(scene.horizon_offset_px for scene in agreeing),
    )

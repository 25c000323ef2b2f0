"""Lay the text that was drawn in review over a location's mask."""

from pathlib import Path

from etgtools.corrections import Shape, drawn_mask
from etgtools.files.images import read_mask, write_image
from gazemodel.scene import Scene

MASK_FILE = "mask.png"


def draw_mask(folder: Path, shapes: list[Shape], scene: Scene, base: Path | None) -> None:
    if (mask := drawn_mask(shapes, scene, read_mask(base) if base else None)) is not None:
        write_image(folder / MASK_FILE, mask)

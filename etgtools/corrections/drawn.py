"""Turn drawn shapes into regions and text masks."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from etgtools.corrections.entries import MASK_LAYERS, Layer, Shape
from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region, polygon_mask


def drawn_regions(shapes: Sequence[Shape]) -> list[Region]:
    """One region for each name. Add them to those of a file: regions of one name count as one."""
    by_name: dict[str, list[Shape]] = {}
    for shape in shapes:
        if shape.layer == "region":
            by_name.setdefault(shape.name.strip(), []).append(shape)
    return [Region(name, _polygons(parts, "region")) for name, parts in by_name.items()]


def drawn_mask(shapes: Sequence[Shape], scene: Scene, mask: Array | None = None) -> Array | None:
    """`mask` with each text shape added and each eraser taken away, in the order in which they were drawn.

    None if there is no text at all.
    """
    for layer, run in groupby((shape for shape in shapes if shape.layer in MASK_LAYERS), lambda s: s.layer):
        drawn = polygon_mask(_polygons(list(run), layer), scene)
        if layer == "text":
            mask = drawn if mask is None else mask | drawn
        elif mask is not None:
            mask = mask & ~drawn
    return mask


def drawn_blur(shapes: Sequence[Shape], scene: Scene) -> Array:
    """True where a picture is to be blurred before it is shared."""
    return polygon_mask(_polygons(shapes, "blur"), scene)


def _polygons(shapes: Sequence[Shape], layer: Layer) -> tuple[Array, ...]:
    polygons = [np.array(shape.points_px) for shape in shapes if shape.layer == layer]
    # With a corner midway along each edge, a very wide shape is never taken to jump over the seam.
    return tuple(np.hstack([p, (p + np.roll(p, -1, axis=0)) / 2]).reshape(-1, 2) for p in polygons)

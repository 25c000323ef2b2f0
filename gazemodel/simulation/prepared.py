"""All that the models need to know of a picture, computed once."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import TextSource
from gazemodel.maps import DEFAULT_DETECTOR, detect_faces, detect_text, itti_koch_saliency
from gazemodel.scene import Scene
from gazemodel.scene.rasters import reduced_scene, resampled
from gazemodel.scene.unseen import filled
from gazemodel.simulation.cues import FACE_CUES, JOINT_CUES, MAP_CUES, TEXT_CUES, appearance_cues

GRID_PX_PER_DEG = 4.0
NARROWEST_GRID_PX = 96
CUE_STEP = 1 / 128  # Cues are kept in one byte each.


@dataclass(frozen=True, eq=False)
class PreparedScene:
    """Maps on `grid`, a coarse copy of `scene`, in half precision. `text` is a likelihood by its source.

    `cue_tables` holds all the fitted variant's maps, cell by cell, for each source of text.
    """

    scene: Scene
    grid: Scene
    faces: Array
    text: dict[TextSource, Array]
    saliency: Array
    cue_tables: dict[TextSource, Array]

    def __repr__(self) -> str:
        return f"<PreparedScene: {self.scene}, text from the {' and the '.join(self.text)}>"

    @property
    def best_text_source(self) -> TextSource:
        return "mask" if "mask" in self.text else "detector"

    def cue_at(self, source: TextSource, cue: str, points_px: Array) -> Array:
        return self.cue_tables[source][*self.cells(points_px), MAP_CUES.index(cue)] * CUE_STEP

    def cells(self, points_px: Array) -> tuple[Array, Array]:
        """Rows and columns on the grid, for points of the scene; the nearest for those that lie off it."""
        rows, columns = (
            np.minimum(np.maximum((points_px[..., axis] + 0.5) * (cells / pixels), 0), cells - 1).astype(
                np.intp
            )
            for axis, cells, pixels in zip((1, 0), self.grid.shape, self.scene.shape, strict=True)
        )
        return rows, columns


def prepare_scene(
    image: Array,
    scene: Scene,
    mask: Array | None = None,
    detected_text: Array | None = None,
    detector: str | Path | None = DEFAULT_DETECTOR,
    detected_faces: Array | None = None,
    saliency: Array | None = None,
) -> PreparedScene:
    """Compute saliency and the likelihoods of text and faces, for an RGB picture.

    Args:
        image: The picture. It and the maps may have any resolution.
        scene: Its projection and width in degrees.
        mask: The true text, as nonzero pixels.
        detected_text: The result of `detect_text`, if you have it already.
        detector: The text detector to run otherwise. None saves that time where only the mask is used.
        detected_faces: The result of `detect_faces`, if you have it already.
        saliency: The result of `itti_koch_saliency`, if you have it already.

    Example:
        >>> prepared = prepare_scene(image, Scene(800, 600, "flat", width_deg=33))
    """
    given = {"picture": image, "mask": mask, "map of text": detected_text, "map of faces": detected_faces}
    for name, raster in (given | {"saliency map": saliency}).items():
        if raster is not None and abs(scene.resized(raster.shape[1]).height_px - raster.shape[0]) > 1:
            raise InputError(
                f"the {name} is {raster.shape[1]}x{raster.shape[0]} px, which is not the shape of its scene "
                f"of {scene.width_px}x{scene.height_px} px; pass the one that belongs to it"
            )
    pictured = scene.resized(image.shape[1])
    image = resampled(image, pictured)
    px_per_deg = max(GRID_PX_PER_DEG, NARROWEST_GRID_PX / scene.width_px * scene.px_per_deg)
    grid, detailed = reduced_scene(scene, px_per_deg), reduced_scene(scene, 2 * px_per_deg)
    drawn_on = pictured if scene.is_flat else detailed  # A panorama's maps would be large.
    if detected_text is None and detector is not None:
        detected_text = detect_text(image, pictured, detector, drawn_on)

    text: dict[TextSource, Array] = {}
    if mask is not None:
        # The root keeps a thin line of text, which fills only part of each cell, above one half.
        text["mask"] = np.sqrt(resampled((mask != 0) * np.uint8(255), grid) / np.float32(255))
    if detected_text is not None or mask is None:
        found = np.zeros(grid.shape) if detected_text is None else detected_text
        text["detector"] = resampled(np.asarray(found, np.float32), grid)
    faces = resampled(
        detect_faces(image, pictured, drawn_on) if detected_faces is None else detected_faces, grid
    )
    saliency = itti_koch_saliency(image, pictured, grid) if saliency is None else saliency
    shared = appearance_cues(filled(resampled(image, detailed), detailed), detailed, grid, saliency)
    shared |= _object_cues(FACE_CUES, faces, grid)
    return PreparedScene(
        scene,
        grid,
        faces.astype(np.float16),
        {source: likelihood.astype(np.float16) for source, likelihood in text.items()},
        shared["saliency"].astype(np.float16),
        {source: _cue_table(shared | _object_cues(TEXT_CUES, one, grid)) for source, one in text.items()},
    )


def _object_cues(
    cues: dict[str, Callable[[Array, Scene], Array]], objects: Array, grid: Scene
) -> dict[str, Array]:
    return {name: cue(objects, grid) if objects.any() else objects for name, cue in cues.items()}


def _cue_table(maps: dict[str, Array]) -> Array:
    maps |= {name: maps[first] * maps[second] for name, (first, second) in JOINT_CUES.items()}
    return cv2.merge([cv2.convertScaleAbs(maps[name], alpha=1 / CUE_STEP) for name in MAP_CUES])

"""All that the models need to know of a picture, computed once."""

from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType

import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import TextSource
from gazemodel.maps import DEFAULT_DETECTOR, detect_faces, detect_text
from gazemodel.scene import Scene
from gazemodel.scene.rasters import blur, reduced_scene, resampled
from gazemodel.simulation.cues import FACE_CUE, JOINT_CUES, TEXT_CUES, appearance_cues, layout_cues

GRID_PX_PER_DEG = 4.0
NARROWEST_GRID_PX = 96


@dataclass(frozen=True, eq=False)
class PreparedScene:
    """Maps on `grid`, a coarse copy of `scene`, in half precision. `text` is a likelihood by its source."""

    scene: Scene
    grid: Scene
    faces: Array
    text: dict[TextSource, Array]
    picture_cues: dict[str, Array]
    text_cues: dict[TextSource, dict[str, Array]]

    def __repr__(self) -> str:
        return f"<PreparedScene: {self.scene}, text from the {' and the '.join(self.text)}>"

    @property
    def saliency(self) -> Array:
        return self.picture_cues["saliency"]

    @property
    def best_text_source(self) -> TextSource:
        return "mask" if "mask" in self.text else "detector"

    def cues(self, source: TextSource, cells: tuple[Array, Array] | EllipsisType = ...) -> dict[str, Array]:
        """The map cues, at these cells or everywhere."""
        maps = self.picture_cues | self.text_cues[source] | layout_cues(self.grid)
        cues = {name: values[cells].astype(np.float32) for name, values in maps.items()}
        return cues | {name: cues[first] * cues[second] for name, (first, second) in JOINT_CUES.items()}

    def cells(self, points_px: Array) -> tuple[Array, Array]:
        """Rows and columns on the grid, for points of the scene; the nearest for those that lie off it."""
        rows, columns = (
            np.clip((points_px[..., axis] + 0.5) * (cells / pixels), 0, cells - 1).astype(np.intp)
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
) -> PreparedScene:
    """Compute saliency and the likelihoods of text and faces, for an RGB picture.

    Args:
        image: The picture. It and the three maps may have any resolution.
        scene: Its projection and width in degrees.
        mask: The true text, as nonzero pixels.
        detected_text: The result of `detect_text`, if you have it already.
        detector: The text detector to run otherwise. None saves that time where only the mask is used.
        detected_faces: The result of `detect_faces`, if you have it already.

    Example:
        >>> prepared = prepare_scene(image, Scene(800, 600, "flat", width_deg=33))
    """
    given = {"picture": image, "mask": mask, "map of text": detected_text, "map of faces": detected_faces}
    for name, raster in given.items():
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
    picture_cues = appearance_cues(resampled(image, detailed), detailed, grid)
    return PreparedScene(
        scene,
        grid,
        faces.astype(np.float16),
        {source: likelihood.astype(np.float16) for source, likelihood in text.items()},
        _halved(picture_cues | {FACE_CUE: blur(faces, grid, 0.5)}),
        {
            source: _halved({name: cue(likelihood, grid) for name, cue in TEXT_CUES.items()})
            for source, likelihood in text.items()
        },
    )


def _halved(maps: dict[str, Array]) -> dict[str, Array]:
    return {name: values.astype(np.float16) for name, values in maps.items()}

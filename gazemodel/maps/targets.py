"""Maps of likeness to a search target's preview (Lipps 2004, 5.4.1, maps 15 to 20)."""

from dataclasses import dataclass

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.maps.appearance import Picture, to_lab
from gazemodel.scene.rasters import across_seam

BINS_PER_AXIS = 10
# The box round the sRGB gamut, a little wider so that neutral greys do not lie on the edge of a bin.
LAB_LOWEST = np.array([0, -87, -108], np.float32)
LAB_HIGHEST = np.array([100.01, 99, 95], np.float32)
LEAST_VARIANCE = 9.0  # Of L*. Without a floor, the noise of a plain wall could match anything.


@dataclass(frozen=True, repr=False)
class Target:
    """What people were shown before a search: the `object` cut out of the picture, an `icon`, or both.

    Each is 8-bit RGB at the picture's own scale, or RGBA whose transparent pixels are not the target.
    """

    object: Array | None = None
    icon: Array | None = None

    def __post_init__(self) -> None:
        for preview in (self.object, self.icon):
            if preview is None:
                continue
            if preview.dtype != np.uint8 or preview.ndim != 3 or preview.shape[2] not in (3, 4):
                raise InputError(f"the target is {preview.dtype} of shape {preview.shape}; pass 8-bit RGB(A)")
            if not _opaque(preview).any():
                raise InputError("the target is wholly transparent; save it again with the target opaque")

    def __repr__(self) -> str:
        shapes = (f"{name}={preview.shape}" for name, preview in vars(self).items() if preview is not None)
        return f"Target({', '.join(shapes)})"

    def scaled(self, scale: float) -> "Target":
        """The previews for a picture that was scaled by this factor."""

        def resized(preview: Array | None) -> Array | None:
            if preview is None or scale == 1:
                return preview
            size = [max(1, round(side * scale)) for side in preview.shape[1::-1]]
            # Weighting by opacity keeps the colour of transparent pixels out of the rim.
            weights = _opaque(preview).astype(np.float32)
            colours = cv2.resize(preview[..., :3] * weights[..., None], size, interpolation=cv2.INTER_AREA)
            cover = cv2.resize(weights, size, interpolation=cv2.INTER_AREA)
            colours /= np.maximum(cover, 1e-6)[..., None]
            return np.dstack([colours.round(), 255 * (cover >= cover.max() / 2)]).astype(np.uint8)

        return Target(resized(self.object), resized(self.icon))


def _opaque(preview: Array) -> Array:
    return preview[..., 3] > 127 if preview.shape[2] == 4 else np.ones(preview.shape[:2], bool)


def _colour_index(lab: Array) -> Array:
    """Which of the 1000 voxels of CIELAB each pixel falls in."""
    scale = BINS_PER_AXIS / (LAB_HIGHEST - LAB_LOWEST)
    bins = cv2.transform(lab, np.column_stack([np.diag(scale), -LAB_LOWEST * scale])).astype(np.int16)
    return (bins[..., 0] * BINS_PER_AXIS + bins[..., 1]) * BINS_PER_AXIS + bins[..., 2]


def _histogram(preview: Array) -> Array:
    colours = _colour_index(to_lab(preview[..., :3]))[_opaque(preview)]
    return np.bincount(colours, minlength=BINS_PER_AXIS**3) / len(colours)


def histogram_backprojection(picture: Picture, preview: Array) -> Array:
    """The share of the target that has each pixel's colour."""
    return _histogram(preview).astype(np.float32)[_colour_index(picture.lab)]


def ratio_backprojection(picture: Picture, preview: Array) -> Array:
    """That share, divided by the share of the scene's area that has the colour."""
    colours = _colour_index(picture.lab)
    areas = picture.scene.pixel_areas().ravel()
    in_scene = np.bincount(colours.ravel(), areas, minlength=BINS_PER_AXIS**3)
    # The floor keeps a speck at a pole, which has almost no area, from outweighing all else.
    return (_histogram(preview) / np.maximum(in_scene, areas.mean())).astype(np.float32)[colours]


def spatial_correlation(picture: Picture, preview: Array) -> Array:
    """The size of the normalised cross-correlation of L* with the target's L*.

    Unnormalised, it would be highest where the picture is brightest, not where it is most like the target.
    """
    if np.greater(preview.shape[:2], picture.scene.shape).any():
        raise InputError("the target is larger than the picture; scale it to the size that it has there")
    template, opaque = to_lab(preview[..., :3])[..., 0], _opaque(preview)
    if np.ptp(template[opaque]) < 1:  # A plain silhouette has only its outline for structure.
        template = np.pad(opaque, max(1, min(opaque.shape) // 8)).astype(np.float32)
        opaque = np.ones(template.shape, bool)
    window = (opaque / opaque.sum()).astype(np.float32)
    template = (template - template[opaque].mean()) / template[opaque].std()

    def averaged(part: Array) -> Array:
        if opaque.all():  # A box is much quicker.
            return cv2.blur(part, window.shape[::-1], borderType=cv2.BORDER_REFLECT)
        return cv2.filter2D(part, -1, window, borderType=cv2.BORDER_REFLECT)

    def correlated(part: Array) -> Array:
        covariance = cv2.filter2D(part, -1, template * window, borderType=cv2.BORDER_REFLECT)
        mean, square = averaged(part), averaged(part * part)
        return np.abs(covariance) / np.sqrt(np.maximum(square - mean * mean, LEAST_VARIANCE))

    return across_seam(correlated, picture.lab[..., 0] - 50, picture.scene, template.shape[1] // 2 + 1)

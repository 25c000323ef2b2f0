"""Other models' maps, and the previews of a search target."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from etgtools.files.images import opened, read_image
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.maps import Target
from gazemodel.scene import Scene
from gazemodel.scene.rasters import resampled

MAX_TINT = 8  # Compression leaves a grey picture's channels a few levels apart.
SHAPE_TOLERANCE = 0.02


def read_maps(paths: Sequence[Path], scene: Scene) -> dict[str, Array]:
    """The maps at the picture's size, each under its file's stem, or its path where stems repeat."""
    by_stem = len({path.stem for path in paths}) == len(set(paths))
    return {path.stem if by_stem else str(path): resampled(read_map(path, scene), scene) for path in paths}


def read_map(path: Path, scene: Scene) -> Array:
    """A grey picture of any bit depth, or a NumPy .npy file, with the proportions of the scene."""
    values = _read_array(path) if Path(path).suffix.lower() == ".npy" else _read_grey(path)
    if (
        values.ndim != 2
        or not values.size
        or values.dtype.kind not in "biuf"
        or not np.isfinite(values).all()
    ):
        raise InputError(f"{path}: a map needs one finite number at each pixel; save it as rows by columns")
    height, width = values.shape
    if abs(height - scene.resized(width).height_px) > max(1, SHAPE_TOLERANCE * height):
        raise InputError(
            f"{path}: the map is {width}x{height} px but its picture is {scene.width_px}x{scene.height_px}; "
            "save it in the picture's proportions, with no margins"
        )
    return values.astype(np.result_type(values, np.float32))


def _read_array(path: Path) -> Array:
    try:
        return np.load(path, allow_pickle=False).squeeze()
    except (ValueError, EOFError, AttributeError) as error:
        raise InputError(f"{path}: not an array of numbers; save the map with numpy.save") from error


def _read_grey(path: Path) -> Array:
    with opened(path) as image:
        image.load()
        if image.has_transparency_data and np.asarray(image.convert("RGBA").getchannel("A")).min() < 255:
            raise InputError(
                f"{path}: the map is partly transparent; save its values as an opaque grey picture"
            )
    # Pillow would cut a 16-bit RGB file to 8 bits.
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if values is None:
        raise InputError(f"{path}: cannot be read as a map; save it as PNG, TIFF or .npy")
    if values.ndim == 2:
        return values
    blue, green, red = cv2.split(values)
    tint = max(cv2.absdiff(blue, green).max(), cv2.absdiff(red, green).max())
    if tint > (MAX_TINT if values.dtype == np.uint8 else 0):
        raise InputError(f"{path}: the map is in colour, which hides its values; save it as a grey picture")
    return green


def read_preview(path: Path) -> Array:
    """A picture of a search target: RGB, or RGBA if it has a transparent ground."""
    with opened(path) as image:
        if image.has_transparency_data:
            preview = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
            try:
                Target(preview)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            return preview
    return read_image(path)

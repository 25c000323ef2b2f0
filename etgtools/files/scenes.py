"""Find out which projection a picture has: from options, `scene.json` or Photo Sphere tags."""

import hashlib
import json
import re
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from etgtools.files.images import image_size, opened, read_image
from etgtools.files.writing import replacing, write_json
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Projection, Scene
from gazemodel.scene.unseen import GRID_WIDTH_PX, with_unseen

SCENE_FILE = "scene.json"
FORMAT_VERSION = 1
MOST_MASK_COLOURS = 32
TAGGED_PROJECTIONS: dict[str, Projection] = {
    "equirectangular": "equirectangular",
    "cylindrical": "cylindrical",
}
SEAM_WIDTH_PX = 1024
XMP_PACKET = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {}/>'
    "</rdf:RDF></x:xmpmeta>"
)


def write_scene(path: Path | str, scene: Scene) -> None:
    write_json(path, {"format_version": FORMAT_VERSION} | scene.to_dict())


def read_scene(path: Path | str) -> Scene:
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise ValueError("it comes from a newer etgtools")
        return Scene(**{field.name: stored[field.name] for field in fields(Scene) if field.name in stored})
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: not a usable scene file ({error}); map again, or give `projection` and `width_deg`"
        ) from error


def check_panorama_name(path: Path | str) -> None:
    if Path(path).suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise InputError(f"{path}: a panorama's name must end in .jpg or .png")


def write_panorama(path: Path | str, image: Array, scene: Scene) -> None:
    """Save an equirectangular RGB picture with the Photo Sphere tags that describe its scene."""
    check_panorama_name(path)
    turn_px = round(360 * scene.px_per_deg)
    tags = {
        "ProjectionType": scene.projection,
        "FullPanoWidthPixels": turn_px,
        "FullPanoHeightPixels": turn_px // 2,
        "CroppedAreaImageWidthPixels": scene.width_px,
        "CroppedAreaImageHeightPixels": scene.height_px,
        "CroppedAreaLeftPixels": (turn_px - scene.width_px) // 2,
        "CroppedAreaTopPixels": round(turn_px // 2 / 2 - scene.height_px / 2 - scene.horizon_offset_px),
    }
    xmp = XMP_PACKET.format(" ".join(f'GPano:{name}="{value}"' for name, value in tags.items()))
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", xmp)
    with replacing(path) as draft:
        Image.fromarray(image).save(draft, quality=92, xmp=xmp.encode(), pnginfo=text, compress_level=1)


def _photo_sphere_tags(image: Path | str) -> dict[str, str]:
    with opened(image) as picture:
        xmp = picture.info.get("xmp", b"")
    found = re.findall(rb"GPano:(\w+)\s*(?:=\s*[\"']|>)\s*([\w.-]+)", xmp)
    return {name.decode(): value.decode() for name, value in found}


def tagged_scene(image: Path | str) -> Scene | None:
    """The scene that Photo Sphere tags describe. Tags survive resizing, but not cropping."""
    (width_px, height_px), tags = image_size(image), _photo_sphere_tags(image)
    try:
        width, height, top = (
            float(tags[f"CroppedArea{n}Pixels"]) for n in ("ImageWidth", "ImageHeight", "Top")
        )
        full_width, full_height = (float(tags[f"FullPano{n}Pixels"]) for n in ("Width", "Height"))
        scale = width_px / width
        projection = TAGGED_PROJECTIONS[tags.get("ProjectionType", "equirectangular").lower()]
        if abs(height * scale - height_px) > max(2, 0.005 * height_px):
            return None
        horizon_offset_px = (full_height / 2 - top - height / 2) * scale
        return Scene(width_px, height_px, projection, 360 * width / full_width, horizon_offset_px)
    except (KeyError, ValueError, ZeroDivisionError):
        return None


def is_two_to_one(width_px: int, height_px: int) -> bool:
    return abs(width_px - 2 * height_px) <= min(2, width_px / 100)


def ends_join(grey: Array) -> bool:
    """Whether the detail at a picture's right edge carries on into its left one."""
    columns = np.diff(np.roll(grey, 8, axis=1)[:, :16].astype(np.float32), axis=0)
    detail = np.tanh(columns / 4)
    likeness = (detail[:, :-1] * detail[:, 1:]).sum(axis=0)
    likeness /= np.sqrt((detail[:, :-1] ** 2).sum(axis=0) * (detail[:, 1:] ** 2).sum(axis=0)) + 1
    return bool(len(likeness) > 7 and likeness[7] > max(0.3, 0.6 * np.median(likeness)))


def _is_whole_sphere(image: Path | str) -> bool:
    """For a 2:1 picture. Ends too plain to show detail join if there is no step between them."""
    if _photo_sphere_tags(image).get("ProjectionType", "equirectangular").lower() != "equirectangular":
        return False
    grey = read_image(image, SEAM_WIDTH_PX, grey=True)
    steps = np.abs(np.diff(np.roll(grey, 2, axis=1)[:, :4].astype(int), axis=1)).mean(axis=0)
    return ends_join(grey) or steps[1] <= 1.5 * max(steps[0], steps[-1]) + 2 or _is_mask(image)


def resolve_scene(
    image: Path | str,
    projection: Projection | None = None,
    width_deg: float | None = None,
    beside: Path | None = None,
) -> Scene:
    """The scene of a picture or mask, never guessed.

    Options come first, then a `scene.json` in the folder of the file `beside`, then Photo Sphere tags,
    then a 2:1 shape whose ends join, which is a full sphere. A mask cannot show whether they do, so there
    the shape is enough. `width_deg` is the picture's width in degrees.

    >>> resolve_scene("poster.png", "flat", 33).px_per_deg
    """
    width_px, height_px = image_size(image)
    stored_path = None if beside is None else Path(beside).parent / SCENE_FILE
    known = read_scene(stored_path) if stored_path and stored_path.is_file() else None
    if known and known.shape != (height_px, width_px):
        if projection is None:
            raise InputError(
                f"{image}: it is {width_px}x{height_px} px, but {stored_path} says that the fixations lie "
                f"on a picture of {known.width_px}x{known.height_px} px; use one of that size"
            )
        known = None
    known = known or tagged_scene(image)
    if known is None and width_deg in (None, 360) and is_two_to_one(width_px, height_px):
        is_sphere = projection in (None, "equirectangular") and (width_deg or _is_whole_sphere(image))
        known = Scene(width_px, height_px, "equirectangular", 360) if is_sphere else None
    try:
        if known and projection in (None, known.projection):
            scene = known if width_deg is None else replace(known, width_deg=width_deg)
        elif projection is None:
            raise InputError(
                "its projection is unknown; give `projection` (equirectangular, cylindrical or flat) "
                "and `width_deg`"
            )
        else:
            scene = Scene(width_px, height_px, projection, width_deg)
    except InputError as error:
        raise InputError(f"{image}: {error}") from error
    return seen_scene(image, scene)


def seen_scene(image: Path | str, scene: Scene) -> Scene:
    """The scene without the parts that stitching left empty. A mask's black is not empty."""
    if scene.is_flat or _is_mask(image):
        return scene
    with Path(image).open("rb") as file:
        return _seen_scene(Path(image), hashlib.file_digest(file, "sha256").digest(), scene)


@lru_cache(maxsize=64)
def _seen_scene(image: Path, digest: bytes, scene: Scene) -> Scene:
    """Every recording of a location asks for it. The `digest` tells when the file has changed."""
    return with_unseen(scene, _reduced(image, digest))


@lru_cache(maxsize=4)
def _reduced(image: Path, digest: bytes) -> Array:
    return read_image(image, GRID_WIDTH_PX)


def _is_mask(image: Path | str) -> bool:
    with opened(image) as picture:
        return picture.mode in ("1", "P") or bool(
            picture.format == "PNG" and picture.getcolors(MOST_MASK_COLOURS)
        )

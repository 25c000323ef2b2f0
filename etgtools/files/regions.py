"""Regions from label images and from LabelMe and COCO files."""

import base64
import io
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from etgtools.files.images import opened
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene.polygons import Region
from gazemodel.scene.runs import mask_runs

MAX_LABELS = 5000
CIRCLE_CORNERS = 180
CORNER_TO_CENTRE_PX = -0.5  # Both formats put a pixel's corner at integers; we put its centre there.
Size = tuple[int, int]


def read_regions(path: Path | str, size_px: Size, image_name: str | None = None) -> list[Region]:
    """The regions of a picture of this width and height; shapes of one label and group make one region.

    LabelMe files may hold polygons, rectangles, circles and masks. COCO files may hold polygons, run lengths
    and boxes. A pixel belongs to a polygon if its centre does, and edges are straight on the picture.

    On a 360 degree panorama, x may run past the edge. A polygon whose corners jump from one side to the other
    is joined across the edge, unless that way is over 90 degrees, does not close, or leaves a sliver 20 times
    as high as it is wide. LabelMe rectangles and COCO boxes stay as drawn.

    Args:
        path: A LabelMe or COCO file, or a label image.
        size_px: The picture's width and height. Regions drawn at another size are refused.
        image_name: Picks the picture in a COCO file that holds several.

    Example:
        >>> [region.name for region in read_regions("signs.json", (4096, 2048))]
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    if path.suffix.lower() in (".xml", ".csv", ".txt"):
        raise InputError(
            f"{path}: regions are not read from this format; export them as COCO or LabelMe JSON"
        )
    if path.suffix.lower() != ".json":
        regions = _label_image(path, size_px)
    else:
        try:
            regions = _merged(_shapes(json.loads(path.read_bytes()), size_px, image_name))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OSError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path}: not a whole LabelMe or COCO file ({cause}); export it again"
            ) from error
    if not regions:
        raise InputError(f"{path}: it holds no regions; draw at least one")
    return regions


def _shapes(content: Any, size_px: Size, image_name: str | None) -> Iterator[Region]:
    if "shapes" in content:
        return _labelme(content, size_px)
    if "annotations" in content:
        return _coco(content, size_px, image_name)
    raise InputError(
        "it has neither LabelMe's `shapes` nor COCO's `annotations`; export one of those formats"
    )


def _merged(shapes: Iterator[Region]) -> list[Region]:
    by_name: dict[str, list[Region]] = {}
    for shape in shapes:
        by_name.setdefault(shape.name.strip(), []).append(shape)
    if "" in by_name:
        raise InputError("a shape has no label; name it")
    regions = []
    for name, parts in by_name.items():
        runs = [part.runs for part in parts if part.runs is not None]
        polygons = tuple(polygon for part in parts for polygon in part.polygons)
        regions.append(Region(name, polygons, np.concatenate(runs) if runs else None))
    return regions


def _check_size(width: Any, height: Any, size_px: Size, prefix: str = "") -> None:
    if width and height and (int(width), int(height)) != tuple(size_px):
        raise InputError(
            f"{prefix}the regions were drawn on {width}x{height} px but the picture is "
            f"{size_px[0]}x{size_px[1]} px; draw them on the picture itself"
        )


def _polygon(points: Any, name: str, size_px: Size) -> Array:
    corners = np.array(points, dtype=float).reshape(-1, 2)
    if len(corners) < 3:
        raise InputError(f'a polygon of "{name}" has fewer than three corners; redraw or delete it')
    if not (np.abs(corners) <= 3 * max(size_px)).all():
        raise InputError(f'a corner of "{name}" is missing or far off the picture; redraw it')
    return corners + CORNER_TO_CENTRE_PX


def _box(x0: float, y0: float, x1: float, y1: float) -> list[tuple[float, float]]:
    """With corners midway along its top and bottom, so that a wide box is never taken to jump the seam."""
    middle = (x0 + x1) / 2
    return [(x0, y0), (middle, y0), (x1, y0), (x1, y1), (middle, y1), (x0, y1)]


def _labelme(content: dict[str, Any], size_px: Size) -> Iterator[Region]:
    _check_size(content.get("imageWidth"), content.get("imageHeight"), size_px)
    things = {(shape["label"], shape.get("group_id")) for shape in content["shapes"]}
    counts = Counter(label for label, _ in things)
    for shape in content["shapes"]:
        name, kind = str(shape["label"] or ""), shape.get("shape_type") or "polygon"
        if name and counts[shape["label"]] > 1 and shape.get("group_id") is not None:
            name = f"{name} {shape['group_id']}"  # Groups tell several things of one kind apart.
        points: Any = np.array(shape["points"], dtype=float)
        if kind == "mask":
            yield Region(name, runs=_painted_runs(shape["mask"], points.min(axis=0), size_px))
            continue
        if kind == "rectangle":
            points = _box(*points.min(axis=0), *points.max(axis=0))
        elif kind == "circle":
            turn = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
            radius = np.linalg.norm(points[1] - points[0])
            points = points[0] + radius * np.column_stack([np.cos(turn), np.sin(turn)])
        elif kind not in ("polygon", "oriented_rectangle"):
            raise InputError(
                f'"{name}" is a shape of type {kind}; redraw it as a polygon, rectangle or circle'
            )
        yield Region(name, (_polygon(points, name, size_px),))


def _painted_runs(encoded_png: str, corner_px: Array, size_px: Size) -> Array:
    """LabelMe's AI tools store a small picture of the shape, and the box that it fills."""
    canvas = Image.new("L", size_px)
    with Image.open(io.BytesIO(base64.b64decode(encoded_png))) as patch:
        canvas.paste(patch.convert("L"), (int(corner_px[0]), int(corner_px[1])))
    return mask_runs(np.asarray(canvas) > 0)


def _coco(content: dict[str, Any], size_px: Size, image_name: str | None) -> Iterator[Region]:
    images = content["images"]
    if len(images) > 1:
        wanted = PureWindowsPath(image_name or "")
        named = [(PureWindowsPath(image["file_name"]), image) for image in images]
        images = [image for name, image in named if name.name.lower() == wanted.name.lower()]
        images = images or [image for name, image in named if name.stem.lower() == wanted.stem.lower()]
        if len(images) != 1:
            raise InputError(
                f'{len(images)} of its {len(named)} pictures are called "{wanted.name}"; '
                f"give the picture the name that it has there, such as {named[0][0].name}"
            )
    _check_size(images[0].get("width"), images[0].get("height"), size_px)
    names = {category["id"]: str(category["name"] or "") for category in content["categories"]}
    for annotation in content["annotations"]:
        if annotation["image_id"] != images[0]["id"]:
            continue
        name, outline = names[annotation["category_id"]], annotation.get("segmentation")
        if isinstance(outline, dict):
            _check_size(outline["size"][1], outline["size"][0], size_px)
            yield Region(name, runs=_coco_runs(outline["counts"], size_px))
            continue
        if not outline:
            x, y, width, height = annotation["bbox"]
            outline = [_box(x, y, x + width, y + height)]
        elif not isinstance(outline[0], list):  # Older VIA exports leave out the outer list.
            outline = [outline]
        yield Region(name, tuple(_polygon(points, name, size_px) for points in outline))


def _coco_runs(counts: str | list[int], size_px: Size) -> Array:
    """COCO counts unmarked and marked pixels in turn, down the columns."""
    lengths = _unpacked(counts) if isinstance(counts, str) else counts
    if sum(lengths) != size_px[0] * size_px[1] or min(lengths) < 0:
        raise ValueError("run lengths do not add up to the picture")
    return mask_runs(np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(size_px).T)


def _unpacked(text: str) -> list[int]:
    """Each count is signed, five bits to a character, and from the fourth on relative to the last but one."""
    lengths: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if shift > 64:
            raise ValueError("a run length does not end")
        if not code & 32:
            value -= (code >> 4 & 1) << shift
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = shift = 0
    return lengths


def _label_image(path: Path, size_px: Size) -> list[Region]:
    """Each value or colour is a region, named by its number or as #rrggbb. Zero or transparent is none."""
    with opened(path) as image:
        if image.format in ("JPEG", "MPO"):
            raise InputError(f"{path}: JPEG blurs labels into each other; save the label image as PNG")
        ImageOps.exif_transpose(image, in_place=True)
        _check_size(*image.size, size_px, f"{path}: ")
        coloured = image.mode not in ("1", "L", "P", "F") and not image.mode.startswith("I")
        pixels = np.asarray(image.convert("RGBA")).view("<u4") if coloured else np.asarray(image)
    values = pixels.ravel()
    starts = np.append(0, np.flatnonzero(values[1:] != values[:-1]) + 1)
    runs, values = (
        np.column_stack([starts, np.append(starts[1:], len(values))]),
        values[starts].astype(np.int64),
    )
    if coloured:
        opaque = values >> 24 > values.max() >> 25
        black = opaque & (values & 0xFFFFFF == 0)
        # Black is a region only on a transparent ground, not beside a transparent margin.
        lengths = runs[:, 1] - runs[:, 0]
        is_ground = black & (lengths[black].sum() >= lengths[~opaque].sum())
        values = np.where(opaque & ~is_ground, values | 0xFF << 24, 0)
    found, which = np.unique(values[values != 0], return_inverse=True)
    runs = runs[values != 0]
    areas_px, run_counts = np.bincount(which, runs[:, 1] - runs[:, 0]), np.bincount(which)
    if len(found) > MAX_LABELS or np.count_nonzero(areas_px < 1.5 * run_counts) > max(3, len(found) / 2):
        raise InputError(
            f"{path}: it has {len(found)} shades, as a photograph or soft edges do; "
            "paint each region in one flat colour, without anti-aliasing"
        )
    pieces = np.split(runs[np.argsort(which, kind="stable")], np.cumsum(run_counts))
    return [
        Region(_colour_name(value) if coloured else str(value), runs=piece)
        for value, piece in zip(found.tolist(), pieces, strict=False)
    ]


def _colour_name(rgba: int) -> str:
    red, green, blue, _ = rgba.to_bytes(4, "little")
    return str(red) if red == green == blue else f"#{red:02x}{green:02x}{blue:02x}"

"""Pictures and masks, as a viewer shows them."""

import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from etgtools.files.writing import replacing
from gazemodel.arrays import Array
from gazemodel.errors import InputError

MAX_SIDE_PX = 32_000
MAX_PIXELS = 512_000_000
STRIP_PX = 128
PNG_HEADER_BYTES = 33
M_PER_IN = 0.0254
MOST_MARKED = 0.75  # More of a mask than this is its ground.
PHONE_SUFFIXES = (".heic", ".heif")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", *PHONE_SUFFIXES)
_PILLOW_GUARD = threading.RLock()


@contextmanager
def opened(path: Path | str) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Any fault while it is open becomes an `InputError`."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; check the path")
    if Path(path).suffix.lower() in PHONE_SUFFIXES:
        import pillow_heif

        pillow_heif.register_heif_opener()
    # Pillow's size guard trips on real panoramas. Ours stands in for it, only while this picture is open.
    _PILLOW_GUARD.acquire()
    callers_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with Image.open(path) as image:
            if max(image.size) > MAX_SIDE_PX or image.width * image.height > MAX_PIXELS:
                raise InputError(
                    f"{path}: {image.width}x{image.height} px is over the limit of {MAX_SIDE_PX} px a side "
                    f"and {MAX_PIXELS // 10**6} megapixels; scale it down"
                )
            xmp = image.info.pop("xmp", None)
            if isinstance(xmp, str | bytes):  # A TIFF may hold it as text, where Pillow expects bytes.
                image.info["xmp"] = xmp.encode() if isinstance(xmp, str) else xmp
            yield image
    except InputError:
        raise
    except (OSError, SyntaxError, EOFError, ValueError) as error:
        cause = "the file is empty" if Path(path).stat().st_size == 0 else str(error)
        raise InputError(f"{path}: cannot be read as a picture ({cause}); save or copy it again") from error
    finally:
        Image.MAX_IMAGE_PIXELS = callers_limit
        _PILLOW_GUARD.release()


def image_size(path: Path | str) -> tuple[int, int]:
    """Width and height after EXIF rotation."""
    with opened(path) as image:
        return _shown_size(image)


def _shown_size(image: Image.Image) -> tuple[int, int]:
    if image.format == "TIFF":  # Pillow turns these itself.
        return image.size
    # The base class reads the tags already parsed; PNG's own method would decode the whole picture.
    turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def read_image(path: Path | str, max_width_px: int | None = None, grey: bool = False) -> Array:
    """A picture as a viewer shows it: 8 bits, rows by columns by RGB.

    Args:
        path: The picture's file.
        max_width_px: A wider picture is scaled down to this, as `Scene.resized` would.
        grey: Give rows by columns of brightness.

    Example:
        >>> preview = read_image("street.jpg", max_width_px=2000)
    """
    with opened(path) as image:
        width, height = _shown_size(image)
        scale = min(1, (max_width_px or width) / width)
        mode = "L" if grey else "RGB"
        image.draft(mode, (max(1, round(image.width * scale)), max(1, round(image.height * scale))))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode[0] in "IF":
            image = Image.fromarray(_eight_bits(np.asarray(image)))
        pixels = np.empty((image.height, image.width, *(() if grey else (3,))), np.uint8)
        for top in range(0, image.height, STRIP_PX):  # All at once, Pillow would make two more copies.
            strip = image.crop((0, top, image.width, min(top + STRIP_PX, image.height)))
            pixels[top : top + STRIP_PX] = strip if strip.mode == mode else strip.convert(mode)
    size = round(width * scale), max(1, round(height * scale))
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _eight_bits(levels: Array) -> Array:
    """Pillow would clip deeper greys, not scale them. Floats and 32 bits do not say where white is."""
    if levels.dtype.itemsize == 2:
        return (levels >> 8).astype(np.uint8)
    levels = np.nan_to_num(levels, posinf=0).clip(min=0)
    top = float(levels.max())
    white = next((white for white in (1, 255, 65535) if top <= 1.1 * white), top)
    return (levels * np.float32(255 / white)).round().clip(max=255).astype(np.uint8)


def read_mask(path: Path | str, size_px: tuple[int, int] | None = None) -> Array:
    """True where the mask is marked: opaque on a transparent ground, or else bright on black.

    Args:
        path: The mask's file.
        size_px: The width and height of the picture that it belongs to. Another size is refused.

    Example:
        >>> share_of_text = read_mask("street_text.png").mean()
    """
    with opened(path) as image:
        width, height = _shown_size(image)
        if size_px is not None and (width, height) != tuple(size_px):
            raise InputError(
                f"{path}: the mask is {width}x{height} px but its picture is {size_px[0]}x{size_px[1]} px; "
                "draw or export the mask at the picture's size"
            )
        lossy = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        opaque = None
        if image.has_transparency_data:
            image = image.convert("RGBA")
            alpha = np.asarray(image.getchannel("A"))
            opaque = alpha > alpha.max() // 2 if alpha.min() == 0 else None
        levels = np.asarray(image.convert("RGB") if image.mode in ("P", "CMYK") else image)
    if levels.ndim == 3:
        levels = np.maximum(np.maximum(levels[..., 0], levels[..., 1]), levels[..., 2])
    if levels.dtype.kind == "f":
        levels = _eight_bits(levels)
    if opaque is None:
        return _marked(path, levels, lossy)
    return _marked(path, levels * opaque, lossy) if _has_opaque_ground(levels, opaque) else opaque


def _has_opaque_ground(levels: Array, opaque: Array) -> bool:
    """Whether transparency only trims the mask, as a margin or an empty sky does, and is not its ground."""
    if opaque.mean() > MOST_MARKED:
        return True
    bright = opaque & (levels > 127)
    if not 0 < bright.sum() < opaque.sum() / 2:
        return False
    rim = opaque & ~cv2.erode(opaque.view(np.uint8), None).view(bool)
    return bool(opaque.mean() > 0.5 or bright[rim].mean() < 0.01)


def _marked(path: Path | str, levels: Array, lossy: bool) -> Array:
    top = int(levels.max())
    if top <= 1:
        return levels > 0
    shades = np.bincount(levels[::3, ::3].ravel().astype(np.intp).clip(0), minlength=top + 1)
    if (
        np.sort(shades)[-16:].sum() < 0.6 * shades.sum()
        and not shades[: top // 8 + 1].sum() > shades.sum() / 2
    ):
        raise InputError(f"{path}: this looks like a photograph, not a mask; paint the text white on black")
    # A few flat shades are labels, each of them marked. Many are soft edges, cut half way up.
    marked = levels > (
        top // 2 if lossy or np.count_nonzero(shades) > 32 else levels.min() * (levels.min() < top)
    )
    if MOST_MARKED < marked.mean() < 1:
        raise InputError(
            f"{path}: {marked.mean():.0%} of the mask is bright, so it is probably drawn dark on light; "
            "invert it so that the text is white on black"
        )
    return marked


def _noting(comment: str) -> dict[str, Any]:
    """The arguments with which Pillow saves a comment in a JPEG or a PNG."""
    (text := PngImagePlugin.PngInfo()).add_text("Comment", comment)
    return {"comment": comment, "pnginfo": text} if comment else {}


def write_image(path: Path | str, pixels: Array, comment: str = "") -> None:
    """Save RGB, grey or boolean pixels in the format that the suffix names.

    Example:
        >>> write_image("text.png", likelihood > 0.5)
    """
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg", ".tif", ".tiff"):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")
    with replacing(Path(path)) as draft:
        picture = Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels)
        picture.save(draft, quality=90, **_noting(comment))


def write_png_quickly(path: Path, pixels: Array, dpi: float, comment: str) -> None:
    """Save a drawing's RGB pixels. Pillow tries every filter on every row, which gains a drawing nothing."""
    options = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    content = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1]
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content[:PNG_HEADER_BYTES])
        PngImagePlugin.putchunk(file, b"pHYs", struct.pack(">2IB", *[round(dpi / M_PER_IN)] * 2, 1))
        PngImagePlugin.putchunk(file, b"tEXt", b"Comment\0" + comment.encode("latin-1"))
        file.write(content[PNG_HEADER_BYTES:])

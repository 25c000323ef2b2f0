"""Helpers for the files beside a vendor's gaze: JSON, further tables and lens calibrations."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.headers import find_header
from etgtools.files.tables import TableFile
from etgtools.files.text import read_bytes, read_head
from etgtools.recordings.camera import Camera
from gazemodel.errors import InputError

LINES_AT_ONCE = 100


@contextmanager
def understanding(path: Path) -> Iterator[None]:
    """Whatever goes wrong in taking a vendor's file apart, within this block, is a fault of that file."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, EOFError) as error:
        raise InputError(f"{path}: truncated or damaged ({error!r:.120}); copy it again") from error


def read_json(path: Path | None) -> dict:
    """A file that may be absent."""
    if path is None or not path.is_file():
        return {}
    with understanding(path):
        return dict(json.loads(read_bytes(path)))


def table_beside(
    path: Path, name: str, numbers: Sequence[str], text: Sequence[str] = (), optional_text: Sequence[str] = ()
) -> pd.DataFrame | None:
    """The table of this name in a file's folder, if it is there and has these columns."""
    file, required = path.with_name(name), [*numbers, *text]
    if not (file.is_file() and file.stat().st_size and find_header(read_head(file), required)):
        return None
    return TableFile.open(file, required).read(numbers, [*text, *optional_text])


def json_lines(path: Path, holding: bytes) -> Iterator[dict]:
    """The objects of a file with one to a line, from the lines in which the expression `holding` is found."""
    lines = read_bytes(path).strip().splitlines()
    json.loads(lines[-1])  # Whatever it holds, a last line that was cut off must not go unnoticed.
    wanted = list(filter(re.compile(holding).search, lines))
    for first in range(0, len(wanted), LINES_AT_ONCE):
        yield from json.loads(b"[%b]" % b",".join(wanted[first : first + LINES_AT_ONCE]))


def calibrated_camera(
    size_px: Sequence[int], focal_px: Sequence[float], centre_px: Sequence[float], distortion: Sequence[float]
) -> Camera:
    """A lens from a vendor's numbers, which must make sense."""
    (width, height), (focal_x, focal_y), (centre_x, centre_y) = size_px, focal_px, centre_px
    terms = tuple(float(term) for term in np.ravel(distortion))
    if not (
        min(focal_x, focal_y) > 0 < centre_x < width and 0 < centre_y < height and np.isfinite(terms).all()
    ):
        raise ValueError("its lens calibration is impossible")
    focal, centre = (float(focal_x), float(focal_y)), (float(centre_x), float(centre_y))
    return Camera(int(width), int(height), focal, centre, terms)


def matrix_camera(
    size_px: Sequence[int], matrix: Sequence[Sequence[float]], distortion: Sequence[float]
) -> Camera:
    """A lens from OpenCV's camera matrix."""
    return calibrated_camera(size_px, (matrix[0][0], matrix[1][1]), (matrix[0][2], matrix[1][2]), distortion)

"""Fixations that lie on a picture already, be it etgtools or a vendor's software that mapped them."""

from pathlib import Path, PureWindowsPath

import pandas as pd

from etgtools.files.fixations import POSITION, fixations_of, read_fixations
from etgtools.files.headers import find_header
from etgtools.files.images import image_size
from etgtools.files.scenes import tagged_scene
from etgtools.files.text import read_head
from etgtools.recordings.formats import plain
from etgtools.recordings.reading import format_of, read_recordings
from etgtools.recordings.recording import Recording
from gazemodel.errors import InputError
from gazemodel.fixations import SIZE_COLUMNS
from gazemodel.scene import Projection


def table_file(path: Path | str) -> Path:
    """A folder stands for its `fixations.csv`, if it has one."""
    return Path(path, "fixations.csv") if Path(path, "fixations.csv").is_file() else Path(path)


def is_vendors(path: Path) -> bool:
    """Whether this is a vendor's export, not a table with `pano_x` and `pano_y`."""
    return path.is_dir() or not (find_header(read_head(path), POSITION) or format_of(path) in (None, plain))


def vendors_projection(picture: Path) -> Projection | None:
    """Vendors map onto photographs. A picture with tags, or twice as wide as high, may be a panorama."""
    width_px, height_px = image_size(picture)
    return "flat" if width_px < 1.95 * height_px and not tagged_scene(picture) else None


def read_mapped_fixations(path: Path | str) -> pd.DataFrame:
    """Read a fixation table, or the mapped fixations in a vendor's export.

    Args:
        path: A table with `pano_x` and `pano_y`; the folder or a table of Pupil Cloud's Reference Image
            Mapper; a BeGaze export with mapped trials; or a Pro Lab export with mapped columns.

    Returns:
        The table of `read_fixations`, in pixels and milliseconds. A vendor's has `participant` and
        `recording`, and names each picture in `location` if the export does.

    Example:
        >>> read_mapped_fixations("reference_image_export").groupby("participant").size()
    """
    if not is_vendors(path := table_file(path)):
        return read_fixations(path)
    recordings = read_recordings(path)
    if all(one.coordinates is None for one in recordings):
        raise InputError(
            f"{path}: the file does not say whether its gaze is mapped; if it is, make a fixation table with "
            "`etg events --coordinates reference`"
        )
    if not (mapped := [one for one in recordings if one.coordinates == "reference"]):
        raise InputError(f"{path}: its gaze is not mapped onto a picture; map it with `etg map` first")
    tables = [_fixations(one) for one in mapped]
    # One person may have seen one picture twice under one name.
    names = pd.Series([_name(one) for one in mapped])
    repeats = names.groupby([names, pd.Series([one.stimulus or "" for one in mapped])]).cumcount()
    names = names.mask(repeats > 0, names + "_" + (repeats + 1).astype(str))
    named = [table.assign(recording=name) for table, name in zip(tables, names, strict=True) if len(table)]
    if not named:
        raise InputError(f"{path}: none of its fixations is mapped; map them and export again")
    return pd.concat(named, ignore_index=True).pipe(_without_empty_labels)


def _without_empty_labels(table: pd.DataFrame) -> pd.DataFrame:
    kinds = {"participant": "str", "location": "str", **dict.fromkeys(SIZE_COLUMNS, float)}
    return table.astype(kinds).drop(columns=[name for name in kinds if table[name].isna().all()])


def _name(recording: Recording) -> str:
    if recording.name != recording.path.stem:
        return recording.name
    return "_".join(filter(None, (recording.participant or recording.name, recording.trial)))


def _fixations(recording: Recording) -> pd.DataFrame:
    if recording.events is None:
        raise InputError(f"{recording.path}: it does not mark fixations; export it with the event columns")
    table = fixations_of(recording.events.rename(columns={"x_px": "pano_x", "y_px": "pano_y"}))
    return table.assign(
        participant=recording.participant,
        location=recording.stimulus and PureWindowsPath(recording.stimulus).name,
        **dict(zip(SIZE_COLUMNS, recording.frame_size_px or (None, None), strict=True)),
    )

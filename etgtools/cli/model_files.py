"""What the commands that fit and simulate read alike."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer

from etgtools.cli.inputs import naming, open_location
from etgtools.cli.options import Stated
from etgtools.files.images import PICTURE_SUFFIXES
from etgtools.files.models import learned_scene
from etgtools.location import Location
from etgtools.recordings.mapped import read_mapped_fixations
from gazemodel.errors import InputError
from gazemodel.maps import DEFAULT_DETECTOR
from gazemodel.scoring.table_checks import at_location, recordings_apart, refuse_other_size
from gazemodel.simulation import PreparedScene, prepare_scene


def modelled_location(image: Path, mask: Path | None, model: Path | None, stated: Stated) -> Location:
    """The picture that a model was learned on keeps its projection, unless the options give one."""
    learned = learned_scene(model, image) if model else None
    if learned and stated.projection in (None, learned.projection):
        with naming(image):
            scene = learned if stated.width_deg is None else replace(learned, width_deg=stated.width_deg)
        typer.echo(f"{image}: taken as {scene}, from the model")
        return Location(image.stem, image, scene, mask)
    return open_location(image, [image], stated, True, mask, read=False)


def stated_or_learned(stated: Stated, image: Path, model: Path | None) -> Stated:
    """The options, with the projection that the model knows for this picture where they give none."""
    learned = learned_scene(model, image) if model else None
    if learned and stated.projection in (None, learned.projection):
        return stated._replace(projection=learned.projection, width_deg=stated.width_deg or learned.width_deg)
    return stated


def prepared(location: Location, text_model: Path | None, always_detect: bool = False) -> PreparedScene:
    detects = always_detect or not location.mask_file
    if text_model and not detects:
        raise InputError(
            f"{text_model}: a mask takes the detector's place; give --mask or --text-model, not both"
        )
    detector = (text_model or DEFAULT_DETECTOR) if detects else None
    return prepare_scene(location.image(), location.scene, location.mask(), detector=detector)


def walked_fixations(tables: Sequence[Path], stated: Stated) -> pd.DataFrame:
    """Tables whose saccades were measured in the video, and so need no picture."""
    pieces = recordings_apart(tables, [read_mapped_fixations(path) for path in tables])
    for path, table in zip(tables, pieces, strict=True):
        if "saccade_deg" not in table or table["saccade_deg"].isna().all():
            raise InputError(
                f'{path}: it has no "saccade_deg" values, so saccades must be measured on its picture; give '
                "that picture with --panorama"
            )
    joined = pd.concat(pieces, ignore_index=True)
    return at_location(tables[0], joined, stated.location) if stated.location else joined


def find_locations(
    tables: Sequence[Path], pictures: Path, masks: Path | None, stated: Stated
) -> list[Location]:
    """Each location's picture, mask and fixations, from one picture or from folders."""
    if not pictures.is_dir():
        return [open_location(pictures, tables, stated, True, masks)]
    if stated.fixations_size:
        raise InputError(f"{pictures}: --fixations-size needs one picture, not a folder of them")
    if masks and not masks.is_dir():
        raise InputError(f"{masks}: not a folder; with a folder of pictures, give a folder of masks")
    pieces = recordings_apart(tables, [read_mapped_fixations(path) for path in tables])
    for path, table in zip(tables, pieces, strict=True):
        if "location" not in table or table["location"].isna().any():
            raise InputError(
                f"{path}: not every row has a location; fill in its picture's name, without the suffix"
            )
    found = []
    for name, table in pd.concat(pieces, ignore_index=True).groupby("location"):
        if stated.location in (None, name):
            image, mask = _named_picture(pictures, str(name)), masks and _named_picture(masks, str(name))
            found.append(replace(modelled_location(image, mask, None, stated), fixations=table))
            refuse_other_size(image, found[-1].scene, tables[0], table)
    if not found:
        raise InputError(f'{tables[0]}: there is no location "{stated.location}"; check --location')
    return found


def _named_picture(folder: Path, location: str) -> Path:
    found = [
        path for path in folder.iterdir() if path.stem == location and path.suffix.lower() in PICTURE_SUFFIXES
    ]
    if len(found) != 1:
        raise InputError(
            f'{folder}: it holds {len(found)} pictures called "{location}"; each location needs one'
        )
    return found[0]

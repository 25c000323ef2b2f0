"""What the commands that fit and simulate read alike."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from PIL import Image

from etgtools.cli.analysis_files import Place, naming
from etgtools.files.fixations import read_fixations
from etgtools.files.images import read_image
from etgtools.files.models import learned_scene
from etgtools.files.places import recordings_apart
from gazemodel.errors import InputError
from gazemodel.maps import DEFAULT_DETECTOR
from gazemodel.scene import Projection
from gazemodel.simulation import PreparedScene, prepare_scene


def picture_place(
    image: Path, model: Path | None, projection: Projection | None, width_deg: float | None
) -> Place:
    """The picture that a model was learned on keeps its projection, unless the options give one."""
    learned = learned_scene(model, image) if model else None
    if learned and projection in (None, learned.projection):
        with naming(image):
            return Place(
                image,
                replace(learned, width_deg=learned.width_deg if width_deg is None else width_deg),
                is_confirmed=True,
            )
    return Place.of(image, [image], projection, width_deg, needs_degrees=True)


def prepared_place(
    place: Place, mask: Path | None, text_model: Path | None, always_detect: bool = False
) -> PreparedScene:
    if mask and text_model and not always_detect:
        raise InputError(
            f"{text_model}: a mask takes the detector's place; give --mask or --text-model, not both"
        )
    detector = (text_model or DEFAULT_DETECTOR) if always_detect or not mask else None
    marked = place.mask(mask) if mask else None
    return prepare_scene(read_image(place.image), place.scene, marked, detector=detector)


def find_places(
    tables: Sequence[Path],
    pictures: Path,
    masks: Path | None,
    location: str | None,
    projection: Projection | None,
    width_deg: float | None,
) -> list[tuple[Place, Path | None, pd.DataFrame]]:
    """Each location's picture, mask and fixations, from one picture or from folders."""
    if not pictures.is_dir():
        place = Place.of(pictures, tables, projection, width_deg, location, needs_degrees=True)
        return [(place, masks, place.fixations(tables, location))]
    if masks and not masks.is_dir():
        raise InputError(f"{masks}: not a folder; with a folder of pictures, give a folder of masks")
    pieces = recordings_apart(tables, [read_fixations(path) for path in tables])
    for path, table in zip(tables, pieces, strict=True):
        if "location" not in table or table["location"].isna().any():
            raise InputError(
                f"{path}: not every row has a `location`; fill in its picture's name, without the suffix"
            )
    found = []
    for name, table in pd.concat(pieces, ignore_index=True).groupby("location"):
        if location in (None, name):
            image = _named_picture(pictures, str(name))
            place = Place.of(image, [image], projection, width_deg, needs_degrees=True)
            place.check_fit(tables[0], table)
            found.append((place, _named_picture(masks, str(name)) if masks else None, table))
    if not found:
        raise InputError(f'{tables[0]}: there is no location "{location}"; check --location')
    return found


def _named_picture(folder: Path, location: str) -> Path:
    suffixes = Image.registered_extensions()
    found = [path for path in folder.iterdir() if path.stem == location and path.suffix.lower() in suffixes]
    if len(found) != 1:
        raise InputError(
            f'{folder}: it holds {len(found)} pictures called "{location}"; each location needs one'
        )
    return found[0]

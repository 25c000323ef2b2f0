"""Sort a folder's files into videos, gaze, pictures with their masks and regions, and fixation tables."""

import filecmp
import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from etgtools.engine.cache import WORK_FOLDER
from etgtools.files.fixations import read_fixations
from etgtools.files.images import opened
from etgtools.mapping.track import TRACK_FILE
from etgtools.recordings import is_gaze_export, read_recordings
from etgtools.study.setup.words import (
    PANORAMA_WORDS,
    ROLES,
    all_words,
    likeness,
    pair_up,
    role,
    within,
    words,
)
from gazemodel.errors import InputError
from gazemodel.fixations import OVERALL

VIDEO_SUFFIXES = (".avi", ".mp4", ".mkv", ".mov", ".m4v", ".wmv", ".mpg", ".mpeg", ".webm")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
TABLE_SUFFIXES = (".txt", ".csv", ".tsv", ".gz")
EYE_CAMERAS = {"eye0", "eye1", "eyevideo", "eyesstream", "sensor"}
MAX_FILES = 100_000


@dataclass(frozen=True)
class Trial:
    """Scene gaze in an export. `choice` holds the reading options that pick it from among several."""

    file: Path
    participant: str | None = None
    stimulus: str | None = None
    choice: tuple[tuple[str, str], ...] = ()


@dataclass
class FoundPicture:
    """A location: the identical copies of its panorama, and its other files by their keys in the study."""

    name: str
    copies: list[Path]
    others: dict[str, Path] = field(default_factory=dict)


@dataclass
class Found:
    """Paths are relative to `folder`. `tables` gives the locations that each fixation table names."""

    folder: Path
    videos: list[Path] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    tables: dict[Path, list[str]] = field(default_factory=dict)
    pictures: list[FoundPicture] = field(default_factory=list)
    unplaced: list[Path] = field(default_factory=list)


def find_files(folder: Path) -> Found:
    found, pictures, polygons = Found(folder), [], []
    for file in _files(folder):
        suffix = file.suffix.lower()
        if suffix in VIDEO_SUFFIXES and EYE_CAMERAS.isdisjoint(all_words(file.stem.lower())):
            found.videos.append(file)
        elif suffix in PICTURE_SUFFIXES:
            pictures.append(file)
        elif suffix == ".json" and any(
            k in (folder / file).read_bytes() for k in (b'"shapes"', b'"annotations"')
        ):
            polygons.append(file)
        elif suffix in TABLE_SUFFIXES:
            _add_table(found, file)
    _add_pictures(found, pictures, polygons)
    return found


def _files(folder: Path) -> Iterator[Path]:
    count = 0
    for parent, folders, names in os.walk(folder):
        is_output = Path(parent) != folder and (WORK_FOLDER in folders or TRACK_FILE in names)
        folders[:] = sorted(
            f for f in folders if not (is_output or f.startswith(".") or f.endswith("corrections"))
        )
        if (count := count + len(names)) > MAX_FILES:
            raise InputError(f"{folder}: it holds over {MAX_FILES} files; name the study's own folder")
        for name in () if is_output else sorted(names):
            if not name.startswith("."):
                yield Path(parent, name).relative_to(folder)


def _add_table(found: Found, file: Path) -> None:
    with suppress(InputError):
        table = read_fixations(found.folder / file)
        if "time_ms" not in table:  # Those rows would be samples.
            found.tables[file] = list(table["location"].dropna().unique()) if "location" in table else []
        return
    if not is_gaze_export(found.folder / file):
        return
    try:
        read = read_recordings(found.folder / file)
    except InputError:
        found.trials.append(Trial(file))  # It may only lack the video's size; if not, `etg check` says why.
        return
    usable = [one for one in read if one.coordinates in ("scene", None) and len(one.samples)]
    for one in usable:
        named = {"participant": one.participant, "trial": one.trial} if len(usable) > 1 else {}
        choice = tuple((key, value) for key, value in named.items() if value)
        found.trials.append(Trial(file, one.participant, one.stimulus, choice))


def _add_pictures(found: Found, files: list[Path], polygons: list[Path]) -> None:
    roles = {file: None if _is_photograph_of_text(found.folder, file) else role(file) for file in files}
    coloured = {
        file.with_suffix("") for file in files if not roles[file] and _has_colour(found.folder / file)
    }
    for file in files:
        if not roles[file] and file.with_suffix("") in coloured and not _has_colour(found.folder / file):
            roles[file] = "mask"
    roles |= dict.fromkeys(polygons, "regions")
    owners: dict[Path, FoundPicture] = {}
    for file in (file for file in files if not roles[file]):
        same = (
            p for p in found.pictures if filecmp.cmp(found.folder / file, found.folder / p.copies[0], False)
        )
        if not (picture := next(same, None)):
            found.pictures.append(picture := FoundPicture("", []))
        picture.copies.append(file)
        owners[file] = picture
    for picture in found.pictures:
        picture.name = _location_name(picture.copies, found.pictures)
    for key in ROLES:
        candidates = [file for file in roles if roles[file] == key]
        pairs = pair_up(candidates, list(owners), likeness)
        for file, panorama in pairs.items():
            owners[panorama].others.setdefault(key, file)
        for file in candidates:
            if file not in pairs and not _shared(found, key, file, len(candidates)):
                found.unplaced.append(file)


def _shared(found: Found, key: str, file: Path, rivals: int) -> bool:
    """Give a COCO file to the pictures that it names, and a lone icon to those that have a target."""
    content = (found.folder / file).read_bytes() if file.suffix.lower() == ".json" else b""
    is_lone_icon = (key, rivals) == ("target_icon", 1)
    takers = [
        picture
        for picture in found.pictures
        if any(f'{start}{picture.copies[0].name}"'.encode() in content for start in '"/\\')
        or (is_lone_icon and "target_picture" in picture.others)
    ]
    for picture in takers:
        picture.others.setdefault(key, file)
    return bool(takers)


def _is_photograph_of_text(folder: Path, file: Path) -> bool:
    says_only_text = role(file) == "mask" and "mask" not in file.as_posix().lower()
    return says_only_text and file.suffix.lower() in (".jpg", ".jpeg") and _has_colour(folder / file)


def _has_colour(path: Path) -> bool:
    with suppress(InputError), opened(path) as image:
        return image.mode not in ("1", "L", "LA", "P")
    return True


def _location_name(copies: list[Path], pictures: list[FoundPicture]) -> str:
    file, taken = copies[0], {picture.name.casefold() for picture in pictures} | {OVERALL}
    own = file.stem if words(Path(file.name)) or not words(file) else file.parent.name
    if not all(within(words(Path(own)), words(copy)) for copy in copies):
        # Each recording has a copy, and one recording's name would do for no place.
        shared = set.intersection(*(set(words(copy)) for copy in copies))
        own = "_".join(word for word in all_words(str(file.with_suffix(""))) if word.casefold() in shared)
        if not own or own.casefold() in taken:
            return next(
                name
                for number in itertools.count(1)
                if (name := f"{own or 'location'}_{number}").casefold() not in taken
            )
    if set(all_words(own.lower())) & set(PANORAMA_WORDS):
        own = "_".join(word for word in all_words(own) if word.lower() not in PANORAMA_WORDS) or own
    return own if own.casefold() not in taken else file.as_posix().replace("/", "_")

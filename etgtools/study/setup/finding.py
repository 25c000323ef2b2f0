"""Sort a folder's files into videos, gaze, pictures with their masks and regions, and fixation tables."""

import filecmp
import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from etgtools.engine.cache import WORK_FOLDER
from etgtools.files.fixations import read_fixations
from etgtools.files.images import PICTURE_SUFFIXES, opened
from etgtools.files.tables import TableFile
from etgtools.files.text import TABLE_SUFFIXES
from etgtools.mapping.track_file import TRACK_FILE
from etgtools.recordings import is_gaze_export, read_recordings
from etgtools.recordings.reading import vendors_videos
from etgtools.recordings.video_parts import VIDEO_SUFFIXES
from etgtools.study.setup.vendors import CLUTTER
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

EYE_CAMERAS = {"eye0", "eye1", "eyevideo", "eyesstream", "sensor"}
ANY_SIZE_PX = 1280, 720  # Some exports cannot be read without one, but positions do not matter here.
MAX_FILES = 100_000


@dataclass(frozen=True)
class Trial:
    """Scene gaze in an export. `choice` holds the reading options that pick it from among several.

    `videos` lie where its vendor puts them, best first.
    """

    file: Path
    participant: str | None = None
    stimulus: str | None = None
    choice: tuple[tuple[str, str], ...] = ()
    videos: tuple[Path, ...] = ()
    markers: tuple[str, ...] = ()
    is_name_sure: bool = False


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
    mapped_by_vendor: set[Path] = field(default_factory=set)
    trial_sheets: list[Path] = field(default_factory=list)
    other_tables: list[Path] = field(default_factory=list)
    unplaced: list[Path] = field(default_factory=list)


def find_files(folder: Path) -> Found:
    found, pictures, polygons = Found(folder), [], []
    for file in _files(folder):
        suffix = file.suffix.lower()
        if CLUTTER.fullmatch(file.as_posix()):
            continue
        if suffix in VIDEO_SUFFIXES and EYE_CAMERAS.isdisjoint(all_words(file.stem.lower())):
            found.videos.append(file)
        elif suffix in PICTURE_SUFFIXES:
            pictures.append(file)
        elif suffix == ".json" and any(
            k in (folder / file).read_bytes() for k in (b'"shapes"', b'"annotations"')
        ):
            polygons.append(file)
        elif suffix in (*TABLE_SUFFIXES, ".gz"):
            _add_table(found, file)
        elif suffix == ".raw" and is_gaze_export(folder / file):
            _add_export(found, file)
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
            if not name.startswith((".", "~$")):  # The second is Excel's lock on an open workbook.
                yield Path(parent, name).relative_to(folder)


def _add_table(found: Found, file: Path) -> None:
    path = found.folder / file
    with suppress(InputError):
        table = read_fixations(path)
        if "time_ms" not in table:  # Those rows would be samples.
            found.tables[file] = list(table["location"].dropna().unique()) if "location" in table else []
        return
    if is_gaze_export(path):
        _add_export(found, file)
    elif "trial" in file.stem.casefold():
        with suppress(InputError):
            if any(map(TableFile.open(path).header.has, ("start_ms", "start"))):
                found.trial_sheets.append(file)
    else:
        found.other_tables.append(file)


def _add_export(found: Found, file: Path) -> None:
    path, root = found.folder / file, found.folder.resolve()
    if file.suffix == ".raw":  # A native recording has several such files, and its folder stands for them.
        file = file.parent
        if any(trial.file == file for trial in found.trials):
            return
    inside = (video.parent.resolve() / video.name for video in vendors_videos(path))
    videos = tuple(video.relative_to(root) for video in inside if video.is_relative_to(root))
    try:
        read = read_recordings(path, frame_size_px=ANY_SIZE_PX)
    except InputError:
        found.trials.append(Trial(file, videos=videos))  # `etg check` says why.
        return
    mapped = [one for one in read if one.coordinates == "reference"]
    # The Reference Image Mapper's gaze has the same fixations as the table beside it.
    if mapped and not (file.name == "gaze.csv" and path.with_name("fixations.csv").is_file()):
        found.tables[file] = list({PureWindowsPath(one.stimulus).name: 0 for one in mapped if one.stimulus})
        found.mapped_by_vendor.add(file)
    usable = [one for one in read if one.coordinates in ("scene", None) and len(one.samples)]
    for one in usable:
        named = {"participant": one.participant, "trial": one.trial} if len(usable) > 1 else {}
        choice = tuple((key, value) for key, value in named.items() if value)
        markers = () if one.markers is None else tuple(one.markers["name"].unique())
        is_name_sure = one.device.startswith("Tobii Pro Glasses")  # They ask for a name with each recording.
        found.trials.append(Trial(file, one.participant, one.stimulus, choice, videos, markers, is_name_sure))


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

"""Write a first, commented `study.toml`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from etgtools.files.writing import write_text
from etgtools.problems import Problem, Problems
from etgtools.recordings import read_mapped_fixations
from etgtools.recordings.mapped import vendors_projection
from etgtools.recordings.trials import marker_pattern
from etgtools.study.checks import trial_problems
from etgtools.study.definition import FORMAT_VERSION, STUDY_FILE, Projection, Study
from etgtools.study.inspection import scene_without_video
from etgtools.study.loading import parse_study
from etgtools.study.setup.finding import Found, FoundPicture, find_files
from etgtools.study.setup.markers import proposed_rules
from etgtools.study.setup.pairing import Paired, location_by_name, pair_recordings
from etgtools.study.setup.participants import find_sheet
from gazemodel.errors import InputError

GEOMETRY_HELP = """
# How the pictures were projected (equirectangular, cylindrical or flat), and their width in degrees.
# A location can state its own. Leave both out to have them worked out from the videos."""
LOCATION_HELP = """
# A location can have: mask (text, white on black), regions (LabelMe, COCO or a label image),
# target_picture and target_icon (previews of what is searched for), projection and width_deg."""
RECORDING_HELP = """
# For a walk, location is a list. A recording can have: task; start_ms and end_ms, to trim it to its trial;
# exclude = "why"; for a search, target (a region's name), response_ms and condition; and
# calibration_check = [{ start_ms = 0, end_ms = 500, pano_x = 100, pano_y = 100 }]."""
TRIALS_HELP = """
# Long recordings are cut into trials between markers, which `etg convert GAZE --markers` lists. In start
# and end, {task}, {condition}, {location}, {target} and {trial} take that part of a marker's name."""
SETTINGS = """
# The settings below are the defaults.

[quality]
# exclude = false  # true leaves out recordings that are past a limit
# max_loss_pct = 10
# max_error_deg = 1

[events]
# method = "dispersion"  # or begaze, velocity, vendor

[simulation]
# task = "search"  # or free; for people whose own task begins with neither word
# variants = ["G-U-N", "S-U-N", "S-G-N", "S-S-N", "S-S-A", "S-S-P", "fitted-A", "fitted-P", "Itti-Koch"]

[analysis]
# region_margin_deg = 0
"""


def init_study(
    folder: Path | str, projection: Projection | None = None, width_deg: float | None = None
) -> tuple[Study, list[Problem]]:
    """Write a `study.toml` for the files in a folder. Returns it, and what is left for a person to settle.

    `projection` and `width_deg`, in degrees, hold for pictures that no video and no tag describes.

    Files are paired by these rules:

    - Gaze exports and fixation tables are recognised by their content. One export may hold many people.
    - A video's gaze is found by the vendor's own layout, where the longest of overlapping exports counts.
      Failing that, it is found by the same name or folder (ignoring words such as `scene` and `gaze`), then
      by the video's name inside a BeGaze export, then by one name containing the other, and last by the
      export's name for the person appearing in the video's name.
    - A recording's location is the picture whose name is in its path, or else the pictures that its frames
      match. Identical copies of a picture are one location, named by what their paths share.
    - Masks, regions and targets have their picture's name, with `mask` or `text`, `regions` or `aoi`, and
      `target` or `icon` in the name of the file or its folder. LabelMe and COCO files are known by content.
    - The participant comes from Tobii's own file, a part of the path like `P01` or `sub-3`, the export's name
      for the person, or the rest of the path, in that order.
    - The task is what is left of the name, if it starts with `free` or `search` or several people share it.
    - `[trials]` is proposed if markers come in pairs, or if a sheet has `trial` in its name.

    >>> study, problems = init_study("my_study")
    """
    folder = Path(folder)
    file = folder / STUDY_FILE
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; name the one that holds the study's files")
    if file.exists():
        raise InputError(f"{file}: it exists already; edit it, or move it away to start again")
    found = find_files(folder)
    recordings = pair_recordings(found)
    # Beside videos, a fixation table is more likely an earlier result than more data.
    tables = {} if recordings else {table: _pictures_of(table, found) for table in found.tables}
    if not (recordings or tables):
        raise InputError(
            f"{folder}: found {len(found.videos)} videos, {len(found.trials)} gaze exports and no fixation "
            "table; give each video and its export the same name, or add a table with pano_x and pano_y"
        )
    if not found.pictures:
        advice = "add each location's picture as a JPEG or PNG file"
        if recordings:
            advice += (
                ". If the wearers stood and looked around, make it from one or a few videos of that spot:\n"
                f'  etg stitch "{folder / recordings[0].video}" -o "{folder / "place.jpg"}"'
            )
        raise InputError(f"{folder}: found no panorama; {advice}")
    rules = _trial_rules(found, recordings)
    moves = "{location}" in str(rules.get("start")) or "file" in rules
    for one in recordings if moves and "file" not in rules else ():
        one.locations = one.locations[:1] or found.pictures[:1]  # Each trial's marker names its own.
    needed = [
        *(picture for one in recordings for picture in one.locations),
        *(one for pictures in tables.values() for one in pictures),
    ]
    is_all_placed = not moves and all(one.locations for one in recordings) and all(tables.values())
    pictures = [picture for picture in found.pictures if picture in needed or not is_all_placed]
    sheet = find_sheet(folder, found.other_tables, _participants(folder, recordings, tables))
    lines = _lines(found, pictures, recordings, tables, rules, sheet, projection, width_deg)
    write_text(file, "\n".join(lines))
    study, mistakes = parse_study(folder)
    left_over = _left_over(found, pictures, recordings, tables)
    return study, Problems(
        [*mistakes, *trial_problems(study), *left_over, *_unknown_geometry(study)]
    ).grouped()


def _participants(folder: Path, recordings: list[Paired], tables: Iterable[Path]) -> list[str]:
    names = [one.participant for one in recordings]
    for table in tables:
        with suppress(InputError, KeyError):
            names += read_mapped_fixations(folder / table)["participant"].dropna().unique().tolist()
    return list(dict.fromkeys(names))


def _trial_rules(found: Found, recordings: list[Paired]) -> dict[str, object]:
    if recordings and len(found.trial_sheets) == 1:
        return {"file": found.trial_sheets[0]}
    markers = (name for one in recordings for name in one.trial.markers)
    rules = proposed_rules(markers, [picture.name for picture in found.pictures] * (len(found.pictures) > 1))
    starts = marker_pattern(str(rules.get("start", ""))).fullmatch
    # A stray pair of markers in a few recordings must not leave out all the others.
    return (
        rules if 2 * sum(any(map(starts, one.trial.markers)) for one in recordings) > len(recordings) else {}
    )


def _pictures_of(table: Path, found: Found) -> list[FoundPicture]:
    if not found.tables[table]:
        return list(filter(None, [location_by_name(found.pictures, table)]))
    named = {name.casefold() for name in found.tables[table]}
    fitting = [one for one in found.pictures if named & {one.name.casefold(), one.copies[0].name.casefold()}]
    for picture in found.pictures:
        stem = picture.copies[0].stem
        if picture not in fitting and stem.casefold() in named:
            picture.name = stem
            fitting.append(picture)
    if not fitting and len(named) == len(found.pictures) == 1:
        found.pictures[0].name = found.tables[table][0]
        return found.pictures
    return fitting


def _lines(
    found: Found,
    pictures: list[FoundPicture],
    recordings: list[Paired],
    tables: dict[Path, list[FoundPicture]],
    rules: dict[str, object],
    sheet: tuple[Path | None, list[str]],
    projection: Projection | None,
    width_deg: float | None,
) -> Iterator[str]:
    yield "# Written by `etg init`. Check the pairs below, then use `etg check` and `etg run`."
    yield "# Paths start from this file's folder."
    yield from _keys(format_version=FORMAT_VERSION, name=found.folder.resolve().name or None, seed=0)
    yield from _keys(participants=sheet[0]) or [
        '# participants = "participants.csv"  # a row for each person'
    ]
    yield GEOMETRY_HELP
    yield from _keys(projection=projection) or ['# projection = "equirectangular"']
    yield from _keys(width_deg=width_deg) or ["# width_deg = 360"]
    yield LOCATION_HELP
    for picture in pictures:
        yield f"\n[locations.{_toml(picture.name)}]"
        yield from _keys(panorama=picture.copies[0], **picture.others)
        if not projection and any(picture in tables.get(file, ()) for file in found.mapped_by_vendor):
            with suppress(InputError):
                yield from _keys(projection=vendors_projection(found.folder / picture.copies[0]))
    if recordings:
        yield TRIALS_HELP
        yield from ["[trials]", *_keys(**rules)] if rules else ["# [trials]", '# start = "{task}_start"']
        yield RECORDING_HELP
    for one in recordings:
        labels = {
            "name": one.name,
            "participant": one.participant,
            "location": [picture.name for picture in one.locations]
            if len(one.locations) > 1
            else one.place or None,
        }
        keys = _keys(
            **labels, task=one.task, video=one.video, gaze=one.trial.file, read=dict(one.trial.choice) or None
        )
        yield ""
        yield from (line if one.locations else f"# {line}" for line in ["[[recordings]]", *keys])
    for table, shown in tables.items():
        yield "\n[[fixation_tables]]"
        yield from _keys(file=table, location=shown[0].name if shown and not found.tables[table] else None)
    yield f"{SETTINGS}# compare = {_toml(sheet[1] or ['task'])}  # remove the first # to test these columns\n"


def _keys(**values: Any) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in values.items() if value is not None]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_keys(**value)) + " }"
    return json.dumps(value.as_posix() if isinstance(value, Path) else value, ensure_ascii=False)


def _left_over(
    found: Found,
    pictures: list[FoundPicture],
    recordings: list[Paired],
    tables: dict[Path, list[FoundPicture]],
) -> Iterator[Problem]:
    videos = {one.video for one in recordings} | {video for one in found.trials for video in one.videos}
    trials = {one.trial for one in recordings}
    doubts = {
        "no gaze export clearly belongs to this video; add it to study.toml by hand": [
            video for video in found.videos if video not in videos
        ],
        "no video clearly belongs to this gaze; add it to study.toml by hand": [
            trial.file
            for trial in found.trials
            if not (trial in trials or trial.videos or trial.file in tables)
        ],
        "its location is unclear; complete its commented-out entry in study.toml": [
            one.video for one in recordings if not one.locations
        ],
        "its pictures are unclear; name its location in study.toml": [
            t for t, shown in tables.items() if not shown
        ],
        "no picture clearly belongs to it; add it to its location in study.toml": found.unplaced,
    }
    unused = [table for table in found.tables if table not in tables]
    unused += [trial.file for trial in found.trials if trial.videos and trial not in trials]
    unused += [picture.copies[0] for picture in found.pictures if picture not in pictures]
    yield from (Problem("warning", str(file), message) for message, files in doubts.items() for file in files)
    yield from (Problem("note", str(file), "not used") for file in unused)


def _unknown_geometry(study: Study) -> Iterator[Problem]:
    for name in study.locations if study.fixation_tables else ():
        try:
            scene_without_video(study, name)
        except InputError:
            advice = "without a video its projection and width_deg must be set in study.toml; see `etg check`"
            yield Problem("warning", f"location {name}", advice)

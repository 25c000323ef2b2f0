"""What the commands that take a picture and its fixations read alike."""

import filecmp
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import typer

from etgtools.cli.options import Stated, size_px
from etgtools.files.names import location_folder
from etgtools.files.scenes import SCENE_FILE, resolve_scene
from etgtools.location import Location
from etgtools.recordings.mapped import is_vendors, read_mapped_fixations, table_file, vendors_projection
from etgtools.results import location_files
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.fixations import SIZE_COLUMNS
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene.polygons import region_runs
from gazemodel.scoring.table_checks import at_location, recordings_apart, refuse_other_size, scaled_to
from gazemodel.scoring.trials import count_fixations, on_picture


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before a fault that is found in its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def with_scene_file(tables: Sequence[Path], name: str | None) -> list[Path]:
    """The tables that have a `scene.json` beside them. A study's results hold a copy for each location."""
    copies = ((path.parent / location_folder(name or "") / path.name, path) for path in tables)
    found = (copy if name and copy.is_file() else path for copy, path in copies)
    return [path for path in found if path.with_name(SCENE_FILE).is_file()]


def open_location(
    picture: Path,
    tables: Sequence[Path],
    stated: Stated,
    needs_degrees: bool = False,
    mask: Path | None = None,
    regions: Path | None = None,
    read: bool = True,
) -> Location:
    """The picture with the scene that its tables were mapped on and, if they are `read`, their fixations."""
    tables, (name, projection, width_deg, _) = list(map(table_file, tables)), stated
    described = [] if stated.fixations_size else with_scene_file(tables, name)
    resolve = partial(resolve_scene, picture)
    for path in described:
        if path.name == "fixations.csv":  # As mapped: only `fixations_size` makes another size fit.
            resolve(beside=path)
    if not (projection or described) and picture not in tables and all(map(is_vendors, tables)):
        projection = vendors_projection(picture)
    scene, *others = [resolve(projection, width_deg, path) for path in described] or [
        resolve(projection, width_deg)
    ]
    for path, other in zip(described[1:], others, strict=True):
        widths_deg = other.width_deg or 0, scene.width_deg or 0
        if other.projection != scene.projection or not math.isclose(*widths_deg, rel_tol=0.02):
            raise InputError(
                f"{path}: its {SCENE_FILE} differs from {described[0]}'s; give --projection and --width-deg"
            )
    if needs_degrees and scene.width_deg is None:
        raise InputError(f"{picture}: its width in degrees is unknown; give --width-deg")
    for path in tables:
        _refuse_other_location(path, name, [picture, mask, regions])
    typer.echo(f"{picture}: taken as {scene}")
    location = Location(name or picture.stem, picture, scene, mask, regions)
    for region, runs in region_runs(location.regions, scene).items():
        if not len(runs):
            typer.echo(f'{regions}: the region "{region}" covers no pixel of the picture')
    return replace(location, fixations=read_at(location, tables, stated)) if read else location


def _refuse_other_location(table: Path, name: str | None, files: Sequence[Path | None]) -> None:
    """A study's results know each location's files, and its pictures are often all of one size."""
    in_own_folder = table.resolve().parent.parent.name == "locations"
    results = table.resolve().parents[2 if in_own_folder else 0]
    known = location_files(results)
    own = [one for one in known if results / location_folder(one) == table.resolve().parent] or [name or ""]
    for file in filter(None, files if own[0] in known else ()):
        owners = [one for one, kept in known.items() if any(_same(file, other) for other in kept)]
        if owners and own[0] not in owners:
            raise InputError(
                f'{file}: in the study it belongs to "{owners[0]}", but the fixations are those of '
                f'"{own[0]}"; use that location\'s files'
            )


def _same(file: Path, other: Path | None) -> bool:
    return bool(other and file.is_file() and other.is_file() and filecmp.cmp(file, other, shallow=False))


def _refuse_other_name(location: Location, table: pd.DataFrame, name: str | None) -> None:
    """Files that are called after another of the table's locations."""
    known = table["location"].dropna().unique() if name and "location" in table else []
    for file in filter(None, (location.picture, location.mask_file, location.regions_file)):
        named = [one for one in known if re.match(rf"{re.escape(Path(one).stem)}([\W_]|$)", file.stem, re.I)]
        if named and name not in named:
            raise InputError(
                f'{file}: it is named after "{named[0]}", but --location is "{name}"; check both'
            )


def read_at(location: Location, paths: Sequence[Path], stated: Stated) -> pd.DataFrame:
    """The tables as one, with no scanpath running from file to file. Prints what is left out."""
    paths, name = list(map(table_file, paths)), stated.location
    tables = list(map(read_mapped_fixations, paths))
    for table in tables:
        _refuse_other_name(location, table, name)
    tables = [at_location(path, table, name) for path, table in zip(paths, tables, strict=True)]
    shown = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    table = pd.concat(recordings_apart(paths, tables) if len(tables) > 1 else tables, ignore_index=True)
    table = at_location(shown, table, name)
    if stated.fixations_size:
        table = scaled_to(location.scene, shown, table, size_px(stated.fixations_size, "--fixations-size"))
    if stated.fixations_size or SIZE_COLUMNS[0] in table or not with_scene_file(paths, name):
        refuse_other_size(location.picture, location.scene, shown, table)
    scored, unmapped, off_picture = count_fixations(table, location.scene).sum()
    if not scored:
        raise InputError(
            f"{shown}: none of its {len(table)} fixations has a position on {location.picture}; check both"
        )
    typer.echo(f"{shown}: {scored} fixations; left out: {unmapped} unmapped, {off_picture} off the picture")
    return table


def controls_px(location: Location, path: Path | None) -> Array | None:
    """The control points in a table, without any that belong to this same location."""
    if path is None:
        return None
    others = read_mapped_fixations(path)
    if "location" in others:
        own = {location.picture.stem, *location.fixations.get("location", [])}
        others = others[~others["location"].isin(own)]
    refuse_other_size(location.picture, location.scene, path, others)
    if not on_picture(others, location.scene).any():
        raise InputError(
            f"{path}: no fixation from other locations fits on {location.picture}; use another table"
        )
    return mapped_points_px(others)

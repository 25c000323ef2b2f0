"""What the commands that take a picture and its fixations read alike."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer

from etgtools.cli.options import Stated
from etgtools.files.fixations import read_fixations
from etgtools.files.names import location_folder
from etgtools.files.scenes import SCENE_FILE, resolve_scene
from etgtools.location import Location
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene.polygons import region_runs
from gazemodel.scoring.table_checks import at_location, recordings_apart, refuse_small_picture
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
    (name, projection, width_deg), described = stated, with_scene_file(tables, stated.location)
    for path in described:
        if path.name == "fixations.csv":  # As mapped: no option makes a picture of another size fit.
            resolve_scene(picture, beside=path)
    scene, *others = [resolve_scene(picture, projection, width_deg, path) for path in described or tables[:1]]
    for path, other in zip(described[1:], others, strict=True):
        widths_deg = other.width_deg or 0, scene.width_deg or 0
        if other.projection != scene.projection or not math.isclose(*widths_deg, rel_tol=0.02):
            raise InputError(
                f"{path}: its {SCENE_FILE} differs from {described[0]}'s; give --projection and --width-deg"
            )
    if needs_degrees and scene.width_deg is None:
        raise InputError(f"{picture}: its width in degrees is unknown; give --width-deg")
    location = Location(name or picture.stem, picture, scene, mask, regions)
    for region, runs in region_runs(location.regions, scene).items():
        if not len(runs):
            typer.echo(f'{regions}: the region "{region}" covers no pixel of the picture')
    return replace(location, fixations=read_at(location, tables, name)) if read else location


def read_at(location: Location, paths: Sequence[Path], name: str | None) -> pd.DataFrame:
    """The tables as one, with no scanpath running from file to file. Prints what is left out."""
    tables = [at_location(path, read_fixations(path), name) for path in paths]
    shown = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    table = pd.concat(recordings_apart(paths, tables) if len(tables) > 1 else tables, ignore_index=True)
    table = at_location(shown, table, name)
    if not with_scene_file(paths, name):
        refuse_small_picture(location.picture, location.scene, shown, table)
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
    others = read_fixations(path)
    if "location" in others:
        own = {location.picture.stem, *location.fixations.get("location", [])}
        others = others[~others["location"].isin(own)]
    refuse_small_picture(location.picture, location.scene, path, others)
    if not on_picture(others, location.scene).any():
        raise InputError(
            f"{path}: no fixation from other locations fits on {location.picture}; use another table"
        )
    return mapped_points_px(others)

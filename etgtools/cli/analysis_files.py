"""What the scoring commands read alike."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import typer

from etgtools.files.fixations import read_fixations
from etgtools.files.images import read_image, read_mask
from etgtools.files.places import at_location, recordings_apart, refuse_small_picture
from etgtools.files.regions import read_regions
from etgtools.files.scenes import SCENE_FILE, resolve_scene
from etgtools.study.names import file_name
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene import Projection, Scene
from gazemodel.scene.polygons import Region, region_runs
from gazemodel.scoring.trials import count_fixations, on_picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before a fault that is found in its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@dataclass(frozen=True)
class Place:
    """One picture, and the reading of files that must fit it."""

    image: Path
    scene: Scene
    is_confirmed: bool

    @classmethod
    def of(
        cls,
        image: Path,
        tables: Sequence[Path],
        projection: Projection | None,
        width_deg: float | None,
        location: str | None = None,
        needs_degrees: bool = False,
    ) -> "Place":
        tables = [_described_copy(path, location) for path in tables]
        described = [path for path in tables if (path.parent / SCENE_FILE).is_file()]
        for path in described:
            if path.name == "fixations.csv":  # As mapped: no option makes a picture of another size fit.
                resolve_scene(image, beside=path)
        scene, *others = [
            resolve_scene(image, projection, width_deg, beside=path) for path in described or tables[:1]
        ]
        for path, other in zip(described[1:], others, strict=True):
            widths_deg = other.width_deg or 0, scene.width_deg or 0
            if other.projection != scene.projection or not math.isclose(*widths_deg, rel_tol=0.02):
                raise InputError(
                    f"{path}: its {SCENE_FILE} differs from that of {described[0]}; "
                    "give --projection and --width-deg"
                )
        if needs_degrees and scene.width_deg is None:
            raise InputError(f"{image}: its width in degrees is unknown; give --width-deg")
        return cls(image, scene, is_confirmed=bool(described))

    @property
    def size_px(self) -> tuple[int, int]:
        return self.scene.width_px, self.scene.height_px

    def fixations(self, paths: Sequence[Path], location: str | None) -> pd.DataFrame:
        """The tables as one, with no scanpath running from file to file. Prints what is left out."""
        tables = [at_location(path, read_fixations(path), location) for path in paths]
        if len(tables) > 1:
            tables = recordings_apart(paths, tables)
        name = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
        table = at_location(name, pd.concat(tables, ignore_index=True), location)
        self.check_fit(name, table)
        scored, unmapped, off_picture = count_fixations(table, self.scene).sum()
        if not scored:
            raise InputError(
                f"{name}: none of its {len(table)} fixations has a position on {self.image}; check both"
            )
        typer.echo(
            f"{name}: {scored} fixations; left out: {unmapped} unmapped, {off_picture} off the picture"
        )
        return table

    def check_fit(self, name: Path | str, table: pd.DataFrame) -> None:
        if not self.is_confirmed:
            refuse_small_picture(self.image, self.scene, name, table)

    def controls_px(self, path: Path, fixations: pd.DataFrame) -> Array:
        """The control points, without any that belong to this same location."""
        others = read_fixations(path)
        if "location" in others:
            others = others[~others["location"].isin({self.image.stem, *fixations.get("location", [])})]
        self.check_fit(path, others)
        if not on_picture(others, self.scene).any():
            raise InputError(
                f"{path}: no fixation from other locations fits on {self.image}; use another table"
            )
        return mapped_points_px(others)

    def mask(self, path: Path) -> Array:
        return read_mask(path, self.size_px)

    def regions(self, path: Path) -> list[Region]:
        regions = read_regions(path, self.size_px, self.image.name)
        for name, runs in region_runs(regions, self.scene).items():
            if not len(runs):
                typer.echo(f'{path}: the region "{name}" covers no pixel of the picture')
        return regions

    def region_figure(self, regions: Sequence[Region]) -> "Figure":
        from etgtools.report.analysis_figures import region_figure

        return region_figure(read_image(self.image, max_width_px=2000), regions, self.scene)


def _described_copy(table: Path, location: str | None) -> Path:
    """A study's results hold each location's `scene.json` in a folder of its own."""
    copy = table.parent / "locations" / file_name(location or "") / table.name
    return copy if location and copy.is_file() and copy.with_name(SCENE_FILE).is_file() else table

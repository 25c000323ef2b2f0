"""What the scoring commands read and write alike."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import typer

from etgtools.files.fixations import read_fixations
from etgtools.files.images import read_image, read_mask
from etgtools.files.regions import read_regions
from etgtools.files.scenes import SCENE_FILE, resolve_scene
from etgtools.files.tables import IDENTIFIERS, read_table
from etgtools.files.writing import refuse_overwriting, write_table
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Projection, Scene
from gazemodel.scene.polygons import Region, region_runs
from gazemodel.scoring.trials import Tables, count_fixations, labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_SUFFIXES = (".png", ".pdf")
MOST_PAST_A_SEAM = 0.05
MOST_PAST_AN_EDGE = 0.25
FEW_FIXATIONS = 5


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
        needs_degrees: bool = False,
    ) -> "Place":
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
        tables = [_at_location(path, read_fixations(path), location) for path in paths]
        if len(tables) > 1:
            tables = recordings_apart(paths, tables)
        name = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
        table = _at_location(name, pd.concat(tables, ignore_index=True), location)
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
        """Catch a picture smaller than the one that the fixations are on, which a seam would hide."""
        points_px = table[["pano_x", "pano_y"]].dropna()
        beyond = int((points_px > [1.02 * side for side in self.size_px]).any(axis=1).sum())
        allowed = MOST_PAST_A_SEAM if self.scene.wraps else MOST_PAST_AN_EDGE
        if not self.is_confirmed and beyond > max(FEW_FIXATIONS, allowed * len(points_px)):
            raise InputError(
                f"{self.image}: it is {self.scene.width_px}x{self.scene.height_px} px, but {beyond} of the "
                f"{len(points_px)} fixations in {name} lie beyond that; use the size that they were mapped on"
            )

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


def recordings_apart(paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Name recordings after their files where they have no name, or the same name in two files."""
    names = [labels(table, ["recording"])["recording"].set_axis(table.index) for table in tables]
    repeated = pd.concat(name.drop_duplicates() for name in names).duplicated().any()
    return [
        table.assign(recording=name.mask(repeated | (name == ""), (f"{path} " + name).str.strip()))
        for path, table, name in zip(paths, tables, names, strict=True)
    ]


def _at_location(name: Path | str, table: pd.DataFrame, location: str | None) -> pd.DataFrame:
    found = table["location"].dropna().unique() if "location" in table else []
    listed = ", ".join(found[:5]) + (", ..." if len(found) > 5 else "")
    if location is not None and len(found):
        if location not in found:
            raise InputError(f'{name}: there is no location "{location}"; use one of {listed}')
        return table[table["location"] == location]
    if len(found) > 1:
        raise InputError(
            f"{name}: there are {len(found)} locations ({listed}) but one picture; choose with --location"
        )
    return table


def read_trials(path: Path, location: str | None, target: str | None) -> pd.DataFrame:
    """Search trials. A blank among filled cells, as merged cells leave, is refused and not guessed."""
    text = [name for name in (*IDENTIFIERS, "target", "condition") if name != "trial"]
    trials = read_table(path, [] if target else ["target"], ["trial", "trial_start_ms", "response_ms"], text)
    trials = _at_location(path, trials.assign(target=target) if target else trials, location)
    for name, cells in trials.filter(["target", "condition", "trial_start_ms"]).items():
        if cells.isna().any() and cells.notna().any():
            raise InputError(
                f"{path}: trial {cells.isna().idxmax() + 1} has no {name}; fill it in, or delete the row"
            )
    return trials


def write_results(
    folder: Path,
    tables: Tables,
    with_figures: bool,
    inputs: Sequence[Path | None],
    more_figures: Mapping[str, Callable[[], "Figure"]] | None = None,
) -> None:
    if folder.suffix.lower() == ".csv" or folder.is_file():
        raise InputError(f"{folder}: this command writes several files; name a folder for them")
    figures: dict[str, Callable[[], Figure]] = {}
    if with_figures:
        from etgtools.report.analysis_figures import analysis_figures
        from etgtools.report.style import save_for_print

        figures = {one.name: one.draw for one in analysis_figures(tables)} | dict(more_figures or {})
    for name in [f"{name}.csv" for name in tables] + [
        name + suffix for name in figures for suffix in FIGURE_SUFFIXES
    ]:
        refuse_overwriting(folder / name, *inputs)
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    for name, draw in figures.items():
        save_for_print(draw(), folder, name)
    typer.echo(
        f"{folder}: {', '.join(f'{name}.csv' for name in tables)}"
        + f" and {len(figures)} figures" * with_figures
    )

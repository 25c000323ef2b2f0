"""A location: a picture of a place, with its projection, its text mask, its regions and the gaze on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from etgtools.files.images import read_image, read_mask
from etgtools.files.regions import read_regions
from etgtools.files.scenes import resolve_scene
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import GazeModel, TextSource, learn_model
from gazemodel.scene import Projection, Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.relaxation import RelaxationMap, score_sources
from gazemodel.scoring.trials import Tables
from gazemodel.simulation import PreparedScene, Variant, likelihood, prepare_scene, simulate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["HitRates", "InputError", "Location", "Variant"]


@dataclass(frozen=True, eq=False, repr=False)
class Location:
    """A panorama or flat picture, and all that belongs to it. Files are read when they are needed.

    `scene` is the picture's size and projection, `fixations` those of the people who viewed it, and
    `model` what was learned from them. Take one from `load_results`, or make one with `Location.open`.

    >>> street = Location.open("street.jpg", mask="street_text.png")
    >>> street.score(people=read_fixations("fixations.csv"), model=street.simulate()).plot()
    """

    name: str
    picture: Path
    scene: Scene
    mask_file: Path | None = None
    regions_file: Path | None = None
    drawn_regions: Sequence[Region] = ()
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)
    model: GazeModel | None = None
    mask_is_drafted: bool = False  # By a text detector, whose models it then favours.

    @classmethod
    def open(
        cls,
        picture: Path | str,
        mask: Path | str | None = None,
        regions: Path | str | None = None,
        projection: Projection | None = None,
        width_deg: float | None = None,
    ) -> "Location":
        """A location from its files, named after the picture.

        `mask` shows the text, white on black. `regions` is a LabelMe or COCO file, or a label image.
        `projection` and `width_deg`, the picture's width in degrees, are needed unless it tells them.
        """
        mask, regions = (Path(file) if file else None for file in (mask, regions))
        return cls(
            Path(picture).stem, Path(picture), resolve_scene(picture, projection, width_deg), mask, regions
        )

    @property
    def size_px(self) -> tuple[int, int]:
        return self.scene.width_px, self.scene.height_px

    def image(self, max_width_px: int | None = None) -> Array:
        """The picture's RGB pixels, scaled down to `max_width_px`."""
        return read_image(self.picture, max_width_px)

    def mask(self) -> Array | None:
        """True where there is text; None if the location has no mask."""
        return read_mask(self.mask_file, self.size_px) if self.mask_file else None

    @cached_property
    def regions(self) -> list[Region]:
        """Those of the file, and those drawn in review."""
        filed = read_regions(self.regions_file, self.size_px, self.picture.name) if self.regions_file else []
        return [*filed, *self.drawn_regions]

    @cached_property
    def prepared(self) -> PreparedScene:
        """The picture as simulated observers see it. This takes a few seconds, once."""
        return prepare_scene(self.image(), self.scene, self.mask())

    def learn(self, fixations: pd.DataFrame | None = None) -> GazeModel:
        """Learn how gaze moves here, from the location's own fixations or from those given."""
        return learn_model(self._own(fixations), self.scene)

    def simulate(
        self, model: GazeModel | None = None, text: TextSource = "detector", **options: Any
    ) -> pd.DataFrame:
        """A fixation table of observers who follow `model`, by default the location's own.

        They find the text themselves, unless `text="mask"` shows it to them and makes them oracles. The other
        options, such as `observers`, `fixations`, `task` and `seed`, are those of
        `gazemodel.simulation.simulate`.
        """
        return simulate(self.prepared, model or self.model, text=text, **options)

    def likelihood(
        self,
        fixations: pd.DataFrame | None = None,
        model: GazeModel | None = None,
        text: TextSource = "detector",
    ) -> pd.DataFrame:
        """The fixations with `bits`: how much better than uniform a fitted `model` predicts each one.

        Without a model it is the shipped fit to free viewing. See `gazemodel.simulation.likelihood`.
        """
        return likelihood(self.prepared, self._own(fixations), model, text)

    def score(self, **sources: pd.DataFrame) -> "HitRates":
        """How near to text each table's fixations fall. Name the participants' table `people`."""
        if (mask := self.mask()) is None:
            raise InputError(f"{self.name}: this location has no text mask, so it has no hit rates")
        tables = {name: self._own(table) for name, table in (sources or {"people": self.fixations}).items()}
        scores = score_sources({self.name: (RelaxationMap(mask, self.scene), tables)})
        return HitRates(scores[scores["location"] == self.name])

    def dwell(self, fixations: pd.DataFrame | None = None, margin_deg: float = 0) -> Tables:
        """The tables of `etg regions`, by name. A region reaches `margin_deg` past its outline."""
        return analyse_regions(self._own(fixations), self.regions, self.scene, margin_deg)

    def heat_map(self, fixations: pd.DataFrame | None = None, by: str | None = None) -> "Figure":
        """A heat map of the fixations, with a panel for each value of the column `by`, such as "task"."""
        from etgtools.plots.gaze import heat_map_figure

        table = self._own(fixations)
        panels = {f"{by}: {name}": rows for name, rows in table.groupby(by)} if by else {self.name: table}
        return heat_map_figure(self.picture, self.scene, panels)

    def scanpaths(self, fixations: pd.DataFrame | None = None) -> "Figure":
        """The first scanpath of each of the first few participants."""
        from etgtools.plots.gaze import first_scanpaths, scanpath_figure

        return scanpath_figure(self.picture, self.scene, {self.name: first_scanpaths(self._own(fixations))})

    def region_map(self) -> "Figure":
        """The regions on the picture, as they are scored."""
        from etgtools.plots.overlays import region_figure

        return region_figure(self.image(1400), self.regions, self.scene)

    plot = heat_map

    def _own(self, fixations: pd.DataFrame | None) -> pd.DataFrame:
        """The rows that lie here. Another location's pixels mean nothing on this picture."""
        table = self.fixations if fixations is None else fixations
        if "location" in table:
            named = table["location"] == self.name  # `etg simulate` knows only the picture's name.
            table = table[named if named.any() else table["location"] == self.picture.stem]
        if table.empty:
            raise InputError(f"none of the fixations is at the location {self.name!r}; give some that are")
        return table

    def __repr__(self) -> str:
        has = [", text mask"] * bool(self.mask_file) + [", regions"] * bool(
            self.regions_file or self.drawn_regions
        )
        return f"<Location {self.name}: {self.scene}; {len(self.fixations):,} fixations{''.join(has)}>"


@dataclass(frozen=True, eq=False, repr=False)
class HitRates:
    """The hit rates of some sources at one location. `table` has the columns of `scores.csv`."""

    table: pd.DataFrame

    def by_level(self) -> pd.DataFrame:
        """A row for each source, and a column for each relaxation level in percent."""
        return self.table.pivot_table("hit_rate", "source", "level_pct", sort=False).round(3)

    def plot(self) -> "Figure":
        from etgtools.plots.scores import relaxation_curves

        return relaxation_curves(self.table)

    def __repr__(self) -> str:
        return self.by_level().to_string()

    def _repr_html_(self) -> str:
        return self.by_level().to_html()

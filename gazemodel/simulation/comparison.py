"""Simulate every variant beside the people of a study, cross-validated over participants.

Each simulated observer stands in for one person, and runs on parameters learned without that person.
`learn_fold` and `simulate_location` can be cached and run in any order and on any number of workers.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.learn import FEWEST_SACCADES
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scene.rasters import resampled
from gazemodel.simulation.comparison_settings import ComparisonSettings
from gazemodel.simulation.fitted import draw_durations, fitted_walker
from gazemodel.simulation.folds import (
    Fold,
    fits_of,
    fold_count,
    fold_numbers,
    learn_fold,
    without_people,
)
from gazemodel.simulation.forager import foraging_walker
from gazemodel.simulation.landscape import build_landscape, rewarded
from gazemodel.simulation.settings import TASKS
from gazemodel.simulation.variants import DEFAULT_VARIANTS, Variant, refuse_taken_name, variant_label
from gazemodel.simulation.viewed import ViewedScene, starts_like
from gazemodel.simulation.walk import Observers
from gazemodel.simulation.winner_take_all import winner_take_all

__all__ = [
    "DEFAULT_VARIANTS",
    "ComparisonSettings",
    "Fold",
    "Location",
    "SimulatedVariants",
    "ViewedScene",
    "compare",
    "fold_count",
    "learn_fold",
    "simulate_location",
    "variant_label",
]

Location = ViewedScene  # The name under which the manual of 0.1.0 imports it.
COLUMNS = [
    "source",
    "location",
    "participant",
    "task",
    "observer",
    "recording",
    "pano_x",
    "pano_y",
    "duration_ms",
]


@dataclass(frozen=True, eq=False)
class SimulatedVariants:
    """Simulated fixations by `source`, and sentences that say what could not be simulated and why."""

    fixations: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        sources = ", ".join(self.fixations["source"].unique())
        return f"<SimulatedVariants: {len(self.fixations):,} fixations of {sources}; {len(self.notes)} notes>"


def compare(
    locations: Sequence[ViewedScene], settings: ComparisonSettings = ComparisonSettings()
) -> SimulatedVariants:
    """Simulate every variant at every location, with parameters learned from other people.

    Args:
        locations: The pictures, each with its people's fixations.
        settings: The variants, the number of folds and the seed.

    Example:
        >>> result = compare([ViewedScene("street", prepared, people)], ComparisonSettings(("S-S-A",)))
        >>> result.fixations.groupby("source").size()
    """
    folds = [learn_fold(locations, fold, settings) for fold in range(fold_count(locations, settings))]
    pieces = [simulate_location(location, folds, settings) for location in locations]
    return SimulatedVariants(
        _joined([piece.fixations for piece in pieces]), [note for piece in pieces for note in piece.notes]
    )


def simulate_location(
    location: ViewedScene,
    folds: Sequence[Fold],
    settings: ComparisonSettings = ComparisonSettings(),
    only: Collection[str] | None = None,
) -> SimulatedVariants:
    """Simulate each variant for every person here or for none, so that all face the same people.

    `only` names some of the variants and maps. They come out as they would among all, and so do the notes.
    """
    trials = _trials(location, folds, settings)
    if trials.empty:
        return SimulatedVariants(
            _joined([]), [f"{location.name}: no model was simulated, since no fixation lies on the picture."]
        )
    matched = _MatchedObservers(location, [folds[n] for n in np.unique(trials["fold"])], trials, settings)
    tables, left_out = [], defaultdict(list)
    for variant in settings.all_variants:
        if reason := matched.obstacle(variant):
            left_out[reason].append(variant.code)
        elif only is None or variant.code in only:
            tables.append(matched.simulated(variant))
    for name, values in location.saliency_maps.items():
        if only is None or name in only:
            tables.append(matched.drawn_from(name, values))
    notes = [
        f"{location.name}: {', '.join(codes)} left out, since {reason}." for reason, codes in left_out.items()
    ]
    return SimulatedVariants(_joined(tables), notes)


class _MatchedObservers:
    """The observers of one location, and what its variants share."""

    def __init__(
        self, location: ViewedScene, folds: list[Fold], trials: pd.DataFrame, settings: ComparisonSettings
    ) -> None:
        self.name, self.prepared, self.folds, self.settings = (
            location.name,
            location.prepared,
            folds,
            settings,
        )
        self.people = trials["participant"].nunique(dropna=False)
        repeats = settings.repeats_for(trials["fixations"].sum())
        self.trials = trials.loc[trials.index.repeat(repeats)].reset_index(drop=True)
        self.landscape = cache(partial(build_landscape, self.prepared))

        models = np.unique(self.trials["fold"], return_inverse=True)[1]
        starts_px, rng = np.empty((len(models), 2)), np.random.default_rng(settings.seed_for(self.name))
        for number, fold in enumerate(folds):
            others = without_people(location, fold.held_out).fixations
            starts_px[models == number] = starts_like(
                others, self.prepared.scene, (models == number).sum(), rng
            )
        self.observers = Observers(starts_px, self.trials["fixations"].to_numpy(), models)
        self.owners = np.repeat(np.arange(len(models)), self.observers.fixation_counts)

    def obstacle(self, variant: Variant) -> str | None:
        """Why the variant cannot be simulated here, if so."""
        for source in variant.text_sources:
            if source not in self.prepared.text:
                return f"there is no text {source}"
        rule = "a model is never scored against the people it learned from"
        if variant.learns("S") and any(self.name not in fold.specific for fold in self.folds):
            if self.people == 1:
                return f"only one participant looked here and {rule}"
            if (fewest := min(fold.saccade_counts[self.name] for fold in self.folds)) >= FEWEST_SACCADES:
                return "the saccades here are too alike to split into short and long"
            return (
                f"{rule}, and the others made as few as {fewest} saccades here ({FEWEST_SACCADES} are needed)"
            )
        lacks_generic = variant.learns("G") and any(fold.generic is None for fold in self.folds)
        if lacks_generic or (variant.is_fitted and not fits_of(variant, self.folds)):
            return f"{rule}, and the study's other people made fewer than {FEWEST_SACCADES} saccades"
        return None

    def simulated(self, variant: Variant) -> pd.DataFrame:
        rng = np.random.default_rng(self.settings.seed_for(self.name, variant.code))
        settings, counts = variant.settings or self.settings.simulation, self.observers.fixation_counts
        points_px, duration_ms = np.empty((len(self.owners), 2)), np.full(len(self.owners), np.nan)
        if variant.kind == "itti-koch":
            path_px = winner_take_all(self.prepared, counts.max(), settings)
            points_px = np.concatenate([path_px[:count] for count in counts])
        elif variant.is_fitted and variant.sight:
            fits = fits_of(variant, self.folds)
            points_px = fitted_walker(self.prepared, variant.sight, fits, settings).scanpaths(
                self.observers, rng
            )
            for number, fit in enumerate(fits):
                if fit.durations:
                    own = self.observers.models[self.owners] == number
                    duration_ms[own] = draw_durations(
                        self.prepared, variant.sight, fit.durations, points_px[own], rng
                    )
        else:
            models = [variant.model(fold.generic, fold.specific.get(self.name)) for fold in self.folds]
            # The task changes only what text is worth, so an observer that knows none needs no task.
            tasks = (
                self.trials["model_task"].to_numpy()
                if variant.text_sources
                else np.full(len(counts), "search")
            )
            for task in np.unique(tasks):
                seen = self.landscape(TASKS[task if variant.sight else "search"], variant.sight, settings)
                landscape = rewarded(seen, TASKS[task], variant.reward, settings)
                doing = self.observers[tasks == task]
                walker = foraging_walker(landscape, models, settings, doing, rng)
                points_px[(tasks == task)[self.owners]] = walker.scanpaths(doing, rng)
        return self._table(variant.code, points_px, duration_ms)

    def drawn_from(self, name: str, saliency: Array) -> pd.DataFrame:
        """Fixations that fall on each place in proportion to the map, each regardless of the last."""
        refuse_taken_name(name)
        rng, grid = np.random.default_rng(self.settings.seed_for(self.name, name)), self.prepared.grid
        values = resampled(saliency.astype(np.float32), grid)
        chances = ((values - values.min() + 1e-30) * grid.pixel_areas()).ravel()
        cells = rng.choice(chances.size, len(self.owners), p=chances / chances.sum())
        points_px = np.stack(np.divmod(cells, grid.width_px)[::-1], axis=-1) + rng.uniform(
            -0.5, 0.5, (len(cells), 2)
        )
        return self._table(name, grid.rescaled(points_px, self.prepared.scene), np.nan)

    def _table(self, source: str, points_px: Array, duration_ms: Array | float) -> pd.DataFrame:
        labels = [self.trials[name].array.take(self.owners) for name in ("participant", "task")]
        cells = [source, self.name, *labels, self.owners + 1, self.owners + 1, *points_px.T, duration_ms]
        return pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))


def _trials(location: ViewedScene, folds: Sequence[Fold], settings: ComparisonSettings) -> pd.DataFrame:
    """One row for each scanpath with a fixation on the picture: whose it is, its length, fold and task."""
    table = location.fixations[location.prepared.scene.contains(mapped_points_px(location.fixations))]
    _, firsts, counts = np.unique(scanpath_numbers(table), return_index=True, return_counts=True)
    trials = table.iloc[firsts].reindex(columns=["participant", "task"]).reset_index(drop=True)
    own_tasks = trials["task"].astype("string").str.lower().str.extract(f"^({'|'.join(TASKS)})")[0]
    return trials.assign(
        fixations=counts, fold=fold_numbers(trials, folds), model_task=own_tasks.fillna(settings.task)
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=COLUMNS)

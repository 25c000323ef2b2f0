"""Simulate every variant beside the people of a study, cross-validated over participants.

Each simulated observer stands in for one person, and runs on parameters learned without that person.
`learn_fold` and `simulate_location` can be cached and run in any order and on any number of workers.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from gazemodel.learning import (
    GazeModel,
    learn_from_saccades,
    saccades,
)
from gazemodel.learning.model import FEWEST_SACCADES
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.simulation.comparison_settings import ComparisonSettings
from gazemodel.simulation.fitted import draw_durations, fitted_walker
from gazemodel.simulation.folds import (
    Fold,
    fold_count,
    if_enough_saccades,
    learn_fold,
    participant_names,
    without_people,
)
from gazemodel.simulation.forager import foraging_walker
from gazemodel.simulation.landscape import build_landscape
from gazemodel.simulation.settings import TASKS
from gazemodel.simulation.variants import DEFAULT_VARIANTS, ITTI_KOCH, Variant, variant_label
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
    location: ViewedScene, folds: Sequence[Fold], settings: ComparisonSettings = ComparisonSettings()
) -> SimulatedVariants:
    """Simulate each variant for every person here or for none, so that all face the same people."""
    trials = _trials(location, folds, settings)
    if trials.empty:
        return SimulatedVariants(
            _joined([]), [f"{location.name}: no model was simulated, since no fixation lies on the picture."]
        )
    matched = _MatchedObservers(
        location, [folds[number] for number in np.unique(trials["fold"])], trials, settings
    )
    tables, left_out = [], defaultdict(list)
    for variant in map(Variant.from_code, settings.variants):
        if reason := matched.obstacle(variant):
            left_out[reason].append(variant.code)
        else:
            tables.append(matched.simulated(variant))
    notes = [
        f"{location.name}: {', '.join(codes)} left out, since {reason}." for reason, codes in left_out.items()
    ]
    return SimulatedVariants(_joined(tables), notes)


class _MatchedObservers:
    """The observers of one location, and what its variants share."""

    def __init__(
        self, location: ViewedScene, folds: list[Fold], trials: pd.DataFrame, settings: ComparisonSettings
    ) -> None:
        self.location, self.prepared, self.folds, self.settings = location, location.prepared, folds, settings
        self.people = trials["participant"].nunique(dropna=False)
        self.trials = trials.loc[trials.index.repeat(settings.repeats)].reset_index(drop=True)
        self.landscape = cache(partial(build_landscape, self.prepared, settings=settings.simulation))
        others = [without_people(location, fold.held_out).fixations for fold in folds]
        self.saccades = [saccades(fixations, self.prepared.scene) for fixations in others]
        self.specific = cache(
            lambda: [if_enough_saccades(partial(learn_from_saccades, table)) for table in self.saccades]
        )

        models = np.unique(self.trials["fold"], return_inverse=True)[1]
        starts_px, rng = np.empty((len(models), 2)), np.random.default_rng(settings.seed_for(location.name))
        for number, fixations in enumerate(others):
            starts_px[models == number] = starts_like(
                fixations, self.prepared.scene, (models == number).sum(), rng
            )
        self.observers = Observers(starts_px, self.trials["fixations"].to_numpy(), models)

    def obstacle(self, variant: Variant) -> str | None:
        """Why the variant cannot be simulated here, if so."""
        if variant.text and variant.text not in self.prepared.text:
            return f"there is no text {variant.text}"
        codes, fewest = (variant.amplitudes, variant.angles), min(map(len, self.saccades))
        rule = "a model is never scored against the people it learned from"
        if "S" in codes and None in self.specific():
            if self.people == 1:
                return f"only one participant looked here and {rule}"
            if fewest >= FEWEST_SACCADES:
                return "the saccades here are too alike to split into short and long"
            return (
                f"{rule}, and the others made as few as {fewest} saccades here ({FEWEST_SACCADES} are needed)"
            )
        lacks_generic = "G" in codes and any(fold.generic is None for fold in self.folds)
        if lacks_generic or (
            variant.is_fitted and any(variant.text not in fold.fitted for fold in self.folds)
        ):
            return f"{rule}, and the study's other people made fewer than {FEWEST_SACCADES} saccades"
        return None

    def simulated(self, variant: Variant) -> pd.DataFrame:
        rng = np.random.default_rng(self.settings.seed_for(self.location.name, variant.code))
        counts = self.observers.fixation_counts
        owners = np.repeat(np.arange(len(counts)), counts)
        points_px, duration_ms = np.empty((len(owners), 2)), np.full(len(owners), np.nan)
        if variant.code == ITTI_KOCH:
            path_px = winner_take_all(self.prepared, counts.max(), self.settings.simulation)
            points_px = np.concatenate([path_px[:count] for count in counts])
        elif variant.is_fitted and variant.text:
            fits = [fold.fitted[variant.text] for fold in self.folds]
            walker = fitted_walker(self.prepared, variant.text, fits, self.settings.simulation)
            points_px = walker.scanpaths(self.observers, rng)
            for number, fit in enumerate(fits):
                if fit.durations:
                    own = self.observers.models[owners] == number
                    duration_ms[own] = draw_durations(
                        self.prepared, variant.text, fit.durations, points_px[own], rng
                    )
        else:
            models = self._models(variant)
            for task in np.unique(self.trials["model_task"]):
                # Reward N is blind to text and faces, and is paid nothing whatever the task.
                landscape = self.landscape(TASKS[task if variant.text else "search"], variant.text)
                doing = (self.trials["model_task"] == task).to_numpy()
                walker = foraging_walker(landscape, models, self.settings.simulation)
                points_px[doing[owners]] = walker.scanpaths(self.observers[doing], rng)
        labels = [self.trials[name].array.take(owners) for name in ("participant", "task")]
        cells = [variant.code, self.location.name, *labels, owners + 1, owners + 1, *points_px.T, duration_ms]
        return pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))

    def _models(self, variant: Variant) -> list[GazeModel]:
        specific = (
            self.specific() if "S" in (variant.amplitudes, variant.angles) else [None] * len(self.folds)
        )
        return [variant.model(fold.generic, own) for fold, own in zip(self.folds, specific, strict=True)]


def _trials(location: ViewedScene, folds: Sequence[Fold], settings: ComparisonSettings) -> pd.DataFrame:
    """One row for each scanpath with a fixation on the picture: whose it is, its length, fold and task."""
    table = location.fixations[location.prepared.scene.contains(mapped_points_px(location.fixations))]
    _, firsts, counts = np.unique(scanpath_numbers(table), return_index=True, return_counts=True)
    trials = table.iloc[firsts].reindex(columns=["participant", "task"]).reset_index(drop=True)
    fold_of = {person: number for number, fold in enumerate(folds) for person in fold.held_out}
    own_tasks = trials["task"].astype("string").str.lower().str.extract(f"^({'|'.join(TASKS)})")[0]
    return trials.assign(
        fixations=counts,
        fold=[fold_of[person] for person in participant_names(trials)],
        model_task=own_tasks.fillna(settings.task),
    )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=COLUMNS)

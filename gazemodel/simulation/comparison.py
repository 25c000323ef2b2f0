"""Simulate every variant beside the people of a study, cross-validated over participants.

Each simulated observer stands in for one person, and runs on parameters learned without that person.
`learn_fold` and `simulate_location` can be cached and run in any order and on any number of workers.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import (
    GazeModel,
    Preferences,
    TextSource,
    TooFewSaccades,
    learn_from_saccades,
    saccades,
)
from gazemodel.learning.model import FEWEST_SACCADES
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.simulation.fitted import draw_durations, fitted_walker
from gazemodel.simulation.fitting import FitSettings, fit_preferences
from gazemodel.simulation.forager import foraging_walker
from gazemodel.simulation.landscape import survey
from gazemodel.simulation.locations import Location, starts_like
from gazemodel.simulation.settings import TASKS, SimulationSettings, task_named
from gazemodel.simulation.variants import DEFAULT_VARIANTS, ITTI_KOCH, Variant, variant_label
from gazemodel.simulation.walk import Observers
from gazemodel.simulation.winner_take_all import winner_take_all

__all__ = [
    "DEFAULT_VARIANTS",
    "Comparison",
    "ComparisonSettings",
    "Fold",
    "Location",
    "compare",
    "fold_count",
    "learn_fold",
    "simulate_location",
    "variant_label",
]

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
QUICK_FIT = FitSettings(saccades=5000, alternatives=23, rounds=6, round_locations=16, round_fixations=4000)
Learned = TypeVar("Learned")


@dataclass(frozen=True)
class ComparisonSettings:
    """`repeats` observers stand in for each person's scanpath.

    People whose own task begins with "free" or "search" are simulated under that, and the rest under `task`.
    """

    variants: tuple[str, ...] = DEFAULT_VARIANTS
    task: str = "search"
    folds: int = 5
    repeats: int = 4
    seed: int = 0
    simulation: SimulationSettings = field(default_factory=SimulationSettings)
    fit: FitSettings = QUICK_FIT

    def __post_init__(self) -> None:
        task_named(self.task)
        codes = [Variant.from_code(code).code for code in self.variants]
        if "fitted-P" in codes and "fitted-A" not in codes:  # An oracle is never shown alone.
            codes.insert(codes.index("fitted-P"), "fitted-A")
        object.__setattr__(self, "variants", tuple(dict.fromkeys(codes)))
        if self.folds < 2 or self.repeats < 1:
            raise InputError("a comparison needs at least 2 folds and 1 observer for each person")


@dataclass(frozen=True, eq=False)
class Fold:
    """What was learned over all locations without the `held_out` people, where there was enough."""

    held_out: frozenset[str]
    generic: GazeModel | None = None
    fitted: dict[TextSource, Preferences] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Simulated fixations by `source`, and sentences that say what could not be simulated and why."""

    fixations: pd.DataFrame
    notes: list[str]


def compare(locations: Sequence[Location], settings: ComparisonSettings = ComparisonSettings()) -> Comparison:
    """Run every step for every location."""
    folds = [learn_fold(locations, fold, settings) for fold in range(fold_count(locations, settings))]
    pieces = [simulate_location(location, folds, settings) for location in locations]
    return Comparison(
        _joined([piece.fixations for piece in pieces]), [note for piece in pieces for note in piece.notes]
    )


def fold_count(locations: Sequence[Location], settings: ComparisonSettings = ComparisonSettings()) -> int:
    return min(settings.folds, len(_everyone(locations)))


def learn_fold(
    locations: Sequence[Location], fold: int, settings: ComparisonSettings = ComparisonSettings()
) -> Fold:
    """Learn the generic model and the fitted variant from everyone but this fold's people."""
    held_out = frozenset(_everyone(locations)[fold :: settings.folds])
    others = [_without(location, held_out) for location in sorted(locations, key=lambda one: one.name)]
    variants = [Variant.from_code(code) for code in settings.variants]
    generic, fitted = None, {}
    if any("G" in (variant.amplitudes, variant.angles) for variant in variants):
        tables = [saccades(location.fixations, location.prepared.scene) for location in others]
        generic = _if_enough(partial(learn_from_saccades, pd.concat(tables)))
    for variant in variants:
        if variant.is_fitted and variant.text:
            fed = [location for location in others if variant.text in location.prepared.text]
            seed = _seed(settings, variant.code, str(fold))
            if fit := _if_enough(
                partial(fit_preferences, fed, variant.text, settings.fit, settings.simulation, seed)
            ):
                fitted[variant.text] = fit
    return Fold(held_out, generic, fitted)


def simulate_location(
    location: Location, folds: Sequence[Fold], settings: ComparisonSettings = ComparisonSettings()
) -> Comparison:
    """Simulate each variant for every person here or for none, so that all face the same people."""
    trials = _trials(location, folds, settings)
    if trials.empty:
        return Comparison(
            _joined([]), [f"{location.name}: no model was simulated, since no fixation lies on the picture."]
        )
    stand_ins = _StandIns(location, [folds[number] for number in np.unique(trials["fold"])], trials, settings)
    tables, left_out = [], defaultdict(list)
    for variant in map(Variant.from_code, settings.variants):
        if reason := stand_ins.obstacle(variant):
            left_out[reason].append(variant.code)
        else:
            tables.append(stand_ins.simulated(variant))
    notes = [
        f"{location.name}: {', '.join(codes)} left out, since {reason}." for reason, codes in left_out.items()
    ]
    return Comparison(_joined(tables), notes)


class _StandIns:
    """The observers of one location, and what its variants share."""

    def __init__(
        self, location: Location, folds: list[Fold], trials: pd.DataFrame, settings: ComparisonSettings
    ) -> None:
        self.location, self.prepared, self.folds, self.settings = location, location.prepared, folds, settings
        self.people = trials["participant"].nunique(dropna=False)
        self.trials = trials.loc[trials.index.repeat(settings.repeats)].reset_index(drop=True)
        self.survey = cache(partial(survey, self.prepared, settings=settings.simulation))
        others = [_without(location, fold.held_out).fixations for fold in folds]
        self.saccades = [saccades(fixations, self.prepared.scene) for fixations in others]
        self.specific = cache(
            lambda: [_if_enough(partial(learn_from_saccades, table)) for table in self.saccades]
        )

        models = np.unique(self.trials["fold"], return_inverse=True)[1]
        starts_px, rng = np.empty((len(models), 2)), np.random.default_rng(_seed(settings, location.name))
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
        rng = np.random.default_rng(_seed(self.settings, self.location.name, variant.code))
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
                landscape = self.survey(TASKS[task if variant.text else "search"], variant.text)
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


def _trials(location: Location, folds: Sequence[Fold], settings: ComparisonSettings) -> pd.DataFrame:
    """One row for each scanpath with a fixation on the picture: whose it is, its length, fold and task."""
    table = location.fixations[location.prepared.scene.contains(mapped_points_px(location.fixations))]
    _, firsts, counts = np.unique(scanpath_numbers(table), return_index=True, return_counts=True)
    trials = table.iloc[firsts].reindex(columns=["participant", "task"]).reset_index(drop=True)
    fold_of = {person: number for number, fold in enumerate(folds) for person in fold.held_out}
    own_tasks = trials["task"].astype("string").str.lower().str.extract(f"^({'|'.join(TASKS)})")[0]
    return trials.assign(
        fixations=counts,
        fold=[fold_of[person] for person in _people(trials)],
        model_task=own_tasks.fillna(settings.task),
    )


def _people(fixations: pd.DataFrame) -> Array:
    """Names as text, so that 7 and "7" are one person. Rows without a name are one person too."""
    if "participant" not in fixations:
        return np.full(len(fixations), "", object)
    return fixations["participant"].astype("string").to_numpy(object, na_value="")


def _everyone(locations: Sequence[Location]) -> list[str]:
    """Location by location, so that dealing them in turn spreads each one's people over the folds."""
    groups = [sorted(set(_people(one.fixations))) for one in sorted(locations, key=lambda one: one.name)]
    return list(dict.fromkeys(person for group in groups for person in group))


def _without(location: Location, people: frozenset[str]) -> Location:
    kept = np.array([person not in people for person in _people(location.fixations)], bool)
    return replace(location, fixations=location.fixations[kept])


def _if_enough(learn: Callable[[], Learned]) -> Learned | None:
    try:
        return learn()
    except TooFewSaccades:
        return None


def _seed(settings: ComparisonSettings, *names: str) -> list[int]:
    return [settings.seed, *(zlib.crc32(name.encode()) for name in names)]


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=COLUMNS)

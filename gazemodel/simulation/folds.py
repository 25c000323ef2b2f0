"""Cross-validation over participants: who is held out, and what is learned without them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Protocol, get_args

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning import (
    GazeModel,
    Preferences,
    TextSource,
    TooFewSaccades,
    learn_locations,
    saccades,
)
from gazemodel.simulation.bias import PositionBias, learn_biases
from gazemodel.simulation.comparison_settings import ComparisonSettings
from gazemodel.simulation.fitting import CANDIDATES, Fitter
from gazemodel.simulation.variants import Variant
from gazemodel.simulation.viewed import ViewedScene

CUE_SOURCE: TextSource = "detector"  # Every location has it.


@dataclass(frozen=True, eq=False)
class Fold:
    """What was learned without the `held_out` people, where there was enough.

    `specific` has each location's model, and `saccade_counts` what it had to learn from. `without_cues` has
    the fitted variant's logit with every cue, under "", and without each group of cues.
    """

    held_out: frozenset[str]
    generic: GazeModel | None = None
    specific: dict[str, GazeModel] = field(default_factory=dict)
    saccade_counts: dict[str, int] = field(default_factory=dict)
    fitted: dict[TextSource, Preferences] = field(default_factory=dict)
    without_cues: dict[str, Preferences] = field(default_factory=dict)
    biases: dict[bool, PositionBias] = field(default_factory=dict)  # For flat pictures, and for the others.


class Visited(Protocol):
    """As much of a `ViewedScene` as tells who is in which fold."""

    @property
    def name(self) -> str: ...

    @property
    def fixations(self) -> pd.DataFrame: ...


def fold_count(locations: Sequence[Visited], settings: ComparisonSettings = ComparisonSettings()) -> int:
    return min(settings.folds, len(_all_participants(locations)))


def learn_fold(
    locations: Sequence[ViewedScene], fold: int, settings: ComparisonSettings = ComparisonSettings()
) -> Fold:
    """Learn every model that the variants need, from everyone but this fold's people."""
    held_out = frozenset(_all_participants(locations)[fold :: settings.folds])
    others = [without_people(location, held_out) for location in sorted(locations, key=lambda one: one.name)]
    tables = {location.name: saccades(location.fixations, location.prepared.scene) for location in others}
    variants = settings.all_variants
    generic, specific = None, {}
    if any(variant.learns("G") or variant.learns("S") for variant in variants):
        pooled, own = learn_locations(tables)
        generic = pooled if isinstance(pooled, GazeModel) else None
        specific = {name: model for name, model in own.items() if isinstance(model, GazeModel)}

    fitted, without_cues = {}, {}
    for source in get_args(TextSource):
        if any(one.is_fitted and one.sight == source and not one.given_model for one in variants):
            fed = [location for location in others if source in location.prepared.text]
            with suppress(TooFewSaccades):
                fitter = Fitter(fed, source, settings.fit, settings.seed_for(source, str(fold)))
                fitted[source] = fitter.calibrated(CANDIDATES)
                if source == CUE_SOURCE:
                    without_cues = fitter.without_each_group()
    counts = {name: len(table) for name, table in tables.items()}
    return Fold(held_out, generic, specific, counts, fitted, without_cues, learn_biases(others))


def fold_numbers(table: pd.DataFrame, folds: Sequence[Fold]) -> Array:
    """The fold that holds each row's participant out."""
    fold_of = {person: number for number, fold in enumerate(folds) for person in fold.held_out}
    return np.array([fold_of[person] for person in participant_names(table)], np.intp)


def fits_of(variant: Variant, folds: Sequence[Fold]) -> list[Preferences]:
    """A fitted variant's parameters in each fold; none unless every fold has them."""
    owners = [variant.given_model or fold for fold in folds]
    fits = [owner.fitted[variant.sight] for owner in owners if variant.sight in owner.fitted]
    return fits if len(fits) == len(folds) else []


def participant_names(fixations: pd.DataFrame) -> Array:
    """Names as text, so that 7 and "7" are one person. Rows without a name are one person too."""
    if "participant" not in fixations:
        return np.full(len(fixations), "", object)
    return fixations["participant"].astype("string").to_numpy(object, na_value="")


def _all_participants(locations: Sequence[Visited]) -> list[str]:
    """Location by location, so that dealing them in turn spreads each one's people over the folds."""
    groups = [
        sorted(set(participant_names(one.fixations))) for one in sorted(locations, key=lambda one: one.name)
    ]
    return list(dict.fromkeys(person for group in groups for person in group))


def without_people(location: ViewedScene, people: frozenset[str]) -> ViewedScene:
    kept = np.array([person not in people for person in participant_names(location.fixations)], bool)
    return replace(location, fixations=location.fixations[kept])

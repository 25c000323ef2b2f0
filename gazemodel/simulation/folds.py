"""Cross-validation over participants: who is held out, and what is learned without them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning import (
    GazeModel,
    Preferences,
    TextSource,
    TooFewSaccades,
    learn_from_saccades,
    saccades,
)
from gazemodel.simulation.comparison_settings import ComparisonSettings
from gazemodel.simulation.fitting import fit_preferences
from gazemodel.simulation.variants import Variant
from gazemodel.simulation.viewed import ViewedScene

Learned = TypeVar("Learned")


@dataclass(frozen=True, eq=False)
class Fold:
    """What was learned over all locations without the `held_out` people, where there was enough."""

    held_out: frozenset[str]
    generic: GazeModel | None = None
    fitted: dict[TextSource, Preferences] = field(default_factory=dict)


def fold_count(locations: Sequence[ViewedScene], settings: ComparisonSettings = ComparisonSettings()) -> int:
    return min(settings.folds, len(_all_participants(locations)))


def learn_fold(
    locations: Sequence[ViewedScene], fold: int, settings: ComparisonSettings = ComparisonSettings()
) -> Fold:
    """Learn the generic model and the fitted variant from everyone but this fold's people."""
    held_out = frozenset(_all_participants(locations)[fold :: settings.folds])
    others = [without_people(location, held_out) for location in sorted(locations, key=lambda one: one.name)]
    variants = [Variant.from_code(code) for code in settings.variants]
    generic, fitted = None, {}
    if any("G" in (variant.amplitudes, variant.angles) for variant in variants):
        tables = [saccades(location.fixations, location.prepared.scene) for location in others]
        generic = if_enough_saccades(partial(learn_from_saccades, pd.concat(tables)))
    for variant in variants:
        if variant.is_fitted and variant.text:
            fed = [location for location in others if variant.text in location.prepared.text]
            seed = settings.seed_for(variant.code, str(fold))
            if fit := if_enough_saccades(
                partial(fit_preferences, fed, variant.text, settings.fit, settings.simulation, seed)
            ):
                fitted[variant.text] = fit
    return Fold(held_out, generic, fitted)


def participant_names(fixations: pd.DataFrame) -> Array:
    """Names as text, so that 7 and "7" are one person. Rows without a name are one person too."""
    if "participant" not in fixations:
        return np.full(len(fixations), "", object)
    return fixations["participant"].astype("string").to_numpy(object, na_value="")


def _all_participants(locations: Sequence[ViewedScene]) -> list[str]:
    """Location by location, so that dealing them in turn spreads each one's people over the folds."""
    groups = [
        sorted(set(participant_names(one.fixations))) for one in sorted(locations, key=lambda one: one.name)
    ]
    return list(dict.fromkeys(person for group in groups for person in group))


def without_people(location: ViewedScene, people: frozenset[str]) -> ViewedScene:
    kept = np.array([person not in people for person in participant_names(location.fixations)], bool)
    return replace(location, fixations=location.fixations[kept])


def if_enough_saccades(learn: Callable[[], Learned]) -> Learned | None:
    try:
        return learn()
    except TooFewSaccades:
        return None

"""Compare models, or a second group, with people: amplitudes, text covered and scanpath similarity."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scoring.amplitudes import amplitude_distribution, amplitude_tests
from gazemodel.scoring.detection_rates import scanpath_rates, summarise_rates
from gazemodel.scoring.scanpaths import MEASURES, Scanpaths, compare_pairs
from gazemodel.scoring.sources import named_apart, with_overall
from gazemodel.scoring.statistics import FEW_PAIRS, jackknife_values, summarise
from gazemodel.scoring.trials import (
    OVERALL,
    PEOPLE,
    Tables,
    check_mask,
    first_reason,
    joined_notes,
)


@dataclass(frozen=True)
class ScanpathSettings:
    """`first_fixations` count towards TPR and FPR, each covering `radius_deg`, within which two fixations
    also match. Scanpaths are compared over `scanpath_fixations`, each of the people's with `partners` others.
    """

    first_fixations: int = 10
    radius_deg: float = 2.0
    scanpath_fixations: int = 100
    partners: int = 15

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < np.inf:
                raise InputError(f"`{name}` is {value}; it must be above 0")


DEFAULT_SETTINGS = ScanpathSettings()


def compare_location(
    sources: Mapping[str, pd.DataFrame],
    scene: Scene,
    mask: Array | None = None,
    location: str = "",
    settings: ScanpathSettings = DEFAULT_SETTINGS,
    paired: bool | None = None,
    only: Collection[str] | None = None,
) -> Tables:
    """Measure one location's scanpaths, for `summarise_comparison`.

    Parameters
    ----------
    sources
        Fixation tables by name. The others are set against the one called "people".
    scene
        The picture's size and projection, with its width in degrees.
    mask
        True on text. Without it there are no detection rates.
    location
        The name to put in the tables.
    settings
        How many fixations count, and how far each reaches in degrees.
    paired
        Whether a participant of another table is, or stands in for, the person of the same name.
        By default names are paired and bare numbers are not.
    only
        The sources to measure; by default all, the people among them.

    Examples
    --------
    >>> measured = compare_location({"people": fixations, "model": simulated}, scene, mask, "street")
    """
    if PEOPLE not in sources:
        raise InputError(f'no source is called "{PEOPLE}"; give that name to the one to compare with')
    sources = named_apart(sources, paired)
    people = Scanpaths.of(sources[PEOPLE], scene, settings.scanpath_fixations)
    amplitudes, similarity = [], []
    for name in (measured := list(sources if only is None else only)):
        others = people if name == PEOPLE else Scanpaths.of(sources[name], scene, settings.scanpath_fixations)
        amplitudes.append(others.amplitudes.assign(source=name))
        pairs = _pair_up(people, others, settings.partners)
        measures = compare_pairs(people, others, pairs, scene, settings.radius_deg)
        similarity.append(_by_participant(measures, pairs, people, others).assign(source=name))
    pieces = {"amplitudes": pd.concat(amplitudes), "similarity": pd.concat(similarity)}
    if mask is not None:
        check_mask(mask, scene)
        rates = scanpath_rates(sources, mask, scene, settings.first_fixations, settings.radius_deg)
        pieces["rates"] = rates[rates["source"].isin(measured)]
    return {name: table.assign(location=location).reset_index(drop=True) for name, table in pieces.items()}


def _by_participant(
    measures: pd.DataFrame, pairs: Array, people: Scanpaths, others: Scanpaths
) -> pd.DataFrame:
    """Each person's pseudo-values, which carry the doubt from both sides of the pairs.

    Observers who stand in for nobody are dealt out among the people, to be left out along with them.
    """
    who, names = pd.factorize(people.labels["participant"])
    whose = names.get_indexer(others.labels["participant"])
    whose = np.where(whose < 0, pd.factorize(others.labels["participant"])[0] % max(len(names), 1), whose)
    table = np.full((len(names), len(MEASURES)), np.nan)
    for column, values in zip(table.T, measures.to_numpy().T, strict=True):
        if (known := ~np.isnan(values)).any():
            first, second = who[pairs[known, 0]], whose[pairs[known, 1]]
            members, pseudo = jackknife_values(values[known], 1 / np.bincount(first)[first], first, second)
            column[members] = pseudo
    return pd.DataFrame(table, columns=MEASURES).assign(participant=names)


def _pair_up(people: Scanpaths, others: Scanpaths, partners: int) -> Array:
    """Partners for each of the people's scanpaths, spread evenly over the others.

    Where there is a choice they share its task and not its participant: an observer that starts
    where its person did would have an advantage that other people lack.
    """
    own, theirs = (one.labels[["participant", "task"]].to_numpy(dtype=str) for one in (people, others))
    pairs = [np.empty((0, 2), int)]
    for number, (participant, task) in enumerate(own):
        allowed, strangers = others.points.lengths > 0, theirs[:, 0] != participant
        if others is people:
            allowed &= strangers if participant else np.arange(len(own)) != number
        for wish in (strangers, theirs[:, 1] == task):
            allowed &= wish if (allowed & wish).any() else True
        candidates = np.flatnonzero(allowed)
        count = min(partners, len(candidates))
        chosen = candidates.take(number + np.arange(count) * len(candidates) // max(count, 1), mode="wrap")
        pairs.append(np.column_stack([np.full(count, number), chosen]))
    return np.concatenate(pairs)


def summarise_comparison(pieces: Iterable[Tables]) -> Tables:
    """Compare models with people, at each location and overall.

    `ks_p` tests the participants' shares of saccades below each decile, joined by Simes's rule, and
    `mann_whitney_p` tests their mean ranks. `ks_passed_share` and `mann_whitney_passed_share` are the shares
    of locations with a p of 0.05 or more. The interval of `d_prime` comes from the delta method. A short
    scanpath counts as it is (see `mean_fixations`), and a fixation's disc stops at the picture's edge.

    Parameters
    ----------
    pieces
        What `compare_location` gave for each location.

    Returns
    -------
    `amplitude_distribution`, `amplitude_tests`, `scanpath_similarity` and, with masks, `discriminability`.

    Examples
    --------
    >>> tables = summarise_comparison([compare_location({"people": fixations, "model": simulated}, scene)])
    """
    parts: dict[str, list[pd.DataFrame]] = {}
    for piece in pieces:
        for name, table in piece.items():
            parts.setdefault(name, []).append(table)
    if not parts:
        return {}
    joined = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    tables = {
        "amplitude_distribution": amplitude_distribution(joined["amplitudes"]),
        "amplitude_tests": amplitude_tests(joined["amplitudes"]),
        "scanpath_similarity": _summarise_similarity(joined["similarity"]),
    }
    return tables | ({"discriminability": summarise_rates(joined["rates"])} if "rates" in joined else {})


def _summarise_similarity(similarity: pd.DataFrame) -> pd.DataFrame:
    """The row of people holds how alike they are to each other, which is the mark for a model."""
    similarity, ground = with_overall(similarity, MEASURES[0])
    parts = []
    for name in MEASURES:
        bounds = (0, np.inf if name.endswith("_deg") else 1)
        part = summarise(similarity, name, ["location", "source"], strata="stratum", bounds=bounds)
        part.insert(2, "measure", name)
        parts.append(part.rename(columns={name: "mean"}))
    table = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    empty = table["mean"].isna()
    why = first_reason(
        {
            "no pair of scanpaths has durations": empty & (table["measure"] == MEASURES[-1]),
            "no pair of scanpaths is long enough": empty,
        }
    )
    why = np.where(empty, why, first_reason({FEW_PAIRS: table["ci_low"].isna()}))
    return table.assign(note=joined_notes(np.where(table["location"] == OVERALL, ground, ""), why))

"""Search times, split at the first fixation on the target (Lipps 2004, 5.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import numbers, scanpath_numbers
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region, region_names
from gazemodel.scoring.regions import assign_regions
from gazemodel.scoring.search_times import search_time_tables
from gazemodel.scoring.trials import (
    TRIAL_COLUMNS,
    Tables,
    count_fixations,
    durations_ms,
    ended_before,
    first_reason,
    first_rows,
    labels,
    last_moments_ms,
    refuse_several_locations,
    refuse_unordered,
    there_at_start,
)

NAMES = [*TRIAL_COLUMNS, "target", "condition"]
NUMBERS = ["trial", "trial_start_ms", "response_ms"]
UNMATCHED = -1
OUTCOME_COLUMNS = ["fixations", "untimed", "end_ms", "to_target_ms", "first_fixation", "unmapped_before"]


@dataclass(frozen=True)
class SearchSettings:
    """`max_reaction_ms` is a time limit, at which a slower trial counts as having run out of time.

    The thesis left out reactions over 20,000 ms and each participant's first trial.
    """

    margin_deg: float = 0.0
    max_reaction_ms: float | None = None
    skip_first_trial: bool = False


DEFAULT_SETTINGS = SearchSettings()


def search_trials(
    fixations: pd.DataFrame,
    trials: pd.DataFrame | None,
    regions: Sequence[Region],
    scene: Scene,
    settings: SearchSettings = DEFAULT_SETTINGS,
) -> pd.DataFrame:
    """Time each search at one location. A target is tested alone, so no other region takes its fixations.

    Parameters
    ----------
    fixations
        A fixation table of one location, in viewing order.
    trials
        A `target` (a region's name), the labels that pick out each trial's fixations, and optionally
        `condition`, `trial` (its number), `trial_start_ms` and `response_ms`. With None these columns are
        read from `fixations`.
    regions
        Named shapes on the picture.
    scene
        The picture's size and projection.
    settings
        The margin in degrees, and the time limit in milliseconds.

    Returns
    -------
    One row per trial: whether the target was `found`, the times in milliseconds, how long the trial was
    followed (`observed_ms`), and the reason if it is `excluded`.

    Examples
    --------
    >>> trials = search_trials(fixations.assign(target="sign"), None, regions, scene)
    """
    refuse_several_locations(fixations)
    scanpaths = scanpath_numbers(fixations)
    refuse_unordered(fixations, scanpaths)
    trials = _declared_trials(fixations, trials, fixations.iloc[first_rows(scanpaths)])
    on_target = {}
    for name in trials["target"].unique():
        if not (parts := [region for region in regions if region.name == name]):
            raise InputError(
                f'the target "{name}" is not a region; use one of {", ".join(region_names(regions))}'
            )
        on_target[name] = assign_regions(fixations, parts, scene, settings.margin_deg) == 0
    start_ms, duration_ms = numbers(fixations, "start_ms"), durations_ms(fixations)
    scored, unmapped, _ = count_fixations(fixations, scene).to_numpy().T
    ends_ms = last_moments_ms(fixations, np.arange(len(fixations)))
    rows_of, outcomes = pd.Series(scanpaths).groupby(scanpaths).indices, []
    for trial in trials.itertuples():
        rows = rows_of.get(trial.scanpath, np.empty(0, int))
        over = ended_before(start_ms[rows] - trial.trial_start_ms, duration_ms[rows])
        rows = rows[~over & ~(start_ms[rows] > trial.stop_ms)]
        end_ms = np.fmin(trial.stop_ms, ends_ms[rows].max(initial=trial.trial_start_ms))
        outcome = [scored[rows].sum(), np.isnan(start_ms[rows]).any(), end_ms, np.nan, np.nan, np.nan]
        for first in np.flatnonzero(on_target[trial.target][rows])[:1]:
            to_target_ms = np.maximum(start_ms[rows[first]] - trial.trial_start_ms, 0)
            outcome[3:] = to_target_ms, first + 1, unmapped[rows[:first]].sum()
        outcomes.append(outcome)
    found = pd.DataFrame(outcomes, columns=OUTCOME_COLUMNS, dtype=float)
    reaction_ms, limit_ms = (
        trials["response_ms"] - trials["trial_start_ms"],
        settings.max_reaction_ms or np.inf,
    )
    observed_ms = reaction_ms.fillna((found["end_ms"] - trials["trial_start_ms"]).mask(found["untimed"] > 0))
    reached = found["first_fixation"].notna()
    return trials[[*TRIAL_COLUMNS, "target", "condition", "trial"]].assign(
        found=reached & ~(found["to_target_ms"] > limit_ms),
        observed_ms=observed_ms.clip(upper=limit_ms),
        reaction_ms=reaction_ms,
        to_target_ms=found["to_target_ms"],
        to_response_ms=reaction_ms - found["to_target_ms"],
        there_at_start=there_at_start(found["to_target_ms"], found["first_fixation"]),
        first_fixation=found["first_fixation"].astype("Int64"),
        unmapped_before=found["unmapped_before"].astype("Int64"),
        excluded=first_reason(
            {
                "the response is not after the start": reaction_ms <= 0,
                "no fixations have these labels": trials["scanpath"] == UNMATCHED,
                "no fixation lies on the picture": found["fixations"] == 0,
            }
        ),
        note=first_reason(
            {
                "start times are missing": found["untimed"] > 0,
                "the target was not fixated": ~reached,
                f"slower than {limit_ms:g} ms": np.fmax(reaction_ms, found["to_target_ms"]) > limit_ms,
                "no response time": reaction_ms.isna(),
                "an unmapped fixation may have reached the target sooner": found["unmapped_before"] > 0,
            }
        ),
    )


def _declared_trials(
    fixations: pd.DataFrame, trials: pd.DataFrame | None, heads: pd.DataFrame
) -> pd.DataFrame:
    """The trials that have a target, each with its `scanpath` and the time at which it ends.

    What a trial leaves unsaid comes from the first row of its scanpath, in `heads`.
    """
    if trials is None:
        trials = fixations.filter([*NAMES, *NUMBERS]).drop_duplicates()
    if "target" not in trials:
        raise InputError('no search target is given; add a column "target" that names a region')
    trials = trials[labels(trials, ["target"])["target"].to_numpy() != ""]
    scanpath = _matching_scanpaths(labels(trials), labels(heads))
    heads = heads.reset_index(drop=True).reindex(scanpath)
    table = labels(trials, NAMES).assign(scanpath=scanpath)
    table[NAMES] = table[NAMES].mask(table[NAMES] == "", labels(heads, NAMES))
    table["condition"] = table["condition"].mask(table["condition"] == "", table["task"])
    for name in NUMBERS:
        table[name] = numbers(trials if name in trials else heads, name)
    table["trial_start_ms"] = table["trial_start_ms"].fillna(0)

    matched = table[scanpath != UNMATCHED]
    others = matched.duplicated("scanpath") & ~matched.duplicated(["scanpath", *TRIAL_COLUMNS])
    for row in matched.index[others | matched.duplicated(["scanpath", "trial_start_ms", "target"])][:1]:
        raise InputError(
            f"search trial {row + 1} has the same fixations as an earlier one; "
            "tell them apart by participant, task, recording or trial_start_ms"
        )
    starts = matched[["scanpath", "trial_start_ms"]].drop_duplicates().sort_values("trial_start_ms")
    table = table.merge(
        starts.assign(next_ms=starts.groupby("scanpath")["trial_start_ms"].shift(-1)), how="left"
    )
    return table.assign(stop_ms=np.fmin(table["response_ms"], table["next_ms"]))


def _matching_scanpaths(trials: pd.DataFrame, scanpaths: pd.DataFrame) -> Array:
    """For each trial, the one scanpath whose labels agree with it wherever both give one."""
    known, matches = scanpaths.to_numpy(dtype=str), np.full(len(trials), UNMATCHED)
    for number, trial in enumerate(trials.to_numpy(dtype=str)):
        fitting = np.flatnonzero((known == trial).all(axis=1))
        if not len(fitting):
            fitting = np.flatnonzero(((known == trial) | (trial == "") | (known == "")).all(axis=1))
        if len(fitting) > 1:
            differing = scanpaths.iloc[fitting].nunique().idxmax()
            raise InputError(f"search trial {number + 1} fits {len(fitting)} scanpaths; give its {differing}")
        matches[number] = fitting[0] if len(fitting) else UNMATCHED
    return matches


def analyse_search(trials: pd.DataFrame, settings: SearchSettings = DEFAULT_SETTINGS) -> Tables:
    """Summarise search times, and test each two conditions.

    A trial that ran out of time counts as lasting longer than it was followed. Every test and interval
    is over participants.

    `rank_sum_p` tests the participants' mean ranks. Lipps (2004) dropped the trials that took over 20,000 ms.

    Parameters
    ----------
    trials
        What `search_trials` gave, for any number of locations.
    settings
        Whether to leave out each participant's first trial.

    Returns
    -------
    `search_trials`, `search_summary`, `search_curves` and `search_tests`.

    Examples
    --------
    >>> tables = analyse_search(search_trials(fixations.assign(target="sign"), None, regions, scene))
    """
    trials = trials.reset_index(drop=True)
    if settings.skip_first_trial:
        trials["excluded"] = trials["excluded"].mask(_is_first(trials), "first trial")
    return {"search_trials": trials} | search_time_tables(trials)


def _is_first(trials: pd.DataFrame) -> pd.Series:
    """By `trial` number, or at a single location by the order of the rows."""
    if trials["trial"].isna().any() and trials["location"].nunique() > 1:
        raise InputError('it is unknown which search trial came first; number them in a column "trial"')
    return ~trials.sort_values("trial", kind="stable")["participant"].duplicated().sort_index()

"""Search times, split at the first fixation on the target (Lipps 2004, 5.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import numbers, scanpath_numbers
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region, region_names
from gazemodel.scoring.regions import assign_regions
from gazemodel.scoring.statistics import compare_means, rank_sum_p, summarise
from gazemodel.scoring.trials import (
    TRIAL_COLUMNS,
    Tables,
    count_fixations,
    durations_ms,
    ended_before,
    first_reason,
    labels,
    refuse_several_locations,
    refuse_unordered,
)

MEASURES = ("reaction_ms", "to_target_ms", "to_response_ms")
SEARCH_COLUMNS = ["target", "condition", "trial", "trial_start_ms", "response_ms"]
OUTCOME_COLUMNS = ["fixations", "untimed", "to_target_ms", "first_fixation", "unmapped_before"]
TEST_COLUMNS = [
    "measure",
    "condition_a",
    "condition_b",
    "trials_a",
    "trials_b",
    "median_difference_ms",
    "rank_sum_p",
    "difference_ms",
    "ci_low",
    "ci_high",
    "p_value",
    "participants",
    "test",
]


@dataclass(frozen=True)
class SearchSettings:
    """The thesis left out reactions over 20,000 ms and each participant's first trial."""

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
    """One row per search trial at one location, with its times or the reason why it is `excluded`.

    `trials` has a `target` (a region's name), the labels that pick out each trial's fixations, and
    optionally `condition`, `trial` (its number), `trial_start_ms` and `response_ms`. Without `trials`
    those are read from `fixations`. The target is tested alone, so no other region takes its fixations.
    """
    refuse_several_locations(fixations)
    refuse_unordered(fixations)
    trials = _declared_trials(fixations, trials)
    table = labels(trials, [*TRIAL_COLUMNS, "target", "condition"])
    if unknown := sorted(set(table["target"]) - set(region_names(regions))):
        raise InputError(
            f'the target "{unknown[0]}" is not a region; use one of {", ".join(region_names(regions))}'
        )
    on_target = {
        name: assign_regions(
            fixations, [one for one in regions if one.name == name], scene, settings.margin_deg
        )
        == 0
        for name in table["target"].unique()
    }
    onsets_ms, responses_ms = np.nan_to_num(numbers(trials, "trial_start_ms")), numbers(trials, "response_ms")
    start_ms, duration_ms = numbers(fixations, "start_ms"), durations_ms(fixations)
    counts = count_fixations(fixations, scene)
    scored, unmapped = counts["fixations"].to_numpy(), counts["unmapped"].to_numpy()
    members, stops_ms = _members(fixations, table, onsets_ms)
    outcomes = []
    for rows, target, onset_ms, stop_ms in zip(
        members, table["target"], onsets_ms, np.fmin(responses_ms, stops_ms), strict=True
    ):
        over = ended_before(start_ms[rows] - onset_ms, duration_ms[rows])
        rows = rows[~over & ~(start_ms[rows] > stop_ms)]
        outcome = [scored[rows].sum(), np.isnan(start_ms[rows]).any(), np.nan, np.nan, np.nan]
        for first in np.flatnonzero(on_target[target][rows])[:1]:
            outcome[2:] = (
                np.maximum(start_ms[rows[first]] - onset_ms, 0),
                first + 1,
                unmapped[rows[:first]].sum(),
            )
        outcomes.append(outcome)
    found = pd.DataFrame(outcomes, columns=OUTCOME_COLUMNS, dtype=float)
    reaction_ms, limit_ms = responses_ms - onsets_ms, settings.max_reaction_ms or np.inf
    return table.assign(
        condition=table["condition"].mask(table["condition"] == "", table["task"]),
        trial=numbers(trials, "trial"),
        reaction_ms=reaction_ms,
        to_target_ms=found["to_target_ms"],
        to_response_ms=reaction_ms - found["to_target_ms"],
        first_fixation=found["first_fixation"].astype("Int64"),
        unmapped_before=found["unmapped_before"].astype("Int64"),
        excluded=first_reason(
            {
                "the response is not after the start": reaction_ms <= 0,
                "no fixation lies on the picture": found["fixations"] == 0,
                "the target was not fixated": found["first_fixation"].isna(),
                f"slower than {limit_ms:g} ms": np.fmax(reaction_ms, found["to_target_ms"]) > limit_ms,
            }
        ),
        note=first_reason(
            {
                "start times are missing": found["untimed"] > 0,
                "no response time": np.isnan(responses_ms),
                "an unmapped fixation may have reached the target sooner": found["unmapped_before"] > 0,
            }
        ),
    )


def _declared_trials(fixations: pd.DataFrame, trials: pd.DataFrame | None) -> pd.DataFrame:
    if trials is None:
        trials = fixations.filter([*TRIAL_COLUMNS, *SEARCH_COLUMNS]).drop_duplicates()
    if "target" not in trials:
        raise InputError("no search target is given; add a column `target` that names a region")
    return trials[labels(trials, ["target"])["target"].to_numpy() != ""].reset_index(drop=True)


def _members(fixations: pd.DataFrame, trials: pd.DataFrame, onsets_ms: Array) -> tuple[list[Array], Array]:
    """Each trial's rows of `fixations`, and when the next trial there starts. Fills in missing labels."""
    scanpaths = scanpath_numbers(fixations)
    rows_of = pd.Series(scanpaths).groupby(scanpaths).indices
    known = labels(fixations.iloc[[rows[0] for rows in rows_of.values()]])
    known_labels, matched = known.to_numpy(dtype=str), np.full(len(trials), -1)
    wanted = trials[TRIAL_COLUMNS].to_numpy(dtype=str)
    for number, trial in enumerate(wanted):
        fitting = np.flatnonzero(((known_labels == trial) | (trial == "") | (known_labels == "")).all(axis=1))
        exact = fitting[(known_labels[fitting] == trial).all(axis=1)]
        if len(fitting) > 1 and not len(exact):
            differing = known.iloc[fitting].nunique().idxmax()
            raise InputError(f"search trial {number + 1} fits {len(fitting)} scanpaths; give its {differing}")
        matched[number] = np.concatenate([exact, fitting, [-1]])[0]
    filled = np.vstack([known_labels, [""] * len(TRIAL_COLUMNS)])[matched]
    trials[TRIAL_COLUMNS] = np.where(wanted == "", filled, wanted)
    starts = pd.DataFrame({"scanpath": matched, "onset_ms": onsets_ms})
    later = starts.drop_duplicates().sort_values("onset_ms")
    later["stop_ms"] = later.groupby("scanpath")["onset_ms"].shift(-1)
    stops_ms = starts.merge(later, how="left")["stop_ms"].to_numpy()
    return [rows_of.get(number, np.empty(0, int)) for number in matched], stops_ms


def analyse_search(trials: pd.DataFrame, settings: SearchSettings = DEFAULT_SETTINGS) -> Tables:
    """`search_trials` of all locations, with `search_summary` and `search_tests`.

    The rank-sum test is the thesis's and treats trials as independent. The `p_value` beside it,
    and every interval, is over participants.
    """
    trials = trials.reset_index(drop=True)
    if settings.skip_first_trial:
        trials["excluded"] = trials["excluded"].mask(_is_first(trials), "first trial")
    included = trials["excluded"] == ""
    kept = trials.assign(**{name: trials[name].where(included) for name in MEASURES})
    left_out = (~included).groupby(trials["condition"]).sum().rename("excluded")
    summaries, tests = [], []
    for name in MEASURES:
        by_condition = kept.groupby("condition", sort=False)
        pooled = by_condition[name].agg(trials="count", mean_ms="mean", median_ms="median").join(left_out)
        people = summarise(kept, name, ["condition"], bounds=(0, np.inf))
        summary = pooled.reset_index().merge(people.rename(columns={name: "participant_mean_ms"}))
        summary.insert(1, "measure", name)
        summaries.append(summary)
        for (name_a, a), (name_b, b) in combinations(by_condition, 2):
            times_a, times_b = a[name].dropna(), b[name].dropna()
            means = compare_means(*(one.groupby("participant")[name].mean() for one in (a, b)))
            over_trials = times_a.median() - times_b.median(), rank_sum_p(times_a, times_b)
            tests.append((name, name_a, name_b, len(times_a), len(times_b), *over_trials, *means))
    return {
        "search_trials": trials,
        "search_summary": pd.concat(summaries, ignore_index=True),
        "search_tests": pd.DataFrame(tests, columns=TEST_COLUMNS),
    }


def _is_first(trials: pd.DataFrame) -> pd.Series:
    """By `trial` number, or at a single location by the order of the rows."""
    if trials["trial"].isna().any() and trials["location"].nunique() > 1:
        raise InputError("it is unknown which search trial came first; number them in a column `trial`")
    return ~trials.sort_values("trial", kind="stable")["participant"].duplicated().sort_index()

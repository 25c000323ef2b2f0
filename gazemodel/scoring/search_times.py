"""Search times by condition and the tests between conditions, counting trials that ran out of time."""

from itertools import combinations

import numpy as np
import pandas as pd

from gazemodel.scoring.sources import common_ground
from gazemodel.scoring.statistics import compare_means, summarise, why_no_interval
from gazemodel.scoring.survival import SurvivalCurve, restricted_times
from gazemodel.scoring.trials import Tables, joined_notes

MEASURES = ("reaction_ms", "to_target_ms", "to_response_ms")
CURVE_COLUMNS = ["condition", "measure", "time_ms", "found_share", "at_risk"]
SUMMARY_COLUMNS = [
    *("condition", "measure", "trials", "censored", "excluded", "limit_ms", "mean_ms", "median_ms"),
    *("participant_mean_ms", "ci_low", "ci_high", "found_share", "found_ci_low", "found_ci_high"),
    *("participants", "note"),
]
TEST_COLUMNS = [
    *("measure", "condition_a", "condition_b", "trials_a", "trials_b", "median_difference_ms", "rank_sum_p"),
    *("difference_ms", "ci_low", "ci_high", "p_value", "limit_ms"),
    *("found_difference", "found_ci_low", "found_ci_high", "found_p"),
    *("participants", "locations", "test", "note"),
]


def search_time_tables(trials: pd.DataFrame) -> Tables:
    """`search_summary`, `search_curves` and `search_tests`, from the rows of `search_trials`."""
    summaries, curves, tests = [], [], []
    for name in MEASURES:
        times = censored_times(trials, name)
        summaries.append(summarise_times(times).assign(measure=name))
        known = times.dropna(subset="time_ms").groupby("condition", sort=False)
        for condition, rows in known:
            curve = _curve(rows)
            steps = zip(curve.time_ms, 1 - curve.remaining, curve.at_risk, strict=True)
            curves += [(condition, name, *step) for step in steps]
        tests += [{"measure": name} | compare_times(a, b) for (_, a), (_, b) in combinations(known, 2)]
    return {
        "search_summary": pd.concat(summaries, ignore_index=True).reindex(columns=SUMMARY_COLUMNS),
        "search_curves": pd.DataFrame(curves, columns=CURVE_COLUMNS),
        "search_tests": pd.DataFrame(tests, columns=TEST_COLUMNS),
    }


def censored_times(trials: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The trials with `time_ms`: when the measure's event `happened`, or else how long it was awaited.

    A response counts only after the target was found; one without that is a time-out or a guess.
    """
    found, observed_ms = trials["found"].astype(bool), trials["observed_ms"]
    if measure == "to_target_ms":
        happened, time_ms = found, trials[measure].where(found, observed_ms)
    else:
        happened = found & (trials["reaction_ms"] <= observed_ms)
        time_ms = observed_ms - (0 if measure == "reaction_ms" else trials["to_target_ms"].where(found))
        # Where nobody answered though the target was found, responses were not recorded.
        silent = trials["reaction_ms"].isna().groupby(trials["condition"]).transform("all")
        unrecorded = silent & (found.groupby(trials["condition"]).transform("any") | silent.all())
        time_ms = time_ms.mask(unrecorded)
    return trials.assign(time_ms=time_ms.where(trials["excluded"] == ""), happened=happened)


def _curve(times: pd.DataFrame) -> SurvivalCurve:
    return SurvivalCurve.of(times["time_ms"].to_numpy(), times["happened"].to_numpy())


def _restricted(times: pd.DataFrame) -> pd.DataFrame:
    times = times.reset_index(drop=True)
    return times.join(restricted_times(times["time_ms"], times["happened"], times["condition"]))


def summarise_times(times: pd.DataFrame) -> pd.DataFrame:
    """Each condition's row of `search_summary`, from its `censored_times`."""
    shared, ground = common_ground(times, "time_ms", "condition")
    if times.loc[shared, "condition"].nunique() < times["condition"].nunique():
        shared, ground = np.ones(len(times), bool), "the conditions were not all at the same locations"
    times = _restricted(times[shared])
    known = times["time_ms"].notna()
    by_condition = times.assign(
        censored=known & ~times["happened"], excluded=times["excluded"] != ""
    ).groupby("condition", sort=False)
    pooled = by_condition.agg(
        trials=("time_ms", "count"),
        censored=("censored", "sum"),
        excluded=("excluded", "sum"),
        limit_ms=("limit_ms", "max"),
        mean_ms=("restricted_ms", "mean"),
    )
    medians = {name: _curve(rows).median_ms for name, rows in times[known].groupby("condition")}
    limit_ms = times["limit_ms"].max() if (times["reached"] < 1).any() else np.inf
    people = summarise(times, "restricted_ms", ["condition"], bounds=(0, limit_ms))
    found = summarise(times, "reached", ["condition"], bounds=(0, 1))
    return people.join(pooled, on="condition").assign(
        median_ms=people["condition"].map(medians).astype(float),
        participant_mean_ms=people["restricted_ms"],
        found_share=found["reached"].clip(0, 1),
        found_ci_low=found["ci_low"],
        found_ci_high=found["ci_high"],
        note=joined_notes(np.full(len(people), ground), why_no_interval(people)),
    )


def compare_times(a: pd.DataFrame, b: pd.DataFrame) -> dict[str, object]:
    """One condition minus another, on the locations that have both, if any do."""
    if shared := set(a["location"]) & set(b["location"]):
        a, b = (side[side["location"].isin(shared)] for side in (a, b))
    times, in_a = _restricted(pd.concat([a, b])), np.arange(len(a) + len(b)) < len(a)
    # A trial's rank is the share of all trials known to be quicker, less the share known to be slower.
    ends_ms, events_ms = np.sort(times["time_ms"]), np.sort(times.loc[times["happened"], "time_ms"])
    quicker = events_ms.searchsorted(times["time_ms"])
    slower = (len(times) - ends_ms.searchsorted(times["time_ms"], "right")) * times["happened"]
    long = times.assign(rank=(quicker - slower) / len(times)).melt(
        ["participant", "location"], ["restricted_ms", "reached", "rank"]
    )
    # Shares of few trials move in steps and may not vary at all, so one trial's worth of doubt is added.
    step = np.hypot(1 / (len(a) + 2), 1 / (len(b) + 2))
    sides = long[np.tile(in_a, 3)], long[~np.tile(in_a, 3)]
    tests = compare_means(
        *sides, "value", ["variable"], strata="location", extra_error=np.array([0, step, 0])
    )
    time, found, rank = (row for _, row in tests.iterrows())
    return {
        "condition_a": a["condition"].iloc[0],
        "condition_b": b["condition"].iloc[0],
        "trials_a": len(a),
        "trials_b": len(b),
        "median_difference_ms": _curve(a).median_ms - _curve(b).median_ms,
        "rank_sum_p": rank["p_value"],
        "difference_ms": time["difference"],
        **time[["ci_low", "ci_high", "p_value", "locations", "test", "note"]],
        "limit_ms": times["limit_ms"].max(),
        "found_difference": found["difference"],
        "found_ci_low": np.clip(found["ci_low"], -1, 1),
        "found_ci_high": np.clip(found["ci_high"], -1, 1),
        "found_p": found["p_value"],
        "participants": time["count"],
    }

"""From the locations' fixations to one table of trials, the contrasts, and gaze over time."""

import numpy as np
import pandas as pd

from etgtools.engine.jobs import Job
from etgtools.engine.runner import Stage
from etgtools.files.participants import with_participants
from etgtools.results import StudyResults
from etgtools.study.context import Run
from etgtools.study.methods import analyses as sentences
from etgtools.study.participants import Groups
from gazemodel.fixations import OVERALL
from gazemodel.scoring.contrasts import contrast_trials, quality_warnings, saccade_traits
from gazemodel.scoring.regions import NO_REGION
from gazemodel.scoring.time_course import TEXT_TARGET, gaze_over_time
from gazemodel.scoring.trials import labels, trial_keys

QUALITY_COLUMNS = ["lost_share", "precision_deg", "accuracy_deg"]
SACCADE_PARTS = {"head_deg": "saccade_head_deg", "eye_deg": "saccade_eye_deg"}
MOST_FOLLOWED_REGIONS = 50
BLINKLESS_LOSS_SHARE = 0.01


def compare_groups(run: Run, results: StudyResults, groups: Groups, measuring: Stage | None) -> None:
    """Fills `results`, whose other analyses are done, and gives every table the sheet's columns."""
    measured = list(run.values_of(measuring).values()) if measuring else []
    if measured:
        results.trials = _with_quality(
            pd.concat([trials for trials, _ in measured], ignore_index=True), results
        )
    if len(results.saccades) and "saccade_head_deg" in results.fixations:
        led_to = results.fixations.loc[results.saccades["to_row"]]
        results.saccades = results.saccades.assign(
            **{a: led_to[b].to_numpy() for a, b in SACCADE_PARTS.items()}
        )
    _add_sheet(results, groups)
    if not measured:
        return
    factors = [factor for factor in groups.factors if _has_levels(run, results, factor)]
    looks = _looks(results, pd.concat([on_text for _, on_text in measured]))
    jobs = {"gaze_over_time": Job(gaze_over_time, results.fixations, looks, factors)}
    if factors:
        others = results.analyses.get("region_metrics"), _saccade_traits(results)
        jobs["contrasts"] = Job(contrast_trials, results.trials, factors, *others)
    found = run.values("Comparing groups", jobs, "table")
    results.analyses |= {name: table for name, table in found.items() if len(table)}
    run.methods.add(sentences.groups(results))
    if "contrasts" in found:
        run.problems.add("warning", "contrasts", *quality_warnings(found["contrasts"]))


def _with_quality(trials: pd.DataFrame, results: StudyResults) -> pd.DataFrame:
    if "lost_share" in results.recordings:
        trials = trials.join(results.recordings.set_index("recording")[QUALITY_COLUMNS], on="recording")
    if "blinks" in trials:
        # Some exports mark no blinks. A zero is believed only if others have some and little was lost.
        people = trials.reindex(columns=["blinks", "lost_share"]).astype(float).groupby(trials["participant"])
        blinks, lost_share = people.transform("mean").to_numpy().T
        known = (blinks > 0) | ((lost_share < BLINKLESS_LOSS_SHARE) & (blinks > 0).any())
        trials.loc[~known, ["blinks", "blinks_per_min"]] = np.nan
    return trials


def _add_sheet(results: StudyResults, groups: Groups) -> None:
    tables = {name: getattr(results, name) for name in ("recordings", "fixations", "saccades", "trials")}
    groups.avoid(
        {name for one in (tables | results.analyses).values() if "participant" in one for name in one}
    )
    for name, table in tables.items():
        setattr(results, name, with_participants(table, groups.sheet))
    results.analyses = {name: with_participants(one, groups.sheet) for name, one in results.analyses.items()}


def _has_levels(run: Run, results: StudyResults, factor: str) -> bool:
    levels = set(labels(results.trials, [factor])[factor]) - {""}
    if len(levels) < 2:
        run.problems.add("warning", "analysis, compare", f'the trials do not differ in "{factor}"')
    return len(levels) > 1


def _looks(results: StudyResults, on_text: pd.Series) -> pd.DataFrame:
    """For each fixation, whether it is on text and on each region of its location."""
    fixations, looks = results.fixations, {TEXT_TARGET: on_text}
    if (metrics := results.analyses.get("region_metrics")) is not None:
        region, metrics = fixations["region"].fillna(""), metrics[metrics["region"] != NO_REGION]
        for name in metrics.groupby("region")["fixations"].sum().nlargest(MOST_FOLLOWED_REGIONS).index:
            there = fixations["location"].isin(metrics.loc[metrics["region"] == name, "location"].unique())
            looks[name] = (region == name).where(there & (region != ""), np.nan)
    return pd.DataFrame(looks, fixations.index, dtype=float)


def _saccade_traits(results: StudyResults) -> pd.DataFrame | None:
    if not (model := results.models.get(OVERALL)):
        return None
    keys = trial_keys(results.fixations).iloc[results.saccades["to_row"]].reset_index(drop=True)
    return keys.join(saccade_traits(results.saccades, model.threshold_deg))

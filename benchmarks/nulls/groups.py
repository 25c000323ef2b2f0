"""Contrasts between groups and between tasks, and the curves of gaze over time."""

import numpy as np
import pandas as pd

from benchmarks.nulls import Outcome, crossed, difference, interval, trait
from benchmarks.nulls.viewing import viewers
from gazemodel.scoring.contrasts import contrast_trials, saccade_traits
from gazemodel.scoring.time_course import gaze_over_time


def _study(effect, random):
    """Five people against nine, on two tasks. A fifth of the trials is lost, and some are repeated.

    The locations differ, and the larger group was at the second more often.
    """
    trials = crossed(participant=14, task=["free", "search"], location=["a", "b"], recording=2)
    larger = trials.participant >= 5
    lost = np.where(larger & (trials.location == "a"), 0.5, 0.2) + 0.3 * trials.recording
    trials = trials[random.random(len(trials)) > lost].reset_index(drop=True)
    trials["group"] = np.where(trials.participant >= 5, "many", "few")
    planted = effect * ((trials.group == "many") * 1.0 + (trials.task == "search"))
    counts = random.poisson(np.where(trials.task == "free", 27, 100) * np.where(trials.group == "few", 1, 2))

    def varying():
        own = trait(trials, ["participant"], random) + random.normal(size=len(trials)) * np.sqrt(40 / counts)
        return 0.25 * own + 0.5 * (trials.location == "b") + 1.2 * planted

    trials = trials.assign(
        mean_fixation_ms=250 + 80 * varying(),
        pupil_mm=3 + varying(),
        blinks_per_min=180 * random.poisson(counts / 15 * np.exp(varying())) / counts,
        hit_rate_1=random.binomial(counts, 1 / (1 + np.exp(3 - varying()))) / counts,
        unmapped_share=random.binomial(counts, 1 / (1 + np.exp(3 - varying()))) / counts,
    )
    keys = trials[["participant", "task", "location", "recording"]]
    dwell = pd.concat(
        keys.assign(region=name, dwell_share=random.binomial(counts, share * np.exp(varying() / 3)) / counts)
        for name, share in {"common": 0.2, "rare": 0.02}.items()
    )
    owners = np.repeat(trials.index, counts)
    saccades = pd.DataFrame(
        {
            "amplitude_deg": random.lognormal(1.5 + varying().to_numpy()[owners] / 2, 0.8),
            "direction_bin": random.integers(16, size=len(owners)),
            "previous_bin": random.integers(-1, 16, len(owners)),
        }
    )
    traits = keys.iloc[owners].reset_index(drop=True).join(saccade_traits(saccades, 6))
    return trials, ["group", "task"], dwell.assign(dwell_ms=9000 * dwell.dwell_share), traits


def contrasts(runs, effect, random):
    table = pd.concat(contrast_trials(*_study(effect, random)).assign(run=run) for run in range(runs))
    table = table[(table.location == "overall") & (table.task == "")]
    for (factor, measure), rows in table.groupby(["factor", "measure"]):
        outcome = difference(f"contrasts by {factor}: {measure}", rows, p_value="p_unadjusted")
        # No effect is planted in the directions, and the rest of a law hardly moves with its median.
        is_planted = rows["family"].iloc[0] != "model" or measure == "short_share"
        yield outcome._replace(is_planted=is_planted)
    for (factor, family), rows in table.groupby(["factor", "family"]):
        yield Outcome(f"contrasts by {factor}: any in {family}", p_value=rows.groupby("run")["p_value"].min())


def time_courses(runs, effect, random):
    parts = []
    for _ in range(runs):
        fixations = viewers(True, 0, random, 8, same_start=False)
        looks = pd.DataFrame(
            {"common": fixations.pano_x < 10, "rare": fixations.pano_x // 10 == 4}, dtype=float
        )
        parts.append(gaze_over_time(fixations, looks).query("from_ms == 0 and task == 'short'"))
    for target, rows in pd.concat(parts).groupby("target"):
        yield interval(f"gaze_over_time: {target}", rows, "share")


SIMULATIONS = [contrasts, time_courses]

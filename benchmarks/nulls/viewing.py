"""Regions, tasks, search and maps, for viewers whose gaze lingers."""

import numpy as np
import pandas as pd

from benchmarks.nulls import Outcome, crossed, difference, interval, trait
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring.audit import WRONG_DEG, summarise_audit
from gazemodel.scoring.map_metrics import METRICS
from gazemodel.scoring.map_metrics_inputs import MetricSettings, place_fixations
from gazemodel.scoring.map_study import score_participants
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.search_times import censored_times, compare_times, summarise_times
from gazemodel.scoring.statistics import compare_levels, summarise
from gazemodel.scoring.tasks import analyse_tasks

SCENE = Scene(60, 20, "flat", 30)
SQUARE = np.array([(0, 0), (10, 0), (10, 20), (0, 20)]) - 0.5
REGIONS = [Region(str(n), (SQUARE + np.array([10 * n, 0]),)) for n in range(5)]
APPEAL = np.array([0.3, 0.25, 0.2, 0.12, 0.03, 0.1])
STAY_SHARE = 0.5
LIMIT_MS = 15_000


def viewers(within, effect, random, people, same_start=True):
    """Trials of 9 s and of 50 s, as Lipps's were. One in ten is lost."""
    trials = [(who, task) for who in range(people) for task in (0, 1) if within or task == who % 2]
    who, task = np.array(trials)[random.random(len(trials)) > 0.1].T
    tastes = random.dirichlet(30 * APPEAL, people)[who]
    tastes = np.where(
        task[:, None], (1 - effect) * tastes + effect * np.eye(6)[4] * 0.7 + effect * 0.3 * tastes, tastes
    )
    counts = random.poisson(np.where(task, 150, 27))
    trial, step = np.repeat(np.arange(len(who)), counts), np.concatenate([np.arange(n) for n in counts])
    wanted = (random.random(len(trial))[:, None] > tastes.cumsum(axis=1)[trial, :-1]).sum(axis=1)
    wanted[step == 0] *= not same_start
    moves = (random.random(len(trial)) > STAY_SHARE) | (step == 0)
    region = wanted[np.maximum.accumulate(np.arange(len(trial)) * moves)]
    return pd.DataFrame(
        {
            "participant": who[trial],
            "task": np.array(["short", "long"])[task[trial]],
            "start_ms": step * 333.0,
            "duration_ms": random.gamma(6, 40, len(trial)) * random.lognormal(0, 0.15, people)[who[trial]],
            "pano_x": 10 * region + random.uniform(0, 9, len(trial)),
            "pano_y": random.uniform(0, 19, len(trial)),
        }
    )


def regions_and_tasks(runs, effect, random):
    crowd = viewers(True, 0, random, 3000).query("task == 'long'")
    for design, people in (("within", 8), ("between", 14)):
        parts = []
        for run in range(runs):
            fixations = viewers(design == "within", effect, random, people)
            found = analyse_regions(fixations, REGIONS, SCENE)
            parts.append(found | analyse_tasks(fixations, found["region_metrics"], run))
        joined = {
            name: pd.concat([part[name] for part in parts], ignore_index=True)
            for name in ("task_similarity", "task_durations", "region_summary")
        }
        for (measure, comparison), rows in (
            joined["task_similarity"].query("task != 'long'").groupby(["measure", "comparison"])
        ):
            tested = rows["p_value"] if comparison.endswith("all tasks") else None
            yield interval(f"task_similarity, {design}: {measure} {comparison}", rows, "mean")._replace(
                p_value=tested
            )
        yield interval(
            f"task_durations, {design}",
            joined["task_durations"].query("task == 'short'"),
            "participant_mean_ms",
        )
        short = joined["region_summary"].query("task == 'short' and region in ['1', '4']")
        for (region, measure), rows in short.groupby(["region", "measure"]):
            truth = None
            if measure == "time_to_first_ms":  # It depends on each run's limit.
                there = crowd["start_ms"].where(crowd["pano_x"] // 10 == int(region), np.inf)
                first_ms = there.groupby(crowd["participant"]).min().to_numpy()
                truth = np.minimum.outer(rows["limit_ms"].to_numpy(), first_ms).mean(axis=1)
            name = f"region_summary, {design}: {measure}, {'rare' if region == '4' else 'common'}"
            yield interval(name, rows, "mean", truth=truth)


def search(runs, effect, random):
    """A third of the searches run out of time, and one in five is broken off at a random moment."""
    for design, people, repeats in (("within", 6, 4), ("between", 14, 3)):
        table = crossed(run=runs, participant=people, condition=2, location=2, trial=repeats)
        taken = (design == "within") | (table.condition == table.participant % 2)
        table = table[taken & (random.random(len(table)) > np.where(table.condition, 0.5, 0.2))].reset_index(
            drop=True
        )
        scale = (
            0.4 * trait(table, ["run", "participant"], random)
            + 0.4 * table.location
            - 2 * effect * table.condition
        )
        needed_ms = 500 + random.exponential(10_000 * np.exp(scale))
        ended_ms = np.minimum(random.uniform(0, 5 * LIMIT_MS, len(table)), LIMIT_MS)
        found = needed_ms <= ended_ms
        table = table.assign(
            found=found, to_target_ms=np.where(found, needed_ms, np.nan), observed_ms=ended_ms, excluded=""
        )
        studies = [times for _, times in censored_times(table, "to_target_ms").groupby("run")]
        tests = pd.DataFrame(
            compare_times(*(times[times.condition == n] for n in (0, 1))) for times in studies
        )
        yield difference(f"search_tests, {design}: time", tests, "difference_ms")
        yield difference(
            f"search_tests, {design}: share found", tests, "found_difference", "found_", "found_p"
        )
        yield Outcome(f"search_tests, {design}: rank_sum_p", p_value=tests["rank_sum_p"])
        summary = pd.concat(map(summarise_times, studies)).query("condition == 1").reset_index(drop=True)
        # The truth depends on each run's limit. It comes from the times needed, which no study sees.
        needed_ms, limits_ms = needed_ms[table.condition == 1][:20_000], summary["limit_ms"]
        mean_ms = limits_ms.map(lambda limit, needed=needed_ms: np.minimum(needed, limit).mean())
        share = limits_ms.map(lambda limit, needed=needed_ms: (needed <= limit).mean())
        yield interval(f"search_summary, {design}: time", summary, "participant_mean_ms", truth=mean_ms)
        yield interval(f"search_summary, {design}: share found", summary, "found_share", "found_", share)


def maps(runs, effect, random):
    ramp = np.broadcast_to(np.linspace(1, 0.1, SCENE.width_px), SCENE.shape)
    ripple = 1.1 + np.broadcast_to(np.cos(np.arange(SCENE.height_px) * np.pi / 5)[:, None], SCENE.shape)
    both = {"one": ramp * ripple, "mirrored": (ramp * ripple)[::-1]}
    for design, people in (("within", 8), ("between", 13)):
        parts = []
        for run in range(runs):
            fixations = viewers(design == "within", effect, random, people, same_start=False)
            fixations["pano_y"] = fixations["pano_y"].mask(random.random(len(fixations)) < 0.7 * effect, 10)
            controls_px = viewers(design == "within", 0, random, people, False)[
                ["pano_x", "pano_y"]
            ].to_numpy()
            placed = place_fixations(fixations, controls_px, SCENE, SCENE, MetricSettings())
            parts.append([part.assign(run=run) for part in score_participants(both, placed, fixations)[:2]])
        whole, matched = (
            pd.concat(side).melt(["run", "map", "condition", "participant"], list(METRICS), "metric")
            for side in zip(*parts, strict=True)
        )
        by, matched = ["metric", "run"], matched.query("map == 'one'").sort_values("condition")
        tables = {
            "map_condition_tests": compare_levels(matched, "value", "condition", by),
            "map_tests": compare_levels(whole, "value", "map", by),
        }
        for name, metric in METRICS.items():
            for table, tests in tables.items():
                yield difference(f"{table}, {design}: {name}", tests[tests.metric == name])
            rows = whole[(whole["map"] == "one") & (whole.metric == name)]
            yield interval(
                f"map_scores, {design}: {name}",
                summarise(rows, "value", ["run"], bounds=metric.bounds),
                "value",
            )


def audit(runs, effect, random):
    errors_deg = (random.lognormal(0, 0.8, random.integers(20, 60)) for _ in range(runs))
    found = pd.DataFrame(
        summarise_audit(pd.DataFrame({"error_deg": one, "verdict": "moved"})) for one in errors_deg
    )
    share = (random.lognormal(0, 0.8, 10**6) > WRONG_DEG).mean()
    yield Outcome(
        "audit: median error", found.median_deg, found.median_low_deg, found.median_high_deg, truth=1.0
    )
    yield Outcome(
        "audit: share wrong", found.wrong_share, found.wrong_share_low, found.wrong_share_high, truth=share
    )


SIMULATIONS = [regions_and_tasks, search, maps, audit]

"""The relaxation metric (Clavelli 2014, 5.4.2): the share of fixations in the p% nearest to text."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scoring.sources import ONE_PATH, follows_one_path, gaps_to_people, named_apart, with_overall
from gazemodel.scoring.statistics import compare_levels, holm, summarise, why_no_interval
from gazemodel.scoring.text_zones import EMPTY_MASK, RelaxationMap
from gazemodel.scoring.trials import (
    COUNT_COLUMNS,
    OVERALL,
    PEOPLE,
    Tables,
    count_fixations,
    first_reason,
    first_rows,
    joined_notes,
    labels,
    on_picture,
    refuse_several_locations,
)

UNIFORM_CHANCE = "uniform chance"
HORIZON_CHANCE = "horizon chance"
CENTRE_CHANCE = "centre chance"
CHANCES = (HORIZON_CHANCE, CENTRE_CHANCE, UNIFORM_CHANCE)
RATES = ["hit_rate", "horizon_chance", "centre_chance"]
LIMITS = ["hit_rate_min", "hit_rate_max"]


def participant_curves(fixations: pd.DataFrame, relaxation: RelaxationMap) -> pd.DataFrame:
    """The `RATES` of each participant on each task at each level, with counts of their fixations.

    Horizon chance is the expected hit rate if every fixation kept its height but faced anywhere. Centre
    chance, on a flat picture, is that if each kept its distance from the centre but not its direction.
    """
    refuse_several_locations(fixations)
    scene, levels = relaxation.scene, relaxation.levels
    names = labels(fixations, ["participant", "task"])
    who = scanpath_numbers(names)
    names = names.iloc[first_rows(who)] if len(who) else pd.DataFrame("", [0], names.columns)
    counts = {
        name: np.bincount(who, kind, len(names)) for name, kind in count_fixations(fixations, scene).items()
    }
    scored = on_picture(fixations, scene)
    points_px = mapped_points_px(fixations)[scored]
    divisor = np.where((counts["fixations"] > 0) & (not relaxation.is_empty), counts["fixations"], np.nan)

    def means(values: Array) -> Array:
        return np.column_stack(
            [np.bincount(who[scored], one, len(names)) / divisor for one in values.T]
        ).ravel()

    return names.merge(levels, how="cross").assign(
        hit_rate=means(relaxation.hits(points_px)),
        horizon_chance=means(relaxation.horizon_chance(points_px)),
        centre_chance=means(relaxation.centre_chance(points_px)) if scene.is_flat else np.nan,
        **{name: count.astype(int).repeat(len(levels)) for name, count in counts.items()},
        one_path=follows_one_path(fixations),
    )


def _pooled(curves: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The rows of each group as one, with every fixation counted once, and the `LIMITS` of its hit rate.

    Those hold whatever the unmapped fixations were on: they count all as misses, and all as hits.
    """
    rates, groups = curves.columns.intersection(RATES), scanpath_numbers(curves, tuple(by))
    table = curves.iloc[first_rows(groups)].reset_index(drop=True)
    table[COUNT_COLUMNS] = curves[COUNT_COLUMNS].groupby(groups).sum()
    hits = curves[rates].mul(curves["fixations"], axis=0).groupby(groups).sum(min_count=1)
    table[rates] = hits.div(table["fixations"], axis=0)
    possible = (table["fixations"] + table["unmapped"]).where(table["area_pct"].notna())
    sure = hits["hit_rate"].fillna(0)
    return table.assign(hit_rate_min=sure / possible, hit_rate_max=(sure + table["unmapped"]) / possible)


def relaxation_curve(fixations: pd.DataFrame, relaxation: RelaxationMap) -> pd.DataFrame:
    """The share of fixations in each zone around the text.

    Parameters
    ----------
    fixations
        A fixation table of one location, in viewing order.
    relaxation
        The zones of that location.

    Returns
    -------
    One row per level. `hit_rate` pools all fixations; `participant_mean` counts each person once.

    Examples
    --------
    >>> curve = relaxation_curve(fixations, RelaxationMap(mask, scene))
    """
    curves = _pooled(participant_curves(fixations, relaxation), ["participant", "level_pct"])
    people = summarise(curves, "hit_rate", ["level_pct"], bounds=(0, 1))
    curve = _pooled(curves, ["level_pct"]).merge(people.rename(columns={"hit_rate": "participant_mean"}))
    rates = RATES if relaxation.scene.is_flat else RATES[:-1]
    columns = ["level_pct", "area_pct", *rates, "distance_deg", "participant_mean", "ci_low", "ci_high"]
    return _explained(curve)[[*columns, "participants", *LIMITS, *COUNT_COLUMNS, "note"]]


def score_location(
    relaxation: RelaxationMap,
    sources: Mapping[str, pd.DataFrame],
    location: str = "",
    paired: bool | None = None,
) -> pd.DataFrame:
    """Curves per source, participant and task at one location, for `score_tables`.

    `sources` holds a fixation table for each model and one for "people", from whom the chances follow.
    """
    curves = {
        name: participant_curves(table, relaxation) for name, table in named_apart(sources, paired).items()
    }
    if (people := curves.get(PEOPLE)) is not None:
        curves[HORIZON_CHANCE] = people.assign(hit_rate=people["horizon_chance"])
        if relaxation.scene.is_flat:
            curves[CENTRE_CHANCE] = people.assign(hit_rate=people["centre_chance"])
        uniform = (people["area_pct"] / 100).where(people["fixations"] > 0)
        curves[UNIFORM_CHANCE] = people.assign(hit_rate=uniform)
    table = pd.concat(curves, names=["source"]).reset_index("source").reset_index(drop=True)
    table.insert(0, "location", location)
    return table.drop(columns=RATES[1:])


def score_tables(curves: pd.DataFrame) -> Tables:
    """`scores`, `scores_by_participant` and, with several tasks or models, `scores_by_task` and
    `variant_tests`, from what `score_location` gave for any number of locations."""
    curves = curves.reset_index(drop=True)
    people = _by_participant(curves)
    scores = summarise_scores(people)
    tables = {"scores": scores, "scores_by_participant": people.drop(columns=["task", "one_path"])}
    tasks = curves.loc[curves["source"] == PEOPLE, "task"].unique()
    scores.insert(scores.columns.get_loc("p_value") + 1, "gap_by_task", "")
    if len(tasks) > 1:
        # A model that did none of the people's tasks is set, whole, against each.
        general = ~curves["task"].isin(tasks).groupby(curves["source"]).transform("any")
        parts = {
            task: summarise_scores(_by_participant(curves[(curves["task"] == task) | general]))
            for task in tasks
        }
        by_task = pd.concat(parts, names=["task"]).reset_index("task").reset_index(drop=True)
        gaps, keys = by_task.dropna(subset="gap_to_people"), ["location", "source", "level_pct"]
        words = gaps["task"] + " " + gaps["gap_to_people"].map("{:+.2f}".format).astype(str)
        words = gaps.assign(words=words).groupby(keys)["words"].agg(", ".join)
        scores["gap_by_task"] = scores.join(words, on=keys)["words"].fillna("")
        tables["scores_by_task"] = by_task
    if len(tests := _variant_tests(people)):
        tables["variant_tests"] = tests
    return tables


def _by_participant(curves: pd.DataFrame) -> pd.DataFrame:
    people = _pooled(curves, ["location", "source", "participant", "level_pct"])
    people.loc[people["source"].isin(CHANCES), LIMITS] = np.nan
    return people


def summarise_scores(people: pd.DataFrame) -> pd.DataFrame:
    """Hit rates per location and overall, from a row for each location, source, participant and level.

    Every participant counts once within a location, and every location once overall.
    """
    by = ["location", "source", "level_pct"]
    people, ground = with_overall(people, "hit_rate", optional=CENTRE_CHANCE)
    people["note"] = people["note"].mask(people["location"] == OVERALL, ground)
    groups = people.groupby(by, sort=False)
    places = people.groupby([*by, "stratum"], sort=False)[["area_pct", "hit_rate", *LIMITS]].mean()
    places = places.dropna(subset="hit_rate").groupby(by)
    scores = summarise(people, "hit_rate", by, strata="stratum", bounds=(0, 1))
    scores = scores.join(places.size().rename("locations"), on=by).fillna({"locations": 0})
    scores = scores.astype({"locations": int}).join(places[["area_pct", *LIMITS]].mean(), on=by)
    scores = scores.join(groups[COUNT_COLUMNS].sum(), on=by)
    scores.insert(len(by), "area_pct", scores.pop("area_pct"))
    gaps = gaps_to_people(people, "hit_rate", by)
    return _explained(
        scores.assign(
            gap_to_people=gaps["difference"],
            gap_ci_low=gaps["ci_low"],
            gap_ci_high=gaps["ci_high"],
            p_value=gaps["p_value"],
            test=gaps["test"],
            one_path=groups["one_path"].all().to_numpy(),
            note=groups["note"].first().to_numpy(),
        )
    )


def _variant_tests(people: pd.DataFrame) -> pd.DataFrame:
    """Each two models against each other, on the locations that have both."""
    models = people[~people["source"].isin([PEOPLE, *CHANCES])].dropna(subset="hit_rate")
    tests = compare_levels(models, "hit_rate", "source", ["level_pct"], strata="location", equal_strata=True)
    tests = tests[tests["locations"] > 0].reset_index(drop=True)
    fixed = [source for source, one_path in models.groupby("source")["one_path"] if one_path.all()]
    both_fixed = tests[["level_a", "level_b"]].isin(fixed).all(axis=1)
    tests.loc[both_fixed, ["ci_low", "ci_high", "p_value", "note"]] = np.nan, np.nan, np.nan, ONE_PATH
    adjusted = tests.groupby("level_pct")["p_value"].transform(holm)
    tests.insert(tests.columns.get_loc("p_value") + 1, "p_holm", adjusted)
    return tests.rename(columns={"level_a": "source_a", "level_b": "source_b", "count": "participants"})


def score_sources(
    locations: Mapping[str, tuple[RelaxationMap, Mapping[str, pd.DataFrame]]], paired: bool | None = None
) -> pd.DataFrame:
    """Hit rates of people, models and chance, at each location and overall.

    Parameters
    ----------
    locations
        By name, each location's zones and its fixation tables. One table is called "people".
    paired
        Whether a participant of another table is, or stands in for, the person of the same name.
        By default names are paired and bare numbers are not.

    Returns
    -------
    The content of `scores.csv`: one row per location, source and level.

    Examples
    --------
    >>> sources = {"people": fixations, "model": simulated}
    >>> scores = score_sources({"street": (RelaxationMap(mask, scene), sources)})
    """
    curves = [score_location(*pair, name, paired) for name, pair in locations.items()]
    return score_tables(pd.concat(curves))["scores"]


def _explained(scores: pd.DataFrame) -> pd.DataFrame:
    """Take away intervals that no sampling stands behind, and add to each note why a cell is empty."""
    exact = scores.get("source", pd.Series("", scores.index)) == UNIFORM_CHANCE
    scores.loc[scores["one_path"] | exact, ["ci_low", "ci_high"]] = np.nan
    reasons = {
        "no fixation lies on the picture": (scores["fixations"] == 0) & (scores["note"] != EMPTY_MASK),
        EMPTY_MASK: (scores["participants"] == 0) & (scores["note"] != EMPTY_MASK),
        ONE_PATH: scores["one_path"] & (scores["participants"] > 1),
    }
    why = first_reason(reasons)
    why = np.where((why != "") | exact, why, why_no_interval(scores))
    return scores.drop(columns="one_path").assign(note=joined_notes(scores["note"], why))

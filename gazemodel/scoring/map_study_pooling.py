"""Pool the map scores of a study's locations: maps against metrics, and tests between maps and conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scoring.discrimination import pooled_images
from gazemodel.scoring.map_metrics import METRICS
from gazemodel.scoring.map_study import LocationMaps
from gazemodel.scoring.sources import common_ground
from gazemodel.scoring.statistics import PAIRED, compare_levels, holm, summarise, why_no_interval
from gazemodel.scoring.trials import Tables, joined_notes

ALL_CONDITIONS = "all conditions"
UNITS = ("participant", "location")
MATCHED = "each participant's own, from equally many fixations"


@dataclass(frozen=True)
class MapResults:
    """`tables` holds `map_scores`, `map_scores_by_location`, `map_tests` and `map_condition_tests`,
    as far as there is anything to put in them. `discrimination` holds the mean L* patches."""

    tables: Tables
    discrimination: dict[str, Array]

    def __repr__(self) -> str:
        return f"MapResults(tables={list(self.tables)}, discrimination={list(self.discrimination)})"


def pool_locations(locations: Mapping[str, LocationMaps]) -> MapResults:
    """Map scores over all locations, with tests between maps and between conditions.

    Every location counts once, and every participant once within it. Intervals are over participants.

    `cc`, `sim` and `kl` use the density of all participants together, with jackknife intervals. They improve
    with more data, so the rows and tests of single conditions use each participant's own density instead,
    from equally many fixations.

    Parameters
    ----------
    locations
        What `map_study.score_location` gave for each location, by its name.

    Examples
    --------
    >>> results = pool_locations({"street": score_location(image, scene, fixations, names=["edge"])})
    """
    images = pooled_images(part.patches for part in locations.values())
    parts = [part.scores.assign(location=name) for name, part in locations.items() if len(part.scores)]
    if not parts:
        return MapResults({}, images)
    scores = pd.concat(parts, ignore_index=True)
    reasons = {
        key: why for part in locations.values() if len(part.scores) for key, why in part.reasons.items()
    }
    shared, ground = common_ground(scores, "auc", "map")
    summaries = [_summary(scores[shared].assign(condition=ALL_CONDITIONS), "condition", reasons, [ground])]
    matched = pd.concat(
        [part.matched.assign(location=name) for name, part in locations.items() if len(part.scores)],
        ignore_index=True,
    )
    named = (matched["condition"] != "").to_numpy() & (matched["condition"].nunique() > 1)
    if (named & shared).any():
        in_all, note = common_ground(matched[named & shared], "auc", "condition")
        if in_all.any():
            shown = scores.assign(**{name: matched[name] for name in METRICS if METRICS[name].of_densities})
            each = _summary(shown[named & shared][in_all], "condition", reasons, [ground, note])
            of_densities = [MATCHED if METRICS[name].of_densities else "" for name in each["metric"]]
            summaries.append(each.assign(note=joined_notes(each["note"], np.array(of_densities))))
    tables = {
        "map_scores": pd.concat(summaries, ignore_index=True),
        "map_scores_by_location": _summary(scores, "location", reasons).drop(columns="note"),
        "map_tests": _tests(scores, "map", ["metric"]),
        "map_condition_tests": _tests(matched[named], "condition", ["metric", "map"]),
    }
    return MapResults({name: table for name, table in tables.items() if len(table)}, images)


def _long(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each metric too. Categories keep the many rows quick to group."""
    keys = ["condition", "map", *UNITS]
    long = scores.astype(dict.fromkeys(keys, "category")).melt(keys, list(METRICS), "metric")
    return long.astype({"metric": "category"})


def _summary(
    scores: pd.DataFrame, split: str, reasons: Mapping[tuple[str, str], str], notes: Sequence[str] = ()
) -> pd.DataFrame:
    by, long = [split, "map", "metric"], _long(scores)
    table = summarise(long, "value", by, strata="location", bounds={n: m.bounds for n, m in METRICS.items()})
    table = table.astype(dict.fromkeys(by, str))
    if split != "location":
        counts = long.dropna().groupby(by, observed=True)["location"].nunique().rename("locations")
        table = table.join(counts, on=by).fillna({"locations": 0}).astype({"locations": int})
    why_empty = [reasons.get(key, "") for key in zip(table["map"], table["metric"], strict=True)]
    table["reason"] = np.where(table["value"].isna(), why_empty, why_no_interval(table))
    table["note"] = "; ".join(filter(None, notes))
    first_seen = [table[column].factorize()[0] for column in reversed(by)]
    return table.iloc[np.lexsort(first_seen)].reset_index(drop=True)


def _tests(scores: pd.DataFrame, compared: str, by: list[str]) -> pd.DataFrame:
    """Each two maps or conditions, on the locations that have both, with Holm's p within each metric."""
    long, tests = _long(scores), []
    for unit in (unit for unit in UNITS if scores[unit].nunique() > 1):
        if unit == "participant":
            test = compare_levels(long, "value", compared, by, strata="location")
        else:
            test = compare_levels(long, "value", compared, by, unit, pairs_only=True)
            test = test.assign(locations=test["count"])[test["test"] == PAIRED]
        tests.append(test.assign(over=unit))
    if not tests:
        return pd.DataFrame()
    table = pd.concat(tests).dropna(subset="difference").astype(dict.fromkeys(by, str)).reset_index(drop=True)
    table["p_holm"] = table.groupby(["over", "metric"])["p_value"].transform(holm)
    table["reason"] = table.pop("note")
    table = table.rename(columns={"level_a": f"{compared}_a", "level_b": f"{compared}_b"})
    return table[["over", *table.columns.drop("over")]]

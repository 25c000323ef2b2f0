"""Pool the map scores of a study's locations: maps against metrics, and tests between maps and conditions."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scoring.discrimination import pooled_images
from gazemodel.scoring.map_metrics import METRICS
from gazemodel.scoring.map_study import LocationMaps
from gazemodel.scoring.statistics import (
    MeanDifference,
    compare_means,
    holm,
    mean_interval,
    p_from_interval,
    summarise,
)
from gazemodel.scoring.trials import Tables, first_reason

ALL_CONDITIONS = "all conditions"
UNITS = ("participant", "location")
TEST_COLUMNS = list(MeanDifference._fields)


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
    everyone = scores.assign(condition=ALL_CONDITIONS)
    each_condition = [scores[scores["condition"] != ""]] if scores["condition"].nunique() > 1 else []
    tables = {
        "map_scores": _summary(pd.concat([everyone, *each_condition]), "condition", reasons),
        "map_scores_by_location": _summary(scores, "location", reasons),
        "map_tests": _adjusted([_between_maps(scores, unit) for unit in _units(scores)]),
        "map_condition_tests": _adjusted(
            [_between_conditions(named, unit) for named in each_condition for unit in _units(scores)]
        ),
    }
    return MapResults({name: table for name, table in tables.items() if len(table)}, images)


def _units(scores: pd.DataFrame) -> list[str]:
    return [unit for unit in UNITS if scores[unit].nunique() > 1]


def _summary(scores: pd.DataFrame, split: str, reasons: Mapping[tuple[str, str], str]) -> pd.DataFrame:
    by = [split, "map", "metric"]
    keys = list(dict.fromkeys([split, "map", *UNITS]))
    long = scores.astype(dict.fromkeys(keys, "category")).melt(keys, list(METRICS), "metric")
    table = summarise(long, "value", by, strata="location")
    table = table.astype(dict.fromkeys(by, str))
    lowest, highest = np.transpose([METRICS[name].bounds for name in table["metric"]])
    table["ci_low"], table["ci_high"] = (
        np.maximum(table["ci_low"], lowest),
        np.minimum(table["ci_high"], highest),
    )
    if split != "location":
        counts = long.dropna().groupby(by, observed=True)["location"].nunique().rename("locations")
        table = table.join(counts, on=by).fillna({"locations": 0}).astype({"locations": int})
    why_empty = [reasons.get(key, "") for key in zip(table["map"], table["metric"], strict=True)]
    why_no_interval = first_reason({"one participant gives no interval": table["ci_low"].isna()})
    table["reason"] = np.where(table["value"].isna(), why_empty, why_no_interval)
    first_seen = [table[column].factorize()[0] for column in reversed(by)]
    return table.iloc[np.lexsort(first_seen)].reset_index(drop=True)


def _between_maps(scores: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Paired t-tests of each two maps, on the locations that have both."""
    names = scores["map"].unique()
    first, second = np.triu_indices(len(names), 1)
    wide = scores.groupby([*UNITS, "map"])[list(METRICS)].mean().unstack("map")
    tests = []
    for metric in METRICS:
        values = wide[metric][names].to_numpy()
        differences = pd.DataFrame(values[:, first] - values[:, second], wide.index).groupby(unit).mean()
        mean, low, high = mean_interval(differences.to_numpy())
        count = differences.count().to_numpy()
        results = mean, low, high, p_from_interval(mean, high, count), count, "paired t"
        keys = {"over": unit, "metric": metric, "map_a": names[first], "map_b": names[second]}
        tests.append(pd.DataFrame(keys | dict(zip(TEST_COLUMNS, results, strict=True))))
    return pd.concat(tests)


def _between_conditions(scores: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Tests of each two conditions, on the locations seen in both."""
    rows = []
    for (name_a, a), (name_b, b) in combinations(scores.groupby("condition", sort=False), 2):
        shared = set(a["location"]) & set(b["location"])
        means_a, means_b = (
            side[side["location"].isin(shared)].groupby(["map", unit], sort=False)[list(METRICS)].mean()
            for side in (a, b)
        )
        for name in means_a.index.unique("map"):
            of_a, of_b = means_a.xs(name), means_b.xs(name)
            rows += [(unit, m, name, name_a, name_b, *compare_means(of_a[m], of_b[m])) for m in METRICS]
    return pd.DataFrame(rows, columns=["over", "metric", "map", "condition_a", "condition_b", *TEST_COLUMNS])


def _adjusted(tests: list[pd.DataFrame]) -> pd.DataFrame:
    """Add Holm's p-value within each metric. A metric that has no values gets no rows."""
    tests = [table for table in tests if len(table)]
    if not tests:
        return pd.DataFrame()
    table = pd.concat(tests).dropna(subset="difference").reset_index(drop=True)
    table["p_holm"] = table.groupby(["over", "metric"])["p_value"].transform(holm)
    untested = {"too few to test": table["ci_low"].isna(), "no spread to test": table["p_value"].isna()}
    return table.assign(reason=first_reason(untested))

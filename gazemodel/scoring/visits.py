"""A walk past several pictures: visits, transitions, and regions pooled by name."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gazemodel.fixations import OUTSIDE
from gazemodel.learning.shifts import mapped_points_px, numbers
from gazemodel.scoring.statistics import summarise
from gazemodel.scoring.trials import Tables, durations_ms, labels

WALK_KEYS = ["recording", "participant", "task", "condition"]
SUMS = ["fixations", "dwell_ms", "visits"]


def analyse_visits(fixations: pd.DataFrame, routes: Mapping[str, Sequence[str]] | None = None) -> Tables:
    """Which pictures each recording looked at, for how long, and in which order.

    A visit is a run of fixations on one picture. A fixation on another picture, or known to lie outside all
    of them, ends it. One that is occluded or not located does not, since it may have been on the same.

    Parameters
    ----------
    fixations
        A fixation table with `location`, in viewing order.
    routes
        The locations that each recording could have looked at, by its name; by default, all in the table.
        Those that it did not look at get zeros.

    Returns
    -------
    `picture_visits` has each visit, `picture_dwell` each recording's totals for each location, and
    `picture_transitions` how often a visit to one location was followed by a visit to another.

    Examples
    --------
    >>> dwell = analyse_visits(fixations.assign(location="shop"))["picture_dwell"]
    """
    who, duration_ms = labels(fixations, [*WALK_KEYS, "location", "status"]), durations_ms(fixations)
    start_ms, placed = numbers(fixations, "start_ms"), np.isfinite(mapped_points_px(fixations)[:, 0])
    rows = who.assign(start_ms=start_ms, end_ms=numbers(fixations, "end_ms"), dwell_ms=duration_ms)
    rows = rows.assign(location=who["location"].where(placed, ""))[placed | (who["status"] == OUTSIDE)]
    arrives = rows["location"] != rows.groupby(WALK_KEYS)["location"].shift()
    rows["visit"] = (arrives & (rows["location"] != "")).groupby([rows[key] for key in WALK_KEYS]).cumsum()
    visits = rows[rows["location"] != ""].groupby(
        [*WALK_KEYS, "visit", "location"], sort=False, as_index=False
    )
    visits = visits.agg(
        start_ms=("start_ms", "min"),
        end_ms=("end_ms", "max"),
        fixations=("dwell_ms", "size"),
        dwell_ms=("dwell_ms", "sum"),
    )
    everywhere = list(who["location"].unique())
    walks = who[WALK_KEYS].drop_duplicates()
    grid = walks.assign(location=[list((routes or {}).get(name, everywhere)) for name in walks["recording"]])
    totals = visits.assign(visits=1).groupby([*WALK_KEYS, "location"])[SUMS].sum()
    dwell = grid.explode("location").join(totals, on=[*WALK_KEYS, "location"]).reset_index(drop=True)
    dwell = dwell.fillna(dict.fromkeys(SUMS, 0)).astype({"fixations": int, "visits": int})
    return {"picture_visits": visits, "picture_dwell": dwell, "picture_transitions": _transitions(visits)}


def _transitions(visits: pd.DataFrame) -> pd.DataFrame:
    pairs = visits.assign(
        from_location=visits.groupby(WALK_KEYS)["location"].shift(), to_location=visits["location"]
    )
    counts = pairs.groupby(["task", "from_location", "to_location"]).size().reset_index(name="transitions")
    leaving = counts.groupby(["task", "from_location"])["transitions"].transform("sum")
    return counts.assign(probability=counts["transitions"] / leaving)


def pool_regions(metrics: pd.DataFrame) -> Tables:
    """Add up the regions of one name over the pictures of each recording, from `region_metrics`.

    `region_pooled` has a row for each recording and name, with zeros for a name that it never looked at.
    `region_pooled_summary` has the means over participants.

    Examples
    --------
    >>> pooled = pool_regions(analyse_regions(fixations, regions, scene)["region_metrics"])
    """
    keys = [*WALK_KEYS, "region"]
    rows = metrics.assign(**labels(metrics, keys).set_axis(metrics.index))
    grid = rows[WALK_KEYS].drop_duplicates().merge(rows[["region"]].drop_duplicates(), how="cross")
    # A picture with no fixation on it adds nothing; a fixation without a duration makes the sum unknown.
    unknown = (rows["dwell_ms"].isna() & (rows["fixations"] > 0)).groupby([rows[key] for key in keys]).any()
    sums = rows.groupby(keys)[SUMS].sum().assign(unknown=unknown).astype(float)
    pooled = grid.join(sums, on=keys).fillna(0)
    pooled["dwell_ms"] = pooled["dwell_ms"].mask(pooled.pop("unknown") > 0)
    pooled["dwell_share"] = pooled["dwell_ms"] / pooled.groupby(WALK_KEYS)["dwell_ms"].transform("sum")
    bounds = dict.fromkeys(SUMS, (0, np.inf)) | {"dwell_share": (0, 1)}
    long = pooled.melt(keys, var_name="measure", value_name="mean")
    summary = summarise(long, "mean", ["task", "condition", "region", "measure"], bounds=bounds)
    return {
        "region_pooled": pooled.astype({"fixations": int, "visits": int}),
        "region_pooled_summary": summary,
    }

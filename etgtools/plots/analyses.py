"""Figures of the scoring tables, for the report and for the commands that make those tables."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

import pandas as pd

from etgtools.plots import likelihood, regions, scores, tasks, visits
from etgtools.plots.chart import Chart
from gazemodel.fixations import OVERALL

FIGURES = (*scores.FIGURES, *regions.FIGURES, *tasks.FIGURES, *visits.FIGURES, *likelihood.FIGURES)
NAME_COLUMNS = ["location", "participant", "task", "condition", "recording", "region", "excluded"]


def pooled_over(table: pd.DataFrame, value: str) -> str:
    """In words, the locations that a table's overall rows hold. Those without this value are left out."""
    rows = table.dropna(subset=value)
    names = list(rows.loc[rows["location"] != OVERALL, "location"].unique())
    shared = rows.loc[rows["location"] == OVERALL].get("locations", pd.Series([len(names)])).min()
    if shared < len(names):
        return f"the {shared:.0f} of {len(names)} locations that every source has"
    return " and ".join(names) if len(names) < 3 else f"{len(names)} locations"


def analysis_figures(tables: Mapping[str, pd.DataFrame], most_locations: int = 6) -> Iterator[Chart]:
    """Every figure that the tables have something to show in. Those per location stop after a few."""
    for kind in FIGURES:
        if (table := tables.get(kind.table)) is None or table.empty:
            continue
        rows = kind.select(table.assign(**table.filter(NAME_COLUMNS).astype("string").fillna("")))
        if rows.empty:
            continue
        caption = kind.caption
        if kind.pools:
            caption = caption.replace("{pooled}", pooled_over(table, kind.pools))
        places = rows.groupby("location", sort=False) if kind.per_location else [("", rows)]
        for number, (location, own) in enumerate(islice(places, most_locations), start=1):
            name, title = kind.name, f"{kind.title}: {location}" if location else kind.title
            if len(places) > 1:
                name += f"_{number}_{re.sub(r'[^A-Za-z0-9]+', '_', location)[:40]}"
            if len(places) > most_locations:
                title += f" (location {number} of {len(places)})"
            yield Chart(name, title, caption, partial(kind.draw, own), own, folded=number > 1)

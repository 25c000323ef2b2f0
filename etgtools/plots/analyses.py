"""Figures of the scoring tables, for the report and for the commands that make those tables."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

import pandas as pd

from etgtools.plots import likelihood, regions, scores, tasks
from etgtools.plots.chart import Chart

FIGURES = (*scores.FIGURES, *regions.FIGURES, *tasks.FIGURES, *likelihood.FIGURES)
NAME_COLUMNS = ["location", "participant", "task", "condition", "recording", "region", "excluded"]


def analysis_figures(tables: Mapping[str, pd.DataFrame], most_locations: int = 6) -> Iterator[Chart]:
    """Every figure that the tables have something to show in. Those per location stop after a few."""
    for kind in FIGURES:
        if (table := tables.get(kind.table)) is None or table.empty:
            continue
        rows = kind.select(table.assign(**table.filter(NAME_COLUMNS).astype("string").fillna("")))
        if rows.empty:
            continue
        places = rows.groupby("location", sort=False) if kind.per_location else [("", rows)]
        for number, (location, own) in enumerate(islice(places, most_locations), start=1):
            name, title = kind.name, f"{kind.title}: {location}" if location else kind.title
            if len(places) > 1:
                name += f"_{number}_{re.sub(r'[^A-Za-z0-9]+', '_', location)[:40]}"
            if len(places) > most_locations:
                title += f" (location {number} of {len(places)})"
            yield Chart(name, title, kind.caption, partial(kind.draw, own), folded=number > 1)

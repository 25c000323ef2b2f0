"""Figures of the scoring tables, for the report and for the commands that make those tables."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from etgtools.report.analysis_figures import regions, scores, tasks
from etgtools.report.analysis_figures.pictures import region_figure, relaxation_levels_figure

__all__ = ["AnalysisFigure", "analysis_figures", "region_figure", "relaxation_levels_figure"]

CHARTS = (*scores.CHARTS, *regions.CHARTS, *tasks.CHARTS)
NAME_COLUMNS = ["location", "participant", "task", "condition", "recording", "region", "excluded"]


class AnalysisFigure(NamedTuple):
    """A figure not yet drawn. `name` is safe as a file name, and `draw` can be sent to another process."""

    name: str
    section: str
    title: str
    caption: str
    draw: Callable[[], Figure]


def analysis_figures(tables: Mapping[str, pd.DataFrame], most_locations: int = 6) -> Iterator[AnalysisFigure]:
    """Every figure that the tables have something to show in. Those per location stop after a few."""
    for chart in CHARTS:
        if (table := tables.get(chart.table)) is None or table.empty:
            continue
        rows = chart.select(table.assign(**table.filter(NAME_COLUMNS).astype("string").fillna("")))
        if rows.empty:
            continue
        places = rows.groupby("location", sort=False) if chart.per_location else [("", rows)]
        for number, (location, own) in enumerate(islice(places, most_locations), start=1):
            name, title = chart.name, f"{chart.title}: {location}" if location else chart.title
            if len(places) > 1:
                name += f"_{number}_{re.sub(r'[^A-Za-z0-9]+', '_', location)[:40]}"
            if len(places) > most_locations:
                title += f" (location {number} of {len(places)})"
            yield AnalysisFigure(name, chart.section, title, chart.caption, partial(chart.draw, own))

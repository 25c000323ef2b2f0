"""Walks past several pictures: the visits to each, and regions pooled by name."""

import pandas as pd

from etgtools.report.blocks import Block, Section, Table
from etgtools.report.sections.choice import INTERVALS, analysis_charts, measure_rows
from etgtools.report.tables import numbers, table, with_interval
from etgtools.results import StudyResults


def walks_section(results: StudyResults) -> Section:
    blocks: list[Block] = []
    if (dwell := results.analyses.get("picture_dwell")) is not None:
        blocks += [
            "Each fixation of a walk belongs to the one picture that shows it best. Where pictures overlap, "
            "their counts therefore depend on that choice, while those of regions pooled by name do not.",
            *analysis_charts(results, "picture_visits"),
            _dwell(dwell),
            *analysis_charts(results, "picture_transitions"),
        ]
    if (pooled := results.analyses.get("region_pooled_summary")) is not None:
        blocks.append(_pooled(pooled))
    return Section("walks", "Walks", blocks)


def _dwell(dwell: pd.DataFrame) -> Table:
    measures = dwell.assign(seen=dwell["fixations"] > 0).groupby("location", sort=False)
    rows = measures[["seen", "fixations", "dwell_ms", "visits"]].mean().reset_index()
    values = {
        "Looked at in": numbers(rows, "seen", ".0%"),
        "Fixations": numbers(rows, "fixations", ".1f"),
        "Dwell (ms)": numbers(rows, "dwell_ms", ",.0f"),
        "Visits": numbers(rows, "visits", ".1f"),
    }
    caption = "Means over the walks that list the picture, with zeros for those that never looked at it."
    return table("Dwell on each picture", caption, {"Location": rows["location"]}, values)


def _pooled(summary: pd.DataFrame) -> Table:
    rows = measure_rows(summary, "dwell_share")
    values = {
        "Dwell share": with_interval(rows, "mean", ".2f"),
        "Dwell (ms)": with_interval(measure_rows(summary, "dwell_ms"), "mean", ",.0f"),
        "Fixations": numbers(measure_rows(summary, "fixations"), "mean", ".1f"),
    }
    names = {name.capitalize(): rows[name] for name in ("task", "condition", "region")}
    return table("Regions of one name, over all pictures", f"Means per walk. {INTERVALS}", names, values)

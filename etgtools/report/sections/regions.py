"""Regions, the influence of the task, and search times (Lipps 2004, 4.6 and 5.3)."""

import pandas as pd

from etgtools.report.blocks import Block, Chart, Section, Table
from etgtools.report.sections.choice import (
    INTERVALS,
    analysis_charts,
    drawn_locations,
    figure_name,
    measure_rows,
    rows_where,
)
from etgtools.report.tables import numbers, table, with_interval
from etgtools.results import StudyResults

SEARCH_MEASURES = {
    "reaction_ms": "Reaction time",
    "to_target_ms": "Start to target",
    "to_response_ms": "Target to response",
}


def regions_section(results: StudyResults) -> Section:
    summary = results.analyses.get("region_summary")
    if summary is None or summary.empty:
        return Section("regions", "Regions", [])
    blocks: list[Block] = [
        "A fixation belongs to one region: the smallest that holds it or, failing that, the nearest within "
        "the study's margin. Regions that nobody looked at stay in the tables."
    ]
    for number, (name, location) in enumerate(drawn_locations(results, lambda location: location.regions)):
        areas = rows_where(summary, location=name).filter(["region", "area_pct"]).drop_duplicates()
        title, caption = f"Regions: {name}", "As they are scored, with overlaps resolved."
        blocks.append(
            Chart(figure_name("regions", name), title, caption, location.region_map, areas, number > 0)
        )
    blocks += analysis_charts(results, "region_summary")
    blocks.append(_dwell(summary))
    blocks += analysis_charts(results, "region_transitions")
    return Section("regions", "Regions", blocks)


def _dwell(summary: pd.DataFrame) -> Table:
    rows = measure_rows(summary, "dwell_share")
    values = {
        "Area (%)": numbers(rows, "area_pct", ".1f"),
        "Dwell share": with_interval(rows, "mean", ".2f"),
        "Fixation share": numbers(measure_rows(summary, "fixation_share"), "mean", ".2f"),
        "Dwell (ms)": numbers(measure_rows(summary, "dwell_ms"), "mean", ",.0f"),
        "Visits": numbers(measure_rows(summary, "visits"), "mean", ".1f"),
        "Seen in": numbers(measure_rows(summary, "seen_share"), "mean", ".0%"),
        "First fixation (ms)": numbers(measure_rows(summary, "time_to_first_ms"), "mean", ",.0f"),
        "Time limit (ms)": numbers(measure_rows(summary, "time_to_first_ms"), "limit_ms", ",.0f"),
    }
    caption = (
        f"Means per trial. {INTERVALS} A region that was not reached counts as taking the whole time limit."
    )
    names = {name.capitalize(): rows[name] for name in ("location", "task", "condition", "region")}
    return table("Dwell, visits and first fixations", caption, names, values, folded=True)


def tasks_section(results: StudyResults) -> Section:
    durations = results.analyses.get("task_durations")
    blocks: list[Block] = [*analysis_charts(results, "task_duration_histogram")]
    if blocks and durations is not None:
        values = {
            "Fixations": numbers(durations, "fixations", ",.0f"),
            "Median (ms)": numbers(durations, "median_ms", ".0f"),
            "SD (ms)": numbers(durations, "sd_ms", ".0f"),
            "Mean of participants (ms)": with_interval(durations, "participant_mean_ms", ".0f"),
        }
        blocks.append(table("Durations", INTERVALS, {"Task": durations["task"]}, values, durations["note"]))
    blocks += analysis_charts(results, "task_similarity", "task_pca", "region_fixations")
    return Section("tasks", "Tasks", blocks)


def search_section(results: StudyResults) -> Section:
    trials = results.analyses.get("search_trials")
    if trials is None or trials.empty:
        return Section("search", "Search", [])
    excluded = trials["excluded"].fillna("")
    late = ((excluded == "") & ~trials["found"].astype(bool)).sum()
    reasons = "; ".join(f"{why} ({count})" for why, count in excluded[excluded != ""].value_counts().items())
    blocks: list[Block] = [
        "The reaction time is split at the first fixation on the target. "
        f"Trials kept: {(excluded == '').sum():,} of {len(trials):,}."
        + (f" Left out: {reasons}." if reasons else "")
        + (f" In {late:,} the target was not found in time; they count as lasting longer." if late else ""),
        *analysis_charts(results, "search_summary"),
    ]
    tests = results.analyses.get("search_tests")
    if tests is not None and len(tests):
        blocks.append(_search_tests(tests))
    blocks += analysis_charts(results, "search_curves")
    times = {f"{label} (ms)": numbers(trials, name, ",.0f") for name, label in SEARCH_MEASURES.items()}
    names = {name.capitalize(): trials[name] for name in ("participant", "location", "target", "condition")}
    notes = ("left out: " + excluded).where(excluded != "", trials["note"])
    blocks.append(table("Every search trial", "", names, times, notes, folded=True))
    return Section("search", "Search", blocks)


def _search_tests(rows: pd.DataFrame) -> Table:
    names = {"Time": rows["measure"].map(SEARCH_MEASURES), "A": rows["condition_a"], "B": rows["condition_b"]}
    values = {
        "A \N{MINUS SIGN} B, means (ms)": with_interval(rows, "difference_ms", "+,.0f"),
        "p": numbers(rows, "p_value", "p"),
        "Time limit (ms)": numbers(rows, "limit_ms", ",.0f"),
        "A \N{MINUS SIGN} B, share finished": with_interval(rows, "found_difference", "+.2f", "found_"),
        "Its p": numbers(rows, "found_p", "p"),
    }
    caption = f"{INTERVALS} The means and shares are those up to the time limit. Tests are over participants."
    return table("Tests between conditions", caption, names, values, rows["note"])

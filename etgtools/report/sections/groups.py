"""Groups, tasks or conditions against each other, and gaze over time."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import pandas as pd

from etgtools.plots.groups import group_heat_maps, time_courses
from etgtools.report.blocks import Block, Chart, Heading, Section, Table
from etgtools.report.sections.choice import INTERVALS, drawn_locations, figure_name, positions, rows_where
from etgtools.report.tables import numbers, significant, table
from etgtools.results import StudyResults
from gazemodel.fixations import OVERALL
from gazemodel.scoring.contrasts import GAZE, MODEL, QUALITY, REGIONS, TEXT, factor_levels, quality_warnings
from gazemodel.scoring.text_zones import HEADLINE_LEVEL_PCT
from gazemodel.scoring.trials import on_picture

MOST_MAPPED_LEVELS = 3
FAMILY_TITLES = {
    GAZE: "fixations, saccades, head and pupil",
    TEXT: "hit rates",
    REGIONS: "dwell on regions",
    MODEL: "the model's parameters",
    QUALITY: "data quality",
}


def groups_section(results: StudyResults) -> Section:
    contrasts, curves = results.analyses.get("contrasts"), results.analyses.get("gaze_over_time")
    if contrasts is None:
        return Section("groups", "Gaze over time", [] if curves is None else [_over_time(curves, "")])
    contrasts = contrasts.assign(task=contrasts["task"].fillna(""))
    blocks: list[Block] = [
        "Levels are compared within each location and task, and every test is over participants. "
        "contrasts.csv also has each location and each task by itself.",
        *(f"Take care: {warning}." for warning in quality_warnings(contrasts)),
    ]
    for factor, rows in rows_where(contrasts, location=OVERALL, task="").groupby("factor", sort=False):
        blocks.append(Heading(f"By {factor}"))
        blocks += [_tests(factor, family, own) for family, own in rows.groupby("family", sort=False)]
        blocks += _heat_maps(results, factor)
        if len(own_curves := rows_where(curves, factor=factor)):
            blocks.append(_over_time(own_curves, factor))
    return Section("groups", "Groups", blocks)


def _tests(factor: str, family: str, rows: pd.DataFrame) -> Table:
    names = {"Measure": rows["measure"], "A": rows["level_a"], "B": rows["level_b"]}
    values = {
        "A \N{MINUS SIGN} B": rows[["difference", "ci_low", "ci_high"]].apply(
            lambda row: significant(*row), axis=1
        ),
        "Holm's p": numbers(rows, "p_value", "p"),
        "Participants": numbers(rows, "participants", ",.0f"),
    }
    tests = " or ".join(rows["test"].unique())
    caption = f"{INTERVALS} Test: {tests}. The p allows for all rows here; the intervals do not."
    return table(
        f"By {factor}: {FAMILY_TITLES[family]}", caption, names, values, rows["note"], family != GAZE
    )


def _heat_maps(results: StudyResults, factor: str) -> Iterator[Chart]:
    for count, (name, place) in enumerate(drawn_locations(results)):
        fixations = rows_where(results.fixations, location=name)
        fixations = fixations[on_picture(fixations, place.scene)]
        levels = fixations.groupby(factor_levels(fixations, factor).to_numpy())
        if len(groups := dict(islice((pair for pair in levels if pair[0]), MOST_MAPPED_LEVELS))) > 1:
            yield Chart(
                figure_name("group_heat_maps", f"{factor}_{name}"),
                f"Heat maps by {factor}: {name}",
                "Every participant counts equally. The difference is untested, and noisy in small groups.",
                partial(group_heat_maps, place.picture, place.scene, groups),
                positions(fixations, factor),
                folded=count > 0,
            )


def _over_time(curves: pd.DataFrame, factor: str) -> Chart:
    return Chart(
        figure_name("gaze_over_time", factor or "everybody"),
        f"Gaze over time, by {factor}" if factor else "Gaze over time",
        "The share of the fixated time on each target, over the locations that have it. Text is the "
        f"{HEADLINE_LEVEL_PCT}% level. With three people or more, bands are 95% intervals for each moment.",
        partial(time_courses, curves),
        curves,
    )

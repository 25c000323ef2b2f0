"""Which feature maps predict the fixations, and what lies at the point of gaze (Lipps 2004, 5.4 to 5.6)."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from etgtools.files.images import read_image
from etgtools.plots.maps import (
    HEADLINE_METRICS,
    discrimination_figure,
    feature_maps_figure,
    map_scores_figure,
)
from etgtools.report.blocks import Block, Chart, Section, Table
from etgtools.report.sections.choice import FEW_LOCATIONS, INTERVALS, figure_name, rows_where
from etgtools.report.tables import numbers, table, with_interval
from etgtools.results import StudyResults
from gazemodel.arrays import Array
from gazemodel.maps import MAP_LABELS
from gazemodel.scoring.map_metrics import METRICS
from gazemodel.scoring.map_study_pooling import ALL_CONDITIONS

TESTED_METRIC = "auc"
PREVIEW_STEP = 8
OPEN_METRICS, METRICS_PER_TABLE = 5, 4


def maps_section(results: StudyResults) -> Section:
    scores = results.analyses.get("map_scores")
    blocks: list[Block] = []
    if scores is not None and len(scores):
        pooled = rows_where(scores, condition=ALL_CONDITIONS)
        blocks = [
            "How well each map of the picture tells where people looked. Shuffled metrics take the fixations "
            "of other locations as controls, which discounts the pull of the centre or the horizon.",
            Chart(
                "map_scores",
                "Maps against metrics",
                "Over the locations that all maps have.",
                partial(map_scores_figure, scores),
                scores,
            ),
            *_score_tables(pooled),
            *_tests(results, pooled),
        ]
    for number, (name, maps) in enumerate(islice(results.feature_maps.items(), FEW_LOCATIONS)):
        draw = partial(_maps_figure, results.locations[name].picture, maps)
        caption = "Each map is on its own scale."
        blocks.append(
            Chart(
                figure_name("maps", name),
                f"The maps of {name}",
                caption,
                draw,
                _on_grid(maps, PREVIEW_STEP),
                number > 0,
            )
        )
    if results.pictures:
        caption = "The mean patch around fixations, weighted by their durations, and around control points."
        draw = partial(discrimination_figure, results.pictures)
        blocks.append(
            Chart("discrimination", "Discrimination images", caption, draw, _on_grid(results.pictures, 2))
        )
    return Section("maps", "Feature maps", blocks)


def _on_grid(pictures: Mapping[str, Array], step: int) -> pd.DataFrame:
    """Each picture's level at every `step`-th pixel."""
    levels = {name: np.atleast_3d(one)[::step, ::step].mean(axis=2) for name, one in pictures.items()}
    table = pd.concat({name: pd.DataFrame(one).stack() for name, one in levels.items()}, axis=1)
    return table.rename_axis(["row", "column"]).reset_index()


def _maps_figure(picture: Path, maps: Mapping[str, Array]) -> Figure:
    return feature_maps_figure(maps, read_image(picture, max_width_px=next(iter(maps.values())).shape[1]))


def _label(name: str) -> str:
    return MAP_LABELS.get(name, name)


def _score_tables(pooled: pd.DataFrame) -> Iterator[Table]:
    metrics = sorted(METRICS, key=lambda name: name not in HEADLINE_METRICS)
    yield _score_table(pooled, metrics[:OPEN_METRICS], folded=False)
    for start in range(OPEN_METRICS, len(metrics), METRICS_PER_TABLE):
        yield _score_table(pooled, metrics[start : start + METRICS_PER_TABLE], folded=True)


def _score_table(pooled: pd.DataFrame, metrics: Sequence[str], folded: bool) -> Table:
    maps, rows = pooled["map"].unique(), pooled[pooled["metric"].isin(metrics)]
    values = {
        METRICS[name].label: with_interval(own.set_index("map").reindex(maps), "value", ".2f")
        for name, own in rows.groupby("metric", sort=False)
    }
    missing = rows[rows["value"].isna()].drop_duplicates(["metric", "reason"])
    reasons = [f"No {METRICS[row.metric].label} where {row.reason}." for row in missing.itertuples()]
    grounds = [f"Note: {note}." for note in rows["note"].dropna().unique() if note]
    title = f"Scores: {', '.join(values)}" if folded else "Scores of the maps"
    names = {"Map": pd.Series(maps).map(_label)}
    return table(title, " ".join([INTERVALS, *grounds, *reasons]), names, values, folded=folded)


def _tests(results: StudyResults, pooled: pd.DataFrame) -> Iterator[Table]:
    wanted, metric = {"over": "participant", "metric": TESTED_METRIC}, METRICS[TESTED_METRIC].label
    caption = f"{INTERVALS} Holm's p allows for all the tests of this metric; {{}}.csv has every one."
    if len(pairs := rows_where(results.analyses.get("map_tests"), **wanted)):
        best = rows_where(pooled, metric=TESTED_METRIC).set_index("map")["value"].idxmax()
        rows = pairs[(pairs["map_a"] == best) | (pairs["map_b"] == best)]
        names = {"A": rows["map_a"].map(_label), "B": rows["map_b"].map(_label)}
        yield _test_table(
            f"{metric}: the best map against the others", caption.format("map_tests"), names, rows
        )
    if len(rows := rows_where(results.analyses.get("map_condition_tests"), **wanted)):
        names = {"Map": rows["map"].map(_label), "A": rows["condition_a"], "B": rows["condition_b"]}
        yield _test_table(
            f"{metric}: tests between conditions", caption.format("map_condition_tests"), names, rows
        )


def _test_table(title: str, caption: str, names: dict[str, pd.Series], rows: pd.DataFrame) -> Table:
    values = {
        "A \N{MINUS SIGN} B": with_interval(rows, "difference", "+.3f"),
        "p": numbers(rows, "p_value", "p"),
        "Holm's p": numbers(rows, "p_holm", "p"),
    }
    return table(title, caption, names, values, rows["reason"], folded=True)

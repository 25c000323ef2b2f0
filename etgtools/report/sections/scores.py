"""People against models and chance: the relaxation metric and the further comparisons."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from etgtools.location import Location
from etgtools.plots.analyses import pooled_over
from etgtools.plots.overlays import relaxation_levels_figure
from etgtools.plots.scores import HEADLINE_LEVEL_PCT
from etgtools.report.blocks import Block, Chart, Section, Table
from etgtools.report.sections.choice import (
    INTERVALS,
    analysis_charts,
    drawn_locations,
    figure_name,
    rows_where,
)
from etgtools.report.sources import drafted_masks, known_sources, source_meanings
from etgtools.report.tables import numbers, table, with_interval
from etgtools.results import StudyResults
from gazemodel.scene.rasters import resampled
from gazemodel.scoring.relaxation import RelaxationMap
from gazemodel.scoring.trials import OVERALL, PEOPLE
from gazemodel.simulation import variant_label

ZONES_WIDTH_PX = 1400


def scores_section(results: StudyResults) -> Section:
    overall = rows_where(results.scores, location=OVERALL)
    blocks: list[Block] = []
    if len(overall):
        known = known_sources(results)
        known = known[known["source"].isin(overall["source"])]
        blocks = [
            " ".join([_introduction(known), *drafted_masks(results)]),
            _meanings(overall["source"].drop_duplicates(), results),
            *analysis_charts(results, "scores", "scores_by_task"),
            _at_headline_level(overall, "", folded=False),
            *_by_task(results),
            *_between_variants(results),
            _at_every_level(overall, pooled_over(results.scores, "hit_rate")),
            *_zones(results),
        ]
    return Section("scores", "Looking at text", blocks)


def _introduction(known: pd.DataFrame) -> str:
    text = "Level p is the p% of the scene nearest to text. Its hit rate is the share of fixations in it."
    if known["is_learned"].any():
        text += " No model that the study learned is scored against the people it learned from."
    if known["is_oracle"].any():
        text += (
            " An oracle is given the very mask that it is scored on: it shows what perfect text detection "
            "would allow, so judge a model by its detector-fed twin."
        )
    return text


def _at_headline_level(scores: pd.DataFrame, of: str, folded: bool) -> Table:
    rows = rows_where(scores, level_pct=HEADLINE_LEVEL_PCT)
    values = {
        "Hit rate": with_interval(rows, "hit_rate", ".2f"),
        "Difference from people": with_interval(rows, "gap_to_people", "+.2f", "gap_"),
        "p": numbers(rows, "p_value", "p"),
        "Difference by task": rows.get("gap_by_task", pd.Series("", rows.index)),
        "Participants": numbers(rows, "participants", ",.0f"),
        "Fixations": numbers(rows, "fixations", ",.0f"),
    }
    return table(
        f"Hit rates at the {HEADLINE_LEVEL_PCT}% level{of}",
        f"{INTERVALS} The tests are t-tests over participants, not adjusted for their number.{_bounds(rows)}",
        {"Source": rows["source"].map(variant_label)},
        values,
        rows["note"],
        folded,
    )


def _bounds(rows: pd.DataFrame) -> str:
    for people in rows[(rows["source"] == PEOPLE) & (rows["unmapped"] > 0)].itertuples():
        return (
            f" Whatever their unmapped fixations ({people.unmapped:,}) were on, people's hit rate lies "
            f"between {people.hit_rate_min:.2f} and {people.hit_rate_max:.2f}."
        )
    return ""


def _between_variants(results: StudyResults) -> Iterator[Table]:
    if len(rows := rows_where(results.analyses.get("variant_tests"), level_pct=HEADLINE_LEVEL_PCT)):
        values = {
            "A \N{MINUS SIGN} B": with_interval(rows, "difference", "+.2f"),
            "Holm's p": numbers(rows, "p_holm", "p"),
            "Locations": numbers(rows, "locations", ",.0f"),
        }
        names = {"A": rows["source_a"].map(variant_label), "B": rows["source_b"].map(variant_label)}
        caption = (
            f"Hit rates at the {HEADLINE_LEVEL_PCT}% level, on the locations that have both. {INTERVALS}"
        )
        yield table("Models against each other", caption, names, values, rows["note"], folded=True)


def _by_task(results: StudyResults) -> Iterator[Table]:
    overall = rows_where(results.analyses.get("scores_by_task"), location=OVERALL)
    if len(overall) and overall["task"].nunique() > 1:
        for task, rows in overall.groupby("task", sort=False):
            yield _at_headline_level(rows, f", task: {task}", folded=True)


def _at_every_level(overall: pd.DataFrame, pooled: str) -> Table:
    sources = overall["source"].unique()
    levels = {
        f"{level:g}%": numbers(rows.set_index("source").reindex(sources), "hit_rate", ".2f")
        for level, rows in overall.groupby("level_pct")
    }
    caption = f"Over {pooled}; scores.csv has each location, with intervals."
    names = {"Source": pd.Series(sources).map(variant_label)}
    return table("Hit rates at every level", caption, names, levels, folded=True)


def _meanings(sources: pd.Series, results: StudyResults) -> Table:
    columns = {"Source": sources.map(variant_label), "Meaning": sources.map(source_meanings(results))}
    return table("What the sources are", "", columns, {})


def _zones(results: StudyResults) -> Iterator[Chart]:
    for name, location in drawn_locations(results, lambda location: location.mask_file):
        yield Chart(
            figure_name("text_zones", name),
            f"The zones around text at {name}",
            "Each level holds the ones below it. Drawn from a reduced copy of the mask.",
            partial(_zones_figure, location),
            rows_where(results.scores, location=name, source=PEOPLE),
            folded=True,
        )


def _zones_figure(location: Location) -> Figure:
    image = location.image(ZONES_WIDTH_PX)
    small = location.scene.resized(image.shape[1])
    marked = resampled(np.asarray(location.mask()).view("uint8") * 255, small) > 64
    return relaxation_levels_figure(image, RelaxationMap(marked, small))


def comparison_section(results: StudyResults) -> Section:
    blocks: list[Block] = [*analysis_charts(results, "amplitude_distribution")]
    amplitudes = rows_where(results.analyses.get("amplitude_tests"), location=OVERALL)
    if len(amplitudes) > 1:
        blocks.append(_amplitude_tests(amplitudes))
    blocks += analysis_charts(results, "discriminability")
    if len(rates := rows_where(results.analyses.get("discriminability"), location=OVERALL)):
        blocks.append(_detection_rates(rates))
    blocks += analysis_charts(results, "scanpath_similarity")
    return Section(
        "comparison", "Scanpath statistics" if results.simulated.empty else "Models against people", blocks
    )


def _amplitude_tests(rows: pd.DataFrame) -> Table:
    values = {
        "Saccades": numbers(rows, "saccades", ",.0f"),
        "Median (°)": numbers(rows, "median_deg", ".1f"),
        "Difference from people (°)": with_interval(rows, "median_gap_deg", "+.1f"),
        "p": numbers(rows, "p_value", "p"),
        "KS distance": numbers(rows, "ks", ".2f"),
        "KS p": numbers(rows, "ks_p", "p"),
        "Mann-Whitney p": numbers(rows, "mann_whitney_p", "p"),
    }
    caption = (
        f"The difference is between participants' medians. {INTERVALS} The Kolmogorov-Smirnov (KS) and "
        "Mann-Whitney tests are over participants too."
    )
    names = {"Source": rows["source"].map(variant_label)}
    return table("Tests of saccade amplitudes", caption, names, values, rows["note"], folded=True)


def _detection_rates(rows: pd.DataFrame) -> Table:
    values = {
        "TPR": with_interval(rows, "tpr", ".3f", "tpr_"),
        "FPR": numbers(rows, "fpr", ".4f"),
        "d\N{PRIME}": with_interval(rows, "d_prime", ".2f", "d_prime_"),
        "p": numbers(rows, "p_value", "p"),
        "Pixels wrong, against people": numbers(rows, "error_gap", "+.4f"),
        "Its p": numbers(rows, "error_p", "p"),
    }
    caption = (
        f"{INTERVALS} The first p compares the TPR with people's, and the second the share of all pixels "
        "classed wrongly, which is mostly a matter of FPR. Both are over participants."
    )
    names = {"Source": rows["source"].map(variant_label)}
    return table("Tests of the text covered", caption, names, values, rows["note"], folded=True)

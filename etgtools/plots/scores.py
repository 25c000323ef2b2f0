"""Figures that set people, models and chance side by side."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from etgtools.plots.series import (
    INTERVALS,
    FigureKind,
    SeriesStyles,
    dot_rows,
    label,
    legend,
    panels,
    remark,
    series_styles,
)
from etgtools.plots.style import styled_figure
from gazemodel.scoring.text_zones import HEADLINE_LEVEL_PCT
from gazemodel.scoring.trials import OVERALL, PEOPLE

MOST_PANELS = 12
RATE_LABELS = {
    "tpr": "Text covered (TPR)",
    "fpr": "Other area covered (FPR)",
    "d_prime": "Discriminability (d')",
}
SIMILARITY_LABELS = {"edit_distance": "Edit distance (share)", "dtw_deg": "Time warping (°)"}


def _curves(axes: Axes, scores: pd.DataFrame, styles: SeriesStyles) -> None:
    for source, curve in scores.groupby("source", sort=False):
        axes.plot(curve["level_pct"], curve["hit_rate"], markersize=3, linewidth=1, **styles[source])
        if source == PEOPLE:
            axes.fill_between(
                curve["level_pct"], curve["ci_low"], curve["ci_high"], color="0.88", linewidth=0
            )
    axes.set(xlim=(0, scores["level_pct"].max() + 1), ylim=(0, 1.02), xlabel="Nearest to text (% of scene)")


def relaxation_curves(scores: pd.DataFrame) -> Figure:
    styles = series_styles(scores["source"])
    level = scores["level_pct"].iloc[np.argmin(np.abs(scores["level_pct"] - HEADLINE_LEVEL_PCT))]
    at_level = scores[scores["level_pct"] == level].set_index("source")
    with styled_figure(max(3.4, 0.6 + 0.24 * len(styles))) as figure:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        _curves(left, scores, styles)
        left.set_ylabel("Hit rate (share of fixations)")
        dot_rows(right, at_level, ("hit_rate", "ci_low", "ci_high"), styles)
        right.set(xlabel=f"Hit rate at {level:g}%", xlim=(0, 1))
        if (scores["location"] == OVERALL).all() and (used := scores["locations"].max()):
            remark(
                figure, f"Over the {used} locations that all sources have." if used > 1 else "One location."
            )
        legend(figure, styles)
    return figure


def relaxation_panels(scores: pd.DataFrame, by: str = "location") -> Figure:
    styles, names = series_styles(scores["source"]), scores[by].unique()
    with styled_figure(1.1 + 1.9 * -(-len(names) // 3)) as figure:
        grid = panels(figure, names, sharey=True)
        for axes, name in zip(grid, names, strict=True):
            _curves(axes, scores[scores[by] == name], styles)
        for axes in grid[::3]:
            axes.set_ylabel("Hit rate")
        legend(figure, styles)
    return figure


def amplitudes(distribution: pd.DataFrame) -> Figure:
    """A histogram for each source, over that of people, and all their tails together."""
    styles: SeriesStyles = {
        name: style | {"marker": ""} for name, style in series_styles(distribution["source"]).items()
    }
    bins = {name: distribution[distribution["source"] == name] for name in styles}
    models = [name for name in styles if name != PEOPLE] or [PEOPLE]
    reference = bins.get(PEOPLE, distribution)
    rows = min(len(models), max(3, -(-len(models) // 3)))
    columns = -(-len(models) // rows)
    with styled_figure(max(3, 1 + 1.15 * rows)) as figure:
        grid = figure.add_gridspec(rows, columns + 1, width_ratios=[1] * columns + [0.4 + 0.5 * columns])
        for number, name in enumerate(models):
            first = figure.axes[0] if number else None
            axes = figure.add_subplot(grid[divmod(number, columns)], sharex=first, sharey=first)
            for source, style in (
                (PEOPLE, {"fill": True, "color": "0.8"}),
                (name, {"color": styles[name]["color"]}),
            ):
                if source in bins:
                    axes.stairs(100 * bins[source]["share"], np.append(0, bins[source]["to_deg"]), **style)
            axes.set_title(label(name), size=8)
            axes.set_xlim(0, reference.loc[reference["ccdf"] > 0.01, "to_deg"].max())
            axes.set_xlabel("Amplitude (°)" if number >= len(models) - columns else "")
            axes.set_ylabel("" if number % columns else "Saccades (%)")
            axes.tick_params(labelleft=number % columns == 0)
        tails = figure.add_subplot(grid[:, -1])
        for name, own in bins.items():
            tails.plot(
                own["from_deg"][1:], own["ccdf"][1:], linewidth=1.8 if name == PEOPLE else 1, **styles[name]
            )
        tails.set(xlim=(1, distribution["to_deg"].max() + 1), ylim=(distribution["ccdf"].min() / 2, 1.2))
        tails.set(xlabel="Amplitude (°)", ylabel="Share at least this large", xscale="log", yscale="log")
        for axis in (tails.xaxis, tails.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(NullFormatter())
        legend(figure, styles)
    return figure


def discriminability(rates: pd.DataFrame) -> Figure:
    with styled_figure(0.8 + 0.2 * len(rates)) as figure:
        for axes, (name, title) in zip(figure.subplots(1, 3, sharey=True), RATE_LABELS.items(), strict=True):
            columns = name, f"{name}_ci_low", f"{name}_ci_high"
            dot_rows(axes, rates.set_index("source"), columns, series_styles(rates["source"]))
            axes.set_xlabel(title)
            axes.locator_params("x", nbins=4)
    return figure


def scanpath_similarity(similarity: pd.DataFrame) -> Figure:
    names, styles = similarity["measure"].unique(), series_styles(similarity["source"])
    with styled_figure((0.7 + 0.16 * len(styles)) * -(-len(names) // 4)) as figure:
        for axes, name in zip(panels(figure, [""] * len(names), columns=4, sharey=True), names, strict=True):
            rows = similarity[similarity["measure"] == name].set_index("source")
            dot_rows(axes, rows, ("mean", "ci_low", "ci_high"), styles)
            axes.set_xlabel(SIMILARITY_LABELS.get(name, name.replace("multimatch_", "MultiMatch ")))
            axes.locator_params("x", nbins=3)
    return figure


def _overall(value: str) -> Callable[[pd.DataFrame], pd.DataFrame]:
    return lambda table: table[table["location"] == OVERALL].dropna(subset=value)


def _a_few_locations(scores: pd.DataFrame) -> pd.DataFrame:
    scores = scores[scores["location"] != OVERALL].dropna(subset="hit_rate")
    return scores if 1 < scores["location"].nunique() <= MOST_PANELS else scores[:0]


FIGURES = (
    FigureKind(
        "relaxation",
        "Fixations near text",
        "The share of fixations in the part of the scene nearest to text, over {pooled}. Horizon chance "
        f"keeps the height of people's fixations and turns them at random. {INTERVALS} So is the band.",
        "scores",
        relaxation_curves,
        _overall("hit_rate"),
        pools="hit_rate",
    ),
    FigureKind(
        "relaxation_by_location",
        "Fixations near text, by location",
        "The band is the people's 95% interval over participants.",
        "scores",
        relaxation_panels,
        _a_few_locations,
    ),
    FigureKind(
        "relaxation_by_task",
        "Fixations near text, by task",
        "A model can lie above people on one task and below on another. The band is people's 95% interval.",
        "scores_by_task",
        partial(relaxation_panels, by="task"),
        lambda table: _overall("hit_rate")(table[table["task"].isin(table["task"].unique()[:MOST_PANELS])]),
    ),
    FigureKind(
        "amplitude_comparison",
        "Saccade amplitudes",
        "Histograms over {pooled} in bins of one degree, with people in grey, and their tails as "
        "complementary cumulative distributions.",
        "amplitude_distribution",
        amplitudes,
        _overall("share"),
        pools="share",
    ),
    FigureKind(
        "discriminability",
        "Text covered early",
        f"What the first fixations of a scanpath cover, over {{pooled}}. {INTERVALS}",
        "discriminability",
        discriminability,
        _overall("tpr"),
        pools="tpr",
    ),
    FigureKind(
        "scanpath_similarity",
        "Scanpath similarity",
        "Each source against people; the row of people compares them with each other. Lower is more alike "
        f"for edit distance and time warping, higher for MultiMatch. {INTERVALS}",
        "scanpath_similarity",
        scanpath_similarity,
        _overall("mean"),
    ),
)

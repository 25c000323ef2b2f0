"""Figures of how the task changes gaze, and of search times."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from etgtools.plots.series import (
    INTERVALS,
    FigureKind,
    dot_rows,
    legend,
    panels,
    remark,
    series_styles,
    unjoined,
)
from etgtools.plots.style import styled_figure
from gazemodel.arrays import Array
from gazemodel.scoring.tasks import BETWEEN_PARTICIPANTS, BETWEEN_TASKS

SEARCH_LABELS = {
    "reaction_ms": "Reaction time (s)",
    "to_target_ms": "Start to target (s)",
    "to_response_ms": "Target to response (s)",
}


def _histogram(axes: Axes, edges: Array, heights: Array, style: dict) -> None:
    axes.stairs(heights, edges, color=style["color"], linestyle=style["linestyle"])
    middles = (edges[1:] + edges[:-1]) / 2
    axes.plot(middles[heights > 0], heights[heights > 0], markersize=3, **unjoined(style))


def durations(histogram: pd.DataFrame) -> Figure:
    styles = series_styles(sorted(histogram["task"]))
    longest_ms = histogram.loc[histogram["fixations"] > 0, "from_ms"].max()
    with styled_figure(2.6) as figure:
        axes = figure.subplots()
        for task, bins in histogram.groupby("task"):
            starts_ms = bins["from_ms"].to_numpy()
            edges_ms = np.append(starts_ms, 2 * starts_ms[-1] - starts_ms[-2])
            _histogram(axes, edges_ms, 100 * bins["share"].to_numpy(), styles[task])
        axes.set(xlabel="Fixation duration (ms)", ylabel="Fixations (%)", xlim=(0, longest_ms + 100))
        legend(figure, styles)
    return figure


def similarity(table: pd.DataFrame) -> Figure:
    styles = series_styles(sorted(table.loc[table["comparison"] == BETWEEN_PARTICIPANTS, "task"]))
    with styled_figure(1.2 + 0.25 * len(styles)) as figure:
        for axes, measure in zip(
            figure.subplots(1, 2, sharey=True), ("distance", "correlation"), strict=True
        ):
            rows = table[table["measure"] == measure]
            people = rows[rows["comparison"] == BETWEEN_PARTICIPANTS].set_index("task")
            dot_rows(axes, people, ("mean", "ci_low", "ci_high"), styles)
            for row in rows[rows["comparison"] == BETWEEN_TASKS].itertuples():
                axes.axvline(row.mean, color="black", linestyle="--", linewidth=1)
                axes.axvspan(row.ci_low, row.ci_high, color="0.9", zorder=0)
            for p_value in rows["p_value"].dropna():
                axes.set_title(f"Task effect: p = {p_value:.2g}")
            axes.set_xlabel(f"{measure.capitalize()} of {table['basis'].iloc[0].replace('_', ' ')}s")
        remark(figure, "Dots: between participants. Dashed: between tasks. Bars and band: 95% intervals.")
    return figure


def components(table: pd.DataFrame) -> Figure:
    styles, shares = (
        series_styles(sorted(table["task"])),
        table.groupby("component")["explained_share"].first(),
    )
    scores = table.pivot(index=["task", "participant"], columns="component", values="score")
    with styled_figure(3) as figure:
        for axes, other in zip(panels(figure, [""] * (len(shares) - 1)), shares.index[1:], strict=True):
            for task, points in scores.groupby("task"):
                axes.plot(points[1], points[other], markersize=5, **unjoined(styles[task]))
            axes.set_xlabel(f"Component 1 ({shares[1]:.0%} of variance)")
            axes.set_ylabel(f"Component {other:g} ({shares[other]:.0%})")
        legend(figure, styles, lines=False)
    return figure


def search_curves(curves: pd.DataFrame) -> Figure:
    styles, names = series_styles(sorted(curves["condition"])), curves["measure"].unique()
    with styled_figure(2.4) as figure:
        for axes, name in zip(panels(figure, [""] * len(names), sharey=True), names, strict=True):
            for condition, steps in curves[curves["measure"] == name].groupby("condition"):
                time_s, share = (
                    np.append(0, steps["time_ms"] / 1000),
                    np.append(0, 100 * steps["found_share"]),
                )
                axes.step(time_s, share, where="post", markevery=[-1], markersize=4, **styles[condition])
            axes.set(xlabel=SEARCH_LABELS[name], xlim=(0, None), ylim=(0, 104))
        figure.axes[0].set_ylabel("Trials finished (%)")
        legend(figure, styles)
    return figure


def search_times(summary: pd.DataFrame) -> Figure:
    styles, names = series_styles(sorted(summary["condition"])), summary["measure"].unique()
    columns = ["participant_mean_ms", "ci_low", "ci_high"]
    with styled_figure(0.9 + 0.25 * len(styles)) as figure:
        for axes, name in zip(
            panels(figure, [""] * len(names), sharex=True, sharey=True), names, strict=True
        ):
            rows = summary[summary["measure"] == name].set_index("condition")
            dot_rows(axes, rows[columns] / 1000, columns, styles)
            axes.set_xlabel(SEARCH_LABELS[name])
        axes.set_xlim(0, min(axes.get_xlim()[1], 2.5 * summary[columns[0]].max() / 1000 or 1))
        if summary["censored"].any():
            remark(
                figure,
                "Some trials ran out of time, so these are restricted means: see limit_ms in the table.",
            )
    return figure


def _with_both_comparisons(table: pd.DataFrame) -> pd.DataFrame:
    wanted = {BETWEEN_PARTICIPANTS, BETWEEN_TASKS}
    return (
        table.dropna(subset="mean").groupby("location").filter(lambda rows: wanted <= set(rows["comparison"]))
    )


FIGURES = (
    FigureKind(
        "task_durations",
        "Fixation durations",
        "All participants, by task. The bin at 1,500 ms holds all longer fixations too.",
        "task_duration_histogram",
        durations,
    ),
    FigureKind(
        "task_similarity",
        "Participants against tasks",
        "Dots compare participants on the same task; the dashed line and its band compare tasks. "
        f"{INTERVALS} The test shuffles task labels, on trials cut to equal numbers of fixations.",
        "task_similarity",
        similarity,
        _with_both_comparisons,
        per_location=True,
    ),
    FigureKind(
        "task_pca",
        "Principal components",
        "Each point is one participant on one task, placed by their shares of the regions.",
        "task_pca",
        components,
        lambda table: table[table.groupby("location")["component"].transform("max") > 1],
        per_location=True,
    ),
    FigureKind(
        "search_curves",
        "Searches over time",
        "Kaplan-Meier curves by condition. A curve that stops below 100% had trials that ran out of time.",
        "search_curves",
        search_curves,
    ),
    FigureKind(
        "search_times",
        "Search times",
        f"Mean times by condition, split at the first fixation on the target. {INTERVALS}",
        "search_summary",
        search_times,
        lambda table: table.dropna(subset="participant_mean_ms"),
    ),
)

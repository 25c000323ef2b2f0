"""Figures of where gaze dwelt, where it went next, and when."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from etgtools.plots.series import (
    INTERVALS,
    FigureKind,
    dots,
    legend,
    name_rows,
    panels,
    remark,
    series_styles,
    with_conditions,
)
from etgtools.plots.style import PAGE_WIDTH_IN, shortened, styled_figure
from gazemodel.scoring.regions import NO_REGION

MOST_REGIONS = 25
MOST_PANELS = 8
SCALED_LABELS = {
    "dwell_share": (100, "Dwell time (%)"),
    "fixation_share": (100, "Fixations (%)"),
    "visits": (1, "Visits"),
    "time_to_first_ms": (0.001, "Time to first fixation (s)"),
}


def _leading(weights: pd.Series) -> list[str]:
    """The regions to draw, most looked at first."""
    return sorted(weights.nlargest(MOST_REGIONS).index, key=lambda name: name == NO_REGION)


def _some_of(shown: int, count: int, things: str) -> str:
    return f"{shown} of {count} {things}. " if shown < count else ""


def dwell(summary: pd.DataFrame) -> Figure:
    styles, present = series_styles(sorted(summary["task"])), set(summary["measure"])
    present -= {"fixation_share"} if "dwell_share" in present else set()
    measures = [name for name in SCALED_LABELS if name in present]
    shares = summary[summary["measure"] == measures[0]].groupby("region", sort=False)["mean"].max()
    regions = _leading(shares)
    with styled_figure(min(9, 1 + len(regions) * (0.12 + 0.07 * len(styles)))) as figure:
        for axes, measure in zip(panels(figure, [""] * len(measures), sharey=True), measures, strict=True):
            scale, label = SCALED_LABELS[measure]
            for number, (task, style) in enumerate(styles.items()):
                rows = summary[(summary["measure"] == measure) & (summary["task"] == task)].set_index(
                    "region"
                )
                places = np.arange(len(regions)) + 0.6 * ((number + 0.5) / len(styles) - 0.5)
                dots(axes, places, rows[["mean", "ci_low", "ci_high"]].reindex(regions) * scale, style)
            name_rows(axes, regions)
            # The interval of two people would squeeze all the means into a corner.
            widest = 2.5 * scale * summary.loc[summary["measure"] == measure, "mean"].max()
            axes.set(xlabel=label, xlim=(0, min(axes.get_xlim()[1], widest or 1)))
        legend(figure, styles, lines=False)
        limit_s = summary["limit_ms"].max() / 1000
        waited = f"A region not reached within {limit_s:.1f} s counts as that long." if limit_s > 0 else ""
        remark(figure, _some_of(len(regions), len(shares), "regions, the most looked at") + waited)
    return figure


def transitions(table: pd.DataFrame) -> Figure:
    ends = pd.concat(table.groupby(end)["saccades"].sum() for end in ("from_region", "to_region"))
    regions, tasks = _leading(ends.groupby(level=0).sum()), sorted(set(table["task"]))[:MOST_PANELS]
    height_in = (1.2 + min(2.6, 0.8 + 0.18 * len(regions))) * -(-len(tasks) // 2)
    with styled_figure(height_in, PAGE_WIDTH_IN if len(tasks) > 1 else 5) as figure:
        grid = panels(figure, tasks, columns=2, sharey=True)
        for axes, task in zip(grid, tasks, strict=True):
            matrix = table[table["task"] == task].pivot(
                index="from_region", columns="to_region", values="probability"
            )
            matrix = matrix.reindex(columns=regions).fillna(0).reindex(regions)
            shown = axes.imshow(matrix, vmin=0, vmax=1, aspect="auto")
            name_rows(axes, regions)
            axes.set_xticks(range(len(regions)), [shortened(name, 18) for name in regions], rotation=90)
            axes.tick_params(labelsize=6 if len(regions) > 14 else 8)
            axes.set_xlabel("To region")
        for axes in grid[::2]:
            axes.set_ylabel("From region")
        figure.colorbar(shown, ax=grid, label="Share of the row's saccades", shrink=0.8, aspect=30)
        left_out = _some_of(len(regions), ends.index.nunique(), "regions, the most looked at")
        remark(figure, left_out + _some_of(len(tasks), table["task"].nunique(), "tasks"))
    return figure


def timelines(table: pd.DataFrame) -> Figure:
    keys = ["participant", "task", "recording", "trial"]
    styles, trials = series_styles(sorted(table["task"])), table.groupby(keys)
    shown = table[trials.ngroup() < MOST_PANELS].groupby(keys)
    counts = shown.obj["region"].value_counts()
    regions, timed = _leading(counts), table[["time_ms", "duration_ms"]].notna().all(axis=None)
    titles = [", ".join(filter(None, labels[:2])) or labels[2] for labels, _ in shown]
    with styled_figure(0.3 + (0.5 + 0.11 * len(regions)) * -(-len(shown) // 2)) as figure:
        grid = panels(figure, titles, columns=2, sharex=True, sharey=True)
        for axes, ((_, task, *_), trial) in zip(grid, shown, strict=True):
            starts = trial["time_ms"] / 1000 if timed else trial["order"] - 0.4
            stops = starts + (trial["duration_ms"] / 1000 if timed else 0.8)
            places = trial["region"].map({region: place for place, region in enumerate(regions)})
            axes.hlines(places, starts, stops, color=styles[task]["color"], linewidth=5)
            name_rows(axes, regions)
            axes.tick_params("y", labelsize=7)
        for axes in grid[-2:]:
            axes.set(xlabel="Time (s)" if timed else "Fixation number", xlim=(0, None))
            axes.tick_params(labelbottom=True)
        left_out = _some_of(len(regions), len(counts), "regions, the most looked at")
        remark(figure, left_out + _some_of(len(shown), trials.ngroups, "trials"))
    return figure


FIGURES = (
    FigureKind(
        "region_dwell",
        "Dwell in regions",
        f"Means by task and condition. {INTERVALS}",
        "region_summary",
        dwell,
        lambda table: with_conditions(table.dropna(subset="mean")),
        per_location=True,
    ),
    FigureKind(
        "region_transitions",
        "Transitions between regions",
        "Where saccades from each region land, by task. A blank row had none.",
        "region_transitions",
        transitions,
        with_conditions,
        per_location=True,
    ),
    FigureKind(
        "region_timeline",
        "Regions over time",
        "Each panel is a trial and each bar a fixation.",
        "region_fixations",
        timelines,
        lambda table: with_conditions(table[table["region"] != ""]),
        per_location=True,
    ),
)

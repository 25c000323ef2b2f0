"""Figures that set groups side by side: heat maps with their difference, and gaze over time."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from etgtools.plots import gaze
from etgtools.plots.series import legend, panels, remark, series_styles
from etgtools.plots.style import shortened, styled_figure
from gazemodel.scene import Scene
from gazemodel.scene.rasters import fixation_density
from gazemodel.scoring.time_course import TEXT_TARGET

DIVERGING = colormaps["RdBu_r"]
MOST_TARGETS, MOST_TASKS = 4, 4


def group_heat_maps(picture: Path, scene: Scene, groups: Mapping[str, pd.DataFrame]) -> Figure:
    """A heat map of each group on one scale, then the first group minus each of the others."""
    band = gaze.rows_around(pd.concat(groups.values()), scene := gaze.with_degrees(scene))
    (first, *others), count = groups, 2 * len(groups) - 1
    lines, columns, *size_in = gaze.panel_grid(count, scene, band, beside_in=0.65)
    image, small, rows = gaze.reduced(picture, scene, gaze.PANELS_WIDTH_PX // columns, band)
    grey, blur_deg = gaze.faded(image, 0), gaze.heat_blur_deg(scene)
    densities = {
        name: fixation_density(one, scene, blur_deg, onto=small)[rows] for name, one in groups.items()
    }
    gaps = {f"{first} \N{MINUS SIGN} {other}": densities[first] - densities[other] for other in others}
    highest, widest = (max(float(np.abs(list(maps.values())).max()), 1e-9) for maps in (densities, gaps))
    shown = [(name, gaze.with_heat(grey, density / highest)) for name, density in densities.items()]
    for name, gap in gaps.items():
        cover = (5 * np.abs(gap) / widest).clip(0, 0.92).astype(np.float32)
        colours = DIVERGING(0.5 + gap / widest / 2, bytes=True)[..., :3]
        shown.append((name, cv2.blendLinear(np.ascontiguousarray(colours), grey, cover, 1 - cover)))
    with styled_figure(*size_in) as figure:
        grid = [figure.add_subplot(lines, columns, number + 1) for number in range(count)]
        for axes, (title, pixels) in zip(grid, shown, strict=True):
            gaze.draw_picture(axes, pixels, scene, small, rows)
            axes.set_title(shortened(title, 80 // columns), loc="left")
            axes.label_outer()
        heat, gap_scale = Normalize(0, highest), Normalize(-widest, widest)
        for scale, beside, label in (
            (ScalarMappable(heat, gaze.HEAT), grid[: len(groups)], "Fixation density\n(uniform = 1)"),
            (ScalarMappable(gap_scale, DIVERGING), grid[len(groups) :], "Difference"),
        ):
            place = {"pad": 0.015} if columns == 1 else {"location": "bottom", "pad": 0.03}
            figure.colorbar(scale, ax=beside, label=label, shrink=0.8, aspect=12 * len(beside), **place)
    return figure


def time_courses(curves: pd.DataFrame) -> Figure:
    """One factor's rows of `gaze_over_time`: a line of panels for each task, and a panel for each target."""
    curves = curves.assign(**curves[["task", "level"]].astype("string").fillna(""))
    if (curves["task"] == curves["level"]).all():  # The tasks are what is compared.
        curves = curves.assign(task="")
    shares = curves.groupby("target")["share"].mean().sort_values(ascending=False)
    targets = sorted(shares.index, key=lambda name: name != TEXT_TARGET)[:MOST_TARGETS]
    tasks, styles = sorted(set(curves["task"]))[:MOST_TASKS], series_styles(sorted(curves["level"]))
    names = {TEXT_TARGET: "text"}
    cells = [(task, target) for task in tasks for target in targets]
    titles = [": ".join(filter(None, (task, names.get(target, target)))) for task, target in cells]
    with styled_figure(0.6 + 1.7 * len(tasks)) as figure:
        grid = panels(figure, titles, len(targets), sharey=True, sharex="row")
        for axes, (task, target) in zip(grid, cells, strict=True):
            for level, one in curves[(curves["task"] == task) & (curves["target"] == target)].groupby(
                "level"
            ):
                time_s, style = (one["from_ms"] + one["to_ms"]) / 2000, styles[level]
                ends = (100 * one[end].where(one["participants"] > 2) for end in ("ci_low", "ci_high"))
                axes.fill_between(time_s, *ends, color=style["color"], alpha=0.13, linewidth=0)
                axes.plot(time_s, 100 * one["share"], markersize=2.5, linewidth=1, **style)
            axes.set(ylim=(0, 102), xlabel="Time in the trial (s)")
        for axes in grid[:: len(targets)]:
            axes.set(ylabel="Gaze (%)", xlim=(0, None))
        legend(figure, styles)
        if len(targets) < len(shares) or len(tasks) < curves["task"].nunique():
            remark(figure, "The targets most looked at; gaze_over_time.csv has all.")
    return figure

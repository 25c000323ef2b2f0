"""Figures of feature maps, their scores and discrimination images."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from etgtools.plots.style import COLOURS, DPI, MARKERS, PAGE_WIDTH_IN, STYLE, shortened, styled_figure
from gazemodel.arrays import Array
from gazemodel.maps import MAP_LABELS
from gazemodel.scene import Scene
from gazemodel.scene.rasters import resampled
from gazemodel.scoring.discrimination import PATCH_WIDTH_DEG
from gazemodel.scoring.map_metrics import METRICS

HEADLINE_METRICS = ("auc", "sauc", "nss", "fm_ratio", "cpa_ties", "casa")
GAP_PX, LABEL_PX, KEY_PX = 12, 42, 90
PATCH_COLUMNS = 4


def feature_maps_figure(maps: Mapping[str, Array], image: Array | None = None) -> Figure:
    """The picture and each of its maps, every map on its own scale. A mosaic draws faster than many axes."""
    height_px, width_px = next(iter(maps.values())).shape
    count = len(maps) + (image is not None)
    columns = min(count, 2 if width_px > 3 * height_px else 3 if width_px >= 1.9 * height_px else 4)
    cell_px = round(PAGE_WIDTH_IN * DPI) // columns
    scale = (cell_px - GAP_PX) / max(width_px, height_px / 1.5)
    tile = Scene(max(1, round(width_px * scale)), max(1, round(height_px * scale)), "flat")
    colours = colormaps[STYLE["image.cmap"]]
    tiles = [] if image is None else [("Picture", resampled(image, tile))]
    for name, values in maps.items():
        shades = Normalize()(resampled(np.asarray(values, np.float32), tile))
        tiles.append((MAP_LABELS.get(name, name), colours(shades, bytes=True)[..., :3]))
    line_px = tile.height_px + LABEL_PX
    sheet = np.full((-(-count // columns) * line_px + KEY_PX, columns * cell_px, 3), 255, np.uint8)
    with styled_figure(len(sheet) / DPI) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        for number, (label, pixels) in enumerate(tiles):
            top, left = number // columns * line_px + LABEL_PX, number % columns * cell_px + GAP_PX // 2
            sheet[top : top + tile.height_px, left : left + tile.width_px] = pixels
            axes.text(left, top - 8, shortened(label, 104 // columns))
        axes.imshow(sheet, interpolation="none")
        key = figure.add_axes((0.35, 0.55 * KEY_PX / len(sheet), 0.3, 0.2 * KEY_PX / len(sheet)))
        bar = figure.colorbar(ScalarMappable(Normalize(0, 1), colours), key, orientation="horizontal")
        bar.set_ticks([0, 1], labels=["lowest in the map", "highest"])
    return figure


def map_scores_figure(scores: pd.DataFrame, metrics: Sequence[str] = HEADLINE_METRICS) -> Figure:
    """A panel for each metric, with each map's score and interval; conditions side by side.

    `scores` is the table `map_scores` of a study, or that of `score_maps`.
    """
    scores = scores.reindex(columns=["condition", "map", "metric", "value", "ci_low", "ci_high"])
    scores["condition"] = scores["condition"].astype("string").fillna("")
    known = scores.dropna(subset="value")
    metrics = [name for name in metrics if name in set(known["metric"])] or list(metrics[:1])
    names, conditions = list(scores["map"].unique()), list(scores["condition"].unique())
    row_height_in = 0.13 + 0.045 * len(conditions)
    with styled_figure(1.0 + row_height_in * len(names)) as figure:
        panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
        for axes, metric in zip(panels, metrics, strict=True):
            _draw_metric(axes, metric, known[known["metric"] == metric], names, conditions)
        panels[0].set_yticks(range(len(names)), [shortened(MAP_LABELS.get(name, name)) for name in names])
        panels[0].set_ylim(len(names) - 0.5, -0.5)
        if len(conditions) > 1:
            figure.legend(
                panels[0].containers,
                [shortened(name, 26) for name in conditions],
                loc="outside upper center",
                ncols=4,
            )
        bars = "bars: 95% intervals over participants; " if known["ci_low"].notna().any() else ""
        figure.supxlabel(f"Score ({bars}dashed line: a constant map)", fontsize="medium")
    return figure


def _draw_metric(
    axes: Axes, metric: str, rows: pd.DataFrame, names: list[str], conditions: list[str]
) -> None:
    for number, condition in enumerate(conditions):
        part = rows[rows["condition"] == condition]
        offset = (number - (len(conditions) - 1) / 2) * 0.7 / len(conditions)
        axes.errorbar(
            part["value"].to_numpy(),
            [names.index(name) + offset for name in part["map"]],
            xerr=np.abs(part[["ci_low", "ci_high"]].to_numpy(float).T - part["value"].to_numpy()),
            fmt=MARKERS[number % len(MARKERS)],
            color=COLOURS[number % len(COLOURS)],
            markersize=2.5,
            elinewidth=0.8,
        )
    if (chance := METRICS[metric].chance) is not None:
        axes.axvline(chance, color="0.4", linestyle="--", linewidth=0.7)
    axes.set_title(METRICS[metric].label + ("\nlower is better" if METRICS[metric].lower_is_better else ""))
    axes.locator_params(axis="x", nbins=3, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(axis="y", color="0.92")


def discrimination_figure(images: Mapping[str, Array], width_deg: float = PATCH_WIDTH_DEG) -> Figure:
    """The mean patches side by side, on one scale of lightness."""
    columns = min(len(images), PATCH_COLUMNS)
    rows = -(-len(images) // columns)
    lowest, highest = np.nanmin(list(images.values())), np.nanmax(list(images.values()))
    side_in, half_deg = min(2.0, (PAGE_WIDTH_IN - 1.2) / columns), width_deg / 2
    with styled_figure(rows * (side_in + 0.6), columns * side_in + 1.2) as figure:
        panels = [figure.add_subplot(rows, columns, number + 1) for number in range(len(images))]
        for axes, (name, patch) in zip(panels, images.items(), strict=True):
            extent = (-half_deg, half_deg, -half_deg, half_deg)
            shown = axes.imshow(patch, cmap="gray", vmin=lowest, vmax=highest, extent=extent)
            title = textwrap.fill(shortened(name[:1].upper() + name[1:], 44), round(13 * side_in))
            axes.set(title=title, xlabel="Right of gaze (°)")
        for axes in panels[::columns]:
            axes.set_ylabel("Above gaze (°)")
        figure.colorbar(shown, ax=panels, label="Mean lightness (L*)", shrink=0.8)
    return figure

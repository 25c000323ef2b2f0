"""What the analysis figures share: panels, the look of each series, and dots with intervals."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from etgtools.plots.style import COLOURS, MARKERS, shortened
from gazemodel.scoring.discrimination import condition_labels
from gazemodel.scoring.relaxation import CENTRE_CHANCE, HORIZON_CHANCE, UNIFORM_CHANCE
from gazemodel.scoring.trials import PEOPLE
from gazemodel.simulation.variants import Variant, is_oracle, variant_label

PALETTE = (*COLOURS[:6], "#332288", "#882255", "#999933")  # The last three are Paul Tol's.
INTERVALS = "Bars are 95% intervals over participants."
SeriesStyles = Mapping[str, dict[str, Any]]
FIXED_STYLES: SeriesStyles = {
    PEOPLE: {"color": "black", "marker": "o", "linestyle": "-", "zorder": 3},
    HORIZON_CHANCE: {"color": "0.45", "marker": "x", "linestyle": "--"},
    CENTRE_CHANCE: {"color": "0.45", "marker": "1", "linestyle": "-."},
    UNIFORM_CHANCE: {"color": "0.45", "marker": "+", "linestyle": ":"},
}


class FigureKind(NamedTuple):
    """A kind of figure: `select` picks rows from the named table, and `draw` is called if there are any."""

    name: str
    title: str
    caption: str
    table: str
    draw: Callable[[pd.DataFrame], Figure]
    select: Callable[[pd.DataFrame], pd.DataFrame] = lambda table: table
    per_location: bool = False
    pools: str = ""  # The column that tells which locations "{pooled}" in the caption stands for.


def label(name: str) -> str:
    """A series' name as shown; a model variant that is fed the true mask is called an oracle."""
    return shortened(variant_label(name) or "all")


def series_styles(names: Iterable[str]) -> SeriesStyles:
    """A colour and a marker for each name. An oracle is its detector-fed twin, dashed and hollow."""
    twins = {
        name: Variant.from_code(name).twin_code if is_oracle(name) else label(name)
        for name in dict.fromkeys(names)
    }
    families = [twin for twin in dict.fromkeys(twins.values()) if twin not in FIXED_STYLES]
    styles = {}
    for name, twin in twins.items():
        n = families.index(twin) if twin in families else 0
        style = {
            "color": PALETTE[n % len(PALETTE)],
            "marker": MARKERS[(n + 1) % len(MARKERS)],
            "linestyle": "-",
        }
        oracle = {"linestyle": "--", "markerfacecolor": "white"} if is_oracle(name) else {}
        styles[name] = FIXED_STYLES.get(name) or style | oracle
    return styles


def with_conditions(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each row's condition in its `task`, so that every pair of them is a series."""
    return table.assign(task=condition_labels(table))


def unjoined(style: dict[str, Any]) -> dict[str, Any]:
    return style | {"linestyle": ""}


def legend(figure: Figure, styles: SeriesStyles, lines: bool = True) -> None:
    if len(styles) > 1:
        handles = [
            Line2D([], [], markersize=4, **(style if lines else unjoined(style))) for style in styles.values()
        ]
        names = [label(name) for name in styles]
        figure.legend(
            handles, names, loc="outside lower center", ncols=min(6, 100 // (max(map(len, names)) + 8))
        )


def panels(figure: Figure, titles: Sequence[str], columns: int = 3, **sharing: Any) -> list[Axes]:
    columns = min(columns, len(titles))
    grid = list(figure.subplots(-(-len(titles) // columns), columns, squeeze=False, **sharing).ravel())
    for spare in grid[len(titles) :]:
        spare.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(textwrap.fill(shortened(title, 60), 90 // columns))
    return grid[: len(titles)]


def dots(axes: Axes, places: Any, estimates: pd.DataFrame, style: dict[str, Any]) -> None:
    """The three columns of `estimates` are the values and the ends of their intervals."""
    values, lows, highs = estimates.to_numpy(dtype=float).T
    axes.hlines(places, lows, highs, color=style["color"], linewidth=1)
    axes.plot(values, places, markersize=4, clip_on=False, in_layout=False, **unjoined(style))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(np.arange(len(names)), [label(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def dot_rows(axes: Axes, rows: pd.DataFrame, columns: Sequence[str], styles: SeriesStyles) -> None:
    """A row for each name in `styles`; `rows` is indexed by those, and `columns` are value, low and high."""
    for place, (name, style) in enumerate(styles.items()):
        dots(axes, [place], rows[list(columns)].reindex([name]), style)
    name_rows(axes, list(styles))


def remark(figure: Figure, text: str) -> None:
    """Say in the figure itself what it leaves out, so that the words go wherever it does."""
    if text:
        figure.suptitle(textwrap.fill(text, 130), x=0.01, ha="left", size=7, color="0.3")

"""The visits to the pictures of a walk, and the transitions between them."""

import pandas as pd
from matplotlib.figure import Figure

from etgtools.plots.series import FigureKind, name_rows, panels, remark
from etgtools.plots.style import COLOURS, shortened, styled_figure

MOST_RECORDINGS, MOST_LOCATIONS = 12, 30


def visits_figure(visits: pd.DataFrame) -> Figure:
    """A panel for each recording, with a row for each picture in the order in which people reached them."""
    recordings = list(visits["recording"].unique())
    places = list(visits.groupby("location")["start_ms"].median().sort_values().index[:MOST_LOCATIONS])
    shown = recordings[:MOST_RECORDINGS]
    with styled_figure(0.4 + (0.5 + 0.16 * len(places)) * -(-len(shown) // 2)) as figure:
        for axes, name in zip(panels(figure, shown, columns=2, sharey=True), shown, strict=True):
            own = visits[(visits["recording"] == name) & visits["location"].isin(places)]
            rows = own["location"].map(places.index)
            axes.hlines(rows, own["start_ms"] / 1000, own["end_ms"] / 1000, COLOURS[0], linewidth=6)
            name_rows(axes, places)
            axes.set_xlabel("Time (s)")
        if len(shown) < len(recordings) or len(places) < visits["location"].nunique():
            remark(figure, f"The first {len(shown)} recordings and {len(places)} pictures.")
    return figure


def transitions_figure(transitions: pd.DataFrame) -> Figure:
    counts = transitions.pivot_table("transitions", "from_location", "to_location", aggfunc="sum")
    places = list(counts.index.union(counts.columns)[:MOST_LOCATIONS])
    with styled_figure(1.6 + 0.17 * len(places), 5) as figure:
        axes = figure.subplots()
        shown = axes.imshow(counts.reindex(index=places, columns=places).fillna(0), vmin=0, aspect="auto")
        name_rows(axes, places)
        axes.set_xticks(range(len(places)), [shortened(name, 18) for name in places], rotation=90)
        axes.set(xlabel="To", ylabel="From")
        figure.colorbar(shown, label="Transitions")
    return figure


FIGURES = (
    FigureKind(
        "picture_visits",
        "Visits to the pictures",
        "Each bar runs from the first fixation of a visit to its last.",
        "picture_visits",
        visits_figure,
    ),
    FigureKind(
        "picture_transitions",
        "Transitions between the pictures",
        "How often a visit to one picture was followed by a visit to another, over all walks. The diagonal "
        "counts returns after a look away.",
        "picture_transitions",
        transitions_figure,
    ),
)

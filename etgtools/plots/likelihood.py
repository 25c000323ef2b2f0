"""Figures of held-out likelihood: what each cue adds, and how a location's model does elsewhere."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from etgtools.plots.series import INTERVALS, FigureKind, dot_rows, remark
from etgtools.plots.style import COLOURS, shortened, styled_figure
from gazemodel.scoring.trials import OVERALL

MOST_LOCATIONS = 12
CUE_LABELS = {
    "text": "Text",
    "faces": "Faces",
    "appearance": "Colour, edges and shape",
    "position": "Centre or horizon",
    "return": "Earlier fixations",
    "momentum": "Earlier movement",
}


def cue_gains(rows: pd.DataFrame) -> Figure:
    rows = rows.set_index(rows["cues"].map(CUE_LABELS)).sort_values("bits", ascending=False)
    with styled_figure(0.7 + 0.24 * len(rows), 4.5) as figure:
        axes = figure.subplots()
        axes.axvline(0, color="0.6", linewidth=0.6)
        styles = {name: {"color": COLOURS[0], "marker": "o"} for name in rows.index}
        dot_rows(axes, rows, ("bits", "ci_low", "ci_high"), styles)
        axes.set_xlabel("Bits added for each fixation")
    return figure


def model_transfer(rows: pd.DataFrame) -> Figure:
    names = rows["location"].unique()
    shown = names[:MOST_LOCATIONS]
    rows = rows.astype({"learned_at": str}).set_index(["learned_at", "location"])
    bits, low, high = (
        rows[name].unstack().reindex(index=shown, columns=shown).to_numpy()
        for name in ("bits", "ci_low", "ci_high")
    )
    reach, side_in = max(0.1, np.abs(np.nan_to_num(bits)).max()), max(1.6, 0.4 * len(shown))
    with styled_figure(side_in + 0.9, min(7, side_in + 2.4)) as figure:
        axes = figure.subplots()
        cells = axes.imshow(bits, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
        for row, column in zip(*np.nonzero(~np.isnan(bits)), strict=True):
            text = f"{bits[row, column]:+z.2f}" + "*" * bool(low[row, column] * high[row, column] > 0)
            colour = "white" if abs(bits[row, column]) > 0.6 * reach else "black"
            axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
        labels = [shortened(name, 18) for name in shown]
        axes.set_xticks(range(len(shown)), labels, rotation=30, ha="right")
        axes.set_yticks(range(len(shown)), labels)
        axes.set(xlabel="Tested at", ylabel="Learned at")
        figure.colorbar(cells, label="Bits over the generic model")
        remark(figure, f"The first {len(shown)} of {len(names)} locations." * (len(shown) < len(names)))
    return figure


FIGURES = (
    FigureKind(
        "cue_gains",
        "What each kind of cue adds",
        "The held-out bits that the detector-fed variant loses when it is fitted again without these cues. "
        f"Cues overlap, so the gains do not add up to the whole. {INTERVALS}",
        "cue_gains",
        cue_gains,
        lambda table: table[table["location"] == OVERALL],
    ),
    FigureKind(
        "model_transfer",
        "Each location's model at every location",
        "How much better than the generic model it predicts the amplitude and direction of a held-out "
        "person's saccade. A location has habits of its own if its cell on the diagonal is above 0. A star "
        "marks a 95% interval over participants that excludes 0; these are not adjusted for their number.",
        "model_transfer",
        model_transfer,
    ),
)

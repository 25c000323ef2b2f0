"""Gaze over time, with its events."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from etgtools.plots.style import COLOURS, styled_figure

ROW_S = 10
MOST_ROWS = 6
SHADES = {"fixation": "#CFE9DF", "pursuit": "#FBE3B5", "blink": "#E6BBD3", "loss": "#CCCCCC"}


def trace_figure(gaze: pd.DataFrame, events: pd.DataFrame) -> Figure:
    """Draw `time_ms, x_deg, y_deg` in rows of ten seconds, or longer if over a minute, on shaded events."""
    time_s = gaze["time_ms"].to_numpy() / 1000
    rows = int(np.clip(np.ceil(np.ptp(time_s) / ROW_S), 1, MOST_ROWS))
    edges_s = np.linspace(time_s[0], max(time_s[-1], time_s[0] + 0.1), rows + 1)
    with styled_figure(height_in=0.7 + 1.4 * rows) as figure:
        for row, axes in enumerate(figure.subplots(rows, squeeze=False)[:, 0]):
            start_s, end_s = edges_s[row : row + 2]
            shown = (time_s >= start_s) & (time_s <= end_s)
            for name, label, colour in (
                ("x_deg", "horizontal", COLOURS[0]),
                ("y_deg", "vertical", COLOURS[3]),
            ):
                angles_deg = gaze[name].to_numpy(float)[shown]
                angles_deg[1:][np.abs(np.diff(angles_deg)) > 180] = np.nan  # No line across the seam.
                axes.plot(time_s[shown], angles_deg, color=colour, linewidth=0.7, label=label)
            near = events[(events["end_ms"] >= start_s * 1000) & (events["start_ms"] <= end_s * 1000)]
            for kind, shade in SHADES.items():
                first_s, last_s = near.loc[near["kind"] == kind, ["start_ms", "end_ms"]].to_numpy().T / 1000
                bars = list(zip(first_s, last_s - first_s, strict=True))
                axes.broken_barh(
                    bars, (0, 1), transform=axes.get_xaxis_transform(), facecolor=shade, label=kind
                )
            axes.set(xlim=(start_s, end_s), ylabel="Gaze (degrees)")
        axes.set_xlabel("Time (s)")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure

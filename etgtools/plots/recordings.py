"""How much of each recording was mapped, and how well."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from etgtools.plots.style import COLOURS, shortened, styled_figure

# From dark to light, and only the fault is warm.
STATUS_COLOURS = {
    "matched": COLOURS[0],
    "bridged": COLOURS[5],
    "corrected": COLOURS[2],
    "outside": "0.8",
    "occluded": COLOURS[4],
    "not_located": COLOURS[3],
}


def coverage_figure(recordings: pd.DataFrame) -> Figure:
    """A row for each `recording`, with its count of each status, `lost_share` and `median_error_deg`."""
    counts = recordings[list(STATUS_COLOURS)].to_numpy(float, na_value=0)
    seen_pct = 100 * (1 - recordings[["lost_share"]].to_numpy(float, na_value=0))
    shares = seen_pct * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    places = np.arange(len(recordings))
    with styled_figure(0.85 + 0.14 * len(recordings)) as figure:
        bars, errors = figure.subplots(1, 2, width_ratios=(2, 1))
        for (status, colour), own, end in zip(
            STATUS_COLOURS.items(), shares.T, shares.cumsum(1).T, strict=True
        ):
            bars.hlines(places, end - own, end, colour, linewidth=7, label=status.replace("_", " "))
        bars.hlines(places, seen_pct[:, 0], 100, "black", linewidth=7, label="eye not seen")
        bars.set_yticks(places, [shortened(name) for name in recordings["recording"]], fontsize=7)
        bars.set(xlabel="Share of the recording (%)", xlim=(0, 100), ylim=(len(places) - 0.4, -0.6))
        bars.tick_params(axis="y", length=0)
        error_deg = recordings["median_error_deg"].to_numpy(float, na_value=np.nan)
        errors.hlines(places, 0, error_deg, "0.75", linewidth=0.8)
        errors.plot(error_deg, places, "o", color="black", markersize=3)
        errors.set(xlabel="Median estimated error (°)", yticks=[], ylim=bars.get_ylim())
        errors.set_xlim(0, 1.1 * np.nanmax([0.5, *error_deg]))
        figure.legend(loc="outside upper center", ncols=len(STATUS_COLOURS) + 1, columnspacing=1)
    return figure

"""Figures of learned gaze models: amplitude laws and direction transitions."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from etgtools.plots.style import COLOURS, PAGE_WIDTH_IN, shortened, styled_figure
from gazemodel.arrays import Array
from gazemodel.learning import GazeModel
from gazemodel.learning.directions import DIRECTION_BINS

DIRECTIONS = {0: "→", 4: "↑", 8: "←", 12: "↓"}


def amplitude_figure(fits: Mapping[str, tuple[GazeModel, Array]]) -> Figure:
    """For each name, a histogram of amplitudes in degrees under the model's two laws."""
    columns = min(len(fits), 2 if len(fits) == 4 else 3)
    lines = -(-len(fits) // columns)
    reach_deg = max(
        max(np.quantile(sizes, 0.99), 1.5 * model.threshold_deg) for model, sizes in fits.values()
    )
    with styled_figure(1.75 * lines + 0.5, PAGE_WIDTH_IN if columns > 1 else 4.2) as figure:
        first = figure.add_subplot(lines, columns, 1)
        others = [figure.add_subplot(lines, columns, n + 1, sharey=first) for n in range(1, len(fits))]
        for axes, (name, (model, sizes_deg)) in zip([first, *others], fits.items(), strict=True):
            _draw_fit(axes, model, sizes_deg, 1.05 * reach_deg)
            axes.set_title(f"{shortened(name, 22)} (n = {len(sizes_deg):,})")
            if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                axes.set_ylabel("Density (per degree)")
        figure.legend(
            *first.get_legend_handles_labels(), loc="outside upper center", ncols=5 - (columns < 2) * 2
        )
    return figure


def _draw_fit(axes: Axes, model: GazeModel, sizes_deg: Array, reach_deg: float) -> None:
    counts, edges = np.histogram(sizes_deg, 30 if len(sizes_deg) < 2000 else 60, (0, reach_deg))
    axes.stairs(counts / len(sizes_deg) / edges[1], edges, fill=True, color="0.82", label="Saccades")
    x = np.linspace(0, reach_deg, 300)
    axes.plot(x, model.density(x), color="black", linewidth=0.7, label="Both laws", zorder=3)
    axes.plot(x, model.short_share * model.short.density(x), color=COLOURS[0], label="Short law")
    axes.plot(x, (1 - model.short_share) * model.long.density(x), "--", color=COLOURS[3], label="Long law")
    axes.axvline(model.threshold_deg, color="0.3", linestyle=":", linewidth=0.9, label="Threshold")
    axes.set(xlabel="Amplitude (°)", xlim=(0, reach_deg))


def transition_figure(models: Mapping[str, GazeModel]) -> Figure:
    """Each model's matrices for short and for long saccades, on one scale."""
    highest = max(law.transitions.max() for model in models.values() for law in (model.short, model.long))
    shape = (2, len(models)) if len(models) > 1 else (1, 2)
    side_in = min(1.9, (PAGE_WIDTH_IN - 1.2) / shape[1])
    with styled_figure(shape[0] * (side_in + 0.2) + 0.4, shape[1] * side_in + 1.2) as figure:
        panels = figure.subplots(*shape, sharex=True, sharey=True).reshape(2, -1)
        for pair, (name, model) in zip(panels.T, models.items(), strict=True):
            for axes, state, law in zip(pair, ("short", "long"), (model.short, model.long), strict=True):
                shown = axes.imshow(law.transitions, vmin=0, vmax=highest, interpolation="none")
                axes.set_title(f"{shortened(name, 16)}: {state}")
                axes.set(xlabel="Next direction", ylabel="Previous direction")
                axes.label_outer()
        panels[0, 0].set_xticks(list(DIRECTIONS), DIRECTIONS.values())
        panels[0, 0].set_yticks(list(DIRECTIONS), DIRECTIONS.values())
        label = f"Probability (uniform = {1 / DIRECTION_BINS:g})"
        figure.colorbar(shown, ax=panels, label=label, shrink=0.8, aspect=14 * shape[0])
    return figure

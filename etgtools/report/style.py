"""`save_figure` is also offered here."""

from etgtools.plots.style import save_figure as save_figure

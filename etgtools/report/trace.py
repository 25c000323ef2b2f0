"""`trace_figure` is also offered here."""

from etgtools.plots.trace import trace_figure as trace_figure

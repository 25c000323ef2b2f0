"""`discrimination_figure` is also offered here."""

from etgtools.plots.maps import discrimination_figure as discrimination_figure

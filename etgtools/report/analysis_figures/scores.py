"""`relaxation_curves` is also offered here."""

from etgtools.plots.scores import relaxation_curves as relaxation_curves

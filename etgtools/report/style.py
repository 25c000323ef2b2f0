"""The one look of every figure: print-sized, and safe for colour-blind readers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from etgtools.files.writing import replacing

# Okabe and Ito's palette.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")
PAGE_WIDTH_IN = 7.0
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "legend.frameon": False,
    "image.cmap": "viridis",
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "text.parse_math": False,  # A dollar sign in a user's name stays a dollar sign.
}


@contextmanager
def styled_figure(height_in: float, width_in: float = PAGE_WIDTH_IN) -> Iterator[Figure]:
    """Yield a figure to draw on inside the block. It needs no pyplot and no screen."""
    with matplotlib.rc_context(STYLE):
        yield Figure(figsize=(width_in, height_in), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """Save in the format that the suffix names."""
    with matplotlib.rc_context(STYLE), replacing(path) as draft:
        figure.savefig(draft)

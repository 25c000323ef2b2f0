"""Smooth a series without being swayed by its outliers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazemodel.arrays import Array

BLOCK_ROWS = 4096  # A median copies every window that it is given.


def running_median(values: Array, side: int) -> Array:
    """Of each row and `side` more on either side of it. SciPy's would take longer to import than to run."""
    padded = np.pad(values, [(side, side)] + [(0, 0)] * (values.ndim - 1), "reflect")
    windows = sliding_window_view(padded, 2 * side + 1, axis=0)
    blocks = np.array_split(windows, len(windows) // BLOCK_ROWS + 1)
    return np.concatenate([np.median(block, axis=-1) for block in blocks])

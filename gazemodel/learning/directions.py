"""Saccade directions in 16 bins, and the Markov chain over them (Clavelli 2014, 5.4.1)."""

import numpy as np

from gazemodel.arrays import Array

DIRECTION_BINS = 16
BIN_WIDTH_RAD = 2 * np.pi / DIRECTION_BINS
PRIOR_COUNT = 0.5


def direction_bins(bearing_rad: Array) -> Array:
    """Bin 0 is centred on rightwards, and the bins count anticlockwise."""
    return np.round(bearing_rad / BIN_WIDTH_RAD).astype(np.intp) % DIRECTION_BINS


def transition_matrix(previous_bins: Array, bins: Array) -> Array:
    """The chance of each direction (column) after each direction (row). A previous bin of -1 is skipped."""
    cells = (previous_bins * DIRECTION_BINS + bins)[previous_bins >= 0]
    counts = np.bincount(cells, minlength=DIRECTION_BINS**2).reshape(DIRECTION_BINS, -1) + PRIOR_COUNT
    return counts / counts.sum(axis=1, keepdims=True)


def uniform_transitions() -> Array:
    return np.full((DIRECTION_BINS, DIRECTION_BINS), 1 / DIRECTION_BINS)

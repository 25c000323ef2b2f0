"""Saccade directions in 16 bins, and the Markov chain over them (Clavelli 2014, 5.4.1)."""

import numpy as np

from gazemodel.arrays import Array

DIRECTION_BINS = 16
BIN_WIDTH_RAD = 2 * np.pi / DIRECTION_BINS
_BINS = np.arange(DIRECTION_BINS)
TURN_BINS = (_BINS - _BINS[:, None]) % DIRECTION_BINS  # The change of direction in each cell of a matrix.
SLOPE_BINS = np.minimum(_BINS % 8, -_BINS % 8)  # From level to upright, whichever way.
# How many saccades a prior may be worth. The least keeps a direction that was never seen possible.
PRIOR_STRENGTHS = np.geomspace(1, 1e5, 41)


def direction_bins(bearing_rad: Array) -> Array:
    """Bin 0 is centred on rightwards, and the bins count anticlockwise."""
    return np.round(bearing_rad / BIN_WIDTH_RAD).astype(np.intp) % DIRECTION_BINS


def uniform_transitions() -> Array:
    return np.full((DIRECTION_BINS, DIRECTION_BINS), 1 / DIRECTION_BINS)


def transition_counts(previous_bins: Array, bins: Array) -> Array:
    """How often each direction (column) follows each direction (row). A previous bin of -1 is skipped."""
    cells = (previous_bins * DIRECTION_BINS + bins)[previous_bins >= 0]
    return np.bincount(cells, minlength=DIRECTION_BINS**2).reshape(DIRECTION_BINS, -1)


def transition_matrix(counts: Array, generic: Array | None = None) -> Array:
    """The chance of each direction (column) after each direction (row).

    A few hundred saccades cannot fill 256 cells, so the matrix starts as the `generic` one, or as uniform.
    It is moved towards the data's slopes, directions, turns and single cells in turn, each time as far as
    predicts held-out saccades best.
    """
    matrix = uniform_transitions() if generic is None else _rows_normalised(generic + 1e-6)
    if not counts.any():
        return matrix
    row_shares, margins = counts.sum(axis=1, keepdims=True) / counts.sum(), []

    def shares(classes: Array) -> Array:
        return np.bincount(classes.ravel(), (matrix * row_shares).ravel())

    for classes in (*(np.broadcast_to(bins, matrix.shape) for bins in (SLOPE_BINS, _BINS)), TURN_BINS):
        margins.append((classes, _shrunk(np.bincount(classes.ravel(), counts.ravel()), shares(classes))))
        for fitted, wanted in margins[::-1] * 3:  # Iterative proportional fitting.
            matrix = _rows_normalised(matrix * (wanted / shares(fitted))[fitted])
    return _shrunk(counts, matrix)


def _shrunk(counts: Array, prior: Array) -> Array:
    """Each row's shares under the Dirichlet prior whose strength has the best leave-one-out likelihood."""
    totals, seen = counts.sum(axis=-1, keepdims=True), counts > 0
    strengths, others = PRIOR_STRENGTHS[:, None], np.broadcast_to(totals - 1, counts.shape)[seen]
    held_out = np.log((counts[seen] - 1 + strengths * prior[seen]) / (others + strengths)) @ counts[seen]
    strength = PRIOR_STRENGTHS[held_out.argmax()]
    return (counts + strength * prior) / (totals + strength)


def _rows_normalised(matrix: Array) -> Array:
    return matrix / matrix.sum(axis=-1, keepdims=True)


def steady_shares(transitions: Array) -> Array:
    """The share of each direction in a long run of the chain."""
    lazy = (_rows_normalised(transitions) + np.eye(DIRECTION_BINS)) / 2  # A cycle then settles too.
    return np.linalg.matrix_power(lazy, 256).mean(axis=0)

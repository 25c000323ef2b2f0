"""Means and differences with their errors, for many groups at once, on arrays (group, unit, stratum).

With every participant at every location they are SciPy's one-sample, paired and Welch's t-tests. Field
studies have missing cells, so the variance is summed by participant over the locations (the CR2 estimator)
and the degrees of freedom follow from who was where (Bell and McCaffrey 2002).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gazemodel.arrays import Array

CONFIDENCE = 0.95
ROUNDING_ERROR = 1e-9
FEWEST_FOR_WELCH = 4  # A smaller group's variance is too unsure to set the degrees of freedom.


class Estimate(NamedTuple):
    """For each group: a value, its standard error and degrees of freedom, and the number of units."""

    value: Array
    error: Array
    freedom: Array
    units: Array

    @property
    def half_width(self) -> Array:
        return self.error * stdtrit(self.freedom, (1 + CONFIDENCE) / 2)


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)


def shares_of(weights: Array) -> Array:
    return np.nan_to_num(_ratio(weights, weights.sum(axis=1, keepdims=True)))


def _average(values: Array, axis: int) -> Array:
    return _ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))


def pooled_mean(values: Array, weights: Array) -> Estimate:
    """Of values (group, unit, stratum), where the strata have `weights` (group, stratum)."""
    means, present = _average(values, 1), ~np.isnan(values)
    mean = np.where(present.any(axis=(1, 2)), np.nansum(weights * means, axis=1), np.nan)
    pulls = _pulls(values, weights, means - mean[:, None])
    return Estimate(mean, _error(pulls, values), _freedom(present, weights), present.any(axis=2).sum(axis=1))


def pooled_difference(a: Array, b: Array, equal_strata: bool, paired_share: float) -> Array:
    """Rows of an `Estimate`, then the shared strata, whether it is paired, and whether units overlap."""
    a, b = a.copy(), b.copy()
    shared = np.asarray(~np.isnan(a).all(axis=1) & ~np.isnan(b).all(axis=1))
    apart = np.asarray(~shared.any(axis=1))
    for side in (a, b):
        pooled = _average(side[apart], 2)
        side[np.broadcast_to(~shared[:, None], side.shape)] = np.nan
        side[apart, :, 0] = pooled
    in_a, in_b = ~np.isnan(a), ~np.isnan(b)
    pairs, size_a, size_b = (present.sum(axis=1) for present in (in_a & in_b, in_a, in_b))
    is_paired = pairs.sum(axis=1) > (in_a | in_b).sum(axis=(1, 2)) * paired_share
    is_same = np.isclose(a, b, ROUNDING_ERROR, ROUNDING_ERROR / 1000)  # Else rounding would be tested.
    paired = pooled_mean(np.where(is_same, 0, a - b), shares_of(pairs > 0 if equal_strata else pairs))

    sizes = size_a * size_b / np.maximum(size_a + size_b, 1)
    weights, gaps = shares_of(sizes > 0 if equal_strata else sizes), _average(a, 1) - _average(b, 1)
    gap = np.where(weights.any(axis=1), np.nansum(weights * gaps, axis=1), np.nan)
    stray = (gaps - gap[:, None]) / np.where(size_a * size_b == 1, np.sqrt(2), 1)
    pull_a, pull_b = _pulls(a, weights, stray), _pulls(b, weights, -stray)
    free_a, free_b = _freedom(in_a, weights), _freedom(in_b, weights)
    var_a, var_b = (pull_a**2).sum(axis=1), (pull_b**2).sum(axis=1)
    welch = _ratio((var_a + var_b) ** 2, var_a**2 / free_a + var_b**2 / free_b)
    by_design = _freedom(np.concatenate([in_a, in_b], axis=2), np.tile(weights, 2))
    overlapping = (in_a.sum(axis=2) * in_b.sum(axis=2)).sum(axis=1) > 0
    smaller = np.minimum(free_a, free_b)
    trusted = ~overlapping & (smaller > FEWEST_FOR_WELCH - 1 - ROUNDING_ERROR)
    freedom = np.where(np.isnan(smaller), np.nan, np.fmin(welch, np.where(trusted, np.nan, by_design)))
    error = _error(pull_a - pull_b, np.fmax(np.abs(a), np.abs(b)))
    unpaired = Estimate(
        gap, error, np.where(np.isnan(welch), smaller, freedom), (in_a | in_b).any(axis=2).sum(axis=1)
    )
    strata = np.where(is_paired & ~apart, (pairs > 0).sum(axis=1), shared.sum(axis=1))
    return np.array([*np.where(is_paired, paired, unpaired), strata, is_paired, overlapping])


def _pulls(values: Array, weights: Array, stray: Array) -> Array:
    """How far each unit pulls its group's mean. The squares add up to that mean's variance.

    A unit alone in its stratum shows no spread there, so it takes the stratum's `stray` from the whole.
    """
    size = (~np.isnan(values)).sum(axis=1)
    among = _ratio(values - _average(values, 1)[:, None], np.sqrt(size * (size - 1))[:, None])
    alone = _ratio(stray, np.sqrt(1 - weights))[:, None] + 0 * values
    return np.nansum(weights[:, None] * np.where(size[:, None] > 1, among, alone), axis=2)


def _error(pulls: Array, values: Array) -> Array:
    """Values without any spread say nothing about how far their mean can be trusted, so they get NaN."""
    error = np.sqrt((pulls**2).sum(axis=1))
    return np.where(
        error > ROUNDING_ERROR * np.nan_to_num(np.abs(values)).max(axis=(1, 2), initial=0), error, np.nan
    )


def _freedom(present: Array, weights: Array) -> Array:
    """Satterthwaite's degrees of freedom for the pulls, had all cells the same variance."""
    size, units = present.sum(axis=1), present.any(axis=2).sum(axis=1)
    own = weights**2 / np.maximum(size * (size - 1), 1)
    common = np.where(size > 1, own / np.maximum(size, 1), 0)
    # The pulls' covariance is diag(diagonal) - links @ links.T; only its trace and norm are needed.
    diagonal, links = (present * own[:, None]).sum(axis=2), present * np.sqrt(common)[:, None]
    overlap = (links**2).sum(axis=2)
    gram = links @ links.mT if links.shape[1] < links.shape[2] else links.mT @ links
    norm = (diagonal**2 - 2 * diagonal * overlap).sum(axis=1) + (gram**2).sum(axis=(1, 2))
    return np.where(
        units > 1, np.minimum(_ratio((diagonal - overlap).sum(axis=1) ** 2, norm), units - 1), np.nan
    )

"""Short against long saccades, by a variational mixture of two Student-t laws.

Archambeau and Verleysen (2007), "Robust Bayesian clustering", in one dimension.
"""

from collections.abc import Callable

import numpy as np

from gazemodel.arrays import Array

MAX_ROUNDS = 200
TOLERANCE = 1e-3
FREEDOMS = np.geomspace(1, 100, 60)
# Weak priors, for values scaled to an interquartile range of 1.
PRIOR_MEAN_WEIGHT = 1e-3
PRIOR_SHAPE = 1.0
PRIOR_SCATTER = 1e-3
FAR = 3  # In interquartile ranges from the median.
RAREST_KIND = 0.07  # A smaller share of far values is taken for outliers and tails.
Mixture = tuple[Array, Callable[[Array], Array]]


def split_threshold(amplitudes: Array, smallest_group: int = 1) -> float:
    """The amplitude at which a saccade is as likely short as long.

    It lies between the two clusters' centres, so that heavy tails cannot swap labels, and it leaves at
    least `smallest_group` values on each side.
    """
    ordered = np.sort(amplitudes)
    lower, median, upper = np.percentile(ordered, [25, 50, 75])
    spread = (upper - lower) or 1.0
    centres, log_densities = _best_mixture((ordered - median) / spread)
    between = np.linspace(centres.min(), centres.max(), 512)
    short, long = log_densities(between)[np.argsort(centres)]
    threshold = median + spread * between[min(int((short > long).sum()), len(between) - 1)]
    lowest = ordered[smallest_group - 1 : smallest_group + 1].mean()
    highest = ordered[::-1][smallest_group - 1 : smallest_group + 1].mean()
    return float(np.clip(threshold, lowest, highest))


def _best_mixture(ordered: Array) -> Mixture:
    """The start decides the outcome: halves about the median, with far values given no say.

    Where one kind of saccade is rare, that would set all of it aside and cut the other kind in two.
    So if more values are far than outliers explain, they are tried as a cluster too.
    """
    ranks = (np.arange(len(ordered)) + 0.5) / len(ordered)
    is_near = np.abs(ordered) <= FAR
    starts = [np.array([ranks <= 0.5, ranks > 0.5]) & is_near]
    starts += [
        np.array([is_near, side]) for side in (ordered > FAR, ordered < -FAR) if side.mean() > RAREST_KIND
    ]
    mixtures = [_fit_mixture(ordered, start.astype(float)) for start in starts]
    return max(mixtures, key=lambda mixture: np.logaddexp(*mixture[1](ordered)).sum())


def _fit_mixture(values: Array, belonging: Array) -> Mixture:
    """The two centres, and a function that gives each component's weighted log density."""
    from scipy.special import digamma, expit, gammaln

    trust = np.ones_like(belonging)
    freedom, centres = np.full((2, 1), 5.0), np.full((2, 1), np.inf)
    freedom_scores = digamma(FREEDOMS / 2) - np.log(FREEDOMS / 2) - 1

    def squared_distances(x: Array) -> Array:
        return precision * (x - centres) ** 2 + 1 / mean_weights

    def log_densities(x: Array) -> Array:
        return log_height - (freedom + 1) / 2 * np.log1p(squared_distances(x) / freedom)

    for _ in range(MAX_ROUNDS):
        counts, weights = belonging.sum(axis=1, keepdims=True), belonging * trust
        mean_weights = weights.sum(axis=1, keepdims=True) + PRIOR_MEAN_WEIGHT
        previous, centres = centres, (weights @ values)[:, None] / mean_weights
        scatter = (weights * (values - centres) ** 2).sum(axis=1, keepdims=True)
        scatter += PRIOR_SCATTER + PRIOR_MEAN_WEIGHT * centres**2
        precision = (counts + PRIOR_SHAPE) / scatter
        log_precision = digamma((counts + PRIOR_SHAPE) / 2) + np.log(2 / scatter)
        log_height = digamma(counts + 1) + (log_precision - np.log(freedom)) / 2
        log_height += gammaln((freedom + 1) / 2) - gammaln(freedom / 2)
        if np.abs(centres - previous).max() < TOLERANCE:
            break
        first, second = log_densities(values)
        belonging = expit(np.array([first - second, second - first]))
        trust = (freedom + 1) / (freedom + squared_distances(values))
        log_trust = np.log(trust) + digamma((freedom + 1) / 2) - np.log((freedom + 1) / 2)
        score = (belonging * (log_trust - trust)).sum(axis=1) / (belonging.sum(axis=1) + 1e-12)
        freedom = np.interp(score, freedom_scores, FREEDOMS)[:, None]
    return centres[:, 0], log_densities

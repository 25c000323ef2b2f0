"""How far a learned model can be trusted: intervals over participants, and one kind of saccade or two.

Every standard error is the larger of two: the jackknife's over participants, and the one that independent
saccades would have. With a handful of people the first alone is often too small by chance.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.directions import DIRECTION_BINS
from gazemodel.learning.model import (
    HORIZONTAL_BINS,
    LARGEST_AMPLITUDE_DEG,
    GazeModel,
    Intervals,
    ShiftLaw,
    feeding_rate_for,
)
from gazemodel.learning.shifts import scanpath_numbers
from gazemodel.learning.stable import LOWEST_ALPHA

FEWEST_PARTICIPANTS = 3
FEWEST_LEFT = 10  # Saccades, once a group is left out.
MOST_GROUPS = 8  # More people are left out several at a time, since each group costs a fit.
OUTLIER_DENSITY = 0.02 / LARGEST_AMPLITUDE_DEG  # Keeps one stray saccade from passing for information.
NUDGE = 1e-3
EXTRA_PARAMETERS = 7  # Of two stable laws, over one gamma or log-normal law.
# The short law's share, then each law's alpha, beta, log gamma and delta, then the threshold.
LOWEST = np.array([0, *[LOWEST_ALPHA, -1, -np.inf, 0] * 2, 0])
HIGHEST = np.array([1, *[2, 1, np.inf, np.inf] * 2, np.inf])
# A law's location jumps when the split does, which a jackknife underrates, most of all where the split is
# arbitrary. These factors, by `two_kinds`, restore the coverage in `benchmarks.model_intervals`.
LOCATIONS, LOCATION_WIDENING = [4, 8], {True: 1.2, False: 1.8}


def with_uncertainty(model: GazeModel, table: pd.DataFrame, learn: Callable[[Array], GazeModel]) -> GazeModel:
    """Add `two_kinds` and, given enough participants, 95% intervals.

    `table` holds the saccades that the model was learned from, and `learn` learns from other amplitudes.
    """
    from scipy.special import stdtrit

    amplitude_deg, people = table["amplitude_deg"].to_numpy(), scanpath_numbers(table, ("participant",))
    model = replace(model, two_kinds=shows_two_kinds(model, amplitude_deg))
    if people.max() + 1 < FEWEST_PARTICIPANTS:
        return model
    reach = float(stdtrit(people.max(), 0.975))
    count = min(people.max() + 1, MOST_GROUPS)
    if len(amplitude_deg) - np.bincount(people % count).max() < FEWEST_LEFT:
        return model
    again = [_parameters(learn(amplitude_deg[people % count != group])) for group in range(count)]
    between = np.std(again, axis=0) * np.sqrt(count - 1)
    half = stdtrit(count - 1, 0.975) * np.maximum(between, _independent_errors(model, amplitude_deg))
    half[LOCATIONS] *= LOCATION_WIDENING[bool(model.two_kinds)]
    ends = np.clip([_parameters(model) - half, _parameters(model) + half], LOWEST, HIGHEST).T
    is_short, bins = amplitude_deg <= model.threshold_deg, table["direction_bin"].to_numpy()
    previous_bins, laws = table["previous_bin"].to_numpy(), []
    for law, own, (alpha, beta, log_gamma, delta) in zip(
        (model.short, model.long), (is_short, ~is_short), ends[1:-1].reshape(2, 4, 2), strict=True
    ):
        own = own & (previous_bins >= 0)
        counts = np.zeros((people.max() + 1, DIRECTION_BINS, DIRECTION_BINS))
        np.add.at(counts, (people[own], previous_bins[own], bins[own]), 1)
        intervals: Intervals = {
            "alpha": alpha,
            "beta": beta,
            "gamma_deg": np.exp(log_gamma),
            "delta_deg": delta,
        }
        intervals["transitions"] = _share_interval(
            law.transitions, counts, counts.sum(2, keepdims=True), reach
        )
        laws.append(replace(law, intervals=intervals))
    horizontal = np.bincount(people, np.isin(bins, HORIZONTAL_BINS))
    intervals = {
        "threshold_deg": ends[-1],
        "short_share": ends[0],
        "feeding_rate": np.array([feeding_rate_for(share) for share in ends[0]]),
        "horizontal_share": _share_interval(model.horizontal_share, horizontal, np.bincount(people), reach),
    }
    return replace(model, short=laws[0], long=laws[1], intervals=intervals)


def shows_two_kinds(model: GazeModel, amplitude_deg: Array) -> bool:
    """Whether there are two peaks, and the two laws beat one gamma or log-normal law by the BIC.

    Without the peaks, enough saccades would prove two kinds from any flaw in a single law's shape.
    """
    from scipy.special import gammaln

    values = np.maximum(amplitude_deg, 1e-3)
    logs = np.log(values)
    if not _has_valley(model, logs):
        return False
    # Far outliers must not widen a single law, since the pair is spared them too.
    usual = np.abs(logs - np.median(logs)) <= 3 * np.ptp(np.percentile(logs, [25, 75]))
    mean, sd = logs[usual].mean(), logs[usual].std() + 1e-9
    shape = values[usual].mean() ** 2 / (values[usual].var() + 1e-12)
    rate = shape / values[usual].mean()
    singles = [
        np.exp(-(((logs - mean) / sd) ** 2) / 2) / (values * sd * np.sqrt(2 * np.pi)),
        np.exp(shape * np.log(rate) - gammaln(shape) + (shape - 1) * logs - rate * values),
    ]
    pair, *others = (np.log(one + OUTLIER_DENSITY).sum() for one in (model.density(values), *singles))
    return bool(pair - max(others) > EXTRA_PARAMETERS / 2 * np.log(len(values)))


def _has_valley(model: GazeModel, logs: Array) -> bool:
    """On a logarithmic axis, where one skewed kind has one peak. The laws propose it, and counts decide."""
    places = np.linspace(np.percentile(logs, 1), np.percentile(logs, 99), 200)
    density = model.density(np.exp(places)) * np.exp(places)
    depth = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]) - density
    if not (valley := depth.argmax()):
        return False
    left, middle, right = places[[density[:valley].argmax(), valley, valley + density[valley:].argmax()]]
    low, *peaks = (np.sum(np.abs(logs - place) < (right - left) / 6) for place in (middle, left, right))
    return bool(min(peaks) - low > np.sqrt(min(peaks) + low))


def _parameters(model: GazeModel) -> Array:
    laws = [(law.alpha, law.beta, np.log(law.gamma_deg), law.delta_deg) for law in (model.short, model.long)]
    return np.array([model.short_share, *laws[0], *laws[1], model.threshold_deg])


def _independent_errors(model: GazeModel, amplitude_deg: Array) -> Array:
    """From the Fisher information, which is estimated from each saccade's gradient of the log likelihood."""
    best = _parameters(model)[:-1]
    scales = np.append(1, [[1, 1, 1, law.gamma_deg] for law in (model.short, model.long)])

    def log_likelihoods(parameters: Array) -> Array:
        short, long = (
            ShiftLaw(alpha, beta, np.exp(log_gamma), delta).density(amplitude_deg)
            for alpha, beta, log_gamma, delta in parameters[1:].reshape(2, 4)
        )
        return np.log(parameters[0] * short + (1 - parameters[0]) * long + OUTLIER_DENSITY)

    nudges = NUDGE * np.where(best + NUDGE < HIGHEST[:-1], 1, -1)
    nudged = np.array([log_likelihoods(best + step) for step in np.diag(nudges * scales)])
    scores = (nudged - log_likelihoods(best)) / nudges[:, None]
    scores -= scores.mean(axis=1, keepdims=True)
    # The unit added to the information leaves a parameter without any, such as beta at alpha 2, wide open.
    errors = scales * np.sqrt(np.diag(np.linalg.inv(scores @ scores.T + np.eye(len(best)))))
    # The threshold is as uncertain as the share of the saccades below it.
    below = np.clip(np.mean(amplitude_deg <= model.threshold_deg) + np.array([-1, 1]) * errors[0], 0, 1)
    return np.append(errors, np.ptp(np.quantile(amplitude_deg, below)) / 2)


def _share_interval(estimate: Array | float, counts: Array, totals: Array, reach: float) -> Array:
    """Wilson's interval at the effective sample size, from counts by participant; it holds the estimate."""
    total = np.maximum(totals.sum(axis=0), 1e-9)
    share = counts.sum(axis=0) / total
    between = ((counts - share * totals) ** 2).sum(axis=0) * (len(counts) / (len(counts) - 1)) ** 2
    size = total / np.maximum(1, between / np.maximum(total * share * (1 - share), 1e-9))
    centre = share * size + reach**2 / 2
    half = reach * np.sqrt(size * share * (1 - share) + reach**2 / 4)
    low, high = np.array([centre - half, centre + half]) / (size + reach**2)
    return np.array([np.minimum(low, estimate), np.maximum(high, estimate)]).clip(0, 1)

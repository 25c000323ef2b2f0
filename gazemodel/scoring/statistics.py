"""Intervals and tests whose unit is the participant, not the fixation or the pixel.

Intervals are Student's at 95%: with the 3 to 15 people of a field study a bootstrap is too narrow.
"""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from gazemodel.arrays import Array
from gazemodel.learning.shifts import scanpath_numbers

CONFIDENCE = 0.95
UNBOUNDED = (-np.inf, np.inf)


class MeanDifference(NamedTuple):
    """A difference of means. `count` is the number of pairs, or of values in both groups."""

    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    count: int  # type: ignore[assignment]
    test: str


def _half_width(standard_error: Array, freedom: Array) -> Array:
    return standard_error * stdtrit(np.where(freedom > 0, freedom, np.nan), (1 + CONFIDENCE) / 2)


def _mean_and_error(values: Array) -> tuple[Array, Array, Array]:
    """Mean, its standard error and the count along the first axis, skipping NaN."""
    values = np.asarray(values, dtype=float)
    count = np.count_nonzero(~np.isnan(values), axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=0) / count
        return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (count - 1) / count), count


def mean_interval(values: Array, bounds: tuple[float, float] = UNBOUNDED) -> tuple[Array, Array, Array]:
    """The mean along the first axis and the ends of its interval, which are NaN for a single value."""
    mean, error, count = _mean_and_error(values)
    half = _half_width(error, count - 1)
    return mean, np.clip(mean - half, *bounds), np.clip(mean + half, *bounds)


def summarise(
    table: pd.DataFrame,
    value: str,
    by: Sequence[str] = (),
    unit: str = "participant",
    strata: str | None = None,
    bounds: tuple[float, float] = UNBOUNDED,
) -> pd.DataFrame:
    """For each group of `by`, the mean of `value` with each unit counted once, and its interval.

    With `strata` (the location, say) each stratum counts once too, so that a participant who missed
    an easy location moves neither the mean nor its spread. A group with no values stays, empty.
    Returns the columns of `by`, then `value`, `ci_low`, `ci_high` and the number of units.
    """
    cells = pd.DataFrame(
        {
            "group": scanpath_numbers(table, tuple(by)),
            "stratum": scanpath_numbers(table, (strata,) if strata else ()),
            "unit": scanpath_numbers(table, (unit,)),
            "value": table[value].to_numpy(dtype=float, na_value=np.nan),
        }
    )
    summary = table.loc[~cells["group"].duplicated().to_numpy(), list(by)].reset_index(drop=True)
    cells = cells.dropna().groupby(["group", "stratum", "unit"], as_index=False)["value"].mean()
    within = cells.groupby(["group", "stratum"])["value"]
    stratum_means = within.mean().groupby("group")
    mean, size = stratum_means.mean().reindex(summary.index), within.transform("size")
    # A unit alone in its stratum shows no spread there, so it is measured from the overall mean.
    centre = within.transform("mean").where(size > 1, cells["group"].map(mean))
    pull = (cells["value"] - centre) / np.sqrt(size * np.maximum(size - 1, 1))
    pulls = pull.groupby([cells["group"], cells["unit"]]).sum()
    error = np.sqrt((pulls**2).groupby("group").sum()) / stratum_means.size()
    count = pulls.groupby("group").size().reindex(summary.index, fill_value=0)
    half = _half_width(error.reindex(summary.index).to_numpy(), count.to_numpy() - 1)
    ends = {"ci_low": (mean - half).clip(*bounds), "ci_high": (mean + half).clip(*bounds)}
    return summary.assign(**{value: mean}, **ends, **{f"{unit}s": count})


def p_from_interval(mean: Array, ci_high: Array, count: Array) -> Array:
    """The two-sided p-value against zero that goes with an unbounded interval over `count` units."""
    freedom = np.asarray(count) - 1
    return _p_value(mean, (ci_high - mean) / _half_width(np.ones(1), freedom), freedom)


def _p_value(difference: Array, error: Array, freedom: Array) -> Array:
    # Values without any spread say nothing about how far a difference can be trusted.
    spread = np.where(error > 1e-12 * np.abs(difference), error, np.nan)
    return 2 * stdtr(np.where(freedom > 0, freedom, np.nan), -np.abs(difference) / spread)


def compare_means(a: pd.Series, b: pd.Series) -> MeanDifference:
    """Test `a` minus `b`, each indexed by participant and holding one value for each.

    Where two or more participants are in both it is a paired t-test on those, otherwise Welch's test.
    """
    from scipy import stats  # Half a second to import, which commands without a test are spared.

    a, b = a.dropna(), b.dropna()
    shared = a.index.intersection(b.index)
    if len(shared) > 1:
        gaps = a.loc[shared].to_numpy(float) - b.loc[shared].to_numpy(float)
        samples, difference, name, test = (
            [gaps],
            gaps.mean(),
            "paired t",
            partial(stats.ttest_1samp, popmean=0),
        )
    else:
        samples, difference = [a.to_numpy(float), b.to_numpy(float)], a.mean() - b.mean()
        name, test = "Welch", partial(stats.ttest_ind, equal_var=False)
    low = high = p_value = np.nan
    if min(map(len, samples)) > 1 and max(map(np.ptp, samples)) > 1e-12 * abs(difference):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # One side may be constant.
            result = test(*samples)
        (low, high), p_value = result.confidence_interval(CONFIDENCE), result.pvalue
    elif min(map(len, samples)) > 1 and name == "paired t":
        low = high = difference
    return MeanDifference(
        float(difference), float(low), float(high), float(p_value), sum(map(len, samples)), name
    )


def holm(p_values: Array) -> Array:
    """P-values adjusted for testing them all (Holm 1979). NaN stays NaN and is not counted."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def rank_sum_p(a: Array | pd.Series, b: Array | pd.Series) -> float:
    """The two-sided p-value of the Mann-Whitney test, which is Wilcoxon's rank-sum test."""
    if not len(a) or not len(b):
        return np.nan
    from scipy.stats import mannwhitneyu

    return float(mannwhitneyu(a, b).pvalue)

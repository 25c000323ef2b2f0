"""Intervals and t-tests whose unit is the participant, not the fixation or the pixel."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gazemodel.arrays import Array
from gazemodel.learning.shifts import numbers, scanpath_numbers
from gazemodel.scoring.estimators import Estimate, pooled_difference, pooled_mean, shares_of
from gazemodel.scoring.trials import first_reason

UNBOUNDED = (-np.inf, np.inf)
PAIRED, WELCH, OVERLAPPING = "paired t", "Welch", "partly paired t"
DIFFERENCE_COLUMNS = ["difference", "ci_low", "ci_high", "p_value", "count", "locations", "test", "note"]
TOO_FEW = "an interval needs two participants"
NO_SPREAD = "the participants do not differ, so there is no interval"
FEW_PAIRS = "too few participants, or too alike, for an interval"
NO_SHARED_LOCATION = "the two share no location, so this includes the difference between locations"
PAIRED_SHARE = 0.5
Bounds = tuple[float | Array, float | Array]


def summarise(
    table: pd.DataFrame,
    value: str,
    by: Sequence[str] = (),
    unit: str = "participant",
    strata: str | None = None,
    bounds: Bounds | Mapping[str, Bounds] = UNBOUNDED,
) -> pd.DataFrame:
    """For each group of `by`, the mean of `value` with each unit counted once, and its 95% interval.

    With `strata` (the location, say) each stratum counts once too, so that a participant who missed
    an easy location moves neither the mean nor its spread. `bounds` are the limits of the measure, or
    those for each name in the last column of `by`. A group with no values stays, empty; one with no spread
    gets no interval.
    Returns the columns of `by`, then `value`, `ci_low`, `ci_high` and the number of units.
    """
    summary, cells = _cells([table], value, by, unit, strata)
    found = np.full((len(Estimate._fields), len(summary)), np.nan)
    for groups, (values,) in _grids(cells, 1):
        found[:, groups] = pooled_mean(values, shares_of(~np.isnan(values).all(axis=1)))
    mean = Estimate(*found)
    if isinstance(bounds, Mapping):
        lowest, highest = np.reshape([bounds[name] for name in summary[by[-1]]], (-1, 2)).T
        bounds = lowest, highest
    low, high = bounded_interval(mean.value, mean.half_width, bounds)
    units = np.nan_to_num(mean.units).astype(int)
    return summary.assign(**{value: mean.value, "ci_low": low, "ci_high": high, f"{unit}s": units})


def compare_means(
    a: pd.DataFrame,
    b: pd.DataFrame,
    value: str,
    by: Sequence[str] = (),
    unit: str = "participant",
    strata: str | None = None,
    equal_strata: bool = False,
    extra_error: float | Array = 0,
) -> pd.DataFrame:
    """For each group of `by`, test the mean of `value` in `a` minus that in `b`.

    The two are compared within each stratum that has both, and strata count by their number of units
    unless `equal_strata`. Where most cells are in both, the test is paired on those; otherwise everybody
    counts. `extra_error` is added to the standard error in quadrature. Returns the columns of `by`, then
    `DIFFERENCE_COLUMNS`, where `count` is the number of units and `locations` that of the strata.
    """
    summary, cells = _cells([a, b], value, by, unit, strata)
    found = np.full((len(Estimate._fields) + 3, len(summary)), np.nan)
    for groups, (first, second) in _grids(cells, 2):
        found[:, groups] = pooled_difference(first, second, equal_strata, PAIRED_SHARE)
    return _tested(summary, found, extra_error)


def compare_levels(
    table: pd.DataFrame,
    value: str,
    factor: str,
    by: Sequence[str] = (),
    unit: str = "participant",
    strata: str | None = None,
    equal_strata: bool = False,
    pairs_only: bool = False,
) -> pd.DataFrame:
    """`compare_means` for each two levels of the column `factor`, which become `level_a` and `level_b`.

    `pairs_only` pairs the test however few units are in both.
    """
    levels = dict(iter(table.groupby(factor, sort=False, observed=True)))
    pairs = pd.DataFrame(combinations(levels, 2), columns=["level_a", "level_b"])
    summary, cells = _cells([*levels.values()] or [table], value, by, unit, strata)
    found = np.full((len(Estimate._fields) + 3, len(summary), len(pairs)), np.nan)
    for groups, sides in _grids(cells, len(levels)):
        for number, (a, b) in enumerate(combinations(sides, 2)):
            found[:, groups, number] = pooled_difference(
                a, b, equal_strata, 0 if pairs_only else PAIRED_SHARE
            )
    return _tested(summary.merge(pairs, how="cross"), found.reshape(len(found), -1))


def _tested(summary: pd.DataFrame, found: Array, extra_error: float | Array = 0) -> pd.DataFrame:
    gap, (shared_strata, paired, overlapping) = Estimate(*found[:4]), np.nan_to_num(found[4:])
    error = np.hypot(np.nan_to_num(gap.error), extra_error)
    gap = gap._replace(error=np.where(error > 0, error, np.nan))
    return summary.assign(
        difference=gap.value,
        ci_low=gap.value - gap.half_width,
        ci_high=gap.value + gap.half_width,
        p_value=2 * stdtr(gap.freedom, -np.abs(gap.value) / gap.error),
        count=np.nan_to_num(gap.units).astype(int),
        locations=shared_strata.astype(int),
        test=first_reason(
            {"": np.isnan(gap.value), PAIRED: paired, OVERLAPPING: overlapping, WELCH: 1 - paired}
        ),
        note=first_reason(
            {
                "one side has no value": np.isnan(gap.value),
                TOO_FEW: np.isnan(gap.freedom),
                NO_SPREAD: np.isnan(gap.error),
                NO_SHARED_LOCATION: shared_strata == 0,
            }
        ),
    )


def why_no_interval(summary: pd.DataFrame, low: str = "ci_low") -> Array:
    """The note for each row of `summarise` that has a mean but no interval."""
    people = summary["participants"]
    return first_reason({TOO_FEW: people == 1, NO_SPREAD: (people > 1) & summary[low].isna()})


def bounded_interval(mean: Array, half_width: Array, bounds: Bounds = UNBOUNDED) -> tuple[Array, Array]:
    """Student's interval, cut at the limits and stretched away from the nearer one.

    Rates and times spread more the further their mean is from a limit, so a sample that falls near one
    by chance also looks too sure. Between two limits the far end is therefore Wilson's, for the spread
    that was seen. With one limit, the spread is taken to grow in step with the mean, to second order.
    """
    lowest, highest, mean = np.broadcast_arrays(*bounds, mean)
    below, above = (np.where(room > 0, room, np.inf) for room in (mean - lowest, highest - mean))
    up, down, pull = half_width**2 / below, half_width**2 / above, half_width**2 / (below * above)
    reach = np.hypot(half_width, (up + down) / 2)
    low, high = (
        mean
        + np.where(pull > 0, ((up - down) / 2 + sign * reach) / (1 + pull), up - down + sign * half_width)
        for sign in (-1, 1)
    )
    return (
        np.clip(np.minimum(low, mean - half_width), lowest, highest),
        np.clip(np.maximum(high, mean + half_width), lowest, highest),
    )


def jackknife_values(values: Array, weights: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Who takes part in the pairs (`first`, `second`), and for each a pseudo-value of their mean value.

    Pairs share people, so only leaving out one person at a time shows how sure their mean is. The
    pseudo-values are all the mean itself if leaving someone out would leave no pair.
    """
    apart, mean = first != second, np.average(values, weights=weights)
    people, place = np.unique(np.append(first, second[apart]), return_inverse=True)
    sums, shares = (np.bincount(place, np.append(one, one[apart])) for one in (values * weights, weights))
    if (np.bincount(place) == len(values)).any():
        return people, np.full(len(people), mean)
    without = (mean * weights.sum() - sums) / (weights.sum() - shares)
    return people, mean + (len(people) - 1) * (without.mean() - without)


def mean_interval(values: Array, bounds: Bounds = UNBOUNDED) -> tuple[float, float, float]:
    """The mean of one value for each participant, and the ends of its interval. NaN is skipped."""
    mean = pooled_mean(np.asarray(values, float)[None, :, None], np.ones((1, 1)))
    low, high = bounded_interval(mean.value, mean.half_width, bounds)
    return mean.value.item(), low.item(), high.item()


def holm(p_values: Array) -> Array:
    """P-values adjusted for testing them all (Holm 1979). NaN stays NaN and is not counted."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _cells(
    sides: Sequence[pd.DataFrame], value: str, by: Sequence[str], unit: str, strata: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each group's labels, and the mean value for each `side`, `group`, `unit` and `stratum`."""
    wanted = list(dict.fromkeys([*by, unit, *([strata] if strata else [])]))
    keys = pd.concat([side.reindex(columns=wanted) for side in sides], ignore_index=True)
    cells = pd.DataFrame(
        {
            "side": np.repeat(range(len(sides)), [len(side) for side in sides]),
            "group": scanpath_numbers(keys, tuple(by)),
            "unit": scanpath_numbers(keys, (unit,)),
            "stratum": scanpath_numbers(keys, (strata,) if strata else ()),
            "value": np.concatenate([numbers(side, value) for side in sides]),
        }
    )
    groups = keys.loc[~cells["group"].duplicated().to_numpy(), list(by)].reset_index(drop=True)
    return groups, cells.dropna().groupby(["side", "group", "unit", "stratum"], as_index=False)[
        "value"
    ].mean()


def _grids(cells: pd.DataFrame, sides: int) -> Iterator[tuple[Array, Array]]:
    """Groups' numbers, and their values as (side, group, unit, stratum), with NaN in missing cells.

    Groups with as many strata come together, so that one over all locations does not pad the others.
    """
    within = cells.groupby("group")[["unit", "stratum"]].rank(method="dense").astype(int) - 1
    cells = cells.assign(**within)
    for last, part in cells.groupby(cells.groupby("group")["stratum"].transform("max").to_numpy()):
        groups, place = np.unique(part["group"], return_inverse=True)
        grid = np.full((sides, len(groups), part["unit"].max() + 1, last + 1), np.nan)
        grid[part["side"], place, part["unit"], part["stratum"]] = part["value"]
        yield groups, grid

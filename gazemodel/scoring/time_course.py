"""The share of gaze on text or on each region as the trial goes on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.shifts import numbers
from gazemodel.scene.runs import ranges
from gazemodel.scoring.contrasts import factor_levels
from gazemodel.scoring.statistics import summarise
from gazemodel.scoring.trials import durations_ms, labels, trial_numbers

TEXT_TARGET = "(text)"
MOST_BINS = 16
SHORTEST_BIN_MS = 250
COLUMNS = [
    "factor",
    "level",
    "task",
    "target",
    "from_ms",
    "to_ms",
    "share",
    "ci_low",
    "ci_high",
    "participants",
]


def gaze_over_time(fixations: pd.DataFrame, looks: pd.DataFrame, factors: Sequence[str] = ()) -> pd.DataFrame:
    """In each stretch of a trial, the share of the fixated time that was on each target.

    Parameters
    ----------
    fixations
        A timed fixation table of any number of locations, with a column for each factor.
    looks
        A row for each fixation and a column for each target: 1 on it, 0 elsewhere on the picture, and NaN
        off the picture or where the location has no such target.
    factors
        Columns whose levels each get a curve. Without any, everybody makes one.

    Returns
    -------
    The mean `share` over participants and its 95% interval, for each level, task, target and stretch from
    `from_ms` to `to_ms`. Targets are pooled over the locations that have them. A curve ends when fewer than
    half of its participants are still looking.

    Examples
    --------
    >>> left = (fixations[["pano_x"]] < 40).astype(float).set_axis(["left"], axis=1)
    >>> curves = gaze_over_time(fixations, left, ["task"])
    """
    start_ms = numbers(fixations, "start_ms") - np.nan_to_num(numbers(fixations, "trial_start_ms"))
    end_ms = start_ms + durations_ms(fixations)
    usable = (end_ms > np.maximum(start_ms, 0)) & looks.notna().any(axis=1).to_numpy()
    if not usable.any():
        return pd.DataFrame(columns=COLUMNS)
    fixations, start_ms, end_ms = fixations[usable], start_ms[usable].clip(0), end_ms[usable]
    bin_ms = _bin_ms(end_ms, trial_numbers(fixations))
    first = (start_ms // bin_ms).astype(int).clip(max=MOST_BINS)
    bins, rows = ranges(first, np.ceil(end_ms / bin_ms).astype(int).clip(max=MOST_BINS) - first)
    overlap_ms = np.minimum(end_ms[rows], (bins + 1) * bin_ms) - np.maximum(start_ms[rows], bins * bin_ms)
    on_target = looks[usable].iloc[rows].reset_index(drop=True).rename_axis(columns="target")
    parts = []
    for factor in factors or [""]:
        keys = labels(fixations, ["location", "task", "participant"])
        keys["level"] = factor_levels(fixations, factor) if factor else "everybody"
        cells = [
            *(keys[name].iloc[rows].reset_index(drop=True) for name in keys),
            pd.Series(bins, name="bin"),
        ]
        on_ms, all_ms = (
            one.mul(overlap_ms, axis=0).groupby(cells).sum() for one in (on_target, on_target.notna())
        )
        shares = (on_ms / all_ms.where(all_ms > 0)).stack().dropna().reset_index(name="share")
        curve = ["level", "task", "target"]
        table = summarise(shares[shares["level"] != ""], "share", [*curve, "bin"], bounds=(0, 1))
        table = table[table["participants"] >= table.groupby(curve)["participants"].transform("max") / 2]
        parts.append(table.sort_values([*curve, "bin"]).assign(factor=factor))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(from_ms=table["bin"] * bin_ms, to_ms=(table["bin"] + 1) * bin_ms)[COLUMNS]


def _bin_ms(end_ms: Array, trials: Array) -> float:
    """A round width, of which `MOST_BINS` hold nine trials in ten."""
    needed_ms = max(pd.Series(end_ms).groupby(trials).max().quantile(0.9) / MOST_BINS, SHORTEST_BIN_MS)
    widths_ms = np.array([1, 2, 2.5, 5, 10]) * 10 ** np.floor(np.log10(needed_ms))
    return float(widths_ms[widths_ms >= needed_ms][0])

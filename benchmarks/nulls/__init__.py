"""Every test and interval that etgtools prints, on simulated studies in which the truth is known.

The studies are small and untidy: participants differ, make unequal numbers of trials and fixations, and
miss some cells. Each simulation takes a number of runs and the size of a planted effect, from 0 to 1.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

Simulation = Callable[[int, float, np.random.Generator], Iterator["Outcome"]]


class Outcome(NamedTuple):
    """What was printed in each run. Without a `truth`, it is the mean of the estimates over all runs."""

    name: str
    estimate: pd.Series | None = None
    low: pd.Series | None = None
    high: pd.Series | None = None
    p_value: pd.Series | None = None
    truth: float | pd.Series | None = None
    is_planted: bool = True

    @property
    def rejected(self) -> float:
        return np.nan if self.p_value is None else float((self.p_value < 0.05).mean())

    @property
    def covered(self) -> float:
        """The share of the intervals printed that hold the truth."""
        if self.low is None:
            return np.nan
        truth = self.estimate.mean() if self.truth is None else self.truth
        return float(((self.low <= truth) & (truth <= self.high))[self.low.notna()].mean())


def interval(name, table, value, prefix="", truth=None) -> Outcome:
    return Outcome(name, table[value], table[f"{prefix}ci_low"], table[f"{prefix}ci_high"], None, truth)


def difference(name, table, value="difference", prefix="", p_value="p_value") -> Outcome:
    return interval(name, table, value, prefix, truth=0.0)._replace(p_value=table[p_value])


def crossed(**levels) -> pd.DataFrame:
    """A row for each combination; a number stands for that many levels."""
    levels = {name: range(some) if isinstance(some, int) else some for name, some in levels.items()}
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def trait(table, columns, random) -> np.ndarray:
    """A standard normal value that the rows of each group share."""
    groups = table.groupby(columns).ngroup().to_numpy()
    return random.normal(size=groups.max() + 1)[groups]


def rates(simulation: Simulation, runs: int, seed: int = 0) -> pd.DataFrame:
    """For each test and interval: how often it is `wrong`, `covers`, and `finds` a planted effect."""
    null = list(simulation(runs, 0.0, np.random.default_rng(seed)))
    planted = simulation(max(runs // 10, 3), 1.0, np.random.default_rng(seed + 1))
    rows = [
        (a.name, a.rejected, a.covered, b.rejected if b.is_planted else np.nan)
        for a, b in zip(null, planted, strict=True)
    ]
    return pd.DataFrame(rows, columns=["name", "wrong", "covers", "finds"]).set_index("name")

"""How gaze moves: the laws of short and long saccades (Clavelli 2014, 5.4.1)."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.directions import DIRECTION_BINS, steady_shares, uniform_transitions
from gazemodel.learning.preferences import Preferences, TextSource
from gazemodel.learning.stable import StableLaw

LARGEST_AMPLITUDE_DEG = 180.0
THESIS_PX_PER_DEG = 28
HORIZONTAL_BINS = [0, DIRECTION_BINS // 2]
LAW_PARAMETERS = ("alpha", "beta", "gamma_deg", "delta_deg")
MODEL_PARAMETERS = ("threshold_deg", "short_share", "feeding_rate", "horizontal_share")
# By a parameter's name, the low and the high end of its 95% interval, each of the parameter's shape.
Intervals = dict[str, Array]


@dataclass(frozen=True, eq=False)
class ShiftLaw(StableLaw):
    """One state's amplitudes, and its chances of each direction (column) after each direction (row)."""

    transitions: Array = field(default_factory=uniform_transitions)
    saccade_count: int = 0
    intervals: Intervals = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"<ShiftLaw of {self.saccade_count:,} saccades: alpha {self.alpha:.2f}, beta {self.beta:.2f}, "
            f"gamma {self.gamma_deg:.2f} and delta {self.delta_deg:.2f} degrees>"
        )

    def density(self, amplitude_deg: Array) -> Array:
        """Probability per degree, of the law cut off at zero."""
        return super().density(amplitude_deg) * (np.asarray(amplitude_deg) >= 0) / self.positive_mass


@dataclass(frozen=True, eq=False)
class GazeModel:
    """The parameters of a simulated observer.

    `feeding_rate` is mu of equation 3.6 at a neutral payoff. `drift_per_patch` is the pull of equation
    3.16; learned amplitudes already contain it. `fitted` holds the fitted variant, by its source of text.
    `two_kinds` says whether the data showed two kinds of saccade, and is None where nobody checked.
    """

    short: ShiftLaw
    long: ShiftLaw
    threshold_deg: float
    feeding_rate: float = 4.0
    drift_per_patch: float = 0.0
    fitted: dict[TextSource, Preferences] = field(default_factory=dict)
    intervals: Intervals = field(default_factory=dict)
    two_kinds: bool | None = None

    def __repr__(self) -> str:
        fitted = f"; fitted with the {' and the '.join(self.fitted)}" if self.fitted else ""
        return (
            f"<GazeModel: {self.short_share:.0%} short saccades of about {self.short.delta_deg:.1f} degrees, "
            f"long ones of about {self.long.delta_deg:.1f}{fitted}>"
        )

    @property
    def short_share(self) -> float:
        """The weight of the short law in the mixture of the two."""
        run = float(_mean_runs(np.array([self.feeding_rate]))[0])
        return run / (1 + run)

    @property
    def direction_shares(self) -> Array:
        """The share of each of the 16 directions among all saccades, in a long run."""
        share = self.short_share
        return steady_shares(share * self.short.transitions + (1 - share) * self.long.transitions)

    @property
    def horizontal_share(self) -> float:
        """The share of all saccades that lie within 11 degrees of the horizontal."""
        return float(self.direction_shares[HORIZONTAL_BINS].sum())

    def density(self, amplitude_deg: Array) -> Array:
        """Of all saccades, per degree."""
        share = self.short_share
        return share * self.short.density(amplitude_deg) + (1 - share) * self.long.density(amplitude_deg)

    def with_transitions(self, short: Array, long: Array) -> "GazeModel":
        """These amplitudes with other directions. The intervals and fits no longer hold, and are dropped."""
        laws = (
            replace(law, transitions=own, intervals={})
            for law, own in ((self.short, short), (self.long, long))
        )
        return GazeModel(next(laws), next(laws), self.threshold_deg, self.feeding_rate, self.drift_per_patch)

    def parameters(self) -> pd.DataFrame:
        """One row for each parameter: `state`, `parameter`, `value`, and its interval where there is one.

        Example:
            >>> learn_model(people, scene).parameters().query("state == 'long'")
        """
        owners: list[tuple[str, ShiftLaw | GazeModel, tuple[str, ...]]] = [
            ("short", self.short, LAW_PARAMETERS),
            ("long", self.long, LAW_PARAMETERS),
            ("both", self, MODEL_PARAMETERS),
        ]
        rows = [
            (state, name, getattr(owner, name), *owner.intervals.get(name, (np.nan, np.nan)))
            for state, owner, names in owners
            for name in names
        ]
        return pd.DataFrame(rows, columns=["state", "parameter", "value", "ci_low", "ci_high"])


def thesis_model() -> GazeModel:
    """The parameters of section 3.2, carried from pixels and S1 to degrees and S0."""
    long_delta_px = 200 + 40 * math.tan(math.pi * 1.6 / 2)
    return GazeModel(
        short=ShiftLaw(2.0, 0.0, 22 / THESIS_PX_PER_DEG, 60 / THESIS_PX_PER_DEG),
        long=ShiftLaw(1.6, 1.0, 40 / THESIS_PX_PER_DEG, long_delta_px / THESIS_PX_PER_DEG),
        threshold_deg=4.0,  # Where the two densities cross.
        drift_per_patch=1 / 30,
    )


def feeding_rate_for(short_share: float) -> float:
    """The rate at which equation 3.6 makes this share of short saccades."""
    rates = np.geomspace(0.1, 1e4, 80)
    runs = _mean_runs(rates)
    return float(np.exp(np.interp(short_share, runs / (1 + runs), np.log(rates))))


def _mean_runs(feeding_rates: Array) -> Array:
    """How many short saccades equation 3.6 makes for each long one."""
    return np.exp(-np.cumsum(np.arange(1, 400)) / feeding_rates[:, None]).sum(axis=1)

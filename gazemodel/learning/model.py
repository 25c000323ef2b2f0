"""How gaze moves: the laws of short and long saccades, learned as in Clavelli 2014, 5.4.1."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.clustering import split_threshold
from gazemodel.learning.directions import transition_matrix, uniform_transitions
from gazemodel.learning.preferences import Preferences, TextSource
from gazemodel.learning.shifts import saccades
from gazemodel.learning.stable import StableLaw, fit_stable_pair
from gazemodel.scene import Scene

FEWEST_SACCADES = 30
FEWEST_PER_STATE = 10
LARGEST_AMPLITUDE_DEG = 180.0
THESIS_PX_PER_DEG = 28


class TooFewSaccades(InputError):
    """There is not enough to learn from."""


@dataclass(frozen=True, eq=False)
class ShiftLaw(StableLaw):
    """One state's amplitudes, and its chances of each direction (column) after each direction (row)."""

    transitions: Array = field(default_factory=uniform_transitions)
    saccade_count: int = 0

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
    """

    short: ShiftLaw
    long: ShiftLaw
    threshold_deg: float
    feeding_rate: float = 4.0
    drift_per_patch: float = 0.0
    fitted: dict[TextSource, Preferences] = field(default_factory=dict)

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

    def density(self, amplitude_deg: Array) -> Array:
        """Of all saccades, per degree."""
        share = self.short_share
        return share * self.short.density(amplitude_deg) + (1 - share) * self.long.density(amplitude_deg)


def thesis_model() -> GazeModel:
    """The parameters of section 3.2, carried from pixels and S1 to degrees and S0."""
    long_delta_px = 200 + 40 * math.tan(math.pi * 1.6 / 2)
    return GazeModel(
        short=ShiftLaw(2.0, 0.0, 22 / THESIS_PX_PER_DEG, 60 / THESIS_PX_PER_DEG),
        long=ShiftLaw(1.6, 1.0, 40 / THESIS_PX_PER_DEG, long_delta_px / THESIS_PX_PER_DEG),
        threshold_deg=4.0,  # Where the two densities cross.
        drift_per_patch=1 / 30,
    )


def learn_model(fixations: pd.DataFrame, scene: Scene) -> GazeModel:
    """Learn the amplitudes and directions of the short and long saccades at one location.

    Args:
        fixations: A table in viewing order, with `pano_x` and `pano_y` in pixels.
        scene: The picture that they lie on. It must know its width in degrees.

    Example:
        >>> model = learn_model(people, Scene(800, 600, "flat", width_deg=33))
        >>> model.long.delta_deg
    """
    return learn_from_saccades(saccades(fixations, scene))


def learn_from_saccades(table: pd.DataFrame) -> GazeModel:
    """Learn from the tables that `saccades` gives; join those of several locations to learn from all."""
    require_saccades(len(table))
    amplitude_deg, previous_bins, bins = (
        table[name].to_numpy() for name in ("amplitude_deg", "previous_bin", "direction_bin")
    )
    threshold_deg = split_threshold(amplitude_deg, FEWEST_PER_STATE)
    is_short = amplitude_deg <= threshold_deg
    if min(is_short.sum(), (~is_short).sum()) < FEWEST_PER_STATE:
        raise TooFewSaccades(
            f"nearly all of the {len(table)} saccades are {np.median(amplitude_deg):.3g} degrees long, so "
            "they cannot be split into short and long; check that each row is one fixation"
        )
    laws, short_share = fit_stable_pair(amplitude_deg, threshold_deg, LARGEST_AMPLITUDE_DEG)
    short, long = (
        ShiftLaw(
            **vars(law),
            transitions=transition_matrix(previous_bins[chosen], bins[chosen]),
            saccade_count=int(chosen.sum()),
        )
        for law, chosen in zip(laws, (is_short, ~is_short), strict=True)
    )
    return GazeModel(short, long, threshold_deg, _feeding_rate(short_share / (1 - short_share)))


def require_saccades(count: int) -> None:
    if count < FEWEST_SACCADES:
        raise TooFewSaccades(
            f"too few saccades to learn from: {count}, where at least {FEWEST_SACCADES} are needed "
            "(none is counted across a gap, an unmapped fixation or two recordings); add more recordings"
        )


def _mean_runs(feeding_rates: Array) -> Array:
    """How many short saccades equation 3.6 makes for each long one."""
    return np.exp(-np.cumsum(np.arange(1, 400)) / feeding_rates[:, None]).sum(axis=1)


def _feeding_rate(mean_run: float) -> float:
    rates = np.geomspace(0.1, 1e4, 80)
    return float(np.exp(np.interp(mean_run, _mean_runs(rates), np.log(rates))))

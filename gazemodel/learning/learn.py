"""Learn a model from saccades, as in Clavelli 2014, 5.4.1."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.clustering import split_threshold
from gazemodel.learning.directions import transition_counts, transition_matrix
from gazemodel.learning.model import LARGEST_AMPLITUDE_DEG, GazeModel, ShiftLaw, feeding_rate_for
from gazemodel.learning.shifts import saccades
from gazemodel.learning.stable import fit_stable_pair
from gazemodel.learning.uncertainty import with_uncertainty
from gazemodel.scene import Scene

FEWEST_SACCADES = 30
FEWEST_PER_STATE = 10
JACKKNIFE_SACCADES = 4000  # Evenly spaced ranks stand for a larger sample.


class TooFewSaccades(InputError):
    """There is not enough to learn from."""


def learn_model(fixations: pd.DataFrame, scene: Scene | None, generic: GazeModel | None = None) -> GazeModel:
    """Learn the amplitudes and directions of the short and long saccades at one location.

    The threshold between the two comes from a mixture of two Student-t distributions. `two_kinds` is true if
    the log amplitudes have two peaks and two distributions fit better than one. The transition matrices are
    shrunk by as much as predicts held-out saccades best.

    Args:
        fixations: A table in viewing order, with `pano_x` and `pano_y` in pixels. With three or more
            names in `participant`, the parameters get intervals.
        scene: The picture that they lie on. It must know its width in degrees. With None, the
            table's own `saccade_deg` is used, across all pictures of a walk.
        generic: A model of other locations. Its directions fill in what these saccades leave open.

    Example:
        >>> model = learn_model(people, Scene(800, 600, "flat", width_deg=33))
        >>> model.parameters()
    """
    return learn_from_saccades(saccades(fixations, scene), generic)


def learn_from_saccades(
    table: pd.DataFrame, generic: GazeModel | None = None, intervals: bool = True
) -> GazeModel:
    """Learn from the tables that `saccades` gives; join those of several locations to learn from all."""
    require_saccades(len(table))
    amplitude_deg = table["amplitude_deg"].to_numpy()
    model = _amplitude_laws(amplitude_deg)
    if min(model.short.saccade_count, model.long.saccade_count) < FEWEST_PER_STATE:
        raise TooFewSaccades(
            f"nearly all of the {len(table)} saccades are {np.median(amplitude_deg):.3g} degrees long, so "
            "they cannot be split into short and long; check that each row is one fixation"
        )
    priors = (generic.short.transitions, generic.long.transitions) if generic else (None, None)
    short, long = map(transition_matrix, _state_counts(table, model.threshold_deg), priors)
    model = model.with_transitions(short, long)
    return with_intervals(model, table) if intervals else model


def with_intervals(model: GazeModel, table: pd.DataFrame) -> GazeModel:
    """Add the intervals and `two_kinds` to a model of this table. It costs up to eight more fits."""

    def learned_again(amplitude_deg: Array) -> GazeModel:
        step = -(-len(amplitude_deg) // JACKKNIFE_SACCADES)
        return _amplitude_laws(np.sort(amplitude_deg)[step // 2 :: step])

    return with_uncertainty(model, table, learned_again)


def _amplitude_laws(amplitude_deg: Array) -> GazeModel:
    """A model whose directions are still uniform."""
    threshold_deg = split_threshold(amplitude_deg, min(FEWEST_PER_STATE, len(amplitude_deg) // 2))
    count = int((amplitude_deg <= threshold_deg).sum())
    if count == len(amplitude_deg):  # They are all alike.
        law = ShiftLaw(2, 0, 1e-3, threshold_deg)
        return GazeModel(law, law, threshold_deg)
    (short, long), short_share = fit_stable_pair(amplitude_deg, threshold_deg, LARGEST_AMPLITUDE_DEG)
    return GazeModel(
        ShiftLaw(**vars(short), saccade_count=count),
        ShiftLaw(**vars(long), saccade_count=len(amplitude_deg) - count),
        threshold_deg,
        feeding_rate_for(short_share),
    )


def learn_locations(
    tables: Mapping[str, pd.DataFrame],
) -> tuple[GazeModel | TooFewSaccades, dict[str, GazeModel | TooFewSaccades]]:
    """The generic model of these tables of saccades, and each location's own; or why there is none.

    A location's directions are shrunk towards those of the *other* locations. The generic model holds its
    own saccades too, and so would seem to predict them better than it does. `with_intervals` adds intervals.
    """

    def learned(table: pd.DataFrame, prior: GazeModel | None) -> GazeModel | TooFewSaccades:
        try:
            return learn_from_saccades(table, prior, intervals=False)
        except TooFewSaccades as error:
            return error

    everything = pd.concat([tables[name] for name in sorted(tables)])
    generic = learned(everything, None)
    if len(tables) == 1 or isinstance(generic, TooFewSaccades):
        return generic, {
            name: generic if len(tables) == 1 else learned(tables[name], None) for name in tables
        }
    all_counts, specific = _state_counts(everything, generic.threshold_deg), {}
    for name, table in tables.items():
        short, long = map(transition_matrix, all_counts - _state_counts(table, generic.threshold_deg))
        specific[name] = learned(table, generic.with_transitions(short, long))
    return generic, specific


def require_saccades(count: int) -> None:
    if count < FEWEST_SACCADES:
        raise TooFewSaccades(
            f"too few saccades to learn from: {count}, where at least {FEWEST_SACCADES} are needed "
            "(none is counted across a gap, an unmapped fixation or two recordings); add more recordings"
        )


def _state_counts(table: pd.DataFrame, threshold_deg: float) -> Array:
    """The transitions into short saccades, and those into long ones."""
    is_short = table["amplitude_deg"].to_numpy() <= threshold_deg
    previous_bins, bins = table["previous_bin"].to_numpy(), table["direction_bin"].to_numpy()
    return np.array([transition_counts(previous_bins[own], bins[own]) for own in (is_short, ~is_short)])

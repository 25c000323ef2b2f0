"""Learn how gaze moves: saccades, their two clusters, stable amplitude laws and direction chains."""

from gazemodel.learning.clustering import split_threshold
from gazemodel.learning.directions import DIRECTION_BINS, direction_bins, transition_counts, transition_matrix
from gazemodel.learning.learn import TooFewSaccades, learn_from_saccades, learn_locations, learn_model
from gazemodel.learning.model import GazeModel, ShiftLaw, thesis_model
from gazemodel.learning.preferences import Durations, Preferences, TextSource
from gazemodel.learning.shifts import saccades, scanpath_numbers
from gazemodel.learning.stable import StableLaw, fit_stable

__all__ = [
    "DIRECTION_BINS",
    "Durations",
    "GazeModel",
    "Preferences",
    "ShiftLaw",
    "StableLaw",
    "TextSource",
    "TooFewSaccades",
    "direction_bins",
    "fit_stable",
    "learn_from_saccades",
    "learn_locations",
    "learn_model",
    "saccades",
    "scanpath_numbers",
    "split_threshold",
    "thesis_model",
    "transition_counts",
    "transition_matrix",
]

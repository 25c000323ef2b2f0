"""The fitted variant: an observer who chooses among the candidates by learned log odds."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import Durations, Preferences, TextSource
from gazemodel.simulation.candidate_law import short_candidate_share
from gazemodel.simulation.history import History
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.settings import SimulationSettings
from gazemodel.simulation.shift_cues import CUE_GROUPS, shift_cues, weight_matrices
from gazemodel.simulation.shift_sampler import ShiftSampler
from gazemodel.simulation.walk import Candidates, Walker, gumbel_noise

LEVEL_CUES = {
    "saliency": CUE_GROUPS["appearance"],
    "objects": CUE_GROUPS["text"] | CUE_GROUPS["faces"],
    "inhibition": CUE_GROUPS["return"],
}
DURATION_CUE = "near_text"


def fitted_walker(
    prepared: PreparedScene, source: TextSource, fits: Sequence[Preferences], settings: SimulationSettings
) -> Walker:
    count = candidate_count(fits[0], settings)
    new_chooser = partial(
        FittedChooser,
        prepared,
        source,
        weight_matrices([fit.weights for fit in fits], silenced_cues(settings)),
        np.array([short_candidate_share(fit) for fit in fits], np.float32),
        count,
    )
    return Walker(prepared.scene, ShiftSampler.of_preferences(fits), new_chooser, count)


def candidate_count(fit: Preferences, settings: SimulationSettings) -> int:
    """The thesis's preset is about its own observers, so its number of candidates does not touch a fit."""
    return (settings.follow_laws and settings.candidates) or fit.candidates


def silenced_cues(settings: SimulationSettings) -> set[str]:
    for level in settings.without:
        if level not in LEVEL_CUES:
            raise InputError(
                f"the fitted variant has no level {level!r}, only {', '.join(LEVEL_CUES)}; "
                "set `variant` to thesis to switch it off"
            )
    return {cue for level in settings.without for cue in LEVEL_CUES[level]}


def draw_durations(
    prepared: PreparedScene, source: TextSource, law: Durations, points_px: Array, rng: np.random.Generator
) -> Array:
    on_text = prepared.cue_at(source, DURATION_CUE, points_px)
    return law.median_ms * law.text_factor**on_text * rng.lognormal(0, law.log_sd, len(points_px))


class FittedChooser:
    """Each candidate is short or long by a toss of its own, so the choice also settles feed or fly."""

    def __init__(
        self,
        prepared: PreparedScene,
        source: TextSource,
        weights: Array,
        short_shares: Array,
        count: int,
        numbers: Array,
    ) -> None:
        self.prepared, self.source = prepared, source
        self.weights, self.short_shares = weights[numbers], short_shares[numbers, None]
        self.shape = len(numbers), count
        self.history = History.at_start(np.empty((0, 2)))

    def look(self, gaze_px: Array, previous_bins: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        scene = self.prepared.scene
        self.history = (
            self.history.after(scene, gaze_px, previous_bins) if self.history else History.at_start(gaze_px)
        )
        return rng.random(self.shape, np.float32) >= self.short_shares, np.zeros_like(gaze_px)

    def score(self, candidates: Candidates, rng: np.random.Generator) -> Array:
        cues = shift_cues(self.prepared, self.source, self.history, candidates)
        return cues.log_odds(self.weights) + gumbel_noise(self.shape, rng)

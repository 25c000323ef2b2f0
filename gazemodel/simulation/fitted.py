"""The fitted variant: an observer who chooses among the candidates by learned log odds."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import Durations, Preferences, TextSource
from gazemodel.scene import Scene
from gazemodel.simulation.cues import APPEARANCE_CUES, CUES, FACE_CUE, JOINT_CUES, MEMORY_CUES, TEXT_CUES
from gazemodel.simulation.offsets import offsets_between, squared_distances
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.settings import SimulationSettings
from gazemodel.simulation.shift_sampler import ShiftSampler, short_candidate_share
from gazemodel.simulation.walk import Candidates, Walker

REMEMBERED_FIXATIONS = 20
LEVEL_CUES = {
    "saliency": (*APPEARANCE_CUES,),
    "objects": (*TEXT_CUES, FACE_CUE),
    "inhibition": (*MEMORY_CUES,),
}
DURATION_CUE = "near_text"


def fitted_walker(
    prepared: PreparedScene, source: TextSource, fits: Sequence[Preferences], settings: SimulationSettings
) -> Walker:
    for level in settings.without:
        if level not in LEVEL_CUES:
            raise InputError(
                f"the fitted variant has no level {level!r}, only {', '.join(LEVEL_CUES)}; "
                "set `variant` to thesis to switch it off"
            )
    for unknown in {cue for fit in fits for cue in fit.weights} - set(CUES):
        raise InputError(f"there is no cue {unknown!r} for the model to weigh; use {', '.join(CUES)}")
    silenced = {cue for level in settings.without for cue in LEVEL_CUES[level]}
    silenced |= {name for name, parts in JOINT_CUES.items() if silenced.intersection(parts)}
    weights = [{cue: weight * (cue not in silenced) for cue, weight in fit.weights.items()} for fit in fits]
    new_chooser = partial(
        FittedChooser,
        prepared,
        log_priority(prepared, source, weights),
        np.array([[one.get(cue, 0) for cue in MEMORY_CUES] for one in weights], np.float32),
        np.array([short_candidate_share(fit) for fit in fits], np.float32),
        settings.candidates,
    )
    return Walker(prepared.scene, ShiftSampler.of_preferences(fits), new_chooser, settings.candidates)


def log_priority(prepared: PreparedScene, source: TextSource, weights: Sequence[dict[str, float]]) -> Array:
    """One map on the grid for each set of weights."""
    cues = prepared.cues(source)
    matrix = np.array([[one.get(name, 0) for name in cues] for one in weights], np.float32)
    return np.tensordot(matrix, np.array(list(cues.values())), 1)


def memory_cues(scene: Scene, gaze_px: Array, earlier_px: Array, shifts_deg: Array) -> Array:
    """Of shape (observers, candidates, cues). `earlier_px` is NaN where there was no fixation."""
    earlier_deg = np.nan_to_num(offsets_between(scene, gaze_px[:, None], earlier_px), nan=1e3)
    squared = squared_distances(earlier_deg, shifts_deg)
    return np.stack([cue(squared) for cue in MEMORY_CUES.values()], axis=-1)


def draw_durations(
    prepared: PreparedScene, source: TextSource, law: Durations, points_px: Array, rng: np.random.Generator
) -> Array:
    on_text = prepared.text_cues[source][DURATION_CUE][prepared.cells(points_px)].astype(float)
    return law.median_ms * law.text_factor**on_text * rng.lognormal(0, law.log_sd, len(points_px))


class FittedChooser:
    """Each candidate is short or long by a toss of its own, so the choice also settles feed or fly."""

    def __init__(
        self,
        prepared: PreparedScene,
        log_priorities: Array,
        memory_weights: Array,
        short_shares: Array,
        candidate_count: int,
        numbers: Array,
    ) -> None:
        self.prepared, self.log_priorities, self.numbers = prepared, log_priorities, numbers[:, None]
        self.memory_weights, self.short_shares = memory_weights[numbers, :, None], short_shares[self.numbers]
        self.shape = len(numbers), candidate_count
        self.path_px: list[Array] = []

    def look(self, gaze_px: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        self.path_px.append(gaze_px)
        return rng.random(self.shape, np.float32) >= self.short_shares, np.zeros_like(gaze_px)

    def score(self, candidates: Candidates, rng: np.random.Generator) -> Array:
        """Log odds plus Gumbel noise: each candidate then wins in proportion to its odds."""
        scores = self.log_priorities[self.numbers, *self.prepared.cells(candidates.points_px)]
        # The start is not a fixation, and the present one is no return.
        if earlier := self.path_px[max(1, len(self.path_px) - 1 - REMEMBERED_FIXATIONS) : -1]:
            cues = memory_cues(
                self.prepared.scene, self.path_px[-1], np.stack(earlier, 1), candidates.offsets_deg
            )
            scores += (cues @ self.memory_weights)[..., 0]
        return scores - np.log(rng.standard_exponential(self.shape, np.float32) + 1e-30)

"""Keep the thesis's observers to their learned laws while the scene guides them.

Taking the most rewarding of many candidates would undo the laws: if the best place is always close by, every
saccade is tiny. So each kind of shift has a bonus, which rises while that kind is chosen less often than it
is offered and falls while it is chosen more. The scene then decides when and where each shift is made, and
the laws decide how often. Each model has its own bonuses, so nothing passes between folds.
"""

from collections.abc import Sequence

import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning import DIRECTION_BINS, GazeModel, direction_bins
from gazemodel.simulation.offsets import to_polar
from gazemodel.simulation.shift_sampler import CHANCES, ShiftSampler
from gazemodel.simulation.walk import Candidates

CLASSES = DIRECTION_BINS  # Of amplitude, of direction and of turn, in each state.
LEAST_ODDS = 0.01  # Against the best candidate. Without a floor, no bonus could help a shift into the void.
LARGEST_BONUS = 7.0  # A kind that never fits on the picture would otherwise gain without end.
GAIN = 0.7


class LawKeeper:
    """The bonuses of several models, in log odds. They go on adapting for as long as observers run."""

    def __init__(self, models: Sequence[GazeModel], sampler: ShiftSampler) -> None:
        self.short_shares = np.array([model.short_share for model in models])
        self.feeding_bonuses = np.zeros(len(models))
        self.bonuses = np.zeros(len(models) * 2 * 3 * CLASSES, np.float32)
        # Equally likely classes of amplitude; the offsets let one search serve every law.
        edges_deg = sampler.amplitudes_deg[..., :: len(CHANCES) // CLASSES].reshape(-1, CLASSES).astype(float)
        edges_deg[:, 0] = 0
        self.edges = (edges_deg + 1000 * np.arange(len(edges_deg))[:, None]).ravel()

    def note_feeding(self, numbers: Array, chances: Array) -> None:
        """Move each model's feeding rate towards its share of short saccades."""
        lacking = np.bincount(numbers, self.short_shares[numbers] - chances, len(self.short_shares))
        step = 3 * lacking / (np.bincount(numbers, minlength=len(lacking)) + 8)
        self.feeding_bonuses = np.clip(self.feeding_bonuses + step, -LARGEST_BONUS, LARGEST_BONUS)

    def odds(self, rewards: Array, candidates: Candidates, laws: Array, previous_bins: Array) -> Array:
        """Each candidate's chance. `laws` is twice each observer's model number, plus its state."""
        amplitude_deg, bearing_rad = to_polar(candidates.offsets_deg)
        laws, bins = laws[:, None], direction_bins(bearing_rad)
        sizes = np.searchsorted(self.edges, amplitude_deg + 1000 * laws, "right") - 1 - laws * CLASSES
        turns = (bins - previous_bins[:, None]) % CLASSES
        cells = np.array([sizes, bins + CLASSES, turns + 2 * CLASSES]) + laws * 3 * CLASSES
        rewards = rewards * candidates.possible
        odds = rewards / (rewards.max(axis=1, keepdims=True) + 1e-30) + LEAST_ODDS
        odds *= np.exp(self.bonuses.take(cells).sum(axis=0)) * candidates.possible
        odds /= odds.sum(axis=1, keepdims=True) + 1e-30

        offered = np.bincount(cells.ravel(), minlength=len(self.bonuses)) / odds.shape[1]
        chosen = np.bincount(cells.ravel(), np.broadcast_to(odds, cells.shape).ravel(), len(self.bonuses))
        self.bonuses += GAIN * np.maximum((offered - chosen) / (offered + 1), -2)
        self.bonuses.clip(-LARGEST_BONUS, LARGEST_BONUS, out=self.bonuses)
        return odds

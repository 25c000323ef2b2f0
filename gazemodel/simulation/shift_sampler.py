"""Draw the amplitudes and directions of candidate shifts (Clavelli 2014, equation 3.14 and 5.4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning import GazeModel, Preferences, StableLaw
from gazemodel.learning.directions import BIN_WIDTH_RAD, DIRECTION_BINS
from gazemodel.learning.model import LARGEST_AMPLITUDE_DEG
from gazemodel.simulation.candidate_law import amplitude_quantiles, direction_chances

FEED, FLY = 0, 1
QUANTILES = 2048
CHANCES = (np.arange(QUANTILES) + 0.5) / QUANTILES
BEARING_CHANCES = np.linspace(1e-9, 1 - 1e-9, 257)


@dataclass(frozen=True, eq=False)
class ShiftSampler:
    """Quantile tables of several models, so that observers of all of them can step together.

    `amplitudes_deg` is indexed by model, state and quantile; `bearings_rad` by model, state, previous
    direction bin and quantile, where one more row serves the first shift.
    """

    amplitudes_deg: Array
    bearings_rad: Array

    @classmethod
    def of_models(cls, models: Sequence[GazeModel]) -> "ShiftSampler":
        laws = [(model.short, model.long) for model in models]
        amplitudes = [
            [_stable_quantiles(law.alpha, law.beta, law.gamma_deg, law.delta_deg) for law in pair]
            for pair in laws
        ]
        return cls._built(amplitudes, np.array([[law.transitions for law in pair] for pair in laws]))

    @classmethod
    def of_preferences(cls, fits: Sequence[Preferences]) -> "ShiftSampler":
        amplitudes = [amplitude_quantiles(fit, CHANCES) for fit in fits]
        return cls._built(amplitudes, np.array([direction_chances(fit)[:, :-1] for fit in fits]))

    @classmethod
    def _built(cls, amplitudes_deg: Sequence, transitions: Array) -> "ShiftSampler":
        transitions = transitions / transitions.sum(axis=-1, keepdims=True)
        rows = np.concatenate([transitions, transitions.mean(axis=-2, keepdims=True)], axis=-2)
        # Each row sums to 1, so one running sum serves them all.
        numbers = np.arange(rows.size // DIRECTION_BINS)[:, None]
        running = np.append(0, np.cumsum(rows))
        bins = (
            np.interp(numbers + BEARING_CHANCES, running, np.arange(len(running))) - numbers * DIRECTION_BINS
        )
        bearings_rad = ((bins - 0.5) * BIN_WIDTH_RAD).reshape(*rows.shape[:-1], -1)
        return cls(np.array(amplitudes_deg, np.float32), bearings_rad.astype(np.float32))

    def draw(
        self, models: Array, states: Array, previous_bins: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Amplitudes and bearings of shape (observers, count). `states` has one column, or `count`."""
        laws, shape = 2 * models[:, None] + states, (len(models), count)
        rows = laws * (DIRECTION_BINS + 1) + previous_bins[:, None] % (DIRECTION_BINS + 1)
        return _drawn(self.amplitudes_deg, laws, shape, rng), _drawn(self.bearings_rad, rows, shape, rng)


def _drawn(quantiles: Array, rows: Array, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    places = rng.random(shape, np.float32) * np.float32(quantiles.shape[-1] - 1.001)
    whole = np.floor(places)
    cells = whole.astype(np.intp) + rows * quantiles.shape[-1]
    below = quantiles.take(cells)
    return below + (places - whole) * (quantiles.take(cells + 1) - below)


@lru_cache(maxsize=64)  # The variants of a comparison share their laws.
def _stable_quantiles(*parameters: float) -> Array:
    """Of the law between 0 and 180 degrees, which is the same as redrawing what falls outside."""
    law = StableLaw(*parameters)
    ends = np.arcsinh((np.array([0, LARGEST_AMPLITUDE_DEG]) - law.delta_deg) / law.gamma_deg)
    edges_deg = law.delta_deg + law.gamma_deg * np.sinh(np.linspace(ends[0], ends[1], 513))
    return _quantiles(
        edges_deg, (law.density((edges_deg[1:] + edges_deg[:-1]) / 2) + 1e-15) * np.diff(edges_deg)
    )


def _quantiles(edges: Array, shares: Array) -> Array:
    return np.interp(CHANCES * shares.sum(), np.append(0, np.cumsum(shares)), edges)

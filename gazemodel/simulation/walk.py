"""The loop that every variant shares: look, draw candidate shifts, take the best (equations 3.8 to 3.11)."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning import direction_bins
from gazemodel.scene import Scene
from gazemodel.simulation.offsets import from_polar, to_polar
from gazemodel.simulation.shift_sampler import ShiftSampler

REDRAWS = 5
OBSERVERS_AT_ONCE = 256  # Their arrays then stay in the processor's cache.
Progress = Callable[[float], None]


class Candidates(NamedTuple):
    """For each observer and candidate: the shift, where it lands, and whether that is on the picture."""

    offsets_deg: Array
    points_px: Array
    possible: Array


class Step(NamedTuple):
    candidates: Candidates
    scores: Array
    landing_px: Array


class Chooser(Protocol):
    """The part of a variant that perceives and decides, for a group of observers."""

    def look(self, gaze_px: Array, previous_bins: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Take in a fixation. Return the candidates' states, and each observer's drift in degrees."""

    def score(self, candidates: Candidates, rng: np.random.Generator) -> Array:
        """The best score wins."""


@dataclass(frozen=True, eq=False)
class Observers:
    """Where each one's gaze rests before its first fixation, how many it makes, and by which model."""

    starts_px: Array
    fixation_counts: Array
    models: Array

    def __getitem__(self, chosen: Array) -> "Observers":
        return Observers(self.starts_px[chosen], self.fixation_counts[chosen], self.models[chosen])


@dataclass(frozen=True, eq=False)
class Walker:
    """One variant, ready on one scene. `new_chooser` takes the observers' model numbers."""

    scene: Scene
    sampler: ShiftSampler
    new_chooser: Callable[[Array], Chooser]
    candidate_count: int

    def scanpaths(
        self, observers: Observers, rng: np.random.Generator, progress: Progress | None = None
    ) -> Array:
        """Every fixation, observer after observer, of shape (n, 2)."""
        counts = observers.fixation_counts
        points_px, firsts = np.empty((counts.sum(), 2)), np.cumsum(counts) - counts
        by_length, done = np.argsort(counts, kind="stable"), 0
        for first in range(0, len(counts), OBSERVERS_AT_ONCE):
            group = by_length[first : first + OBSERVERS_AT_ONCE]
            steps = self.steps(observers[group], self.new_chooser(observers.models[group]), rng)
            for number, step in enumerate(itertools.islice(steps, int(counts[group].max()))):
                going = counts[group] > number
                points_px[firsts[group[going]] + number] = step.landing_px[going]
                done += going.sum()
                if progress:
                    progress(done / len(points_px))
        return points_px

    def steps(self, observers: Observers, chooser: Chooser, rng: np.random.Generator) -> Iterator[Step]:
        """Shift every observer's gaze, for ever."""
        gaze_px, everyone = observers.starts_px.astype(np.float32), np.arange(len(observers.models))
        previous_bins = np.full(len(everyone), -1)
        for number in itertools.count():
            situation = (gaze_px, observers.models, previous_bins, *chooser.look(gaze_px, previous_bins, rng))
            candidates = self._candidates(rng, *situation)
            for _ in range(REDRAWS):
                stuck = np.flatnonzero(~candidates.possible.any(axis=1))
                if not stuck.size:
                    break
                redrawn = self._candidates(rng, *(part[stuck] for part in situation))
                for part, fresh in zip(candidates, redrawn, strict=True):
                    part[stuck] = fresh
            scores = np.where(candidates.possible, chooser.score(candidates, rng), -np.inf)
            # Candidates come in random order, so the first of equals is a random one.
            best = everyone, scores.argmax(axis=1)
            gaze_px = np.where(candidates.possible[best][:, None], candidates.points_px[best], gaze_px)
            if number:  # The shift from the start is no saccade, so the next one does not follow from it.
                previous_bins = direction_bins(to_polar(candidates.offsets_deg[best])[1])
            yield Step(candidates, scores, gaze_px)

    def _candidates(
        self,
        rng: np.random.Generator,
        gaze_px: Array,
        models: Array,
        previous_bins: Array,
        states: Array,
        drift_deg: Array,
    ) -> Candidates:
        """Equation 3.16."""
        shift = self.sampler.draw(models, states, previous_bins, self.candidate_count, rng)
        if drift_deg.any():
            shift = to_polar(from_polar(*shift) + drift_deg[:, None])
        return candidates_from(self.scene, gaze_px, *shift)


def candidates_from(scene: Scene, gaze_px: Array, amplitude_deg: Array, bearing_rad: Array) -> Candidates:
    points_px = scene.shifted(gaze_px[:, None], amplitude_deg, bearing_rad)
    return Candidates(from_polar(amplitude_deg, bearing_rad), points_px, scene.contains(points_px))


def gumbel_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Added to log odds, it lets each candidate win in proportion to its odds."""
    return -np.log(rng.standard_exponential(shape, np.float32) + 1e-30)


def default_starts(scene: Scene, count: int, rng: np.random.Generator) -> Array:
    """The centre of the picture. A full turn has none, so there each observer faces anywhere."""
    starts_px = np.tile(np.clip(scene.centre_px, 0, np.array(scene.shape[::-1]) - 1), (count, 1))
    if scene.wraps:
        starts_px[:, 0] = rng.uniform(-0.5, scene.width_px - 0.5, count)
    if scene.unseen and (lost := ~scene.contains(starts_px)).any():  # Those start anywhere that is seen.
        coarse = scene.resized(min(scene.width_px, 360))
        cells = rng.choice(np.flatnonzero(coarse.seen_mask()), lost.sum())
        starts_px[lost] = coarse.rescaled(np.stack(np.divmod(cells, coarse.width_px)[::-1], axis=-1), scene)
    return starts_px

"""Fit the fitted variant: a conditional logit of where people landed, then calibration of its output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import cast, get_args

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning import (
    DIRECTION_BINS,
    Durations,
    GazeModel,
    Preferences,
    TextSource,
    direction_bins,
    learn_from_saccades,
    saccades,
)
from gazemodel.learning.learn import require_saccades
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scoring.trials import durations_ms
from gazemodel.simulation.candidate_law import TAIL_SHARE
from gazemodel.simulation.fitted import DURATION_CUE, FittedChooser, fitted_walker
from gazemodel.simulation.history import History, landings
from gazemodel.simulation.logit import Choices
from gazemodel.simulation.offsets import offsets_between, to_polar
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.settings import SimulationSettings
from gazemodel.simulation.shift_cues import CUE_GROUPS, CUES, shift_cues
from gazemodel.simulation.viewed import ViewedScene, first_places, starts_among
from gazemodel.simulation.walk import Observers, candidates_from

CANDIDATES = 64
ENDLESS_CANDIDATES = 10_000  # As the logit assumes.
AMPLITUDE_GROUPS, BINS_PER_GROUP = 16, 4
# The parameters are the cues' weights, then log odds of each amplitude group, direction and turn.
SECTIONS = np.cumsum([len(CUES), AMPLITUDE_GROUPS, 2 * DIRECTION_BINS, DIRECTION_BINS])
FEWEST_ROUND_FIXATIONS = 1200
PRIOR_PRECISIONS = np.where(np.arange(SECTIONS[-1]) < len(CUES), 1 / 3**2, 1 / 0.7**2)
FEWEST_DURATIONS = 10


@dataclass(frozen=True)
class FitSettings:
    """How much work goes into a fit.

    At most `saccades` are each set against `alternatives`. Each of the calibration's `rounds` simulates
    about `round_fixations` on at most `round_locations` locations, taken in turn.
    """

    saccades: int = 20_000
    alternatives: int = 31
    rounds: int = 10
    round_locations: int = 64
    round_fixations: int = 20_000
    longest_scanpath: int = 60


def fit_model(
    locations: Sequence[ViewedScene], effort: FitSettings = FitSettings(), seed: int = 0
) -> GazeModel:
    """Learn the thesis's laws over these locations, and the fitted variant for each source of text.

    Args:
        locations: The pictures, each with its people's fixations.
        effort: How much work goes into the fit.
        seed: The same seed gives the same model.

    Example:
        >>> model = fit_model([ViewedScene("street", prepare_scene(image, scene), people)])
    """
    model = learn_from_saccades(pd.concat([saccades(one.fixations, one.prepared.scene) for one in locations]))
    for source in get_args(TextSource):
        if fed := [location for location in locations if source in location.prepared.text]:
            model.fitted[source] = fit_preferences(fed, source, effort, seed=seed)
    return model


def fit_preferences(
    locations: Sequence[ViewedScene],
    source: TextSource,
    effort: FitSettings = FitSettings(),
    settings: SimulationSettings = SimulationSettings(),
    seed: int | Sequence[int] = 0,
) -> Preferences:
    """Learn the cues' weights, the candidates' laws and the durations from these locations' fixations."""
    return Fitter(locations, source, effort, seed).calibrated(settings.candidates or CANDIDATES)


class Fitter:
    """The conditional logit of these people's saccades, and the fits that start from it."""

    def __init__(
        self,
        locations: Sequence[ViewedScene],
        source: TextSource,
        effort: FitSettings,
        seed: int | Sequence[int],
    ) -> None:
        self.source, self.effort, self.rng = source, effort, np.random.default_rng(seed)
        made = [(one, _Saccades.of(one, source)) for one in sorted(locations, key=lambda one: one.name)]
        self.locations = [location for location, own in made if len(own.history)]
        self.people = [own for _, own in made if len(own.history)]
        self.scanpaths = [np.bincount(scanpath_numbers(one.fixations)) for one in self.locations]
        self.firsts_px = [first_places(one.fixations, one.prepared.scene) for one in self.locations]
        self.counts = np.array([len(own.history) for own in self.people])
        require_saccades(int(self.counts.sum()))
        amplitudes_deg = np.concatenate([own.amplitude_deg for own in self.people])
        chances = np.linspace(0, 1 - TAIL_SHARE, AMPLITUDE_GROUPS * BINS_PER_GROUP + 1)
        self.edges_deg = np.append(0, np.quantile(amplitudes_deg, chances[1:]))
        # The shortest group is spread evenly over its disc: finer detail there is the tracker's noise.
        self.edges_deg[:BINS_PER_GROUP] = self.edges_deg[BINS_PER_GROUP] * np.sqrt(
            np.arange(BINS_PER_GROUP) / BINS_PER_GROUP
        )
        share = min(1, effort.saccades / len(amplitudes_deg))
        parts = [
            own.among_alternatives(share, effort.alternatives, self.edges_deg, self.rng)
            for own in self.people
        ]
        features, possible = map(np.concatenate, zip(*parts, strict=True))
        self.choices = Choices(features, possible, PRIOR_PRECISIONS)
        self.parameters, self.information = self.choices.most_probable()

    def without_each_group(self) -> dict[str, Preferences]:
        """The logit with every cue, under "", and fitted again without each group of cues."""
        fits = {"": self.parameters}
        for group, cues in CUE_GROUPS.items():
            kept = np.append([cue not in cues for cue in CUES], np.ones(SECTIONS[-1] - len(CUES), bool))
            is_used = self.parameters[~kept].any()  # Faces have no weight where there are none.
            fits[group] = (
                self.choices.refitted(self.parameters, self.information, kept) if is_used else fits[""]
            )
        return {group: _preferences(fit, self.edges_deg, ENDLESS_CANDIDATES) for group, fit in fits.items()}

    def calibrated(self, candidates: int) -> Preferences:
        """Move the parameters until free-running observers have the people's mean features.

        The logit starts each saccade where a person stood and offers endless candidates. An observer has
        only so many, and starts from its own last choice; so its output differs until this corrects it.
        Only the candidates' laws, the pull of text and a panorama's turning move: more costs likelihood.
        """
        effort, counts, parameters = self.effort, self.counts, self.parameters
        wanted = np.array([own.mean_features(self.edges_deg) for own in self.people])
        prior = PRIOR_PRECISIONS / counts.sum()
        turns = not all(location.prepared.scene.is_flat for location in self.locations)
        moved = ("near_text", "new_headings") if turns else ("near_text",)
        free = np.append([cue in moved for cue in CUES], np.ones(len(prior) - len(CUES), bool))
        curvature = (self.information + np.diag(prior))[np.ix_(free, free)]
        # Simulating far more than the people did would only be more precise than their own means.
        per_round = min(effort.round_fixations, max(FEWEST_ROUND_FIXATIONS, 2 * counts.sum()))
        order, at_once = self.rng.permutation(len(counts)), min(len(counts), effort.round_locations)
        for number in range(effort.rounds):
            chosen = order.take(np.arange(at_once) + number * at_once, mode="wrap")
            shares = counts[chosen] / counts[chosen].sum()
            fit = _preferences(parameters, self.edges_deg, candidates)
            reached = [
                self._simulated_like(index, fit, share * per_round).mean_features(self.edges_deg)
                for index, share in zip(chosen, shares, strict=True)
            ]
            gradient = shares @ (wanted[chosen] - reached) - prior * parameters
            step = np.zeros_like(parameters)
            step[free] = np.linalg.solve(curvature, gradient[free])
            # Shrinking steps average out the noise of the rounds.
            rate = min(0.5, 1 / (1 + max(0, number - effort.rounds // 4)))
            parameters = parameters + rate * step / (1 + step @ gradient)
        fit = _preferences(parameters, self.edges_deg, candidates)
        return replace(fit, durations=_durations(self.locations, self.source))

    def _simulated_like(self, index: int, fit: Preferences, fixations: float) -> "_Saccades":
        prepared, rng = self.locations[index].prepared, self.rng
        counts = self.scanpaths[index].clip(2, self.effort.longest_scanpath)
        counts = np.resize(rng.permutation(counts), int(np.ceil(fixations / counts.mean())))
        starts_px = starts_among(self.firsts_px[index], prepared.scene, len(counts), rng)
        walker = fitted_walker(prepared, self.source, [fit], SimulationSettings())
        observers, histories, points_px = Observers(starts_px, counts, np.zeros_like(counts)), [], []
        chooser = cast(FittedChooser, walker.new_chooser(observers.models))
        for number, step in islice(enumerate(walker.steps(observers, chooser, rng)), 1, int(counts.max())):
            histories.append(chooser.history[counts > number])
            points_px.append(step.landing_px[counts > number])
        return _Saccades.between(prepared, self.source, History.joined(histories), np.concatenate(points_px))


@dataclass(frozen=True, eq=False)
class _Saccades:
    """A location's saccades, each with what came before it."""

    prepared: PreparedScene
    source: TextSource
    history: History
    amplitude_deg: Array
    bearing_rad: Array

    @classmethod
    def of(cls, location: ViewedScene, source: TextSource) -> "_Saccades":
        made = landings(location.fixations, location.prepared.scene)
        made = made[made.is_saccade]
        return cls.between(location.prepared, source, made.history, made.points_px)

    @classmethod
    def between(
        cls, prepared: PreparedScene, source: TextSource, history: History, points_px: Array
    ) -> "_Saccades":
        return cls(
            prepared, source, history, *to_polar(offsets_between(prepared.scene, history.gaze_px, points_px))
        )

    def described(
        self, history: History, amplitude_deg: Array, bearing_rad: Array, edges_deg: Array
    ) -> tuple[Array, Array]:
        """Features of shape (saccades, options, parameters), and which options land on the picture."""
        options = candidates_from(self.prepared.scene, history.gaze_px, amplitude_deg, bearing_rad)
        features = np.zeros((*amplitude_deg.shape, SECTIONS[-1]), np.float32)
        features[..., : len(CUES)] = shift_cues(self.prepared, self.source, history, options).values()
        groups = np.searchsorted(edges_deg[BINS_PER_GROUP:-1:BINS_PER_GROUP], amplitude_deg)
        bins, previous = direction_bins(bearing_rad), history.previous_bins[:, None]
        for columns, marks in (
            (SECTIONS[0] + groups, 1),
            (SECTIONS[1] + DIRECTION_BINS * (groups >= AMPLITUDE_GROUPS // 2) + bins, 1),
            (SECTIONS[2] + (bins - previous) % DIRECTION_BINS, previous[..., None] >= 0),
        ):
            np.put_along_axis(features, columns[..., None], marks, axis=-1)
        return features, options.possible

    def mean_features(self, edges_deg: Array) -> Array:
        features, _ = self.described(
            self.history, self.amplitude_deg[:, None], self.bearing_rad[:, None], edges_deg
        )
        return features[:, 0].mean(axis=0, dtype=float)

    def among_alternatives(
        self, share: float, count: int, edges_deg: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Describe a share of the saccades, each as option 0 among shifts that were not made."""
        rows = rng.permutation(len(self.history))[: int(np.ceil(share * len(self.history)))]
        shape = len(rows), count + 1
        amplitude_deg = np.interp(rng.random(shape), np.linspace(0, 1, len(edges_deg)), edges_deg)
        amplitude_deg = np.where(
            amplitude_deg < edges_deg[1], np.sqrt(amplitude_deg * edges_deg[1]), amplitude_deg
        )
        shifts = np.array([amplitude_deg, rng.uniform(-np.pi, np.pi, shape)], np.float32)
        shifts[:, :, 0] = self.amplitude_deg[rows], self.bearing_rad[rows]
        features, possible = self.described(self.history[rows], shifts[0], shifts[1], edges_deg)
        possible[:, 0] = True
        return features, possible


def _preferences(parameters: Array, edges_deg: Array, candidates: int) -> Preferences:
    weights, amplitudes, directions, turns = np.split(parameters, SECTIONS[:-1])
    direction_odds = np.exp(directions).reshape(2, -1)
    amplitude_odds = (np.exp(amplitudes).reshape(2, -1) * direction_odds.mean(axis=1, keepdims=True)).ravel()
    amplitude_shares, direction_shares, turn_shares = (
        odds / odds.sum(axis=-1, keepdims=True)
        for odds in (np.repeat(amplitude_odds, BINS_PER_GROUP), direction_odds, np.exp(turns))
    )
    named = dict(zip(CUES, weights.tolist(), strict=True))
    return Preferences(named, edges_deg, amplitude_shares, direction_shares, turn_shares, None, candidates)


def _durations(locations: Sequence[ViewedScene], source: TextSource) -> Durations | None:
    """Regress log duration on closeness to text; None if the tables give no durations."""
    pieces = []
    for location in locations:
        points_px, duration_ms = mapped_points_px(location.fixations), durations_ms(location.fixations)
        known = (duration_ms > 0) & location.prepared.scene.contains(points_px)
        on_text = location.prepared.cue_at(source, DURATION_CUE, points_px[known])
        pieces.append(np.array([on_text, np.log(duration_ms[known])]))
    on_text, logs = np.concatenate(pieces, axis=1)
    if len(logs) < FEWEST_DURATIONS:
        return None
    centred = on_text - on_text.mean()
    slope = centred @ logs / (centred @ centred + 1)  # Shrunk, for scenes with next to no text.
    rest = logs - slope * on_text
    return Durations(float(np.exp(rest.mean())), float(rest.std()), float(np.exp(slope)))

"""Fit the fitted variant: a conditional logit of where people landed, then calibration of its output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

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
from gazemodel.learning.model import require_saccades
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scoring.trials import durations_ms
from gazemodel.simulation.cues import CUES, MAP_CUES
from gazemodel.simulation.fitted import DURATION_CUE, REMEMBERED_FIXATIONS, fitted_walker, memory_cues
from gazemodel.simulation.settings import SimulationSettings
from gazemodel.simulation.viewed import ViewedScene, starts_like
from gazemodel.simulation.walk import Observers, candidates_from

AMPLITUDE_GROUPS, BINS_PER_GROUP = 16, 4
LONGEST_QUANTILE = 0.998
# The parameters are the cues' weights, then log odds of each amplitude group, direction and turn.
SECTIONS = np.cumsum([len(CUES), AMPLITUDE_GROUPS, 2 * DIRECTION_BINS, DIRECTION_BINS])
FEWEST_ROUND_FIXATIONS = 5000
PRIOR_PRECISIONS = np.where(np.arange(SECTIONS[-1]) < len(CUES), 1 / 3**2, 1 / 0.7**2)
NEWTON_STEPS = 25
FEWEST_DURATIONS = 10


@dataclass(frozen=True)
class FitSettings:
    """How much work goes into a fit.

    At most `saccades` are each set against `alternatives`. Each of the calibration's `rounds` simulates
    about `round_fixations` on at most `round_locations` locations, taken in turn.
    """

    saccades: int = 10_000
    alternatives: int = 31
    rounds: int = 16
    round_locations: int = 128
    round_fixations: int = 30_000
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
    """Learn the cues' weights, the candidates' laws and the durations from these locations' fixations.

    The result holds for `settings.candidates`, since their number shapes the output.
    """
    rng = np.random.default_rng(seed)
    people = [_Shifts.of(location, source) for location in sorted(locations, key=lambda one: one.name)]
    people = [shifts for shifts in people if len(shifts.amplitude_deg)]
    require_saccades(sum(len(shifts.amplitude_deg) for shifts in people))
    amplitudes_deg = np.concatenate([shifts.amplitude_deg for shifts in people])
    edges_deg = np.quantile(
        amplitudes_deg, np.linspace(0, LONGEST_QUANTILE, AMPLITUDE_GROUPS * BINS_PER_GROUP + 1)
    )

    share = min(1, effort.saccades / len(amplitudes_deg))
    choices = [shifts.against_alternatives(share, effort.alternatives, edges_deg, rng) for shifts in people]
    parameters, information = _conditional_logit(*map(np.concatenate, zip(*choices, strict=True)))
    parameters = _calibrated(parameters, information, people, edges_deg, effort, settings, rng)
    return replace(_preferences(parameters, edges_deg), durations=_durations(people))


@dataclass(frozen=True, eq=False)
class _Shifts:
    """A location's saccades, each with what came before it."""

    location: ViewedScene
    source: TextSource
    gaze_px: Array
    earlier_px: Array
    previous_bins: Array
    amplitude_deg: Array
    bearing_rad: Array

    @classmethod
    def of(cls, location: ViewedScene, source: TextSource) -> "_Shifts":
        scene, points_px = location.prepared.scene, mapped_points_px(location.fixations).astype(np.float32)
        table = saccades(location.fixations, scene)
        on_picture = scene.contains(points_px)
        kept = on_picture[table["from_row"].to_numpy()] & on_picture[table["to_row"].to_numpy()]
        starts, previous_bins, amplitude_deg, bearing_rad = (
            table[name].to_numpy()[kept]
            for name in ("from_row", "previous_bin", "amplitude_deg", "bearing_rad")
        )
        scanpaths = scanpath_numbers(location.fixations)
        order = np.argsort(scanpaths, kind="stable")
        back = np.argsort(order)[starts, None] - np.arange(1, REMEMBERED_FIXATIONS + 1)
        earlier = order[back.clip(0)]
        remembered = (back >= 0) & (scanpaths[earlier] == scanpaths[starts, None])
        earlier_px = np.where(remembered[..., None], points_px[earlier], np.nan)
        return cls(location, source, points_px[starts], earlier_px, previous_bins, amplitude_deg, bearing_rad)

    def described(
        self, rows: Array | slice, amplitude_deg: Array, bearing_rad: Array, edges_deg: Array
    ) -> tuple[Array, Array]:
        """Features of shape (saccades, options, parameters), and which options land on the picture."""
        prepared, gaze_px = self.location.prepared, self.gaze_px[rows]
        options = candidates_from(
            prepared.scene, gaze_px, amplitude_deg.astype(np.float32), bearing_rad.astype(np.float32)
        )
        features = np.zeros((*amplitude_deg.shape, SECTIONS[-1]), np.float32)
        cues = prepared.cues(self.source, prepared.cells(options.points_px))
        features[..., : len(MAP_CUES)] = np.stack([cues[name] for name in MAP_CUES], axis=-1)
        features[..., len(MAP_CUES) : len(CUES)] = memory_cues(
            prepared.scene, gaze_px, self.earlier_px[rows], options.offsets_deg
        )
        groups = np.searchsorted(edges_deg[BINS_PER_GROUP:-1:BINS_PER_GROUP], amplitude_deg)
        bins, previous = direction_bins(bearing_rad), self.previous_bins[rows, None]
        for columns, marks in (
            (SECTIONS[0] + groups, 1),
            (SECTIONS[1] + DIRECTION_BINS * (groups >= AMPLITUDE_GROUPS // 2) + bins, 1),
            (SECTIONS[2] + (bins - previous) % DIRECTION_BINS, previous[..., None] >= 0),
        ):
            np.put_along_axis(features, columns[..., None], marks, axis=-1)
        return features, options.possible

    def mean_features(self, edges_deg: Array) -> Array:
        features, _ = self.described(
            slice(None), self.amplitude_deg[:, None], self.bearing_rad[:, None], edges_deg
        )
        return features[:, 0].mean(axis=0, dtype=float)

    def against_alternatives(
        self, share: float, count: int, edges_deg: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Describe a share of the saccades, each as option 0 among shifts that were not made."""
        rows = rng.permutation(len(self.gaze_px))[: int(np.ceil(share * len(self.gaze_px)))]
        shape = len(rows), count + 1
        amplitude_deg = np.interp(rng.random(shape), np.linspace(0, 1, len(edges_deg)), edges_deg)
        bearing_rad = rng.uniform(-np.pi, np.pi, shape)
        amplitude_deg[:, 0], bearing_rad[:, 0] = self.amplitude_deg[rows], self.bearing_rad[rows]
        features, possible = self.described(rows, amplitude_deg, bearing_rad, edges_deg)
        possible[:, 0] = True
        return features, possible


def _conditional_logit(features: Array, possible: Array) -> tuple[Array, Array]:
    """The most probable parameters, by Newton's method, and one saccade's information about them."""
    parameters, flat = np.zeros(features.shape[-1]), features.reshape(-1, features.shape[-1])
    observed = features[:, 0].sum(axis=0, dtype=float)
    for _ in range(NEWTON_STEPS):
        scores = np.where(possible, (flat @ parameters.astype(np.float32)).reshape(possible.shape), -np.inf)
        chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        chances /= chances.sum(axis=1, keepdims=True)
        expected = (chances[:, None] @ features)[:, 0]
        spread = features - expected[:, None]
        spread *= np.sqrt(chances)[..., None]
        information = (spread.reshape(flat.shape).T @ spread.reshape(flat.shape)).astype(float)
        gradient = observed - expected.sum(axis=0, dtype=float) - PRIOR_PRECISIONS * parameters
        step = np.linalg.solve(information + np.diag(PRIOR_PRECISIONS), gradient)
        gain = step @ gradient / len(features)
        parameters += step / (1 + gain / 2)  # Damped while far from the top.
        if gain < 2e-3:
            break
    return parameters, information / len(features)


def _calibrated(
    parameters: Array,
    information: Array,
    people: list[_Shifts],
    edges_deg: Array,
    effort: FitSettings,
    settings: SimulationSettings,
    rng: np.random.Generator,
) -> Array:
    """Move the parameters until free-running observers have the people's mean features.

    The logit starts each saccade where a person stood and offers endless candidates. An observer has
    only so many, and starts from its own last choice; so its output differs until this corrects it.
    """
    counts = np.array([len(shifts.amplitude_deg) for shifts in people])
    wanted = np.array([shifts.mean_features(edges_deg) for shifts in people])
    prior = PRIOR_PRECISIONS / counts.sum()
    # Simulating far more than the people did would only be more precise than their own means.
    per_round = min(effort.round_fixations, max(FEWEST_ROUND_FIXATIONS, 5 * counts.sum()))
    order, at_once = rng.permutation(len(people)), min(len(people), effort.round_locations)
    for number in range(effort.rounds):
        chosen = order.take(np.arange(at_once) + number * at_once, mode="wrap")
        shares, fit = counts[chosen] / counts[chosen].sum(), _preferences(parameters, edges_deg)
        reached = [
            _simulated_like(people[index], fit, share * per_round, effort, settings, rng).mean_features(
                edges_deg
            )
            for index, share in zip(chosen, shares, strict=True)
        ]
        gradient = shares @ (wanted[chosen] - reached) - prior * parameters
        step = np.linalg.solve(information + np.diag(prior), gradient)
        # Shrinking steps average out the noise of the rounds.
        rate = min(0.5, 1 / (1 + max(0, number - effort.rounds // 4)))
        parameters = parameters + rate * step / (1 + step @ gradient)
    return parameters


def _simulated_like(
    people: _Shifts,
    fit: Preferences,
    fixations: float,
    effort: FitSettings,
    settings: SimulationSettings,
    rng: np.random.Generator,
) -> _Shifts:
    location = people.location
    counts = np.bincount(scanpath_numbers(location.fixations)).clip(2, effort.longest_scanpath)
    counts = np.resize(rng.permutation(counts), int(np.ceil(fixations / counts.mean())))
    starts_px = starts_like(location.fixations, location.prepared.scene, len(counts), rng)
    walker = fitted_walker(location.prepared, people.source, [fit], settings)
    x, y = walker.scanpaths(Observers(starts_px, counts, np.zeros_like(counts)), rng).T
    table = pd.DataFrame({"participant": np.repeat(np.arange(len(counts)), counts), "pano_x": x, "pano_y": y})
    return _Shifts.of(replace(location, fixations=table), people.source)


def _preferences(parameters: Array, edges_deg: Array) -> Preferences:
    weights, amplitudes, directions, turns = np.split(parameters, SECTIONS[:-1])
    direction_odds = np.exp(directions).reshape(2, -1)
    amplitude_odds = (np.exp(amplitudes).reshape(2, -1) * direction_odds.mean(axis=1, keepdims=True)).ravel()
    amplitude_shares, direction_shares, turn_shares = (
        odds / odds.sum(axis=-1, keepdims=True)
        for odds in (np.repeat(amplitude_odds, BINS_PER_GROUP), direction_odds, np.exp(turns))
    )
    return Preferences(
        dict(zip(CUES, weights.tolist(), strict=True)),
        edges_deg,
        amplitude_shares,
        direction_shares,
        turn_shares,
    )


def _durations(people: list[_Shifts]) -> Durations | None:
    """Regress log duration on closeness to text; None if the tables give no durations."""
    pieces = []
    for shifts in people:
        prepared, table = shifts.location.prepared, shifts.location.fixations
        points_px, duration_ms = mapped_points_px(table), durations_ms(table)
        known = (duration_ms > 0) & prepared.scene.contains(points_px)
        on_text = prepared.text_cues[shifts.source][DURATION_CUE][prepared.cells(points_px[known])]
        pieces.append(np.array([on_text, np.log(duration_ms[known])]))
    on_text, logs = np.concatenate(pieces, axis=1)
    if len(logs) < FEWEST_DURATIONS:
        return None
    centred = on_text - on_text.mean()
    slope = centred @ logs / (centred @ centred + 1)  # Shrunk, for scenes with next to no text.
    rest = logs - slope * on_text
    return Durations(float(np.exp(rest.mean())), float(rest.std()), float(np.exp(slope)))

"""The observer of Clavelli 2014, chapter 3, who feeds on a patch or flies to the next."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning import GazeModel
from gazemodel.simulation.landscape import Landscape, reward_probability
from gazemodel.simulation.law_keeping import LawKeeper
from gazemodel.simulation.offsets import bell, offsets_between, squared_distances
from gazemodel.simulation.settings import SimulationSettings
from gazemodel.simulation.shift_sampler import FEED, FLY, ShiftSampler
from gazemodel.simulation.walk import Candidates, Observers, Walker, gumbel_noise

CANDIDATES = 32
PRACTICE_OBSERVERS, PRACTICE_STEPS = 10, 12
FOCUS_CLOSENESS = np.exp(-2)  # Of a small patch at the rim of the focus of attention.
CLEAR_PAYOFF = 0.5  # Of the largest: from here on a patch is a target, and a fixation has found it.
HIDDEN_FROM = 0.5  # A patch that is inhibited by more no longer draws a flight.


class Percept(NamedTuple):
    """For each observer: the patches that count (`seen`, among `patches`) and their interest points."""

    patches: Array
    seen: Array
    points_deg: Array
    point_values: Array


def foraging_walker(
    landscape: Landscape,
    models: Sequence[GazeModel],
    settings: SimulationSettings,
    observers: Observers,
    rng: np.random.Generator,
) -> Walker:
    """Ready to run these observers. A short practice run from their starts settles the bonuses."""
    sampler, count = ShiftSampler.of_models(models), settings.candidates or CANDIDATES
    keeper = LawKeeper(models, sampler) if settings.follow_laws else None
    new_chooser = partial(Forager, landscape, models, settings, keeper)
    walker = Walker(landscape.prepared.scene, sampler, new_chooser, count)
    if keeper:
        own = [np.flatnonzero(observers.models == number) for number in np.unique(observers.models)]
        practice = observers[np.concatenate([np.resize(rows, PRACTICE_OBSERVERS) for rows in own])]
        walker.scanpaths(
            replace(practice, fixation_counts=np.full(len(practice.models), PRACTICE_STEPS)), rng
        )
    return walker


def acuity(squared_deg: Array, focus_deg: float, settings: SimulationSettings) -> Array:
    """Foveation: 1 at the point of gaze, falling to that of the low-resolution picture."""
    floor = settings.peripheral_acuity if settings.has("foveation") else 1.0
    return floor + (1 - floor) * bell(squared_deg / focus_deg**2)


def feeding_chance(stay: Array, feeding_rate: Array, payoff: Array, leverage: float) -> Array:
    """Equation 3.6, after `stay` fixations in a patch. The payoff runs from -1 to 1."""
    return np.exp(-stay / (feeding_rate * leverage**payoff))


class Forager:
    """A group of observers, with what each remembers of each patch: arrays of (observers, patches)."""

    def __init__(
        self,
        landscape: Landscape,
        models: Sequence[GazeModel],
        settings: SimulationSettings,
        keeper: LawKeeper | None,
        numbers: Array,
    ) -> None:
        self.landscape, self.settings, self.patches = landscape, settings, landscape.patches
        self.scene, self.keeper, self.numbers = landscape.prepared.scene, keeper, numbers
        self.focus_deg = settings.focus_deg(self.scene)
        self.feeding_rates = np.array([model.feeding_rate for model in models])[numbers]
        self.drifts = np.array([model.drift_per_patch for model in models], np.float32)[numbers]
        covariances = self.patches.covariances_deg2
        self.shapes = np.linalg.cholesky(covariances)
        self.areas = np.pi * self.shapes[:, 0, 0] * self.shapes[:, 1, 1]
        self.reaches = np.linalg.inv(covariances + np.eye(2, dtype=np.float32) * (self.focus_deg / 2) ** 2)
        self.values = np.tile(self.patches.values, (len(numbers), 1))
        self.is_target = reward_probability(np.array(CLEAR_PAYOFF)) <= self.patches.values
        self.inhibition = np.zeros_like(self.values)
        self.visited, self.spent = np.zeros((2, *self.values.shape), bool)
        self.stay, self.unpaid = np.zeros((2, len(numbers)))
        self.percept: Percept | None = None
        self.states, self.previous_bins = np.zeros((2, len(numbers)), np.intp)

    def look(self, gaze_px: Array, previous_bins: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        settings, drift_deg, self.previous_bins = self.settings, np.zeros_like(gaze_px), previous_bins
        if not (self.areas.size and settings.has("proto-objects")):
            return self._switch(self._payoff(gaze_px), np.ones(len(gaze_px), bool), rng)[:, None], drift_deg
        offsets_deg = offsets_between(self.scene, gaze_px[:, None], self.patches.centres_px)
        right, up = np.ascontiguousarray(np.moveaxis(offsets_deg, -1, 0))
        (xx, xy), (_, yy) = self.reaches.T
        closeness = bell(xx * right * right + 2 * xy * right * up + yy * up * up)
        in_focus = closeness > FOCUS_CLOSENESS

        payoff = self._collect(gaze_px, closeness, in_focus)
        if settings.has("inhibition"):
            self.inhibition = np.maximum(self.inhibition * settings.inhibition_decay, closeness)
        in_view = np.ones_like(in_focus)
        if settings.view_deg and not self.scene.is_flat:
            in_view = (np.abs(right) < settings.view_deg[0] / 2) & (np.abs(up) < settings.view_deg[1] / 2)
        can_feed = in_focus.any(axis=1) | (payoff >= CLEAR_PAYOFF)
        if self.landscape.task.is_search:  # Nobody lingers elsewhere while a new target is in view.
            self._renew_targets(in_view, in_focus, payoff >= CLEAR_PAYOFF)
            at_target = (payoff >= CLEAR_PAYOFF) | (in_focus & self.is_target & ~self.spent).any(axis=1)
            can_feed &= at_target | ~(in_view & self.is_target & ~self.visited).any(axis=1)
        reachable = in_view & (self.inhibition < HIDDEN_FROM)
        states = self._switch(payoff, can_feed, rng)
        gains = acuity(right * right + up * up, self.focus_deg, settings)
        gains *= np.where((states == FEED)[:, None], in_focus, reachable * (1 - self.inhibition))

        self.percept = percept = self._perceive(offsets_deg, gains, rng)
        if self.drifts.any():
            pull = self.drifts * percept.seen.sum(axis=1, dtype=np.float32)
            drift_deg = pull[:, None] * percept.points_deg.mean(axis=1)
        return states[:, None], drift_deg

    def score(self, candidates: Candidates, rng: np.random.Generator) -> Array:
        """The thesis takes the highest reward. To follow the laws, an observer must take others too."""
        rewards = self.expected_rewards(candidates)
        if self.keeper is None:
            return rewards
        odds = self.keeper.odds(rewards, candidates, 2 * self.numbers + self.states, self.previous_bins)
        return np.log(odds + 1e-30) + gumbel_noise(odds.shape, rng)

    def expected_rewards(self, candidates: Candidates) -> Array:
        """The expected reward of equation 3.17, up to a factor for each observer."""
        if self.percept is None:
            return np.zeros(candidates.possible.shape, np.float32)
        sigma_deg = self.focus_deg / 2
        squared = squared_distances(self.percept.points_deg / sigma_deg, candidates.offsets_deg / sigma_deg)
        # Measured from the closest pair, so that far patches still put the candidates in order.
        squared -= squared.min(axis=(1, 2), keepdims=True)
        return (self.percept.point_values[:, None] @ bell(squared))[:, 0]

    def _payoff(self, gaze_px: Array) -> Array:
        return self.landscape.payoff[self.landscape.prepared.cells(gaze_px)]

    def _collect(self, gaze_px: Array, closeness: Array, in_focus: Array) -> Array:
        """Take the payoff and update the values round the fixation (equation 3.5)."""
        payoff = self._payoff(gaze_px)
        if self.landscape.task.is_search:
            # A target pays for one stay; coming back to it costs as much.
            self.spent |= self.visited & ~in_focus
            nearest = (
                np.arange(len(gaze_px)),
                (closeness * (self.is_target | ~self.is_target.any())).argmax(axis=1),
            )
            self.visited[nearest] |= (payoff >= CLEAR_PAYOFF) & in_focus[nearest]
            payoff = np.where(self.spent[nearest] & in_focus[nearest], -np.abs(payoff), payoff)
        self.values = np.clip(self.values + payoff[:, None] * closeness, 0, 1)
        return payoff

    def _renew_targets(self, in_view: Array, in_focus: Array, is_paid: Array) -> None:
        """A searcher who looks for new targets in vain goes over those in view again."""
        targets = in_view & self.is_target
        self.unpaid = (self.unpaid + 1) * ~is_paid
        has_fresh = (targets & ~self.visited & (self.inhibition < HIDDEN_FROM)).any(axis=1)
        sees_all = self.scene.is_flat or not self.settings.view_deg  # Then there is nowhere else to look.
        gives_up = ~has_fresh & (sees_all | (self.unpaid >= (self.settings.patience or np.inf)))
        renewed = targets & gives_up[:, None] & ~(in_focus & is_paid[:, None])
        self.visited[renewed] = self.spent[renewed] = self.inhibition[renewed] = 0
        self.values = np.where(renewed, self.patches.values, self.values)

    def _switch(self, payoff: Array, can_feed: Array, rng: np.random.Generator) -> Array:
        """Equation 3.7."""
        self.stay += 1
        leverage = self.landscape.task.payoff_leverage
        if self.keeper is None:
            chance = can_feed * feeding_chance(self.stay, self.feeding_rates, payoff, leverage)
        else:  # With nothing to feed on, staying is only unlikely: the learned share must stay in reach.
            rates = self.feeding_rates * np.exp(self.keeper.feeding_bonuses[self.numbers])
            chance = feeding_chance(self.stay, rates, np.where(can_feed, payoff, -1), leverage)
            self.keeper.note_feeding(self.numbers, chance)
        feeds = (rng.random(len(chance)) < chance) & self.settings.has("feeding")
        self.stay *= feeds
        self.states = np.where(feeds, FEED, FLY)
        return self.states

    def _perceive(self, offsets_deg: Array, gains: Array, rng: np.random.Generator) -> Percept:
        """Keep the patches of highest priority as seen from here, and sample them (equation 3.13)."""
        each, count = np.arange(len(gains))[:, None], min(self.settings.patches, gains.shape[1])
        patches = np.argpartition(-gains * self.patches.priorities, count - 1, axis=1)[:, :count]
        gains, values = gains[each, patches], self.values[each, patches]
        seen = gains > 0
        if self.landscape.task.is_search:  # Only the most valuable count: those not below their mean.
            seen &= (
                values * seen.sum(axis=1, keepdims=True) >= (values * seen).sum(axis=1, keepdims=True) - 1e-3
            )
        running = np.cumsum(self.areas[patches] * gains * seen, axis=1)
        point_count = self.settings.interest_points
        marks = (np.arange(point_count) + rng.random((len(gains), 1))) / point_count * running[:, -1:]
        owners = patches[each, (running[:, :-1, None] < marks.astype(np.float32)[:, None]).sum(axis=1)]
        first, second = rng.standard_normal((2, *owners.shape), np.float32)
        (xx, yx), (_, yy) = self.shapes.T
        points_deg = offsets_deg[each, owners]
        points_deg[..., 0] += xx[owners] * first
        points_deg[..., 1] += yx[owners] * first + yy[owners] * second
        return Percept(patches, seen, points_deg, self.values[each, owners] * seen.any(axis=1, keepdims=True))

"""The density of the next fixation under the fitted variant, given the scanpath so far.

An observer draws N candidates from the law q and takes each with odds w. So the density at x is
N q(x) E[w(x) / (w(x) + S)], where S sums the other candidates' odds. That expectation equals
w(x) times the integral of exp(-t w(x)) E_q[exp(-t w)]^(N - 1) over t > 0, which needs only the
distribution of w under q. A lattice of shifts gives that distribution, and the density's sum.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning import DIRECTION_BINS, GazeModel, Preferences, TextSource, direction_bins
from gazemodel.learning.model import LARGEST_AMPLITUDE_DEG
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene import Scene
from gazemodel.simulation.candidate_law import amplitude_density, circumference_deg, direction_chances
from gazemodel.simulation.history import History, Landings, landings
from gazemodel.simulation.offsets import offsets_between, to_polar
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.shift_cues import shift_cues, weight_matrices
from gazemodel.simulation.simulator import free_viewing_model, preferences_for, text_source
from gazemodel.simulation.walk import Candidates, Progress, candidates_from, default_starts

FLAT_LATTICE_POINTS, PANORAMA_LATTICE_POINTS = 10_000, 24_000  # The density then sums to 1 within about 1%.
POINTS_AT_ONCE = 24_000  # Their arrays then stay in the processor's cache.
START_HEADINGS = 120
GOLDEN_ANGLE_RAD = np.pi * (3 - np.sqrt(5))
# Odds are tabulated in units of their mean, and t in units of 1 / (N times that mean).
LOG_ODDS = np.arange(-12, 12, 0.04)
TIMES = np.exp(np.arange(-14, 12, 0.5))


def likelihood(
    prepared: PreparedScene,
    fixations: pd.DataFrame,
    model: GazeModel | None = None,
    text: TextSource | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """How well the fitted variant predicts each fixation, given the scanpath before it.

    Args:
        prepared: The picture, from `prepare_scene`.
        fixations: A table in viewing order, with `pano_x` and `pano_y` in pixels.
        model: From `fit_model`. None takes the shipped fit for free viewing.
        text: By default the mask if the scene has one, which makes the model an oracle.
        progress: Called with the share that is done.

    Returns:
        The table with `bits`: log2 of the model's density over the uniform one, both per unit of area or
        of solid angle. It is empty for a fixation that is not on the picture. A scanpath's first fixation
        is reached from where `simulate` starts: the centre, or any heading on a full turn.

    Example:
        >>> likelihood(prepare_scene(image, scene), people)["bits"].mean()
    """
    scene, source = prepared.scene, text_source(prepared, text)
    density = FixationDensity(prepared, source, [preferences_for(model or free_viewing_model(), source)])
    points_px, later = mapped_points_px(fixations).astype(np.float32), landings(fixations, scene)
    bits, is_first = np.full(len(fixations), np.nan), scene.contains(points_px)
    bits[later.rows], is_first[later.rows] = density.bits(later, progress)[0], False

    starts_px = default_starts(scene, START_HEADINGS if scene.wraps else 1, np.random.default_rng(0))
    if scene.wraps:
        starts_px[:, 0] = (np.arange(START_HEADINGS) + 0.5) / START_HEADINGS * scene.width_px - 0.5
    starts, firsts_px = History.at_start(starts_px), points_px[is_first][None]
    ratios = [density.ratios(starts[row : row + 1], firsts_px)[0, 0] for row in range(len(starts))]
    bits[is_first] = _log2(np.mean(ratios, axis=0))
    return fixations.assign(bits=bits)


class FixationDensity:
    """Several fits on one picture, which share the work of reading the cues."""

    def __init__(
        self,
        prepared: PreparedScene,
        source: TextSource,
        fits: Sequence[Preferences],
        lattice_points: int | None = None,
    ) -> None:
        self.prepared, self.source, self.fits = prepared, source, fits
        self.weights = weight_matrices([fit.weights for fit in fits])
        self.directions = [(direction_chances(fit) * DIRECTION_BINS).astype(np.float32) for fit in fits]
        usual = FLAT_LATTICE_POINTS if prepared.scene.is_flat else PANORAMA_LATTICE_POINTS
        self.lattice, areas = _lattice(fits[0], prepared.scene, lattice_points or usual)
        self.chances = [
            (self._candidate_density(number, *self.lattice) * areas).astype(np.float32)
            for number in range(len(fits))
        ]
        self.area_deg2 = area_deg2(prepared.grid if prepared.scene.unseen else prepared.scene)
        self.kernels = {count: _kernels(count) for count in {fit.candidates for fit in fits}}

    def bits(self, later: Landings, progress: Progress | None = None) -> Array:
        """Of shape (fits, landings)."""
        at_once, parts = max(1, POINTS_AT_ONCE // self.lattice.shape[1]), [np.empty((len(self.fits), 0))]
        for first in range(0, len(later), at_once):
            part = later[first : first + at_once]
            parts.append(self.ratios(part.history, part.points_px[:, None])[..., 0])
            if progress:
                progress((first + len(part)) / len(later))
        return _log2(np.concatenate(parts, axis=1))

    def ratios(self, history: History, points_px: Array) -> Array:
        """The density over the uniform one, of shape (fits, histories, points), for each history's points."""
        scene, size = self.prepared.scene, self.lattice.shape[1]
        points_px = np.broadcast_to(points_px, (len(history), *points_px.shape[1:]))
        offsets_deg = offsets_between(scene, history.gaze_px[:, None], points_px)
        lattice = candidates_from(scene, history.gaze_px, *self.lattice)
        shifts = Candidates(
            np.concatenate(
                [np.broadcast_to(lattice.offsets_deg, lattice.points_px.shape), offsets_deg], axis=1
            ),
            np.concatenate([lattice.points_px, points_px], axis=1),
            lattice.possible,
        )
        cues, ratios = shift_cues(self.prepared, self.source, history, shifts), []
        each, previous = np.arange(len(history))[:, None], history.previous_bins
        amplitude_deg, bearing_rad = to_polar(offsets_deg)
        for number, fit in enumerate(self.fits):
            log_odds, chances = cues.log_odds(self.weights[number]), self.chances[number][previous]
            chances *= lattice.possible
            log_odds -= np.where(lattice.possible, log_odds[:, :size], -1e4).max(axis=1, keepdims=True)
            odds = np.exp(log_odds.clip(-60, 60))
            mean = np.einsum("ij,ij->i", odds[:, :size], chances)[:, None] + np.float32(1e-30)
            places = (log_odds - np.log(mean) - np.float32(LOG_ODDS[0])) / np.float32(
                LOG_ODDS[1] - LOG_ODDS[0]
            )
            cells = (places.clip(0, len(LOG_ODDS) - 1) + 0.5).astype(np.intp) + each * len(LOG_ODDS)
            shares = np.bincount(cells[:, :size].ravel(), chances.ravel(), len(history) * len(LOG_ODDS))
            lost, survives = self.kernels[fit.candidates]
            transform = (1 - shares.reshape(len(history), -1) @ lost).clip(1e-300, 1)
            wins = odds * (
                np.exp(np.maximum((fit.candidates - 1) * np.log(transform), -200)) @ survives
            ).take(cells)
            total = np.einsum("ij,ij->i", wins[:, :size], chances)[:, None] + 1e-300
            offered = self._candidate_density(number, amplitude_deg, bearing_rad, previous[:, None])
            ratios.append(offered * wins[:, size:] / total)
        return np.array(ratios) * self.area_deg2

    def _candidate_density(
        self, number: int, amplitude_deg: Array, bearing_rad: Array, previous_bins: Array | None = None
    ) -> Array:
        """Per square degree: after the given directions, or with one row for each that there can be."""
        density, is_long = amplitude_density(self.fits[number], self.prepared.scene, amplitude_deg)
        previous = np.arange(DIRECTION_BINS + 1)[:, None] if previous_bins is None else previous_bins
        return density * self.directions[number][is_long, previous, direction_bins(bearing_rad)]


def area_deg2(scene: Scene) -> float:
    """The picture's area, or the solid angle that a panorama shows, in square degrees."""
    width_deg = scene.width_px / scene.px_per_deg
    if scene.is_flat:
        return width_deg * scene.height_px / scene.px_per_deg
    top, bottom = np.radians(
        scene.to_angles_deg(np.array([[0, -0.5], [0, scene.height_px - 0.5]]))[1].clip(-90, 90)
    )
    # A sweep past its own start shows some directions twice, and they count once.
    seen = scene.seen_mask().mean(axis=1) @ scene.row_areas() * scene.width_px if scene.unseen else 1
    return float(seen * min(width_deg, 360) * np.degrees(np.sin(top) - np.sin(bottom)))


def _lattice(fit: Preferences, scene: Scene, count: int) -> tuple[Array, Array]:
    """A spiral of amplitudes and bearings, densest where the candidates are, and each point's area."""
    farthest_deg = np.hypot(*scene.shape) / scene.px_per_deg if scene.is_flat else LARGEST_AMPLITUDE_DEG
    edges_deg = np.linspace(0, np.sqrt(farthest_deg), 4001) ** 2
    middles_deg = (edges_deg[1:] + edges_deg[:-1]) / 2
    rings = circumference_deg(scene, middles_deg) * np.diff(edges_deg)
    effort = np.append(0, np.cumsum(rings * amplitude_density(fit, scene, middles_deg)[0] ** 0.55))
    marks = np.linspace(0, effort[-1], 2 * count + 1)
    areas = np.diff(np.interp(marks[::2], effort, np.append(0, np.cumsum(rings))))
    bearing_rad = np.arange(count) * GOLDEN_ANGLE_RAD % (2 * np.pi)
    return np.array([np.interp(marks[1::2], effort, edges_deg), bearing_rad], np.float32), areas


def _kernels(candidates: int) -> tuple[Array, Array]:
    """1 - exp(-t w) by w and t, and exp(-t w) dt by t and w."""
    exponents = -np.minimum(np.outer(np.exp(LOG_ODDS), TIMES / candidates), 200)
    return -np.expm1(exponents), (np.exp(exponents) * TIMES).T.copy()


def _log2(ratios: Array) -> Array:
    return np.log2(np.maximum(ratios, 1e-30))

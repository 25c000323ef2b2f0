"""The law from which the fitted variant draws its candidate shifts: to sample it, and as a density."""

import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning import Preferences
from gazemodel.learning.directions import TURN_BINS
from gazemodel.learning.model import LARGEST_AMPLITUDE_DEG
from gazemodel.scene import Scene

TAIL_SHARE = 0.002  # Lies past the last edge, so that no place on the picture is impossible.
TAIL_BINS = 8
NARROWEST_BIN_DEG = 0.01


def amplitude_bins(fit: Preferences) -> tuple[Array, Array]:
    """Rising edges from 0 to 180 degrees, and each bin's share. Half of the fit's bins are short."""
    steps = NARROWEST_BIN_DEG * np.arange(len(fit.amplitude_edges_deg))
    edges_deg = np.append(0, np.minimum(fit.amplitude_edges_deg[1:], LARGEST_AMPLITUDE_DEG - 1 - steps[-1]))
    edges_deg = np.maximum.accumulate(edges_deg - steps) + steps
    tail_deg = np.geomspace(edges_deg[-1], LARGEST_AMPLITUDE_DEG, TAIL_BINS + 1)[1:]
    shares = fit.amplitude_shares / fit.amplitude_shares.sum() * (1 - TAIL_SHARE)
    return np.append(edges_deg, tail_deg), np.append(shares, np.full(TAIL_BINS, TAIL_SHARE / TAIL_BINS))


def short_bin_count(fit: Preferences) -> int:
    return len(fit.amplitude_shares) // 2


def short_candidate_share(fit: Preferences) -> float:
    return float(amplitude_bins(fit)[1][: short_bin_count(fit)].sum())


def amplitude_quantiles(fit: Preferences, chances: Array) -> list[Array]:
    """Of the short and of the long candidates.

    Amplitudes are even within a bin. The first bin is even over its disc, or the density would be
    infinite at the point of gaze.
    """
    (edges_deg, shares), half = amplitude_bins(fit), short_bin_count(fit)
    short, long = (
        np.interp(chances * part.sum(), np.append(0, np.cumsum(part)), edges)
        for edges, part in ((edges_deg[: half + 1], shares[:half]), (edges_deg[half:], shares[half:]))
    )
    return [np.where(short < edges_deg[1], np.sqrt(short * edges_deg[1]), short), long]


def direction_chances(fit: Preferences) -> Array:
    """By short or long, the previous direction bin and the next. One more row serves where there was none."""
    chances = fit.direction_shares[:, None] * fit.turn_shares[TURN_BINS] + 1e-12
    chances /= chances.sum(axis=-1, keepdims=True)
    return np.concatenate([chances, chances.mean(axis=1, keepdims=True)], axis=1)


def amplitude_density(fit: Preferences, scene: Scene, amplitude_deg: Array) -> tuple[Array, Array]:
    """Probability per square degree if all directions were alike, and 1 where the shift is a long one."""
    edges_deg, shares = amplitude_bins(fit)
    bins = np.searchsorted(edges_deg[1:-1], amplitude_deg)
    # Spread evenly over a disc, the first bin has the density that an even spread of radii has half way out.
    radius_deg = np.where(bins == 0, edges_deg[1] / 2, amplitude_deg)
    density = (shares / np.diff(edges_deg))[bins] / circumference_deg(scene, radius_deg)
    return density, (bins >= short_bin_count(fit)).astype(np.intp)


def circumference_deg(scene: Scene, radius_deg: Array) -> Array:
    if scene.is_flat:
        return 2 * np.pi * radius_deg
    return 360 * np.maximum(np.sin(np.radians(radius_deg)), 1e-4)

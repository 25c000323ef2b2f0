"""Alpha-stable laws in Nolan's S0 form: their density, and a fast maximum-likelihood fit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError

GRID_POINTS = 4096
GRID_STEP = 0.05
PERIOD = GRID_POINTS * GRID_STEP
FREQUENCIES = np.arange(GRID_POINTS // 2 + 1) * 2 * np.pi / PERIOD
TAILS_FROM = 40.0
LOWEST_ALPHA = 0.6
LARGEST_OUTLIER_SHARE = 0.15
NUDGE = 1e-5
SHARE_LEEWAY = 0.35  # How far, as a part of the smaller group, the shares may leave those of the split.
LOWER_LAW_REACH = 3  # Past the upper law's location, in its scales.
NOTHING_CUT_OFF = np.empty((2, 0))
MOST_VALUES = 10_000  # Evenly spaced ranks stand for a larger sample.


@dataclass(frozen=True, eq=False)
class StableLaw:
    """`alpha` sets the tails, `beta` the skew, `gamma_deg` the scale and `delta_deg` the location (S0).

    At an alpha of 2 the law is normal, with a standard deviation of √2 gamma, and beta means nothing.
    """

    alpha: float
    beta: float
    gamma_deg: float
    delta_deg: float

    def density(self, amplitude_deg: Array) -> Array:
        """Probability per degree."""
        standard = (np.asarray(amplitude_deg, float) - self.delta_deg) / self.gamma_deg
        values, _ = _standard_densities(standard.ravel(), np.array([self.alpha]), np.array([self.beta]))
        return np.maximum(values[0], 0).reshape(standard.shape) / self.gamma_deg

    @property
    def positive_mass(self) -> float:
        """The chance of a value above zero."""
        places_deg, weights = _nodes_below_zero(self.gamma_deg)
        return 1 - float(StableLaw.density(self, places_deg) @ weights)


def fit_stable(values_deg: Array, outlier_range_deg: float | None = None) -> StableLaw:
    """The most likely law for the values.

    With `outlier_range_deg`, a fitted share of them is taken as spread evenly over a range of that
    length, so that a few wrong values do not pass for a heavy tail.
    """
    values_deg = np.asarray(values_deg, float)
    if values_deg.size < 5 or not np.isfinite(values_deg).all():
        raise InputError("a stable law needs at least 5 values, all of them finite")
    (law,), _ = _fit_mixture(
        values_deg, [_first_guess(values_deg)], [(-np.inf, np.inf)], 1, outlier_range_deg
    )
    return law


def fit_stable_pair(
    values_deg: Array, threshold_deg: float, outlier_range_deg: float
) -> tuple[list[StableLaw], float]:
    """For positive values: a law located on each side of the threshold, and the lower one's share.

    They are fitted together, since fitting the two sides apart would clip each law where it overlaps the
    other. Only the lower one is taken as cut off at zero; that holds the upper one to its own side.
    """
    is_low = values_deg <= threshold_deg
    guesses = [_first_guess(values_deg[side]) for side in (is_low, ~is_low)]
    sides_deg = [(values_deg.min(), threshold_deg), (threshold_deg, values_deg.max())]
    below = _nodes_below_zero(guesses[0].gamma_deg)
    laws, share = _fit_mixture(values_deg, guesses, sides_deg, float(is_low.mean()), outlier_range_deg, below)
    low, high = share * laws[0].positive_mass, (1 - share) * laws[1].positive_mass
    return laws, low / (low + high)


def _nodes_below_zero(scale_deg: float) -> Array:
    """Places and weights, of shape (2, n), for integrating a density up to zero."""
    steps = (np.arange(32) + 0.5) / 32
    return np.array([-steps / (1 - steps), 1 / (1 - steps) ** 2 / len(steps)]) * 2 * scale_deg


def _first_guess(values_deg: Array) -> StableLaw:
    lower, median, upper = np.percentile(values_deg, [25, 50, 75]).tolist()
    # Values that are all alike get a narrow law, which has a density.
    return StableLaw(1.6, 0.0, max((upper - lower) / 2, 1e-3 * abs(median), 1e-6), median)


def _fit_mixture(
    values_deg: Array,
    guesses: list[StableLaw],
    locations_deg: list[tuple[float, float]],
    first_share: float,
    outlier_range_deg: float | None,
    cut_off: Array = NOTHING_CUT_OFF,
) -> tuple[list[StableLaw], float]:
    """Fit one law or two. Each one's scale and location are sought in units of its guess."""
    from scipy.optimize import minimize

    if len(values_deg) > MOST_VALUES:
        ranks = (np.arange(MOST_VALUES) + 0.5) * len(values_deg) / MOST_VALUES
        values_deg = np.sort(values_deg)[ranks.astype(np.intp)]
    leeway = SHARE_LEEWAY * min(first_share, 1 - first_share)
    root = math.sqrt(LARGEST_OUTLIER_SHARE) if outlier_range_deg else 0.0
    start, bounds = (
        [first_share, root / 3],
        [(first_share - leeway, first_share + leeway), (root / 100, root)],
    )
    for guess, limits_deg in zip(guesses, locations_deg, strict=True):
        lowest, highest = ((limit - guess.delta_deg) / guess.gamma_deg for limit in limits_deg)
        start += [guess.alpha, guess.beta, 0, 0]
        bounds += [(LOWEST_ALPHA, 2), (-1, 1), (-1.5, 1.5), (max(lowest, -5), min(highest, 5))]
    best = minimize(
        _cost_and_gradient,
        start,
        args=(np.append(values_deg, cut_off[0]), cut_off[1], guesses, 1 / (outlier_range_deg or np.inf)),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-5 / math.sqrt(len(values_deg)), "gtol": 1e-4, "maxcor": 20},
    ).x
    laws = _laws(best, guesses)
    return [law if law.alpha < 2 else replace(law, beta=0.0) for law in laws], float(best[0])


def _laws(parameters: Array, guesses: list[StableLaw]) -> list[StableLaw]:
    return [
        StableLaw(alpha, beta, guess.gamma_deg * math.exp(scale), guess.delta_deg + guess.gamma_deg * shift)
        for guess, (alpha, beta, scale, shift) in zip(
            guesses, parameters[2:].reshape(-1, 4).tolist(), strict=True
        )
    ]


def _cost_and_gradient(
    parameters: Array, values_deg: Array, cut_weights: Array, guesses: list[StableLaw], outlier_density: float
) -> tuple[float, Array]:
    """The mean negative log-likelihood. The outliers' share enters by its root, which conditions it.

    The last values are no data: with `cut_weights`, they integrate the cut-off part of the first law.
    """
    first_share, root_share = parameters[:2]
    regular, densities, changes = 1 - root_share**2, np.zeros((2, len(values_deg))), []
    shares = np.array([first_share, 1 - first_share])
    count = len(values_deg) - len(cut_weights)
    is_data = np.arange(len(values_deg)) < count
    # The lower law gets no credit for what lies far past the upper one, or outliers would become its tail.
    in_reach = values_deg <= guesses[-1].delta_deg + LOWER_LAW_REACH * guesses[-1].gamma_deg
    counted = [in_reach | (len(guesses) == 1), is_data]
    for index, (law, guess) in enumerate(zip(_laws(parameters, guesses), guesses, strict=True)):
        standard = (values_deg - law.delta_deg) / law.gamma_deg
        beta_nudge = -math.copysign(NUDGE, law.beta)
        (density, nudged_alpha, nudged_beta), slope = _standard_densities(
            standard, law.alpha - np.array([0, NUDGE, 0]), law.beta + np.array([0, 0, beta_nudge])
        )
        scale = counted[index] / law.gamma_deg
        densities[index] = scale * (np.maximum(density, 0) + 1e-7 / (1 + standard**2))
        scale *= regular * shares[index]
        changes += [
            scale / NUDGE * (density - nudged_alpha),
            scale / beta_nudge * (nudged_beta - density),
            -scale * (density + slope * standard),
            -scale * guess.gamma_deg / law.gamma_deg * slope,
        ]
    mixed = shares @ densities
    outliers = outlier_density * is_data
    likelihood = regular * mixed + root_share**2 * outliers
    changes = [regular * (densities[0] - densities[1]), 2 * root_share * (outliers - mixed), *changes]
    kept = 1 - likelihood[count:] @ cut_weights
    cost = math.log(kept) - np.log(likelihood[:count]).sum() / count
    return cost, -np.array(changes) @ np.append(1 / count / likelihood[:count], cut_weights / kept)


def _standard_densities(x: Array, alphas: Array, betas: Array) -> tuple[Array, Array]:
    """The densities of several standard laws at `x`, of shape (laws, n), and the first one's slope."""
    alpha, beta = np.where(alphas == 1, 1 + 1e-9, alphas)[:, None], betas[:, None]
    frequencies = FREQUENCIES[: int(32 ** (1 / alphas.min()) / FREQUENCIES[1])]
    powers = frequencies**alpha
    spectrum = np.exp(-powers + 1j * beta * np.tan(np.pi / 2 * alpha) * (frequencies - powers))
    grid = np.fft.irfft(spectrum, GRID_POINTS) / GRID_STEP

    near = np.clip(x, -TAILS_FROM, TAILS_FROM)
    cells, part = np.divmod(near / GRID_STEP, 1)
    a, b, c, d = grid[:, cells.astype(np.intp) + np.arange(-1, 3)[:, None]].swapaxes(0, 1)
    cubic, square = (d - a) / 6 + (b - c) / 2, (a + c) / 2 - b
    linear = c - b - square - cubic
    density = b + part * (linear + part * (square + part * cubic))
    slope = (linear[0] + part * (2 * square[0] + 3 * part * cubic[0])) / GRID_STEP

    # The transform is periodic, so the power tails of its neighbours reach in and must be taken off.
    tail = np.array([[math.gamma(1 + one) * math.sin(np.pi / 2 * one) / np.pi] for one in alphas])
    for side in (1, -1):
        farther = (1.5 * PERIOD) ** -alpha / (alpha * PERIOD)
        density -= tail * (1 + side * beta) * ((PERIOD + side * near) ** (-1 - alpha) + farther)
    far = np.flatnonzero(near != x)
    if far.size:
        # The law goes on as a power from where the grid ends, so the likelihood has no step.
        density[:, far] *= (near[far] / x[far]) ** (1 + alpha)
        slope[far] = -(1 + alphas[0]) * density[0, far] / x[far]
    return density, slope

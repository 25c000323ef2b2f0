"""Alpha-stable laws in Nolan's S0 form: their density, and a fast maximum-likelihood fit."""

import math
from dataclasses import dataclass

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


def fit_stable(values_deg: Array, outlier_range_deg: float | None = None) -> StableLaw:
    """The most likely law for the values.

    With `outlier_range_deg`, a fitted share of them is taken as spread evenly over a range of that
    length, so that a few wrong values do not pass for a heavy tail.
    """
    from scipy.optimize import minimize

    values_deg = np.asarray(values_deg, float)
    if values_deg.size < 5 or not np.isfinite(values_deg).all():
        raise InputError("a stable law needs at least 5 values, all of them finite")
    lower, median, upper = np.percentile(values_deg, [25, 50, 75])
    # Values that are all alike get a narrow law, which has a density.
    spread = max((upper - lower) / 2, 1e-3 * abs(median), 1e-6)
    outlier_density = spread / outlier_range_deg if outlier_range_deg else 0.0
    largest_share = LARGEST_OUTLIER_SHARE if outlier_range_deg else 0.0
    alpha, beta, log_gamma, delta, _ = minimize(
        _cost_and_gradient,
        [1.6, 0.0, 0.0, 0.0, math.sqrt(largest_share / 10)],
        args=((values_deg - median) / spread, outlier_density),
        jac=True,
        method="L-BFGS-B",
        bounds=[(LOWEST_ALPHA, 2), (-1, 1), (-2, 2), (-5, 5), (largest_share / 50, math.sqrt(largest_share))],
        options={"ftol": 1e-7, "gtol": 1e-4},
    ).x.tolist()
    beta = beta if alpha < 2 else 0.0
    return StableLaw(alpha, beta, float(spread * math.exp(log_gamma)), float(median + spread * delta))


def _cost_and_gradient(parameters: Array, values: Array, outlier_density: float) -> tuple[float, Array]:
    """The mean negative log-likelihood. The outliers' share enters by its root, which conditions it."""
    alpha, beta, log_gamma, delta, root_share = parameters
    gamma, share = math.exp(log_gamma), root_share**2
    standard = (values - delta) / gamma
    beta_nudge = -math.copysign(NUDGE, beta)
    (density, nudged_alpha, nudged_beta), slope = _standard_densities(
        standard, np.array([alpha, alpha - NUDGE, alpha]), np.array([beta, beta, beta + beta_nudge])
    )
    scale = (1 - share) / gamma
    likelihood = scale * np.maximum(density, 0) + share * outlier_density + 1e-7 / (1 + standard**2)
    changes = np.array(
        [
            scale * (density - nudged_alpha) / NUDGE,
            scale * (nudged_beta - density) / beta_nudge,
            -scale * (density + slope * standard),
            -scale * slope / gamma,
            2 * root_share * (outlier_density - density / gamma),
        ]
    )
    return -np.log(likelihood).sum() / len(values), changes @ (-1 / len(values) / likelihood)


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

"""A conditional logit with a normal prior: which of several options was taken, from their features."""

from dataclasses import dataclass

import numpy as np

from gazemodel.arrays import Array

MOST_STEPS = 25
LEAST_GAIN = 2e-3  # In nats for each choice. A step that promises less is the last.


@dataclass(frozen=True, eq=False)
class Choices:
    """`features` has the shape (choices, options, parameters), and option 0 is the one that was taken."""

    features: Array
    possible: Array
    prior_precisions: Array

    def most_probable(self) -> tuple[Array, Array]:
        """The parameters, by Newton's method, and one choice's information about them."""
        count, _, width = self.features.shape
        parameters = np.zeros(width)
        for _ in range(MOST_STEPS):
            chances, expected, gradient = self._gradient(parameters)
            spread = self.features - expected[:, None]
            spread *= np.sqrt(chances)[..., None]
            information = (spread.reshape(-1, width).T @ spread.reshape(-1, width)).astype(float)
            step = np.linalg.solve(information + np.diag(self.prior_precisions), gradient)
            gain = step @ gradient / count
            parameters += step / (1 + gain / 2)  # Damped while far from the top.
            if gain < LEAST_GAIN:
                break
        return parameters, information / count

    def refitted(self, parameters: Array, information: Array, kept: Array) -> Array:
        """The best parameters with all but the `kept` ones at zero. It spares the costly information."""
        count = len(self.features)
        curvature = information * count + np.diag(self.prior_precisions)
        inverse, fit = np.linalg.inv(curvature[np.ix_(kept, kept)]), np.zeros_like(parameters)
        fit[kept] = inverse @ (curvature @ parameters)[kept]
        for _ in range(MOST_STEPS):
            gradient = self._gradient(fit)[2][kept]
            gain = gradient @ inverse @ gradient / count
            fit[kept] += 0.7 * inverse @ gradient / (1 + gain)  # Damped, since the curvature is borrowed.
            if gain < LEAST_GAIN:
                break
        return fit

    def _gradient(self, parameters: Array) -> tuple[Array, Array, Array]:
        """Each option's chance, each choice's expected features, and the log posterior's gradient."""
        scores = self.features.reshape(-1, len(parameters)) @ parameters.astype(np.float32)
        scores = np.where(self.possible, scores.reshape(self.possible.shape), -np.inf)
        chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        chances /= chances.sum(axis=1, keepdims=True)
        expected = (chances[:, None] @ self.features)[:, 0]
        surprise = (self.features[:, 0] - expected).sum(axis=0, dtype=float)
        return chances, expected, surprise - self.prior_precisions * parameters

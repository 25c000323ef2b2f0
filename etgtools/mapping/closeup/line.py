"""Search for a patch along its epipolar line, at every slant that its surface may have."""

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.patch import CROSS, REACH_PX, Template, disc, fit_through, soft_detail, zoom
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.surfaces.epipolar import Epipolar
from gazemodel.arrays import Array
from gazemodel.scene import normalised

RADIUS_PX, SPACING_PX = 9, 6
ROWS = 5  # Of the grid, which leaves a margin for filtering and for errors of the line.
OFF_LINE_PX = (-1, 0, 1)
NEAR_LINE_RAD = np.radians(0.7)
MOST_ZOOM = 2.8
# A slanted surface is stretched along the line and sheared across it. These take the strip to the patch.
SLANTS = np.array(
    [
        [[stretch, shear * stretch**0.5, 0], [0, 1, 0], [0, 0, 1]]
        for stretch in (0.42, 0.56, 0.75, 1, 1.33, 1.78, 2.37)
        for shear in (-1.2, -0.75, -0.35, 0, 0.35, 0.75, 1.2)
    ],
    np.float32,
)
SLANT_COSTS = 0.05 * np.hypot(np.log(SLANTS[:, 0, 0]), SLANTS[:, 0, 1])
_DISC = disc(RADIUS_PX)
_SLANTED = tuple(np.ascontiguousarray((SLANTS @ _DISC)[:, axis] + REACH_PX) for axis in (0, 1))


class Line:
    """A patch's line on the picture, in Mercator's projection about the epipole, which keeps shapes.

    The patch's x must run along its line in the frame. `guess` is a direction near which it is expected.
    """

    def __init__(self, epipolar: Epipolar, axes: Array, guess: Array) -> None:
        self._pole = normalised(epipolar.matrix @ epipolar.epipole)
        here, right, below = normalised(
            np.array([(0, 0, 1), (1, 0, 1), (0, 1, 1)]) @ (epipolar.matrix @ axes).T
        )
        self._out = normalised(here - (here @ self._pole) * self._pole)
        self._round = np.cross(self._pole, self._out)
        # The angle about the pole is all that both views share, and so it alone sets the scale.
        self._turn_rad = float(np.arctan2(below @ self._round, below @ self._out))
        self._step = abs(self._turn_rad) * float(
            np.sign((right - here) @ (self._pole - here * (here @ self._pole)))
        )
        if abs(guess @ self._round) < NEAR_LINE_RAD:  # Then it knows the line better than the lens does.
            self._out = normalised(guess - (guess @ self._pole) * self._pole)
            self._round = np.cross(self._pole, self._out)
        self._start = float(np.arctanh(np.clip(guess @ self._pole, -0.9999, 0.9999)))

    def directions(self, x_px: Array, y_px: Array) -> Array:
        heights, turns = (self._start + self._step * x_px).clip(-9, 9), self._turn_rad * y_px
        around = np.cos(turns)[..., None] * self._out + np.sin(turns)[..., None] * self._round
        return around / np.cosh(heights)[..., None] + np.tanh(heights)[..., None] * self._pole

    def zooms(self, x_px: Array) -> Array:
        """How much larger a thing there looks on the picture than in the frame."""
        return abs(self._step) * tuned.CLOSE_FOCAL_PX / np.cosh((self._start + self._step * x_px).clip(-9, 9))


def along_line(
    window: Template,
    line: Line,
    reference: Reference,
    viewing: ViewGeometry,
    near_x_px: float,
    reach_px: int,
    count: int,
) -> Array:
    """The fits of the best few peaks within `reach_px` of the window's pixels from the guess."""
    scene, scale = viewing.scene, window.scale
    x_px = np.arange(-reach_px, reach_px + 1, SPACING_PX, dtype=float)
    centres_px = viewing.near_px(line.directions(scale * x_px, np.zeros(1)), near_x_px)
    zooms = line.zooms(scale * x_px)
    possible = scene.contains(centres_px) & (zooms < MOST_ZOOM) & (zooms > 1 / MOST_ZOOM)
    if not possible.any():
        return np.empty((0, 3, 3))
    first, last = np.flatnonzero(possible)[[0, -1]]
    x_px = x_px[0] + SPACING_PX * np.arange(first - 3, last + 4)
    y_px = SPACING_PX * (np.arange(ROWS + 2) - (ROWS + 1) / 2)
    lookup_px = viewing.near_px(line.directions(scale * x_px, scale * y_px[:, None]), near_x_px)
    lookup_px = np.fmin(np.fmax(lookup_px, -1e5), 1e5).astype(np.float32)
    step_px = scale * np.median(zooms[possible]) * scene.focal_px / tuned.CLOSE_FOCAL_PX
    strip = soft_detail(reference.sampled(lookup_px, SPACING_PX, step_px, scene.wraps))

    columns = np.arange(RADIUS_PX, strip.shape[1] - RADIUS_PX)
    rows = len(strip) // 2 + np.array(OFF_LINE_PX)
    offsets = (_DISC[1] * strip.shape[1] + _DISC[0]).astype(int)
    theirs = strip.ravel()[(rows[:, None] * strip.shape[1] + columns).reshape(-1, 1) + offsets]
    ours, weights = (cv2.remap(each, *_SLANTED, cv2.INTER_LINEAR) for each in (window.detail, window.weights))
    weights /= weights.sum(axis=1, keepdims=True)
    ours *= weights / np.sqrt(np.vecdot(ours * ours, weights) + tuned.PLAIN_ENERGY)[:, None]
    scores = theirs @ ours.T / np.sqrt((theirs * theirs) @ weights.T + tuned.PLAIN_ENERGY) - SLANT_COSTS
    scores = scores.reshape(len(rows), len(columns), -1)
    best, fits = scores.max(axis=(0, 2)), list[Array]()
    best[~possible[(first - 2 + columns // SPACING_PX).clip(first, last)]] = 0
    while len(fits) < count and best.max() > tuned.CHANCE_CORRELATION:
        column = int(best.argmax())
        row, slant = divmod(int(scores[:, column].argmax()), len(SLANTS))
        centre = (np.array([columns[column], rows[row]]) + 0.5) / SPACING_PX + 0.5
        places = (centre + CROSS[None, :, :2] / SPACING_PX).astype(np.float32)
        fit = fit_through(cv2.remap(lookup_px, places, None, cv2.INTER_LINEAR)[0])
        fits.append(fit @ np.linalg.inv(SLANTS[slant]) @ zoom(1 / scale))
        best[max(0, column - 3) : column + 4] = 0
    return np.reshape(fits, (-1, 3, 3))

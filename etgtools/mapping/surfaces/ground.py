"""Search for a level surface below a panorama's horizon, such as a pavement or a floor.

From a step aside it looks so sheared that neither keypoints nor the sweep find it. But the epipolar lines and
the horizon leave only its depth unknown. It is kept like any other surface, if its detail matches.
"""

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import nearest_rotation
from etgtools.mapping.surfaces.detail import homogeneous
from etgtools.mapping.surfaces.epipolar import Epipolar
from etgtools.mapping.surfaces.finding import Surfaces
from etgtools.mapping.surfaces.surface import Surface
from gazemodel.arrays import Array
from gazemodel.scene import normalised

LEAST_DROP = 0.12  # Seven degrees below the horizon.
FEWEST_NODES, SEED_NODES = 30, 50
STEP_PX, MOST_TRIES = 7, 12  # A try finds what is within half of a step.


def seek_ground(surfaces: Surfaces) -> bool | None:
    """Add it to the surfaces. Whether it was found, or None if too little is unexplained down there."""
    frame, epipolar = surfaces.frame, surfaces.grower.epipolar
    assert epipolar is not None
    turn, shift, slope = _split(epipolar)
    drops = homogeneous(frame.plane[1:-1, 1:-1]) @ turn[1]
    unexplained = surfaces.unexplained & (drops > LEAST_DROP)
    crowding = cv2.blur(unexplained.astype(np.float32), (5, 5)) * unexplained
    if len(nodes := np.argwhere(crowding > 0.7)) < FEWEST_NODES:
        return None
    centre = np.unravel_index(cv2.blur(crowding, (9, 9)).argmax(), crowding.shape)
    nodes = nodes[np.argsort(np.hypot(*(nodes - centre).T))[:SEED_NODES], ::-1]
    parallax = float(slope @ homogeneous(frame.plane_at(surfaces.found[0].nodes).mean(axis=0)))
    step = STEP_PX / frame.focal_px / drops[nodes[:, 1], nodes[:, 0]].mean()
    guesses = (
        Surface.guessed(turn + nearness * np.outer(shift, turn[1]), nodes)
        for nearness in _nearnesses(parallax, step)
    )
    tries = (surfaces.grown(guess, 1, tuned.KEPT_EVIDENCE / 2, 1) for guess in guesses)
    best = max(filter(None, tries), key=lambda surface: surface.evidence, default=None)
    # One paving stone is like the next, so it takes as much evidence as a place that is found afresh.
    return bool(best and surfaces.add(best, 4, tuned.FRESH_EVIDENCE))


def _split(epipolar: Epipolar) -> tuple[Array, Array, Array]:
    """The plane's matrix as `turn + outer(shift, slope)`, where `turn` is a rotation."""
    matrix, epipole = epipolar.matrix, epipolar.epipole
    shift = normalised(matrix @ epipole)
    across = (np.eye(3) - np.outer(shift, shift)) @ matrix @ (np.eye(3) - np.outer(epipole, epipole))
    scale = np.linalg.norm(across) / np.sqrt(2)
    turn = nearest_rotation(across / scale + np.outer(shift, epipole))
    return turn, shift, (matrix / scale - turn).T @ shift


def _nearnesses(parallax: float, step: float) -> Array:
    """The distance moved over the camera's height, for a main surface with this parallax."""
    least, most = abs(parallax) * np.array(tuned.WALL_OVER_HEIGHT) + (0, step)
    return np.sign(parallax) * np.linspace(least, most, min(int((most - least) / step) + 1, MOST_TRIES))

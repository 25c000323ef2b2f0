"""Propose level surfaces below the horizon: a pavement, a floor, a table's top.

From a step aside they look so sheared that neither keypoints nor the sweep find them.
"""

import numpy as np

from etgtools.mapping.geometry.rotations import nearest_rotation
from etgtools.mapping.surfaces.epipolar import Epipolar
from gazemodel.arrays import Array
from gazemodel.scene import normalised


def turn_of(epipolar: Epipolar) -> tuple[Array, Array]:
    """The rotation that takes far things from the frame to the picture, and the epipole on the picture."""
    ours, theirs = epipolar.epipole, normalised(epipolar.matrix @ epipolar.epipole)
    across = (np.eye(3) - np.outer(theirs, theirs)) @ epipolar.matrix @ (np.eye(3) - np.outer(ours, ours))
    scale = np.linalg.norm(across) / np.sqrt(2)
    turn = nearest_rotation(across / scale + np.outer(theirs, ours))
    return turn, theirs, (epipolar.matrix / scale - turn).T @ theirs

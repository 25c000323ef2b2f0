"""The control model: Itti, Koch and Niebur's (1998) scanpath over the saliency map."""

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene.rasters import row_pitches_deg
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.settings import SimulationSettings


def winner_take_all(
    prepared: PreparedScene, count: int, settings: SimulationSettings = SimulationSettings()
) -> Array:
    """Fixate the most salient place, inhibit the focus of attention round it, and repeat: shape (count, 2).

    It sees the whole scene and draws nothing at random. Once everything is inhibited it starts again.
    """
    grid, radius_deg = prepared.grid, settings.focus_deg(prepared.scene)
    left, pitches_deg = np.where(grid.seen_mask(), prepared.saliency, np.float32(-1)), row_pitches_deg(grid)
    every_column = np.arange(grid.width_px)
    winners: list[Array] = []
    while len(winners) < count and left.flat[best := int(left.argmax())] >= 0:
        row, column = divmod(best, grid.width_px)
        winners.append(np.array([column, row], np.float32))
        rows = np.flatnonzero(np.abs(pitches_deg - pitches_deg[row]) <= radius_deg)
        # No column is within reach unless its place in the winner's row is within twice that.
        row_px = np.stack(np.broadcast_arrays(every_column, row), axis=-1).astype(np.float32)
        columns = every_column[grid.distance_deg(winners[-1], row_px) <= 2.01 * radius_deg]
        near_px, near = (
            np.stack(np.meshgrid(columns, rows), axis=-1).astype(np.float32),
            np.ix_(rows, columns),
        )
        left[near] = np.where(grid.distance_deg(winners[-1], near_px) <= radius_deg, -1, left[near])
    return grid.rescaled(np.resize(winners, (count, 2)), prepared.scene)

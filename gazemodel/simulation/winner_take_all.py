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
    columns = np.arange(grid.width_px, dtype=np.float32)
    winners: list[Array] = []
    while len(winners) < count and left.flat[best := int(left.argmax())] >= 0:
        row, column = divmod(best, grid.width_px)
        winners.append(np.array([column, row], np.float32))
        rows = np.flatnonzero(np.abs(pitches_deg - pitches_deg[row]) <= radius_deg)
        band_px = np.stack(np.meshgrid(columns, rows.astype(np.float32)), axis=-1)
        left[rows] = np.where(grid.distance_deg(winners[-1], band_px) <= radius_deg, -1, left[rows])
    return grid.rescaled(np.resize(winners, (count, 2)), prepared.scene)

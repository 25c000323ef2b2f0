"""Lines that are drawn on a picture whose edges may join."""

import numpy as np

from gazemodel.arrays import Array
from gazemodel.scene.geometry import Scene


def split_at_seam(scene: Scene, from_px: Array, to_px: Array) -> Array:
    """Segments of shape (n, 2, 2) that join the points the short way round.

    One that crosses the seam appears twice, running off each edge. Those with an unknown end are left out.
    """
    segments = np.stack([from_px, to_px], axis=1).astype(float)
    segments = segments[np.isfinite(segments).all(axis=(1, 2))]
    if not scene.wraps:
        return segments
    jump_px = np.round((segments[:, 1, 0] - segments[:, 0, 0]) / scene.width_px) * scene.width_px
    segments[:, 1, 0] -= jump_px
    arriving = segments[jump_px != 0]
    arriving[:, :, 0] += jump_px[jump_px != 0, None]
    return np.concatenate([segments, arriving])

"""What a mapping says of single frames: the gaze on each, and its outline on the picture."""

import numpy as np
import pandas as pd

from etgtools.mapping import Track
from etgtools.processing.result import Mapping
from gazemodel.arrays import Array

GAZE_WITHIN_MS = 25
CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
OUTLINE = np.linspace(CORNERS[:-1], CORNERS[1:], 8, axis=1).reshape(-1, 2)  # In frame widths and heights.


def samples_at(gaze: pd.DataFrame, video_time_ms: Array) -> pd.DataFrame:
    """The row of the gaze table nearest to each of these rising times; an empty one if none is near."""
    near = gaze["video_time_ms"].between(*video_time_ms[[0, -1]] + (-GAZE_WITHIN_MS, GAZE_WITHIN_MS))
    times, samples = pd.DataFrame({"video_time_ms": video_time_ms}), gaze[near].sort_values("video_time_ms")
    return pd.merge_asof(times, samples, on="video_time_ms", direction="nearest", tolerance=GAZE_WITHIN_MS)


def frame_outlines(mapping: Mapping, frames: Array) -> list[Array]:
    """The edge of each frame as a closed line on its picture; no points for a frame that is not located."""
    outlines: dict[int, Array] = {}
    for name, rows in pd.Series(frames).groupby(mapping.frame_locations[frames]).indices.items():
        found = _outlines(mapping.tracks[name], frames[rows], mapping.plan.settings.max_error_deg)
        outlines |= dict(zip(rows, found, strict=True))
    return [outlines[row] for row in range(len(frames))]


def _outlines(track: Track, frames: Array, max_error_deg: float) -> list[Array]:
    camera, count, video_time_ms = track.camera, len(frames), track.head.times_ms[frames]
    # A frame is located if any part of it is, so some points inside it are placed too.
    rays = camera.to_rays(np.vstack([OUTLINE, 0.3 + 0.4 * CORNERS]) * camera.size_px - 0.5)
    placed = track.place_smoothly(video_time_ms.repeat(len(rays)), np.tile(rays, (count, 1)))
    located = placed.error_deg.reshape(count, -1).min(axis=1) <= max_error_deg
    outlines = placed.pano_px.reshape(count, -1, 2)[:, : len(OUTLINE)]
    return [
        outline if is_located else outline[:0] for outline, is_located in zip(outlines, located, strict=True)
    ]

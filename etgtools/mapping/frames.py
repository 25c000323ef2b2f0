"""Each frame's homography, and the view of the panorama that it maps onto."""

from dataclasses import replace

import numpy as np
import pandas as pd

from etgtools.mapping.geometry.rotations import level_axes
from etgtools.mapping.status import judged
from etgtools.mapping.track import Track
from gazemodel.arrays import Array
from gazemodel.scene import to_yaw_pitch

PROBES = np.array([(x, y) for y in (-0.3, 0, 0.3) for x in (-0.3, 0, 0.3)])  # In frame widths and heights.
CENTRE = 4
CHUNK_FRAMES = 3000  # Keeps memory level over a long video.
HOMOGRAPHY_COLUMNS = [f"h{row}{column}" for row in (1, 2, 3) for column in (1, 2, 3)]


def frame_table(track: Track, max_error_deg: float = 1.0, frames: Array | None = None) -> pd.DataFrame:
    """A row for each frame, or each of `frames`, with its centre's position and its best part's error.

    `h11` to `h33` take frame pixels to a flat picture's pixels. On a panorama they lead to a level pinhole
    view of the frame's size, with focal length `view_focal_px`, aimed at `view_yaw_deg`, `view_pitch_deg`.
    """
    frames = np.arange(len(track.head.times_ms)) if frames is None else frames
    parts = [
        _rows(track, part, max_error_deg) for part in np.array_split(frames, len(frames) // CHUNK_FRAMES + 1)
    ]
    table = pd.concat(parts, ignore_index=True).set_axis(pd.Index(frames))
    counts = pd.Series({frame: len(matches) for frame, matches in track.matches.items()}, dtype="Int64")
    table.insert(table.columns.get_loc("view_yaw_deg"), "matches", counts)
    return table


def _rows(track: Track, frames: Array, max_error_deg: float) -> pd.DataFrame:
    camera, times_ms = track.camera, track.head.times_ms[frames]
    size_px = np.array([camera.width_px, camera.height_px])
    probes_px = (size_px - 1) / 2 + PROBES * size_px
    rays = track.viewing.rays(probes_px[None], track.head.spins[frames, None])
    placed = track.place_smoothly(times_ms.repeat(len(PROBES)), rays.reshape(-1, 3))
    # A frame is located if any part of it is: its middle may be sky, or the wall beside a picture.
    errors_deg, middle = placed.error_deg.reshape(-1, len(PROBES)).min(axis=1), np.s_[CENTRE :: len(PROBES)]
    centres = replace(placed[middle], error_deg=errors_deg)
    table = judged(track, times_ms, centres, max_error_deg)
    table.insert(0, "time_ms", times_ms)
    table.insert(0, "frame", frames)

    targets_px = placed.pano_px.reshape(-1, len(PROBES), 2)
    view = pd.DataFrame(np.nan, table.index, ["view_yaw_deg", "view_pitch_deg", "view_focal_px"])
    if not track.scene.is_flat:
        yaw, pitch = to_yaw_pitch(centres.directions)
        view[:] = np.column_stack([np.degrees(yaw), np.degrees(pitch), np.full_like(yaw, camera.focal_px[0])])
        local = placed.directions.reshape(-1, len(PROBES), 3) @ level_axes(centres.directions)
        targets_px = (
            local[..., :2] / np.maximum(local[..., 2:], 1e-3) * camera.focal_px[0] + (size_px - 1) / 2
        )
    view[HOMOGRAPHY_COLUMNS] = _homographies(probes_px, targets_px, size_px[0]).reshape(-1, 9)
    view[errors_deg > max_error_deg] = np.nan
    return table.join(view)


def _homographies(source_px: Array, targets_px: Array, scale_px: float) -> Array:
    """Least squares from one set of points to each of many; OpenCV would need a call for each."""
    known = np.isfinite(targets_px.sum(axis=2, keepdims=True))
    targets = np.where(known, targets_px, 0) / scale_px
    source = np.column_stack([source_px / scale_px, np.ones(len(source_px))])
    design = np.zeros((*targets.shape, 8))
    design[:, :, 0, :3], design[:, :, 1, 3:6] = source, source
    design[..., 6:] = -targets[..., None] * source[:, None, :2]
    design = (design * known[..., None]).reshape(len(targets), -1, 8)
    normal = design.swapaxes(1, 2) @ design
    # Points behind a flat picture are unknown, and those beside it are far off: too few may be left to solve.
    normal += (1e-12 + 1e-14 * normal.max(axis=(1, 2), keepdims=True)) * np.eye(8)
    solved = np.linalg.solve(normal, design.swapaxes(1, 2) @ targets.reshape(len(targets), -1, 1))[..., 0]
    scales = np.array([scale_px, scale_px, 1])
    solved[known.sum(axis=(1, 2)) < 5] = np.nan
    return np.pad(solved, ((0, 0), (0, 1)), constant_values=1).reshape(-1, 3, 3) * scales[:, None] / scales

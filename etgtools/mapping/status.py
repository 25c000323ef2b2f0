"""Which positions to stand behind, and the reason for each that we do not."""

import numpy as np
import pandas as pd

from etgtools.mapping import tuned
from etgtools.mapping.track import Placed, Track
from gazemodel.arrays import Array
from gazemodel.fixations import BRIDGED, MATCHED, NOT_LOCATED, OCCLUDED, OUTSIDE
from gazemodel.scene import angle_between_deg

UNKNOWN_DEG = 15.0  # With more error than this, a guess is no better than none.


def judged(track: Track, video_time_ms: Array, placed: Placed, max_error_deg: float) -> pd.DataFrame:
    """`pano_x, pano_y, status, error_deg, reason` for each placed ray."""
    scene, error_deg = track.scene, placed.error_deg
    on_picture, trusted = scene.contains(placed.pano_px), error_deg <= max_error_deg
    nearest_px = np.clip(np.nan_to_num(placed.pano_px), 0, (scene.width_px - 1, scene.height_px - 1))
    beyond_deg = angle_between_deg(placed.directions, scene.to_directions(nearest_px))
    outside = ~on_picture & (trusted | ((beyond_deg > 3 * error_deg) & (error_deg < UNKNOWN_DEG)))
    unfilmed = track.head.unseen_deg2(video_time_ms) > max_error_deg**2 / 2
    differs = on_picture & (placed.likeness < tuned.OCCLUDED_LIKENESS)
    # In order of precedence.
    cases = [
        (outside, OUTSIDE, "off the panorama"),
        (differs & unfilmed, NOT_LOCATED, "no video at this time"),
        (
            differs & (placed.agreement >= tuned.FAIR_AGREEMENT),
            OCCLUDED,
            "the picture shows something else there",
        ),
        (differs, NOT_LOCATED, "most of the view is unlike the picture"),
        (trusted & placed.matched, MATCHED, ""),
        (trusted, BRIDGED, ""),
        (unfilmed, NOT_LOCATED, "no video at this time"),
        (error_deg >= UNKNOWN_DEG, NOT_LOCATED, "view not found on the panorama"),
        (placed.matched, NOT_LOCATED, "too few matches near this point"),
        (np.ones_like(outside), NOT_LOCATED, "too far from a matched frame"),
    ]
    conditions, statuses, reasons = zip(*cases, strict=True)
    case = np.argmax(conditions, axis=0)
    pano_x, pano_y = np.where((trusted & on_picture & ~differs)[:, None], placed.pano_px, np.nan).T
    return pd.DataFrame(
        {
            "pano_x": pano_x,
            "pano_y": pano_y,
            "status": pd.array(statuses, dtype="str")[case],
            "error_deg": np.where(error_deg < UNKNOWN_DEG, error_deg, np.nan),
            "reason": pd.array(reasons, dtype="str")[case],
        }
    )

"""Tell the gaze that a correction was made on from other gaze under the same name.

A few samples are kept rather than the file's digest, so that the same gaze may be exported or saved again.
"""

import numpy as np
import pandas as pd

from etgtools.corrections.entries import GazeSignature

SIGNATURE_COLUMNS = ["time_ms", "x_px", "y_px"]
SIGNATURE_SHARES = (0.25, 0.5, 0.75)
SAME_TIME_MS = 20
SAME_PLACE_PX = 3


def gaze_signature(samples: pd.DataFrame) -> GazeSignature | None:
    """Samples from across an untrimmed export, before any offset."""
    seen = samples[SIGNATURE_COLUMNS].dropna().to_numpy(float).round(1).tolist()
    return tuple(tuple(seen[int(share * len(seen))]) for share in SIGNATURE_SHARES) if seen else None


def has_signature(samples: pd.DataFrame, signature: GazeSignature | None) -> bool:
    """Whether most of the signature is among these samples. A correction without one holds for all gaze."""
    if not signature:
        return True
    time_ms, found = samples["time_ms"].to_numpy(), 0
    for mark_ms, x_px, y_px in signature:
        near = samples.iloc[slice(*time_ms.searchsorted([mark_ms - SAME_TIME_MS, mark_ms + SAME_TIME_MS]))]
        found += bool((np.hypot(near["x_px"] - x_px, near["y_px"] - y_px) <= SAME_PLACE_PX).any())
    return found > len(signature) / 2

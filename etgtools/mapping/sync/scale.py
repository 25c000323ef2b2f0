"""Notice a video that was scaled after filming, where the export does not state the size of its frames."""

import numpy as np

from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.sync.counter_rotation import SamplePairs
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array

GAINS = 1.06 ** np.arange(-14, 17)
LATES_MS = np.arange(-500, 501, 25.0)
MOST_PAIRS = 600
LEAST_SCALE = 1.15  # Or its inverse. Looking at near things raises the reflex's gain a little.
LEAST_EVIDENCE = 10  # In pairs made still.


def gaze_scale(head: HeadMotion, camera: Camera, times_ms: Array, gaze_px: Array) -> float | None:
    """How many times larger the gaze's frames are than the video's, if they clearly differ.

    In the wrong pixels two things go wrong by that same factor: the gaze gathers off the frame's middle, and
    the eye seems to turn more than the head that it turns against. Either may happen by itself.
    """
    if len(gaze_px) < 3 or len(head.times_ms) < 10:
        return None
    right, down = np.log(np.median(gaze_px, axis=0).clip(min=1) / [camera.width_px / 2, camera.height_px / 2])
    if abs(right) < np.log(LEAST_SCALE) or right * down < 0:
        return None
    pairs = SamplePairs(head, times_ms, camera.to_rays(gaze_px))
    rows = np.arange(0, len(pairs.starts_ms), len(pairs.starts_ms) // MOST_PAIRS + 1)
    counts = np.array([pairs.still_counts(LATES_MS, rows, gain) for gain in GAINS])
    evidence = counts.max(axis=1) - np.median(counts, axis=1)
    gain = float(GAINS[evidence.argmax()])
    is_clear = evidence.max() > max(LEAST_EVIDENCE, 1.2 * evidence[np.argmin(np.abs(GAINS - 1))])
    agrees = np.log(gain) * np.sign(right) > np.log(LEAST_SCALE) and np.log(gain) / right < 1.5
    return gain if is_clear and agrees else None

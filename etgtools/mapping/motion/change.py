"""Whether anything has happened between two frames, other than a slight turn of the head."""

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array

WIDTH_PX = 160
_AROUND = np.ones((3, 3), np.uint8)


def changed_share(before: Array, now: Array, turn: Array, camera: Camera) -> float:
    """Of the grey frame `now`, whose rays `turn` takes to those of the one `before`."""
    small = camera.resized(WIDTH_PX, round(WIDTH_PX * camera.height_px / camera.width_px))
    (focal_x, focal_y), (centre_x, centre_y) = small.focal_px, small.centre_px
    lens = np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]])
    old, new = (shrunk(grey, small.size_px) for grey in (before, now))
    # Exposure changes every level, but not their order.
    levels = np.interp(_ranks(new), _ranks(old), np.arange(256)).round().astype(np.uint8)
    new = cv2.LUT(new, levels)
    flags, warp = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, lens @ turn @ np.linalg.inv(lens)
    old = cv2.warpPerspective(old, warp, small.size_px, new.copy(), flags, cv2.BORDER_TRANSPARENT)
    # An edge may have moved by a pixel, as the head's turn and the lens are known only roughly.
    beyond = cv2.max(cv2.subtract(new, cv2.dilate(old, _AROUND)), cv2.subtract(cv2.erode(old, _AROUND), new))
    return float(np.mean(cv2.medianBlur(beyond, 3) > tuned.CHANGED_LEVELS))


def _ranks(grey: Array) -> Array:
    """For each level, how many pixels are darker, with ties counted half."""
    counts = np.bincount(grey.ravel(), minlength=256)
    return np.cumsum(counts) - counts / 2

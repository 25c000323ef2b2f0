"""Tiny synthetic videos whose frames show their own number."""

from fractions import Fraction

import av
import numpy as np


def write_video(path, count=12, codec="libx264", options=None, first=0, step=1, prepare=lambda stream: None):
    """25 frames a second, unless `step` is more. The top left corner is white."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25, options or {})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 96, 72, "yuv420p"
        prepare(stream)
        for index in range(count):
            pixels = np.full((72, 96, 3), 4 * (first + index), np.uint8)
            pixels[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = index * step, Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def number_of(rgb):
    return round(np.median(rgb) / 4)

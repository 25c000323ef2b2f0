"""A small mask as a line of text, so that a `Scene` that holds one can still be hashed and saved as JSON."""

import base64
import zlib
from functools import lru_cache

import numpy as np

from gazemodel.arrays import Array


def packed(mask: Array) -> str:
    bits = base64.b64encode(zlib.compress(np.packbits(mask).tobytes())).decode()
    return f"{mask.shape[0]} {mask.shape[1]} {bits}"


@lru_cache(maxsize=32)
def unpacked(text: str) -> Array:
    rows, columns, bits = text.split()
    flat = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(bits)), np.uint8))
    return flat[: int(rows) * int(columns)].reshape(int(rows), int(columns)).view(bool)

"""Keep a long task's memory level."""

import ctypes
from contextlib import suppress


def release_freed_memory() -> None:
    """Linux otherwise keeps every freed page that lies between two small, lasting results."""
    with suppress(OSError, AttributeError):  # Other systems lack this, and need it less.
        ctypes.CDLL("libc.so.6").malloc_trim(0)

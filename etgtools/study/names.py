"""Turn users' names into file names."""

import hashlib
import re

PLAIN = re.compile(r"[^\W_][\w-]{0,59}")
RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def file_name(name: str) -> str:
    """One path component that is valid on every system. Different names give different ones."""
    if PLAIN.fullmatch(name) and not RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    readable = re.sub(r"[\W_]+", "-", name)[:40].strip("-") or "name"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"

"""Turn users' names into file names, and say where things lie in a results folder."""

import hashlib
import os
import re
from pathlib import Path

PLAIN = re.compile(r"[^\W_][\w-]{0,59}")
RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def file_name(name: str) -> str:
    """One path component that is valid on every system. Different names give different ones."""
    if PLAIN.fullmatch(name) and not RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    readable = re.sub(r"[\W_]+", "-", name)[:40].strip("-") or "name"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def location_folder(name: str) -> str:
    return f"locations/{file_name(name)}"


def recording_folder(name: str) -> str:
    return f"recordings/{file_name(name)}"


def relative_path(file: Path, start: Path) -> str:
    """The way from a folder to a file. Unlike a whole path, it survives a move and names no home folder."""
    return Path(os.path.relpath(file, start) if file.anchor == start.anchor else file).as_posix()

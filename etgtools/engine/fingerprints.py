"""Digests of files and values: what decides whether a result is still current."""

import dataclasses
import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from etgtools.engine.code import files_under
from etgtools.files.writing import write_json

# A file this young could change again within the same tick of its file system's clock.
SETTLED_NS = 2 * 10**9
Value = TypeVar("Value")


def stamp(file: Path) -> list[int] | None:
    """Size and time of the last change; None for a file that is not there."""
    try:
        status = file.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


@dataclasses.dataclass(frozen=True)
class Digested(Generic[Value]):
    """A large argument that several jobs share, so that it is taken apart for their keys only once."""

    value: Value
    digest: str
    files: list[Path]

    def cache_key(self) -> Any:
        return self.digest, self.files


class Fingerprints:
    """Digests of values, in which a path stands for its content. Unchanged files are not read again."""

    def __init__(self, memo_file: Path) -> None:
        self._memo_file = memo_file
        self._earlier: dict[str, Any] = {}
        self._current: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._earlier = dict(json.loads(memo_file.read_bytes()))

    def save(self) -> None:
        if not self._current.items() <= self._earlier.items():
            write_json(self._memo_file, self._current)

    def of_file(self, file: Path) -> str:
        """The SHA-256 of a file, or why it has none."""
        key = hashlib.sha256(os.fsencode(file)).hexdigest()  # Results get shared, and paths hold names.
        try:
            status = file.stat()
            identity = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
            known = self._current.get(key) or self._earlier.get(key)
            if not known or known[0] != identity:
                settled = abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) > SETTLED_NS
                with file.open("rb") as content:
                    known = [identity, hashlib.file_digest(content, "sha256").hexdigest()]
                if not settled:
                    return known[1]
        except OSError as error:
            return str(error.strerror)
        self._current[key] = known
        return known[1]

    def digested(self, value: Value) -> "Digested[Value]":
        digest, stamps = self.of(value)
        return Digested(value, digest, list(stamps))

    def of(self, value: Any, with_paths: bool = True) -> tuple[str, dict[Path, list[int] | None]]:
        """A value's digest, and the stamp that each file in it had."""
        digest = hashlib.sha256()
        stamps: dict[Path, list[int] | None] = {}
        for part in _parts(value):
            if isinstance(part, Path):
                files = files_under(part)
                stamps |= {file: stamp(file) for file in files}
                part = repr(
                    [(str(file) if with_paths else "", self.of_file(file)) for file in files]
                ).encode()
            digest.update(len(part).to_bytes(8) + part)
        return digest.hexdigest(), stamps


def _parts(value: Any) -> Iterator[bytes | Path]:
    """Take a value apart so that equal values give equal parts, which pickles do not."""
    kind = type(value).__name__
    if isinstance(value, Path):
        yield value
    elif value is None or isinstance(value, str | bytes | int | float):
        yield repr(value).encode()
    elif isinstance(value, list | tuple):
        yield f"{kind} {len(value)}".encode()
        for item in value:
            yield from _parts(item)
    elif isinstance(value, set | frozenset):
        yield from _parts(sorted(value))
    elif isinstance(value, dict):
        yield from _parts(list(value.items()))
    elif hasattr(value, "cache_key"):
        yield from _parts(value.cache_key())
    elif dataclasses.is_dataclass(value):
        yield from _parts([kind, *(getattr(value, field.name) for field in dataclasses.fields(value))])
    elif hasattr(type(value), "model_fields"):
        yield from _parts([kind, *value])
    elif kind in ("DataFrame", "Series"):
        table = value.to_frame() if kind == "Series" else value
        for name, column in (("index", table.index), *table.items()):
            cells = column.to_numpy()
            yield f"{name!r} {column.dtype}".encode()
            yield repr(cells.tolist()).encode() if cells.dtype.hasobject else cells.tobytes()
    elif hasattr(value, "tobytes") and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}".encode() + value.tobytes()
    elif hasattr(value, "tolist"):
        yield from _parts(value.tolist())
    else:
        raise TypeError(f"a {kind} cannot be part of a cache key")

"""One piece of work, and how a worker turns it into an entry of the cache."""

import errno
import json
import pickle
import shutil
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etgtools.files.writing import replacing, write_json
from etgtools.study.fingerprints import code_digest, files_under, stamp
from gazemodel.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
CONTENTS_FILE, VALUE_FILE, FILES_FOLDER = "contents.json", "value.pickle", "files"


@dataclass(frozen=True)
class Job:
    """A call whose result depends on its arguments alone. Each path among them is an input.

    A job that `writes` gets an empty folder as its first argument. A `portable` one returns nothing and
    records no path, so its files stay valid when the study moves.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    writes: bool = False
    portable: bool = False


@dataclass(frozen=True)
class Order:
    """A job as it goes to a worker: with where to put the result, and the inputs' stamps when hashed."""

    job: Job
    entry: Path
    stamps: dict[Path, list[int] | None]
    code_digest: str | None = None


@dataclass(frozen=True)
class Failure:
    """Why a job has no result. A `fatal` cause would fail every other job too."""

    message: str
    fatal: bool = False


def carry_out(order: Order) -> Failure | None:
    """Do the job. Its entry appears whole or not at all."""
    if not order.entry.parent.is_dir():
        return Failure(f"{order.entry.parent}: a worker cannot see this folder; use a shared one", fatal=True)
    if order.code_digest not in (None, code_digest()):
        return Failure(
            "a worker has another version of etgtools or its libraries; use one for all", fatal=True
        )
    draft = order.entry.with_name(f"draft-{uuid.uuid4().hex[:12]}")
    try:
        _fill(draft, order)
        # A Dask worker that was given up for dead may have finished the same job meanwhile.
        if not is_whole(order.entry):
            shutil.rmtree(order.entry, ignore_errors=True)
            draft.rename(order.entry)
    except Exception as error:
        return _explained(error, order.entry.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return None


def _fill(draft: Path, order: Order) -> None:
    job, files = order.job, draft / FILES_FOLDER
    draft.mkdir()
    files.mkdir()
    value = job.function(files, *job.arguments) if job.writes else job.function(*job.arguments)
    for file, before in order.stamps.items():
        if stamp(file) != before:
            raise InputError(f"{file}: it changed during the run; run again")
    if not job.portable:
        with replacing(draft / VALUE_FILE) as target:
            target.write_bytes(pickle.dumps(value))
    write_json(draft / CONTENTS_FILE, _sizes(draft))


def _sizes(entry: Path) -> dict[str, int]:
    files = (file for file in files_under(entry) if file != entry / CONTENTS_FILE)
    return {file.relative_to(entry).as_posix(): file.stat().st_size for file in files}


def is_whole(entry: Path) -> bool:
    try:
        return json.loads((entry / CONTENTS_FILE).read_bytes()) == _sizes(entry)
    except (OSError, ValueError):
        return False


def no_room(folder: Path, error: OSError) -> str:
    return f"{folder}: the disk is full ({error.strerror}); free some space and run again to resume"


def _explained(error: Exception, cache_folder: Path) -> Failure:
    if isinstance(error, InputError):
        return Failure(str(error))
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return Failure(no_room(cache_folder.parent, error), fatal=True)
    if isinstance(error, OSError) and error.filename:
        return Failure(f"{error.filename}: {error.strerror}")
    if isinstance(error, MemoryError):
        return Failure("out of memory; run again with fewer --jobs")
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Failure(
        f"a fault in etgtools ({type(error).__name__}: {error}, in {Path(place.filename).name} "
        f"line {place.lineno}); please report it"
    )

"""One piece of work, and how a worker turns it into an entry of the cache."""

import errno
import inspect
import json
import pickle
import re
import shutil
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etgtools.engine.code import code_digest, files_under
from etgtools.engine.fingerprints import stamp
from etgtools.files.writing import replacing, write_json
from gazemodel.errors import InputError

# How OpenCV, the loader of a library and a new thread say it.
NO_MEMORY = re.compile(
    r"(Insufficient|allocate|out of) memory|bad_alloc|failed to map segment|start new thread"
)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
CONTENTS_FILE, VALUE_FILE, FILES_FOLDER = "contents.json", "value.pickle", "files"


class Job:
    """A call whose result depends on its arguments alone. Each path among them is an input.

    If the function's first parameter is `folder`, it is given an empty one to write in. A `portable` job
    returns nothing and records no path, so its files stay valid when the study moves. If it has the
    parameter `progress`, that is a function to call with the share done.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any, portable: bool = False) -> None:
        self.function, self.arguments, self.portable = function, arguments, portable
        parameters = list(inspect.signature(function).parameters)
        self.writes, self.reports = parameters[:1] == ["folder"], "progress" in parameters


@dataclass(frozen=True)
class QueuedJob:
    """A job as it goes to a worker: with where to put the result, and the inputs' stamps when hashed."""

    job: Job
    entry: Path
    stamps: dict[Path, list[int] | None]
    code_digest: str | None = None

    @property
    def progress_file(self) -> Path:
        """Its size is the percentage done. A file reaches the run from any machine that can do the job."""
        return self.entry.with_suffix(".progress")

    def report(self, share: float) -> None:
        with suppress(OSError), self.progress_file.open("ab") as file:
            file.truncate(round(100 * min(max(share, 0), 1)))

    def share_done(self) -> float:
        found = stamp(self.progress_file) if self.job.reports else None
        return found[0] / 100 if found else 0.0


@dataclass(frozen=True)
class Failure:
    """Why a job has no result. A `fatal` cause would fail every other job too."""

    message: str
    fatal: bool = False
    traceback: str = ""


def carry_out(queued: QueuedJob) -> Failure | None:
    """Do the job. Its entry appears whole or not at all."""
    if not queued.entry.parent.is_dir():
        return Failure(
            f"{queued.entry.parent}: a worker cannot see this folder; use a shared one", fatal=True
        )
    if queued.code_digest not in (None, code_digest()):
        return Failure(
            "a worker has another version of etgtools or its libraries; install the same versions on "
            "every machine",
            fatal=True,
        )
    draft = queued.entry.with_name(f"draft-{uuid.uuid4().hex[:12]}")
    try:
        _fill(draft, queued)
        # A Dask worker that was given up for dead may have finished the same job meanwhile.
        if not is_whole(queued.entry):
            shutil.rmtree(queued.entry, ignore_errors=True)
            draft.rename(queued.entry)
    except Exception as error:
        return explained(error, queued.entry.parents[1])
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            queued.progress_file.unlink()
    return None


def _fill(draft: Path, queued: QueuedJob) -> None:
    job, files = queued.job, draft / FILES_FOLDER
    draft.mkdir()
    files.mkdir()
    options = {"progress": queued.report} if job.reports else {}
    value = job.function(*[files] * job.writes, *job.arguments, **options)
    for file, before in queued.stamps.items():
        if stamp(file) != before:
            raise InputError(f"{file}: it changed during the run; run again")
    if not job.portable:
        with replacing(draft / VALUE_FILE) as target, target.open("wb") as stored:
            pickle.dump(value, stored, pickle.HIGHEST_PROTOCOL)
    write_json(draft / CONTENTS_FILE, _sizes(draft))


def _sizes(entry: Path) -> dict[str, int]:
    files = (file for file in files_under(entry) if file != entry / CONTENTS_FILE)
    return {file.relative_to(entry).as_posix(): file.stat().st_size for file in files}


def is_whole(entry: Path) -> bool:
    try:
        return json.loads((entry / CONTENTS_FILE).read_bytes()) == _sizes(entry)
    except (OSError, ValueError):
        return False


def no_room(folder: Path | str, error: OSError) -> str:
    return f"{folder}: the disk is full ({error.strerror}); free some space and run again to resume"


def explained(error: Exception, folder: Path | str) -> Failure:
    """Any error in one sentence. `folder` is where the work was being written."""
    fatal = isinstance(error, OSError) and error.errno in NO_ROOM
    if isinstance(error, InputError):
        message = str(error)
    elif isinstance(error, OSError) and error.errno != errno.ENOMEM:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        message = no_room(folder, error) if fatal else cause
    elif isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
        message = "out of memory; close other programs, or lower `jobs`"
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = (
            f"a fault in etgtools ({type(error).__name__}: {error}, in {Path(place.filename).name} "
            f"line {place.lineno}); please report it with the traceback that `etg --verbose` prints"
        )
    return Failure(message, fatal, "".join(traceback.format_exception(error)))

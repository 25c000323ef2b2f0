"""Stored results of jobs, found by the content of their inputs, their settings and their code."""

import pickle
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar, cast

from etgtools.engine.code import code_digest
from etgtools.engine.fingerprints import Fingerprints
from etgtools.engine.jobs import FILES_FOLDER, VALUE_FILE, Job, QueuedJob, is_whole

WORK_FOLDER = ".etg-cache"
Value = TypeVar("Value")


@dataclass(frozen=True)
class JobResult(Generic[Value]):
    """A finished job. As another job's argument it spares a large value the journey: the worker reads it."""

    entry: Path
    portable: bool

    @property
    def value(self) -> Value:
        """What the job returned, read afresh."""
        if self.portable:  # Its entry may have come with someone else's study, so no pickle is opened.
            return cast(Value, None)
        with (self.entry / VALUE_FILE).open("rb") as file:
            return pickle.load(file)

    @property
    def files(self) -> Path:
        """The folder of the files that it wrote."""
        return self.entry / FILES_FOLDER

    def cache_key(self) -> str:
        return self.entry.name


class Cache:
    """The cache inside a results folder."""

    def __init__(self, results: Path) -> None:
        self.folder = results / WORK_FOLDER / "entries"
        self.fingerprints = Fingerprints(results / WORK_FOLDER / "digests.json")

    def queued(self, job: Job) -> QueuedJob:
        # Pickles are tied to their folder, so those that came with someone else's study are never opened.
        place = "" if job.portable else str(self.folder)
        call = (place, code_digest(job.function.__module__), job.function.__qualname__, job.arguments)
        key, stamps = self.fingerprints.of(call, with_paths=not job.portable)
        return QueuedJob(job, self.folder / key[:24], stamps)

    def prune(self, used: Collection[Path], spare_portable: bool) -> None:
        """Delete what a run did not use. Portable entries are the slow ones to make again."""
        for entry in set(self.folder.iterdir()) - set(used):
            if not (spare_portable and is_whole(entry) and not (entry / VALUE_FILE).exists()):
                shutil.rmtree(entry, ignore_errors=True) if entry.is_dir() else entry.unlink(missing_ok=True)

"""Run a stage's jobs, unless the cache holds their results."""

import logging
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etgtools.engine.cache import Cache, JobResult
from etgtools.engine.code import files_under
from etgtools.engine.executors import Submit
from etgtools.engine.jobs import Failure, Job, QueuedJob, is_whole
from gazemodel.errors import InputError

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]
log = logging.getLogger(__name__)
WAKE_S = 0.5  # On Windows, Ctrl-C does not interrupt a wait.


def no_progress(stage: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda share: None)


@dataclass(frozen=True)
class Stage:
    """Jobs that were handed to the workers. `running` has those that the cache did not hold, by entry."""

    name: str
    kind: str
    queue: dict[str, QueuedJob]
    running: dict[Path, Future[Failure | None]]


@dataclass
class Runner:
    """Runs the stages of one run, and keeps account of the files to publish.

    `on_failure` is told the subject of each job that fails, and the cause.
    """

    cache: Cache
    submit: Submit
    on_failure: Callable[[str, str], None]
    progress: Progress = no_progress
    computed: dict[str, int] = field(default_factory=dict)
    outputs: dict[str, Path] = field(default_factory=dict)
    used: set[Path] = field(default_factory=set)
    _submitted: dict[Path, Future[Failure | None]] = field(default_factory=dict)

    def run(self, stage: str, jobs: dict[str, Job], kind: str = "") -> dict[str, JobResult[Any]]:
        """`start` the jobs and `finish` them."""
        return self.finish(self.start(stage, jobs, kind))

    def start(self, stage: str, jobs: dict[str, Job], kind: str = "") -> Stage:
        """Queue the jobs behind those started earlier. They keep workers busy while another stage ends."""
        self.cache.folder.mkdir(parents=True, exist_ok=True)
        queue, running = {}, {}
        for name, job in jobs.items():
            queued = queue[name] = self.cache.queued(job)
            self.used.add(queued.entry)
            earlier = self._submitted.get(queued.entry)
            if earlier and not earlier.done():
                running[queued.entry] = earlier
            elif not is_whole(queued.entry):
                running[queued.entry] = self._submitted[queued.entry] = self.submit(queued)
        return Stage(stage, kind, queue, running)

    def finish(self, stage: Stage) -> dict[str, JobResult[Any]]:
        """Wait for the results, by name and in the order given. A job that fails is left out."""
        failures = self._wait_for(stage) if stage.running else {}
        self.computed[stage.name] = len(stage.running)
        done: dict[str, JobResult[Any]] = {}
        for name, queued in stage.queue.items():
            if failure := failures.get(queued.entry):
                log.debug(failure.traceback)
                self.on_failure(f"{stage.kind} {name}".strip(), failure.message)
            else:
                done[name] = JobResult(queued.entry, queued.job.portable)
        if stage.queue:
            reused = sum(queued.entry not in stage.running for queued in stage.queue.values())
            counts = {"done": len(done) - reused, "unchanged": reused, "failed": len(stage.queue) - len(done)}
            log.info(f"{stage.name}: " + ", ".join(f"{n} {word}" for word, n in counts.items() if n))
        return done

    def keep(self, files: Path, folder: str = "") -> None:
        """Have a job's files published in this folder of the results."""
        self.outputs |= {
            Path(folder, file.relative_to(files)).as_posix(): file for file in files_under(files)
        }

    def _wait_for(self, stage: Stage) -> dict[Path, Failure]:
        futures = {
            stage.running[one.entry]: one for one in stage.queue.values() if one.entry in stage.running
        }
        pending, failures, share = set(futures), {}, 0.0
        with self.progress(stage.name) as show:
            while pending:
                finished, pending = wait(pending, WAKE_S, FIRST_COMPLETED)
                left = sum(1 - futures[future].share_done() for future in pending)
                show(share := max(share, 1 - left / len(futures)))
                for future in finished:
                    if failure := _failure_of(future):
                        if failure.fatal:
                            raise InputError(failure.message)
                        failures[futures[future].entry] = failure
        return failures


def _failure_of(future: Future[Failure | None]) -> Failure | None:
    if future.cancelled():
        return Failure("the scheduler went away or cancelled the jobs; run again to resume", fatal=True)
    if error := future.exception():
        return Failure(f"its worker died or could not start ({type(error).__name__}: {error}); run again")
    return future.result()

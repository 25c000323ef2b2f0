"""Run a stage's jobs, unless the cache holds their results."""

import logging
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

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

    def run(self, stage: str, jobs: dict[str, Job], kind: str = "") -> dict[str, JobResult]:
        """Results by name, in the order given. A job that fails is left out."""
        self.cache.folder.mkdir(parents=True, exist_ok=True)
        queue = {name: self.cache.queued(job) for name, job in jobs.items()}
        self.used |= {queued.entry for queued in queue.values()}
        missing = {queued.entry: queued for queued in queue.values() if not is_whole(queued.entry)}
        failures = self._carry_out(stage, list(missing.values())) if missing else {}
        self.computed[stage] = len(missing)
        done = {}
        for name, queued in queue.items():
            if failure := failures.get(queued.entry):
                log.debug(failure.traceback)
                self.on_failure(f"{kind} {name}".strip(), failure.message)
            else:
                done[name] = JobResult.of(queued)
        if jobs:
            reused = sum(queued.entry not in missing for queued in queue.values())
            counts = {"done": len(done) - reused, "unchanged": reused, "failed": len(jobs) - len(done)}
            log.info(f"{stage}: " + ", ".join(f"{count} {word}" for word, count in counts.items() if count))
        return done

    def keep(self, files: Path, folder: str = "") -> None:
        """Have a job's files published in this folder of the results."""
        self.outputs |= {
            Path(folder, file.relative_to(files)).as_posix(): file for file in files_under(files)
        }

    def _carry_out(self, stage: str, queue: list[QueuedJob]) -> dict[Path, Failure]:
        futures = {self.submit(queued): queued.entry for queued in queue}
        pending, failures = set(futures), {}
        with self.progress(stage) as show:
            while pending:
                finished, pending = wait(pending, WAKE_S, FIRST_COMPLETED)
                show(1 - len(pending) / len(futures))
                for future in finished:
                    if failure := _failure_of(future):
                        if failure.fatal:
                            raise InputError(failure.message)
                        failures[futures[future]] = failure
        return failures


def _failure_of(future: Future[Failure | None]) -> Failure | None:
    if future.cancelled():
        return Failure("the scheduler went away or cancelled the jobs; run again to resume", fatal=True)
    if error := future.exception():
        return Failure(f"its worker died or could not start ({type(error).__name__}: {error}); run again")
    return future.result()

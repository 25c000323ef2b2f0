"""Run jobs unless their results are stored already."""

import pickle
import shutil
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etgtools.study.executors import Submit
from etgtools.study.fingerprints import Fingerprints
from etgtools.study.jobs import FILES_FOLDER, VALUE_FILE, Failure, Job, Order, is_whole
from etgtools.study.problems import Problem
from gazemodel.errors import InputError

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]
WAKE_S = 0.5  # On Windows, Ctrl-C does not interrupt a wait.


def no_progress(stage: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda share: None)


@dataclass(frozen=True)
class Done:
    """What a job returned, and the folder of the files that it wrote."""

    value: Any
    files: Path


@dataclass
class Cache:
    """Runs the stages of one run, and keeps account of its problems and of the entries that it used."""

    folder: Path
    fingerprints: Fingerprints
    submit: Submit
    progress: Progress = no_progress
    say: Callable[[str], None] = lambda line: None
    problems: list[Problem] = field(default_factory=list)
    computed: dict[str, int] = field(default_factory=dict)
    _used: set[Path] = field(default_factory=set)

    def run(self, stage: str, jobs: dict[str, Job], kind: str = "") -> dict[str, Done]:
        """Results by name, in the order given. A job that fails is left out, and joins `problems`."""
        self.folder.mkdir(exist_ok=True)
        orders = {name: self._order(job) for name, job in jobs.items()}
        self._used |= {order.entry for order in orders.values()}
        missing = {order.entry: order for order in orders.values() if not is_whole(order.entry)}
        failures = self._carry_out(stage, list(missing.values())) if missing else {}
        self.computed[stage] = len(missing)
        done = {}
        for name, order in orders.items():
            if failure := failures.get(order.entry):
                self.problems.append(Problem("error", f"{kind} {name}".strip(), failure.message))
            else:
                value = None if order.job.portable else pickle.loads((order.entry / VALUE_FILE).read_bytes())
                done[name] = Done(value, order.entry / FILES_FOLDER)
        if jobs:
            reused = sum(order.entry not in missing for order in orders.values())
            counts = {"done": len(done) - reused, "unchanged": reused, "failed": len(jobs) - len(done)}
            self.say(f"{stage}: " + ", ".join(f"{count} {word}" for word, count in counts.items() if count))
        return done

    def prune(self) -> None:
        """Delete the entries that this run did not use."""
        for entry in set(self.folder.iterdir()) - self._used:
            shutil.rmtree(entry, ignore_errors=True)

    def _order(self, job: Job) -> Order:
        # Pickles are tied to their folder, so those that came with someone else's study are never opened.
        place = "" if job.portable else str(self.folder)
        call = (place, job.function.__module__, job.function.__qualname__, job.arguments)
        key, stamps = self.fingerprints.of(call, with_paths=not job.portable)
        return Order(job, self.folder / key[:24], stamps)

    def _carry_out(self, stage: str, orders: list[Order]) -> dict[Path, Failure]:
        futures = {self.submit(order): order.entry for order in orders}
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

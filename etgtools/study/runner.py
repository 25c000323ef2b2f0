"""Run a stage's jobs, unless the cache holds their results."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from etgtools.study.cache import Cache, Done
from etgtools.study.executors import Submit
from etgtools.study.fingerprints import files_under
from etgtools.study.jobs import Failure, Job, Order, is_whole
from etgtools.study.problems import Problem
from gazemodel.errors import InputError

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]
WAKE_S = 0.5  # On Windows, Ctrl-C does not interrupt a wait.


def no_progress(stage: str) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda share: None)


@dataclass
class Runner:
    """Runs the stages of one run, and keeps account of its problems and of the files to publish."""

    cache: Cache
    submit: Submit
    progress: Progress = no_progress
    say: Callable[[str], None] = lambda line: None
    problems: list[Problem] = field(default_factory=list)
    computed: dict[str, int] = field(default_factory=dict)
    outputs: dict[str, Path] = field(default_factory=dict)
    used: set[Path] = field(default_factory=set)

    def run(self, stage: str, jobs: dict[str, Job], kind: str = "") -> dict[str, Done]:
        """Results by name, in the order given. A job that fails is left out, and joins `problems`."""
        self.cache.folder.mkdir(parents=True, exist_ok=True)
        orders = {name: self.cache.order(job) for name, job in jobs.items()}
        self.used |= {order.entry for order in orders.values()}
        missing = {order.entry: order for order in orders.values() if not is_whole(order.entry)}
        failures = self._carry_out(stage, list(missing.values())) if missing else {}
        self.computed[stage] = len(missing)
        done = {}
        for name, order in orders.items():
            if failure := failures.get(order.entry):
                self.problems.append(Problem("error", f"{kind} {name}".strip(), failure.message))
            else:
                done[name] = Done.of(order)
        if jobs:
            reused = sum(order.entry not in missing for order in orders.values())
            counts = {"done": len(done) - reused, "unchanged": reused, "failed": len(jobs) - len(done)}
            self.say(f"{stage}: " + ", ".join(f"{count} {word}" for word, count in counts.items() if count))
        return done

    def announce_errors(self) -> None:
        """Before long work, so that nobody waits all night to hear of a misspelt path."""
        subjects = dict.fromkeys(problem.subject for problem in self.problems if problem.severity == "error")
        if subjects:
            self.say(f"Going on despite errors in {', '.join(subjects)}. `etg check` gives the causes now.")

    def keep(self, files: Path, folder: Path = Path()) -> None:
        """Have a job's files published in this folder of the results."""
        self.outputs |= {(folder / file.relative_to(files)).as_posix(): file for file in files_under(files)}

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

"""Run a study. Until something is found to have changed, no stage is imported and no large file is read."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from etgtools.files.scenes import SCENE_FILE
from etgtools.study.cache import WORK_FOLDER, Cache
from etgtools.study.definition import Study
from etgtools.study.executors import Submit, dask_executor, local_executor
from etgtools.study.fingerprints import stamp
from etgtools.study.inspection import gaze_files
from etgtools.study.jobs import NO_ROOM, no_room
from etgtools.study.loading import load_study
from etgtools.study.problems import Problem, grouped
from etgtools.study.publishing import REPORT_FILE, ResultsFolder
from etgtools.study.runner import Progress, Runner, no_progress
from gazemodel.errors import InputError

ALWAYS_WRITTEN = (
    "fixations.csv",
    "scores.csv",
    "problems.csv",
    "provenance.json",
    "methods.txt",
    REPORT_FILE,
)


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `computed` counts, by stage, the jobs that the cache did not hold."""

    folder: Path
    summary: list[str]
    problems: list[Problem]
    computed: dict[str, int] = field(default_factory=dict)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def run_study(
    study: Study | Path | str,
    output: Path | str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    say: Callable[[str], None] = lambda line: None,
) -> Outcome:
    """Bring a study's results up to date, on `jobs` cores (all by default) or on a Dask `scheduler`.

    A recording or a location that fails is among the outcome's `errors`, and the rest finish. What stops
    the whole run raises `InputError`, and leaves earlier results in place.
    """
    study = study if isinstance(study, Study) else load_study(study)
    folder = Path(output or study.results_folder).resolve()
    if folder.is_file() or folder.is_relative_to(study.corrections_folder):
        raise InputError(f"{folder}: the results cannot go there; name a folder of their own with -o")
    try:
        with _locked(folder, say):
            executor = dask_executor(scheduler, say) if scheduler else local_executor(jobs)
            return _update(study, folder, executor, progress, say)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise InputError(no_room(folder, error)) from error
        raise


def _update(
    study: Study,
    folder: Path,
    executor: AbstractContextManager[Submit],
    progress: Progress,
    say: Callable[[str], None],
) -> Outcome:
    cache = Cache(folder)
    fingerprint, inputs = cache.fingerprints.of(_described_inputs(study))
    published = ResultsFolder(folder, [study.file, *inputs])
    if published.is_current(fingerprint):
        with suppress(OSError):  # It only saves time, and a full disk does not make these results wrong.
            cache.fingerprints.save()
        say("Nothing has changed since the last run.")
        return Outcome(folder, published.manifest.summary, published.manifest.problems)
    published.refuse_foreign(ALWAYS_WRITTEN)
    published.mark_out_of_date()
    cache.fingerprints.save()
    from etgtools.study.methods import summary_lines
    from etgtools.study.pipeline import compute

    digests = {study.shown(file): cache.fingerprints.of_file(file) for file in inputs if file.is_file()}
    with executor as submit:
        runner = Runner(cache, submit, progress, say)
        summary = summary_lines(compute(study, runner, digests))
    outcome = Outcome(folder, summary, grouped(runner.problems), runner.computed)
    if failed := dict.fromkeys(error.subject for error in outcome.errors):
        summary.append(f"Incomplete, because of errors in: {', '.join(failed)}")
    summary.append(f"Results: {folder / REPORT_FILE if REPORT_FILE in runner.outputs else folder}")
    # An input that changed during the run makes the next run look again, even if it is changed back.
    is_steady = all(stamp(file) == before for file, before in inputs.items())
    published.publish(runner.outputs, fingerprint if is_steady else "changed", summary, outcome.problems)
    cache.prune(runner.used, spare_portable=bool(failed))  # A missing file may well come back.
    return outcome


@contextmanager
def _locked(folder: Path, say: Callable[[str], None]) -> Iterator[None]:
    (folder / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / WORK_FOLDER / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another run to finish with {folder}.")
        lock.acquire(poll_interval=0.25)
    try:
        yield
    finally:
        lock.release()


def _described_inputs(study: Study) -> list[Any]:
    """All that the results depend on. A path stands for its content."""
    stated = study.model_dump(exclude={"folder": True, "recordings": {"__all__": {"gaze"}}})
    gaze = [(str(entry.gaze), gaze_files(entry.gaze)) for entry in study.recordings]
    scenes = [table.file.with_name(SCENE_FILE) for table in study.fixation_tables]
    return [stated, gaze, [file for file in scenes if file.is_file()], study.corrections_folder]

"""Run a study. Until something is found to have changed, no stage is imported and no large file is read."""

import errno
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import etgtools
from etgtools.engine.cache import WORK_FOLDER, Cache
from etgtools.engine.code import code_digest
from etgtools.engine.executors import Submit, dask_executor, local_executor
from etgtools.engine.fingerprints import stamp
from etgtools.engine.jobs import NO_ROOM, no_room
from etgtools.engine.publishing import REPORT_FILE, ResultsFolder
from etgtools.engine.runner import Progress, Runner, no_progress
from etgtools.files.scenes import SCENE_FILE
from etgtools.problems import Problem, Problems
from etgtools.processing.plan import gaze_files
from etgtools.recordings.video_parts import video_files
from etgtools.study.definition import Study
from etgtools.study.loading import load_study
from gazemodel.errors import InputError

ALWAYS_WRITTEN = ("fixations.csv", "scores.csv", "problems.csv", "methods.txt", REPORT_FILE)
READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
FIRST_JOBS = "etgtools.study.inspection"
log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Outcome:
    """How a run ended. `computed` counts, by stage, the jobs that the cache did not hold."""

    folder: Path
    summary: list[str]
    problems: list[Problem]
    computed: dict[str, int] = field(default_factory=dict)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @cached_property
    def results(self) -> "etgtools.StudyResults":
        """The tables, locations and models, as `load_results` gives them."""
        return etgtools.load_results(self.folder)

    def __repr__(self) -> str:
        return "\n".join(self.summary)


def run_study(
    study: Study | Path | str,
    output: Path | str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """Bring a study's results up to date. Only what has changed is redone.

    `output` is the results folder, by default `results` in the study's own. The work runs on `jobs` cores,
    by default all, or on the Dask `scheduler` at that address. Each stage is logged as it ends.
    A recording or a location that fails is among the outcome's `errors`, and the rest finish. What stops
    the whole run raises `InputError`, and leaves earlier results in place.

    >>> results = run_study("sample_data").results
    """
    study = study if isinstance(study, Study) else load_study(study)
    folder = Path(output or study.results_folder).resolve()
    if folder.is_file() or folder.is_relative_to(study.corrections_folder):
        raise InputError(f"{folder}: the results cannot go there; name a folder of their own as `output`")
    try:
        with _locked(folder):
            if study._save_markers:
                study._save_markers()
            executor = dask_executor(scheduler) if scheduler else local_executor(jobs, FIRST_JOBS)
            outcome = _update(study, folder, executor, progress)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise InputError(no_room(folder, error)) from error
        if error.errno in READ_ONLY and (WORK_FOLDER in str(error.filename) or not folder.exists()):
            raise InputError(
                f"{folder}: the results cannot be written there ({error.strerror}); make the folder "
                "writable, or name another as `output`"
            ) from error
        raise
    report = folder / REPORT_FILE
    return replace(outcome, summary=[*outcome.summary, f"Results: {report if report.exists() else folder}"])


def _update(
    study: Study, folder: Path, executor: AbstractContextManager[Submit], progress: Progress
) -> Outcome:
    cache, problems = Cache(folder), Problems()
    fingerprint, inputs = cache.fingerprints.of([code_digest(), str(folder), _described_inputs(study)])
    published = ResultsFolder(folder, [study.file, *inputs])
    if published.is_current(fingerprint):
        with suppress(OSError):  # It only saves time, and a full disk does not make these results wrong.
            cache.fingerprints.save()
        log.info("Nothing has changed since the last run.")
        summary, stored = published.manifest.outcome
        return Outcome(folder, summary, [Problem(**problem) for problem in stored])
    published.refuse_foreign(ALWAYS_WRITTEN)
    published.mark_out_of_date()
    cache.fingerprints.save()
    with executor as submit:
        from etgtools.study.pipeline import compute
        from etgtools.study.provenance import summary_lines

        digests = {study.shown(file): cache.fingerprints.of_file(file) for file in inputs if file.is_file()}
        runner = Runner(cache, submit, partial(problems.add, "error"), progress)
        summary = summary_lines(compute(study, runner, folder, problems, digests))
    outcome = Outcome(folder, summary, problems.grouped(study.shortened), runner.computed)
    if failed := list(dict.fromkeys(error.subject for error in outcome.errors)):
        summary.append(f"Incomplete, because of errors in: {', '.join(failed)}")
    # An input that changed during the run makes the next run look again, even if it is changed back.
    fingerprint = fingerprint if all(stamp(file) == before for file, before in inputs.items()) else "changed"
    for kept in published.publish(runner.outputs, fingerprint, failed, (summary, outcome.problems)):
        outcome.problems.append(
            Problem("warning", kept.name, f"it had been edited, and your version is kept as {kept}")
        )
    cache.prune(runner.used, spare_portable=bool(failed))  # A missing file may well come back.
    return outcome


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    (folder / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / WORK_FOLDER / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run to finish with %s.", folder)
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
    gaze += [(str(table.file), gaze_files(table.file)) for table in study.fixation_tables]
    gaze += [(str(entry.video), video_files(entry.video)) for entry in study.recordings]
    return [stated, gaze, [file for file in scenes if file.is_file()], study.corrections_folder]

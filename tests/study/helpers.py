"""Jobs and stand-ins that worker processes must be able to import."""

import os
import shutil
import tempfile
import time
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import ThreadpoolController

from etgtools.engine.fingerprints import Fingerprints
from etgtools.engine.jobs import carry_out

# Slow jobs that many tests ask for with the very same inputs.
SHARED_JOBS = {"locate", "detect", "find_zones", "learn", "with_intervals", "pool_evaluations"}
_shared = tempfile.TemporaryDirectory(prefix="etg-shared-")


@contextmanager
def inline_executor(jobs=None, preload=None):
    """Does each job in this process, which saves starting workers, and each shared job once in a session."""

    pools = ThreadpoolController()

    def submit(queued):
        future, kept = Future(), _shared_entry(queued.job)
        if kept and kept.exists():
            shutil.rmtree(queued.entry, ignore_errors=True)
            shutil.copytree(kept, queued.entry)
            future.set_result(None)
            return future
        with pools.limit(limits=1):  # As in a worker: more threads add up in another order.
            future.set_result(failure := carry_out(queued))
        if kept and not failure:
            shutil.copytree(queued.entry, kept)
        return future

    yield submit


def _shared_entry(job):
    if (name := job.function.__name__) not in SHARED_JOBS:
        return None
    folder = Path(_shared.name)
    return folder / Fingerprints(folder / "digests.json").of([name, job.arguments], with_paths=False)[0]


def run_inline(patch):
    patch.setattr("etgtools.study.run.local_executor", inline_executor)


def skip_figures(patch):
    patch.setattr("etgtools.study.jobs.reporting.draw_sections", no_figures)
    patch.setattr("etgtools.study.jobs.reporting.write_report", plain_page)


def no_figures(folder, results, part, parts):
    return {}


def plain_page(folder, results, drawn=None):
    (folder / "report.html").write_text(f"<body>{results.problems}</body>", encoding="utf-8")


def shout(file):
    return file.read_text(encoding="utf-8").upper()


def die_on(number, fatal):
    if number == fatal:
        os._exit(9)
    return number


def threads_allowed():
    import numpy  # noqa: F401
    from threadpoolctl import threadpool_info

    return {pool["num_threads"] for pool in threadpool_info()}


def sign_in_and_sleep(register):
    Path(register, str(os.getpid())).touch()
    time.sleep(60)


def halfway_until(file, progress):
    progress(0.5)
    deadline = time.monotonic() + 50
    while not Path(file).exists() and time.monotonic() < deadline:
        time.sleep(0.02)


def overwrite(file):
    file.write_text("changed under the job", encoding="utf-8")


def edit(folder, old, new):
    text = (folder / "study.toml").read_text(encoding="utf-8")
    assert old in text
    (folder / "study.toml").write_text(text.replace(old, new, 1), encoding="utf-8")


def tables(results):
    """The content of every table and model, by its place in the results."""
    files = [*results.rglob("*.csv"), *results.glob("models/*"), *results.rglob("*.tsv.gz")]
    named = {file.relative_to(results).as_posix(): file for file in files}
    return {name: file.read_bytes() for name, file in named.items() if not name.startswith((".", "previous"))}

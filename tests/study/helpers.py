"""Jobs and stand-ins that worker processes must be able to import."""

import os
import time
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

from etgtools.engine.jobs import carry_out


@contextmanager
def inline_executor(jobs=None, preload=None):
    def submit(queued):
        future = Future()
        with threadpool_limits(1):  # As in a worker: more threads add up in another order.
            future.set_result(carry_out(queued))
        return future

    yield submit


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

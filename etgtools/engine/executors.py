"""Where jobs run: on this machine's cores, or on a Dask cluster that shares its files."""

import logging
import multiprocessing
import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

from loky import cpu_count

from etgtools.engine.code import code_digest
from etgtools.engine.jobs import Failure, QueuedJob
from etgtools.engine.workers import Workers
from gazemodel.errors import InputError

Submit = Callable[[QueuedJob], Future[Failure | None]]
CONNECT_TIMEOUT_S = 10
EARLY_WORKERS = 2  # Others start when a job needs them: a small change may need none.

_workers_by_run: dict[str, Workers] = {}


@contextmanager
def local_executor(jobs: int | None = None, preload: str | None = None) -> Iterator[Submit]:
    """Run `jobs` at a time; by default as many as this process has cores.

    The first workers start at once and import the module `preload`, while the caller does its own imports.
    """
    jobs = jobs or cpu_count()
    workers, threads = Workers(), ThreadPoolExecutor(jobs)
    try:
        if preload:
            for _ in range(min(jobs, EARLY_WORKERS)):
                threads.submit(workers.preload, preload)
        yield lambda queued: threads.submit(lambda: workers.carry_out(pickle.dumps(queued)))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.stop()


@contextmanager
def dask_executor(address: str) -> Iterator[Submit]:
    """Run on the workers of the scheduler at `address`."""
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise InputError("`scheduler` needs Dask; install etgtools with its [cluster] extra") from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers at this address ({error}); check the address"
        ) from error
    run = uuid.uuid4().hex
    # A large study's jobs hold its tables. Dask's advice about that is of no use to whoever runs the study.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}):
        if not client.nthreads():
            logging.getLogger(__name__).info("Waiting for workers to join %s.", address)
        executor = client.get_executor(pure=False)
        try:
            yield lambda queued: executor.submit(
                _on_dask, run, pickle.dumps(replace(queued, code_digest=code_digest()))
            )
        finally:
            with suppress(OSError, RuntimeError):  # The scheduler may be what ended the run.
                executor.shutdown(wait=False)
                client.run(_end_on_dask, run, on_error="ignore")


def _on_dask(run: str, pickled_job: bytes) -> Failure | None:
    # In the same kind of process as a local job, whatever the Dask worker's own threads are.
    multiprocessing.current_process().daemon = False  # A daemon may start no process; ours end with it.
    return _workers_by_run.setdefault(run, Workers()).carry_out(pickled_job)


def _end_on_dask(run: str) -> None:
    _workers_by_run.setdefault(run, Workers()).stop()

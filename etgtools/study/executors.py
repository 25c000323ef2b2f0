"""Where jobs run: on this machine's cores, or on a Dask cluster that shares its files."""

import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

from etgtools.study.fingerprints import code_digest
from etgtools.study.jobs import Failure, Order
from etgtools.study.workers import Workers
from gazemodel.errors import InputError

Submit = Callable[[Order], Future[Failure | None]]
CONNECT_TIMEOUT_S = 10

_workers_by_run: dict[str, Workers] = {}


@contextmanager
def local_executor(jobs: int | None = None) -> Iterator[Submit]:
    """Run `jobs` at a time; by default as many as this process has cores."""
    from joblib import cpu_count

    workers, threads = Workers(), ThreadPoolExecutor(jobs or cpu_count())
    try:
        yield lambda order: threads.submit(lambda: workers.carry_out(pickle.dumps(order)))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.stop()


@contextmanager
def dask_executor(address: str, say: Callable[[str], None]) -> Iterator[Submit]:
    """Run on the workers of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask; install etgtools with its [cluster] extra") from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers there ({error}); check the address"
        ) from error
    run = uuid.uuid4().hex
    with client:
        if not client.nthreads():
            say(f"Waiting for workers to join {address}.")
        executor = client.get_executor(pure=False)
        try:
            yield lambda order: executor.submit(
                _on_dask, run, pickle.dumps(replace(order, code_digest=code_digest()))
            )
        finally:
            with suppress(OSError, RuntimeError):  # The scheduler may be what ended the run.
                executor.shutdown(wait=False)
                client.run(_end_on_dask, run, on_error="ignore")


def _on_dask(run: str, pickled_order: bytes) -> Failure | None:
    # In the same kind of process as a local job, whatever the Dask worker's own threads are.
    return _workers_by_run.setdefault(run, Workers()).carry_out(pickled_order)


def _end_on_dask(run: str) -> None:
    _workers_by_run.setdefault(run, Workers()).stop()

"""Worker processes that each use one core, can die alone, and never outlive their parent."""

import gc
import importlib
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor

from etgtools.engine.jobs import Failure, carry_out

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
ONE_THREAD |= {"VECLIB_MAXIMUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
# Linux otherwise hands every freed array back to the system, which must clear it again for the next one.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**29), "MALLOC_ARENA_MAX": "1"}
# No module is taken from the working folder, and a worker is not restarted for holding a large picture.
ENVIRONMENT = ONE_THREAD | KEEP_MEMORY | {"PYTHONSAFEPATH": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**40)}
LONG_JOB_S = 1
OBJECTS_PER_COLLECTION = 100_000  # Imports, tables and figures make many objects and little garbage.
Result = TypeVar("Result")


class Workers:
    """Gives each calling thread a pool of one process, since one death fails every job of its pool."""

    def __init__(self) -> None:
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)

    def carry_out(self, pickled_job: bytes) -> Failure | None:
        try:
            return self.call(_work, pickled_job)
        except BrokenProcessPool:
            return Failure("its worker died, perhaps for lack of memory; run again with fewer `jobs`")

    def preload(self, module: str) -> None:
        with suppress(BrokenProcessPool):
            self.call(_import, module)

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Raises `BrokenProcessPool` if the worker dies. The next call then starts another."""
        if (thread := threading.get_ident()) not in self._pools:
            self._pools[thread] = ProcessPoolExecutor(
                1, initializer=_start, initargs=(self._lifeline,), env=ENVIRONMENT
            )
        try:
            return self._pools[thread].submit(function, *arguments).result()
        except BrokenProcessPool:
            del self._pools[thread]
            raise

    def stop(self) -> None:
        for pool in list(self._pools.values()):
            pool.shutdown(kill_workers=True)
        self._held_end.close()


def _start(lifeline: Connection) -> None:
    def end_with_the_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    gc.set_threshold(OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    threading.Thread(target=end_with_the_parent, daemon=True).start()


def _import(module: str) -> None:
    importlib.import_module(module)
    gc.freeze()


def _work(pickled_job: bytes) -> Failure | None:
    started = time.process_time()
    failure = carry_out(pickle.loads(pickled_job))
    if time.process_time() - started > LONG_JOB_S:
        gc.collect()  # Figures and tables hold their arrays in cycles, which the next job would add to.
        gc.freeze()  # What is left is modules, which later collections need not go through.
    return failure

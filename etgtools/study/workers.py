"""Worker processes that each use one core, can die alone, and never outlive their parent.

The standard process pool offers none of this: one death breaks all of its jobs, its workers survive a killed
parent, and it runs the caller's script again in each of them.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import IO

from etgtools.study.jobs import Failure, Order, carry_out

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ),
    "1",
)
LONG_JOB_S = 1
# Ctrl-C is for the parent to act on.
START = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); import {__name__} as w; w.serve()"


class Workers:
    """Gives each calling thread a process, started when first needed."""

    def __init__(self) -> None:
        self._own = threading.local()
        self._started: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._stopped = False

    def carry_out(self, pickled_order: bytes) -> Failure | None:
        process = self._process()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickled_order)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            return Failure(
                f"its worker died (exit code {process.wait()}), perhaps for lack of memory; "
                "run again, with fewer --jobs if it happens again"
            )

    def _process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._stopped:
                raise RuntimeError("the workers have been stopped")
            if not hasattr(self._own, "process") or self._own.process.poll() is not None:
                self._own.process = subprocess.Popen(
                    [sys.executable, "-P", "-c", START],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                )
                self._started.append(self._own.process)
            return self._own.process

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        for process in self._started:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()


def serve() -> None:
    """Answer orders from standard input until it closes."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Libraries must neither read the orders nor print among the answers.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, orders), daemon=True).start()
    while True:
        order, started = orders.get(), time.process_time()
        pickle.dump(carry_out(order), answers)
        answers.flush()
        del order
        if time.process_time() - started > LONG_JOB_S:
            gc.collect()  # Figures and tables hold their arrays in cycles, which the next job would add to.


def _listen(requests: IO[bytes], orders: queue.SimpleQueue[Order]) -> None:
    try:
        while True:
            orders.put(pickle.load(requests))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)  # The parent is gone, so stop even in the middle of a job.

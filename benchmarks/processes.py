"""Time a command, and watch the memory that it and its workers hold together."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import psutil

ETG = [sys.executable, "-m", "etgtools"]
SAMPLING_S = 0.05


@dataclass(frozen=True)
class Cost:
    """Windows does not report the CPU time of a finished command: there it is 0."""

    seconds: float
    cpu_s: float
    peak_mb: float


def measure(*command: object, limit_s: float | None = None) -> Cost:
    """Raises `CalledProcessError` if the command fails, `TimeoutExpired` if it is stopped at the limit."""
    words, ended = [str(part) for part in command], threading.Event()
    started, cpu_before_s = time.perf_counter(), _children_cpu_s()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process, ThreadPoolExecutor(1) as watcher:
        peak_bytes = watcher.submit(_peak_bytes, process.pid, ended)
        try:
            status, seconds = process.wait(limit_s), time.perf_counter() - started
        finally:
            ended.set()
            process.kill()
    if status:
        raise subprocess.CalledProcessError(status, words)
    return Cost(seconds, _children_cpu_s() - cpu_before_s, peak_bytes.result() / 1e6)


def _children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _peak_bytes(pid: int, ended: threading.Event) -> int:
    peak, family = 0, []
    for tick in count():
        if ended.wait(SAMPLING_S):
            break
        with suppress(psutil.Error):
            if tick % 10 == 0:  # Finding children reads every process on the machine.
                family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
            peak = max(peak, sum(one.memory_info().rss for one in family if one.is_running()))
    return peak

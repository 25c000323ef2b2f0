"""Time a command, and watch the memory that it and its workers hold together."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

ETG = [sys.executable, "-m", "etgtools"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


def measure(*command: object) -> Cost:
    started, peak_bytes = time.perf_counter(), 0
    with psutil.Popen([str(part) for part in command], stdout=subprocess.DEVNULL) as process:
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.05):
                    raise SystemExit(f"failed: {' '.join(map(str, command))}")
                return Cost(time.perf_counter() - started, peak_bytes / 1e6)

"""Disturb runs of a study in each way that a night can, and compare the tables with an undisturbed run's.

    python -m benchmarks.study_trials STUDY [kill workers interrupt dead_worker together bad_files full_disk]

It works on a copy, and needs Linux or macOS. A limit on file sizes stands in for the full disk.
"""

import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from benchmarks.processes import ETG
from etgtools.corrections import Answer, Store
from etgtools.study import load_study

KILLS = 20
KILLS_WHILE_PUBLISHING = 4


class Trials:
    def __init__(self, source: Path, scratch: Path) -> None:
        self.folder = shutil.copytree(source, scratch / "study", ignore=shutil.ignore_patterns("results"))
        self.study, self.results = load_study(self.folder), self.folder / "results"
        first = self.study.recordings[0]
        answer = Answer(recording=first.name, start_ms=1500, end_ms=1550, pano_x=100, pano_y=100)
        Store(self.study.corrections_folder).add([answer])
        self.stages = self.finished().split("\nRecordings:")[0].count(" done")
        self.expected = self.tables()

    def start(self, *options: str, fresh: bool = False, **how: Any) -> psutil.Popen:
        if fresh:
            shutil.rmtree(self.results)
        command = [*ETG, "run", self.folder, *options]
        return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **how)

    def finished(self, *options: str, status: int = 0, **how: Any) -> str:
        run = self.start(*options, **how)
        printed = run.communicate()[0]
        assert run.returncode == status and "Traceback" not in printed, printed
        return printed

    def tables(self, folder: str = "") -> dict[Path, bytes]:
        root = self.results / folder
        files = [file for suffix in ("csv", "tsv.gz") for file in root.rglob(f"*.{suffix}")]
        named = {file.relative_to(root): file for file in [*files, *root.glob("models/*")]}
        return {name: file.read_bytes() for name, file in named.items() if name.parts[0] != ".etg-cache"}

    def recovers(self, *options: str, **how: Any) -> None:
        self.finished(*options, **how)
        found = self.tables()
        assert not (odd := [n for n in found | self.expected if found.get(n) != self.expected.get(n)]), odd

    def started_for(self, stages: int, **how: Any) -> psutil.Popen:
        run = self.start(fresh=True, **how)
        for _ in range(stages):
            run.stdout.readline()
        return run

    def kill(self) -> str:
        signs = [".etg-cache/staging", "manifest.json", "recordings", "fixations.csv"]
        kills, moment = 0, -1
        while kills < KILLS:
            moment = (moment + 1) % KILLS
            if moment < KILLS_WHILE_PUBLISHING:
                run = self.started_for(self.stages)
                wait_until((self.results / signs[moment]).exists)
            else:
                run = self.started_for((KILLS - 1 - moment) * self.stages // (KILLS - KILLS_WHILE_PUBLISHING))
                wait_until(self.results.exists)
                time.sleep(0.07 * (moment % 5))
            workers = run.children()
            run.kill()
            kills += run.wait() == -signal.SIGKILL  # At a late moment the run may already have ended.
            wait_until(lambda workers=workers: not alive(workers), 10)
            self.recovers()
        return f"{KILLS} kills, and each next run gave the same {len(self.expected)} files"

    def workers(self) -> str:
        for jobs in ("1", "2"):
            self.recovers("--jobs", jobs, fresh=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
        dask, local = [sys.executable, "-m", "dask"], ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        scheduler = [*dask, "scheduler", "--host", address, *local]
        worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *local]
        cluster = [
            psutil.Popen(command, stderr=subprocess.DEVNULL) for command in (scheduler, worker, worker)
        ]
        try:
            self.recovers("--scheduler", address, fresh=True)
            assert not alive([child for member in cluster for child in member.children()])
        finally:
            for member in reversed(cluster):
                member.terminate()
                member.wait()
        return "one worker, two workers and Dask gave the same files"

    def interrupt(self) -> str:
        run = self.started_for(2)
        workers, pressed = run.children(), time.perf_counter()
        for process in (run, *workers):  # As a terminal does.
            process.send_signal(signal.SIGINT)
        printed, stopped_s = run.communicate()[0], time.perf_counter() - pressed
        assert run.returncode == 130 and "Traceback" not in printed and not alive(workers), printed
        self.recovers()
        return f"stopped in {stopped_s:.2f} s, with no process left"

    def dead_worker(self) -> str:
        run = self.started_for(2)
        wait_until(lambda: any(self.results.glob(".etg-cache/entries/draft-*")))
        time.sleep(0.2)
        run.children()[0].kill()
        errors = [line for line in run.communicate()[0].splitlines() if line.startswith("Error")]
        assert run.returncode == 1 and len(errors) == 1, errors
        assert "worker died" in (self.results / "report.html").read_text(encoding="utf-8")
        self.recovers()
        return errors[0]

    def together(self) -> str:
        runs = [self.start(fresh=True), self.start()]
        printed = "".join(run.communicate()[0] for run in runs)
        assert [run.returncode for run in runs] == [0, 0] and self.tables() == self.expected, printed
        return "both runs succeeded"

    def bad_files(self) -> str:
        video, gaze = self.study.recordings[0].video, self.study.recordings[1].gaze
        originals = {file: file.read_bytes() for file in (video, gaze)}
        video.write_bytes(originals[video][: len(originals[video]) // 2])
        gaze.unlink()
        printed = self.finished(status=1)
        assert self.tables("previous") == self.expected
        for file, content in originals.items():
            file.write_bytes(content)
        self.recovers()
        return "\n".join(line for line in printed.splitlines() if line.startswith("Error"))

    def full_disk(self) -> str:
        for limit in (0, 2000, 100_000):
            printed = self.finished(
                "--seed",
                "99",
                status=1,
                preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
            )
            assert "disk is full" in printed and self.tables() == self.expected, printed
            self.recovers()
        return printed.splitlines()[-1]


def alive(processes: list[psutil.Process]) -> list[psutil.Process]:
    statuses = {process.pid: process.info["status"] for process in psutil.process_iter(["status"])}
    return [one for one in processes if statuses.get(one.pid, psutil.STATUS_ZOMBIE) != psutil.STATUS_ZOMBIE]


def wait_until(condition: Callable[[], bool], timeout_s: float = 120) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.001)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on its deafness.
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(sys.argv[1]), Path(scratch))
        everything = ["workers", "interrupt", "dead_worker", "together", "bad_files", "full_disk", "kill"]
        for name in sys.argv[2:] or everything:
            print(f"{name}: {getattr(trials, name)()}", flush=True)

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import psutil
import pytest

from etgtools.engine.cache import Cache
from etgtools.engine.executors import local_executor
from etgtools.engine.jobs import Job
from etgtools.engine.runner import Runner, no_progress
from etgtools.study import run_study
from tests.study import helpers

SLEEPING_RUN = """
import signal, sys
from contextlib import nullcontext
from pathlib import Path
from etgtools.engine.cache import Cache
from etgtools.engine.executors import local_executor
from etgtools.engine.jobs import Job
from etgtools.engine.runner import Runner
from tests.study.helpers import sign_in_and_sleep

signal.signal(signal.SIGINT, signal.default_int_handler)
with local_executor(2) as submit:
    jobs = {n: Job(sign_in_and_sleep, sys.argv[1] + "/." * n) for n in range(4)}
    Runner(Cache(Path(sys.argv[2])), submit, print).run("sleeping", jobs)
"""


def wait_until(condition):
    deadline = time.monotonic() + 50
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_dead_worker_costs_only_its_own_job(tmp_path):
    with local_executor(2) as submit:
        failures = {}
        runner = Runner(Cache(tmp_path), submit, failures.__setitem__)
        done = runner.run("stage", {f"R{n}": Job(helpers.die_on, n, 1) for n in range(5)}, "recording")
        threads = runner.run("stage", {"": Job(helpers.threads_allowed)})[""].value
    assert {name: one.value for name, one in done.items()} == {"R0": 0, "R2": 2, "R3": 3, "R4": 4}
    assert [(subject, "worker died" in cause) for subject, cause in failures.items()] == [
        ("recording R1", True)
    ]
    assert threads <= {1}


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_no_worker_outlives_its_run(tmp_path, how):
    if how == "interrupt" and os.name == "nt":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    (pids := tmp_path / "pids").mkdir()
    command = [sys.executable, "-c", SLEEPING_RUN, pids, tmp_path]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.DEVNULL) as parent:
        wait_until(lambda: len(list(pids.iterdir())) == 2)
        parent.kill() if how == "kill" else parent.send_signal(signal.SIGINT)
        parent.wait(timeout=30)
    wait_until(lambda: not any(is_running(int(file.name)) for file in pids.iterdir()))
    assert len(list(pids.iterdir())) == 2


def test_one_worker_two_workers_and_dask_agree(filmed, tmp_path, without_figures):
    distributed = pytest.importorskip("distributed")
    folder = filmed[0]
    expected = helpers.tables(folder / "results")
    assert helpers.tables(run_study(folder, tmp_path / "two", jobs=2).folder) == expected
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
    ) as cluster:
        outcome = run_study(folder, tmp_path / "dask", scheduler=cluster.scheduler_address)
    assert helpers.tables(outcome.folder) == expected


def test_a_second_run_waits_for_the_first(flat, without_figures, caplog):
    caplog.set_level("INFO", "etgtools")
    outcomes = []
    second = threading.Thread(target=lambda: outcomes.append(run_study(flat)))

    def start_the_second(stage):
        if second.ident is None:
            second.start()
            wait_until(lambda: "Waiting for another run" in caplog.text)
            assert outcomes == []
        return no_progress(stage)

    first = run_study(flat, progress=start_the_second)
    second.join()
    assert first.errors == []
    assert outcomes[0].computed == {}


def test_the_cache_follows_content_not_dates(tmp_path, monkeypatch):
    monkeypatch.setattr("etgtools.engine.fingerprints.SETTLED_NS", 0)
    file = tmp_path / "input.txt"
    with helpers.inline_executor() as submit:
        failures = {}
        runner = Runner(Cache(tmp_path), submit, failures.__setitem__)

        def result(text):
            file.unlink(missing_ok=True) if os.name == "nt" else time.sleep(0.02)
            file.write_text(text, encoding="utf-8")
            os.utime(file, (1000, 1000))
            return runner.run("", {"": Job(helpers.shout, file)})[""].value, runner.computed[""]

        assert [result(text) for text in ("one", "one", "two", "one")] == [
            ("ONE", 1),
            ("ONE", 0),
            ("TWO", 1),
            ("ONE", 0),
        ]
        monkeypatch.setattr("etgtools.engine.cache.code_digest", lambda module: "next release")
        assert result("one") == ("ONE", 1)
        assert runner.run("", {"": Job(helpers.overwrite, file)}) == {}
    assert "changed during the run" in failures[""]


def test_different_tables_have_different_keys(tmp_path):
    table = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", None]})
    others = [table[::-1], table.rename(columns={"a": "c"}), table.fillna(""), table.assign(a=[1, 2])]
    keys = [Cache(tmp_path).fingerprints.of(one)[0] for one in (table, table.copy(), *others)]
    assert keys[0] == keys[1]
    assert len(set(keys)) == 5


def test_sharing_a_location_among_workers_changes_no_table(flat, tmp_path, without_figures, monkeypatch):
    helpers.edit(flat, "variants = []", 'variants = ["itti-koch", "G-G-P", "fitted-A"]')
    helpers.edit(flat, "[simulation]", "[simulation]\nfolds = 2")
    whole = run_study(flat, tmp_path / "whole")
    monkeypatch.setattr("etgtools.study.scoring_stage.SHARED_FROM_FIXATIONS", 1)
    shared = run_study(flat, tmp_path / "shared")
    assert [one.computed["Simulating and scoring"] for one in (whole, shared)] == [2, 8]
    assert "locations/a/simulated.csv" in helpers.tables(whole.folder)
    assert helpers.tables(shared.folder) == helpers.tables(whole.folder)
    assert shared.problems == whole.problems


def test_a_long_job_tells_how_far_it_is(tmp_path):
    shares = []

    def note(share):
        shares.append(share)
        if share:
            (tmp_path / "seen").touch()

    with local_executor(1) as submit:
        runner = Runner(Cache(tmp_path), submit, print, lambda stage: nullcontext(note))
        runner.run("stage", {"": Job(helpers.halfway_until, str(tmp_path / "seen"))})
    assert sorted({*shares} - {0}) == [0.5, 1]
    assert not list(tmp_path.rglob("*.progress"))

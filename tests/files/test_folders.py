import json
import os
import subprocess
import sys

import pytest

from etgtools.files.folders import JOURNAL_FILE, replacing_files, restore_interrupted

OLD = {"a.csv": "old", "deep/b.csv": "old", "mine.txt": "mine"}
KILLED = """
import itertools, os, sys
from pathlib import Path
from etgtools.files.folders import replacing_files

moves, move = itertools.count(), os.replace
os.replace = lambda *paths: os._exit(9) if next(moves) == int(sys.argv[2]) else move(*paths)
with replacing_files(Path(sys.argv[1]), ["deep/b.csv"]) as staging:
    for name in ("a.csv", "c.csv"):
        (staging / name).write_text("new")
"""


def content(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".etg-swap" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_text(encoding="utf-8") for file in files}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "deep").mkdir()
    for name, text in OLD.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("moves", range(6))
def test_a_kill_never_mixes_old_and_new_and_loses_nothing(folder, moves):
    killed = subprocess.run([sys.executable, "-c", KILLED, folder, str(moves)], check=False).returncode
    assert not {"old", "new"} <= set(content(folder).values())
    restore_interrupted(folder)
    assert content(folder) == (OLD if killed else {"a.csv": "new", "c.csv": "new", "mine.txt": "mine"})
    assert bool(killed) == (moves < 5)
    assert sorted(os.listdir(folder)) == sorted({name.partition("/")[0] for name in content(folder)})  # noqa: PTH208


def test_an_error_while_writing_changes_nothing(folder):
    with pytest.raises(ZeroDivisionError), replacing_files(folder, OLD) as staging:
        (staging / "a.csv").write_text(str(1 / 0), encoding="utf-8")
    assert content(folder) == OLD


def test_someone_elses_journal_moves_nothing_outside_the_folder(folder):
    (folder / "deep" / JOURNAL_FILE).parent.mkdir()
    (folder / "deep" / JOURNAL_FILE).write_text(json.dumps({"taken": "../mine.txt"}), encoding="utf-8")
    with pytest.raises(ValueError, match="leads out of the folder"):
        restore_interrupted(folder / "deep")
    assert content(folder) == OLD

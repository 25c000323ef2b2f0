import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from etgtools import run_study
from etgtools.cli.main import main
from etgtools.engine import workers
from tests.study import helpers

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")
# The processes that pytest starts after this then keep their memory, as a study's workers do.
os.environ.update(workers.KEEP_MEMORY)
gc.set_threshold(workers.OBJECTS_PER_COLLECTION)

LONGEST_FIRST = ("tests", "study", "review", "walk", "mapping", "model", "scoring")
SAMPLE = Path(__file__).parents[1] / "sample_data"
LOCATION = '[locations.{0}]\npanorama = "{0}.jpg"\nregions = "{0}_regions.json"\n'
RECORDING = """[[recordings]]
participant = "{0}"
location = ["shop_1", "elsewhere", "shop_2", "shop_3"]
video = "{0}_walk_free-recording.avi"
gaze = "{0}_walk_free.txt"
"""
QUICK = '[locations.elsewhere]\npanorama = "high_street.jpg"\n'
QUICK += "[simulation]\nvariants = []\n[analysis]\nfeature_maps = []\n"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share slow fixtures go to one worker. Long groups start first, so that all end together."""

    def group(item):
        return "walk" if "walked" in item.fixturenames else item.path.parent.name

    items.sort(key=lambda item: (*LONGEST_FIRST, group(item)).index(group(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.fixture
def without_figures(monkeypatch):
    helpers.skip_figures(monkeypatch)


@pytest.fixture
def inline(monkeypatch):
    helpers.run_inline(monkeypatch)


@pytest.fixture(scope="session")
def walked(tmp_path_factory):
    """A study, run, of two synthetic walks past three shops. Its fourth picture is of another street."""
    folder = tmp_path_factory.mktemp("walk")
    for pattern in ("walk/locations/*", "locations/high_street.jpg", "walk/recordings/P0[12]*"):
        for file in SAMPLE.glob(pattern):
            shutil.copy(file, folder)
    tables = [*map(LOCATION.format, ["shop_1", "shop_2", "shop_3"]), *map(RECORDING.format, ["P01", "P02"])]
    (folder / "study.toml").write_text("".join([*tables, QUICK]), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        helpers.run_inline(patch)
        assert not run_study(folder).errors
    return folder


@pytest.fixture
def etg(capsys):
    """Run the command in this process; return its status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed, code = capsys.readouterr(), stop.value.code
        if isinstance(code, str):
            return 1, printed.out + printed.err + code
        return code or 0, printed.out + printed.err

    return run

import copy
import os
import shutil
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.review_anchors import painted_over
from benchmarks.review_browser import Tab, chromium, find_chromium
from benchmarks.synthetic import Habits, RenderSettings, draw_street, render_recording
from etgtools.cli.main import main
from etgtools.files.images import write_image
from etgtools.processing import recording
from etgtools.review.server import ReviewServer
from etgtools.review.session import Session
from etgtools.review.sources import open_sources
from tests.study import helpers

STUDY = """
name = "<b>Trial</b>"
[locations.street]
panorama = "street.jpg"
[[recordings]]
name = "p1"
participant = "p1"
location = "street"
video = "synthetic-recording.avi"
gaze = "synthetic.txt"
[simulation]
variants = []
[analysis]
feature_maps = []
"""


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """A study of one synthetic recording that turns over the seam, then into a part that is painted out."""
    folder, street = tmp_path_factory.mktemp("review"), draw_street(seed=0, width_px=2048)
    habits = Habits(start_yaw_deg=150, turn_deg_per_s=22)
    truth = render_recording(street.image, folder, RenderSettings(seconds=10, habits=habits))
    write_image(folder / "street.jpg", painted_over(street.image, truth.true_gaze, (5000, 10_000)))
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        helpers.run_inline(patch)
        helpers.skip_figures(patch)
        main(["run", str(folder)])
    return SimpleNamespace(folder=folder, truth=truth)


@pytest.fixture
def study(first_run):
    """That study, with no corrections."""
    yield first_run.folder
    shutil.rmtree(first_run.folder / "corrections", ignore_errors=True)


@pytest.fixture
def two_trials(first_run, tmp_path):
    """The same recording as the trials p1 and p2, with a black poster as a second location."""
    folder = shutil.copytree(first_run.folder, tmp_path / "two", ignore=shutil.ignore_patterns(".etg-cache"))
    shutil.copytree(folder / "results/recordings/p1", folder / "results/recordings/p2")
    shutil.copy(folder / "synthetic-recording.avi", folder / "second.avi")
    write_image(folder / "poster.png", np.zeros((300, 400, 3), np.uint8))
    second = (
        STUDY[STUDY.index("[[rec") : STUDY.index("[sim")]
        .replace("p1", "p2")
        .replace("synthetic-recording", "second")
    )
    more = f"end_ms = 3000\n{second}start_ms = 3000\n"
    more += '[locations.poster]\npanorama = "poster.png"\nprojection = "flat"\n'
    (folder / "study.toml").write_text(STUDY.replace("[sim", more + "[sim"), encoding="utf-8")
    return folder


@pytest.fixture
def locating_once(monkeypatch):
    """For tests that map one video onto the same pixels again and again, with other gaze or corrections."""
    locate, found = recording.locate_pictures, []

    def once(*arguments):
        found[:] = found or [locate(*arguments)]
        return copy.deepcopy(found[0])

    monkeypatch.setattr(recording, "locate_pictures", once)


@pytest.fixture
def poster(tmp_path):
    """A black flat picture that has never been run, at which somebody searches for the door."""
    write_image(tmp_path / "poster.png", np.zeros((300, 400, 3), np.uint8))
    study = '[locations.poster]\npanorama = "poster.png"\nprojection = "flat"\n[[recordings]]\n'
    study += 'participant = "p"\nlocation = "poster"\nvideo = "v.avi"\ngaze = "g.txt"\ntarget = "door"\n'
    (tmp_path / "study.toml").write_text(study, encoding="utf-8")
    return tmp_path


@pytest.fixture
def serve():
    running = []

    def start(folder, single_use=False):
        server = ReviewServer(Session(open_sources(folder)))
        running.append((server, threading.Thread(target=server.run)))
        running[-1][1].start()
        return server.single_use_address if single_use else server.address

    yield start
    for server, thread in running:
        server.stop()
        thread.join()


@pytest.fixture(scope="module")
def window():
    if find_chromium() is None:
        give_up = pytest.fail if os.environ.get("ETG_REQUIRE_BROWSER") == "1" else pytest.skip
        give_up("these tests need Chromium or Chrome on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_tab(window):
    tabs = []

    def start(address, **device):
        tabs.append(Tab(window, address, **device))
        return tabs[-1]

    yield start
    for tab in tabs:
        tab.page.close()
    assert [fault for tab in tabs for fault in tab.faults] == []

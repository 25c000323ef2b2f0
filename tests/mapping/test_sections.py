"""A long video is cut into sections, which the cores share."""

import multiprocessing
import os
import time

import numpy as np
import pytest

from etgtools.engine.crew import Crew
from etgtools.mapping import MappingSettings, map_recording
from etgtools.mapping.motion.scan import WHOLE, Scan
from etgtools.mapping.sections import spans_of
from etgtools.recordings.video import Video
from gazemodel.errors import InputError
from tests.mapping.test_video import transcode


def flow_of(video, spans):
    batches = []
    for span in spans:
        with Scan(video, (324, 240), span, threads=1) as scan:
            batches += scan
    return [np.concatenate([getattr(batch, name) for batch in batches]) for name in ("times_ms", "pairs_px")]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("reordered.mp4", "libx264", {"preset": "superfast", "g": "17"}),
        ("reordered.avi", "libx264", {"preset": "superfast", "g": "12"}),
        ("open.mkv", "mpeg4", {"bf": "2"}),
    ],
)
def test_sections_hold_each_frame_once_and_lose_no_motion(
    filmed, tmp_path, monkeypatch, name, codec, options
):
    monkeypatch.setattr("etgtools.mapping.sections.SHORTEST_MS", 500)
    monkeypatch.setattr("etgtools.mapping.sections.LONGEST_MS", 1000)
    video = Video(transcode(filmed.video, tmp_path / name, codec, options, lambda index: index < 72))
    spans = spans_of(video)
    assert len(spans) > 2
    (times_ms, cut_px), (_, whole_px) = flow_of(video, spans), flow_of(video, [WHOLE])
    assert np.allclose(times_ms, np.arange(72) * 1000 / 24, atol=1)
    cut_px, whole_px = (np.nanmedian(np.diff(pairs[1:], axis=2), axis=1) for pairs in (cut_px, whole_px))
    assert np.abs(cut_px - whole_px).max() < 0.2


def test_a_video_with_one_key_frame_is_not_cut(filmed, tmp_path, monkeypatch):
    monkeypatch.setattr("etgtools.mapping.sections.SHORTEST_MS", 500)
    options = {"preset": "ultrafast", "g": "999"}
    assert spans_of(
        Video(transcode(filmed.video, tmp_path / "one.mp4", "libx264", options, range(48).count))
    ) == [WHOLE]


def test_the_result_is_right_and_the_same_on_any_number_of_cores(filmed, panorama, errors_deg, monkeypatch):
    monkeypatch.setattr("etgtools.mapping.sections.SHORTEST_MS", 4000)
    assert len(spans_of(Video(filmed.video))) == 2
    shares = []
    alone, shared = (
        map_recording(filmed.video, filmed.gaze, panorama, MappingSettings(threads=n), progress=shares.append)
        for n in (1, 2)
    )
    assert alone.gaze.equals(shared.gaze) and alone.frames.equals(shared.frames)
    placed = shared.gaze["pano_x"].notna()
    assert placed.mean() > 0.75 and np.mean(errors_deg(shared)[placed] < 1) > 0.99
    assert 0 < min(shares) < 0.2 and 0.9 < max(shares) <= 1


def signed(item, folder, parent):
    """The first item waits for a helper to take one."""
    (folder / str(os.getpid())).touch()
    if item == "die" and os.getpid() != parent:
        os._exit(1)
    if item == "fail":
        raise InputError("this piece is bad")
    deadline = time.monotonic() + 50
    while len(list(folder.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    return item, os.getpid()


def test_a_helper_shares_the_work_and_ends_with_its_crew(tmp_path):
    with Crew(2) as crew:
        items, processes = zip(*crew.map(signed, range(6), tmp_path, os.getpid()), strict=True)
    helpers = set(processes) - {os.getpid()}
    assert items == tuple(range(6)) and len(helpers) == 1
    assert not helpers & {child.pid for child in multiprocessing.active_children()}


def test_what_a_dead_helper_leaves_is_still_done(tmp_path):
    with Crew(2) as crew:
        results = crew.map(signed, ["wait", "die", "last"], tmp_path, os.getpid())
    assert results == [(item, os.getpid()) for item in ("wait", "die", "last")]


def test_a_helpers_error_is_raised_as_it_is(tmp_path):
    with Crew(2) as crew, pytest.raises(InputError, match="this piece is bad"):
        crew.map(signed, ["wait", "fail"], tmp_path, os.getpid())

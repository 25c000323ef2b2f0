import json
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from etgtools.recordings import read_recording
from etgtools.recordings.video import Video
from etgtools.review import state
from etgtools.review.player import Player, frame_number
from etgtools.review.session import Session
from etgtools.review.sources import open_sources


def unpacked(clip):
    end = 4 + int.from_bytes(clip[:4])
    for frame in json.loads(clip[4:end]):
        picture, end = clip[end : end + frame["size"]], end + frame["size"]
        yield frame, cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR_RGB)


def test_frame_gaze_and_outline_agree_after_any_seek(study, first_run):
    truth, mapping, player = first_run.truth, Session(open_sources(study)).mapping(0), Player()
    in_order = np.array([frame.rgb()[::4, ::4] for frame in Video(truth.video).frames()], np.int16)
    exported, checked = read_recording(truth.gaze).samples, 0
    for time_ms, step in zip(np.random.default_rng(0).uniform(300, 9000, 12), [1, 1, 4] * 4, strict=True):
        clip = list(unpacked(player.clip(mapping, frame_number(mapping, time_ms), 3, step)))
        assert clip[0][0]["time_ms"] == pytest.approx(time_ms, abs=21)
        for frame, picture in clip:
            assert np.abs(in_order - picture[::4, ::4]).mean(axis=(1, 2, 3)).argmin() == frame["number"]
            near = exported[(exported["time_ms"] - frame["number"] * 1000 / 24).abs() < 1000 / 24]
            if frame["pano_x"] is not None and frame["outline"]:
                assert np.hypot(near["x_px"] - frame["x_px"], near["y_px"] - frame["y_px"]).min() < 0.01
                around = (
                    np.array(frame["outline"]) - (frame["pano_x"], frame["pano_y"]) + 1024
                ) % 2048 - 1024
                assert cv2.pointPolygonTest(around.astype(np.float32), (0, 0), False) > 0
                checked += 1
    assert checked > 8


def test_the_timeline_has_trials_markers_and_occluded_stretches(two_trials):
    session = Session(open_sources(two_trials))
    markers = pd.DataFrame({"time_ms": [500.0], "name": ["go"]})
    session.exports["p1"] = replace(session.exports["p1"], markers=markers)
    gaze = session.mapping(0).gaze
    gaze["status"] = np.where(gaze["time_ms"].between(1000, 1500), "occluded", "matched")
    details = state.details(session, 0)
    assert [(trial["name"], trial["start_ms"]) for trial in details["trials"]] == [("p1", None), ("p2", 3000)]
    assert details["markers"] == [{"time_ms": 500, "name": "go"}]
    np.testing.assert_allclose(details["occluded"], [[1000, 1500]], atol=17)


def test_space_plays_and_the_timeline_scrubs_and_zooms(study, serve, open_tab):
    def frame():
        return int(tab.page.get_attribute("body", "data-frame"))

    tab = open_tab(serve(study))
    tab.open_at(1000)
    tab.press("Space", "+", "+", "+")
    assert "Playing at 4" in tab.text("hint")
    tab.page.wait_for_selector("#hint:has-text('Paused')")
    assert frame() > 235

    tab.drag(tab.timeline_point(6000), tab.timeline_point(2000))
    assert frame() == pytest.approx(2 * 24, abs=1)
    tab.press(".", ".", ",")
    assert frame() == pytest.approx(2 * 24 + 1, abs=1)
    tab.page.mouse.wheel(0, -200)
    tab.page.wait_for_function("async () => (await import('./stage.js')).timeline.near[1] < 8000")
    tab.press("Enter")
    assert tab.page.get_attribute("body", "data-mode") == "correct"
    assert tab.fixation()["start_ms"] - 100 < 2040 < tab.fixation()["end_ms"] + 100

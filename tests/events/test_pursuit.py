"""Pursuit is told from fixation where the gaze is fixed to the world, and nowhere else."""

import re

import cv2
import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic.filming import write_video
from etgtools.events import EventSettings, data_quality, detect_events, recording_events
from etgtools.mapping import stabilise_gaze
from etgtools.recordings import ReadOptions, read_recording
from gazemodel.learning import saccades
from gazemodel.scene import Scene


def gaze(*corners, rate_hz=60, noise_deg=0.05, seed=0):
    """Synthetic gaze that moves steadily from each corner (ms, x_deg) to the next."""
    at_ms, x_deg = np.transpose(corners)
    time_ms = np.arange(0, at_ms[-1], 1000 / rate_hz)
    noise = np.random.default_rng(seed).normal(0, noise_deg, (2, len(time_ms)))
    return pd.DataFrame(
        {"time_ms": time_ms, "x_deg": np.interp(time_ms, at_ms, x_deg) + noise[0], "y_deg": noise[1]}
    )


GLIDE = (0, -5), (500, -5), (530, 0), (1200, 0), (5200, 18), (5900, 18), (5930, 8), (6500, 8)


@pytest.mark.parametrize("method", ["dispersion", "velocity"])
@pytest.mark.parametrize("rate_hz", [30, 60, 200, 500])
def test_a_glide_is_one_pursuit_with_no_saccade_into_or_out_of_it(method, rate_hz):
    events = detect_events(gaze(*GLIDE, rate_hz=rate_hz), EventSettings(method))
    still = ["fixation", "saccade", "fixation"]
    assert events.kind.tolist() == [*still, "pursuit", *still]
    assert events.loc[3, ["start_ms", "end_ms"]].tolist() == pytest.approx([1200, 5200], abs=120)
    assert events.after_gap[events.kind == "fixation"].tolist() == [False, False, True, False]


def test_the_model_learns_no_saccade_across_even_a_short_pursuit():
    events = detect_events(gaze((0, 0), (600, 0), (1000, 4), (1600, 4), noise_deg=0.02))
    assert events.kind.tolist() == ["fixation", "pursuit", "fixation"]
    fixations = events[events.kind == "fixation"].assign(pano_x=[100, 1500], pano_y=900)
    assert saccades(fixations, Scene(3600, 1800, "equirectangular", 360)).empty


def test_catch_up_saccades_are_not_counted():
    corners = [
        (start + ms, start / 100 + x) for start in range(0, 3000, 500) for ms, x in ((0, 0), (480, 3.5))
    ]
    assert set(detect_events(gaze(*corners)).kind) == {"pursuit"}


@pytest.mark.parametrize(("hertz", "least_share"), [(0.2, 0.97), (0.5, 0.85)])
def test_a_swinging_target_is_followed_through_its_turns(hertz, least_share):
    samples = gaze((0, 0), (20_000, 0))
    samples["x_deg"] += 8 * np.sin(2 * np.pi * hertz * samples.time_ms / 1000)
    assert data_quality(samples).pursuit_share > least_share


def test_a_small_glide_counts_only_among_others_that_go_its_way():
    def kinds(*ways):
        corners = [
            (400 * n + ms, 5 * n + x * way) for n, way in enumerate(ways) for ms, x in ((0, 0), (380, 0.9))
        ]
        events = detect_events(gaze(*corners, noise_deg=0.02))
        return set(events.kind) - {"saccade"}

    assert kinds(1, 1, 1, 1, 1, 1) == {"pursuit"}
    assert kinds(1, -1, 1, -1, 1, -1) == {"fixation"}


@pytest.mark.parametrize("noise_deg", [0.02, 0.1, 0.5, 1.5])
@pytest.mark.parametrize("rate_hz", [30, 60, 200])
def test_noise_and_slow_drift_are_no_pursuit(noise_deg, rate_hz):
    stops = [(400 * n + ms, 12 * (n % 3) + ms / 2000) for n in range(60) for ms in (0, 365)]
    samples = gaze(*stops, (24_000, 0), (32_000, 4), rate_hz=rate_hz, noise_deg=noise_deg)
    assert "pursuit" not in set(detect_events(samples).kind)


def test_glasses_need_a_glide_that_is_faster_than_their_drift():
    kinds = [set(detect_events(gaze(*GLIDE).assign(drift_deg_s=drift)).kind) for drift in (2, 6)]
    assert ["pursuit" in found for found in kinds] == [True, False]


def test_gaze_that_moves_with_the_head_has_no_pursuit():
    samples = gaze(*GLIDE)
    for events in (
        detect_events(samples, stabilised=False),
        detect_events(samples.assign(x_px=0, y_px=0)),
        detect_events(samples, EventSettings(pursuit=False)),
    ):
        assert events.kind.tolist() == ["fixation", "saccade", "fixation", "saccade", "fixation"]


def test_the_end_of_a_long_recording_is_treated_like_its_start():
    repeats = [(ms + 6600 * n, x) for n in range(500) for ms, x in GLIDE]
    events = detect_events(gaze(*repeats).eval("time_ms = time_ms + 1.7e12"))
    assert (events.kind == "pursuit").sum() == pytest.approx(500, abs=2)
    assert events.duration_ms[events.kind == "pursuit"].mean() == pytest.approx(4000, abs=60)


def test_the_command_finds_pursuit_in_degrees_unless_they_move_with_the_head(etg, tmp_path):
    gaze(*GLIDE).to_csv(tmp_path / "gaze.csv", index=False)
    status, printed = etg("events", tmp_path / "gaze.csv", "-o", tmp_path / "events.csv")
    assert status == 0
    assert re.search(r"1 pursuits.*6[0-3]\.\d% in pursuit", printed, re.DOTALL)
    assert "0 pursuits" in etg("events", tmp_path / "gaze.csv", "-o", tmp_path / "own.csv", "--head-fixed")[1]


@pytest.mark.parametrize(("near_px_s", "pursued"), [(0, True), (24, False)])
def test_gaze_on_a_near_thing_that_a_walker_passes_is_no_pursuit(tmp_path, near_px_s, pursued):
    """The same gaze over a still picture, and over one whose rows slide the faster, the lower they lie."""
    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 60, 3), np.uint8), (480, 240))
    x, y = np.meshgrid(np.arange(320, dtype=np.float32), np.arange(240, dtype=np.float32))
    slide = np.float32(near_px_s) * np.floor(y / 40) / 5
    frames = (cv2.remap(texture, x + 100 - slide * (frame / 24), y, cv2.INTER_LINEAR) for frame in range(72))
    write_video(tmp_path / "scene.avi", frames, (320, 240), 24, 18, "ultrafast")
    time_ms = np.arange(0, 2900, 1000 / 60)
    table = pd.DataFrame(
        {"time_ms": time_ms, "video_time_ms": time_ms, "x_px": 120 + 0.024 * time_ms, "y_px": 220}
    )
    table.to_csv(tmp_path / "gaze.csv", index=False)
    recording = read_recording(tmp_path / "gaze.csv", ReadOptions(field_deg=60), (320, 240))
    events = recording_events(recording, gaze=stabilise_gaze(tmp_path / "scene.avi", recording))
    assert events.kind.tolist() == ["pursuit" if pursued else "fixation"]

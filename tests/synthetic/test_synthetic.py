"""Other tests trust this generator's truth, so it is checked against the pixels and files themselves."""

from dataclasses import replace

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import Habits, RenderSettings, Sights, draw_street, look_around, render_recording
from gazemodel.scene import Scene

SCENE = Scene(1440, 720, "equirectangular", 360)
SPOTS_DEG = [(170, 3), (186, -6), (205, 8), (190, 0)]
LOOKS = pd.DataFrame(
    [(i * 500, i * 500 + 450, yaw, pitch, False) for i, (yaw, pitch) in enumerate(SPOTS_DEG)],
    columns=["start_ms", "end_ms", "yaw_deg", "pitch_deg", "after_blink"],
)


def spotted_panorama():
    panorama = np.zeros((*SCENE.shape, 3), np.uint8)
    for yaw, pitch in SPOTS_DEG:
        centre = round(16 * ((yaw + 180) % 360 * 4 - 0.5)), round(16 * ((90 - pitch) * 4 - 0.5))
        cv2.circle(panorama, centre, 40, (255, 255, 255), -1, cv2.LINE_AA, shift=4)
    return panorama


def gaze_to_nearest_spot_px(rendered, lag_ms=0):
    """For frames in the middle of each fixation, how far the exported gaze is from a bright spot."""
    export = pd.read_csv(rendered.gaze, sep="\t")
    time_ms = export["RecordingTime [ms]"] - export["RecordingTime [ms]"][0] - lag_ms
    with av.open(str(rendered.video)) as video:
        frames = [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]
    misses = []
    for index in (5, 17, 29, 41):
        spots = cv2.connectedComponentsWithStats((frames[index] > 100).astype(np.uint8))[3][1:]
        gaze = [
            np.interp(index / 0.024, time_ms, export[f"Point of Regard Binocular {a} [px]"]) for a in "XY"
        ]
        misses.append(np.linalg.norm(spots - gaze, axis=1).min())
    return np.array(misses)


@pytest.mark.parametrize(
    "options", [{}, {"parallax_m": 0.5}, {"distortion": (-0.2, 0.05)}, {"exposure_ms": 15}]
)
def test_gaze_lies_on_what_the_truth_says_was_looked_at(tmp_path, options):
    settings = RenderSettings(seconds=2, gaze_noise_deg=0, **options)
    rendered = render_recording(spotted_panorama(), tmp_path, settings, fixations=LOOKS)
    assert gaze_to_nearest_spot_px(rendered).max() < 0.7
    assert rendered.true_fixations["pano_x"].tolist() == pytest.approx([1399.5, 23.5, 99.5, 39.5])


def test_lagging_gaze_fits_only_once_the_lag_is_removed(tmp_path):
    settings = RenderSettings(seconds=2, gaze_noise_deg=0, gaze_lag_ms=120)
    rendered = render_recording(spotted_panorama(), tmp_path, settings, fixations=LOOKS)
    assert gaze_to_nearest_spot_px(rendered, lag_ms=120).max() < 0.7
    assert gaze_to_nearest_spot_px(rendered).max() > 4
    assert rendered.true_fixations["start_ms"][1] == pytest.approx(620, abs=17)


def test_the_seed_decides_the_recording(tmp_path):
    settings = RenderSettings(seconds=1, relighting=0.5, passers_by_per_min=120, sensor_noise=2)
    videos = [
        render_recording(spotted_panorama(), tmp_path, replace(settings, seed=seed)).video.read_bytes()
        for seed in (1, 1, 2)
    ]
    assert videos[0] == videos[1] != videos[2]


def test_observers_turn_on_past_the_seam():
    sights = Sights.corners_of(spotted_panorama())
    looks = look_around(sights, 20, Habits(150, turn_deg_per_s=20), np.random.default_rng(0))
    assert looks["yaw_deg"].iloc[-1] == pytest.approx(550, abs=60)
    assert looks["yaw_deg"].diff().abs().max() < 45


def test_a_streets_text_is_on_its_signs():
    street = draw_street(seed=3, width_px=1024)
    signs = street.region_mask("signs") | street.region_mask("pharmacy sign")
    assert 0.002 < street.text_mask.mean() < 0.05
    assert signs[street.text_mask].all()
    red, green, _ = np.median(street.image[street.region_mask("pharmacy sign")], axis=0)
    assert green > red + 50

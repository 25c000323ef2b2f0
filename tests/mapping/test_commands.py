import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from etgtools.files.images import read_image
from etgtools.mapping import propose_from_anchors
from etgtools.processing import load_mapping, map_export, map_gaze
from etgtools.recordings import read_recording
from etgtools.recordings.video import Video
from gazemodel.errors import InputError


@pytest.fixture
def folder(mapped, tmp_path):
    mapped.save(tmp_path / "mapped")
    return tmp_path / "mapped"


def test_map_writes_its_tables_and_replaces_only_its_own(etg, filmed, panorama, tmp_path):
    command = "map", filmed.video, filmed.gaze, "--panorama", panorama, "-o", tmp_path
    (tmp_path / "gaze.csv").write_text("mine", encoding="utf-8")
    status, printed = etg(*command)
    assert (status, "is not from `etg map`" in printed) == (1, True)
    assert (tmp_path / "gaze.csv").read_text(encoding="utf-8") == "mine"

    (tmp_path / "gaze.csv").unlink()
    status, printed = etg(*command)
    assert (status, "ms late" in printed) == (0, True)
    assert len(pd.read_csv(tmp_path / "gaze.csv")) == len(filmed.true_gaze)
    assert len(pd.read_csv(tmp_path / "frames.csv")) == 288
    fixed = ["recording", "start_ms", "end_ms", "duration_ms", "pano_x", "pano_y", "status", "error_deg"]
    assert list(pd.read_csv(tmp_path / "fixations.csv"))[:8] == fixed
    assert json.loads((tmp_path / "scene.json").read_bytes())["width_deg"] == 360
    assert read_image(tmp_path / "scanpath.jpg").shape == (960, 1920, 3)

    status, printed = etg("map", filmed.video, "--panorama", panorama, "-o", tmp_path)
    assert (status, "its gaze tables would be lost" in printed) == (1, True)
    assert (tmp_path / "fixations.csv").exists()


def test_a_saved_mapping_loads_and_maps_again_the_same(mapped, folder):
    saved = load_mapping(folder)
    for again in (
        saved,
        map_export(saved.plan, saved.tracks, saved.plan.read_export(saved.track.camera.size_px)),
    ):
        pd.testing.assert_frame_equal(again.fixations, mapped.fixations[again.fixations.columns], atol=1e-3)


def test_render_makes_a_video_and_a_still(etg, mapped, folder, tmp_path):
    assert etg("render", folder, "-o", tmp_path / "matches.png", "--time-ms", 3000)[0] == 0
    assert read_image(tmp_path / "matches.png").shape == (480, 640 + 960, 3)
    assert etg("render", folder, "-o", tmp_path / "show.mp4")[0] == 0
    shown = Video(tmp_path / "show.mp4")
    assert np.allclose(shown.frame_times_ms, mapped.track.head.times_ms, atol=1)
    sample = mapped.gaze.dropna(subset="pano_x").iloc[300]
    x, y = np.round(sample[["pano_x", "pano_y"]].to_numpy(float) * 960 / 2048 + (640, 0)).astype(int)
    around = shown.frame_at(sample["video_time_ms"])[y - 10 : y + 10, x - 10 : x + 10].astype(int)
    assert (np.abs(around - (230, 159, 0)).sum(axis=2) < 150).sum() > 20


def test_an_anchor_carries_to_its_lost_neighbours(mapped, filmed, panorama):
    early = {frame: matches for frame, matches in mapped.track.matches.items() if frame < 60}
    variances_deg2 = mapped.track.head.variances_deg2.copy()
    variances_deg2[70] = 400  # Tracking breaks here, so nothing reaches the rest.
    track = replace(
        mapped.track, matches=early, maps={}, head=replace(mapped.track.head, variances_deg2=variances_deg2)
    )
    lost = map_gaze(track, read_recording(filmed.gaze, frame_size_px=(320, 240)))
    assert lost.fixations.query("start_ms > 3500")["pano_x"].isna().all()

    anchor = mapped.fixations.query("start_ms > 7000 and status == 'matched'").head(1)
    proposed = propose_from_anchors(lost, anchor, filmed.video, panorama)
    middles_ms = (proposed["start_ms"] + proposed["end_ms"]) / 2
    known = mapped.fixations.iloc[np.searchsorted(mapped.fixations["start_ms"], middles_ms) - 1]
    apart_deg = filmed.scene.distance_deg(*(t[["pano_x", "pano_y"]].to_numpy() for t in (proposed, known)))
    assert len(proposed) >= 0.9 * len(lost.fixations.query("start_ms > 3500")) - 1
    assert np.mean(apart_deg[known["pano_x"].notna()] < 1) > 0.9


def test_saving_never_touches_an_input(mapped, folder):
    export = folder / "gaze.csv"
    before = export.read_bytes()
    with pytest.raises(InputError, match="this is an input"):
        replace(mapped, plan=replace(mapped.plan, gaze=export)).save(str(folder))
    assert export.read_bytes() == before


def test_a_mapping_shows_itself_briefly(mapped):
    assert len(repr(mapped)) < 100
    assert "ms late" in mapped._repr_html_()
    assert len(mapped.plot().axes[0].collections[1].get_offsets()) == mapped.fixations["pano_x"].count()

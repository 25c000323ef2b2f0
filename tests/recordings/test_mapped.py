"""Tobii Pro Lab's export, and fixations that a vendor's software has mapped."""

import numpy as np
import pandas as pd
import pytest

from etgtools.exports.pupil import reference_mapper_tables
from etgtools.files.writing import write_table
from etgtools.recordings import read_mapped_fixations, read_recording
from gazemodel.errors import InputError
from tests.recordings.test_smi import mapped_trial, raw_text, raw_trial

START_NS = 1_700_000_000_000_000_001


def pro_lab(participant="Ann", per_ms=1000):
    """Two fixations of 20 samples at 100 Hz, the first with a sample lost, between a gyroscope's rows."""
    row = np.arange(42)
    kinds = np.where((row == 20) | (row == 21), "Saccade", "Fixation")
    gaze = {"Recording timestamp": (500 + 10 * row) * per_ms, "Sensor": "Eye Tracker"}
    gaze |= {"Gaze point X": np.where(row == 5, np.nan, 900 + row), "Gaze point Y": 500}
    gaze |= {"Pupil diameter left": 3.25, "Eye movement type": kinds}
    gaze |= {
        "Mapped eye movement type [shop]": kinds,
        "Mapped eye movement type index [shop]": 1 + (row > 21),
    }
    gaze["Mapped fixation X [shop]"] = np.where(kinds == "Fixation", np.where(row < 20, 30, 70), np.nan)
    gaze |= {"Mapped fixation Y [shop]": 20, "Width [shop]": 100, "Height [shop]": 50}
    others = pd.DataFrame({"Recording timestamp": (503 + 10 * row) * per_ms, "Sensor": "Gyroscope"})
    event = pd.DataFrame({"Recording timestamp": [600 * per_ms], "Event": "go"})
    table = pd.concat([pd.DataFrame(gaze), others, event]).sort_values("Recording timestamp")
    shared = {
        "Participant name": participant,
        "Recording name": "R1",
        "Recording media name": "scenevideo.mp4",
    }
    return table.assign(**shared)


UNITS = {"Recording timestamp": "Recording timestamp [μs]", "Gaze point X": "Gaze point X [MCS px]"}


@pytest.mark.parametrize(
    ("table", "form"),
    [
        (pro_lab(), {}),
        (pro_lab(per_ms=1), {"decimal": ",", "encoding": "utf-16"}),
        (pro_lab().rename(columns=UNITS), {}),
        (pro_lab().drop(columns="Sensor").assign(**{"Validity left": lambda t: t["Gaze point Y"]}), {}),
    ],
)
def test_pro_labs_gaze(tmp_path, table, form):
    table.to_csv(tmp_path / "a.tsv", sep="\t", index=False, **form)
    recording = read_recording(tmp_path / "a.tsv")
    assert recording.samples.time_ms.tolist() == list(range(0, 420, 10))
    assert (recording.samples.x_px.count(), recording.camera.focal_px[0]) == (41, 918)
    assert recording.video_time_ms(np.arange(50) * 40)[0] == 500
    assert recording.events.kind.tolist() == ["fixation", "saccade", "fixation"]
    assert (recording.markers.to_numpy().tolist(), set(recording.pupil.pupil_mm)) == ([[100, "go"]], {3.25})


def test_pro_labs_mapped_columns(tmp_path):
    pd.concat([pro_lab(), pro_lab("Bo")]).to_excel(tmp_path / "a.xlsx", index=False)
    table = read_mapped_fixations(tmp_path / "a.xlsx")
    assert table[["participant", "location", "pano_x", "duration_ms"]].to_numpy().tolist() == [
        [name, "shop", x, 200] for name in ("Ann", "Bo") for x in (30, 70)
    ]
    assert (table.recording.nunique(), table.after_gap.any(), set(table.pano_width_px)) == (2, False, {100})


def test_begazes_mapped_trials(tmp_path):
    (tmp_path / "a.txt").write_text(raw_text(raw_trial(), mapped_trial()), encoding="utf-8")
    table = read_mapped_fixations(tmp_path / "a.txt")
    assert table.pano_x.tolist() == [-12.5, 600.25, 600.25]
    assert (set(table.participant), set(table.location)) == ({"P1"}, {"shop.jpg"})
    (tmp_path / "a.txt").write_text(raw_text(raw_trial()), encoding="utf-8")
    with pytest.raises(InputError, match="not mapped onto a picture"):
        read_mapped_fixations(tmp_path / "a.txt")


def write_reference_image_export(folder):
    """Two wearers, with three fixations each, of which the second is off the picture."""
    folder.mkdir(exist_ok=True)
    starts_ns = START_NS + np.tile([100, 400, 700], 2) * 10**6
    rows = {"section id": list("aaabbb"), "recording id": list("rrrsss"), "start timestamp [ns]": starts_ns}
    rows |= {"end timestamp [ns]": starts_ns + 200 * 10**6, "duration [ms]": 200}
    rows |= {"fixation detected in reference image": ["true", "false", "true"] * 2}
    rows |= {"fixation x [px]": [10, -5, 30, 40, -5, 60], "fixation y [px]": 20}
    pd.DataFrame(rows).to_csv(folder / "fixations.csv", index=False)
    sections = {"section id": list("ab"), "recording name": "walk", "wearer name": ["Ann", "Bo"]}
    pd.DataFrame(sections | {"section start time [ns]": START_NS}).to_csv(
        folder / "sections.csv", index=False
    )
    return folder


def test_pupil_clouds_reference_image_mapper(tmp_path):
    table = read_mapped_fixations(write_reference_image_export(tmp_path))
    assert table.pano_x.tolist() == pytest.approx([10, np.nan, 30, 40, np.nan, 60], nan_ok=True)
    assert table.start_ms.tolist() == [100, 400, 700] * 2
    assert (table.participant.tolist(), table.recording.nunique()) == (["Ann"] * 3 + ["Bo"] * 3, 2)


def test_our_own_export_for_the_reference_image_mappers_scripts_reads_back(tmp_path):
    gaze = pd.DataFrame({"time_ms": np.arange(50) * 10.0, "pano_x": 5.0, "pano_y": 6.0, "status": "matched"})
    spans = {"start_ms": [0.0, 300], "end_ms": [200.0, 490], "duration_ms": [210.0, 200]}
    fixations = pd.DataFrame(spans | {"pano_x": [5.5, np.nan], "pano_y": [6.5, np.nan]})
    for name, table in reference_mapper_tables(
        gaze, fixations.assign(kind=""), fixations, "r", "007"
    ).items():
        write_table(tmp_path / f"{name}.csv", table)
    for path in (tmp_path, tmp_path / "gaze.csv"):
        table = read_mapped_fixations(path)
        pd.testing.assert_frame_equal(table[fixations.columns], fixations)
        assert set(table.participant) == {"007"}

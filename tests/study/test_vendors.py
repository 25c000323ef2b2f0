"""Studies from vendors' folders, from their mapped fixations, and from recordings with several trials."""

import errno
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from etgtools.files.images import write_image
from etgtools.recordings.trials import marked_trials
from etgtools.study import check_study, init_study, load_study, run_study
from etgtools.study.setup.markers import proposed_rules
from gazemodel.errors import InputError
from tests.recordings.native import MS, START_NS, write_native
from tests.recordings.test_mapped import write_reference_image_export
from tests.recordings.test_other_trackers import write_lines
from tests.recordings.test_pupil_native import write_export
from tests.recordings.videos import write_video
from tests.study.helpers import edit


@pytest.fixture
def folder(tmp_path):
    write_image(tmp_path / "street.png", np.full((100, 200, 3), 128, np.uint8))
    return tmp_path


def initialised(folder):
    study, problems = init_study(folder)
    assert [problem for problem in problems if problem.severity != "note"] == []
    assert list(study.locations) == ["street"]
    return [(one.participant, study.shown(one.video), study.shown(one.gaze)) for one in study.recordings]


def test_pupil_players_exports_of_one_recording(folder):
    write_video(folder / "Ann/world.mp4", 50)
    for export, (first, last) in {
        "000": (0, 100),
        "001": (0, 100),
        "002": (20, 60),
        "003": (120, 190),
    }.items():
        write_video(folder / f"Ann/exports/{export}/world.mp4", 3)
        row = np.arange(first, last)
        gaze = {"gaze_timestamp": row / 100, "world_index": row // 4, "confidence": 1}
        table = pd.DataFrame(gaze | {"norm_pos_x": 0.5, "norm_pos_y": 0.5})
        table.to_csv(folder / f"Ann/exports/{export}/gaze_positions.csv", index=False)
    assert initialised(folder) == [
        ("Ann", "Ann/world.mp4", f"Ann/exports/{export}/gaze_positions.csv") for export in ("001", "003")
    ]


def test_tobiis_folders(folder):
    for segment in ("x7k/segments/1", "x7k/segments/2"):
        write_video(folder / segment / "fullstream.mp4")
        gaze = [{"ts": row * 20_000, "s": 0, "gp": [0.5, 0.5]} for row in range(9)]
        write_lines(folder / segment / "livedata.json.gz", gaze)
    (folder / "x7k/participant.json").write_text('{"pa_info": {"Name": "Ann"}}', encoding="utf-8")
    card = write_video(folder / "20240101T120000Z/scenevideo.mp4").parent
    write_lines(
        card / "gazedata.gz", [{"type": "gaze", "timestamp": row / 100, "data": {}} for row in range(9)]
    )
    write_image(card / "snap0.jpg", np.zeros((90, 160, 3), np.uint8))
    (card / "meta").mkdir()
    (card / "meta/participant").write_text(json.dumps({"name": "Bo"}), encoding="utf-8")
    assert [person for person, *_ in initialised(folder)] == ["Bo", "Ann", "Ann"]


def test_a_native_recording_with_an_export_inside(folder):
    write_export(write_native(folder / "Ann") / "exports/000")
    assert initialised(folder) == [("Ann", "Ann/Neon Scene Camera v1 ps1.mp4", "Ann")]


def test_mapped_fixations_go_through_a_study(tmp_path, inline, without_figures):
    write_image(
        write_reference_image_export(tmp_path / "shop") / "reference_image.jpeg", np.zeros((80, 90), bool)
    )
    init_study(tmp_path, width_deg=30)
    edit(tmp_path, "[analysis]", "variants = []\n[analysis]\nfeature_maps = []")
    outcome = run_study(tmp_path)
    assert outcome.errors == []
    assert outcome.results.fixations.groupby("participant").pano_x.sum().to_dict() == {"Ann": 40, "Bo": 100}


def errors(folder):
    return " ".join(problem.message for problem in check_study(folder) if problem.severity == "error")


def test_a_table_listed_twice_or_with_a_label_that_it_contradicts(flat):
    edit(flat, "[simulation]", '[[fixation_tables]]\nfile = "fixations.csv"\n[simulation]')
    assert "would count twice" in errors(flat)
    edit(flat, "[simulation]", 'participant = "Ann"\n[simulation]')
    assert "but study.toml says 'Ann'" in errors(flat)


def test_a_label_and_a_size_in_the_study_hold_for_a_table(flat, without_figures):
    table = pd.read_csv(flat / "fixations.csv").query("participant == 'P0'")
    table.assign(pano_x=table.pano_x * 2).to_csv(flat / "fixations.csv", index=False)
    edit(flat, "[simulation]", 'participant = "Ann"\nfixations_size_px = [320, 240]\n[simulation]')
    fixations = run_study(flat).results.fixations
    assert set(fixations.participant) == {"Ann"}
    assert fixations.pano_x.tolist() == pytest.approx(table.pano_x.tolist(), abs=1e-3)


def test_too_many_simulated_fixations_are_found_by_the_check(flat, monkeypatch):
    edit(flat, "variants = []", "repeats = 100")
    monkeypatch.setattr("etgtools.study.settings.MOST_FIXATIONS", 10_000)
    assert "ask for fewer repeats or variants" in errors(flat)


def test_a_read_only_study_says_where_results_can_go(flat, etg, monkeypatch):
    def refuse(path, **_):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert "name another as --output" in etg("run", flat)[1]


def test_opencv_running_out_of_memory_is_one_line(flat, etg, monkeypatch):
    import cv2

    def exhaust(*_):
        raise cv2.error("(-4:Insufficient memory) Failed to allocate 9 bytes")

    monkeypatch.setattr("etgtools.study.checks.table_fixations", exhaust)
    assert "out of memory; close other programs" in etg("check", flat)[1]


@pytest.mark.parametrize(("value", "left"), [('"no"', 1), ("false", 1), ("true", 0), ('"blurred"', 0)])
def test_exclude_means_what_it_says(flat, value, left):
    entry = '[[recordings]]\nparticipant = "P"\nlocation = "a"\nvideo = "v.avi"\ngaze = "g.txt"\n'
    edit(flat, "[simulation]", f"{entry}exclude = {value}\n[simulation]")
    assert len(load_study(flat).wanted_recordings) == left


def marked(folder, **times_ms):
    """A native recording whose gaze starts 1100 ms in, with markers at these gaze times."""
    recording = write_native(folder / "Ann")
    names = ["recording.begin", *(name.rstrip("_") for name in times_ms), "recording.end"]
    (recording / "event.txt").write_text("\n".join(names), encoding="utf-8")
    (START_NS + (1100 + np.array([-1100, *times_ms.values(), 4900])) * MS).tofile(recording / "event.time")
    return folder


def trials(folder):
    return [
        (one.name, one.task, one.start_ms, one.end_ms, one.exclude) for one in load_study(folder).recordings
    ]


def test_init_proposes_trials_between_markers(folder, etg):
    times_ms = {"calibration_start": 0, "calibration_end": 40, "free_start": 50, "free_end": 200}
    marked(folder, **times_ms, search_start=250, search_end=450, free_start_=4000)
    assert "50.0 ms  free_start" in etg("convert", folder / "Ann", "--markers")[1]
    assert "no marker ends the trial" in etg("init", folder)[1]
    assert trials(folder) == [
        ("Ann_street_free", "free", 50, 200, None),
        ("Ann_street_search", "search", 250, 450, None),
        ("Ann_street_free_2", "free", 4000, None, "no marker ends the trial that 'free_start' starts"),
    ]
    edit(folder, '\nstart = "{task}_start"', '\nstart = "go"')
    with pytest.raises(InputError, match=r"no trial starts at its markers, .recording\.begin"):
        load_study(folder)
    edit(folder, '\nstart = "go"', '\nstart = "{tusk}"')
    with pytest.raises(InputError, match=r"may hold \* and, once each, \{location\}"):
        load_study(folder)


def test_a_sheet_gives_trials_by_time_or_by_marker(folder):
    marked(folder, go=10, stop=90, go_=300, stop_=400)
    sheet = "Participant;Task;start;end;start_ms;end_ms\n"
    sheet += "ann;a;go;stop;;\n;b;go;stop;;\n;c;;;4000,5;4400\nBo;c;;;0;9\n"
    (folder / "trials.csv").write_text(sheet, encoding="utf-8")
    assert "no recording fits the sheet's line 5" in str(init_study(folder)[1][0])
    assert [trial[1:4] for trial in trials(folder)] == [("a", 10, 90), ("b", 300, 400), ("c", 4000.5, 4400)]


def test_a_trial_without_an_end_pattern_lasts_until_the_next():
    markers = pd.DataFrame({"time_ms": [0.0, 5, 9], "name": ["Trial 1 easy", "noise", "TRIAL 2 hard"]})
    found = marked_trials(markers, "trial {trial} {condition}")
    assert [(one.start_ms, one.end_ms, one.labels["condition"]) for one in found] == [
        (0, 9, "easy"),
        (9, None, "hard"),
    ]


@pytest.mark.parametrize(
    ("starts", "pattern"),
    [
        (["Picture_01_start", "Picture_02_start"], "Picture_{trial}_start"),
        (["start high street free", "start square search"], "start {location} {task}"),
        (["free-easy.start", "search-hard.start"], "{task}-{condition}.start"),
        (["Task1 IntervalStart", "Task2 IntervalStart"], "Task{trial} Intervalstart"),
        (["look_around_start", "search_start"], "{task}_start"),
        (["RecordingStart", "restart"], None),
    ],
)
def test_patterns_are_proposed_from_the_markers_names(starts, pattern):
    ends = [name.lower().replace("start", "end") for name in starts]
    assert proposed_rules([*starts, *ends], ["high_street", "square"]).get("start") == pattern


def test_a_run_keeps_the_markers_until_the_export_changes(folder, inline, without_figures, monkeypatch):
    init_study(marked(folder, free_start=50, free_end=200))
    run_study(folder)
    with monkeypatch.context() as patch:
        patch.delattr("etgtools.processing.plan.RecordingPlan.read_export")
        assert trials(folder)[0][2:4] == (50, 200)
    assert trials(marked(folder, free_start=70, free_end=200))[0][2:4] == (70, 200)


def test_a_run_says_what_it_took_a_picture_for(folder, inline, without_figures):
    (folder / "fixations.csv").write_text("pano_x,pano_y\n100,50\n120,55\n", encoding="utf-8")
    init_study(folder)
    edit(folder, "[analysis]", "variants = []\n[analysis]\nfeature_maps = []")
    assert "taken as equirectangular, 360 degrees wide" in str(run_study(folder).problems)

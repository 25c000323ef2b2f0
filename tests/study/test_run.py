import errno
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from etgtools.corrections import Answer, Offset, Shape, Store, load_corrections
from etgtools.files.images import read_mask, write_image
from etgtools.files.scenes import read_scene
from etgtools.review.session import Session
from etgtools.review.sources import open_sources
from etgtools.study import current_mapping, load_study, run_study
from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.consensus import consensus_scene
from tests.study.helpers import edit, tables


def read(folder, name):
    return pd.read_csv(folder / "results" / name)


def redone(outcome):
    return {
        stage: count for stage, count in outcome.computed.items() if count and not stage.startswith("Writing")
    }


def test_fixations_land_where_people_looked(filmed):
    folder, truth = filmed
    fixations = read(folder, "fixations.csv")
    for name, rendered in truth.items():
        own = fixations[fixations["participant"] == name]
        nearest = rendered.true_gaze["time_ms"].searchsorted((own["start_ms"] + own["end_ms"]) / 2)
        true_px = rendered.true_gaze[["pano_x", "pano_y"]].to_numpy()[nearest]
        assert len(own) > 5
        assert np.median(rendered.scene.distance_deg(own[["pano_x", "pano_y"]].to_numpy(), true_px)) < 0.5
    assert read_scene(folder / "results" / "scene.json").wraps


def test_only_what_changed_is_redone(field):
    before = tables(field / "results")
    os.utime(field / "P01-recording.avi")
    assert run_study(field).computed == {}

    mask = read_mask(field / "street_mask.png")
    write_image(field / "street_mask.png", np.roll(mask, 60, axis=0))
    assert set(redone(run_study(field))) == {
        "Reading pictures",
        "Finding the zones around text",
        "Simulating and scoring",
        "Pooling",
        "Measuring trials",
        "Comparing groups",
    }
    after = tables(field / "results")
    assert after["scores.csv"] != before["scores.csv"]
    assert after["fixations.csv"] == before["fixations.csv"]

    edit(field, "[simulation]", "[events]\nmin_fixation_ms = 300\n[simulation]")
    work = redone(run_study(field))
    assert work["Mapping gaze"] == 3
    assert "Locating videos" not in work
    assert read(field, "fixations.csv")["duration_ms"].min() >= 299


def test_trimming_quality_and_exclusions(field, filmed):
    look = filmed[1]["P02"].true_fixations.iloc[1]
    check = f"start_ms = {look.start_ms}, end_ms = {look.end_ms}, "
    check += f"pano_x = {look.pano_x}, pano_y = {look.pano_y + 17}"
    edit(field, 'gaze = "P01.txt"', 'gaze = "P01.txt"\nstart_ms = 1000\nend_ms = 3000')
    edit(field, 'gaze = "P02.txt"', f'gaze = "P02.txt"\nstart_ms = 2000\ncalibration_check = [{{ {check} }}]')
    edit(field, 'gaze = "P03.txt"', 'gaze = "gone.txt"\nexclude = "it rained"')
    edit(field, "[simulation]", "[quality]\nexclude = true\nmax_loss_pct = 50\n[simulation]")
    assert run_study(field).errors == []
    recordings, fixations = read(field, "recordings.csv"), read(field, "fixations.csv")
    assert recordings["status"].tolist() == ["included", "excluded", "excluded"]
    assert recordings["accuracy_deg"][1] == pytest.approx(17 * 360 / 2048, abs=0.5)
    assert set(fixations["participant"]) == {"P01"}
    assert 1000 <= fixations["start_ms"].min() < fixations["end_ms"].max() <= 3000
    methods = (field / "results" / "methods.txt").read_text(encoding="utf-8")
    assert "Of 3 recordings, we left out 1 by the researcher (it rained) and 1 for poor data" in methods
    assert not [name for name in tables(field / "results") if "P03" in name or "sub-P02" in name]


def test_corrections_reach_every_table(field):
    before = read(field, "fixations.csv")
    first, store = before.iloc[0], Store(field / "corrections")
    moved = Answer(
        recording="P01_street", start_ms=first.start_ms, end_ms=first.end_ms, pano_x=100, pano_y=500
    )
    square = ((90, 490), (110, 490), (110, 510), (90, 510))
    store.add([moved, Shape(location="street", id="s", name="door", points_px=square)])
    assert redone(run_study(field)).keys().isdisjoint({"Locating videos", "Mapping gaze"})
    row = read(field, "fixations.csv").iloc[0]
    assert (row.pano_x, row.status, row.correction, row.region) == (100, "corrected", "moved", "door")
    assert read(field, "recordings/P01_street/fixations.csv")["pano_x"][0] == 100
    assert read(field, "exports/pupil/street/fixations.csv")["fixation x [px]"][0] == 100

    store.add([Offset(recording="P02_street", x_px=0, y_px=20, px_per_deg=4.8)])
    reopened = current_mapping(load_study(field), "P02_street", load_corrections(field / "corrections"))
    assert redone(run_study(field))["Mapping gaze"] == 1
    old, new = (t.loc[t["participant"] == "P02", "pano_y"] for t in (before, read(field, "fixations.csv")))
    assert new.mean() - old.mean() == pytest.approx(20 / 277 * 2048 / (2 * np.pi), rel=0.25)
    assert reopened.fixations["pano_y"].to_numpy() == pytest.approx(new.to_numpy(), abs=1e-3)


def test_exchanged_exports_are_refused(field, etg):
    for old, new in (("P01.txt", "between"), ("P02.txt", "P01.txt"), ("between", "P02.txt")):
        (field / old).rename(field / new)
    for command in ("check", "run"):
        assert "P01.txt: it was exported for P02-recording.avi" in etg(command, field)[1]
    assert read(field, "recordings.csv")["status"].tolist() == ["failed", "failed", "included"]


def test_another_export_does_not_inherit_corrections(field):
    first, session = read(field, "fixations.csv").iloc[0], Session(open_sources(field))
    gone = Answer(recording="P01_street", start_ms=first.start_ms, end_ms=first.end_ms, verdict="outside")
    session.save([gone, Offset(recording="P01_street", x_px=0, y_px=20, px_per_deg=4.8)])
    edit(field, 'gaze = "P01.txt"', 'gaze = "P01.txt"\nend_ms = 900')
    run_study(field)
    assert read(field, "recordings.csv").loc[0, ["outside", "gaze_offsets"]].tolist() == [1, 1]

    (field / "P01.txt").write_bytes((field / "P02.txt").read_bytes().replace(b"P02", b"P01"))
    messages = " ".join(map(str, run_study(field).problems))
    assert "Warning: recording P01_street: 2 of its corrections are kept but not applied" in messages
    assert read(field, "recordings.csv").loc[0, ["outside", "gaze_offsets"]].tolist() == [0, 0]


def test_bad_recordings_are_named_and_earlier_results_kept(field, etg):
    results, video = field / "results", field / "P01-recording.avi"
    before, whole = tables(results), video.read_bytes()
    video.write_bytes(whole[: len(whole) // 2])
    (field / "P02.txt").rename(field / "elsewhere")
    for _ in range(2):
        status, printed = etg("run", field)
        assert status == 1
        for text in (printed, (results / "report.html").read_text(encoding="utf-8")):
            assert "P01-recording.avi: the video is truncated" in text
            assert "P02.txt: no such file" in text
        assert read(field, "recordings.csv")["status"].tolist() == ["failed", "failed", "included"]
        assert set(read(field, "fixations.csv")["participant"]) == {"P03"}
        assert not (results / "recordings" / "P01_street").exists()
        assert tables(results / "previous") == before
    with pytest.raises(InputError, match="truncated"):
        current_mapping(load_study(field), "P01_street", load_corrections(field / "corrections"))

    video.write_bytes(whole)
    (field / "elsewhere").rename(field / "P02.txt")
    assert "Locating videos" not in redone(run_study(field))
    assert tables(results) == before
    assert not (results / "previous").exists()


def test_a_study_in_which_nothing_works_still_reports(flat):
    (flat / "fixations.csv").write_text("", encoding="utf-8")
    assert [error.subject for error in run_study(flat).errors] == ["table fixations.csv"]
    assert "fixations.csv" in (flat / "results" / "report.html").read_text(encoding="utf-8")


def test_flat_pictures_from_table_to_report(flat, etg):
    table = pd.read_csv(flat / "fixations.csv").replace({"P0": "=1+1", "a": "../<i>a"})
    table.to_csv(flat / "fixations.csv", index=False)
    edit(flat, "[locations.a]", '[locations."../<i>a"]')
    edit(flat, 'mask = "masks/b.png"\n', "")
    edit(flat, "variants = []", 'variants = ["G-U-N", "S-S-P"]\nrepeats = 1')
    edit(flat, "feature_maps = []", 'feature_maps = ["itti_koch"]')
    status, printed = etg("run", flat)
    assert status == 0, printed
    assert "location b: without a text mask" in printed
    scores = read(flat, "scores.csv").query("location == 'overall' and level_pct == 3").set_index("source")
    assert set(scores.index) == {
        "people",
        "G-U-N",
        "S-S-P",
        "uniform chance",
        "horizon chance",
        "centre chance",
    }
    assert scores["hit_rate"]["people"] == 0.5
    assert len(list((flat / "results" / "models").iterdir())) == 3
    assert set(read(flat, "analyses/map_scores.csv")["map"]) == {"itti_koch"}
    assert read(flat, "fixations.csv")["participant"][0] == "'=1+1"
    assert "<i>a" not in (flat / "results" / "report.html").read_text(encoding="utf-8")
    assert {path.name for path in flat.iterdir()} == {
        "images",
        "masks",
        "fixations.csv",
        "study.toml",
        "results",
    }
    record = json.loads((flat / "results" / "provenance.json").read_bytes())
    assert record["settings"]["comparison"]["repeats"] == 1
    assert {"images/a.png", "fixations.csv"} < set(record["inputs_sha256"])
    own = flat / "results" / "locations" / "b" / "fixations.csv"
    assert etg("learn", own, "--panorama", flat / "images" / "b.png", "-o", flat / "b.json")[0] == 0


@pytest.mark.usefixtures("without_figures")
class TestFlatStudy:
    def test_an_unknown_projection_is_never_guessed(self, flat, etg):
        edit(flat, 'projection = "flat"\nwidth_deg = 30\n', "")
        assert "projection is unknown" in etg("check", flat)[1]
        assert etg("run", flat)[0] == 1
        status, printed = etg("run", flat, "--projection", "flat")
        assert status == 0
        assert "without its width in degrees" in printed
        assert len(read(flat, "scores.csv")) > 0

    def test_a_bad_mask_and_few_saccades_spare_the_rest(self, flat):
        pd.read_csv(flat / "fixations.csv")[:85].to_csv(flat / "fixations.csv", index=False)
        write_image(flat / "masks" / "a.png", np.eye(5, dtype=bool))
        problems = {(p.severity, p.subject): p.message for p in run_study(flat).problems}
        assert "the mask is 5x5" in problems["error", "location a"]
        assert "saccades" in problems["note", "model b"]
        assert set(read(flat, "scores.csv")["location"]) == {"b", "overall"}
        assert (flat / "results" / "models" / "a.json").exists()

    def test_fixations_from_a_larger_picture_are_refused(self, flat, etg):
        table = pd.read_csv(flat / "fixations.csv")
        table.loc[table["location"] == "a", "pano_x"] *= 2
        table.to_csv(flat / "fixations.csv", index=False)
        for command in ("check", "run"):
            status, printed = etg(command, flat)
            assert (status, "40 of the 80 fixations" in printed) == (1, True)
        assert set(read(flat, "scores.csv")["location"]) == {"b", "overall"}

    def test_other_peoples_files_are_left_alone(self, flat, tmp_path):
        with pytest.raises(InputError, match="is an input"):
            run_study(flat, flat)
        output = tmp_path / "out"
        (output / "models").mkdir(parents=True)
        for name in ("scores.csv", "models/a.json", "manifest.json"):
            (output / name).write_text("mine", encoding="utf-8")
            with pytest.raises(InputError, match="not from a run"):
                run_study(flat, output)
            (output / name).rename(output / f"{name}.mine")
        run_study(flat, output)
        pd.read_csv(flat / "fixations.csv")[80:].to_csv(flat / "fixations.csv", index=False)
        run_study(flat, output)
        assert {file.name for file in (output / "models").iterdir()} == {
            "a.json.mine",
            "b.json",
            "overall.json",
        }
        assert not (output / "locations" / "a").exists()

    def test_damaged_results_and_cache_are_rebuilt(self, flat):
        run_study(flat)
        before = tables(flat / "results")
        (flat / "results" / "scores.csv").write_text("edited", encoding="utf-8")
        for file in (flat / "results").rglob("*.pickle"):
            file.write_bytes(b"")
        (kept,) = [problem for problem in run_study(flat).problems if problem.severity != "note"]
        assert (kept.subject, "edited" in kept.message) == ("scores.csv", True)
        assert tables(flat / "results") == before | {"edited/1/scores.csv": b"edited"}

    def test_a_copied_study_has_no_edited_files(self, flat, tmp_path):
        run_study(flat)
        copy = shutil.copytree(flat, tmp_path / "copy", copy_function=shutil.copyfile)
        pd.read_csv(copy / "fixations.csv")[5:].to_csv(copy / "fixations.csv", index=False)
        run_study(copy)
        assert not (copy / "results" / "edited").exists()

    def test_a_table_held_open_leaves_the_results_unchanged(self, flat, monkeypatch, etg):
        run_study(flat)
        before, held, move = tables(flat / "results"), flat / "results" / "scores.csv", os.replace
        pd.read_csv(flat / "fixations.csv")[5:].to_csv(flat / "fixations.csv", index=False)

        def as_on_windows(source, target):
            if held in (source, target):
                raise PermissionError(errno.EACCES, "It is used by another process", str(source))
            move(source, target)

        monkeypatch.setattr(os, "replace", as_on_windows)
        status, printed = etg("run", flat)
        assert (status, f"{held}: It is used by another process" in printed) == (1, True)
        assert tables(flat / "results") == before

    @pytest.mark.parametrize("writes_left", [0, 3, 22, 33])
    def test_a_full_disk_loses_nothing(self, flat, monkeypatch, etg, writes_left):
        run_study(flat)
        before, allowed = tables(flat / "results"), iter(range(writes_left))
        pd.read_csv(flat / "fixations.csv")[5:].to_csv(flat / "fixations.csv", index=False)

        def fsync(file):
            if next(allowed, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            status, printed = etg("run", flat)
        assert (status, "the disk is full" in printed) == (1, True)
        assert tables(flat / "results") == before
        assert (flat / "results" / "OUT_OF_DATE.txt").exists()
        assert ("Out of date" in (flat / "results" / "report.html").read_text(encoding="utf-8")) == (
            writes_left > 0
        )
        run_study(flat)
        assert len(read(flat, "fixations.csv")) == 155
        assert not (flat / "results" / "OUT_OF_DATE.txt").exists()

    def test_a_stop_while_publishing_is_mended(self, flat, monkeypatch, tmp_path):
        expected = tables(run_study(flat, tmp_path / "undisturbed").folder)
        replace = os.replace

        def stop_at_the_models(source, target):
            if target == flat / "results" / "models" / "b.json":
                raise KeyboardInterrupt
            replace(source, target)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(os, "replace", stop_at_the_models)
            run_study(flat)
        assert tables(run_study(flat).folder) == expected


def test_one_odd_recording_does_not_set_the_scene():
    scenes = [Scene(3000, 500, "cylindrical", width_deg) for width_deg in (220, 150, 221, 222)]
    assert consensus_scene([Scene(3000, 500, "equirectangular", 360), *scenes]) == scenes[0]

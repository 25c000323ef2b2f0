import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from etgtools.files.images import image_size, write_image
from etgtools.files.models import read_model
from etgtools.files.scenes import write_scene
from gazemodel.learning import saccades, thesis_model
from gazemodel.learning.stored import model_to_dict
from gazemodel.simulation import PRESETS, FitSettings, fit_model, likelihood, simulate

FLAT = ("--projection", "flat", "--width-deg", 32)
VERSION_1 = Path(__file__).with_name("model_version_1.json")


@pytest.fixture
def folder(tmp_path, monkeypatch, poster, flat):
    monkeypatch.chdir(tmp_path)
    write_image(Path("pictures/café.png"), poster[0])
    write_image(Path("masks/café.png"), poster[2])
    simulate(flat, observers=8, fixations=15).assign(location="café").to_csv("people.csv", index=False)
    return tmp_path


def test_a_learned_model_is_written_and_drives_observers(etg, folder):
    assert etg("learn", "people.csv", "--panorama", "pictures/café.png", *FLAT, "-o", "m.json")[0] == 0
    stored = json.loads(Path("m.json").read_bytes())
    assert stored["format_version"] == 2
    assert stored["short"]["saccade_count"] + stored["long"]["saccade_count"] == 8 * 14
    assert stored["short"]["delta_deg"] <= stored["threshold_deg"] <= stored["long"]["delta_deg"]
    assert np.sum(stored["long"]["transitions"], axis=1) == pytest.approx(np.ones(16))

    options = "--model", "m.json", "--mask", "masks/café.png", "--task", "search", "-n", 3, "--fixations", 7
    status, printed = etg("simulate", "pictures/café.png", *FLAT, *options, "-o", "s.csv")
    table = pd.read_csv("s.csv")
    assert (status, "oracle" in printed) == (0, True)
    assert table.groupby(["location", "participant"]).size().to_dict() == {("café", n): 7 for n in (1, 2, 3)}


def test_free_viewing_needs_no_model_and_equals_the_library(etg, folder, flat):
    assert etg("simulate", "pictures/café.png", *FLAT, "--mask", "masks/café.png", "-o", "s.csv")[0] == 0
    written = pd.read_csv("s.csv").drop(columns=["location", "pano_width_px", "pano_height_px"])
    pd.testing.assert_frame_equal(written, simulate(flat), atol=0.006)


def test_no_saccade_runs_from_one_file_to_the_next(etg, folder, flat):
    people = pd.read_csv("people.csv")[["pano_x", "pano_y"]].assign(recording="scene")
    for name in "ab":
        Path(name).mkdir()
        people[:: 1 if name == "a" else -1].to_csv(f"{name}/fixations.csv", index=False)
        write_scene(Path(name, "scene.json"), flat.scene)
    etg("learn", "a/fixations.csv", "b/fixations.csv", "--panorama", "pictures/café.png", "-o", "a/m.json")
    model = read_model(Path("a/m.json"))
    assert model.short.saccade_count + model.long.saccade_count == 2 * 119


def test_a_model_remembers_the_projection_of_its_own_picture_only(etg, folder):
    etg("learn", "people.csv", "--panorama", "pictures/café.png", *FLAT, "-o", "m.json")
    Path("other.png").write_bytes(Path("pictures/café.png").read_bytes())
    assert etg("simulate", "pictures/café.png", "--model", "m.json", "-n", 1, "-o", "s.csv")[0] == 0
    assert "projection is unknown" in etg("simulate", "other.png", "--model", "m.json", "-o", "s.csv")[1]


def test_a_fit_over_folders_runs_with_and_without_a_mask(etg, folder, monkeypatch):
    monkeypatch.setattr(fit_model, "__defaults__", (FitSettings(rounds=1, round_fixations=200), 0))
    assert (
        etg("fit", "people.csv", "--panorama", "pictures", "--mask", "masks", *FLAT, "-o", "m.json")[0] == 0
    )
    for mask in ((), ("--mask", "masks/café.png")):
        status, printed = etg(
            "simulate", "pictures/café.png", *FLAT, "--model", "m.json", *mask, "-o", "s.csv"
        )
        assert (status, "fitted variant" in printed, "oracle" in printed) == (0, True, bool(mask))
        assert pd.read_csv("s.csv")["duration_ms"].median() == pytest.approx(180, rel=0.25)


def test_likelihood_adds_the_librarys_bits_to_the_table(etg, folder, flat):
    people = pd.read_csv("people.csv").assign(note="kept")
    people.loc[3, ["pano_x", "pano_y"]] = np.nan
    people.to_csv("people.csv", index=False)
    arguments = "likelihood", "pictures/café.png", "people.csv", "--mask", "masks/café.png"
    status, printed = etg(*arguments, *FLAT, "-o", "bits.csv")
    table = pd.read_csv("bits.csv")
    assert (status, "oracle" in printed, list(table["note"])) == (0, True, ["kept"] * len(people))
    assert table["bits"].to_numpy() == pytest.approx(likelihood(flat, people)["bits"], abs=1e-3, nan_ok=True)

    etg("learn", "people.csv", "--panorama", "pictures/café.png", *FLAT, "-o", "m.json")
    status, printed = etg(*arguments, "--model", "m.json", "-o", "bits.csv")
    assert (status, "m.json: the model holds only saccade amplitudes" in printed) == (1, True)


def test_the_thesis_preset_is_the_librarys(etg, folder, flat):
    etg(
        "simulate",
        "pictures/café.png",
        *FLAT,
        "--mask",
        "masks/café.png",
        "--preset",
        "thesis",
        "-o",
        "s.csv",
    )
    expected = simulate(flat, thesis_model(), settings=PRESETS["thesis"])
    pd.testing.assert_frame_equal(pd.read_csv("s.csv")[expected.columns], expected, atol=0.006)


def test_a_step_is_drawn(etg, folder):
    options = "--mask", "masks/café.png", "--step", 3, "--without", "Inhibition"
    assert etg("draw-step", "pictures/café.png", *FLAT, *options, "-o", "step.png")[0] == 0
    assert image_size(Path("step.png"))[0] == 1400


def test_a_version_1_model_still_opens_and_runs(flat):
    model = read_model(VERSION_1)
    assert (model.long.alpha, model.fitted["mask"].durations.median_ms) == (1.5, 200)
    for variant in ("thesis", "fitted"):
        assert 1 < saccades(simulate(flat, model, variant=variant), flat.scene)["amplitude_deg"].mean() < 12


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_loses_nothing_when_it_is_saved_again(flat, version):
    file = VERSION_1.with_name(f"model_version_{version}.json")
    stored, model = json.loads(file.read_bytes()), read_model(file)
    before, after = (pd.json_normalize(one).iloc[0].dropna() for one in (stored, model_to_dict(model)))
    assert after[before.index].to_dict() == before.to_dict() | {"format_version": 2}
    assert model.fitted["mask"].candidates == {1: 100, 2: 64}[version]
    assert np.isfinite(likelihood(flat, simulate(flat, model, 2, 4), model)["bits"]).all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 3', "newer etgtools"),
        ('"alpha": 1.5', '"alpha": 2.5', "alpha must be a number from 0.6 to 2"),
        ('"alpha": 1.5', '"alpha": NaN', "alpha must be a number"),
        ('"alpha": 1.5', '"alpha": "high"', "alpha must be a number"),
        ('"long"', '"lengthy"', "no section 'long'"),
        ("[[0.0625, ", "[[", "transitions must be 16x16 numbers"),
        ("[[0.0625, ", "[[0.5, ", "must sum to 1"),
        ('"S0"', '"S1"', "S0 form"),
        ("}}", "", "not complete JSON"),
        ('"text":', '"txet":', "no cue 'txet'"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(etg, folder, old, new, cause):
    Path("m.json").write_text(VERSION_1.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    status, printed = etg(
        "simulate", "pictures/café.png", *FLAT, "--model", "m.json", "--mask", "masks/café.png", "-o", "s.csv"
    )
    assert (status, cause in printed, "m.json" in printed) == (1, True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("simulate", "pictures/café.png", "--model", "none.json", *FLAT), "none.json: no such file"),
        (("simulate", "pictures/café.png", "--model", "empty.json", *FLAT), "it is empty"),
        (("simulate", "pictures/café.png", "--mask", "small.png", *FLAT), "small.png: the mask is 40x30"),
        (("simulate", "pictures/café.png", "--projection", "flat"), "give --width-deg"),
        (("simulate", "pictures/café.png", "-n", 10**9, *FLAT), "over the limit"),
        (("simulate", "pictures/café.png", "--without", "eyes", *FLAT), "no level 'eyes'"),
        (("simulate", "pictures/café.png", "--without", "value", *FLAT), "to thesis to switch"),
        (("simulate", "pictures/café.png", "--start", 900, 1, *FLAT), "off the picture"),
        (
            ("simulate", "pictures/café.png", "--task", "search", "--variant", "fitted", *FLAT),
            "no fitted parameters",
        ),
        (("learn", "few.csv", "--panorama", "pictures/café.png", *FLAT), "few.csv: too few saccades"),
        (("learn", "two.csv", "--panorama", "pictures/café.png", *FLAT), "2 locations"),
        (("fit", "two.csv", "--panorama", "pictures", *FLAT), '0 pictures called "a"'),
    ],
)
def test_bad_input_gets_one_clear_message(etg, folder, arguments, cause):
    people = pd.read_csv("people.csv")
    people.head(10).to_csv("few.csv", index=False)
    people.assign(location=["a", "b"] * 60).to_csv("two.csv", index=False)
    write_image(Path("small.png"), np.eye(30, 40, dtype=bool))
    Path("empty.json").touch()
    status, printed = etg(*arguments, "-o", "out.csv")
    assert (status, cause in printed, Path("out.csv").exists()) == (1, True, False), printed

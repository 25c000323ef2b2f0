import shutil

import numpy as np
import pandas as pd

from benchmarks.synthetic import draw_street
from etgtools.files.images import read_image, write_image
from etgtools.study import init_study, load_study


def lay_out(filmed, folder, names):
    """Copy the filmed study's files to new names. `square.jpg` is another picture of the same size."""
    for name, source in names.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if source == "square.jpg":
            write_image(folder / name, np.flip(read_image(filmed[0] / "street.jpg"), 0))
        else:
            shutil.copy(filmed[0] / source, folder / name)


def recorded(video, gaze, person="P01"):
    return {video: f"{person}-recording.avi", gaze: f"{person}.txt"}


def entries(study):
    return [
        (r.participant, r.location, r.task, study.shown(r.video), study.shown(r.gaze))
        for r in study.recordings
    ]


def test_files_sorted_by_kind(filmed, tmp_path, etg):
    names = {
        "Panos/Straße.JPG": "street.jpg",
        "Panos/square.jpg": "square.jpg",
        "masks/straße.png": "street_mask.png",
    }
    for stem in ("P1_Straße_free", "P1_square_search", "P10_Straße_free"):
        names |= recorded(f"videos/{stem}.avi", f"exports/{stem} Raw Data.txt")
    lay_out(
        filmed,
        tmp_path,
        names | {"videos/P2_square.avi": "P02-recording.avi", "exports/P3_square.txt": "P03.txt"},
    )
    status, printed = etg("init", tmp_path)
    study = load_study(tmp_path)
    assert status == 0
    assert sorted(entry[:3] for entry in entries(study)) == [
        ("P1", "Straße", "free"),
        ("P1", "square", "search"),
        ("P10", "Straße", "free"),
    ]
    assert all(entry.gaze.name.startswith(entry.video.stem + " ") for entry in study.recordings)
    assert (study.locations["Straße"].mask.name, study.locations["square"].mask) == ("straße.png", None)
    assert "P2_square.avi: no gaze export" in printed
    assert "P3_square.txt: no video" in printed
    assert "exists already" in etg("init", tmp_path)[1]


def test_a_folder_per_location_and_person(filmed, tmp_path):
    names = {
        "north/panorama.jpg": "street.jpg",
        "north/mask.png": "street_mask.png",
        "south/panorama.jpg": "square.jpg",
    }
    for folder in ("north/anna", "north/ben", "south/anna"):
        names |= recorded(f"{folder}/scene.avi", f"{folder}/gaze.txt")
    lay_out(filmed, tmp_path, names)
    study, problems = init_study(tmp_path)
    assert problems == []
    assert entries(study) == [
        (person, place, None, f"{place}/{person}/scene.avi", f"{place}/{person}/gaze.txt")
        for place, person in (("north", "anna"), ("north", "ben"), ("south", "anna"))
    ]
    assert [bool(location.mask) for location in study.locations.values()] == [True, False]


def test_copies_of_a_panorama_are_one_location(filmed, tmp_path):
    names = {"s1/panorama.jpg": "street.jpg", "s2/panorama.jpg": "street.jpg"}
    lay_out(
        filmed,
        tmp_path,
        names | recorded("s1/scene.avi", "s1/gaze.txt") | recorded("s2/scene.avi", "s2/gaze.txt"),
    )
    study, _ = init_study(tmp_path)
    assert len(study.locations) == 1
    assert [entry.participant for entry in study.recordings] == ["s1", "s2"]


def test_a_location_is_not_named_after_the_first_person_with_a_copy(filmed, tmp_path):
    names = {}
    for folder in ("Zoë north", "ben north", "carla", "dan"):
        names |= recorded(f"{folder}/scene.avi", f"{folder}/gaze.txt")
        names[f"{folder}/panorama.jpg"] = "street.jpg" if "north" in folder else "square.jpg"
    lay_out(filmed, tmp_path, names)
    assert [entry[:2] for entry in entries(init_study(tmp_path)[0])] == [
        ("Zoë", "north"),
        ("ben", "north"),
        ("carla", "location_1"),
        ("dan", "location_1"),
    ]


def test_exports_that_name_only_the_person(filmed, tmp_path):
    lay_out(filmed, tmp_path, {"street.jpg": "street.jpg"})
    for number, (name, source) in enumerate({"José María": "P01", "Anna": "P02"}.items(), 1):
        lay_out(filmed, tmp_path, {f"Videos/{name}-1-recording.avi": f"{source}-recording.avi"})
        table = pd.read_csv(filmed[0] / f"{source}.txt", sep="\t", dtype=str).drop(columns="Stimulus")
        export = tmp_path / f"Signs_{name}_00{number} Samples.txt"
        table.assign(Participant=name).to_csv(export, sep="\t", index=False)
    assert [(r.participant, r.gaze.name) for r in init_study(tmp_path)[0].recordings] == [
        ("Anna", "Signs_Anna_002 Samples.txt"),
        ("José María", "Signs_José María_001 Samples.txt"),
    ]


def test_content_settles_what_names_do_not(filmed, tmp_path):
    names = recorded("P01-recording.avi", "one.txt") | recorded("P02-recording.avi", "two.txt", "P02")
    lay_out(filmed, tmp_path, names | {"IMG_2.jpg": "street.jpg"})
    write_image(tmp_path / "IMG_1.jpg", draw_street(seed=5, width_px=1024, plan="square").image)
    study, _ = init_study(tmp_path)
    assert entries(study) == [
        ("P01", "IMG_2", None, "P01-recording.avi", "one.txt"),
        ("P02", "IMG_2", None, "P02-recording.avi", "two.txt"),
    ]


def test_one_export_for_everybody(filmed, tmp_path):
    lay_out(
        filmed, tmp_path, {name: name for name in ("street.jpg", "P01-recording.avi", "P02-recording.avi")}
    )
    first, second = ((filmed[0] / name).read_bytes() for name in ("P01.txt", "P02.txt"))
    (tmp_path / "all.txt").write_bytes(first + second.partition(b"\n")[2])
    study, problems = init_study(tmp_path)
    assert problems == []
    assert [(r.participant, r.read["participant"], r.video.name[:3]) for r in study.recordings] == [
        ("P01",) * 3,
        ("P02",) * 3,
    ]


def test_pictures_and_a_table_run_after_init(flat, without_figures, etg):
    (flat / "study.toml").unlink()
    assert "projection and width_deg must be set" in etg("init", flat)[1]
    (flat / "study.toml").unlink()
    assert etg("init", flat, "--projection", "flat", "--width-deg", "30")[0] == 0
    assert [study.mask.name for study in load_study(flat).locations.values()] == ["a.png", "b.png"]
    counts = "recordings: 0, fixation tables: 1, locations: 2, masks: 2"
    assert etg("check", flat) == (0, f"No errors ({counts}): ready for `etg run`.\n")


def test_an_empty_folder_is_refused(tmp_path, etg):
    status, printed = etg("init", tmp_path)
    assert (status, "found 0 videos" in printed, list(tmp_path.iterdir())) == (1, True, [])

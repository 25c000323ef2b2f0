"""A recording takes one path, whoever asks; and results open without their cache, wherever they lie."""

import shutil

import pandas as pd
import pytest

import etgtools
from etgtools.corrections import Answer, Offset, Shape, Store, recording_corrections_folder
from etgtools.files.images import write_image
from etgtools.review.session import Session
from etgtools.review.sources import open_sources
from gazemodel.errors import InputError

COLUMNS = ["start_ms", "end_ms", "pano_x", "pano_y", "status", "error_deg", "correction"]


def test_the_command_the_study_and_the_function_agree(field, etg, tmp_path):
    files = field / "P01-recording.avi", field / "P01.txt"
    plain = etgtools.load_results(field).fixations.query("participant == 'P01'")
    start_ms, end_ms = plain[["start_ms", "end_ms"]].iloc[2]
    for folder, name in (
        (field / "corrections", "P01_street"),
        (recording_corrections_folder(files[1]), "P01"),
    ):
        moved = Answer(recording=name, start_ms=start_ms, end_ms=end_ms, pano_x=100, pano_y=500)
        Store(folder).add([Offset(recording=name, x_px=0, y_px=15, px_per_deg=4.8), moved])

    assert etg("map", *files, "--panorama", field / "street.jpg", "-o", tmp_path / "mapped")[0] == 0
    by_command = etgtools.load_mapping(tmp_path / "mapped").fixations
    by_study = etgtools.run_study(field).results.fixations.query("participant == 'P01'")
    by_function = etgtools.map_recording(*map(str, files), str(field / "street.jpg")).fixations
    for other in (by_study, by_function):
        pd.testing.assert_frame_equal(other[COLUMNS], by_command[COLUMNS], atol=1e-3)
    assert by_command.query("correction == 'moved'")["pano_x"].tolist() == [100]
    assert by_command["pano_y"].median() > plain["pano_y"].median() + 10


def test_moved_results_open_without_their_cache_and_name_no_folder(field, tmp_path, etg):
    shutil.rmtree(field / "results" / ".etg-cache")
    files = [file for file in (field / "results").rglob("*") if file.is_file()]
    assert [file for file in files if field.parent.name.encode() in file.read_bytes()] == []
    moved = field.rename(tmp_path / "moved")
    sources = Session(open_sources(moved)).sources
    assert (len(sources.recordings), sources.problems) == (3, [])
    assert etg("render", moved / "results/recordings/P01_street", "-o", tmp_path / "matches.png")[0] == 0
    street = etgtools.load_results(moved / "results").locations["street"]
    assert street.picture == moved / "street.jpg"

    write_image(street.picture, 255 - street.image())
    sources = Session(open_sources(moved)).sources
    assert (sources.recordings, "changed since it was mapped" in sources.problems[0]) == ([], True)


def test_loaded_results_are_those_of_the_run(flat, without_figures):
    table = pd.read_csv(flat / "fixations.csv").replace({"P0": "007", "P1": "=A1"})
    table.to_csv(flat / "fixations.csv", index=False)
    corners = ((29, 19), (47, 19), (47, 31), (29, 31))
    Store(flat / "corrections").add([Shape(location="a", id="s", name="sign", points_px=corners)])
    results = etgtools.run_study(flat).results
    assert results.fixations["participant"].tolist() == table["participant"].tolist()
    here = results.locations["a"]
    assert here.model.threshold_deg == pytest.approx(here.learn().threshold_deg, abs=1e-3)
    assert here.score(people=results.fixations).by_level().loc["people", 3] == 0.5
    assert here.dwell()["region_fixations"]["region"].eq("sign").sum() == 40
    assert len(here.simulate(observers=2, fixations=5)) == 10
    for shown in (results, here, here.score()):
        assert shown.plot()._repr_png_()[0].startswith(b"\x89PNG")
    assert all(len(repr(shown)) < 200 for shown in (results, here, here.model))
    with pytest.raises(InputError, match="none of the fixations is at the location 'a'"):
        here.heat_map(results.locations["b"].fixations)

    (flat / "results" / "OUT_OF_DATE.txt").touch()
    with pytest.warns(UserWarning, match="out of date"):
        etgtools.load_results(flat)
    with pytest.raises(InputError, match="no results"):
        etgtools.load_results(flat / "images")

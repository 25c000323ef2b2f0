"""A table is scored only on the picture that it belongs to, and a command replaces only its own output."""

import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

from etgtools.files.images import write_image
from etgtools.files.scenes import resolve_scene, write_scene
from gazemodel.errors import InputError
from tests.recordings.test_mapped import write_reference_image_export
from tests.recordings.test_smi import raw_text, raw_trial
from tests.scoring.test_commands import MASK, PLACE, SCENE, fixations, folder  # noqa: F401

SCORE = "--mask", "mask.png", "-o", "out.csv"
pytestmark = pytest.mark.usefixtures("folder")


def test_fixations_on_a_smaller_copy_are_refused_until_its_size_is_given(etg):
    printed = etg("score", "fixations.csv", *SCORE[:-1], "whole.csv")[1]
    assert "equirectangular, 360 degrees wide" in printed and "the mask is taken as the picture" in printed
    half = fixations()
    half[["pano_x", "pano_y"]] /= 2
    half.to_csv("half.csv", index=False)
    status, printed = etg("score", "half.csv", *SCORE)
    assert (status, "give that copy's size as --fixations-size" in printed) == (1, True)
    assert "a different shape" in etg("score", "half.csv", *SCORE, "--fixations-size", "180x120")[1]
    assert etg("score", "half.csv", *SCORE, "--fixations-size", "180x90")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv("whole.csv"))


def test_simulated_fixations_record_their_pictures_size(etg):
    assert etg("simulate", "street.png", *SCORE[:-1], "s.csv", "-n", 1, "--variant", "itti-koch")[0] == 0
    write_image("large.png", cv2.resize(MASK.view(np.uint8), (400, 200)) > 0)
    assert "on a picture of 360x180" in etg("score", "s.csv", "--mask", "large.png", "-o", "out.csv")[1]
    assert etg("score", "s.csv", *SCORE)[0] == 0


def test_one_table_is_not_two_people(etg):
    fixations().query("participant == 'b'").assign(participant="z").to_csv("part.csv", index=False)
    for again in ("fixations.csv", "part.csv"):
        assert "repeats fixations of fixations.csv" in etg("score", "fixations.csv", again, *SCORE)[1]


def test_another_locations_files_are_refused(etg, tmp_path):
    table = fixations().assign(location=lambda table: table.task)
    table.to_csv("fixations.csv", index=False)
    write_image("search_text.png", MASK[::-1])
    command = "score", "fixations.csv", "--location", "free", "-o", "out.csv", "--mask"
    assert 'named after "search"' in etg(*command, "search_text.png")[1]
    files = {"free": ["street.png", "mask.png", None], "search": ["street.png", "search_text.png", None]}
    index = {"locations": {name: {"files": own} for name, own in files.items()}}
    (tmp_path / "results.json").write_text(json.dumps(index), encoding="utf-8")
    write_scene(tmp_path / "locations/free/scene.json", SCENE)
    table.query("location == 'free'").to_csv("locations/free/fixations.csv", index=False)
    shutil.copy("search_text.png", "renamed.png")
    assert 'belongs to "search"' in etg(*command, "renamed.png")[1]
    assert (
        'belongs to "search"' in etg("score", "locations/free/fixations.csv", *command[4:], "renamed.png")[1]
    )
    assert etg(*command, "mask.png", "--panorama", "street.png")[0] == 0


def test_a_vendors_mapped_fixations_are_scored_on_their_photograph(etg, tmp_path):
    mask = np.zeros((100, 100), bool)
    mask[18:23, 8:13] = True
    write_image("mask.png", mask)
    status, printed = etg("score", write_reference_image_export(tmp_path / "export"), *SCORE)
    assert (status, "taken as flat" in printed, "2 unmapped" in printed) == (0, True, True)
    assert pd.read_csv("out.csv").hit_rate[0] == 0.25


def test_a_two_to_one_picture_is_a_sphere_only_if_its_ends_join():
    noise = np.random.default_rng(0).normal(size=(200, 400))
    smooth = np.fft.ifft2(
        np.fft.fft2(noise) * np.exp(-40 * np.hypot(*np.meshgrid(*map(np.fft.fftfreq, (400, 200)))))
    )
    sphere = (128 + 40 * smooth.real / smooth.real.std()).clip(0, 255).astype(np.uint8)
    write_image("sphere.png", sphere)
    write_image("crop.png", sphere[50:150, 100:300])
    assert resolve_scene("sphere.png").wraps
    with pytest.raises(InputError, match="projection is unknown"):
        resolve_scene("crop.png")


def test_a_cylindrical_tag_is_obeyed():
    from PIL import Image

    tags = {"CroppedAreaImageWidth": 360, "CroppedAreaImageHeight": 180, "CroppedAreaTop": 0}
    tags |= {"FullPanoWidth": 1080, "FullPanoHeight": 180}
    sizes = " ".join(f'GPano:{name}Pixels="{value}"' for name, value in tags.items())
    Image.open("street.png").save("a.jpg", xmp=f'GPano:ProjectionType="cylindrical" {sizes}'.encode())
    assert str(resolve_scene("a.jpg")) == "cylindrical, 120 degrees wide"
    Image.open("street.png").save("a.jpg", xmp=b'GPano:ProjectionType="cylindrical"')
    with pytest.raises(InputError, match="projection is unknown"):
        resolve_scene("a.jpg")


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        (("convert", "P02.txt"), "csv"),
        (("events", "P02.txt", "--method", "vendor"), "csv"),
        (("score", "fixations.csv", "--mask", "mask.png"), "csv"),
        (("learn", "fixations.csv", "--panorama", "street.png"), "json"),
        *((("discrimination", "street.png", "fixations.csv"), suffix) for suffix in ("png", "jpg", "pdf")),
    ],
)
def test_a_command_replaces_only_its_own_kind_of_output(etg, tmp_path, command, suffix):
    (tmp_path / "P02.txt").write_text(raw_text(raw_trial()), encoding="utf-8")
    source = {"csv": "P02.txt", "json": "regions.json"}.get(suffix, "small.png")
    output = shutil.copy(tmp_path / source, tmp_path / f"precious.{suffix}")
    status, printed = etg(*command, "-o", output)
    assert (status, "or use --overwrite" in printed) == (1, True)
    assert output.read_bytes() == (tmp_path / source).read_bytes()
    assert [etg(*command, "-o", output, *more)[0] for more in (["--overwrite"], [])] == [0, 0]


def test_a_folder_of_results_spares_a_file_that_is_not_ours(etg, tmp_path):
    (tmp_path / "region_metrics.csv").write_text("my,notes\n", encoding="utf-8")
    command = "regions", "fixations.csv", *PLACE, "--no-figures", "-o", "."
    assert [etg(*command, *more)[0] for more in ([], ["--overwrite"], [])] == [1, 0, 0]

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from etgtools.files.images import read_mask
from gazemodel.maps import MAP_LABELS

FLAT = "--projection", "flat"
PIXEL = *FLAT, "--radius-deg", 0
SALIENCY = "saliency", "street.png", "looks.csv", "-o", "out.csv"


@pytest.fixture(autouse=True)
def points(tmp_path, monkeypatch, clutter, random, table):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(clutter(200, 150)).save("street.png")
    points = random.integers(0, 150, (40, 2))
    table([*points, (-20, 5)], location="street").to_csv("looks.csv", index=False)
    return points


@pytest.mark.parametrize("kind", ["grey.png", "rgb.png", "float.tif", "array.npy"])
def test_a_map_is_scored_at_full_precision_without_degrees(etg, random, points, kind):
    values = random.integers(30_000, 30_100, (150, 200), np.uint16)
    if kind == "array.npy":
        np.save(kind, values[None])
    else:
        cv2.imwrite(
            kind, {"rgb.png": np.dstack([values] * 3), "float.tif": values.astype("f4")}.get(kind, values)
        )
    status, printed = etg(*SALIENCY, "--map", kind, *PIXEL)
    assert status == 0 and "0 unmapped, 1 off the picture" in printed
    found, fixated = pd.read_csv("out.csv", index_col="metric")["value"], values[points[:, 1], points[:, 0]]
    auc = roc_auc_score([1] * 40 + [0] * values.size, np.append(fixated, values))
    nss = (fixated.mean() - values.mean()) / values.std()
    assert found[["auc", "nss"]].tolist() == pytest.approx([auc, nss], abs=1e-6)


def test_all_built_in_maps_with_controls_and_a_figure(etg, table):
    Image.open("street.png").crop((20, 20, 60, 60)).convert("RGBA").save("target.png")
    table([(9, 9), (90, 90)], location=["street", "other"]).to_csv("others.csv", index=False)
    targets = "--target-picture", "target.png", "--target-icon", "target.png"
    options = "--controls", "others.csv", "--figure", "maps.png", "--width-deg", 20
    assert etg(*SALIENCY, *FLAT, *targets, *options)[0] == 0
    scores = pd.read_csv("out.csv")
    assert list(scores["map"].unique()) == list(MAP_LABELS)
    assert scores["value"].notna().all()
    assert Image.open("maps.png").width > 1000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--map", "street.png", *PIXEL), "street.png: the map is in colour"),
        (("--map", "square.png", *PIXEL), "square.png: the map is 50x50 px"),
        (("--map", "clear.png", *PIXEL), "clear.png: the map is partly transparent"),
        (("--map", "looks.csv", *PIXEL), "looks.csv: cannot be read"),
        (("--map", "empty.npy", *PIXEL), "empty.npy: not an array"),
        (("--target-icon", "clear.png", *PIXEL), "clear.png: the target is wholly transparent"),
        (("--controls", "looks.csv", *PIXEL), "from other locations"),
        ((*PIXEL, "--by-duration"), "looks.csv: 40 fixations have no duration"),
        ((*PIXEL, "-o", "looks.csv"), "this is an input"),
        ((*FLAT, "--radius-deg", -1), " is -1 degrees"),
        (FLAT, "give --width-deg, or --radius-deg 0"),
    ],
)
def test_bad_input_gets_one_message(etg, tmp_path, options, message):
    Image.new("L", (50, 50)).save("square.png")
    Image.new("LA", (200, 150)).save("clear.png")
    (tmp_path / "empty.npy").touch()
    status, printed = etg(*SALIENCY, *options)
    assert status == 1 and message in printed
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("rows", "message"), [("1,1,a\n2,2,b", "locations"), ("900,1,a", "a position on street.png")]
)
def test_fixations_of_other_pictures_are_refused(etg, tmp_path, rows, message):
    (tmp_path / "looks.csv").write_text(f"pano_x,pano_y,location\n{rows}\n", encoding="utf-8")
    status, printed = etg(*SALIENCY, *PIXEL)
    assert status == 1 and "looks.csv" in printed and message in printed


def test_discrimination_draws_a_figure(etg):
    status, printed = etg(
        "discrimination", "street.png", "looks.csv", "-o", "d.png", *FLAT, "--width-deg", 20
    )
    assert status == 0 and "fixations; control points" in printed
    assert np.asarray(Image.open("d.png")).std() > 10


def test_detect_text_drafts_a_mask_and_spares_a_corrected_one(etg, clutter, lettered):
    picture, words = lettered(clutter(400, 300), "Post Office", (60, 80), 36)
    Image.fromarray(picture).save("sign.png")
    command = "detect-text", "sign.png", "-o", "mask.png", *FLAT
    assert etg(*command)[0] == 0
    assert read_mask("mask.png", (400, 300))[words].mean() > 0.85
    tint = np.asarray(Image.open("mask_overlay.jpg")).astype(int) - picture
    assert (tint[words] @ [1, -2, 1]).mean() > 80
    assert np.abs(tint[200:]).mean() < 8
    status, printed = etg(*command)
    assert status == 1 and "may hold corrections" in printed
    assert etg(*command, "--overwrite")[0] == 0


def test_a_sparse_map_is_pointed_to_cpa_with_ties(etg, random):
    for share, warned in ((0.02, True), (1, False)):
        np.save("own.npy", random.random((150, 200)) * (random.random((150, 200)) < share))
        assert ("Read cpa_ties" in etg(*SALIENCY, "--map", "own.npy", *PIXEL)[1]) == warned

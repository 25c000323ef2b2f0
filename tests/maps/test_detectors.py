import os
from types import SimpleNamespace

import cv2
import matplotlib.cbook
import numpy as np
import pytest

from etgtools.files.images import read_image
from gazemodel.errors import InputError
from gazemodel.maps import TEXT_THRESHOLD, detect_faces, detect_text
from gazemodel.scene import Scene

FLAT = Scene(640, 480, "flat")
BAND = Scene(2400, 700, "equirectangular", 360)
PPOCR = pytest.param(
    os.environ.get("ETG_PPOCR_MODEL"),
    id="ppocr",
    marks=pytest.mark.skipif(
        not os.environ.get("ETG_PPOCR_MODEL"),
        reason="set ETG_PPOCR_MODEL to a PP-OCR detection model (.onnx)",
    ),
)


@pytest.mark.parametrize("detector", ["opencv", PPOCR])
def test_dark_and_light_words_are_found_among_clutter(clutter, lettered, detector):
    picture, dark = lettered(clutter(640, 480), "Market Street", (60, 80), 44)
    picture, light = lettered(picture, "OPEN DAILY", (380, 350), 20, "white", "navy")
    found = detect_text(picture, FLAT, detector) >= TEXT_THRESHOLD
    assert min(found[dark].mean(), found[light].mean()) > 0.85
    assert found.sum() < 2.5 * (dark | light).sum()


def test_the_stroke_width_transform_finds_plain_words(lettered):
    picture, words = lettered(np.full((480, 640, 3), 255, np.uint8), "MARKET STREET", (60, 80), 44)
    found = detect_text(picture, FLAT, "swt") >= TEXT_THRESHOLD
    assert found[words].mean() > 0.6
    assert not found[200:].any()


@pytest.mark.parametrize("detector", ["opencv", PPOCR])
def test_words_are_found_across_the_seam_and_above_the_horizon(clutter, lettered, detector):
    picture, words = lettered(clutter(2400, 700), "Central Station", (1000, 110), 36)
    found = detect_text(picture, BAND, detector)
    across_seam = detect_text(np.roll(picture, -1111, axis=1), BAND, detector)
    assert (found[words] >= TEXT_THRESHOLD).mean() > 0.85
    assert np.array_equal(across_seam, np.roll(found, -1111, axis=1))


def test_a_face_is_found_even_on_the_seam(clutter):
    portrait = read_image(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    picture, scene = clutter(1200, 300), Scene(1200, 300, "equirectangular", 360)
    picture[75:225, 536:664] = cv2.resize(portrait, (128, 150), interpolation=cv2.INTER_AREA)
    found = detect_faces(np.roll(picture, 600, axis=1), scene)
    assert min(found[130, 0], found[130, -1]) > 0.9
    assert found[:, 60:-60].max() < 0.5
    coarse = detect_faces(np.roll(picture, 600, axis=1), scene, scene.resized(400))
    assert (
        np.abs(coarse - cv2.resize(found, (400, 100), interpolation=cv2.INTER_AREA)).sum()
        < 0.15 * coarse.sum()
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("east", None, "no text detector"),
        ("a.onnx", None, "no such file"),
        ("a.onnx", b"junk", "cannot load"),
        ("a.onnx", b"", "cannot load"),
    ],
)
def test_a_bad_detector_is_named(tmp_path, clutter, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        detect_text(clutter(640, 480), FLAT, tmp_path / name)


def test_another_opencv_package_is_named_with_the_cure(monkeypatch, clutter):
    monkeypatch.delattr(cv2, "text")
    monkeypatch.setattr("gazemodel.maps.contrib.packages_distributions", lambda: {"cv2": ["opencv_python"]})
    for detect in (detect_faces, lambda *given: detect_text(*given, "swt")):
        with pytest.raises(
            InputError, match=r"opencv-python has replaced.*pip uninstall opencv-python opencv-con"
        ):
            detect(clutter(640, 480), FLAT)


def test_ppocr_gets_its_makers_scaling_and_a_ragged_core_is_no_text(monkeypatch, tmp_path):
    cores, given = np.zeros((1, 1, 480, 640), np.float32), []
    cores[..., 50:60, 100:200] = cores[..., 200:400, 300:320] = cores[..., 380:400, 300:500] = 0.9
    network = SimpleNamespace(setInput=given.append, forward=lambda: cores)
    monkeypatch.setattr(cv2.dnn, "readNetFromONNX", lambda _: network)
    (tmp_path / "inference.onnx").write_bytes(b"stand-in")
    found = detect_text(np.full((480, 640, 3), (255, 0, 0), np.uint8), FLAT, tmp_path / "inference.onnx")
    assert given[0][0, :, 0, 0] == pytest.approx([-0.485 / 0.229, -0.456 / 0.224, 0.594 / 0.225], abs=1e-3)
    assert found[47, 150] == pytest.approx(0.9)
    assert found[150:].max() < TEXT_THRESHOLD

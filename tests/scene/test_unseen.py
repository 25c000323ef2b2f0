"""What stitching left empty is no part of the scene."""

import cv2
import numpy as np
import pytest

from etgtools.files.images import write_image
from etgtools.files.scenes import resolve_scene, write_scene
from gazemodel.maps import feature_maps, itti_koch_saliency
from gazemodel.scene import Scene
from gazemodel.scene.polygons import label_areas
from gazemodel.scene.rasters import patch_mean, point_density
from gazemodel.scene.unseen import with_unseen

BAND = Scene(1440, 320, "equirectangular", 360)
ROWS, COLUMNS = np.indices(BAND.shape)
BORDER = 30 * np.sin(COLUMNS * 2 * np.pi / 240) > ROWS - 60


def stitched(empty=BORDER):
    """A mottled wall, as JPEG keeps it."""
    image = cv2.resize(np.random.default_rng(0).integers(130, 190, (40, 180, 3), np.uint8), BAND.shape[::-1])
    image[empty] = 0
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], cv2.IMREAD_COLOR)


def test_a_black_border_is_off_the_picture_at_any_size():
    scene = with_unseen(BAND, stitched())
    assert scene.seen_mask()[BORDER].mean() < 0.01
    assert scene.seen_mask()[~BORDER].mean() > 0.97
    points_px = np.array([[60, 70], [180, 70], [60 + 1440, 70], [np.nan, np.nan]])
    for copy in (scene, scene.resized(360), Scene(**scene.to_dict())):
        assert copy.contains(scene.rescaled(points_px, copy)).tolist() == [False, True, False, False]


def test_a_large_hole_is_unseen_but_a_black_sign_is_not():
    empty = np.zeros(BAND.shape, bool)
    empty[100:200, 100:200] = empty[100:120, 400:460] = True
    assert with_unseen(BAND, stitched(empty)).contains([[150, 150], [430, 110]]).tolist() == [False, True]


def test_a_night_sky_a_slide_and_a_drawing_on_black_are_seen():
    night = ((ROWS - 100) / 2).clip(0).astype(np.uint8)[..., None].repeat(3, axis=2)
    assert not with_unseen(BAND, night).unseen
    assert not with_unseen(Scene(1440, 320, "flat"), stitched()).unseen
    assert not with_unseen(BAND, stitched(np.hypot(ROWS - 200, COLUMNS - 500) > 50)).unseen


def test_areas_are_shares_of_the_seen_part():
    scene = with_unseen(BAND, stitched(ROWS < 160))
    left = COLUMNS < 360
    lower_left = left & (ROWS >= 160)
    for mask in (left, lower_left):
        assert scene.area_share(mask) == pytest.approx(0.25)
        assert scene.pixel_areas()[mask].sum() == pytest.approx(0.25)
        assert label_areas(mask.astype(np.uint8), scene, 2) == pytest.approx([0.75, 0.25])
    density = point_density(np.array([[100.0, 165]]), np.ones(1), scene, 3)
    assert (density * scene.pixel_areas()).sum() == pytest.approx(1)
    assert patch_mean((ROWS >= 160) * 1.0, scene, 2)[163] == pytest.approx(1)


def test_the_edge_of_a_border_is_not_salient():
    image = stitched()
    scene, near = (
        with_unseen(BAND, image),
        (cv2.dilate(BORDER.view(np.uint8), np.ones((17, 17))) > 0) & ~BORDER,
    )
    for find in (itti_koch_saliency, lambda *given: feature_maps(*given, ["edge"])["edge"]):
        naive, values = find(image, BAND), find(image, scene)
        assert naive[near].mean() > 1.3 * naive[150:].mean()
        assert values[near].mean() < 1.1 * values[150:].mean()
        assert not values[:25].any()


def test_a_pictures_file_tells_its_border_and_a_mask_has_none(tmp_path):
    write_image(tmp_path / "street.jpg", stitched())
    write_image(tmp_path / "mask.png", np.uint8(255) * ~BORDER)
    street, mask = (
        resolve_scene(tmp_path / name, "equirectangular", 360) for name in ("street.jpg", "mask.png")
    )
    write_scene(tmp_path / "scene.json", street)
    beside = resolve_scene(tmp_path / "mask.png", beside=tmp_path / "fixations.csv")
    assert [bool(scene.contains([60, 10])) for scene in (street, mask, beside)] == [False, True, False]

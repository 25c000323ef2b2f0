import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etgtools.recordings.camera import Camera
from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.distances import cross_distances_deg
from gazemodel.scene.paths import split_at_seam

SPHERE = Scene(360, 180, "equirectangular", 360)
SCENES = [SPHERE, Scene(440, 160, "cylindrical", 220, 15), Scene(800, 600, "flat", 33)]
shares = st.floats(0.02, 0.98)


def test_distances_are_great_circles_across_the_seam():
    assert SPHERE.distance_deg(np.array([358.5, 89.5]), np.array([1.5, 89.5])) == pytest.approx(3)
    assert SPHERE.distance_deg(np.array([0, 9.5]), np.array([180, 9.5])) == pytest.approx(20)
    assert SPHERE.to_angles_deg(np.array([269.5, 59.5])) == pytest.approx((90, 30))


def test_areas_are_solid_angles():
    assert SPHERE.row_areas()[:60].sum() * 360 == pytest.approx((1 - np.sin(np.radians(30))) / 2)
    assert [scene.row_areas().sum() * scene.width_px for scene in SCENES] == pytest.approx([1, 1, 1])


@given(st.sampled_from(SCENES), shares, shares, shares, shares)
def test_a_shift_by_distance_and_bearing_arrives(scene, x, y, other_x, other_y):
    start, end = np.array([[x, y], [other_x, other_y]]) * (scene.width_px - 1, scene.height_px - 1)
    arrived = scene.shifted(start, scene.distance_deg(start, end), scene.bearing_rad(start, end))
    assert scene.distance_deg(arrived, end) < 1e-4
    assert np.allclose(scene.to_pixels(scene.to_directions(start)), start)


def test_a_line_across_the_seam_runs_off_both_edges():
    segments = split_at_seam(SPHERE, np.array([[350, 10], [5, 5]]), np.array([[10, 20], [np.nan, 5]]))
    assert segments.tolist() == [[[350, 10], [370, 20]], [[-10, 10], [10, 20]]]


@pytest.mark.parametrize(
    "arguments", [("cylindrical", None), ("flat", 200), ("equirectangular", 360), ("fisheye", 90)]
)
def test_impossible_scenes_are_refused(arguments):
    with pytest.raises(InputError):
        Scene(800, 600, *arguments)


def test_the_lens_model_is_opencvs():
    distortion = (-0.12, 0.11, 0.0005, -0.0003, 0.002, 0.16, 0.05, 0.02)
    camera = Camera(1600, 1200, (885.0, 884.0), (824.0, 612.0), distortion)
    points_px = np.random.default_rng(0).uniform((0, 0), (1600, 1200), (50, 2))
    rays, matrix = camera.to_rays(points_px), np.array([[885.0, 0, 824], [0, 884, 612], [0, 0, 1]])
    projected = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), matrix, np.array(distortion))[0].reshape(
        -1, 2
    )
    assert np.allclose(projected, points_px, atol=0.05)
    assert np.allclose(camera.to_pixels(rays), points_px, atol=0.05)


@pytest.mark.parametrize("scene", SCENES)
def test_cross_distances_are_the_scenes_own(scene):
    a, b = np.random.default_rng(0).uniform(0, scene.shape[::-1], (2, 5, 3, 2))
    assert cross_distances_deg(a, b, scene) == pytest.approx(scene.distance_deg(a[:, None], b))

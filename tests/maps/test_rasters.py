import numpy as np
import pytest
from scipy import ndimage

from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.rasters import (
    blur,
    fixation_density,
    patch_max,
    patch_mean,
    perspective_view,
    resampled,
)

FLAT = Scene(120, 90, "flat", 12)
SPHERE = Scene(360, 180, "equirectangular", 360)
CYLINDER = Scene(360, 160, "cylindrical", 360)


def distances_deg(scene, point):
    y, x = np.indices(scene.shape)
    return scene.distance_deg(np.stack([x, y], axis=-1), np.array(point))


@pytest.mark.parametrize("sigma_deg", [0.2, 1.5])
def test_flat_blur_is_scipys(random, sigma_deg):
    values = ndimage.gaussian_filter(random.random(FLAT.shape), 2)
    expected = ndimage.gaussian_filter(values, sigma_deg * 10)
    assert blur(values, FLAT, sigma_deg) == pytest.approx(expected, abs=0.05 * np.ptp(expected))


@pytest.mark.parametrize("scene", [SPHERE, CYLINDER])
def test_a_blurred_point_is_round_on_the_sphere_and_crosses_the_seam(scene):
    point = np.zeros(scene.shape)
    point[35, 1] = 1
    blurred = blur(point, scene, 2)
    expected = np.exp(-(distances_deg(scene, (1, 35)) ** 2) / 8)
    assert blurred / blurred.max() == pytest.approx(expected, abs=0.07)
    assert blurred[35, -1] > blurred.max() / 2


@pytest.mark.parametrize("point", [(60, 45), (0, 0), (119, 80)])
def test_flat_patches_are_exact_even_at_the_edge(random, point):
    values = random.random(FLAT.shape)
    inside = values[distances_deg(FLAT, point) <= 0.95]
    assert patch_mean(values, FLAT, 0.95)[point[::-1]] == pytest.approx(inside.mean())
    assert patch_max(values, FLAT, 0.95)[point[::-1]] == inside.max()


@pytest.mark.parametrize("scene", [SPHERE, CYLINDER])
@pytest.mark.parametrize("point", [(180, 90), (0, 30), (358, 140)])
@pytest.mark.parametrize("radius_deg", [6.1, 20])
def test_patches_on_a_panorama_are_caps_weighted_by_solid_angle(random, scene, point, radius_deg):
    values = ndimage.gaussian_filter(random.random(scene.shape), 6, mode="wrap")
    distances = distances_deg(scene, point)
    weights = (distances <= radius_deg) * scene.row_areas()[:, None]
    mean, highest = (patch(values, scene, radius_deg)[point[::-1]] for patch in (patch_mean, patch_max))
    assert mean == pytest.approx(np.average(values, weights=weights), abs=0.01 * np.ptp(values))
    assert (
        values[distances <= 0.85 * radius_deg].max()
        <= highest
        <= values[distances <= 1.15 * radius_deg].max()
    )


def test_empty_patches_stay_exactly_tied():
    values = np.zeros(FLAT.shape)
    values[10, 10] = 1
    assert not patch_mean(values, FLAT, 2)[40:].any()


def test_enlarging_a_full_turn_interpolates_across_the_seam(random):
    values = random.random((18, 36)).astype(np.float32)
    rolled = resampled(np.roll(values, 5, axis=1), SPHERE)
    assert rolled == pytest.approx(np.roll(resampled(values, SPHERE), 50, axis=1), abs=0.03)


def test_a_view_is_a_pinhole_cameras_even_at_the_seam():
    y, x = np.indices(SPHERE.shape)
    directions = SPHERE.to_directions(np.stack([x, y], axis=-1)).astype(np.float32)
    view = perspective_view(directions, SPHERE, np.array([359.5, 89.5]), 90, (101, 101))
    side = np.arctan(100 / 101)
    assert view[50, 50] == pytest.approx([0, 0, -1], abs=0.01)
    assert view[50, 100] == pytest.approx([-np.sin(side), 0, -np.cos(side)], abs=0.01)
    assert view[0, 50] == pytest.approx([0, -np.sin(side), -np.cos(side)], abs=0.01)


def test_density_weights_participants_equally_and_is_per_solid_angle(table):
    points = [(100, 90)] * 9 + [(250, 30), (np.nan, np.nan), (5, -40)]
    density = fixation_density(table(points, participant=["a"] * 9 + ["b"] * 3), SPHERE, sigma_deg=3)
    assert density[30, 250] == pytest.approx(density[90, 100], rel=0.07)
    assert density.sum(axis=1) @ SPHERE.row_areas() == pytest.approx(1)


def test_a_raster_of_another_size_is_refused():
    with pytest.raises(InputError, match="120x90"):
        blur(np.zeros((5, 5)), FLAT, 1)

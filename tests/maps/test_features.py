import cv2
import numpy as np
import pytest

from gazemodel.errors import InputError
from gazemodel.maps import MAP_LABELS, Target, builtin_maps, feature_maps, itti_koch_saliency
from gazemodel.scene import Scene

FLAT = Scene(400, 300, "flat", 20)
SPHERE = Scene(720, 360, "equirectangular", 360)


def scaled(values):
    return (values - values.min()) / np.ptp(values)


def peak(values):
    return np.array(np.unravel_index(values.argmax(), values.shape))[::-1]


def test_there_are_18_maps_from_0_to_1(clutter):
    picture = clutter(400, 300)
    maps = feature_maps(picture, FLAT, target=Target(picture[:90, :90], picture[100:200, 100:200]))
    assert len(maps) == 18
    assert {(m.shape, float(m.min()), float(m.max())) for m in maps.values()} == {((300, 400), 0, 1)}


def test_the_printed_formulas(clutter):
    picture = clutter(400, 300)
    maps, (r, g, b) = feature_maps(picture, FLAT), np.moveaxis(picture.astype(float), -1, 0)
    assert np.allclose(maps["i_rgb"], scaled(r + g + b), atol=1e-5)
    assert np.allclose(maps["c_rgb"], scaled(abs(r - g) + abs(b - (r + g))), atol=1e-5)
    for space in ("rgb", "lab", "cone"):
        total = maps[f"c_{space}"] + maps[f"i_{space}"] + maps["edge"]
        assert np.allclose(maps[f"cie_{space}"], scaled(total), atol=1e-5)
    assert np.allclose(maps["ciep_cone"], scaled(total * maps["p_object"]), atol=1e-5)


def test_colour_spaces_give_the_published_values_of_srgb_primaries():
    colours = np.array([[(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)]], np.uint8)
    maps = feature_maps(colours, Scene(5, 1, "flat"), ["i_lab", "c_lab", "i_cone", "c_cone"])
    assert maps["i_lab"][0] == pytest.approx([0, 1, 0.5324, 0.8773, 0.3230], abs=0.003)
    assert maps["c_lab"][0] == pytest.approx(np.array([0, 0, 147.3, 169.4, 187.0]) / 187, abs=0.003)
    assert maps["i_cone"][0] == pytest.approx([0, 1, 0.213, 0.715, 0.072], abs=0.05)
    assert maps["c_cone"][0, :2].max() < 1e-4 < maps["c_cone"][0, 2:].min()


def test_a_grey_picture_has_no_colour(clutter):
    grey = np.repeat(clutter(400, 300)[..., :1], 3, axis=2)
    assert not any(values.any() for values in feature_maps(grey, FLAT, ["c_lab", "c_cone"]).values())


@pytest.mark.parametrize("scene", [FLAT, SPHERE, Scene(3, 2, "flat"), Scene(900, 4, "cylindrical", 200)])
@pytest.mark.parametrize("level", [0, 200])
def test_a_plain_picture_gives_maps_of_zeros(scene, level):
    picture = np.full((*scene.shape, 3), level, np.uint8)
    maps = builtin_maps(picture, scene, scene, target=Target(picture[:9, :9], picture[:2, :2]))
    assert list(maps) == list(MAP_LABELS)
    assert [name for name, values in maps.items() if values.any()] == []


def test_edges_and_proto_objects_find_a_box_on_a_plain_ground():
    picture = np.full((300, 400, 3), 200, np.uint8)
    picture[100:180, 150:230] = 40
    maps = feature_maps(picture, FLAT, ["edge", "p_object"])
    assert min(maps["edge"][100, 190], maps["edge"][140, 150]) > 0.6 > 0.1 > maps["edge"][140, 190]
    assert maps["p_object"][100:180, 150:230].all()
    assert maps["p_object"].sum() < 2.5 * 80**2


def test_backprojection_by_hand():
    green, brown, blue = (30, 160, 40), (120, 70, 20), (20, 40, 220)
    picture = np.array([[green] * 6 + [brown] + [blue] * 3], np.uint8)
    tree = np.array([[(*green, 255)] * 3 + [(*brown, 255), (*blue, 0)]], np.uint8)
    maps = feature_maps(picture, Scene(10, 1, "flat"), ["hist_object", "ratio_object"], Target(tree))
    assert maps["hist_object"][0, [0, 6, 9]] == pytest.approx([1, 1 / 3, 0])
    assert maps["ratio_object"][0, [0, 6, 9]] == pytest.approx([(0.75 / 0.6) / (0.25 / 0.1), 1, 0])


def test_correlation_peaks_on_the_target_and_on_its_negative(random):
    picture = cv2.resize(random.integers(0, 256, (60, 80, 3), np.uint8), (400, 300))
    cut = picture[100:141, 200:251]
    maps = feature_maps(picture, FLAT, target=Target(cut, 255 - cut))
    assert peak(maps["spatial_object"]).tolist() == peak(maps["spatial_icon"]).tolist() == [225, 120]


def test_a_target_is_scaled_with_a_large_picture(random):
    scene = Scene(800, 600, "flat", 10)
    picture = cv2.resize(random.integers(0, 256, (40, 50, 3), np.uint8), (800, 600))
    found = builtin_maps(picture, scene, scene, ["spatial_icon"], Target(icon=picture[100:200, 500:600]))
    assert peak(found["spatial_icon"]) == pytest.approx([550, 150], abs=5)


def pops_out(random, colour, turned):
    picture, odd_one = np.zeros((480, 640, 3), np.uint8), random.integers(30)
    centres = np.mgrid[50:600:100, 45:450:100].reshape(2, -1).T + random.integers(-8, 9, (30, 2))
    for number, (x, y) in enumerate(centres.tolist()):
        dx, dy = (22, 0) if number == odd_one and turned else (0, 22)
        cv2.line(picture, (x - dx, y - dy), (x + dx, y + dy), colour if number == odd_one else (0, 150, 0), 7)
    return np.hypot(*peak(itti_koch_saliency(picture, Scene(640, 480, "flat", 33))) - centres[odd_one]) < 30


@pytest.mark.parametrize(
    ("colour", "turned"), [((150, 0, 0), False), ((0, 255, 0), False), ((0, 150, 0), True)]
)
def test_the_odd_one_of_30_bars_is_usually_the_most_salient(random, colour, turned):
    assert sum(pops_out(random, colour, turned) for _ in range(12)) >= 9


def test_rolling_a_panorama_rolls_its_maps(clutter):
    picture, scene = clutter(1100, 300), Scene(1100, 300, "equirectangular", 360)
    target, names = Target(picture[100:160, 300:400]), [n for n in MAP_LABELS if n not in ("text", "faces")]
    still = builtin_maps(picture, scene, scene, names, target)
    rolled = builtin_maps(np.roll(picture, 333, axis=1), scene, scene, names, target)
    assert len(still) == 16
    for name, values in still.items():
        error = np.abs(np.roll(rolled[name], -333, axis=1) - values)
        assert max(error.mean(), error[:, [0, -1]].mean()) < 0.01, name


def test_maps_are_the_same_wherever_their_arrays_lie_in_memory(clutter):
    picture, found, held = clutter(400, 300), set(), []
    for shift in range(8):
        held.append(np.empty(500_000 + 16 * shift, np.uint8))
        maps = builtin_maps(picture, FLAT, FLAT, ["edge", "c_cone", "itti_koch"])
        found.add(np.stack(list(maps.values())).tobytes())
    assert len(found) == 1


@pytest.mark.parametrize(
    ("names", "message"), [(["edges"], "no feature map 'edges'"), (["hist_icon"], "target's icon")]
)
def test_maps_that_cannot_be_computed_are_refused(clutter, names, message):
    with pytest.raises(InputError, match=message):
        feature_maps(clutter(400, 300), FLAT, names)


def test_a_target_larger_than_the_picture_is_refused(clutter):
    with pytest.raises(InputError, match="larger than the picture"):
        feature_maps(clutter(400, 300), FLAT, target=Target(icon=clutter(512, 512)))

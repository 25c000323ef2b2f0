"""Stitches of synthetic views, against the panorama that the views were cut from."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.synthetic.filming import write_video
from etgtools.files.images import read_image, write_image
from etgtools.files.scenes import resolve_scene
from etgtools.stitching import stitch_panorama
from gazemodel.errors import InputError
from gazemodel.scene import Scene, angle_between_deg, normalised
from gazemodel.scene.rasters import values_at

SPHERE = Scene(1800, 900, "equirectangular", 360)
SIZE_PX, FOCAL_PX = (280, 210), 240


def blotches(seed):
    random = np.random.default_rng(seed)
    layers = [random.integers(60, 200, (rows, 2 * rows, 3), np.uint8) for rows in (40, 130)]
    return cv2.addWeighted(*(part for one in layers for part in (cv2.resize(one, (1800, 900)), 0.5)), 0)


WORLD = blotches(0)


def view(yaw_deg, pitch_deg=0, world=WORLD, k1=0.0, ahead=0.0):
    """`ahead` is how far the camera has moved towards the scene, as a share of its distance."""
    plane = (np.indices(SIZE_PX[::-1])[::-1].transpose(1, 2, 0) - np.subtract(SIZE_PX, 1) / 2) / FOCAL_PX
    plane *= (1 - k1 * (plane**2).sum(axis=-1, keepdims=True)) * (1 - ahead)
    turn = Rotation.from_euler("YX", [yaw_deg, pitch_deg], degrees=True).as_matrix()
    return values_at(world, SPHERE, SPHERE.to_pixels(np.dstack([plane, np.ones(plane.shape[:2])]) @ turn.T))


def photographs(folder, pictures):
    for number, picture in enumerate(pictures):
        write_image(folder / f"{number:02}.png", picture)
    return sorted(folder.glob("*.png"))


def film(path, frames):
    write_video(path, frames, SIZE_PX, 24, 18, "ultrafast")
    return path


def against_world(panorama):
    """The world as it should appear in the stitch, each feature's error in degrees, and the tilt."""
    (own, own_marks), (true, true_marks) = (
        cv2.SIFT.create(1500).detectAndCompute(one, None) for one in (panorama.image, WORLD[250:650])
    )
    pairs = [
        a for a, b in cv2.BFMatcher().knnMatch(own_marks, true_marks, 2) if a.distance < 0.5 * b.distance
    ]
    found = panorama.scene.to_directions(np.array([own[pair.queryIdx].pt for pair in pairs]))
    wanted = SPHERE.to_directions(np.add([true[pair.trainIdx].pt for pair in pairs], (0, 250)))
    turn = Rotation.align_vectors(wanted, found)[0].as_matrix()
    directions = panorama.scene.to_directions(np.indices(panorama.scene.shape)[::-1].transpose(1, 2, 0))
    expected = values_at(WORLD, SPHERE, SPHERE.to_pixels(directions @ turn.T))
    return (
        expected,
        angle_between_deg(normalised(found @ turn.T), wanted),
        np.degrees(np.arccos(turn[1, 1].clip(max=1))),
    )


def test_a_shuffled_ring_of_photographs_closes_level_and_evenly_lit(etg, tmp_path):
    order = np.random.default_rng(0).permutation(12)
    pictures = [cv2.convertScaleAbs(view(30 * n, 10, k1=-0.1), alpha=1.2 if n % 2 else 0.8) for n in order]
    panorama = stitch_panorama(photographs(tmp_path, pictures))
    expected, errors_deg, tilt_deg = against_world(panorama)
    assert panorama.scene.wraps
    assert np.percentile(errors_deg, 95) < 0.25
    assert tilt_deg < 0.2
    middle = np.s_[80:120]
    brightness = cv2.blur(
        panorama.image[middle].mean(axis=(0, 2)) / expected[middle].mean(axis=(0, 2)), (1, 15)
    )
    assert np.ptp(brightness) < 0.1


def test_a_video_gives_a_sharp_picture_without_its_passer_by(tmp_path):
    def frames():
        for number in range(96):
            stop, moment = divmod(number, 8)  # The head rests, then turns quickly and blurs the picture.
            frame = view(10 * stop + 2.5 * max(0, moment - 4))
            frame = cv2.blur(frame, (9, 1)) if moment > 4 else frame
            if 36 < number < 60:
                left = 10 * (number - 36)
                frame[60:170, left : left + 30] = 255, 0, 255
            yield frame

    shares = []
    panorama = stitch_panorama(film(tmp_path / "scene.avi", frames()), progress=shares.append)
    assert shares == sorted(shares) and len(set(shares)) > 20 and shares[-1] == 1
    expected, errors_deg, _ = against_world(panorama)
    assert panorama.scene.width_deg == pytest.approx(170, abs=4)
    assert np.percentile(errors_deg, 90) < 0.5
    assert not ((panorama.image[..., 0] > 220) & (panorama.image[..., 1] < 50)).any()
    detail = [
        np.abs(np.diff(one[60:140, 40:-80].astype(int), axis=1)).mean() for one in (panorama.image, expected)
    ]
    assert detail[0] > 0.72 * detail[1]


def test_wearers_fill_each_others_gaps_and_what_nobody_saw_is_empty(etg, tmp_path):
    turns = {"left": (-60, -8, WORLD), "right": (-10, 8, WORLD), "elsewhere": (0, 0, blotches(1))}
    for name, (start_deg, pitch_deg, world) in turns.items():
        film(tmp_path / f"{name}.avi", (view(start_deg + 3 * n, pitch_deg, world) for n in range(21)))
    status, printed = etg(
        "stitch", *(tmp_path / f"{name}.avi" for name in turns), "-o", tmp_path / "place.jpg"
    )
    assert status == 0
    assert "elsewhere.avi: left out" in printed
    scene = resolve_scene(tmp_path / "place.jpg")
    assert (scene.projection, scene.width_deg) == ("equirectangular", pytest.approx(168, abs=10))
    corners_px = scene.from_angles_deg(np.array([-55, -55, 55, 55]), np.array([24, -24, 24, -24]))
    assert scene.contains(corners_px).tolist() == [False, True, True, False]
    assert read_image(tmp_path / "place.jpg")[scene.pixel_index(corners_px[0])].max() == 0


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_the_tags_give_back_the_scene(tmp_path, suffix):
    panorama = stitch_panorama(photographs(tmp_path, [view(yaw, 15) for yaw in (0, 25, 50, 75)]))
    panorama.save(tmp_path / f"place{suffix}")
    assert resolve_scene(tmp_path / f"place{suffix}") == panorama.scene
    assert panorama.scene.to_angles_deg([0, panorama.scene.height_px / 2])[1] == pytest.approx(13, abs=4)


def test_a_wearer_who_walked_is_refused_unless_the_walk_is_cut_out(tmp_path):
    walk = [view(0, ahead=1 - 1.009 ** (n - 30) / 1.5) for n in range(120, 0, -1)]
    video = film(tmp_path / "scene.avi", [*walk, *(view(100 + 4 * n) for n in range(18))])
    with pytest.raises(InputError, match=r"scene\.avi: the camera moved.*walked"):
        stitch_panorama(video, end_ms=4900)
    assert stitch_panorama(video, start_ms=5050).scene.width_deg == pytest.approx(120, abs=10)


def test_a_lens_that_cannot_be_measured_must_be_stated(tmp_path):
    files = photographs(tmp_path, [view(0), view(1)])
    with pytest.raises(InputError, match="`field_deg`"):
        stitch_panorama(files)
    assert stitch_panorama(files, field_deg=60.5).scene.width_deg == pytest.approx(61, abs=3)


def test_bad_input_is_named_and_an_existing_picture_is_kept(etg, tmp_path):
    files = photographs(tmp_path, [view(0), view(180), np.zeros((50, 50, 3), np.uint8)])
    place = tmp_path / "place.jpg"
    for arguments, message in [
        ((*files, "-o", place), "no two views overlap"),
        ((files[0], "-o", place), "two or more photographs"),
        ((tmp_path / "absent.avi", "-o", place), "no such file"),
        ((*files, "-o", tmp_path / "place.csv"), "must end in .jpg"),
        ((*files[:2], "-o", files[2]), "--overwrite"),
        ((*files, "-o", files[2], "--overwrite"), "this is an input"),
    ]:
        status, printed = etg("stitch", *arguments)
        assert status == 1
        assert message in printed
    assert not place.exists()


def test_init_offers_to_stitch_where_it_finds_no_picture(etg, tmp_path):
    for source in (Path(__file__).parents[2] / "sample_data/recordings").glob("P01_high_street_search*"):
        (tmp_path / source.name).write_bytes(source.read_bytes())
    status, printed = etg("init", tmp_path)
    assert status == 1
    assert f'etg stitch "{tmp_path / "P01_high_street_search-recording.avi"}" -o' in printed

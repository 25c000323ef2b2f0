"""Pictures of the street as people make them, mapped with no options."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.synthetic import Habits, RenderSettings, draw_street, render_recording
from etgtools.files.images import write_image
from etgtools.mapping import MappingSettings, Reference, locate_picture, locate_video, map_recording
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Video
from gazemodel.scene import Scene
from tests.mapping.conftest import FIELD

SPHERE_TAGS = (
    b'<x GPano:CroppedAreaImageWidthPixels="4000" GPano:CroppedAreaImageHeightPixels="1000" '
    b'GPano:CroppedAreaTopPixels="500" GPano:FullPanoWidthPixels="4000" GPano:FullPanoHeightPixels="2000"/>'
)


def reprojected(street, scene):
    """The street in another projection, turned half round so that the recording passes through its middle."""
    grid = np.stack(np.meshgrid(np.arange(scene.width_px), np.arange(scene.height_px)), axis=-1)
    lookup = street.scene.to_pixels(scene.to_directions(grid) * (-1, 1, -1)).astype(np.float32)
    return cv2.remap(street.image, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def errors_on(scene, mapping, filmed):
    """Each sample's error on a `reprojected` street, and whether that shows it."""
    true_px = scene.to_pixels(
        filmed.scene.to_directions(filmed.true_gaze[["pano_x", "pano_y"]].to_numpy()) * (-1, 1, -1)
    )
    return scene.distance_deg(true_px, mapping.gaze[["pano_x", "pano_y"]].to_numpy()), scene.contains(true_px)


def save_plain(path, pixels):
    write_image(path, pixels)


def save_turned(path, pixels):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(pixels).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=92)


def save_with_stale_tags(path, pixels):
    Image.fromarray(pixels).save(path, xmp=SPHERE_TAGS, quality=92)


@pytest.mark.parametrize(
    ("scene", "save"),
    [
        (Scene(2160, 440, "cylindrical", 360, horizon_offset_px=60), save_plain),
        (Scene(1320, 440, "cylindrical", 220), save_turned),
        (Scene(1440, 360, "equirectangular", 240), save_with_stale_tags),
        (Scene(900, 450, "equirectangular", 150), save_plain),
        (Scene(800, 600, "flat", 80), save_plain),
    ],
    ids=["low horizon", "sweep with EXIF rotation", "stale tags", "2:1 but no sphere", "photograph"],
)
def test_the_projection_is_found(street, filmed, tmp_path, scene, save):
    save(tmp_path / "place.jpg", reprojected(street, scene))
    mapping = map_recording(filmed.video, filmed.gaze, tmp_path / "place.jpg")
    assert mapping.scene.projection == scene.projection
    assert mapping.scene.width_deg == pytest.approx(scene.width_deg, rel=0.04)
    assert mapping.scene.horizon_offset_px == pytest.approx(scene.horizon_offset_px, abs=12)

    errors_deg, shown = errors_on(scene, mapping, filmed)
    assert np.mean(errors_deg[shown & (mapping.gaze["status"] != "occluded")] < 1) > 0.9
    assert np.mean(mapping.gaze["status"] == "occluded") < 0.1
    assert np.nanmax(errors_deg) < 2
    assert scene.wraps or "outside" in set(mapping.gaze["status"])


@pytest.mark.parametrize("seed", [8, 11, 26], ids=["close look", "passed back", "turned away"])
def test_like_windows_beyond_a_photographs_edge_are_not_put_on_it(tmp_path, seed):
    street, scene = draw_street(seed=seed, width_px=2048), Scene(800, 600, "flat", 80)
    filmed = render_recording(street.image, tmp_path, replace(FIELD, seed=seed - 1))
    write_image(tmp_path / "place.jpg", reprojected(street, scene))
    mapping = map_recording(filmed.video, filmed.gaze, tmp_path / "place.jpg")
    placed = mapping.gaze["pano_x"].notna().to_numpy()
    assert placed.mean() > 0.15
    assert (errors_on(scene, mapping, filmed)[0][placed] < 3).all()
    assert mapping.scene.width_deg == pytest.approx(80, rel=0.04)


def test_options_are_obeyed(filmed, panorama):
    scene = map_recording(filmed.video, None, panorama, MappingSettings("cylindrical", 350)).scene
    assert (scene.projection, scene.width_deg) == ("cylindrical", 350)


def test_a_still_is_located_and_a_strangers_is_not(filmed, panorama):
    reference, true = Reference(panorama), filmed.true_frames.iloc[48]
    located = locate_picture(Video(filmed.video).frame_at(true["video_time_ms"]), reference)
    found_px = located.to_panorama([[159.5, 119.5]])[0]
    assert filmed.scene.distance_deg(found_px, true[["pano_x", "pano_y"]].to_numpy(float)) < 0.3
    noise = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (240, 320), np.uint8), None, 1.5)
    assert locate_picture(noise, reference) is None
    assert locate_picture(np.zeros((240, 320), np.uint8), reference) is None


def test_a_flat_pictures_homography_is_recovered(street, tmp_path):
    picture = reprojected(street, Scene(800, 600, "flat", 90))
    write_image(tmp_path / "flat.png", picture)
    true = np.array([[0.9, 0.08, 40], [-0.05, 0.85, 60], [1e-4, -5e-5, 1]])
    seen = cv2.warpPerspective(picture, true, (800, 600), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    points_px = np.array([[[200.0, 200], [600, 180], [400, 420]]])
    found = locate_picture(seen, tmp_path / "flat.png").homography
    assert np.allclose(*(cv2.perspectiveTransform(points_px, h) for h in (found, true)), atol=1)


def test_a_sweep_is_measured_by_the_gap_that_a_turn_crosses(street, tmp_path):
    """The wearer turns off one end of a 330 degree sweep and onto the other."""
    habits = Habits(start_yaw_deg=-70, turn_deg_per_s=35)
    turn = render_recording(street.image, tmp_path, RenderSettings(seconds=4, habits=habits))
    write_image(tmp_path / "sweep.png", reprojected(street, Scene(1650, 400, "cylindrical", 330)))
    # The lens is said to be 5% narrower than it is, which makes the picture seem narrower too.
    scene = locate_video(turn.video, tmp_path / "sweep.png", Camera.pinhole(320, 240, 57)).scene
    assert scene.width_deg == pytest.approx(330, abs=1)

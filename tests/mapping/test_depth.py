"""A wearer who moves among signs, a screen, a van and a passer-by."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.synthetic import RenderSettings, render_recording
from benchmarks.synthetic.yard import PHOTOGRAPH, Board, build_yard, film_visit, painting, photograph, view
from etgtools.files.images import read_image, write_image
from etgtools.mapping import MappingSettings, Reference, locate_picture, locate_video
from etgtools.mapping.frames import _homographies
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.projection import ProjectionFinder
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.located import LocatedFrame
from etgtools.mapping.matching.locator import Locator
from etgtools.mapping.matching.matcher import Matcher, are_rivals
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.surfaces.finding import Surfaces
from etgtools.mapping.track_file import load_tracks, save_tracks
from etgtools.processing import map_recording
from etgtools.recordings import ReadOptions
from etgtools.recordings.camera import Camera
from gazemodel.scene import Scene

CAMERA = Camera.pinhole(320, 240, 60)
LOOKS = [
    *[
        ("near sign", -0.2, 0.1),
        ("near sign", 0.25, -0.2),
        ("wall", -0.12, 0.05),
        ("screen", -0.2, 0.1),
        ("screen", 0.2, -0.1),
    ],
    *[
        ("wall", 0.1, 0.05),
        ("far sign", 0.1, 0.1),
        ("far sign", -0.2, -0.2),
        ("van", 0.1, 0),
        ("van", -0.2, 0.1),
    ],
    *[("ground", 0.02, -0.05), ("passer-by", 0, 0.2), ("passer-by", 0, 0.2), ("near sign", 0, 0)],
]


def sideways(time_s):
    return 0.35 * time_s - 1, -0.1, 0.3


@pytest.fixture(scope="module")
def yard():
    return build_yard()


@pytest.fixture(scope="module")
def visit(yard, tmp_path_factory):
    return film_visit(tmp_path_factory.mktemp("yard"), yard, LOOKS, sideways)


def mapping_of(visit):
    return map_recording(visit.video, visit.gaze, visit.picture, reading=ReadOptions(field_deg=60))


@pytest.fixture(scope="module")
def walked(visit):
    return mapping_of(visit)


def resting_on(visit, thing):
    return (visit.truth["rests"] & (visit.truth["thing"] == thing)).to_numpy()


@pytest.mark.parametrize("thing", ["near sign", "far sign", "wall", "ground", "screen"])
def test_gaze_is_placed_at_the_depth_of_its_thing_in_shade_or_with_new_content(walked, visit, thing):
    rows = resting_on(visit, thing) & visit.truth["shown"]
    assert rows.sum() > 15
    assert np.mean(visit.errors_deg(walked.gaze)[rows] < 0.7) > 0.9


@pytest.mark.parametrize("thing", ["van", "passer-by"])
def test_gaze_on_what_the_picture_does_not_show_is_occluded(walked, visit, thing):
    gaze = walked.gaze[resting_on(visit, thing)]
    assert np.mean(gaze["status"] == "occluded") > 0.9
    assert gaze.query("status == 'occluded'")["pano_x"].isna().all()


def test_the_occluded_share_reaches_the_fixations_and_the_summary(walked, visit):
    on_van = walked.fixations.query("3150 < start_ms < 3900")
    assert list(on_van["status"]) == ["occluded"] * 2
    assert walked.summary["occluded_share"] == pytest.approx(1 - visit.truth["shown"].mean(), abs=0.05)
    assert f"{walked.summary['occluded_share']:.1%} occluded" in str(walked)


def test_errors_cover_the_truth_without_being_vague(walked, visit):
    placed = walked.gaze["pano_x"].notna() & visit.truth["shown"]
    estimates_deg = walked.gaze["error_deg"][placed]
    assert np.mean(visit.errors_deg(walked.gaze)[placed] <= 2 * estimates_deg) > 0.95
    assert estimates_deg.median() < 0.5


def test_gaze_on_a_near_thing_holds_still_while_the_wearer_moves(walked):
    resting = walked.gaze.query("450 < time_ms < 790")  # The sign slides 2.3 degrees against the wall.
    assert np.ptp(resting["x_deg"]) < 0.6


def test_surfaces_survive_saving(walked, visit, tmp_path):
    save_tracks(tmp_path / "track.npz", {0: walked.track})
    loaded = load_tracks(tmp_path / "track.npz", visit.video, {"yard": visit.picture})["yard"]
    points = walked.gaze["video_time_ms"].to_numpy(), walked.gaze[["x_px", "y_px"]].to_numpy()
    assert np.array_equal(loaded.to_panorama(*points), walked.track.to_panorama(*points))


def test_a_gaze_cursor_in_the_video_occludes_nothing(yard, tmp_path):
    looks = [("wall", across, down) for across in (-0.08, 0.1) for down in (0.25, 0.15, -0.15)]
    looks += [("screen", 0.8, 0), ("wall", 0.02, 0.3), ("wall", -0.02, 0.22), ("wall", 0.05, 0.2)]
    visit = film_visit(tmp_path, (yard[0], yard[0]), looks, lambda _: (0.1, 0, 0), cursor_deg=5)
    errors_deg = visit.errors_deg(mapping_of(visit).gaze)
    assert np.mean(errors_deg[visit.truth["rests"] & visit.truth["shown"]] < 1) > 0.9


def test_a_second_copy_of_a_sign_is_not_taken_for_the_first(yard, tmp_path):
    """The copy has been put up where the photograph has bare wall."""
    wall, sign = yard[0][0], Board("sign", (-1, 0, 7.9), (2, 0, 0), (0, 1.5, 0), painting(7, 110, 80))
    write_image(tmp_path / "yard.png", photograph([wall, sign]))
    frame = view([wall, sign, replace(sign, middle=(1.5, 0, 7.9))], CAMERA, np.zeros(3), np.eye(3))
    grey = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (324, 240))
    spots_m = np.array([(x, y, 7.9) for x in (-1.6, -1, -0.4) for y in (-0.5, 0, 0.5)])
    first, copy = (
        PointPairs(CAMERA.to_pixels(spots_m + np.array([x, 0, 0])), PHOTOGRAPH.to_pixels(spots_m), np.ones(9))
        for x in (0, 2.5)
    )
    tracked = TrackedFrame.alone(grey, np.full((60, 81, 2), 128, np.uint8))
    surfaces = Surfaces(tracked, Reference(tmp_path / "yard.png"), ViewGeometry(CAMERA, PHOTOGRAPH), first)
    assert surfaces.add_pairs(first) and surfaces.add_pairs(copy)
    surfaces.settle()
    assert not surfaces.is_open(first.frame_px).any()
    assert surfaces.is_open(copy.frame_px).all()


def test_a_frame_that_fits_two_places_is_not_located(tmp_path):
    poster, wall = painting(1, 400, 300), painting(2, 1000, 700)
    wall[200:500, 50:450] = poster
    write_image(tmp_path / "once.png", wall)
    wall[200:500, 550:950] = poster
    write_image(tmp_path / "twice.png", wall)
    assert locate_picture(poster[30:270, 40:360], tmp_path / "once.png") is not None
    assert locate_picture(poster[30:270, 40:360], tmp_path / "twice.png") is None


def test_two_places_are_compared_though_each_was_matched_at_its_own_size(tmp_path):
    poster, wall = painting(1, 400, 300), painting(2, 1000, 700)
    wall[200:500, 50:450] = wall[200:500, 550:950] = poster
    write_image(tmp_path / "twice.png", wall)
    grey, hits = cv2.cvtColor(poster, cv2.COLOR_RGB2GRAY), []
    viewing = ViewGeometry(Camera.pinhole(400, 300, 30), Scene(1000, 700, "flat", 67))
    frame_px = np.array([(x, y) for x in (60.0, 200, 340) for y in (50, 150, 250)])
    for left_px, size_px in ((50, (396, 300)), (550, (324, 240))):
        pairs = PointPairs(frame_px, frame_px + np.array([left_px, 200]), np.ones(9))
        tracked = TrackedFrame.alone(cv2.resize(grey, size_px), np.full((60, 81, 2), 128, np.uint8))
        surfaces = Surfaces(tracked, Reference(tmp_path / "twice.png"), viewing, pairs)
        assert surfaces.add_pairs(pairs)
        hits.append(LocatedFrame(tracked, viewing, pairs, 5, surfaces))
    assert are_rivals(*hits)


def test_a_run_on_a_look_alike_is_dropped_when_the_head_cannot_have_turned_there(
    street, panorama, tmp_path, monkeypatch
):
    turn = render_recording(street.image, tmp_path, RenderSettings(seconds=3))
    finish = Locator.finish

    def misled(locator, insist):
        found = finish(locator, insist)
        matches, spin = locator.located[stray := sorted(locator.located)[3]]
        locator.located[stray] = replace(matches, pano_px=matches.pano_px + np.array([400, 0])), spin
        return found

    monkeypatch.setattr(Locator, "finish", misled)
    track = locate_video(turn.video, panorama, turn.camera)
    found_px = track.place_smoothly(track.head.times_ms, np.tile([0, 0, 1.0], (72, 1))).pano_px
    assert turn.scene.distance_deg(found_px, turn.true_frames[["pano_x", "pano_y"]].to_numpy()).max() < 1


def test_a_passer_by_in_the_colours_of_a_plain_wall_is_told_by_moving(yard, tmp_path):
    plain = Board("plain", (0, 0.2, 7.9), (6, 0, 0), (0, 2.4, 0), np.full((8, 8, 3), 120, np.uint8))
    coat = cv2.merge([cv2.normalize(painting(5, 60, 120)[..., 0], None, 80, 160, cv2.NORM_MINMAX)] * 3)
    walker = Board("passer-by", (-0.8, 0.6, 5), (0.7, 0, 0), (0, 1.4, 0), coat, (1, 0, 0))
    then = [yard[0][0], plain]
    visit = film_visit(tmp_path, (then, [*then, walker]), [("passer-by", 0, -0.2)] * 4, lambda _: (0, 0, 0))
    assert np.mean(mapping_of(visit).gaze["status"] == "occluded") > 0.8


def test_frames_that_show_a_photograph_edge_on_have_no_homography():
    probes_px = np.array([(x, y) for x in (60.0, 160, 260) for y in (50.0, 120, 190)])
    targets_px = np.stack([probes_px * 2, np.full((9, 2), np.nan), np.full((9, 2), 1e9)])
    solved = _homographies(probes_px, targets_px, 320)
    assert np.allclose(solved[0], np.diag([2, 2, 1]), atol=1e-5)
    assert np.isnan(solved[1, :2]).all()


@pytest.mark.parametrize(
    ("blind_ms", "checked_ms"),
    [((-1, 1700), (0, 300)), ((500, 9999), (1800, 2100))],
    ids=["passed back", "followed on"],
)
def test_a_sign_is_placed_in_the_frames_in_which_it_was_not_matched(
    yard, tmp_path, monkeypatch, blind_ms, checked_ms
):
    visit = film_visit(tmp_path, yard, [("near sign", 0, 0)] * 8, sideways)
    add, on_sign, times_ms = Surfaces.add, PHOTOGRAPH.to_pixels(np.array([-0.7, -0.1, 2.5])), []

    def blind(self, start, *others, **named):
        times_ms.append(self.tracked.time_ms)
        if 0 < len(start) < 100 and blind_ms[0] < max(times_ms) < blind_ms[1]:
            middle = start.matrix @ np.append(self.frame.plane_at(start.nodes).mean(axis=0), 1)
            if np.hypot(*self.viewing.scene.to_pixels(middle) - on_sign) < 130:
                return None
        return add(self, start, *others, **named)

    monkeypatch.setattr(Surfaces, "add", blind)
    gaze = mapping_of(visit).gaze
    assert np.mean(visit.errors_deg(gaze)[gaze["time_ms"].between(*checked_ms)] < 1) > 0.8


def test_a_black_and_white_photograph_works(visit, tmp_path):
    write_image(tmp_path / "grey.png", read_image(visit.picture, grey=True))
    errors_deg = visit.errors_deg(mapping_of(replace(visit, picture=tmp_path / "grey.png")).gaze)
    assert np.mean(errors_deg[visit.truth["rests"] & visit.truth["shown"]] < 1) > 0.85


def blind_keypoints(monkeypatch):
    monkeypatch.setattr(Matcher, "_seed_from_keypoints", lambda *_: None)


def near_sign_error_deg(visit, time_ms):
    """By the frames' maps alone, with no close look."""
    track = locate_video(visit.video, visit.picture, CAMERA)
    row = int(time_ms * 0.06)
    found_px = track.to_panorama(time_ms, pd.read_csv(visit.gaze)[["x_px", "y_px"]].to_numpy()[row])
    return PHOTOGRAPH.distance_deg(found_px[0], visit.truth[["pano_x", "pano_y"]].to_numpy()[row])


def test_a_sign_before_a_lone_wall_is_found_along_its_epipolar_line(yard, tmp_path, monkeypatch):
    boards = [yard[0][0], yard[0][-1]]
    visit = film_visit(tmp_path, (boards, boards), [("near sign", 0, 0)] * 3, lambda _: (-0.6, 0, 0))
    blind_keypoints(monkeypatch)
    monkeypatch.setattr("etgtools.mapping.matching.matcher.RIVALS", 1)
    assert near_sign_error_deg(visit, 600) < 0.7


def test_a_sign_is_split_from_its_wall_as_the_wearer_leaves_the_photographs_spot(yard, tmp_path, monkeypatch):
    boards = [yard[0][0], yard[0][-1]]
    visit = film_visit(tmp_path, (boards, boards), [("near sign", 0, 0)] * 5, lambda t: (-0.3 * t, 0, 0))
    blind_keypoints(monkeypatch)
    monkeypatch.setattr(Surfaces, "sweep", lambda *_: [])
    monkeypatch.setattr("etgtools.mapping.tuned.COASTED_FRAMES", 0)
    assert near_sign_error_deg(visit, 1800) < 0.7


def test_a_wearer_far_from_a_spheres_spot_does_not_bend_the_lens(panorama):
    """The matches are those of a wearer three metres away, among things that are 4 to 12 m from there."""
    rng, scene, views = np.random.default_rng(0), Scene(2048, 1024, "equirectangular", 360), []
    for yaw_deg in range(0, 120, 10):
        frame_px = rng.uniform((0, 0), CAMERA.size_px, (40, 2))
        rays = Rotation.from_euler("Y", yaw_deg, degrees=True).apply(CAMERA.to_rays(frame_px))
        points_m = rays * rng.uniform(4, 12, (40, 1)) + (0, 0, -3)
        views.append((PointPairs(frame_px, scene.to_pixels(points_m), np.ones(40)), np.zeros(3)))
    finder = ProjectionFinder(Reference(panorama), CAMERA, MappingSettings())
    viewing = finder.refined(ViewGeometry(CAMERA, scene), views, final=True)
    assert (viewing.camera, viewing.scene) == (CAMERA, scene)
    assert viewing.roughness_deg > 2


def test_fewer_frames_are_matched_only_where_there_is_no_depth_and_no_passer_by(
    street, panorama, walked, tmp_path
):
    turn = render_recording(street.image, tmp_path, RenderSettings(seconds=4))
    plain = locate_video(turn.video, panorama, turn.camera)
    per_s = [1000 * len(track.maps) / track.head.times_ms[-1] for track in (plain, walked.track)]
    assert per_s[0] < 2.3 < 2.7 < per_s[1]


def test_clouds_that_the_video_burns_out_occlude_nothing(yard, tmp_path):
    clouds = cv2.merge([cv2.normalize(painting(6, 300, 120)[..., 0], None, 170, 250, cv2.NORM_MINMAX)] * 3)
    sky = Board("sky", (0, -1, 7.9), (20, 0, 0), (0, 2.4, 0), clouds)
    white = replace(sky, picture=np.full_like(clouds, 255))
    looks = [("sky", 0.02 * step, 0) for step in range(3)]
    visit = film_visit(tmp_path, ([yard[0][0], sky], [yard[0][0], white]), looks, lambda _: (0, 0, 0))
    assert np.mean(mapping_of(visit).gaze["status"] == "occluded") < 0.1


def test_a_wearer_who_keeps_still_needs_fewer_frames_until_someone_passes(yard, tmp_path):
    then, walker = yard[0], Board("passer-by", (-2, 0.75, 5), (0.6, 0, 0), (0, 1.7, 0), painting(5, 50, 140))
    counts = []
    for speed in (0, 1):
        now = [*then, replace(walker, speed=(speed, 0, 0))]
        visit = film_visit(tmp_path, (then, now), [("wall", 0, 0.2)] * 10, lambda _: (0.2, 0, 0))
        counts.append(len(locate_video(visit.video, visit.picture, CAMERA).maps))
    assert counts[0] <= 6 < 9 <= counts[1]


def test_the_ground_is_found_from_the_lines_that_a_wall_gives(yard, tmp_path, monkeypatch):
    """The panorama has only what lies ahead. The wearer is a metre aside, so the ground is sheared."""
    blind_keypoints(monkeypatch)
    monkeypatch.setattr(Surfaces, "sweep", lambda *_: [])
    boards, scene = [yard[0][0], yard[0][2]], Scene(1800, 900, "equirectangular", 360)
    ahead_px = PHOTOGRAPH.to_pixels(scene.to_directions(np.indices(scene.shape)[::-1].transpose(1, 2, 0)))
    ahead_px = np.nan_to_num(ahead_px, nan=-9).astype(np.float32)
    write_image(tmp_path / "yard.png", cv2.remap(photograph(boards), ahead_px, None, cv2.INTER_LINEAR))
    eye, camera = np.array([1.0, 0, 0]), Camera.pinhole(324, 240, 60)
    grey = cv2.cvtColor(view(boards, camera, eye, np.eye(3)), cv2.COLOR_RGB2GRAY)
    wall_m, ground_m = np.array([(x, y, 8) for x in (-1, 1, 3) for y in (-2, -1, 0)]), np.array([[1, 1.6, 5]])
    wall = PointPairs(camera.to_pixels(wall_m - eye), scene.to_pixels(wall_m), np.ones(9))
    tracked = TrackedFrame.alone(grey, np.full((60, 81, 2), 128, np.uint8))
    surfaces = Surfaces(tracked, Reference(tmp_path / "yard.png"), ViewGeometry(camera, scene), wall)
    assert surfaces.add_pairs(wall)
    surfaces.settle()
    assert surfaces.is_open(camera.to_pixels(ground_m - eye))
    found = Matcher(surfaces.grower.reference)._completed(surfaces, None, None).surface_map()
    at_px = camera.to_pixels(ground_m - eye)
    found_px = found.on_picture(found.at(at_px)[:, 0].astype(int), at_px)
    assert scene.distance_deg(found_px, scene.to_pixels(ground_m)) < 0.3

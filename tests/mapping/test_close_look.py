"""The second look at each rest of the gaze, in more detail than a frame's map has."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.synthetic.yard import PHOTOGRAPH, Board, build_yard, film_visit, painting
from etgtools.mapping import locate_video
from etgtools.mapping.closeup.rests import Rests
from etgtools.mapping.closeup.search import Search
from etgtools.mapping.surfaces.epipolar import fit_epipolar
from etgtools.mapping.surfaces.finding import Surfaces
from etgtools.mapping.track_file import load_tracks, save_tracks
from etgtools.processing import map_gaze
from etgtools.recordings import ReadOptions, read_recording
from etgtools.recordings.camera import Camera
from gazemodel.scene import normalised

SIZE_PX = 640, 480
WALL, SCREEN, GROUND, FAR_SIGN, NEAR_SIGN = build_yard()[0]
TAG = Board("tag", (0.4, -0.5, 4), (0.17, 0, 0), (0, 0.17, 0), painting(11, 30, 30))


def located(visit):
    return locate_video(visit.video, visit.picture, Camera.pinhole(*SIZE_PX, 60))


def gaze_on(track, visit):
    return map_gaze(track, read_recording(visit.gaze, ReadOptions(frame_size_px=SIZE_PX, field_deg=60)))


def right_share(track, visit, rows=slice(None)):
    return np.mean((visit.errors_deg(gaze_on(track, visit).gaze) < 0.7)[rows][visit.truth["rests"][rows]])


def blind_to(monkeypatch, board, after_ms=-1):
    """Frames get no surface on this board."""
    add, middle_px = Surfaces.add, PHOTOGRAPH.to_pixels(np.array(board.middle, float))

    def blind(self, start, *others, **named):
        if 0 < len(start) < 100 and self.tracked.time_ms > after_ms:
            middle = start.matrix @ np.append(self.frame.plane_at(start.nodes).mean(axis=0), 1)
            if np.hypot(*self.viewing.scene.to_pixels(middle) - middle_px) < 90:
                return None
        return add(self, start, *others, **named)

    monkeypatch.setattr(Surfaces, "add", blind)


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """A tag 2.4 degrees wide, which lies 5 degrees from the wall behind it on the photograph."""
    boards = [WALL, GROUND, FAR_SIGN, TAG]
    visit = film_visit(
        tmp_path_factory.mktemp("tag"), (boards, boards), [("tag", 0, 0)] * 3, lambda t: (0.7, 0, 0), SIZE_PX
    )
    with pytest.MonkeyPatch.context() as monkeypatch:
        blind_to(monkeypatch, TAG)
        return located(visit), visit


def test_a_thing_too_small_for_the_map_is_found_along_its_epipolar_line(tagged, monkeypatch):
    track, visit = tagged
    monkeypatch.setattr(Search, "match_keypoints", lambda _: None)
    assert right_share(replace(track, pixels=None), visit) < 0.1
    assert right_share(track, visit) > 0.9


def test_what_was_found_is_saved_but_no_frame_of_the_video_is(tagged, tmp_path):
    track, visit = tagged
    mapping = gaze_on(track, visit)
    save_tracks(tmp_path / "track.npz", {0: mapping.track})
    loaded = load_tracks(tmp_path / "track.npz", visit.video, {"yard": visit.picture})["yard"]
    assert loaded.pixels is None and mapping.track.pixels is None
    assert gaze_on(loaded, visit).gaze.equals(mapping.gaze)
    assert len(track.pixels.stills.places) > 3
    assert len(pickle.loads(pickle.dumps(track)).pixels.stills.places) == 0


def test_a_spot_does_not_hold_across_a_loss_of_tracking(tagged):
    track = gaze_on(*tagged).track
    spot = track.spots[np.argmax(track.spots["end_ms"] - track.spots["time_ms"])]
    variances_deg2, time_ms = track.head.variances_deg2.copy(), spot["end_ms"] - 15
    variances_deg2[track.head.nearest_frame(spot["time_ms"]) + 1] = 400
    cut = replace(track, head=replace(track.head, variances_deg2=variances_deg2))
    point_px = track.camera.to_pixels(spot["ray"] @ track.head.orientation_at(np.array([time_ms]))[0])
    assert PHOTOGRAPH.distance_deg(*(each.to_panorama(time_ms, point_px) for each in (track, cut))) > 2


def test_a_thing_far_off_its_line_is_found_by_keypoints(tmp_path, monkeypatch):
    boards = [WALL, GROUND, NEAR_SIGN]
    visit = film_visit(tmp_path, (boards, boards), [("near sign", 0, 0)] * 3, lambda _: (1.2, 0, 0), SIZE_PX)
    blind_to(monkeypatch, NEAR_SIGN)
    monkeypatch.setattr(Search, "sweep", lambda _: None)
    assert right_share(located(visit), visit) > 0.9


def test_a_thing_is_placed_by_an_earlier_frame_that_showed_it_better(tmp_path, monkeypatch):
    boards = [WALL, GROUND, NEAR_SIGN]
    visit = film_visit(
        tmp_path, (boards, boards), [("near sign", 0, 0)] * 7, lambda t: (0.3 * t - 0.2, 0, 0), SIZE_PX
    )
    blind_to(monkeypatch, NEAR_SIGN, after_ms=600)
    monkeypatch.setattr("etgtools.mapping.tuned.COASTED_FRAMES", 0)
    for search in ("sweep", "match_keypoints"):
        monkeypatch.setattr(Search, search, lambda _: None)
    track, late = located(visit), slice(120, None)
    assert right_share(replace(track, pixels=None), visit, late) < 0.1
    assert right_share(track, visit, late) > 0.8


def test_a_small_thing_that_slides_over_its_supposed_place_is_withheld(tmp_path):
    """It is in the wall's colours and the photograph lacks it, so only its parallax gives it away."""
    then = [WALL, GROUND, NEAR_SIGN]
    new = replace(TAG, picture=WALL.picture[100:120, 300:320].copy())
    visit = film_visit(
        tmp_path, (then, [*then, new]), [("tag", 0, 0)] * 5, lambda t: (0.2 + 0.3 * t, 0, 0), SIZE_PX
    )
    track = located(visit)
    assert gaze_on(replace(track, pixels=None), visit).gaze["pano_x"].notna().mean() > 0.7
    assert gaze_on(track, visit).gaze["pano_x"].notna().mean() < 0.3


@pytest.mark.parametrize(
    ("normal", "distance_m"), [((0.3, 0, 1), 8), ((0, 1, 0), 1.6)], ids=["wall", "ground"]
)
def test_one_plane_tells_which_way_the_wearer_has_moved(normal, distance_m):
    turn, step_m = Rotation.from_euler("YX", (0.3, -0.1)).as_matrix(), np.array([1.5, 0, 0.6])
    matrix = turn + np.outer(step_m, np.array(normal) @ turn) / distance_m
    plane = np.random.default_rng(0).uniform((-0.4, 0.1), (0.4, 0.4), (30, 2))
    found = fit_epipolar(matrix, plane, np.insert(plane, 2, 1, axis=1) @ matrix.T, np.ones(30), 1 / 270)
    assert abs(found.epipole @ (step_m @ turn)) / np.linalg.norm(step_m) > np.cos(np.radians(1))


def test_a_film_on_a_screen_does_not_put_its_place_in_doubt(tmp_path):
    then = [WALL, SCREEN, GROUND, NEAR_SIGN]
    film = Board("film", (-0.2, -2.2, 7.98), (1.6, 0, 0), (0, 1.1, 0), painting(12, 84, 58), (0.3, 0, 0))
    now = [*then[:2], film, *then[2:]]
    visit = film_visit(tmp_path, (then, now), [("screen", 0, 0)] * 4, lambda _: (-0.7, 0, 0), SIZE_PX)
    assert right_share(located(visit), visit) > 0.9


def test_rests_are_found_in_gaze_that_jitters_by_degrees(tagged):
    track, times_ms = tagged[0], np.arange(0, 1100, 5.0)
    jitter = np.random.default_rng(0).normal(0, np.radians(1.2), (len(times_ms), 3))
    rests = Rests.of(track, times_ms, normalised(jitter + np.array([0, 0, 1])))
    assert np.diff(rests.spans_ms).sum() > 900


def test_the_line_holds_when_a_photographs_width_has_been_measured_again(tagged, monkeypatch):
    track, visit = tagged
    monkeypatch.setattr(Search, "match_keypoints", lambda _: None)
    viewing = replace(track.viewing, scene=replace(track.scene, width_deg=track.scene.width_deg * 0.7))
    assert right_share(replace(track, viewing=viewing), visit) > 0.9


def beside_a_bold_sign(folder, contrast, aside_m, looks):
    """The gaze is on a faint wall, about a degree from the outline of a sign that is far in front of it."""
    colour = WALL.picture.mean(axis=(0, 1))
    wall = replace(WALL, picture=(colour + contrast * (WALL.picture - colour)).astype(np.uint8))
    boards, looks = [wall, GROUND, FAR_SIGN, NEAR_SIGN], [("near sign", *look) for look in looks]
    visit = film_visit(folder, (boards, boards), looks, lambda _: (aside_m, 0, 0), SIZE_PX)
    return visit.errors_deg(gaze_on(located(visit), visit).gaze)[visit.truth["rests"]]


def test_a_plain_spot_beside_an_outline_is_placed_by_the_inside_of_its_colour(tmp_path):
    looks = [(-0.2, -0.6), (0, -0.6), (0.2, -0.6), (0.6, -0.3), (0.6, 0), (0.6, 0.2)]
    assert np.mean(beside_a_bold_sign(tmp_path, 0.08, 1.3, looks) < 1) > 0.3


AROUND = [
    (0, -0.62),
    (0.2, -0.55),
    (0.55, -0.3),
    (0.55, 0),
    (0.62, 0.2),
    (0.55, 0.4),
    (-0.3, -0.55),
    (0.66, -0.1),
]


def test_an_outline_that_fits_well_does_not_confirm_the_plain_spot_beside_it(tmp_path):
    assert np.mean(beside_a_bold_sign(tmp_path, 0.16, 1.6, AROUND) > 2) < 0.15


def test_among_deep_steps_a_place_that_nothing_bears_out_is_withheld(tmp_path, monkeypatch):
    with_rule = np.mean(beside_a_bold_sign(tmp_path, 0.16, 1.0, AROUND) > 2)
    monkeypatch.setattr("etgtools.mapping.tuned.DEEPEST_STEP_DEG", np.inf)
    assert with_rule < np.mean(beside_a_bold_sign(tmp_path, 0.16, 1.0, AROUND) > 2) - 0.05

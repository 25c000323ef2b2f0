"""A page in the hand, which moves and tilts by itself."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.synthetic.filming import write_video
from benchmarks.synthetic.yard import Board, build_yard, painting, view
from etgtools.files.images import write_image
from etgtools.mapping import locate_picture, locate_video
from etgtools.mapping.matching.matcher import Matcher
from etgtools.mapping.status import judged
from etgtools.recordings.camera import Camera

CAMERA, PAGE, WALL = Camera.pinhole(320, 240, 60), painting(3, 240, 180), build_yard()[0][0]
PLACES = np.array([(-0.3, -0.3, 1), (0.3, -0.2, 1), (0, 0.3, 1)])


@pytest.fixture
def picture(tmp_path):
    write_image(tmp_path / "page.png", PAGE)
    return tmp_path / "page.png"


def held_page(tilt_deg, axis=(0.6, 0.8, 0), middle=(0, 0, 0.5)):
    across, down, _ = Rotation.from_rotvec(np.radians(tilt_deg) * np.array(axis)).as_matrix().T
    return Board("page", middle, 0.32 * across, 0.24 * down, PAGE)


def seen_px(board):
    return CAMERA.to_pixels(PLACES @ board.axes(np.zeros(3), 0).T)


def errors_px(found_px):
    return np.linalg.norm(found_px - ((PLACES[:, :2] + 0.5) * PAGE.shape[1::-1] - 0.5), axis=-1)


def mapped_errors_px(boards, picture, hidden=()):
    """By frame and place, NaN where it is left unmapped. In the `hidden` frames the page is blank."""
    blank = np.full_like(PAGE, 200)
    shown = [Board("", b.middle, b.across, b.down, blank) if n in hidden else b for n, b in enumerate(boards)]
    frames = (view([WALL, board], CAMERA, np.zeros(3), np.eye(3)) for board in shown)
    write_video(video := picture.with_suffix(".avi"), frames, CAMERA.size_px, 24, 20, "ultrafast")
    track, times_ms = locate_video(video, picture, CAMERA), np.arange(len(boards)).repeat(3) * 1000 / 24
    placed = track.place(times_ms, track.camera.to_rays(np.vstack([seen_px(board) for board in boards])))
    return errors_px(judged(track, times_ms, placed, 1)[["pano_x", "pano_y"]].to_numpy().reshape(-1, 3, 2))


def test_a_steeply_tilted_page_is_found(picture):
    board = held_page(66)
    located = locate_picture(view([board], CAMERA, np.zeros(3), np.eye(3)), picture, CAMERA)
    assert errors_px(located.to_panorama(seen_px(board))).max() < 2


def test_a_page_is_followed_as_it_tilts_and_back_to_before_it_was_found(picture, monkeypatch):
    monkeypatch.setattr(Matcher, "_regained", lambda *_: None)
    boards = [held_page(72 * np.cos(np.pi * frame / 71)) for frame in range(72)]
    assert np.mean(mapped_errors_px(boards, picture).max(axis=1) < 6) > 0.9


def test_a_page_that_is_jerked_aside_is_regained_without_a_search(picture, monkeypatch):
    search = Matcher.search
    monkeypatch.setattr(Matcher, "search", lambda *own: None if own[1].frame > 20 else search(*own))
    before, after = held_page(50, middle=(-0.06, 0, 0.7)), held_page(58, middle=(0.05, 0.04, 0.7))
    assert np.mean(mapped_errors_px([before] * 24 + [after] * 36, picture)[36:] < 4) > 0.9


def test_a_page_that_was_lost_while_it_moved_is_not_taken_to_stand_still(picture):
    boards = [held_page(0, middle=(0.07 * np.sin(np.pi * frame / 24), 0, 0.7)) for frame in range(100)]
    errors_px = mapped_errors_px(boards, picture, hidden=range(63, 100))
    assert np.mean(errors_px[:60] < 4) > 0.9
    assert np.mean(errors_px[63:] > 18) < 0.03  # Two degrees.


def test_a_page_that_slips_away_is_searched_for_at_once(picture, monkeypatch):
    monkeypatch.setattr(Matcher, "_regained", lambda *_: None)
    boards = [held_page(0, middle=(0.008 * frame - 0.16, 0, 0.8)) for frame in range(10)]
    boards += [held_page(30, middle=(0.12, 0.08, 0.8))] * 12
    assert np.mean(mapped_errors_px(boards, picture)[14:] < 4) > 0.9

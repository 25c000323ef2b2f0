"""The drawing tools, with real keys and clicks."""

import numpy as np
import pytest

from etgtools.corrections import drawn_blur, drawn_mask, load_corrections
from gazemodel.scene import Scene

SQUARE = [(50, 50), (150, 50), (150, 150), (50, 150)]
OTHER = [(250, 50), (350, 50), (350, 150), (250, 150)]


def shapes(poster):
    return load_corrections(poster / "corrections").shapes("poster", poster / "poster.png")[0]


@pytest.fixture
def tab(poster, serve, open_tab):
    return open_tab(serve(poster), has_touch=True)


def rename(tab, name):
    tab.press("Enter")
    tab.page.keyboard.type(name)
    tab.press("Enter")


def test_no_corner_and_no_name_is_lost(poster, tab):
    tab.draw(*SQUARE)
    tab.press("Enter")
    tab.page.keyboard.type("zone")
    for corner in OTHER:  # Straight from the name, and without waiting for it to be saved.
        tab.page.mouse.click(*tab.screen_point(*corner))
    tab.press("Enter", "Enter")
    tab.page.keyboard.type("window")
    tab.reload()
    assert [shape.name for shape in shapes(poster)] == ["zone", "window"]
    np.testing.assert_allclose(shapes(poster)[1].points_px, OTHER, atol=0.6)


def test_undo_and_delete_work_straight_after_drawing_and_while_drawing(poster, tab):
    for key in ("z", "Delete"):
        tab.draw(*SQUARE)
        assert len(shapes(poster)) == 1
        tab.press(key)
        assert shapes(poster) == []
    tab.draw(*SQUARE)
    for corner in [*OTHER[:3], (300, 280)]:
        tab.click(*corner)
    tab.press("Control+z")
    tab.draw(OTHER[3])
    np.testing.assert_allclose([shape.points_px for shape in shapes(poster)], [SQUARE, OTHER], atol=0.6)


def test_the_later_shape_wins_and_the_page_shows_the_mask(poster, tab):
    tab.press("5")
    tab.draw_box((20, 20), (380, 280))
    tab.press("e")
    tab.draw((100, 60), (300, 60), (300, 240), (100, 240))
    tab.press("t")
    tab.draw_box((170, 120), (230, 180))
    tab.press("7")
    tab.draw_box((50, 100), (70, 200))
    tab.press("5")
    assert [shape.layer for shape in shapes(poster)] == ["text", "not_text", "text", "blur"]
    assert drawn_blur(shapes(poster), Scene(400, 300, "flat")).sum() == pytest.approx(20 * 100, rel=0.1)
    mask = drawn_mask(shapes(poster), Scene(400, 300, "flat"))
    for x, is_text in ((10, False), (60, True), (130, False), (200, True)):
        assert (mask[140, x], tab.colour_at(x, 140)[0] > 50) == (is_text, is_text)


def test_names_and_overlaps_that_would_surprise_are_told(poster, tab):
    tab.draw(*SQUARE)
    rename(tab, "(no region)")
    assert ("choose another name" in tab.text("error"), shapes(poster)[0].name) == (True, "region 1")
    rename(tab, "Door")
    assert "search target is “door”" in tab.text("notice")
    tab.draw_box((250, 50), (350, 150))
    assert not tab.page.is_visible("#notice")
    tab.draw_box((20, 90), (200, 110))
    assert "overlaps “Door”" in tab.text("notice")


def test_shapes_behave_as_in_any_editor(poster, tab):
    tab.draw_box((50, 200), (150, 200))
    assert ("no area" in tab.text("error"), shapes(poster)) == (True, [])
    tab.draw_box(SQUARE[0], SQUARE[2])
    tab.drag(tab.screen_point(100, 120), tab.screen_point(100, 5))
    assert np.ptp(shapes(poster)[0].points_px, axis=0) == pytest.approx([100, 100], abs=1)
    assert min(y for _, y in shapes(poster)[0].points_px) == -0.5

    tab.draw_box(OTHER[0], OTHER[2])
    tab.page.focus("#shape-name")
    tab.press("Tab", "Enter")
    assert tab.page.input_value("#shape-name") == "region 1"

    scale, (x, y) = tab.stage("stage.panorama.view.scale"), tab.screen_point(100, 50)
    screen = tab.page.context.new_cdp_session(tab.page)
    for kind, reach in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0)):
        fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    tab.settle()
    assert tab.stage("stage.panorama.view.scale") == pytest.approx(2 * scale, rel=0.05)
    assert np.ptp(shapes(poster)[0].points_px, axis=0) == pytest.approx([100, 100], abs=1)

"""A recording with several pictures, reviewed with real keys and clicks."""

import shutil

import pytest

from etgtools.corrections import load_corrections


def test_the_page_shows_each_fixations_picture_and_moves_it_to_another(walked, tmp_path, serve, open_tab):
    folder = shutil.copytree(walked, tmp_path / "study")
    tab = open_tab(serve(folder))
    for time_ms, shop in ((7700, "shop_3"), (1100, "shop_1")):
        tab.open_at(time_ms)
        assert tab.stage("stage.panorama.picture.name") == tab.fixation()["location"] == shop
    tab.press("m")
    assert "move the fixation here" in tab.text("hint")
    tab.click(300, 200)
    (answer,) = load_corrections(folder / "corrections").entries
    assert (answer.location, answer.verdict) == ("shop_2", "moved")
    assert (answer.pano_x, answer.pano_y) == pytest.approx((300, 200), abs=3)

    tab.press("6")
    tab.page.mouse.click(*tab.timeline_point(7700))
    tab.page.locator("#place", has_text="shop_3").wait_for()

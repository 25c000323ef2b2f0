import errno
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks.review_anchors import true_point
from benchmarks.review_browser import review_command
from etgtools.corrections import drawn_mask, load_corrections, summarise_audit
from etgtools.files.images import write_image
from etgtools.review.session import Session
from etgtools.review.sources import open_sources
from tests.study import helpers


def stored(study):
    return load_corrections(study / "corrections")


def run_again(etg, study):
    with pytest.MonkeyPatch.context() as patch:
        helpers.run_inline(patch)
        helpers.skip_figures(patch)
        status, printed = etg("run", study)
    assert status == 0, printed
    return pd.read_csv(study / "results" / "fixations.csv")


def truly_at(truth, fixation):
    return true_point(truth.true_gaze, fixation["start_ms"], fixation["end_ms"], truth.scene.width_px)


def test_corrections_and_a_region_over_the_seam_reach_the_table(etg, study, first_run, serve, open_tab):
    truth, tab = first_run.truth, open_tab(serve(study))
    assert "could not be located" in (study / "results" / "problems.csv").read_text(encoding="utf-8")
    assert tab.text("title") == "<b>Trial</b>"
    first = tab.fixation()
    assert first["status"] == "not_located"
    tab.press("n")
    assert (tab.text("saved"), tab.text("progress")[:5]) == ("Saved ✓", "1 of ")
    tab.reload()
    tab.press("z")
    assert (tab.fixation(), tab.text("progress")[:5]) == (first, "0 of ")
    tab.press("y")
    assert "not in the picture" in tab.text("status")
    tab.press("z")

    tab.click(*truly_at(truth, first))
    tab.reload()
    tab.await_proposals()
    assert tab.text("status").startswith("proposal")
    assert len(stored(study).entries) == 1
    tab.press("a")

    tab.press("4")
    for corner in [(1950, 300), (2148, 300), (2148, 700), (1950, 700)]:
        tab.click(*corner)
    tab.press("Enter", "Enter")
    tab.page.keyboard.type("<i>seam</i> 1")
    tab.press("Enter")
    tab.reload()
    assert tab.text("shapes") == "<i>seam</i> 1"

    shutil.rmtree(study / "results")
    table = run_again(etg, study)
    assert "could not be located" not in (study / "results" / "problems.csv").read_text(encoding="utf-8")
    clicked = table[table["correction"] == "moved"].squeeze()
    assert (clicked["status"], clicked["start_ms"]) == (
        "corrected",
        pytest.approx(first["start_ms"], abs=0.01),
    )
    np.testing.assert_allclose(clicked[["pano_x", "pano_y"]].astype(float), truly_at(truth, first), atol=1)
    lost = table[table["start_ms"] > 5000]
    truth_px = [truly_at(truth, fixation) for _, fixation in lost.iterrows()]
    assert (lost["correction"] == "proposal").sum() >= 5
    assert (truth.scene.distance_deg(lost[["pano_x", "pano_y"]].to_numpy(), truth_px) < 1.5).mean() >= 0.9
    inside = ((table["pano_x"] > 1950) | (table["pano_x"] < 100)) & table["pano_y"].between(300, 700)
    assert table.loc[inside, "pano_x"].min() < 100 < table.loc[inside, "pano_x"].max()
    assert ((table["region"] == "<i>seam</i> 1") == inside).all()


def test_killing_the_server_after_a_confirmed_click_loses_nothing(study, open_tab):
    with review_command(study) as (process, address):
        tab = open_tab(address)
        tab.click(700, 500)
        assert tab.text("saved") == "Saved ✓"
        process.kill()
        process.wait()
    (answer,) = stored(study).entries
    assert (answer.pano_x, answer.pano_y) == pytest.approx((700, 500), abs=1)
    tab.await_proposals()
    tab.press("n")
    assert tab.text("saved") == "Not saved"
    assert "does not answer" in tab.text("error")


def test_two_tabs_keep_each_others_work(study, serve, open_tab):
    address = serve(study)
    one, two = open_tab(address), open_tab(address)
    one.press("n")
    two.press("c")
    assert "Another tab" in two.text("error")
    assert "not in the picture" in two.text("status")
    two.press("ArrowRight", "ArrowRight", "c")
    one.press("Enter", "z")
    assert [entry.verdict for entry in stored(study).entries] == ["outside", "unknown"]
    assert one.text("progress").startswith("2 of")


def test_a_full_disk_shows_an_error_and_stays_on_the_item(study, serve, open_tab, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tab = open_tab(serve(study))
    tab.press("c")
    second = tab.fixation()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        tab.press("n")
    assert (tab.text("saved"), tab.fixation()) == ("Not saved", second)
    assert "No space left" in tab.text("error")
    assert len(list((study / "corrections").iterdir())) == 1
    tab.press("n")
    assert (tab.text("saved"), tab.page.is_visible("#error")) == ("Saved ✓", False)


def test_the_audit_finds_a_known_error(study, first_run, serve, open_tab):
    tab, scene = open_tab(serve(study) + "#audit"), first_run.truth.scene
    for _ in range(6):
        tab.click(*scene.shifted(truly_at(first_run.truth, tab.fixation()), 3, np.pi / 2))
    tab.page.wait_for_selector("#estimate:has-text('Median error')")
    mapping = Session(open_sources(study)).mapping(0)
    result = stored(study).apply(mapping.fixations, "p1", mapping.scene, study / "street.jpg")
    assert summarise_audit(result.audit).median_deg == pytest.approx(3, abs=0.3)
    assert set(result.fixations["correction"]) == {""}


def test_pointing_at_a_known_target_shifts_a_span(etg, study, first_run, serve, open_tab):
    before, scene = Session(open_sources(study)).mapping(0).fixations, first_run.truth.scene
    tab = open_tab(serve(study) + "#offset")
    tab.press(".")
    known = tab.fixation()
    target = scene.shifted(np.array([known["pano_x"], known["pano_y"]]), 4, -np.pi / 2)
    tab.type_into("offset-end", "2,5")
    tab.press("Enter")
    for _ in range(2):  # The second time starts from the shifted gaze, and must not shift it twice.
        tab.click(*target)
        tab.press("Enter")
        assert scene.distance_deg(np.array([tab.fixation()[f"pano_{axis}"] for axis in "xy"]), target) < 0.3
    both = pd.merge_asof(before, run_again(etg, study), on="start_ms", direction="nearest", tolerance=40.0)
    down_deg = (both["pano_y_y"] - both["pano_y_x"]) / scene.px_per_deg
    assert down_deg[both["end_ms_x"] < 2500].median() == pytest.approx(4, abs=0.4)
    assert down_deg[both["start_ms"] > 2500].abs().max() < 0.05


def test_a_text_mask_from_the_draft_can_be_edited(study, first_run, serve, open_tab):
    def mask():
        return drawn_mask(stored(study).shapes("street", study / "street.jpg")[0], first_run.truth.scene)

    tab = open_tab(serve(study) + "#text")
    tab.press("d")
    draft = mask()
    assert draft.any()
    tab.page.keyboard.down("Shift")
    tab.drag(tab.screen_point(900, 50), tab.screen_point(1000, 150))
    tab.page.keyboard.up("Shift")
    assert (mask() & ~draft).sum() == pytest.approx(100 * 100, rel=0.05)
    tab.drag(tab.screen_point(1000, 150), tab.screen_point(1100, 150))
    assert (mask() & ~draft).sum() == pytest.approx(150 * 100, rel=0.05)
    tab.press("Delete")
    assert (mask() == draft).all()

    tab.page.click("#shapes button")
    tab.press("Delete", "d")
    assert (mask().sum() < draft.sum(), "no further text" in tab.text("error")) == (True, True)


def test_a_double_click_answers_only_one_item(study, serve, open_tab):
    tab = open_tab(serve(study))
    tab.page.mouse.move(*tab.screen_point(700, 500))
    for count in (1, 2):
        tab.page.mouse.down(click_count=count)
        tab.page.mouse.up(click_count=count)
        tab.await_proposals()
    assert len(stored(study).entries) == 1


def test_an_offset_from_another_tab_is_shown_before_an_answer_is_taken(study, serve, open_tab):
    address = serve(study)
    one, two = open_tab(address), open_tab(address + "#offset")
    before, known = one.fixation(), two.fixation()
    two.click(known["x_px"] + 20, known["y_px"], "frame")
    two.press("Enter")
    one.press("Enter")
    assert "Another tab" in one.text("error")
    assert one.fixation()["x_px"] == pytest.approx(before["x_px"] + 20, abs=3)
    assert [entry.kind for entry in stored(study).entries] == ["offset"]


def test_regions_can_be_drawn_on_a_flat_picture_before_any_run(tmp_path, serve, open_tab):
    write_image(tmp_path / "poster.png", np.zeros((301, 401, 3), np.uint8))
    study = '[locations.poster]\npanorama = "poster.png"\nprojection = "flat"\n'
    study += '[[fixation_tables]]\nfile = "seen.csv"\n'
    (tmp_path / "seen.csv").write_text("participant,pano_x,pano_y\np1,5,5\n", encoding="utf-8")
    (tmp_path / "study.toml").write_text(study, encoding="utf-8")
    tab = open_tab(serve(tmp_path))
    for corner in [(-20, 10), (100, 10), (100, 200), (0, 10)]:
        tab.click(*corner)
    (shape,) = stored(tmp_path).entries
    np.testing.assert_allclose(shape.points_px, [(-0.5, 10), (100, 10), (100, 200)], atol=0.6)

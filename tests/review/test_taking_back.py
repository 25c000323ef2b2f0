"""Mistakes are caught or can be taken back, and the page keeps its place. All with real keys and clicks."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.review_anchors import true_point
from etgtools.corrections import Answer, Offset, Store, load_corrections
from etgtools.review import session
from etgtools.review.queues import audit_order
from etgtools.review.sources import open_sources
from gazemodel.scene.polygons import Region
from gazemodel.scoring.regions import analyse_regions


def entries(study):
    return load_corrections(study / "corrections").entries


def corrected(study):
    mapping = session.Session(open_sources(study)).mapping(0)
    stored = load_corrections(study / "corrections")
    return stored.apply(mapping.fixations, "p1", mapping.scene, study / "street.jpg").fixations


def point_beside(tab, right_px):
    known = tab.fixation()
    tab.click(known["x_px"] + right_px, known["y_px"], "frame")


def test_a_span_belongs_to_its_recording_and_removed_offsets_are_gone(two_trials, serve, open_tab):
    tab = open_tab(serve(two_trials) + "#offset")
    tab.type_into("offset-start", "2")
    tab.press("Enter")
    point_beside(tab, 10)
    tab.press("Enter")
    assert ("is not in the span" in tab.text("hint"), entries(two_trials)) == (True, ())

    tab.choose("recording", "p2")
    assert tab.page.input_value("#offset-start") == ""
    tab.type_into("offset-end", "4.5")
    point_beside(tab, 10)
    tab.press("Enter")
    assert [(one.recording, one.start_ms, one.end_ms) for one in entries(two_trials)] == [("p2", None, 4500)]
    assert "the start to 4.50 s" in tab.text("offsets")
    shown = (
        "stage.timeline.canvas.getContext('2d').getImageData(stage.timeline.xOf(argument), 33, 1, 1).data[0]"
    )
    assert [tab.stage(shown, time_ms) > 0 for time_ms in (4000, 5000)] == [True, False]
    tab.button("Remove")
    assert (tab.text("offsets"), tab.stage(shown, 4000)) == ("", 0)


def test_a_wild_offset_is_refused_and_a_stored_one_can_be_withdrawn(study, serve, open_tab):
    Store(study / "corrections").add([Offset(recording="p1", x_px=900, y_px=0, px_per_deg=4.8)])
    tab = open_tab(serve(study))
    tab.press("h")
    assert "p1: a gaze offset of 187.5° from the start to the end" in tab.text("steps")
    tab.button("Withdraw")
    assert entries(study) == ()

    tab = open_tab(serve(study) + "#offset")
    known = tab.fixation()
    tab.click(5 if known["x_px"] > 160 else 314, known["y_px"], "frame")
    tab.press("Enter")
    assert ("glasses do not slip" in tab.text("error"), entries(study)) == (True, ())


def test_proposals_follow_their_click(study, first_run, serve, open_tab):
    tab, truth = open_tab(serve(study)), first_run.truth
    first = tab.fixation()
    right_px = true_point(truth.true_gaze, first["start_ms"], first["end_ms"], truth.scene.width_px)
    tab.click(right_px[0] + 12, right_px[1])
    tab.await_proposals()
    assert "A accepts the" in tab.text("hint")
    tab.press("Enter")
    assert (corrected(study)["correction"] == "proposal").sum() == 1
    tab.open_at(first["start_ms"] + 10)
    tab.click(*right_px)
    tab.await_proposals()
    assert (tab.text("progress")[:5], tab.text("status")[:8]) == ("1 of ", "proposal")
    assert set(corrected(study)["correction"]) == {"", "moved"}


def test_any_answer_can_be_withdrawn_after_a_restart(study, serve, open_tab):
    tab = open_tab(serve(study))
    tab.open_at(1500)
    known = tab.fixation()
    tab.click(known["pano_x"], known["pano_y"] + 11 * 2048 / 360)
    assert "Your click was 11° from the ring" in tab.text("notice")
    tab.press("c")

    tab = open_tab(serve(study))
    tab.open_at(1500)
    tab.press("Delete")
    assert tab.text("status").startswith("matched")
    assert set(corrected(study)["correction"]) == {"", "unknown"}
    tab.press("h")
    assert tab.page.locator("#steps li").count() == 3
    tab.button("Withdraw")
    assert set(corrected(study)["correction"]) == {"", "unknown", "moved"}
    tab.button("Restore")
    assert set(corrected(study)["correction"]) == {"", "unknown"}


def test_the_place_and_the_zoom_are_kept(two_trials, serve, open_tab):
    def place():
        return tab.fixation(), tab.stage("stage.panorama.pose")

    tab = open_tab(serve(two_trials))
    tab.open_at(4000)
    tab.page.hover("#panorama")
    scale = place()[1]["scale"]
    tab.page.mouse.wheel(0, -200)
    tab.page.wait_for_function("async (s) => (await import('./stage.js')).panorama.pose.scale > s", arg=scale)
    before = place()
    tab.press("4")
    tab.choose("location", "poster")
    for keys in (["2", "3"], ["1"]):
        tab.press(*keys)
        assert place() == before
    tab.reload()
    assert place() == before
    tab.press("5")
    assert tab.text("place") == "poster"


def test_an_audit_round_ends_with_its_result(study, serve, open_tab, monkeypatch):
    table = session.Session(open_sources(study)).mapping(0).fixations
    spans = table.iloc[[row for _, row in audit_order(["p1"], [table])]][["start_ms", "end_ms"]].to_dict(
        "records"
    )
    Store(study / "corrections").add(
        Answer(kind="audit", recording="p1", verdict="outside", **s) for s in spans[:8]
    )
    # The recording is too short for thirty, so its answered fixations are drawn again and again.
    order = audit_order(["p1"], [table])
    monkeypatch.setattr("etgtools.review.state.audit_order", lambda *_: (order[:8] * 4)[:29] + order[8:])
    tab = open_tab(serve(study) + "#audit")
    audited = tab.fixation()
    tab.press("n", "n")
    assert (tab.text("progress"), tab.fixation()) == ("30 of 30 audited", audited)
    assert ("round is over" in tab.text("hint"), "in 9 randomly" in tab.text("estimate")) == (True, True)
    tab.press("Enter")
    hidden = tab.fixation()
    tab.press("3")
    assert tab.fixation() not in (audited, hidden)


def test_a_missing_video_is_named_and_no_other_is_shown(two_trials, serve, open_tab):
    address = serve(two_trials)
    (two_trials / "second.avi").unlink()
    tab = open_tab(address + "#offset")
    tab.choose("recording", "p2")
    assert ("second.avi" in tab.text("error"), tab.fixation()["recording"]) == (True, "p2")
    assert tab.stage("Boolean(stage.frame.picture.error)")
    assert "second.avi: no longer there" in open_tab(serve(two_trials)).page.text_content("#problems")


def test_one_key_labels_a_run_and_the_label_is_a_region(study, first_run, serve, open_tab, monkeypatch):
    def with_passers_by(*arguments, mapped=session.map_export):
        mapping = mapped(*arguments)
        table = mapping.fixations.copy()
        table.loc[[2, 3, 4, 7, 8], ["status", "pano_x", "pano_y"]] = "occluded", np.nan, np.nan
        return replace(mapping, fixations=table)

    monkeypatch.setattr(session, "map_export", with_passers_by)
    tab = open_tab(serve(study))
    tab.press("o", "l")
    tab.page.keyboard.type("<b>person")
    tab.press("Enter")
    tab.page.wait_for_selector("#keys :text('<b>person')")
    tab.press("Shift+Q")
    tab.click(700, 500)  # The mapping is overruled: this one was on the picture after all.
    table = corrected(study)
    assert table.index[table["label"] == "<b>person"].tolist() == [2, 3, 4, 7]
    assert table.loc[[7, 8], "status"].tolist() == ["occluded", "corrected"]
    sky = Region("sky", (np.array([(0, 0), (9, 0), (0, 9)]),))
    metrics = analyse_regions(table, [sky], first_run.truth.scene)["region_metrics"].set_index("region")
    assert metrics.loc["<b>person", "dwell_ms"] == pytest.approx(table["duration_ms"][[2, 3, 4, 7]].sum())

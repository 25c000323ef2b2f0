import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etgtools.corrections import (
    Answer,
    Corrections,
    Offset,
    Shape,
    Store,
    corrections_from_table,
    drawn_mask,
    drawn_regions,
    fingerprint,
    load_corrections,
    read_corrections,
    summarise_audit,
)
from etgtools.corrections.fixations import corrected_gaze
from etgtools.corrections.offsets import offset_px_at, offsets_in_force
from etgtools.recordings import Recording
from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.polygons import rasterise

SCENE = Scene(3600, 1800, "equirectangular", 360)  # Ten pixels to the degree.
HORIZON = 899.5


def table(spans=((0, 200), (300, 500), (600, 800), (900, 1100)), lost=()):
    start_ms, end_ms = np.array(spans, float).T
    made = pd.DataFrame({"start_ms": start_ms, "end_ms": end_ms, "pano_y": HORIZON, "status": "matched"})
    made = made.assign(pano_x=100.0 * (made.index + 1), error_deg=0.2, reason="")
    made.loc[list(lost), ["pano_x", "pano_y", "error_deg"]] = np.nan
    made.loc[list(lost), "status"] = "not_located"
    return made


def answer(start_ms=300, end_ms=500, x=50.0, **more):
    return Answer(recording="p1", start_ms=start_ms, end_ms=end_ms, pano_x=x, pano_y=HORIZON, **more)


def applied(*entries, fixations=None, panorama=None):
    return Corrections(entries).apply(table() if fixations is None else fixations, "p1", SCENE, panorama)


@pytest.fixture
def panorama(tmp_path):
    (tmp_path / "panorama.jpg").write_bytes(b"a picture")
    return tmp_path / "panorama.jpg"


def test_each_verdict_changes_its_own_row_only():
    before = table(lost=[1])
    result = applied(
        answer(0, 200, verdict="outside"),
        answer(300, 500, verdict="proposal", error_deg=0.7),
        answer(600, 800, verdict="unknown"),
        Answer(recording="p2", start_ms=900, end_ms=1100, verdict="outside"),
        fixations=before,
    ).fixations
    assert result["status"].tolist() == ["outside", "corrected", "not_located", "matched"]
    assert result["correction"].tolist() == ["outside", "proposal", "unknown", ""]
    np.testing.assert_equal(result["pano_x"].to_numpy(), [np.nan, 50, np.nan, 400])
    np.testing.assert_equal(result["error_deg"].to_numpy(), [np.nan, 0.7, np.nan, 0.2])
    pd.testing.assert_frame_equal(before, table(lost=[1]))


@pytest.mark.parametrize(("x", "status", "kept_x"), [(202, "matched", 200), (230, "corrected", 230)])
def test_an_accepted_place_outlives_a_mapping_that_disagrees(x, status, kept_x):
    row = applied(answer(x=x, verdict="accepted")).fixations.iloc[1]
    assert (row["status"], row["pano_x"], row["correction"]) == (status, kept_x, "accepted")


@pytest.mark.parametrize(
    ("spans", "corrected"),
    [
        ([(0, 280), (320, 530)], [False, True]),
        ([(0, 340), (360, 480), (490, 900)], [False, True, False]),
        ([(300, 380), (400, 500), (520, 700)], [True, True, False]),
        ([(100, 900)], [True]),
    ],
    ids=["shifted", "neighbours overlap a little", "split", "grown"],
)
def test_a_correction_follows_its_fixation_through_new_detection(spans, corrected):
    result = applied(answer(), fixations=table(spans))
    assert (result.fixations["status"] == "corrected").tolist() == corrected
    assert result.problems == []


def test_corrections_that_fit_nothing_are_reported():
    merged = table([(0, 500), (900, 1100)])
    result = applied(
        answer(0, 200, 10), answer(300, 500, 20), answer(600, 800), answer(900, 1100, 9999), fixations=merged
    )
    assert result.fixations["pano_x"].tolist() == [20, 200]
    causes = ["one with a later answer", "no fixation lies at that time", "off the panorama"]
    assert [cause in problem for cause, problem in zip(causes, result.problems, strict=True)] == [True] * 3


def test_answering_again_replaces_the_answer_without_a_warning():
    result = applied(answer(x=10), answer(310, 490, x=20))
    assert (result.fixations["pano_x"][1], result.problems) == (20, [])


def test_a_changed_panorama_suspends_its_corrections_until_it_is_back(panorama):
    stamp = fingerprint(panorama)
    shape = Shape(location="street", id="a", name="door", points_px=((0, 0), (9, 0), (9, 9)), panorama=stamp)
    corrections = Corrections((answer(panorama=stamp), shape))
    panorama.write_bytes(b"another picture")
    result = corrections.apply(table(), "p1", SCENE, panorama)
    assert result.fixations["pano_x"][1] == 200
    assert "panorama has changed" in result.problems[0]
    shapes, problems = corrections.shapes("street", panorama)
    assert shapes == []
    assert "panorama has changed" in problems[0]
    panorama.write_bytes(b"a picture")
    assert corrections.apply(table(), "p1", SCENE, panorama).fixations["pano_x"][1] == 50


def test_corrections_of_a_renamed_recording_are_reported():
    assert Corrections((answer(),)).strays(["p1"], []) == []
    assert Corrections((answer(),)).strays(["p01"], [])[0].startswith("p1: its corrections are kept")


def test_samples_follow_their_corrected_fixation():
    gaze = pd.DataFrame(
        {"time_ms": [100.0, 300, 500, 550], "pano_x": 1.0, "pano_y": 1.0, "status": "matched"}
    )
    result = corrected_gaze(gaze, applied(answer()).fixations)
    assert result["pano_x"].tolist() == [1, 50, 50, 1]
    assert result["status"].tolist() == ["matched", "corrected", "corrected", "matched"]


def test_a_later_offset_replaces_an_earlier_one_within_its_span():
    samples = pd.DataFrame({"time_ms": [0.0, 100, 200, 300], "x_px": [1, 1, np.nan, 1], "y_px": 2.0})
    whole = Offset(recording="p1", x_px=10, y_px=20, px_per_deg=10)
    span = Offset(recording="p1", start_ms=50, end_ms=250, x_px=-1, y_px=0, px_per_deg=10)
    shifted = Corrections((whole, span)).shift_gaze(Recording("p1", samples)).samples
    np.testing.assert_equal(shifted["x_px"].to_numpy(), [11, 0, np.nan, 11])
    assert shifted["y_px"].tolist() == [22, 2, 2, 22]
    assert samples["y_px"].tolist() == [2] * 4


def test_a_click_moves_with_an_offset_set_after_it_but_not_with_one_set_before():
    offset = Offset(recording="p1", x_px=40, y_px=20, px_per_deg=20)
    result = applied(answer(offset_deg=(0, 0)), offset, answer(600, 800, offset_deg=(2, -1))).fixations
    np.testing.assert_allclose(
        result[["pano_x", "pano_y"]][1:3], [[70, HORIZON + 10], [50, HORIZON]], atol=0.05
    )


def test_the_audit_measures_the_automatic_mapping_and_changes_nothing():
    result = applied(
        answer(0, 200, 3590, kind="audit"), answer(0, 200, 3590), answer(300, 500, 215, kind="audit")
    )
    np.testing.assert_allclose(result.audit["error_deg"], [11, 1.5])
    assert result.fixations["pano_x"][1] == 200


def test_the_audit_interval_is_that_of_the_order_statistics():
    # Of 20 values, the 6th and the 15th bound the median at 95% (binomial tables).
    audit = pd.DataFrame({"verdict": "moved", "error_deg": [*np.arange(1, 20) / 10, np.nan, np.nan]})
    audit.loc[19:, "verdict"] = ["outside", "unknown"]
    summary = summarise_audit(audit)
    assert (summary.count, summary.outside_count, summary.unknown_count) == (20, 1, 1)
    assert (summary.median_low_deg, summary.median_deg, summary.median_high_deg) == (0.6, 1.05, 1.5)
    assert summary.wrong_share == 0.05
    assert (summary.wrong_share_low, summary.wrong_share_high) == pytest.approx((0.0013, 0.2487), abs=1e-4)
    assert "too few" in str(summarise_audit(audit[:5]))
    assert summarise_audit(audit[:0]) is None


def test_an_audit_of_mostly_false_mappings_gives_no_finite_median():
    audit = pd.DataFrame({"verdict": ["outside"] * 5 + ["moved"], "error_deg": [np.nan] * 5 + [0.1]})
    assert "Median error unbounded" in str(summarise_audit(audit))


def box(left, right, layer="text", name=""):
    corners = ((left, 9.5), (right, 9.5), (right, 19.5), (left, 19.5))
    return Shape(location="street", id=f"{left}", layer=layer, name=name, points_px=corners)


def test_drawn_text_crosses_the_seam_and_edits_a_given_mask():
    given_mask = np.zeros(SCENE.shape, bool)
    given_mask[10:20, 100:110] = True
    mask = drawn_mask([box(3589.5, 3609.5), box(104.5, 200, "not_text")], SCENE, given_mask)
    assert np.flatnonzero(mask[15]).tolist() == [*range(10), *range(100, 105), *range(3590, 3600)]
    assert given_mask.sum() == 100
    assert drawn_mask([], SCENE) is None


def test_a_very_wide_region_stays_as_drawn():
    assert rasterise(drawn_regions([box(99.5, 3399.5, "region", "sky")]), SCENE)[15].sum() == 3300


@given(st.lists(st.sampled_from(["click", "undo", "redo"]), max_size=12))
def test_undo_and_redo_behave_like_two_stacks(tmp_path_factory, steps):
    store = Store(tmp_path_factory.mktemp("store"))
    stacks = {"undo": [], "redo": []}
    for number, step in enumerate(steps):
        if step == "click":
            stacks["undo"].append((store.add([answer(x=number)]).id, number))
            stacks["redo"].clear()
        elif stacks[step]:
            action, x = stacks[step].pop()
            stacks["redo" if step == "undo" else "undo"].append((store.add(undoes=action).id, x))
    assert [e.pano_x for e in load_corrections(store.folder).entries] == [x for _, x in stacks["undo"]]


def test_writers_that_know_nothing_of_each_other_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: Store(tmp_path).add([answer(x=x)]), range(40)))
    assert sorted(entry.pano_x for entry in load_corrections(tmp_path).entries) == list(range(40))


def test_version_1_still_opens(panorama):
    corrections = load_corrections(Path(__file__).with_name("corrections_v1"))
    result = corrections.apply(table(), "p1", SCENE, panorama)
    assert result.fixations["pano_x"].tolist() == [500, 200, 300, 400]
    assert ["panorama has changed" in problem for problem in result.problems] == [True]
    assert result.audit["error_deg"].tolist() == pytest.approx([1])
    assert corrections.offsets("p1") == [
        Offset(recording="p1", start_ms=2000, x_px=20, y_px=-10, px_per_deg=20)
    ]
    assert corrections.shapes("street", panorama)[0][0].name == "Café"


def test_version_2_still_opens(panorama):
    corrections = load_corrections(Path(__file__).with_name("corrections_v2"))
    spans = pd.DataFrame({"start_ms": [0, 300, 600, 900], "end_ms": [200, 500, 800, 1100]})
    result = corrections.apply(spans.assign(pano_x=5, pano_y=5), "p1", SCENE, panorama).fixations
    assert result["correction"].tolist() == ["moved", "proposal", "occluded", ""]
    assert result["label"].tolist() == ["", "", "person", ""]
    assert corrections.shapes("street", panorama)[0][0].drafted


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 5), st.integers(0, 2)), max_size=6))
def test_the_offsets_in_force_shift_the_gaze_as_all_of_them_do(spans):
    offsets = [
        Offset(recording="p1", start_ms=start or None, end_ms=start + length, x_px=x, y_px=0, px_per_deg=1)
        for start, length, x in spans
    ]
    left, times_ms = offsets_in_force(offsets), np.arange(14) + 0.5
    assert all(offset.x_px for offset in left)
    assert (offset_px_at(left[::-1], times_ms) == offset_px_at(offsets, times_ms)).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not a usable correction"),
        ('{"format_version": 3}', "newer etgtools"),
        ('{"format_version": 1}', "'entries' is missing"),
        ('{"format_version": 1, "entries": [{"kind": "fixation", "recording": "p1"}]}', "start_ms"),
    ],
)
def test_a_damaged_file_is_named_and_never_skipped(tmp_path, content, cause):
    (tmp_path / "000001-aa.json").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"000001-aa.json.*{cause}"):
        load_corrections(tmp_path)


def test_a_table_from_a_spreadsheet(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(
        "My fixes\nStart_ms;Pano_X;Pano_Y;Verdict\n350;12,5;800;\n\n700;;; Outside\n", encoding="utf-8"
    )
    result = read_corrections(path, "p1").apply(table(), "p1", SCENE, None).fixations
    assert result["correction"].tolist() == ["", "moved", "outside", ""]
    assert result["pano_x"][1] == 12.5


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",350,,1,2,", "no recording"),
        ("p1,350,,1,,", "no position"),
        ("p1,350,,1,2,fixed", "use moved, outside, occluded or unknown"),
        ("p1,350,300,1,2,", "end_ms lies before"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    path = tmp_path / "mine.csv"
    path.write_text(f"recording,start_ms,end_ms,pano_x,pano_y,verdict\n{row}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"mine.csv: correction 1: .*{cause}"):
        read_corrections(path)


def test_a_whole_table_of_results_is_not_taken_for_corrections():
    with pytest.raises(InputError, match="keep only the rows that you changed"):
        corrections_from_table(table(), "p1")


def test_applying_corrections_needs_no_server():
    code = "import sys, etgtools.corrections; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"starlette", "uvicorn", "scipy"} & set(loaded.split())

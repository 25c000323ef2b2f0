import json
import socket
from urllib.parse import urlsplit

import httpx
import numpy as np
import pandas as pd
import pytest

from etgtools.corrections import load_corrections
from etgtools.processing import correct_mapping, load_mapping
from etgtools.review.queues import audit_order, worst_first

OUTSIDE = {"kind": "fixation", "recording": "p1", "start_ms": 0, "end_ms": 100, "verdict": "outside"}


@pytest.fixture
def client(study, serve):
    with httpx.Client(base_url=serve(study), trust_env=False) as connected:
        yield connected


def test_only_the_local_page_with_the_token_is_served(client, study):
    origin = str(client.base_url.copy_with(path="/")).rstrip("/")
    assert urlsplit(origin).hostname == "127.0.0.1"
    assert client.get("").headers["cache-control"] == "no-store"
    assert client.get("api/study", headers={"Origin": origin}).status_code == 200
    for path in ("/", "/api/study", "/wrong/api/recordings/0/clip?count=1", "/é/"):
        assert client.get(origin + path).status_code == 403
    for headers in ({"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Origin": "null"}):
        for path in ("api/study", "api/recordings/0/clip?count=1", "api/recordings/0/frame?time_ms=0"):
            assert client.get(path, headers=headers).status_code == 403
        assert (
            client.post("api/save", json={"entries": [OUTSIDE], "seen": ""}, headers=headers).status_code
            == 403
        )
    for path in (
        "study.toml",
        "%2e%2e/routes.py",
        "api/recordings/1/details",
        "api/locations/0/tiles/9/0/0",
    ):
        assert client.get(path).status_code == 404
    assert not (study / "corrections").exists()


def test_the_address_given_to_the_browser_works_once(study, serve):
    address = serve(study, single_use=True)
    statuses = [httpx.get(address, follow_redirects=True, trust_env=False).status_code for _ in range(2)]
    assert statuses == [200, 403]


def test_a_bad_action_is_refused_and_not_stored(client, study):
    faults = [{"recording": "../p9"}, {"verdict": "moved"}, {"start_ms": float("nan")}, {"kind": "other"}]
    faults += [{"label": " "}, {"label": "(no region)"}]
    bodies = [json.dumps({"entries": [OUTSIDE | fault], "seen": ""}) for fault in faults]
    for body in [*bodies, "[]", "{", "{}"]:
        assert client.post("api/save", content=body).status_code == 400
    assert client.post("api/standing", json={"action": "000001-none", "stands": False}).status_code == 400
    assert not (study / "corrections").exists()


def test_a_correction_that_fits_no_fixation_is_shown_as_a_warning(client):
    client.post("api/save", json={"entries": [OUTSIDE | {"start_ms": 9e5, "end_ms": 1e6}], "seen": ""})
    (problem,) = client.get("api/study").json()["changes"]["recordings"]["0"]["problems"]
    assert "kept but not applied" in problem


def test_the_queue_starts_in_the_middle_of_the_worst_stretch():
    def table(*errors_deg):
        errors = pd.Series(errors_deg)
        return pd.DataFrame({"error_deg": errors, "status": np.where(errors < 1, "bridged", "not_located")})

    queue = worst_first([table(0.1, 0.8, 2, 0.9), table(2, 2, 2, 0.1, np.nan)])
    assert queue == [(1, 4), (1, 1), (1, 0), (1, 2), (0, 2), (0, 3), (0, 1)]


def test_the_audit_draws_evenly_from_the_mapped_fixations():
    fixations = pd.DataFrame(
        {"start_ms": np.arange(4000) * 300.0, "status": ["matched", "not_located"] * 2000}
    )
    indices, rows = np.array(audit_order(["a", "b"], [fixations, fixations])).T
    assert (rows % 2 == 0).all()
    assert (indices.mean(), rows.mean() / 4000) == pytest.approx((0.5, 0.5), abs=0.05)


def test_a_table_is_imported_whole_or_not_at_all(etg, study, tmp_path):
    start_ms = pd.read_csv(study / "results" / "fixations.csv")["start_ms"][2]
    table, good = tmp_path / "fixes.csv", f"start_ms,pano_x,pano_y\n{start_ms + 20},5,6\n"
    table.write_text(good + "99000,5,6\n", encoding="utf-8")
    status, printed = etg("review", study, "--import", table)
    assert (status, "no fixation lies at that time" in printed) == (1, True)
    assert not (study / "corrections").exists()
    table.write_text(good, encoding="utf-8")
    assert etg("review", study, "--import", table)[0] == 0
    assert [answer.pano_x for answer in load_corrections(study / "corrections").entries] == [5]


def test_mapping_one_recording_again_applies_its_corrections(etg, first_run, serve, tmp_path, locating_once):
    gaze, panorama, mapped = tmp_path / "gaze.txt", tmp_path / "street.jpg", tmp_path / "mapped"
    gaze.write_bytes(first_run.truth.gaze.read_bytes())
    panorama.write_bytes((first_run.folder / "street.jpg").read_bytes())
    command = ("map", first_run.truth.video, gaze, "--panorama", panorama, "-o", mapped)
    assert etg(*command)[0] == 0
    first = pd.read_csv(mapped / "fixations.csv").iloc[0]
    answer = first[["recording", "start_ms", "end_ms"]].to_dict() | {
        "kind": "fixation",
        "pano_x": 5,
        "pano_y": 6,
    }
    shape = {"kind": "shape", "location": "panorama", "id": "a", "points_px": [[0, 0], [20, 0], [0, 20]]}
    entries = [answer, shape | {"name": "corner"}, shape | {"id": "b", "layer": "text"}]
    saved = httpx.post(serve(mapped) + "api/save", json={"entries": entries, "seen": ""}, trust_env=False)
    assert saved.status_code == 200
    assert etg(*command)[0] == 0
    first = pd.read_csv(mapped / "fixations.csv").iloc[0]
    assert first[["status", "pano_x", "region", "on_text"]].tolist() == ["corrected", 5, "corner", True]
    assert (tmp_path / "gaze.txt.corrections").is_dir()
    panorama.write_bytes(panorama.read_bytes() + b"retouched")
    assert "has changed" in etg("review", mapped, "--no-browser")[1]
    assert "kept but not applied" in etg(*command)[1]
    assert "Carried 3 " in etg("review", mapped, "--same-panorama")[1]
    saved = load_mapping(mapped)
    corrections = load_corrections(tmp_path / "gaze.txt.corrections")
    mended, problems = correct_mapping(saved, corrections, saved.summary["recording"], panorama)
    assert (mended.fixations["region"][0], problems) == ("corner", [])


def test_corrections_stay_with_the_gaze_that_they_were_made_on(
    etg, first_run, serve, tmp_path, locating_once
):
    gaze, mapped = tmp_path / "gaze.txt", tmp_path / "mapped"
    exported = pd.read_csv(first_run.truth.gaze, sep="\t", dtype=str)
    column = "Point of Regard Binocular X [px]"
    other = exported.assign(**{column: pd.to_numeric(exported[column], errors="coerce") + 30})

    def map_with(samples, **saving):
        samples.to_csv(gaze, index=False, **saving)
        panorama = first_run.folder / "street.jpg"
        printed = etg("map", first_run.truth.video, gaze, "--panorama", panorama, "-o", mapped)[1]
        return load_mapping(mapped), printed

    before, _ = map_with(other, sep="\t")
    first = map_with(exported, sep="\t")[0].fixations.iloc[0]
    answer = OUTSIDE | first[["recording", "start_ms", "end_ms"]].to_dict()
    offset = {"kind": "offset", "recording": first["recording"], "x_px": 9, "y_px": 0, "px_per_deg": 5}
    body = {"entries": [answer, offset], "seen": ""}
    httpx.post(serve(mapped) + "api/save", json=body, trust_env=False).raise_for_status()

    after, printed = map_with(other, sep="\t")
    assert "2 of its corrections are kept but not applied" in printed
    pd.testing.assert_frame_equal(after.gaze, before.gaze)
    shown = httpx.get(serve(mapped) + "api/study", trust_env=False).json()
    assert "other gaze" in shown["problems"][0]
    assert [shown["changes"]["recordings"]["0"][key] for key in ("answers", "offsets")] == [{}, []]

    saved_again, printed = map_with(exported, sep=";", lineterminator="\r\n")
    assert "not applied" not in printed
    assert saved_again.fixations["x_px"][0] == pytest.approx(first["x_px"] + 9, abs=1)
    assert saved_again.gaze["reason"][1] == "marked in review as not in the picture"
    assert saved_again.summary["fixations"] == saved_again.fixations["status"].value_counts().to_dict()


def test_the_command_names_what_is_wrong(etg, study, tmp_path):
    assert "neither a study" in etg("review", tmp_path)[1]
    assert "study's own folder" in etg("review", study / "results" / "recordings" / "p1")[1]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is taken" in etg("review", study, "--no-browser", "--port", taken.getsockname()[1])[1]

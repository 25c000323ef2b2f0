import json
import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from etgtools import load_mapping, load_results, run_study
from etgtools.corrections import Answer
from etgtools.files.images import read_image
from etgtools.files.models import read_model
from etgtools.review.session import Session
from etgtools.review.sources import open_sources
from etgtools.study import init_study, load_study
from gazemodel.errors import InputError
from gazemodel.scoring.visits import analyse_visits, pool_regions

SHOPS = ["shop_1", "shop_2", "shop_3"]
PX_PER_DEG = 20


@pytest.fixture(scope="session")
def with_truth():
    """Join fixations to the true ones of the same time, as their own picture shows those."""
    truth = pd.read_csv(Path(__file__).parents[2] / "sample_data/walk/truth/fixations.csv")
    truth["who"] = truth.pop("recording").str[:3]

    def join(fixations):
        pairs = fixations.assign(who=fixations.recording.str[:3]).merge(
            truth, on=["who", "location"], suffixes=("", "_true")
        )
        return pairs[((pairs.start_ms + pairs.end_ms) / 2).between(pairs.start_ms_true, pairs.end_ms_true)]

    return join


def test_each_fixation_is_on_a_picture_that_shows_it(walked, with_truth):
    fixations = load_results(walked).fixations
    pairs = with_truth(fixations).dropna(subset="pano_x")
    error_px = np.hypot(pairs.pano_x - pairs.pano_x_true, pairs.pano_y - pairs.pano_y_true)
    assert len(pairs) > 0.85 * len(fixations) > 30
    assert error_px.max() < PX_PER_DEG and error_px.median() < 0.2 * PX_PER_DEG
    assert set(fixations.location) == set(SHOPS)


def test_a_picture_of_a_like_shop_in_another_street_is_not_met(walked):
    assert [list(load_results(walked).mapping(f"{who}_walk").tracks) for who in ("P01", "P02")] == [SHOPS] * 2


def test_a_fixation_stays_on_one_picture(walked):
    mapping = load_results(walked).mapping("P01_walk")
    for one in mapping.fixations.itertuples():
        own = mapping.gaze[mapping.gaze.time_ms.between(one.start_ms, one.end_ms)]
        assert set(own.location) == {one.location}
    assert list(mapping.frames.location.iloc[[0, -1]]) == ["shop_1", "shop_3"]
    assert (
        mapping.on("shop_2").fixations.pano_x.count()
        == mapping.fixations.query("location == 'shop_2'").pano_x.count()
    )


def test_saccades_are_the_turns_that_the_gaze_made_also_between_pictures(walked, with_truth):
    results = load_results(walked)
    landed = results.fixations.loc[results.saccades.to_row].assign(
        amplitude_deg=results.saccades.amplitude_deg.to_numpy()
    )
    pairs = with_truth(landed)
    assert len(pairs) > 25
    assert np.percentile(np.abs(pairs.amplitude_deg - pairs.saccade_deg_true), 90) < 0.6
    left = results.fixations.location[results.saccades.from_row].to_numpy()
    assert (left != landed.location).sum() >= 3


def test_the_study_has_visits_pooled_regions_and_exports(walked):
    results = load_results(walked)
    dwell, placed = results.analyses["picture_dwell"], results.fixations.dropna(subset="pano_x")
    assert len(dwell) == 8 and not dwell.query("location == 'elsewhere'").fixations.any()
    assert dwell.dwell_ms.sum() == pytest.approx(placed.duration_ms.sum(), abs=1)
    signs = results.analyses["region_pooled"].query("region == 'signs'")
    assert signs.fixations.sum() == (placed.region == "signs").sum() > 5
    assert "Visits to the pictures" in (walked / "results/report.html").read_text(encoding="utf-8")
    exported = pd.read_csv(walked / "results/exports/pupil/shop_2/fixations.csv")
    assert exported["fixation detected in reference image"].sum() == (placed.location == "shop_2").sum()
    about = json.loads(next(walked.glob("results/exports/bids/sub-P01/beh/*_physio.json")).read_bytes())
    assert "location" in about["Columns"] and list(about["Locations"].values()) == SHOPS


def test_review_moves_a_fixation_to_another_picture(walked, tmp_path, inline, without_figures):
    folder = shutil.copytree(walked, tmp_path / "study")
    session = Session(open_sources(folder))
    first = session.mapping(0).fixations.iloc[1]
    moved = Answer(
        kind="fixation",
        recording="P01_walk",
        start_ms=first.start_ms,
        end_ms=first.end_ms,
        verdict="moved",
        pano_x=100,
        pano_y=200,
        location="shop_3",
    )
    session.save([moved])
    results = run_study(folder).results
    assert first.location == "shop_1"
    assert list(results.fixations.loc[1, ["location", "pano_x", "status"]]) == ["shop_3", 100, "corrected"]
    gaze = results.mapping("P01_walk").gaze
    assert set(gaze.location[gaze.time_ms.between(first.start_ms, first.end_ms)]) == {"shop_3"}


def test_the_command_names_pictures_by_their_stems_and_learn_needs_none(walked, with_truth, etg, tmp_path):
    pictures = [part for shop in SHOPS for part in ("--panorama", walked / f"{shop}.jpg")]
    files, out = (walked / "P01_walk_free-recording.avi", walked / "P01_walk_free.txt"), tmp_path / "out"
    assert "the same name" in etg("map", *files, *pictures, *pictures[:2], "-o", out)[1]
    assert etg("map", *files, *pictures, "-o", out)[0] == 0
    fixations = load_mapping(out).fixations
    assert len(with_truth(fixations)) > 18 and set(fixations.location) == set(SHOPS)
    assert pd.read_csv(out / "picture_visits.csv").location.iloc[0] == "shop_1"
    assert (out / "locations/shop_2/scanpath.jpg").is_file()

    turns_deg = np.random.default_rng(0).lognormal(1.5, 0.9, 30 * len(fixations))
    walks = pd.concat(fixations.assign(recording=str(number)) for number in range(30))
    walks.assign(saccade_deg=turns_deg).to_csv(tmp_path / "walks.csv", index=False)
    assert etg("learn", tmp_path / "walks.csv", "-o", tmp_path / "model.json")[0] == 0
    model = read_model(tmp_path / "model.json")
    assert model.short.saccade_count + model.long.saccade_count > 0.85 * len(walks)

    (out / "locations/mine.txt").write_text("kept", encoding="utf-8")
    load_mapping(out).on("shop_1").save(out)
    assert [file.name for file in (out / "locations").rglob("*")] == ["mine.txt"]


def test_render_follows_the_wearer_and_rectifies(walked, etg, tmp_path):
    def frames(*options):
        assert (
            etg("render", walked / "results/recordings/P01_walk", "-o", tmp_path / "v.mp4", *options)[0] == 0
        )
        with av.open(str(tmp_path / "v.mp4")) as video:
            return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]

    def difference(pixels, shop):
        small = (
            cv2.resize(one, (160, 120), interpolation=cv2.INTER_AREA)
            for one in (pixels, read_image(walked / f"{shop}.jpg"))
        )
        return np.percentile(
            cv2.absdiff(*small)[pixels[:: len(pixels) // 120, :: pixels.shape[1] // 160].max(axis=2) > 8], 85
        )

    beside = frames()
    assert difference(beside[5][:, 640:], "shop_1") < 15 < difference(beside[-5][:, 640:], "shop_1")
    assert difference(beside[-5][:, 640:], "shop_3") < 15
    rectified = frames("--rectified", "--location", "shop_2")
    assert difference(rectified[len(rectified) // 2], "shop_2") < 15
    assert (
        "--location"
        in etg("render", walked / "results/recordings/P01_walk", "-o", tmp_path / "v.mp4", "--rectified")[1]
    )


def test_init_finds_the_pictures_that_a_video_meets(walked, tmp_path):
    for file in [*walked.glob("*.jpg"), *walked.glob("P01*")]:
        shutil.copy(file, tmp_path)
    (entry,) = init_study(tmp_path)[0].recordings
    assert list(entry.locations) == SHOPS


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"elsewhere", ', '"elswhere", ', "did you mean 'elsewhere'"),
        ('gaze = "P01', 'target = "x"\ngaze = "P01', "needs one location"),
        ('"elsewhere", ', "[], ", "a list of names"),
    ],
)
def test_mistakes_in_a_walk_are_named(walked, tmp_path, old, new, said):
    text = (walked / "study.toml").read_text(encoding="utf-8")
    (tmp_path / "study.toml").write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=said):
        load_study(tmp_path)


def test_only_a_look_elsewhere_ends_a_visit():
    statuses = ["matched", "occluded", "matched", "outside", "matched", "matched"]
    table = pd.DataFrame(
        {"recording": "r", "location": list("abaaab"), "status": statuses, "pano_x": 1.0, "pano_y": 1.0}
    )
    tables = analyse_visits(
        table.assign(start_ms=np.arange(6) * 100.0, end_ms=np.arange(6) * 100.0 + 50), {"r": "abc"}
    )
    assert tables["picture_visits"][["location", "fixations"]].to_numpy().tolist() == [
        ["a", 2],
        ["a", 1],
        ["b", 1],
    ]
    assert tables["picture_dwell"].dwell_ms.tolist() == [150, 50, 0]
    assert tables["picture_transitions"].probability.tolist() == [0.5, 0.5]


def test_regions_are_pooled_by_name_with_zeros_for_those_never_met():
    rows = [("p", "a", "sign", 100), ("p", "b", "sign", 200), ("p", "b", "door", 100), ("q", "a", "sign", 50)]
    metrics = pd.DataFrame(rows, columns=["participant", "location", "region", "dwell_ms"]).assign(
        fixations=1, visits=1
    )
    pooled = pool_regions(metrics)["region_pooled"]
    assert pooled.dwell_ms.tolist() == [300, 100, 50, 0]
    assert pooled.dwell_share.tolist() == [0.75, 0.25, 1, 0]

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from etgtools.plots.maps import map_scores_figure
from gazemodel.scene import Scene
from gazemodel.scene.packing import packed
from gazemodel.scoring.discrimination import discrimination_images
from gazemodel.scoring.map_metrics import MetricSettings, score_maps
from gazemodel.scoring.map_study import control_points, score_location
from gazemodel.scoring.map_study_pooling import pool_locations

FLAT = Scene(160, 120, "flat", 20)
SPHERE = Scene(1440, 720, "equirectangular", 360)
PEOPLE = list("abcde")
RAMPS = {"right": np.indices(FLAT.shape)[1] + 1.0, "down": np.indices(FLAT.shape)[0] + 1.0}


@pytest.fixture
def study(random, table, clutter):
    """Three pictures, on which people look further right when they search."""
    fixations = {}
    for location in "xyz":
        tasks = np.tile(np.repeat(["free", "search"], 8), 5)
        points = random.uniform(10, 100, (80, 2)) + np.outer(tasks == "search", (50, 0))
        fixations[location] = table(points, participant=np.repeat(PEOPLE, 16), task=tasks)
    controls = control_points(fixations, dict.fromkeys(fixations, FLAT))
    parts = {
        name: score_location(clutter(160, 120), FLAT, rows, controls[name], names=["edge"], own_maps=RAMPS)
        for name, rows in fixations.items()
    }
    return fixations, pool_locations(parts).tables


def by_hand(fixations, name, unit, task=None):
    """The AUC of a ramp, averaged for each participant or location."""
    rows = [
        (location, person, score_maps({name: RAMPS[name]}, FLAT, own, metrics=["auc"])["value"].item())
        for location, everyone in fixations.items()
        for person, own in (everyone[everyone["task"] == task] if task else everyone).groupby("participant")
    ]
    return pd.DataFrame(rows, columns=["location", "participant", "auc"]).groupby(unit)["auc"].mean()


def test_intervals_and_tests_are_scipys(study):
    fixations, tables = study
    row = tables["map_scores"].query("condition == 'all conditions' and map == 'right' and metric == 'auc'")
    right = by_hand(fixations, "right", "participant")
    expected = [right.mean(), *stats.ttest_1samp(right, 0).confidence_interval(), 5, 3]
    assert row[["value", "ci_low", "ci_high", "participants", "locations"]].iloc[0].tolist() == pytest.approx(
        expected
    )
    for unit in ("participant", "location"):
        maps = tables["map_tests"].query("over == @unit and metric == 'auc' and map_a == 'right'")
        test = stats.ttest_rel(*(by_hand(fixations, name, unit) for name in RAMPS))
        assert maps["p_value"].item() == pytest.approx(test.pvalue)
        tasks = tables["map_condition_tests"].query("over == @unit and metric == 'auc' and map == 'right'")
        test = stats.ttest_rel(*(by_hand(fixations, "right", unit, task) for task in ("free", "search")))
        assert tasks["p_value"].item() == pytest.approx(test.pvalue)
        assert tasks["difference"].item() < -0.25


def test_density_metrics_are_the_groups_with_a_jackknife_interval(random, table, clutter):
    fixations = table(random.normal((110, 60), 15, (100, 2)).clip(0, 119), participant=np.repeat(PEOPLE, 20))
    part = score_location(clutter(160, 120), FLAT, fixations, names=[], own_maps=RAMPS)
    row = pool_locations({"x": part}).tables["map_scores"].query("map == 'right' and metric == 'cc'").iloc[0]
    whole, *left_out = (
        score_maps(RAMPS, FLAT, fixations[fixations["participant"] != person], metrics=["cc"])["value"][0]
        for person in ["nobody", *PEOPLE]
    )
    assert row["value"] == pytest.approx(whole, abs=1e-5)
    assert row["ci_high"] - row["value"] == pytest.approx(
        stats.t.ppf(0.975, 4) * 2 * np.std(left_out), rel=0.15
    )


def test_the_figure_shows_each_conditions_scores(study):
    scores = study[1]["map_scores"]
    drawn = [bars.lines[0].get_xdata() for bars in map_scores_figure(scores).axes[0].containers]
    assert np.concatenate(drawn).tolist() == scores.query("metric == 'auc'")["value"].tolist()


def test_a_bare_table_and_a_location_nobody_looked_at(table, clutter):
    picture, scene = clutter(160, 120), Scene(160, 120, "flat")
    parts = {
        name: score_location(
            picture, scene, table(points), names=["edge", "hist_icon"], settings=MetricSettings(0)
        )
        for name, points in {"seen": [(5, 5), (50, 50)], "unseen": [(np.nan, np.nan)]}.items()
    }
    scores = pool_locations(parts).tables["map_scores"].set_index("metric")
    assert set(scores["map"]) == {"edge"}
    assert scores.loc["auc", "reason"] == "an interval needs two participants"
    assert "controls" in scores.loc["sauc", "reason"]
    assert pool_locations({"unseen": score_location(picture, FLAT, table([]), names=["edge"])}).tables == {}


def test_controls_come_from_other_locations_of_the_same_kind(table):
    band = Scene(720, 100, "equirectangular", 360)
    scenes = {"small": FLAT, "large": FLAT.resized(320), "sphere": SPHERE, "band": band}
    points = {"small": [(9.5, 19.5)], "large": [(0, -9)], "sphere": [(719.5, 319.5), (0, 0)], "band": []}
    controls = control_points({name: table(own) for name, own in points.items()}, scenes)
    assert controls["large"].tolist() == [[19.5, 39.5]]
    assert controls["band"].tolist() == [[359.5, 29.5]]
    assert len(controls["small"]) == len(controls["sphere"]) == 0


def test_discrimination_images_weight_by_duration_and_skip_what_is_off_the_picture(table):
    picture = np.zeros((120, 160, 3), np.uint8)
    picture[:, :80] = 255
    fixations = table([(0, 60), (120, 60)], duration_ms=[300, 100])
    images = discrimination_images(picture, FLAT, fixations, controls_px=np.array([[40.0, 60]]))
    assert images["fixations"][24, [5, 40]] == pytest.approx([0, 75], abs=0.01)
    assert images["control points"] == pytest.approx(100, abs=0.01)


def test_a_discrimination_image_is_upright_and_undistorted_on_the_sphere(table):
    y, x = np.indices(SPHERE.shape)
    looks = np.array([[0.0, 120], [700, 360]])
    spots = SPHERE.shifted(looks, np.array(6.0), np.radians(45))
    lit = np.any([SPHERE.distance_deg(np.stack([x, y], -1), spot) < 1.5 for spot in spots], axis=0)
    picture = np.repeat(lit[..., None] * np.uint8(255), 3, axis=2)
    images = discrimination_images(picture, SPHERE, table(looks, task=["high", "level"]), width_deg=20)
    assert list(images) == ["fixations: high", "fixations: level", "control points"]
    for patch in list(images.values())[:2]:
        assert np.argwhere(patch > 50).mean(axis=0) == pytest.approx([24 - 10.3, 24 + 10.3], abs=0.5)
    assert images["control points"].max() < 1


def test_more_fixations_or_people_alone_make_no_difference_between_conditions(random, table, clutter):
    people = np.concatenate([np.repeat(np.arange(8), 15), np.repeat(np.arange(8, 24), 45)])
    points = random.uniform(0, 119, (len(people), 2))
    fixations = table(points, participant=people, task=np.where(people < 8, "short", "long"))
    part = score_location(clutter(160, 120), FLAT, fixations, names=[], own_maps=RAMPS)
    tests = pool_locations({"x": part}).tables["map_condition_tests"].query("metric in ['sim', 'kl']")
    assert len(tests) == 4 and (tests["p_value"] > 0.05).all()


def test_a_map_earns_nothing_by_being_dark_where_no_camera_saw(random, table):
    unseen = np.indices((90, 180))[1] >= 90
    scene = Scene(180, 90, "equirectangular", 360, unseen=packed(unseen))
    values = ~unseen * random.uniform(0.9, 1.1, unseen.shape)
    points, controls = random.uniform((0, 35), (89, 55), (2, 3000, 2))
    scores = score_maps({"lit": values}, scene, table(points), MetricSettings(0), controls).set_index(
        "metric"
    )
    assert scores["value"][["auc", "sauc", "nss", "ig"]].tolist() == pytest.approx([0.5, 0.5, 0, 0], abs=0.06)

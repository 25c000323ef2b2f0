from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.ndimage import distance_transform_edt

from gazemodel.errors import InputError
from gazemodel.scene import Scene, distances
from gazemodel.scene.distances import distance_map_px
from gazemodel.scene.packing import packed
from gazemodel.scoring import text_zones
from gazemodel.scoring.relaxation import (
    RelaxationMap,
    relaxation_curve,
    score_location,
    score_sources,
    score_tables,
)
from gazemodel.scoring.text_zones import LEVELS_PCT

PANORAMAS = {
    "sphere": Scene(96, 48, "equirectangular", 360),
    "band": Scene(150, 30, "equirectangular", 360, horizon_offset_px=6),
    "past the poles": Scene(200, 101, "equirectangular", 360),
    "partial": Scene(90, 40, "equirectangular", 221),
    "nearly closed": Scene(90, 40, "equirectangular", 343),
    "cylinder": Scene(100, 60, "cylindrical", 360),
    "narrow cylinder": Scene(70, 50, "cylindrical", 47, horizon_offset_px=-9),
    "overlapping sweep": Scene(135, 30, "cylindrical", 405),
}
SPHERE = PANORAMAS["sphere"]


def table(points, **columns):
    return pd.DataFrame(np.reshape(points, (-1, 2)), columns=["pano_x", "pano_y"]).assign(**columns)


def all_pixels(scene):
    return np.stack(np.meshgrid(np.arange(scene.width_px), np.arange(scene.height_px)), -1).reshape(-1, 2)


def random_mask(scene, seed, boxes=3):
    random = np.random.default_rng(seed)
    mask = np.zeros(scene.shape, bool)
    for _ in range(boxes):
        y, x = random.integers(scene.shape)
        mask[y : y + random.integers(1, 5), x : x + random.integers(1, 9)] = True
    return mask


def haversine_deg(mask, scene):
    yaw, pitch = np.radians(scene.to_angles_deg(all_pixels(scene)))
    pitch, marked = pitch.clip(-np.pi / 2, np.pi / 2), mask.ravel()
    across = np.cos(pitch[:, None]) * np.cos(pitch[marked]) * np.sin((yaw[:, None] - yaw[marked]) / 2) ** 2
    least = (np.sin((pitch[:, None] - pitch[marked]) / 2) ** 2 + across).min(axis=1)
    return np.degrees(2 * np.arcsin(np.sqrt(least.clip(0, 1)))).reshape(scene.shape)


@pytest.mark.parametrize("boxes", [1, 4, 25])
@pytest.mark.parametrize("name", PANORAMAS)
def test_distances_equal_brute_force(name, boxes):
    scene = PANORAMAS[name]
    mask = random_mask(scene, boxes, boxes)
    found = distance_map_px(mask, scene) / scene.px_per_deg
    np.testing.assert_allclose(found, haversine_deg(mask, scene), atol=1e-4)


@pytest.mark.parametrize("pixel", [(0, 0), (47, 95), (20, 40)])
def test_a_single_marked_pixel_is_enough(pixel):
    mask = np.zeros(SPHERE.shape, bool)
    mask[pixel] = True
    found = distance_map_px(mask, SPHERE) / SPHERE.px_per_deg
    np.testing.assert_allclose(found, haversine_deg(mask, SPHERE), atol=1e-4)


def test_half_precision_keeps_three_digits(monkeypatch):
    mask = random_mask(SPHERE, 1)
    exact = RelaxationMap(mask, SPHERE).levels
    monkeypatch.setattr(distances, "MOST_SINGLE_PRECISION_PIXELS", 0)
    np.testing.assert_allclose(RelaxationMap(mask, SPHERE).levels.distance_deg, exact.distance_deg, rtol=1e-3)


@pytest.mark.parametrize("name", PANORAMAS)
def test_levels_hold_their_share_of_the_solid_angle(name, monkeypatch):
    monkeypatch.setattr(text_zones, "BLOCK_PIXELS", 700)
    scene = PANORAMAS[name]
    mask = random_mask(scene, 7, boxes=2)
    truth, areas = haversine_deg(mask, scene).ravel(), np.repeat(scene.row_areas(), scene.width_px)
    reach = np.percentile(truth, LEVELS_PCT, weights=areas, method="inverted_cdf")
    inside = truth[:, None] <= reach + 1e-7
    relaxation = RelaxationMap(mask, scene)
    np.testing.assert_array_equal(relaxation.hits(all_pixels(scene)), inside)
    np.testing.assert_allclose(relaxation.levels.area_pct, 100 * areas @ inside)


@pytest.mark.parametrize("seed", range(3))
def test_flat_pictures_use_pixel_distances(seed, monkeypatch):
    monkeypatch.setattr(text_zones, "BLOCK_PIXELS", 5000)
    scene = Scene(200, 150, "flat")
    mask = random_mask(scene, seed)
    truth = distance_transform_edt(~mask).ravel()
    inside = truth[:, None] <= np.percentile(truth, LEVELS_PCT, method="inverted_cdf")
    np.testing.assert_array_equal(RelaxationMap(mask, scene).hits(all_pixels(scene)), inside)


@pytest.mark.parametrize("name", ["sphere", "band", "cylinder"])
def test_rolling_a_panorama_changes_no_score(name):
    scene = PANORAMAS[name]
    mask = random_mask(scene, 3)
    points = np.random.default_rng(0).uniform(0, scene.shape[::-1], (500, 2)) - 0.5
    before = relaxation_curve(table(points), RelaxationMap(mask, scene))
    for shift in (1, scene.width_px - np.flatnonzero(mask.any(axis=0))[1]):
        rolled = RelaxationMap(np.roll(mask, shift, axis=1), scene)
        after = relaxation_curve(table(scene.wrapped(np.add(points, [shift, 0]))), rolled)
        pd.testing.assert_frame_equal(after, before, check_exact=True)


def test_levels_below_the_masks_own_area_use_the_whole_mask_and_say_so():
    mask = np.zeros((100, 100), bool)
    mask[:4] = True
    levels = RelaxationMap(mask, Scene(100, 100, "flat")).levels
    np.testing.assert_allclose(levels.area_pct[:3], [4, 4, 5])
    assert list(levels.note[:3] != "") == [True, True, False]


@pytest.mark.parametrize("scene", [SPHERE, Scene(96, 48, "flat")])
def test_an_empty_mask_gives_empty_scores_with_the_reason(scene):
    curve = relaxation_curve(table([5, 5]), RelaxationMap(np.zeros(scene.shape, bool), scene))
    assert curve[["area_pct", "hit_rate", "horizon_chance"]].isna().all(axis=None)
    assert set(curve.note) == {"the mask marks nothing"}


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(InputError, match=r"10x5 px.*96x48"):
        RelaxationMap(np.ones((5, 10), bool), SPHERE)


def test_unmapped_and_off_picture_fixations_are_counted_but_not_scored():
    scene = Scene(100, 100, "flat")
    mask = np.zeros(scene.shape, bool)
    mask[:, 0] = True
    points = [(0, 5), (90, 5), (-20, 5), (np.nan, np.nan), (np.nan, np.nan)]
    fixations = table(points, status=["matched"] * 3 + ["outside", "not_located"])
    relaxation = RelaxationMap(mask, scene)
    row = relaxation_curve(fixations, relaxation).iloc[0]
    assert (row.hit_rate, row.fixations, row.off_picture, row.unmapped) == (0.5, 2, 2, 1)
    for nothing in (fixations[2:], fixations[:0]):
        row = relaxation_curve(nothing, relaxation).iloc[0]
        assert np.isnan(row.hit_rate)
        assert row.note == "no fixation lies on the picture"


def test_horizon_chance_is_the_mean_over_every_heading():
    mask = random_mask(SPHERE, 2)
    relaxation = RelaxationMap(mask, SPHERE)
    points = np.random.default_rng(1).uniform(0, 47, (40, 2))
    turned = np.concatenate([np.add(points, [shift, 0]) for shift in range(SPHERE.width_px)])
    chance = relaxation_curve(table(points), relaxation).horizon_chance
    np.testing.assert_allclose(chance, relaxation.hits(turned).mean(axis=0))


def observers(rates):
    """Fixations whose hit rate on the left column of a flat picture is as given for each participant."""
    return pd.concat(
        table([(0, 5)] * round(20 * rate) + [(90, 5)] * round(20 * (1 - rate)), participant=name)
        for name, rate in rates.items()
    )


def test_scores_have_intervals_and_paired_tests_over_participants():
    scene = Scene(100, 100, "flat")
    relaxation = RelaxationMap(np.indices(scene.shape)[1] == 0, scene)
    people = {"a": [0.5, 0.6, 0.8, 0.7], "b": [0.3, 0.5, 0.4, 0.6]}
    model = {"a": [0.4, 0.4, 0.5, 0.65], "b": [0.2, 0.3, 0.3, 0.3]}
    locations = {
        name: (
            relaxation,
            {
                "people": observers(dict(enumerate(people[name]))),
                "M": observers(dict(enumerate(model[name]))),
            },
        )
        for name in people
    }
    locations["bare"] = RelaxationMap(np.zeros(scene.shape, bool), scene), locations["a"][1]
    scores = score_sources(locations, paired=True).query("level_pct == 10").set_index(["location", "source"])

    theirs, its = np.mean(list(people.values()), axis=0), np.mean(list(model.values()), axis=0)
    overall = scores.loc["overall"]
    expected = [theirs.mean(), *stats.ttest_1samp(theirs, 0).confidence_interval(), 160]
    found = list(overall.loc["people", ["hit_rate", "ci_low", "ci_high", "fixations"]])
    assert found == pytest.approx(expected, abs=0.001)
    assert overall.p_value["M"] == pytest.approx(stats.ttest_rel(its, theirs).pvalue)
    assert overall.hit_rate["uniform chance"] == pytest.approx(0.1)
    assert scores.gap_to_people["a", "M"] == pytest.approx(np.mean(model["a"]) - np.mean(people["a"]))
    assert scores.loc["bare"].hit_rate.isna().all()


SQUARE = Scene(100, 100, "flat")
LEFT = RelaxationMap(np.indices(SQUARE.shape)[1] == 0, SQUARE, (10,))


def named(*rates):
    return observers(dict(zip("abcdefgh", rates, strict=False)))


def test_overall_compares_sources_on_the_locations_that_all_have():
    hard, easy = named(0.2, 0.3, 0.25), named(0.9, 0.95, 0.9)
    scores = score_sources(
        {"hard": (LEFT, {"people": hard, "A": hard, "B": hard}), "easy": (LEFT, {"people": easy, "A": easy})}
    )
    overall = scores.query("location == 'overall'").set_index("source")
    assert overall.hit_rate[["people", "A", "B"]].tolist() == pytest.approx([0.25] * 3)
    assert (overall.locations["A"], overall.note["A"]) == (
        1,
        "over the 1 of 2 locations that every source has: hard",
    )


def test_numbered_observers_are_not_paired_with_numbered_people():
    people, model = [0.2, 0.4, 0.6, 0.8], [0.25, 0.4, 0.7, 0.85, 0.1, 0.1]
    sources = {"people": observers(dict(enumerate(people))), "M": observers(dict(enumerate(model)))}
    row = score_sources({"a": (LEFT, sources)}).query("source == 'M'").iloc[0]
    assert row.gap_to_people == pytest.approx(np.mean(model) - np.mean(people))
    assert row.p_value == pytest.approx(stats.ttest_ind(model, people, equal_var=False).pvalue)


def test_gaps_that_cancel_are_shown_by_task_and_variants_are_tested_against_each_other():
    def doing(free, search):
        return pd.concat([named(*free).assign(task="free"), named(*search).assign(task="search")])

    sources = {
        "people": doing([0.3, 0.4, 0.5], [0.6, 0.7, 0.8]),
        "A": doing([0.4, 0.5, 0.6], [0.5, 0.6, 0.7]),
        "B": named(0.1, 0.3, 0.25),
    }
    tables = score_tables(score_location(LEFT, sources, "a"))
    overall = tables["scores"].query("location == 'overall'").set_index("source")
    assert overall.gap_to_people["A"] == pytest.approx(0)
    assert overall.gap_by_task[["A", "B"]].tolist() == [
        "free +0.10, search -0.10",
        "free -0.18, search -0.48",
    ]
    expected = stats.ttest_rel([0.45, 0.55, 0.65], [0.1, 0.3, 0.25])
    assert tables["variant_tests"].p_value.item() == pytest.approx(expected.pvalue)


def test_one_path_gets_no_interval_however_it_is_cut():
    path = table([(0, 5), (90, 5), (0, 9), (90, 9), (90, 20)])
    model = pd.concat(
        path[:count].assign(participant=name) for name, count in zip("abc", (3, 4, 5), strict=True)
    )
    scores = score_sources({"a": (LEFT, {"people": named(0.2, 0.3, 0.5), "M": model})}).set_index("source")
    assert (
        scores.loc[["M", "uniform chance"], "ci_low"].isna().all() and scores.ci_low["people"].notna().all()
    )
    assert scores.note["M"].str.contains("one path").all()


def test_unmapped_fixations_bound_the_hit_rate():
    fixations = table([(0, 5), (90, 5), (90, 5), (np.nan, np.nan)])
    for found in (relaxation_curve(fixations, LEFT), score_sources({"a": (LEFT, {"people": fixations})})):
        assert found.loc[0, ["hit_rate_min", "hit_rate", "hit_rate_max"]].tolist() == pytest.approx(
            [1 / 4, 1 / 3, 2 / 4]
        )


def test_centre_chance_explains_a_gaze_that_only_keeps_to_the_middle():
    mask = np.zeros(SQUARE.shape, bool)
    mask[40:48, 52:64] = True
    points = np.random.default_rng(0).normal(49.5, 12, (20_000, 2))
    row = relaxation_curve(table(points), RelaxationMap(mask, SQUARE, (5,))).iloc[0]
    assert row.centre_chance == pytest.approx(row.hit_rate, abs=0.01)
    assert row.hit_rate > 2 * row.horizon_chance


def test_what_no_camera_saw_is_no_part_of_a_zone_or_of_chance():
    mask, unseen = np.zeros((2, *SPHERE.shape), bool)
    mask[22:26, 40:46], unseen[:, 48:] = True, True
    scene = replace(SPHERE, unseen=packed(unseen))
    points = np.argwhere(~unseen)[:, ::-1].astype(float)
    relaxation = RelaxationMap(mask, scene, (20,))
    hits = relaxation.hits(points)[:, 0]
    assert relaxation.levels.area_pct.item() == pytest.approx(
        100 * np.average(hits, weights=scene.pixel_areas()[~unseen])
    )
    assert relaxation.levels.area_pct.item() == pytest.approx(20, abs=1)
    assert relaxation_curve(table(points), relaxation).horizon_chance.item() == pytest.approx(hits.mean())

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region, polygon_mask
from gazemodel.scoring.regions import NO_REGION, analyse_regions, assign_regions

FLAT = Scene(100, 60, "flat", 50)
SPHERE = Scene(360, 180, "equirectangular", 360)
NAN = np.nan


def box(x0, y0, x1, y1):
    """Covers the pixels from (x0, y0) up to but not including (x1, y1)."""
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) - 0.5


def table(points, **columns):
    return pd.DataFrame(np.reshape(points, (-1, 2)), columns=["pano_x", "pano_y"]).assign(**columns)


@given(st.integers(0, 10**6))
def test_a_polygon_covers_the_pixels_whose_centres_it_holds(seed):
    polygon = np.random.default_rng(seed).uniform(-20, 120, (7, 2))
    centres = np.stack(np.meshgrid(np.arange(100), np.arange(60)), -1).reshape(-1, 2)
    np.testing.assert_array_equal(
        polygon_mask([polygon], FLAT).ravel(), Outline(polygon).contains_points(centres)
    )


@pytest.mark.parametrize("edges", [(350, 380), (-10, 20), (350, 20), (20, 350)])
def test_every_way_of_writing_a_seam_crossing_gives_the_same_pixels(edges):
    expected = np.zeros(SPHERE.shape, bool)
    expected[80:90, 350:] = expected[80:90, :20] = True
    np.testing.assert_array_equal(polygon_mask([box(edges[0], 80, edges[1], 90)], SPHERE), expected)


@pytest.mark.parametrize(
    ("polygon", "pixels"),
    [
        (box(0, 0, 360, 10), 3600),
        (box(1, 0, 359, 80), 358 * 80),
        (box(60, 0, 300, 10), 2400),
        (np.array([(10, 0), (350, 0), (350, 10), (180, 10), (10, 10)]) - 0.5, 3400),
    ],
)
def test_wide_polygons_stay_as_drawn(polygon, pixels):
    assert polygon_mask([polygon], SPHERE).sum() == pixels


def test_a_partial_panorama_has_no_seam():
    assert polygon_mask([box(350, 80, 380, 90)], Scene(360, 100, "equirectangular", 220)).sum() == 100


def test_the_smallest_region_wins_whatever_the_order():
    wall, sign = Region("wall", (box(0, 0, 50, 50),)), Region("sign", (box(10, 10, 20, 20),))
    fixations = table([(15, 15), (30, 30), (80, 30), (NAN, NAN), (200, 30)])
    assert list(assign_regions(fixations, [wall, sign], FLAT)) == [1, 0, 2, -1, -1]
    assert list(assign_regions(fixations, [sign, wall], FLAT)) == [0, 1, 2, -1, -1]


@pytest.mark.parametrize("scene", [SPHERE, Scene(360, 180, "cylindrical", 355), Scene(360, 180, "flat", 150)])
def test_the_margin_reaches_the_nearest_region_in_true_degrees(scene):
    regions = [Region("a", (box(0, 10, 12, 30),)), Region("b", (box(20, 15, 26, 95), box(340, 80, 350, 90)))]
    points = np.random.default_rng(0).uniform(0, [359, 120], (1500, 2))
    pixels = [np.argwhere(polygon_mask(region.polygons, scene))[:, ::-1] for region in regions]
    gaps = np.array([scene.distance_deg(points[:, None], each).min(axis=1) for each in pixels])
    expected = np.where(gaps.min(axis=0) <= 9, gaps.argmin(axis=0), 2)
    np.testing.assert_array_equal(assign_regions(table(points), regions, scene, margin_deg=9), expected)


REGIONS = [Region(name, (box(x, 0, x + 10, 10),)) for name, x in [("door", 0), ("sign", 20), ("roof", 40)]]
DOOR, SIGN, NONE = (5, 5), (25, 5), (80, 50)


@pytest.fixture
def trial():
    durations_ms = np.array([100, 200, 300, 400, 100, 100, 200])
    starts_ms = 1000 + np.cumsum(durations_ms + 20) - durations_ms - 20
    points = [NONE, DOOR, DOOR, (NAN, NAN), SIGN, DOOR, (500, 5)]
    return table(points, start_ms=starts_ms, duration_ms=durations_ms, participant="p", trial_start_ms=1000)


def test_metrics_of_a_worked_trial(trial):
    metrics = analyse_regions(trial, REGIONS, FLAT)["region_metrics"].set_index("region")
    assert list(metrics.index) == ["door", "sign", "roof", NO_REGION]
    assert list(metrics.dwell_ms) == [600, 100, 0, 100]
    assert list(metrics.dwell_share) == [0.75, 0.125, 0, 0.125]
    assert list(metrics.visits) == [2, 1, 0, 1]
    np.testing.assert_array_equal(metrics.time_to_first_ms, [120, 1080, NAN, 0])
    assert (metrics.note["roof"], metrics.unmapped_before["sign"]) == ("never fixated", 1)
    assert list(metrics.loc["door", ["trial_fixations", "trial_unmapped", "trial_off_picture"]]) == [5, 1, 1]


def test_transitions_skip_unmapped_fixations_and_other_trials(trial):
    both = pd.concat([trial[:6], trial[:2].assign(participant="q")])
    transitions = analyse_regions(both, REGIONS, FLAT)["region_transitions"]
    counts = transitions.set_index(["from_region", "to_region"]).saccades.to_dict()
    assert counts == {(NO_REGION, "door"): 2, ("door", "door"): 1, ("sign", "door"): 1}
    assert (transitions.groupby("from_region").probability.sum() == 1).all()


def test_bare_positions_give_counts_and_say_why_times_are_empty(trial):
    door = analyse_regions(trial[["pano_x", "pano_y"]], REGIONS, FLAT)["region_metrics"].iloc[0]
    assert (door.fixations, door.fixation_share, door.visits, door.first_fixation) == (3, 0.6, 2, 2)
    assert door[["dwell_ms", "dwell_share", "time_to_first_ms"]].isna().all()
    assert door.note == "start times are missing; durations are missing"


def test_a_trial_with_nothing_mapped_is_empty_and_leaves_the_mean_alone(trial):
    tables = analyse_regions(pd.concat([trial, trial[3:4].assign(participant="q")]), REGIONS, FLAT)
    assert tables["region_metrics"].query("participant == 'q'").dwell_ms.isna().all()
    door = tables["region_summary"].query("region == 'door' and measure == 'dwell_share'").iloc[0]
    assert (door["mean"], door.participants, door.area_pct) == (0.75, 1, pytest.approx(100 / 60))


def test_no_fixations_give_empty_tables(trial):
    assert all(one.empty for one in analyse_regions(trial[:0], REGIONS, FLAT, margin_deg=1).values())


def test_fixations_before_the_trial_do_not_count(trial):
    tables = analyse_regions(trial.assign(trial_start_ms=1400), REGIONS, FLAT)
    door = tables["region_metrics"].iloc[0]
    assert (door.fixations, door.first_fixation, door.time_to_first_ms) == (2, 1, 0)
    assert list(tables["region_fixations"].note[:3]) == ["before the trial", "before the trial", ""]


def test_two_trials_under_the_same_labels_are_refused(trial):
    with pytest.raises(InputError, match="goes back from 2320 to 1000"):
        analyse_regions(pd.concat([trial, trial]), REGIONS, FLAT)


def test_areas_are_those_that_fixations_are_assigned_by():
    regions = [Region("wall", (box(0, 0, 360, 90),)), Region("roof", (box(0, 0, 360, 60),))]
    summary = analyse_regions(table([(5, 5)]), regions, SPHERE)["region_summary"]
    areas_pct = summary.groupby("region")["area_pct"].first().to_dict()
    assert areas_pct == pytest.approx({"wall": 25, "roof": 25, NO_REGION: 50})

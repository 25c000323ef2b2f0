import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from sklearn.metrics import roc_auc_score

from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scoring.map_metrics import METRICS, MetricSettings, score_maps

FLAT = Scene(80, 60, "flat", 20)
SPHERE = Scene(180, 90, "equirectangular", 360)
PIXEL = MetricSettings(radius_deg=0)


def scores(values, scene, fixations, settings=PIXEL, controls=None):
    return score_maps({"m": values}, scene, fixations, settings, controls).set_index("metric")["value"]


def roc_area(positive, negative, positive_weights=None, negative_weights=None):
    groups = zip((positive, negative), (positive_weights, negative_weights), strict=True)
    weights = np.concatenate([np.ones(len(v)) if w is None else w for v, w in groups])
    labels = [1] * len(positive) + [0] * len(negative)
    return roc_auc_score(labels, np.concatenate([positive, negative]), sample_weight=weights)


def counts(points, shape):
    return np.histogram2d(points[:, 1], points[:, 0], shape, [(-0.5, side - 0.5) for side in shape])[0]


@pytest.fixture
def levels(random):
    """A map with many ties, and fixations that favour its high values."""
    values = np.round(ndimage.gaussian_filter(random.random(FLAT.shape), 3) * 200)
    values += 1 - values.min()
    picked = random.choice(values.size, 50, p=values.ravel() ** 3 / (values**3).sum())
    return values, np.column_stack(np.unravel_index(picked, values.shape)[::-1])


def test_every_metric_against_an_independent_formula(levels, random, table):
    values, points = levels
    controls = random.integers(10, 50, (300, 2))
    fixated, at_controls = values[points[:, 1], points[:, 0]], values[controls[:, 1], controls[:, 0]]
    p, q = values / values.sum(), ndimage.gaussian_filter(counts(points, values.shape), 4) / len(points)
    prior = 0.95 * ndimage.gaussian_filter(counts(controls, values.shape), 12) / 300 + 0.05 / values.size
    chance, chance_with_ties = np.mean(values < values.mean()), np.mean(values <= values.mean())
    bins = np.linspace(values.min(), values.max(), 2001)
    histograms = [np.histogram(v, bins)[0] / v.size for v in (fixated, values, at_controls)]
    centres = (np.arange(2000) + 0.5) / 2000
    exact = {
        "auc": roc_area(fixated, values.ravel()),
        "sauc": roc_area(fixated, at_controls),
        "nss": stats.zscore(values, axis=None)[points[:, 1], points[:, 0]].mean(),
        "fm_ratio": fixated.mean() / values.mean(),
        "cpa": np.mean([(np.mean(values < v) - chance) / (1 - chance) for v in fixated]),
        "cpa_ties": np.mean(
            [(np.mean(values <= v) - chance_with_ties) / (1 - chance_with_ties) for v in fixated]
        ),
        "ig": np.log2(p[points[:, 1], points[:, 0]] * values.size).mean(),
    }
    close = {
        "casa": (histograms[0] - histograms[1]) @ centres,
        "scasa": (histograms[0] - histograms[2]) @ centres,
        "cc": np.corrcoef(p.ravel(), q.ravel())[0, 1],
        "sim": np.minimum(p, q).sum(),
        "kl": stats.entropy(q.ravel(), p.ravel()),
    }
    found = scores(values, FLAT, table(points), controls=controls)
    assert {*exact, *close, "sig"} == set(METRICS)
    assert found[list(exact)].to_dict() == pytest.approx(exact)
    assert found[list(close)].to_dict() == pytest.approx(close, abs=1e-3)
    assert found["sig"] == pytest.approx(np.log2(p / prior)[points[:, 1], points[:, 0]].mean(), abs=0.02)


@pytest.mark.parametrize(("shift", "expected"), [(0, 3), (20, 2)])
def test_the_thesis_example_of_the_fm_ratio(table, shift, expected):
    """Lipps 2.6.2.2: 60 on a map of mean 20, then 80 on a mean of 40; CPa stays the same."""
    values = np.array([[0, 0, 10, 10, 40, 60]]) + shift
    found = scores(values, Scene(6, 1, "flat"), table([(5, 0)]))
    assert found[["fm_ratio", "cpa"]].tolist() == pytest.approx([expected, 0.5])


def test_area_is_solid_angle_on_a_panorama(random, table):
    values, points = (
        random.integers(0, 5, SPHERE.shape) + np.arange(90)[:, None] // 9,
        random.integers(0, 90, (40, 2)),
    )
    areas = np.repeat(np.cos(np.radians(np.arange(89, -90, -2))), 180)
    fixated, mean = values[points[:, 1], points[:, 0]], np.average(values.ravel(), weights=areas)
    deviation = np.sqrt(np.average((values.ravel() - mean) ** 2, weights=areas))
    expected = [
        roc_area(fixated, values.ravel(), None, areas),
        (fixated.mean() - mean) / deviation,
        fixated.mean() / mean,
    ]
    assert scores(values, SPHERE, table(points))[["auc", "nss", "fm_ratio"]].tolist() == pytest.approx(
        expected
    )


def test_a_cap_above_30_degrees_is_a_quarter_of_the_sphere(table):
    cap = np.indices(SPHERE.shape)[0] < 30
    found = scores(cap, SPHERE, table([(10, 5)]))
    assert found[["fm_ratio", "ig", "auc"]].tolist() == pytest.approx([4, 2, 1 - 0.25 / 2])


@given(st.integers(1, 179), st.sampled_from(["mean", "max"]))
def test_rolling_a_panorama_changes_no_score(shift, patch):
    random = np.random.default_rng(0)
    values, points, controls = (
        random.random(SPHERE.shape),
        random.integers(0, 90, (30, 2)),
        random.integers(20, 70, (50, 2)),
    )
    settings = MetricSettings(radius_deg=5, patch=patch, sigma_deg=4)
    still, rolled = (
        scores(
            np.roll(values, by, axis=1),
            SPHERE,
            pd.DataFrame(np.add(points, (by, 0)), columns=["pano_x", "pano_y"]),
            settings,
            controls,
        )
        for by in (0, shift)
    )
    assert rolled.tolist() == pytest.approx(still.tolist(), abs=1e-4)


def test_weighting_by_duration_is_repeating_fixations(levels, table):
    values, points = levels
    repeats = np.arange(len(points)) % 4 + 1
    weighted = scores(
        values, FLAT, table(points, duration_ms=100 * repeats), MetricSettings(by_duration=True)
    )
    repeated = scores(values, FLAT, table(np.repeat(points, repeats, axis=0)), MetricSettings())
    assert weighted.tolist() == pytest.approx(repeated.tolist(), abs=1e-5, nan_ok=True)
    with pytest.raises(InputError, match="50 fixations have no duration"):
        scores(values, FLAT, table(points), MetricSettings(by_duration=True))


def test_the_maximum_inflates_cpa_and_fm_but_not_metrics_with_controls(random, table):
    values, everywhere = random.random(FLAT.shape), table(np.argwhere(np.ones(FLAT.shape))[:, ::-1])
    mean, highest = (
        scores(values, FLAT, everywhere, MetricSettings(patch=patch)) for patch in ("mean", "max")
    )
    assert mean[["cpa", "fm_ratio"]].tolist() == pytest.approx([0, 1], abs=0.02)
    assert highest["cpa"] > 0.9 and highest["fm_ratio"] > 1.9
    for found in (mean, highest):
        assert found[["auc", "nss", "casa"]].tolist() == pytest.approx([0.5, 0, 0], abs=1e-6)


@pytest.mark.parametrize("level", [0, 0.1, -3])
@pytest.mark.parametrize("scene", [FLAT, SPHERE])
@pytest.mark.parametrize("settings", [PIXEL, MetricSettings(4), MetricSettings(4, "max")])
def test_a_constant_map_scores_chance(levels, table, level, scene, settings):
    points = levels[1]
    found = scores(np.full(scene.shape, level), scene, table(points), settings, points[:9])
    chance = {"auc": 0.5, "sauc": 0.5, "fm_ratio": 1} | dict.fromkeys(
        ["nss", "cpa", "cpa_ties", "casa", "scasa", "cc", "ig"], 0
    )
    assert found[list(chance)].to_dict() == pytest.approx(chance, abs=1e-6)
    assert 0 < found["sim"] < 1 and found["kl"] > 0


def test_fixations_off_the_picture_are_left_out_and_counted(levels, table):
    values, points = levels
    strays = [(-3, 5), (80, 5), (5, 1e9), (np.nan, np.nan)]
    found = score_maps({"m": values}, FLAT, table([*points, *strays]))
    assert found["value"].equals(score_maps({"m": values}, FLAT, table(points))["value"])
    assert found.loc[0, ["fixations", "off_picture", "unmapped"]].tolist() == [50, 3, 1]
    none = score_maps({"m": values}, FLAT, table(strays))
    assert none["value"].isna().all() and set(none["reason"]) == {"no fixation lies on the picture"}


def test_what_cannot_be_known_is_empty_with_a_reason(levels, table):
    values, points = levels
    found = score_maps({"m": values - 5}, Scene(80, 60, "flat"), table(points), PIXEL).set_index("metric")
    assert set(found.index[found["value"].isna()]) == {
        "sauc",
        "scasa",
        "sig",
        "cc",
        "sim",
        "kl",
        "fm_ratio",
        "ig",
    }
    assert ((found["reason"] != "") == found["value"].isna()).all()


def test_a_map_with_nan_is_refused(table):
    with pytest.raises(InputError, match="finite"):
        scores(np.full(FLAT.shape, np.nan), FLAT, table([(1, 1)]))


def test_rounding_errors_put_no_order_on_a_plateau(random, table):
    clean = np.zeros(FLAT.shape, np.float32)
    clean[:, :20] = 1
    noisy = clean * random.choice(np.float32([1 - 6e-8, 1, 1 + 1.2e-7]), FLAT.shape)
    for values in (clean, noisy):
        found = scores(values, FLAT, table([(5, 10), (9, 30), (12, 50)]), MetricSettings())
        assert found[["cpa", "cpa_ties"]].tolist() == pytest.approx([0, 1], abs=1e-9)

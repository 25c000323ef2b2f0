from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazemodel.scene import Scene
from gazemodel.scoring import scanpaths
from gazemodel.scoring.comparison import compare_location, summarise_comparison
from gazemodel.scoring.detection_rates import scanpath_rates, summarise_rates
from gazemodel.scoring.scanpaths import MULTIMATCH, Scanpaths, compare_pairs, edit_distance, multimatch

SCREEN = Scene(800, 600, "flat", 33)
SPHERE = Scene(180, 90, "equirectangular", 360)
COLUMNS = ["pano_x", "pano_y", "duration_ms"]
# multimatch_gaze 0.1.3, docomparison without grouping, on the scanpaths that `drawn` gives for each seed.
MULTIMATCH_GAZE = {
    (0, 3, 3): [0.4852618, 0.279303066, 0.808218216, 0.388565807, 0.763825666],
    (1, 10, 14): [0.812105215, 0.742881408, 0.836562816, 0.750068367, 0.636699461],
    (2, 60, 41): [0.848354942, 0.739254492, 0.860747882, 0.649719824, 0.44810844],
}


def drawn(seed, *lengths, scene=SCREEN):
    random = np.random.default_rng(seed)
    return [
        random.uniform([0, 0, 50], [scene.width_px - 1, scene.height_px - 1, 600], (n, 3)) for n in lengths
    ]


def table(paths):
    return pd.concat(
        pd.DataFrame(path, columns=COLUMNS).assign(participant=n) for n, path in enumerate(paths)
    )


def compared(a, b, scene, **options):
    pairs = np.column_stack([np.arange(len(a))] * 2)
    return compare_pairs(
        Scanpaths.of(table(a), scene), Scanpaths.of(table(b), scene), pairs, scene, **options
    )


def test_multimatch_equals_multimatch_gaze_singly_and_in_a_batch():
    pairs, expected = [drawn(*case) for case in MULTIMATCH_GAZE], list(MULTIMATCH_GAZE.values())
    np.testing.assert_allclose([multimatch(a, b, SCREEN) for a, b in pairs], expected, atol=1e-8)
    np.testing.assert_allclose(
        compared(*zip(*pairs, strict=True), SCREEN)[list(MULTIMATCH)], expected, atol=1e-8
    )


def by_recursion(apart, radius):
    @cache
    def warp(i, j):
        before = [warp(*cell) for cell in ((i - 1, j - 1), (i - 1, j), (i, j - 1)) if min(cell) >= 0]
        total, steps = min(before, default=(0, 0))
        return total + apart[i, j], steps + 1

    @cache
    def edits(i, j):
        if not i or not j:
            return i + j
        return min(
            edits(i - 1, j) + 1, edits(i, j - 1) + 1, edits(i - 1, j - 1) + (apart[i - 1, j - 1] > radius)
        )

    total, steps = warp(*np.subtract(apart.shape, 1))
    return edits(*apart.shape) / max(apart.shape), total / steps


@pytest.mark.parametrize("scene", [SCREEN, SPHERE])
def test_edit_distance_and_warping_equal_their_recursive_definitions(scene, monkeypatch):
    monkeypatch.setattr(scanpaths, "BATCH_CELLS", 1000)
    a, b = drawn(3, 1, 9, 12, 2, 20, scene=scene), drawn(4, 5, 9, 1, 17, 15, scene=scene)
    radius = scene.width_deg / 5
    expected = [
        by_recursion(scene.distance_deg(p[:, None, :2], q[:, :2]), radius) for p, q in zip(a, b, strict=True)
    ]
    found = compared(a, b, scene, match_radius_deg=radius)
    np.testing.assert_allclose(found[["edit_distance", "dtw_deg"]], expected)
    assert list(found.multimatch_shape.notna()) == [False, True, False, False, True]


def test_edit_distance_of_labels():
    assert edit_distance(list("kitten"), list("sitting")) == 3
    assert edit_distance([], ["door", "sign"]) == 2


def test_a_scanpath_is_identical_to_itself():
    paths = drawn(5, 30)
    np.testing.assert_allclose(compared(paths, paths, SCREEN), [[0, 0, 1, 1, 1, 1, 1]])


def covered(path, scene, radius_deg):
    pixels = np.stack(np.meshgrid(np.arange(scene.width_px), np.arange(scene.height_px)), -1)
    return (scene.distance_deg(pixels[:, :, None], path[:10, :2]) <= radius_deg).any(axis=-1)


@pytest.mark.parametrize("scene", [SPHERE, Scene(180, 90, "cylindrical", 200), Scene(180, 90, "flat", 150)])
def test_rates_and_pixel_tests_equal_pixel_counts(scene):
    mask = np.random.default_rng(0).random(scene.shape) < 0.2
    mask[0, 0] = mask[-1, -1] = True
    person, model = drawn(6, 14, 7, scene=scene)
    rates = scanpath_rates({"people": table([person]), "M": table([model])}, mask, scene, radius_deg=15)
    found = summarise_rates(rates.assign(location="a")).set_index(["location", "source"]).loc["a", "M"]

    weights = np.broadcast_to(scene.row_areas()[:, None], scene.shape) * mask.size
    theirs, own = covered(person, scene, 15), covered(model, scene, 15)
    tpr, fpr = (weights[own & part].sum() / weights[part].sum() for part in (mask, ~mask))
    assert [found.tpr, found.fpr, found.d_prime] == pytest.approx(
        [tpr, fpr, stats.norm.ppf(tpr) - stats.norm.ppf(fpr)]
    )
    b, c = weights[(theirs == mask) & (own != mask)].sum(), weights[(theirs != mask) & (own == mask)].sum()
    assert found.mcnemar_chi2 == pytest.approx((abs(b - c) - 1) ** 2 / (b + c))
    errors = np.array([weights[seen != mask].sum() for seen in (theirs, own)]) / mask.size
    z = (errors[0] - errors[1]) / np.sqrt(2 * errors.mean() * (1 - errors.mean()) / mask.size)
    assert found.pixel_z == pytest.approx(z)


def test_d_prime_reproduces_the_thesis_table():
    rates = pd.DataFrame(
        {"source": ["people", "M", "control"], "tpr": [0.511, 0.351, 0.129], "fpr": [0.057, 0.052, 0.079]}
    )
    rest = dict.fromkeys(["fixations", "error", "peoples_error", "disagreement", "pixels", "one_path"], 1)
    summary = summarise_rates(rates.assign(location="a", participant="p", **rest))
    np.testing.assert_allclose(summary.d_prime[:3], [1.60, 1.21, 0.27], atol=0.04)


def test_amplitudes_are_tested_against_the_peoples():
    people, model = drawn(7, *[30] * 4), [path / 2 for path in drawn(8, *[30] * 4)]
    tables = summarise_comparison(
        [compare_location({"people": table(people), "M": table(model)}, SCREEN, location="a", paired=True)]
    )
    theirs, own = (
        np.linalg.norm(np.diff(np.array(p)[..., :2], axis=1), axis=2) * 33 / 800 for p in (people, model)
    )
    test = tables["amplitude_tests"].query("source == 'M'").iloc[-1]
    assert test.ks == pytest.approx(stats.ks_2samp(own.ravel(), theirs.ravel()).statistic)
    ranks = stats.rankdata([own, theirs]).reshape(2, 4, -1).mean(axis=2)
    assert test.mann_whitney_p == pytest.approx(stats.ttest_rel(*ranks).pvalue)
    assert test.p_value == pytest.approx(
        stats.ttest_rel(np.median(own, axis=1), np.median(theirs, axis=1)).pvalue
    )
    assert test.ks_passed_share == 0
    bins = tables["amplitude_distribution"].query("source == 'people' and location == 'a'")
    np.testing.assert_allclose(bins.ccdf, [(theirs >= edge).mean() for edge in bins.from_deg])
    assert bins.saccades.sum() == theirs.size


def test_rolling_a_panorama_changes_no_comparison():
    mask = np.zeros(SPHERE.shape, bool)
    mask[30:60, 100:150] = True
    sources = {
        "people": table(drawn(9, 12, 15, 9, scene=SPHERE)),
        "M": table(drawn(10, 11, 11, 11, scene=SPHERE)),
    }
    rolled = {name: one.assign(pano_x=(one.pano_x + 57) % 180) for name, one in sources.items()}
    before = summarise_comparison([compare_location(sources, SPHERE, mask)])
    after = summarise_comparison([compare_location(rolled, SPHERE, np.roll(mask, 57, axis=1))])
    for name in ("amplitude_distribution", "amplitude_tests", "scanpath_similarity", "discriminability"):
        pd.testing.assert_frame_equal(after[name], before[name])


@pytest.mark.parametrize("rows", [0, 1, 5])
@pytest.mark.parametrize("marked", [False, True])
def test_sparse_tables_give_reasons_for_what_is_empty(rows, marked):
    bare = table(drawn(11, 5))[["pano_x", "pano_y"]]
    mask = np.eye(600, 800, dtype=bool) & marked
    tables = summarise_comparison([compare_location({"people": bare[:rows], "M": bare}, SCREEN, mask)])
    similarity, rates = tables["scanpath_similarity"], tables["discriminability"]
    assert (similarity.note[similarity["mean"].isna()] != "").all()
    assert rates.tpr.notna().all() == marked
    assert (rates.note != "").all()

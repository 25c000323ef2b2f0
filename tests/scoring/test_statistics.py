import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazemodel.scoring.statistics import bounded_interval, compare_means, holm, mean_interval, summarise

A, B = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 8))


def test_the_interval_is_students_and_skips_missing_values():
    expected = [A.mean(), *stats.ttest_1samp(A, 0).confidence_interval()]
    assert list(mean_interval(np.append(A, np.nan))) == pytest.approx(expected)
    assert np.isnan(mean_interval([1.0])[1:]).all()


def compared(a, b, first_of_b=0):
    sides = (
        pd.DataFrame({"value": x, "participant": np.arange(len(x)) + n}) for x, n in ((a, 0), (b, first_of_b))
    )
    return compare_means(*sides, "value").iloc[0]


def test_shared_participants_are_paired_and_others_are_not():
    for found, expected in (
        (compared(A, B), stats.ttest_rel(A, B)),
        (compared(A, B[:7]), stats.ttest_rel(A[:7], B[:7])),
        (compared(A, B[:5], 10), stats.ttest_ind(A, B[:5], equal_var=False)),
    ):
        assert [found.p_value, found.ci_low, found.ci_high] == pytest.approx(
            [expected.pvalue, *expected.confidence_interval()]
        )


def test_groups_that_share_two_people_are_tested_on_everybody():
    found = compared(A, B, 6)
    assert (found.difference, found["count"], found.test) == (
        pytest.approx(A.mean() - B.mean()),
        14,
        "partly paired t",
    )


def test_a_difference_between_locations_is_not_taken_for_one_between_levels():
    places = {"a": [0] * 6 + [1] * 2, "b": [0] * 2 + [1] * 6}
    a, b = (
        pd.DataFrame(
            {
                "location": at,
                "participant": [f"{name}{n}" for n in range(8)],
                "value": A / 10 + 100 * np.array(at),
            }
        )
        for name, at in places.items()
    )
    assert abs(compare_means(a, b, "value", strata="location").difference.item()) < 0.2
    nested = compare_means(a[:6], b[2:], "value", strata="location").iloc[0]
    assert nested.difference == pytest.approx(-100, abs=1) and "share no location" in nested.note


def test_an_interval_of_a_share_reaches_as_far_as_wilsons():
    z, wilson = stats.norm.ppf(0.975), stats.binomtest(4, 40).proportion_ci(method="wilson")
    half = z * np.sqrt(0.1 * 0.9 / 40)
    assert bounded_interval(np.array(0.1), half, (0, 1)) == pytest.approx((0.1 - half, wilson.high))


def test_values_without_spread_get_no_interval_and_no_p_value():
    assert compared(A + 0.1, A)[["ci_low", "ci_high", "p_value"]].isna().all()
    assert np.isnan(mean_interval([0.1] * 7)[1:]).all()


def test_holm_adjusts_in_order_of_size():
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.03]), [0.06, np.nan, 0.03, 0.06])


def test_a_long_recording_counts_no_more_than_a_short_one():
    table = pd.DataFrame({"participant": list("aaaab"), "value": [1, 1, 1, 1, 0]})
    assert summarise(table, "value").value.item() == 0.5


def test_intervals_cover_the_truth_when_participants_miss_locations():
    random = np.random.default_rng(0)
    studies, participants, levels = 1500, 8, np.array([0, 5, 10])
    values = (
        levels
        + random.normal(size=(studies, participants, 1))
        + random.normal(size=(studies, participants, 3))
    )
    index = pd.MultiIndex.from_product(map(range, values.shape), names=["study", "participant", "location"])
    table = pd.DataFrame({"value": values.ravel()}, index).reset_index()[random.random(values.size) > 0.2]
    summary = summarise(table, "value", ["study"], strata="location")
    assert 0.93 < ((summary.ci_low < 5) & (summary.ci_high > 5)).mean() < 0.97


def test_values_that_differ_only_by_rounding_are_not_tested():
    a = pd.DataFrame({"participant": list("abcd"), "auc": [0.5, 0.6, 0.7, 0.0]})
    b = a.assign(auc=a["auc"] + np.array([1, 2, 2, 1]) * 1e-15)
    assert compare_means(a, b, "auc")["p_value"].isna().all()
    assert (
        compare_means(a, a.assign(auc=a["auc"] + np.array([1, 2, 2, 1]) * 1e-6), "auc")["p_value"]
        .notna()
        .all()
    )

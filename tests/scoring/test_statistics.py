import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazemodel.scoring.statistics import compare_means, holm, mean_interval, summarise

A, B = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 8))


def test_the_interval_is_students_and_skips_missing_values():
    expected = [A.mean(), *stats.ttest_1samp(A, 0).confidence_interval()]
    assert list(mean_interval(np.append(A, np.nan))) == pytest.approx(expected)
    assert np.isnan(mean_interval([1.0])[1:]).all()


def test_shared_participants_are_paired_and_others_are_not():
    paired = compare_means(pd.Series(A), pd.Series(B)[::-1])
    assert paired.p_value == pytest.approx(stats.ttest_rel(A, B).pvalue)
    apart, welch = (
        compare_means(pd.Series(A), pd.Series(B, range(10, 18))),
        stats.ttest_ind(A, B, equal_var=False),
    )
    assert [apart.p_value, apart.ci_low, apart.ci_high] == pytest.approx(
        [welch.pvalue, *welch.confidence_interval()]
    )


def test_differences_without_spread_get_no_p_value():
    assert np.isnan(compare_means(pd.Series(A + 0.1), pd.Series(A)).p_value)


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

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.search import SearchSettings, analyse_search, search_trials
from gazemodel.scoring.survival import restricted_times
from gazemodel.scoring.tasks import analyse_tasks, principal_components, task_similarity

SCENE = Scene(100, 100, "flat", 50)
SQUARE = np.array([(0, 0), (10, 0), (10, 10), (0, 10)])
REGIONS = [Region("sign", (SQUARE,)), Region("letter", (SQUARE / 2,)), Region("door", (SQUARE + 40,))]


def shares(participants, effect, seed=0):
    random = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(participants), ["a", "b"]], names=["participant", "task"])
    weights = 3 + effect * np.tile(np.eye(2, 5), (participants, 1))
    return pd.DataFrame([random.dirichlet(row) for row in weights], index=index)


def within_tasks(vectors, measure=lambda a, b: np.linalg.norm(a - b)):
    """`vectors` is (participants, tasks, regions)."""
    return np.mean([measure(a[task], b[task]) for a, b in combinations(vectors, 2) for task in (0, 1)])


def test_similarity_follows_the_thesis_and_the_exact_permutation_test():
    table = shares(5, effect=3)
    vectors = table.to_numpy().reshape(5, 2, -1)
    found = task_similarity(table).groupby(["measure", "comparison"]).first()
    pooled = found.loc["distance", "between participants, all tasks"]
    assert pooled["mean"] == pytest.approx(within_tasks(vectors))
    assert found.loc["correlation", "between participants, all tasks"]["mean"] == pytest.approx(
        within_tasks(vectors, lambda a, b: stats.pearsonr(a, b).statistic)
    )
    own = np.linalg.norm(vectors[:, 0] - vectors[:, 1], axis=1)
    low = stats.ttest_1samp(own, 0).confidence_interval().low
    assert found.loc["distance", "between tasks"].ci_low == pytest.approx(low)
    swaps = [
        within_tasks([one[::way] for one, way in zip(vectors, ways, strict=True)])
        for ways in product((1, -1), repeat=5)
    ]
    assert pooled.p_value == pytest.approx(np.mean(np.array(swaps) <= swaps[0] + 1e-12), abs=0.015)


def test_the_permutation_test_works_between_groups_too():
    def p_value(effect):
        table = shares(16, effect)
        return task_similarity(table.iloc[[2 * n + n % 2 for n in range(16)]]).p_value.dropna().iloc[0]

    assert p_value(30) < 0.001 < 0.05 < p_value(0)


def test_principal_components_equal_scikit_learns():
    table = shares(6, effect=5)
    found, pca = principal_components(table), PCA(3)
    np.testing.assert_allclose(found.score.to_numpy().reshape(-1, 3), pca.fit_transform(table.to_numpy()))
    np.testing.assert_allclose(found.explained_share[:3], pca.explained_variance_ratio_)


def test_durations_are_summed_up_per_task_and_none_is_lost():
    fixations = pd.DataFrame(
        {"task": list("aaab"), "participant": list("ppqq"), "duration_ms": [100, 120, 5000, 260]}
    )
    tables = analyse_tasks(fixations)
    first = tables["task_durations"].iloc[0]
    assert (first.mean_ms, first.median_ms, first.participant_mean_ms) == (1740, 120, 2555)
    histogram = tables["task_duration_histogram"].query("fixations > 0")
    assert list(zip(histogram.from_ms, histogram.fixations, strict=True)) == [(100, 2), (1500, 1), (250, 1)]


@pytest.mark.parametrize("x", [5, np.nan])
def test_a_bare_table_gives_reasons_in_place_of_task_results(x):
    fixations = pd.DataFrame({"pano_x": [x, x], "pano_y": [5, 45]})
    tables = analyse_tasks(fixations, analyse_regions(fixations, REGIONS, SCENE)["region_metrics"])
    assert tables["task_durations"].note.item() == "durations are missing"
    assert tables["task_similarity"]["mean"].isna().all()
    assert (tables["task_similarity"].note != "").all()


def search(participant, found_at, **columns):
    """Ten fixations half a second apart, of which one is on the sign."""
    place = np.where(np.arange(10) == found_at, 3.0, 80)
    times = {"start_ms": np.arange(10) * 500, "duration_ms": 450}
    return pd.DataFrame({"participant": participant, "pano_x": place, "pano_y": place} | times | columns)


def test_reaction_time_is_split_at_the_first_fixation_on_the_target():
    fixations = pd.concat([search("a", 3), search("b", 8), search("c", 1), search("d", 2), search("e", 2)])
    trials = pd.DataFrame(
        {"participant": list("abcdef"), "target": "sign", "response_ms": [2100, 3000, 4500, None, 900, 900]}
    ).assign(trial_start_ms=[200, 0, 0, 0, 1000, 0])
    found = search_trials(fixations, trials, REGIONS, SCENE, SearchSettings(max_reaction_ms=4000))
    assert list(found.loc[0, ["reaction_ms", "to_target_ms", "to_response_ms"]]) == [1900, 1300, 600]
    assert list(found.excluded) == [
        "",
        "",
        "",
        "",
        "the response is not after the start",
        "no fixations have these labels",
    ]
    assert list(found.note[1:3]) == ["the target was not fixated", "slower than 4000 ms"]
    assert (list(found.found[:3]), list(found.observed_ms[:4])) == (
        [True, False, True],
        [1900, 3000, 4000, 4000],
    )
    assert (found.to_target_ms[3], found.note[3]) == (1000, "no response time")


def test_trials_within_one_recording_end_where_the_next_begins():
    trials = pd.DataFrame({"target": "sign", "trial_start_ms": [0, 2000]})
    found = search_trials(search("a", 6), trials, REGIONS, SCENE)
    np.testing.assert_array_equal(found.to_target_ms, [np.nan, 1000])
    assert list(found.participant) == ["a", "a"]


def test_conditions_are_compared_over_participants():
    quick, slow = [1, 2, 1, 3, 2], [4, 3, 6, 5, 7]
    fixations = pd.concat(
        search(n, at, task=task, target="sign", response_ms=at * 500 + 300)
        for task, places in {"object": quick, "icon": slow}.items()
        for n, at in enumerate(places)
    )
    trials = search_trials(fixations, None, REGIONS, SCENE)
    test = analyse_search(trials)["search_tests"].set_index("measure").loc["to_target_ms"]
    assert test.rank_sum_p == pytest.approx(
        stats.ttest_rel(*stats.rankdata([quick, slow]).reshape(2, -1)).pvalue
    )
    assert test.p_value == pytest.approx(stats.ttest_rel(quick, slow).pvalue)
    assert (test.difference_ms, test.median_difference_ms) == (-1600, -1500)
    summary = analyse_search(trials, SearchSettings(skip_first_trial=True))["search_summary"]
    assert summary[["trials", "excluded"]][:2].to_numpy().tolist() == [[0, 5], [5, 0]]


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ({"target": ["sing"], "participant": "a"}, '"sing" is not a region'),
        ({"target": ["sign"]}, "give its participant"),
        ({"target": "sign", "participant": ["a", "a"]}, "same fixations as an earlier one"),
        ({}, "no search target"),
    ],
)
def test_unusable_trials_are_refused(trials, message):
    with pytest.raises(InputError, match=message):
        search_trials(pd.concat([search("a", 1), search("b", 1)]), pd.DataFrame(trials), REGIONS, SCENE)


def test_a_trials_start_comes_from_its_fixations_when_not_given():
    trials = pd.DataFrame({"target": ["sign"], "response_ms": 3500})
    found = search_trials(search("a", 6, trial_start_ms=800), trials, REGIONS, SCENE)
    assert (found.reaction_ms.item(), found.to_target_ms.item()) == (2700, 2200)


def test_a_location_without_targets_has_no_trials():
    tables = analyse_search(search_trials(search("a", 6, target=None), None, REGIONS, SCENE))
    assert all(table.empty for table in tables.values())


def test_a_p_that_could_be_no_lower_says_so():
    few, enough = (task_similarity(shares(count, effect=50)).dropna(subset="p_value") for count in (4, 8))
    assert few["p_value"].tolist() == pytest.approx([2 / 16] * 2, abs=0.015)
    assert few["note"].str.contains("cannot be any lower").all() and (enough["note"] == "").all()


def test_a_search_that_often_runs_out_of_time_is_the_slower_one():
    easy, hard = [4, 5, 3, 5, 4, 6, 3, 4], [1, None, 2, None, None, None, None, None]
    fixations = pd.concat(
        search(n, at, task=task, target="sign")
        for task, places in {"easy": easy, "hard": hard}.items()
        for n, at in enumerate(places)
    )
    tables = analyse_search(search_trials(fixations, None, REGIONS, SCENE))
    test = tables["search_tests"].iloc[0]
    assert (test.measure, test.limit_ms, test.found_difference) == ("to_target_ms", 4950, 0.75)
    assert test.difference_ms == pytest.approx(np.mean(easy) * 500 - (1500 + 6 * 4950) / 8)
    assert test.ci_high < 0 and test.found_p < 0.05
    assert tables["search_curves"].query("condition == 'hard'").found_share.tolist() == pytest.approx(
        [1 / 8, 2 / 8, 2 / 8]
    )


def test_pseudo_values_are_the_jackknifes_of_scipys_kaplan_meier_curve():
    random = np.random.default_rng(0)
    needed, ended = random.exponential(8, 120), np.minimum(random.uniform(0, 40, 120), 10)
    time, happened = np.minimum(needed, ended), needed < ended

    def estimates(rows):
        curve = stats.ecdf(stats.CensoredData.right_censored(time[rows], ~happened[rows])).sf
        edges = np.unique([0, *time, 10])
        return np.array([curve.evaluate(edges[:-1]) @ np.diff(edges), 1 - curve.evaluate(10)])

    whole, without = estimates(slice(None)), [estimates(np.arange(120) != n) for n in range(120)]
    found = restricted_times(time, happened, np.zeros(120))[["restricted_ms", "reached"]]
    np.testing.assert_allclose(found.mean(), whole)
    np.testing.assert_allclose(found, 120 * whole - 119 * np.array(without), atol=0.05)


def test_time_to_first_fixation_counts_those_who_never_looked():
    fixations = pd.concat([search("a", 1), search("b", None), search("c", None)])
    summary = analyse_regions(fixations, REGIONS, SCENE)["region_summary"]
    row = summary.query("region == 'letter' and measure == 'time_to_first_ms'").iloc[0]
    assert (row["mean"], row.limit_ms) == (pytest.approx((500 + 2 * 4950) / 3), 4950)


def test_conditions_within_a_recording_stay_apart():
    fixations = pd.concat([search("a", 1, condition="day"), search("a", None, condition="night")])
    tables = analyse_regions(fixations, REGIONS, SCENE)
    for name, column in (("region_metrics", "fixations"), ("region_summary", "mean")):
        rows = tables[name].query("region == 'letter'").drop_duplicates("condition")
        assert (list(rows.condition), list(rows[column] > 0)) == (["day", "night"], [True, False])
    assert tables["region_transitions"].saccades.sum() == 18


def test_a_longer_task_that_begins_the_same_does_not_differ():
    short = pd.concat(search(n, n % 4, task="short")[:4] for n in range(8))
    long = pd.concat(search(n, n % 4, task="long") for n in range(8))
    fixations = pd.concat([short, long])
    found = analyse_tasks(fixations, analyse_regions(fixations, REGIONS, SCENE)["region_metrics"])
    row = found["task_similarity"].query("measure == 'distance' and comparison == 'between tasks'")
    assert row["mean"].item() == 0

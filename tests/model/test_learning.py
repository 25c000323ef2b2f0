import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import levy_stable, norm

from benchmarks.model_intervals import LAWS, coverage, synthetic_saccades
from gazemodel.learning import (
    StableLaw,
    TooFewSaccades,
    fit_stable,
    learn_from_saccades,
    learn_locations,
    learn_model,
    split_threshold,
)
from gazemodel.learning.stored import model_from_json, model_to_dict
from gazemodel.scene import Scene


def s1_location(alpha, beta, gamma, delta):
    return delta - beta * gamma * np.tan(np.pi * alpha / 2)


def drawn(law, count, rng):
    return levy_stable.rvs(*law[:2], loc=s1_location(*law), scale=law[2], size=count, random_state=rng)


def of_amplitudes(amplitudes):
    return learn_from_saccades(
        pd.DataFrame({"amplitude_deg": amplitudes, "previous_bin": 0, "direction_bin": 0})
    )


@pytest.mark.parametrize("law", [(0.7, 0.3, 2, 5), (1.2, -0.6, 1, 0), (1.6, 1, 40, 170), (1.95, 0, 0.5, 2)])
def test_the_density_is_scipys(law):
    x = law[3] + law[2] * np.array([-2, -0.4, 0.33, 3, 12, 60])
    expected = levy_stable.pdf(x, *law[:2], loc=s1_location(*law), scale=law[2])
    assert StableLaw(*law).density(x) == pytest.approx(expected, rel=0.02)


def test_the_normal_and_cauchy_laws_are_special_cases():
    x = np.linspace(-4, 4, 17)
    assert StableLaw(2, 0, 1, 0).density(x) == pytest.approx(norm.pdf(x, scale=2**0.5), abs=1e-6)
    assert StableLaw(1, 0, 1, 0).density(x) == pytest.approx(1 / np.pi / (1 + x**2), abs=1e-5)


@pytest.mark.parametrize("law", [(1.6, 1, 40, 171), (1.1, -0.5, 2, 10), (0.8, 0.4, 0.1, 3)])
def test_a_fit_recovers_its_law(law):
    fit = fit_stable(drawn(law, 5000, np.random.default_rng(1)))
    assert (fit.alpha, fit.beta) == pytest.approx(law[:2], abs=0.07)
    assert (fit.gamma_deg, fit.delta_deg) == pytest.approx(law[2:], abs=0.07 * law[2])


@pytest.mark.parametrize(
    ("short", "long"),
    [((1.8, 0.5, 0.6, 3), (1.5, 1, 2.5, 15)), ((2, 0, 0.79, 2.14), (1.6, 1, 1.43, 6.1))],
    ids=["apart", "overlapping"],
)
def test_both_laws_are_recovered_among_outliers(short, long):
    rng = np.random.default_rng(2)
    amplitudes = np.concatenate([drawn(short, 3000, rng), drawn(long, 2000, rng), rng.uniform(40, 170, 100)])
    model = of_amplitudes(amplitudes[(amplitudes > 0) & (amplitudes < 180)])
    for fit, truth in ((model.short, short), (model.long, long)):
        assert fit.alpha == pytest.approx(truth[0], abs=0.2)
        assert (fit.gamma_deg, fit.delta_deg) == pytest.approx(truth[2:], rel=0.12)
    assert short[3] < model.threshold_deg < long[3]
    assert model.short_share == pytest.approx(0.6, abs=0.04)
    x = np.arange(0.01, 400, 0.02)
    assert model.density(x).sum() * 0.02 == pytest.approx(1, abs=0.01)


def test_outliers_do_not_become_the_long_cluster():
    rng = np.random.default_rng(3)
    amplitudes = np.concatenate([rng.normal(3, 0.7, 490), rng.normal(9, 1.5, 490), rng.uniform(100, 180, 20)])
    assert 4 < split_threshold(amplitudes) < 6


def test_each_state_learns_its_own_directions():
    """Short saccades turn left by a right angle, and long ones reverse."""
    rng, scene = np.random.default_rng(4), Scene(20_000, 20_000, "flat", 170)
    is_long = rng.random(1500) < 0.5
    bearings = np.cumsum(np.where(is_long, np.pi, np.pi / 2))
    sizes_px = np.where(is_long, rng.normal(12, 2, 1500), rng.normal(2, 0.4, 1500)) * scene.px_per_deg
    x, y = np.cumsum([sizes_px * np.cos(bearings), -sizes_px * np.sin(bearings)], axis=1)
    model = learn_model(pd.DataFrame({"pano_x": x, "pano_y": y}), scene)
    assert model.short.transitions[[0, 4, 8, 12], [4, 8, 12, 0]].min() > 0.9
    assert model.long.transitions[[0, 4, 8, 12], [8, 12, 0, 4]].min() > 0.9


@pytest.mark.parametrize(
    ("amplitudes", "cause"), [(np.arange(29.0), "too few saccades"), (np.full(100, 5.0), "cannot be split")]
)
def test_too_little_to_learn_from_is_refused(amplitudes, cause):
    with pytest.raises(TooFewSaccades, match=cause):
        of_amplitudes(amplitudes)


@given(st.lists(st.floats(0, 180).map(lambda value: round(value, 1)), min_size=30, max_size=60))
def test_any_amplitudes_give_a_model_that_can_be_stored_or_a_refusal(amplitudes):
    try:
        model = of_amplitudes(amplitudes)
    except TooFewSaccades:
        assert len(set(amplitudes)) < len(amplitudes)
        return
    again = model_from_json(json.dumps(model_to_dict(model), allow_nan=False))
    assert again.short.delta_deg - 1e-9 <= again.threshold_deg <= again.long.delta_deg + 1e-9


@pytest.mark.parametrize("short_count", [1600, 1800])
def test_rare_long_saccades_are_a_cluster_and_the_short_ones_stay_whole(short_count):
    rng = np.random.default_rng(5)
    short, long = drawn((1.9, 0, 0.6, 3), short_count, rng), drawn((1.7, 0.5, 2, 14), 2000 - short_count, rng)
    model = of_amplitudes(np.concatenate([short, long, rng.uniform(0, 180, 40)]).clip(0.1, 180))
    assert model.short.saccade_count == pytest.approx(short_count, rel=0.02)
    assert (model.short.delta_deg, model.long.delta_deg) == pytest.approx((3, 14), rel=0.05)


def test_outliers_do_not_become_the_tail_of_the_short_law():
    rng = np.random.default_rng(6)
    short, long = drawn((2, 0, 0.79, 2.14), 2400, rng), drawn((1.6, 1, 1.43, 6.1), 1600, rng)
    amplitudes = np.concatenate([short, long, rng.uniform(20, 60, 80)])
    fit = of_amplitudes(amplitudes[(amplitudes > 0) & (amplitudes < 180)]).short
    assert (fit.alpha, fit.gamma_deg) == pytest.approx((2, 0.79), rel=0.12)


def directed(count, horizontal_share, rng):
    level = rng.choice([0, 8], count)
    bins = np.where(rng.random(count) < horizontal_share, level, level + rng.integers(1, 8, count))
    amplitudes = LAWS["two kinds"](rng, rng.random(count) < 0.5)
    return pd.DataFrame(
        {"amplitude_deg": amplitudes, "previous_bin": np.roll(bins, 1), "direction_bin": bins}
    )


def test_few_saccades_keep_their_own_directions_whatever_the_other_locations_do():
    rng = np.random.default_rng(7)
    tables = {f"street {n}": directed(140, 0.9, rng) for n in range(4)} | {"square": directed(4000, 0.2, rng)}
    shares = [model.horizontal_share for model in learn_locations(tables)[1].values()]
    assert (np.mean(shares[:4]), shares[4]) == pytest.approx((0.9, 0.2), abs=0.06)


def test_a_location_like_the_others_borrows_their_directions():
    rng = np.random.default_rng(8)
    truth = rng.dirichlet(np.full(16, 0.5), 16)

    def chain(count):
        bins = [0]
        for _ in range(count):
            bins.append(rng.choice(16, p=truth[bins[-1]]))
        return directed(count, 0, rng).assign(previous_bin=bins[:-1], direction_bin=bins[1:])

    few = chain(140)
    models = learn_locations({"few": few, "many": chain(4000)})[1]["few"], learn_from_saccades(few)
    helped, alone = (np.abs(model.long.transitions - truth).sum() for model in models)
    assert helped < alone / 2


@pytest.mark.parametrize(("law", "expected"), [("two kinds", True), ("one kind", False)])
@pytest.mark.parametrize("each", [30, 600])
def test_it_says_whether_there_are_two_kinds_of_saccade(law, expected, each):
    table = synthetic_saccades(LAWS[law], 10, each, np.random.default_rng(9))
    assert learn_from_saccades(table).two_kinds is expected


def test_the_intervals_hold_the_truth():
    held = coverage(LAWS["two kinds"], people=4, each=80, runs=15).drop(("both", "two_kinds"))
    assert held.min() > 0.85
    assert held.mean() > 0.95


def test_the_intervals_are_over_participants():
    rng = np.random.default_rng(10)
    table = pd.concat(
        [directed(400, share, rng).assign(participant=share) for share in (0.1, 0.3, 0.5, 0.7, 0.9)]
    )
    mixed = table.assign(participant=rng.permutation(table["participant"]))
    unlike, alike = (np.ptp(learn_from_saccades(one).intervals["horizontal_share"]) for one in (table, mixed))
    assert unlike > 3 * alike
    assert learn_from_saccades(table.query("participant < 0.4")).parameters()["ci_low"].isna().all()

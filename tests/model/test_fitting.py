from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from gazemodel.errors import InputError
from gazemodel.learning import saccades, thesis_model
from gazemodel.simulation import (
    FitSettings,
    SimulationSettings,
    Variant,
    ViewedScene,
    fit_preferences,
    free_viewing_model,
    is_oracle,
    prepare_scene,
    simulate,
    variant_label,
)
from gazemodel.simulation.comparison import ComparisonSettings, Location, compare, learn_fold
from gazemodel.simulation.held_out import held_out_bits, model_transfer, pool_bits
from gazemodel.simulation.shift_cues import CUES

SLIGHT = FitSettings(saccades=500, alternatives=9, rounds=1, round_fixations=200)


def readers(poster, people, fixations, seed=0):
    """People who hop about, mostly sideways, are drawn to text and dwell twice as long on it."""
    rng, (_, scene, mask), rows = np.random.default_rng(seed), poster, []
    for person in range(people):
        gaze = scene.centre_px
        for _ in range(fixations):
            options = gaze + rng.normal(size=(300, 2)) * rng.choice([20, 90], (300, 1)) * [1, 0.5]
            options = options[scene.contains(options)]
            odds = 1 + 9 * mask[scene.pixel_index(options)]
            gaze = rng.choice(options, p=odds / odds.sum())
            rows.append(
                (f"p{person}", *gaze, rng.lognormal(np.log(200), 0.3) * (1 + mask[scene.pixel_index(gaze)]))
            )
    return pd.DataFrame(rows, columns=["participant", "pano_x", "pano_y", "duration_ms"])


@pytest.fixture(scope="module")
def crowd(poster):
    return readers(poster, 150, 12)


@pytest.fixture(scope="module")
def few(poster):
    return readers(poster, 3, 22)


def differences(fit, flat, poster, crowd, settings=SimulationSettings()):
    table = simulate(flat, replace(thesis_model(), fitted={"mask": fit}), 400, 12, settings=settings)
    ours, theirs = (saccades(one, flat.scene) for one in (table, crowd))
    turns = [np.bincount(one["direction_bin"], minlength=16) / len(one) for one in (ours, theirs)]
    hits = [
        poster[2][flat.scene.pixel_index(one[["pano_x", "pano_y"]].to_numpy())].mean()
        for one in (table, crowd)
    ]
    amplitudes = ks_2samp(ours["amplitude_deg"], theirs["amplitude_deg"]).statistic
    return np.array([amplitudes, np.abs(turns[0] - turns[1]).sum() / 2, abs(hits[0] - hits[1])]), table


def test_the_fitted_variant_behaves_like_the_people_it_was_fitted_to(flat, poster, crowd):
    fit = fit_preferences(
        [ViewedScene("a", flat, crowd)], "mask", FitSettings(rounds=6, round_fixations=4000)
    )
    gaps, table = differences(fit, flat, poster, crowd)
    assert gaps.max() < 0.05
    assert fit.durations.text_factor > 1.6
    assert table["duration_ms"].median() == pytest.approx(crowd["duration_ms"].median(), rel=0.08)


def test_calibration_undoes_what_choosing_among_few_candidates_distorts(flat, poster, crowd):
    scarce, place = SimulationSettings(candidates=12), [ViewedScene("a", flat, crowd)]
    raw, calibrated = (
        differences(
            fit_preferences(place, "mask", FitSettings(rounds=n, round_fixations=4000), scarce),
            flat,
            poster,
            crowd,
            scarce,
        )[0]
        for n in (0, 12)
    )
    assert calibrated.max() < raw.max() / 1.5


def test_the_shipped_fit_weighs_every_cue_for_both_sources_of_text():
    fitted = free_viewing_model().fitted
    assert {source: tuple(fit.weights) for source, fit in fitted.items()} == dict.fromkeys(
        ("mask", "detector"), tuple(CUES)
    )


def test_a_code_picks_its_amplitudes_and_angles():
    generic, specific = thesis_model(), free_viewing_model()
    mixed, uniform = (Variant.from_code(code).model(generic, specific) for code in ("g-s-p", "S-U-N"))
    assert mixed.long.gamma_deg == generic.long.gamma_deg
    assert (mixed.long.transitions == specific.long.transitions).all()
    assert uniform.long.gamma_deg == specific.long.gamma_deg
    assert uniform.long.transitions == pytest.approx(1 / 16)
    assert [variant_label(code) for code in ("S-S-P", "fitted-A")] == ["S-S-P (oracle)", "fitted-A"]
    with pytest.raises(InputError, match="no model variant 'U-S-P'"):
        ComparisonSettings(("U-S-P",))


def test_the_first_manuals_name_for_a_viewed_scene_still_works(flat, few):
    result = compare([Location("a", flat, few)], ComparisonSettings(("S-U-N",), repeats=1))
    assert len(result.fixations) == len(few)


def test_an_oracle_is_never_asked_for_alone():
    assert ComparisonSettings(("fitted-P",)).variants == ("fitted-A", "fitted-P")


def test_nothing_of_a_person_reaches_their_own_observers(flat, few):
    settings = ComparisonSettings(("G-G-N", "S-S-P", "fitted-P"), repeats=2, fit=SLIGHT)
    changed = few.copy()
    own = changed["participant"] == "p1"
    changed.loc[own, ["pano_x", "pano_y", "duration_ms"]] *= 0.5
    before, after = (compare([ViewedScene("a", flat, table)], settings).fixations for table in (few, changed))
    matched = before["participant"] == "p1"
    pd.testing.assert_frame_equal(before[matched], after[matched])
    moved = (before["pano_x"] != after["pano_x"])[~matched]
    assert moved.groupby(before["source"]).mean().min() > 0.9


def test_each_scanpath_has_observers_of_its_length_whatever_the_order(flat, few):
    people = few.assign(task="free viewing").drop([0, 1])
    people.loc[30, ["pano_x", "pano_y"]] = np.nan
    places = [ViewedScene("a", flat, people), ViewedScene("b", flat, few.iloc[::-1])]
    settings = ComparisonSettings(("G-U-N", "fitted-P", "Itti-Koch"), repeats=2, fit=SLIGHT)
    forwards, backwards = (
        compare(order, settings).fixations.query("location == 'a'") for order in (places, places[::-1])
    )
    pd.testing.assert_frame_equal(forwards.reset_index(drop=True), backwards.reset_index(drop=True))
    lengths = forwards.groupby(["source", "participant", "observer"]).size()
    assert lengths.tolist() == [20, 20, 21, 21, 22, 22] * 3


def test_what_cannot_be_cross_validated_is_left_out_with_its_reason(flat, few):
    places = [
        ViewedScene("busy", flat, few),
        ViewedScene("lonely", flat, few[few["participant"] == "p0"]),
        ViewedScene("brief", flat, few.groupby("participant").head(6)),
        ViewedScene("lost", flat, few.assign(pano_x=np.nan)),
    ]
    result = compare(places, ComparisonSettings(("G-U-N", "S-U-N", "G-U-A"), repeats=1))
    simulated = result.fixations.groupby("location")["source"].agg(set).to_dict()
    assert simulated == {"busy": {"G-U-N", "S-U-N"}, "lonely": {"G-U-N"}, "brief": {"G-U-N"}}
    notes = "\n".join(result.notes)
    assert "lonely: S-U-N left out, since only one participant" in notes
    assert "as few as 10 saccades here" in notes
    assert "busy: G-U-A left out, since there is no text detector" in notes
    assert "lost: no model was simulated" in notes


def test_the_people_of_one_location_fall_in_different_folds(flat, few):
    places = [
        ViewedScene(name, flat, few.iloc[:2].assign(participant=pair))
        for name, pair in (("x", [1, 3]), ("y", [2, 4]))
    ]
    assert learn_fold(places, 0, ComparisonSettings((), folds=2)).held_out == {"1", "2"}


def test_the_third_letter_is_the_reward_and_the_fourth_is_sight(flat, poster, few):
    codes = "S-S-N", "S-S-P", "S-S-P-P"
    assert [(one.reward, one.sight) for one in map(Variant.from_code, codes)] == [
        (None, None),
        ("mask", None),
        ("mask", "mask"),
    ]
    assert list(map(is_oracle, ("S-S-N-P", "S-S-A-A", "people"))) == [True, False, False]
    table = compare([ViewedScene("a", flat, few)], ComparisonSettings(codes, repeats=15)).fixations
    hits = (
        pd.Series(poster[2][flat.scene.pixel_index(table[["pano_x", "pano_y"]].to_numpy())])
        .groupby(table["source"])
        .mean()
    )
    assert hits["S-S-P-P"] > max(1.1 * hits["S-S-P"], 1.3 * hits["S-S-N"])


def test_own_variants_and_maps_join_the_comparison(flat, few):
    still = replace(thesis_model(), drift_per_patch=0, feeding_rate=1e4)
    own = (
        Variant.named("still", "S-S-N", still),
        Variant.named("flighty", "S-S-P", settings=SimulationSettings(("feeding",))),
    )
    left = np.zeros((30, 40))
    left[:, :10] = 1
    table = compare(
        [ViewedScene("a", flat, few, {"left": left})], ComparisonSettings(("S-S-N",), own_variants=own)
    ).fixations
    sizes = {
        name: saccades(rows, flat.scene)["amplitude_deg"].median() for name, rows in table.groupby("source")
    }
    assert sizes["still"] == pytest.approx(still.short.delta_deg, rel=0.1)
    assert sizes["flighty (oracle)"] > 1.3 * sizes["S-S-N"]
    assert table.query("source == 'left'")["pano_x"].max() < 110
    with pytest.raises(InputError, match="name of a built-in source"):
        Variant.named("People")


def test_held_out_bits_find_the_cue_that_people_follow(street):
    image, scene, mask = street
    prepared = prepare_scene(np.full_like(image, 110), scene, detected_text=mask.astype(np.float32))
    fit = replace(free_viewing_model().fitted["detector"], weights={"text": 4.0})
    people = simulate(prepared, replace(thesis_model(), fitted={"detector": fit}), 6, 150)
    places = [ViewedScene("a", prepared, people)]
    settings = ComparisonSettings(("fitted-A",), folds=2, fit=replace(SLIGHT, rounds=0))
    tables = pool_bits(
        [held_out_bits(places[0], [learn_fold(places, n, settings) for n in (0, 1)], settings)], 2
    )
    gains, bits = (
        tables[name].query("location == 'overall'").set_index(by)
        for name, by in (("cue_gains", "cues"), ("likelihood", "source"))
    )
    assert gains.loc["text", "bits"] > 0.1 > gains["bits"].drop("text").max()
    assert bits.loc["fitted-A", "over_bias_ci_low"] > 2
    assert bits.loc["fitted-A", "bits"] - bits.loc["position bias", "bits"] == pytest.approx(
        bits.loc["fitted-A", "bits_over_bias"]
    )


def test_a_locations_model_does_best_where_it_was_learned(flat, poster):
    people = readers(poster, 6, 60)
    upright = people.assign(pano_x=people["pano_y"], pano_y=people["pano_x"] * 0.7)
    places = [ViewedScene("level", flat, people), ViewedScene("upright", flat, upright)]
    folds = [learn_fold(places, n, ComparisonSettings(("S-S-N",), folds=3)) for n in range(3)]
    table = model_transfer({one.name: saccades(one.fixations, flat.scene) for one in places}, folds)[
        "model_transfer"
    ]
    assert ((table["bits"] > 0) == (table["learned_at"] == table["location"])).all()

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, levy_stable

from gazemodel.errors import InputError
from gazemodel.learning import GazeModel, ShiftLaw, learn_model, saccades, thesis_model
from gazemodel.maps.itti_koch import itti_koch_saliency, saliency_scene
from gazemodel.scene import Scene
from gazemodel.scene.packing import packed
from gazemodel.scoring.relaxation import RelaxationMap
from gazemodel.simulation import PRESETS, TASKS, SimulationSettings, Task, prepare_scene, simulate, trace_step
from gazemodel.simulation.landscape import build_landscape

BLIND = SimulationSettings(("proto-objects",), candidates=1)
STRIDING = GazeModel(ShiftLaw(2, 0, 0.7, 2), ShiftLaw(1.6, 1, 4, 20), 6)


def run(
    prepared, without=(), task="search", model=None, observers=80, fixations=20, preset="thesis", **options
):
    options = {"settings": replace(PRESETS[preset], without=without), "variant": "thesis"} | options
    return simulate(prepared, model, observers, fixations, task, **options)


def points(table):
    return table[["pano_x", "pano_y"]].to_numpy()


def on_text(table, place):
    return RelaxationMap(place[2], place[1]).hits(points(table))[:, 3].mean()


def near(table, centres_px, radius_px=25):
    return np.linalg.norm(points(table)[:, None] - centres_px, axis=-1) < radius_px


@pytest.fixture(scope="module")
def sphere():
    return prepare_scene(
        np.zeros((90, 180, 3), np.uint8), Scene(180, 90, "equirectangular", 360), detector=None
    )


def test_with_one_candidate_amplitudes_follow_the_stable_law(sphere):
    table = run(
        sphere, model=STRIDING, observers=100, settings=replace(BLIND, without=("proto-objects", "feeding"))
    )
    truth = levy_stable.rvs(1.6, 1, loc=20 - 4 * np.tan(0.8 * np.pi), scale=4, size=20_000, random_state=0)
    assert kstest(saccades(table, sphere.scene)["amplitude_deg"], truth[truth < 180]).statistic < 0.035


def test_directions_follow_the_transition_matrix(flat):
    law = ShiftLaw(2, 0, 0.05, 1, np.roll(np.eye(16), 3, axis=1))
    shifts = saccades(run(flat, model=GazeModel(law, law, 1), settings=BLIND), flat.scene).query(
        "previous_bin >= 0"
    )
    assert ((shifts["direction_bin"] - shifts["previous_bin"]) % 16 == 3).mean() > 0.99
    assert shifts["direction_bin"].nunique() == 16


def test_runs_of_feeding_are_as_long_as_equation_3_6_says(sphere):
    shifts = saccades(run(sphere, model=STRIDING, fixations=60, settings=BLIND), sphere.scene)
    mean_run = sum(np.exp(-n * (n + 1) / 2 / 4) for n in range(1, 30))
    assert (shifts["amplitude_deg"] < 6).mean() == pytest.approx(mean_run / (1 + mean_run), abs=0.02)


def test_a_search_finds_more_text_than_free_viewing(flat, poster, turn, street):
    for prepared, place in ((flat, poster), (turn, street)):
        found = on_text(run(prepared, fixations=12), place)
        assert found > on_text(run(prepared, task="free", fixations=12), place) + 0.03


def test_a_searcher_who_soon_returns_to_old_signs_finds_fewer(turn, street):
    signs = cv2.connectedComponents(np.roll(street[2], 20, axis=1).astype(np.uint8))[1]

    def found(table):
        table["sign"] = signs[turn.scene.pixel_index(points(table) + np.array([20, 0]))]
        return table.query("sign > 0").groupby("participant")["sign"].nunique().sum()

    impatient = run(turn, fixations=30, settings=replace(PRESETS["thesis"], patience=1))
    assert found(run(turn, fixations=30)) > 1.1 * found(impatient)


def test_reward_and_sight_are_separate(flat, poster):
    blind, paid, seeing = (
        on_text(run(flat, off), poster) for off in (("objects", "reward"), ("objects",), ("reward",))
    )
    assert blind + 0.01 < paid < seeing - 0.03


def sideways(scale):
    """Short saccades go anywhere. Nine in ten of the long ones are horizontal."""
    directions = np.where(np.arange(16) % 8, 0.1 / 14, 0.45)
    long = ShiftLaw(1.8, 0.5, 1.2 * scale, 6 * scale, np.tile(directions, (16, 1)))
    return GazeModel(ShiftLaw(2, 0, 0.3 * scale, 1.5 * scale), long, 3 * scale, feeding_rate=2.5)


@pytest.mark.parametrize(
    ("place", "task", "scale"), [("flat", "search", 1), ("turn", "free", 1), ("turn", "search", 2)]
)
def test_observers_keep_to_their_laws_unless_they_take_the_best_candidate(request, place, task, scale):
    prepared, model = request.getfixturevalue(place), sideways(scale)
    places_deg = np.linspace(0, 180, 20_000)
    below = np.cumsum(model.density(places_deg)) * places_deg[1]

    def distances(preset):
        shifts = saccades(run(prepared, (), task, model, 30, 30, preset), prepared.scene)
        long = shifts[shifts["amplitude_deg"] > model.threshold_deg]
        amplitudes = kstest(shifts["amplitude_deg"], lambda x: np.interp(x, places_deg, below)).statistic
        return amplitudes, abs((long["direction_bin"] % 8 == 0).mean() - 0.9)

    assert max(distances("default")) < 0.06 < 0.12 < max(distances("thesis"))


def test_learning_from_the_observers_gives_back_their_model(turn):
    truth = sideways(2)
    found = learn_model(run(turn, (), "search", truth, 40, 40, "default"), turn.scene).parameters()
    inside = truth.parameters()["value"].between(found["ci_low"], found["ci_high"])
    assert inside[found["parameter"] != "beta"].all()
    assert found.set_index(["state", "parameter"]).eval("ci_high - ci_low")["long", "delta_deg"] < 2


@pytest.mark.parametrize("variant", ["thesis", "fitted", "itti-koch"])
def test_nobody_looks_where_the_panorama_is_empty(street, variant):
    image, scene, mask = street
    unseen = np.zeros(scene.shape, bool)
    unseen[:40] = unseen[:, 200:290] = True
    scene = replace(scene, unseen=packed(unseen))
    prepared = prepare_scene(image * ~unseen[..., None], scene, mask, detector=None)
    table = run(prepared, task="free", variant=variant, observers=30, preset="default")
    assert not unseen[scene.pixel_index(points(table))].any()


@pytest.mark.parametrize("level", ["objects", "value", "proto-objects"])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_search_needs_this_level(flat, poster, level, preset):
    assert (
        on_text(run(flat, (level,), preset=preset), poster) < on_text(run(flat, preset=preset), poster) - 0.06
    )


def test_saliency_draws_gaze_where_no_object_is_known(flat):
    with_it, without = (
        flat.saliency[flat.cells(points(run(flat, off)))].mean()
        for off in (("objects",), ("objects", "saliency"))
    )
    assert with_it > 2 * without


def test_inhibition_of_return_spreads_gaze_over_more_patches(flat, balls_px):
    def visited(*off):
        table = run(flat, ("objects", "value", *off))
        return near(table, balls_px).reshape(80, 20, -1).any(axis=1).sum(axis=1).mean()

    assert visited() > visited("inhibition") + 0.5


def test_foveation_favours_the_nearer_of_two_equal_patches():
    mask = np.zeros((300, 400), bool)
    mask[145:155, 245:255] = mask[145:155, 25:35] = True
    prepared = prepare_scene(
        np.zeros((300, 400, 3), np.uint8), Scene(400, 300, "flat", 32), mask, detector=None
    )

    def nearer_share(*off):
        trace = trace_step(prepared, settings=SimulationSettings(("feeding", *off)))
        return (trace.interest_points_deg[:, 0] > 0).mean()

    assert nearer_share() > nearer_share("foveation") + 0.1


def test_a_better_payoff_makes_longer_stays(flat):
    def short_share(without=(), task="search"):
        return (saccades(run(flat, without, task, fixations=10), flat.scene)["amplitude_deg"] < 3).mean()

    unpaid = replace(TASKS["search"], text_payoff=1)
    assert short_share() > short_share(task=unpaid) + 0.05
    assert short_share(task=unpaid) > short_share(("feeding",)) + 0.3


def test_a_search_for_people_goes_to_faces_and_one_for_text_shuns_them(flat):
    faces = np.zeros_like(flat.faces)
    faces[flat.cells(np.stack(np.meshgrid(np.arange(240, 265), np.arange(140, 165)), -1))] = 1
    peopled, people = replace(flat, faces=faces), Task(True, 0.15, 0.15, 0.7, -50, 100)
    sought, shunned = (
        near(run(peopled, task=task, fixations=6), [[252, 152]]).mean() for task in (people, "search")
    )
    assert sought > shunned + 0.3


def test_patches_out_of_view_draw_no_flight():
    scene, mask = Scene(360, 90, "equirectangular", 360), np.zeros((90, 360), bool)
    mask[42:48, 250:256] = True
    prepared = prepare_scene(np.zeros((90, 360, 3), np.uint8), scene, mask, detector=None)
    limited, whole = (
        run(
            prepared,
            model=STRIDING,
            fixations=1,
            start_px=(180, 45),
            settings=replace(PRESETS["thesis"], view_deg=view),
        )
        for view in ((60, 46), None)
    )
    assert abs(limited["pano_x"].median() - 180) < 10 < 30 < whole["pano_x"].median() - 180


def test_a_sign_across_the_seam_is_one_patch(turn):
    patches = build_landscape(turn, TASKS["search"], "mask", SimulationSettings(("saliency",))).patches
    assert len(patches.centres_px) == 7
    assert turn.scene.distance_deg(patches.centres_px, np.array([-0.5, 65.5])).min() < 0.1
    assert np.sqrt(patches.covariances_deg2[:, 0, 0]) == pytest.approx(8 / 12**0.5, rel=0.03)


@pytest.mark.parametrize(
    ("variant", "task"), [("thesis", "search"), ("fitted", "free"), ("itti-koch", "free")]
)
def test_rolling_a_panorama_changes_no_score(turn, street, variant, task):
    image, scene, mask = street
    rolled = np.roll(image, 200, axis=1), scene, np.roll(mask, 200, axis=1)
    curves = [
        RelaxationMap(place[2], scene)
        .hits(points(run(prepared, task=task, variant=variant, observers=200, start_px=(start, 80))))
        .mean(axis=0)
        for prepared, place, start in (
            (turn, street, 5),
            (prepare_scene(*rolled, detector=None), rolled, 205),
        )
    ]
    assert curves[0] == pytest.approx(curves[1], abs=0.03)


def test_the_control_visits_salient_places_in_order(flat, balls_px):
    saliency = np.zeros_like(flat.saliency)
    saliency[flat.cells(balls_px)] = [0.5, 0.9, 0.6, 1, 0.7]
    saliency[flat.cells(balls_px[3] + [20, 0])] = 0.95  # Inhibited along with the first winner.
    table = run(replace(flat, saliency=saliency), variant="itti-koch", observers=1, fixations=5)
    assert points(table) == pytest.approx(balls_px[[3, 1, 4, 2, 0]], abs=2)


@pytest.mark.parametrize(
    "scene",
    [
        Scene(64, 48, "flat", 2),
        Scene(300, 20, "cylindrical", 220),
        Scene(400, 60, "equirectangular", 400, horizon_offset_px=40),
        Scene(120, 60, "equirectangular", 360),
    ],
)
@pytest.mark.parametrize("variant", ["thesis", "fitted", "itti-koch"])
def test_observers_stay_on_any_picture(scene, variant):
    image = np.random.default_rng(0).integers(0, 255, (*scene.shape, 3), np.uint8)
    table = run(prepare_scene(image, scene, detector=None), task="free", variant=variant, observers=5)
    assert len(table) == 100
    assert (points(table) >= -0.501).all()
    assert (points(table) <= np.array(scene.shape[::-1]) - 0.499).all()


def test_the_seed_settles_the_result(flat):
    pd.testing.assert_frame_equal(run(flat, observers=3), run(flat, observers=3))
    assert not run(flat, observers=3).equals(run(flat, observers=3, seed=1))


def test_a_traced_step_is_the_simulated_one(flat):
    for preset, settings in PRESETS.items():
        trace = trace_step(flat, step=4, seed=5, settings=settings)
        table = run(flat, observers=1, fixations=4, seed=5, preset=preset)
        assert trace.gaze_px == pytest.approx(points(table)[2])
    assert trace.candidates_deg[trace.expected_rewards.argmax()] == pytest.approx(
        trace.path_deg[-1], abs=1e-3
    )


def test_the_expected_reward_is_equation_3_17(flat):
    trace = trace_step(flat, thesis_model(), settings=SimulationSettings(("value", "feeding")))
    squared = ((trace.candidates_deg[:, None] - trace.interest_points_deg) ** 2).sum(axis=-1)
    rewards = np.exp(-squared / 2 / (24 / 8 / 2) ** 2).sum(axis=1)
    assert trace.expected_rewards / trace.expected_rewards.max() == pytest.approx(
        rewards / rewards.max(), abs=1e-4
    )


def test_a_mask_of_another_shape_is_refused(poster):
    with pytest.raises(InputError, match="mask is 300x300"):
        prepare_scene(*poster[:2], np.zeros((300, 300), bool))


def test_a_saliency_map_at_hand_is_used_as_the_one_computed(poster, flat):
    image, scene, _ = poster
    saliency = itti_koch_saliency(image, scene, saliency_scene(scene))
    given, halved = (prepare_scene(*poster, detector=None, saliency=one) for one in (saliency, saliency / 2))
    assert np.array_equal(given.cue_tables["mask"], flat.cue_tables["mask"])
    assert np.allclose(halved.saliency, flat.saliency / 2, atol=1e-3)

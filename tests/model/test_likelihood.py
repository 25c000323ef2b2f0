from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gazemodel.learning import saccades
from gazemodel.scene import Scene
from gazemodel.scene.packing import packed
from gazemodel.simulation import ViewedScene, free_viewing_model, likelihood, prepare_scene, simulate
from gazemodel.simulation.bias import learn_biases
from gazemodel.simulation.density import FixationDensity
from gazemodel.simulation.history import History, landings


def table_of(points_px, **labels):
    return pd.DataFrame(points_px, columns=["pano_x", "pano_y"]).assign(**labels)


def everywhere(scene, width_px):
    """A point in each cell of a grid, and the cell's share of the area."""
    grid = scene.resized(width_px)
    cells = np.stack(np.meshgrid(np.arange(grid.width_px), np.arange(grid.height_px)), axis=-1).reshape(-1, 2)
    cells = cells + np.random.default_rng(0).uniform(-0.49, 0.49, cells.shape)
    return grid.rescaled(cells, scene).astype(np.float32), grid.pixel_areas().ravel()


@pytest.fixture(scope="module")
def places(flat, turn, street):
    image, scene, mask = street
    unseen = np.zeros(scene.shape, bool)
    unseen[:50] = True
    others = {
        "sweep": replace(scene, projection="cylindrical", width_deg=200),
        "stitched": replace(scene, unseen=packed(unseen)),
    }
    sphere = Scene(720, 360, "equirectangular", 360)
    return {"flat": flat, "turn": turn} | {
        **{name: prepare_scene(image, one, mask, detector=None) for name, one in others.items()},
        "sphere": prepare_scene(
            np.resize(image, (360, 720, 3)), sphere, np.resize(mask, (360, 720)), detector=None
        ),
    }


@pytest.mark.parametrize("place", ["flat", "turn", "sweep", "stitched", "sphere"])
def test_the_density_sums_to_one(places, place):
    prepared = places[place]
    path = simulate(prepared, observers=1, fixations=5)
    if place == "sphere":
        path["pano_y"] -= 110  # Towards the pole.
    history = landings(path, prepared.scene).history[np.array([0, 3])]
    points_px, areas = everywhere(prepared.scene, 512 if place == "flat" else 1440)
    near = areas > 0
    density = FixationDensity(prepared, "mask", [free_viewing_model().fitted["mask"]])
    assert density.ratios(history, points_px[near][None])[0] @ areas[near] == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize("place", ["flat", "turn"])
def test_the_density_of_a_first_fixation_sums_to_one(places, place):
    points_px, areas = everywhere(places[place].scene, 200 if place == "flat" else 250)
    bits = likelihood(places[place], table_of(points_px, participant=range(len(areas))))["bits"]
    assert 2**bits @ areas == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("candidates", [2, 64])
def test_it_is_the_density_of_what_observers_do(flat, candidates):
    fit = replace(free_viewing_model().fitted["mask"], candidates=candidates)
    model, start_px = replace(free_viewing_model(), fitted={"mask": fit}), (150.0, 120.0)
    landed = simulate(flat, model, observers=20_000, fixations=1, start_px=start_px)
    points_px, areas = everywhere(flat.scene, 400)
    ratios = FixationDensity(flat, "mask", [fit]).ratios(
        History.at_start(np.array([start_px])), points_px[None]
    )
    edges = [np.linspace(-0.5, 399.5, 11), np.linspace(-0.5, 299.5, 7)]
    expected = np.histogram2d(*points_px.T, edges, weights=ratios[0, 0] * areas)[0]
    seen = np.histogram2d(landed["pano_x"], landed["pano_y"], edges)[0] / len(landed)
    assert np.abs(seen - expected).sum() / 2 < 0.03


def test_a_fixation_is_predicted_from_its_own_past_alone(flat):
    table = simulate(flat, observers=3, fixations=8)
    bits = likelihood(flat, table)["bits"]
    assert likelihood(flat, table.iloc[8:13])["bits"].to_numpy() == pytest.approx(bits[8:13], abs=0.02)
    mixed = table.iloc[np.argsort(table.index % 8, kind="stable")]
    assert likelihood(flat, mixed)["bits"].sort_index().to_numpy() == pytest.approx(bits, abs=0.02)
    assert (
        bits.mean()
        > likelihood(flat, table.assign(pano_x=399 - table["pano_x"][::-1].to_numpy()))["bits"].mean() + 1
    )


def test_every_fixation_on_the_picture_has_bits_and_no_other(turn):
    points_px = [(10, 80), (10, 80), (np.nan, np.nan), (370, 79), (5, 500), (715, 1)]
    bits = likelihood(turn, table_of(points_px))["bits"]
    assert np.isfinite(bits).tolist() == [True, True, False, True, False, True]
    assert bits.min() > -40
    assert likelihood(turn, table_of(points_px)[2:3])["bits"].isna().all()


def test_the_memory_of_headings_crosses_seams_and_gaps(turn):
    yaw_deg = np.array([170, 190, 230, 215, 250])
    table = table_of(turn.scene.from_angles_deg(yaw_deg, np.zeros(5)), after_gap=[0, 0, 0, 1, 0])
    made = landings(table, turn.scene)
    assert made.is_saccade.sum() == len(saccades(table, turn.scene)) == 3
    assert made.history.previous_bins.tolist() == [-1, 0, 0, -1]
    assert made.history.headings_deg[-1, :2] == pytest.approx([-45, 15], abs=0.01)


@pytest.mark.parametrize("place", ["flat", "sphere"])
def test_the_bias_is_a_density_as_good_as_the_true_one(places, place):
    prepared, rng = places[place], np.random.default_rng(0)
    points_px, areas = everywhere(prepared.scene, 200)
    offsets = (points_px - prepared.scene.centre_px - (0, 20)) / (100 if place == "flat" else np.inf, 40)
    truth = np.exp(-(offsets**2).sum(axis=1) / 2)
    truth /= truth @ areas
    drawn = rng.choice(len(areas), 4000, p=truth * areas)
    (bias,) = learn_biases([ViewedScene("a", prepared, table_of(points_px[drawn]))]).values()
    bits = bias.bits(prepared, points_px)
    assert 2**bits @ areas == pytest.approx(1, abs=0.005)
    assert bits[drawn].mean() == pytest.approx(np.log2(truth[drawn]).mean(), abs=0.03)

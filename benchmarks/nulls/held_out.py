"""Cross-validated bits. The folds share their training data, which an interval over people does not know."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.nulls import interval
from gazemodel.learning import saccades
from gazemodel.scene import Scene
from gazemodel.simulation import FitSettings, ViewedScene, free_viewing_model, prepare_scene, simulate
from gazemodel.simulation.comparison import ComparisonSettings, learn_fold
from gazemodel.simulation.held_out import held_out_bits, model_transfer, pool_bits

SCENE = Scene(120, 90, "flat", 30)
PEOPLE = 8
SETTINGS = ComparisonSettings(("S-S-N", "fitted-A"), folds=4, fit=FitSettings(alternatives=11, rounds=0))


def held_out(runs, effect, random):
    """Two like pictures. Each person is drawn to text by a weight of their own, and one misses a picture."""
    image, text = random.integers(0, 255, (*SCENE.shape, 3), np.uint8), np.zeros(SCENE.shape, np.float32)
    text[20:28, 15:35] = text[60:68, 80:100] = 1
    prepared, model = prepare_scene(image, SCENE, detected_text=text), free_viewing_model()
    crowd = []  # Drawn once, since simulating costs more than learning.
    for seed, weight in enumerate(random.normal(2 * effect, 0.4, 20)):
        fit = replace(model.fitted["detector"], weights={"text": weight, "off_centre": -1})
        crowd.append(simulate(prepared, replace(model, fitted={"detector": fit}), 100, 35, seed=seed))
    results = []
    for run in range(runs):
        kinds, places = random.integers(len(crowd), size=PEOPLE), []
        for first, name in enumerate("ab"):
            firsts, lengths = 35 * random.integers(100, size=PEOPLE), random.integers(10, 35, PEOPLE)
            tables = [
                crowd[kinds[n]].iloc[firsts[n] :][: lengths[n]].assign(participant=n)
                for n in range(first, PEOPLE)
            ]
            places.append(ViewedScene(name, prepared, pd.concat(tables, ignore_index=True)))
        settings = replace(SETTINGS, seed=run)
        folds = [learn_fold(places, fold, settings) for fold in range(settings.folds)]
        tables = pool_bits([held_out_bits(place, folds, settings) for place in places], len(folds))
        results.append(
            tables | model_transfer({one.name: saccades(one.fixations, SCENE) for one in places}, folds)
        )
    bits, gains, transfer = (
        pd.concat([one[name] for one in results], ignore_index=True) for name in results[0]
    )
    for source, rows in bits.query("location == 'overall'").groupby("source"):
        yield interval(f"bits, {source}", rows, "bits")
    yield interval(
        "bits over the bias",
        bits.query("location == 'overall' and source == 'fitted-A'"),
        "bits_over_bias",
        "over_bias_",
    )
    for cues, rows in gains.query("location == 'overall'").groupby("cues"):
        yield interval(f"gain of {cues}", rows, "bits")
    for (learned_at, location), rows in transfer.groupby(["learned_at", "location"]):
        yield interval(f"model of {learned_at} at {location}", rows, "bits")


SIMULATIONS = (held_out,)

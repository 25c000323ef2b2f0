import doctest
import importlib
import pkgutil

import numpy as np
import pandas as pd
import pytest

from gazemodel import scoring
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring.map_study import score_location
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.trial_measures import measure_trials


def example_names():
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [list("abcd"), ["free", "search"], np.arange(8) * 300], names=["participant", "task", "start_ms"]
    )
    fixations, simulated = (
        pd.DataFrame(random.uniform(0, 59, (64, 2)), index, ["pano_x", "pano_y"])
        .reset_index()
        .assign(duration_ms=250)
        for _ in range(2)
    )
    return {
        "fixations": fixations,
        "simulated": simulated,
        "scene": Scene(80, 60, "flat", 20),
        "image": random.integers(0, 255, (60, 80, 3), np.uint8),
        "mask": np.eye(60, 80, dtype=bool),
        "regions": [Region("sign", (np.array([(0, 0), (30, 0), (30, 30), (0, 30)]),))],
        "analyse_regions": analyse_regions,
        "score_location": score_location,
        "measure_trials": measure_trials,
    }


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(scoring.__path__)])
def test_the_examples_in_docstrings_run(name):
    module = importlib.import_module(f"gazemodel.scoring.{name}")
    assert not doctest.testmod(module, globs=example_names() | vars(module)).failed

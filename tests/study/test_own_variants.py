import shutil
from pathlib import Path

import numpy as np
import pytest

from etgtools import load_results
from etgtools.study import run_study
from gazemodel.errors import InputError

OWN = """
[simulation]
variants = ["S-S-N", "fitted-A"]
folds = 2
repeats = 1
[simulation.own_variants.forgetful]
like = "S-S-P"
without = ["inhibition"]
[simulation.own_variants.borrowed]
model = "model.json"
like = "fitted-P"
"""


@pytest.fixture
def study(flat):
    shutil.copy(Path(__file__).parents[1] / "model/model_version_1.json", flat / "model.json")
    np.save(flat / "mine.npy", np.linspace(1, 0, 40) ** 4 * np.ones((30, 1)))
    text = (flat / "study.toml").read_text(encoding="utf-8").replace("[simulation]\nvariants = []\n", OWN)
    text = text.replace("mask =", 'saliency_maps = { mine = "mine.npy" }\nmask =')
    (flat / "study.toml").write_text(text, encoding="utf-8")
    return flat


def test_own_variants_and_maps_reach_the_tables_and_the_report(study):
    assert run_study(study).errors == []
    results = load_results(study)
    own = {"forgetful (oracle)", "borrowed (oracle)", "mine"}
    assert own < set(results.scores["source"])
    assert set(results.analyses["sources"].query("is_own")["source"]) == own
    assert set(results.analyses["likelihood"]["source"]) == {"position bias", "fitted-A", "borrowed (oracle)"}
    assert len(results.analyses["model_transfer"]) == 4
    assert results.models["a"].parameters()["ci_low"].notna().all()
    assert "forgetful (oracle) were: without = inhibition" in results.methods
    page = (study / "results/report.html").read_text(encoding="utf-8")
    for words in (
        "Your own saliency map",
        "from your model file",
        "Bits over the bias",
        "What each kind of cue",
    ):
        assert words in page


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("without =", "withot =", "did you mean 'without'"),
        ('"inhibition"', '"eyes"', "no level 'eyes'"),
        ('"model.json"', '"none.json"', "none.json: no such file"),
        ("own_variants.forgetful", "own_variants.people", "name of a built-in source"),
        ("{ mine =", "{ text =", "name of another map"),
    ],
)
def test_a_mistake_in_them_is_named(study, old, new, cause):
    file = study / "study.toml"
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        run_study(study)

"""Results put together from the sample study's true fixations, with no video to map."""

from pathlib import Path

import pandas as pd
import pytest

from etgtools.files.images import read_mask
from etgtools.files.regions import read_regions
from etgtools.location import Location
from etgtools.results import StudyResults
from etgtools.study import load_study
from gazemodel.learning import learn_from_saccades, saccades
from gazemodel.scene import Scene
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.relaxation import RelaxationMap, score_sources
from gazemodel.scoring.search import analyse_search, search_trials
from gazemodel.scoring.tasks import analyse_tasks

SAMPLE = Path(__file__).parents[2] / "sample_data"
SCENE = Scene(4096, 2048, "equirectangular", 360)


@pytest.fixture(scope="session")
def results():
    study = load_study(SAMPLE)
    files = study.locations["high_street"]
    entries = pd.DataFrame(dict(entry) for entry in study.recordings if entry.location == "high_street")
    trials = entries.rename(columns={"name": "recording", "start_ms": "trial_start_ms"}).filter(
        [
            "recording",
            "participant",
            "location",
            "task",
            "target",
            "condition",
            "response_ms",
            "trial_start_ms",
        ]
    )
    fixations = trials.merge(pd.read_csv(SAMPLE / "truth" / "fixations.csv")).assign(correction="")
    quality = {"duration_ms": 9000, "rate_hz": 60, "lost_share": 0.031, "mapped_share": 0.98, "matched": 40}
    recordings = trials.assign(status="included", reason="", sync="in_step", median_error_deg=0.2, **quality)
    regions, shifts = read_regions(files.regions, (4096, 2048)), saccades(fixations, SCENE)
    analyses = analyse_regions(fixations, regions, SCENE)
    analyses |= analyse_tasks(fixations, analyses["region_metrics"])
    analyses |= analyse_search(search_trials(fixations, None, regions, SCENE))
    small = SCENE.resized(1024)
    people = fixations.assign(pano_x=fixations["pano_x"] / 4, pano_y=fixations["pano_y"] / 4)
    sources = {"people": people, "S-S-A": people.assign(pano_y=0.0), "S-S-P": people}
    relaxation = RelaxationMap(read_mask(files.mask)[::4, ::4], small)
    return StudyResults(
        "A study",
        {"high_street": Location("high_street", files.panorama, SCENE, files.mask, files.regions)},
        recordings,
        fixations,
        shifts,
        models=dict.fromkeys(["overall", "high_street"], learn_from_saccades(shifts)),
        scores=score_sources({"high_street": (relaxation, sources)}),
        analyses=analyses,
        methods="What was done.",
        provenance={"seed": 7, "versions": {"etgtools": "0.1.0"}},
    )

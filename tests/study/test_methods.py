"""The methods paragraph says what happened, and no more."""

import json
from datetime import date

import pandas as pd
import pytest

from etgtools.events import EventSettings
from etgtools.events.detection import detection_method
from etgtools.plots.analyses import analysis_figures
from etgtools.study import run_study
from tests.study.helpers import edit

pytestmark = pytest.mark.usefixtures("without_figures")


def test_captions_and_counts_hold_where_a_location_lacks_a_mask_and_regions(flat):
    corners = [[29, 19], [47, 19], [47, 31], [29, 31]]
    labelled = {"imageWidth": 160, "imageHeight": 120, "shapes": [{"label": "sign", "points": corners}]}
    (flat / "a.json").write_text(json.dumps(labelled), encoding="utf-8")
    edit(flat, "[locations.a]", '[locations.a]\nregions = "a.json"')
    edit(flat, 'mask = "masks/b.png"\n', "")
    table = pd.read_csv(flat / "fixations.csv")
    table.assign(target="sign", start_ms=table.index % 20 * 250).to_csv(flat / "fixations.csv", index=False)
    results = run_study(flat).results
    assert "of 8 trials we left out 4 (their location has no usable regions)" in results.methods
    assert "nearest to text, over a. " in next(analysis_figures({"scores": results.scores})).caption
    assert "observer" not in results.methods


def test_a_drafted_mask_and_each_model_are_described(flat, etg):
    drafting = "detect-text", flat / "images/a.png", "-o", flat / "masks/a.png", "--overwrite"
    assert etg(*drafting, "--projection", "flat", "--width-deg", 30)[0] == 0
    edit(flat, "variants = []", 'variants = ["S-U-N", "fitted-A", "Itti-Koch"]\nrepeats = 1\nfolds = 2')
    results = run_study(flat).results
    paragraph, *references = results.methods.split("\n\n")
    assert "The text mask of a began as a text detector's draft" in paragraph
    assert "The parameters of S-U-N and fitted-A were learned without the person" in paragraph
    assert "fitted-A: The pull of each cue" in paragraph
    assert "Unlike in Clavelli (2014)" in paragraph
    assert [reference.partition(",")[0] for reference in references] == ["Bell", "Clavelli", "Itti"]
    assert (str(date.today().year) in paragraph, str(date.today().year) in results.anonymous_methods) == (
        True,
        False,
    )


def test_the_detector_that_ran_is_the_one_described(field):
    edit(field, "[simulation]", "[events]\ndispersion_deg = 6\n[simulation]")
    methods = run_study(field).results.methods
    assert "adapts to each recording's noise, with none wider than 6°; the shortest was 70 ms" in methods
    assert "a fixed limit of 6°" in detection_method(EventSettings("begaze", dispersion_deg=6))


def test_each_cause_of_a_missing_position_is_counted_once(flat):
    table = pd.read_csv(flat / "fixations.csv").assign(status="matched")
    table.loc[:5, "status"] = ["outside", *["occluded"] * 2, *["not_located"] * 3]
    table.to_csv(flat / "fixations.csv", index=False)
    outcome = run_study(flat)
    assert "1 outside it, 2 on something that hid it and 3 that could not be" in outcome.results.methods
    assert "1 outside it, 2 occluded, 3 not located" in str(outcome)

import numpy as np
import pandas as pd
import pytest

from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring.contrasts import contrast_trials
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.relaxation import RelaxationMap
from gazemodel.scoring.time_course import gaze_over_time
from gazemodel.scoring.trial_measures import measure_trials
from gazemodel.scoring.trials import TRIAL_KEYS

SCENE = Scene(100, 100, "flat", 50)
LEFT = Region("left", (np.array([(-1, -1), (10, -1), (10, 100), (-1, 100)]),))
TRIAL = pd.DataFrame(
    {
        "participant": "a",
        "start_ms": [0, 250, 700, 1000, 1250],
        "duration_ms": [200, 400, 200, 200, 250],
        "pano_x": [0, 20, 80, np.nan, np.nan],
        "pano_y": [5, 5, 5, np.nan, np.nan],
        "status": ["matched"] * 3 + ["not_located", "occluded"],
        "pupil_mm": [3, 4.5, np.nan, np.nan, np.nan],
        "blinks": [0, 0, 0, 1, 0],
        "head_turn_deg": [1, 2, 3, 4, 5],
    }
)


def test_the_measures_of_a_worked_trial():
    row = measure_trials(TRIAL, SCENE, RelaxationMap(np.indices(SCENE.shape)[1] == 0, SCENE, (10, 30))).iloc[
        0
    ]
    expected = {
        **{
            "trial_ms": 1500,
            "fixations": 5,
            "unmapped_share": 0.2,
            "occluded_share": 0.2,
            "outside_share": 0,
        },
        **{
            "mean_fixation_ms": 250,
            "saccades": 2,
            "mean_saccade_deg": 20,
            "pupil_mm": 4,
            "blinks_per_min": 40,
        },
        **{
            "head_turn_deg_per_s": 10,
            "on_text_10": 1,
            "off_text_10": 2,
            "on_text_30": 2,
            "hit_rate_30": 2 / 3,
        },
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_the_region_table_joins_trials_that_share_a_recording():
    later = TRIAL.assign(start_ms=TRIAL.start_ms + 5000, trial_start_ms=5000)[:2]
    fixations = pd.concat([TRIAL.assign(trial_start_ms=0), later])
    metrics = analyse_regions(fixations, [LEFT], SCENE)["region_metrics"].query("region == 'left'")
    joined = measure_trials(fixations, SCENE).merge(metrics, on=TRIAL_KEYS, validate="1:1")
    assert (list(joined.trial), list(joined.on_picture), list(joined.trial_fixations)) == (
        ["1", "2"],
        [3, 2],
        [3, 2],
    )
    assert joined.there_at_start.all()


def test_bare_positions_give_counts_and_no_rates():
    row = measure_trials(TRIAL[["pano_x", "pano_y"]], Scene(100, 100, "flat")).iloc[0]
    assert row.on_picture == 3 and row[["trial_ms", "mean_fixation_ms", "fixations_per_s"]].isna().all()


def test_a_fixation_is_shared_out_between_the_stretches_that_it_spans():
    looks = pd.DataFrame({"left": [1, 0, 0, np.nan, np.nan]})
    curve = gaze_over_time(TRIAL.assign(start_ms=[100, 350, 700, 1000, 1250]), looks)
    assert (list(curve.to_ms), list(curve.share)) == ([250, 500, 750, 1000], [1, 0.25, 0, 0])


def test_a_factor_with_a_value_for_everybody_is_refused():
    with pytest.raises(InputError, match='"age" has 20 different values'):
        contrast_trials(pd.DataFrame({"participant": range(20), "age": range(20), "fixations": 5}), ["age"])

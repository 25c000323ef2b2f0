import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic.recording import true_head_shares_deg
from etgtools.events.pupil import clean_pupil


def test_the_heads_share_of_each_saccade_is_the_rendered_one(mapped, filmed):
    fixations = mapped.fixations
    true_deg = true_head_shares_deg(filmed, fixations)
    errors_deg = (fixations["saccade_head_deg"] - true_deg).abs().dropna()
    assert len(errors_deg) > 20 and np.nanmax(true_deg) > 3
    assert errors_deg.max() < 1
    assert fixations["blinks"].sum() == filmed.true_fixations["after_gap"].sum() > 0


def test_pupil_size_is_cleaned_around_blinks_and_of_spikes():
    time_ms = np.arange(0, 2000, 10.0)
    size_mm = np.where(np.abs(time_ms - 600) < 180, 2.0, 4.0)
    size_mm[[150, 170]] = 6, 0
    blink = pd.DataFrame({"kind": ["blink"], "start_ms": 500, "end_ms": 700, "duration_ms": 210})
    cleaned = clean_pupil(pd.DataFrame({"time_ms": time_ms, "pupil_mm": size_mm}), blink)["pupil_mm"]
    assert (cleaned.mean(), cleaned.isna().sum()) == (pytest.approx(4), 41 + 2)

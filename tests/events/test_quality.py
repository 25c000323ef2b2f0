import numpy as np
import pandas as pd
import pytest
from PIL import Image

from etgtools.events import ExclusionRule, data_quality


@pytest.fixture
def gaze():
    """Ten seconds at 100 Hz: two stops, a blink of 0.3 s and 0.5 s of missing rows."""
    noise = np.random.default_rng(1).normal(0, 0.05, (2, 1000))
    row = np.arange(1000)
    table = pd.DataFrame({"time_ms": row * 10.0, "x_deg": 10 * (row >= 500) + noise[0], "y_deg": noise[1]})
    return table.assign(blink=(row >= 100) & (row < 130)).drop(range(700, 750))


TARGETS = pd.DataFrame({"start_ms": [2000, 5200], "end_ms": [4000, 6800], "x_deg": [0, 10], "y_deg": [1, -2]})


def test_loss_precision_and_accuracy(gaze):
    quality = data_quality(gaze, targets=TARGETS)
    assert (quality.rate_hz, quality.duration_ms) == pytest.approx((100, 10_000))
    assert (quality.lost_share, quality.blink_share) == pytest.approx((0.08, 0.03))
    assert quality.precision_deg == pytest.approx(2 * 0.05, rel=0.1)
    assert quality.accuracy_deg == pytest.approx(1.5, abs=0.02)


def test_the_exclusion_rule(gaze):
    assert ExclusionRule().reason(data_quality(gaze)) is None
    assert "1.50 degrees off" in ExclusionRule().reason(data_quality(gaze, targets=TARGETS))
    assert "8.0% of the gaze is lost" in ExclusionRule(max_lost_share=0.05).reason(data_quality(gaze))


def test_nothing_is_made_up_without_gaze(gaze):
    quality = data_quality(gaze.assign(x_deg=np.nan))
    assert (quality.lost_share, quality.precision_deg, quality.accuracy_deg) == (1, None, None)


def test_the_command_reports_quality_and_draws_the_trace(etg, gaze, tmp_path):
    gaze.assign(time_ms=gaze.time_ms + 50).to_csv(tmp_path / "gaze.csv", index=False)
    TARGETS.to_csv(tmp_path / "check.csv", index=False)
    options = "--plot", tmp_path / "trace.png", "--targets", tmp_path / "check.csv"
    status, printed = etg("events", tmp_path / "gaze.csv", "-o", tmp_path / "events.csv", *options)
    assert status == 0
    assert all(part in printed for part in ("4 fixations", "8.0% lost", "accuracy 1.50", "--head-fixed"))
    assert pd.read_csv(tmp_path / "events.csv").start_ms[0] == 50
    with Image.open(tmp_path / "trace.png") as picture:
        assert np.asarray(picture).std() > 10

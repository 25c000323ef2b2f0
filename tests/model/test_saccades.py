import numpy as np
import pandas as pd
import pytest

from gazemodel.learning import saccades, transition_counts
from gazemodel.scene import Scene

FLAT = Scene(1000, 1000, "flat", 100)
SPHERE = Scene(3600, 1800, "equirectangular", 360)


def pairs(**columns):
    table = pd.DataFrame({"pano_x": [100.0, 150, 200, 250], "pano_y": 100.0} | columns, index=[7, 7, 3, 1])
    return list(saccades(table, FLAT)[["from_row", "to_row"]].itertuples(index=False, name=None))


def test_bare_positions_are_consecutive():
    assert pairs() == pairs(duration_ms=250) == [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    "columns",
    [
        {"participant": ["a", "a", "b", "b"]},
        {"participant": [None, None, "b", "b"]},
        {"recording": [1, 1, 2, 2]},
        {"task": pd.Categorical(["a", "a", "b", "b"])},
        {"location": ["a", "a", "b", "b"]},
        {"after_gap": [True, False, True, False]},
        {"start_ms": [0, 300, 1000, 1300], "end_ms": [250, 550, 1250, 1550]},
        {"start_ms": [0, 300, 1000, 1300], "duration_ms": 250},
        {"end_ms": [250, 550, 1250, 1550], "duration_ms": 250},
        {"start_ms": [0, 300, 9000, 9300]},
        {"start_ms": [0, 300, 0, 300], "end_ms": [250, 550, 250, 550]},
    ],
)
def test_no_saccade_crosses_a_break(columns):
    assert pairs(**columns) == [(0, 1), (2, 3)]


@pytest.mark.parametrize(
    "columns",
    [{"pano_x": [100, np.nan, 200, 250]}, {"status": ["matched", "not_located", "bridged", "corrected"]}],
)
def test_no_saccade_touches_or_skips_an_unmapped_fixation(columns):
    assert pairs(**columns) == [(2, 3)]


def test_interleaved_people_keep_their_own_saccades():
    assert pairs(participant=list("abab")) == [(0, 2), (1, 3)]


def test_a_return_to_a_task_starts_afresh():
    assert pairs(task=list("abaa")) == [(2, 3)]


def test_amplitudes_are_great_circles_and_cross_the_seam():
    points = SPHERE.from_angles_deg(np.array([175.0, -175, 0, 90]), np.array([0.0, 0, 45, 45]))
    found = saccades(pd.DataFrame(points, columns=["pano_x", "pano_y"]), SPHERE)
    assert found["amplitude_deg"].iloc[[0, 2]].tolist() == pytest.approx([10, 60])
    assert found["direction_bin"].iloc[0] == 0


def test_directions_count_anticlockwise_and_forget_across_a_gap():
    square = pd.DataFrame({"pano_x": [0, 50, 50, 0, 0, 0], "pano_y": [50, 50, 0, 0, 20, 70]})
    found = saccades(square.assign(after_gap=np.arange(6) == 4), FLAT)
    assert found["direction_bin"].tolist() == [0, 4, 8, 12]
    assert found["previous_bin"].tolist() == [-1, 0, 4, -1]


def test_a_transition_row_is_the_previous_direction():
    counts = transition_counts(np.array([-1, 2, 2]), np.array([9, 5, 5]))
    assert (counts[2, 5], counts.sum()) == (2, 2)


def test_an_empty_table_has_no_saccades():
    assert saccades(pd.DataFrame({"pano_x": [], "pano_y": [], "participant": []}), FLAT).empty

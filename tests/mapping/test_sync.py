"""Sync from a few seconds of gaze."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.sync.estimate import estimate_sync
from gazemodel.scene import normalised


def glance(seed, late_ms):
    """Three seconds of a head that sways a little, and of an eye that holds still against it or jumps."""
    rng, clock_ms = np.random.default_rng(seed), np.arange(-1000, 4000, 10.0)
    sway = np.radians(14) * gaussian_filter1d(rng.standard_normal((len(clock_ms), 2)), 25, axis=0)

    def head_at(times_ms):
        return np.column_stack([np.interp(times_ms, clock_ms, angle) for angle in sway.T])

    frames_ms, times_ms = np.arange(0, 3000, 40.0), np.arange(0, 3000, 20.0)
    right, down = np.diff(head_at(frames_ms), axis=0, prepend=head_at([0])).T
    head = HeadMotion(frames_ms, np.column_stack([-down, right, 0 * down]), np.zeros(len(frames_ms)))
    places = rng.normal(0, 0.05, (10, 2))[(times_ms // 350).astype(int)]
    eye = places - head_at(times_ms - late_ms) + rng.normal(0, 0.001, places.shape)
    return head, times_ms, normalised(np.column_stack([eye, np.ones(len(eye))]))


def test_three_seconds_give_a_small_offset():
    found = [estimate_sync(*glance(seed, 90)) for seed in range(12)]
    applied = [sync.offset_ms for sync in found if sync.verdict == "applied"]
    assert len(applied) >= 7
    assert applied == pytest.approx([90] * len(applied), abs=40)


def test_gaze_that_has_nothing_to_do_with_the_head_is_seldom_shifted():
    verdicts = [estimate_sync(glance(seed, 0)[0], *glance(seed + 100, 0)[1:]).verdict for seed in range(40)]
    assert verdicts.count("applied") <= 3


def test_a_few_seconds_give_no_drift_however_well_one_would_fit():
    """A clock that gained 20 ms a second would be broken: in a short clip, that is the eye's own doing."""
    for seed in range(6):
        head, times_ms, rays = glance(seed, 60 + 0.02 * np.arange(0, 3000, 20.0))
        assert estimate_sync(head, times_ms, rays).drift_ppm == 0


def test_a_faint_but_clear_peak_shows_that_gaze_and_video_belong_together(monkeypatch):
    monkeypatch.setattr("etgtools.mapping.sync.estimate._rough_lateness", lambda *_, **__: None)
    monkeypatch.setattr("etgtools.mapping.sync.estimate._are_unrelated", lambda *_: True)
    verdicts = [estimate_sync(*glance(seed, 90)).verdict for seed in range(12)]
    assert verdicts.count("applied") >= 7

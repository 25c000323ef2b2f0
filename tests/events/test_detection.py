"""Faults that other detectors have had, each as a small case and as a whole kind, for every method."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etgtools.events import EventSettings, detect_events
from gazemodel.errors import InputError

LOST = np.nan
RATES_HZ = (30, 50, 60, 100, 120, 200, 250, 300, 500)
every_method = pytest.mark.parametrize("method", ["dispersion", "begaze", "velocity"])


def gaze(*pieces, period_ms=20.0, noise_deg=0.0, seed=0):
    """Each piece is a count of samples and their x."""
    x_deg = np.concatenate([np.full(count, x, float) for count, x in pieces])
    noise = np.random.default_rng(seed).normal(0, noise_deg, (2, len(x_deg)))
    return pd.DataFrame(
        {"time_ms": np.arange(len(x_deg)) * period_ms, "x_deg": x_deg + noise[0], "y_deg": noise[1]}
    )


def spans(events, kind="fixation"):
    return [
        tuple(span) for span in events.loc[events.kind == kind, ["start_ms", "end_ms"]].round(1).to_numpy()
    ]


@pytest.fixture(
    params=[
        EventSettings(),
        EventSettings("begaze"),
        EventSettings("velocity"),
        EventSettings("dispersion", min_fixation_ms=100, dispersion_deg=1),
        EventSettings("begaze", min_fixation_ms=100, dispersion_deg=1),
        EventSettings("velocity", min_fixation_ms=100, velocity_deg_s=30),
    ],
    ids=lambda settings: f"{settings.method}-{settings.min_fixation_ms}",
)
def detect(request):
    return lambda samples: detect_events(samples, request.param)


def test_the_sample_that_breaks_a_fixation_is_not_in_it(detect):
    events = detect(gaze((10, 0), (10, 10)))
    assert spans(events) == [(0, 180), (200, 380)]
    assert events.x_deg.dropna().tolist() == [0, 10]
    assert spans(events, "saccade") == [(180, 200)]
    assert events.amplitude_deg[1] == pytest.approx(10)


@pytest.mark.parametrize("time_ms", [np.round(np.arange(13) * 1000 / 60), np.arange(13) * 1000 / 60])
def test_uneven_and_fractional_times(detect, time_ms):
    events = detect(gaze((13, 0)).assign(time_ms=time_ms))
    assert spans(events) == [(0, 200)]
    assert events.duration_ms[0] == pytest.approx(13 * 1000 / 60)


@every_method
@pytest.mark.parametrize("least_ms", [1, 50, 100, 330])
def test_the_shortest_duration_need_not_be_a_multiple_of_the_period(method, least_ms):
    events = detect_events(gaze((10, 0), period_ms=33), EventSettings(method, min_fixation_ms=least_ms))
    assert spans(events) == [(0, 297)]


@every_method
def test_a_sample_stands_for_one_period(method):
    assert detect_events(gaze((10, 0)), EventSettings(method, 200)).duration_ms.tolist() == [200]
    assert detect_events(gaze((10, 0)), EventSettings(method, 201)).empty


def test_lost_samples(detect):
    assert detect(gaze((20, LOST))).kind.tolist() == ["loss"]
    events = detect(gaze((10, 0), (10, LOST), (10, 10)))
    assert events.kind.tolist() == ["fixation", "loss", "fixation"]
    assert spans(events) == [(0, 180), (400, 580)]
    assert events.after_gap.tolist() == [False, False, True]


def test_the_last_fixation_is_kept(detect):
    assert spans(detect(gaze((10, 0), (1, 5), (10, 10)))) == [(0, 180), (220, 400)]


def test_the_code_for_lost_gaze_is_no_fixation(etg, tmp_path):
    rows = [(20 * row, *((0, 0) if 10 <= row < 20 else (500, 400))) for row in range(30)]
    pd.DataFrame(rows, columns=["time_ms", "x_px", "y_px"]).to_csv(tmp_path / "gaze.csv", index=False)
    for method in ("dispersion", "begaze", "velocity"):
        options = "--frame-size", "1280x960", "--field-deg", 60, "--method", method
        assert etg("events", tmp_path / "gaze.csv", "-o", tmp_path / "events.csv", *options)[0] == 0
        events = pd.read_csv(tmp_path / "events.csv")
        assert spans(events) == [(0, 180), (400, 580)]
        assert events.x_px.dropna().tolist() == [500, 500]


@every_method
@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_defaults_work_at_every_rate(method, rate_hz):
    for seed in range(3):
        samples = gaze(
            (rate_hz // 2, 0), (rate_hz // 2, 10), period_ms=1000 / rate_hz, noise_deg=0.02, seed=seed
        )
        events = detect_events(samples, EventSettings(method))
        assert events.kind.tolist() == ["fixation", "saccade", "fixation"]
        assert events.start_ms[1] < 500 <= events.end_ms[1] + 1e-6
        assert events.duration_ms[1] <= 4001 / rate_hz


@every_method
@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("jump_deg", [3, 20])
def test_clean_edges_are_exact(method, rate_hz, jump_deg):
    for count in range(rate_hz // 3, rate_hz // 3 + 9, 2):
        samples = gaze((count, 0), (count, jump_deg), (3, LOST), (count, 0), period_ms=1000 / rate_hz)
        edges = samples.time_ms.round(1)[[0, count - 1, count, 2 * count - 1, 2 * count + 3, 3 * count + 2]]
        assert np.ravel(spans(detect_events(samples, EventSettings(method)))).tolist() == edges.tolist()


def test_lost_samples_at_the_start(detect):
    assert spans(detect(gaze((2, LOST), (28, 0), (30, 10), period_ms=1000 / 60))) == [
        (33.3, 483.3),
        (500, 983.3),
    ]


def test_a_trial_may_end_in_a_loss(detect):
    events = detect(gaze((10, 0), (5, LOST)))
    assert (spans(events), spans(events, "loss")) == ([(0, 180)], [(200, 280)])


def test_even_one_blink_sample_ends_a_fixation(detect):
    events = detect(gaze((21, 0)).assign(blink=np.arange(21) == 10))
    assert events.kind.tolist() == ["fixation", "blink", "fixation"]


def test_missing_rows_are_a_loss(detect):
    events = detect(gaze((40, 0)).drop(range(10, 30)))
    assert (spans(events), spans(events, "loss")) == ([(0, 180), (600, 780)], [(200, 580)])


def test_the_seam_parts_no_fixation(detect):
    events = detect(gaze((20, 0)).assign(x_deg=[179.98, -179.96] * 10))
    assert spans(events) == [(0, 380)]
    assert events.x_deg[0] == pytest.approx(180.01)


@every_method
@pytest.mark.parametrize("count", [0, 1, 2])
def test_next_to_no_samples(method, count):
    assert detect_events(gaze((count, 0)), EventSettings(method)).empty


@pytest.mark.parametrize("method", ["dispersion", "velocity"])
@pytest.mark.parametrize("noise_deg", [0.01, 0.1, 0.4])
@pytest.mark.parametrize("rate_hz", [30, 60, 250])
def test_limits_follow_the_noise(method, noise_deg, rate_hz):
    stops = [(rate_hz // 2, 8 * (stop % 3)) for stop in range(40)]
    events = detect_events(gaze(*stops, period_ms=1000 / rate_hz, noise_deg=noise_deg), EventSettings(method))
    assert len(spans(events)) == pytest.approx(40, abs=2)


def test_small_saccades_count_in_quiet_gaze():
    assert len(spans(detect_events(gaze((15, 0), (15, 0.6), (15, 0), noise_deg=0.02)))) == 3


def test_a_spike_parts_no_fixation():
    assert spans(detect_events(gaze((15, 0), (1, 2), (15, 0), noise_deg=0.05))) == [(0, 600)]


def test_a_fixation_slides_only_so_far():
    samples = gaze((200, 0)).assign(x_deg=np.arange(200) * 0.2)
    assert detect_events(samples, stabilised=False).duration_ms.tolist() == [2020, 40, 1980]


@every_method
def test_merging_stops_at_gaps(method):
    samples = gaze((10, 0), (10, 3), (1, LOST), (10, 3))
    assert spans(detect_events(samples, EventSettings(method, merge_deg=4))) == [(0, 380), (420, 600)]


def test_begaze_adds_the_x_range_to_the_y_range():
    samples = gaze((5, 0), (5, 0.6)).assign(y_deg=lambda table: table.x_deg)
    found = [
        len(spans(detect_events(samples, EventSettings("begaze", dispersion_deg=limit))))
        for limit in (1.1, 1.2)
    ]
    assert found == [2, 1]
    in_pixels = samples.assign(x_px=samples.x_deg * 100, y_px=0)
    assert len(spans(detect_events(in_pixels, EventSettings("begaze", dispersion_px=59)))) == 2


def test_vendor_fixations_end_at_gaps_too():
    vendor = pd.DataFrame({"kind": "fixation", "start_ms": [0, 100], "end_ms": [80, 400]})
    events = detect_events(gaze((10, 0), (1, LOST), (10, 0)), EventSettings("vendor"), vendor)
    assert spans(events) == [(0, 80), (100, 180), (220, 400)]


@every_method
@given(
    pieces=st.lists(
        st.tuples(st.integers(1, 60), st.sampled_from([0, 0.3, 1, 7, 30, LOST])), min_size=1, max_size=12
    ),
    rate_hz=st.sampled_from(RATES_HZ),
    noise_deg=st.sampled_from([0, 0.03, 0.5]),
    least_ms=st.sampled_from([1, 40, 100]),
)
def test_events_are_always_sound(method, pieces, rate_hz, noise_deg, least_ms):
    samples = gaze(*pieces, noise_deg=noise_deg)
    steps = np.random.default_rng(0).choice(
        [0, 0.5, 1, 1.5, 40], len(samples), p=[0.02, 0.1, 0.77, 0.1, 0.01]
    )
    samples["time_ms"] = np.cumsum(steps) * 1000 / rate_hz
    events = detect_events(samples, EventSettings(method, min_fixation_ms=least_ms))
    assert (events.end_ms >= events.start_ms).all()
    assert (events.start_ms.to_numpy()[1:] >= events.end_ms.to_numpy()[:-1]).all()
    fixations = events[events.kind == "fixation"]
    assert (fixations.duration_ms >= least_ms - 0.01).all()
    assert fixations.x_deg.notna().all()
    for event in events[events.kind != "loss"].itertuples():
        assert samples.x_deg[samples.time_ms.between(event.start_ms, event.end_ms, "neither")].notna().all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: EventSettings("idt"), "choose from dispersion"),
        (lambda: EventSettings(min_fixation_ms=-1), "positive"),
        (lambda: EventSettings(velocity_deg_s=30), "use velocity"),
        (lambda: detect_events(gaze((5, 0))[::-1]), "backwards"),
        (lambda: detect_events(gaze((5, 0)).drop(columns="y_deg")), "no y_deg"),
        (lambda: detect_events(gaze((5, 0)), EventSettings("vendor")), "no events of its own"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()

"""Pupil Labs, Tobii and plain tables, in small synthetic files."""

import gzip
import json
import struct

import cv2
import msgpack
import numpy as np
import pandas as pd
import pytest

from etgtools.recordings import ReadOptions, is_gaze_export, read_recording, scene_video
from etgtools.recordings.samples import sample_period_ms
from gazemodel.errors import InputError

START_NS = 1_700_000_000_000_000_001
MATRIX = [[880, 0, 810], [0, 881, 590], [0, 0, 1]]


def write_lines(path, objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("".join(json.dumps(item) + "\n" for item in objects).encode()))


@pytest.fixture
def neon(tmp_path):
    row = np.arange(100)
    gaze = {"timestamp [ns]": START_NS + 10**9 + row * 5_000_000, "gaze x [px]": 800.5, "gaze y [px]": 600}
    gaze |= {"worn": 1.0 * (row != 7), "fixation id": 1, "blink id": np.where(row == 50, 1, np.nan)}
    pd.DataFrame(gaze).to_csv(tmp_path / "gaze.csv", index=False)
    frames = pd.DataFrame({"timestamp [ns]": START_NS + np.arange(40) * 50_000_000})
    frames.to_csv(tmp_path / "world_timestamps.csv", index=False)
    lens = {"camera_matrix": MATRIX, "distortion_coefficients": [[0.01] * 8]}
    (tmp_path / "scene_camera.json").write_text(json.dumps(lens), encoding="utf-8")
    return tmp_path


def test_pupil_cloud(neon):
    recording = read_recording(neon)
    assert recording.samples.time_ms.tolist() == list(range(0, 500, 5))
    assert np.flatnonzero(recording.samples.x_px.isna()).tolist() == [7, 50]
    assert (recording.frame_size_px, recording.camera.centre_px) == ((1600, 1200), (810, 590))
    # The same frames, in a video that was encoded at another rate; then a video with frames missing.
    assert recording.video_time_ms(np.arange(40) * 25)[[0, 10]].tolist() == [500, 525]
    assert recording.video_time_ms(np.arange(38) * 50)[0] == 1000


def test_pupil_cloud_is_not_tied_to_a_video_by_guessing(neon):
    (neon / "world_timestamps.csv").unlink()
    with pytest.raises(InputError, match=r"world_timestamps\.csv"):
        read_recording(neon).video_time_ms(np.arange(40) * 50)


def test_a_damaged_calibration_is_named_and_never_overwritten(etg, neon):
    assert "this is an input" in etg("convert", neon, "-o", neon / "world_timestamps.csv")[1]
    (neon / "scene_camera.json").write_text('{"camera_matrix": [[88', encoding="utf-8")
    with pytest.raises(InputError, match=r"scene_camera\.json: truncated"):
        read_recording(neon)


@pytest.fixture
def core(tmp_path):
    (tmp_path / "exports/000").mkdir(parents=True)
    time_s = -3 + np.arange(100) / 100
    gaze = {"gaze_timestamp": time_s, "world_index": np.round((time_s + 4) * 25), "norm_pos_x": 0.25}
    gaze |= {"norm_pos_y": 0.25, "confidence": [0.59, 0.6] + [1] * 98}
    pd.DataFrame(gaze).to_csv(tmp_path / "exports/000/gaze_positions.csv", index=False)
    return tmp_path


def test_pupil_core(core):
    with pytest.raises(InputError, match="`frame_size_px`"):
        read_recording(core)
    recording = read_recording(core, frame_size_px=(1280, 720))
    assert recording.samples.loc[1, ["x_px", "y_px"]].tolist() == [320, 540]
    assert recording.samples.x_px.count() == 99
    assert recording.video_time_ms(np.arange(75) * 40)[0] == pytest.approx(1000, abs=3)
    np.save(core / "exports/000/world_timestamps.npy", -3.2 + np.arange(30) / 25)
    trimmed_video_ms = read_recording(core, frame_size_px=(1280, 720)).video_time_ms(np.arange(30) * 40)
    assert trimmed_video_ms[0] == pytest.approx(200)


def test_pupil_cores_fisheye_agrees_with_opencv(core):
    matrix, terms = [[830.0, 0, 960], [0, 830, 540], [0, 0, 1]], [[-0.18], [0.03], [-0.02], [0.005]]
    lens = {"camera_matrix": matrix, "dist_coefs": terms, "resolution": [1920, 1080], "cam_type": "fisheye"}
    (core / "world.intrinsics").write_bytes(msgpack.packb({"version": 1, "(1920, 1080)": lens}))
    rays = np.array([[0.1, 0, 1], [0.5, -0.4, 1], [-0.8, 0.3, 1]])
    expected, _ = cv2.fisheye.projectPoints(
        rays[None], np.zeros(3), np.zeros(3), np.array(matrix), np.array(terms)
    )
    assert read_recording(core).camera.to_pixels(rays) == pytest.approx(expected[0], abs=0.5)


def test_pupil_cores_usual_lens_at_1080p_is_its_fisheye(core):
    camera = read_recording(core, frame_size_px=(1920, 1080)).camera_for(1920, 1080)
    off_axis_deg = np.degrees(np.arccos(camera.to_rays(np.array([953 + 794 * 0.7256, 573]))[2]))
    assert (camera.focal_px[0], off_axis_deg) == (794, pytest.approx(45.6, abs=0.3))


def test_a_trimmed_player_export_goes_with_either_video(core):
    def first_ms(frame_count):
        recording = read_recording(core, frame_size_px=(1280, 720))
        return recording.video_time_ms(np.arange(frame_count) * 40)[0]

    assert [first_ms(75), first_ms(26)] == pytest.approx([1000, 0], abs=3)
    with pytest.raises(InputError, match="frames 25 to 50, but the video has only 12"):
        first_ms(12)
    stamps = "".join(f"{-3.2 + frame / 25},{frame}\n" for frame in range(32))
    (core / "exports/000/world_timestamps.csv").write_text("# timestamps [seconds],pts\n" + stamps, "utf-8")
    assert first_ms(32) == pytest.approx(200)
    for folder in (core / "exports/000", core):  # The exported video has a cursor drawn in.
        (folder / "world.mp4").touch()
        assert scene_video(core) == folder / "world.mp4"


@pytest.mark.parametrize("leap_s", [840_000, 30, -50])
def test_a_clock_that_is_set_anew_while_the_frames_count_on(core, leap_s):
    path = core / "exports/000/gaze_positions.csv"
    gaze = pd.read_csv(path)
    gaze.loc[50:, "gaze_timestamp"] += leap_s
    gaze.to_csv(path, index=False)
    path.with_name("annotations.csv").write_text(f"timestamp,label\n{leap_s - 2.2},go\n-2.9,ready\n", "utf-8")
    recording = read_recording(core, frame_size_px=(1280, 720))
    assert recording.samples.time_ms.tolist() == pytest.approx(range(0, 1000, 10), abs=1e-3)
    assert recording.markers.round(3).to_numpy().tolist() == [[100, "ready"], [800, "go"]]


def test_pupil_cores_eyes_are_joined_without_a_jump(core):
    row = np.arange(40)
    eyes = {"pupil_timestamp": -3 + row / 200, "eye_id": row % 2, "diameter_3d": np.where(row % 2, 3, 4)}
    eyes["confidence"] = np.where((row % 2 == 0) & (row > 20), 0.1, 1)
    pd.DataFrame(eyes).to_csv(core / "exports/000/pupil_positions.csv", index=False)
    pupil = read_recording(core, frame_size_px=(1280, 720)).pupil
    assert (set(pupil.pupil_mm), set(pupil.left_mm), pupil.right_mm.isna().iloc[-1]) == ({3.5}, {3}, True)


def test_tobii_glasses_2(tmp_path):
    gaze = [{"ts": 5_000_000 + row * 20_000, "s": int(row == 2), "gp": [0.5, 0.25]} for row in range(10)]
    others = [{"ts": 5_000_000, "s": 0, "gp3": [1, 2, 3]}, {"ts": 1, "s": 0, "evts": 0}]
    others += [{"ts": 5_020_000, "s": 0, "pd": size, "eye": eye} for eye, size in (("left", 3), ("right", 4))]
    others += [{"ts": 5_050_000, "s": 0, "ets": 7, "type": "trial", "tag": "start"}]
    (tmp_path / "participant.json").write_text('{"pa_info": {"Name": "Ann"}}', encoding="utf-8")
    segment = tmp_path / "segments/1"
    write_lines(
        segment / "livedata.json.gz", [*others, *gaze[::-1], {"ts": 6_540_000, "s": 0, "vts": 640_000}]
    )
    lens = struct.pack(
        "<4x12f2ff2f3f3f2h", *[0] * 12, 1100, 1101, 0, 950, 530, 0.5, -0.25, 0.125, 0, 0, 0, 1920, 1080
    )
    records = struct.pack("<hhi", 10, 0, 3) + bytes(4) + struct.pack("<hhi", 300, 0, len(lens)) + lens
    (segment / "et.tslv.gz").write_bytes(gzip.compress(records))
    recording = read_recording(tmp_path)
    assert recording.samples.y_px.tolist()[:3] == pytest.approx([270, 270, np.nan], nan_ok=True)
    assert recording.video_time_ms(np.arange(9) * 40)[:2].tolist() == [-900, -880]
    assert (recording.participant, recording.markers.to_numpy().tolist()) == ("Ann", [[50, "trial start"]])
    assert recording.pupil.to_numpy().tolist() == [[20, 3.5, 3, 4]]
    assert (recording.camera.focal_px, recording.camera.distortion) == (
        (1100, 1101),
        (0.5, -0.25, 0, 0, 0.125),
    )


def test_tobii_glasses_3(tmp_path):
    data = [{"gaze2d": [0.5, 0.25], "eyeleft": {}, "eyeright": {"pupildiameter": 4.5}}, {}] * 50
    stream = tmp_path / "gazedata.gz"
    write_lines(
        stream, [{"type": "gaze", "timestamp": 0.5 + row / 100, "data": data[row]} for row in range(100)]
    )
    assert read_recording(tmp_path).camera.source == "nominal"
    write_lines(tmp_path / "eventdata.gz", [{"type": "event", "timestamp": 0.75, "data": {"tag": "go"}}])
    recording = read_recording(tmp_path)
    assert (recording.markers.to_numpy().tolist(), recording.to_table().pupil_mm[0]) == ([[250, "go"]], 4.5)
    lens = {"focal-length": [900, 901], "principal-point": [950, 510], "resolution": [1920, 1080]}
    lens |= {"radial-distortion": [1, 2, 3], "tangential-distortion": [4, 5]}
    description = json.dumps({"scenecamera": {"camera-calibration": lens}})
    (tmp_path / "recording.g3").write_text(description, encoding="utf-8")
    recording = read_recording(tmp_path, frame_size_px=(960, 540))
    assert (recording.samples.x_px.count(), recording.samples.x_px[0]) == (50, 479.75)
    assert (recording.video_time_ms(np.arange(9) * 40)[0], recording.camera.distortion) == (
        500,
        (1, 2, 4, 5, 3),
    )
    stream.write_bytes(stream.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        read_recording(tmp_path)


@pytest.fixture
def table(tmp_path):
    def save(text):
        (tmp_path / "table.txt").write_text(text, encoding="utf-8")
        return tmp_path / "table.txt"

    return save


def test_known_plain_layouts_need_no_options(table):
    rows = "".join(f"{9000 + 20 * row}\t{5 + row // 2}\t{int(row != 1)}\t0.5\t0.25\n" for row in range(20))
    recording = read_recording(
        table("timestamp\tframe_idx\tconfidence\tnorm_pos_x\tnorm_pos_y\n" + rows), frame_size_px=(800, 400)
    )
    assert recording.samples.y_px.tolist()[:2] == pytest.approx([100, np.nan], nan_ok=True)
    assert recording.video_time_ms(np.arange(30) * 40)[0] == pytest.approx(190, abs=1)

    path = table("Avi TimeStamp, Frame,Scene x,Scene y\n 0:01:00.00, 5, 3.5,4\n 0:01:00.04, 6,-2000.00,4\n")
    recording = read_recording(path)
    assert recording.samples.x_px.tolist() == pytest.approx([3.5, np.nan], nan_ok=True)
    assert recording.video_time_ms(np.arange(30) * 40).tolist() == [60_000, 60_040]


def test_each_missing_fact_names_its_option(etg, table, tmp_path):
    path = table(
        "clock;h;v\n" + "".join(f"2,{row:02};{'-1;-1' if row < 3 else '0,25;0,25'}\n" for row in range(9))
    )
    assert not is_gaze_export(path)
    arguments = ["convert", path, "-o", tmp_path / "out.csv", "--origin", "bottom-left"]
    for options in (
        ("--time-column", "Clock", "--x-column", "H", "--y-column", "V"),
        ("--time-unit", "s"),
        ("--missing", "-1"),
        ("--units", "fraction"),
        ("--frame-size", "400x200"),
    ):
        status, printed = etg(*arguments)
        assert (status, options[0][2:] in printed.replace("_", "-")) == (1, True), printed
        arguments += options
    assert etg(*arguments)[0] == 0
    converted = pd.read_csv(tmp_path / "out.csv")
    assert (converted.x_px.count(), converted.iloc[-1, :3].tolist()) == (6, [80, 100, 150])
    assert "samples would come every" in etg(*arguments, "--time-unit", "ms")[1]


def test_an_origin_in_the_centre(table):
    options = ReadOptions((400, 200), time_column="t [ms]", x_column="x", y_column="y", origin="centre")
    samples = read_recording(table("t [ms] ,x,y\n0,-50,30\n10,50,-30\n"), options).samples
    assert samples[["x_px", "y_px"]].to_numpy().tolist() == [[150, 70], [250, 130]]


def test_what_is_no_export_is_named(table, tmp_path):
    for path, message in (
        (tmp_path / "gone.txt", "no such file"),
        (tmp_path, "no gaze export"),
        (table(" \n"), "empty"),
    ):
        with pytest.raises(InputError, match=message):
            read_recording(path)
    with pytest.raises(InputError, match="choose from top-left"):
        ReadOptions(origin="middle")


COLUMNS = ReadOptions(time_column="t [ms]", x_column="x", y_column="y")


@pytest.mark.parametrize(
    "times",
    [
        ("2019-03-31T01:59:59.990+01:00", "2019-03-31T03:00:00+02:00", "2019-03-31T01:00:00.010Z"),
        ("2019-02-20 23:59:59,99", "2019-02-21 00:00:00", "2019-02-21 00:00:00,01"),
        ("20.02.2019 23:59:59.990", "21.02.2019 00:00:00.000", "21.02.2019 00:00:00.010"),
    ],
)
def test_dates_and_times(table, times):
    path = table("t [ms];x;y\n" + "".join(f"{time};50;60\n" for time in times))
    assert read_recording(path, COLUMNS).samples.time_ms.tolist() == pytest.approx([0, 10, 20])


@pytest.mark.parametrize("logged_hz", [50, 60, 120])
def test_held_samples_are_read_once(table, logged_hz):
    measured = np.random.default_rng(0).normal(500, 3, (90, 2)).round(2)
    measured[40:50] = np.nan
    tick = np.arange(3 * logged_hz)
    rows = pd.DataFrame(measured[tick * 30 // logged_hz], columns=["x", "y"])
    path = table(rows.assign(**{"t [ms]": tick * 1000 / logged_hz}).to_csv(index=False))
    samples = read_recording(path, COLUMNS).samples
    np.testing.assert_equal(samples[["x_px", "y_px"]].to_numpy(), measured)


def test_still_gaze_in_whole_pixels_is_not_taken_as_held(table):
    rows = pd.DataFrame(np.random.default_rng(0).normal(500, 0.35, (600, 2)).round(), columns=["x", "y"])
    path = table(rows.assign(**{"t [ms]": np.arange(600) * 10}).to_csv(index=False))
    assert len(read_recording(path, COLUMNS).samples) == 600


def test_another_sensors_rows_are_not_lost_gaze(table):
    rows = "".join(f"{10 * row},{100 + row},50,\n{10 * row + 3},,,1\n" for row in range(30))
    assert read_recording(table("t [ms],x,y,gyro\n" + rows), COLUMNS).samples.x_px.tolist() == [
        *range(100, 130)
    ]


@pytest.mark.parametrize(("steps_ms", "period_ms"), [([4, 4, 4, 8], 5), ([17, 16, 17] * 5 + [33], 50 / 3)])
def test_an_uneven_rhythm_is_not_taken_for_dropped_samples(steps_ms, period_ms):
    assert sample_period_ms(np.cumsum([0, *steps_ms * 20])) == pytest.approx(period_ms)

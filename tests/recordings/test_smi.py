"""SMI's dialects, in small synthetic files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from etgtools.events import recording_events
from etgtools.files.fixations import read_fixations
from etgtools.recordings import ReadOptions, read_recording, read_recordings, source_files, with_frame_size
from gazemodel.errors import InputError

X, Y = (f"Point of Regard Binocular {axis} [px]" for axis in "XY")
TIME, VIDEO_TIME = "RecordingTime [ms]", "Video Time [h:m:s:ms]"
FRAMES_MS = np.arange(3000) * 1000 / 30.05


def raw_trial(count=30, participant="P1", video_ms=lambda time_ms: time_ms):
    """Two fixations with a blink from sample 10 to 12, and sample 20 lost."""
    row = np.arange(count)
    time_ms = row * 16.6
    frame_ms = FRAMES_MS[np.round(video_ms(time_ms) * 30.05 / 1000).astype(int)].astype(int)
    return pd.DataFrame(
        {
            TIME: (5000.25 + time_ms).round(2),
            "Trial": "Trial001",
            "Stimulus": f"{participant}-1-recording.avi",
            "Participant": participant,
            "Category Group": "Eye",
            "Category Binocular": np.where((row >= 10) & (row <= 12), "Blink", "Visual Intake"),
            "Index Binocular": 1 + (row > 12),
            X: np.where(row == 20, 0, np.where(row < 10, -12.5, 600.25)),
            Y: np.where(row == 20, 0, 300.5),
            VIDEO_TIME: [f"00:{ms // 60000:02}:{ms // 1000 % 60:02}:{ms % 1000:03}" for ms in frame_ms],
        }
    )


def mapped_trial():
    return raw_trial().assign(**{"Trial": "CustomTrial01-00", "Stimulus": "shop.jpg", VIDEO_TIME: "-"})


def raw_text(*trials, **form):
    message = trials[0][:1].assign(
        **{"Category Group": "Information", "Category Binocular": "User Event", X: np.nan}
    )
    table = pd.concat([message[trials[0].columns], *trials])
    return table.to_csv(**{"sep": "\t", "index": False, "na_rep": "-", "lineterminator": "\n"} | form)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="export.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        raw_text(mapped_trial(), raw_trial()),
        "\ufeff" + raw_text(raw_trial(), sep=",", index=True, lineterminator="\r\n"),
        raw_text(raw_trial(), sep=";", decimal=","),
        raw_text(raw_trial(), sep=",", decimal=",", quoting=1),
        "My study\n\n" + raw_text(raw_trial().iloc[::-1, ::-1]).upper().replace("\n", "\n\n"),
        raw_text(raw_trial(participant="José")).encode("cp1252"),
        raw_text(raw_trial().drop(columns=["Category Group", "Trial", "Stimulus"])),
    ],
    ids=["mapped first", "resaved", "semicolons", "quoted", "rearranged", "code page", "few columns"],
)
def test_raw_export_however_it_was_saved(saved, text):
    samples = read_recording(saved(text)).samples
    assert samples.time_ms.tolist() == pytest.approx(np.arange(30) * 16.6)
    assert np.flatnonzero(samples.x_px.isna()).tolist() == [10, 11, 12, 20]
    assert np.flatnonzero(samples.blink).tolist() == [10, 11, 12]
    assert samples.loc[[0, 29], ["x_px", "y_px"]].to_numpy().tolist() == [[-12.5, 300.5], [600.25, 300.5]]


@pytest.mark.parametrize(
    "video_ms",
    [
        lambda time_ms: 700 + time_ms * 1.0005,
        lambda time_ms: time_ms + 3000 * (time_ms > 30_000),
    ],
    ids=["drifting", "paused"],
)
def test_video_time_is_finer_than_the_frames(saved, video_ms):
    recording = read_recording(saved(raw_text(raw_trial(4000, video_ms=video_ms))))
    error_ms = np.abs(recording.video_time_ms(FRAMES_MS) - video_ms(recording.samples.time_ms))
    assert np.median(error_ms) < 5
    assert error_ms.quantile(0.99) < 20
    later = recording.trimmed(1000, 2000)
    assert later.samples.time_ms[0] == pytest.approx(61 * 16.6)
    assert later.video_time_ms(FRAMES_MS)[0] == recording.video_time_ms(FRAMES_MS)[61]


def test_gaze_after_the_video_has_ended_is_not_put_on_its_last_frame(saved):
    recording = read_recording(
        saved(raw_text(raw_trial(600, video_ms=lambda time_ms: time_ms.clip(0, 6000))))
    )
    assert recording.video_time_ms(FRAMES_MS)[-1] == pytest.approx(599 * 16.6, abs=9)


def test_one_of_several_participants_must_be_chosen(saved):
    path = saved(raw_text(raw_trial(30, "007"), raw_trial(40, "7")))
    with pytest.raises(InputError, match=r"`participant`.*participant 007.*participant 7"):
        read_recording(path)
    assert len(read_recording(path, ReadOptions(participant="7")).samples) == 40
    assert [one.name for one in read_recordings(path)] == ["export_007_Trial001", "export_7_Trial001"]


def test_mapped_trials_are_fixations_and_never_scene_gaze(etg, saved, tmp_path):
    path = saved(raw_text(mapped_trial()))
    with pytest.raises(InputError, match="only gaze that was already mapped"):
        read_recording(path)
    with pytest.raises(InputError, match="reference image"):
        read_recording(path, ReadOptions(trial="shop.jpg"), (960, 720))
    assert etg("convert", path, "-o", tmp_path / "out.csv", "--coordinates", "scene")[0] == 1
    assert etg("events", path, "-o", tmp_path / "out.csv", "--trial", "customtrial01-00")[0] == 0
    fixations = read_fixations(tmp_path / "out.csv")
    assert fixations[["pano_x", "after_gap"]][:2].to_numpy().tolist() == [[-12.5, False], [600.25, True]]


def test_unsaid_coordinates_must_be_declared(etg, saved, tmp_path):
    path = saved(raw_text(raw_trial()[[TIME, "Category Binocular", X, Y]]))
    status, printed = etg("convert", path, "-o", tmp_path / "out.csv")
    assert (status, "what its coordinates are" in printed, (tmp_path / "out.csv").exists()) == (
        1,
        True,
        False,
    )
    assert etg("convert", path, "-o", tmp_path / "out.csv", "--coordinates", "scene")[0] == 0
    assert pd.read_csv(tmp_path / "out.csv").x_px.count() == 26


def test_a_converted_table_keeps_its_tie_to_the_video(etg, saved, tmp_path):
    path = saved(raw_text(raw_trial(200, video_ms=lambda time_ms: time_ms + 900)))
    assert etg("convert", path, "-o", tmp_path / "out.csv")[0] == 0
    original, converted = read_recording(path), read_recording(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(converted.samples, original.samples)
    assert converted.video_time_ms(FRAMES_MS) == pytest.approx(original.video_time_ms(FRAMES_MS), abs=1)
    assert "this is an input" in etg("convert", tmp_path / "export.txt", "-o", path)[1]


def test_events_need_the_frame_size_unless_they_are_the_vendors(etg, saved, tmp_path):
    arguments = "events", saved(raw_text(raw_trial())), "-o", tmp_path / "out.csv"
    assert "its size in pixels" in etg(*arguments)[1]
    for options in (("--frame-size", "1280x960"), ("--method", "vendor")):
        assert etg(*arguments, *options)[0] == 0
        assert pd.read_csv(tmp_path / "out.csv").kind.tolist() == [
            "fixation",
            "blink",
            "fixation",
            "loss",
            "fixation",
        ]


@pytest.mark.parametrize(
    ("fps", "x_px", "x_deg"),
    [(24, 739.5, 5.15), (30.05, 559.5, 5.5), (30.05, 320, None), (30.05, 640, None), (25, 640, None)],
)
def test_the_frame_rate_gives_the_frame_size_if_the_gaze_agrees(etg, saved, tmp_path, fps, x_px, x_deg):
    frame_ms = (np.round(np.arange(30) * 0.0166 * fps) * 1000 / fps).astype(int)
    trial = raw_trial().assign(**{X: x_px, VIDEO_TIME: [f"00:00:00:{ms:03}" for ms in frame_ms]})
    status, printed = etg("events", saved(raw_text(trial)), "-o", tmp_path / "out.csv")
    assert (status, "frame-size" in printed.replace("_", "-")) == (int(x_deg is None), True)
    if x_deg:
        assert pd.read_csv(tmp_path / "out.csv").x_deg[0] == pytest.approx(x_deg, abs=0.01)


def test_the_video_beside_an_export_gives_the_frame_size():
    export = Path(__file__).parents[2] / "sample_data/recordings/P01_high_street_free.txt"
    assert with_frame_size(read_recording(export)).frame_size_px == (640, 480)


def test_gaze_is_scaled_to_a_scaled_video(saved):
    preamble = "## [BeGaze]\nParticipant\tCalibration Area [px]\nP1\t960x720\n## [Data]\n"
    path = saved(preamble + raw_text(raw_trial(200)))
    assert read_recording(path, frame_size_px=(480, 360)).samples.y_px[0] == 150
    with pytest.raises(InputError, match="a different shape"):
        read_recording(path, frame_size_px=(1920, 1080))
    with pytest.raises(InputError, match=r"outside the video.*`frame_size_px`"):
        read_recording(saved(raw_text(raw_trial(200))), frame_size_px=(480, 360))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (raw_text(raw_trial())[:-4], "truncated"),
        (raw_text(raw_trial())[:-22], "truncated"),
        (raw_text(raw_trial()).splitlines()[0], "no gaze samples"),
        (raw_text(raw_trial().drop(columns=Y)), "point of regard"),
        (
            raw_text(raw_trial(99), raw_trial(99).assign(**{TIME: lambda table: table[TIME] + 3})),
            "starts again",
        ),
        (raw_text(raw_trial().round({TIME: -2})), "rounded"),
    ],
    ids=lambda value: value[:16],
)
def test_damage_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_recording(saved(text))


def test_the_lens_comes_from_the_calibration_beside_the_export(saved):
    path = saved(raw_text(raw_trial()))
    nominal = read_recording(path).camera_for(1280, 960)
    assert (nominal.source, nominal.focal_px[0]) == ("nominal", pytest.approx(1108.5, abs=0.1))
    values = {"FOV": 90, "Width": 1280, "Height": 960, "SensorOffsetX": 8, "SensorOffsetY": -4}
    values |= {"RadialDistortion": "0.1\t0.2\t0.3", "TangentialDistortion": "0.01\t0.02"}
    text = "## [MiiSimulation]\n" + "".join(f"## SceneCam{key}: {value}\n" for key, value in values.items())
    saved(text, "P2-1-codec1.bin")
    assert read_recording(path).camera is None
    calibration = saved(text, "codec1.bin")
    camera = read_recording(path.parent).camera_for(640, 480)
    assert (*camera.focal_px, *camera.centre_px) == pytest.approx((320, 320, 323.5, 237.5))
    assert camera.distortion == (0.1, 0.2, 0.01, 0.02, 0.3)
    assert calibration in source_files(path)


def legacy_text(columns, cells, count=100):
    head = "## [BeGaze]\n## Subject:\tP9\n## Calibration Area:\t1280\t960\n"
    head += "## Stimulus Dimension [mm]:\t1280\t960\n"
    rows = [f"{10**9 + row * 20_000}\tSMP\t1\t{cells(row)}" for row in range(count)]
    rows.insert(1, f"{10**9}\tMSG\t1\t# Message: look, here; now, please, and, again\n")
    return f"{head}## Head Distance [mm]:\t640\n##\nTime\tType\tTrial\t{columns}\n" + "\n".join(rows) + "\n"


@pytest.mark.parametrize("label", ["{0}", "00:00:{1:02}:{2:02}"])
@pytest.mark.parametrize("separator", ["\t", ","])
def test_legacy_samples_with_either_form_of_frame(saved, label, separator):
    def cells(row):
        frame = round(48 + row * 20 * 24 / 1000)
        return f"640.5\t480\t{'Blink' if row == 5 else 'Fixation'}\t" + label.format(
            frame, *divmod(frame, 24)
        )

    text = legacy_text("B POR X [px]\tB POR Y [px]\tB Event Info\tFrame", cells)
    recording = read_recording(saved(text.replace("\t", separator)))
    assert (len(recording.samples), recording.samples.x_px.count(), recording.participant) == (100, 99, "P9")
    assert (recording.frame_size_px, recording.field_deg) == ((1280, 960), 60)
    video_ms = recording.video_time_ms(np.arange(200) * 1000 / 24)
    assert video_ms == pytest.approx(2000 + recording.samples.time_ms, abs=2)


def test_screen_trackers_average_the_eyes_that_were_seen(saved):
    columns = "L POR X [px]\tL POR Y [px]\tR POR X [px]\tR POR Y [px]\tFrame"
    rows = ["100\t50\t200\t70\t-1", "0.00\t0.00\t200\t70\t", "0\t0\t0\t0\t-1"]
    path = saved(legacy_text(columns, rows.__getitem__, count=3))
    recording = read_recording(path)
    assert recording.samples.x_px.tolist() == pytest.approx([150, 200, np.nan], nan_ok=True)
    assert (recording.coordinates, recording.field_deg) == ("screen", pytest.approx(90))
    assert read_recording(path, ReadOptions(eye="left")).samples.x_px.count() == 1
    with pytest.raises(InputError, match="screen tracker"):
        read_recording(path, frame_size_px=(1280, 960))


EVENTS = """[BeGaze]
Subject:\tP2

Table Header for Fixations:
Event Type\tTrial\tNumber\tStart\tEnd\tDuration\tLocation X\tLocation Y\tPlane

Table Header for Blinks:
Event Type\tTrial\tNumber\tStart\tEnd\tDuration

UserEvent\t1\t1\t500\t# Message: go
Fixation L\t1\t1\t1000000\t1200000\t200000\t10.50\t20.25\t-1
Fixation R\t1\t1\t1000000\t1200000\t200000\t30.50\t20.25\t-1
Blink L\t1\t1\t1200000\t1300000\t100000
Fixation L\t1\t2\t1300000\t1450000\t150000\t11.50\t21.25\t-1
"""


@pytest.mark.parametrize(
    "text",
    [
        EVENTS,
        EVENTS.replace("\t", " " * 8),
        EVENTS.replace("\t", ";").replace(".", ","),
        re.sub(r"(?m)^(Fixation|Blink) .*", lambda row: row[0].replace("\t", ","), EVENTS),
    ],
    ids=["tabs", "spaces", "semicolons", "comma rows"],
)
def test_legacy_events(etg, saved, tmp_path, text):
    events = recording_events(read_recording(saved(text)))
    assert events.kind.tolist() == ["fixation", "blink", "fixation"]
    assert events.iloc[2, 1:].tolist() == [300, 450, 150, 11.5, 21.25]
    assert read_recording(saved(text), ReadOptions(eye="right")).events.x_px.tolist() == [30.5]
    assert "etg events" in etg("convert", saved(text), "-o", tmp_path / "out.csv")[1]
    with pytest.raises(InputError, match="truncated"):
        read_recording(saved(text[:-12]))


@pytest.mark.parametrize(
    "text",
    [
        "Trial,Stimulus,Participant,Category,Event Start Trial Time [ms],Event End Trial Time [ms],"
        "Visual Intake Position X [px],Visual Intake Position Y [px]\n"
        "Trial001,a-recording.avi,A,Separator,0,-,-,-\n"
        "Trial001,a-recording.avi,A,Visual Intake,10,210,5.5,6\n",
        "Trial\tSubject\tStimulus\tFixation Start [ms]\tFixation Duration [ms]\tPosition X\tPosition Y\tEye\n"
        "Trial001\tA\ta-recording.avi\t10\t200\t5.5\t6\tBinocular\n",
    ],
    ids=["event statistics", "fixation details"],
)
def test_statistics_tables(saved, text):
    recording = read_recording(saved(text))
    assert (recording.participant, recording.coordinates) == ("A", "scene")
    assert recording.events.to_numpy().tolist() == [["fixation", 10, 210, 200, 5.5, 6]]


def test_raw_export_gives_its_markers_and_pupil_size(saved):
    trial = raw_trial().assign(**{"Pupil Diameter Left [mm]": 3.0, "Pupil Diameter Right [mm]": 4.0})
    trial.loc[20, "Pupil Diameter Left [mm]"] = 0
    said = trial[:2].assign(**{"Category Group": "Information", TIME: [4990.25, 5100.25]})
    said["Category Binocular"] = "User Event", "Annotation Interval Start"
    said["Content"], said["Annotation Name"] = ("go", "-"), ("-", "search")
    recording = read_recording(saved(pd.concat([said, trial]).to_csv(sep="\t", index=False, na_rep="-")))
    assert recording.markers.to_numpy().tolist() == [[-10, "go"], [100, "search start"]]
    assert (set(recording.pupil.pupil_mm), recording.pupil.left_mm.count()) == ({3.5}, 29)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_older_samples_give_their_messages(saved, end):
    rows = [f"{10**6 + 20_000 * row}\tSMP\t1\t{100 + row}\t50\t30" for row in range(9)]
    rows.insert(3, "1050000\tMSG\t1\t# Message: look, left")
    head = "## [iView]\nTime\tType\tTrial\tB POR X [px]\tB POR Y [px]\tL Dia X [px]\n"
    recording = read_recording(saved((head + "\n".join(rows) + "\n").replace("\n", end)))
    assert (recording.markers.to_numpy().tolist(), set(recording.pupil.pupil_px)) == (
        [[50, "look, left"]],
        {30},
    )


def test_gaze_from_the_middle_of_a_larger_frame_is_refused_for_a_smaller_video(saved):
    path = saved(raw_text(raw_trial(700).assign(**{X: 480, Y: 360})))  # At 30 frames a second: 960x720.
    assert read_recording(path, frame_size_px=(960, 720)).samples.x_px[0] == 480
    with pytest.raises(InputError, match=r"1\.5 times as large.*perhaps 960x720"):
        read_recording(path, frame_size_px=(640, 480))


def test_map_finds_the_video_in_a_folder(saved, etg, tmp_path):
    saved(raw_text(raw_trial()))
    command = "map", tmp_path, "--panorama", "none.jpg", "-o", tmp_path / "out"
    assert "no video clearly belongs" in etg(*command)[1]
    for name in ("P1-1-recording.avi", "P2-1-recording.avi"):
        saved("", name)
    assert f"Video: {tmp_path / 'P1-1-recording.avi'}" in etg(*command)[1]

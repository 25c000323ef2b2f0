"""Neon's and Invisible's native recordings, and Neon Player's exports of them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from etgtools.recordings import read_recording, scene_video, source_files
from etgtools.recordings.video import Video
from gazemodel.errors import InputError
from tests.recordings.native import FRAMES_NS, GAZE_NS, write_native


@pytest.fixture
def neon(tmp_path):
    return write_native(tmp_path / "neon")


def write_export(folder, frames_ns=None):
    """The gaze of the second part only."""
    folder.mkdir(parents=True)
    gaze = {"timestamp [ns]": GAZE_NS[1], "gaze x [px]": 200 + np.arange(100), "gaze y [px]": 600}
    pd.DataFrame(gaze).to_csv(folder / "gaze.csv", index=False)
    if frames_ns is not None:
        pd.DataFrame({"timestamp [ns]": frames_ns}).to_csv(folder / "world_timestamps.csv", index=False)
    return folder


def test_neon(neon):
    recording, video = read_recording(neon), Video(scene_video(neon))
    assert recording.samples.loc[100, ["time_ms", "x_px"]].tolist() == [4000, 200]
    assert np.flatnonzero(recording.samples.x_px.isna()).tolist() == [7, 50, 51, 107]
    assert recording.video_time_ms(video.frame_times_ms)[[0, 100]] == pytest.approx([100, 4100])
    assert (recording.participant, recording.camera.centre_px) == ("Ann", (810, 590))
    assert recording.markers.to_numpy().tolist() == [[-1100, "recording.begin"], [100, "go"]]
    assert recording.pupil.iloc[1].tolist() == [5, 3.5, 3, 4]
    assert {"gaze ps2.raw", "calibration.bin"} <= {file.name for file in source_files(neon)}


def test_invisible_prefers_the_gaze_that_was_computed_again(tmp_path):
    folder = write_native(tmp_path, "Invisible")
    np.concatenate(GAZE_NS).tofile(folder / "gaze_200hz.time")
    (1 + np.arange(400, dtype="<f4")).tofile(folder / "gaze_200hz.raw")
    recording = read_recording(folder)
    assert (recording.frame_size_px, recording.samples.y_px[1], recording.pupil) == ((1088, 1080), 4, None)


def test_a_short_part_is_refused_rather_than_shifting_the_next(neon):
    (neon / "gaze ps2.raw").write_bytes((neon / "gaze ps2.raw").read_bytes()[:-8])  # The phone died.
    assert len(read_recording(neon).samples) == 199
    (neon / "gaze ps1.raw").write_bytes(bytes(80))
    with pytest.raises(InputError, match=r"gaze ps1\.raw: truncated"):
        read_recording(neon)


def test_a_video_of_another_time_is_refused(neon, tmp_path):
    video = scene_video(write_native(tmp_path / "other"))
    for part, frames_ns in enumerate(FRAMES_NS, 1):
        (frames_ns + 10**12).tofile(video.with_name(f"Neon Scene Camera v1 ps{part}.time"))
    with pytest.raises(InputError, match="filmed at another time"):
        read_recording(neon, video=video)


def test_an_export_inside_the_native_folder_takes_its_times_and_lens(neon):
    export = write_export(neon / "neon_player/exports/000")
    recording, video = read_recording(export), Video(scene_video(export))
    assert recording.video_time_ms(video.frame_times_ms)[0] == pytest.approx(4100)
    assert (recording.camera.centre_px, recording.participant) == ((810, 590), "Ann")


def test_an_export_of_a_window_is_placed_in_the_whole_video_or_refused(neon, tmp_path):
    export, video = write_export(tmp_path / "window", FRAMES_NS[1]), Video(scene_video(neon))
    shutil.copy(neon / "info.json", export)
    assert read_recording(export, video=video.path).video_time_ms(video.frame_times_ms)[0] == pytest.approx(
        4100
    )
    alone = read_recording(export)
    assert alone.video_time_ms(np.arange(25) * 40)[0] == pytest.approx(100)
    assert alone.video_time_ms(np.arange(150) * 40)[0] == pytest.approx(5100)  # Cloud's, from the very start.
    with pytest.raises(InputError, match="not those of this video"):
        alone.video_time_ms(video.frame_times_ms)

"""Video as it comes."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from etgtools.mapping import map_gaze, map_recording
from etgtools.recordings import read_recording
from etgtools.recordings.video import Video
from gazemodel.errors import InputError


def transcode(source, path, codec="libx264", options=None, kept=lambda index: True):
    with av.open(str(source)) as original, av.open(str(path), "w") as copy:
        stream = copy.add_stream(codec, 24, options or {"preset": "ultrafast", "g": "12"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.bit_rate = 320, 240, "yuv420p", 1_500_000
        for index, frame in enumerate(original.decode(video=0)):
            if kept(index):
                frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, 24), 0
                copy.mux(stream.encode(frame))
        copy.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("reordered.avi", "libx264", {"preset": "superfast", "g": "12"}), ("other.mkv", "mpeg4", {"bf": "2"})],
)
def test_frames_come_in_order_and_by_their_time(filmed, tmp_path, name, codec, options):
    video = Video(transcode(filmed.video, tmp_path / name, codec, options, lambda index: index < 60))
    frames = [(frame.time_ms, frame.rgb()) for frame in video.frames()]
    assert np.allclose([time_ms for time_ms, _ in frames], np.arange(60) * 1000 / 24, atol=1)
    for time_ms, rgb in frames[10:27]:
        assert np.array_equal(video.frame_at(time_ms + 10), rgb)


def test_a_picture_that_starts_after_the_sound_keeps_the_files_clock(tmp_path):
    with av.open(str(tmp_path / "late.mp4"), "w") as file:
        picture, sound = file.add_stream("libx264", 25, {"bf": "0"}), file.add_stream("aac", 8000)
        picture.codec_context.width = picture.codec_context.height = 64
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        file.mux([*sound.encode(silence), *sound.encode()])
        for index in range(5, 20):
            frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), 10 * index, np.uint8))
            frame.pts, frame.time_base = index, Fraction(1, 25)
            file.mux(picture.encode(frame))
        file.mux(picture.encode())
    video = Video(tmp_path / "late.mp4")
    assert np.allclose(video.frame_times_ms, np.arange(5, 20) * 40)
    assert np.allclose([frame.time_ms for frame in video.frames()], video.frame_times_ms)
    assert video.frame_at(400).mean() == pytest.approx(100, abs=3)


@pytest.mark.parametrize("name", ["dropped.avi", "dropped.mp4"])
def test_dropped_frames_cost_only_their_time(filmed, panorama, errors_deg, tmp_path, name):
    path = transcode(
        filmed.video, tmp_path / name, kept=lambda index: index % 5 != 3 and not 100 < index < 124
    )
    mapping = map_recording(path, filmed.gaze, panorama)
    errors, in_hole = errors_deg(mapping), mapping.gaze["video_time_ms"].between(4400, 4900)
    assert np.nanmax(errors) < 1.5
    assert np.mean(errors[mapping.gaze["status"] != "occluded"] < 1) > 0.85
    assert set(mapping.gaze["reason"][in_hole]) <= {"no video at this time", "blink"}


def test_damage_that_hides_frames_does_not_shift_the_rest(filmed, panorama, errors_deg, tmp_path):
    content = bytearray(transcode(filmed.video, tmp_path / "whole.avi").read_bytes())
    start, length = len(content) // 3, len(content) // 20
    content[start : start + length] = bytes(length)
    (tmp_path / "damaged.avi").write_bytes(content)
    mapping = map_recording(tmp_path / "damaged.avi", filmed.gaze, panorama)
    assert mapping.track.head.times_ms[-1] == pytest.approx(287 * 1000 / 24)
    assert np.nanmax(errors_deg(mapping)) < 1.5
    assert np.mean(errors_deg(mapping) < 1) > 0.75


def test_a_cut_off_file_is_mapped_as_far_as_it_goes(filmed, panorama, errors_deg, tmp_path):
    content = filmed.video.read_bytes()
    (tmp_path / "cut.avi").write_bytes(content[: len(content) // 2])
    mapping = map_recording(tmp_path / "cut.avi", filmed.gaze, panorama)
    assert "cut.avi: the file is cut off" in mapping.summary["warnings"][0]
    early = (mapping.gaze.index < 200) & (mapping.gaze["status"] != "occluded")
    assert early.sum() > 150
    assert np.mean(errors_deg(mapping)[early] < 1) > 0.9
    assert mapping.gaze["reason"].iloc[-1] == "no video at this time"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "the file is empty"), (b"RIFF" * 9, "cut off, or not a video")],
)
def test_an_unusable_file_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "scene.avi").write_bytes(content)
    with pytest.raises(InputError, match=f"scene.avi: .*{cause}"):
        Video(tmp_path / "scene.avi")


@pytest.mark.parametrize(("scale", "filmed_at"), [(4 / 3, "1.3 times"), (0.75, "0.[78] times")])
def test_a_video_that_was_scaled_after_filming_is_refused(filmed, mapped, scale, filmed_at):
    recording = read_recording(filmed.gaze, frame_size_px=(320, 240))
    samples = recording.samples.assign(**recording.samples[["x_px", "y_px"]] * scale)
    with pytest.raises(InputError, match=f"{filmed_at} as large as the video's 320x240.*`frame_size_px`"):
        map_gaze(mapped.track, replace(recording, samples=samples))

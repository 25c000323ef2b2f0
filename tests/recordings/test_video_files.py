"""Video is read as a player shows it."""

from fractions import Fraction

import av
import numpy as np
import pytest

from etgtools.recordings.video import Video
from gazemodel.errors import InputError
from tests.recordings.videos import number_of, write_video

OPEN_GOP = "open-gop=1:keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0:qp=5"


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"x264-params": OPEN_GOP}),
        ("a.ts", "libx264", {"x264-params": OPEN_GOP}),
        ("b.mp4", "libx265", {"x265-params": OPEN_GOP + ":log-level=none"}),
    ],
)
def test_a_seek_gives_the_frame_asked_for(tmp_path, name, codec, options):
    video = Video(write_video(tmp_path / name, 40, codec, options))
    in_order = [frame.rgb() for frame in video.frames()]
    assert len(in_order) == 40
    for time_ms, rgb in zip(video.frame_times_ms, in_order, strict=True):
        assert np.array_equal(video.frame_at(time_ms), rgb)


@pytest.mark.parametrize(
    ("turn_deg", "mirrored", "size_px", "white_corner"),
    [(0, True, (96, 72), (0, -1)), (90, False, (72, 96), (-1, 0)), (90, True, (72, 96), (-1, -1))],
)
def test_the_display_matrix_turns_and_mirrors(tmp_path, turn_deg, mirrored, size_px, white_corner):
    path = write_video(
        tmp_path / "a.mp4", prepare=lambda stream: stream.set_display_rotation(turn_deg, hflip=mirrored)
    )
    video = Video(path)
    assert ((video.width_px, video.height_px), video.frame_at(0)[white_corner].min() > 200) == (size_px, True)


def test_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    video = Video(write_video(tmp_path / "a.mp4", prepare=widen))
    assert (video.width_px, video.frame_at(0).shape) == (128, (72, 128, 3))


def test_a_matroska_file_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="longer than the limit"):
        Video(write_video(tmp_path / "a.mkv", 3, "mpeg4", step=25 * 11_000))


def test_a_native_videos_parts_are_one_video(tmp_path):
    for part, first, start_s in ((1, 0, 0), (2, 12, 3), (10, 24, 9)):
        path = write_video(tmp_path / f"PI world v1 ps{part}.mp4", first=first)
        (10**18 + start_s * 10**9 + np.arange(12) * 40_000_000).tofile(path.with_suffix(".time"))
    for suffix in ("mp4", "time"):
        (tmp_path / f"PI world v1 ps3.{suffix}").touch()
    video = Video(path)
    assert video.frame_times_ms[[0, 11, 12, 24]] == pytest.approx([0, 440, 3000, 9000])
    assert [frame.time_ms for frame in video.frames()] == pytest.approx(video.frame_times_ms)
    assert [number_of(video.frame_at(time_ms)) for time_ms in (3080, 8000)] == [14, 24]


@pytest.mark.parametrize(
    ("codec", "layout"), [("libx264", "yuv420p"), ("mjpeg", "yuvj422p"), ("png", "rgb24")]
)
def test_planes_have_the_usual_range_whatever_the_file_holds(tmp_path, codec, layout):
    rgb = np.zeros((48, 64, 3), np.uint8)
    rgb[:, 32:] = 255, 0, 0
    with av.open(str(tmp_path / "clip.mov"), "w") as container:
        stream = container.add_stream(codec, 25, width=64, height=48, pix_fmt=layout)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")), *stream.encode()])
    planes = next(Video(tmp_path / "clip.mov").frames()).planes()
    assert [plane.shape for plane in planes] == [(48, 64), (24, 32), (24, 32)]
    black_and_red = [[plane[4, column] for plane in planes] for column in (4, -4)]
    np.testing.assert_allclose(black_and_red, [[16, 128, 128], [81, 90, 240]], atol=3)  # ITU-R BT.601.

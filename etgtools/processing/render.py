"""Show a mapping, to judge it by eye: as a video, or as one frame's matches (Clavelli 2014, 5.3.2)."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from etgtools.files.images import image_size
from etgtools.files.kinds import SIGNATURE
from etgtools.files.writing import refuse_overwriting, replacing
from etgtools.plots.canvas import DARK_RGB, GAZE_RGB, OUTLINE_RGB, Canvas, draw_lines, draw_ring
from etgtools.processing.moments import frame_outlines, samples_at
from etgtools.processing.result import Mapping
from etgtools.recordings.video import Video, shrunk
from gazemodel.arrays import Array
from gazemodel.errors import InputError

HEIGHT_PX, MAX_PANORAMA_WIDTH_PX = 480, 1440
VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")


class _Stage:
    """The frame on the left and the panorama on the right, with whatever is known of one moment on both."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping, self.video, scene = mapping, Video(mapping.plan.video), mapping.scene
        if image_size(mapping.plan.picture) != (scene.width_px, scene.height_px):
            raise InputError(f"{mapping.plan.picture}: has changed size since it was mapped; map again")
        width_px = min(MAX_PANORAMA_WIDTH_PX, round(HEIGHT_PX * scene.width_px / scene.height_px))
        self.panorama = Canvas.of(mapping.plan.picture, scene, width_px)
        self.scale = HEIGHT_PX / self.video.height_px
        self.frame_width_px = round(self.video.width_px * self.scale)
        self.width_px = (self.frame_width_px + self.panorama.pixels.shape[1] + 1) // 2 * 2
        self.corner_px = np.array([self.frame_width_px, max(0, HEIGHT_PX - len(self.panorama.pixels)) // 2])
        times_ms = mapping.track.head.times_ms
        self._statuses = mapping.frames[["status", "reason"]].to_numpy()
        samples = (
            samples_at(mapping.gaze, times_ms) if mapping.sync else pd.DataFrame(index=range(len(times_ms)))
        )
        self._gaze = samples.reindex(columns=["x_px", "y_px", "pano_x", "pano_y"]).to_numpy(float)

    def draw(self, rgb: Array, time_ms: float) -> Array:
        track, panorama = self.mapping.track, self.panorama.copy()
        frame = shrunk(rgb, (self.frame_width_px, HEIGHT_PX))
        number = track.head.nearest_frame(time_ms)
        (status, reason), sample = self._statuses[number], self._gaze[number]
        (outline_px,) = frame_outlines(self.mapping, np.array([time_ms]))
        if len(outline_px):
            panorama.lines(outline_px[:-1], outline_px[1:], OUTLINE_RGB)
        draw_ring(frame, (sample[:2] + 0.5) * self.scale - 0.5, 10)
        panorama.ring(sample[2:], 7)
        stage = np.zeros((HEIGHT_PX, self.width_px, 3), np.uint8)
        (left, top), shown = self.corner_px, panorama.pixels[:HEIGHT_PX]
        stage[:, :left], stage[top : top + len(shown), left : left + shown.shape[1]] = frame, shown
        caption = f"{time_ms / 1000:.2f} s   {status.replace('_', ' ')}" + (f": {reason}" if reason else "")
        width_px = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)[0][0]
        cv2.rectangle(stage, (0, 0), (width_px + 16, 28), DARK_RGB, cv2.FILLED)
        cv2.putText(stage, caption, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
        return stage


def render_video(
    mapping: Mapping, output: Path | str, progress: Callable[[float], None] | None = None
) -> None:
    """Write the scene video and its gaze, beside the panorama with that gaze and the frame's outline.

    `output` ends in .mp4, .mkv or .mov. `progress` is called with the share done.

    >>> render_video(load_mapping("mapped"), "check.mp4")
    """
    refuse_overwriting(output := Path(output), *mapping.plan.inputs)
    if output.suffix.lower() not in VIDEO_SUFFIXES:
        raise InputError(f"{output}: end the name in .mp4 for a video, or in .png for one frame's matches")
    stage, times_ms = _Stage(mapping), mapping.track.head.times_ms
    rate = round(1000 / np.median(np.diff(times_ms))) if len(times_ms) > 1 else 1
    with replacing(output) as draft, av.open(str(draft.absolute()), "w") as container:
        container.metadata["comment"] = SIGNATURE
        stream = container.add_stream("libx264", max(rate, 1), {"preset": "superfast", "crf": "25"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = stage.width_px, HEIGHT_PX, "yuv420p"
        codec.time_base = Fraction(1, 1000)
        for frame in stage.video.frames():
            drawn = cv2.cvtColor(stage.draw(frame.rgb(), frame.time_ms), cv2.COLOR_RGB2YUV_I420)
            picture = av.VideoFrame.from_ndarray(drawn, format="yuv420p")
            picture.pts, picture.time_base = round(frame.time_ms), Fraction(1, 1000)
            container.mux(stream.encode(picture))
            if progress:
                progress(frame.time_ms / max(times_ms[-1], 1))
        container.mux(stream.encode())


def render_matches(mapping: Mapping, time_ms: float | None = None) -> Array:
    """An RGB still of the matched frame nearest to a video time; by default, the one with most matches."""
    track, stage = mapping.track, _Stage(mapping)
    located_ms = track.head.times_ms[track.located_frames]
    if time_ms is not None and not 0 <= time_ms <= track.head.times_ms[-1] + 1000:
        raise InputError(
            f"{stage.video.path}: has no frame at {time_ms:g} ms; it ends at {track.head.times_ms[-1]:.0f}"
        )
    counts = np.array([len(track.matches[frame]) for frame in track.located_frames.tolist()])
    chosen = int(counts.argmax() if time_ms is None else np.abs(located_ms - time_ms).argmin())
    matches = track.matches[int(track.located_frames[chosen])]
    picture = stage.draw(stage.video.frame_at(located_ms[chosen]), located_ms[chosen])
    ends_px = (
        (matches.frame_px + 0.5) * stage.scale - 0.5,
        stage.panorama.scaled(track.scene.wrapped(matches.pano_px)) + stage.corner_px,
    )
    overlay = picture.copy()
    draw_lines(overlay, np.stack(ends_px, axis=1), GAZE_RGB, 1)
    picture = cv2.addWeighted(picture, 0.45, overlay, 0.55, 0)
    draw_lines(picture, np.concatenate(ends_px)[:, None].repeat(2, axis=1), GAZE_RGB, 4)
    return picture

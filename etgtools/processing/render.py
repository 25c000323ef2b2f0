"""Show a mapping, to judge it by eye: as a video, or as one frame's matches (Clavelli 2014, 5.3.2)."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from etgtools.files.images import image_size
from etgtools.files.kinds import SIGNATURE
from etgtools.files.writing import refuse_overwriting, replacing
from etgtools.mapping.frames import PROBES
from etgtools.plots.canvas import DARK_RGB, GAZE_RGB, OUTLINE_RGB, Canvas, draw_lines, draw_ring
from etgtools.processing.moments import frame_outlines, samples_at
from etgtools.processing.result import Mapping
from etgtools.recordings.video import Video, shrunk
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene

HEIGHT_PX, MAX_PANORAMA_WIDTH_PX = 480, 1440
RECTIFIED_SIDE_PX, GRID_PX = 1280, 8
KEPT_PICTURES = 8
VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")


class _Stage:
    """The frame on the left and its picture on the right, with whatever is known of one moment on both."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping, self.video = mapping, Video(mapping.plan.video)
        self.canvas = lru_cache(KEPT_PICTURES)(self._canvas)
        self.scale = HEIGHT_PX / self.video.height_px
        self.frame_width_px = round(self.video.width_px * self.scale)
        widest_px = max(_shown_width_px(track.scene) for track in mapping.tracks.values())
        self.size_px = (self.frame_width_px + widest_px + 1) // 2 * 2, HEIGHT_PX
        times_ms = mapping.track.head.times_ms
        self._statuses = mapping.frames[["status", "reason"]].to_numpy()
        samples = (
            samples_at(mapping.gaze, times_ms) if mapping.sync else pd.DataFrame(index=range(len(times_ms)))
        )
        self._gaze = samples.reindex(columns=["x_px", "y_px", "pano_x", "pano_y"]).to_numpy(float, copy=True)
        if "location" in samples:
            self._gaze[samples["location"] != mapping.frame_locations, 2:] = np.nan

    def _canvas(self, location: str) -> Canvas:
        picture, scene = self.mapping.plan.pictures[location], self.mapping.tracks[location].scene
        if image_size(picture) != (scene.width_px, scene.height_px):
            raise InputError(f"{picture}: has changed size since it was mapped; map again")
        return Canvas.of(picture, scene, _shown_width_px(scene))

    def corner_px(self, canvas: Canvas) -> Array:
        return np.array([self.frame_width_px, max(0, HEIGHT_PX - len(canvas.pixels)) // 2])

    def draw(self, rgb: Array, time_ms: float) -> Array:
        number = self.mapping.track.head.nearest_frame(time_ms)
        panorama = self.canvas(location := self.mapping.frame_locations[number]).copy()
        frame = shrunk(rgb, (self.frame_width_px, HEIGHT_PX))
        (status, reason), sample = self._statuses[number], self._gaze[number]
        (outline_px,) = frame_outlines(self.mapping, np.array([number]))
        if len(outline_px):
            panorama.lines(outline_px[:-1], outline_px[1:], OUTLINE_RGB)
        draw_ring(frame, (sample[:2] + 0.5) * self.scale - 0.5, 10)
        panorama.ring(sample[2:], 7)
        stage = np.zeros((*self.size_px[::-1], 3), np.uint8)
        (left, top), shown = self.corner_px(panorama), panorama.pixels[:HEIGHT_PX]
        stage[:, :left], stage[top : top + len(shown), left : left + shown.shape[1]] = frame, shown
        said = status.replace("_", " ") + (f": {reason}" if reason else "")
        return _captioned(stage, time_ms, f"{location}   " * self.mapping.plan.has_several + said)


class _Rectified:
    """Each frame as it would look from where a flat picture was taken."""

    def __init__(self, mapping: Mapping) -> None:
        self.track, self.video, scene = mapping.track, Video(mapping.plan.video), mapping.scene
        if not scene.is_flat:
            raise InputError(f"{mapping.picture}: it is a panorama, and only a flat picture can be rectified")
        size_px = np.array([scene.width_px, scene.height_px])
        shown_px = np.maximum(size_px * min(1, RECTIFIED_SIDE_PX / size_px.max()) // GRID_PX, 1) * GRID_PX
        self.size_px, self._scale = tuple(shown_px.astype(int).tolist()), shown_px / size_px
        # The grid reaches one step past the edges, where `cv2.resize` would otherwise repeat it.
        steps = (np.arange(-GRID_PX, side + GRID_PX, GRID_PX) + GRID_PX / 2 for side in shown_px)
        self._grid_px = np.stack(np.meshgrid(*steps), axis=-1) / self._scale - 0.5
        self._is_located = mapping.frames["error_deg"].to_numpy() <= mapping.plan.settings.max_error_deg
        samples = samples_at(mapping.gaze, self.track.head.times_ms) if mapping.sync else mapping.frames[[]]
        self._gaze_px = samples.reindex(columns=["pano_x", "pano_y"]).to_numpy(float)

    def draw(self, rgb: Array, time_ms: float) -> Array:
        number, camera = self.track.head.nearest_frame(time_ms), self.track.camera
        homography = self._to_rays(time_ms) if self._is_located[number] else None
        if homography is None:
            return _captioned(np.zeros((*self.size_px[::-1], 3), np.uint8), time_ms, "not in view")
        rays = np.insert(self._grid_px, 2, 1, axis=-1) @ homography.T
        lookup_px = np.nan_to_num(camera.to_pixels(rays), nan=-1e4).clip(-1e4, 1e4).astype(np.float32)
        dense = cv2.resize(lookup_px, None, fx=GRID_PX, fy=GRID_PX)[GRID_PX:-GRID_PX, GRID_PX:-GRID_PX]
        picture = cv2.remap(rgb, dense, None, cv2.INTER_LINEAR)
        draw_ring(picture, (self._gaze_px[number] + 0.5) * self._scale - 0.5, 10)
        return picture

    def _to_rays(self, time_ms: float) -> Array | None:
        """The homography from the picture to the camera's rays, which are free of the lens's distortion."""
        rays = self.track.camera.to_rays(PROBES * self.track.camera.size_px + self.track.camera.centre_px)
        targets_px = self.track.place_smoothly(np.full(len(rays), time_ms), rays).pano_px
        known = np.isfinite(targets_px[:, 0])
        found = (
            cv2.findHomography(rays[known, :2] / rays[known, 2:], targets_px[known])[0]
            if known.sum() > 4
            else None
        )
        if found is None:
            return None
        return np.linalg.inv(found * np.sign(found[2] @ rays[known].mean(axis=0)))


def _shown_width_px(scene: Scene) -> int:
    return min(MAX_PANORAMA_WIDTH_PX, scene.width_px, round(HEIGHT_PX * scene.width_px / scene.height_px))


def _captioned(picture: Array, time_ms: float, text: str) -> Array:
    caption = f"{time_ms / 1000:.2f} s   {text}"
    width_px = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 1)[0][0]
    cv2.rectangle(picture, (0, 0), (width_px + 16, 28), DARK_RGB, cv2.FILLED)
    cv2.putText(picture, caption, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA)
    return picture


def render_video(
    mapping: Mapping,
    output: Path | str,
    progress: Callable[[float], None] | None = None,
    rectified: bool = False,
) -> None:
    """Write the scene video and its gaze, beside the panorama with that gaze and the frame's outline.

    `output` ends in .mp4, .mkv or .mov. `progress` is called with the share done. `rectified` writes the
    video alone, warped onto its flat picture.

    >>> render_video(load_mapping("mapped"), "check.mp4")
    """
    refuse_overwriting(output := Path(output), *mapping.plan.inputs)
    if output.suffix.lower() not in VIDEO_SUFFIXES:
        raise InputError(f"{output}: end the name in .mp4 for a video, or in .png for one frame's matches")
    stage, times_ms = _Rectified(mapping) if rectified else _Stage(mapping), mapping.track.head.times_ms
    rate = round(1000 / np.median(np.diff(times_ms))) if len(times_ms) > 1 else 1
    with replacing(output) as draft, av.open(str(draft.absolute()), "w") as container:
        container.metadata["comment"] = SIGNATURE
        stream = container.add_stream("libx264", max(rate, 1), {"preset": "superfast", "crf": "25"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *stage.size_px, "yuv420p"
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
    if mapping.plan.has_several:
        number = mapping.track.head.nearest_frame(time_ms or 0)
        fullest = max(mapping.tracks, key=lambda name: len(mapping.tracks[name].matches))
        mapping = mapping.on(fullest if time_ms is None else mapping.frame_locations[number])
    track, stage = mapping.track, _Stage(mapping)
    canvas = stage.canvas(next(iter(mapping.tracks)))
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
        canvas.scaled(track.scene.wrapped(matches.pano_px)) + stage.corner_px(canvas),
    )
    overlay = picture.copy()
    draw_lines(overlay, np.stack(ends_px, axis=1), GAZE_RGB, 1)
    picture = cv2.addWeighted(picture, 0.45, overlay, 0.55, 0)
    draw_lines(picture, np.concatenate(ends_px)[:, None].repeat(2, axis=1), GAZE_RGB, 4)
    return picture

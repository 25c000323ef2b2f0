"""Show a mapping, to judge it by eye: as a video, or as one frame's matches (Clavelli 2014, 5.3.2)."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from etgtools.files.images import image_size, read_image
from etgtools.files.kinds import SIGNATURE
from etgtools.files.writing import refuse_overwriting, replacing
from etgtools.mapping.frames import PROBES
from etgtools.mapping.motion.scan import lean_threads
from etgtools.mapping.track import Track
from etgtools.plots.canvas import GAZE_RGB, OUTLINE_RGB, Canvas, draw_lines
from etgtools.plots.planes import BLACK, STEPS, Planes
from etgtools.processing.moments import frame_outlines, samples_at
from etgtools.processing.result import Mapping
from etgtools.recordings.video import Frame, Video, shrunk
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene

HEIGHT_PX, MAX_PANORAMA_WIDTH_PX = 480, 1440
RECTIFIED_SIDE_PX, GRID_PX = 1280, 16
KEPT_PICTURES = 8
BLOCK_FRAMES = 256  # So many are placed at once, which costs little more than one.
ENCODING = {"preset": "ultrafast", "crf": "26"}  # The next preset costs as much as decoding does.
VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")


class _Stage:
    """The frame on the left and its picture on the right, with whatever is known of one moment on both."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping, self.video = mapping, Video(mapping.plan.video)
        self.canvas, self._outlines = (
            lru_cache(KEPT_PICTURES)(self._canvas),
            lru_cache(1)(self._block_outlines),
        )
        self.frame_width_px = _even(self.video.width_px * HEIGHT_PX / self.video.height_px)
        self.scale = np.array([self.frame_width_px / self.video.width_px, HEIGHT_PX / self.video.height_px])
        widest_px = max(_shown_size_px(track.scene)[0] for track in mapping.tracks.values())
        self.size_px = self.frame_width_px + widest_px, HEIGHT_PX
        times_ms = mapping.track.head.times_ms
        self._statuses = mapping.frames[["status", "reason"]].to_numpy()
        samples = (
            samples_at(mapping.gaze, times_ms) if mapping.sync else pd.DataFrame(index=range(len(times_ms)))
        )
        self._gaze = samples.reindex(columns=["x_px", "y_px", "pano_x", "pano_y"]).to_numpy(float, copy=True)
        if "location" in samples:
            self._gaze[samples["location"] != mapping.frame_locations, 2:] = np.nan

    def _canvas(self, location: str) -> tuple[Canvas, Array]:
        """The picture, and an empty stage with it in its place."""
        picture, scene = self.mapping.plan.pictures[location], self.mapping.tracks[location].scene
        if image_size(picture) != (scene.width_px, scene.height_px):
            raise InputError(f"{picture}: has changed size since it was mapped; map again")
        width, height = _shown_size_px(scene)
        canvas = Canvas(cv2.resize(read_image(picture, width), (width, height)), scene)
        empty, (left, top) = np.zeros((*self.size_px[::-1], 3), np.uint8), self.corner_px(canvas)
        empty[top : top + height, left : left + width] = canvas.pixels
        return canvas, cv2.cvtColor(empty, cv2.COLOR_RGB2YUV_I420)

    def _block_outlines(self, block: int) -> list[Array]:
        return frame_outlines(self.mapping, _block_frames(self.mapping.track, block))

    def corner_px(self, canvas: Canvas) -> tuple[int, int]:
        return self.frame_width_px, (HEIGHT_PX - len(canvas.pixels)) // 4 * 2

    def draw(self, frame: Frame, packed: Array) -> None:
        """Fill `packed`, a picture of `size_px` in the layout I420."""
        number = self.mapping.track.head.nearest_frame(frame.time_ms)
        canvas, packed[:] = self.canvas(location := self.mapping.frame_locations[number])
        stage, (status, reason), sample = Planes.within(packed), self._statuses[number], self._gaze[number]
        left = stage.part(0, 0, self.frame_width_px, HEIGHT_PX)
        for source, plane in zip(frame.planes(), left.planes, strict=True):
            plane[:] = shrunk(source, plane.shape[::-1])
        left.ring((sample[:2] + 0.5) * self.scale - 0.5, 10)
        right = stage.part(*self.corner_px(canvas), *canvas.pixels.shape[1::-1])
        if len(outline_px := self._outlines(number // BLOCK_FRAMES)[number % BLOCK_FRAMES]):
            right.lines(canvas.segments(outline_px[:-1], outline_px[1:]), OUTLINE_RGB, 2)
        for place_px in canvas.places(sample[2:]):
            right.ring(place_px, 7)
        said = f"frame {status}".replace("_", " ") + (f": {reason}" if reason else "")
        stage.caption(_caption(frame, f"{location}   " * self.mapping.plan.has_several + said))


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
        self._rays = self.track.camera.to_rays(
            PROBES * self.track.camera.size_px + self.track.camera.centre_px
        )
        self._targets_px = lru_cache(1)(self._block_targets_px)
        self._dense_px: dict[int, Array | None] = dict.fromkeys(STEPS)  # Written over for each frame.
        self._is_located = mapping.frames["error_deg"].to_numpy() <= mapping.plan.settings.max_error_deg
        samples = samples_at(mapping.gaze, self.track.head.times_ms) if mapping.sync else mapping.frames[[]]
        self._gaze_px = samples.reindex(columns=["pano_x", "pano_y"]).to_numpy(float)

    def draw(self, frame: Frame, packed: Array) -> None:
        number, stage = self.track.head.nearest_frame(frame.time_ms), Planes.within(packed)
        homography = self._to_rays(number) if self._is_located[number] else None
        if homography is None:
            stage.clear()
            stage.caption(_caption(frame, "not in view"))
            return
        rays = self._grid_px @ homography[:, :2].T + homography[:, 2]
        lookup_px = np.nan_to_num(self.track.camera.to_pixels(rays), nan=-1e4).clip(-1e4, 1e4)
        dense_px = {}
        for step, earlier in self._dense_px.items():
            zoom, coarse_px = GRID_PX // step, ((lookup_px + 0.5) / step - 0.5).astype(np.float32)
            self._dense_px[step] = whole = cv2.resize(coarse_px, None, earlier, zoom, zoom)
            dense_px[step] = whole[zoom:-zoom, zoom:-zoom]
        for source, plane, step, black in zip(frame.planes(), stage.planes, STEPS, BLACK, strict=True):
            cv2.remap(source, dense_px[step], None, cv2.INTER_LINEAR, plane, borderValue=black)
        stage.ring((self._gaze_px[number] + 0.5) * self._scale - 0.5, 10)

    def _block_targets_px(self, block: int) -> Array:
        times_ms, rays = self.track.head.times_ms[_block_frames(self.track, block)], self._rays
        placed = self.track.place_smoothly(times_ms.repeat(len(rays)), np.tile(rays, (len(times_ms), 1)))
        return placed.pano_px.reshape(len(times_ms), -1, 2)

    def _to_rays(self, number: int) -> Array | None:
        """The homography from the picture to the camera's rays, which are free of the lens's distortion."""
        rays, targets_px = self._rays, self._targets_px(number // BLOCK_FRAMES)[number % BLOCK_FRAMES]
        known = np.isfinite(targets_px[:, 0])
        found = (
            cv2.findHomography(rays[known, :2] / rays[known, 2:], targets_px[known])[0]
            if known.sum() > 4
            else None
        )
        if found is None:
            return None
        return np.linalg.inv(found * np.sign(found[2] @ rays[known].mean(axis=0)))


def _block_frames(track: Track, block: int) -> Array:
    return np.arange(block * BLOCK_FRAMES, min((block + 1) * BLOCK_FRAMES, len(track.head.times_ms)))


def _even(length_px: float) -> int:
    """Video keeps one colour for two pixels each way."""
    return max(2, 2 * round(length_px / 2))


def _shown_size_px(scene: Scene) -> tuple[int, int]:
    scale = min(1, MAX_PANORAMA_WIDTH_PX / scene.width_px, HEIGHT_PX / scene.height_px)
    return _even(scale * scene.width_px), _even(scale * scene.height_px)


def _caption(frame: Frame, text: str) -> str:
    return f"{frame.time_ms / 1000:.2f} s   {text}"


def _packed(size_px: tuple[int, ...]) -> Array:
    return np.empty((size_px[1] * 3 // 2, size_px[0]), np.uint8)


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
    with lean_threads(), replacing(output) as draft, av.open(str(draft.absolute()), "w") as container:
        container.metadata["comment"] = SIGNATURE
        stream = container.add_stream("libx264", max(rate, 1), ENCODING)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *stage.size_px, "yuv420p"
        codec.time_base = Fraction(1, 1000)
        packed = _packed(stage.size_px)  # The encoder takes a copy of each picture.
        for frame in stage.video.frames(draft=not rectified):
            stage.draw(frame, packed)
            picture = av.VideoFrame.from_numpy_buffer(packed, format="yuv420p")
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
    canvas, _ = stage.canvas(next(iter(mapping.tracks)))
    located_ms = track.head.times_ms[track.located_frames]
    if time_ms is not None and not 0 <= time_ms <= track.head.times_ms[-1] + 1000:
        raise InputError(
            f"{stage.video.path}: has no frame at {time_ms:g} ms; it ends at {track.head.times_ms[-1]:.0f}"
        )
    counts = np.array([len(track.matches[frame]) for frame in track.located_frames.tolist()])
    chosen = int(counts.argmax() if time_ms is None else np.abs(located_ms - time_ms).argmin())
    matches = track.matches[int(track.located_frames[chosen])]
    stage.draw(stage.video.nearest_frame(located_ms[chosen]), packed := _packed(stage.size_px))
    picture = cv2.cvtColor(packed, cv2.COLOR_YUV2RGB_I420)
    ends_px = (
        (matches.frame_px + 0.5) * stage.scale - 0.5,
        canvas.scaled(track.scene.wrapped(matches.pano_px)) + stage.corner_px(canvas),
    )
    overlay = picture.copy()
    draw_lines(overlay, np.stack(ends_px, axis=1), GAZE_RGB, 1)
    picture = cv2.addWeighted(picture, 0.45, overlay, 0.55, 0)
    draw_lines(picture, np.concatenate(ends_px)[:, None].repeat(2, axis=1), GAZE_RGB, 4)
    return picture

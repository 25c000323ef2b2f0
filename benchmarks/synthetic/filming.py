"""The scene camera's pictures: the panorama through a lens, in other light, with people in the way."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.synthetic.canvas import blotches
from benchmarks.synthetic.props import painted_prop
from benchmarks.synthetic.raycast import DOWN, EYE_HEIGHT_M
from benchmarks.synthetic.wearer import Wearer
from etgtools.files.writing import replacing
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import Scene, normalised

GRID_COLUMNS = 40
WALKING_M_PER_S = 1.3


def relit(panorama: Array, strength: float, rng: np.random.Generator) -> Array:
    """Another hour's light. At strength 1: deep dappled shadows, a colour cast and blown highlights."""
    if not strength:
        return panorama
    shape = 512, 1024
    dapple = (blotches(rng, shape, (90, 200)) * 3).clip(0, 1) * (blotches(rng, shape, (9,)) * 2).clip(0, 1)
    gain = np.exp(strength * (0.25 * blotches(rng, shape, (5, 12)) - 0.9 * dapple + 0.15))
    gain = (gain[..., None] * np.exp(strength * rng.normal(0, 0.1, 3)) * 64).clip(0, 255).astype(np.uint8)
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(strength * rng.uniform(-0.4, 0.4))
    toned = cv2.LUT(panorama, curve.astype(np.uint8))
    return cv2.multiply(toned, cv2.resize(gain, panorama.shape[1::-1]), scale=1 / 64)


class View:
    """Draws frames. The exact geometry is worked out on a grid and interpolated between its nodes."""

    def __init__(self, panorama: Array, camera: Camera, wearer: Wearer):
        scene = Scene(panorama.shape[1], panorama.shape[0], "equirectangular", 360)
        self._scene = scene.resized(min(scene.width_px, round(2 * np.pi * camera.focal_px[0] * 1.2)))
        self._panorama = cv2.resize(panorama, self._scene.shape[::-1], interpolation=cv2.INTER_AREA)
        self._camera, self._wearer = camera, wearer
        self._step_px = step = max(1, camera.width_px // GRID_COLUMNS)
        # One node lies past each edge, since `resize` does not extrapolate.
        x, y = ((np.arange(-1, side / step + 1) + 0.5) * step - 0.5 for side in self._size_px)
        self._rays = camera.to_rays(np.stack(np.meshgrid(x, y), axis=-1))

    @property
    def _size_px(self) -> tuple[int, int]:
        return self._camera.width_px, self._camera.height_px

    def frame(self, rotation: Array) -> Array:
        grid = self._scene.to_pixels(self._wearer.to_panorama(self._rays, rotation)).astype(np.float32)
        turn_px, step, (width, height) = self._scene.width_px, self._step_px, self._size_px
        grid[..., 0] -= turn_px * np.rint((grid[..., 0] - grid[len(grid) // 2, 0, 0]) / turn_px)
        dense = cv2.resize(grid, None, fx=step, fy=step)[step : step + height, step : step + width]
        return cv2.remap(self._panorama, dense, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


class PasserBy:
    """Someone who crosses the wearer's line of sight at `time_ms`, a few metres away."""

    def __init__(self, time_ms: float, ahead: Array, rng: np.random.Generator):
        self._time_ms, self._canvas = time_ms, painted_prop("person", rng, 160)
        ahead = normalised(ahead * (1, 0, 1))
        self._spot_m = ahead * rng.uniform(1.6, 4)
        self._across = np.array([ahead[2], 0, -ahead[0]]) * rng.choice([-1, 1])

    def draw(self, frame: Array, time_ms: float, rotation: Array, camera: Camera) -> None:
        walked_m = (time_ms - self._time_ms) / 1000 * WALKING_M_PER_S
        if abs(walked_m) > 8:
            return
        unit = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
        middle = self._spot_m + walked_m * self._across
        corners = middle + (unit[:, :1] - 0.5) * self._canvas.width_m * normalised(np.cross(DOWN, middle))
        corners[:, 1] = EYE_HEIGHT_M - (1 - unit[:, 1]) * self._canvas.height_m + 0.02 * np.sin(walked_m * 9)
        rays = normalised(corners @ rotation)
        if rays[:, 2].min() < 0.3:
            return
        sprite = np.asarray(self._canvas.paint)
        move = cv2.getPerspectiveTransform(
            unit * np.array(sprite.shape[1::-1], np.float32), camera.to_pixels(rays).astype(np.float32)
        )
        seen = cv2.warpPerspective(sprite, move, frame.shape[1::-1])
        np.copyto(frame, seen[..., :3], where=seen[..., 3:] > 200)


def smeared(frame: Array, travel_px: Array) -> Array:
    """Motion blur, for a picture that moves this far while the shutter is open."""
    reach = int(np.ceil(np.abs(travel_px).max() / 2))
    if np.linalg.norm(travel_px) < 1:
        return frame
    path = np.rint(np.linspace(-0.5, 0.5, 8 * reach + 1)[:, None] * travel_px).astype(int) + reach
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    np.add.at(kernel, (path[:, 1], path[:, 0]), 1 / len(path))
    return cv2.filter2D(frame, -1, (kernel + kernel[::-1, ::-1]) / 2)


def write_video(
    path: Path, frames: Iterable[Array], size_px: tuple[int, int], fps: float, crf: int, preset: str
) -> None:
    """H.264 without B-frames, whose order an AVI cannot record; on one thread, so that it repeats."""
    with replacing(path) as draft, av.open(str(draft), "w") as container:
        options = {"crf": str(crf), "preset": preset, "bf": "0", "g": "48", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *size_px, "yuv420p"
        for frame in frames:
            planes = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())

"""A synthetic walk along a row of shops, and a photograph of each shop.

Space is in metres: x along the row, y down, and z towards the shops, with the eye at y = 0.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.synthetic.begaze import write_raw_export
from benchmarks.synthetic.canvas import TEXT_BIT, Canvas, blotches
from benchmarks.synthetic.facades import SHOP_HEIGHT_M, STOREY_M, TRADES, paint_house
from benchmarks.synthetic.filming import write_video
from benchmarks.synthetic.observers import saccade_ms
from benchmarks.synthetic.raycast import EYE_HEIGHT_M
from benchmarks.synthetic.street import Street
from etgtools.mapping.geometry.rotations import level_axes
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import Scene, angle_between_deg, normalised

SHOP_WIDTH_M, HOUSE_HEIGHT_M, PX_PER_M = 5.5, SHOP_HEIGHT_M + STOREY_M + 1.5, 130
PHOTOGRAPHED_FROM_M, WALKED_AT_M, SPEED_M_PER_S = 7.0, 5.5, 1.3
PHOTOGRAPH = Camera.pinhole(960, 720, 2 * np.degrees(np.arctan(0.53 * SHOP_WIDTH_M / PHOTOGRAPHED_FROM_M)))
FPS, GAZE_HZ = 24.0, 60.0


@dataclass(frozen=True)
class Walk:
    """`true_fixations` has `start_ms, end_ms`, the `x_m, y_m` looked at, and the `saccade_deg` to there."""

    video: Path
    gaze: Path
    true_fixations: pd.DataFrame


class ShopRow:
    """The fronts lie in the plane z = 0. There is one more house at each end, which is not photographed."""

    def __init__(self, shops: int = 3, seed: int = 0) -> None:
        rng, self.shops = np.random.default_rng(seed), shops
        canvases = [Canvas(SHOP_WIDTH_M, HOUSE_HEIGHT_M, PX_PER_M, "buildings") for _ in range(shops + 2)]
        for canvas, trade in zip(canvases, rng.permutation(TRADES), strict=False):
            paint_house(canvas, rng, str(trade))
        paint = np.hstack([np.asarray(canvas.paint.convert("RGB")) for canvas in canvases])
        grime = 1 + 0.04 * blotches(rng, paint.shape, (15, 60, 240))[..., None]
        self._paint = cv2.GaussianBlur((paint * grime).clip(0, 255).astype(np.uint8), (0, 0), 0.7)
        self._labels = np.hstack([np.asarray(canvas.labels) for canvas in canvases])
        self._paving = np.add(9 * blotches(rng, (512, 512), (12, 60))[..., None], (178, 170, 158)).astype(
            np.uint8
        )

    def _front_px(self, eye_m: Array, rays: Array) -> Array:
        points_m = eye_m[:2] - eye_m[2] * rays[..., :2] / np.maximum(rays[..., 2:], 1e-3)
        return (np.add(points_m, (SHOP_WIDTH_M, HOUSE_HEIGHT_M - EYE_HEIGHT_M)) * PX_PER_M).astype(np.float32)

    def view(self, eye_m: Array, rays: Array) -> Array:
        front_px = self._front_px(eye_m, rays)
        image = cv2.remap(self._paint, front_px, None, cv2.INTER_LINEAR, borderValue=(200, 214, 230))
        floor_m = eye_m[::2] + rays[..., ::2] * EYE_HEIGHT_M / np.maximum(rays[..., 1:2], 1e-2)
        floor = cv2.remap(
            self._paving, (floor_m * 60).astype(np.float32), None, 1, borderMode=cv2.BORDER_REFLECT
        )
        return np.where(front_px[..., 1:] < len(self._paint) - 1, image, floor)

    def _spot_m(self, shop: int) -> Array:
        return np.array([(shop + 0.5) * SHOP_WIDTH_M, -0.4, -PHOTOGRAPHED_FROM_M])

    def photograph(self, shop: int) -> Street:
        eye_m, rays = self._spot_m(shop), _rays(PHOTOGRAPH)
        labels = cv2.remap(self._labels, self._front_px(eye_m, rays), None, cv2.INTER_NEAREST, borderValue=1)
        scene = Scene(*PHOTOGRAPH.size_px, "flat", 2 * np.degrees(np.arctan(480 / PHOTOGRAPH.focal_px[0])))
        return Street(self.view(eye_m, rays), labels >= TEXT_BIT, labels % TEXT_BIT, scene)

    def on_photograph(self, shop: int, fixations: pd.DataFrame) -> Array:
        """Where a photograph shows these true fixations, or would if it were larger."""
        return PHOTOGRAPH.to_pixels(np.pad(fixations[["x_m", "y_m"]], ((0, 0), (0, 1))) - self._spot_m(shop))

    def _sight_m(self, near_x_m: float, rng: np.random.Generator) -> Array:
        """A point of the shop fronts near here; every second one is on text."""
        points_m = rng.normal((near_x_m, -0.7), (0.9, 0.7), (200, 2)).clip((-3, -2.2), (100, 1.2))
        columns, rows = (
            self._front_px(np.array([0, 0, -1.0]), np.insert(points_m, 2, 1, axis=1)).astype(int).T
        )
        return points_m[(self._labels[rows, columns] >= TEXT_BIT).argmax() if rng.random() < 0.5 else 0]

    def walk(
        self, folder: Path, name: str, participant: str, seed: int = 0, size_px: tuple[int, int] = (640, 480)
    ) -> Walk:
        """Write the recording of someone who walks from the first shop to the last, and looks at them."""
        rng, camera = np.random.default_rng(seed), Camera.pinhole(*size_px, 60)
        length_ms = 1000 * (self.shops - 1.1) * SHOP_WIDTH_M / SPEED_M_PER_S

        def eye_m(time_ms: Array) -> Array:
            step = 2 * np.pi * time_ms / 550
            along_m = 0.4 * SHOP_WIDTH_M + SPEED_M_PER_S * time_ms / 1000
            return np.stack([along_m, 0.015 * np.sin(step), 0.02 * np.sin(step / 2) - WALKED_AT_M], axis=-1)

        def sight(time_ms: Array, points_m: Array) -> Array:
            return normalised(np.pad(points_m, ((0, 0), (0, 1))) - eye_m(time_ms))

        rows, time_ms = [(0.0, 900.0, *self._sight_m(0.5 * SHOP_WIDTH_M, rng), np.nan)], 900.0
        while time_ms < length_ms:
            point_m = self._sight_m(eye_m(np.array(time_ms))[0] + 0.9, rng)
            turn_deg = angle_between_deg(*sight(np.full(2, time_ms), np.array([rows[-1][2:4], point_m])))
            if turn_deg > 2.5:
                start_ms = time_ms + saccade_ms(turn_deg)
                time_ms = start_ms + rng.uniform(180, 380)
                rows.append((start_ms, time_ms, *point_m, turn_deg))
        looks = pd.DataFrame(rows, columns=["start_ms", "end_ms", "x_m", "y_m", "saccade_deg"])

        def gaze(time_ms: Array) -> Array:
            edges_ms = looks[["start_ms", "end_ms"]].to_numpy().ravel()
            points_m = [np.interp(time_ms, edges_ms, looks[axis].repeat(2)) for axis in ("x_m", "y_m")]
            return sight(time_ms, np.column_stack(points_m))

        def head(time_ms: Array) -> Array:
            lags_ms = np.arange(-500, 700, 20)
            return level_axes(
                normalised(sum(np.exp(-(((lag - 100) / 350) ** 2)) * gaze(time_ms - lag) for lag in lags_ms))
            )

        frames_ms, rays = np.arange(0, length_ms, 1000 / FPS), _rays(camera)
        poses = zip(eye_m(frames_ms), head(frames_ms).astype(np.float32), strict=True)
        video, export = folder / f"{name}-recording.avi", folder / f"{name}.txt"
        frames = (self.view(eye.astype(np.float32), rays @ turn.T) for eye, turn in poses)
        write_video(video, frames, size_px, FPS, 28, "medium")
        times_ms = np.arange(0, frames_ms[-1], 1000 / GAZE_HZ).round(1)
        seen_px = camera.to_pixels(np.einsum("nji,nj->ni", head(times_ms), gaze(times_ms)))
        x_px, y_px = (seen_px + rng.normal(0, np.radians(0.06) * camera.focal_px[0], seen_px.shape)).T
        rests = times_ms >= looks["start_ms"].to_numpy()[looks["end_ms"].searchsorted(times_ms)]
        samples = {"time_ms": times_ms, "x_px": x_px, "y_px": y_px, "frame": np.rint(times_ms * FPS / 1000)}
        kinds = np.where(rests, "fixation", "saccade")
        write_raw_export(export, pd.DataFrame(samples).assign(kind=kinds), participant, video.name, FPS)
        return Walk(video, export, looks[looks["end_ms"] < times_ms[-1]])


def _rays(camera: Camera) -> Array:
    pixels = np.stack(np.meshgrid(np.arange(camera.width_px), np.arange(camera.height_px)), axis=-1)
    return camera.to_rays(pixels.astype(float)).astype(np.float32)

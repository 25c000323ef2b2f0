"""A synthetic yard with sharp depth: flat boards in space, seen by a wearer who moves among them.

Metres; x is right, y is down and z is ahead. The mapper knows nothing of this geometry.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from benchmarks.synthetic.filming import write_video
from etgtools.files.images import write_image
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import Scene, normalised, to_yaw_pitch

FPS, GAZE_HZ, FIELD_DEG = 24, 60, 60
REST_MS, SHIFT_MS = 400, 50
PHOTOGRAPH = Scene(960, 720, "flat", 75)


@dataclass(frozen=True)
class Board:
    """`across` and `down` are its edges. `speed` is in metres a second."""

    name: str
    middle: Sequence[float]
    across: Sequence[float]
    down: Sequence[float]
    picture: Array
    speed: Sequence[float] = (0, 0, 0)

    def axes(self, eye: Array, time_s: float) -> Array:
        """The matrix from (across, down, 1), each from -0.5 to 0.5, to rays from the eye."""
        return np.column_stack([self.across, self.down, self.middle + time_s * np.array(self.speed) - eye])


def painting(seed: int, width_px: int, height_px: int) -> Array:
    """Coloured shapes that never repeat."""
    rng = np.random.default_rng(seed)
    base = rng.uniform(60, 190, 3)
    picture = np.full((height_px, width_px, 3), base, np.uint8)
    for size_px in np.sort(3 + rng.exponential(5, width_px * height_px // 130))[::-1]:
        corners = rng.uniform(0, (width_px, height_px)) + rng.normal(0, size_px, (3, 2))
        colour = (base + rng.normal(0, 45) + rng.normal(0, 18, 3)).clip(20, 235)
        cv2.fillConvexPoly(picture, corners.astype(np.int32), colour.tolist(), cv2.LINE_AA)
    return picture


def build_yard(seed: int = 0) -> tuple[list[Board], list[Board]]:
    """The boards when the photograph was taken and when the wearer came, each from far to near.

    In between, the screen's content has changed, a van has parked, a shadow has fallen, and someone walks by.
    """

    def upright(
        name: str, x: float, y: float, z: float, width: float, height: float, turn: float = 0
    ) -> Board:
        picture = painting(
            100 * seed + sum(name.encode()), *(round(420 * side / z) for side in (width, height))
        )
        return Board(name, (x, y, z), (width, 0, turn * width), (0, height, 0), picture)

    wall, screen = upright("wall", 0, -2.4, 8, 20, 8), upright("screen", 0, -2.2, 7.99, 2.6, 1.7)
    ground = Board("ground", (0, 1.6, 5), (20, 0, 0), (0, 0, -6), painting(100 * seed, 1400, 420))
    signs = [
        upright("far sign", 1.9, -0.7, 4.5, 1.1, 0.8, -0.3),
        upright("near sign", -0.7, -0.1, 2.5, 0.6, 0.5, 0.2),
    ]

    def framed(picture: Array) -> Board:
        return replace(
            screen, picture=cv2.copyMakeBorder(picture, 6, 6, 6, 6, cv2.BORDER_CONSTANT, value=(8, 8, 8))
        )

    shade = np.where(np.add(*np.indices(wall.picture.shape[:2])) % 170 < 60, 0.45, 1)
    shaded = replace(
        wall, picture=(wall.picture * cv2.GaussianBlur(shade, None, 1.5)[..., None]).astype(np.uint8)
    )
    new_content = painting(100 * seed + 1, *screen.picture.shape[1::-1])
    van = upright("van", 2.2, 0.95, 6, 2.4, 1.3)
    walker = replace(upright("passer-by", -5.2, 0.75, 5, 0.6, 1.7), speed=(0.8, 0, 0))
    return [wall, framed(screen.picture), ground, *signs], [
        shaded,
        framed(new_content),
        ground,
        van,
        walker,
        *signs,
    ]


def view(boards: list[Board], camera: Camera, eye: Array, pose: Array, time_s: float = 0) -> Array:
    """Each board is drawn over those before it."""
    (focal_x, focal_y), (centre_x, centre_y) = camera.focal_px, camera.centre_px
    lens, rgb = (
        np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]]),
        np.full((*camera.size_px[::-1], 3), 170, np.uint8),
    )
    for board in boards:
        height, width = board.picture.shape[:2]
        to_board = np.array(
            [[1 / width, 0, 0.5 / width - 0.5], [0, 1 / height, 0.5 / height - 0.5], [0, 0, 1]]
        )
        warp = lens @ pose.T @ board.axes(eye, time_s) @ to_board
        cv2.warpPerspective(board.picture, warp, camera.size_px, rgb, borderMode=cv2.BORDER_TRANSPARENT)
    return rgb


def photograph(boards: list[Board]) -> Array:
    """From the origin, straight ahead."""
    camera = Camera.pinhole(PHOTOGRAPH.width_px, PHOTOGRAPH.height_px, PHOTOGRAPH.width_deg or 0)
    return view(boards, camera, np.zeros(3), np.eye(3))


def cast(boards: list[Board], eye: Array, ray: Array, time_s: float = 0) -> tuple[str, Array]:
    """The name of the board that is seen along a ray, and the point on it."""
    for board in reversed(boards):
        across, down, nearness = np.linalg.solve(board.axes(eye, time_s), ray)
        if max(abs(across), abs(down)) < nearness / 2:
            return board.name, eye + ray / nearness
    return "sky", eye + 1000 * ray


@dataclass(frozen=True)
class Visit:
    """The files that a user would have. `truth` has, for each sample, the `thing` looked at; its `pano_x` and
    `pano_y`; whether the photograph has it `shown` there; and whether the gaze `rests`."""

    video: Path
    gaze: Path
    picture: Path
    truth: pd.DataFrame

    def errors_deg(self, gaze: pd.DataFrame) -> Array:
        return PHOTOGRAPH.distance_deg(
            *(table[["pano_x", "pano_y"]].to_numpy() for table in (gaze, self.truth))
        )


def film_visit(
    folder: Path,
    yard: tuple[list[Board], list[Board]],
    looks: Sequence[tuple[str, float, float]],
    path: Callable[[float], Sequence[float]],
    size_px: tuple[int, int] = (320, 240),
    cursor_deg: float = 0,
) -> Visit:
    """The wearer is at `path(seconds)`, and rests the gaze on each of `looks` in turn: a board's name, and
    how far across and down from its middle. With `cursor_deg`, a disc that wide is drawn at the gaze."""
    (then, now), camera = yard, Camera.pinhole(*size_px, FIELD_DEG)
    boards, times_s = {board.name: board for board in now}, np.arange(0, len(looks) * REST_MS / 1000, 1 / 120)
    eyes = np.array([path(time_s) for time_s in times_s], float)
    numbers, since_ms = np.divmod(1000 * times_s, REST_MS)

    def aimed(number: int, step: int) -> Array:
        name, across, down = looks[max(number, 0)]
        return normalised(boards[name].axes(eyes[step], times_s[step]) @ (across, down, 1))

    shifted = np.minimum(since_ms / SHIFT_MS, 1)
    rays = normalised(
        np.array(
            [
                part * aimed(int(n), i) + (1 - part) * aimed(int(n) - 1, i)
                for i, (n, part) in enumerate(zip(numbers, shifted, strict=True))
            ]
        )
    )
    head = gaussian_filter1d(np.column_stack(to_yaw_pitch(rays)), 35, axis=0, mode="nearest") * (0.8, 0.6)
    poses = Rotation.from_euler("YX", head).as_matrix()
    gaze_px = camera.to_pixels(np.einsum("nji,nj->ni", poses, rays))

    def frame(step: int) -> Array:
        rgb = view(now, camera, eyes[step], poses[step], times_s[step])
        radius_px = round(np.radians(cursor_deg / 2) * camera.focal_px[0])
        return (
            cv2.circle(rgb, gaze_px[step].round().astype(int).tolist(), radius_px, (255, 110, 0), -1)
            if cursor_deg
            else rgb
        )

    visit = Visit(folder / "scene.avi", folder / "gaze.csv", folder / "yard.png", pd.DataFrame())
    write_video(visit.video, map(frame, range(0, len(times_s), 120 // FPS)), size_px, FPS, 21, "ultrafast")
    write_image(visit.picture, photograph(then))
    steps = np.arange(0, len(times_s) - 120 // FPS, 120 // GAZE_HZ)
    samples = {"time_ms": 1000 * times_s[steps], "x_px": gaze_px[steps, 0], "y_px": gaze_px[steps, 1]}
    pd.DataFrame(samples | {"video_time_ms": samples["time_ms"]}).to_csv(visit.gaze, index=False)
    things, points = zip(*(cast(now, eyes[step], rays[step], times_s[step]) for step in steps), strict=True)
    pano_px = PHOTOGRAPH.to_pixels(np.array(points))
    shown = [
        cast(then, np.zeros(3), point)[0] == thing for thing, point in zip(things, points, strict=True)
    ] & PHOTOGRAPH.contains(pano_px)
    truth = {
        "thing": things,
        "pano_x": pano_px[:, 0],
        "pano_y": pano_px[:, 1],
        "shown": shown,
        "rests": shifted[steps] == 1,
    }
    return replace(visit, truth=pd.DataFrame(truth))

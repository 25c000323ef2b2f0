"""Each view's orientation and each lens, adjusted together so that all overlaps agree and the loop closes."""

from dataclasses import dataclass, replace

import numpy as np

from etgtools.mapping.geometry.rotations import cross_matrix, from_turns, nearest_rotation
from etgtools.recordings.camera import Camera
from etgtools.stitching.overlaps import Overlaps
from etgtools.stitching.views import View
from gazemodel.arrays import Array

FIELDS_DEG = np.geomspace(15, 120, 22)
# How far off a pair of views may be and still be believed: at the start, and once all is adjusted.
START_DEG, SOUND_DEG = 2.0, 1.0
OTHER_SPOT_DEG = 3.0  # Two wearers never stand on quite the same spot.
# The lens is found first, with the loop open, since a wrong lens leaves its ends far apart. Each stage has
# the largest misfit of the pairs that it uses, and the scale of the robust loss round by round, in degrees.
STAGES = (5, (2, 1, 1, 0.5, 0.5)), (40, (15, 8, 4, 2, 1, 0.5, 0.3, 0.2, 0.2))
IN_ORDER_TIMES = 10  # Facades repeat, so a match with the next view is more surely true than any other.
# What a lens may differ by: its log focal length, k1, k2, its centre in focal lengths, its readout in ms.
LENS_DOUBTS = np.array([1, 0.1, 0.03, 0.002, 0.002, 15])
STATED_DOUBT = 0.03
MATCH_DOUBT = 1 / 500  # Of the longer side of a view.


@dataclass(frozen=True, eq=False)
class Alignment:
    """`rotations` take each view's rays to the panorama's. Each row of `lenses` is as in `LENS_DOUBTS`.

    `focal_doubts` is the share by which each focal length may be off.
    """

    views: list[View]
    rotations: Array
    lenses: Array
    focal_doubts: Array

    def camera(self, lens: int) -> Camera:
        size_px = next(view.size_px for view in self.views if view.lens == lens)
        log_focal, k1, k2, *shift, _ = self.lenses[lens].tolist()
        focal_px = float(np.exp(log_focal))
        x, y = (np.subtract(size_px, 1) / 2 + np.multiply(shift, focal_px)).tolist()
        return Camera(*size_px, (focal_px, focal_px), (x, y), (k1, k2))

    def to_pixels(self, index: int, directions: Array) -> Array:
        """Where a view shows these directions. Its rows were read one after another as the head turned."""
        view = self.views[index]
        camera, rays = self.camera(view.lens), directions @ self.rotations[index]
        down = (camera.focal_px[1] / view.size_px[1] * rays[..., 1:2] / rays[..., 2:].clip(0.1)).clip(-1, 1)
        return camera.to_pixels(rays - self.lenses[view.lens, -1] * down * np.cross(view.spin, rays))


def align(views: list[View], overlaps: Overlaps, field_deg: float | None) -> tuple[Alignment, Overlaps]:
    """The level alignment, and the overlaps that agree with it among the largest group of joined views."""
    lenses = np.zeros((max(view.lens for view in views) + 1, len(LENS_DOUBTS)))
    found = Alignment(views, np.tile(np.eye(3), (len(views), 1, 1)), lenses, np.ones(len(lenses)))
    lens_of = np.array([view.lens for view in views])
    for lens in set(lens_of.tolist()):
        own = overlaps[(lens_of[overlaps.views] == lens).all(axis=1)]
        size_px = views[lens_of.tolist().index(lens)].size_px
        camera = (
            Camera.pinhole(size_px[0], size_px[1], field_deg)
            if field_deg
            else _first_camera(own.points_px, size_px)
        )
        lenses[lens, 0] = np.log(camera.focal_px[0])
    expected, doubts = (
        lenses.copy(),
        np.append(STATED_DOUBT if field_deg else LENS_DOUBTS[0], LENS_DOUBTS[1:]),
    )

    relative, misfit_deg = _pair_rotations(_rays(found, overlaps)[0])
    mixed = np.ptp(lens_of[overlaps.views], axis=1) > 0
    strength = overlaps.strength * np.where((np.ptp(overlaps.views, axis=1) == 1) & ~mixed, IN_ORDER_TIMES, 1)
    usable = misfit_deg < np.where(mixed, OTHER_SPOT_DEG, START_DEG)
    found.rotations[:], joined = _chained(
        len(views), overlaps.views[usable], strength[usable], relative[usable]
    )
    usable &= joined[overlaps.views].all(axis=1)
    for limit_deg, scales_deg in STAGES:
        believed = overlaps[usable & (_misfits_deg(found, overlaps) < limit_deg)]
        for scale_deg in scales_deg if len(believed.views) else ():
            found = _adjusted(found, believed, scale_deg, expected, doubts)
    sound = usable & (_misfits_deg(found, overlaps) < np.where(mixed, OTHER_SPOT_DEG, SOUND_DEG))
    joined = largest_group(len(views), overlaps[sound])
    return _levelled(found, joined), overlaps[sound & joined[overlaps.views].all(axis=1)]


def _pair_rotations(rays: Array) -> tuple[Array, Array]:
    """For each pair, the rotation from its second view's rays to its first's, and the median misfit."""
    rotations = nearest_rotation(rays[:, 0].swapaxes(1, 2) @ rays[:, 1])
    misfits = np.linalg.norm(rays[:, 0] - rays[:, 1] @ rotations.swapaxes(1, 2), axis=-1)
    return rotations, np.degrees(np.median(misfits, axis=1))


def _first_camera(points_px: Array, size_px: tuple[int, int]) -> Camera:
    """The pinhole lens with which turning the camera best explains the overlaps."""
    if not len(points_px):
        return Camera.guessed(*size_px)
    cameras = [Camera.pinhole(*size_px, field_deg) for field_deg in FIELDS_DEG]
    some_px = points_px[:: len(points_px) // 100 + 1]
    misfits = [
        np.log(_pair_rotations(one.to_rays(some_px))[1] * one.focal_px[0] + 1).mean() for one in cameras
    ]
    return cameras[np.argmin(misfits)]


def largest_group(count: int, overlaps: Overlaps) -> Array:
    """Which views form the largest group that overlaps join."""
    unturned = np.tile(np.eye(3), (len(overlaps.views), 1, 1))
    return _chained(count, overlaps.views, overlaps.strength, unturned)[1]


def _chained(count: int, pairs: Array, strength: Array, relative: Array) -> tuple[Array, Array]:
    """Orientations along the strongest overlaps that make no loop, and which views form the largest group."""
    rotations, groups = np.tile(np.eye(3), (count, 1, 1)), np.arange(count)
    for index in np.argsort(-strength, kind="stable"):
        first, second = pairs[index]
        if groups[first] != groups[second]:
            moved = groups == groups[second]
            rotations[moved] = rotations[first] @ relative[index] @ rotations[second].T @ rotations[moved]
            groups[moved] = groups[first]
    return rotations, groups == np.bincount(groups).argmax()


def _rays(found: Alignment, overlaps: Overlaps) -> tuple[Array, Array]:
    """The matched points as rays of their own views, and how each changes with the numbers of its lens."""
    lens_of = np.array([view.lens for view in found.views])[overlaps.views]
    rays, down = np.empty((*overlaps.points_px.shape[:3], 3)), np.empty((*overlaps.points_px.shape[:3], 1))
    for lens in np.unique(lens_of).tolist():
        camera, own = found.camera(lens), lens_of == lens
        rays[own] = camera.to_rays(overlaps.points_px[own])
        down[own] = overlaps.points_px[own][..., 1:] / camera.height_px - 0.5
    turned = down * np.cross(np.array([view.spin for view in found.views])[overlaps.views][:, :, None], rays)
    # On the image plane first, to first order in the distortion.
    plane = rays / rays[..., 2:] * (1, 1, 0)
    r2 = (plane**2).sum(axis=-1, keepdims=True)
    moves = -np.stack(np.broadcast_arrays(plane, plane * r2, plane * r2**2, *np.eye(3)[:2]), axis=-1)
    moves = (moves - rays[..., None] * (rays[..., None, :] @ moves)) * rays[..., 2:, None]
    return rays + found.lenses[lens_of, -1, None, None] * turned, np.concatenate(
        [moves, turned[..., None]], -1
    )


def _misfits_deg(found: Alignment, overlaps: Overlaps) -> Array:
    directions = _rays(found, overlaps)[0] @ found.rotations[overlaps.views].swapaxes(2, 3)
    return np.degrees(np.median(np.linalg.norm(directions[:, 0] - directions[:, 1], axis=-1), axis=1))


def _adjusted(
    found: Alignment, overlaps: Overlaps, scale_deg: float, expected: Array, doubts: Array
) -> Alignment:
    """One Gauss-Newton step. Errors count in pixels: in degrees, a longer lens would shrink them all."""
    count, width = len(found.views), len(LENS_DOUBTS)
    lens_of = np.array([view.lens for view in found.views])[overlaps.views]
    (rays, moves), rotations = _rays(found, overlaps), found.rotations[overlaps.views]
    directions = rays @ rotations.swapaxes(2, 3)
    errors = directions[:, 0] - directions[:, 1]
    sides = np.concatenate([-cross_matrix(directions), rotations[:, :, None] @ moves], axis=-1)
    sides[:, 1] *= -1
    sides[..., 3] += errors[:, None] / 2
    sides_px = np.array([max(view.size_px) for view in found.views])[overlaps.views]
    weights = (np.exp(found.lenses[lens_of, 0]) / sides_px).mean(axis=1, keepdims=True) / MATCH_DOUBT
    weights = weights / np.hypot(1, np.degrees(np.linalg.norm(errors, axis=-1)) / scale_deg)
    design = (np.concatenate([sides[:, 0], sides[:, 1]], -1) * weights[..., None, None]).reshape(
        len(rays), -1, 2 * (3 + width)
    )
    places = [
        3 * overlaps.views[..., None] + np.arange(3),
        3 * count + width * lens_of[..., None] + np.arange(width),
    ]
    columns = np.concatenate(places, axis=-1).reshape(len(rays), -1)

    prior = np.append(np.ones(3 * count), np.tile(doubts**-2.0, len(found.lenses)))
    pull = prior * np.append(np.zeros(3 * count), found.lenses - expected)
    normal = np.diag(prior)
    np.add.at(normal, (columns[..., None], columns[:, None]), design.swapaxes(1, 2) @ design)
    np.add.at(pull, columns, ((errors * weights[..., None]).reshape(len(rays), 1, -1) @ design)[:, 0])
    covariance = np.linalg.inv(normal)
    step = -covariance @ pull
    lens_steps = step[3 * count :].reshape(-1, width)
    step /= max(1, np.abs(lens_steps[:, :3]).max() / 0.3)  # Views that no turn explains would run away.
    return Alignment(
        found.views,
        from_turns(step[: 3 * count].reshape(-1, 3)) @ found.rotations,
        found.lenses + lens_steps,
        np.sqrt(covariance.diagonal()[3 * count :: width]),
    )


def _levelled(found: Alignment, joined: Array) -> Alignment:
    """People hold their eyes level, so down is square to every view's x axis. The widest gap goes behind."""
    right, below, ahead = found.rotations[joined].transpose(2, 0, 1)
    usual = below.mean(axis=0)
    # Over a small turn that says little about pitch, and the views' own down settles it.
    down = np.linalg.solve(right.T @ right / len(right) + 0.003 * np.eye(3), usual)
    down /= np.linalg.norm(down)
    x = np.cross(down, np.cross(right[0], down))
    axes = np.array([x, down, np.cross(x, down)]) / np.array([[np.linalg.norm(x)], [1], [np.linalg.norm(x)]])
    yaws = np.sort(np.arctan2(ahead @ axes[0], ahead @ axes[2]))
    gaps = np.diff(yaws, append=yaws[0] + 2 * np.pi)
    middle = yaws[gaps.argmax()] + gaps.max() / 2 + np.pi
    turn = np.array([[np.cos(middle), 0, -np.sin(middle)], [0, 1, 0], [np.sin(middle), 0, np.cos(middle)]])
    return replace(found, rotations=turn @ axes @ found.rotations)

"""Where the camera pointed throughout a video: the result of locating it, and all that gaze needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.spots import NO_SPOTS, with_spots
from etgtools.mapping.geometry.keyframe import Keyframe, PointPairs
from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.gallery import Gallery
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.stills import StillFile
from etgtools.mapping.placing import place_on_surfaces, slides_in
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from etgtools.mapping.unrest import Unrest
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.scene import Scene, angle_between_deg, normalised

SIDE_KEYFRAMES = 2
KEPT_FITS = 400
BLOCK_RAYS = 12_000  # Each takes about 2 kB while it is placed.
FLOOR_DEG2 = 0.05**2


@dataclass(frozen=True)
class Placed:
    """Rays on the panorama: the best guess for each however poor, its estimated error, and whether a matched
    frame is close by. `likeness` is negative where the picture shows something else there, and 0 where that
    cannot be told; `agreement` is the share of the whole view that is like the picture. `slides` is how fast
    the thing moves against the head's turn, as in `OnSurfaces`."""

    directions: Array
    pano_px: Array
    error_deg: Array
    matched: Array
    likeness: Array
    agreement: Array
    slides: Array

    def __getitem__(self, rows: Array | slice) -> "Placed":
        return Placed(*(values[rows] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: Iterable["Placed"]) -> "Placed":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class GazePlacer(Protocol):
    """Whatever can say where camera rays, each at its own time, lie on a picture."""

    def place(self, video_time_ms: Array, rays: Array) -> Placed: ...


@dataclass(frozen=True)
class TrackNotes:
    """Facts about the inputs, for the summary. `lens_zoom` is the measured focal length over the stated."""

    video: str = ""
    panorama: str = ""
    damaged_frames: int = 0
    stated_duration_ms: float = 0.0
    lens_zoom: float = 1.0
    width_sd_deg: float = 0.0


class Pixels(NamedTuple):
    """What a close look at the gaze needs. The track's picture has this `number` in the `gallery`."""

    gallery: Gallery
    number: int
    stills: StillFile


@dataclass(frozen=True)
class Track:
    """The viewing geometry, the head's motion, and the matches of the located frames by frame number.

    `poses` holds the orientation of frames whose matches are too few to give one. `maps` holds the surfaces
    of the frames in which any were found, and `spots` what a close look at the gaze found. Only a track that
    has just been located has the `pixels` for that look.
    """

    viewing: ViewGeometry
    head: HeadMotion
    matches: dict[int, PointPairs]
    notes: TrackNotes = TrackNotes()
    poses: dict[int, Array] = field(default_factory=dict)
    maps: dict[int, SurfaceMap] = field(default_factory=dict)
    spots: Array = field(default_factory=NO_SPOTS.copy)
    pixels: Pixels | None = field(default=None, repr=False, compare=False)
    _fits: dict[int, Keyframe] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def scene(self) -> Scene:
        return self.viewing.scene

    @property
    def camera(self) -> Camera:
        return self.viewing.camera

    @cached_property
    def located_frames(self) -> Array:
        return np.array(sorted(self.matches))

    def gap_ms(self, video_time_ms: Array) -> Array:
        """How far each time is from the nearest located frame."""
        return np.abs(
            self.head.times_ms[self.head.nearest_of(self.located_frames, video_time_ms)] - video_time_ms
        )

    def keyframe(self, frame: int) -> Keyframe:
        keyframe = self._fits.get(frame)
        if keyframe is None:
            if len(self._fits) >= KEPT_FITS:
                self._fits.clear()
            keyframe = Keyframe(
                self.viewing, self.matches[frame], self.head.spins[frame], pose=self.poses.get(frame)
            )
            self._fits[frame] = keyframe
        return keyframe

    def place(self, video_time_ms: Array, rays: Array) -> Placed:
        """Place finite camera rays, each at its own time, on the surfaces that the frames around it show.

        Where those say little, and the place has no steps in depth to speak of, `place_smoothly` may do
        better.
        """
        order = np.argsort(video_time_ms, kind="stable")
        blocks = np.array_split(order, len(order) // BLOCK_RAYS + 1)
        parts = (self._placed_in_order(video_time_ms[rows], rays[rows]) for rows in blocks)
        return Placed.joined(parts)[np.argsort(order)]

    def _placed_in_order(self, times_ms: Array, rays: Array) -> Placed:
        stable = self.head.stabilised(times_ms, rays)
        near = place_on_surfaces(self.viewing, self.head, self.maps, times_ms, stable)
        unrest_deg2 = self._unrest_deg2(times_ms)
        likeness = near.likeness * (unrest_deg2 < tuned.SAME_PLACE_DEG**2)
        near = replace(near, variance_deg2=near.variance_deg2 + unrest_deg2, likeness=likeness)
        near = with_spots(near, self.spots, self.viewing, self.head, times_ms, stable)
        directions, pano_px, variance = (
            near.directions,
            near.pano_px,
            near.variance_deg2 + self.head.unseen_deg2(times_ms),
        )
        rows = np.flatnonzero(
            np.isinf(variance)
            | ((variance > tuned.SMOOTH_LEAD_DEG**2) & (near.steps_deg < tuned.DEEP_STEP_DEG))
        )
        smooth = self.place_smoothly(times_ms[rows], rays[rows])
        smooth_deg2 = smooth.error_deg**2 + (tuned.SMOOTH_EXPOSURE * near.steps_deg[rows]) ** 2
        better = smooth_deg2 + tuned.SMOOTH_LEAD_DEG**2 < variance[rows]
        # Where both are guesses, and the surfaces' is not much the surer, they had better agree.
        apart_deg = np.minimum(angle_between_deg(smooth.directions, directions[rows]), tuned.GROSS_DEG)
        variance[rows] += (apart_deg / (1 + smooth_deg2 / variance[rows])) ** 2
        rows = rows[better]
        directions[rows], pano_px[rows], variance[rows] = (
            smooth.directions[better],
            smooth.pano_px[better],
            smooth_deg2[better],
        )
        return Placed(
            directions,
            pano_px,
            np.sqrt(variance),
            self._is_matched(times_ms),
            near.likeness,
            near.agreement,
            near.slides,
        )

    def place_smoothly(self, video_time_ms: Array, rays: Array) -> Placed:
        """Carry rays into the located frames on either side, and from those onto the picture by one smooth
        map each. The error grows with the way they were carried and with any disagreement, but knows no
        depth."""
        order = np.argsort(video_time_ms, kind="stable")
        times_ms, head, frames = video_time_ms[order], self.head, self.located_frames
        stable, drifts_deg2 = head.stabilised(times_ms, rays[order]), head.drift_at(times_ms)
        following = np.searchsorted(head.times_ms[frames], times_ms)
        guesses = np.zeros((len(times_ms), 2 * SIDE_KEYFRAMES, 3))
        variances = np.full(guesses.shape[:2], np.inf)
        reach = np.arange(len(frames))[:, None] + (1 - SIDE_KEYFRAMES, 1 + SIDE_KEYFRAMES)
        for rank, (first, stop) in enumerate(np.searchsorted(following, reach).tolist()):
            if first < stop:
                frame, rows = int(frames[rank]), np.arange(first, stop)
                slots = rank - following[rows] + SIDE_KEYFRAMES
                local = stable[first:stop] @ head.orientations[frame]
                if self.scene.is_flat and frame in self.maps:  # Its matches are those of the first surface.
                    since_ms = (times_ms[first:stop] - head.times_ms[frame]).clip(
                        -tuned.MATCHED_WITHIN_MS, tuned.MATCHED_WITHIN_MS
                    )
                    local -= (
                        slides_in(head, frame, self.maps[frame], local, since_ms)[0][0] * since_ms[:, None]
                    )
                guesses[rows, slots], variance = self.keyframe(frame).directions_and_variance(local)
                variances[rows, slots] = variance + np.abs(drifts_deg2[first:stop] - head.drifts_deg2[frame])
        directions, variance = _combined(guesses, variances + FLOOR_DEG2)
        variance += head.unseen_deg2(times_ms) + self._unrest_deg2(times_ms)
        error_deg, back = np.sqrt(variance), np.argsort(order)
        pano_px = self.viewing.shown_px(directions, self._columns_px[np.maximum(following - 1, 0)])
        still = np.zeros(len(rays)), np.zeros(len(rays)), np.zeros(rays.shape)
        return Placed(
            directions[back], pano_px[back], error_deg[back], self._is_matched(video_time_ms), *still
        )

    def _unrest_deg2(self, times_ms: Array) -> Array:
        if not self.scene.is_flat:
            return np.zeros(len(times_ms))
        return self._unrest.doubt_deg(times_ms, self.gap_ms(times_ms)) ** 2

    @cached_property
    def _unrest(self) -> Unrest:
        return Unrest.of(self.head, self.camera, self.matches, self.maps)

    def _is_matched(self, times_ms: Array) -> Array:
        head, frames = self.head, self.located_frames
        following = np.searchsorted(head.times_ms[frames], times_ms)
        sides = frames[np.clip([following - 1, following], 0, len(frames) - 1)]
        close = np.abs(head.times_ms[sides] - times_ms) <= tuned.MATCHED_WITHIN_MS
        return (close & (np.abs(head.drifts_deg2[sides] - head.drift_at(times_ms)) < 1)).any(axis=0)

    @cached_property
    def _columns_px(self) -> Array:
        return np.array([self.matches[frame].x_px for frame in self.located_frames.tolist()])

    def to_panorama(self, video_time_ms: Array | float, frame_px: Array) -> Array:
        """The best guess at where points of the video, shape (n, 2), lie on the panorama."""
        frame_px = np.atleast_2d(frame_px)
        times_ms = np.broadcast_to(np.asarray(video_time_ms, float), len(frame_px))
        return self.place(times_ms, self.viewing.camera.to_rays(frame_px)).pano_px

    def to_frame(self, video_time_ms: Array | float, pano_px: Array, smoothly: bool = False) -> Array:
        """The inverse of `to_panorama`, or `smoothly` that of `place_smoothly`; NaN behind the camera."""
        targets = self.scene.to_directions(np.atleast_2d(pano_px))
        times_ms = np.broadcast_to(np.asarray(video_time_ms, float), len(targets))
        inverse = np.linalg.inv(self.pose_at(times_ms))
        rays = normalised(rotated(inverse, targets))
        for place in [self.place_smoothly] * 4 + [self.place] * (0 if smoothly else 4):
            rays = normalised(rays + rotated(inverse, targets - place(times_ms, rays).directions))
        return self.viewing.camera.to_pixels(rays)

    def pose_at(self, video_time_ms: Array) -> Array:
        """Roughly the matrix from camera rays to directions, from the best-connected located frame."""
        drifts_deg2 = self.head.drifts_deg2[self.located_frames]
        nearest = np.searchsorted((drifts_deg2[1:] + drifts_deg2[:-1]) / 2, self.head.drift_at(video_time_ms))
        frames = self.located_frames[nearest]
        poses = np.array([self.keyframe(frame).pose for frame in frames.tolist()]).reshape(-1, 3, 3)
        return poses @ self.head.orientations[frames].swapaxes(1, 2) @ self.head.orientation_at(video_time_ms)


def main_track(tracks: Mapping[Any, Track]) -> Track:
    """The one that best knows the lens and the head's motion."""
    return max(tracks.values(), key=lambda track: (not track.scene.is_flat, len(track.matches)))


def _combined(guesses: Array, variances: Array) -> tuple[Array, Array]:
    """The weighted mean of each ray's guesses, and its variance. The first half are from earlier frames."""
    # Guesses from one side share the way that they were carried, so together they count as their best.
    sides = (1 / variances).reshape(len(variances), 2, SIDE_KEYFRAMES)
    best = sides.max(axis=2, keepdims=True)
    weights = (best * sides / np.maximum(sides.sum(axis=2, keepdims=True), 1e-300)).reshape(variances.shape)
    total = weights.sum(axis=1)
    directions = normalised(np.einsum("nk,nki->ni", weights, guesses))
    scatter_deg2 = (weights * angle_between_deg(guesses, directions[:, None]) ** 2).sum(axis=1) / total
    return directions, 1 / total + scatter_deg2

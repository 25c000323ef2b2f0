"""Weigh the places on a picture that a patch may show."""

from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.line import Line, along_line
from etgtools.mapping.closeup.patch import (
    COLOUR_REACH_PX,
    COLOUR_STEP_PX,
    CROSS,
    Patch,
    axes_along,
    axes_of,
    cut,
    fit_through,
    rescaled,
    zoom,
)
from etgtools.mapping.matching.keypoints import candidate_places, find_keypoints
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.stills import Stills
from etgtools.mapping.surfaces.detail import NODE_PX
from etgtools.mapping.surfaces.epipolar import Epipolar
from etgtools.mapping.surfaces.surface_map import LABEL
from etgtools.mapping.track import Track
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg

# How far each window is swept from the guess, in its own pixels, and how many peaks are kept.
COARSE_SWEEP, FINE_SWEEP = (240, 4), (72, 3)
SPARE_DEG = 6
KEYPOINT_REACH_PX = 48
MOST_STRETCH = 6


@dataclass(frozen=True)
class Place:
    """`matrix` takes the frame's rays near the patch to the picture. With it are the patch's direction, its
    score, its `lead` over any other place, and how far it has moved from the guess."""

    matrix: Array
    direction: Array
    score: float
    lead: float
    moved_deg: float


def fits_by_map(track: Track, frame: int, axes: Array) -> tuple[Array, Array]:
    """Where a frame's map puts a patch, by the surface that it is on and then by the others near it; and the
    values of its cell."""
    surfaces = track.maps[frame]
    points_px = track.camera.resized(*surfaces.size_px.tolist()).to_pixels(CROSS @ axes.T)
    cell, node = surfaces.at(points_px[-1:])[0], (points_px[-1] + 0.5) / NODE_PX
    near = ((surfaces.windows[:, :2] <= node) & (node < surfaces.windows[:, 2:4])).all(axis=1)
    labels = dict.fromkeys([int(cell[LABEL]), *np.flatnonzero(near).tolist()])
    return np.array([fit_through(surfaces.on_surface(label, points_px)) for label in labels]), cell


class Search:
    """For the thing on one ray of one frame. It starts with the place that the frame's map gives."""

    def __init__(self, track: Track, reference: Reference, stills: Stills, frame: int, ray: Array) -> None:
        self.track, self._reference, surfaces = track, reference, track.maps[frame]
        # A flat picture's focal length may have been measured again since.
        rezoom = zoom(surfaces.focal_px / track.scene.focal_px if track.scene.is_flat else 1)
        self._epipolar, self._cast = (
            Epipolar(rezoom @ surfaces.epipolar[:3], surfaces.epipolar[3]),
            surfaces.cast,
        )
        axes = axes_along(ray, self._epipolar.epipole)
        self.parallax_deg = tuned.NEAREST_TIMES * float(np.degrees(surfaces.baseline))  # At most.
        if not track.scene.is_flat:  # The baseline may be the lens's doing, and the matches know better.
            self.parallax_deg = min(
                self.parallax_deg, tuned.PARALLAX_PER_ROUGHNESS * track.viewing.roughness_deg
            )
        self.patch = Patch(stills[frame], track.camera, axes)
        self._fits, self._directions, self._scores = np.empty((0, 3, 3)), np.empty((0, 3)), np.empty(0)
        self._by_map, self.cell = fits_by_map(track, frame, axes)
        self.guess, self._guessed = self._by_map[0], track.scene.to_directions(self._by_map[0, :2, 2])
        self.guess_score = self._tried(self.guess[None], is_rough=False)

    def _grey(self, fit: Array, reach_px: int) -> Array:
        return self._cut(self._reference.grey_for(_step_px(fit)), fit, reach_px)

    def _cut(self, pixels: Array, fit: Array, reach_px: int) -> Array:
        scene = self.track.scene
        scales = pixels.shape[1] / scene.width_px, pixels.shape[0] / scene.height_px
        return cut(pixels, rescaled(fit, *scales), reach_px, scene.wraps)

    def _tried(self, fits: Array, is_rough: bool, favour: Array | float = 0) -> float:
        """Add these places, and give the best of their scores. `favour` is how much likelier each is to begin
        with."""
        scene, patch = self.track.scene, self.patch
        sizes = np.abs(fits[:, :2, :2]).max(axis=(1, 2)) * tuned.CLOSE_FOCAL_PX / scene.focal_px
        sound = scene.contains(fits[:, :2, 2]) & (sizes < MOST_STRETCH)
        if not sound.any():
            return 0
        fits = fits[sound]
        if is_rough:
            fits, coarse = patch.coarse.aligned(self._grey, fits)
        fits, fine = patch.fine.aligned(self._grey, fits)
        if not is_rough:
            coarse = patch.coarse.aligned(self._grey, fits, 0)[1]
        squares = [
            self._cut(self._reference.colours_for(_step_px(fit)), fit, COLOUR_REACH_PX)
            for fit in fits @ zoom(COLOUR_STEP_PX)
        ]
        scores = fine + tuned.COARSE_SHARE * (coarse - fine) + np.broadcast_to(favour, len(sound))[sound]
        scores -= patch.colour_gaps(np.array(squares), self._cast) @ tuned.CLOSE_COLOUR
        self._fits, self._scores = np.concatenate([self._fits, fits]), np.append(self._scores, scores)
        self._directions = np.concatenate([self._directions, scene.to_directions(fits[:, :2, 2])])
        return float(scores.max())

    def sweep(self) -> None:
        """Try the other surfaces nearby, and all along the epipolar line."""
        track, patch, guess = self.track, self.patch, self._guessed
        where = Line(self._epipolar, patch.axes, guess), self._reference, track.viewing, self.guess[0, 2]
        others = self._by_map[1:]
        reach_px = min(
            int(np.radians(self.parallax_deg + SPARE_DEG) * tuned.CLOSE_FOCAL_PX / 2), COARSE_SWEEP[0]
        )
        far, near = (
            along_line(patch.coarse, *where, reach_px, COARSE_SWEEP[1]),
            along_line(patch.fine, *where, *FINE_SWEEP),
        )
        for fits, is_rough in ((far, True), (np.concatenate([near, others]), False)):
            apart_deg = angle_between_deg(track.scene.to_directions(fits[:, :2, 2]), guess)
            self._tried(fits, is_rough, -tuned.FAR_SEARCH_COST * np.log1p(apart_deg / tuned.SAME_PLACE_DEG))

    def match_keypoints(self) -> None:
        """Try where groups of keypoints around the patch put it."""
        fit, grey = self.patch.fit, self.patch.still.grey
        left, top = np.maximum(fit[:2, 2].astype(int) - KEYPOINT_REACH_PX, 0).tolist()
        around = grey[top : top + 2 * KEYPOINT_REACH_PX, left : left + 2 * KEYPOINT_REACH_PX]
        keypoints = find_keypoints(around, (around.shape[1], around.shape[0]))
        for pairs, _ in islice(candidate_places(keypoints, self._reference.usual_index, len(around), 3), 3):
            estimate = cv2.estimateAffine2D if len(pairs) > 4 else cv2.estimateAffinePartial2D
            affine, _ = estimate(pairs.frame_px + np.array([left, top]), pairs.pano_px, method=cv2.LMEDS)
            if affine is not None:
                self._tried(
                    np.vstack([affine @ fit, (0, 0, 1)])[None],
                    True,
                    tuned.KEYPOINT_FAVOUR * min(len(pairs) - 3, 4),
                )

    def stray_deg(self, fits: Array) -> float:
        """How far the patch is from the guess, by the nearest of these fits; but not along an edge."""
        guesses_px = self.track.viewing.near_px(np.tile(self._guessed, (len(fits), 1)), fits[:, 0, 2])
        shifts_px = np.linalg.solve(
            fits[:, :2, :2] + 1e-9 * np.eye(2), (guesses_px - fits[:, :2, 2])[..., None]
        )[..., 0]
        strays_px2 = np.vecdot(shifts_px @ self.patch.fine.firmness, shifts_px)
        return float(np.degrees(np.sqrt(strays_px2.min()) / tuned.CLOSE_FOCAL_PX))

    def best(self) -> Place | None:
        if not len(self._scores):
            return None
        best = self._scores.argmax()
        direction, score = self._directions[best], float(self._scores[best])
        rivals = self._scores[angle_between_deg(self._directions, direction) > tuned.SAME_PLACE_DEG / 2]
        moved_deg = float(angle_between_deg(direction, self._guessed))
        matrix = axes_of(self._fits[best], self.track.scene.to_directions) @ np.linalg.inv(self.patch.axes)
        return Place(matrix, direction, score, score - float(rivals.max(initial=0)), moved_deg)


def _step_px(fit: Array) -> float:
    return float(abs(fit[0, 0] * fit[1, 1] - fit[0, 1] * fit[1, 0]) ** 0.5)

"""How well one surface accounts for each cell around it: by detail, by colour and by motion."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.surfaces.detail import CELL_PX, CELLS_PER_NODE, NODE_PX, at_cells, cell_means, middle
from etgtools.mapping.surfaces.growing import Grower, SurfaceView
from etgtools.mapping.surfaces.movers import CellFlow
from etgtools.mapping.surfaces.surface import Surface
from etgtools.mapping.surfaces.warp import design
from gazemodel.arrays import Array

NO_SCORE = -9
BLACK_LEVELS = 12  # Added to every brightness, so that noise in the dark is no great ratio.
DARKEST, BRIGHTEST, FADE_LEVELS = 14, 245, 30  # Towards these, a camera loses detail and colour.
VIDEO_WHITE = 235  # Most video is stored with white at this level.


def _blurred(cells: Array) -> Array:
    return cv2.GaussianBlur(cells, (5, 5), 1.2)


def tones(colour: Array) -> Array:
    """Log brightness and two channels of hue, none of which a shadow changes but the first."""
    values = colour - np.array([-BLACK_LEVELS, 128, 128], np.float32)
    values[..., 1:] /= (
        values[..., :1] + 2 * BLACK_LEVELS + 0.7 * (np.abs(values[..., 1:2]) + np.abs(values[..., 2:]))
    )
    values[..., 0] = np.log(values[..., 0])
    return values


@dataclass(frozen=True)
class Lighting:
    """How frame and picture differ where they are known to show the same: the median difference in tones and
    its spread, the ratio of their contrasts, and the usual correlation."""

    cast: Array
    spread: Array
    contrast: float
    correlation: float

    @classmethod
    def of(cls, accounts: list["Account"]) -> "Lighting":
        known = np.concatenate(
            [np.column_stack([a.tint[a.own], a.contrast[a.own], a.surface.correlations]) for a in accounts]
        )
        *cast, contrast, correlation = middle(known).tolist()
        spread = 2 * middle(np.abs(known[:, :3] - cast)) + (tuned.SHADE_SD, tuned.HUE_SD, tuned.HUE_SD)
        return cls(np.array(cast, np.float32), spread.astype(np.float32), contrast, correlation)


class Account:
    """`cells` are those of the surface's window, and `own` indexes those among them that hold its nodes."""

    def __init__(self, grower: Grower, surface: Surface, view: SurfaceView) -> None:
        self.surface, self.view, self._grower = surface, view, grower
        frame, scene = grower.frame, grower.viewing.scene
        columns, rows = ((surface.nodes - view.window[:2]) * CELLS_PER_NODE + 1).T
        self.cells, self.own = view.window.cells, (rows, columns)
        self.places_px = np.ascontiguousarray(at_cells(view.lookup_px))
        self._shown = scene.contains(self.places_px)
        ours, theirs = (
            frame.colour[self.cells],
            grower.reference.colours(view.lookup_px, CELLS_PER_NODE, view.step_px * CELL_PX, scene.wraps),
        )
        theirs[..., 0] = cell_means(view.grey)
        difference = tones(ours) - tones(theirs)
        self.tint = cv2.GaussianBlur(difference, (3, 3), 0)
        self.contrast = view.contrast / frame.contrast[self.cells] * np.exp(difference[..., 0])
        self._exposed = np.clip(
            np.minimum(ours[..., 0] - np.float32(DARKEST), np.float32(VIDEO_WHITE) - ours[..., 0])
            / FADE_LEVELS,
            0,
            1,
        )
        self._coloured = np.sqrt(self._exposed) * ((theirs[..., 0] > DARKEST) & (theirs[..., 0] < BRIGHTEST))
        # A grey picture or video has no hues to compare.
        self._coloured *= all(
            cv2.norm(colour[..., 1:] - np.float32(128), cv2.NORM_INF) > 2 for colour in (ours, theirs)
        )

    def bordered(self) -> Array:
        """The view, made to differ sharply past the picture's edge, which may itself be a screen's."""
        if self._shown.all():
            return self.view.grey
        scene = self._grower.viewing.scene
        inside_px = np.minimum(
            self.view.lookup_px, np.array(scene.shape[::-1], np.float32) - self.view.lookup_px
        )
        inside_px = cv2.resize(
            inside_px[..., 1] if scene.wraps else inside_px.min(axis=2), None, fx=NODE_PX, fy=NODE_PX
        )
        return np.where(
            inside_px[NODE_PX:-NODE_PX, NODE_PX:-NODE_PX] > 0, self.view.grey, self.view.grey ^ 128
        )

    def judged(self, lighting: Lighting, flow: CellFlow, smoother: Any) -> tuple[Array, Array]:
        """Each cell's score against other surfaces; and its likeness, variance, distance from support and
        drift.

        The score asks whether the cell is on this surface. Likeness asks only whether the picture shows the
        same thing there, and so forgives what a shadow can do: add detail, and darken.
        """
        frame, view, cells = self._grower.frame, self.view, self.cells
        ours, theirs = np.sqrt(_blurred(frame.energy[cells])), np.sqrt(_blurred(view.energy))
        shared = _blurred(cell_means(frame.detail[view.window.at(NODE_PX)] * view.detail))
        # Faint detail under strong shadows cannot be expected to show, so its absence says little.
        expected = np.minimum(_blurred(self.contrast) * (1.5 / lighting.contrast), 1)
        fit = shared - tuned.EVEN_CORRELATION * lighting.correlation * expected * ours * theirs
        fit -= tuned.MISSING_DETAIL * np.maximum(theirs - ours, 0) ** 2 * self._exposed
        shade, *hues = cv2.split(((self.tint - lighting.cast) / lighting.spread) ** 2)
        hue = (hues[0] + hues[1]) * self._coloured
        drift = flow.against(cells, self.own, self.surface.cornerness + 0.05) * (ours > 0.4)
        score = (
            fit
            - tuned.EXTRA_DETAIL * np.maximum(ours - theirs, 0) ** 2
            + tuned.SCORE_COLOUR * (0.25 - _saturated(hue + shade, 6))
        )
        likeness = fit * expected + tuned.LIKENESS_COLOUR * (ours + tuned.PLAIN_COLOUR) * (
            tuned.COLOUR_EVEN - _saturated(hue + tuned.LIKENESS_SHADE * shade, 6)
        )

        support, apart_deg = self._support()
        layers = np.zeros((*frame.energy.shape, 4), np.float32)
        layers[cells] = cv2.merge(
            [
                score * self._shown - tuned.SCORE_MOTION * _saturated(drift**2, 1),
                likeness * self._shown,
                support,
                ours + 0.2,
            ]
        )
        score, likeness, support, weight = cv2.split(smoother.filter(layers)[cells])
        score = (
            score / weight
            - tuned.SCORE_PER_DEG * apart_deg
            + tuned.SCORE_SUPPORT * np.log(9 * support + tuned.SUPPORT_FLOOR)
        )
        return score, cv2.merge([likeness / weight, self._variance_deg2(), apart_deg, drift])

    def _support(self) -> tuple[Array, Array]:
        """The cells of the nodes that fix the surface's depth, and each cell's distance from those in
        degrees.

        An edge that runs along its epipolar line looks the same at any depth.
        """
        frame, surface, epipolar = self._grower.frame, self.surface, self._grower.epipolar
        assert epipolar is not None
        along = epipolar.lines(frame.plane_at(surface.nodes))
        firm = np.einsum(
            "ni,nij,nj->n", along, frame.firmness[surface.at], along
        ) > tuned.FIRM_ALONG * np.vecdot(along, along)
        firm &= surface.cornerness >= frame.cornerness[surface.at] / 2
        elsewhere = np.ones(self._shown.shape, np.uint8)
        elsewhere[self.own[0][firm], self.own[1][firm]] = 0
        apart_deg = (cv2.distanceTransform(elsewhere, cv2.DIST_L2, 3) - 2) * np.float32(
            np.degrees(CELL_PX / frame.focal_px)
        )
        return (1 - elsewhere).astype(np.float32), np.clip(apart_deg, 0, 40)

    def _variance_deg2(self) -> Array:
        """Of the matrix alone. Its covariance takes every node to be a pixel off, which is about twice the
        truth."""
        frame, plane = self._grower.frame, self._grower.frame.plane[self.view.window.at(padding=2)]
        rows = design((plane - frame.plane_at(self.surface.nodes).mean(axis=0)).reshape(-1, 2)).reshape(-1, 8)
        variances = np.vecdot(rows @ self.surface.covariance, rows).reshape(plane.shape).sum(axis=2)
        return at_cells(
            (
                0.3 * np.degrees(1) ** 2 * variances + (self.surface.unseen or 0) * tuned.COASTING_DEG**2
            ).astype(np.float32)
        )


def _saturated(squares: Array, half: float) -> Array:
    """From 0 to 1, so that no one cue can outvote all the others."""
    return squares / (squares + half)

"""Render the picture as a surface would show it, and find the nodes at which the frame agrees."""

from dataclasses import dataclass

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import Keyframe
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.surfaces import detail as grid
from etgtools.mapping.surfaces.detail import NODE_PX, WINDOW_PX, FrameDetail
from etgtools.mapping.surfaces.epipolar import Epipolar
from etgtools.mapping.surfaces.surface import MIN_NODES, Surface, Window
from etgtools.mapping.surfaces.warp import misses, refitted
from gazemodel.arrays import Array

LK_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.08
FAR_PX = 1e5


@dataclass(frozen=True)
class SurfaceView:
    """The picture in a window of the frame. `lookup_px` is its pixel at each node, with one more node on
    every side, and `step_px` how many of its pixels make one of the frame's. The rest is as in
    `FrameDetail`."""

    window: Window
    lookup_px: Array
    step_px: float
    grey: Array
    detail: Array
    contrast: Array
    energy: Array


@dataclass
class Grower:
    """Grows surfaces in one frame, held to the `epipolar` lines once those are known.

    `near_x_px` is the picture's column near which the frame lies.
    """

    frame: FrameDetail
    reference: Reference
    viewing: ViewGeometry
    near_x_px: float
    epipolar: Epipolar | None = None

    def lookup_px(self, matrix: Array, plane: Array) -> Array:
        return self._pixels((plane @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32))

    def _pixels(self, directions: Array) -> Array:
        return np.fmin(np.fmax(self.viewing.near_px(directions, self.near_x_px), -FAR_PX), FAR_PX).astype(
            np.float32
        )

    def view(self, surface: Surface, reach: float) -> SurfaceView:
        frame, window = self.frame, surface.window(self.frame.shape, reach)
        lookup_px = self.lookup_px(
            surface.matrix, (frame.plane + surface.relief_field(frame.shape))[window.at(padding=2)]
        )
        return self._rendered(
            window, lookup_px, *(surface.nodes.sum(axis=0) // len(surface) - window[:2]).tolist()
        )

    def smooth_view(self, smooth: Keyframe) -> SurfaceView:
        """The whole frame, through one smooth map."""
        rays, (rows, columns) = grid.homogeneous(self.frame.plane), self.frame.shape
        lookup_px = self._pixels(smooth.directions(rays.reshape(-1, 3)).reshape(rays.shape))
        return self._rendered(Window(0, 0, columns, rows), lookup_px, columns // 2, rows // 2)

    def _rendered(self, window: Window, lookup_px: Array, column: int, row: int) -> SurfaceView:
        """At the picture's scale at one node."""
        (here, right), (below, _) = lookup_px[row : row + 2, column : column + 2].tolist()
        area = (right[0] - here[0]) * (below[1] - here[1]) - (right[1] - here[1]) * (below[0] - here[0])
        step_px = abs(area) ** 0.5 / NODE_PX
        grey = self.reference.sampled(lookup_px, NODE_PX, step_px, self.viewing.scene.wraps)
        detail, contrast = grid.detail_of(grey)
        return SurfaceView(
            window, lookup_px, step_px, grey, detail, contrast, grid.cell_means(detail * detail)
        )

    def grown(
        self, surface: Surface, rivals: Array, rounds: int, least: float, levels: int = 0
    ) -> Surface | None:
        """Measure up to `rounds` times, for as long as the surface gains much. None under `least` evidence.

        A node is taken only with a correlation above that in `rivals`. `levels` widen the first search.
        """
        for number in range(rounds):
            found = self._measured(surface, rivals, levels * (number == 0), least * (number + 1) / rounds)
            if found is None:
                return None
            surface, gained = found, found.evidence > tuned.REGROW_GAIN * surface.evidence
            if not gained:
                break
        return surface if surface.evidence >= least else None

    def _measured(self, surface: Surface, rivals: Array, levels: int, least: float) -> Surface | None:
        frame, view = self.frame, self.view(surface, tuned.GROWING_REACH)
        window = view.window
        tried = (frame.textured & (rivals < 0.9))[window.at()] & (
            grid.node_means(view.energy) > tuned.MIN_DETAIL
        )
        rows, columns = np.nonzero(tried & self.viewing.scene.contains(view.lookup_px[1:-1, 1:-1]))
        if len(rows) < MIN_NODES:
            return None
        nodes = np.column_stack([columns, rows])
        starts_px, nodes = grid.node_pixels(nodes), nodes + window[:2]
        pair = frame.bytes[window.at(NODE_PX)], grid.as_bytes(view.detail)
        ends_px, found, _ = cv2.calcOpticalFlowPyrLK(
            *pair,
            starts_px,
            None,
            None,
            None,
            (WINDOW_PX, WINDOW_PX),
            levels,
            LK_STOP,
            cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
        )
        at, shifts_px = (nodes[:, 1], nodes[:, 0]), ends_px - starts_px
        correlations, weights = (
            np.vecdot(frame.patches[at], grid.patches_at(view.detail, ends_px)),
            frame.firmness[at],
        )
        shifted_px2 = np.einsum("ni,nij,nj->n", shifts_px, weights, shifts_px)
        # Away from the surface's own nodes, only a closer fit is more than chance.
        beside = _counts(frame.shape, surface.at, 5)[at] > 0
        good = np.where(
            beside,
            shifted_px2 < (3 + 3 * levels) ** 2,
            (shifted_px2 < 1.5**2) & (correlations > tuned.MIN_CORRELATION + 0.1),
        )
        good &= (found[:, 0] == 1) & (correlations > np.maximum(tuned.MIN_CORRELATION, rivals[at]))
        if np.count_nonzero(good) < MIN_NODES:
            return None
        nodes, ends_px, correlations = nodes[good], ends_px[good], correlations[good]
        at = nodes[:, 1], nodes[:, 0]
        # A frieze matches all along its length by its two edges, though its ornament does not.
        slid = np.vecdot(frame.patches[at], grid.patches_at(view.detail, ends_px + frame.slack_px[at]))
        cornerness = np.minimum(frame.cornerness[at], np.maximum(1 - slid / correlations, 0))
        correlations -= tuned.SLIDING_COST * correlations * (frame.cornerness[at] - cornerness)
        pano_px = grid.between(view.lookup_px, (ends_px + 0.5) / NODE_PX + 0.5)
        facts = np.column_stack(
            [np.zeros(nodes.shape), pano_px, np.maximum(correlations, tuned.CHANCE_CORRELATION), cornerness]
        )
        rough = Surface(surface.matrix, nodes, facts, None, surface.motions, surface.unseen and 0)
        fitted = (
            self._fitted(rough, weights[good])
            if len(rough) >= MIN_NODES and rough.evidence >= least
            else None
        )
        return fitted if fitted and len(fitted) >= MIN_NODES and fitted.evidence >= least else None

    def _fitted(self, surface: Surface, weights: Array) -> Surface:
        """With its matrix and relief fitted, and without the nodes that disagree with their neighbours."""
        frame, nodes, facts = self.frame, surface.nodes, surface.facts
        plane, targets = frame.plane_at(nodes), self.viewing.scene.to_directions(surface.pano_px)
        observed = [plane, targets, weights * surface.correlations[:, None, None] ** 2]
        if self.epipolar:
            observed = [
                np.concatenate(both)
                for both in zip(observed, self.epipolar.constraints(surface.matrix, plane), strict=True)
            ]
        matrix, covariance = refitted(
            surface.matrix, observed[0], observed[1], observed[2], 1 / frame.focal_px
        )
        # Along a lone edge a node says nothing, so its relief is the part of its miss that it can see.
        (xx, xy), (_, yy) = weights.T + 0.1 * np.eye(2)[..., None]
        x, y = misses(matrix, plane, targets).T
        facts[:, 0], facts[:, 1] = (
            x - 0.1 * (yy * x - xy * y) / (xx * yy - xy**2),
            y - 0.1 * (xx * y - xy * x) / (xx * yy - xy**2),
        )
        surface = Surface(matrix, nodes, facts, covariance, surface.motions, surface.unseen)
        surface = surface[np.hypot(facts[:, 0], facts[:, 1]) < tuned.MAX_RELIEF_PX / frame.focal_px]
        strays = surface.facts[:, :2] - surface.relief_field(frame.shape)[1:, 1:][surface.at]
        surface = surface[np.hypot(*strays.T) < tuned.MAX_STRAY_PX / frame.focal_px]
        return surface[_counts(frame.shape, surface.at, 3)[surface.at] >= 3]


def _counts(shape: tuple[int, int], at: tuple[Array, Array], side: int) -> Array:
    """How many of these nodes lie in a square around each node."""
    marks = np.zeros(shape, np.uint8)
    marks[at] = 1
    return cv2.boxFilter(marks, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)

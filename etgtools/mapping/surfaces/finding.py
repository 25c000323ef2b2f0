"""All the surfaces of one frame: those that are known, and any that can be found beside them."""

from dataclasses import replace
from functools import cached_property, lru_cache

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.surfaces.detail import NODE_PX, FrameDetail, homogeneous, middle, node_means, projected
from etgtools.mapping.surfaces.doubles import without_doubles
from etgtools.mapping.surfaces.following import Following
from etgtools.mapping.surfaces.growing import Grower
from etgtools.mapping.surfaces.movers import CellFlow
from etgtools.mapping.surfaces.surface import MIN_NODES, Surface
from etgtools.mapping.surfaces.sweep import swept
from etgtools.mapping.surfaces.warp import inverted, matrix_through, misses
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array

MAX_SURFACES, MAX_COASTING = 16, 4
KEPT_PAIRS = 56
AROUND = np.stack(np.meshgrid((-1, 0, 1), (-1, 0, 1)), axis=-1).reshape(-1, 2)


class Surfaces:
    """Surfaces compete for the nodes: a newcomer takes one only by fitting it clearly better.

    `near` are matches of this frame or of one close to it. They say roughly where, and how large, the picture
    is.
    """

    def __init__(
        self, tracked: TrackedFrame, reference: Reference, viewing: ViewGeometry, near: PointPairs
    ) -> None:
        self.tracked, self.viewing, self._near, self._lost = tracked, viewing, near, AROUND[:0]
        self.frame = _detail(tracked, _size_px(tracked, viewing, near), viewing.camera)
        self.grower = Grower(self.frame, reference, viewing, near.x_px)
        self.found: list[Surface] = []
        self._unmatched: list[Surface] = []
        self._correlations = np.zeros(self.frame.shape)

    @property
    def evidence(self) -> float:
        return sum(surface.evidence for surface in self.found)

    @property
    def explained(self) -> Array:
        return self._correlations > 0

    @property
    def unexplained(self) -> Array:
        """The nodes with detail that no surface fits well."""
        return self.frame.textured & (self._correlations < self._fair())

    @cached_property
    def flow(self) -> CellFlow:
        return CellFlow.of(self.tracked, self.frame)

    @property
    def coasting(self) -> list[Surface]:
        """Surfaces that were followed into this frame but do not match in it, where nothing else does.

        A blurred frame, or a thing seen from a new side, still looks like the frame before it.
        """
        frame, kept = self.frame, []
        for surface in self._unmatched:
            if (
                surface.motions
                and surface.covariance is not None
                and (surface.unseen or 0) <= tuned.COASTED_FRAMES
            ):
                nodes = frame.nearest_nodes(self._rays(surface))
                surface = replace(surface, nodes=nodes)[frame.holds(nodes)]
                if len(surface) >= MIN_NODES and np.mean(self._correlations[surface.at] < self._fair()) > 0.4:
                    kept.append(surface)
        return kept[:MAX_COASTING]

    def grown(self, start: Surface, rounds: int, least: float, levels: int = 0) -> Surface | None:
        """What `add` would add. The arguments are as in `Grower.grown`."""
        rivals = np.where(self.explained, self._correlations + tuned.TAKEOVER_LEAD, 0)
        return self.grower.grown(start, rivals, rounds, least, levels) if len(start) else None

    def add(self, start: Surface, rounds: int, least: float, levels: int = 0) -> Surface | None:
        if (new := self.grown(start, rounds, least, levels)) is not None:
            free = np.ones(self.frame.shape, bool)
            free[new.at] = False
            self._keep(
                [
                    new,
                    *(surface if (own := free[surface.at]).all() else surface[own] for surface in self.found),
                ]
            )
        return new

    def _keep(self, surfaces: list[Surface]) -> None:
        alive = (
            surface
            for surface in surfaces
            if len(surface) >= MIN_NODES and surface.evidence >= tuned.KEPT_EVIDENCE
        )
        self.found = sorted(alive, key=lambda surface: -surface.evidence)[:MAX_SURFACES]
        self._correlations[:] = 0
        for surface in self.found:
            self._correlations[surface.at] = surface.correlations

    def _guessed(self, frame_px: Array, pano_px: Array) -> Surface:
        frame, rays = self.frame, self.viewing.camera.to_rays(frame_px)
        matrix = matrix_through(
            projected(rays), self.viewing.scene.to_directions(pano_px), 1.5 / frame.focal_px
        )
        return Surface.guessed(matrix, frame.nearest_nodes(rays).clip(0, np.array(frame.shape[::-1]) - 1))

    def add_pairs(self, pairs: PointPairs) -> Surface | None:
        """Start a surface from three or more matched points, unless they are explained already."""
        if self.is_open(pairs.frame_px).mean() < 0.4:
            return None
        return self.add(self._guessed(pairs.frame_px, pairs.pano_px), 4, tuned.NEW_EVIDENCE, 1)

    def take_over(self, other: "Surfaces", only: list[Surface] | None = None) -> list[Surface]:
        """Follow another frame's surfaces into this one, or `only` some of them; and return those that
        arrive."""
        known = only or other.found + other.coasting
        found_count = len(other.found)
        if other.viewing is not self.viewing or other.frame.shape != self.frame.shape:
            pairs = [
                (other.viewing.camera.to_pixels(other._rays(surface)), surface.pano_px) for surface in known
            ]
            other = Surfaces(other.tracked, self.grower.reference, self.viewing, self._near)
            refits = [other._guessed(*pair) for pair in pairs]
            known = [
                Surface(
                    new.matrix,
                    new.nodes,
                    old.facts * (0, 0, 1, 1, 1, 1),
                    old.covariance,
                    old.motions,
                    old.unseen,
                )
                for old, new in zip(known, refits, strict=True)
            ]
        following, arrived, lost = Following(other, self), [], []
        for surface in following.carried(known):
            if found := self.add(surface, 2, tuned.KEPT_EVIDENCE, levels=int(not surface.motions)):
                arrived.append(found)
                continue
            self._unmatched.append(surface)
            if len(surface) >= MIN_NODES and surface.evidence > tuned.NEW_EVIDENCE:
                lost.append(surface.nodes[np.argsort(-surface.cornerness * surface.correlations)[:4]])
        if only is None:
            for part in following.split_off(known[:found_count], self.explained):
                self.add(part, 2, tuned.KEPT_EVIDENCE)
        self._lost = np.concatenate([self._lost, *lost])
        if only and (arrived := arrived + self.sweep(0)):
            self.settle()  # This frame may show the thing that a look-alike was taken for.
        return [new for new in arrived if any(new.matrix is kept.matrix for kept in self.found)]

    def _rays(self, surface: Surface) -> Array:
        """Where a surface's matrix has its places on the picture in this frame."""
        rays = self.viewing.scene.to_directions(surface.pano_px) @ inverted(surface.matrix).T
        return homogeneous(projected(rays).clip(-3, 3))

    def _frame_px(self, nodes: Array) -> Array:
        """In the full-size frame."""
        return (nodes + 0.5) * self.viewing.camera.size_px / self.frame.shape[::-1] - 0.5

    def is_open(self, frame_px: Array) -> Array:
        """Whether points of the full-size frame are still unexplained."""
        x, y = (
            (((frame_px + 0.5) / self.viewing.camera.size_px).clip(0, 0.999) * self.frame.shape[::-1])
            .astype(int)
            .T
        )
        return self._correlations[y, x] < self._fair()

    def _fair(self) -> float:
        """A correlation under this is too far under the usual to rule out a better surface."""
        return tuned.FAIR_SHARE * float(middle(self.found[0].correlations)) if self.found else 1

    def settle(self) -> None:
        """Drop the surfaces that contradict the others, and hold new ones to the epipolar lines of the
        rest."""
        kept, self.grower.epipolar = without_doubles(self.frame, self.viewing.scene, self.found)
        self._keep(kept)

    def _open_nodes(self) -> Array:
        """How much each node is worth searching for, from 0 to about 1."""
        frame, plane, unexplained = self.frame, self.frame.plane[1:-1, 1:-1], self.unexplained
        share = cv2.blur(unexplained.astype(np.float32), (3, 3))
        shown = self.viewing.scene.contains(self.grower.lookup_px(self.found[0].matrix, plane))
        near_picture = np.minimum(2 * cv2.blur(shown.astype(np.float32), (9, 9)), 1)
        bold = node_means(frame.contrast / (frame.contrast + tuned.BOLD_LEVELS))
        central = 1 / (1 + np.vecdot(plane, plane) / tuned.GAZE_SPREAD**2)
        return (
            unexplained
            * share
            * (share > 0.5)
            * frame.cornerness
            * bold
            * near_picture
            * central
            / central.mean()
        )

    def open_share(self) -> float:
        return float(self._open_nodes().mean())

    def sweep(self, count: int) -> list[Surface]:
        """Search along their epipolar lines for surfaces that were just lost, and for `count` unexplained
        nodes."""
        frame, epipolar, nodes, fair = self.frame, self.grower.epipolar, self._lost, self._fair()
        nodes, self._lost = nodes[self._correlations[nodes[:, 1], nodes[:, 0]] < fair], nodes[:0]
        if count:
            worth = (
                self._open_nodes() * np.random.default_rng(self.tracked.frame).random(frame.shape)
            ).ravel()
            best = np.argsort(-worth)[: min(count, np.count_nonzero(worth > 0.03))]
            nodes = np.concatenate([nodes, np.column_stack(np.divmod(best, frame.shape[1])[::-1])])
        if epipolar and count:
            epipolar = epipolar.unslanted(frame.plane_at(self.found[0].nodes).mean(axis=0))
        found, failed = [], np.full((1, 2), -9)
        for node, matrix in swept(self.grower, epipolar, nodes) if epipolar and len(nodes) >= 2 else ():
            is_open = (
                self._correlations[node[1], node[0]] < fair and np.abs(failed - node).max(axis=1).min() > 1
            )
            if is_open and not self._is_known(matrix, node):
                if new := self.add(
                    Surface.guessed(matrix, (node + AROUND)[frame.holds(node + AROUND)]),
                    3,
                    tuned.NEW_EVIDENCE,
                ):
                    found.append(new)
                elif len(failed := np.vstack([failed, node])) > tuned.SWEEP_FAILURES:
                    break
        return found

    def _is_known(self, matrix: Array, node: Array) -> bool:
        """Whether a surface beside a node puts it where this matrix does, and so has tried that already."""
        plane = self.frame.plane_at(node[None])
        target = homogeneous(plane) @ matrix.T
        beside = (surface for surface in self.found if np.abs(surface.nodes - node).max(axis=1).min() <= 2)
        return any(
            np.abs(misses(surface.matrix, plane, target)).max() < 2.5 / self.frame.focal_px
            for surface in beside
        )

    def pairs(self) -> PointPairs:
        """A few good nodes, spread over the frame. On a flat picture they are the best surface's alone."""
        surfaces = self.found[:1] if self.viewing.scene.is_flat else self.found
        every = Surface.joined(surfaces)
        every = every[np.argsort(-every.cornerness * every.correlations)]
        _, firsts = np.unique(
            (every.nodes // int(np.ceil(np.sqrt(len(every) / KEPT_PAIRS)))) @ (1, 1000), return_index=True
        )
        picks = every[np.sort(firsts)[:KEPT_PAIRS]]
        noise_px = (
            0.15
            / (picks.cornerness * picks.correlations + 0.05)
            * self.viewing.camera.width_px
            / self.frame.camera.width_px
        )
        return PointPairs(self._frame_px(picks.nodes), picks.pano_px, noise_px)


@lru_cache(maxsize=4)  # Several pictures take turns with one frame.
def _detail(tracked: TrackedFrame, size_px: tuple[int, int], camera: Camera) -> FrameDetail:
    grey = tracked.grey if size_px == tracked.grey.shape[::-1] else shrunk(tracked.grey, size_px)
    return FrameDetail(grey, tracked.chroma, camera)


def _size_px(tracked: TrackedFrame, viewing: ViewGeometry, near: PointPairs) -> tuple[int, int]:
    """Less detail is quicker and stands blur better, where the picture fills enough of the frame to afford
    it."""
    grey, (height_px, width_px) = tracked.grey, tracked.grey.shape
    spread_px = [np.sqrt(points.var(axis=0).sum()) for points in (near.frame_px, near.pano_px)]
    scene, camera = viewing.scene, viewing.camera
    filled = (
        scene.width_px
        * scene.height_px
        * (spread_px[0] / (spread_px[1] + 1e-9)) ** 2
        / (camera.width_px * camera.height_px)
    )
    scale = max(
        tuned.SURFACE_SIDE_PX / min(grey.shape),
        tuned.SURFACE_FOCAL_PX * camera.width_px / width_px / camera.focal_px[0],
    )
    scale = scale if (filled > tuned.AMPLE_FILL or not scene.is_flat) and not tracked.is_alone else 1
    size_px = [
        NODE_PX * max(2, round(side * (scale if scale < 0.79 else 1) / NODE_PX))
        for side in (width_px, height_px)
    ]
    return size_px[0], size_px[1]

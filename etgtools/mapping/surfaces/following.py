"""Carry surfaces from one frame into another, each by its own motion."""

from collections.abc import Iterator
from typing import Protocol

import cv2
import numpy as np

from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.surfaces.detail import CELLS_PER_NODE, FrameDetail, homogeneous, node_pixels, projected
from etgtools.mapping.surfaces.movers import CellFlow
from etgtools.mapping.surfaces.surface import MIN_NODES, Motion, Surface
from etgtools.mapping.surfaces.warp import inverted, refitted
from gazemodel.arrays import Array

FOLLOWED_NODES = 30
MAX_DIFFERENCE = 16  # Half of the usual contrast in `FrameDetail.bands`.
LK_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05
SPLIT_PARTS = 3
STEADY_MS = 700  # For about this long, things keep the speed that they had.


class DetailedFrame(Protocol):
    tracked: TrackedFrame
    frame: FrameDetail

    @property
    def flow(self) -> CellFlow: ...


class Following:
    """From one frame to another of the same size and lens."""

    def __init__(self, before: DetailedFrame, now: DetailedFrame) -> None:
        self._before, self._now, self._numbers = (
            before.frame,
            now.frame,
            (before.tracked.frame, now.tracked.frame),
        )
        self._turn = before.tracked.orientation.T @ now.tracked.orientation
        flow, span_ms = before.flow, now.tracked.time_ms - before.tracked.time_ms
        self._slid_px = flow.shifts_px[1::CELLS_PER_NODE, 1::CELLS_PER_NODE] * (
            span_ms / flow.step_ms if abs(span_ms) < STEADY_MS else 0
        )

    def _rays(self, nodes: Array) -> Array:
        return homogeneous(self._before.plane_at(nodes))

    def _tracked(self, nodes: Array) -> tuple[Array, Array]:
        """Where old nodes now are on the plane, and whether they were found."""
        guesses_px = (
            self._now.camera.to_pixels(self._rays(nodes) @ self._turn)
            + self._slid_px[nodes[:, 1], nodes[:, 0]]
        )
        guesses_px = np.fmin(np.fmax(guesses_px, -99), 9999)
        pair = self._before.bands, self._now.bands
        found_px, found, differences = cv2.calcOpticalFlowPyrLK(
            *pair,
            node_pixels(nodes),
            guesses_px.astype(np.float32),
            None,
            None,
            (16, 16),
            1,
            LK_STOP,
            cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        sound = found[:, 0] == 1
        sound[sound] = differences[sound, 0] < MAX_DIFFERENCE
        return projected(self._now.camera.to_rays(found_px)), sound

    def _moved(self, surface: Surface, nodes: Array, plane: Array) -> Surface:
        """The surface in the new frame, given where some of its nodes now are."""
        step, motions = self._turn, []
        if len(nodes) >= 2:
            weights = self._before.firmness[nodes[:, 1], nodes[:, 0]]
            step = refitted(step, plane, self._rays(nodes), weights, 1 / self._now.focal_px)[0]
            motions.append(Motion(step, self._numbers[0]))
        moved = self._now.nearest_nodes(self._rays(surface.nodes) @ inverted(step).T)
        return Surface(
            surface.matrix @ step,
            moved,
            surface.facts,
            surface.covariance,
            motions,
            (surface.unseen or 0) + 1,
        )[self._now.holds(moved)]

    def carried(self, surfaces: list[Surface]) -> Iterator[Surface]:
        picks = [surface.nodes[:: len(surface) // FOLLOWED_NODES + 1] for surface in surfaces]
        (plane, sound), first = self._tracked(np.concatenate(picks)), 0
        for surface, nodes in zip(surfaces, picks, strict=True):
            own = np.flatnonzero(sound[first : first + len(nodes)])
            moved = self._moved(surface, nodes[own], plane[first + own])
            surface.motions.extend(Motion(inverted(step), self._numbers[1]) for step, _ in moved.motions)
            yield moved
            first += len(nodes)

    def split_off(self, surfaces: list[Surface], explained: Array) -> Iterator[Surface]:
        """Parts that have stopped moving with their surface: as the wearer moves on, depth pulls it apart."""

        def is_open(rays: Array) -> Array:
            x, y = (self._now.nearest_nodes(rays) + 1).clip(0, np.array(explained.shape[::-1]) + 1).T
            return open_nodes[y, x]

        open_nodes = np.pad(~explained, 1)
        owners = np.repeat(np.arange(len(surfaces)), [len(surface) for surface in surfaces])
        nodes, cornerness = (
            np.concatenate([s.nodes for s in surfaces]),
            np.concatenate([s.cornerness for s in surfaces]),
        )
        turned = self._rays(nodes) @ self._turn
        rows = np.flatnonzero(is_open(turned) & (cornerness > 0.25))
        if len(rows) < MIN_NODES:
            return
        plane, sound = self._tracked(nodes[rows])
        sound &= is_open(homogeneous(plane))
        rows, plane = rows[sound], plane[sound]
        places, shifts_px = (
            nodes[rows] @ (1, 1j),
            (plane - projected(turned[rows])) @ (1, 1j) * self._now.focal_px,
        )
        apart = np.abs(places[:, None] - places)
        alike = (
            (np.abs(shifts_px[:, None] - shifts_px) < 1 + 0.4 * apart)
            & (apart < 5)
            & (owners[rows, None] == owners[rows])
        )
        for _ in range(SPLIT_PARTS):
            if alike.sum(axis=1).max(initial=0) < MIN_NODES:
                return
            members = alike[alike.sum(axis=1).argmax()].copy()
            alike[members], alike[:, members] = False, False
            part, owner = rows[members], owners[rows[members][0]]
            yield self._moved(
                surfaces[owner][part - np.searchsorted(owners, owner)], nodes[part], plane[members]
            )

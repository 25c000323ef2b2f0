"""Weed out surfaces that match a look-alike: the next window, another paving stone, the same coat
elsewhere."""

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.surfaces.detail import FrameDetail, middle
from etgtools.mapping.surfaces.epipolar import Epipolar, fit_epipolar
from etgtools.mapping.surfaces.surface import Surface
from etgtools.mapping.surfaces.warp import inverted, misses
from gazemodel.scene import Scene

SAMPLED_NODES = 24


def without_doubles(
    frame: FrameDetail, scene: Scene, surfaces: list[Surface]
) -> tuple[list[Surface], Epipolar]:
    """The surfaces that can all be true together, given strongest first; and their epipolar lines."""
    surfaces = _seen_once(frame, scene, surfaces)
    picks = [surface[:: len(surface) // SAMPLED_NODES + 1] for surface in surfaces]
    every = Surface.joined(picks)
    plane, targets = frame.plane_at(every.nodes), scene.to_directions(every.pano_px)
    weights = 4 * every.cornerness * (every.correlations - tuned.CHANCE_CORRELATION) ** 2
    epipolar = fit_epipolar(surfaces[0].matrix, plane, targets, weights, 1 / frame.focal_px)

    measures = np.column_stack(
        [np.abs(epipolar.off_line(plane, targets)), np.hypot(*misses(surfaces[0].matrix, plane, targets).T)]
    )
    off, parallax = np.array(
        [middle(part) for part in np.split(measures, np.cumsum([len(pick) for pick in picks])[:-1])]
    ).T
    on_line, parallax_deg = off * frame.focal_px < tuned.OFF_LINE_PX, np.degrees(np.arctan(parallax))
    # Any one surface can be put on a line, by choosing the epipole. A far shift needs a witness to the same
    # one.
    witnesses = np.count_nonzero(on_line & (parallax_deg > 1)) - 1
    credible = on_line & ((parallax_deg < tuned.LONE_PARALLAX_DEG) | (witnesses > 0))
    # A strong surface off its line may be a thing that has been moved, or lie across a fault in the
    # stitching.
    strong = [
        s.evidence > tuned.FAR_EVIDENCE and s.correlations.mean() > tuned.STRONG_CORRELATION for s in surfaces
    ]
    # One that has been followed here has passed this test before, when the lines may have been surer.
    proven = [s.unseen == 0 and s.evidence > tuned.FOLLOW_EVIDENCE for s in surfaces]
    kept = (credible | strong | proven) & (parallax_deg < tuned.MAX_PARALLAX_DEG)
    return [surfaces[0], *(surfaces[number] for number in np.flatnonzero(kept) if number)], epipolar


def _seen_once(frame: FrameDetail, scene: Scene, surfaces: list[Surface]) -> list[Surface]:
    """A spot of the picture shows one thing. Drop the surfaces that claim what a stronger one sees
    elsewhere."""
    every, numbers = Surface.joined(surfaces), np.repeat(np.arange(len(surfaces)), [len(s) for s in surfaces])
    owners = np.full((frame.shape[0] + 2, frame.shape[1] + 2), -1)
    owners[1:, 1:][every.at] = numbers
    targets, claimed = scene.to_directions(every.pano_px), np.zeros(len(every), bool)
    for number, surface in enumerate(surfaces[: min(3, len(surfaces) - 1)]):
        weaker = np.flatnonzero(numbers > number)
        nodes = frame.nearest_nodes(targets[weaker] @ inverted(surface.matrix).T)
        x, y = (nodes + 1).clip(0, np.array(frame.shape[::-1]) + 1).T
        claimed[weaker] |= (owners[y, x] == number) & (np.abs(nodes - every.nodes[weaker]).max(axis=1) > 1)
    shares = np.bincount(numbers, claimed * every.cornerness) / np.bincount(numbers, every.cornerness)
    return [surface for surface, share in zip(surfaces, shares, strict=True) if share < tuned.CLAIMED_SHARE]

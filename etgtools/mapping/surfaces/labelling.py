"""Give each cell of a frame to the surface that explains it best, and say how sure that is."""

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.keyframe import Keyframe
from etgtools.mapping.surfaces.account import NO_SCORE, Account, Lighting
from etgtools.mapping.surfaces.epipolar import baseline
from etgtools.mapping.surfaces.finding import Surfaces
from etgtools.mapping.surfaces.screens import relabel_screens
from etgtools.mapping.surfaces.surface import Motion
from etgtools.mapping.surfaces.surface_map import SurfaceMap
from gazemodel.arrays import Array

STEP_CELLS = 4


def labelled(surfaces: Surfaces, smooth: Keyframe | None = None) -> SurfaceMap:
    """`smooth` is a map of the whole frame. It competes for the cells in which no surface could be found."""
    frame, grower, scene = surfaces.frame, surfaces.grower, surfaces.viewing.scene
    assert grower.epipolar is not None
    # The strongest surface tries every cell.
    accounts = [
        Account(grower, surface, grower.view(surface, tuned.LABELLING_REACH if number else 99))
        for number, surface in enumerate(surfaces.found + surfaces.coasting)
    ]
    lighting, flow = Lighting.of(accounts[: len(surfaces.found)]), surfaces.flow
    if smooth:
        accounts.append(Account(grower, surfaces.found[0], grower.smooth_view(smooth)))
    smoother = cv2.ximgproc.createDTFilter(
        frame.colour, tuned.POOLING_CELLS, tuned.POOLING_LEVELS, cv2.ximgproc.DTF_RF, 2
    )
    scores = np.full((len(accounts), *frame.energy.shape), NO_SCORE, np.float32)
    facts, places_px = np.zeros((*scores.shape, 4), np.float32), np.zeros(scores.shape, np.complex64)
    for number, account in enumerate(accounts):
        scores[number][account.cells], facts[number][account.cells] = account.judged(lighting, flow, smoother)
        places_px[number][account.cells] = account.places_px.view(np.complex64)[..., 0]

    labels, grid = scores.argmax(axis=0), np.indices(frame.energy.shape)
    on_screen, framed = relabel_screens(frame.grey, accounts, labels, scores, facts[labels, *grid, 0])
    best, (likeness, variance_deg2, apart_deg, drift) = (
        scores[labels, *grid],
        np.moveaxis(facts[labels, *grid], -1, 0),
    )
    likeness[on_screen], apart_deg[on_screen] = (
        np.maximum(likeness[on_screen], tuned.CLEAR_LIKENESS),
        np.minimum(apart_deg[on_screen], 3),
    )

    # Every surface has its chance of being the right one, and so has one that was never found.
    scale = tuned.SCORE_SCALE * (1 + tuned.PLAIN_DOUBT * np.maximum(1 - 2 * frame.energy, 0))
    chances = np.exp(np.maximum(scores - scores.max(axis=0), -1) / scale) * ~on_screen
    rivals_deg = np.abs(places_px - places_px[labels, *grid]) / np.float32(scene.px_per_deg)
    total = chances.sum(axis=0) + on_screen
    variance_deg2 += (chances * np.minimum(rivals_deg, tuned.GROSS_DEG) ** 2).sum(axis=0) / total
    variance_deg2 += tuned.FLOOR_DEG**2 + (tuned.BEND_PER_DEG * apart_deg) ** 2
    unfound = np.exp(np.minimum((tuned.UNFOUND_SCORE - best) / tuned.SCORE_SCALE, 20)) * ~on_screen
    exposure = np.sqrt(unfound / (total + unfound) + (tuned.STEPS_PER_DEG * apart_deg) ** 2)

    movers, speeds_px_ms = flow.movers((drift > 1) & (likeness < tuned.MOVER_LIKENESS))
    motions = [
        _either_side(account.surface.motions or surfaces.found[0].motions, surfaces.tracked.frame)
        for account in accounts
    ]
    sure = (best > tuned.CLEAR_LIKENESS) & (apart_deg < 2)
    seen_deg = _step_deg(labels, sure, np.where(scores > NO_SCORE, rivals_deg, 0))
    # What is unexplained may be at a depth that was never found, and the more so the further the wearer has
    # moved.
    unexplained = np.count_nonzero(likeness < tuned.OCCLUDED_LIKENESS) / (np.count_nonzero(sure) + 1)
    moved = baseline(surfaces.found[0].matrix, scene.is_flat)
    likely_deg = tuned.STEP_PER_BASELINE_DEG * moved * min(1, 5 * unexplained)
    return SurfaceMap(
        SurfaceMap.packed(
            [
                labels,
                np.where(best > NO_SCORE, likeness, np.nan),
                np.sqrt(variance_deg2),
                exposure,
                movers,
                framed,
            ],
            [account.view.lookup_px for account in accounts],
        ),
        np.array(labels.shape),
        np.array(
            [
                (*account.view.window, a.frame, b.frame)
                for account, (a, b) in zip(accounts, motions, strict=True)
            ]
        ),
        np.array([(a.matrix, b.matrix) for a, b in motions]),
        speeds_px_ms,
        np.vstack([grower.epipolar.matrix, grower.epipolar.epipole]),
        lighting.cast,
        max(seen_deg, likely_deg),
        lighting.correlation,
        moved,
        scene.focal_px,
    )


def _either_side(motions: list[Motion], frame: int) -> list[Motion]:
    """The motions to the nearest earlier and the nearest later frame; one stands in for the other."""
    nearest = sorted(motions, key=lambda motion: abs(motion.frame - frame)) or [Motion(np.eye(3), frame)]
    return [
        next((motion for motion in nearest if (motion.frame > frame) == later), nearest[0])
        for later in (False, True)
    ]


def _step_deg(labels: Array, sure: Array, rivals_deg: Array) -> float:
    """How far apart the picture puts neighbouring surfaces: the size of the mistake of taking one for
    another."""
    steps_deg = [np.zeros(20)]
    for there, here in (
        (np.s_[:, STEP_CELLS:], np.s_[:, :-STEP_CELLS]),
        (np.s_[STEP_CELLS:], np.s_[:-STEP_CELLS]),
    ):
        rows, columns = np.nonzero(sure[there] & sure[here] & (labels[there] != labels[here]))
        steps_deg.append(rivals_deg[labels[there][rows, columns], rows, columns])
    ordered = np.sort(np.concatenate(steps_deg))
    return float(ordered[int(0.8 * len(ordered))])

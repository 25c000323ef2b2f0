"""A screen or poster that stays in its place is that place, whatever it now shows."""

import cv2
import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.surfaces.account import NO_SCORE, Account
from etgtools.mapping.surfaces.detail import CELL_PX, NODE_PX
from etgtools.mapping.surfaces.outlines import outlines
from gazemodel.arrays import Array

MIN_CELLS = 8


def relabel_screens(
    grey: Array, accounts: list[Account], labels: Array, scores: Array, likeness: Array
) -> tuple[Array, Array]:
    """Find what differs only inside the outline of a screen or poster, give it to that outline's surface, and
    return those cells, and all that such outlines frame.

    Whatever stands in front of such a thing crosses its outline.
    """
    on_screen, framed = np.zeros((2, *labels.shape), bool)
    count, parts, stats, middles = cv2.connectedComponentsWithStats(
        (likeness < tuned.OCCLUDED_LIKENESS / 2).view(np.uint8)
    )
    starts, ends, areas = stats[:, :2], stats[:, :2] + stats[:, 2:4], stats[:, 4]
    changed = (starts > 0).all(axis=1) & (ends < labels.shape[::-1]).all(axis=1) & (areas >= MIN_CELLS)
    changed &= np.bincount(parts[likeness < tuned.OCCLUDED_LIKENESS], minlength=count) >= MIN_CELLS / 2
    if not changed[1:].any():
        return on_screen, framed
    picture = np.zeros_like(grey)
    owners = cv2.resize(labels.astype(np.uint8), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    for number, account in enumerate(accounts):
        pixels = account.view.window.at(NODE_PX)
        np.copyto(picture[pixels], account.bordered(), where=owners[pixels] == number)
    corners = np.round((outlines(grey, picture) + 0.5) / CELL_PX - 0.5).astype(np.int32)
    around = (corners.min(axis=1)[:, None] < middles[changed]) & (
        middles[changed] < corners.max(axis=1)[:, None]
    )
    for outline in corners[around.all(axis=2).any(axis=1)]:
        inside = cv2.fillConvexPoly(np.zeros(labels.shape, np.uint8), outline, 1) > 0
        within = np.bincount(parts[inside], minlength=count) > tuned.ENCLOSED_SHARE * areas
        if within[1:].any():
            rim = cv2.polylines(np.zeros(labels.shape, np.uint8), [outline], True, 1) > 0
            owner, within[0] = (
                np.bincount(labels[rim]).argmax(),
                areas[1:][within[1:]].sum() > inside.sum() / 4,
            )
            content = inside & within[parts] & (scores[owner] > NO_SCORE) & (likeness < tuned.CLEAR_LIKENESS)
            labels[content], on_screen[content] = owner, True
            framed |= inside & (labels == owner)
    return on_screen, framed

"""The panorama at full size, from the pieces of its layout."""

from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import cv2
import numpy as np

from etgtools.stitching.alignment import Alignment
from etgtools.stitching.layout import Piece, cell_directions
from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scene.unseen import RIM_LEVEL

DARKEST_LEVEL = RIM_LEVEL + 2  # Black means unseen, so nothing that was seen is black.


def paint(
    found: Alignment, pieces: list[Piece], grid: Scene, cell_px: int, pool: ThreadPoolExecutor
) -> tuple[Array, tuple[int, int]]:
    """The RGB picture of all that was seen, and the top left of it in the whole sphere, in cells."""
    directions, seen = cell_directions(grid), np.zeros(grid.shape, np.uint8)
    for piece in pieces:
        seen[piece.box] |= piece.cover
    left, top, width, height = cv2.boundingRect(seen)
    image = np.zeros((height * cell_px, width * cell_px, 3), np.uint8)
    weights = np.zeros((height, width), np.float32)

    def enlarged(cells: Array) -> Array:
        return cv2.resize(cells.astype(np.float32), None, fx=cell_px, fy=cell_px)

    def drawn(own: list[Piece]) -> list[tuple[tuple[slice, slice], Array, Array]]:
        rgb, parts = found.views[own[0].view].rgb(), []
        for piece in own:
            x, y, across, down = cv2.boundingRect(cv2.dilate(piece.cover.view(np.uint8), None, iterations=2))
            x0, y0 = piece.box[1].start, piece.box[0].start
            rows = slice(max(top, y0 + y), min(top + height, y0 + y + down))
            columns = slice(max(left, x0 + x), min(left + width, x0 + x + across))
            inner = _moved((rows, columns), -y0, -x0)
            points_px = enlarged(np.nan_to_num(found.to_pixels(piece.view, directions[rows, columns])))
            part = cv2.remap(rgb, points_px, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            part = cv2.multiply(part, enlarged(piece.gain[inner]), dtype=cv2.CV_8U)
            parts.append((_moved((rows, columns), -top, -left), part, piece.cover[inner]))
        return parts

    by_view = [list(own) for _, own in groupby(pieces, lambda piece: piece.view)]
    for parts in pool.map(drawn, by_view):
        for box, part, cover in parts:  # Neighbours fade into each other over one cell.
            place = _moved(box, 0, 0, cell_px)
            image[place] = cv2.blendLinear(image[place], part, enlarged(weights[box]), enlarged(cover))
            weights[box] += cover
    cv2.convertScaleAbs(image, image, 1 - DARKEST_LEVEL / 255, DARKEST_LEVEL)
    shown = cv2.resize(
        cv2.blur(255 * seen[top : top + height, left : left + width], (3, 3)), image.shape[1::-1]
    )
    return cv2.copyTo(image, cv2.compare(shown, 200, cv2.CMP_GT)), (left, top)


def _moved(box: tuple[slice, slice], down: int, right: int, scale: int = 1) -> tuple[slice, slice]:
    rows, columns = (
        slice((side.start + by) * scale, (side.stop + by) * scale)
        for side, by in zip(box, (down, right), strict=True)
    )
    return rows, columns

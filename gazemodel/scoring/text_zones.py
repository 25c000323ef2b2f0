"""The zones of the relaxation metric (Clavelli 2014, 5.4.2): the p% of a scene that is nearest to text."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scene.distances import distance_map_px
from gazemodel.scoring.trials import check_mask

LEVELS_PCT = (1, 3, 5, 10, 15, 20, 25, 30)
HEADLINE_LEVEL_PCT = 10
EMPTY_MASK = "the mask marks nothing"
UNREACHABLE = "the mask alone covers more than this level"
BLOCK_PIXELS = 2**19
RINGS_PER_HALF_WIDTH = 100


class RelaxationMap:
    """The zones around a mask's text. Build it once, then score any number of fixations.

    Level p is the smallest zone of everything within some distance of text that covers p% of the
    scene. `levels` gives each zone's true `area_pct` and its `distance_deg`.

    Every pixel is measured against the full mask, so a stroke one pixel wide counts, and rolling a panorama
    changes no score. Pixels at equal distance are all kept, so a zone can exceed its level. Above 40
    megapixels, a panorama's distances are kept to three digits. An empty mask gives empty scores.

    Parameters
    ----------
    mask
        True on text, at the picture's size.
    scene
        The picture's size and projection.
    levels_pct
        The zones' sizes, in percent of the scene.

    Examples
    --------
    >>> relaxation = RelaxationMap(mask, scene, levels_pct=(5, 10))
    """

    def __init__(self, mask: Array, scene: Scene, levels_pct: Sequence[float] = LEVELS_PCT) -> None:
        check_mask(mask, scene)
        self.scene, self.is_empty = scene, not mask.any()
        distances_px = distance_map_px(mask, scene)
        seen_px = np.full(scene.height_px, scene.width_px)
        if scene.unseen:  # What no camera saw is in no zone, and is no part of the whole.
            seen = scene.seen_mask()
            distances_px, seen_px = np.where(seen, distances_px, np.inf), seen.sum(axis=1)
        whole = scene.row_areas() @ seen_px if scene.unseen else 1
        reach_px = _area_quantiles(distances_px, scene.row_areas(), np.array(levels_pct) * whole)
        # How many of the zones hold each pixel; they are nested, so that says which.
        self._depth = np.zeros_like(distances_px, dtype=np.uint8)
        self._needed_depth = (reach_px >= reach_px[:, None]).sum(axis=1)
        self.row_shares = np.zeros((scene.height_px, len(reach_px)))
        for place, block in _blocks(distances_px):
            for level, reach in enumerate(reach_px):
                inside = block <= reach
                self._depth[place] += inside
                self.row_shares[place[0], level] += inside.sum(axis=1, dtype=np.uint16)
        area_pct = 100 * scene.row_areas() @ self.row_shares / whole
        self.row_shares /= np.maximum(seen_px, 1)[:, None]
        known = np.nan if self.is_empty else 1
        unreachable = (reach_px == 0) & (area_pct > np.array(levels_pct) + 1e-9)
        self.levels = pd.DataFrame(
            {
                "level_pct": levels_pct,
                "area_pct": area_pct * known,
                "distance_deg": reach_px.astype(float)
                * known
                / (scene.px_per_deg if scene.width_deg else np.nan),
                "note": np.where(unreachable, UNREACHABLE, EMPTY_MASK if self.is_empty else ""),
            }
        )

    def __repr__(self) -> str:
        size = f"{self.scene.width_px}x{self.scene.height_px} px"
        return f"RelaxationMap({size}, levels_pct={self.levels['level_pct'].tolist()})"

    def __getstate__(self) -> dict[str, Any]:
        """Packed for the way to another process: the zones of a large panorama take 100 MB."""
        order: Any = "C" if self._depth.flags.c_contiguous else "F"
        return vars(self) | {"_depth": (zlib.compress(self._depth.ravel(order).data, 1), order)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        packed, order = state["_depth"]
        depth = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(state["scene"].shape, order=order)
        vars(self).update(state, _depth=depth)

    def hits(self, points_px: Array) -> Array:
        """For each point and level, whether the point is in the zone. A point off the picture is in none."""
        seen = self.scene.contains(points_px) & (not self.is_empty)
        depth = self._depth[self.scene.pixel_index(np.where(seen[..., None], points_px, 0))] * seen
        return depth[..., None] >= self._needed_depth

    def horizon_chance(self, points_px: Array) -> Array:
        """For each point on the picture and each level, the share of the point's row that is in the zone."""
        return self.row_shares[self.scene.pixel_index(points_px)[0]]

    def centre_chance(self, points_px: Array) -> Array:
        """The same for the ring round the centre that holds the point. Rings have the picture's aspect."""
        return self._ring_shares[self._rings(*self.scene.pixel_index(points_px))]

    def _rings(self, rows: Array, columns: Array) -> Array:
        down, across = (2 * rows + 1) / self.scene.height_px - 1, (2 * columns + 1) / self.scene.width_px - 1
        return (np.sqrt(down**2 + across**2) * RINGS_PER_HALF_WIDTH).astype(np.intp)

    @cached_property
    def _ring_shares(self) -> Array:
        counts = np.zeros((2 * RINGS_PER_HALF_WIDTH, len(self.levels) + 1))
        rows, columns = np.indices(self.scene.shape, sparse=True)
        for (down, across), depth in _blocks(self._depth):
            cells = self._rings(rows[down], columns[:, across]) * counts.shape[1] + depth.astype(np.intp)
            counts += np.bincount(cells.ravel(), minlength=counts.size).reshape(counts.shape)
        at_least = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        return at_least[:, self._needed_depth] / np.maximum(at_least[:, :1], 1)

    def level_image(self, max_width_px: int = 2000) -> Array:
        """A picture of the lowest level that holds each pixel, in percent; NaN beyond them all."""
        step = -(-self.scene.width_px // max_width_px)
        lowest = np.append(np.nan, np.sort(self.levels["level_pct"])[::-1]).astype(np.float32)
        return lowest[self._depth[step // 2 :: step, step // 2 :: step] * (not self.is_empty)]


def _blocks(image: Array) -> Iterator[tuple[tuple[slice, slice], Array]]:
    """Single-precision strips along the way the image is stored, each with its place."""
    by_column = not image.flags.c_contiguous
    step = max(1, BLOCK_PIXELS // image.shape[1 - by_column])
    for start in range(0, image.shape[by_column], step):
        strip = slice(start, start + step)
        place = (slice(None), strip) if by_column else (strip, slice(None))
        yield place, image[place].astype(np.float32, copy=False)


def _area_quantiles(distances: Array, row_areas: Array, levels_pct: Array) -> Array:
    """The least distance within which each share of the area lies, found without sorting the picture.

    The bits of positive floats sort as the floats do. A histogram of the upper 16 finds each level's
    bin, and one of the lower 16 within that bin finds its exact value.
    """
    weights = np.round(row_areas / row_areas.max() * 2**23)[:, None]  # Whole, so that sums are exact.

    def bits_and_weights() -> Iterator[tuple[Array, Array]]:
        for (rows, _), block in _blocks(distances):
            beside = np.empty_like(block, dtype=float)
            beside[:] = weights[rows]
            yield block.ravel("K").view(np.uint32), beside.ravel("K")

    coarse = sum(np.bincount(bits >> 16, weight, 2**15) for bits, weight in bits_and_weights())
    below = np.append(0, np.cumsum(coarse))
    wanted = below[-1] / 100 * levels_pct - 0.5
    uppers = np.searchsorted(below[1:], wanted)
    slots = np.full(2**15, -1, np.int8)
    slots[uppers] = np.arange(len(uppers))
    fine = np.zeros(len(uppers) << 16)
    for bits, weight in bits_and_weights():
        slot = slots.take(bits >> 16)
        chosen = np.flatnonzero(slot >= 0)
        np.add.at(fine, slot[chosen].astype(np.intp) << 16 | bits[chosen] & 0xFFFF, weight[chosen])
    within = fine.reshape(-1, 2**16).cumsum(axis=1)[slots[uppers]]
    lowers = np.argmax(within >= (wanted - below[uppers])[:, None], axis=1)
    return (uppers << 16 | lowers).astype(np.uint32).view(np.float32)

"""A synthetic shopping street, seen all round from one spot."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, cycle, pairwise
from typing import Literal

import cv2
import numpy as np

from benchmarks.synthetic.canvas import REGIONS, TEXT_BIT, Canvas
from benchmarks.synthetic.facades import PHARMACY, SHOP_HEIGHT_M, STOREY_M, TRADES, paint_house
from benchmarks.synthetic.props import paint_awning, painted_prop
from benchmarks.synthetic.raycast import DOWN, EYE_HEIGHT_M, Panel, photograph
from gazemodel.arrays import Array
from gazemodel.scene import Scene, normalised

OVERSAMPLING = 1.8


@dataclass(frozen=True)
class Plan:
    """A map in metres (x, z). Each row of houses runs from left to right as the wearer sees it."""

    rows: tuple[tuple[tuple[float, float], ...], ...]
    road_z_m: tuple[float, float]
    props: dict[str, tuple[tuple[float, float], ...]]


PLANS = {
    "street": Plan(
        rows=(
            ((-48, 10.5), (3, 10.5), (3, 42)),
            ((10.5, 42), (10.5, 10.5), (48, 10.5)),
            ((48, -8), (-7, -8), (-7, -36)),
            ((-14, -36), (-14, -8), (-48, -8)),
            ((-2, 42), (16, 42)),
            ((48, 12), (48, -10)),
            ((-48, -10), (-48, 12)),
            ((-3, -36), (-20, -36)),
        ),
        road_z_m=(2.6, 7.6),
        props={
            "tree": ((-12, 8.6), (13, -4), (-24, -4), (26, 8.5), (7, 22), (-11, -14)),
            "person": ((-4.6, 9), (5.6, 9.4), (6, -5), (-9, -3.4), (-9.6, -2.6), (14, 1), (-2.6, -6.4)),
            "lamp": ((2.6, 8.2), (-8, 1.9), (10, 1.9), (-22, 1.9)),
            "bench": ((2, -6.2), (-12, -1)),
            "planter": ((8.5, -2.6), (-5.6, -5.6)),
            "signpost": ((6.2, 1.8),),
        },
    ),
    "square": Plan(
        rows=(
            ((-44, 5), (-14, 5), (-9, 12), (5, 12), (5, 40)),
            ((11, 40), (11, 11), (14.5, 5), (44, 5)),
            ((44, -3), (13, -3), (10, -11), (-3, -12), (-3, -38)),
            ((-9, -38), (-9, -11), (-14, -3), (-44, -3)),
            ((0, 40), (18, 40)),
            ((44, 7), (44, -5)),
            ((-44, -5), (-44, 7)),
            ((0, -38), (-16, -38)),
        ),
        road_z_m=(-400, -399),
        props={
            "tree": ((8, 14), (-6.5, -13), (-17, 1), (19, 1), (-2, 10)),
            "person": ((2.6, 7), (3.4, 7.2), (-8, 3), (9, -3), (-4, -8), (-10, -2.5), (4.5, -8.6)),
            "lamp": ((-7.5, 7.5), (9.5, 4), (7, -8), (-9, -5.5)),
            "bench": ((-3.6, 8), (8.6, -5.6), (-7.4, -6.4)),
            "planter": ((6.2, 6), (0.6, -7.6), (-8, 5.2)),
            "signpost": ((-6.6, -0.6),),
        },
    ),
}


@dataclass(frozen=True)
class Street:
    """`image` is a full equirectangular sphere in RGB; `labels` holds each pixel's index in `REGIONS`."""

    image: Array
    text_mask: Array
    labels: Array
    scene: Scene

    def region_mask(self, name: str) -> Array:
        return self.labels == REGIONS.index(name)

    def outlines(self, name: str) -> list[Array]:
        """A region's parts as polygons in pixels, without their holes. The seam cuts a part in two."""
        degree_px = self.scene.px_per_deg
        closed = cv2.morphologyEx(
            self.region_mask(name).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((int(degree_px) | 1,) * 2)
        )
        contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        large = [contour for contour in contours if cv2.contourArea(contour) > 2 * degree_px**2]
        polygons = [cv2.approxPolyDP(contour, 0.2 * degree_px, True)[:, 0] for contour in large]
        return [polygon for polygon in polygons if len(polygon) >= 3]


def draw_street(seed: int = 0, width_px: int = 2048, plan: Literal["street", "square"] = "street") -> Street:
    """Draw a 360 degree panorama of shops. The seed changes every house; one shop is a pharmacy."""
    scene = Scene(width_px, width_px // 2, "equirectangular", 360)
    layout_rng, light_rng, *rngs = np.random.default_rng(seed).spawn(200)
    px_per_rad = OVERSAMPLING * np.degrees(scene.px_per_deg)
    plots = sorted(_plots(PLANS[plan], layout_rng), key=_apparent_width, reverse=True)
    trades = [str(trade) for trade in layout_rng.permutation(TRADES)]
    panels, rank = [], (3 + seed) % 6  # The pharmacy is one of the six largest fronts.
    shops = chain(trades[:rank], [PHARMACY], cycle(trades[rank:]))
    for (left, right), trade in zip(plots, shops, strict=False):
        panels += _house(left, right, trade, px_per_rad, rngs.pop())
    for kind, spots in PLANS[plan].props.items():
        for x, z in spots + layout_rng.normal(0, 0.2, (len(spots), 2)):
            canvas = painted_prop(kind, rngs.pop(), px_per_rad / np.hypot(x, z))
            across = normalised(np.array([z, 0, -x])) * canvas.width_m
            panels.append(_standing(canvas, np.array([x, EYE_HEIGHT_M, z]) - across / 2, across))
    image, labels = photograph(panels, PLANS[plan].road_z_m, scene, light_rng)
    return Street(image, labels >= TEXT_BIT, labels % TEXT_BIT, scene)


def _plots(plan: Plan, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """The left and right foot of every house that faces the wearer."""
    for row in plan.rows:
        for start, end in pairwise(np.array([(x, EYE_HEIGHT_M, z) for x, z in row])):
            if np.cross(start, end)[1] > 0:
                widths = rng.uniform(0.85, 1.2, max(1, round(np.linalg.norm(end - start) / 7.2)))
                shares = np.append(0, np.cumsum(widths) / widths.sum())
                yield from pairwise(start + shares[:, None] * (end - start))


def _apparent_width(plot: tuple[Array, Array]) -> float:
    return float(np.linalg.norm(normalised(plot[0]) - normalised(plot[1])))


def _standing(canvas: Canvas, left_foot: Array, across: Array) -> Panel:
    return Panel(canvas, left_foot - DOWN * canvas.height_m, across, DOWN * canvas.height_m)


def _house(left: Array, right: Array, trade: str, px_per_rad: float, rng: np.random.Generator) -> list[Panel]:
    along, width_m = normalised(right - left), float(np.linalg.norm(right - left))
    px_per_m = px_per_rad / np.linalg.norm((left + right) / 2)
    height_m = SHOP_HEIGHT_M + STOREY_M * rng.integers(2, 4) + rng.uniform(1.4, 2.2)
    canvas = Canvas(width_m, height_m, px_per_m, "buildings")
    house = paint_house(canvas, rng, trade)
    # Neighbours overlap a little, so that no sky shows between them.
    panels = [_standing(canvas, left - 0.06 * along, along * (width_m + 0.12))]
    # The side wall shows only above a lower neighbour's roof.
    gable, back = Canvas(9, height_m - 11, px_per_m / 4, "buildings"), np.cross(along, DOWN)
    gable.rectangle((0, 0, gable.width_m, gable.height_m), house.wall)
    if left @ along > 0:
        panels.append(_standing(gable, left + 0.3 * along + 9.2 * back - 10 * DOWN, -9 * back))
    elif right @ along < 0:
        panels.append(_standing(gable, right - 0.3 * along + 0.2 * back - 10 * DOWN, 9 * back))
    if house.awning is not None:
        start_m, end_m = house.window_m
        cloth = Canvas(end_m - start_m, 1.2, px_per_m, "shop windows")
        paint_awning(cloth, rng, house.awning)
        slope = 0.75 * DOWN + 0.8 * np.cross(DOWN, along)
        panels.append(Panel(cloth, left + along * start_m - 3.1 * DOWN, along * cloth.width_m, slope))
    return panels

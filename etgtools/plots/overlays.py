"""Regions and relaxation levels, drawn on their picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from etgtools.plots.gaze import draw_picture, faded
from etgtools.plots.series import PALETTE
from etgtools.plots.style import PAGE_WIDTH_IN, shortened, styled_figure
from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region, region_labels, region_names
from gazemodel.scoring.relaxation import RelaxationMap

WIDTH_PX = 1400
MOST_NAMES = 40
COVER = 0.62
MASK_COLOUR = (255, 0, 255)
REGION_COLOURS = [PALETTE[n] for n in (0, 1, 2, 3, 4, 7, 6, 5, 8)]  # The look-alikes come last.


def _tinted(figure: Figure, image: Array, scene: Scene, labels: Array, colours: Array) -> Axes:
    """The picture under a colour for each label but 0. Matplotlib would blend them far more slowly."""
    axes, small = figure.subplots(), scene.resized(labels.shape[1])
    size_px = small.width_px, small.height_px
    grey = faded(cv2.resize(image, size_px, interpolation=cv2.INTER_AREA), colour=0)
    labels = cv2.resize(labels.astype(np.int32), size_px, interpolation=cv2.INTER_NEAREST)
    tints = np.rint(255 * colours[:, :3]).astype(np.uint8)[labels - 1]
    cover = (labels > 0) * np.float32(COVER)
    draw_picture(
        axes, cv2.blendLinear(tints, grey, cover, 1 - cover), scene, small, slice(0, small.height_px)
    )
    return axes


def mask_overlay(image: Array, mask: Array) -> Array:
    """The picture at its own size with the mask tinted and outlined, so that the text stays readable."""
    marked, drawn = mask.view(np.uint8), image.copy()
    drawn[mask] = 0.75 * image[mask] + 0.25 * np.array(MASK_COLOUR)
    outlines, _ = cv2.findContours(marked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(drawn, outlines, -1, MASK_COLOUR, 1 + image.shape[1] // 2000)


def _height_in(scene: Scene) -> float:
    return min(4.5, (PAGE_WIDTH_IN - 0.6) * scene.height_px / scene.width_px) + 0.6


def region_figure(image: Array, regions: Sequence[Region], scene: Scene) -> Figure:
    """The regions as they are scored, after the seam and overlap rules. `image` may be a reduced copy."""
    step, names = -(-scene.width_px // WIDTH_PX), region_names(regions)
    labels = region_labels(regions, scene)[step // 2 :: step, step // 2 :: step]
    colours = to_rgba_array(REGION_COLOURS)[np.arange(len(names) + 1) % len(REGION_COLOURS)]
    with styled_figure(_height_in(scene)) as figure:
        axes = _tinted(figure, image, scene, labels, colours)
        for number, name in enumerate(names if len(names) <= MOST_NAMES else [], start=1):
            depth = cv2.distanceTransform(np.pad(labels == number, 1).view(np.uint8), cv2.DIST_L1, 3)[
                1:-1, 1:-1
            ]
            if depth.any():
                deepest = np.argwhere(depth == depth.max())
                y, x = (deepest[len(deepest) // 2] + 0.5) / labels.shape
                outline = [withStroke(linewidth=1.6, foreground="black")]
                align = "left" if x < 0.05 else "right" if x > 0.95 else "center"
                axes.text(
                    x,
                    1 - y,
                    shortened(name, 24),
                    transform=axes.transAxes,
                    color="white",
                    size=6,
                    ha=align,
                    va="center",
                    path_effects=outline,
                )
    return figure


def relaxation_levels_figure(image: Array, relaxation: RelaxationMap) -> Figure:
    """The zones around text (Clavelli 2014, figure 5.7). `image` may be a reduced copy."""
    levels_pct, lowest = np.sort(relaxation.levels["level_pct"]), relaxation.level_image(WIDTH_PX)
    ranks = np.where(np.isnan(lowest), 0, 1 + np.searchsorted(levels_pct, lowest))
    colours = colormaps["viridis_r"](np.linspace(0, 1, len(levels_pct)))
    with styled_figure(_height_in(relaxation.scene) + 0.5) as figure:
        axes = _tinted(figure, image, relaxation.scene, ranks, colours)
        key = ScalarMappable(Normalize(-0.5, len(levels_pct) - 0.5), ListedColormap(colours))
        label = "Nearest to text (% of scene)"
        bar = figure.colorbar(
            key, ax=axes, location="bottom", shrink=0.5, aspect=30, alpha=COVER, label=label
        )
        bar.set_ticks(range(len(levels_pct)), labels=[f"{level:g}" for level in levels_pct])
    return figure

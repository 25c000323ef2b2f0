"""Heat maps and scanpaths on a location's picture."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from etgtools.files.images import read_image
from etgtools.plots.style import COLOURS, MARKERS, PAGE_WIDTH_IN, shortened, styled_figure
from gazemodel.arrays import Array
from gazemodel.learning.shifts import mapped_points_px, saccades, scanpath_numbers
from gazemodel.scene import Scene
from gazemodel.scene.paths import split_at_seam
from gazemodel.scene.rasters import fixation_density
from gazemodel.scoring.regions import NOMINAL_WIDTH_DEG
from gazemodel.scoring.trials import durations_ms, labels, on_picture

PANELS_WIDTH_PX = 1280
WIDE_DEG = 120
LEAST_PITCH_DEG = (-20, 30)
HEAT = colormaps["inferno_r"]
PATH_COLOURS = tuple(COLOURS[n] for n in (0, 1, 2, 3, 6, 4, 5))  # The palest come last.
USUAL_FIXATION_MS = 250
MAX_SCANPATHS, MAX_FIXATIONS = 4, 60


def heat_blur_deg(scene: Scene) -> float:
    """The heat map's blur. On a wide panorama a spot of one degree would be too small to see."""
    return 2.0 if (scene.width_deg or 0) > WIDE_DEG else 1.0


def with_degrees(scene: Scene) -> Scene:
    """A flat picture of unknown width is drawn as if it had a usual one."""
    return replace(scene, width_deg=scene.width_deg or NOMINAL_WIDTH_DEG)


def first_scanpaths(fixations: pd.DataFrame, by: str = "participant") -> dict[str, pd.DataFrame]:
    groups = islice(fixations.groupby(labels(fixations, [by])[by].to_numpy(), sort=False), MAX_SCANPATHS)
    return {name or "people": rows[scanpath_numbers(rows) == 0].head(MAX_FIXATIONS) for name, rows in groups}


def rows_around(fixations: pd.DataFrame, scene: Scene) -> slice:
    """The band of a panorama that holds the horizon and every fixation; all of a flat picture."""
    if scene.is_flat:
        return slice(0, scene.height_px)
    least_y = scene.from_angles_deg(np.zeros(2), np.array(LEAST_PITCH_DEG))[:, 1]
    y = np.append(mapped_points_px(fixations)[on_picture(fixations, scene), 1], least_y)
    margin_px = 4 * scene.px_per_deg
    return slice(int(max(0, y.min() - margin_px)), int(min(scene.height_px, y.max() + margin_px)))


def reduced(picture: Path, scene: Scene, width_px: int, rows: slice) -> tuple[Array, Scene, slice]:
    """A reduced copy of those rows, the reduced scene, and the rows in it."""
    image = read_image(picture, max_width_px=width_px)
    small, scale = scene.resized(image.shape[1]), len(image) / scene.height_px
    top = min(round(rows.start * scale), len(image) - 1)
    rows = slice(top, max(top + 1, round(rows.stop * scale)))
    return image[rows], small, rows


def faded(image: Array, colour: float) -> Array:
    """Pale, and with only this share of its colour, so that what is drawn on it stands out."""
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return cv2.addWeighted(image, 0.56 * colour, grey, 0.56 * (1 - colour), 112)


def with_heat(image: Array, shares: Array) -> Array:
    """Lay values from 0 to 1 over a picture; the lowest let it show through."""
    levels = (shares.clip(0, 1) * 255).astype(np.uint8)
    colours, cover = HEAT(np.arange(256), bytes=True)[levels, :3], (levels / np.float32(50)).clip(0, 0.92)
    return cv2.blendLinear(colours, image, cover, 1 - cover)


def draw_picture(axes: Axes, image: Array, scene: Scene, small: Scene, rows: slice) -> None:
    """Show rows of a reduced picture in the scene's own pixels, with axes in degrees on a panorama."""
    top, bottom = (row * scene.height_px / small.height_px - 0.5 for row in (rows.start, rows.stop))
    axes.imshow(image, extent=(-0.5, scene.width_px - 0.5, bottom, top), interpolation="none")
    if scene.is_flat:
        axes.set(xlabel="x (px)", ylabel="y (px)")
    else:
        corners = scene.to_angles_deg(np.array([[-0.5, bottom], [scene.width_px - 0.5, top]]))
        yaws, pitches = (
            [tick for tick in locator.tick_values(low, high) if low - 1e-6 <= tick <= high + 1e-6]
            for locator, (low, high) in zip(_degree_ticks(), corners, strict=True)
        )
        axes.set_xticks(scene.centre_px[0] + np.array(yaws) * scene.px_per_deg, map(_signed, yaws))
        axes.set_yticks(scene.from_angles_deg(np.zeros(1), np.array(pitches))[:, 1], map(_signed, pitches))
        axes.set(xlabel="Yaw (°)", ylabel="Pitch (°)")
    axes.set(xlim=(-0.5, scene.width_px - 0.5), ylim=(bottom, top))
    axes.spines[:].set_visible(False)


def _degree_ticks() -> tuple[MaxNLocator, MaxNLocator]:
    return MaxNLocator(8, steps=[1, 2, 3, 4.5, 6, 10]), MaxNLocator(4, steps=[1, 2, 3, 10])


def _signed(value: float) -> str:
    return f"{value:zg}".replace("-", "\N{MINUS SIGN}")


def panel_grid(count: int, scene: Scene, rows: slice, beside_in: float) -> tuple[int, int, float, float]:
    """Rows and columns of panels, and the figure's height and width. Wide pictures are stacked."""
    tallness = (rows.stop - rows.start) / scene.width_px
    columns = 1 if tallness < 0.45 else min(count, 3 if count == 3 else 2)
    width_in = PAGE_WIDTH_IN if columns > 1 or tallness < 0.45 else 4.5
    lines, panel_in = -(-count // columns), (width_in - 0.55 - beside_in) / columns
    return lines, columns, lines * (min(panel_in * tallness, 5) + 0.3) + 0.4, width_in


def _panels(figure: Figure, count: int, lines: int, columns: int) -> list[Axes]:
    return [figure.add_subplot(lines, columns, number + 1) for number in range(count)]


def heat_map_figure(picture: Path, scene: Scene, panels: Mapping[str, pd.DataFrame]) -> Figure:
    """A heat map of each table of fixations, on one scale."""
    band = rows_around(pd.concat(panels.values()), scene := with_degrees(scene))
    lines, columns, *size_in = panel_grid(len(panels), scene, band, beside_in=0.65)
    image, small, rows = reduced(picture, scene, PANELS_WIDTH_PX // columns, band)
    densities = [
        fixation_density(part, scene, heat_blur_deg(scene), onto=small)[rows] for part in panels.values()
    ]
    highest = max(float(np.max(densities)), 1e-9)
    with styled_figure(*size_in) as figure:
        all_axes = _panels(figure, len(panels), lines, columns)
        for axes, title, density in zip(all_axes, panels, densities, strict=True):
            draw_picture(axes, with_heat(faded(image, 0), density / highest), scene, small, rows)
            axes.set_title(shortened(title, 80 // columns), loc="left")
            axes.label_outer()
        scale = ScalarMappable(Normalize(0, highest), HEAT)
        label = "Fixation density\n(uniform = 1)"
        figure.colorbar(scale, ax=all_axes, label=label, pad=0.015, shrink=0.8, aspect=12 * lines)
    return figure


def scanpath_figure(
    picture: Path,
    scene: Scene,
    panels: Mapping[str, Mapping[str, pd.DataFrame]],
    fixed_styles: Mapping[str, tuple[str, str]] | None = None,
) -> Figure:
    """A panel of named scanpaths for each title. A name keeps its colour and marker from panel to panel.

    `fixed_styles` gives those of names that other figures show too.
    """
    everyone = pd.concat([path for paths in panels.values() for path in paths.values()])
    band = rows_around(everyone, scene := with_degrees(scene))
    lines, columns, height_in, width_in = panel_grid(len(panels), scene, band, beside_in=0)
    image, small, rows = reduced(picture, scene, PANELS_WIDTH_PX // columns, band)
    names = list(dict.fromkeys(name for paths in panels.values() for name in paths))
    fixed = fixed_styles or {}
    taken = [colour for name, (colour, _) in fixed.items() if name in names]
    spare = zip(cycle([one for one in PATH_COLOURS if one not in taken] or PATH_COLOURS), cycle(MARKERS))
    styles = {name: fixed.get(name) or next(spare) for name in names}
    texts = [shortened(name) for name in names]
    per_line = max(1, int(14 * width_in / (max(map(len, texts)) + 8)))
    with styled_figure(height_in + 0.2 * -(-len(names) // per_line), width_in) as figure:
        all_axes = _panels(figure, len(panels), lines, columns)
        for axes, (title, paths) in zip(all_axes, panels.items(), strict=True):
            draw_picture(axes, faded(image, 0.6), scene, small, rows)
            for name, path in paths.items():
                draw_scanpath(axes, path, scene, *styles[name])
            axes.set_title(shortened(title, 80 // columns), loc="left")
            axes.label_outer()
        keys = [Line2D([], [], color=c, marker=m, markersize=4, linewidth=0.8) for c, m in styles.values()]
        figure.legend(keys, texts, loc="outside lower center", ncols=per_line)
    return figure


def draw_scanpath(axes: Axes, fixations: pd.DataFrame, scene: Scene, colour: str, marker: str = "o") -> None:
    """Markers whose area follows the duration, joined where a saccade was seen; the first has a black rim."""
    points_px, shifts = scene.wrapped(mapped_points_px(fixations)), saccades(fixations, scene)
    seen = on_picture(fixations, scene)
    shifts = shifts[seen[shifts["from_row"]] | seen[shifts["to_row"]]]
    segments = split_at_seam(scene, points_px[shifts["from_row"]], points_px[shifts["to_row"]])
    axes.add_collection(LineCollection(list(segments), colors=colour, linewidths=0.7, alpha=0.85))
    areas = np.nan_to_num(durations_ms(fixations)[seen], nan=USUAL_FIXATION_MS).clip(50, 1500)
    areas /= 12 if scene.is_flat else 22
    x, y = points_px[seen].T
    axes.scatter(x, y, areas, colour, marker=marker, edgecolors="white", linewidths=0.35, zorder=3)
    axes.scatter(x[:1], y[:1], 2 * areas[:1] + 25, "none", edgecolors="black", linewidths=0.8, zorder=4)


def contact_sheet_figure(places: Mapping[str, tuple[Path, Scene, pd.DataFrame]], columns: int = 6) -> Figure:
    """Many small heat maps, each on its own scale, with their names."""
    cell_px, label_px = 1400 // columns, 30
    tiles = []
    for picture, scene, fixations in places.values():
        width_px = int((cell_px - 8) * min(1, scene.width_px / scene.height_px))
        image, small, _ = reduced(picture, scene, max(1, width_px), slice(0, scene.height_px))
        density = fixation_density(fixations, with_degrees(scene), heat_blur_deg(scene), onto=small)
        tiles.append(with_heat(faded(image, 0.45), density / max(float(density.max()), 1e-9)))
    line_px = max(map(len, tiles)) + label_px
    sheet = np.full((-(-len(tiles) // columns) * line_px, columns * cell_px, 3), 255, np.uint8)
    with styled_figure(PAGE_WIDTH_IN * sheet.shape[0] / sheet.shape[1]) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        for number, (name, tile) in enumerate(zip(places, tiles, strict=True)):
            top, left = number // columns * line_px + label_px, number % columns * cell_px + 4
            sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
            axes.text(left, top - 6, shortened(name, 120 // columns), fontsize=7)
        axes.imshow(sheet, interpolation="none")
    return figure

"""One step of the model, level by level, after figure 3.3 of Clavelli 2014."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse

from etgtools.plots.gaze import faded
from etgtools.plots.style import COLOURS, styled_figure
from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scene.rasters import blur, resampled, values_at
from gazemodel.simulation import StepTrace
from gazemodel.simulation.forager import acuity
from gazemodel.simulation.offsets import offsets_between, to_polar

PANEL_PX = 480
PERIPHERY_BLUR_DEG = 0.25
WIDEST_VIEW_DEG = (180.0, 120.0)


def step_figure(image: Array, trace: StepTrace) -> Figure:
    """`image` is the scene's RGB picture, at any resolution."""
    prepared, settings = trace.landscape.prepared, trace.settings
    scene, focus_deg = prepared.scene, settings.focus_deg(prepared.scene)
    left, right, bottom, top = extent = _extent_deg(trace)
    rows = max(2, round(PANEL_PX * (top - bottom) / (right - left)))
    offsets_deg = np.stack(
        np.meshgrid(np.linspace(left, right, PANEL_PX), np.linspace(top, bottom, rows)), axis=-1
    )
    distance_deg, bearing_rad = to_polar(offsets_deg)
    points_px = scene.shifted(trace.gaze_px, distance_deg, bearing_rad)

    def seen(raster: Array, covered: Scene) -> Array:
        return values_at(raster, covered, scene.rescaled(points_px, covered))

    pictured = scene.resized(
        min(image.shape[1], round(PANEL_PX * scene.width_px / scene.px_per_deg / (right - left)))
    )
    image = resampled(image, pictured)
    sharp, blurred = seen(image, pictured), seen(blur(image, pictured, PERIPHERY_BLUR_DEG), pictured)
    sharpness, pale = acuity(distance_deg**2, focus_deg, settings), faded(sharp, 0.3)
    panels = {
        "Foveated picture": (blurred + sharpness[..., None] * (sharp - blurred))
        .clip(0, 255)
        .astype(np.uint8),
        "Priority, foveated": seen(trace.landscape.priority, prepared.grid) * sharpness,
        "Value at the start": seen(trace.landscape.value, prepared.grid),
        "Patches and interest points": pale,
        f"Candidates ({'feeding' if trace.is_feeding else 'flying'})": pale,
        "Scanpath and new fixation": pale,
    }
    with styled_figure(min(8, 2 * (1.85 * rows / PANEL_PX + 0.25) + 0.55)) as figure:
        grid = figure.subplots(2, 3, sharex=True, sharey=True)
        for axes, (title, panel) in zip(grid.flat, panels.items(), strict=True):
            axes.imshow(panel, extent=extent, vmin=0, vmax=1)
            axes.add_patch(Circle((0, 0), focus_deg, fill=False, edgecolor=COLOURS[1], linestyle="--"))
            axes.set(title=title, xlim=(left, right), ylim=(bottom, top))
        _draw_patches(grid[1, 0], trace)
        _draw_choice(grid[1, 1], grid[1, 2], trace)
        figure.supxlabel(
            "Right of the point of gaze (°); the dashed circle is the focus of attention", size=8
        )
        figure.supylabel("Above the point of gaze (°)", size=8)
        label = "Priority, value, or relative expected reward"
        figure.colorbar(grid[0, 1].images[0], ax=grid, label=label, aspect=35, pad=0.01)
    return figure


def _extent_deg(trace: StepTrace) -> tuple[float, float, float, float]:
    """All of a flat picture; the view of a panorama, widened to hold the landing."""
    scene = trace.landscape.prepared.scene
    if scene.is_flat:
        corners_px = np.array([[0, scene.height_px], [scene.width_px, 0]]) - 0.5
        (left, bottom), (right, top) = offsets_between(scene, trace.gaze_px, corners_px).tolist()
        return left, right, bottom, top
    half_deg = np.array(trace.settings.view_deg or WIDEST_VIEW_DEG) / 2
    right, top = (half_deg * max(1, 1.15 * (np.abs(trace.path_deg[-1]) / half_deg).max())).tolist()
    return -right, right, -top, top


def _draw_patches(axes: Axes, trace: StepTrace) -> None:
    for centre, covariance in zip(trace.patch_centres_deg, trace.patch_covariances_deg2, strict=True):
        variances, directions = np.linalg.eigh(covariance)
        width, height = 4 * np.sqrt(variances)  # Two standard deviations each way.
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        axes.add_patch(Ellipse(tuple(centre), width, height, angle=angle, fill=False, edgecolor=COLOURS[0]))
    right, up = trace.interest_points_deg.T
    axes.scatter(right, up, s=3, color=COLOURS[3], linewidths=0)


def _draw_choice(candidates: Axes, path: Axes, trace: StepTrace) -> None:
    order = np.argsort(trace.expected_rewards)
    shares = trace.expected_rewards[order] / (trace.expected_rewards.max(initial=0) or 1)
    right, up = trace.candidates_deg[order].T
    candidates.scatter(right, up, s=9, c=shares, vmin=0, vmax=1, linewidths=0)
    path.plot(*trace.path_deg[:-1].T, "o-", color=COLOURS[0], markersize=2.5, linewidth=0.8)
    path.plot(*trace.path_deg[-2:].T, color=COLOURS[3])
    for axes in (candidates, path):
        axes.plot(*trace.path_deg[-1], "o", markersize=8, markerfacecolor="none", color=COLOURS[3])

"""Draw the README's picture from the sample study's results.

etg run sample_data
python -m benchmarks.readme_picture sample_data docs/images/sample_study.jpg
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from etgtools import Location, Mapping, load_results
from etgtools.files.images import read_image
from etgtools.plots.gaze import draw_picture, draw_scanpath, faded, reduced, with_heat
from etgtools.plots.series import label, series_styles
from etgtools.plots.style import COLOURS, save_figure, styled_figure
from etgtools.recordings.video import Video
from gazemodel.scene.rasters import fixation_density, perspective_view

RECORDING, LOCATION, MOMENT_MS = "P03_high_street_search", "high_street", 9700
SOURCES = ("people", "fitted-A", "S-S-N", "Itti-Koch", "horizon chance", "uniform chance")
GAZE_COLOUR = COLOURS[7]
RIM = [withStroke(linewidth=3, foreground="black")]


def _ring(axes: Axes, x_px: float, y_px: float, size: float) -> None:
    axes.plot(x_px, y_px, "o", ms=size, mfc="none", mec=GAZE_COLOUR, mew=1.5, path_effects=RIM)


def _panorama(axes: Axes, place: Location, mapping: Mapping, fixation: pd.Series) -> None:
    top, bottom = place.scene.from_angles_deg(np.zeros(2), np.array([48, -24]))[:, 1].astype(int)
    image, small, rows = reduced(place.picture, place.scene, 1600, slice(top, bottom))
    draw_picture(axes, image, place.scene, small, rows)
    draw_scanpath(axes, mapping.fixations, place.scene, GAZE_COLOUR)
    axes.collections[0].set(linewidth=1.1, alpha=1, path_effects=[withStroke(linewidth=2.2, foreground="k")])
    axes.collections[1].set(sizes=2 * axes.collections[1].get_sizes(), edgecolor="black", linewidth=0.6)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    edge = np.linspace(corners[:-1], corners[1:], 20, axis=1).reshape(-1, 2)
    camera = mapping.track.camera
    outline = mapping.track.to_panorama(fixation["video_time_ms"], edge * (camera.width_px, camera.height_px))
    axes.plot(*outline.T, color="white", linewidth=1.4, path_effects=RIM)
    axes.set_title("One search for the pharmacy, mapped onto the panorama (synthetic sample)", loc="left")


def _curves(axes: Axes, scores: pd.DataFrame) -> None:
    for source, look in series_styles(SOURCES).items():
        curve = scores[(scores["location"] == "overall") & (scores["source"] == source)]
        axes.plot(
            curve["level_pct"], curve["hit_rate"], markersize=3, linewidth=1, label=label(source), **look
        )
    axes.set(xlabel="Nearest to text (% of scene)", ylabel="Hit rate", xlim=(0, 31), ylim=(0, 1))
    axes.set_title("People, models and chance", loc="left")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.6, borderaxespad=0.2)


def draw(results: Path, output: Path) -> None:
    loaded = load_results(results)
    mapping, place = loaded.mapping(RECORDING), loaded.locations[LOCATION]
    scene = place.scene
    fixation = mapping.fixations[mapping.fixations["start_ms"] < MOMENT_MS].iloc[-1]
    video = Video(mapping.plan.video)
    density = fixation_density(place.fixations, scene, sigma_deg=1.2)
    heat = with_heat(faded(read_image(place.picture), 0.6), density / density.max())
    with styled_figure(4.45, 8.6) as figure:
        above, below = figure.subfigures(2, 1, height_ratios=(1.08, 1))
        _panorama(above.subplots(), place, mapping, fixation)
        frame, heated, curves = below.subplots(1, 3, width_ratios=(1, 1, 0.8))
        frame.imshow(video.frame_at(fixation["video_time_ms"]))
        _ring(frame, fixation["x_px"], fixation["y_px"], 11)
        centre_px = scene.from_angles_deg(np.array(-18.0), np.array(5.0))
        heated.imshow(perspective_view(heat, scene, centre_px, 75, (640, 480)))
        for axes, title in ((frame, "The outlined frame, with its gaze"), (heated, "Everyone's fixations")):
            axes.set_title(title, loc="left")
            axes.set_axis_off()
        _curves(curves, pd.read_csv(results / "scores.csv"))
    save_figure(figure, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sample", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--results", type=Path, help="If they are not in the sample's own folder.")
    given = parser.parse_args()
    draw(given.results or given.sample / "results", given.output)

import numpy as np
import pandas as pd
import pytest

from etgtools.files.images import write_image
from etgtools.plots.gaze import contact_sheet_figure, heat_map_figure, scanpath_figure
from etgtools.plots.saccades import amplitude_figure
from etgtools.plots.style import save_for_print, styled_figure
from gazemodel.scene import Scene

SCENE = Scene(720, 360, "equirectangular", 360)


@pytest.fixture
def place(tmp_path):
    write_image(tmp_path / "white.png", np.full((*SCENE.shape, 3), 255, np.uint8))
    return tmp_path / "white.png", SCENE


def darkness_by_column(axes):
    return 255 - np.asarray(axes.images[0].get_array()).mean(axis=2).min(axis=0)


def test_heat_crosses_the_seam_and_counts_participants_equally(place):
    fixations = pd.DataFrame({"participant": ["a"] + ["b"] * 50, "pano_x": [719] + [300] * 50, "pano_y": 180})
    darkness = darkness_by_column(heat_map_figure(*place, {"People": fixations}).axes[0])
    assert darkness[719] == pytest.approx(darkness[300], abs=2)
    assert darkness[1] == pytest.approx(darkness[302], abs=2)
    assert darkness[1] > 150
    assert darkness[100] == 0


def test_scanpaths_go_round_the_seam_and_not_across_gaps(place):
    path = pd.DataFrame({"pano_x": [700, 20, 60, np.nan, 200, 240], "pano_y": 180.0})
    path["after_gap"] = path["pano_x"] == 240
    axes = scanpath_figure(*place, {"People": {"a": path}}).axes[0]
    lines = sorted(segment[:, 0].tolist() for segment in axes.collections[0].get_segments())
    assert lines == [[-20, 20], [20, 60], [700, 740]]


def test_the_band_holds_every_fixation_and_its_ticks_are_true(place):
    cylinder = place[0], Scene(720, 360, "cylindrical", 360)
    path = pd.DataFrame({"pano_x": [100, 120], "pano_y": [30.0, 180.0]})
    axes = scanpath_figure(*cylinder, {"People": {"a": path}}).axes[0]
    assert axes.get_ylim()[1] < 30
    ticks = {label.get_text(): label.get_position()[1] for label in axes.get_yticklabels()}
    assert ticks["20"] == pytest.approx(179.5 - np.tan(np.radians(20)) * 720 / (2 * np.pi))


def test_a_contact_sheet_takes_a_location_without_a_mapped_fixation(place):
    seen, unseen = (pd.DataFrame({"pano_x": [x], "pano_y": 180.0}) for x in (360, np.nan))
    axes = contact_sheet_figure({"seen": (*place, seen), "unseen": (*place, unseen)}, columns=2).axes[0]
    darkness = darkness_by_column(axes)
    assert (darkness[:700].max() > 150, darkness[700:].max()) == (True, 0)


def test_the_amplitude_histogram_and_the_laws_share_one_scale(results):
    sizes_deg = results.saccades["amplitude_deg"].to_numpy()
    axes = amplitude_figure({"All": (results.models["overall"], sizes_deg)}).axes[0]
    heights, edges, _ = axes.patches[0].get_data()
    both, short, long = (line.get_xydata().T for line in axes.lines[:3])
    assert heights @ np.diff(edges) == pytest.approx(np.trapezoid(both[1], both[0]), abs=0.05)
    assert short[1] + long[1] == pytest.approx(both[1])


def test_a_pdf_embeds_the_whole_font_only_for_letters_that_are_not_latin(tmp_path):
    fonts = {}
    for name in ("fitted (°)", "Ωμέγα"):
        with styled_figure(1) as figure:
            figure.subplots().set_title(name)
        save_for_print(figure, tmp_path, "figure")
        fonts[name] = (tmp_path / "figure.pdf").read_bytes().count(b"/CIDFontType2")
    assert fonts == {"fitted (°)": 1, "Ωμέγα": 2}

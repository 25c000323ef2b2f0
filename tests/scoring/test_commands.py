import json
import pickle

import numpy as np
import pandas as pd
import pytest

from etgtools.files.images import write_image
from etgtools.files.scenes import write_scene
from etgtools.plots import likelihood
from etgtools.plots.analyses import FIGURES, analysis_figures
from etgtools.plots.overlays import relaxation_levels_figure
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring.comparison import compare_location, summarise_comparison
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.relaxation import RelaxationMap, score_location, score_sources, score_tables
from gazemodel.scoring.search import analyse_search, search_trials
from gazemodel.scoring.tasks import analyse_tasks
from gazemodel.scoring.visits import analyse_visits

SCENE = Scene(360, 180, "equirectangular", 360)
MASK = np.zeros(SCENE.shape, bool)
MASK[80:90, 350:] = True
BOXES = {"sign": [[350, 80], [360, 90]], "=door": [[100, 70], [160, 120]], "$wall$": [[200, 60], [300, 110]]}
REGIONS = [
    Region(name, (np.array([(a, b), (c, b), (c, d), (a, d)]),)) for name, ((a, b), (c, d)) in BOXES.items()
]
PLACE = ("--regions", "regions.json", "--panorama", "street.png")


def fixations(seed=0):
    """Four people on two tasks; each reaches the sign with the last of 12 fixations."""
    index = pd.MultiIndex.from_product(
        [list("abcd"), ["free", "search"], range(12)], names=["participant", "task", "n"]
    )
    table, random = index.to_frame(index=False), np.random.default_rng(seed)
    return table.assign(
        pano_x=np.where(table.n == 11, 355, random.uniform(30, 320, len(table))),
        pano_y=85.0,
        start_ms=table.n * 300,
        duration_ms=random.uniform(200, 280, len(table)),
        response_ms=4000,
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(tmp_path / "mask.png", MASK)
    write_image(tmp_path / "small.png", MASK[::2, ::2])
    write_image(tmp_path / "street.png", np.full((*SCENE.shape, 3), 128, np.uint8))
    shapes = [{"label": name, "shape_type": "rectangle", "points": box} for name, box in BOXES.items()]
    (tmp_path / "regions.json").write_text(json.dumps({"shapes": shapes}), encoding="utf-8")
    fixations().to_csv("fixations.csv", index=False)
    return tmp_path


def test_score_writes_the_eight_levels(etg, folder):
    assert etg("score", "fixations.csv", "--mask", "mask.png", "-o", "out.csv")[0] == 0
    curve = pd.read_csv("out.csv")
    assert list(curve.columns[:3]) == ["level_pct", "area_pct", "hit_rate"]
    assert list(curve.level_pct) == [1, 3, 5, 10, 15, 20, 25, 30]
    assert curve.hit_rate[0] == pytest.approx(1 / 12, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mask", "small.png"], "180x90 px, but"),
        (["--mask", "small.png", "--panorama", "street.png"], "its picture is 360x180"),
        (["--mask", "none.png"], "no such file"),
        (["--mask", "mask.png", "-o", "fixations.csv"], "this is an input"),
    ],
)
def test_score_refuses_what_does_not_fit(etg, folder, arguments, message):
    status, printed = etg("score", "fixations.csv", "-o", "out.csv", *arguments)
    assert (status, message in printed, (folder / "out.csv").exists()) == (1, True, False)


def test_no_option_makes_a_mask_of_another_size_fit_mapped_fixations(etg, folder):
    write_scene(folder / "scene.json", SCENE.resized(200))
    status, printed = etg(
        "score", "fixations.csv", "--mask", "mask.png", "--projection", "flat", "-o", "out.csv"
    )
    assert (status, "200x100" in printed) == (1, True)


def test_several_locations_need_a_choice(etg, folder):
    fixations().assign(location=lambda table: table.task).to_csv("two.csv", index=False)
    command = "score", "two.csv", "--mask", "mask.png", "-o", "out.csv"
    assert "2 locations (free, search)" in etg(*command)[1]
    assert "48 fixations" in etg(*command, "--location", "free")[1]


def test_compare_writes_each_table(etg, folder):
    fixations(1).to_csv("model.csv", index=False)
    assert (
        etg("compare", "fixations.csv", "model.csv", "--mask", "mask.png", "--no-figures", "-o", "out")[0]
        == 0
    )
    for name in (
        "scores",
        "amplitude_tests",
        "amplitude_distribution",
        "discriminability",
        "scanpath_similarity",
    ):
        assert {"people", "model"} <= set(pd.read_csv(f"out/{name}.csv").source)


def test_regions_tasks_and_search_write_their_tables(etg, folder):
    (folder / "trials.csv").write_text(
        "Participant;Task;Target;Response_ms\na;search;sign;3500,5\n", encoding="utf-8"
    )
    assert etg("regions", "fixations.csv", *PLACE, "-o", "out")[0] == 0
    assert etg("tasks", "fixations.csv", *PLACE, "--no-figures", "-o", "out")[0] == 0
    assert (
        etg("search", "fixations.csv", *PLACE, "--trials", "trials.csv", "--no-figures", "-o", "out")[0] == 0
    )
    assert set(pd.read_csv("out/region_metrics.csv").query("region == 'sign'").time_to_first_ms) == {3300}
    assert pd.read_csv("out/task_similarity.csv").p_value.count() == 2
    assert pd.read_csv("out/search_trials.csv").to_response_ms.item() == 200.5
    assert (folder / "out" / "region_overlay.pdf").exists()


def all_tables(table, model):
    sources, relaxation = {"people": table, "model": model}, RelaxationMap(MASK, SCENE)
    tables = score_tables(pd.concat(score_location(relaxation, sources, name) for name in "xy"))
    tables |= summarise_comparison([compare_location(sources, SCENE, MASK)]) | analyse_regions(
        table, REGIONS, SCENE
    )
    tables |= analyse_search(search_trials(table.assign(target="sign"), None, REGIONS, SCENE))
    tables |= analyse_visits(table.assign(location=np.resize(list("aab"), len(table))))
    return tables | analyse_tasks(table, tables["region_metrics"])


def test_every_figure_can_be_drawn_elsewhere_and_has_labelled_axes():
    figures = list(analysis_figures(all_tables(fixations(), fixations(1))))
    of_models = {chart.name for chart in likelihood.FIGURES}
    assert [one.name for one in figures] == [chart.name for chart in FIGURES if chart.name not in of_models]
    for one in figures:
        assert any(axes.get_xlabel() for axes in pickle.loads(pickle.dumps(one.draw))().axes)
    picture = np.zeros((90, 180, 3), np.uint8)
    drawn = relaxation_levels_figure(picture, RelaxationMap(MASK, SCENE)).axes[0].images[-1]
    assert np.ptp(drawn.get_array()) > 0


def test_bare_positions_give_only_the_figures_that_they_can_fill():
    bare = fixations()[["pano_x", "pano_y"]][:12]
    drawn = {one.name: one.draw() for one in analysis_figures(all_tables(bare, bare))}
    assert {"relaxation", "region_dwell", "region_timeline"} <= set(drawn)
    assert not {"task_durations", "task_pca", "task_similarity", "search_times"} & set(drawn)


def test_an_oracle_is_named_so_and_drawn_like_its_twin():
    sources = dict.fromkeys(["people", "S-S-N", "fitted-A", "fitted-P"], fixations())
    (figure,) = analysis_figures({"scores": score_sources({"x": (RelaxationMap(MASK, SCENE), sources)})})
    curves, dots = figure.draw().axes
    _, other, twin, oracle = curves.lines[:4]
    assert other.get_color() != twin.get_color() == oracle.get_color()
    assert (oracle.get_linestyle(), dots.get_yticklabels()[3].get_text()) == ("--", "fitted-P (oracle)")


def test_a_blank_among_the_trials_starts_is_refused(etg, folder):
    rows = "participant,task,target,trial_start_ms\na,search,sign,800\nb,search,sign,\n"
    (folder / "trials.csv").write_text(rows, encoding="utf-8")
    status, printed = etg("search", "fixations.csv", *PLACE, "--trials", "trials.csv", "-o", "out")
    assert (status, "trial 2 has no trial_start_ms" in printed) == (1, True)


def test_two_files_with_one_recording_name_stay_two_trials(etg, folder):
    for seed, name in enumerate(("a.csv", "b.csv")):
        fixations(seed)[:12].assign(recording="scene").to_csv(name, index=False)
    assert etg("regions", "a.csv", "b.csv", *PLACE, "--no-figures", "-o", "out")[0] == 0
    assert set(pd.read_csv("out/region_metrics.csv").recording) == {"a.csv scene", "b.csv scene"}


def test_a_location_of_a_study_is_scored_on_its_own_scene(etg, folder):
    """A sweep of 220 degrees in the shape of a full sphere, in results that hold several locations."""
    table, own = fixations().assign(location=lambda table: table.task), folder / "locations" / "free"
    table.to_csv("fixations.csv", index=False)
    write_scene(own / "scene.json", Scene(360, 180, "equirectangular", 220))
    table.query("location == 'free'").to_csv(own / "fixations.csv", index=False)
    write_image(folder / "large.png", MASK.repeat(2, 0).repeat(2, 1))
    etg("score", own / "fixations.csv", "--mask", "mask.png", "-o", "own.csv")
    command = "score", "fixations.csv", "--location", "free", "-o", "out.csv", "--mask"
    assert "360x180" in etg(*command, "large.png")[1] and not (folder / "out.csv").exists()
    etg(*command, "mask.png")
    assert (folder / "out.csv").read_bytes() == (folder / "own.csv").read_bytes()

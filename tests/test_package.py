"""What a program or a person meets first: the package's names, and how errors are told."""

import ast
import pkgutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import etgtools
from etgtools.files.scenes import resolve_scene

ROOT = Path(__file__).parents[1]
# The manual of 0.1.0 showed these, and today's does not.
RELEASED_NAMES = """
etgtools.events.EventSettings etgtools.events.detect_events etgtools.files.fixations.read_fixations
etgtools.files.maps.read_preview etgtools.files.models.read_model etgtools.files.models.write_model
etgtools.mapping.Mapping etgtools.mapping.map_gaze etgtools.mapping.map_recording
etgtools.mapping.render_video etgtools.recordings.ReadOptions etgtools.recordings.read_recording
etgtools.report.analysis_figures.scores.relaxation_curves etgtools.report.map_figures.discrimination_figure
etgtools.report.style.save_figure etgtools.report.trace.trace_figure etgtools.review.corrections
etgtools.review.corrections.Store etgtools.review.corrections.correct_mapping
etgtools.review.corrections.corrections_from_table etgtools.review.corrections.drawn_mask
etgtools.review.corrections.load_corrections etgtools.review.corrections.summarise_audit
etgtools.study.Problem etgtools.study.StudyResults etgtools.study.check_study etgtools.study.init_study
gazemodel.errors.InputError gazemodel.maps.TEXT_THRESHOLD gazemodel.maps.Target
gazemodel.scoring.map_metrics.MetricSettings gazemodel.scoring.search.SearchSettings gazemodel.simulation
gazemodel.simulation.Variant gazemodel.simulation.comparison.ComparisonSettings
gazemodel.simulation.comparison.Location
"""


def test_the_command_starts_without_heavy_libraries():
    code = "import sys, etgtools.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "cv2", "av", "scipy", "matplotlib", "pydantic"} & set(loaded.split())


def test_every_offered_name_is_documented_and_each_function_has_an_example():
    for name in etgtools.__all__:
        assert getattr(etgtools, name).__doc__, name
        assert name[0].isupper() or f"{name}(" in getattr(etgtools, name).__doc__, name


def test_released_names_keep_working():
    assert all(pkgutil.resolve_name(name) for name in RELEASED_NAMES.split())


def test_no_two_classes_share_a_name():
    trees = (
        ast.parse(file.read_bytes()) for p in ("etgtools", "gazemodel") for file in (ROOT / p).rglob("*.py")
    )
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_library_names_parameters_and_the_command_flags(etg, tmp_path):
    icon = ROOT / "sample_data/locations/pharmacy_icon.png"
    with pytest.raises(etgtools.InputError, match="`width_deg`"):
        resolve_scene(str(icon))
    status, printed = etg("detect-text", icon, "-o", tmp_path / "mask.png")
    assert (status, "--width-deg" in printed, "Traceback" in printed) == (1, True, False)
    assert "Traceback" in etg("--verbose", "detect-text", icon, "-o", tmp_path / "mask.png")[1]

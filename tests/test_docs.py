"""The manual's examples run and its links lead somewhere. All examples share one run of the sample study."""

import contextlib
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from etgtools.cli.main import app, main
from etgtools.study import load_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMANDS = typer.main.get_command(app).commands


def text_of(page):
    return page.read_text(encoding="utf-8")


def python_blocks(page):
    """Each is padded with empty lines, so that a traceback names the page's own line."""
    text = text_of(page)
    found = (block for block in FENCED.finditer(text) if block[1] == "python")
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in found]


def etg_commands(page):
    shell = "".join(code for language, code in FENCED.findall(text_of(page)) if language in ("sh", ""))
    lines = shell.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("etg ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A working folder in which the README's `etg run sample_data` has been run."""
    folder = tmp_path_factory.mktemp("manual")
    left_out = shutil.ignore_patterns("results", "corrections", "truth")
    shutil.copytree(ROOT / "sample_data", folder / "sample_data", ignore=left_out)
    with contextlib.chdir(folder), pytest.raises(SystemExit) as stop:
        main(["run", "sample_data"])
    assert not stop.value.code
    return folder


def test_the_sample_study_finds_the_true_fixations(desk):
    found = pd.read_csv(desk / "sample_data/results/fixations.csv").dropna(subset="pano_x")
    truth = pd.read_csv(ROOT / "sample_data/truth/fixations.csv").query("start_ms > 800")
    pairs = truth.reset_index().merge(found, on="recording", suffixes=("", "_found"))
    middle_ms = (pairs.start_ms + pairs.end_ms) / 2
    pairs = pairs[middle_ms.between(pairs.start_ms_found, pairs.end_ms_found)]
    across_px = (pairs.pano_x - pairs.pano_x_found + 2048) % 4096 - 2048
    error_deg = np.hypot(across_px, pairs.pano_y - pairs.pano_y_found) * 360 / 4096
    assert found.recording.nunique() == truth.recording.nunique() == 16
    assert len(pairs) > 0.95 * len(truth)
    assert len(found.query("start_ms > 850")) == pytest.approx(len(truth), rel=0.05)
    assert error_deg.median() < 0.5
    assert (error_deg < 1).mean() > 0.95


@each_page([page for page in PAGES if python_blocks(page)])
def test_python_examples_run(page, desk, monkeypatch):
    monkeypatch.chdir(desk)
    namespace = {"__name__": "__main__"}
    for code in python_blocks(page):
        exec(compile(code, page, "exec"), namespace)


def test_the_commands_for_mapped_fixations_run(desk, etg, monkeypatch):
    monkeypatch.chdir(desk)
    (desk / "my_table").mkdir()
    shutil.copy(desk / "sample_data/results/locations/high_street/fixations.csv", "my_table")
    for ending in (".jpg", "_regions.json", "_text.png"):
        shutil.copy(desk / f"sample_data/locations/high_street{ending}", "my_table")
    init, *_, regions = etg_commands(ROOT / "docs/mapped-fixations.md")
    assert etg(*init)[0] == etg(*regions, "--no-figures")[0] == 0
    assert pd.read_csv("dwell/region_metrics.csv").participant.nunique() == 4

    with Path("my_table/study.toml").open("a", encoding="utf-8") as file:
        variant = next(
            code for kind, code in FENCED.findall(text_of(ROOT / "docs/variants.md")) if kind == "toml"
        )
        file.write(variant.partition("\n\n")[2])
    assert etg("check", "my_table")[0] == 0
    assert list(load_study("my_table").simulation.own_variants) == ["forgetful"]


def test_the_tutorials_commands_run(desk, etg, monkeypatch):
    monkeypatch.chdir(desk)
    (desk / "my_study").mkdir()
    for file in desk.glob("sample_data/*/*high_street*.*"):
        shutil.copy(file, desk / "my_study")
    for arguments in etg_commands(ROOT / "docs/tutorial.md"):
        if arguments[0] not in ("run", "review"):  # The one is slow, and the other waits for a person.
            status, printed = etg(*arguments)
            assert status == 0, printed
    assert text_of(desk / "my_study/study.toml").count("[[recordings]]") == 8
    assert pd.read_csv(desk / "scores.csv").hit_rate.is_monotonic_increasing


@each_page(PAGES)
def test_commands_have_the_options_shown(page):
    for name, *arguments in etg_commands(page):
        known = {option for one in COMMANDS[name].params for option in (*one.opts, *one.secondary_opts)}
        assert {word for word in arguments if re.match(r"--?[a-z]", word)} <= known | {"--help"}


@each_page([*PAGES, ROOT / "sample_data/README.md"])
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page(PAGES)
def test_the_source_files_and_functions_named_exist(page):
    for path in re.findall(r"`((?:etgtools|gazemodel|benchmarks|tests)/[\w/.]+)`", text_of(page)):
        assert (ROOT / path).exists(), path
    for name in re.findall(r"`((?:etgtools|gazemodel)(?:\.\w+)+)`", text_of(page)):
        pkgutil.resolve_name(name)


def test_the_api_page_has_every_command():
    stages = text_of(ROOT / "docs/api.md").partition("## Stages")[2]
    assert set(re.findall(r"^\| `([\w-]+)` \|", stages, re.MULTILINE)) == set(COMMANDS)

"""A cached stage is redone when its own code changes, and only then."""

import ast
import shutil

import pytest

from etgtools.engine import code

STAGES = ("locating", "recordings", "detecting", "simulating")


def forget():
    for cached in (code.code_digest, code._imports, code._source, code._data_files):
        cached.cache_clear()


def digests():
    modules = {stage: f"etgtools.study.jobs.{stage}" for stage in STAGES} | {"report": "etgtools.report.page"}
    code.code_digest.cache_clear()
    return {stage: code.code_digest(module) for stage, module in modules.items()} | {
        "run": code.code_digest()
    }


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources")
    for package in code.PACKAGES:
        shutil.copytree(code.ROOT / package, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(code, "ROOT", root)
        forget()
        yield root
    forget()


@pytest.mark.parametrize(
    ("file", "redone"),
    [
        ("etgtools/report/templates/report.css", {"report"}),
        ("etgtools/report/sections/overview.py", {"report"}),
        ("etgtools/plots/style.py", {"report"}),
        ("etgtools/review/session.py", set()),
        ("etgtools/mapping/motion/flow.py", {"locating", "recordings"}),
        ("etgtools/events/velocity.py", {"recordings"}),  # It is imported by its name.
        ("gazemodel/maps/text_weights.json", {"detecting", "simulating"}),
    ],
)
def test_an_edit_voids_only_the_stages_that_use_it(sources, file, redone):
    before = digests()
    with (sources / file).open("a", encoding="utf-8") as edited:
        edited.write("\n")
    changed = {stage for stage, digest in digests().items() if digest != before[stage]}
    assert changed - {"report"} == {"run", *redone} - {"report"}
    assert "report" in changed or "report" not in redone


def parsed_imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (start + alias.name for alias in node.names)
        elif not isinstance(node, ast.expr) and getattr(node, "name", "") not in ("plot", "_repr_html_"):
            yield from parsed_imports(ast.iter_child_nodes(node))


def test_every_import_is_found_as_python_finds_it():
    for file in (file for package in code.PACKAGES for file in (code.ROOT / package).rglob("*.py*")):
        if file.suffix != ".pyc":
            assert list(code._imported(file)) == list(parsed_imports(ast.parse(file.read_bytes()).body)), file

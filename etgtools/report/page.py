"""Write a study's report: one page that needs nothing else, and its figures as files."""

import base64
import gzip
import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from etgtools.engine.publishing import REPORT_FILE
from etgtools.files.writing import table_text, write_text
from etgtools.plots.style import save_for_print
from etgtools.problems import SEVERITIES
from etgtools.report.blocks import Chart, Drawn, Section
from etgtools.report.sections import SECTIONS, headlines, methods_section
from etgtools.results import StudyResults

FIGURES_FOLDER = "figures"
MAX_PROBLEMS = 200
PLAIN_BYTES = 200_000  # Larger tables are packed, so that the page stays small enough to send.


def draw_sections(folder: Path, results: StudyResults, part: int = 0, parts: int = 1) -> dict[int, Section]:
    """The sections by number, their figures saved under `figures`. Processes can share the `parts`."""
    return {number: _section(folder, results, number) for number in range(part, len(SECTIONS), parts)}


def write_report(folder: Path, results: StudyResults, drawn: Mapping[int, Section] | None = None) -> None:
    """Write `report.html`. The sections that are not among those `drawn` already are drawn too."""
    sections = [(drawn or {}).get(n) or _section(folder, results, n) for n in range(len(SECTIONS))]
    pages = Environment(
        loader=PackageLoader("etgtools.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(
        results=results,
        headlines=headlines(results),
        problems=sorted(results.problems, key=lambda problem: SEVERITIES.index(problem.severity)),
        max_problems=MAX_PROBLEMS,
        sections=[section for section in (*sections, methods_section(results)) if section.blocks],
        figures_folder=FIGURES_FOLDER,
    )
    write_text(Path(folder, REPORT_FILE), page)


def _section(folder: Path, results: StudyResults, number: int) -> Section:
    section, figures = SECTIONS[number](results), Path(folder, FIGURES_FOLDER)
    blocks = [_draw(figures, block) if isinstance(block, Chart) else block for block in section.blocks]
    return replace(section, blocks=blocks)


def _draw(folder: Path, chart: Chart) -> Drawn:
    picture, packed = Image.fromarray(save_for_print(chart.draw(), folder, chart.name)), io.BytesIO()
    picture.save(packed, "WEBP", quality=88, method=0)
    table, kind, suffix = table_text(chart.numbers, decimals=4).encode(), "text/csv", ".csv"
    if len(table) > PLAIN_BYTES:
        table, kind, suffix = gzip.compress(table, mtime=0), "application/gzip", ".csv.gz"
    shown = _address("image/webp", packed.getvalue()), *picture.size
    return Drawn(chart.name, chart.title, chart.caption, chart.folded, *shown, _address(kind, table), suffix)


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

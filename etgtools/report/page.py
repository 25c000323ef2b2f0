"""Write a study's report: one page that needs nothing else, and its figures as files."""

import base64
import gzip
import io
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from etgtools.engine.publishing import REPORT_FILE
from etgtools.files.writing import table_text, write_text
from etgtools.plots.style import save_for_print
from etgtools.problems import SEVERITIES
from etgtools.report.blocks import Chart
from etgtools.report.sections import SECTIONS, headlines
from etgtools.results import StudyResults

FIGURES_FOLDER = "figures"
MAX_PROBLEMS = 200
PLAIN_BYTES = 200_000  # Larger tables are packed, so that the page stays small enough to send.


class Drawn(NamedTuple):
    """A figure as the page holds it."""

    address: str
    width_px: int
    height_px: int
    numbers_address: str = ""
    numbers_suffix: str = ".csv"


def draw_figures(folder: Path, results: StudyResults, part: int = 0, parts: int = 1) -> dict[str, Drawn]:
    """Save the figures as PDF and PNG under `figures`. Several processes can each draw one of the `parts`."""
    charts = [block for build in SECTIONS for block in build(results).blocks if isinstance(block, Chart)]
    return {chart.name: _draw(Path(folder, FIGURES_FOLDER), chart) for chart in charts[part::parts]}


def write_report(folder: Path, results: StudyResults, drawn: Mapping[str, Drawn] | None = None) -> None:
    """Write `report.html`. Its figures are drawn too, unless they are given."""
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
        sections=[section for build in SECTIONS if (section := build(results)).blocks],
        drawn=draw_figures(folder, results) if drawn is None else drawn,
        figures_folder=FIGURES_FOLDER,
    )
    write_text(Path(folder, REPORT_FILE), page)


def _draw(folder: Path, chart: Chart) -> Drawn:
    picture, packed = save_for_print(chart.draw(), folder, chart.name), io.BytesIO()
    picture.save(packed, "WEBP", quality=88, method=1)
    table, kind, suffix = table_text(chart.numbers, decimals=4).encode(), "text/csv", ".csv"
    if len(table) > PLAIN_BYTES:
        table, kind, suffix = gzip.compress(table, mtime=0), "application/gzip", ".csv.gz"
    return Drawn(_address("image/webp", packed.getvalue()), *picture.size, _address(kind, table), suffix)


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

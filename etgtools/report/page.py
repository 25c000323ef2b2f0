"""Write a study's report: one page that needs nothing else, and its figures as files."""

import base64
import io
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from etgtools.files.writing import write_text
from etgtools.report.blocks import Chart
from etgtools.report.sections import SECTIONS, headlines
from etgtools.report.style import save_for_print
from etgtools.study.publishing import REPORT_FILE
from etgtools.study.results import StudyResults

FIGURES_FOLDER = "figures"
MAX_PROBLEMS = 200
SEVERITIES = ("error", "warning", "note")


class Drawn(NamedTuple):
    """A figure as the page holds it."""

    address: str
    width_px: int
    height_px: int


def write_report(results: StudyResults, folder: Path, map: Callable[..., Iterable[Drawn]] = map) -> Path:
    """Write `report.html`, and each figure as PDF and PNG under `figures`; return the page's path.

    Pass a parallel `map(function, items)` to draw the figures on several cores.
    """
    sections = [section for build in SECTIONS if (section := build(results)).blocks]
    charts = [block for section in sections for block in section.blocks if isinstance(block, Chart)]
    drawn = map(partial(_draw, Path(folder, FIGURES_FOLDER)), charts)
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
        sections=sections,
        drawn={chart.name: picture for chart, picture in zip(charts, drawn, strict=True)},
        figures_folder=FIGURES_FOLDER,
    )
    write_text(Path(folder, REPORT_FILE), page)
    return Path(folder, REPORT_FILE)


def _draw(folder: Path, chart: Chart) -> Drawn:
    picture, packed = save_for_print(chart.draw(), folder, chart.name), io.BytesIO()
    picture.save(packed, "WEBP", quality=88, method=1)
    return Drawn(f"data:image/webp;base64,{base64.b64encode(packed.getvalue()).decode()}", *picture.size)

"""Draw the figures and write the report. Only the workers that do so import Matplotlib, which is slow."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from etgtools.results import StudyResults


def draw_figures(folder: Path, results: StudyResults, part: int, parts: int) -> dict[str, Any]:
    from etgtools.report import page

    return page.draw_figures(folder, results, part, parts)


def write_report(folder: Path, results: StudyResults, drawn: Mapping[str, Any] | None) -> None:
    from etgtools.report import page

    page.write_report(folder, results, drawn)

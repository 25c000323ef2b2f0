"""Draw the figures and write the report. Only the workers that do so import Matplotlib, which is slow."""

from pathlib import Path
from typing import Any

from etgtools.engine.cache import JobResult
from etgtools.engine.fingerprints import Digested
from etgtools.results import StudyResults


def draw_sections(folder: Path, results: Digested[StudyResults], part: int, parts: int) -> dict[int, Any]:
    from etgtools.report import page

    return page.draw_sections(folder, results.value, part, parts)


def write_report(folder: Path, results: StudyResults, parts: list[JobResult[dict[int, Any]]]) -> None:
    from etgtools.report import page

    page.write_report(folder, results, {n: section for part in parts for n, section in part.value.items()})
